"""The manual's commands and snippets run, and the command keeps its promises."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.paths import ROOT

pytestmark = pytest.mark.slow

ALERTS = ROOT / "examples" / "alerts"
LEARN = [
    "learn",
    "--task",
    "t",
    "--question",
    ALERTS / "question.yaml",
    "--data",
    ALERTS / "alerts.csv",
]


def blocks(language):
    text = (ROOT / "docs" / "learn.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.skipif(not shutil.which("curl"), reason="the example calls curl")
def test_the_example_goes_from_a_question_to_a_served_task(tmp_path):
    shutil.copytree(ALERTS, tmp_path / "examples" / "alerts")
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = "".join(blocks("sh")).replace("8400", str(free.getsockname()[1]))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    offline = {"PATH": path, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "no_proxy": "*"}
    command = ["sh", "-c", script]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | offline, text=True)
    assert "Good enough" in printed
    assert float(re.search(r'"noul": ?([\d.e-]+)', printed)[1]) > 0.9
    assert re.search(r"cpu_at\.cpu +a number from 5 to 100", printed)


def test_the_snippet_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("python"), {})
    assert capsys.readouterr().out.endswith("\ntrue\n")


def test_json_is_all_that_is_printed_and_a_true_no_has_status_1(engrain, chat_server):
    llm = ["--teacher", "rules", "--model", "scripted", "--base-url", chat_server.url, "--json"]
    chat_server.script = ["```python\ndef decide(row):\n    return True\n```"]
    failed = engrain(*LEARN, *llm)
    assert (failed.returncode, json.loads(failed.stdout)["good_enough"]) == (1, False)

    chat_server.script = [f"```python\n{(ALERTS / 'rules.py').read_text()}```"]
    result = json.loads(engrain(*LEARN, *llm, "--seed", "1", "--head", "linear").stdout)
    assert (result["teacher_calls"], result["held_out_rows"]) == (1, 90)
    assert result["teacher"]["accuracy"]["value"] == 1
    assert result["interval"][0] < result["agreement"] <= result["interval"][1]

    unsaved = engrain(*LEARN, *llm, "--seed", "1", "--head", "linear", "--goal", "1")
    assert (unsaved.returncode, json.loads(unsaved.stdout)["saved"]) == (1, False)
