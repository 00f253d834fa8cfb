"""Tables that Arrow reads or already holds: Parquet, Feather, ORC, and Python's arrays."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from calibcli.inputs.arrays import from_numpy, from_texts, is_text, pc, to_mask, to_numpy, whole
from calibcli.inputs.formats.byte_stream import ByteStream
from calibcli.inputs.raw_table import Batch, Piece, RawTable, RowPlaces, WantedTypes, reading

Load = Callable[[pa.NativeFile], pa.Table]

_INTERVALS = {
    "right": "({left}, {right}]",
    "left": "[{left}, {right})",
    "both": "[{left}, {right}]",
    "neither": "({left}, {right})",
}
_UUID_DASHES = [8, 12, 16, 20]
_PIECE_ROWS = 1 << 16
# Without a buffer, all the compressed columns of a row group would be in memory at once.
_BUFFER_BYTES = 1 << 16
# The reader keeps its scratch space for each column until all of them are read.
_COLUMNS_AT_ONCE = 32
# For a column of vectors, that space is several times as large as the values.
_VALUES_AT_ONCE = 1 << 20


def _range_index(schema: pa.Schema, rows: int) -> dict[str, range]:
    """pandas stores a regular index as its bounds alone. One that has a name is a column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            values = range(index["start"], index["stop"], index["step"])
            # Tools that filter or split the file leave the bounds as they were.
            if len(values) == rows:
                return {str(index["name"]): values}
    return {}


def _counting(values: range) -> pa.Array:
    return from_numpy(np.arange(values.start, values.stop, values.step, dtype=np.int64))


