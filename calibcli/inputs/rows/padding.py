"""Notices rows that an outer join made up, and that were filled in from the id to the score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.doubts import MUCH, is_much
from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.inputs.columns.fillers import MOST_ROWS, is_a_placeholder, may_be_a_filler
from calibcli.inputs.columns.ids import encoded
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.rows.record import Rows

# Fewer rows may be one that was logged again and again.
_TELLING = 30


def on_padding(rows: Rows, column: str) -> Iterator[Note]:
    """True rows that lack an id differ in their scores."""
    if rows.repeated_ids <= MUCH or rows.first_ids is None or rows.origins is not None:
        return
    codes, ids = encoded(pa.chunked_array([rows.first_ids]))
    commonest = int(np.bincount(codes).argmax())
    key = label_key(ids[commonest].as_buffer().to_pybytes().decode(errors="replace"))
    is_a_filler = is_a_placeholder(key) or may_be_a_filler(key, ())
    if not is_a_filler or rows.labels is None or not (scores := rows.scores_of(column)):
        return
    padded = np.flatnonzero(codes == commonest)
    cells: list[NDArray[Any]] = [rows.labels[padded], *(own.values[padded] for own in scores)]
    # A true row may have the filler as its id.
    alike = int(np.all([one == np.median(one) for one in cells], axis=0).sum())
    if alike >= max(_TELLING, MOST_ROWS * len(padded)) and is_much(alike, of=len(codes)):
        message = (
            f"At least {counted(alike, 'row')} have one id, one label and one score, as if the "
            "gaps of a join had been filled in. Score those rows, or delete them."
        )
        yield Note("score_is_a_code", message)
