import math
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engrain.support.columns import Column, as_text, parse_bool
from engrain.support.errors import UserError

MEANINGS = {"yes": True, "y": True, "true": True, "t": True, "1": True}
MEANINGS |= {"no": False, "n": False, "false": False, "f": False, "0": False}


@given(st.text("0123456789.,-+e/ :()$Jan", max_size=12), st.sampled_from(["number", "date"]))
def test_any_cell_gives_a_number_or_a_user_error(text, kind):
    try:
        assert not math.isinf(Column("x", kind).number(text))
    except UserError as problem:
        assert "Column 'x'" in str(problem)  # noqa: PT017


def test_labels_are_spelled_alike_in_every_format():
    cells = [3, 3.0, np.int64(3), True, np.True_, 2.5, " NA ", math.nan]
    assert [as_text(cell) for cell in cells] == ["3", "3", "3", "true", "true", "2.5", "NA", ""]


def test_a_single_row_loads_no_reader():
    program = (
        "import sys; from engrain.support.columns import Column;"
        "assert Column('x', 'number').number('1,5') == 1.5;"
        "assert not {'numpy', 'arro3', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@given(st.sampled_from(list(MEANINGS)), st.sampled_from([str.upper, str.title]), st.text(" \t\n"))
def test_yes_and_no_in_any_case_and_spacing(word, spell, space):
    assert parse_bool(space + spell(word) + space) is MEANINGS[word]


@given(st.text("yesnotruf01. ", max_size=4))
def test_other_words_are_neither_yes_nor_no(text):
    assert parse_bool(text) is MEANINGS.get(text.strip())
