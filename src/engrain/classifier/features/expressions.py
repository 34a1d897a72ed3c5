"""Features that the user derives from others, such as max(0, 20 - `ghost steps`) * approaching."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from engrain.classifier.types import Array
from engrain.support.errors import UserError, suggest
from engrain.support.python import parse_quietly

Term = Callable[[Array], Any]
"""Rows of features in; a value for each row (or one for all) out."""

MAX_TERM_CHARACTERS = 500

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.USub: np.negative,
    # An unknown value makes a comparison unknown, as it does a sum.
    ast.Gt: lambda left, right: np.heaviside(left - right, 0),
    ast.GtE: lambda left, right: np.heaviside(left - right, 1),
    ast.Lt: lambda left, right: np.heaviside(right - left, 0),
    ast.LtE: lambda left, right: np.heaviside(right - left, 1),
    ast.Eq: lambda left, right: 1 - np.abs(np.sign(left - right)),
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("max", 2): np.maximum,
    ("min", 2): np.minimum,
    ("abs", 1): np.abs,
    ("log", 1): np.log,
}


def compile_term(expression: str, names: Sequence[str]) -> Term:
    """Read arithmetic on `names`, which stand bare or in backticks. It is never run as code."""
    quoted = re.findall("`([^`]*)`", expression)
    source = re.sub("`([^`]*)`", lambda match: f" __{quoted.index(match[1])} ", expression)
    aliases = {f"__{place}": name for place, name in enumerate(quoted)}
    refusal = UserError(
        f"The term {expression[:80]!r} should be at most {MAX_TERM_CHARACTERS} characters of "
        "numbers, names, + - * / < <= > >= ==, max(a, b), min(a, b), abs(a) and log(a)."
    )

    def apply(function: Callable[..., Any], *nodes: ast.expr) -> Term:
        operands = [read(node) for node in nodes]
        return lambda rows: function(*[operand(rows) for operand in operands])

    def read(node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() as number):
                constant = float(number)
                return lambda _: constant
            case ast.Name(word):
                if (name := aliases.get(word, word)) not in names:
                    raise UserError(f"A term uses the unknown {name!r}; {suggest(name, names)}")
                column = names.index(name)
                return lambda rows: rows[:, column]
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return apply(_OPERATORS[type(operator)], operand)
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                return apply(_OPERATORS[type(operation)], left, right)
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return apply(_OPERATORS[type(comparison)], left, right)
            case ast.Call(ast.Name(word), operands, []) if (word, len(operands)) in _FUNCTIONS:
                return apply(_FUNCTIONS[word, len(operands)], *operands)
        raise refusal

    if len(expression) > MAX_TERM_CHARACTERS:
        raise refusal
    try:
        return read(parse_quietly(source.strip(), "eval").body)
    except (SyntaxError, ValueError, OverflowError, RecursionError):
        raise refusal from None


def append_terms(rows: Array, terms: Sequence[Term]) -> Array:
    """`rows` with a column for each term, which is 0 where it has no finite value."""
    if not terms:
        return rows
    values = np.empty((len(rows), len(terms)))
    with np.errstate(all="ignore"):
        for column, term in enumerate(terms):
            values[:, column] = term(rows)
    values[~np.isfinite(values)] = 0
    return np.concatenate([rows, values], axis=1)
