"""Results go to stdout, and everything else to stderr: messages, and the progress of long work."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from calibcli.base import progress
from calibcli.base.errors import InputError, RunError
from calibcli.base.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress
_QUIET_SECONDS = 0.6


def emit(chunks: Iterable[bytes]) -> None:
    if sys.stdout is None:
        raise RunError("stdout cannot be written: it is closed.")
    try:
        for chunk in chunks:
            # An unbuffered stream may take only a part.
            rest = memoryview(chunk)
            while rest:
                rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(f"stdout cannot be written: {error.strerror}.") from None


def emit_for_terminal(text: str) -> None:
    emit([text.encode(getattr(sys.stdout, "encoding", "utf-8"), errors="backslashreplace")])


def tell(message: str) -> None:
    """One line on stderr. If that is closed, the exit code must still be right."""
    tell_rendered(printable(message) + "\n")


def tell_error(error: Exception) -> None:
    first, *others = error.lines if isinstance(error, InputError) else [str(error)]
    for line in (f"error: {first}", *others, *getattr(error, "__notes__", ())):
        tell(line)


def tell_rendered(text: str) -> None:
    with suppress(OSError, AttributeError):
        sys.stderr.write(text)
        sys.stderr.flush()


class _Bars:
    def __init__(self) -> None:
        self.shown: Progress | None = None

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        started, done, bar = time.monotonic(), 0, None

        def advance(amount: int) -> None:
            nonlocal done, bar
            done += amount
            if time.monotonic() - started > _QUIET_SECONDS:
                self.shown = self.shown or _start()
                if bar is None:
                    bar = self.shown.add_task(printable(description), total=total)
                self.shown.update(bar, completed=done)

        try:
            yield advance
        finally:
            if self.shown and bar is not None:
                self.shown.remove_task(bar)


def _start() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bars.start()
    return bars


@contextmanager
def progress_bars() -> Iterator[None]:
    bars = _Bars()
    token = progress.display.set(bars.task if sys.stderr and sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.display.reset(token)
        if bars.shown:
            bars.shown.stop()
