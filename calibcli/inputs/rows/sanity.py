"""Notes on data that can be evaluated but look like a mistake."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibcli.base.notes import Note
from calibcli.base.spelling import Mention, arg, to_type
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.usual_names import TRUE_OUTCOME, words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import ANSWER_ROLES, CLASSES, LABEL, SCORE, Column
from calibcli.options.settings import Scale
from calibcli.stats.cases import EVENT, UNKNOWN, Floats

# With fewer rows than this, "never below 0.5" happens by chance.
_ENOUGH_ROWS = 10
# Log-odds that pass this and are never negative would call every row an event, and some surely.
_NO_LOGIT = 10
# What pandas, polars and DuckDB add to a name that is taken.
_OF_A_SECOND_COLUMN = (".1", "_right", "_duplicated_0", ":1")


def label_notes(outcomes: NDArray[Any], column: str, options: ReadOptions) -> list[Note]:
    notes, events = [], np.count_nonzero(outcomes == EVENT)
    if events == len(outcomes) and options.follow_up:
        return [
            Note("one_class", f"Column {quoted(column)} holds only events: no row is censored.")
        ]
    if events in (0, len(outcomes)) and outcomes.max() != UNKNOWN:
        message = (
            f"Column {quoted(column)} holds one class only: there are no "
            f"{'negatives' if events else 'positives'}. AUC and other metrics that need both "
            "classes are undefined."
        )
        if options.positive is not None and not events:
            message += f" No label is {arg.positive} {quoted(options.positive)}."
        notes.append(Note("one_class", message))
    return notes


def header_notes(header: Names, wanted: Sequence[Column], options: ReadOptions) -> list[Note]:
    if stand_ins := header.stand_ins.items():
        read = " and ".join(f"{quoted(name)} as the {role}" for role, name in stand_ins)
        flags = to_type(*((Mention(role).flag, name) for role, name in stand_ins))
        return [Note("guessed_columns", f"Read {read}. To say so, add {flags}.")]
    rivals = _rival_label_notes(header, options) if Column(LABEL, LABEL.name) in wanted else []
    return [*rivals, *_twin_notes(header, wanted, options)]


def _twin_notes(header: Names, wanted: Sequence[Column], options: ReadOptions) -> Iterator[Note]:
    """A join keeps the old column under its name, and gives the new one a suffix."""
    present = header.present(*wanted)
    used = {header.names[at] for found in present.values() for at in found.positions}
    unused = set(header.names) - used
    for column, found in present.items():
        if column.role in (SCORE, CLASSES, *ANSWER_ROLES):
            rivals = unused
        elif column.role == LABEL and not options.label_is_named:
            # Both sides of a join often have the same labels, and these are the ones that differ.
            rivals = set(header.could_be.get(LABEL, ()))
        else:
            continue
        for name in (header.names[at] for at in found.positions[:1]):
            for twin in sorted(rivals & {name + suffix for suffix in _OF_A_SECOND_COLUMN}):
                message = (
                    f"Column {quoted(name)} is read, but the file also has {quoted(twin)}, as "
                    f"after a join. If that is meant, name it with {Mention(column.role.name)}."
                )
                yield Note("twin_column", message)


def _rival_label_notes(header: Names, options: ReadOptions) -> list[Note]:
    """Text classifiers and PyCaret give the name "label" to the predicted class."""
    rivals = (
        name for name in header.could_be.get(LABEL, ()) if TRUE_OUTCOME.search(words_of(name))
    )
    if (rival := next(rivals, None)) is None or options.label_is_named:
        return []
    return [on_a_rival_label(rival)]


def on_a_rival_label(rival: str) -> Note:
    message = (
        'Column "label" is read as the outcome. If it is the predicted class, add '
        f"{arg.label(rival)}; if not, {arg.label('label')}."
    )
    return Note("doubtful_label", message)


def score_notes(
    scores: Floats, scale: Scale | None, column: str, others: Iterable[str] | None
) -> list[Note]:
    """Notes odd scores. `others` are the unused columns that could hold the predicted class.

    They are None where the score cannot have been mistaken for the confidence in such a class.
    """
    name, low, high = f"Column {quoted(column)}", scores.min(), scores.max()
    if low == high and len(scores) > 1:
        return [Note("constant_scores", f"{name} is {low:g} on every row, so it ranks nothing.")]
    if scale not in ("probability", "percent"):
        return scale_doubts(scores, scale, column)
    top, notes = 100 if scale == "percent" else 1, []
    if low == 0 or high == top:
        zeros, ones = int(np.count_nonzero(scores == 0)), int(np.count_nonzero(scores == top))
        if zeros + ones == len(scores):
            message = (
                f"{name} holds only 0 and {top}, which look like predicted classes. If there is a "
                f"column of probabilities, name it with {arg.score}."
            )
            return [Note("hard_predictions", message)]
        parts = [f"{at} on {counted(n, 'row')}" for at, n in ((0, zeros), (top, ones)) if n]
        message = f"{name} is exactly {' and '.join(parts)}, which claims certainty."
        notes.append(Note("exact_zero_or_one", message))
    if others is not None and low >= top / 2 and len(scores) >= _ENOUGH_ROWS:
        message = (
            f"{name} is never below {top / 2:g}. It may be the confidence in the predicted class "
            "rather than the probability of the event."
        )
        if predicted := next(iter(others), None):
            message += f" If so, add {arg.predicted(predicted.strip())}."
        notes.append(Note("never_below_half", message))
    return notes + scale_doubts(scores, scale, column)


def scale_doubts(scores: Floats, scale: Scale | None, column: str) -> list[Note]:
    if scale == "logit" and scores.min() >= 0 and scores.max() <= 1:
        doubt = "log-odds but lies within 0 to 1. Is it already a probability?"
    elif scale == "logit" and scores.min() >= 0 and _NO_LOGIT < scores.max() <= 100:
        doubt = "log-odds but lies within 0 to 100. Is it in percent?"
    elif scale == "percent" and scores.max() < 1.5:
        doubt = f"percent but never passes {scores.max():.3g}%. Is it already a probability?"
    else:
        return []
    return [Note("doubtful_scale", f"Column {quoted(column)} is read as {doubt}")]
