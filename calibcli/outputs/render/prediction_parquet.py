"""Writes prediction files as Parquet. Columns keep their types, and text loses no spelling."""

from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from calibcli.base.errors import RunError
from calibcli.base.notes import Note
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import as_strings, from_bytes
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.kept_cells import KeptColumn, Verbatim

_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$"
_NOTHING, _NULL = from_bytes([b""])[0], pa.nulls(1, pa.large_binary())[0]


class Written(NamedTuple):
    content: bytes
    notes: list[Note]


def as_parquet(verbatim: Verbatim) -> Written:
    fields, columns, respelt = [], [], []
    for column in verbatim.columns:
        cells = column.cells
        if column.field is None:
            texts = pc.if_else(pc.equal(cells, _NOTHING), _NULL, cells)
            are_numbers = pc.all(pc.match_substring_regex(texts, _NUMBER)).as_py()
            numbers = _numbers(column, texts) if are_numbers else None
            cells = as_strings(texts) if numbers is None else numbers
            respelt += [column.name] if are_numbers and numbers is None else []
        fields.append(column.field or pa.field(column.name, cells.type))
        columns.append(cells)
    table = pa.Table.from_arrays(columns, schema=pa.schema(fields, dict(verbatim.metadata)))
    try:
        content = _content(table)
    except pa.ArrowException as error:
        raise _unwritable(table, error) from None
    message = (
        f"The cells of {listed(respelt)} are kept as text, since as numbers some would change, as "
        "1.10 would to 1.1."
    )
    return Written(content, [Note("kept_as_text", message)] if respelt else [])


def _numbers(column: KeptColumn, texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The cells as numbers, if that changes no spelling or the options name them as numbers."""
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numbers = texts.cast(pa.large_string()).cast(kind)
            spelt = pa.chunked_array(map(as_bytes, numbers.chunks))
            if column.is_number or spelt.equals(column.cells):
                return numbers
    return None


def _content(table: pa.Table) -> bytes:
    file = pa.BufferOutputStream()
    pq.write_table(table, file)
    return bytes(file.getvalue())


def _unwritable(table: pa.Table, error: pa.ArrowException) -> RunError:
    """The error for a table that Parquet cannot store, naming the first column at fault."""
    for position, field in enumerate(table.schema):
        try:
            _content(table.select([position]))
        except pa.ArrowException:
            return RunError(
                f"Column {quoted(field.name)} holds values of type {field.type}, which Parquet "
                "cannot store. Give it another type, or leave it out of the input."
            )
    return RunError(f"The table cannot be written as Parquet ({error}).")
