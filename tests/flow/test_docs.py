"""The manual's commands and snippets run, with a scripted LLM."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.flow import lanterns
from tests.paths import ROOT

pytestmark = pytest.mark.slow

INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize(
    ("page", "language", "printed"),
    [
        ("solve", "sh", "accepted: 3 of 3"),
        ("solve", "python", "solved 3 1"),
        ("llms", "python", "Unchecked"),
    ],
)
def test_the_examples_work(chat_server, tmp_path, page, language, printed):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    chat_server.script = [lanterns.reply]
    environment = os.environ | {
        "ENGRAIN_MODEL": "scripted",
        "ENGRAIN_BASE_URL": chat_server.url,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    command = [*INTERPRETERS[language], block]
    assert printed in subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)


def test_the_bundled_stub_can_be_solved(engrain, tmp_path):
    (tmp_path / "body.py").write_text("return ''.join(word[0] for word in name.upper().split())")
    judged = engrain("judge", ROOT / "examples/problems/initials.py", "body.py")
    assert judged.stdout.startswith("accepted: 3 of 3")
