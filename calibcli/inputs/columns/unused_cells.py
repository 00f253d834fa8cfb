"""Reads the unused columns that may put the others in doubt. No fault in them stops a run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.columns.texts import Categories, to_categories
from calibcli.inputs.raw_table import CellError
from calibcli.stats.cases import Floats, Grouping, Integers

# A split has no more values than this, and a long table seldom more models.
FEW_VALUES = 50
# One batch of a column. None if it holds neither weights nor few values.
Cells = Floats | Categories | None


class Unused(NamedTuple):
    """By name: the columns that could be weights, and those that could part the rows."""

    weights: Mapping[str, Floats] = {}
    groups: Mapping[str, Grouping] = {}

    def take(self, rows: Integers) -> "Unused":
        weights = {name: own[rows] for name, own in self.weights.items()}
        return Unused(weights, {name: own.take(rows) for name, own in self.groups.items()})

    def beside(self, other: "Unused") -> "Unused":
        return Unused({**other.weights, **self.weights}, {**other.groups, **self.groups})


def read_unused(name: str, cells: pa.Array) -> Cells:
    with suppress(CellError):
        if usual.names_weights(name):
            return to_numbers(cells).values
        values, codes = to_categories(cells)
        if len(values) <= FEW_VALUES:
            return Categories(values, codes.astype(np.uint8))
    return None


class UnusedCells:
    """Gathers the batches. A column is blank in a part that lacks it."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._batches: list[tuple[Mapping[str, Cells], int]] = []

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        return {name.strip(): at for at, name in enumerate(header) if name.strip() in self.names}

    def add(self, columns: Mapping[str, Cells], keys: Mapping[str, str], rows: int) -> None:
        """`keys` are those of the file's `key=value` folders that were not read as columns."""
        of_keys = {key: _constant(keys[key], rows) for key in filter(usual.names_a_part, keys)}
        self.names.update(of_keys)
        self._batches.append(({**of_keys, **columns}, rows))

    def whole(self) -> Unused:
        weights, groups = {}, {}
        for name in sorted(self.names):
            is_number = usual.names_weights(name)
            batches = [
                own.get(name, np.broadcast_to(np.nan, rows) if is_number else _constant("", rows))
                for own, rows in self._batches
            ]
            numbers = [one for one in batches if isinstance(one, np.ndarray)]
            texts = [one for one in batches if isinstance(one, Categories)]
            values = sorted({value for one in texts for value in one.values})
            if len(numbers) == len(batches):
                weights[name] = np.concatenate(numbers)
            elif len(texts) == len(batches) and len(values) <= FEW_VALUES:
                codes = [np.searchsorted(values, own).astype(np.uint16)[at] for own, at in texts]
                groups[name] = Grouping(tuple(values), np.concatenate(codes))
        return Unused(weights, groups)


def _constant(value: str, rows: int) -> Categories:
    return Categories([value], np.broadcast_to(np.uint8(0), rows))
