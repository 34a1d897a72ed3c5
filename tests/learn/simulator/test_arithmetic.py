"""Reading a program with NumPy gives what Python gives, or nothing."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.learn.simulator.arithmetic import Arithmetic, NotArithmeticError

COLUMNS = {
    "n": np.array([0, 1, -3, 7, 2]),
    "x": np.array([0.1, math.nan, 2.0, -math.inf, 0.0]),
    "flag": np.array([True, False, True, False, False]),
    "name": np.array(["up", "left", "up", "", "down"]),
}
ROWS = [{name: column[at].item() for name, column in COLUMNS.items()} for at in range(5)]

LEAVES = ['o["n"]', 'o["x"]', 'o["flag"]', '(o["name"] == "up")', '(o["name"] != "")']
LEAVES += ["0", "2", "0.3", "True", "K", "a", "a", "b", "math.inf", 'float("-inf")']
SHAPES = [f"({{}} {sign} {{}})" for sign in "+ - * / < <= > >= == != and or".split()]  # noqa: SIM905
SHAPES += ["(-{})", "(not {})", "abs({})", "math.isnan({})", "min({}, {})", "max({}, {}, {})"]
SHAPES += ["({} if {} else {})", "({} < {} <= {})", "({} or {} or {})"]

expressions = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner, inner),
    max_leaves=9,
)


def branch(test, yes, no):
    otherwise = ["else:", *(f"    {line}" for line in no)] if no else []
    return [f"if {test}:", *(f"    {line}" for line in yes), *otherwise]


simple = st.builds(
    lambda shape, value: [shape + value],
    st.sampled_from(["a = ", "b = ", "a += ", "a /= ", "return "]),
    expressions,
)
blocks = st.recursive(
    simple,
    lambda inner: (
        st.builds(branch, expressions, inner, inner | st.just([]))
        | st.builds(list.__add__, inner, inner)
    ),
    max_leaves=5,
)


def program(*lines):
    return "import math\nK = 1 + 2\ndef score(o):\n" + "".join(f"    {line}\n" for line in lines)


def read(code, reached=(True,) * 5):
    return Arithmetic(code).scores(COLUMNS, {}, np.array(reached)).tolist()


@pytest.mark.slow
@settings(max_examples=150)
@given(blocks, expressions, st.integers(0, 4))
def test_it_agrees_with_python_to_the_bit(block, last, row):
    code = program("b = 1", 'a = o["n"]', *block, f"return {last}")
    exec(code, namespace := {})  # Only the test's own text.
    try:
        expected = float(namespace["score"](ROWS[row]))
    except ZeroDivisionError:
        expected = math.nan
    reached = [at == row for at in range(5)]
    if math.isnan(expected):
        with pytest.raises(NotArithmeticError):
            read(code, reached)
    else:
        assert read(code, reached)[row] == expected


def test_each_option_takes_its_own_way_through():
    code = program('if o["n"] == 0:', "    return K", 'return 21 / o["n"] if o["flag"] else -1')
    assert read(code) == [3, -1, -7, -1, -1]


@pytest.mark.parametrize(
    "code",
    [
        program('return o["missing"]'),
        program('return o["name"]'),
        program('return o["n"] ** 2'),
        program('if o["flag"]:', "    return 1"),
        program('if o["flag"]:', "    a = 1", "return a"),
        program("K += 1", "return K"),
        program("max = 1", "return max(1, 2)"),
        program("o = 1", 'return o["n"]'),
        program("return o"),
        program("return 9007199254740993 - 9007199254740992"),
        program("while True: pass"),
        program("return 1", "yield 2"),
        program("return " + "1 + " * 900 + "1"),
        program("return 1") + "score = 3",
        program("return 1") + "return 3",
        program("return 1") + "open('file', 'w')",
        "import os\ndef score(o): return 1",
        "def score(o): return math.inf",
        "def score(o, p): return 1",
        "@print\ndef score(o): return 1",
        "def score(o:",
    ],
    ids=range(21),
)
def test_all_else_is_left_to_the_sandbox(code):
    with pytest.raises(NotArithmeticError):
        read(code)
