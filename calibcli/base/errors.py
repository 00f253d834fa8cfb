"""What can go wrong that is not a bug."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from calibcli.base.spelling import Setting, to_type


class Place(NamedTuple):
    """A file, and optionally a line of it (or a row, in formats that have no lines)."""

    source: str
    number: int | None = None
    unit: str = "line"

    def __str__(self) -> str:
        return self.source if self.number is None else f"{self.source}, {self.unit} {self.number}"


class UsageError(ValueError):
    """An option, metric name or rule makes no sense, whatever the data."""


def demand(holds: bool, rule: str) -> None:
    if not holds:
        raise UsageError(f"{rule}.")


class Remedy(NamedTuple):
    """Options that get past an error. The command line and Python each word them in their way.

    >>> print(Remedy("If it is no label", [("--missing", "not sure"), ("--drop-missing",)]))
    If it is no label, add --missing 'not sure' --drop-missing.
    """

    when: str
    add: Sequence[Setting]
    # What the added ones replace. A flag alone stands for all its values.
    drop: Sequence[Setting] = ()
    # False if a value is a placeholder, such as NAME.
    is_complete: bool = True

    def __str__(self) -> str:
        words = to_type(*self.add)
        # A column's default name is dropped too, though it is seldom typed.
        replaces = any(setting[1:] != (setting[0].removeprefix("--"),) for setting in self.drop)
        return f"{self.when}, {'use' if replaces else 'add'} {words}."


class InputError(ValueError):
    """The data are missing or unusable. `code` names the kind of fault.

    The likeliest of the `remedies` comes first. `table` describes the file's columns.
    """

    def __init__(
        self,
        code: str,
        problem: str,
        place: Place,
        column: str | None = None,
        remedies: Sequence[Remedy] = (),
        table: Sequence[str] = (),
    ) -> None:
        super().__init__(code, problem, place, column, remedies, table)
        self.code, self.problem, self.place, self.column = code, problem, place, column
        self.remedies, self.table = remedies, table

    @property
    def lines(self) -> list[str]:
        """The message as a terminal shows it."""
        column = "" if self.column is None else f', column "{self.column}"'
        fault, advice = f"{self.place}{column}: {self.problem}", list(map(str, self.remedies))
        if not self.table:
            return [" ".join([fault, *advice])]
        return [f"{fault} Its first rows hold:", *(f"  {line}" for line in self.table), *advice]

    def __str__(self) -> str:
        return " ".join(
            re.sub("  +", " ", f"{line.strip()};") if line[:2] == "  " else line
            for line in self.lines
        )

    def reword(self, problem: str) -> None:
        """Replaces the problem and its remedies by this one text."""
        self.problem, self.remedies = problem, ()
        self.args = (self.code, problem, self.place, self.column)


class NotPredictionsError(InputError):
    """A file holds a result that calibcli wrote. `compare` makes a baseline of its `content`."""

    content = b""


class RunError(Exception):
    """The machine let the run down: a result cannot be written, or a worker was killed."""


class UnfitOptionError(Exception):
    """An option does not suit these scores. Raised with a code and the problem."""


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Names the file, which the core does not know."""
    try:
        yield
    except UnfitOptionError as error:
        code, problem = error.args
        raise InputError(code, problem, Place(source)) from None


def read_bytes(path: str, most: int = -1) -> bytes:
    """Reads a small file that holds no predictions, such as a config or a map."""
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}."
        raise InputError("missing_file", problem, Place(path)) from None
