"""Leaves rows out, and keeps count: no group may vanish from a gate unseen."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from calibcli.cases import OVERALL, Floats, Grouping, Integers, Key, Mask
from calibcli.inputs.columns.case_column import UNKNOWN
from calibcli.inputs.roles import FOLLOW_UP
from calibcli.inputs.rows.missing import CENSORING_WARNING
from calibcli.inputs.rows.record import Rows
from calibcli.notes import Note, counted


def without(rows: Rows, unwanted: Mask, reason: str = "with missing values") -> Rows:
    left_out = rows.take(np.flatnonzero(unwanted))
    lost = sizes_of(left_out)
    message = f"Left out {counted(lost[OVERALL], 'row')} {reason}."
    lacks_labels = left_out.labels is not None and UNKNOWN in left_out.labels
    if lacks_labels and rows.values(FOLLOW_UP) is None:
        message += f" {CENSORING_WARNING}"
    note = Note("rows_left_out", message)
    kept = rows.take(np.flatnonzero(~unwanted))
    return replace(kept, dropped=rows.dropped + lost, notes=(*rows.notes, note))


def sizes_of(rows: Rows) -> Counter[Key]:
    """In all and by group."""
    frequencies = frequencies_of(rows, np.arange(rows.size))
    sizes = Counter({OVERALL: int(frequencies.sum())})
    for by, grouping in rows.groups.items():
        sizes += group_sizes(by, grouping, frequencies)
    return sizes


def frequencies_of(rows: Rows, chosen: Integers) -> Floats:
    """A row whose count is missing stands for one."""
    if rows.counts is None:
        return np.ones(len(chosen))
    return np.nan_to_num(rows.counts[chosen], nan=1)


def group_sizes(by: str, grouping: Grouping, frequencies: Floats) -> Counter[Key]:
    sizes = np.bincount(grouping.codes, frequencies).tolist()
    return Counter({(by, grouping.values[code]): int(n) for code, n in enumerate(sizes) if n})
