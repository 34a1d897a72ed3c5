"""The commands of docs/problems.md run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.paths import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/problems.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("block", re.findall(r"^```sh\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
def test_the_examples_are_accepted(block):
    if ".cpp" in block and not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = ["sh", "-ec", block], os.environ | {"PATH": path}
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert printed.startswith("accepted: 2 of 2")
