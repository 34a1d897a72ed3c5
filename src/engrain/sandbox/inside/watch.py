"""Watching a running program for the limits that `setrlimit` cannot express.

It counts processor time in whole seconds, memory as address space (which threads with large
stacks reserve and never use), disk by the file, and for root no threads at all.
"""

import os
import time

from .request import RunRequest

MAX_THREADS = 128
MAX_FILES = 1024


class Watch:
    """Asked every few milliseconds what a process has exceeded."""

    def __init__(self, pid: int, scratch: str, request: RunRequest) -> None:
        self._tasks, self._scratch = f"/proc/{pid}/task", scratch
        self._seconds, self._memory, self._disk = request.seconds, request.memory, request.output
        self._patience = request.waiting_seconds
        self._processor_clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) would give.
        self._last_look = time.monotonic()
        self._seconds_computing = self._seconds_waiting = self.seconds_asleep = 0.0

    def excess(self) -> str | None:
        """The name of a limit that the process is past, if any."""
        now = time.monotonic()
        interval, self._last_look = now - self._last_look, now
        threads = os.listdir(self._tasks)
        if len(threads) > MAX_THREADS:
            return "threads"
        states = {thread: state for thread in threads if (state := self._state(thread))}
        before, computing = self._seconds_computing, time.clock_gettime(self._processor_clock)
        self._seconds_computing = computing
        asleep = not any(running for running, _ in states.values())
        if asleep and self._patience is None:
            self.seconds_asleep += interval
        elif asleep and computing == before:  # Between quick exchanges it is not waiting.
            self._seconds_waiting += interval
        if computing + self.seconds_asleep > self._seconds:
            return "time"
        if self._patience is not None and self._seconds_waiting > self._patience:
            return "waiting"
        if any(resident > self._memory for _, resident in states.values()):
            return "memory"
        living = next((thread for thread, (_, resident) in states.items() if resident), None)
        if living and self._deleted_bytes(living) + folder_bytes(self._scratch) > self._disk:
            return "disk"
        return None

    def _state(self, thread: str) -> tuple[bool, int] | None:
        """Whether a thread wants to run, and the resident bytes that it sees."""
        try:
            with open(f"{self._tasks}/{thread}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):  # It has just ended.
            return None
        return fields[0] in b"RD", int(fields[21]) * os.sysconf("SC_PAGE_SIZE")

    def _deleted_bytes(self, thread: str) -> int:
        """A deleted file takes room while it is open. One only mapped counts as the limit."""
        try:
            with open(f"{self._tasks}/{thread}/maps", "rb") as file:
                mappings = file.read().splitlines()
            with os.scandir(f"{self._tasks}/{thread}/fd") as descriptors:
                paths = [descriptor.path for descriptor in descriptors]
        except (FileNotFoundError, ProcessLookupError, PermissionError):  # It is ending.
            return 0
        disk, scratch = os.stat(self._scratch).st_dev, os.fsencode(self._scratch)
        files = filter(None, map(_stat, paths))
        sizes = {f.st_ino: f.st_size for f in files if f.st_dev == disk and not f.st_nlink}
        mapped = {int(m.split()[4]) for m in mappings if m.endswith(b"(deleted)") and scratch in m}
        return sum(sizes.values()) + self._disk * len(mapped - sizes.keys())


def folder_bytes(folder: str) -> float:
    """The size of what is in `folder`: infinite with too many files, or some out of sight."""
    size, count, folders = 0, 0, [folder]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if (count := count + 1) > MAX_FILES:
                        return float("inf")
                    if entry.is_dir():
                        folders.append(entry.path)
                    elif file := _stat(entry.path):
                        size += file.st_size
        except (FileNotFoundError, NotADirectoryError):  # The program has just removed it.
            continue
        except OSError:
            return float("inf")
    return size


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
