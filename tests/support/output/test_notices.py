import logging
import threading

from engrain.support.output.notices import collecting, notice
from engrain.support.output.progress import aside
from engrain.support.parallel import in_background, parallel_map


def test_a_notice_is_collected_as_it_is_and_logged_without_escape_codes(caplog):
    with collecting() as notices:
        notice("100%s \x1b[2J")
    assert notices == ["100%s \x1b[2J"]
    assert caplog.record_tuples == [("engrain", logging.WARNING, "100%s \\x1b[2J")]


def test_an_outer_block_also_gets_the_notices_of_an_inner_one():
    with collecting() as outer:
        notice("before")
        with collecting() as inner:
            notice("within")
        notice("after")
    notice("outside")
    assert (outer, inner) == (["before", "within", "after"], ["within"])


def test_notices_come_from_the_threads_that_a_block_starts():
    with collecting() as notices:
        list(parallel_map(notice, "abc", 2, threads=True))
        in_background(lambda: notice("d")).result()
    assert sorted(notices) == list("abcd")


def test_blocks_side_by_side_get_only_their_own():
    together = threading.Barrier(2, timeout=30)

    def work(name):
        with collecting() as notices:
            together.wait()
            notice(name)
            together.wait()
        return notices

    assert list(parallel_map(work, "ab", 2, threads=True)) == [["a"], ["b"]]


def test_silenced_notices_are_still_collected(caplog, capsys):
    with caplog.at_level(logging.ERROR, "engrain"), collecting() as notices:
        notice("quiet")
        aside("working")
    assert (notices, caplog.text, capsys.readouterr().err) == (["quiet"], "", "")
