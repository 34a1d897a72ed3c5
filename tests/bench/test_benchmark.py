"""Whole runs, with a scripted LLM and the real sandbox."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import engrain
from engrain.bench import attempts, runner
from engrain.bench.folder import BenchFolder, Place, opened
from engrain.flow import STRATEGIES
from engrain.llm import OutageError, TooLongError
from tests.bench.scripted import (
    CEILING,
    CONTEST,
    FLOOR,
    STREAK,
    SUM,
    Scripted,
    records,
    write_lines,
)

DATA = Path(__file__).parent / "data"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_PAUSE_SECONDS", 0)

    def benchmark(llm=None, dataset=CONTEST, **options):
        options = {"strategies": "direct", "quiet": True} | options
        return engrain.benchmark(dataset, tmp_path / "out", model=llm or Scripted(), **options)

    return benchmark


@pytest.mark.slow
def test_hidden_tests_decide_and_each_attempt_is_its_own_sample(run, tmp_path):
    summary = run(llm := Scripted(boats=[FLOOR, CEILING, FLOOR], wins=SUM), k=3)
    direct = summary.strategies["direct"]
    assert summary.pass_at_k == pytest.approx({1: 4 / 9, 2: 5 / 9, 3: 2 / 3})
    assert direct.verdicts == {"accepted": 4, "error": 3, "wrong": 2}
    assert direct.misled == 2
    assert (direct.calls, direct.tokens, summary.paid_calls, len(llm.prompts)) == (9, 1080, 9, 9)
    stored = [BenchFolder(tmp_path / "out").attempt(Place("direct", 1, n)) for n in (1, 2, 3)]
    fooled = next(attempt for attempt in stored if not attempt.solved)
    assert (fooled.claimed, fooled.failure.was_shown) == ("solved", False)
    assert (fooled.failure.input, fooled.failure.output) == ("7 3\n", "2\n")


@pytest.mark.slow
def test_later_runs_add_only_what_is_missing(run):
    run(slice=":2")
    wider = run(k=2)
    assert (wider.paid_calls, wider.first.calls, wider.first.problems) == (4, 6, 3)
    assert run(k=2).strategies == wider.strategies
    both = run(Scripted(boats=CEILING), strategies="paper", names="boats")
    assert list(both.strategies) == ["paper", "direct"]
    assert both.strategies["direct"] == wider.first
    assert [(gap.problems, gap.gain) for gap in both.gaps] == [(1, 1)]
    assert "cover different problems" in str(both)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_is_replayed_from_its_replies_alone(run, tmp_path, strategy):
    options = {"strategies": strategy, "names": "boats"}
    first = run(Scripted(boats=[SUM, STREAK, SUM, SUM, SUM, FLOOR, CEILING]), **options).first
    BenchFolder(tmp_path / "out").forget(Place(strategy, 1, 1))
    again = run(llm := Scripted(), **options).first
    assert (llm.prompts, replace(again, seconds=first.seconds)) == ([], first)


@pytest.mark.slow
def test_a_folder_never_mixes_conditions_or_data_sets(run, tmp_path):
    before = run(names="boats")
    other = Scripted()
    other.name = "other"
    edited = records()
    edited[1]["private_tests"]["output"][0] = "2\n"
    changes = {
        r"model scripted \(not other\)": {"llm": other},
        r"max-calls 40 \(not 5\)": {"max_calls": 5},
        "in python, not cpp": {"language": "cpp"},
        "boats has changed": {"dataset": write_lines(tmp_path / "a.jsonl", edited), "slice": "2:"},
        "boats is streak there": {"dataset": write_lines(tmp_path / "b.jsonl", records()[1:])},
        "larger data set": {"dataset": write_lines(tmp_path / "c.jsonl", records()[:1])},
    }
    for message, change in changes.items():
        with pytest.raises(engrain.UserError, match=message):
            run(**change)
    moved = shutil.copy(CONTEST, tmp_path / "moved.jsonl")
    assert run(dataset=moved, names="boats").strategies == before.strategies


def test_a_first_try_with_a_mistyped_model_binds_the_folder_to_nothing(run):
    typo = Scripted(apples=OutageError("not found"))
    typo.name = "scirpted"
    assert not run(typo, slice=":1", retries=0).finished
    assert run(slice=":1").pass_at_k == {1: 1}


def test_every_problem_is_in_the_denominator(run, tmp_path):
    apples, boats, _ = records()
    guess = boats | {"name": "guess", "description": "This is an interactive problem. Flush."}
    untested = {"name": "untested", "description": "Print something."}
    lines = [apples, '{"name": "torn', guess, untested, {"name": "odd", "description": 3}]
    summary = run(dataset=write_lines(tmp_path / "a.jsonl", lines))
    assert (summary.pass_at_k, summary.finished) == ({1: 0.2}, True)
    assert list(summary.refused) == ["#1", "guess", "untested", "odd"]
    assert "line 2" in summary.refused["#1"]
    assert "interactive" in summary.refused["guess"]
    assert "#1, guess, untested, odd" in str(summary)


@pytest.mark.slow
def test_outages_are_counted_apart_and_tried_again(run):
    down = OutageError("The LLM is down.")
    summary = run(Scripted(apples=[down, down, SUM], wins=down))
    assert (summary.first.verdicts, summary.first.outages) == ({"accepted": 1, "wrong": 1}, 1)
    assert (summary.pass_at_k, summary.finished) == ({1: 1 / 3}, False)
    assert "The LLM is down." in str(summary)
    healed = run()
    assert (healed.pass_at_k, healed.paid_calls, healed.finished) == ({1: 2 / 3}, 1, True)


def test_an_llm_that_is_down_is_not_asked_for_every_attempt(run, tmp_path):
    dataset = write_lines(tmp_path / "a.jsonl", records()[:1] * 10)
    summary = run(llm := Scripted(apples=OutageError("down")), dataset, k=5, retries=0, workers=1)
    assert (len(llm.prompts), summary.first.outages, summary.first.pending) == (8, 8, 42)


def test_a_problem_that_the_llm_refuses_does_not_starve_the_rest(run):
    summary = run(Scripted(apples=OutageError("refused")), k=9, slice=":2", workers=1)
    assert (summary.first.unfinished, summary.first.verdicts) == (9, {"wrong": 9})


def test_a_prompt_that_cannot_fit_is_a_failure_and_a_bug_costs_one_attempt(run):
    summary = run(Scripted(apples=TooLongError("too long"), boats=ZeroDivisionError("a bug")))
    assert (summary.first.verdicts, summary.first.crashes) == ({"no program": 1, "accepted": 1}, 1)
    assert "ZeroDivisionError: a bug" in str(summary)


@pytest.mark.slow
def test_hidden_tests_reach_neither_the_flow_nor_its_programs(run, tmp_path, monkeypatch):
    secret = "7310452986"
    hidden = {"input": [f"{secret} 0\n"], "output": [f"{secret}\n"]}
    stub = 'def apples(n):\n    """Twice n.\n\n    >>> apples(1)\n    2\n    """\n'
    test = f"assert apples(0) < {secret}"
    dataset = write_lines(
        tmp_path / "a.jsonl",
        [
            records()[0]
            | {"private_tests": hidden, "generated_tests": hidden, "solutions": secret},
            {"prompt": stub, "entry_point": "apples", "test": f"def check(apples): {test}"},
            {
                "prompt": "Count apples.",
                "test_list": ["assert apples(1) == 2", test],
                "code": secret,
            },
        ],
    )
    handed, solve = [], attempts.solve

    def spy(problem, **options):
        handed.append(pickle.dumps(problem))
        return solve(problem, **options)

    monkeypatch.setattr(attempts, "solve", spy)
    thief = f"def apples(n): pass\nraise SystemExit(open({str(dataset)!r}).read())\n"
    summary = run(llm := Scripted(apples=thief), dataset, strategies=list(STRATEGIES), max_calls=6)
    assert len(handed) == 3 * len(STRATEGIES)
    assert any("PermissionError" in prompt for prompt in llm.prompts)
    records_of_runs = filter(Path.is_file, (tmp_path / "out").glob("attempts/*/*/*/**/*"))
    seen = [*handed, *map(str.encode, llm.prompts), *map(Path.read_bytes, records_of_runs)]
    assert not any(secret.encode() in each for each in seen)
    assert "For the 2 function tasks the flow was shown 2 tests" in str(summary)


@pytest.mark.slow
def test_a_results_file_of_alphacodium_is_judged_afresh(run, tmp_path):
    def judge(boats, **options):
        valid = {
            "0": {"iteration_0": {"solution": SUM, "test_failed_private": 3}},
            "1": {f"iteration_{i}": code and {"solution": code} for i, code in enumerate(boats)},
        }
        file = tmp_path / "gpt4.json"
        file.write_text(json.dumps({"valid": valid, "test": {"0": {"iteration_0": STREAK}}}))
        options = {"strategies": (), "split": "valid", "solutions": file} | options
        return run(dataset=DATA / "saved", **options)

    summary = judge([FLOOR, {}, CEILING])
    assert summary.pass_at_k == pytest.approx({1: 1 / 3, 2: 1 / 3, 3: 2 / 3})
    assert (summary.first.strategy, summary.first.calls, summary.finished) == (
        "file-gpt4",
        None,
        True,
    )
    assert judge([FLOOR, {}, CEILING], valid_only=True).pass_at_k[3] == 1
    assert judge([FLOOR], k=3).pass_at_k[3] == 1 / 3
    assert judge([CEILING]).pass_at_k == {1: 2 / 3}
    beside = run(dataset=DATA / "saved", split="valid", slice=":1")
    assert (list(beside.strategies), len(beside.gaps)) == (["direct", "file-gpt4"], 1)
    with pytest.raises(engrain.UserError, match=r"Correct .*`test\.0\.iteration_0"):
        engrain.benchmark(
            DATA / "saved", tmp_path / "other", split="test", solutions=tmp_path / "gpt4.json"
        )


def test_a_folder_has_one_writer(run, tmp_path):
    with opened(tmp_path / "out"), pytest.raises(engrain.UserError, match="Another run"):
        run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": "papre"}, "mean 'paper'"),
        ({"names": ["apples", "boat"]}, "mean 'boats'"),
        ({"slice": "7:"}, "None of the 3 problems"),
        ({"split": "valid"}, "no splits"),
        ({"split": "test"}, "no splits"),
        ({"k": 0}, "1 to 1000"),
        ({"workers": 0}, "1 to 1024"),
        ({"max_calls": 0}, "more than zero"),
        ({"solutions": "a.json"}, "only judged"),
    ],
)
def test_mistakes_are_told_before_anything_is_paid(run, options, message):
    with pytest.raises(engrain.UserError, match=message):
        run(llm := Scripted(), **options)
    assert not llm.prompts


def test_a_folder_of_format_1_is_carried_on_and_a_newer_one_refused(run, tmp_path):
    out = shutil.copytree(DATA / "format-1", tmp_path / "out")
    summary = run(slice=":2")
    assert (summary.pass_at_k, summary.paid_calls, summary.first.tokens) == ({1: 0.5}, 0, 240)
    (out / "bench.json").write_text('{"format": 2}')
    with pytest.raises(engrain.UserError, match="newer Engrain"):
        run()
