"""Uploaded rows and corrections, kept beside the model folders so that those can be shared."""

import hashlib
import json
import os
import threading
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engrain.classifier import rows_folder
from engrain.support.errors import UserError
from engrain.support.files import append_line, write_atomically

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
        line = json.dumps({"format": FORMAT, "time": now, **asdict(correction)})
        path = self.folder(task) / "corrections.jsonl"
        with self._appending, FileLock(path.with_suffix(".lock")), path.open("ab+") as file:
            status = os.fstat(file.fileno())
            inode, size, count = self._counted.get(task, (0, 0, 0))
            if inode != status.st_ino or size > status.st_size:
                size = count = 0
            file.seek(size)
            unseen = file.read()
            count += unseen.count(b"\n") + 1
            if unseen and not unseen.endswith(b"\n"):  # Cut short by a crash, or edited by hand.
                line, count = "\n" + line, count + 1
            append_line(path, line, durable=True)
            self._counted[task] = (status.st_ino, file.seek(0, os.SEEK_END), count)
        return count

    def corrections(self, task: str) -> list[Correction]:
        """Oldest first. A line cut short by a crash was never acknowledged, and is left out."""
        path = self.folder(task) / "corrections.jsonl"
        corrections = []
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                entry = json.loads(line)
                if entry["format"] > FORMAT:
                    raise UserError(f"{path} was written by a newer Engrain: upgrade.")
                corrections.append(Correction(entry["row"], entry["label"]))
            except (ValueError, LookupError, TypeError):
                continue
        return corrections
