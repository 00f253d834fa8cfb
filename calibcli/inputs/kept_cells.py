"""Keeps every column of a source as the file has it, for a command that writes it again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from calibcli.base.errors import Place
from calibcli.base.notes import Note
from calibcli.base.text import listed
from calibcli.inputs.arrays import as_strings, from_numpy, from_texts, whole
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.folder_keys import folder_keys
from calibcli.inputs.formats.arrow import readable
from calibcli.inputs.raw_table import TEXT, Batch, CellError, RowPlaces


class KeptColumn(NamedTuple):
    """A column to copy. `field` is its type as stored, or None for text that has no type."""

    name: str
    cells: pa.ChunkedArray
    field: pa.Field | None = None
    # Whether the options name it as one of numbers, such as a weight.
    is_number: bool = False

    @classmethod
    def typed(cls, name: str, cells: pa.Array) -> "KeptColumn":
        return cls(name, pa.chunked_array([cells]), pa.field(name, cells.type))

    @property
    def is_float(self) -> bool:
        return bool(pa.types.is_floating(self.cells.type))

    def texts(self, source: str) -> pa.ChunkedArray:
        """The cells as they would stand in a CSV."""
        try:
            texts = [as_bytes(readable(chunk, self.field)) for chunk in self.cells.chunks]
            return pa.chunked_array(texts, TEXT)
        except CellError as error:
            raise error.at(Place(source), self.name, "unsupported_type") from None


class Verbatim(NamedTuple):
    """Every column of a source. Those of its header come first, in their order."""

    source: str
    columns: list[KeptColumn]
    # The file's own, if it stores any.
    metadata: Mapping[bytes, bytes] = {}
    # The numbers that were read had decimal commas, and no decimal points.
    decimal_commas: bool = False

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def kept_part(
    names: Sequence[str], stored: pa.Table | None, parsed: RowPlaces, batch: Batch
) -> list[KeptColumn]:
    """The columns of one batch: as they are `stored`, and any others as their text.

    `parsed` are the places of the rows before --where chose those of `batch`.
    """
    typed = [] if stored is None else list(zip(stored.schema, stored.columns, strict=True))
    if stored is not None and batch.size < stored.num_rows:
        rows = batch.places.offsets
        assert rows is not None
        chosen = from_numpy(rows if parsed.offsets is None else parsed.offsets.searchsorted(rows))
        typed = [(field, cells.take(chosen)) for field, cells in typed]
    columns = [KeptColumn(field.name, cells, field) for field, cells in typed]
    # The keys of folders follow the file's own columns, and precede any that its header lacks.
    untyped = untyped_positions(names, stored)
    texts = [
        KeptColumn(names[at], pa.chunked_array([as_bytes(batch.columns[at])])) for at in untyped
    ]
    own = len(names) - len(texts)
    return [*columns[:own], *texts, *columns[own:]]


def untyped_positions(names: Sequence[str], stored: pa.Table | None) -> list[int]:
    typed = set() if stored is None else set(stored.column_names)
    return [position for position, name in enumerate(names) if name not in typed]


def partition_columns(source: str, path: str, own: Sequence[KeptColumn]) -> list[KeptColumn]:
    """The `key=value` folders between a source and its part, which one file would lose."""
    if not Path(path).is_relative_to(source):
        return []
    keys = folder_keys(str(Path(path).relative_to(source)))
    taken = {name_key(column.name) for column in own} if keys else set()
    return [
        KeptColumn(key, pa.chunked_array([pa.repeat(value, len(own[0].cells))]))
        for key, value in zip(keys, from_texts(list(keys.values())), strict=True)
        if name_key(key) not in taken
    ]


def joined(parts: Sequence[list[KeptColumn]], source: str) -> tuple[list[KeptColumn], list[Note]]:
    """Whole columns from those of each batch. One that a batch lacks is empty there."""
    by_name = [_by_name(part) for part in parts]
    sizes = [len(part[0].cells) for part in parts]
    columns, mixed = [], []
    for key in dict.fromkeys(key for part in by_name for key in part):
        name, pieces = key[0], []
        for part, size in zip(by_name, sizes, strict=True):
            pieces.append(part.get(key) or KeptColumn.typed(name, pa.nulls(size)))
        if (column := _of_one_type(pieces)) is None:
            column = KeptColumn(name, _chained([piece.texts(source) for piece in pieces]))
            if any(piece.field and piece.field.type != pa.null() for piece in pieces):
                column = KeptColumn.typed(name, as_strings(whole(column.cells)))
                mixed.append(name)
        columns.append(column)
    message = f"No one type holds all the values of {listed(mixed)}, so they are written as text."
    return columns, [Note("mixed_types", message)] if mixed else []


def _by_name(part: list[KeptColumn]) -> dict[tuple[str, int], KeptColumn]:
    """The columns by name, and by the number of times that the name has occurred."""
    seen: Counter[str] = Counter()
    found = {}
    for column in part:
        seen[column.name] += 1
        found[column.name, seen[column.name]] = column
    return found


def _of_one_type(pieces: Sequence[KeptColumn]) -> KeptColumn | None:
    """Joins the pieces in a type that holds all without loss, or gives None if there is none."""
    if any(piece.field is None for piece in pieces):
        return None
    schemas = [pa.schema([piece.field]) for piece in pieces]
    try:
        field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
        cells = [
            one.cells if one.cells.type == field.type else one.cells.cast(field.type)
            for one in pieces
        ]
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return None
    # Arrow would also round a decimal to a float.
    if any(_is_rounded(one.cells.type, field.type) for one in pieces):
        return None
    return KeptColumn(field.name, _chained(cells), field)


def _is_rounded(kind: pa.DataType, common: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(kind) and pa.types.is_floating(common))


def _chained(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for one in columns for chunk in one.chunks], columns[0].type)
