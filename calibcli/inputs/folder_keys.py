"""Adds the keys of `key=value` folders to a file as columns, as Spark and Hive mean them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.formats.detect import open_table
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import TEXT, Batch, Piece, RawTable, WantedTypes
from calibcli.inputs.roles import ID, Column

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def open_with_keys(
    path: str, columns: Sequence[Column], options: ReadOptions
) -> Iterator[RawTable]:
    """Opens a file, adding the folder keys that are asked for. Its own column of that name wins."""
    keys = folder_keys(path)
    folders = Names(list(keys))
    wanted = [column for column in columns if column.role != ID or column.required]
    used = [column for column in wanted if folders.present(column)]
    asked = {folders.names[at.position] for at in folders.present(*used).values()}
    in_file = [c._replace(required=False) if c in used else c for c in columns]
    with open_table(path, in_file, options) as table:
        own = set(map(name_key, table.names))
        added = {key: keys[key] for key in keys if key in asked and name_key(key) not in own}
        yield _extended(table, added) if added else table


def folder_keys(path: str) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return {
        unquote(key): "" if value == _NO_VALUE else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }


def _extended(table: RawTable, added: dict[str, str]) -> RawTable:
    width, values = len(table.names), from_texts(list(added.values()))

    def parse(piece: Piece, types: WantedTypes) -> Batch:
        stored = {position: kind for position, kind in types.items() if position < width}
        batch = piece.parse(stored or {0: TEXT})
        constant = {at: pa.repeat(values[at - width], batch.size) for at in types if at >= width}
        return batch._replace(columns={**batch.columns, **constant})

    pieces = (piece._replace(parse=partial(parse, piece)) for piece in table.pieces)
    return table._replace(names=[*table.names, *added], pieces=pieces)
