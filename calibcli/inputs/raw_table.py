"""What every file format hands to the reader: column names, and cells not yet checked.

A `RawTable` comes in `Piece`s, so that a large file is never whole in memory. Parsing a piece, in
any thread, gives a `Batch` of Arrow columns.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.inputs.arrays import from_numpy
from calibcli.stats.cases import Integers

# By column position: the type to aim for. A format may deliver any other.
WantedTypes = Mapping[int, pa.DataType]
NUMBER = pa.float64()
TEXT = pa.large_binary()
# More lines than any file has.
_FILE_SPAN = 1 << 40


class RowPlaces(NamedTuple):
    """The lines of a batch's rows: consecutive from `first`, or at `offsets` from it.

    If the batch was merged from several `files`, each has a span of the numbers to itself.
    """

    source: str
    first: int
    offsets: Integers | None = None
    unit: str = "line"
    files: tuple[str, ...] = ()

    def of(self, row: int) -> Place:
        offset = row if self.offsets is None else self.offsets[row]
        file, number = divmod(self.first + int(offset), _FILE_SPAN)
        return Place(self.files[file] if self.files else self.source, number, self.unit)

    def numbers(self, rows: int) -> Integers:
        """The number of the line of each of so many rows."""
        return self.first + (np.arange(rows) if self.offsets is None else self.offsets)

    def take(self, rows: Integers) -> "RowPlaces":
        return self._replace(offsets=rows if self.offsets is None else self.offsets[rows])


class Locator:
    """Finds the line of a row of `source` once its batch is gone."""

    def __init__(self, source: str) -> None:
        self.source, self.size = source, 0
        self._starts: list[int] = []
        self._places: list[RowPlaces] = []

    def add(self, rows: int, places: RowPlaces) -> None:
        self._starts.append(self.size)
        self._places.append(places)
        self.size += rows

    def of(self, row: int | np.intp) -> Place:
        batch = bisect_right(self._starts, row) - 1
        return self._places[batch].of(int(row) - self._starts[batch])


class Batch(NamedTuple):
    columns: Mapping[int, pa.Array]
    places: RowPlaces

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: Integers, positions: Sequence[int]) -> "Batch":
        """These rows, which are in order, with at least the columns at these positions."""
        if len(rows) == self.size:
            return self
        chosen = from_numpy(rows)
        return Batch(
            {at: self.columns[at].take(chosen) for at in positions}, self.places.take(rows)
        )


def merged_places(batches: Sequence[Batch]) -> RowPlaces:
    """The places of the rows of all these batches, none of which is merged already."""
    files = dict.fromkeys(batch.places.source for batch in batches)
    starts = {file: at * _FILE_SPAN for at, file in enumerate(files)}
    numbers = [starts[one.places.source] + one.places.numbers(one.size) for one in batches]
    return batches[0].places._replace(first=0, offsets=np.concatenate(numbers), files=tuple(files))


class Piece(NamedTuple):
    """A stretch of a table, safe to parse in a thread. `rows` may count blank rows too."""

    rows: int
    parse: Callable[[WantedTypes], Batch]
    # If the format has types: the same rows with every column in its own type, to be copied.
    stored: Callable[[], pa.Table] | None = None


class TitleRow(NamedTuple):
    """A row above the header."""

    cells: list[str]
    place: Place


class RawTable(NamedTuple):
    names: list[str]
    pieces: Iterator[Piece]
    notes: tuple[Note, ...] = ()
    titles: Sequence[TitleRow] = ()
    # Whether the first column may hold text, such as the caption of a totals row.
    starts_with_text: bool = True


class CellError(Exception):
    """A bad cell, by its row in the batch; the caller knows the file and the column."""

    def __init__(
        self, row: int, problem: str, code: str | None = None, remedies: Sequence[Remedy] = ()
    ) -> None:
        self.remedies = remedies
        self.row, self.problem, self.code = int(row), problem, code
        # If the reader knows the column only as one of a set.
        self.column: str | None = None

    def at(self, place: Place, column: str, code: str) -> InputError:
        """The error at this place, with this `column` and `code` unless it has its own."""
        column, code = self.column or column, self.code or code
        return InputError(code, self.problem, place, column, self.remedies)


@contextmanager
def reading(kind: str, source: str) -> Iterator[None]:
    """Libraries meet damaged bytes with exceptions of every type."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except BaseException as error:
        # A library written in Rust may panic, which is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = " ".join(str(error).split())[:120] or type(error).__name__
        problem = f"cannot be read as {kind} ({reason}). It may be truncated or damaged."
        raise InputError("damaged_file", problem, Place(source)) from None
