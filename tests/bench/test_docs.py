"""The manual's commands and snippets run, with a scripted LLM."""

import json
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

from engrain.cli import main
from engrain.cli.bench import bench_command
from tests.bench.scripted import ROOT, SUM

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/bench.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def arguments(command):
    return shlex.split(command.removeprefix("$ ").replace("\\\n", ""))[1:]


def test_the_examples_work(chat_server, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENGRAIN_MODEL", "scripted")
    monkeypatch.setenv("ENGRAIN_BASE_URL", chat_server.url)
    chat_server.script = [SUM]
    done = CliRunner().invoke(main, arguments(*blocks("sh")), catch_exceptions=False)
    assert re.search(r"auto +1 of 3 +33.3% .*\ndirect +1 of 3", done.stdout)
    exec(*blocks("python"))
    assert capsys.readouterr().out == f"{1 / 3} 720\n"
    named = re.findall(r"`(\w+)`", re.search(r"`--json` prints.*?\n\n", PAGE, re.DOTALL)[0])
    assert set(named) <= set(json.loads((tmp_path / "results/summary.json").read_text()))


def test_the_commands_that_need_a_download_parse():
    for command in blocks("console"):
        assert (
            bench_command.make_context("bench", arguments(command)[1:]).params["split"] == "valid"
        )
