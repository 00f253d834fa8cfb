"""Notices, by their ids, rows that a join made up: those filled in, and copies of one outcome."""

from collections.abc import Iterator, Sequence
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
from calibcli.inputs.roles import CLUSTER, CORRECT
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import Integers

# Fewer rows may be one that was logged again and again.
_TELLING = 30
# Of the rows of an outcome. Fewer copies hardly change its rate.
_COPIED = 0.05


def on_made_up_rows(rows: Rows, column: str) -> Iterator[Note]:
    # Where there are clusters, repeats were not looked for.
    may_repeat = rows.repeated_ids > MUCH or rows.values(CLUSTER) is not None
    if not may_repeat or rows.first_ids is None or rows.origins is not None:
        return
    codes, ids = encoded(pa.chunked_array([rows.first_ids]))
    outcomes = rows.values(CORRECT) if rows.labels is None else rows.labels
    if outcomes is not None:
        scores = [own.values[: len(codes)] for own in rows.scores_of(column)]
        cells: list[NDArray[Any]] = [outcomes[: len(codes)], *scores]
        yield from list(_on_padding(codes, ids, cells)) or _on_copies(codes, cells)


def _on_padding(codes: Integers, ids: pa.Array, cells: Sequence[NDArray[Any]]) -> Iterator[Note]:
    """True rows that lack an id differ in their scores."""
    commonest = int(np.bincount(codes).argmax())
    key = label_key(ids[commonest].as_buffer().to_pybytes().decode(errors="replace"))
    if len(cells) == 1 or not (is_a_placeholder(key) or may_be_a_filler(key, ())):
        return
    padded = np.flatnonzero(codes == commonest)
    # A true row may have the filler as its id.
    alike = int(np.all([one[padded] == np.median(one[padded]) for one in cells], axis=0).sum())
    if alike >= max(_TELLING, MOST_ROWS * len(padded)) and is_much(alike, of=len(codes)):
        message = (
            f"At least {counted(alike, 'row')} have one id, one label and one score, as if the "
            "gaps of a join had been filled in. Score those rows, or delete them."
        )
        yield Note("score_is_a_code", message)


def _on_copies(codes: Integers, cells: Sequence[NDArray[Any]]) -> Iterator[Note]:
    """Oversampling copies the rows of one outcome, and so may a join with a table of events."""
    first_rows = np.unique(codes, return_index=True)[1][codes]
    is_a_copy = np.all(
        [first_rows != np.arange(len(codes)), *(c == c[first_rows] for c in cells)], 0
    )
    outcomes, copies = cells[0], np.flatnonzero(is_a_copy)
    if len(copies) < _TELLING or np.ptp(outcomes[copies]):
        return
    is_alike = outcomes == outcomes[copies[0]]
    share = len(copies) / np.count_nonzero(is_alike)
    if share > _COPIED and share * np.count_nonzero(~is_alike) >= _TELLING:
        message = (
            f"At least {counted(len(copies), 'row')} are copies of others, and all have one "
            "outcome, as after oversampling or a join that matched twice. Delete the copies."
        )
        yield Note("rows_copied", message)
