"""Reads the unused columns that may hold weights or a split. No fault in them stops a run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.columns.texts import to_categories
from calibcli.inputs.raw_table import CellError

# The parts of a split, and any other value.
TRAINING, HELD_OUT, NEITHER = range(3)
# A split has no more values than this.
FEW_VALUES = 12


class UnusedCells:
    """Gathers what `read_unused` makes of each batch."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._batches: list[tuple[Mapping[str, NDArray[Any]], int]] = []

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        return {name.strip(): at for at, name in enumerate(header) if name.strip() in self.names}

    def add(self, columns: Mapping[str, NDArray[Any]], rows: int) -> None:
        self._batches.append((columns, rows))

    def whole(self) -> dict[str, NDArray[Any]]:
        """The columns that could be read throughout. One is blank in a part that lacks it."""
        whole = {}
        for name in sorted(self.names):
            blank = np.nan if is_named_as_weights(name) else np.int8(HELD_OUT)
            cells = [own.get(name, np.broadcast_to(blank, rows)) for own, rows in self._batches]
            if all(map(len, cells)):
                whole[name] = np.concatenate(cells)
        return whole


def is_named_as_weights(name: str) -> bool:
    """Or as their inverse."""
    return any(one.search(usual.words_of(name)) for one in (usual.WEIGHT, usual.SAMPLING_RATE))


def read_unused(name: str, cells: pa.Array) -> NDArray[Any]:
    """Each row's weight, or else its part of a split. Empty if the cells hold no such thing."""
    with suppress(CellError):
        if is_named_as_weights(name):
            return to_numbers(cells).values
        values, codes = to_categories(cells)
        if len(values) <= FEW_VALUES:
            return parts_of_a_split(name, values)[codes]
    return np.empty(0, np.int8)


def parts_of_a_split(name: str, values: Sequence[str]) -> NDArray[np.int8]:
    """
    >>> parts_of_a_split("split", ["Train", "val", "2024"]), parts_of_a_split("is_train", "10")
    (array([0, 1, 2], dtype=int8), array([0, 1], dtype=int8))
    """
    is_a_flag = usual.TRAINING_FLAG.search(usual.words_of(name))

    def part(value: str) -> int:
        words = usual.words_of(value)
        if usual.TRAINING.search(words) or (is_a_flag and label_key(value) in ("1", "true", "yes")):
            return TRAINING
        return HELD_OUT if is_a_flag or not words or usual.HELD_OUT.search(words) else NEITHER

    return np.array([part(value) for value in values], np.int8)
