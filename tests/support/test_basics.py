import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.support.errors import UserError, require_extra, suggest
from engrain.support.files import replacing, write_atomically
from engrain.support.output.terminal import printable, table


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(tmp_path / "file") as draft:
            draft.write_text("half")
            raise OSError("disk full")

    write_atomically(tmp_path / "file", "old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"file": "old"}


def test_a_write_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@given(st.text())
def test_no_escape_code_reaches_a_terminal(text):
    assert not set(printable(f"\x1b[2J\x9b{text}\r")) & set("\x1b\x9b\r\a\b")


def test_a_table_shows_cells_as_given():
    assert table(["label"], [["007"], ["1e3"]]).split()[-2:] == ["007", "1e3"]


def test_messages_say_what_to_do():
    assert suggest("papr", ["paper", "direct"]) == "did you mean 'paper'?"
    with pytest.raises(UserError, match=r"needs no_such_module.*\[local\]"):
        require_extra("local", "json", "no_such_module")
