"""The one way to show progress. It goes to standard error, unless notices are silenced."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engrain.support.output.notices import log
from engrain.support.output.terminal import printable


@contextmanager
def progress(
    description: str, total: int | None = None, unit: str = "it"
) -> Iterator[Callable[[int], object]]:
    """Show a bar for work that outlasts half a second. Gives a function that advances it."""
    from tqdm import tqdm  # Quick commands show no bar, and should not pay for the import.

    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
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


def aside(message: str) -> None:
    """Say what is going on, without tearing a bar. What bears on the result is a `notice`."""
    if log.isEnabledFor(logging.WARNING):
        from tqdm import tqdm

        tqdm.write(printable(message), file=sys.stderr)
