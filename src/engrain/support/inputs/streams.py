"""A file's bytes, unpacked if they are gzipped, and refused past a limit."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engrain.support.errors import UserError

_BEST_GZIP_RATIO = 1032


def read_bytes(path: Path, source: str, most: int, *, gzipped: bool = False) -> bytes:
    """All of a file, or of standard input for `-`. Unless `gzipped`, its first bytes tell."""
    if str(path) == "-":
        data = _read_to_limit(sys.stdin.buffer, source, most)
    else:
        with path.open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, source, most)
            data = _read_to_limit(file, source, most)
    if not (gzipped or data.startswith(b"\x1f\x8b")):
        return data
    with _unpacking(io.BytesIO(data), source) as unpacked:
        if len(data) * _BEST_GZIP_RATIO > most:  # Measure it first, which takes no memory.
            _check_size(unpacked.seek(most + 1), source, most)
            unpacked.rewind()
        return _read_to_limit(unpacked, source, most)


def read_lines(path: Path, most: int, *, gzipped: bool) -> Iterator[tuple[int, bytes]]:
    """The numbered lines of a file of any size. The limit is on each line."""
    with path.open("rb") as file, _unpacking(file, str(path)) as unpacked:
        readline = unpacked.readline if gzipped else file.readline
        for number, line in enumerate(iter(lambda: readline(most + 1), b""), start=1):
            _check_size(len(line), f"{path}, line {number}", most)
            yield number, line


@contextmanager
def _unpacking(file: BinaryIO, source: str) -> Iterator[gzip.GzipFile]:
    try:
        yield gzip.GzipFile(fileobj=file)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(
            f"{source} is a damaged or unfinished gzip file; make or fetch it again."
        ) from None


def _read_to_limit(file: BinaryIO | gzip.GzipFile, source: str, most: int) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(2**20):
        _check_size(content.tell() + content.write(chunk), source, most)
    return content.getvalue()


def _check_size(size: int, source: str, most: int) -> None:
    if size > most:
        limit = f"{most >> 30} GiB" if most >> 30 else f"{most >> 20} MiB"
        raise UserError(f"{source} holds more than {limit}; give a part of it.")
