import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from filelock import FileLock

from engrain.server.training.retrain import retrain_task
from engrain.server.training.store import Store

NEW_WORDS = ["voucher expired", "voucher rejected", "my voucher fails", "voucher code invalid"]


def correct(api, text, label, task="tickets", status=200):
    return api.post("/v1/feedback", {"task_id": task, "text": text, "correct_label": label}, status)


def label_of(api, text):
    return api.post("/v1/predict", {"task": "tickets", "text": text})["label"]


def revision(api):
    return api.get("/v1/capabilities/tickets")["revision"]


def train(api, tickets):
    return api.post(
        "/v1/train", {"task_id": "tickets", "examples": tickets, "encoder": "none", "C": 1}
    )


@pytest.mark.slow
def test_what_was_trained_and_corrected_survives_kill_9(launch, models, tickets):
    api = launch("--enable-training", "--retrain-every", "4")
    trained = train(api, tickets)
    assert (trained["status"], trained["n_classes"], trained["n_examples"]) == ("trained", 3, 72)
    for count, text in enumerate(NEW_WORDS[:3], 1):
        reply = correct(api, text, "shipping")
        assert (reply["status"], reply["feedback_count"]) == ("stored", count)
    api.process.kill()

    api = launch("--enable-training", "--retrain-every", "4")
    assert label_of(api, "voucher problem") != "shipping"
    reply = correct(api, NEW_WORDS[3], "shipping")
    assert (reply["status"], reply["feedback_count"]) == ("retrained", 4)
    api.process.kill()
    assert api.process.stdout.read() == ""

    api = launch()
    assert label_of(api, "voucher problem") == "shipping"
    assert [label_of(api, texts[0]) for texts in tickets.values()] == list(tickets)
    assert not any(
        b"voucher expired" in file.read_bytes() for file in (models / "tickets").iterdir()
    )


@pytest.mark.slow
def test_corrections_that_do_harm_leave_the_model_alone(start, tickets):
    api = start(writable=True, retrain_every=0)
    train(api, tickets)
    before = revision(api)
    assert "no corrections" in api.post("/v1/retrain", {"task_id": "tickets"}, 409)["detail"]
    for text in tickets["billing"]:
        correct(api, text, "account")
    outcome = api.post("/v1/retrain", {"task_id": "tickets"})
    assert outcome["status"] == "kept"
    assert "held-out" in outcome["message"]
    assert revision(api) == before


@pytest.mark.slow
def test_a_disk_that_fails_the_trainer_is_not_the_callers_mistake(start, models, tickets):
    (models / ".rows").write_text("in the way")
    body = {"task_id": "t", "examples": tickets, "encoder": "none"}
    assert str(models) not in start(writable=True).post("/v1/train", body, 503)["detail"]


@pytest.mark.slow
def test_a_task_from_the_command_line_retrains_while_its_file_is_there(start, engrain, tmp_path):
    data = tmp_path / "sides.csv"
    data.write_text(
        "x,y,label\n"
        + "".join(f"{x},1,{'ew'[x < 0]}\n" for x in [*range(-60, -20), *range(20, 60)])
    )
    assert engrain("train", "--task", "sides", "--data", data, "--head", "linear").returncode == 0
    api = start(writable=True, retrain_every=1)
    body = {"task_id": "sides", "features": [5, 1], "correct_label": "w"}
    assert api.post("/v1/feedback", body)["status"] == "retrained"
    assert api.get("/v1/capabilities/sides")["train_examples"] == 81
    data.unlink()
    reply = api.post("/v1/feedback", {**body, "features": [6, 1]})
    assert (reply["status"], reply["feedback_count"]) == ("stored", 2)
    assert "sides.csv" in reply["message"]


def test_a_task_without_rows_stores_corrections_and_says_so(start):
    api = start(writable=True)
    reply = correct(api, "voucher", "billing", task="queue")
    assert (reply["status"], reply["retrain_threshold"]) == ("stored", 50)
    assert "not at hand" in reply["message"]
    api.post("/v1/retrain", {"task_id": "queue"}, 409)


def test_bad_corrections_are_not_stored(start, models):
    api = start(writable=True)
    correct(api, "x", "billing", task="absent", status=404)
    assert "'billing'" in correct(api, "x", "biling", task="queue", status=400)["detail"]
    correct(api, "x", "east", task="side", status=400)
    for row in ({}, {"features": [1]}, {"features": [1, 2], "text": "x"}):
        api.post("/v1/feedback", {"task_id": "side", "correct_label": "east", **row}, 400)
    assert not (models / ".rows").exists()


@pytest.mark.slow
def test_binary_flags_become_tasks(start, tickets):
    api = start(writable=True)
    body = {
        "task_id": "t",
        "mode": "binary-flags",
        "encoder": "none",
        "texts": tickets["billing"] + tickets["account"],
    }
    reply = api.post("/v1/train", {**body, "flags": {"pay": ["Y"] * 24 + ["0"] * 24}})
    assert reply["flag_task_ids"] == ["t_flag_pay"]
    assert (
        api.ask("charged twice", {"t_flag_pay": {"type": "noul"}})["answers"]["t_flag_pay"]["noul"]
        > 0.5
    )
    for values in (["yes"], ["yes"] * 48, ["yes", "no", "maybe"] * 16):
        assert "'pay'" in api.post("/v1/train", {**body, "flags": {"pay": values}}, 400)["detail"]


