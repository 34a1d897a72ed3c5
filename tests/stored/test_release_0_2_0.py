"""What 0.2.0 stored still opens, answers as it did, and can be carried on from.

`write.py` wrote the folder with that release's code. Only the commands, HTTP and the manual's
Python names are used here, so these tests need no change when the code is rearranged.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import engrain
from tests.stored.outside import ALLOWS_EMPTY, Teacher, probabilities, run, serving

pytestmark = pytest.mark.slow

STORED = Path(__file__).with_name("0.2.0")
RELEASE = json.loads((STORED / "release.json").read_text())
TASKS = sorted(path.parent.name for path in STORED.glob("models/*/model.json"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "moved")


@pytest.fixture
def teacher():
    with Teacher() as server:
        yield server


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server on one copy. Each test retrains a task of its own."""
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("served") / "moved")
    with serving(folder) as post:
        yield folder, post


def manifest(model):
    return json.loads((model / "model.json").read_text())


def arrays(model):
    (path,) = model.glob("arrays-*.npz")
    with np.load(path) as archive:
        return {
            name: (array.dtype, array.shape, array.tobytes()) for name, array in archive.items()
        }


@pytest.mark.parametrize("task", RELEASE["answers"])
def test_a_model_gives_the_same_probabilities(task):
    tolerance = 0.03 if task == "encoder" else 1e-4  # Its 8-bit sums vary with the processor.
    for case in RELEASE["answers"][task]:
        answer = probabilities(STORED, task, case["row"])
        assert answer == pytest.approx(case["probabilities"], abs=tolerance)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_saved_again_loses_and_gains_nothing(task, folder):
    old, new = folder / "models" / task, folder / "models/again"
    engrain.Classifier.load(old).save(new)
    assert arrays(new) == arrays(old)
    hashes = {"arrays": None, "sha256": None}  # They follow the compressed bytes.
    assert manifest(new) | hashes == manifest(old) | hashes
    assert manifest(new).keys() == manifest(old).keys()


def test_the_server_finds_tasks_by_their_stored_questions(served):
    folder, post = served
    cases = [("topic.json", "my refund is late", "lexical"), ("heavy.json", [30, 1], "by_rules")]
    for file, state, task in cases:
        question = json.loads((folder / file).read_text())
        if "criteria" in question:
            question["criteria"] = dict.fromkeys(question["criteria"])
        status, reply = post("/v1/systemone", {"state": state, "questions": {"q": question}})
        assert status == 200, reply
        assert reply["answers"]["q"]["model"] == task


def test_learned_corrections_stay_in_force_and_waiting_ones_join_them(served):
    _, post = served

    def belief(text, label):
        return post("/v1/predict", {"task": "uploaded", "text": text})[1]["probabilities"][label]

    assert belief("lorry", "shipping") > 0.8 > belief("voucher", "billing")
    assert post("/v1/retrain", {"task_id": "uploaded"})[1]["status"] == "retrained"
    assert min(belief("lorry", "shipping"), belief("voucher", "billing")) > 0.8


def test_a_model_knows_the_corrections_that_it_has_learned_and_takes_more(served):
    folder, post = served
    status, reply = post("/v1/retrain", {"task_id": "linear"})
    assert status == 409
    assert "no corrections" in reply["detail"]
    log = folder / "models/.rows/linear/corrections.jsonl"
    before = log.read_text()
    order = {"kilos": 39, "city": "Oslo", "day": "2026-05-05", "fragile": "no"}
    post("/v1/feedback", {"task_id": "linear", "features": order, "correct_label": "van"})
    assert post("/v1/retrain", {"task_id": "linear"})[1]["status"] == "retrained"
    assert log.read_text().startswith(before)
    old, new = (manifest(root / "models/linear")["info"] for root in (STORED, folder))
    assert (new["notes"]["corrections"], new["source"]) == (2, old["source"])
    assert new["settings"] == old["settings"]


@pytest.mark.parametrize("task", ["flags", "options", "by_llm"])
def test_a_waiting_correction_is_learned_with_the_original_rows(task, served):
    folder, post = served
    assert post("/v1/retrain", {"task_id": task})[1]["status"] == "retrained"
    old, new = (manifest(root / "models" / task)["info"] for root in (STORED, folder))
    assert new["notes"]["corrections"] == 1
    for key in ("labels", "columns", "question", "source"):
        assert new[key] == old[key]


