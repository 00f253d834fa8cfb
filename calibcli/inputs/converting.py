"""Parses the pieces of one table and converts their wanted cells, in threads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import IDS_CHECKED
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.columns.gathered import Gathered
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.nested import cells_at, parts_as_scores
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.columns.unused_cells import Cells, read_unused
from calibcli.inputs.filters import Filter
from calibcli.inputs.kept_cells import (
    KeptColumn,
    kept_part,
    untyped_positions,
)
from calibcli.inputs.raw_table import (
    TEXT,
    Batch,
    CellError,
    Piece,
    RawTable,
    RowPlaces,
)
from calibcli.inputs.request import Request
from calibcli.inputs.roles import ID, LABEL, SCORE, Column
from calibcli.inputs.rows import strays
from calibcli.inputs.rows.choosing import Chooser


class Part(NamedTuple):
    """One table of a source, with the places of the columns to read and of those to test."""

    table: RawTable
    header: Names
    found: Mapping[Column, Found]
    conditions: Mapping[Filter, Found]
    # The positions of the unused columns whose cells are kept.
    unused: Mapping[str, int]


class Converted(NamedTuple):
    """The chosen rows of one piece, as each column's collector has converted them."""

    size: int
    places: RowPlaces
    columns: Mapping[Column, Any]
    captions: list[strays.Caption]
    unused: Mapping[str, Cells] = {}
    # With `keep_cells`: every column, and the metadata of its file.
    cells: Sequence[KeptColumn] = ()
    metadata: Mapping[bytes, bytes] = {}


class _Task(NamedTuple):
    piece: Piece
    found: Mapping[Column, Found]
    # The columns to search for the caption of a totals row.
    searched: Sequence[int]


def cell_types(
    wanted: Iterable[tuple[Found, pa.DataType]], tested: Iterable[Found], searched: Iterable[int]
) -> dict[int, pa.DataType]:
    """The type to parse each position as. One that is `tested`, or wanted twice, stays text."""
    types: dict[int, pa.DataType] = {}
    for place, kind in wanted:
        for position in place.positions:
            types[position] = kind if place.is_whole_cell and position not in types else TEXT
    return dict.fromkeys(searched, TEXT) | types | {place.position: TEXT for place in tested}


class Converter(NamedTuple):
    """Converts the pieces of one part. It runs in threads, and so changes no collector."""

    part: Part
    request: Request
    chooser: Chooser
    collectors: Gathered

    def batches(self, rows_before: int) -> Iterator[Converted]:
        return thread_map(self._convert, self._tasks(rows_before))

    def _tasks(self, passed: int) -> Iterator[_Task]:
        """A task for each piece. Only some are searched for repeated ids and for totals."""
        table, found = self.part.table, self.part.found
        without_id = {column: place for column, place in found.items() if column.role != ID}
        captioned = _caption_positions(self.part)
        for piece, following in pairwise(chain(table.pieces, [None])):
            assert piece is not None
            is_early = passed < IDS_CHECKED
            wanted = found if is_early or self.request.all_ids else without_id
            yield _Task(piece, wanted, captioned if is_early or following is None else [])
            passed += piece.rows

    def _convert(self, task: _Task) -> Converted:
        header, conditions = self.part.header, self.part.conditions
        wanted = ((at, self.collectors[column].cell_type) for column, at in task.found.items())
        as_text = [*task.searched, *self.part.unused.values()]
        types, stored = cell_types(wanted, conditions.values(), as_text), None
        if self.request.keep_cells:
            stored = task.piece.stored() if task.piece.stored else None
            types = dict.fromkeys([*types, *untyped_positions(header.names, stored)], TEXT)
        twins = header.twins([*task.found.values(), *conditions.values()])
        batch = task.piece.parse(types | {at: types[first] for at, first in twins.items()})
        parsed = batch.places
        if conditions:
            batch = self.chooser.sift(batch, conditions, task.found)
        if not batch.size:
            return Converted(0, batch.places, {}, [])
        _refuse_unequal(batch, twins, header)
        captions = strays.find_captions(batch, task.searched, _id_position(self.part))
        columns = {}
        for column, place in task.found.items():
            try:
                columns[column] = self.collectors[column].convert(cells_at(batch, place))
            except CellError as error:
                located = _located(error, batch, column, self.part)
                raise strays.explained(located, captions) from None
        unused = {
            name: read_unused(name, batch.columns[at]) for name, at in self.part.unused.items()
        }
        converted = Converted(batch.size, batch.places, columns, captions, unused)
        if not self.request.keep_cells:
            return converted
        cells = kept_part(header.names, stored, parsed, batch)
        metadata = (stored is not None and stored.schema.metadata) or {}
        return converted._replace(cells=cells, metadata=metadata)


def _caption_positions(part: Part) -> list[int]:
    """The columns in which a totals row may have its caption."""
    positions = {at.position for column, at in part.found.items() if column.role in (ID, LABEL)}
    return sorted(positions | {0} if part.table.starts_with_text else positions)


def _id_position(part: Part) -> int | None:
    return next((at.position for column, at in part.found.items() if column.role == ID), None)


def _refuse_unequal(batch: Batch, twins: Mapping[int, int], header: Names) -> None:
    """Refuses two columns of one name that differ. A join may leave a harmless copy."""
    for twin, first in twins.items():
        if not as_bytes(batch.columns[twin]).equals(as_bytes(batch.columns[first])):
            name = quoted(header.names[first].strip())
            problem = f"more than one column is named {name}, and they differ. Rename all but one."
            raise InputError("duplicate_column", problem, Place(batch.places.source))


def _located(error: CellError, batch: Batch, column: Column, part: Part) -> InputError:
    found, name = part.found[column], part.header.name_of(column)
    cell, title = batch.columns[found.position][error.row :][:1], part.header.names[found.position]
    text = cell[0].as_py() if cell.type == TEXT else None
    if isinstance(text, bytes) and name_key(text.decode(errors="replace")) == name_key(title):
        problem = f"found {quoted(title)} again: the header repeats. To join files, use {arg.pool}."
        error.problem, error.remedies = problem, []
    elif column.role == SCORE and found.is_whole_cell and found.chosen is None:
        error.remedies = parts_as_scores(name, cell) or error.remedies
    return error.at(batch.places.of(error.row), name, f"bad_{column.role.name}")
