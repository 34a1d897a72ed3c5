"""The LLM is scripted, and everything else is real."""

import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import engrain
from engrain.flow.checks import Draft, Outcome
from engrain.flow.repair import repair
from engrain.judge import CodeTest, Function, Problem, StreamTest
from engrain.llm import OutageError, Reply, TooLongError
from tests.chat_server import STALL

PROBLEM = Problem(
    "Distance",
    "Print the absolute value.",
    public_tests=(StreamTest("2", "2"), StreamTest("0", "0")),
)
REFLECTION = "goal: [{}]\ninputs: [a number]\noutputs: [a number]"


def code(expression):
    return f"```python\nn = int(input())\nprint({expression})\n```"


def generated(*pairs):
    return yaml.safe_dump({"tests": [{"input": i, "output": o} for i, o in pairs]})


def reasoning(*pairs):
    """Good replies to the seven stages before any code."""
    plans = [{"name": name, "steps": f"use {name}"} for name in ("max", "abs", "sqrt")]
    return [
        REFLECTION.format("first thought"),
        "explanations: [two is positive]",
        REFLECTION.format("second thought"),
        yaml.safe_dump({"solutions": plans}),
        "order: [2, 9, 2, 1]",
        generated(("5", "unreviewed")),
        generated(*pairs or [("-3", "3")]),
    ]


class Scripted:
    name = "scripted"

    def __init__(self, script):
        self.script, self.prompts = list(script), []

    def complete(self, request):
        self.prompts.append(request.messages[0].content)
        step = self.script.pop(0)
        if isinstance(step, BaseException):
            raise step
        return Reply(step, 100, 20)


@pytest.fixture
def solve(tmp_path):
    def run(script, problem=PROBLEM, **options):
        llm, options = Scripted(script), {"strategy": "paper"} | options
        solution = engrain.solve(problem, model=llm, runs=tmp_path, quiet=True, **options)
        assert not llm.script
        return solution, llm.prompts

    return run


def test_every_stage_feeds_the_next(solve):
    solution, prompts = solve([*reasoning(), code("abs(n)")])
    assert (solution.status, solution.calls, solution.tokens) == ("solved", 8, 960)
    assert (solution.public.passed, solution.generated.passed, solution.skipped) == (2, 1, {})
    assert all(prompt.startswith(prompts[0][:150]) for prompt in prompts)
    assert "Example 2" in prompts[0]
    assert "first thought" in prompts[2]
    assert "unreviewed" in prompts[6]
    assert all(part in prompts[7] for part in ("second thought", "two is positive", "use abs"))
    assert "first thought" not in prompts[7]


def test_plans_are_tried_in_rank_order_and_the_closest_is_repaired(solve):
    drafts = [code("1 / 0"), code("2"), code("7"), code("8")]
    solution, prompts = solve([*reasoning(), *drafts, code("abs(n)")])
    for prompt, plan in zip(prompts[7:10], ["abs", "max", "sqrt"], strict=True):
        assert f"use {plan}" in prompt
    assert "second thought" not in prompts[10]
    assert "print(2)" in prompts[11]
    assert "token 1 is '2', not '0'" in prompts[11]
    assert solution.status == "solved"


def test_a_fix_that_breaks_an_anchor_is_dropped_and_the_llm_is_told(solve):
    solution, prompts = solve([*reasoning(), *[code("2")] * 4, code("0"), code("abs(n)")])
    assert "print(2)" in prompts[12]
    assert "was dropped" in prompts[12]
    assert "abs(n)" in solution.code


def test_a_generated_test_finds_what_the_public_ones_miss(solve):
    solution, prompts = solve([*reasoning(), code("n"), code("abs(n)")])
    assert "may itself be wrong" in prompts[-1]
    assert "abs(n)" in solution.code


def test_a_wrong_generated_test_never_costs_a_public_one(solve):
    wrong = [("7", "8"), ("2", "99")]  # The second contradicts a public test, and is not kept.
    solution, _ = solve([*reasoning(*wrong), code("abs(n)"), code("n + 1")])
    assert "abs(n)" in solution.code
    assert (solution.status, solution.generated.passed, solution.generated.total) == (
        "solved",
        0,
        1,
    )


def test_a_generated_input_in_the_wrong_layout_costs_no_call(solve):
    tests = (StreamTest("1\n5\n", "1"), StreamTest("2\n5 6\n", "2"))
    script = [*reasoning(("3 5 6 7", "3"), ("3\n5 6 7", "3"), ("0", "0")), code("n")]
    solution, _ = solve(script, replace(PROBLEM, public_tests=tests))
    assert (solution.generated.passed, solution.generated.total) == (2, 2)


def test_an_llm_that_cannot_reason_still_writes_and_repairs(solve):
    solution, _ = solve([*["Hmm."] * 8, *[code("1")] * 2, code("abs(n)")])
    assert solution.status == "solved"
    assert len(solution.skipped) == 7
    assert "Skipped stages: reflect" in solution.summary()


