"""Ordered maps over threads and processes."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from calibcli.errors import WorkerKilledError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

MOST_WORKERS = 8


def workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def tune_memory() -> None:
    """For a process of our own."""
    # Imports and results make many objects and no garbage.
    gc.set_threshold(200_000)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
    # chunk's temporaries are fresh pages, whose faults cost a tenth of a large run.
    bytes(30 << 20)


def thread_map(function: Callable[[T], R], items: Iterable[T], *, least: int = 2) -> Iterator[R]:
    """Like `map`, drawing only a few items ahead so that a stream stays out of memory.

    Fewer than `least` items are not worth a thread.
    """
    items = iter(items)
    first = list(islice(items, least))
    if len(first) < least:
        yield from map(function, first)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers()) as executor:
        yield from _in_order(lambda item: executor.submit(function, item), chain(first, items))


def _in_order(submit: Callable[[T], "Future[R]"], items: Iterator[T]) -> Iterator[R]:
    running = deque(map(submit, islice(items, 2 * workers())))
    for item in items:
        running.append(submit(item))
        yield running.popleft().result()
    while running:
        yield running.popleft().result()


def process_map(
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    batch: int = 1,
) -> Iterator[R]:
    """Like `thread_map`, for work that holds the interpreter lock. Arguments must pickle.

    Items travel `batch` at a time.
    """
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Forking is unsafe once Arrow or the progress bar has started a thread.
    executor = ProcessPoolExecutor(
        workers(), multiprocessing.get_context("spawn"), initializer=_follow_parent
    )

    def submit(some: list[T]) -> "Future[list[R]]":
        with _ctrl_c_held_back():
            return executor.submit(_each, function, some)

    items = iter(items)
    batches = iter(lambda: list(islice(items, batch)), [])
    try:
        for results in _in_order(submit, batches):
            yield from results
    except BaseException as error:
        for child in multiprocessing.active_children():
            child.terminate()
        if isinstance(error, BrokenExecutor):
            raise WorkerKilledError from None
        raise
    finally:
        executor.shutdown(cancel_futures=True)


def _each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(function, items))


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers started meanwhile inherit this, and so cannot be interrupted as they import."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it however that dies."""
    import multiprocessing
    import threading

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
