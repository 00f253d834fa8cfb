"""Notices outcomes that agree with the scores too well to be the true ones.

Tools that label rows often call their own prediction "label", and a join can copy an outcome into
the scores. Either makes any model look perfect.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.stats.cases import Floats, Mask

# A model that is merely very good gets some of so many close calls wrong.
_CLOSE_CALLS = 10
# Of the range of the scores: how near to each other those on both sides of the cut must lie.
_CLOSE = 0.1
# Where there are few distinct scores: within so many of their mean steps, up to this share.
_STEPS, _CLOSE_IF_SPARSE = 3, 1 / 3
# An overconfident model has scores this near to both 0 and 1.
_SURE = 0.01
_MOST_TIED = 0.15
# Of the rarer outcome: how many labels may have been put right by hand.
_MOST_MENDED = 0.01
_UNSURE_BELOW = 0.6
_ROWS_OF_A_COPY = 30
_FIRST_LOOK = 1000


def of_one_score(events: Mask, scores: Floats, label: str, rivals: Sequence[str]) -> list[Note]:
    """Notes a label that seems made from the score. `rivals` could hold the true outcome."""
    # Nearly every file shows many errors at once, and is spared sorting all its rows.
    step = 1 + len(scores) // _FIRST_LOOK
    if any(_has_a_score_of_its_own(one, scores, step) for one in (events, ~events)):
        return [_note(label, "has one outcome just where the score has one value", rivals)]
    if _were_sorted_apart(events, scores, step):
        return [_note(label, "is in sorted order, and so is the score", rivals)]
    if _best_cut(events[::step], scores[::step]).errors > 2 * _MOST_MENDED * _FIRST_LOOK:
        return []
    ordered, is_event, at, errors = _best_cut(events, scores)
    fewer = min(int(events.sum()), int((~events).sum()))
    if min(at, len(scores) - at, fewer) < _CLOSE_CALLS or errors > _MOST_MENDED * fewer:
        return []
    # Rounding ties a few rows at the cut. If many are, the scores just tell them nothing.
    if ordered[at - 1] == ordered[at] and np.mean(scores == ordered[at]) > _MOST_TIED:
        return []
    # A copy may have been clipped, smoothed or put on another scale.
    has_two_scores = ordered[0] == ordered[at - 1] and ordered[at] == ordered[-1]
    if fewer >= _ROWS_OF_A_COPY and has_two_scores and not errors:
        return [_note(label, "goes with one of just two scores on every row", rivals)]
    # Each error asks for more close calls that are right.
    calls = _CLOSE_CALLS * (1 + min(errors, 2))
    nearest = slice(max(at - calls, 0), at + calls)
    is_clean = not is_event[nearest.start : at].any() and is_event[at : nearest.stop].all()
    if (is_clean and _are_close_calls(ordered, at, nearest)) or (rivals and not errors):
        but = ", but for a few rows" if errors else ""
        return [
            _note(label, f"is an event just where the score reaches {ordered[at]:.4g}{but}", rivals)
        ]
    return []


def _are_close_calls(ordered: Floats, at: int, nearest: slice) -> bool:
    """Whether the `nearest` rows on both sides of the cut are too alike to be told apart."""
    span, whole = np.ptp(ordered[nearest]), np.ptp(ordered)
    # An overconfident model has few rows near 0.5, but no gap there.
    is_sure = 0 <= ordered[0] < _SURE and 1 - _SURE < ordered[-1] <= 1
    below, above = ordered[at - 1], ordered[at]
    if is_sure and below <= 0.5 <= above and above - below < span / 3:
        return bool(span < _CLOSE_IF_SPARSE * whole)
    steps = _STEPS / (1 + np.count_nonzero(np.diff(ordered)))
    return bool(span < np.clip(steps, _CLOSE, _CLOSE_IF_SPARSE) * whole)


def _has_a_score_of_its_own(of_outcome: Mask, scores: Floats, step: int) -> bool:
    """Scores that were joined for one outcome alone leave a filler, amid them, for the other."""
    if len(np.unique(scores[::step][of_outcome[::step]])) != 1:
        return False
    own, others = scores[of_outcome], scores[~of_outcome]
    if min(len(own), len(others)) < _ROWS_OF_A_COPY or np.ptp(own):
        return False
    return bool(others.min() < own[0] < others.max() and np.mean(others == own[0]) < _MOST_TIED)


def _were_sorted_apart(events: Mask, scores: Floats, step: int) -> bool:
    """Whether both only rise, or only fall, and the outcomes meet within one of several scores.

    Sorted by score alone, the rows of that score would have their outcomes mixed.
    """
    if np.count_nonzero(np.diff(events[::step])) != 1 or np.count_nonzero(np.diff(events)) != 1:
        return False
    rising = scores if events[-1] else scores[::-1]
    at, steps = int(np.count_nonzero(~events)), np.diff(rising)
    if min(at, len(scores) - at) < _ROWS_OF_A_COPY or (steps < 0).any():
        return False
    return bool(rising[at - 1] == rising[at] and np.count_nonzero(steps) > 2)


class _Split(NamedTuple):
    """The rows by score, the first of them to call an event, and the fewest errors possible."""

    scores: Floats
    events: Mask
    at: int
    errors: int


def _best_cut(events: Mask, scores: Floats) -> _Split:
    order = np.lexsort((events, scores))
    missed = np.append(0, np.cumsum(events[order]))
    errors = 2 * missed - np.arange(len(missed)) + np.count_nonzero(~events)
    return _Split(scores[order], events[order], int(errors.argmin()), int(errors.min()))


def of_answers(confidence: Floats, label: str, rivals: Sequence[str]) -> list[Note]:
    """The notes for a model whose every answer agrees with the label."""
    has_close_calls = np.count_nonzero(confidence < _UNSURE_BELOW) >= _CLOSE_CALLS
    is_a_copy = len(confidence) >= _ROWS_OF_A_COPY and confidence.min() == confidence.max()
    if has_close_calls or is_a_copy or (len(confidence) >= _CLOSE_CALLS and rivals):
        return [_note(label, "is the model's answer on every row", rivals)]
    return []


def _note(label: str, found: str, rivals: Sequence[str]) -> Note:
    message = (
        f"Column {quoted(label)} {found}, as if one was made from the other or the errors were "
        "left out. Check that it holds the true outcomes."
    )
    if rivals:
        message += f" If {quoted(rivals[0])} does, add {arg.label(rivals[0])}."
    return Note("doubtful_label", message)
