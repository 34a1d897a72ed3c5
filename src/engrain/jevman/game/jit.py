"""How this package uses Numba: cached functions, and records whose fields have names."""

import dataclasses
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from engrain.support.files import cache_folder
from engrain.support.output.progress import aside

Jitted = TypeVar("Jitted", bound=Callable[..., Any])
Struct = TypeVar("Struct")
Array = NDArray[Any]

_UNUSED_SECONDS = 14 * 24 * 3600  # Another environment's Engrain may share the cache.


def compiled(function: Jitted) -> Jitted:
    """Compile `function` at its first call from Python, and keep the result in the user's cache."""
    usual = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = cache_folder() / "numba" / fingerprint()
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return cast(Jitted, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]


def inner(function: Jitted, fastmath: bool = False) -> Jitted:
    """Compile `function` for other compiled code only, which takes half the time."""
    decorate = numba.extending.register_jitable(error_model="numpy", fastmath=fastmath, _nrt=False)
    return decorate(function)


def vectorised(function: Jitted) -> Jitted:
    """Like `inner`, but sums may be reordered. Never for the rules, which are exact to the bit."""
    return inner(function, fastmath=True)


class _CompileListener(event.Listener):
    told = False

    def on_start(self, event: object) -> None:
        if not self.told:
            self.told = True
            aside("Compiling. This takes some seconds, and only the first time.")

    def on_end(self, event: object) -> None:
        pass


def explaining_waits() -> AbstractContextManager[object]:
    """Within this block, tell the user if there is anything to compile."""
    return event.install_listener("numba:compile", _CompileListener())


@cache
def fingerprint() -> str:
    """A hash of the whole package, since Numba misses changes in a callee's file."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def prune_compiled_code() -> None:
    """Mark this version's folders as used, and delete those that none has marked for two weeks."""
    for folder in (cache_folder() / "numba").glob("[0-9a-f]" * 16):
        with suppress(OSError):  # The cache is read-only, or another process got there first.
            if folder.name == fingerprint():
                os.utime(folder)
            elif time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)


@cache
def layout(kind: Any) -> Any:
    """The memory layout of a dataclass. `Annotated[list[T], n]` is n of T in a row."""
    if get_origin(kind) is Annotated:
        sequence, length = get_args(kind)
        return np.dtype((layout(get_args(sequence)[0]), (length,)))
    if not dataclasses.is_dataclass(kind):
        return np.dtype(kind)
    fields = [(field.name, layout(cast(Any, field.type))) for field in dataclasses.fields(kind)]
    return np.dtype((np.record, fields), align=True)


def records(kind: type[Struct], count: int) -> list[Struct]:
    """An array of zeroed records, typed as the list that it acts like."""
    return cast(list[Struct], np.zeros(count, layout(cast(Any, kind))))


def record(kind: type[Struct]) -> Struct:
    """One zeroed record, which compiled code changes in place."""
    return records(kind, 1)[0]


def live(kind: type[Struct], plain: Struct) -> Struct:
    """A record with the values of a dataclass: the reverse of `snapshot`."""
    return cast(Struct, np.array([_values(plain)], layout(cast(Any, kind)))[0])


def _values(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_values(item) for item in plain]
    if not hasattr(plain, "__slots__"):
        return plain
    values = [getattr(plain, name) for name in plain.__slots__]
    return tuple(value if type(value) in (int, float, bool) else _values(value) for value in values)


def snapshot(kind: type[Struct], live: Struct) -> Struct:
    """A copy of a record in plain Python values, which are many times quicker to read."""
    return cast(Struct, _reader(cast(Any, kind))(cast(np.void, live).item()))


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    if get_origin(kind) is Annotated:
        item = get_args(get_args(kind)[0])[0]
        if not dataclasses.is_dataclass(item):
            return lambda array: array
        read_item = _reader(cast(Any, item))
        return lambda array: [read_item(values) for values in array.tolist()]
    nested = [
        (index, _reader(field.type))
        for index, field in enumerate(dataclasses.fields(kind))
        if field.type not in (int, float, bool)
    ]

    def read(values: tuple[Any, ...]) -> Any:
        fields = list(values)
        for index, read_field in nested:
            fields[index] = read_field(fields[index])
        return kind(*fields)

    return read
