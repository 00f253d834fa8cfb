"""The one place where trouble becomes an exit code."""

import errno
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from calibcli.base.errors import InputError, RunError, UsageError
from calibcli.cli.console import tell, tell_error

OF_STATUS = {"ok": 0, "pass": 0, "fail": 1, "error": 3}
WRONG_USAGE, UNUSABLE, BUG = 2, 3, 4
HELP = """\b
Exit codes:
  0  done, and every check passed
  1  a check failed, and nothing else went wrong
  2  wrong usage
  3  an input is unusable, an output cannot be written, or memory ran out
  4  a bug in calibcli
"""

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# How Python and the dynamic loader put it when memory is short.
_OUT_OF_MEMORY = ("can't start new thread", "failed to map segment", "Cannot allocate memory")
_INSIST_SECONDS = 0.2
_received: list[int] = []


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal raises SystemExit, so that workers and draft files are cleared away."""

    def unwind(number: int, _: object) -> None:
        _received.append(number)
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, insist)
            signal.setitimer(signal.ITIMER_REAL, _INSIST_SECONDS, _INSIST_SECONDS)
        raise SystemExit(128 + number)

    def insist(*_: object) -> None:
        # Python discards an exception that strikes in a finalizer, as some do during imports.
        if sys.exception() is None:
            raise SystemExit(128 + _received[0])

    for number in (getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    try:
        yield
    finally:
        if _received and sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)


@contextmanager
def trouble_as_exit_code() -> Iterator[None]:
    """Click and Python both exit with 1 on trouble, which here means a failed check."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        raise click.exceptions.Exit(_explain(error)) from None


def _explain(error: BaseException) -> int:
    # An extension module that is interrupted while it loads raises an error of its own.
    if _received:
        return 128 + _received[0]
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return 130
    if isinstance(error, BrokenPipeError):
        return 141
    if isinstance(error, click.UsageError):
        shown = io.StringIO()
        error.show(shown)
        _tell_lines(shown.getvalue())
        return WRONG_USAGE
    if isinstance(error, UsageError | InputError | RunError):
        tell_error(error)
        return WRONG_USAGE if isinstance(error, UsageError) else UNUSABLE
    if _is_out_of_memory(error):
        tell("error: out of memory. Allow more, or aggregate the rows and use --count.")
        return UNUSABLE
    if isinstance(error, OSError) and error.errno:
        tell(f"error: the system refused to read or write: {error.strerror}.")
        return UNUSABLE
    import traceback

    _tell_lines("".join(traceback.format_exception(error)))
    tell("This is a bug in calibcli, not in your data. Please report it with the lines above.")
    return BUG


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    return any(phrase in str(error) for phrase in _OUT_OF_MEMORY)


def _tell_lines(text: str) -> None:
    for line in text.splitlines():
        tell(line)
