"""Reads the tables of one source into `Rows`. Every format, and Python's data, come this way.

Threads parse the pieces and convert their cells. A collector for each column then gathers the
batches in order, and checks what only the whole column can show.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from itertools import chain, pairwise
from typing import Any, NamedTuple, NoReturn

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.limits import IDS_CHECKED, MAX_COLUMNS
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.columns.collectors import Slot
from calibcli.inputs.columns.gathered import Gathered, collector_for
from calibcli.inputs.columns.groups import with_combinations
from calibcli.inputs.columns.ids import within_sets
from calibcli.inputs.columns.labels import OutcomeCollector
from calibcli.inputs.columns.names import Found, Names, too_many_columns
from calibcli.inputs.columns.nested import cells_at, parts_as_scores
from calibcli.inputs.columns.numbers import NumberCollector, decimal_marks
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.columns.unused import look_at_unused, with_sole_id
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.kept_cells import (
    KeptColumn,
    Verbatim,
    joined,
    kept_part,
    partition_columns,
    untyped_positions,
)
from calibcli.inputs.options import ReadOptions, Stated
from calibcli.inputs.raw_table import (
    TEXT,
    Batch,
    CellError,
    Locator,
    Piece,
    RawTable,
    RowPlaces,
    TitleRow,
)
from calibcli.inputs.roles import BY, ID, IMPUTATION, LABEL, SCORE, Column
from calibcli.inputs.rows import strays
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.incomplete import blank_line_notes, gaps_in_rows, refuse_missing
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.sanity import header_notes

# A file's path, and what opens it.
TableFile = tuple[str, AbstractContextManager[RawTable]]


class Request(Struct, frozen=True):
    """What to read. With `keep_cells`, every column is also kept as it was written."""

    columns: tuple[Column, ...]
    options: ReadOptions
    to_join: bool = False
    keep_cells: bool = False
    # As `Rows.logits`, which only a map needs. They are also kept with the cells.
    keep_logits: bool = False
    scales: Mapping[str, Stated] = {}
    # Of the bands that an earlier file has settled.
    edges: Mapping[str, Edges] = {}
    # The values of --missing that the labels of another file have.
    label_gaps: Set[str] = frozenset()
    # As in `Names`.
    placed: Mapping[str, Found] = {}

    @property
    def joins_by_id(self) -> bool:
        return self.to_join and not self.options.by_position

    @property
    def all_ids(self) -> bool:
        """Otherwise only the first ids are read, to look for repeats."""
        return self.to_join or self.options.id is not None


class _Task(NamedTuple):
    piece: Piece
    header: Names
    found: Mapping[Column, Found]
    conditions: Mapping[Filter, Found]
    # The columns to search for the caption of a totals row, and which of them is the id.
    searched: Sequence[int]
    id_position: int | None


class _Converted(NamedTuple):
    size: int
    places: RowPlaces
    columns: Mapping[Column, Any]
    captions: list[strays.Caption]
    # With `keep_cells`: every column, and the metadata of its file.
    cells: Sequence[KeptColumn] = ()
    metadata: Mapping[bytes, bytes] = {}


class Layout(NamedTuple):
    """What the first part of a source settles: its header, and the columns to read."""

    header: Names
    columns: tuple[Column, ...]


FindLayout = Callable[[RawTable, str, Request], tuple[RawTable, Layout | None]]


def find_layout(
    table: RawTable, path: str, request: Request, stand_ins: Mapping[str, str] = {}
) -> tuple[RawTable, Layout | None]:
    """Gives the table back from its start, with no layout if it cannot show its columns."""
    if len(table.names) > MAX_COLUMNS:
        raise too_many_columns(Place(path))
    header, columns = Names(table.names, stand_ins, request.placed), request.columns
    if header.lacking(columns):
        from calibcli.inputs.advice.lacking_columns import find_stand_ins

        first = next((piece for piece in table.pieces if piece.rows), None)
        # Only rows can show what a usual name holds, and a later part may have some.
        if first is None and header.likeness(()):
            return table, None
        header.stand_ins = find_stand_ins(header, first, columns, request.options, path)
        table = table._replace(pieces=chain([first] if first else [], table.pieces))
    if not (request.to_join or request.keep_cells):
        columns = with_sole_id(header, columns, request.options.model)
    return look_at_unused(table, header, columns, request.options), Layout(header, columns)


def cell_types(
    wanted: Iterable[tuple[Found, pa.DataType]], tested: Iterable[Found], searched: Iterable[int]
) -> dict[int, pa.DataType]:
    """What to parse each position as. One that is `tested`, or wanted twice, stays text."""
    types: dict[int, pa.DataType] = {}
    for place, kind in wanted:
        for position in place.positions:
            types[position] = kind if place.is_whole_cell and position not in types else TEXT
    return dict.fromkeys(searched, TEXT) | types | {place.position: TEXT for place in tested}


def read_rows(
    source: str,
    files: Iterable[TableFile],
    request: Request,
    chooser: Chooser,
    layout_of: FindLayout = find_layout,
) -> Rows:
    """Read tables as the parts of one source."""
    reader = _Reader(source, request, chooser, layout_of)
    try:
        for path, opening in files:
            with opening as table:
                reader.add(table, path)
        rows = reader.finish()
    except InputError as error:
        raise strays.explained(error, reader.captions) from None
    pa.default_memory_pool().release_unused()
    return rows


class _Reader:
    """The first part settles the columns, which every later one must have."""

    def __init__(
        self, source: str, request: Request, chooser: Chooser, layout_of: FindLayout
    ) -> None:
        self._layout_of = layout_of
        self._locator, self._request, self._chooser = Locator(source), request, chooser
        self._header, self._collectors = Names([]), Gathered()
        self._label_gaps = set(request.label_gaps)
        self._kept: list[list[KeptColumn]] = []
        self._metadata: Mapping[bytes, bytes] = {}
        self._titles: list[tuple[TitleRow, dict[Column, Found]]] = []
        self.captions: list[strays.Caption] = []

    def _start(self, table: RawTable, path: str) -> RawTable:
        """Gives the table back from its start. Settles nothing if it cannot show its columns."""
        table, layout = self._layout_of(table, path, self._request)
        if layout is None:
            return table
        header, request = layout.header, replace(self._request, columns=layout.columns)
        self._request = request
        # In a join by id, another file may have the column of a condition.
        needed = [c for c in self._chooser.conditions if c.is_exact or not request.joins_by_id]
        self._header, self._conditions = header, list(self._chooser.locate(header, path, needed))
        for column, place in self._locate(header, path).items():
            name, options = header.name_of(column), request.options
            slot = Slot(column.role, name, place, header, options, self._locator, self._label_gaps)
            self._collectors[column] = collector_for(slot, request.all_ids)
        self._notes = header_notes(header, request.columns, request.options)
        return table

    def _locate(self, header: Names, path: str) -> dict[Column, Found]:
        found = header.locate(self._request.columns, path)
        for column, place in found.items():
            stated = self._request.scales.get(column.name, Stated())
            if column.role == SCORE and stated.scale == "softmax":
                found[column] = header.set_around(place) or _alone(column, path)
        return found

    def add(self, table: RawTable, path: str) -> None:
        if not self._collectors:
            table = self._start(table, path)
        request = self._request
        header = Names(table.names, self._header.stand_ins, request.placed)
        if header.lacking(request.columns):
            if header.likeness(()) and not any(piece.rows for piece in table.pieces):
                return
            raise other_columns(path)
        found = self._locate(header, path)
        # Ids that only serve to notice repeats may be lacking in some parts.
        differing = (c for c in found.keys() ^ self._collectors if c.role != ID or request.all_ids)
        if any(differing) or (request.keep_cells and header.names != self._header.names):
            raise other_columns(path)
        found = {column: place for column, place in found.items() if column in self._collectors}
        self._notes += table.notes
        self._titles += [(title, found) for title in table.titles]
        first_row = self._locator.size
        conditions = self._chooser.locate(header, path, self._conditions)
        if list(conditions) != self._conditions:
            raise other_columns(path)
        for batch in thread_map(self._convert, self._tasks(table, header, found, conditions)):
            start = self._locator.size
            self.captions += [one._replace(row=start + one.row) for one in batch.captions]
            for column, values in batch.columns.items():
                self._collectors[column].add(values, batch.places)
            if batch.cells:
                keys = partition_columns(self._locator.source, path, batch.cells)
                self._kept.append([*batch.cells, *keys])
                self._metadata = self._metadata or batch.metadata
            self._locator.add(batch.size, batch.places)
        if len(table.names) == 1 and not conditions:
            self._notes += blank_line_notes(self._locator, first_row)

    def _tasks(
        self,
        table: RawTable,
        header: Names,
        found: dict[Column, Found],
        conditions: dict[Filter, Found],
    ) -> Iterator[_Task]:
        without_id = {column: place for column, place in found.items() if column.role != ID}
        id_position = next((at.position for column, at in found.items() if column.role == ID), None)
        captioned = {at.position for column, at in found.items() if column.role in (ID, LABEL)}
        if table.starts_with_text:
            captioned.add(0)
        passed = self._locator.size
        for piece, following in pairwise(chain(table.pieces, [None])):
            assert piece is not None
            is_early = passed < IDS_CHECKED
            wanted = found if is_early or self._request.all_ids else without_id
            searched = sorted(captioned) if is_early or following is None else []
            yield _Task(piece, header, wanted, conditions, searched, id_position)
            passed += piece.rows

    def _convert(self, task: _Task) -> _Converted:
        """Runs in a worker thread, so it changes nothing in the reader."""
        types, stored, names = self._types(task), None, task.header.names
        if self._request.keep_cells:
            stored = task.piece.stored() if task.piece.stored else None
            types = dict.fromkeys([*types, *untyped_positions(names, stored)], TEXT)
        twins = task.header.twins([*task.found.values(), *task.conditions.values()])
        batch = task.piece.parse(types | {at: types[first] for at, first in twins.items()})
        parsed = batch.places
        if task.conditions:
            batch = self._chooser.sift(batch, task.conditions)
        if not batch.size:
            return _Converted(0, batch.places, {}, [])
        _refuse_unequal(batch, twins, task.header)
        captions = strays.find_captions(batch, task.searched, task.id_position)
        columns = {}
        for column, place in task.found.items():
            try:
                columns[column] = self._collectors[column].convert(cells_at(batch, place))
            except CellError as error:
                raise strays.explained(_located(error, batch, column, task), captions) from None
        converted = _Converted(batch.size, batch.places, columns, captions)
        if not self._request.keep_cells:
            return converted
        metadata = (stored is not None and stored.schema.metadata) or {}
        return converted._replace(cells=kept_part(names, stored, parsed, batch), metadata=metadata)

    def _types(self, task: _Task) -> dict[int, pa.DataType]:
        wanted = ((at, self._collectors[column].cell_type) for column, at in task.found.items())
        return cell_types(wanted, task.conditions.values(), task.searched)

    def finish(self) -> Rows:
        locator, request, collectors = self._locator, self._request, self._collectors
        if not locator.size:
            problem = "there is a header but no rows of data under it."
            chosen_none = self._chooser.nothing_left(locator.source)
            raise chosen_none or InputError("no_rows", problem, Place(locator.source))
        marks = decimal_marks(collectors.every(NumberCollector))
        if "comma" in marks:
            self._chooser.refuse_points(locator.source)
        columns, edges = collectors.others(request.edges)
        found = collectors.scores(
            request.scales, keep_logits=request.keep_cells or request.keep_logits
        )
        # A join by id refuses repeats itself, and --cluster accounts for them.
        by_id = request.joins_by_id
        imputed = columns.get(Column(IMPUTATION, str(request.options.imputation)))
        ids, repeats = collectors.ids(
            look_for_repeats=not (by_id or request.options.cluster or imputed)
        )
        if by_id and ids is not None and imputed:
            ids = within_sets(ids, imputed)
        verbatim = self._verbatim(marks == {"comma"}) if request.keep_cells else None
        rows = Rows(
            source=locator.source,
            size=locator.size,
            locator=locator,
            **found._asdict(),
            columns=with_combinations(columns, request.options.names(BY), locator.source),
            edges=edges,
            header=self._header.names,
            stand_ins=self._header.stand_ins,
            could_be=self._header.could_be,
            label_gaps=self._label_gaps,
            ids=ids,
            repeated_ids=repeats,
            conditions=self._conditions,
            verbatim=verbatim,
        )
        labels = {key for one in collectors.every(OutcomeCollector) for key in one.codes}
        strays.refuse_data(self._titles, rows, labels)
        notes = [*self._notes, *collectors.notes, *self._chooser.notes()]
        notes += strays.check_totals(rows, self.captions)
        # Under --where, only the rows that the join keeps must be complete.
        if not (request.options.drop_missing or (by_id and request.options.where)):
            # Cases that are only to be given new scores may have no outcome yet.
            optional = {c[:2] for c in collectors if c.role.is_outcome and not c.required}
            gaps = gaps_in_rows(rows, request.options, set() if request.to_join else optional)
            refuse_missing(gaps, locator.of, request.options)
        return replace(rows, notes=tuple(dict.fromkeys(notes)))

    def _verbatim(self, has_commas: bool) -> Verbatim:
        source = self._locator.source
        columns, notes = joined(self._kept, source)
        self._notes += notes
        for column, place in self._header.locate(self._request.columns, source).items():
            if column.role.kind in ("score", "amount") and place.is_whole_cell:
                for position in place.positions:
                    columns[position] = columns[position]._replace(is_number=True)
        return Verbatim(source, columns, self._metadata, has_commas)


def _refuse_unequal(batch: Batch, twins: Mapping[int, int], header: Names) -> None:
    """A join may leave a column twice, which is harmless if the two agree."""
    for twin, first in twins.items():
        if not as_bytes(batch.columns[twin]).equals(as_bytes(batch.columns[first])):
            name = quoted(header.names[first].strip())
            problem = f"more than one column is named {name}, and they differ. Rename all but one."
            raise InputError("duplicate_column", problem, Place(batch.places.source))


def other_columns(path: str) -> InputError:
    problem = "its columns differ from those of the first part. Pool like with like."
    return InputError("missing_column", problem, Place(path))


def _alone(column: Column, path: str) -> NoReturn:
    problem = (
        f"{arg.scale('softmax')} needs the logits of all the classes: an element such as "
        "'logits[1]', or one of columns such as logit_0 and logit_1."
    )
    remedy = Remedy("If this column holds the log-odds", [("--scale", "logit")], [("--scale",)])
    raise InputError("bad_score", problem, Place(path), column.name, [remedy])


def _located(error: CellError, batch: Batch, column: Column, task: _Task) -> InputError:
    found, name = task.found[column], task.header.name_of(column)
    cell, title = batch.columns[found.position][error.row :][:1], task.header.names[found.position]
    text = cell[0].as_py() if cell.type == TEXT else None
    if isinstance(text, bytes) and name_key(text.decode(errors="replace")) == name_key(title):
        problem = f"found {quoted(title)} again: the header repeats. To join files, use {arg.pool}."
        error.problem, error.remedies = problem, []
    elif column.role == SCORE and found.is_whole_cell and found.chosen is None:
        error.remedies = parts_as_scores(name, cell) or error.remedies
    return error.at(batch.places.of(error.row), name, f"bad_{column.role.name}")
