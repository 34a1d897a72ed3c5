"""Handing training to a child process, so that serving stays small and quick."""

import asyncio
import logging
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from engrain.server.http.messages import Refusal
from engrain.server.schemas.requests import UploadQuery

# -P keeps files in the working folder from standing in for modules.
_COMMAND = (sys.executable, "-P", "-m", "engrain.server.training.trainer")

_log = logging.getLogger("engrain.server")


@dataclass(frozen=True)
class Upload:
    """A file to train on, and how."""

    query: UploadQuery
    content: bytes
    text_labels: Sequence[str] = ()
    """Says that the file holds texts under these labels, each of which may have one row."""

    @property
    def suffix(self) -> str:
        """Such as `.csv` or `.csv.gz`."""
        name = self.query.filename.lower()
        plain = name.removesuffix(".gz")
        return PurePosixPath(plain).suffix + name.removeprefix(plain)


class Jobs:
    """Runs `trainer.py`, once at a time."""

    def __init__(self, models: Path) -> None:
        self._models = models
        self._turn = asyncio.Lock()

    async def run(self, task: str, upload: Upload | None = None) -> Any:
        """What `train_upload` returns or, without an upload, `retrain_task`."""
        job = pickle.dumps((self._models, task, upload))
        async with self._turn:
            # What the trainer prints may quote rows, so it stays out of the log.
            with Popen(_COMMAND, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
                try:
                    output = await asyncio.to_thread(_exchange, child, job)
                finally:
                    child.kill()  # At shutdown. A model is saved whole or not at all.
        if child.returncode != 0:
            raise Refusal(503, f"Training was cut short (exit status {child.returncode}).")
        outcome, faults = pickle.loads(output)
        for fault in faults:
            _log.error(fault)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome


def _exchange(child: Popen[bytes], sent: bytes) -> bytes:
    """Unlike `communicate`, leave its input open: the trainer stops when that closes."""
    assert child.stdin
    assert child.stdout
    with suppress(OSError):  # It has died, and its exit status will say so.
        unsent = memoryview(sent)
        while unsent:
            unsent = unsent[child.stdin.write(unsent) :]
    output = child.stdout.read()
    child.wait()
    return output
