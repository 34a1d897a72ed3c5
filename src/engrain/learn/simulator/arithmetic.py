"""Working out what a program of plain arithmetic would return, for many options at once.

The program is data here and is never run: its tree is read with NumPy, both branches of an `if`
alike. That takes only operations which give the very same floats as Python's. At anything else, and
wherever Python would raise an error, the reader gives up and leaves the program to the sandbox.
"""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from engrain.learn.simulator.tuning import Array
from engrain.support.python import parse_python

Value = Any
"""A float, or one for each option. Truth values are 0 and 1."""
Mask = Any
"""The options that reach a place in the program: a truth value, or one for each."""
Names = dict[str, Value]

_LARGEST_WHOLE = 2**53
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# Python keeps the earlier value unless the later one beats it, which matters for NaN.
_EXTREMES: dict[str, Callable[[Value, Value], Value]] = {
    "max": lambda best, other: np.where(other > best, other, best),
    "min": lambda best, other: np.where(other < best, other, best),
}
_RESERVED = {*_EXTREMES, "abs", "float", "math", "score"}


class NotArithmeticError(Exception):
    """Only running the program can tell what it returns."""


class Arithmetic:
    """A program of constants and one function, `score(option)`."""

    def __init__(self, code: str) -> None:
        tree = parse_python(code)
        statements = tree.body if tree else []
        functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
        match functions:
            case [ast.FunctionDef("score", decorator_list=[]) as function]:
                self._body, self._option = function.body, _sole_argument(function)
            case _:
                raise NotArithmeticError
        imports = [each for each in statements if _is_import_of_math(each)]
        self._has_math = bool(imports)
        self._preamble = [each for each in statements if each not in (function, *imports)]
        self._locals = _assigned(self._body)
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)):
            raise NotArithmeticError  # Even after a `return`, where the reader does not look.
        if (_assigned(statements) | {self._option}) & _RESERVED or self._option in self._locals:
            raise NotArithmeticError

    def scores(
        self, features: Mapping[str, Array], constants: Mapping[str, Array], reached: Array
    ) -> Array:
        """The score of each option that `reached` marks. `constants` have a value for each too."""
        try:
            with np.errstate(all="ignore"):
                module = _Reading(None, {}, self._has_math)
                names = module.block(self._preamble, dict(constants), reached)
                if names is None or module.returned is not False:
                    raise NotArithmeticError
                names = {name: value for name, value in names.items() if name not in self._locals}
                names.pop(self._option, None)
                call = _Reading(self._option, features, self._has_math)
                call.block(self._body, names, reached)
        except RecursionError:
            raise NotArithmeticError from None
        scores = np.broadcast_to(call.result, reached.shape)
        if (np.isnan(scores) & reached).any():
            raise NotArithmeticError
        return scores


class _Reading:
    """One pass over a module or a function."""

    def __init__(self, option: str | None, features: Mapping[str, Array], has_math: bool) -> None:
        self._option, self._features, self._has_math = option, features, has_math
        self.result: Value = math.nan
        self.returned: Mask = False

    def block(self, body: Sequence[ast.stmt], names: Names, reached: Mask) -> Names | None:
        """The names that are sure to have a value after `body`. None if it always returns."""
        for statement in body:
            match statement:
                case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as node
                ):
                    names[name] = self.value(node, names, reached)
                case ast.AugAssign(ast.Name(name) as target, operator, node):
                    names[name] = self.value(ast.BinOp(target, operator, node), names, reached)
                case ast.Return(ast.expr() as node):
                    self.result = np.where(reached, self.value(node, names, reached), self.result)
                    self.returned = self.returned | reached
                    return None
                case ast.If():
                    if (merged := self._branches(statement, names, reached)) is None:
                        return None
                    names = merged
                    reached = reached if self.returned is False else reached & ~self.returned
                case ast.Pass() | ast.Expr(ast.Constant()):
                    pass
                case _:
                    raise NotArithmeticError
        return names

    def _branches(self, statement: ast.If, names: Names, reached: Mask) -> Names | None:
        holds = np.not_equal(self.value(statement.test, names, reached), 0)
        yes = self.block(statement.body, dict(names), reached & holds)
        no = self.block(statement.orelse, dict(names), reached & ~holds)
        if yes is None or no is None:
            return no if yes is None else yes
        return {
            name: yes[name] if yes[name] is no[name] else np.where(holds, yes[name], no[name])
            for name in yes.keys() & no.keys()
        }

    def value(self, node: ast.expr, names: Names, reached: Mask) -> Value:
        def read(part: ast.expr, where: Mask = reached) -> Value:
            return self.value(part, names, where)

        match node:
            case ast.Name(name) if name in names:
                return names[name]
            case ast.Subscript():
                return self._feature(node, "biuf").astype(float)
            case ast.Constant(float() as number):
                return number
            case ast.Constant(int() as whole) if whole < _LARGEST_WHOLE:
                return float(whole)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                operands = read(left), read(right)
                if isinstance(operator, ast.Div) and np.any(reached & (operands[1] == 0)):
                    raise NotArithmeticError
                return _OPERATORS[type(operator)](*operands)
            case ast.UnaryOp(ast.USub(), operand):
                return -read(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return np.equal(read(operand), 0) * 1.0
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as test], [ast.Constant(str() as text)]):
                return _OPERATORS[type(test)](self._feature(left, "U"), text) * 1.0
            case ast.Compare(left, tests, others) if {*map(type, tests)} <= _OPERATORS.keys():
                values = [read(part) for part in (left, *others)]
                links = zip(tests, values, values[1:], strict=False)
                return reduce(np.multiply, (_OPERATORS[type(t)](a, b) for t, a, b in links), 1.0)
            case ast.BoolOp(operator, [first, *others]):
                result = read(first)
                for other in others:
                    goes_on = np.not_equal(result, 0) == isinstance(operator, ast.And)
                    result = np.where(goes_on, read(other, reached & goes_on), result)
                return result
            case ast.IfExp(test, yes, no):
                holds = np.not_equal(read(test), 0)
                return np.where(holds, read(yes, reached & holds), read(no, reached & ~holds))
            case ast.Call(ast.Name("max" | "min" as name), [_, _, *_] as arguments, []):
                return reduce(_EXTREMES[name], map(read, arguments))
            case ast.Call(ast.Name("abs"), [operand], []):
                return np.abs(read(operand))
            case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf" as text)], []):
                return float(text)
            case ast.Attribute(ast.Name("math"), "inf") if self._has_math:
                return math.inf
            case ast.Call(ast.Attribute(ast.Name("math"), "isnan"), [x], []) if self._has_math:
                return np.isnan(read(x)) * 1.0
        raise NotArithmeticError

    def _feature(self, node: ast.expr, kinds: str) -> Array:
        match node:
            case ast.Subscript(ast.Name(self._option), ast.Constant(str() as name)):
                if name in self._features and (column := self._features[name]).dtype.kind in kinds:
                    return column
        raise NotArithmeticError


def _sole_argument(function: ast.FunctionDef) -> str:
    match function.args:
        case ast.arguments([], [ast.arg(name)], None, [], [], None, []):
            return name
    raise NotArithmeticError


def _is_import_of_math(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import([ast.alias("math", None)]):
            return True
    return False


def _assigned(statements: Sequence[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