@pytest.mark.parametrize("task", RELEASE["learn"])
def test_learning_again_pays_for_nothing(task, folder, teacher):
    report = run(folder, RELEASE["learn"][task])
    assert report["saved"]
    assert teacher.requests == []


def test_a_larger_budget_pays_only_the_difference(folder, teacher):
    (answers,) = folder.glob("models/.rows/by_endpoint/answers-*.jsonl")
    before = answers.read_text()
    paid = [json.loads(line)["state"] for line in before.splitlines()[1:]]
    run(folder, RELEASE["learn"]["by_endpoint"].replace("--budget 30", "--budget 36"))
    assert len(teacher.requests) == 6
    assert not any(request["state"] in paid for request in teacher.requests)
    assert answers.read_text().startswith(before)


@pytest.mark.parametrize("name", RELEASE["solve"])
def test_saved_tests_accept_the_program_of_their_run(name, folder):
    made = RELEASE["solve"][name]
    judged = run(folder, f"judge {made['folder']}/tests {made['folder']}/solution.py")
    assert judged["passed"] == judged["total"] == made["tests"]


def layout(run_folder):
    """Its entries, the keys of its result, and the keys of each kind of event."""
    events = map(json.loads, (run_folder / "events.jsonl").read_text().splitlines())
    return (
        {("file", path.name) for path in run_folder.iterdir()}
        | {("run.json", key) for key in json.loads((run_folder / "run.json").read_text())}
        | {(event["event"], key) for event in events for key in event}
    )


@pytest.mark.parametrize("name", ["auto", "paper", "from"])
def test_a_new_run_folder_has_all_that_the_old_one_had(name, folder, teacher):
    made = RELEASE["solve"][name]
    new = folder / run(folder, made["command"])["run_folder"]
    assert layout(new) >= layout(STORED / made["folder"])
    if name == "paper":
        (oldest,) = STORED.with_name("0.1.0").glob("runs/*")
        assert layout(new) >= layout(oldest)


def test_gathered_tests_catch_what_the_examples_miss(folder):
    (folder / "wrong.py").write_text(ALLOWS_EMPTY)
    judged = run(folder, f"judge {RELEASE['solve']['auto']['folder']}/tests wrong.py", status=1)
    assert judged["verdict"] == "wrong"


def test_a_saved_checker_still_decides(folder):
    (folder / "lavish.py").write_text("print(99)\n")
    judged = run(folder, f"judge {RELEASE['solve']['checker']['folder']}/tests lavish.py")
    assert judged["verdict"] == "accepted"


def scores(summary):
    kept = ("problems", "solved", "pass_at_k", "verdicts", "misled", "calls", "tokens")
    return {name: [each[key] for key in kept] for name, each in summary["strategies"].items()}


@pytest.mark.parametrize("name", RELEASE["bench"])
def test_a_bench_makes_only_the_missing_calls(name, folder, teacher):
    bench = RELEASE["bench"][name]
    assert scores(run(folder, bench["command"])) == scores(bench["summary"])
    assert len(teacher.requests) == bench["missing_calls"]


def test_attempts_are_replayed_from_their_replies(folder, teacher):
    bench = RELEASE["bench"]["finished"]
    for attempt in folder.glob("finished/attempts/*/*/attempt.json"):
        if "auto" not in attempt.parts:  # That strategy now asks other things.
            attempt.unlink()
    assert scores(run(folder, bench["command"])) == scores(bench["summary"])
    assert teacher.requests == []


def test_a_recording_replays(folder):
    path = "games/game-01.json.gz"
    verdict = run(folder, f"jevman verify {path}")
    assert (verdict["ok"], verdict["scores"]) == (True, RELEASE["jevman"]["recordings"][path])


def test_a_submission_of_one_game_lacks_only_the_other_games(folder):
    verdict = run(folder, "jevman verify stand-in", status=1)
    assert verdict["scores"] == RELEASE["jevman"]["recordings"]["stand-in"]
    (problem,) = verdict["problems"]
    assert "24 games" in problem


def test_learning_a_player_again_pays_for_nothing(folder, teacher):
    assert run(folder, RELEASE["jevman"]["learn"])["calls"] > 0
    assert teacher.requests == []
