"""Runs the LLM's input generator in the sandbox, and notes every random draw that it makes.

Playing the draws back with smaller values gives a smaller input which, being the generator's own
work, is as valid as the first. Cutting the text itself would break the problem's constraints.

This file's text is the program, and standard input holds the call to make.
"""

import ast
import contextlib
import io
import json
import random
import sys
from typing import Any

_DEMONSTRATIONS = {"print", "input", "main", "generate", "largest", "validate"}
_MOST_SHAPES = 5
_MOST_DRAWS = 20_000
_MOST_DRAWS_PAST_A_SCRIPT = 200
_LONGEST_SMALL_INPUT = 20_000


class Steady(random.Random):
    """A generator that seeds itself would make one input for ever, or another in each run."""

    def restart(self, seed: int) -> None:
        super().seed(seed)

    def seed(self, *_: Any, **__: Any) -> None:
        pass


class Recorded(Steady):
    """Gives the draws of a script, then zeros. With no script, it draws afresh."""

    def begin(self, seed: int, script: list[int] | None) -> None:
        self.restart(seed)
        self.script = None if script is None else iter(script)
        self.most = _MOST_DRAWS if script is None else len(script) + _MOST_DRAWS_PAST_A_SCRIPT
        self.draws: list[int] = []

    def getrandbits(self, bits: int, /) -> int:
        if len(self.draws) > self.most:  # Zeros can keep a loop that wants a new value going.
            raise OverflowError("the generator made too many random draws for a small input")
        fresh = self.script is None
        draw = super().getrandbits(bits) if fresh else next(self.script or iter(()), 0) % 2**bits
        self.draws.append(draw)
        return draw

    def random(self) -> float:
        return self.getrandbits(53) / 2**53


def small(
    code: str, function: str | None, recipes: list[tuple[int, list[int] | None]], first_seed: int
) -> None:
    """Print each input that is made from a size and a script, with that size and its draws."""
    _draw_only_from(source := Recorded())
    source.begin(0, None)
    names, made, fault = load_definitions(ast.parse(code)), [], "its inputs are not small"
    for seed, (size, script) in enumerate(recipes, first_seed):
        source.begin(seed, script)
        try:
            text = _as_input(_call(names, "generate", size), function, "generate")
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            continue
        if len(text) <= _LONGEST_SMALL_INPUT:
            made.append((text, size, source.draws))
    if not made:
        sys.exit(fault)
    json.dump(made, sys.stdout)


def largest(code: str, function: str | None) -> None:
    """Print the inputs of the largest size, if the generator makes any."""
    _draw_only_from(source := Steady())
    source.restart(0)
    names = load_definitions(ast.parse(code))
    made = _call(names, "largest") if "largest" in names else []
    are_several = isinstance(made, list) and all(
        isinstance(each, tuple if function else str) for each in made
    )
    shapes = made[:_MOST_SHAPES] if are_several else [made]
    json.dump([_as_input(each, function, "largest") for each in shapes], sys.stdout)


def _draw_only_from(source: random.Random) -> None:
    """That goes for a `Random` of the generator's own, and for the one that seeds NumPy."""
    vars(random).update({n: getattr(source, n) for n in random.__all__ if hasattr(source, n)})
    vars(random).update(dict.fromkeys(["Random", "SystemRandom"], lambda *_, **__: source))


def load_definitions(tree: ast.Module, **given: object) -> dict[str, Any]:
    """The definitions, without the demonstration that an LLM likes to add."""
    sys.setrecursionlimit(1_000_000)
    sys.set_int_max_str_digits(0)
    names: dict[str, Any] = {"__name__": "generator", "random": random, **given}
    for statement in tree.body:
        named = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if not (isinstance(statement, ast.Expr) and named & _DEMONSTRATIONS):
            with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Exception):
                exec(compile(ast.Module([statement], []), "<generator>", "exec"), names)
    return names


def _call(names: dict[str, Any], maker: str, *arguments: int) -> Any:
    """What `maker` returns, or else prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        made = names[maker](*arguments)
    return printed.getvalue() or None if made is None else made


def _as_input(made: Any, function: str | None, maker: str) -> str:
    """As standard input, or as a call of `function`."""
    if function:
        values = made if isinstance(made, tuple) else (made,)
        return f"{function}({', '.join(map(repr, values))})"
    if isinstance(made, tuple | list):  # Its lines, each a value or a row of values.
        rows = (each if isinstance(each, tuple | list) else [each] for each in made)
        made = "\n".join(" ".join(map(str, row)) for row in rows)
    if not isinstance(made, str) or not made.strip():
        raise TypeError(f"`{maker}` must return the input as one string")
    return made.strip("\n") + "\n"


if __name__ == "__main__":
    eval(sys.stdin.read())
