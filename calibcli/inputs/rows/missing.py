"""Refuses incomplete rows, naming the first and counting the rest."""

from collections.abc import Mapping

import numpy as np

from calibcli.cases import Mask
from calibcli.errors import InputError, Remedy
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.places import Locator
from calibcli.inputs.roles import (
    LABEL,
    Column,
)
from calibcli.notes import Note, counted

CENSORING_WARNING = (
    "If labels are missing because follow-up ended early, dropping those censored rows biases the "
    "result: label them as non-events, and add --follow-up COL --horizon T."
)


def refuse_missing(gaps: Mapping[Column, Mask], locator: Locator, options: ReadOptions) -> None:
    """`gaps` marks the missing cells of each column that has any."""
    if not gaps:
        return
    incomplete = np.logical_or.reduce(list(gaps.values()))
    row = incomplete.argmax()
    column = next(column for column, missing in gaps.items() if missing[row])
    problem = (
        f"the value is missing ({counted(int(incomplete.sum()), 'incomplete row')} in all). "
        "Fill in the gaps."
    )
    if options.follow_up is None and any(column.role == LABEL for column in gaps):
        problem += f" {CENSORING_WARNING}"
    remedy = Remedy("To leave such rows out", [("--drop-missing",)])
    raise InputError("missing_value", problem, locator.of(row), column.name, [remedy])


def blank_line_notes(locator: Locator, first_row: int) -> list[Note]:
    """For a file of one column, whose rows start at `first_row`: a blank line may be a gap."""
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
