"""Where programs differ, the LLM works the input out by hand, or the result is in doubt."""

import re
import shutil

import pytest

import engrain
from engrain.judge import Problem, StreamTest, read_challenge
from tests.flow.test_auto import (
    ALLOWS_EMPTY,
    BRUTE,
    CHECKER,
    PROBLEM,
    READ,
    RIGHT,
    SPLIT,
    TOOLS,
    ByStage,
)

pytestmark = pytest.mark.slow

WRONG_BRUTES = [f"{ALLOWS_EMPTY}# by force\n", f"{ALLOWS_EMPTY}# by force again\n"]


@pytest.fixture
def solve(tmp_path, sandbox):
    def run(llm, problem=PROBLEM, **options):
        how = {"model": llm, "runs": tmp_path, "sandbox": sandbox, "quiet": True}
        return engrain.solve(problem, **how, **options)

    return run


def by_hand(prompt):
    _, *a = map(int, re.findall(r"this input:\n```\n(.*?)```", prompt, re.DOTALL)[0].split())
    best = max(sum(a[i:j]) for j in range(len(a) + 1) for i in range(j))
    return f"Each run in turn.\n```output\n{best}\n```"


@pytest.mark.parametrize(
    "programs",
    [
        {"sample": RIGHT, "brute_force": WRONG_BRUTES},
        {
            "sample": [ALLOWS_EMPTY, ALLOWS_EMPTY + "#\n", RIGHT],
            "brute_force": [WRONG_BRUTES[0], BRUTE],
        },
        {"sample": [*WRONG_BRUTES, ALLOWS_EMPTY, RIGHT], "brute_force": "Hmm."},
    ],
    ids=["wrong oracles", "split oracles", "a wrong majority"],
)
def test_working_it_out_settles_a_dispute(solve, programs):
    solution = solve(llm := ByStage(**TOOLS | programs, work_out=by_hand))
    assert solution.code == RIGHT
    assert not solution.evidence.input
    (prompt,) = set(llm.prompts("work_out"))
    assert re.search(r"this input:\n```\n[-\d\s]{4,11}```", prompt)  # It is the smallest,
    assert "print" not in prompt.partition("Write no code")[2]  # and shows no program's work.
    saved = read_challenge(solution.run_folder / "tests").tests
    assert all(
        test.output.strip() in by_hand(f"this input:\n```\n{test.input}```") for test in saved
    )


@pytest.mark.parametrize(
    "said", ["Hmm.", ["```output\n0\n```", "```output\n-1\n```"], "```output\n77\n```"], ids=str
)
def test_an_answer_counts_only_if_it_is_given_twice_and_by_a_program(solve, said):
    solution = solve(
        ByStage(sample=RIGHT, **TOOLS | {"brute_force": [WRONG_BRUTES[0], BRUTE]}, work_out=said)
    )
    assert (solution.status, solution.code) == ("doubtful", RIGHT)
    assert solution.evidence.input in solution.summary().replace("\n    ", "\n")
    assert "The input in doubt" in (solution.run_folder / "story.html").read_text()


def test_a_fix_is_told_where_its_input_came_from_and_may_dispute_it(solve):
    llm = ByStage(sample=[RIGHT, f"{RIGHT}#\n"], fix=RIGHT, **TOOLS | {"brute_force": WRONG_BRUTES})
    assert solve(llm).status == "doubtful"
    first, _ = llm.prompts("fix")
    assert "a validator accepts it" in first
    assert "comes from a brute force" in first


def test_a_brute_force_that_was_seen_to_fail_is_never_returned(solve):
    solution = solve(ByStage(sample=ALLOWS_EMPTY, **TOOLS))
    assert (solution.status, solution.code) == ("doubtful", ALLOWS_EMPTY)


def test_a_tie_goes_to_the_program_that_needs_no_deep_stack(solve):
    deep = f"{READ}def f(k): return f(k - 1) if k else 0\n{RIGHT.removeprefix(READ)}"
    assert solve(ByStage(sample=[deep, RIGHT], **TOOLS)).code == RIGHT


def test_the_first_sample_is_the_very_one_that_direct_gives(solve):
    class Noting(ByStage):
        def complete(self, request):
            asked.append((request.messages, request.temperature, request.sample, request.samples))
            return super().complete(request)

    asked = []
    for strategy in ("direct", "auto"):
        solve(Noting(sample=RIGHT, **TOOLS), strategy=strategy)
    assert asked[0] in asked[1:]


def test_several_answers_are_found_by_asking_though_an_altered_one_is_valid(solve):
    problem = Problem(
        "Spare",
        "Print a digit that is neither A nor B.",
        public_tests=(StreamTest("0 1\n", "2\n"),),
    )
    samples = [
        f"print({pick}(set('0123456789') - set(input()) - {{'2'}}))\n" for pick in ("max", "min")
    ]
    checker = (
        "def check(given, _, output): return output.strip() in set('0123456789') - set(given)\n"
    )
    assert solve(ByStage(sample=samples, checker=checker), problem).status == "solved"
    llm = ByStage(
        sample=samples, checker=lambda p: checker if "def check" in p else "Any of several"
    )
    assert (solve(llm, problem).status, len(llm.prompts("checker"))) == ("solved", 2)
    llm = ByStage(sample=samples, checker="Unique.")
    assert (solve(llm, problem).status, len(llm.prompts("checker"))) == ("unsolved", 1)


def twice(code, mark="#"):
    return [code, f"{code}{mark} again\n"]


def bounded(least, most):
    return {
        "generator": "def generate(size): return str(size + 1)\n",
        "validator": f"def validate(text): return {least} <= int(text) <= {most}\n",
    }


def test_an_answer_that_all_give_and_the_checker_rejects_is_a_fault(solve):
    halves = twice("n = int(input())\nprint(int(n / 2), int(n - float(n // 2)))\n")
    checker = CHECKER.format("sum(map(int, parts)) == int(input_text)")
    solution = solve(ByStage(sample=halves, checker=checker, **bounded(2, 10**18 - 3)), SPLIT)
    assert (solution.status, solution.evidence.input) == ("doubtful", f"{10**18 - 3}\n")


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_an_overflow_that_all_share_is_a_fault_and_is_not_saved(solve):
    code = (
        '#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("%d", n * (n + 1) / 2); }\n'
    )
    problem = Problem("Sum", "Print 1 + ... + n.", public_tests=(StreamTest("3\n", "6"),))
    solution = solve(
        ByStage(sample=twice(code, "//"), **bounded(1, 10**9)), problem, language="cpp"
    )
    assert (solution.status, "overflows" in solution.evidence.doubt) == ("doubtful", True)
    assert all(int(t.input) < 999 for t in read_challenge(solution.run_folder / "tests").tests)


def test_a_crash_that_all_share_on_a_valid_input_is_a_doubt(solve):
    digits = twice("import math\nprint(int(math.log10(int(input()))) + 1)\n")
    problem = Problem("Digits", "How many digits has n?", public_tests=(StreamTest("12\n", "2"),))
    solution = solve(ByStage(sample=digits, **bounded(0, 50)), problem)
    assert (solution.status, solution.evidence.input) == ("doubtful", "0\n")


def test_working_by_hand_that_goes_against_the_vote_leaves_a_doubt(solve):
    programs = {"sample": [*WRONG_BRUTES, ALLOWS_EMPTY, RIGHT], "brute_force": "Hmm."}
    assert solve(ByStage(**TOOLS | programs, work_out="```output\n77\n```")).status == "doubtful"
