"""Ordered maps over threads and processes."""

import gc
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import Any, TypeVar

from calibcli.base.errors import RunError

T = TypeVar("T")
R = TypeVar("R")

MOST_WORKERS = 8
_KILLED = (
    "a worker process was killed, most likely for lack of memory. Allow more memory, or give "
    "fewer files or groups at a time."
)
# Only the command line allows them: from Python, a worker would run the caller's script again.
_spawning = ContextVar("spawning", default=False)


def workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def can_spawn() -> bool:
    return _spawning.get() and workers() > 1


@contextmanager
def spawning(*, allowed: bool) -> Iterator[None]:
    token = _spawning.set(allowed)
    try:
        yield
    finally:
        _spawning.reset(token)


def tune_memory() -> None:
    """Sets how memory is allocated. Only our own process may, never a Python caller's."""
    # Arrow's own allocator rounds every column up to huge pages, which doubles a wide table.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports and results make many objects and no garbage.
    gc.set_threshold(200_000)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
    # chunk's temporaries are fresh pages, whose faults cost a tenth of a large run.
    bytes(30 << 20)


def thread_map(function: Callable[[T], R], items: Iterable[T], *, least: int = 2) -> Iterator[R]:
    """Maps in threads, drawing only a few items ahead so that a stream stays out of memory.

    Fewer than `least` items are not worth a thread.
    """
    items = iter(items)
    first = list(islice(items, least))
    if len(first) < least:
        yield from map(function, first)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers()) as executor:
        running = deque(executor.submit(copy_context().run, function, item) for item in first)
        for item in items:
            running.append(executor.submit(copy_context().run, function, item))
            if len(running) > 2 * workers():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def process_map(function: Callable[[T], R], items: Iterable[T], *, batch: int = 1) -> Iterator[R]:
    """Maps in processes, for work that holds the interpreter lock. Arguments must pickle.

    Items travel `batch` at a time. Whenever the workers have enough to do, this process takes the
    next batch itself, which spares one start-up and the pickling of its share.
    """
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    helpers, items = max(workers() - 1, 1), iter(items)
    # Forking is unsafe once Arrow or the progress bar has started a thread.
    executor = ProcessPoolExecutor(helpers, multiprocessing.get_context("spawn"), _follow_parent)
    # At once, since a call may change what the function holds.
    pickled, room = pickle.dumps(function), helpers
    running: deque[Future[list[R]]] = deque()
    try:
        while some := list(islice(items, batch)):
            if sum(not one.done() for one in running) < room:
                with _ctrl_c_held_back():
                    running.append(executor.submit(_each, pickled, some))
            else:
                running.append(Future())
                with spawning(allowed=False):
                    running[-1].set_result(list(map(function, some)))
                # From now on a worker has its next batch waiting.
                room = 2 * helpers
            while running and running[0].done():
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    except BaseException as error:
        for child in multiprocessing.active_children():
            child.terminate()
        if isinstance(error, BrokenExecutor):
            raise RunError(_KILLED) from None
        raise
    finally:
        executor.shutdown(cancel_futures=True)


def _each(pickled_function: bytes, items: Sequence[Any]) -> list[Any]:
    return list(map(pickle.loads(pickled_function), items))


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
