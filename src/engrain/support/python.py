"""Reading Python source that users and LLMs wrote, without running it."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any, cast

NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)
NOT_A_LITERAL = object()

_FILENAME = "<engrain>"
_IGNORE_OURS = ("ignore", None, Warning, re.compile(_FILENAME), 0)


def parse_quietly(source: str, mode: str = "exec") -> Any:
    """`ast.parse`, without warnings such as "invalid escape sequence".

    `warnings.catch_warnings` swaps the process's filters, so two threads can leave the wrong ones in
    place. Instead, each call adds and removes one filter, which covers only the source parsed here.
    """
    filters = cast(list[object], warnings.filters)
    filters.insert(0, _IGNORE_OURS)
    try:
        return ast.parse(source, _FILENAME, mode)
    finally:
        with suppress(ValueError):  # Another thread has reset the filters.
            filters.remove(_IGNORE_OURS)


def parse_python(source: str) -> ast.Module | None:
    """The syntax tree of `source`, or `None` if it is not Python."""
    try:
        return cast(ast.Module, parse_quietly(source))
    except NOT_PYTHON:
        return None


def parse_literal(source: str | ast.expr) -> object:
    """The value that `source` spells, or `NOT_A_LITERAL`."""
    try:
        tree = parse_quietly(source.lstrip(" \t"), "eval") if isinstance(source, str) else source
        return ast.literal_eval(tree)
    except (*NOT_PYTHON, TypeError):
        return NOT_A_LITERAL
