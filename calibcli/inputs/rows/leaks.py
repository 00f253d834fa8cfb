"""Notices outcomes that agree with the scores too well to be the true ones.

Tools that label rows often call their own prediction "label", and a join can copy an outcome into
the scores. Either makes any model look perfect.
"""

from collections.abc import Sequence

import numpy as np

from calibcli.cases import Floats, Mask
from calibcli.inputs.columns.usual_names import OUTCOME, words_of
from calibcli.notes import Note, quoted

# A model that is merely very good gets some of so many close calls wrong.
_CLOSE_CALLS = 10
# Of the range of the scores: how near to each other those on both sides of the cut must lie.
_CLOSE = 0.1
_MOST_TIED = 0.15
_UNSURE_BELOW = 0.6
_ROWS_OF_A_COPY = 30
_FIRST_LOOK = 1000


def of_one_score(events: Mask, scores: Floats, label: str, others: Sequence[str]) -> list[Note]:
    """`others` are the names in the file besides that of the outcome."""
    # Nearly every file shows an overlap at once, and is spared a pass over all its rows.
    if _overlap(events[:_FIRST_LOOK], scores[:_FIRST_LOOK]) or _overlap(events, scores):
        return []
    below, above = np.sort(scores[~events]), np.sort(scores[events])
    if (fewer := min(len(below), len(above))) < _CLOSE_CALLS:
        return []
    # Rounding ties a few rows at the cut. If many are, the scores just tell them nothing.
    if below[-1] == above[0] and np.mean(scores == above[0]) > _MOST_TIED:
        return []
    if fewer >= _ROWS_OF_A_COPY and np.array_equal(events, scores):
        return [_note(label, "equals the score on every row", others)]
    is_close = above[_CLOSE_CALLS - 1] - below[-_CLOSE_CALLS] < _CLOSE * (above[-1] - below[0])
    if is_close or _rival(others):
        return [_note(label, f"is an event just where the score reaches {above[0]:.4g}", others)]
    return []


def of_answers(confidence: Floats, label: str, others: Sequence[str]) -> list[Note]:
    """For a model whose every answer agrees with the label."""
    has_close_calls = np.count_nonzero(confidence < _UNSURE_BELOW) >= _CLOSE_CALLS
    if has_close_calls or (len(confidence) >= _CLOSE_CALLS and _rival(others)):
        return [_note(label, "is the model's answer on every row", others)]
    return []


def _overlap(events: Mask, scores: Floats) -> bool:
    return bool(
        scores.max(where=~events, initial=-np.inf) > scores.min(where=events, initial=np.inf)
    )


def _rival(names: Sequence[str]) -> str | None:
    return next((name.strip() for name in names if OUTCOME.search(words_of(name))), None)


def _note(label: str, found: str, others: Sequence[str]) -> Note:
    message = (
        f"Column {quoted(label)} {found}, as if one was made from the other or the errors were "
        "left out. Check that it holds the true outcomes."
    )
    if rival := _rival(others):
        message += f" The file also has {quoted(rival)}."
    return Note("doubtful_label", message)
