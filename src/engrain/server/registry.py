"""The tasks being served, kept in step with the models folder."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from engrain.classifier import Classifier, Info, find_tasks, is_shipped, read_info, stamp
from engrain.server.http.messages import Refusal
from engrain.server.metrics import Metrics
from engrain.support.errors import UserError, suggest
from engrain.support.output.terminal import printable
from engrain.support.parallel import usable_cores

Result = TypeVar("Result")

GRACE_SECONDS = 3.0
"""How long a task outlives its folder, so that it can be replaced by `rm -r` and `cp -r`."""
_QUICK_BYTES = 16_384

_log = logging.getLogger("engrain.server")


@dataclass
class ServedTask:
    """One version of a task. A request that holds it is not disturbed by a newer one."""

    name: str
    folder: Path
    stamp: object
    info: Info
    classifier: Classifier | None = None
    ready: bool = False
    """Whether the classifier and its encoder are both in memory."""
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    missing_since: float | None = None

    @cached_property
    def shipped(self) -> bool:
        return is_shipped(self.folder)


class Registry:
    """Finds tasks, loads them when first needed, and swaps in what changes on disk."""

    def __init__(self, models: Path | None, metrics: Metrics) -> None:
        self.tasks: Mapping[str, ServedTask] = {}
        self.damaged: Mapping[str, str] = {}
        """Why each unreadable folder could not be loaded."""
        self.encoder_load_seconds = 0.0
        self._models = models
        self._metrics = metrics
        self._scanning = asyncio.Lock()
        self._scanned_at = 0.0
        self._encoder_threads = ThreadPoolExecutor(usable_cores(), "engrain-encoder")

    async def refresh(self) -> None:
        """Catch up with the disk as it is now. Callers that wait together share one scan."""
        asked_at = time.perf_counter()
        if self._models is None:
            return
        async with self._scanning:
            if self._scanned_at < asked_at:
                self._scanned_at = time.perf_counter()
                self.tasks, self.damaged = await asyncio.to_thread(self._scan, self._models)

    async def find(self, name: str, status_if_unknown: int = 404) -> ServedTask:
        """The newest version of a task that loads."""
        task = self.tasks.get(name)
        if task is not None and task.stamp == stamp(task.folder):
            return task
        await self.refresh()
        if name in self.tasks:
            return self.tasks[name]
        if name in self.damaged:
            raise Refusal(409, f"Task {name!r} cannot be loaded: {self.damaged[name]}")
        name = name[:100]
        raise Refusal(status_if_unknown, f"There is no task {name!r}: {suggest(name, self.tasks)}")

    def has_arrived(self, name: str) -> bool:
        """Whether a task of this name is on disk, and too new for the last scan."""
        if self._models is None or name in self.tasks or name in self.damaged:
            return False
        is_plain = name.replace("_", "").replace("-", "").isalnum()
        return is_plain and os.access(f"{self._models}/{name}", os.F_OK)

    async def run(
        self, task: ServedTask, work: Callable[[Classifier], Result], size: float
    ) -> Result:
        """Do `work` on about `size` bytes of input, off the event loop unless it is quick."""
        classifier = task.classifier
        if classifier is None or not task.ready:
            classifier = await self.prepare(task)
        if task.info.encoder is not None:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._encoder_threads, work, classifier)
        if size > _QUICK_BYTES:
            return await asyncio.to_thread(work, classifier)
        return work(classifier)

    async def prepare(self, task: ServedTask) -> Classifier:
        """Load a task and its encoder, which may mean a download."""
        async with task.loading:
            if task.classifier is None:
                try:
                    task.classifier = await asyncio.to_thread(self._load, task.name, task.folder)
                except (UserError, OSError) as error:
                    raise Refusal(409, f"Task {task.name!r} cannot be loaded: {error}") from None
                task.info = task.classifier.info
            if not task.ready:
                started = time.perf_counter()
                try:
                    await asyncio.to_thread(task.classifier.warm_up)
                except (UserError, OSError) as error:
                    raise Refusal(503, f"Task {task.name!r} lacks its encoder: {error}") from None
                seconds = time.perf_counter() - started
                self.encoder_load_seconds = max(self.encoder_load_seconds, seconds)
                task.ready = True
        return task.classifier

    def close(self) -> None:
        self._encoder_threads.shutdown(wait=False, cancel_futures=True)

    def _scan(self, models: Path) -> tuple[dict[str, ServedTask], dict[str, str]]:
        tasks, damaged = {}, {}
        try:
            folders = find_tasks(models)
        except (UserError, OSError):  # The folder itself is being replaced.
            folders = {}
        for name, folder in folders.items():
            try:
                tasks[name] = self._newest(name, folder)
            except (UserError, OSError) as error:
                damaged[name] = str(error)
                if self.damaged.get(name) != damaged[name]:
                    self._metrics.loads(name, "failed").inc()
                    _log.warning("Task %r was not loaded: %s", name, printable(str(error)))
                if name in self.tasks:
                    tasks[name] = self.tasks[name]
        for name, old in self.tasks.items():
            if old.shipped or folders.get(name) == old.folder:
                old.missing_since = None
                continue
            old.missing_since = old.missing_since or time.monotonic()
            if time.monotonic() - old.missing_since < GRACE_SECONDS:
                tasks[name] = old
        return tasks, damaged

    def _newest(self, name: str, folder: Path) -> ServedTask:
        old, now = self.tasks.get(name), stamp(folder)
        if old is not None and old.folder == folder and old.stamp == now:
            return old
        task = ServedTask(name, folder, now, read_info(folder))
        in_use = old is not None and old.classifier is not None
        if in_use or not (task.shipped or task.info.encoder):
            task.classifier = self._load(name, folder)
            task.info = task.classifier.info
            task.ready = task.info.encoder is None
        return task

    def _load(self, name: str, folder: Path) -> Classifier:
        classifier = Classifier.load(folder)
        self._metrics.loads(name, "loaded").inc()
        return classifier
