"""The one way to show progress. It goes to standard error, unless notices are silenced."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from engrain.support.output.notices import log
from engrain.support.output.terminal import printable


@contextmanager
def progress(
    description: str, total: int | None = None, unit: str = "it"
) -> Iterator[Callable[[int], object]]:
    """Show a bar for work that outlasts half a second. Gives a function that advances it."""
    from tqdm import tqdm  # Quick commands show no bar, and should not pay for the import.

    watched = _is_watched()
    with tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=(total or 0) >= 10_000,
        delay=0.5 if watched else 10,
        mininterval=0.1 if watched else 10,  # A log file gets a sign of life, not an animation.
        leave=False,
        disable=not log.isEnabledFor(logging.WARNING),
    ) as bar:
        yield bar.update


@contextmanager
def arriving_tokens(quiet: bool = False) -> Iterator[Callable[[int], object]]:
    """Count tokens as they arrive, between other lines: on a bar or, in a log, every ten seconds."""
    count, due = 0, time.monotonic() + 10

    def advance(tokens: int) -> None:
        nonlocal count, due
        count += tokens
        if not quiet and count and time.monotonic() > due:
            due = time.monotonic() + 10
            aside(f"        {count:,} tokens received")

    with (
        progress("Received", unit=" tokens")
        if _is_watched() and not quiet
        else nullcontext(advance) as counter
    ):
        yield counter


def aside(message: str) -> None:
    """Say what is going on, without tearing a bar. What bears on the result is a `notice`."""
    if log.isEnabledFor(logging.WARNING):
        from tqdm import tqdm

        tqdm.write(printable(message), file=sys.stderr)


def _is_watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules
