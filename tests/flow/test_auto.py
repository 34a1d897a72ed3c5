"""`auto`, with an LLM that is scripted stage by stage. Everything else is real."""

import json
import re
import shutil
import threading
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engrain
from engrain.flow.stress.tools.generator import Generator
from engrain.judge import CodeTest, Function, Judge, Problem, StreamTest, read_challenge
from engrain.llm import OutageError, RefusedError, Reply
from engrain.sandbox import Limits

PROBLEM = Problem(
    "Spread",
    "Given n and n numbers from -20 to 20, print the largest sum of a non-empty run.",
    public_tests=(StreamTest("3\n1 -2 4\n", "4"), StreamTest("2\n5 6\n", "11")),
    limits=Limits(seconds=0.5),
)
READ = "n = int(input())\na = list(map(int, input().split()))\n"
SCAN = "for x in a:\n    run = max(run + x, x)\n    best = max(best, run)\nprint(best)\n"
RIGHT = f"{READ}best, run = a[0], 0\n{SCAN}"
ALLOWS_EMPTY = f"{READ}best, run = 0, 0\n{SCAN}"
BRUTE = f"{READ}print(max(sum(a[i:j]) for j in range(n + 1) for i in range(j)))\n"
BRUTES = [BRUTE, f"{BRUTE}# again\n"]
WRONG = f"{READ}print(0)\n"
GENERATOR = """
def text(a):
    return f"{len(a)}\\n{' '.join(map(str, a))}"
def generate(size):
    return text([random.randint(-20, 20) for _ in range(random.randint(3, size + 3))])
def largest():
    return text([random.randint(-20, 20) for _ in range(20000)])
"""
VALIDATOR = """
def validate(input_text):
    n, *a = map(int, input_text.split())
    return 1 <= n <= 20000 and len(a) == n and all(-20 <= x <= 20 for x in a)
"""
TOOLS = {"brute_force": BRUTES, "generator": GENERATOR, "validator": VALIDATOR}
PLANS = "solutions:\n- {name: a, steps: first plan}\n- {name: b, steps: second plan}"


class ByStage:
    """Replies by stage, since calls come side by side. Lists are indexed by the sample."""

    name = "scripted"

    def __init__(self, tokens=1000, **replies):
        self.replies, self.tokens, self.asked = replies, tokens, []

    def complete(self, request):
        stage, prompt = request.stage, request.messages[0].content
        self.asked.append((stage, prompt))
        reply = self.replies.get(stage, "Hmm.")
        reply = reply(prompt) if callable(reply) else reply
        reply = reply[request.sample % len(reply)] if isinstance(reply, list) else reply
        if isinstance(reply, BaseException):
            raise reply
        tag = "cpp" if "#include" in reply else "python"
        return Reply(f"```{tag}\n{reply}```" if reply.endswith("\n") else reply, self.tokens, 0)

    def prompts(self, stage):
        return [prompt for asked, prompt in self.asked if asked == stage]


@pytest.fixture
def solve(tmp_path, sandbox):
    def run(llm, problem=PROBLEM, **options):
        options |= {"model": llm, "runs": tmp_path, "sandbox": sandbox, "quiet": True}
        return engrain.solve(problem, **options)

    return run


@pytest.mark.slow
def test_an_easy_problem_costs_no_thinking_and_its_tests_can_be_rerun(solve, sandbox):
    llm = ByStage(sample=RIGHT, **TOOLS)
    solution = solve(llm)
    assert (solution.status, solution.code, solution.calls) == ("solved", RIGHT, 8)
    assert solution.evidence.validated
    assert solution.evidence.level == "brute force"
    assert solution.evidence.inputs > 100
    assert solution.evidence.largest_seconds is not None
    assert len({prompt[: prompt.index("11\n```")] for _, prompt in llm.asked}) == 1
    assert len(set(llm.prompts("sample"))) == 4

    saved = read_challenge(solution.run_folder / "tests")
    judge = Judge(saved.problem, sandbox)
    assert {result.verdict for result in judge.run_all(RIGHT, saved.tests)} == {"accepted"}
    assert "wrong" in {result.verdict for result in judge.run_all(ALLOWS_EMPTY, saved.tests)}
    assert "brute force" in (solution.run_folder / "story.html").read_text()


@pytest.mark.slow
def test_samples_go_out_side_by_side(solve):
    all_four = threading.Barrier(4, timeout=30)
    assert solve(ByStage(sample=lambda _: [all_four.wait(), RIGHT][1], **TOOLS)).status == "solved"


@pytest.mark.slow
def test_a_fault_that_every_sample_shares_is_found_shrunk_and_mended(solve):
    llm = ByStage(sample=ALLOWS_EMPTY, brute_force=BRUTES, generator=GENERATOR, fix=RIGHT)
    solution = solve(llm)
    assert (solution.status, solution.code) == ("solved", RIGHT)
    (prompt,) = set(llm.prompts("fix"))
    assert re.search(r"\n3\n-\d -\d -\d\n", prompt)


