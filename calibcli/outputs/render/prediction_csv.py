"""Writes prediction files as CSV. Cells are copied byte for byte and quoted only if need be."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calibcli.base.parallel import thread_map
from calibcli.inputs.arrays import from_bytes, from_texts, to_numpy, whole
from calibcli.inputs.columns.texts import as_bytes

_BATCH_ROWS = 1 << 16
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


def _quoted(cells: pa.Array) -> pa.Array:
    content = cells.buffers()[2].to_pybytes()
    if not any(mark in content for mark in (b",", b'"', b"\n", b"\r")):
        return cells
    escaped = pc.replace_substring(cells, '"', '""')
    return pc.replace_substring_regex(escaped, r'(?s)^.*[,"\n\r].*$', r'"\0"')
