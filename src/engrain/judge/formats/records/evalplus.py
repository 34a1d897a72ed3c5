"""EvalPlus's own files, which hold inputs and a reference solution, and no answers."""

import ast
from collections.abc import Sequence
from typing import Any

from engrain.judge.interfaces import literal_call
from engrain.judge.problem import CodeTest
from engrain.support.python import parse_literal, parse_python

_INPUTS_A_TEST = 50
_OF_COMPLEX_NUMBERS = ("angle_complex", "convert")
_TEST = """\
def agrees(given):
    got, wanted = {name}(*copy.deepcopy(given)), reference[{name!r}](*copy.deepcopy(given))
    if {special} or got == wanted:
        return True
    has_floats = isinstance(wanted, float) or (
        isinstance(wanted, (list, tuple)) and wanted and all(type(x) is float for x in wanted)
    )
    if not (atol := {atol!r} or 1e-6 * bool(has_floats)) or type(got) is not type(wanted):
        return False
    import numpy
    return numpy.shape(got) == numpy.shape(wanted) and numpy.allclose(got, wanted, 1e-7, atol)

import copy
from math import inf, nan
exec({reference!r}, reference := {{}})
for given in {inputs!r}:
    assert agrees(given), f"It was given {{given!r:.500}}."
"""

# Where EvalPlus accepts more than its reference's answer (evalplus/eval/_special_oracle.py).
_AS_SETS = """similar_elements find_char_long common_in_nested_lists extract_singly larg_nnum
    intersection_array find_dissimilar Diff"""
_ALSO_RIGHT = {
    **dict.fromkeys(_AS_SETS.split(), "set(got) == set(wanted)"),
    **dict.fromkeys(
        ("check_str", "text_match_three", "text_starta_endb"), "bool(got) == bool(wanted)"
    ),
    "are_equivalent": "True",
    "sum_div": "got == 0",
    "find_zero": "abs(sum(c * got**i for i, c in enumerate(given[0]))) <= 1e-4",
    "surface_Area": "got == round(given[0] ** 2 + given[0] * (given[0] ** 2 + 4 * given[1] ** 2) ** 0.5)",
    "digit_distance_nums": "got == sum(abs(given[0] // 10**i % 10 - given[1] // 10**i % 10)"
    " for i in range(99))",
}


def plus_tests(
    name: str, reference: str, inputs: Sequence[list[Any]], atol: float, asserts: Sequence[str]
) -> tuple[CodeTest, ...]:
    """The reference runs in the test's process. `asserts` show the types that JSON has lost."""
    if call := next(filter(None, (literal_call(each, name) for each in asserts)), None):
        match parse_python(call):
            case ast.Module([ast.Expr(ast.Call(args=arguments))]):
                example = list(map(parse_literal, arguments))
                inputs = [
                    list(map(_like, given, [*example, *[None] * len(given)])) for given in inputs
                ]
    if name in _OF_COMPLEX_NUMBERS:
        inputs = [[*map(float, given[:-1]), complex(given[-1])] for given in inputs]
    values = {"name": name, "reference": reference, "atol": atol}
    values["special"] = _ALSO_RIGHT.get(name, "False")
    batches = (inputs[at : at + _INPUTS_A_TEST] for at in range(0, len(inputs), _INPUTS_A_TEST))
    return tuple(CodeTest(_TEST.format(inputs=batch, **values)) for batch in batches)


def _like(value: Any, example: Any) -> Any:
    """`value`, with tuples and sets where `example` has them."""
    if isinstance(value, list) and isinstance(example, list | tuple | set):
        nested = next((item for item in example if isinstance(item, list | tuple | set)), None)
        if isinstance(example, tuple) and isinstance(nested, tuple | None):
            nested = example  # Tuples hold tuples, however deep.
        return type(example)(_like(item, nested) for item in value)
    if isinstance(value, dict) and isinstance(example, dict):
        return {key: _like(item, next(iter(example.values()), None)) for key, item in value.items()}
    return value
