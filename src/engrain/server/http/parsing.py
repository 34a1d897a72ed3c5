"""A body's JSON. A large one is parsed by this file in a child process.

No parser lets go of the interpreter's lock, so a thread would hold up all other requests as long.
Unpickling from a pipe does let go, at every read. This file imports nothing of Engrain's, so that
it starts quickly.
"""

import gc
import pickle
import subprocess
import sys
from contextlib import suppress

from pydantic_core import from_json

LARGE_BYTES = 2 * 2**20
MAX_KEYS = 200_000
"""In one object, and in all of a single prediction or correction."""
MAX_CONTAINERS = 1_000_000

# -P keeps the files beside this one from standing in for modules.
_COMMAND = (sys.executable, "-P", __file__)


def parse_json(body: bytes) -> object:
    return from_json(body, allow_inf_nan=False)


def parse_json_apart(body: bytes) -> object:
    """As `parse_json`, but an OverflowError refuses what would be slow even to take over."""
    with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin
        assert child.stdout
        with child.stdin:
            child.stdin.write(body)
        try:
            value = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise OSError(0, "the body's parser was cut short") from None
    if isinstance(value, Exception):
        raise value
    return value


def _check_counts(value: object) -> None:
    containers = [value]
    for inner in containers:
        if isinstance(inner, dict):
            if len(inner) > MAX_KEYS:
                raise OverflowError(f"An object has more than {MAX_KEYS:,} keys")
            inner = list(inner.values())
        if isinstance(inner, list) and not {dict, list}.isdisjoint(map(type, inner)):
            containers += [each for each in inner if isinstance(each, dict | list)]
        if len(containers) > MAX_CONTAINERS:
            raise OverflowError(f"The body has more than {MAX_CONTAINERS:,} lists and objects")


def _main() -> None:
    gc.disable()  # JSON has no cycles, and looking for them can take most of the time.
    try:
        _check_counts(value := parse_json(sys.stdin.buffer.read()))
    except (ValueError, OverflowError) as problem:
        value = problem
    with suppress(BrokenPipeError), sys.stdout.buffer as pipe:  # The server may have stopped.
        pickle.dump(value, pipe)


if __name__ == "__main__":
    _main()
