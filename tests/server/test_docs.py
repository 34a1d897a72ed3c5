import json
import re
import subprocess
import sys

import pytest

from engrain.classifier import train
from tests.paths import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "serving.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _sms_spam_without_a_download(models):
    texts = [f"{text} {n}" for text in ("WIN a free prize", "see you at lunch") for n in range(5)]
    train(texts, ["spam"] * 5 + ["ham"] * 5, encoder="none").save(models / "sms_spam")


@pytest.mark.parametrize("code", blocks("python"), ids=["sdk", "policy"])
def test_python_examples_print_what_they_say(start, code):
    command = [sys.executable, "-c", code.replace("http://127.0.0.1:8400", start().url)]
    assert subprocess.check_output(command, text=True).strip() == code.rpartition("# ")[2].strip()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("script", "field", "expected"),
    [(blocks("sh")[0], "label", "spam"), (blocks("sh")[1], "status", "retrained")],
    ids=["predict", "train"],
)
def test_shell_examples_run(launch, tmp_path, script, field, expected):
    serve, *commands = script.splitlines()
    url = launch(*serve.split()[2:]).url
    for command in commands:
        output = subprocess.check_output(
            command.replace("localhost:8400", url), shell=True, cwd=tmp_path
        )
    assert json.loads(output)[field] == expected
