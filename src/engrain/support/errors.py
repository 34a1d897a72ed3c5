"""The one way to report a user's mistake."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_MOST_COMPARED = 5_000

_flags: dict[str, str] = {}


class UserError(Exception):
    """A mistake in the input or the set-up, told in one sentence that says what to do."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the extra to install if one of its `modules` is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UserError(
            f"This needs {' and '.join(missing)}: "
            f'run `pip install ".[{extra}]"` in your clone of Engrain.'
        )


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown `name`: the nearest known one, or a few of them."""
    names = list(islice(known, _MOST_COMPARED))
    if nearest := get_close_matches(name, names, n=1):
        return f"did you mean {nearest[0]!r}?"
    shown = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
    return f"choose from {shown}." if names else "there are none."


def first_fault(error: "ValidationError", *within: object, skip: int = 0, quote: str = "`") -> str:
    """Pydantic's first complaint as a clause, such as "`tests.0.input`: Field required".

    `within` goes before the place, and `skip` drops its first parts, such as a union's tag.
    """
    fault = error.errors()[0]
    place = ".".join(map(str, (*within, *fault["loc"][skip:])))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{quote}{place}{quote}: {message}" if place else message


def option(keyword: str) -> str:
    """A setting as this user gives it: a flag on the command line, and else a keyword."""
    return _flags.get(keyword, f"`{keyword}`")


@contextmanager
def naming_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Within this block, and on every thread, `option` gives the flag of each of these keywords."""
    _flags.update(flags)
    try:
        yield
    finally:
        _flags.clear()
