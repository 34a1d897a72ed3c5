"""The one parallel map."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_A_WORKER = 8  # Enough that one slow item does not leave the other workers idle.


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    *,
    threads: bool = False,
    ray: str | None = None,
    ordered: bool = True,
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, working on several at once.

    The work goes to new processes, so `function`, items and results must pickle, and a script must
    guard its top level with `if __name__ == "__main__"`. Use `threads` for work that waits. One
    worker means this thread. With `ray`, the address of a Ray cluster, it goes there instead, to
    machines that may share no disk with this one. Results come in the items' order or, if not
    `ordered`, as they are ready. An error, or leaving the loop, drops the remaining work: processes
    end at once, and threads after their present item or with the program.
    """
    if ray:
        from engrain.support.cluster import on_cluster

        with on_cluster(function, ray, waits=threads) as (remote, cores):
            yield from parallel_map(remote, items, workers or cores, threads=True, ordered=ordered)
        return
    workers = usable_cores() if workers is None else workers
    if workers == 1:
        yield from map(function, items)
        return
    with _Threads(workers) if threads else _processes(workers) as pool:
        yield from _collect(pool, function, items, workers, ordered)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Start `work` on a thread that does not keep the program from ending."""
    future: Future[Result] = Future()
    threading.Thread(target=copy_context().run, args=(_settle, future, work), daemon=True).start()
    return future


def _collect(
    pool: Executor,
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    ordered: bool,
) -> Iterator[Result]:
    waiting, most = iter(items), workers * _QUEUED_A_WORKER if ordered else workers
    running: deque[Future[Result]] = deque()
    while True:
        running.extend(pool.submit(function, item) for item in islice(waiting, most - len(running)))
        if not running:
            return
        due = running[0] if ordered else next(as_completed(running))
        running.remove(due)
        yield due.result()


class _Threads(Executor):
    """The standard pool joins its threads at exit, so a stalled call would hold up Ctrl-C."""

    def __init__(self, workers: int) -> None:
        if workers < 1:
            raise ValueError("workers must be at least 1")
        self._most, self._started, self._closed = workers, 0, False
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.put(partial(copy_context().run, _settle, future, partial(fn, *args, **kwargs)))
        if self._started < self._most:
            self._started += 1
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        for _ in range(self._started):
            self._queue.put(None)

    def _work(self) -> None:
        while (job := self._queue.get()) and not self._closed:
            job()


def _settle(future: Future[Result], work: Callable[[], Result]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


@contextmanager
def _processes(workers: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")  # Forking a process with threads can deadlock.
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, ProcessPoolExecutor(workers, context, _tie_to, (lifeline,)) as pool:
        try:
            yield pool
        except BaseException:
            held.close()
            raise


def _tie_to(lifeline: Any) -> None:
    """End this worker when the parent lets go, even by being killed. Ctrl-C is the parent's."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
