import re
import shlex

import pytest
from click.testing import CliRunner

from engrain.cli import main
from tests.paths import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "jevman.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("block", blocks("sh"), ids=lambda block: block.split()[2])
def test_the_commands_work(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in block.splitlines():
        result = CliRunner().invoke(main, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("block", blocks("python"), ids=["policy", "practice"])
def test_the_snippets_print_a_score(block, capsys):
    exec(block, {})
    assert float(capsys.readouterr().out) > 100
