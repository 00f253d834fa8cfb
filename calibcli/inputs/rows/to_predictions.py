"""The last step of reading: leaves out incomplete rows, notes oddities, gives `Predictions`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from calibcli.errors import InputError, Place
from calibcli.inputs.columns.case_column import gaps_in
from calibcli.inputs.columns.groups import similar_groups
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import (
    WEIGHT,
)
from calibcli.inputs.rows.dropping import without
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.reductions import binary_questions
from calibcli.notes import listed, quoted
from calibcli.predictions import Mask, Predictions

# A model: its name, its rows and the column of its scores.
Model = tuple[str, Rows, str]


def gaps_of(models: Sequence[Model]) -> Mask | None:
    """The rows that any of these aligned models cannot use, or None if there are none."""
    columns = {id(own): own for _, rows, _ in models for own in rows.columns.values()}
    cases = [column.gaps() for column in columns.values()]
    scores = [gaps_in(own.values) for _, rows, column in models for own in rows.scores_of(column)]
    gaps = [mask for mask in cases + scores if mask is not None]
    return np.logical_or.reduce(gaps) if gaps else None


def to_predictions(models: Sequence[Model], options: ReadOptions) -> list[Predictions]:
    """Models on the same rows; a row that one of them lacks is left out of all.

    With classes, a model gives one for each class, in the order of the first model, then TOP.
    """
    models = [(name, rows.of_model(column, options), column) for name, rows, column in models]
    if options.classes:
        models = [_with_classes_of(models[0], model) for model in models]
    gaps = gaps_of(models)
    return [one for model in models for one in _predictions(model, gaps, options)]


def _with_classes_of(first: Model, model: Model) -> Model:
    name, rows, column = model
    wanted, own = first[1].classes[first[2]], rows.classes[column]
    keys = {label_key(outcome): key for outcome, key in own.items()}
    if keys.keys() != set(map(label_key, wanted)):
        problem = (
            f"the classes are {listed(list(own), most=10)}, but those of {quoted(first[0])} are "
            f"{listed(list(wanted), most=10)}. Only models of the same classes can be compared."
        )
        raise InputError("bad_classes", problem, Place(rows.source), column)
    ordered = {outcome: keys[label_key(outcome)] for outcome in wanted}
    return name, replace(rows, classes={column: ordered}), column


def _predictions(model: Model, gaps: Mask | None, options: ReadOptions) -> Iterator[Predictions]:
    name, rows, column = model
    if gaps is not None:
        rows = without(rows, gaps)
    # A count of 0 is no row at all.
    if rows.counts is not None and not rows.counts.all():
        rows = rows.take(np.flatnonzero(rows.counts))
    weights = rows.values(WEIGHT)
    if weights is not None and not weights.all():
        rows = without(rows, weights == 0, "of weight 0")
    if not rows.size:
        problem = "no rows are left: each has a missing value, or a count or weight of 0."
        raise InputError("no_rows", problem, Place(rows.source))
    # The rows also hold the parts of each combination.
    held = rows.groups
    groups = {by: held[by] for by in options.by}
    dropped = Counter({key: n for key, n in rows.dropped.items() if key[0] in (None, *groups)})
    notes = [note for by, grouping in groups.items() for note in similar_groups(by, grouping)]
    shared = _case_fields(rows)
    for question in binary_questions(rows, column, options):
        own = question._replace(notes=(*rows.notes, *question.notes, *notes))._asdict()
        yield Predictions(
            model=name, source=rows.source, groups=groups, dropped=dropped, **own, **shared
        )


def _case_fields(rows: Rows) -> dict[str, Any]:
    fields: dict[str, Any] = {"repeated_ids": rows.repeated_ids, "header": rows.header}
    for (role, _, _), column in rows.columns.items():
        if role.fills is not None:
            is_whole = role.allowed is not None and role.allowed.whole
            fields[role.fills] = column.values.astype(np.int64) if is_whole else column.values
    return fields
