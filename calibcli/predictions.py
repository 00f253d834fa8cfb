"""One model's rows, validated: what the reader hands to the core."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from calibcli.notes import Note
from calibcli.settings import Scale

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Selection = Mask | Integers
# A part of the rows: (by, group), both None for all of them.
Key = tuple[str | None, str | None]
OVERALL: Key = (None, None)
# Stands for a class: the event is that the most probable class was right.
TOP = "(top)"


class Grouping(NamedTuple):
    """A text column: its distinct values in display order, and each row's index into them."""

    values: tuple[str, ...]
    codes: NDArray[np.uint16]
    # Bands and periods rise, apart from the empty value, which comes last.
    ordered: bool = False
    # For periods: by value, the moment at which it begins.
    starts: Mapping[str, datetime] = {}

    def take(self, rows: Selection) -> "Grouping":
        return self._replace(codes=self.codes[rows])

    def present(self) -> list[str]:
        return [self.values[code] for code in np.flatnonzero(np.bincount(self.codes))]

    def members(self) -> Iterator[tuple[str, Integers]]:
        """Each value that occurs, with its rows."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.bincount(self.codes, minlength=len(self.values)).cumsum()
        for value, rows in zip(self.values, np.split(order, ends[:-1]), strict=True):
            if len(rows):
                yield value, rows


class Predictions(Struct, frozen=True, kw_only=True, eq=False):
    """Complete rows with finite scores. `scale` is None if the scores only rank."""

    model: str
    source: str
    labels: Mask
    scores: Floats
    scale: Scale | None
    # With more than two classes: the one that is the event here, or TOP.
    outcome_class: str | None = None
    counts: Integers | None = None
    weights: Floats | None = None
    # Rows of one cluster share a code. Codes start at 0, but some may not occur.
    clusters: Integers | None = None
    follow_up: Floats | None = None
    # Follow-up ended in the competing event; `labels` is false there.
    competing: Mask | None = None
    groups: Mapping[str, Grouping] = {}
    dropped: Counter[Key] = field(default_factory=Counter)
    notes: tuple[Note, ...] = ()
    # The share of the rows whose id is not theirs alone, unless there are clusters.
    repeated_ids: float = 0
    # The names of all the columns in the file.
    header: Sequence[str] = ()

    def subgroup(self, rows: Selection) -> "Predictions":
        """These rows of every column, with no groups of their own."""
        columns: dict[str, Any] = {
            name: values[rows]
            for name, values in asdict(self).items()
            if isinstance(values, np.ndarray)
        }
        return replace(self, groups={}, **columns)
