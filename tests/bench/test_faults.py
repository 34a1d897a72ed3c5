"""The real command against a loopback LLM, while things go wrong."""

import errno
import json
import signal
import subprocess
import sys

import psutil
import pytest

import engrain
from engrain.bench import folder
from engrain.llm.wrappers import cache
from tests.bench.scripted import CONTEST, SUM, Scripted, records
from tests.chat_server import HANG_UP, STALL, Raw, completion


def arguments(server, *more):
    return ["bench", CONTEST, "--model", "m", "--base-url", server.url, "--json", *more]


@pytest.mark.parametrize(
    ("stop", "status", "workers"),
    [(signal.SIGKILL, -9, "1"), (signal.SIGINT, 130, "1"), (signal.SIGINT, 130, "2")],
)
def test_a_stopped_run_carries_on_without_paying_twice(
    chat_server, tmp_path, stop, status, workers
):
    options = {"strategies": "paper", "slice": ":1", "model": "m", "base_url": chat_server.url}
    chat_server.script = [SUM]
    whole = engrain.benchmark(CONTEST, tmp_path / "whole", **options).first

    chat_server.script, out = [SUM, SUM, SUM, STALL, SUM], tmp_path / "out"
    more = ["--out", out, "--strategy", "paper", "--slice", ":1", "--workers", workers]
    command = [sys.executable, "-m", "engrain", *arguments(chat_server, *more)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert chat_server.stalling.wait(120)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        for line in process.stderr:
            assert "Traceback" not in line
            if line.startswith("Waiting"):
                process.send_signal(stop)
    assert process.returncode == status
    assert (out / "report.html").exists() == (stop == signal.SIGINT)
    left = psutil.wait_procs(children, 0.2)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)

    for entry in out.glob("attempts/*/*/replies/*.json"):  # As if the LLM had been slow.
        stored = json.loads(entry.read_text())
        entry.write_text(json.dumps(stored | {"arrived_seconds": 1000}))
    resumed = engrain.benchmark(CONTEST, out, **options)
    assert (resumed.paid_calls, resumed.pass_at_k) == (whole.calls - 3, {1: 1})
    assert (resumed.first.calls, resumed.first.tokens) == (whole.calls, whole.tokens)
    assert 1000 <= resumed.first.seconds < 2000
    assert len(list(out.glob("attempts/*/*/*/run.json"))) == 1


def test_a_flaky_server_costs_no_problem(engrain, chat_server):
    half = Raw(200, json.dumps(completion(SUM).body)[:60])
    chat_server.script = [*[Raw(429, "slow down")] * 7, half, HANG_UP, SUM]
    done = engrain(*arguments(chat_server, "--out", "out", "--strategy", "direct", "--slice", ":1"))
    result = json.loads(done.stdout)
    assert "outage" in done.stderr
    assert (done.returncode, result["problems"], result["pass_at_k"]) == (0, 1, {"1": 1})
    assert (result["calls"], result["tokens"], result["outages"]) == (1, 120, 0)


def test_a_server_that_stays_down_is_no_wrong_answer(engrain, chat_server):
    chat_server.script = [Raw(401, "no such key")]
    done = engrain(*arguments(chat_server, "--out", "out", "--retries", "0", "--quiet"))
    result = json.loads(done.stdout)
    assert (done.returncode, result["outages"], result["verdicts"]) == (2, 3, {})
    assert "refused the key" in done.stderr


def test_a_stalled_server_spends_only_the_budget_of_time(chat_server, tmp_path, monkeypatch):
    monkeypatch.setattr("engrain.bench.llm_proxy._GRACE_SECONDS", 0)
    chat_server.script = [STALL]
    summary = engrain.benchmark(
        CONTEST, tmp_path, strategies="direct", model="m", base_url=chat_server.url, max_seconds=0.3
    )
    assert summary.first.verdicts == {"no program": 3}


@pytest.mark.parametrize(("module", "repaid"), [(cache, 1), (folder, 0)])
def test_a_full_disk_stops_the_run_and_loses_nothing_saved(tmp_path, monkeypatch, module, repaid):
    write = module.write_atomically

    def until_full(path, content):
        if "0001-1" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    options = {"strategies": "direct", "model": (llm := Scripted()), "workers": 1}
    with monkeypatch.context() as patch:
        patch.setattr(module, "write_atomically", until_full)
        with pytest.raises(OSError, match="No space"):
            engrain.benchmark(CONTEST, tmp_path, **options)
    assert len(llm.prompts) == 2
    assert engrain.benchmark(CONTEST, tmp_path, **options).pass_at_k == {1: 2 / 3}
    assert len(llm.prompts) == 3 + repaid


def direct(server, out, **options):
    how = {"strategies": "direct", "model": "m", "base_url": server.url, "workers": 1}
    return engrain.benchmark(CONTEST, out, **how, **options)


def test_a_spent_quota_costs_one_call_and_no_pause(chat_server, tmp_path):
    chat_server.script = [Raw(429, {"error": {"code": "insufficient_quota"}})]
    summary = direct(chat_server, tmp_path)
    assert (len(chat_server.bodies), summary.first.outages) == (1, 3)
    assert "check the bill" in str(summary)


def test_a_filtered_problem_is_named_and_stops_nothing(chat_server, tmp_path):
    chat_server.script = [SUM, Raw(400, {"error": {"code": "content_filter"}}), SUM]
    summary = direct(chat_server, tmp_path)
    assert summary.finished
    assert f"which counts as failed, for: {records()[1]['name']}." in str(summary)


def test_a_failure_that_the_last_release_scored_heals_on_a_rerun(chat_server, tmp_path):
    chat_server.script = ["No program."]
    assert direct(chat_server, tmp_path, slice=":1").pass_at_k == {1: 0}
    for entry in tmp_path.glob("attempts/*/*/replies/*.json"):
        entry.write_text(
            json.dumps({"reply": {"text": ""}, "max_tokens": None, "arrived_seconds": 1})
        )
    chat_server.script = [SUM]
    healed, again = (direct(chat_server, tmp_path, slice=":1") for _ in range(2))
    assert (healed.pass_at_k, healed.paid_calls, len(healed.notices)) == ({1: 1}, 1, 1)
    assert (again.pass_at_k, again.paid_calls, again.notices) == ({1: 1}, 0, ())


def test_a_folder_holds_one_effort_of_reasoning_and_knows_its_cost(chat_server, tmp_path):
    chat_server.script = [SUM]
    summary = direct(chat_server, tmp_path, reasoning="low", price=(1, 10))
    assert summary.to_json()["usage"]["cost"] == pytest.approx(3 * 300 / 1e6)
    assert {sent["reasoning_effort"] for sent in chat_server.bodies} == {"low"}
    with pytest.raises(engrain.UserError, match=r"reasoning low \(not high\)"):
        direct(chat_server, tmp_path, reasoning="high")