def test_direct_is_one_call_and_does_not_claim_a_failure_solved(solve):
    solution, _ = solve([code("2")], strategy="direct")
    assert (solution.status, solution.public.passed, solution.calls) == ("unsolved", 1, 1)


def test_a_small_budget_goes_to_code_and_returns_the_best_so_far(solve):
    solution, _ = solve([REFLECTION, code("2"), code("9")], max_calls=3)
    assert (solution.status, solution.stopped) == ("unsolved", "budget")
    assert "print(2)" in solution.code


@pytest.mark.parametrize(
    ("mishap", "status", "stopped"),
    [(KeyboardInterrupt(), "unsolved", "interrupted"), (OutageError("Down."), "outage", "outage")],
)
def test_a_mishap_keeps_the_best_so_far(solve, mishap, status, stopped):
    solution, _ = solve([*reasoning(), code("2"), mishap])
    assert (solution.status, solution.stopped) == (status, stopped)
    assert (solution.run_folder / "solution.py").read_text() == solution.code != ""


def test_a_fix_that_does_not_fit_the_context_is_no_outage(solve):
    solution, _ = solve([*reasoning(), code("n"), TooLongError("Too long.")])
    assert (solution.status, solution.stopped) == ("solved", "finished")


@pytest.mark.slow
def test_a_stalled_reasoning_stage_leaves_time_for_code(chat_server, tmp_path):
    chat_server.script = [STALL, code("abs(n)")]
    options = {
        "model": "m",
        "base_url": chat_server.url,
        "max_seconds": 6,
        "strategy": "paper",
        "runs": tmp_path,
    }
    assert engrain.solve(PROBLEM, **options).status == "solved"


def test_without_examples_nothing_is_called_solved(solve):
    solution, _ = solve([code("abs(n)")], "Print the absolute value.", strategy="direct")
    assert (solution.status, solution.public.total) == ("unchecked", 0)
    assert "nothing you gave tested" in str(solution)
    broken, _ = solve([code("abs(n")], "Print the absolute value.", strategy="direct")
    assert broken.status == "unsolved"


def test_a_function_task(solve):
    problem = replace(
        PROBLEM, interface=Function("f"), public_tests=(CodeTest("assert f(2) == 2"),)
    )
    script = reasoning(("f(-3)", "3"), ("not Python", "f("))
    solution, prompts = solve([*script, "def f(n): return n", "def f(n): return abs(n)"], problem)
    assert "assert f(2) == 2" in prompts[0]
    assert "returned -3" in prompts[-1]
    assert (solution.status, solution.generated.passed, solution.generated.total) == (
        "solved",
        1,
        1,
    )


def test_text_stays_text_in_a_prompt(solve):
    problem = replace(
        PROBLEM, statement="{{ 7 * 7 }} {% if %}", public_tests=(StreamTest("```", ""),)
    )
    _, (prompt,) = solve([code("n")], problem, strategy="direct")
    assert "{{ 7 * 7 }} {% if %}" in prompt
    assert "````\n```\n````" in prompt


def test_the_run_folder_holds_every_prompt_reply_program_and_verdict(solve):
    solution, prompts = solve([*reasoning(), code("n"), code("abs(n)")])
    folder = solution.run_folder
    for prompt, file in zip(prompts, sorted(folder.glob("calls/*.prompt.md")), strict=True):
        assert prompt in file.read_text()
    assert (folder / "calls/009-fix.reply.md").read_text() == code("abs(n)")
    assert (folder / "programs/002.py").read_text() == solution.code
    events = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    failed = [(e["program"], e["check"]) for e in events if e.get("verdict") == "wrong"]
    assert failed == [(1, "generated 1")]
    summary = json.loads((folder / "run.json").read_text())
    assert (summary["format"], summary["status"], summary["model"]) == (1, "solved", "scripted")


@pytest.mark.parametrize("path", ["lanterns.md", "my problems/lanterns.md", "./no such folder"])
def test_a_mistyped_path_is_not_taken_for_a_statement(solve, path):
    with pytest.raises(engrain.UserError, match="no file or folder"):
        solve([], path)


class Contains:
    def __init__(self, name):
        self.name = name

    def __call__(self, code):
        return Outcome(self.name in code)


@pytest.mark.slow
@given(st.lists(st.text("abcxyz"), min_size=7, max_size=7), st.booleans())
def test_whatever_the_fixes_no_passed_check_is_ever_lost(programs, doubtful):
    public, others = [*map(Contains, "abc")], [*map(Contains, "xyz")]
    first, *fixes = (Draft(program, 0) for program in programs)
    checks, trusted = (others, public) if doubtful else (public + others, None)
    passed = set(first.code)
    for draft in repair(first, checks, lambda _: fixes.pop(), 6, trusted):
        assert set(draft.code) >= passed
        passed = set(draft.code)


def test_generated_tests_are_counted_though_no_program_came(solve):
    solution, _ = solve([*reasoning(), OutageError("Down.")])
    assert (solution.code, solution.generated.total) == ("", 1)
