"""Converts between Arrow and numpy through buffers, as Arrow's own ways import pandas."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from calibcli.stats.cases import Integers, Mask


class _Compute:
    """pyarrow.compute, imported on first use: a plain small run does without it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pyarrow.compute"), name)


pc = _Compute()


def to_numpy(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """A read-only view. What it holds at nulls is arbitrary."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_mask(flags: pa.Array) -> Mask:
    return to_numpy(flags.cast(pa.uint8()), np.bool_)


def matches(texts: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(texts, pattern))


def places_in(values: pa.Array, among: pa.Array) -> Integers:
    """The index of each, or -1."""
    found = pc.index_in(values, value_set=among)
    return np.where(to_mask(found.is_valid()), to_numpy(found, np.int32), -1)


def cell_bounds(texts: pa.Array) -> Integers:
    """The offset at which each cell of a large text array begins, and the last one ends."""
    offsets = np.frombuffer(texts.buffers()[1], np.int64, texts.offset + len(texts) + 1)
    return offsets[texts.offset :]


def from_numpy(values: NDArray[Any]) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_mask(flags: Mask) -> pa.Array:
    bits = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, bits])


def from_bytes(cells: Sequence[bytes]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.large_binary(), len(cells), buffers)


def from_texts(cells: Sequence[str]) -> pa.Array:
    # A lone surrogate stays undecodable, and is reported only if its column is used.
    return from_bytes([cell.encode(errors="surrogatepass") for cell in cells])


def as_strings(cells: pa.Array) -> pa.Array:
    """Bytes as strings, if all are UTF-8. Other cells stay as they are."""
    try:
        return cells.cast(pa.large_string()) if pa.types.is_large_binary(cells.type) else cells
    except pa.ArrowInvalid:
        return cells


def widened(cells: pa.Array) -> pa.Array:
    """Half precision as the shortest decimals that mean it, so that 0.4 stays 0.4."""
    if not pa.types.is_float16(cells.type):
        return cells
    halves, rows = np.unique(to_numpy(cells, np.float16), return_inverse=True)
    meant = np.array([float(str(half)) for half in halves])[rows]
    return from_numpy(np.where(to_mask(cells.is_valid()), meant, np.nan))


def whole(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return not pa.types.is_nested(kind) and ("binary" in str(kind) or "string" in str(kind))