@pytest.mark.slow
def test_a_brute_force_that_fails_an_example_is_no_oracle(solve):
    solution = solve(ByStage(sample=RIGHT, brute_force=WRONG, generator=GENERATOR))
    assert (solution.code, solution.evidence.level) == (RIGHT, "examples")


@pytest.mark.slow
@pytest.mark.parametrize("second", [WRONG, ALLOWS_EMPTY])
def test_a_brute_force_neither_overrules_the_samples_nor_is_silenced(solve, second):
    samples = [RIGHT, f"{RIGHT}# again\n"]
    solution = solve(
        ByStage(sample=samples, brute_force=[ALLOWS_EMPTY, second], generator=GENERATOR)
    )
    assert (solution.status, solution.code) == ("doubtful", RIGHT)
    assert solution.evidence.input.count("-") == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "generator",
    [
        "Hmm.",
        "def generate(size): return 1 / 0\n",
        "def generate(size): return f'word {size}'\n",
        "import os\ndef generate(size): os._exit(0)\n",
    ],
)
def test_without_tools_the_best_supported_group_wins(solve, generator):
    overfit = f"{READ}print(4 if n == 3 else 11)\n"
    samples = [overfit, RIGHT, f"{RIGHT}# again\n", BRUTE]
    solution = solve(ByStage(sample=samples, generator=generator))
    assert (solution.code, solution.evidence.level) == (RIGHT, "agreement")
    assert len(list((solution.run_folder / "tests").glob("*.in"))) == 2


@pytest.mark.slow
def test_a_slow_winner_is_made_quick_without_changing_its_answers(solve):
    llm = ByStage(sample=BRUTE, generator=GENERATOR, fix=[ALLOWS_EMPTY] * 2 + [RIGHT] * 2)
    assert solve(llm).code == RIGHT
    first, _, second, _ = llm.prompts("fix")
    assert "largest size" in first
    assert "was dropped" in second


@pytest.mark.slow
def test_a_program_that_stays_too_slow_is_not_called_solved(solve):
    solution = solve(ByStage(sample=BRUTE, generator=GENERATOR, write=BRUTE, fix=BRUTE))
    assert (solution.status, solution.code) == ("doubtful", BRUTE)
    assert "largest size" in solution.summary()


def test_a_hard_problem_gets_plans_and_a_stalled_repair_changes_plan(solve):
    nearly, far = f"{READ}print(4)\n", f"{READ}print(n)\n"
    llm = ByStage(
        sample="input(1 / 0)\n",
        propose=PLANS,
        write=lambda prompt: nearly if "first plan" in prompt else far,
        fix=lambda prompt: RIGHT if "print(n)" in prompt else "Hmm.\n",
    )
    assert solve(llm).code == RIGHT
    mended = ["input(1 / 0)", "print(4)", "print(n)"]
    assert all(code in prompt for code, prompt in zip(mended, llm.prompts("fix")[::2], strict=True))


def test_cheap_samples_come_in_further_waves_and_dear_ones_do_not(solve):
    samples = [WRONG] * 6 + [RIGHT] * 2
    cheap, dear = ByStage(tokens=200, sample=samples), ByStage(tokens=2000, sample=samples)
    assert solve(cheap).code == RIGHT
    assert (len(cheap.prompts("sample")), cheap.prompts("reflect")) == (8, [])
    assert solve(dear).status == "unsolved"
    assert len(dear.prompts("sample")) == 4


def test_an_llm_that_gives_several_samples_a_call_gives_the_varied_ones_at_once(solve):
    class Batching(ByStage):
        samples_a_call = 16

        def complete(self, request):
            reply = super().complete(request)
            return replace(reply, others=(Reply("Hmm."), reply, reply)[: request.samples - 1])

    llm = Batching(sample=RIGHT)
    assert solve(llm).code == RIGHT
    assert len(llm.prompts("sample")) == 2


def test_disagreement_with_no_oracle_calls_for_plans_and_guessed_tests(solve):
    samples = [
        f"{READ}print(4 if n == 3 else 11)\n",
        ALLOWS_EMPTY,
        f"{READ}print(max(sum(a), 4))\n",
    ]
    tests = 'tests: [{input: "2\\n-3 -1", output: "-1"}]'
    llm = ByStage(sample=[*samples, WRONG], propose=PLANS, invent_tests=tests, write=RIGHT)
    assert solve(llm).code == RIGHT


@pytest.mark.parametrize("limit", [{"max_calls": 2}, {"max_tokens": 2100}])
def test_calls_side_by_side_keep_to_the_budget(solve, limit):
    llm = ByStage(sample=RIGHT)
    solution = solve(llm, **limit)
    assert (solution.status, solution.stopped, len(llm.asked)) == ("solved", "budget", 2)


@pytest.mark.parametrize("mishap", [OutageError("Down."), KeyboardInterrupt()])
def test_a_mishap_in_one_sample_loses_none_of_the_others(solve, mishap):
    solution = solve(ByStage(sample=[RIGHT, RIGHT, RIGHT, mishap]))
    assert (solution.status, solution.code) == ("solved", RIGHT)
    assert solution.stopped in ("outage", "interrupted")


