"""An append-only log in JSON Lines, which survives a crash or a full disk at any moment."""

import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from engrain.support.output.notices import notice

Entry = TypeVar("Entry")

_DAMAGE = (ValueError, LookupError, TypeError, RecursionError)


class JsonLog:
    """Threads may share one. Processes must take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._appending = threading.Lock()

    def append(self, *entries: object, durable: bool = False) -> None:
        """Add all of `entries` or none. If `durable`, they are on the disk when this returns."""
        data = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
        with self._appending, self.path.open("ab+", buffering=0) as file:
            end = file.seek(0, os.SEEK_END)
            if tail := _unended_line(file, end):
                if _is_torn(tail):
                    end = file.truncate(end - len(tail))
                else:
                    data = b"\n" + data
            try:
                while data:
                    data = data[file.write(data) :]
                if durable:
                    os.fsync(file.fileno())
            except OSError as problem:
                file.truncate(end)
                problem.filename = str(self.path)
                raise

    def read(self, parse: Callable[[Any], Entry]) -> list[Entry]:
        """The entries, oldest first. Lines that `parse` cannot take are left out, and named."""
        lines = self.path.read_bytes().split(b"\n") if self.path.exists() else [b""]
        if _is_torn(lines[-1]):
            lines.pop()
        entries, damaged = [], []
        for number, line in enumerate(lines, start=1):
            try:
                entries += [parse(json.loads(line))] if line.strip() else []
            except _DAMAGE:
                damaged.append(number)
        if damaged:
            count, first = len(damaged), damaged[0]
            notice(f"{self.path}: {count} damaged line(s), from line {first}, are left out.")
        return entries


def _unended_line(file: BinaryIO, end: int) -> bytes:
    file.seek(max(end - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return b""
    file.seek(0)
    return file.read().rpartition(b"\n")[2]


def _is_torn(last_line: bytes) -> bool:
    """Whether a crash cut it short. Such an entry was never acknowledged."""
    try:
        json.loads(last_line)
    except _DAMAGE:
        return True
    return False
