"""Gives the values of JSON records an Arrow type, where one holds them exactly."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from calibcli.inputs.arrays import as_strings, from_mask, from_texts, pc, whole
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import json_text


def typed_table(names: Sequence[str], records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A column for each of `names`, and then for any other key that the records have."""
    by_key = {name_key(name): name for name in reversed(names)}
    # A key in another letter case belongs to the same column, unless one record has both.
    columns: dict[str, list[Any]] = {name: [None] * len(records) for name in names}
    for row, record in enumerate(records):
        for key, value in record.items():
            name = key if key in columns else by_key.get(name_key(key), key)
            name = key if name in record else name
            if name not in columns:
                columns[name] = [None] * len(records)
            columns[name][row] = value
    return pa.Table.from_arrays(list(map(_column, columns.values())), list(columns))


def _column(values: list[Any]) -> pa.Array:
    """As text, if there is no such type."""
    is_there = np.array([value is not None for value in values], bool)
    if not is_there.any():
        return pa.nulls(len(values))
    if not all(isinstance(value, str | None) for value in values):
        with suppress(pa.ArrowException, RecursionError):
            if _is_exact(cells := _inferred(values), values):
                return cells
    texts = as_strings(from_texts(list(map(json_text, values))))
    return pc.if_else(from_mask(is_there), texts, pa.nulls(len(values), texts.type))


def _inferred(values: list[Any]) -> pa.Array:
    """By Arrow's reader of JSON, since `pa.array` imports pandas."""
    text = json.dumps({"values": values}).encode()
    options = pa.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
    return whole(pa.json.read_json(pa.py_buffer(text), options).column(0)).flatten()


def _is_exact(cells: pa.Array, values: list[Any]) -> bool:
    """Arrow rounds long integers, makes times of text, and gives every object all the fields."""
    # Nor can Parquet hold an object without fields.
    if "struct<>" in str(cells.type) or "timestamp" in str(cells.type):
        return False
    # Only NaN differs from itself.
    return all(
        ours == one or one != one for ours, one in zip(cells.to_pylist(), values, strict=True)
    )
