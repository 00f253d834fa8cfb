"""Notes the columns, mostly unused, which say that the rows are not what they are taken for."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import YES, is_missing, label_key, name_key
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
_NO_COINCIDENCE = 100


def on_telling_columns(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    if not options.weight:
        yield from _on_forgotten_weights(rows)
    if not (options.weight or options.count):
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
        with np.errstate(all="ignore"):
            is_downsampled = _undo_downsampling(1 / values if is_a_rate else values, rows)
        if is_downsampled:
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
    gaps = set(map(label_key, options.missing))
    for name, grouping in rows.unused.groups.items():
        values, codes = grouping.values, grouping.codes
        if usual.TRUE_OUTCOME.search(words_of(name)) and name not in rows.could_be.get(LABEL, ()):
            is_gap = np.array([is_missing(one) or label_key(one) in gaps for one in values])
            is_known = (rows.labels != UNKNOWN) & ~is_gap[codes]
            labels, codes = rows.labels[is_known], codes[is_known]
            # The same outcome has just one label for each of its values.
            label_of = np.zeros(len(values), labels.dtype)
            label_of[codes] = labels
            if (label_of[codes] != labels).any():
                yield on_a_rival_label(name)


def _on_several_models(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    """In a long table, good models make up for a bad one. Each has the same cases."""
    for name, grouping in rows.unused.groups.items():
        is_named_so = usual.MODEL.search(words_of(name))
        if not (is_named_so or usual.PERHAPS_MODEL.search(words_of(name))) or name == options.model:
            continue
        sizes, labels = (np.bincount(grouping.codes, one) for one in (None, rows.labels))
        sizes, labels = sizes[sizes > 0], labels[sizes > 0]
        # Ids are not always checked, or there. Equal totals of rows and labels show the same.
        are_alike = sizes.min() >= _NO_COINCIDENCE and not (np.ptp(sizes) or np.ptp(labels))
        ids_repeat = rows.repeated_ids > 0.5
        are_models = (are_alike or ids_repeat) if is_named_so else (are_alike and ids_repeat)
        if len(sizes) > 1 and are_models:
            message = (
                f"Column {quoted(name)} seems to tell {len(sizes)} models apart, whose rows were "
                f"read as one model's. If so, part them with {arg.model(name)} or choose one with "
                f"{arg.where}."
            )
            yield Note("models_pooled", message)


def _on_training_rows(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    # Training rows alone may have been chosen, or predicted out of fold.
    chosen_by = {
        name_key(one) for one in (options.model, *(f.column for f in options.filters)) if one
    }
    has_folds = any(usual.FOLD.search(words_of(one)) for one in rows.header)
    for name, grouping in rows.unused.groups.items():
        if usual.SPLIT.search(words_of(name)):
            may_all_be = has_folds or name_key(name) in chosen_by
            yield from on_a_split(name, grouping, may_all_be_trained=may_all_be)
        elif usual.PERHAPS_SPLIT.search(words_of(name)):
            yield from on_a_split(name, grouping, may_all_be_trained=True)
    paths = [{one for one in Path(path).parts if "=" not in one} for path in rows.rows_by_file]
    shared = set.intersection(*paths) if paths else set()
    names = [words_of(" ".join(own - shared)) for own in paths]
    sizes = zip(names, rows.rows_by_file.values(), strict=True)
    trained = sum(size for name, size in sizes if usual.TRAINING_FILE.search(name))
    others = (name for name in names if not usual.TRAINING_FILE.search(name))
    if any(map(usual.HELD_OUT.search, others)):
        yield from _on_trained("The paths of the files mark", trained, rows.size)


def on_a_split(
    name: str, grouping: Grouping, *, may_all_be_trained: bool = False
) -> Iterator[Note]:
    sizes = zip(grouping.values, np.bincount(grouping.codes).tolist(), strict=False)
    is_a_flag = usual.TRAINING_FLAG.search(words_of(name))
    trained, others = 0, set()
    for value, size in sizes:
        if usual.TRAINING.search(words_of(value)) or (is_a_flag and label_key(value) in YES):
            trained += size
        elif size:
            others.add(words_of(value))
    # A "train" among a car and a bus is no split. Beside nothing but blanks, it is.
    is_a_split = is_a_flag or others <= {""} or any(map(usual.HELD_OUT.search, others))
    if is_a_split and (others or not may_all_be_trained):
        yield from _on_trained(f"Column {quoted(name)} marks", trained, len(grouping.codes))


def _on_trained(subject: str, trained: int, rows: int) -> Iterator[Note]:
    if is_much(trained, of=rows):
        message = (
            f"{subject} {counted(trained, 'row')} as training data, on which a model looks better "
            "than it is. Leave them out."
        )
        yield Note("training_rows", message)
