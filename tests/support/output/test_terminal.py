from hypothesis import given
from hypothesis import strategies as st

from engrain.support.output.terminal import printable, table


@given(st.text())
def test_no_escape_code_reaches_a_terminal(text):
    assert not set(printable(f"\x1b[2J\x9b{text}\r")) & set("\x1b\x9b\r\a\b")


def test_a_table_shows_cells_as_given():
    assert table(["label"], [["007"], ["1e3"]]).split()[-2:] == ["007", "1e3"]
