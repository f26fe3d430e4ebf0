"""Work in Python that is spread over the cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

MOST_PROCESSES = 8
_jobs: list[Callable[[], Any]] = []  # Filled only in a worker.


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(jobs: Sequence[Callable[[], Any]]) -> None:
    _jobs.extend(jobs)
    gc.freeze()  # Searching the parent's objects for garbage would copy their memory.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _run(number: int) -> Any:
    return _jobs[number]()


def run_all(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The jobs' results, in order. Workers are forked, so only the results need to be pickled."""
    # A fork would inherit the locks that other threads hold, and a daemon may have no children.
    can_fork = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    processes = min(len(jobs), cores, MOST_PROCESSES)
    if processes < 2 or not can_fork:
        return [job() for job in jobs]
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(processes, context, _start_worker, (jobs,)) as pool:
        return list(pool.map(_run, range(len(jobs))))
