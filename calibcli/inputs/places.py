"""Remembers the line that each row came from, so that an error can name it."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from calibcli.cases import Integers
from calibcli.errors import Place


class RowPlaces(NamedTuple):
    """Where the rows of a batch stand: consecutively from `first`, or at `offsets` from it."""

    source: str
    first: int
    offsets: Integers | None = None
    unit: str = "line"

    def of(self, row: int) -> Place:
        offset = row if self.offsets is None else self.offsets[row]
        return Place(self.source, self.first + int(offset), self.unit)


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
