"""Uploaded rows and corrections, kept beside the model folders so that those can be shared."""

import hashlib
import os
import threading
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engrain.classifier import rows_folder
from engrain.support.errors import UserError
from engrain.support.files import write_atomically
from engrain.support.jsonl import JsonLog

FORMAT = 1


@dataclass(frozen=True)
class Correction:
    row: dict[str, Any]
    """The input, under the request's own field names."""
    label: str | list[str]


class Store:
    """`<models>/.rows/<task>/`, which several workers may write at once."""

    def __init__(self, models: Path) -> None:
        self.models = models
        self._counted: dict[str, tuple[int, int, int]] = {}
        """Each task's corrections file as last seen: its inode, bytes and lines."""
        self._appending = threading.Lock()

    def folder(self, task: str) -> Path:
        return rows_folder(task, self.models)

    def keep_rows(self, task: str, content: bytes, suffix: str) -> Path:
        """Save a file of rows under a name of its own, leaving those of the present model."""
        path = self.folder(task) / f"rows-{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
        write_atomically(path, content)
        return path

    def drop_rows(self, task: str, keeping: Collection[str]) -> None:
        for path in self.folder(task).glob("rows-*"):
            if path.name not in keeping:
                path.unlink()

    def add_correction(self, task: str, correction: Correction) -> int:
        """Put a correction on disk for good, and say how many the task now has."""
        from filelock import FileLock  # Most servers never write.

        now = datetime.now(UTC).isoformat(timespec="seconds")
        log = self._log(task)
        with self._appending, FileLock(log.path.with_suffix(".lock")), log.path.open("ab+") as file:
            status = os.fstat(file.fileno())
            inode, size, count = self._counted.get(task, (0, 0, 0))
            if inode != status.st_ino or size > status.st_size:  # It has been edited.
                size = count = 0
            log.append({"format": FORMAT, "time": now, **asdict(correction)}, durable=True)
            file.seek(size)
            count += file.read().count(b"\n")
            self._counted[task] = (status.st_ino, file.tell(), count)
        return count

    def corrections(self, task: str) -> list[Correction]:
        """Oldest first."""
        log = self._log(task)

        def parse(entry: dict[str, Any]) -> Correction:
            if entry["format"] > FORMAT:
                raise UserError(f"{log.path} was written by a newer Engrain: upgrade.")
            return Correction(entry["row"], entry["label"])

        return log.read(parse)

    def _log(self, task: str) -> JsonLog:
        return JsonLog(self.folder(task) / "corrections.jsonl")
