import pytest

from engrain.support.files import replacing, write_atomically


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
