"""A pool of warm workers, one busy on each core."""

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self, TypeVar

from engrain.sandbox.compiling import CompileCache
from engrain.sandbox.types import Dialogue, Environment, Executable, Job, Run, SandboxError
from engrain.sandbox.worker import Worker, WorkerDiedError
from engrain.support.parallel import in_background, usable_cores

T = TypeVar("T")

_ATTEMPTS = 3


class Sandbox:
    """Runs programs that nobody has vouched for. Threads may share one.

    With `confined=False` the limits still hold, but a program has all the user's rights.
    """

    def __init__(self, *, confined: bool = True) -> None:
        if not sys.platform.startswith("linux"):
            raise SandboxError("Programs run only on Linux: use Engrain in a container or in WSL.")
        self.cores = usable_cores()
        self._confined = confined
        self._free_cores = threading.Semaphore(self.cores)
        self._lock = threading.Lock()
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._closed = False
        self._compilers = CompileCache(
            lambda compiler, job: _despite_deaths(partial(self._start, compiler, job, {}))
        )
        self.build(Job(""))  # Refuse now, before anyone has paid for a program to run.

    def build(self, job: Job) -> Run | None:
        """Compile a program without running it. Gives the compiler's run if that fails."""
        with self._free_cores:
            compiled = self._compilers.compiled(job)
        return compiled if isinstance(compiled, Run) else None

    def run(self, job: Job) -> Run:
        """Run one program to its end."""
        with self._free_cores:
            return _despite_deaths(partial(self._run, job, {}))

    def attend(self, job: Job, channel: socket.socket) -> Run:
        """Run a program that the caller talks to, from another thread, through its descriptor 3.

        `channel` is closed when it ends. It is not run again if its worker dies.
        """
        with self._free_cores:
            try:
                return self._run_on(channel, job)
            except WorkerDiedError:
                raise SandboxError(
                    "A worker of the sandbox died: check that the machine has free memory."
                ) from None

    def converse(self, first: Job, second: Job) -> tuple[Run, Run]:
        """Run two programs, confined apart, that can talk through their descriptor 3."""

        def attempt() -> tuple[Run, Run]:
            one, other = socket.socketpair()
            return _together(
                partial(self._run_on, one, first), partial(self._run_on, other, second)
            )

        return self._in_turns(attempt, first, second)

    def interact(self, first: Job, second: Job) -> Dialogue:
        """Run two programs, confined apart, each with the other's output as its input."""

        def speak(job: Job, reading: int, writing: int, endings: list[int]) -> Run:
            with open(reading, "rb", buffering=0) as unread:
                try:
                    run = self._run(job, {0: reading, 1: writing})
                    endings.append(reading)
                finally:
                    os.close(writing)  # Only now can the other tell, so the order is certain.
                while unread.read(1 << 16):  # The other must not fail for lack of a listener.
                    pass
            return run

        def attempt() -> Dialogue:
            (first_reads, second_writes), (second_reads, first_writes) = os.pipe(), os.pipe()
            endings: list[int] = []
            runs = _together(
                partial(speak, first, first_reads, first_writes, endings),
                partial(speak, second, second_reads, second_writes, endings),
            )
            return Dialogue(*runs, second_ended_first=endings[0] == second_reads)

        return self._in_turns(attempt, first, second)

    def close(self) -> None:
        """End every worker and every program still running."""
        with self._lock:
            self._closed = True
            workers, self._workers = self._workers, set()
        for worker in workers:
            worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _in_turns(self, attempt: Callable[[], T], *jobs: Job) -> T:
        with self._free_cores:  # They take turns, so one core serves both.
            for job in jobs:  # Neither should spend its time waiting for the other's compiler.
                self._compilers.compiled(job)
            return _despite_deaths(attempt)

    def _run(self, job: Job, connected: dict[int, int]) -> Run:
        compiled = self._compilers.compiled(job)
        return compiled if isinstance(compiled, Run) else self._start(compiled, job, connected)

    def _run_on(self, channel: socket.socket, job: Job) -> Run:
        with channel:
            return self._run(job, {3: channel.fileno()})

    def _start(self, executable: Executable, job: Job, connected: dict[int, int]) -> Run:
        with self._worker(job.environment) as worker:
            return worker.run(executable, job, connected)

    @contextmanager
    def _worker(self, environment: Environment | None) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise SandboxError("This sandbox is closed: open a new one.")
            fitting = (each for each in reversed(self._idle) if each.environment == environment)
            if worker := next(fitting, None):
                self._idle.remove(worker)
            worker = worker or Worker(self._confined, environment)
            self._workers.add(worker)
        try:
            yield worker
        except BaseException as error:  # Its next reply might belong to this job.
            with self._lock:
                # What killed one worker has probably killed the idle ones too.
                lost = [worker, *self._idle] if isinstance(error, WorkerDiedError) else [worker]
                self._idle = [idle for idle in self._idle if idle not in lost]
                self._workers.difference_update(lost)
            for each in lost:
                each.close()
            raise
        with self._lock:
            self._idle.append(worker)


def _together(one: Callable[[], Run], other: Callable[[], Run]) -> tuple[Run, Run]:
    elsewhere = in_background(other)
    return one(), elsewhere.result()


def _despite_deaths(attempt: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS):
        try:
            return attempt()
        except WorkerDiedError:
            continue
    raise SandboxError("The sandbox's workers keep dying: check that the machine has free memory.")
