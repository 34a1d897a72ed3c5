"""What a user should know of their input or its result. It is logged, and returned with the result.

Notices are warnings of the `engrain` logger, so a program that sets up no logging prints them on
standard error.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from engrain.support.output.terminal import printable

log = logging.getLogger("engrain")

_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


def notice(message: str) -> None:
    for notices in _collectors.get():
        notices.append(message)
    log.warning("%s", printable(message))


@contextmanager
def collecting() -> Iterator[list[str]]:
    """The notices given within this block, also on the threads that it starts."""
    notices: list[str] = []
    token = _collectors.set((*_collectors.get(), notices))
    try:
        yield notices
    finally:
        _collectors.reset(token)
