"""Runs work in a process pool, with a progress bar on a terminal."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from threading import Thread
from typing import Any
lazy from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
lazy from multiprocessing import get_context, parent_process

lazy from rich.console import Console
lazy from rich.progress import track

from ulpspec.support.diagnostics import InputError

_MAX_PENDING_PER_WORKER = 4
"""The maximum number of queued stream items per worker."""
_STOP_SIGNAL = signal.SIGUSR1
"""Kills a worker, but only during a call: a partly sent result would deadlock the pool."""
_function: Callable[[Any], Any]
"""Workers inherit this by fork, so only items and results are pickled, and never the model."""


def get_core_count() -> int:
    """Return the number of CPU cores available to this process."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None
) -> Iterator[Iterator[Result]]:
    """Provide an iterator over the results of `function` on `items`, in order.

    An exception in the `with` block kills the workers. If `items` is an iterator, it is streamed:
    read only slightly ahead of the results. `workers` defaults to the core count.
    """
    workers, remaining_items = workers or get_core_count(), iter(items)
    initial_items = list(islice(remaining_items, workers if remaining_items is items else None))
    gc.freeze()  # the model never becomes garbage, and workers then share its pages
    if (workers := min(workers, len(initial_items))) <= 1:
        yield map(function, chain(initial_items, remaining_items))
        return

    def iterate_results() -> Iterator[Result]:
        for item in remaining_items:
            pending.append(pool.submit(_call_worker_function, item))
            while pending and (pending[0].done() or len(pending) > max_pending):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    context, max_pending = get_context("fork"), _MAX_PENDING_PER_WORKER * workers
    with ProcessPoolExecutor(workers, context, _initialize_worker, (function,)) as pool:
        try:
            pending = deque(pool.submit(_call_worker_function, item) for item in initial_items)
            yield iterate_results()
        except BrokenProcessPool:
            raise InputError("a worker was killed (out of memory?); no file changed") from None
        except BaseException:
            for pid in filter(None, (worker.pid for worker in context.active_children())):
                with suppress(ProcessLookupError):
                    os.kill(pid, _STOP_SIGNAL)
            raise


def track_progress[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Yield `items`, showing a progress bar if stderr is a terminal."""
    if sys.stderr.isatty():
        items = track(items, description, total, console=Console(stderr=True), transient=True)
    yield from items


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    """Make the worker ignore SIGINT and exit with its parent.

    An orphaned worker would hold the lock on the output directory.
    """
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [_STOP_SIGNAL])

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


def _call_worker_function(item: Any) -> Any:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [_STOP_SIGNAL])
    try:
        return _function(item)
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, [_STOP_SIGNAL])
