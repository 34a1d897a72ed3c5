"""Nothing that was paid for is lost, whatever happens to the run or to the teacher."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError
from engrain.classifier import original_examples
from engrain.learn.active.label_store import LabelStore
from engrain.learn.teachers.base import PolicyTeacher
from tests.chat_server import HANG_UP as LLM_HANGS_UP
from tests.chat_server import STALL as LLM_STALLS
from tests.chat_server import Raw, completion
from tests.learn.loopback import HALF, HANG_UP, STALL

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture(autouse=True)
def _no_pause_between_tries(monkeypatch):
    monkeypatch.setattr("urllib3.Retry.get_backoff_time", lambda _: 0)


@pytest.fixture
def command(tmp_path, question, rows, teacher):
    (tmp_path / "question.json").write_text(json.dumps(question))
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    arguments = "learn --task t --question question.json --data rows.json --budget 60 --head linear"

    def start(*more, **options):
        whole = [sys.executable, "-m", "engrain", *arguments.split(), "--teacher", teacher.url]
        return subprocess.Popen(
            [*whole, *more], cwd=tmp_path, stderr=subprocess.PIPE, text=True, **options
        )

    return start


@pytest.fixture
def resume(learn, question, rows, teacher):
    def run(**options):
        return learn(question, rows, teacher=teacher.url, budget=60, **options)

    return run


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_goes_on_where_it_was(command, resume, teacher, stop, status):
    teacher.fault = lambda number: STALL if number > 25 else None
    with command() as run:
        for _ in range(4):
            assert teacher.stalling.acquire(timeout=120)
        with pytest.raises(UserError, match="Another run is learning t"):
            resume()
        run.send_signal(stop)
        assert run.wait() == status
        assert "Traceback" not in run.stderr.read()
    teacher.fault = lambda number: None
    assert resume().teacher_calls == 35
    assert list(Counter(teacher.answered).values()) == [1] * 60


def test_a_full_disk_stops_the_spending_and_tears_nothing(command, resume, teacher, tmp_path):
    with command(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))) as run:
        assert run.wait() == 2
        assert "answers-" in run.stderr.read()
    (file,) = tmp_path.glob("models/.rows/t/answers-*")
    kept = len([json.loads(line) for line in file.read_text().splitlines()]) - 1
    assert 0 < kept < len(teacher.requests) <= kept + 4
    assert resume().teacher_calls == 60 - kept


def test_a_full_disk_at_the_end_leaves_the_earlier_task_whole(resume, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(28, "No space left on device")

    resume()
    monkeypatch.setattr("engrain.classifier.api.save_model", full)
    with pytest.raises(OSError, match="No space"):
        resume(features=["load"])
    assert list(original_examples(tmp_path / "models" / "t").inputs[0]) == ["load", "users"]


@pytest.mark.parametrize("fault", [429, 503, HALF, HANG_UP, STALL])
def test_a_passing_fault_is_ridden_out(resume, teacher, fault):
    teacher.fault = lambda number: fault if number == 7 else None
    report = resume(timeout_seconds=1 if fault == STALL else 60)
    assert (report.teacher_calls, report.rows_refused, report.classifier.info.rows) == (60, 0, 60)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (429, "answered 429"),
        (401, "answered 401"),
        (HANG_UP, "Could not reach"),
        (422, "20 rows running"),
    ],
)
def test_a_lasting_fault_ends_the_run_and_keeps_the_answers(resume, teacher, fault, message):
    teacher.fault = lambda number: fault if number > 25 else None
    with pytest.raises(UserError, match=message):
        resume(workers=1)
    teacher.fault = lambda number: None
    report = resume()
    assert (report.teacher_calls, report.rows_refused) == (35, 0)


def test_a_row_that_gets_no_valid_answer_is_left_out(resume, teacher):
    decide = teacher.decide
    teacher.decide = lambda state, question: decide(state, question) if state["users"] > 5 else None
    assert 0 < resume().rows_refused < 20
    assert resume().teacher_calls == 0


def test_the_token_goes_to_the_teacher_and_nowhere_else(resume, teacher, monkeypatch, tmp_path):
    monkeypatch.setenv("ENGRAIN_TEACHER_TOKEN", "secret-1")
    teacher.url = teacher.url.replace("//", "//me:secret-2@") + "?key=secret-3"
    report = resume()
    assert set(teacher.tokens) == {"Bearer secret-1"}
    assert "secret" not in str(report)
    assert not any(
        b"secret" in file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()
    )


def test_an_llm_that_is_limited_cut_off_and_then_dies(learn, question, rows, chat_server):
    cut_off = completion('1: "yes"\n2: "no"\n3: "n', finish_reason="length")
    chat_server.script = [Raw(429, {}), cut_off, LLM_HANGS_UP, '1: "no"', Raw(404, {})]
    how = {"model": "scripted", "base_url": chat_server.url, "workers": 1, "budget": 30}
    with pytest.raises(UserError, match="was not found"):
        learn(question, rows, teacher="llm", **how)
    chat_server.script = ["\n".join(f"{n}: {'yes' if n % 2 else 'no'}" for n in range(1, 11))]
    assert learn(question, rows, teacher="llm", **how).rows_reused == 3


def test_ctrl_c_does_not_wait_for_a_stalled_llm(command, chat_server):
    chat_server.script = [LLM_STALLS]
    with command("--teacher", "llm", "--model", "scripted", "--base-url", chat_server.url) as run:
        assert chat_server.stalling.wait(120)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130


def open_stored(folder):
    question = {"type": "noul", "instructions": "Is the load above 70?", "criteria": None}
    return LabelStore.open(folder, PolicyTeacher(None, "threshold"), question, "t")


def test_answers_of_format_1_are_found_and_read(learn, question, rows, tmp_path):
    class Retired:
        name, decide = "threshold", None

    shutil.copytree(FORMAT_1, tmp_path / "models" / ".rows" / "t")
    report = learn(question, rows, teacher=Retired(), budget=15)
    assert (report.teacher_calls, report.rows_reused, report.evaluation.agreement.rows) == (
        0,
        15,
        5,
    )


@given(st.data())
def test_a_file_cut_anywhere_keeps_its_whole_lines(tmp_path_factory, data):
    (stored,) = FORMAT_1.iterdir()
    whole = stored.read_bytes()
    cut = whole[: data.draw(st.integers(whole.index(b"\n"), len(whole)))]
    file = tmp_path_factory.getbasetemp() / stored.name
    file.write_bytes(cut)
    lines = whole[: len(cut) + 1].count(b"\n")
    assert len(open_stored(file.parent).answers) == lines - 1
    assert file.read_bytes() == b"".join(whole.splitlines(keepends=True)[:lines])


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    (stored,) = FORMAT_1.iterdir()
    (tmp_path / stored.name).write_text('{"format": 2}\nsomething new')
    with pytest.raises(UserError, match="format 2; upgrade"):
        open_stored(tmp_path)
    assert (tmp_path / stored.name).read_text().endswith("something new")
