"""Tuning a program's constants for a noisy score, by CMA-ES. The program is never run here."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.support.python import parse_python

Array = NDArray[Any]

VARIANTS_A_GENERATION = 96
MAX_CONSTANTS = 100

_FIRST_STEP = 0.8  # The first variants differ from the program by factors of about e^0.8.
_REACH = 30  # Unbounded, the search drifts to weights that are billions of times apart.
_LINEAR_SHARE = 0.1
_LARGEST = 1e15  # Beyond this a number stands for infinity.


@dataclass(frozen=True)
class Constants:
    """A program cut at the numbers that may be tuned.

    Those are its `CAPITALS = number` lines or, if it has none, the numbers in its arithmetic.
    """

    pieces: Sequence[str]
    """The source before, between and after them."""
    values: Sequence[float]
    """Each is an `int` if it was written as one."""

    @classmethod
    def of(cls, code: str) -> "Constants":
        code = re.sub("\r\n?", "\n", code)
        tree = parse_python(code)
        nodes = (_named(tree) or _inline(tree)) if tree else []
        nodes = sorted(nodes, key=lambda node: (node.lineno, node.col_offset))[:MAX_CONSTANTS]
        source = code.encode()  # The tree's columns count bytes.
        starts = [0, *(found.end() for found in re.finditer(b"\n", source))]
        pieces, done = [], 0
        for node in nodes:
            pieces.append(source[done : starts[node.lineno - 1] + node.col_offset].decode())
            done = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return cls([*pieces, source[done:].decode()], [ast.literal_eval(node) for node in nodes])

    @property
    def _names(self) -> list[str]:
        return [f"_constant_{place}_" for place in range(len(self.values))]

    def variant(self, values: Sequence[float]) -> dict[str, float]:
        """What `template` must find defined, to act as the program with other numbers."""
        return dict(zip(self._names, values, strict=True))

    @property
    def template(self) -> str:
        """The program with names in place of the numbers."""
        return self._joined([f"({name})" for name in self._names])

    def fill(self, values: Sequence[float]) -> str:
        """The program with other numbers."""
        return self._joined([repr(value) for value in values])

    def _joined(self, texts: Sequence[str]) -> str:
        return "".join(a + b for a, b in zip(self.pieces, [*texts, ""], strict=True))


def _named(tree: ast.Module) -> list[ast.expr]:
    found = []
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if name.isupper() and value and _is_number(value):
                    found.append(value)
    return found


def _inline(tree: ast.Module) -> list[ast.expr]:
    """Not indices, exponents or what is tested for equality, nor 0, which is seldom a weight."""
    found, waiting = [], list[ast.AST]([tree])
    while waiting:
        match node := waiting.pop():
            case ast.expr() if _is_number(node):
                found += [node] if ast.literal_eval(node) else []
            case ast.Subscript(base) | ast.BinOp(base, ast.Pow()):
                waiting += [] if _is_number(base) else [base]
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
                pass
            case ast.JoinedStr() | ast.pattern():
                pass
            case _:
                waiting += ast.iter_child_nodes(node)
    return found


def _is_number(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            return is_number and abs(value) < _LARGEST  # type: ignore[arg-type]
    return False


class Generation(NamedTuple):
    centre: list[float]
    """Where the search now stands."""
    champion: list[float]
    """The variant that scored most, by merit or by luck."""


def cma_search(
    start: Sequence[float], measure: Callable[[list[list[float]]], Array], seed: int
) -> Iterator[Generation]:
    """Yield generation after generation of variants of `start`, for as long as it is asked to.

    `measure` scores a generation, with NaN for a variant that fails. An `int` stays whole, and the
    other values have three digits, so that a program stays readable and is what was measured.
    """
    from cmaes import CMA

    # On the asinh scale a step multiplies a large value, and can take a small one through zero.
    unit = np.array([abs(value) or 1.0 for value in start]) * _LINEAR_SHARE
    bounds = np.tile([-1.0, 1.0], (len(start), 1)) * math.asinh(_REACH / _LINEAR_SHARE)
    strategy = CMA(
        np.arcsinh(start / unit),
        _FIRST_STEP,
        bounds,
        seed=seed % 2**32,
        population_size=VARIANTS_A_GENERATION,
    )

    def values_at(point: Array) -> list[float]:
        values = (unit * np.sinh(point)).tolist()
        return [
            round(new) if isinstance(old, int) else float(f"{new:.3g}")
            for old, new in zip(start, values, strict=True)
        ]

    while True:
        points = [strategy.ask() for _ in range(VARIANTS_A_GENERATION)]
        scores = measure([values_at(point) for point in points])
        worse_first = np.nan_to_num(scores, nan=-np.inf).argsort(kind="stable")
        strategy.tell([(points[at], -rank) for rank, at in enumerate(worse_first)])
        yield Generation(values_at(strategy.mean), values_at(points[worse_first[-1]]))
        if strategy.should_stop():
            return
