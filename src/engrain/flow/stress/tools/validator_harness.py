"""Runs the LLM's validator in the sandbox, and notes how near the inputs come to its bounds.

A validator spells out the constraints as comparisons with constants, such as `1 <= n <= 10**5`.
Watching those tells what the bounds are, with no further call and no reading of the statement.
This file's text is the program, and standard input holds the job as JSON.
"""

import ast
import contextlib
import io
import json
import sys
from collections import Counter
from itertools import pairwise
from typing import Any

from engrain.flow.stress.tools.generator_harness import load_definitions

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class _Watch(ast.NodeTransformer):
    """Wraps each value that is compared with a constant, and each value that is returned."""

    def __init__(self, code: str) -> None:
        tree = ast.parse(code)
        bindings = Counter(
            node.arg if isinstance(node, ast.arg) else node.id
            for node in ast.walk(tree)
            if isinstance(node, ast.arg)
            or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        )
        self._constants: dict[str, float] = {}
        """The names that are bound once, wherever that is, and to a number."""
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], value) if bindings[name] == 1:
                    if (number := self._constant(value)) is not None:
                        self._constants[name] = number
        self.bounds: dict[str, list[float]] = {}
        """By the text of what is bounded."""
        self.reached: dict[str, float] = {}
        self.last_line = 0

    def seen(self, name: str, value: Any) -> Any:
        if type(value) in (int, float) and abs(value) > self.reached.get(name, -1):
            self.reached[name] = abs(value)
        return value

    def returned(self, line: int, value: Any) -> Any:
        self.last_line = line
        return value

    def visit_Return(self, node: ast.Return) -> ast.Return:
        self.generic_visit(node)
        node.value = _call("returned", node.lineno, node.value or ast.Constant(None))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        operands = [node.left, *node.comparators]
        names, values = list(map(ast.unparse, operands)), list(map(self._constant, operands))
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        for test, pair in zip(node.ops, pairwise(range(len(operands))), strict=True):
            for place, other in (pair, pair[::-1]) if isinstance(test, _ORDERINGS) else ():
                if values[place] is None and (bound := values[other]) is not None:
                    self.bounds.setdefault(names[place], []).append(bound)
                    operands[place] = _call("seen", names[place], operands[place])
        node.left, *node.comparators = operands
        return node

    def _constant(self, node: ast.expr) -> float | None:
        with contextlib.suppress(Exception):
            value = eval(ast.unparse(node), {"__builtins__": {"int": int}, **self._constants})
            if type(value) in (int, float) and abs(value) < 1e300:
                return int(value) if value == int(value) else float(value)
        return None


def _call(method: str, key: str | int, value: ast.expr) -> ast.expr:
    target = ast.Attribute(ast.Name("_watch", ast.Load()), method, ast.Load())
    return ast.Call(target, [ast.Constant(key), value], [])


def validate_all(code: str, function: str | None, inputs: list[str]) -> dict[str, Any]:
    """Why each input is rejected, or nothing; the bounds; and how far each input reaches."""
    watch, faults, reached = _Watch(code), [], []
    watched = ast.fix_missing_locations(watch.visit(ast.parse(code)))
    validate = load_definitions(watched, _watch=watch)["validate"]
    for text in inputs:
        watch.reached, watch.last_line = {}, 0
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                is_valid = eval(text, {function: validate}) if function else validate(text)
            is_valid = is_valid or (is_valid is None and "return" not in code)  # It only asserts.
            lines = code.split("\n")[max(watch.last_line - 2, 0) : watch.last_line]
            fault = "" if is_valid else f"it returned {is_valid!r} at `{' '.join(lines).strip()}`"
        except (Exception, SystemExit) as error:
            fault = f"it raised {type(error).__name__}: {error}"
        faults.append(" ".join(fault.split())[:300])
        reached.append({name: min(value, 1e300) for name, value in watch.reached.items()})
    return {"faults": faults, "bounds": watch.bounds, "reached": reached}


if __name__ == "__main__":
    json.dump(validate_all(*json.load(sys.stdin)), sys.stdout)
