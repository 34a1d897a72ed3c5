import json
import re
import runpy
import sys
from contextlib import closing

import numpy as np
import pytest

from engrain import UserError, learn
from engrain.learn.simulator import scoring
from engrain.learn.simulator.trials import Trials
from engrain.llm import OutageError, Reply, TooLongError
from tests.paths import ROOT


def pick(seed):
    """Three rounds, each worth the `gold` of the option taken, less 5 if it is `cursed`."""
    total = 0
    for turn in range(3):
        golds = [(seed * 7 + turn * 3 + place * 4) % 9 for place in range(2 + turn % 2)]
        options = [{"gold": gold, "cursed": gold > 6, "name": f"n{gold}"} for gold in golds]
        taken = options[(yield options)]
        total += taken["gold"] - 5 * taken["cursed"]
        if taken["cursed"]:
            yield "the curse struck."
    return total


GAME = learn.Games(pick, "Which chest?", {"gold": "coins", "cursed": "beware", "name": "its name"})
GREEDY = 'def score(option):\n    return option["gold"]\n'
WISE = 'CURSE = 5\ndef score(option):\n    return option["gold"] - CURSE * option["cursed"]\n'
RASH = WISE.replace("= 5", "= 0.5")
MEEK = GREEDY.replace("return ", "return -")
BEYOND_ARITHMETIC = "import os\nprint('noise')\n"


class Scripted:
    name = "scripted"

    def __init__(self, *script):
        self.script, self.prompts = list(script), []

    def complete(self, request):
        assert r'"option[\"cursed\"]"' in request.grammar
        self.prompts.append(request.messages[0].content)
        if isinstance(step := self.script.pop(0), BaseException):
            raise step
        return Reply(f"```python\n{step}```", 100, 20)


@pytest.fixture
def improve(tmp_path):
    return lambda *given, **how: learn.improve(GAME, *given, runs=tmp_path, **how)


@pytest.fixture(scope="module")
def trials():
    with closing(learn.Scorers()) as scorers:
        yield Trials(GAME, scorers, range(9))


def test_the_llm_learns_from_setbacks_and_only_better_programs_are_kept(improve):
    crash = 'def score(option):\n    return option["glod"]\n'
    llm = Scripted(crash, GREEDY, crash, WISE, MEEK)
    result = improve(None, llm, rounds=3, generations=0)
    assert (result.code, result.calls, result.tokens) == (WISE, 5, 600)
    assert (result.run_folder / "solution.py").read_text() == WISE
    assert re.search(r'-> [78],1,"n[78]", [78]\n(   .*\n)*Then: the curse struck', llm.prompts[2])
    assert "did you mean 'gold'" in llm.prompts[3]
    assert not set(result.fixed_seeds) & set(result.fresh_seeds)


@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", BEYOND_ARITHMETIC])
def test_tuning_finds_the_best_constant_whichever_way_the_program_runs(improve, trials, preamble):
    result = improve(preamble + RASH, generations=5)
    best = trials.scores(WISE, result.fresh_seeds).mean()
    assert result.stages["start"].mean_score < result.standing.mean_score == best
    assert json.loads((result.run_folder / "run.json").read_text())["status"] == "finished"


def test_arithmetic_needs_no_sandbox(improve, monkeypatch):
    monkeypatch.setattr(scoring, "Sandbox", None)
    assert improve(RASH, generations=1).standing


def test_a_program_that_cannot_be_bettered_is_left_as_it_was(improve):
    assert improve(WISE, generations=2).code == WISE
    assert (improve(GREEDY).run_folder / "solution.py").read_text() == GREEDY


def test_a_variant_that_fails_does_not_harm_the_others(trials):
    code = 'def score(o):\n    return o["gold"] / D\n'
    means = trials.means(code, [{"D": 1}, {"D": 0}, {"D": -1}], range(9))
    expected = [trials.fixed_scores(GREEDY).mean(), np.nan, trials.fixed_scores(MEEK).mean()]
    np.testing.assert_array_equal(means, expected)


def test_a_long_stay_in_the_sandbox_is_renewed(trials, monkeypatch):
    monkeypatch.setattr(scoring, "_SECONDS_A_STAY", 0)
    assert (
        trials.fixed_scores(BEYOND_ARITHMETIC + WISE).tolist() == trials.fixed_scores(WISE).tolist()
    )


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return 1 / (option['gold'] - 3)", "ZeroDivisionError in line 2"),
        ("return None", "TypeError"),
        ("return float('nan')", "NaN"),
        ("return (", "SyntaxError"),
        ("pass\ndel score", "no function `score"),
        ("import os; os._exit(0)", "ended early"),
        ("import os; os.write(3, b'[[1], {}]\\n'); return 1", "ended early"),
        ("import signal; signal.setitimer(signal.ITIMER_PROF, 0.01)\n    while True: pass", "time"),
        (f"open({__file__!r})", "PermissionError"),
    ],
)
def test_a_program_that_cannot_play_is_told_why(trials, body, complaint):
    assert complaint in trials.failure(f"def score(option):\n    {body}\n")


def test_an_outage_loses_nothing_that_was_paid_for(improve, tmp_path):
    with pytest.raises(OutageError):
        improve(None, Scripted(MEEK, GREEDY, OutageError("down")), rounds=1)
    (folder,) = tmp_path.glob("*-simulator")
    assert (folder / "solution.py").read_text() == GREEDY
    assert json.loads((folder / "run.json").read_text())["status"] == "outage"
    assert improve(None, Scripted(WISE), rounds=1, generations=0).code == WISE


def test_a_prompt_that_outgrows_the_llm_leaves_the_tuning_to_do(improve):
    result = improve(RASH, Scripted(TooLongError("long")), generations=5)
    assert result.standing.mean_score > result.stages["written"].mean_score


def test_an_llm_that_writes_nothing_playable_is_reported(improve):
    with pytest.raises(learn.NothingLearnedError, match="ZeroDivisionError"):
        improve(None, Scripted(*["def score(option):\n    return 1 / 0\n"] * 3), rounds=1)


@pytest.mark.parametrize(
    ("steps", "score", "complaint"),
    [
        ([[]], 1, "no options"),
        ([[{"y": 1}]], 1, "lacks the feature 'x'"),
        ([[{"x": None}]], 1, "NaN for no number"),
        ([[{"x": 1}, {"x": "many"}]], 1, "NaN for no number"),
        ([[{"x": 1}]], None, "return its score"),
    ],
)
def test_a_faulty_game_is_told_why(tmp_path, steps, score, complaint):
    def game(seed):
        for step in steps:  # noqa: UP028
            yield step
        return score

    with pytest.raises(UserError, match=complaint):
        learn.improve(learn.Games(game, "?", {"x": ""}), "def score(o): return 1", runs=tmp_path)


@pytest.mark.slow
def test_the_example_earns_more_after_tuning(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["workshop.py", "2"])
    runpy.run_path(str(ROOT / "examples" / "simulator" / "workshop.py"), run_name="__main__")
    start, tuned = re.findall(r"([\d,]+) ±", capsys.readouterr().out)
    assert int(tuned.replace(",", "")) > 1.05 * int(start.replace(",", ""))


def test_the_snippet_in_the_manual_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "simulators.md").read_text(encoding="utf-8")
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[0], names := {})
    stages = names["result"].stages
    assert stages["tuned"].mean_score > stages["start"].mean_score
