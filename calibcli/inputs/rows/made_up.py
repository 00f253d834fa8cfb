"""Notices, by their ids, rows that a join made up: those filled in, and copies of events."""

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
from calibcli.inputs.roles import CORRECT, FOLLOW_UP, PREDICTED, WEIGHT
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import EVENT, Floats, Integers, Mask

# Fewer rows may be one that was logged again and again.
_TELLING = 30
# Of the events. Fewer copies hardly change their rate.
_COPIED = 0.05


def on_made_up_rows(rows: Rows, column: str) -> Iterator[Note]:
    # Repeats are not looked for where clusters account for them.
    if rows.repeated_ids <= MUCH or rows.origins is not None:
        return
    outcomes = rows.values(CORRECT) if rows.labels is None else rows.labels
    if outcomes is None or rows.first_ids is None:
        return
    codes, ids = encoded(pa.chunked_array([rows.first_ids]))
    outcomes = outcomes[: len(codes)]
    scores = [own.values[: len(codes)] for own in rows.scores_of(column)]
    if scores:
        yield from _on_padding(codes, ids, [outcomes, *scores])
    # Weights may undo the copies, and events may recur within a follow-up.
    if not rows.classes and all(
        rows.values(role) is None for role in (WEIGHT, FOLLOW_UP, PREDICTED)
    ):
        yield from _on_copied_events(codes, outcomes == EVENT, scores)


def _on_padding(codes: Integers, ids: pa.Array, columns: Sequence[NDArray[Any]]) -> Iterator[Note]:
    """True rows that lack an id differ in their scores."""
    commonest = int(np.bincount(codes).argmax())
    key = label_key(ids[commonest].as_buffer().to_pybytes().decode(errors="replace"))
    if not (is_a_placeholder(key) or may_be_a_filler(key, ())):
        return
    padded = np.flatnonzero(codes == commonest)
    # A true row may have the filler as its id.
    alike = int(np.all([one[padded] == np.median(one[padded]) for one in columns], axis=0).sum())
    if alike >= max(_TELLING, MOST_ROWS * len(padded)) and is_much(alike, of=len(codes)):
        message = (
            f"At least {counted(alike, 'row')} have one id, one label and one score, as if the "
            "gaps of a join had been filled in. Score those rows, or delete them."
        )
        yield Note("score_is_a_code", message)


def _on_copied_events(codes: Integers, events: Mask, scores: Sequence[Floats]) -> Iterator[Note]:
    """Non-events repeat in sound data, as with a row for each month until the event."""
    firsts = np.unique(codes, return_index=True)[1][codes]
    is_a_copy = firsts != np.arange(len(codes))
    for column in events, *scores:
        is_a_copy &= column == column[firsts]
    copies = int(np.count_nonzero(is_a_copy))
    if copies < _TELLING or not events[is_a_copy].all():
        return
    share = copies / np.count_nonzero(events)
    if share > _COPIED and share * np.count_nonzero(~events) >= _TELLING:
        message = (
            f"At least {counted(copies, 'row')} repeat another's id, outcome and score, and all "
            "are events, as after oversampling or a join that matched twice. If so, delete the "
            "copies."
        )
        yield Note("rows_copied", message)
