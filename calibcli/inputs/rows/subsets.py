"""Notices a sample that is called separate, but is the baseline's with rows left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.inputs.arrays import places_in
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import Integers

# Of the candidate: the first rows that are looked up, and how many must have each of two labels.
_LOOKED_UP, _TELLING = 1000, 10


class Sample(NamedTuple):
    """The number of a source's rows, and the ids and labels of the first."""

    size: int
    ids: pa.Array
    labels: Integers

    @classmethod
    def of(cls, rows: Rows) -> "Sample | None":
        if rows.first_ids is None or rows.labels is None or rows.origins is not None:
            return None
        ids = rows.first_ids.cast(pa.large_binary())
        return cls(rows.size, ids, rows.labels[: len(ids)].astype(np.int64))


def on_a_subset(own: Sample, baseline: Sample) -> Iterator[Note]:
    """Row numbers recur in separate samples too, but not with the same labels."""
    lacking, labels = baseline.size - own.size, own.labels[:_LOOKED_UP]
    if not is_much(lacking, of=baseline.size):
        return
    places = places_in(own.ids[:_LOOKED_UP], baseline.ids)
    are_the_same = (places >= 0).all() and (baseline.labels[places] == labels).all()
    if are_the_same and np.count_nonzero(np.unique(labels, return_counts=True)[1] >= _TELLING) > 1:
        message = (
            f"Its first rows have the baseline's ids and labels, but it has "
            f"{counted(lacking, 'row')} fewer. They may be the hard ones: score them, and leave "
            f"out {arg.unpaired}."
        )
        yield Note("ids_differ", message)
