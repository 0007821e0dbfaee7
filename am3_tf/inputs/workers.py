"""Work on every core, in order, with a bounded amount in flight."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import TypeVar

from am3_tf.errors import UserError

A = TypeVar("A")
B = TypeVar("B")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_worker() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait([parent.sentinel])
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    # Spawned, because forking a process that has loaded TensorFlow is unsafe.
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), start_worker) as pool:
        try:
            yield pool
        except BrokenExecutor:
            raise UserError(
                "A worker was killed, perhaps for memory; free some and retry."
            ) from None


def in_order(pool: Executor, work: Callable[[A], B], jobs: Iterable[A], ahead: int) -> Iterator[B]:
    """Unlike `pool.map`, which takes every job at once."""
    pending: deque[Future[B]] = deque()
    for job in jobs:
        pending.append(pool.submit(work, job))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
