"""Looks for a label that was made from the score, in parts of the rows that the reader does not."""

from collections.abc import Iterator
from heapq import nlargest

import numpy as np

from calibcli.base.notes import Note
from calibcli.inputs.rows import leaks
from calibcli.run.phrasing import group_label
from calibcli.run.questions import as_binary
from calibcli.run.signs.lost_outcomes import events_by
from calibcli.stats.cases import TOP, Cases, Integers, Question

# The first part of a table is taken to have this many rows. If the scores start out in order, for
# at least the second number of rows and at most the third, it ends where that order does.
_FIRST_PART, _SORTED_PART, _LONGEST_PART = 500, 100, 1_000_000
# Of one column, since each takes time and has its own chance of a false doubt.
MOST_GROUPS = 50
# In a group, at the rate of all rows.
_ERRORS_DUE = 30


def on_leaks(cases: Cases, label: str, horizon: float | None) -> Iterator[Note]:
    events, (scores,) = events_by(cases, horizon), cases.scores
    # The reader saw lines, which may stand for many cases, or a column for each class.
    yield from leaks.of_one_score(events, scores, label, ())
    if horizon and (times := cases.sampling.follow_up) is not None:
        is_known = events | (times >= horizon)
        if is_known.any():
            yield from leaks.of_one_score(events[is_known], scores[is_known], label, ())
    for place, rows in _parts(cases):
        own = scores[rows]
        for note in leaks.of_one_score(events[rows], own, label, ()):
            # A sure model that errs elsewhere may well make no error in one part.
            is_sure = np.isin(scores, [own.min(), own.max()])
            if (
                is_sure[rows].all()
                and np.delete(is_sure, rows).sum() > (len(scores) - len(own)) / 2
            ):
                continue
            yield note._replace(message=f"Within {place}: {note.message}")


def on_leaked_answers(cases: Cases, label: str) -> Iterator[Note]:
    """Of several classes: a group without a wrong answer, where the others have many."""
    top = as_binary(cases, Question(TOP))
    for place, rows in _largest_groups(cases):
        if top.labels[rows].all() and len(rows) * (1 - top.labels.mean()) >= _ERRORS_DUE:
            for note in leaks.of_answers(top.scores[rows], label, ()):
                yield note._replace(message=f"Within {place}: {note.message}")


def _largest_groups(cases: Cases) -> Iterator[tuple[str, Integers]]:
    for by, grouping in cases.groups.items():
        for value, rows in nlargest(MOST_GROUPS, grouping.members(), key=lambda one: len(one[1])):
            yield group_label(by, value), rows


def _parts(cases: Cases) -> Iterator[tuple[str, Integers]]:
    """The largest groups, and the first rows, which one job will have written."""
    yield from _largest_groups(cases)
    (scores,) = cases.scores
    steps = np.diff(scores[:_LONGEST_PART], append=np.nan)
    in_order = 1 + int(max(np.argmax(steps < 0), np.argmax(steps > 0)))
    first = in_order if in_order >= _SORTED_PART else _FIRST_PART
    if first < len(scores):
        yield "the first rows", np.arange(first)
