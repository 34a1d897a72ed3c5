import ast
import threading
import warnings

import pytest

from engrain.support.parallel import parallel_map
from engrain.support.python import NOT_A_LITERAL, parse_literal, parse_python

BAD_ESCAPE = r'"\d"'


@pytest.mark.parametrize("action", ["always", "error"])
def test_questionable_source_parses_without_a_warning(action):
    with warnings.catch_warnings(record=True, action=action) as given:
        assert parse_python(f"x = {BAD_ESCAPE} if 1else 0")
        assert parse_literal(f" {BAD_ESCAPE}") == "\\d"
    assert not given


@pytest.mark.parametrize("source", ["def f(:", "\0", "(" * 1000, "-" * 100_000 + "1"], ids=len)
def test_what_is_not_python_gives_nothing(source):
    before = list(warnings.filters)
    assert parse_python(source) is None
    assert parse_literal(source) is NOT_A_LITERAL
    assert warnings.filters == before


def test_only_a_literal_has_a_value():
    assert parse_literal("None") is None
    assert parse_literal("f(1)") is parse_literal("{[]: 1}") is NOT_A_LITERAL


def test_threads_that_overlap_leave_other_warnings_alone(monkeypatch):
    """The first to begin ends first, which is when `catch_warnings` restores the wrong filters."""
    inside, first_done, parse = [threading.Event(), threading.Event()], threading.Event(), ast.parse

    def parse_in_turn(source, *arguments):
        turn = int(source[0])
        inside[turn].set()
        assert (first_done if turn else inside[1]).wait(30)
        warnings.warn(f"the program's own {turn}", stacklevel=1)
        return parse(source, *arguments)

    def work(turn):
        assert turn == 0 or inside[0].wait(30)
        tree = parse_python(f"{turn}, {BAD_ESCAPE}")
        first_done.set()
        return tree

    with warnings.catch_warnings(record=True, action="always") as given, monkeypatch.context() as m:
        m.setattr(ast, "parse", parse_in_turn)
        before = list(warnings.filters)
        assert all(list(parallel_map(work, [0, 1], 2, threads=True)))
        assert warnings.filters == before
    assert [str(each.message) for each in given] == ["the program's own 0", "the program's own 1"]
