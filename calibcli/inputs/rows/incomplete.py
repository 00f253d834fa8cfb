"""Refuses incomplete rows, or leaves them out and keeps count: no group may vanish unseen."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Set

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.inputs.columns.collectors import gaps_in
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Locator
from calibcli.inputs.roles import FOLLOW_UP, LABEL, SCORE, Column, Role
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import OVERALL, UNKNOWN, Integers, Key, Mask

CENSORING_WARNING = (
    "If outcomes are missing because follow-up ended early, leaving out those censored rows biases "
    "the result."
)


def gaps_in_rows(
    rows: Rows, options: ReadOptions, optional: Set[tuple[Role, str]] = frozenset()
) -> dict[Column, Mask]:
    """Marks the gaps of each column that has any and is not `optional`, by its name in the file."""
    if options.awaits_labels:
        optional = {*optional, *((LABEL, name) for name in options.names(LABEL))}
    values = {Column(SCORE, name): own.values for name, own in rows.scores.items()}
    values |= {c: own.values for c, own in rows.columns.items() if c[:2] not in optional}
    gaps = {c._replace(name=rows.name_in_file(c.name)): gaps_in(own) for c, own in values.items()}
    return {column: mask for column, mask in gaps.items() if mask is not None}


def refuse_missing(
    gaps: Mapping[Column, Mask], place_of: Callable[[int], Place], options: ReadOptions
) -> None:
    """Raises if there are `gaps`, which mark the missing cells of each column that has any."""
    if not gaps:
        return
    incomplete = np.logical_or.reduce(list(gaps.values()))
    row = int(incomplete.argmax())
    column = next(column for column, missing in gaps.items() if missing[row])
    problem = (
        f"the value is missing ({counted(int(incomplete.sum()), 'incomplete row')} in all). "
        "Fill in the gaps."
    )
    if options.follow_up is None and any(column.role == LABEL for column in gaps):
        problem += f" {CENSORING_WARNING}"
    remedy = Remedy("To leave such rows out", [("--drop-missing",)])
    raise InputError("missing_value", problem, place_of(row), column.name, [remedy])


def blank_line_notes(locator: Locator, first_row: int) -> list[Note]:
    """Notes the blank lines of a file of one column, since they may be gaps."""
    if locator.size == first_row:
        return []
    first, last = locator.of(first_row), locator.of(locator.size - 1)
    assert first.number is not None
    assert last.number is not None
    blanks = last.number - first.number + 1 - (locator.size - first_row)
    message = (
        f"Skipped {counted(blanks, f'blank {first.unit}')} among the rows of {first.source}. "
        "If they stand for missing values, write NA there."
    )
    return [Note("rows_left_out", message)] if blanks else []


def without(rows: Rows, unwanted: Mask, reason: str = "with missing values") -> Rows:
    lost = sizes_of([rows], [np.flatnonzero(unwanted)])
    message = f"Left out {counted(lost[OVERALL], 'row')} {reason}."
    lacks_labels = rows.labels is not None and UNKNOWN in rows.labels[unwanted]
    if lacks_labels and rows.values(FOLLOW_UP) is None:
        message += f" {CENSORING_WARNING}"
    note = Note("rows_left_out", message)
    kept = rows.take(np.flatnonzero(~unwanted))
    return replace(kept, dropped=rows.dropped + lost, notes=(*rows.notes, note))


def sizes_of(files: Sequence[Rows], places: Sequence[Integers]) -> Counter[Key]:
    """Counts some cases, in all and by group.

    `places` gives each one's row in each file, or -1. Any file may know its count or group.
    """
    frequencies = np.ones(len(places[0]))
    for rows, own in zip(files, places, strict=True):
        if rows.counts is not None:
            # A row whose count is missing stands for one.
            frequencies[own >= 0] = np.nan_to_num(rows.counts[own[own >= 0]], nan=1)
    sizes: Counter[Key] = Counter({OVERALL: int(frequencies.sum())})
    placed: dict[str, Mask] = defaultdict(lambda: np.zeros(len(frequencies), dtype=bool))
    for rows, own in zip(files, places, strict=True):
        for by, grouping in rows.groups.items():
            new = (own >= 0) & ~placed[by]
            totals = np.bincount(grouping.codes[own[new]], frequencies[new]).tolist()
            sizes += Counter({(by, grouping.values[code]): int(n) for code, n in enumerate(totals)})
            placed[by] |= new
    return sizes
