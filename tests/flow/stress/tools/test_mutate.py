import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.flow.stress.tools.mutate import enlarged, variations

tokens = st.integers(-9, 99).map(str) | st.from_regex(
    r"\d\.\d\d|[01]{3}|[a-c#.]{1,4}", fullmatch=True
)
inputs = st.lists(st.lists(tokens, max_size=6).map(" ".join), max_size=6).map("\n".join)
literals = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=6,
)


def rows(text):
    return [line.split() for line in text.splitlines()]


@given(inputs | st.text(), st.integers(0, 6), st.integers())
def test_variations_are_new_repeatable_and_laid_out_alike(example, count, seed):
    found = variations(example, count, seed)
    assert found == variations(example, count, seed)
    assert len({example, *found}) == len(found) + 1 <= count + 1
    assert all(re.split(r"\S+", each) == re.split(r"\S+", example) for each in found)


@given(st.lists(st.integers(1, 50), min_size=3, max_size=9), st.integers(1, 9))
def test_a_list_keeps_its_stated_length(numbers, parameter):
    example = f"{len(numbers)} {parameter}\n{' '.join(map(str, numbers))}\n"
    found = variations(example, 5)
    assert found
    for header, values in map(rows, found):
        assert int(header[0]) == len(values)
        assert min(map(int, header + values)) >= 1


@pytest.mark.parametrize(
    ("example", "holds"),
    [
        ("5\n3 1 2 5 4\n", lambda r: sorted(r[1]) == list("12345")),
        ("4\n2 3 8 9\n", lambda r: r[1] == sorted(r[1], key=int)),
        ("2 3\n#.#\n..#\n", lambda r: r[0] == ["2", "3"] and set(r[1][0] + r[2][0]) <= set("#.")),
        ("4\n1100\n", lambda r: r[0] == ["4"] and re.fullmatch("[01]{4}", r[1][0])),
        ("4 3\n1 2\n2 3\n2 4\n", lambda r: r[0] == ["4", "3"] and max(map(max, r)) == "4"),
        ("2\n3\n5 6 9\n4\n1 5 2 2\n", lambda r: [r[0], r[1], r[3]] == [["2"], ["3"], ["4"]]),
    ],
)
def test_the_usual_structures_survive(example, holds):
    found = variations(example, 10)
    assert len(found) == 10
    assert all(holds(rows(each)) for each in found)


@given(st.lists(literals, max_size=3), literals)
def test_a_call_keeps_its_function_and_the_types_of_its_arguments(arguments, keyword):
    example = f"f({', '.join([*map(repr, arguments), f'key={keyword!r}'])})"
    for each in variations(example, 4, call=True):
        call = ast.parse(each, mode="eval").body
        values = map(ast.literal_eval, [*call.args, call.keywords[0].value])
        assert call.func.id == "f"
        assert list(map(type, values)) == list(map(type, [*arguments, keyword]))


def test_only_literal_arguments_vary():
    found = variations("Solution().f(tree(1), [4, 7])", 5, call=True)
    assert len(found) == 5
    assert all(each.startswith("Solution().f(tree(1), [") for each in found)


@pytest.mark.parametrize("example", ["f()", "f(", "x = 1", "f(x)", "f(1e999)", "f({[]: 1})"])
def test_a_call_with_nothing_to_vary_has_no_variations(example):
    assert variations(example, 3, call=True) == []


def test_a_long_example_is_left_alone():
    assert variations("1 2\n" * 100_000, 3) == []


@pytest.mark.parametrize("argument", ["1" + "+1" * 1500, "0x" + "f" * 3900], ids=["deep", "huge"])
def test_a_call_that_python_cannot_write_back_is_left_alone(argument):
    assert variations(f"f({argument}, 2)", 3, call=True) == []


@pytest.mark.parametrize(
    ("example", "widths"),
    [
        ("3 9\n4 5 6\n7 8 9\n", [2, 50, 50]),
        ("3\n1 2\n3 4\n5 6\n", [1, *[2] * 50]),
        ("9 2\n1 2 3\n4 5 6\n7 8 9\n", [2, 3, *[3] * 50]),
    ],
)
def test_an_example_grows_in_what_its_first_line_counts(example, widths):
    (grown,) = map(rows, enlarged(example, 50))
    assert "50" in grown[0]
    assert list(map(len, grown)) == widths


def test_a_word_grows_with_or_without_its_length():
    assert re.fullmatch(r"50\n[abc]{50}\n", *enlarged("4\nabca\n", 50))
    assert re.fullmatch(r"[abc]{50}\n", *enlarged("abca\n", 50))


@given(inputs | st.text())
def test_growing_adds_no_character_but_those_of_the_size(example):
    assert all({*each} <= {*example, *"17 \n"} for each in enlarged(example, 17))
