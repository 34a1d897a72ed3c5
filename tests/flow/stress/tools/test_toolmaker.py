"""Tools that the LLM gets wrong are mended, and inputs are valid and reach the bounds."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engrain
from engrain.flow.stress.tools.generator import Generator
from engrain.flow.stress.tools.mutate import at_bounds, first_case
from engrain.flow.stress.tools.validator import Validator
from engrain.judge import CodeTest, Function, Problem, StreamTest
from tests.flow.test_auto import (
    BRUTE,
    GENERATOR,
    PROBLEM,
    READ,
    RIGHT,
    TOOLS,
    VALIDATOR,
    WRONG,
    ByStage,
)

pytestmark = pytest.mark.slow

BOUNDED = replace(PROBLEM, statement=f"{PROBLEM.statement} n <= 20000.")
SMALL_ONLY = GENERATOR.partition("def largest")[0]
NO_REPEATS = VALIDATOR.replace("len(a) == n", "len(a) == n and (n < 20 or len(set(a)) > 3)")
SUM = Problem(
    "Sum", "Print 1 + ... + n, for 1 <= n <= 10^9.", public_tests=(StreamTest("3\n", "6"),)
)
SUM_TOOLS = {
    "brute_force": [f"print(sum(range(int(input()) + 1))){mark}\n" for mark in ("", "  # again")],
    "generator": "def generate(size): return str(size)\n",
    "validator": "MOST = 10**9\ndef validate(text): return 1 <= int(text) <= MOST\n",
}


@pytest.fixture
def solve(tmp_path, sandbox):
    def run(llm, problem=BOUNDED):
        return engrain.solve(problem, model=llm, runs=tmp_path, sandbox=sandbox, quiet=True)

    return run


@pytest.mark.parametrize(
    ("stage", "broken", "told"),
    [
        ("generator", "def generate(size:\n    return 1\n", "SyntaxError"),
        ("generator", f"{SMALL_ONLY}def largest(): return 1 / 0\n", "ZeroDivisionError"),
        ("generator", GENERATOR.replace("20000", "100"), "`n` may be 20,000"),
        ("generator", GENERATOR.replace("20000", "90000"), "rejects an input from `largest()`"),
        ("generator", GENERATOR.replace("-20, 20", "-30, 30"), "A validator rejects"),
        ("validator", VALIDATOR.replace("-20 <=", "0 <="), "It rejects an example"),
        ("validator", "def validate(input_text): return True\n", "any text at all"),
        ("brute_force", WRONG, "It fails an example"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_tool_is_mended(solve, stage, broken, told):
    sound = BRUTE if stage == "brute_force" else TOOLS[stage]
    tool = {stage: lambda prompt: sound if "earlier try" in prompt else broken}
    solution = solve(llm := ByStage(sample=RIGHT, **TOOLS | tool))
    assert told in llm.prompts(stage)[-1]
    evidence = solution.evidence
    assert (solution.status, evidence.level, evidence.validated) == ("solved", "brute force", True)
    assert evidence.largest_seconds is not None


@pytest.mark.parametrize(
    ("tools", "doubt"),
    [
        (TOOLS | {"generator": SMALL_ONLY, "validator": NO_REPEATS}, "came near `n` = 20,000"),
        (TOOLS | {"generator": SMALL_ONLY, "validator": "Hmm."}, "no large input"),
    ],
)
def test_a_winner_that_could_not_be_timed_is_doubtful(solve, tools, doubt):
    solution = solve(llm := ByStage(sample=RIGHT, **tools))
    assert (solution.status, solution.code) == ("doubtful", RIGHT)
    assert doubt in solution.summary()
    assert len(llm.prompts("generator")) == 2  # The same code again ends the repair.


def test_an_example_is_made_long_when_the_generator_cannot_be_mended(solve):
    tools = TOOLS | {"generator": SMALL_ONLY}
    assert solve(ByStage(sample=RIGHT, **tools)).evidence.largest_seconds is not None
    slow = solve(ByStage(sample=f"{BRUTE}# a sample\n", **tools))
    assert (slow.status, slow.evidence.input[:6]) == ("doubtful", "20000\n")


def test_the_soundest_of_the_tools_that_one_call_gives_is_kept(solve):
    class Batching(ByStage):
        samples_a_call = 8

        def complete(self, request):
            singles = (replace(request, sample=request.sample + n) for n in range(request.samples))
            first, *others = map(super().complete, singles)
            return replace(first, others=tuple(others))

    validators = [VALIDATOR.replace("-20 <=", "0 <="), "def validate(text): 1 / 0\n", VALIDATOR]
    solution = solve(llm := Batching(sample=RIGHT, **TOOLS | {"validator": validators}))
    assert (solution.status, solution.evidence.validated) == ("solved", True)
    assert not any("earlier try" in prompt for prompt in llm.prompts("validator"))


def test_a_generator_may_give_an_input_as_its_lines(sandbox):
    generator = Generator("def generate(size): return size, [7] * size\n", PROBLEM, sandbox)
    assert generator.small[:2] == ["1\n7\n", "2\n7 7\n"]


def test_a_winner_that_only_the_examples_support_is_doubtful(solve):
    assert solve(ByStage(sample=RIGHT), PROBLEM).status == "doubtful"
    assert solve(ByStage(sample=RIGHT, brute_force=RIGHT), PROBLEM).status == "solved"


def test_an_invalid_input_convicts_nobody(solve):
    sloppy = GENERATOR.replace(
        "randint(-20, 20) for _ in range(r", "randint(-20, 21) for _ in range(r"
    )
    strict = f"{READ}assert max(a) <= 20\n{RIGHT.removeprefix(READ)}"
    solution = solve(llm := ByStage(sample=strict, **TOOLS | {"generator": sloppy}))
    assert (solution.status, solution.code, llm.prompts("fix")) == ("solved", strict, [])


def test_huge_values_in_short_inputs_come_from_the_validators_bounds(solve):
    exact = "n = int(input())\nprint(n * (n + 1) // 2)\n"
    rounded = "n = int(input())\nprint(int(float(n) * (n + 1) / 2 + n // 10**9 * 99))\n"
    samples = [rounded, exact, f"{exact}# again\n", f"{exact}# and again\n"]
    solution = solve(ByStage(sample=samples, **SUM_TOOLS), SUM)
    assert (solution.status, solution.code) == ("solved", exact)


def test_a_validator_tells_why_and_how_far(sandbox):
    validator = Validator(VALIDATOR, PROBLEM, sandbox)
    small, large = "1\n5\n", "9000\n" + "1 " * 9000
    valid, too_high, unreadable, _ = validator.faults([small, "1\n21\n", "x", large])
    assert (valid, "returned False" in too_high, "ValueError" in unreadable) == ("", True, True)
    assert (validator.missed_bounds([small]), validator.missed_bounds([large])) == (
        {"n": 20000},
        {},
    )


def test_a_functions_validator_takes_its_arguments(sandbox):
    problem = Problem("F", "F.", Function("f"), (CodeTest("assert f(2, 'a') == 2"),))
    validator = Validator(
        "def validate(n, s): return 0 < n < 1e6 and s.islower()", problem, sandbox
    )
    assert validator.valid(["f(2, 'a')", "f(0, 'a')", "f(2, 'A')", "f()"]) == ["f(2, 'a')"]


@given(st.text("01 -\nx.", max_size=20), st.lists(st.integers(), max_size=3))
def test_setting_numbers_to_bounds_keeps_the_layout(seed, bounds):
    for made in at_bounds([seed], bounds):
        assert made != seed
        assert [len(line.split()) for line in made.split("\n")] == [
            len(x.split()) for x in seed.split("\n")
        ]


def test_the_first_of_several_cases():
    assert first_case("2\n1\n5\n1\n6\n") == ["1\n1\n5\n"]
    assert first_case("2\n1\n5\n1\n") == first_case("1\n5\n") == first_case("f([1])") == []


@pytest.mark.parametrize(
    "code",
    [
        "def validate(text):\n    most = 5000\n    assert 1 <= int(text.split()[0]) <= most\n",
        "n = 7\ndef validate(text):\n    n = int(text.split()[0])\n    return 1 <= n <= 5000\n",
        "seen = []\nseen.append(1)\ndef validate(t): return seen and int(t.split()[0]) < 5000\n",
    ],
)
def test_bounds_are_read_however_a_validator_is_written_and_long_values_do_not_reach_them(
    sandbox, code
):
    validator, wide = Validator(code, PROBLEM, sandbox), "120\n" + "1000000000 " * 120
    assert validator.valid([wide, "9999\n"]) == [wide]
    assert list(validator.missed_bounds([wide]).values()) == [5000]


def test_largest_inputs_that_are_all_invalid_time_nothing(solve):
    tools = TOOLS | {"validator": NO_REPEATS.replace("20000", "500")}
    solution = solve(ByStage(sample=RIGHT, **tools), PROBLEM)
    assert (solution.status, "none of the largest" in solution.summary()) == ("doubtful", True)


def test_a_function_is_not_held_to_a_size_that_nobody_asked_for(solve):
    problem = Problem(
        "F", "Sum below n.", Function("f"), (CodeTest("assert f(3) == 3"),), PROBLEM.limits
    )
    samples = ["def f(n): return sum(range(n))\n", "def f(n): return sum(i for i in range(n))\n"]
    generator = "def generate(size): return (size,)\ndef largest(): return [(10**12,)]\n"
    solution = solve(ByStage(sample=samples, generator=generator), problem)
    assert (solution.status, solution.evidence.largest_seconds) == ("solved", None)
