"""Parquet and Arrow, decoded in a child process: on a damaged file the library may panic, or abort.

This file is also the child's program, so it imports nothing of Engrain.
"""

import io
import pickle
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any


class ArrowError(Exception):
    """The decoder's reason for refusing a file."""


def read_columns(
    file: Path | bytes, rows: int | None = None, unread: Collection[str] = ()
) -> Iterator[dict[str, Any]]:
    """The columns of a file but for the `unread` ones, as lists, so many `rows` at a time.

    Without `rows` they come all at once, and numbers without gaps are NumPy arrays.
    """
    command = [sys.executable, "-P", __file__]  # -P keeps its neighbours from hiding modules.
    pipe = subprocess.PIPE
    with TemporaryFile() as complaints:
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=complaints) as child:
            assert child.stdin
            assert child.stdout
            with suppress(BrokenPipeError), child.stdin:
                pickle.dump((file, rows, unread), child.stdin, protocol=5)
            try:
                with suppress(EOFError, pickle.UnpicklingError):  # Its status tells why it ended.
                    while True:
                        yield pickle.load(child.stdout)
            except BaseException:
                child.kill()
                raise
        if child.returncode:
            complaints.seek(0)
            said = complaints.read().decode(errors="replace").strip().splitlines()
            is_own = said and child.returncode == 1
            raise ArrowError(said[-1][:200] if is_own else "it crashed the decoder")


def _decode(file: Path | bytes, rows: int | None, unread: Collection[str]) -> None:
    from arro3.core import DataType
    from arro3.io import read_ipc, read_ipc_stream, read_parquet

    source = io.BytesIO(file) if isinstance(file, bytes) else file
    with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as start:
        magic = start.read(6)
    if magic.startswith(b"PAR1"):
        reader = read_parquet(source, batch_size=rows)
    else:
        reader = read_ipc(source) if magic == b"ARROW1" else read_ipc_stream(source)

    def values(cells: Any) -> Any:
        is_plain = DataType.is_floating(cells.type) or DataType.is_integer(cells.type)
        in_one_step = not rows and is_plain and len(cells) and not cells.null_count
        return cells.to_numpy() if in_one_step else cells.to_pylist()

    def batches(size: int) -> Iterator[Any]:
        for batch in reader:  # Those of an Arrow file are as large as its writer made them.
            for first in range(0, batch.num_rows, size):
                yield batch.slice(first, min(size, batch.num_rows - first))

    for part in batches(rows) if rows else [reader.read_all()]:
        named = zip(part.column_names, part.columns, strict=True)
        columns = {name: values(cells) for name, cells in named if name not in unread}
        pickle.dump(columns, sys.stdout.buffer, protocol=5)
        sys.stdout.flush()


if __name__ == "__main__":
    _decode(*pickle.load(sys.stdin.buffer))