def readable(cells: pa.Array, field: pa.Field | None = None) -> pa.Array:
    """UUIDs, periods and intervals as their text, and views and other extensions as plain types."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        values = readable(cells.dictionary, field)
        return cells if values.type == kind.value_type else values.take(cells.indices)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return cells.cast(pa.large_binary())
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        return pa.array(cells.to_pylist(), pa.large_list(kind.value_type))
    # Until pandas is imported, Arrow knows its types only as metadata.
    metadata = (field is not None and field.metadata) or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    details = metadata.get(b"ARROW:extension:metadata")
    if isinstance(kind, pa.BaseExtensionType):
        name, cells = kind.extension_name, cells.storage
        details = kind.__arrow_ext_serialize__() if name.startswith("pandas.") else None
    if name == "pandas.period":
        return _period_texts(cells, json.loads(details or "")["freq"])
    if name == "pandas.interval":
        form = _INTERVALS[json.loads(details or "")["closed"]]
        return from_texts([form.format(**ends) if ends else "" for ends in cells.to_pylist()])
    return uuid_texts(cells) if name == "arrow.uuid" else cells


def _without_views(kind: pa.DataType) -> pa.DataType:
    """The same in Parquet, but Arrow can choose rows from it and write it. polars stores views."""
    types = pa.types
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return pa.large_string() if types.is_string_view(kind) else pa.large_binary()
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if types.is_map(kind):
        keys, items = (
            one.with_type(_without_views(one.type)) for one in (kind.key_field, kind.item_field)
        )
        return pa.map_(keys, items, kind.keys_sorted)
    inner = [
        one.with_type(_without_views(one.type)) for one in map(kind.field, range(kind.num_fields))
    ]
    if types.is_struct(kind):
        return pa.struct(inner)
    if types.is_fixed_size_list(kind):
        return pa.list_(inner[0], kind.list_size)
    if types.is_list(kind) or types.is_large_list(kind):
        return pa.list_(inner[0]) if types.is_list(kind) else pa.large_list(inner[0])
    return kind


def _to_copy(table: pa.Table, index: dict[str, range]) -> pa.Table:
    """The table that `Piece.stored` gives. `index` is from `_range_index`, for these rows."""
    for position, field in enumerate(table.schema):
        cells = table.column(position)
        if pa.types.is_run_end_encoded(field.type):
            cells = pc.run_end_decode(cells)
        if (kind := _without_views(cells.type)) != field.type:
            table = table.set_column(position, field.with_type(kind), cells.cast(kind))
    for name, values in index.items():
        # Bounds would not survive --where or --pool, so the index is stored as a column.
        described = table.schema.pandas_metadata | {"index_columns": [name]}
        entry = {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
        described["columns"].append(entry | {"metadata": None})
        metadata = table.schema.metadata | {b"pandas": json.dumps(described)}
        table = table.append_column(name, _counting(values)).replace_schema_metadata(metadata)
    return table


def uuid_texts(cells: pa.Array) -> pa.Array:
    """16 bytes each, to the usual form with dashes."""
    size = len(cells)
    raw = cells.buffers()[1].slice(16 * cells.offset, 16 * size).to_pybytes()
    digits = np.frombuffer(raw.hex().encode(), np.uint8).reshape(size, 32)
    characters = np.insert(digits, _UUID_DASHES, ord("-"), axis=1)[to_mask(cells.is_valid())]
    offsets = np.append(0, to_mask(cells.is_valid()).cumsum() * characters.shape[1])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters.tobytes())]
    return pa.Array.from_buffers(pa.large_string(), size, buffers)


def _period_texts(ordinals: pa.Array, frequency: str) -> pa.Array:
    import pandas as pd

    encoded = ordinals.dictionary_encode()
    periods = pd.PeriodIndex.from_ordinals(to_numpy(encoded.dictionary, np.int64), freq=frequency)
    return from_texts([str(period) for period in periods]).take(encoded.indices)


def array_table(
    names: list[str],
    arrays: Sequence[Any],
    source: str,
    first_row: int = 1,
    stored: Callable[[int], pa.Table] | None = None,
) -> RawTable:
    """A table of Arrow arrays of one length. `stored` gives the piece from a row on."""
    columns = [readable(whole(cells)) for cells in arrays]
    size = len(columns[0]) if columns else 0

    def parse(start: int, types: WantedTypes) -> Batch:
        part = {position: columns[position].slice(start, _PIECE_ROWS) for position in types}
        return Batch(part, RowPlaces(source, first_row + start, unit="row"))

    starts = range(0, size, _PIECE_ROWS)
    pieces = (
        Piece(min(_PIECE_ROWS, size - i), partial(parse, i), stored and partial(stored, i))
        for i in starts
    )
    return RawTable(names, pieces)


def _read_orc(file: pa.NativeFile) -> pa.Table:
    from pyarrow.orc import ORCFile

    return ORCFile(file).read()


def _read_streams(file: pa.NativeFile) -> pa.Table:
    """A writer that appends to a file starts another stream each time."""
    tables = []
    while file.tell() < file.size():
        tables.append(pa.ipc.open_stream(file).read_all())
    return pa.concat_tables(tables)


# By their first bytes. UTF-16 text has zero bytes too, but between the letters.
LOADED_WHOLE: dict[bytes, tuple[str, Load]] = {
    rb"ARROW1\x00": ("Feather", lambda file: pa.ipc.open_file(file).read_all()),
    rb"\xff{4}..\x00\x00": ("an Arrow stream", _read_streams),
    rb"ORC.*\x00": ("ORC", _read_orc),
}


def loaded_table(stream: ByteStream, kind: str, load: Load) -> RawTable:
    with reading(kind, stream.source):
        table = load(pa.BufferReader(stream.read()))
        table.validate(full=True)
        index = _range_index(table.schema, table.num_rows)
        arrays = [*map(readable, map(whole, table.columns), table.schema)]
        arrays += map(_counting, index.values())
        names = [*table.column_names, *index]

    def stored(start: int) -> pa.Table:
        own = {name: values[start:][:_PIECE_ROWS] for name, values in index.items()}
        with reading(kind, stream.source):
            return _to_copy(table.slice(start, _PIECE_ROWS), own)

    return array_table(names, arrays, stream.source, stored=stored)


def _row_group(parquet: Any, group: int, fields: Sequence[pa.Field]) -> pa.Table:
    """The columns of one row group that have the names of these fields."""
    names = list(dict.fromkeys(field.name for field in fields))
    described, use_threads = parquet.metadata.row_group(group), parquet.num_row_groups == 1
    values = rows = described.num_rows
    if any(field.type.num_fields for field in fields):
        values = max(described.column(leaf).num_values for leaf in range(described.num_columns))
    if values > max(_VALUES_AT_ONCE, rows):
        size = max(rows * _VALUES_AT_ONCE // values, 1)
        batches = parquet.iter_batches(size, [group], names, use_threads=use_threads)
        part = pa.Table.from_batches(batches)
    else:
        part = parquet.read_row_group(group, names, use_threads=use_threads)
    part.validate(full=True)
    if part.num_rows != rows:
        raise ValueError("rows are missing")
    return part


def parquet_table(stream: ByteStream) -> RawTable:
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, Spark's times would end in the year 2262.
    open_parquet = partial(
        ParquetFile, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=_BUFFER_BYTES
    )
    content = stream.seekable_form()

    def opened() -> pa.NativeFile:
        return pa.OSFile(content) if isinstance(content, str) else pa.BufferReader(content)

    with reading("Parquet", stream.source), opened() as file:
        parquet = open_parquet(file)
        metadata, schema = parquet.metadata, parquet.schema_arrow
        names, index = schema.names, _range_index(schema, metadata.num_rows)
        # Older versions of Arrow give these as bare bytes.
        uuids = {leaf.path for leaf in parquet.schema if leaf.logical_type.type == "UUID"}
        instants = {leaf.path for leaf in parquet.schema if leaf.physical_type == "INT96"}
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]

    def cells(part: pa.Table, position: int, first_row: int) -> pa.Array:
        if position == len(names):
            (values,) = index.values()
            return _counting(values[first_row - 1 :][: part.num_rows])
        return readable(whole(column_at(part, position)), schema.field(position))

    def column_at(part: pa.Table, position: int) -> pa.ChunkedArray:
        """A column, with what Parquet says of its type and Arrow leaves out."""
        name = names[position]
        column = part.column(part.schema.get_all_field_indices(name)[names[:position].count(name)])
        if name in instants and pa.types.is_timestamp(column.type) and not column.type.tz:
            return column.cast(pa.timestamp(column.type.unit, "UTC"))
        is_bare_uuid = name in uuids and column.type == pa.binary(16)
        return column.cast(pa.uuid()) if is_bare_uuid else column

    def stored(group: int, first_row: int) -> pa.Table:
        with reading("Parquet", stream.source), opened() as file:
            part = _row_group(open_parquet(file, metadata=metadata), group, list(schema))
            columns = [column_at(part, position) for position in range(len(names))]
            fields = [one.with_type(own.type) for one, own in zip(schema, columns, strict=True)]
            part = pa.Table.from_arrays(columns, schema=pa.schema(fields, schema.metadata))
            own = {name: values[first_row - 1 :][: len(part)] for name, values in index.items()}
            return _to_copy(part, own)

    def parse(group: int, first_row: int, types: WantedTypes) -> Batch:
        columns: dict[int, pa.Array] = {}
        positions = list(types)
        with reading("Parquet", stream.source), opened() as file:
            parquet = open_parquet(file, metadata=metadata)
            for start in range(0, len(positions), _COLUMNS_AT_ONCE):
                some = positions[start : start + _COLUMNS_AT_ONCE]
                wanted = [schema.field(at) for at in some if at < len(names)]
                part = _row_group(parquet, group, wanted)
                columns |= {position: cells(part, position, first_row) for position in some}
        return Batch(columns, RowPlaces(stream.source, first_row, unit="row"))

    firsts = enumerate(zip(accumulate(sizes, initial=1), sizes, strict=False))
    pieces = (
        Piece(size, partial(parse, group, first), partial(stored, group, first))
        for group, (first, size) in firsts
        if size
    )
    has_captions = bool(names) and is_text(schema.field(0).type) and names.count(names[0]) == 1
    return RawTable([*names, *index], pieces, starts_with_text=has_captions)
