"""Notes the columns whose names say that the rows are not what they are taken for."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import is_missing, label_key
from calibcli.inputs.columns.usual_names import words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import COUNT, LABEL, WEIGHT
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.sanity import on_a_rival_label
from calibcli.stats.cases import EVENT, NON_EVENT, UNKNOWN, Floats, Grouping

# Between the mean weights of two labels, and between their totals.
_UNEVEN = 2
# Of the rows of each label.
_OVERLAP = 0.02
# Rows for each value of a column, from which equal numbers are no chance.
_NO_COINCIDENCE = 30
# In a column such as is_train.
_TRAINED = ("1", "true", "yes", "train")


def on_telling_columns(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    if not (options.weight or options.count):
        yield from _on_forgotten_weights(rows)
        for name in rows.could_be.get(COUNT, ())[:1]:
            message = f"Column {quoted(name)} seems to count the rows that each line stands for."
            yield Note("counts_unused", f"{message} If so, add {arg.count(name)}.")
    yield from _on_a_sampling_rate(rows, options)
    yield from islice(_on_a_true_outcome(rows, options), 1)
    # A log may see several models come and go, and its reference may be made of training rows.
    if options.time is None:
        yield from islice(_on_several_models(rows, options), 1)
        yield from islice(_on_training_rows(rows, options), 1)


def _on_forgotten_weights(rows: Rows) -> Iterator[Note]:
    for name, values in rows.unused.weights.items():
        is_a_rate = usual.SAMPLING_RATE.search(words_of(name))
        weights = 1 / np.where(values > 0, values, np.nan) if is_a_rate else values
        if _undo_downsampling(weights, rows):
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


def _on_a_true_outcome(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    """The header has been noted if a column such as y_true differs in the first rows."""
    if rows.labels is None or options.label_is_named or options.labels_file:
        return
    for name, grouping in rows.unused.groups.items():
        values, codes = grouping.values, grouping.codes
        if usual.TRUE_OUTCOME.search(words_of(name)) and name not in rows.could_be.get(LABEL, ()):
            is_known = (rows.labels != UNKNOWN) & ~np.array(list(map(is_missing, values)))[codes]
            labels, codes = rows.labels[is_known], codes[is_known]
            # The same outcome has just one label for each of its values.
            label_of = np.zeros(len(values), labels.dtype)
            label_of[codes] = labels
            if (label_of[codes] != labels).any():
                yield on_a_rival_label(name)


def _on_several_models(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    """In a long table, good models make up for a bad one. Each has the same cases."""
    for name, grouping in rows.unused.groups.items():
        if not usual.MODEL.search(words_of(name)) or name == options.model:
            continue
        sizes = np.bincount(grouping.codes)
        sizes = sizes[sizes > 0]
        is_stacked = rows.repeated_ids > 0.5 or (sizes.min() == sizes.max() >= _NO_COINCIDENCE)
        if len(sizes) > 1 and is_stacked:
            message = (
                f"Column {quoted(name)} seems to tell {len(sizes)} models apart, whose rows were "
                f"read as one model's. If so, add {arg.model(name)}."
            )
            yield Note("models_pooled", message)


def _on_training_rows(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    chosen = {options.model, *(one.column for one in options.filters if one.op == "=")}
    for name, grouping in rows.unused.groups.items():
        if usual.SPLIT.search(words_of(name)) and name not in chosen:
            yield from on_a_split(name, grouping)
    paths = [{one for one in Path(path).parts if "=" not in one} for path in rows.rows_by_file]
    shared = set.intersection(*paths) if paths else set()
    names = [" ".join(own - shared) for own in paths]
    yield from _on_parts("The paths of the files mark", names, rows.rows_by_file.values())


def on_a_split(name: str, grouping: Grouping) -> Iterator[Note]:
    values = list(grouping.values)
    if usual.TRAINING_FLAG.search(words_of(name)):
        values = ["train" if label_key(one) in _TRAINED else "test" for one in values]
    return _on_parts(f"Column {quoted(name)} marks", values, np.bincount(grouping.codes).tolist())


def _on_parts(subject: str, names: Iterable[str], sizes: Iterable[int]) -> Iterator[Note]:
    trained = held_out = total = 0
    for words, size in zip(map(words_of, names), sizes, strict=False):
        total += size
        if usual.TRAINING.search(words):
            trained += size
        elif not words or usual.HELD_OUT.search(words):
            held_out += size
    if held_out and is_much(trained, of=total):
        message = (
            f"{subject} {counted(trained, 'row')} as training data, on which a model looks better "
            "than it is. Leave them out."
        )
        yield Note("training_rows", message)
