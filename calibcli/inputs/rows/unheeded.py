"""Notes the columns whose names say that the rows are not what they are taken for."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.columns.usual_names import words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import COUNT, WEIGHT
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import EVENT, NON_EVENT, Grouping

# Between the mean weights of two labels, and between their totals.
_UNEVEN = 2
_YES = ("1", "true", "yes")


def on_telling_columns(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    if not (options.weight or options.count):
        yield from _on_forgotten_weights(rows)
        for name in rows.could_be.get(COUNT, ())[:1]:
            message = f"Column {quoted(name)} seems to count the rows that each line stands for."
            yield Note("counts_unused", f"{message} If so, add {arg.count(name)}.")
    yield from _on_a_sampling_rate(rows, options)
    # A log's reference may well be made of training rows.
    if options.time is None:
        yield from islice(_on_training_rows(rows, options), 1)


def _on_forgotten_weights(rows: Rows) -> Iterator[Note]:
    for name, cells in rows.unused.items():
        if rows.labels is None or not usual.WEIGHT.search(words_of(name)):
            continue
        of_each = (cells.codes[rows.labels == outcome] for outcome in (EVENT, NON_EVENT))
        events, others = (np.bincount(own, minlength=len(cells.values)) for own in of_each)
        with suppress(ValueError):
            weights = np.array(cells.values, float)
            light, heavy = weights @ events, weights @ others
            # Weights that balance the classes for training leave their totals equal.
            if 0 < _UNEVEN * light * max(others.sum() / (events.sum() or 1), 1) <= heavy:
                message = (
                    f"Column {quoted(name)} weighs the non-events far more, as after downsampling. "
                    f"If so, add {arg.weight(name)}."
                )
                yield Note("doubtful_weights", message)


def _on_a_sampling_rate(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    weights, words = rows.values(WEIGHT), words_of(options.weight or "")
    is_named_so = usual.SAMPLING_RATE.search(words) and not usual.INVERSE.search(words)
    if weights is not None and is_named_so and weights.min() < weights.max() <= 1:
        message = (
            f"Column {quoted(str(options.weight))} looks like each row's chance of being sampled. "
            "If so, its weight is 1 divided by that."
        )
        yield Note("doubtful_weights", message)


def _on_training_rows(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    chosen = {options.model, *(one.column for one in options.filters if one.op == "=")}
    marks = {
        f"Column {quoted(name)} marks": rows_by_value(name, cells)
        for name, cells in rows.unused.items()
        if name not in chosen
    }
    parts = {path: set(Path(path).parts) for path in rows.rows_by_file}
    shared = set.intersection(*parts.values()) if parts else set()
    marks["The names of the files mark"] = {
        " ".join(sorted(parts[path] - shared)): size for path, size in rows.rows_by_file.items()
    }
    for subject, sizes in marks.items():
        yield from on_a_split(subject, sizes)


def on_a_split(subject: str, sizes: Mapping[str, int]) -> Iterator[Note]:
    """`sizes` has the rows with each value."""
    trained = {text: size for text, size in sizes.items() if usual.TRAINING.search(words_of(text))}
    others = (words_of(text) for text, size in sizes.items() if size and text not in trained)
    total = sum(trained.values())
    if is_much(total, of=sum(sizes.values())) and any(map(usual.HELD_OUT.search, others)):
        message = (
            f"{subject} {counted(total, 'row')} as training data, on which a model looks better "
            "than it is. Leave them out."
        )
        yield Note("training_rows", message)


def rows_by_value(name: str, cells: Categories | Grouping) -> Mapping[str, int]:
    """A flag such as is_train is given the values that it stands for."""
    sizes = dict(zip(cells.values, np.bincount(cells.codes).tolist(), strict=False))
    trained = sum(size for text, size in sizes.items() if label_key(text) in _YES)
    if trained and usual.TRAINING_FLAG.search(words_of(name)):
        return {"train": trained, "test": len(cells.codes) - trained}
    return sizes
