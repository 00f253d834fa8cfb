"""Notes the columns whose names say that the rows are not what they are taken for."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.unused_cells import (
    HELD_OUT,
    NEITHER,
    TRAINING,
    is_named_as_weights,
    parts_of_a_split,
)
from calibcli.inputs.columns.usual_names import words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import COUNT, WEIGHT
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import EVENT, NON_EVENT, Floats

# Between the mean weights of two labels, and between their totals.
_UNEVEN = 2
# Of the rows of each label.
_OVERLAP = 0.02


def on_telling_columns(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    if not (options.weight or options.count):
        yield from _on_forgotten_weights(rows)
        for name in rows.could_be.get(COUNT, ())[:1]:
            message = f"Column {quoted(name)} seems to count the rows that each line stands for."
            yield Note("counts_unused", f"{message} If so, add {arg.count(name)}.")
    yield from _on_a_sampling_rate(rows, options)
    yield from islice(_on_several_models(rows, options), 1)
    # A log's reference may well be made of training rows.
    if options.time is None:
        yield from islice(_on_training_rows(rows, options), 1)


def _on_forgotten_weights(rows: Rows) -> Iterator[Note]:
    for name, values in rows.unused.items():
        is_a_rate = usual.SAMPLING_RATE.search(words_of(name))
        weights = 1 / np.where(values > 0, values, np.nan) if is_a_rate else values
        if is_named_as_weights(name) and _undo_downsampling(weights, rows):
            remedy = f"give {arg.weight} its inverse" if is_a_rate else f"add {arg.weight(name)}"
            message = (
                f"Column {quoted(name)} suggests that the non-events were downsampled. If so, "
                f"{remedy}."
            )
            yield Note("doubtful_weights", message)


def _undo_downsampling(weights: Floats, rows: Rows) -> bool:
    if rows.labels is None:
        return False
    # Only the sampled rows may have been given a weight.
    filled = np.nan_to_num(weights, nan=1, posinf=1, neginf=1)
    events, others = (filled[rows.labels == outcome] for outcome in (EVENT, NON_EVENT))
    # Weights that balance the classes for training leave their totals equal.
    if not (0 < _UNEVEN * events.sum() <= others.sum()) or others.mean() < _UNEVEN * events.mean():
        return False
    # The weights of bodies overlap, even where they predict the outcome.
    return bool(np.quantile(events, 1 - _OVERLAP) < np.quantile(others, _OVERLAP))


def _on_a_sampling_rate(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    weights, words = rows.values(WEIGHT), words_of(options.weight or "")
    is_named_so = usual.RATE.search(words) and not usual.INVERSE.search(words)
    if weights is not None and is_named_so and weights.min() < weights.max() <= 1:
        message = (
            f"Column {quoted(str(options.weight))} looks like each row's chance of being sampled. "
            "If so, its weight is 1 divided by that."
        )
        yield Note("doubtful_weights", message)


def _on_several_models(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    """In a long table, good models make up for a bad one."""
    if options.model or rows.repeated_ids <= 0.5:
        return
    for name in rows.header:
        if usual.MODEL.search(words_of(name)) and name_key(name) not in map(name_key, options.by):
            message = (
                f"Most ids repeat, and the file has a column {quoted(name)}. If it holds several "
                f"models, add {arg.model(name)}."
            )
            yield Note("models_pooled", message)


def _on_training_rows(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    chosen = {options.model, *(one.column for one in options.filters if one.op == "=")}
    for name, parts in rows.unused.items():
        if name not in chosen and not is_named_as_weights(name):
            yield from on_a_split(f"Column {quoted(name)} marks", parts)
    if len(rows.rows_by_file) > 1:
        paths = [set(Path(path).parts) for path in rows.rows_by_file]
        shared = set.intersection(*paths)
        parts = parts_of_a_split("", [" ".join(own - shared) for own in paths])
        yield from on_a_split("The paths of the files mark", parts, [*rows.rows_by_file.values()])


def on_a_split(
    subject: str, parts: NDArray[np.int8], sizes: ArrayLike | None = None
) -> Iterator[Note]:
    """Each of the `parts` stands for one row, unless they have `sizes`."""
    rows = np.bincount(parts, sizes, minlength=NEITHER + 1)
    if rows[HELD_OUT] and is_much(rows[TRAINING], of=rows.sum()):
        message = (
            f"{subject} {counted(int(rows[TRAINING]), 'row')} as training data, on which a model "
            "looks better than it is. Leave them out."
        )
        yield Note("training_rows", message)
