"""Gives the values of JSON records an Arrow type, where one holds them exactly."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from calibcli.inputs.arrays import as_strings, from_mask, from_numpy, from_texts, pc, whole
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import json_text


def typed_table(names: Sequence[str], records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A column for each of `names`, and then for any other key that the records have."""
    if {*names}.issuperset(chain.from_iterable(records)):
        columns = {name: [record.get(name) for record in records] for name in names}
    else:
        columns = _with_other_keys(names, records)
    return pa.Table.from_arrays(list(map(_column, columns.values())), list(columns))


def _with_other_keys(
    names: Sequence[str], records: Sequence[Mapping[str, Any]]
) -> dict[str, list[Any]]:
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
    return columns


def _column(values: list[Any]) -> pa.Array:
    """The values in their common type, or as text if they have none."""
    kinds = set(map(type, values))
    if kinds <= {NoneType}:
        return pa.nulls(len(values))
    if kinds in ({int}, {float}):
        with suppress(OverflowError):
            return from_numpy(np.array(values, np.int64 if int in kinds else np.float64))
    elif str not in kinds:
        with suppress(pa.ArrowException, RecursionError):
            if _is_exact(cells := _inferred(values), values):
                return cells
    is_there = np.array([value is not None for value in values], bool)
    texts = as_strings(from_texts(list(map(json_text, values))))
    return pc.if_else(from_mask(is_there), texts, pa.nulls(len(values), texts.type))


def _inferred(values: list[Any]) -> pa.Array:
    """Lets Arrow's reader of JSON find the type, since `pa.array` imports pandas."""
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
