"""Makes one call to a function, and prints the value so that equal values look the same.

Standard input holds the arguments of `print_value`. No expected value comes near this program, so one
process is enough: to forge what it prints is only to return something else.
"""

import marshal
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from typing import Any

from engrain.judge.inside.loading import import_solution, trace

_MOST_ITEMS = 1_000_000
_DIGITS = 12  # Beyond these, floats differ by the order in which they were added up.


def exact(value: Any) -> str:
    """A literal for `value` if it is of builtin types alone, or else something that is no literal."""
    try:
        marshal.dumps(value)  # It takes no subclass, which might print or compare in its own way.
        text = repr(value)
    except (ValueError, RecursionError):
        return "?"
    return "?" if "..." in text else text  # A list that holds itself would read as an Ellipsis.


def canonical(value: Any) -> str:
    """Like `repr`, with sets and dictionaries in order, and no addresses."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return f"{value + 0.0:.{_DIGITS}g}"  # Adding makes -0.0 plain zero.
    for kind in (bool, int, str, bytes):
        if isinstance(value, kind):
            return kind.__repr__(value)
    if isinstance(value, list):
        return f"[{', '.join(map(canonical, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(canonical, value))}{',' * (len(value) == 1)})"
    if isinstance(value, Mapping):
        return _in_braces([f"{canonical(key)}: {canonical(item)}" for key, item in value.items()])
    if isinstance(value, Set):
        return _in_braces(list(map(canonical, value))) if value else "set()"
    return _other(value)


def _in_braces(items: list[str]) -> str:
    return (
        "{" + ", ".join(sorted(items, key=lambda item: (len(item.partition(":")[0]), item))) + "}"
    )


def _other(value: Any) -> str:
    name = type(value).__name__
    if isinstance(value, Iterator):
        items = [item for _, item in zip(range(_MOST_ITEMS), value, strict=False)]
        return f"iter({canonical(items)})"
    if isinstance(value, deque):
        return f"deque({canonical(list(value))})"
    if " at 0x" not in (text := repr(value)):
        return text
    return f"{name}(**{canonical(getattr(value, '__dict__', {}))})"


def print_value(style: str, expression: str, code: str, **given: object) -> None:
    """Import `code` as a module and evaluate `expression` in it. What it prints is dropped."""
    results = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    module = import_solution(code, **given)
    try:
        value = eval(expression, vars(module))
        if style == "canonical" and type(value).__name__ == "coroutine":
            value = __import__("asyncio").run(value)
        sys.set_int_max_str_digits(0)
        text = exact(value) if style == "exact" else canonical(value)
    except Exception as error:
        sys.exit(trace(error))
    unwritten = text.encode(errors="backslashreplace")
    while unwritten:  # A write stops short at the limit on output, and only the next one fails.
        unwritten = unwritten[os.write(results, unwritten) :]


if __name__ == "__main__":
    print_value(*sys.stdin.buffer.read().decode().split("\0", 2))
