"""Turns lists, and the arrays, series and frames of any library, into Arrow arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.base.text import counted
from calibcli.inputs.arrays import from_texts, whole
from calibcli.inputs.columns.spellings import label_key

SOURCE = "data"


def named_columns(frame: Any) -> dict[str, Any] | None:
    """The columns of a mapping or a frame of pandas, polars or Arrow. None for anything else."""
    of_frame = getattr(frame, "column_names", getattr(frame, "columns", None))
    names = list(frame) if isinstance(frame, Mapping) else of_frame
    if names is None:
        return None
    columns = {str(name): frame[name] for name in names}
    if len(columns) < len(names):
        raise InputError("duplicate_column", "two columns have the same name.", Place(SOURCE))
    return columns


def to_arrow(name: str, values: Any) -> pa.Array:
    """One column. A frame or matrix may be given if it has just one."""
    if isinstance(values, str):
        raise _bad_shape(name, "must be the values, not the name of a column.")
    if isinstance(values, bytes | Mapping | set) or not (
        hasattr(values, "__len__") or hasattr(values, "__array__")
    ):
        raise _bad_shape(name, "must be a one-dimensional sequence, such as a list or an array.")
    if (frame := named_columns(values)) is not None and len(frame) == 1:
        (values,) = frame.values()
    elif frame is not None:
        raise _not_flat(name)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return whole(values)
    if hasattr(values, "to_arrow"):
        return whole(values.to_arrow())
    categories = getattr(getattr(values, "dtype", None), "categories", None)
    if str(getattr(categories, "dtype", "")).startswith("interval"):
        # The bands of pandas' cut, by their usual names.
        values = values.astype("string")
    # Arrow knows pandas, whose categories and nullable types numpy would lose.
    if hasattr(values, "__array__") and not type(values).__module__.startswith("pandas"):
        values = _flat(name, _as_array(values))
    try:
        return whole(pa.array(values, from_pandas=True))
    except MemoryError:
        raise
    except (pa.ArrowException, OverflowError):
        # Mixed types are read as the text that a CSV of them would hold.
        return from_texts(["" if value is None else _text(value) for value in values])


def _as_array(values: Any) -> Any:
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _text(value: Any) -> str:
    # A tensor of one number prints it rounded.
    return str(value.tolist() if hasattr(value, "tolist") and not np.isscalar(value) else value)


def _flat(name: str, array: Any) -> Any:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise _not_flat(name)
    is_float = array.dtype.kind == "f" and array.itemsize > 2
    return array.astype(np.float64, copy=False) if is_float else array


def class_scores(name: str, scores: Any, classes: Any) -> pa.Array:
    """A struct with a field for each class, or vectors if the rows differ in length.

    `classes` names the columns of `scores` in order. True takes their own names, or their indexes.
    """
    if classes is True and (vectors := _uneven_vectors(scores)) is not None:
        return vectors
    columns = named_columns(scores) or _matrix_columns(name, scores)
    if classes is not True:
        if isinstance(classes, str | set) or not hasattr(classes, "__len__"):
            raise _bad_shape("classes", "must list the class of each column, or be True.")
        names = [_text(one) for one in classes]
        if len(names) != len(columns) or len(set(names)) < len(names):
            problem = (
                f"has {counted(len(columns), 'column')}, but classes has "
                f"{counted(len(set(names)), 'distinct name')}."
            )
            raise _bad_shape(name, problem)
        is_named = list(columns) != list(map(str, range(len(columns))))
        # Columns that already bear the names of the classes keep them, in whatever order.
        if not (is_named and set(map(label_key, names)) == set(map(label_key, columns))):
            columns = dict(zip(names, columns.values(), strict=True))
    arrays = [to_arrow(name, own) for own in columns.values()]
    if len(set(map(len, arrays))) > 1:
        raise InputError("unequal_lengths", "the lengths differ.", Place(SOURCE), name)
    return pa.StructArray.from_arrays(arrays, list(columns))


def _uneven_vectors(scores: Any) -> pa.Array | None:
    """The rows as lists, if they are sequences of numbers that differ in length."""
    if named_columns(scores) is not None or getattr(scores, "ndim", 1) != 1:
        return None
    try:
        if len(set(map(len, scores))) < 2:
            return None
        return pa.array([np.asarray(row, float) for row in scores], pa.large_list(pa.float64()))
    except (TypeError, ValueError):
        return None


def logit_pairs(name: str, logits: Any) -> pa.Array:
    """A struct of two columns: "0" for the other class, then "1" for the event."""
    columns = named_columns(logits) or (
        _matrix_columns(name, logits) if np.ndim(logits) > 1 else {}
    )
    if len(columns) != 2:
        problem = (
            "needs two columns of logits for softmax, the event's last. With more, add "
            "classes=True; for log-odds, use scale='logit'."
        )
        raise _bad_shape(name, problem)
    arrays = [to_arrow(name, own) for own in columns.values()]
    try:
        return pa.StructArray.from_arrays([own.cast(pa.float64()) for own in arrays], ["0", "1"])
    except pa.ArrowException:
        raise _bad_shape(name, "must be numbers.") from None


def _matrix_columns(name: str, scores: Any) -> dict[str, Any]:
    try:
        matrix = _as_array(scores)
        if matrix.dtype == object and matrix.ndim == 1:
            matrix = np.stack(list(matrix))
    except ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2 or not matrix.shape[1]:
        problem = (
            "must have a row for each case and a column for each class. Rows that differ in length "
            "need classes=True."
        )
        raise _bad_shape(name, problem)
    return {str(index): matrix[:, index] for index in range(matrix.shape[1])}


def _not_flat(name: str) -> InputError:
    return _bad_shape(
        name,
        "must be one-dimensional. From predict_proba, take [:, 1]; with more than two classes, "
        "pass it whole, with classes=model.classes_.",
    )


def _bad_shape(name: str, problem: str) -> InputError:
    return InputError("bad_shape", problem, Place(SOURCE), name)
