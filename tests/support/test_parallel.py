import itertools
import math
import multiprocessing
import os
import threading
import time

import pytest

from engrain.support.parallel import parallel_map


@pytest.mark.parametrize(("workers", "threads"), [(1, False), (2, False), (3, True)])
def test_results_keep_their_order(workers, threads):
    results = parallel_map(math.factorial, range(40), workers, threads=threads)
    assert list(results) == [math.factorial(n) for n in range(40)]


def test_threads_run_at_once():
    barrier = threading.Barrier(3, timeout=60)
    assert sorted(parallel_map(lambda _: barrier.wait(), range(3), 3, threads=True)) == [0, 1, 2]


def test_items_are_taken_only_as_needed():
    results = parallel_map(abs, itertools.count(), 2, threads=True)
    assert list(itertools.islice(results, 3)) == [0, 1, 2]


@pytest.mark.slow
def test_an_error_ends_the_workers_without_waiting_for_their_work():
    before = set(multiprocessing.active_children())
    with pytest.raises(ValueError, match="non-negative"):
        list(parallel_map(time.sleep, [-1, 3600, 3600], 2))
    assert set(multiprocessing.active_children()) == before


@pytest.mark.slow
def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(RuntimeError, match="terminated abruptly"):
        list(parallel_map(os._exit, [1, 1], 2))