@pytest.mark.slow
def test_four_texts_are_enough_to_train(start):
    examples = {"hot": ["burning sun", "hot fire"], "cold": ["frozen lake", "cold ice"]}
    api = start(writable=True)
    assert train(api, examples)["test_accuracy"] is None
    assert label_of(api, "frozen ice") == "cold"


@pytest.mark.slow
def test_texts_stay_texts_though_they_look_like_numbers(start, models):
    api = start(writable=True)
    train(api, {"local": ["0150", "0151", "0152"], "far": ["9870", "9871", "9872"]})
    assert label_of(api, "code 0151") == "local"
    correct(api, "9873", "far")
    assert retrain_task(Store(models), "tickets")["status"] == "retrained"
    assert label_of(api, "code 9873") == "far"


@pytest.mark.slow
def test_a_label_or_flag_may_have_one_text(start):
    api = start(writable=True)
    examples = {"hot": ["burning sun", "hot fire", "warm sand"], " cold": ["frozen lake"]}
    assert train(api, examples)["labels"] == ["cold", "hot"]
    flags = {"texts": ["a b", "c d", "e f", "g h"], "flags": {"rare": ["y", "n", "n", "n"]}}
    api.post("/v1/train", {"task_id": "t", "mode": "binary-flags", "encoder": "none", **flags})


@pytest.mark.slow
def test_a_failed_upload_names_the_users_file_and_keeps_the_task(start, models):
    api = start(writable=True)
    before = api.get("/v1/capabilities/queue")
    detail = api.post(
        "/v1/train/file?task_id=queue&filename=mine.csv&label=team", b"text,teams\na,b\n", 400
    )["detail"]
    assert "mine.csv" in detail
    assert "'teams'" in detail
    assert api.get("/v1/capabilities/queue") == before
    assert not list((models / ".rows").rglob("rows-*"))


@pytest.mark.slow
def test_a_trainer_that_is_killed_leaves_the_task_and_the_server_as_they_were(launch, tickets):
    api = launch("--enable-training")
    before, server = api.get("/v1/capabilities/queue"), psutil.Process(api.process.pid)
    body = {"task_id": "queue", "examples": tickets, "encoder": "none"}
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(api.post, "/v1/train", body, 503)
        while not server.children():
            assert not training.done()
        server.children()[0].kill()
        assert "cut short" in training.result()["detail"]
    assert api.get("/v1/capabilities/queue") == before


@pytest.mark.slow
def test_a_killed_server_takes_its_trainer_along(launch, models, tickets):
    api = launch("--enable-training")
    server, body = psutil.Process(api.process.pid), {"task_id": "new", "examples": tickets}
    with FileLock(Store(models).folder("new") / "training.lock"), ThreadPoolExecutor(1) as pool:
        training = pool.submit(api.post, "/v1/train", body)
        while not (server.children() and server.children()[0].num_threads() > 1):
            assert not training.done()
            time.sleep(0.02)
        (trainer,) = server.children()
        server.kill()
        with suppress(psutil.NoSuchProcess):  # With the lock taken, it could not end otherwise.
            while trainer.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.02)
    assert not (models / "new").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits the files of a running process")
def test_a_correction_that_does_not_fit_on_the_disk_leaves_no_trace(launch, models):
    api = launch("--enable-training")
    correct(api, "first", "billing", "queue")
    file, server = models / ".rows/queue/corrections.jsonl", psutil.Process(api.process.pid)
    before, limits = file.read_bytes(), server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (2 * len(before) - 1, limits[1]))
    assert "refused" in correct(api, "other", "billing", "queue", 503)["detail"]
    assert file.read_bytes() == before
    server.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert correct(api, "third", "billing", "queue")["feedback_count"] == 2


@pytest.mark.slow
def test_the_trainers_notices_reach_the_caller_and_not_the_log(start, models, tickets, caplog):
    api = start(writable=True, retrain_every=2)
    assert isinstance(train(api, tickets)["notices"], list)
    (models / ".rows/tickets/corrections.jsonl").write_text("not JSON\n")
    notices = correct(api, "voucher expired", "shipping")["notices"]
    assert "1 damaged line(s), from line 1" in notices[0]
    assert not caplog.text


@pytest.mark.slow
def test_a_fault_in_the_trainer_is_logged_though_the_correction_is_stored(
    start, models, tickets, caplog
):
    api = start(writable=True, retrain_every=1)
    train(api, tickets)
    lock = models / ".rows/tickets/training.lock"
    lock.unlink(missing_ok=True)
    lock.mkdir()
    reply = correct(api, "voucher expired", "shipping")
    assert reply["status"] == "stored"
    assert "system refused" in reply["message"]
    assert "training.lock" in caplog.text
