"""What every column is gathered by, batch by batch, and the one form that it then takes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.inputs.arrays import places_in
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.texts import Categories, to_categories
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import TEXT, Locator, RowPlaces
from calibcli.inputs.roles import Role
from calibcli.stats.cases import UNKNOWN, Integers, Mask


class CaseColumn(NamedTuple):
    """Numbers, with NaN for a gap, or codes, with UNKNOWN.

    Codes that differ from file to file come with the `texts` that they index.
    """

    values: NDArray[Any]
    texts: pa.Array | None = None
    # As in `Grouping`.
    ordered: bool = False
    starts: Mapping[str, datetime] = {}
    zone: tzinfo | None = None
    # Of classes: each text as it was first written.
    spellings: Mapping[str, str] = {}

    def take(self, rows: Integers) -> "CaseColumn":
        return self._replace(values=self.values[rows])

    def merged_with(self, other: "CaseColumn") -> tuple["CaseColumn", Mask]:
        """One column from those of two files, and the rows on which they disagree.

        A gap in either file is no disagreement, but leaves the row incomplete.
        """
        theirs, gaps = other.values, gaps_in(other.values)
        if other.texts is not None and len(other.texts):
            theirs = places_in(other.texts, self.texts).take(theirs)
        merged, differs = self, self.values != theirs
        if gaps is not None:
            merged = self._replace(values=np.where(gaps, other.values, self.values))
        incomplete = gaps_in(merged.values)
        return merged, differs if incomplete is None else differs & ~incomplete


def gaps_in(values: NDArray[Any]) -> Mask | None:
    """The rows that have no value, or None, which spares a mask for a complete column."""
    least = values.min(initial=0)
    if values.dtype.kind == "f":
        return np.isnan(values) if np.isnan(least) else None
    return np.equal(values, UNKNOWN) if least < 0 else None


class Slot(NamedTuple):
    """A wanted column where the first part of a source has it, and under its name there."""

    role: Role
    name: str
    found: Found
    header: Names
    options: ReadOptions
    locator: Locator
    # The values of --missing that labels have, here or in another file. All columns share it.
    label_gaps: set[str]


class Collector(ABC):
    # What a format that stores only text should parse the cells as.
    cell_type: pa.DataType = TEXT

    def __init__(self, slot: Slot) -> None:
        self.slot, self.name, self.role, self.options = slot, slot.name, slot.role, slot.options
        self.notes: list[Note] = []

    @abstractmethod
    def convert(self, cells: pa.Array) -> Any:
        """The values of one batch. Runs in a worker thread, so it must change nothing."""

    @abstractmethod
    def add(self, values: Any, places: RowPlaces, /) -> None:
        """Takes what `convert` gave, in the order of the file."""

    def finish(self) -> CaseColumn | None:
        """The whole column, checked, if it has a single value for each row."""
        return None

    def fault(
        self, code: str, problem: str, row: np.intp | None = None, remedies: Sequence[Remedy] = ()
    ) -> InputError:
        """An error about the whole column, or about one of its rows."""
        locator = self.slot.locator
        place = Place(locator.source) if row is None else locator.of(row)
        return InputError(code, problem, place, self.name, remedies)


class GrowingArray:
    """An array that grows. Room that is never written to takes no memory."""

    def __init__(self, dtype: type) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self._used = 0

    def append(self, values: NDArray[Any]) -> None:
        stop = self._used + len(values)
        if stop > len(self._room):
            filled = self.filled()
            # The first batch may be the only one, in each of a thousand columns.
            growth = 1 if not self._used else 8 if stop < 1 << 24 else 2
            self._room = np.empty(stop * growth, filled.dtype)
            self._room[: self._used] = filled
        self._room[self._used : stop] = values
        self._used = stop

    def filled(self) -> NDArray[Any]:
        return self._room[: self._used]


class CategoryCollector(Collector):
    """Gives each distinct key a code, in order of appearance."""

    dtype: type

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.codes: dict[str, int] = {}
        self._rows = GrowingArray(self.dtype)

    def convert(self, cells: pa.Array) -> Categories:
        return to_categories(cells)

    def add(self, categories: Categories, places: RowPlaces) -> None:
        keys = [self._key(value) for value in categories.values]
        table = [UNKNOWN if k is None else self.codes.setdefault(k, len(self.codes)) for k in keys]
        self._check(categories, table, places)
        is_as_numbered = table == list(range(len(table)))
        codes = categories.codes
        self._rows.append(codes if is_as_numbered else np.array(table, self.dtype).take(codes))

    def _key(self, text: str) -> str | None:
        """Texts with one key share a code. None marks a missing value."""
        return text

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        """Refuses a batch that brings too many keys. `table` has the code of each category."""
