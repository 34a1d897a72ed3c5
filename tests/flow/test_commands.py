import json
import os
import signal
import subprocess
import sys

import pytest

from tests.chat_server import STALL, Raw, streamed
from tests.flow import lanterns
from tests.paths import ROOT

pytestmark = pytest.mark.slow

LANTERNS = ROOT / "examples/problems/lanterns.md"
RIGHT = lanterns.PROGRAM
WRONG = "print(0)\n"


def solve(server):
    return ["solve", LANTERNS, "--model", "m", "--base-url", server.url]


def test_solve_prints_the_program_and_judge_accepts_it(engrain, chat_server, tmp_path):
    chat_server.script = [lambda sent: f"```python\n{lanterns.reply(sent)}```"]
    solved = engrain(*solve(chat_server), "-o", "out.py")
    assert (solved.returncode, solved.stdout) == (0, RIGHT)
    assert "Solved. It passes 3 of 3 public tests." in solved.stderr
    judged = engrain("judge", LANTERNS, "out.py", "--json")
    verdict = json.loads(judged.stdout)
    assert (judged.returncode, verdict["verdict"], verdict["passed"]) == (0, "accepted", 3)


def test_a_true_no_is_status_1(engrain, chat_server):
    chat_server.script = [WRONG]
    solved = engrain(*solve(chat_server), "--strategy", "direct", "--json", "-o", "out.py")
    assert solved.returncode == 1
    assert json.loads(solved.stdout).items() >= {"status": "unsolved", "code": WRONG}.items()
    judged = engrain("judge", LANTERNS, "out.py")
    assert judged.returncode == 1
    assert judged.stdout.startswith("wrong: 1 of 3 tests passed")
    assert "10 50 70 49 100" in judged.stdout


def test_a_failing_program_never_replaces_a_file(engrain, chat_server, tmp_path):
    chat_server.script = [WRONG]
    (tmp_path / "out.py").write_text("mine")
    assert engrain(*solve(chat_server), "--strategy", "direct", "-o", "out.py").stdout == WRONG
    assert (tmp_path / "out.py").read_text() == "mine"


def test_an_outage_is_status_2_and_leaks_no_key(engrain, chat_server, tmp_path):
    key = "sk-0123456789"
    chat_server.script = [f"Your key is {key}", Raw(503, {"error": f"no capacity for {key}"})]
    (tmp_path / "out.py").write_text("mine")
    environment = os.environ | {"ENGRAIN_API_KEY": key}
    result = engrain(*solve(chat_server), "--json", "-o", "out.py", env=environment)
    assert (result.returncode, json.loads(result.stdout)["status"]) == (2, "outage")
    assert (tmp_path / "out.py").read_text() == "mine"
    written = "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    assert "no capacity" in written
    assert key not in written + result.stdout + result.stderr


def test_ctrl_c_gives_the_best_program_so_far(chat_server, tmp_path):
    chat_server.script = [*[WRONG] * 4, STALL]  # The first wave is in before the next goes out.
    command = [sys.executable, "-m", "engrain", *solve(chat_server)]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert chat_server.stalling.wait(120)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[0], process.returncode) == (WRONG, 1)


def test_a_statement_can_be_piped(engrain, chat_server):
    chat_server.script = [RIGHT]
    arguments = ["solve", "-", *solve(chat_server)[2:], "--strategy", "direct", "--json"]
    assert json.loads(engrain(*arguments, input=LANTERNS.read_text()).stdout)["status"] == "solved"


def test_mistakes_get_one_line_and_cost_nothing(engrain, chat_server, tmp_path):
    (tmp_path / "tests.json").write_text('{"tests": []}')
    (tmp_path / "stub.py").write_text("def f(): ...")
    llm = solve(chat_server)[2:]
    for arguments, complaint in [
        (["solve", "missing.md", *llm], "no file or folder"),
        (["solve", "tests.json", *llm], "no statement"),
        (["solve", "stub.py", "-o", "stub.py", *llm], "would overwrite stub.py"),
        (["solve", "stub.py", "--max-calls", "0", *llm], "more than zero"),
        (["judge", "stub.py", "stub.py"], "no tests"),
    ]:
        result = engrain(*arguments)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        assert complaint in result.stderr
    assert chat_server.bodies == []


def test_a_wrong_key_does_not_pass_for_a_clean_program(engrain, chat_server, tmp_path):
    chat_server.script = [Raw(401, {"error": "wrong key"})]
    (tmp_path / "mine.py").write_text(RIGHT)
    done = engrain(*solve(chat_server), "--from", "mine.py")
    assert done.returncode == 2
    assert "No fault was found before the run stopped" in done.stderr


def test_a_fix_is_not_saved_as_another_language(engrain, chat_server, tmp_path):
    (tmp_path / "mine.py").write_text(RIGHT)
    done = engrain(*solve(chat_server), "--from", "mine.py", "-o", "fixed.cpp")
    assert (done.returncode, chat_server.bodies) == (2, [])
    assert "is not C++" in done.stderr


def test_the_llms_options_are_sent_and_its_cost_is_told(engrain, chat_server):
    chat_server.script = [RIGHT]
    options = ["--reasoning", "high", "--max-reply-tokens", "900", "--price", "1000,5000"]
    fields = ["--field", "service_tier=flex", "--field", 'provider={"sort": "price"}']
    solved = engrain(*solve(chat_server), "--strategy", "direct", "--json", *options, *fields)
    sent = {"reasoning_effort": "high", "max_tokens": 900, "service_tier": "flex"}
    assert chat_server.bodies[0].items() >= (sent | {"provider": {"sort": "price"}}).items()
    usage = {"input_tokens": 100, "cached_tokens": 0, "output_tokens": 20, "cost": 0.2}
    assert json.loads(solved.stdout)["usage"] == usage
    assert "Tokens: 120 (100 in, 20 out), costing 0.2000." in solved.stderr


def test_four_long_replies_keep_to_the_budget_of_tokens(engrain, chat_server):
    chat_server.script = [lambda sent: streamed(RIGHT, (100, min(sent["max_tokens"], 30_000)))]
    solved = json.loads(engrain(*solve(chat_server), "--max-tokens", "40000", "--json").stdout)
    assert (solved["status"], solved["stopped"]) == ("solved", "budget")
    assert 30_000 < solved["tokens"] <= 40_000


def test_a_program_that_was_never_run_replaces_no_file(engrain, chat_server, folder):
    home = folder({"bare.md": "Print the square of n.", "out.py": "mine"})
    chat_server.script = ["```python\nprint(int(input()) / 0)\n```"]
    solved = engrain(
        "solve", "bare.md", *solve(chat_server)[2:], "--strategy", "direct", "-o", "out.py"
    )
    assert ("never run" in solved.stderr, (home / "out.py").read_text()) == (True, "mine")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve", LANTERNS, "-o", "Main.rs"], "Main.rs is named for no language"),
        (["judge", "nowhere.md", LANTERNS], "nowhere.md"),
        (["train", "--colour"], "--colour"),
        (["jevman", "play", "--player", "nobody"], "nobody"),
    ],
)
def test_with_json_an_error_is_json_too(engrain, arguments, cause):
    ended = engrain(*arguments, "--json")
    assert (ended.returncode, cause in json.loads(ended.stdout)["error"]) == (2, True)
