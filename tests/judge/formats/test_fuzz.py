"""Whatever a file holds, reading it gives a problem or a sentence for the user."""

import gzip
import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError
from engrain.judge import Comparison, read_challenge


def texts(*pieces):
    piece = st.sampled_from([*pieces, "\n", "\n", " ", "\r\n"]) | st.text(max_size=2)
    return st.lists(piece, max_size=25).map("".join)


STATEMENTS = texts(
    *("Input\n", "Output\n", "## Examples\n", "Sample Input 1\n", "Sample Output 1\n", "Input: "),
    *("```\n", "| Input | Output |\n|-|-|\n", "|", r"\exmp{", "}", "{", r"\begin{problem}"),
    *("Time limit ", "memory limit ", "1", "2,5", "9" * 400, "s", "MB", "error 1e-", "예제 입력\n"),
)
STUBS = texts(
    *("def f(x):\n", "class TestA:\n", "    ...\n", "    '''\n", "    >>> f(1)\n", "    2\n"),
    *("assert f(1) == 2\n", "def test_f(a):\n", "    assert 1\n", "x = 1\n", "import os\n"),
)
SETTINGS = texts(
    *("type: ", "interactive", "limits:\n  time_limit: ", "limits:\n  memory: ", ".nan", ".inf"),
    *("validator_flags: ", "float_tolerance ", "1e-3", "[", "&a ", "*a", "2027-13-45", "- "),
)
NUMBERS = st.floats() | st.integers() | st.text(max_size=2) | st.none()
RULES = st.fixed_dictionaries(
    {"format": st.just(1)},
    optional={
        "seconds": NUMBERS,
        "memory_mib": NUMBERS,
        "comparison": st.dictionaries(st.sampled_from(list(vars(Comparison()))), NUMBERS),
        "function": st.fixed_dictionaries({"name": NUMBERS}),
        "checker": st.fixed_dictionaries({"code": NUMBERS}, optional={"language": NUMBERS}),
    },
).map(json.dumps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "contents", "opened"),
    [
        ("p.md", STATEMENTS, "p.md"),
        ("p.py", STUBS, "p.py"),
        ("problem.yaml", SETTINGS, "."),
        ("judge.json", RULES, "."),
    ],
    ids=["statement", "stub", "package", "saved tests"],
)
def test_any_problem_file(tmp_path, name, contents, opened):
    (tmp_path / "statement").mkdir()
    (tmp_path / "statement/problem.md").write_text("Add.")

    @given(contents)
    def read(text):
        (tmp_path / name).write_bytes(text.encode())
        with suppress(UserError):
            problem = read_challenge(tmp_path / opened).problem
            assert 0 < problem.limits.seconds <= 3600
            assert problem.comparison.difference("1.5 a", "2.5 b")

    read()


def test_a_file_far_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "p.md").open("wb") as sparse:
        sparse.truncate(1 << 40)
    (tmp_path / "p.md.gz").write_bytes(gzip.compress(b"x" * (1 << 20)) * 5000)
    for name in ("p.md", "p.md.gz"):
        with pytest.raises(UserError, match="more than 4 MiB"):
            read_challenge(tmp_path / name)


@pytest.mark.slow
def test_problems_can_be_read_where_there_is_no_sandbox():
    script = """
import os, signal, socket, sys
sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios", "pwd", "grp"]))
del os.fork, os.sched_getaffinity, os.O_PATH, os.pread, signal.SIGKILL, socket.send_fds
import engrain.judge
assert "engrain.sandbox.inside.confinement" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
