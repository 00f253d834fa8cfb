"""Reads JSON Lines, in which each line is an object and its keys are the columns."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from calibcli.base.errors import InputError, Place
from calibcli.inputs.arrays import from_texts, whole
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import json_text
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE
from calibcli.inputs.formats.json_columns import typed_table
from calibcli.inputs.formats.text_blocks import TextBlock, cut_blocks
from calibcli.inputs.raw_table import NUMBER, Batch, Piece, RawTable, WantedTypes

_RECORDS_FOR_NAMES = 100
_ONE_A_LINE = "JSON Lines has one whole object on each line."


def json_lines_table(chunks: Iterator[bytes], *, source: str) -> RawTable:
    blocks = cut_blocks(chunks, source=source, first_line=1, delimiter=None)
    first = next(blocks)
    examples: dict[str, Any] = {}
    names: dict[str, str] = {}
    for _, record in islice(_records(first), _RECORDS_FOR_NAMES):
        for name, value in record.items():
            # Keys that differ in case are one column, unless a single record has both.
            key = name_key(name)
            names.setdefault(name if names.get(key, name) in record.keys() - {name} else key, name)
            examples[name] = _merged(examples.get(name), value)
    columns = list(names.values())
    parse = partial(_parse, [(name, examples[name]) for name in columns])

    def stored(block: TextBlock) -> pa.Table:
        try:
            return typed_table(columns, [record for _, record in _records(block)])
        except UnicodeError:
            problem = f"has a key that is not valid UTF-8. {ENCODING_ADVICE}"
            raise InputError("bad_encoding", problem, Place(source)) from None

    pieces = (
        Piece(block.records, partial(parse, block), partial(stored, block))
        for block in chain([first], blocks)
    )
    starts_with_text = bool(columns) and isinstance(examples[columns[0]], str)
    return RawTable(columns, pieces, starts_with_text=starts_with_text)


def _merged(example: Any, value: Any) -> Any:
    """The first value that is not null; for objects, that of each field."""
    if isinstance(example, dict) and isinstance(value, dict):
        return example | {name: _merged(example.get(name), own) for name, own in value.items()}
    return value if example is None else example


def _parse(examples: list[tuple[str, Any]], block: TextBlock, types: WantedTypes) -> Batch:
    """Arrow needs each key to keep one type; a block where one does not is read as text."""
    names = {position: examples[position][0] for position in types}
    try:
        schema = [(names[i], _arrow_type(examples[i][1], kind)) for i, kind in types.items()]
        table = pa.json.read_json(
            pa.py_buffer(block.data),
            pa.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            pa.json.ParseOptions(pa.schema(schema), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
        # Arrow also gives null for a key that it does not find, as one in another letter case.
        nullable = [json.dumps(name).encode() for name in names.values() if table[name].null_count]
        spelt_out = all(block.data.tobytes().count(key) == block.records for key in nullable)
        if table.num_rows == block.records and spelt_out:
            return Batch({i: whole(table[name]) for i, name in names.items()}, block.places)
    except MemoryError:
        raise
    except (pa.ArrowException, UnicodeError, RecursionError):
        pass
    records = list(_records(block))
    columns = {
        position: from_texts([_cell(record, name) for _, record in records])
        for position, name in names.items()
    }
    offsets = np.array([offset for offset, _ in records], dtype=np.int64)
    return Batch(columns, block.places._replace(offsets=offsets))


def _arrow_type(example: Any, wanted: pa.DataType) -> pa.DataType:
    if isinstance(example, bool):
        return pa.bool_()
    if isinstance(example, list):
        return pa.list_(NUMBER)
    if isinstance(example, dict) and example:
        return pa.struct([(name, _arrow_type(own, wanted)) for name, own in example.items()])
    if isinstance(example, int) and wanted != NUMBER:
        return pa.int64()
    return NUMBER if isinstance(example, int | float) else pa.string()


def _records(block: TextBlock) -> Iterator[tuple[int, dict[str, Any]]]:
    for offset, line in enumerate(block.data.tobytes().split(b"\n")):
        if not line.strip():
            continue
        try:
            record, reason = json.loads(line.decode(errors="surrogateescape")), "not an object"
        except (ValueError, RecursionError) as error:
            record, reason = None, getattr(error, "msg", "too deep")
        if not isinstance(record, dict):
            advice = ENCODING_ADVICE if b"\0" in line else _ONE_A_LINE
            problem = f"cannot be read as JSON ({reason}). {advice}"
            raise InputError("bad_json", problem, block.places.of(offset))
        yield offset, record


def _cell(record: dict[str, Any], name: str) -> str:
    if name not in record:
        name = next((other for other in record if name_key(other) == name_key(name)), name)
    return json_text(record.get(name))
