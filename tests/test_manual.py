"""The manual as a whole. Each package's own tests run the examples on its pages."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from engrain.cli import main

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
CONFIGURATION = PAGES[ROOT / "docs" / "configuration.md"]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PROGRAMS = {
    "initials": "def initials(name):\n    return ''.join(w[0] for w in name.upper().split())\n",
    "lanterns": "input()\nprint(sum(int(word) >= 50 for word in input().split()))\n",
    "contest": "print(sum(map(int, input().split())))\n",
}
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


def commands_in(text):
    """The arguments of each `engrain` command in the fenced blocks of `text`."""
    for _, block in FENCE.findall(text):
        for line in re.findall(r"^ *(?:\$ )?engrain (.*)", block.replace("\\\n", ""), re.MULTILINE):
            yield shlex.split(line, comments=True)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCE.sub("", PAGES[page])):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@each_page
def test_even_commands_that_need_a_download_name_real_options(page):
    inline = re.findall(r"`engrain ([a-z][^`]*)`", FENCE.sub("", PAGES[page]))
    for words in [*commands_in(PAGES[page]), *map(str.split, inline)]:
        command = main
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(main), name := words.pop(0))
            assert command, name
        options = command.get_params(click.Context(command))
        known = {name for option in options for name in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("words", [*commands_in(PAGES[ROOT / "README.md"])], ids=" ".join)
def test_the_readmes_commands_run(words, chat_server, tmp_path, monkeypatch):
    """A scripted LLM stands in for a real one, and tasks without an encoder for those with."""
    if "serve" in words:
        pytest.skip("the server's own tests start it")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENGRAIN_MODEL", "scripted")
    monkeypatch.setenv("ENGRAIN_BASE_URL", chat_server.url)
    line = re.sub(r" --model \S+", "", shlex.join(words)).replace("banking77", "massive_ko")
    line += " --encoder none" * (words[0] in ("train", "learn"))
    chat_server.script = [code for name, code in PROGRAMS.items() if name in line]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert result.stdout


def test_every_variable_and_extra_is_listed():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    variables = set(re.findall(r"\"(ENGRAIN_\w+)\"", source))
    assert set(re.findall(r"`(ENGRAIN_\w+)`", CONFIGURATION)) == variables
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert all(f"| `{extra}` |" in CONFIGURATION for extra in project["optional-dependencies"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a recent bash")
def test_bash_completes_a_command():
    (line,) = re.findall(r"`(eval .*bash_source.*)`", CONFIGURATION)
    typing = "COMP_WORDS=(engrain pre) COMP_CWORD=1; _engrain_completion engrain; echo $COMPREPLY"
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    completed = subprocess.check_output(["bash", "-c", f"{line}; {typing}"], env=os.environ | path)
    assert completed == b"predict\n"
