"""Counts the cases that have an outcome and are left out all the same."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.text import quoted
from calibcli.inputs.columns.collectors import gaps_in
from calibcli.inputs.roles import ANSWER_ROLES, LABEL, WEIGHT
from calibcli.inputs.rows.incomplete import sizes_of
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import (
    BY_WEIGHT,
    COMPETING,
    EVENT,
    NON_EVENT,
    UNKNOWN,
    Integers,
    Key,
    Losses,
    Mask,
)

_OUTCOMES = {EVENT: "events", NON_EVENT: "non-events", COMPETING: "competing events"}


def lacks_a_score(rows: Rows, column: str) -> Mask:
    """The rows without this model's score, or without its answer."""
    outputs = [*(own.values for own in rows.scores_of(column)), *map(rows.values, ANSWER_ROLES)]
    lacking = np.zeros(rows.size, bool)
    for gaps in (gaps_in(values) for values in outputs if values is not None):
        lacking |= False if gaps is None else gaps
    return lacking


def losses_of(
    rows: Rows, gaps: Mask | None, *, unscored: Mask, by_any_model: Mask
) -> Losses | None:
    """Adds to the losses of a join those of the rows with `gaps`. None if there are none."""
    own, other = rows.unscored, rows.incomplete
    is_kept = np.ones(rows.size, bool) if gaps is None else ~gaps
    if gaps is not None:
        is_known = rows.has_outcome
        # A call that failed may leave a row with neither. Late labels leave the scores in place.
        if not is_much(int(np.count_nonzero(~is_known & ~unscored)), of=rows.size):
            is_known = is_known | unscored
        own = own + sizes_by_part([rows], [np.flatnonzero(is_known & unscored)])
        other = other + sizes_by_part([rows], [np.flatnonzero(is_known & gaps & ~by_any_model)])
    return (
        Losses(own, other, sizes_by_part([rows], [np.flatnonzero(is_kept)]))
        if own or other
        else None
    )


def sizes_by_part(files: Sequence[Rows], places: Sequence[Integers]) -> Counter[Key]:
    """Counts cases by group, outcome and weight, from the first file that has each."""
    sizes = sizes_of(files, places)
    is_new = np.ones(len(places[0]), bool)
    for rows, own in zip(files, places, strict=True):
        labels = next((one for column, one in rows.columns.items() if column.role == LABEL), None)
        if labels is None:
            continue
        is_here = is_new & (own >= 0) & (labels.values[own] != UNKNOWN)
        chosen, is_new = own[is_here], is_new & ~is_here
        copies = (
            np.ones(len(chosen))
            if rows.counts is None
            else np.nan_to_num(rows.counts[chosen], nan=1)
        )
        for code, size in enumerate(np.bincount(labels.values[chosen], copies).tolist()):
            if labels.texts is None:
                sizes[None, _OUTCOMES[code]] += int(size)
            elif size:
                sizes[None, f"rows of class {quoted(labels.texts[code].as_py().decode())}"] += int(
                    size
                )
        if (weights := rows.values(WEIGHT)) is not None:
            sizes[BY_WEIGHT] += np.nansum(weights[chosen] * copies).item()
    return +sizes
