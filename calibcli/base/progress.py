"""Long loops report how far they are. Nothing shows unless a display is installed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: int | None) -> AbstractContextManager[Advance]:
    show = display.get()
    return nullcontext(lambda _: None) if show is None else show(description, total)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)
