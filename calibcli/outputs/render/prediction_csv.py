"""Writes prediction files. In CSV, cells are copied byte for byte and quoted only if need be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calibcli.inputs.arrays import from_bytes, from_texts, to_numpy, whole
from calibcli.inputs.columns.texts import as_bytes
from calibcli.parallel import thread_map

_BATCH_ROWS = 1 << 16
_KINDS = {
    r"^-?(0|[1-9]\d{0,17})$": pa.int64(),
    r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d+)?$": pa.float64(),
    "": pa.string(),
}
_COMMA, _LINE_END, _NOTHING = from_bytes([b",", b"\n", b""])


def header_line(names: Sequence[str]) -> bytes:
    return b",".join(_quoted(from_texts(names)).to_pylist()) + b"\n"


def data_lines(columns: Sequence[pa.ChunkedArray]) -> Iterator[bytes]:
    def batch(start: int) -> bytes:
        cells = [_quoted(as_bytes(whole(column.slice(start, _BATCH_ROWS)))) for column in columns]
        rows = pc.binary_join_element_wise(*cells, _COMMA)
        lines = pc.binary_join_element_wise(rows, _NOTHING, _LINE_END)
        size = int(to_numpy(pc.binary_length(lines), np.int64).sum())
        return bytes(lines.buffers()[2][:size])

    return thread_map(batch, range(0, len(columns[0]), _BATCH_ROWS))


def as_parquet(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> bytes:
    import pyarrow.parquet as pq

    file = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays(list(map(_typed, columns)), list(names)), file)
    return bytes(file.getvalue())


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers where every cell is plainly one, so that 07 and a 20-digit id stay text."""
    if not pa.types.is_large_binary(cells.type):
        return cells
    filled = pc.if_else(pc.equal(cells, _NOTHING), None, cells)
    for pattern, kind in _KINDS.items():
        with suppress(pa.ArrowInvalid):
            if pc.all(pc.match_substring_regex(filled, pattern)).as_py():
                return filled.cast(pa.large_string()).cast(kind)
    return cells


def _quoted(cells: pa.Array) -> pa.Array:
    content = cells.buffers()[2].to_pybytes()
    if not any(mark in content for mark in (b",", b'"', b"\n", b"\r")):
        return cells
    escaped = pc.replace_substring(cells, '"', '""')
    return pc.replace_substring_regex(escaped, r'(?s)^.*[,"\n\r].*$', r'"\0"')
