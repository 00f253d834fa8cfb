"""Notices rows that an outer join made up, and that were filled in from the id to the score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.doubts import MUCH, is_much
from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.inputs.columns.fillers import MOST_ROWS
from calibcli.inputs.columns.ids import encoded
from calibcli.inputs.rows.record import Rows

# A filler is the id of so many rows at least, and of so many times as many as any other id.
_TELLING, _TIMES_AS_MANY = 30, 10


def on_padding(rows: Rows, column: str) -> Iterator[Note]:
    """True rows that lack an id differ in their scores."""
    if rows.repeated_ids <= MUCH or rows.first_ids is None or rows.origins is not None:
        return
    codes, _ = encoded(pa.chunked_array([rows.first_ids]))
    sizes = np.bincount(codes)
    second, most = np.sort(np.append(sizes, 0))[-2:].tolist()
    if most < _TIMES_AS_MANY * second or rows.labels is None or not rows.scores_of(column):
        return
    padded = np.flatnonzero(codes == sizes.argmax())
    # A true row may have the filler as its id.
    cells: list[NDArray[Any]] = [
        rows.labels[padded],
        *(own.values[padded] for own in rows.scores_of(column)),
    ]
    alike = int(np.all([one == np.median(one) for one in cells], axis=0).sum())
    if alike >= max(_TELLING, MOST_ROWS * most) and is_much(alike, of=len(codes)):
        message = (
            f"At least {counted(alike, 'row')} have one id, one label and one score, as if the "
            "gaps of a join had been filled in. Score those rows, or delete them."
        )
        yield Note("score_is_a_code", message)