SPLIT = Problem(
    "Split",
    "Print any two positive integers whose sum is n.",
    public_tests=(StreamTest("5\n", "2 3\n"), StreamTest("8\n", "3 5\n")),
    several_answers=True,
)
SPLITS = {
    "sample": ["print(1, int(input()) - 1)\n", "print(int(input()) - 1, 1)\n"],
    "generator": "def generate(size): return str(size + 1)\n",
}
CHECKER = """def check(input_text, expected, output):
    parts = output.split()
    return len(parts) == 2 and all(p.isdigit() and int(p) for p in parts) and {}
"""


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("sum(map(int, parts)) == int(input_text)", "solved"),
        ("True", "unsolved"),
        ("parts[0] == '1'", "unsolved"),
    ],
)
def test_the_llms_checker_is_used_only_if_it_tells_right_from_wrong(solve, condition, status):
    llm = ByStage(**SPLITS, checker=CHECKER.format(condition))
    solution = solve(llm, SPLIT)
    assert solution.status == status
    assert any("LLM wrote" in caveat for caveat in solution.caveats) == (status == "solved")


def test_the_users_checker_costs_no_call(solve, tmp_path):
    (tmp_path / "check.py").write_text(CHECKER.format("sum(map(int, parts)) == int(input_text)"))
    llm = ByStage(**SPLITS)
    assert solve(llm, SPLIT, checker=tmp_path / "check.py").status == "solved"
    assert not llm.prompts("checker")


@pytest.mark.slow
def test_the_users_program_gets_a_counter_example_and_its_own_fix(solve, tmp_path):
    (tmp_path / "mine.py").write_text(f"# mine\n{ALLOWS_EMPTY}")
    llm = ByStage(sample=RIGHT, brute_force=BRUTES, generator=GENERATOR, fix=f"# mine\n{RIGHT}")
    solution = solve(llm, start_from=tmp_path / "mine.py")
    found = solution.counter_example
    assert (solution.status, solution.code) == ("solved", f"# mine\n{RIGHT}")
    assert (found.source, found.output, len(found.input)) == ("brute force", "0\n", 11)
    assert json.loads(json.dumps(solution.to_json()))["counter_example"]["input"] == found.input


@pytest.mark.slow
def test_a_users_program_with_no_fault_is_left_alone(solve, tmp_path):
    (tmp_path / "mine.py").write_text(f"# mine\n{RIGHT}")
    llm = ByStage(sample=RIGHT, brute_force=BRUTES, generator=GENERATOR)
    solution = solve(llm, start_from=tmp_path / "mine.py")
    assert (solution.code, solution.counter_example) == (f"# mine\n{RIGHT}", None)


def test_a_function_is_stressed_too(solve):
    problem = Problem("Size", "Size.", Function("f"), (CodeTest("assert f(2, 'a') == 2"),))
    llm = ByStage(
        sample="def f(n, s): return n\n",
        brute_force=["def f(n, s): return max(n, -n)\n", "def f(n, s): return -min(n, -n)\n"],
        generator="def generate(size): return random.randint(-size, size), 'a'\n",
        fix="def f(n, s): return abs(n)\n",
    )
    assert "abs(n)" in solve(llm, problem).code
    assert "f(-1, 'a')" in llm.prompts("fix")[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_cpp(solve):
    program = """#include <cstdio>
int main() { int n, x, run = 0, best = START; scanf("%d", &n);
  while (n--) { scanf("%d", &x); run = run > 0 ? run + x : x; if (run > best) best = run; }
  printf("%d\\n", best); }
"""
    wrong, right = program.replace("START", "0"), program.replace("START", "-99")
    llm = ByStage(sample=wrong, brute_force=[right, f"{right}// again\n"], generator=GENERATOR)
    llm.replies["fix"] = (mended := f"{right}// mended\n")
    solution = solve(llm, language="c++")
    assert (solution.status, solution.language) == ("solved", "cpp")
    assert (solution.run_folder / "solution.cpp").read_text() == mended
    assert "C++ program" in llm.prompts("sample")[0]


@pytest.mark.slow
@settings(max_examples=5, deadline=None)
@given(st.integers(10, 60))
def test_a_shrunk_input_still_fails_and_obeys_the_generators_constraints(sandbox, bound):
    code = """def generate(size):
    a = random.sample(range(1, 40), random.randint(1, size))
    print(len(a))
    print(*sorted(a))
"""
    generator = Generator(code, PROBLEM, sandbox)

    def fails(text):
        return sum(map(int, text.split()[1:])) >= bound

    count, *numbers = map(
        int, generator.shrink([*filter(fails, generator.small)][-1], fails).split()
    )
    assert sum(numbers) >= bound
    assert numbers == sorted(set(numbers))
    assert count == len(numbers) <= 4


@pytest.mark.slow
def test_one_filtered_sample_stops_nothing(solve):
    solution = solve(ByStage(sample=[RefusedError("Filtered."), RIGHT, RIGHT, RIGHT], **TOOLS))
    assert (solution.status, solution.stopped) == ("solved", "finished")
    assert solve(ByStage(sample=RefusedError("Filtered."))).reason == "Filtered."
