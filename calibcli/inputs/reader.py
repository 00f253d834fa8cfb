"""Reads the tables of one source into `Rows`. Every format, and Python's data, come this way.

Threads parse the pieces and convert their cells. A collector for each column then gathers the
batches in order, and checks what only the whole column can show.
"""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from itertools import chain, pairwise
from typing import Any, NamedTuple, NoReturn

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from calibcli.cases import Mask
from calibcli.errors import InputError, Place, Remedy
from calibcli.inputs.columns.case_column import gaps_in
from calibcli.inputs.columns.gathered import Gathered, collector_for
from calibcli.inputs.columns.ids import repeated_ids
from calibcli.inputs.columns.names import Found, Names, too_many_columns
from calibcli.inputs.columns.nested import element_of, field_of
from calibcli.inputs.columns.numbers import refuse_doubtful_marks, sure_marks
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import as_bytes, id_sample, to_ids
from calibcli.inputs.columns.usual_names import is_telling
from calibcli.inputs.group_forms import Edges, split_form
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.places import Locator, RowPlaces
from calibcli.inputs.raw_table import TEXT, Batch, CellError, Piece, RawTable
from calibcli.inputs.roles import BY, ID, LABEL, SCORE, Column
from calibcli.inputs.rows.combinations import with_combinations
from calibcli.inputs.rows.missing import blank_line_notes, refuse_missing
from calibcli.inputs.rows.record import Cells, Rows
from calibcli.inputs.rows.sanity import rival_label_notes
from calibcli.inputs.rows.titles import Title, possible_data, refuse_data
from calibcli.inputs.rows.totals_row import Caption, check_totals, explained, find_captions
from calibcli.limits import IDS_CHECKED, MAX_COLUMNS
from calibcli.notes import Note, quoted
from calibcli.parallel import thread_map
from calibcli.settings import Scale

# A file's path, and what opens it.
Part = tuple[str, AbstractContextManager[RawTable]]


class Request(Struct, frozen=True):
    """What to read. With `keep_cells`, every column is also kept as it was written."""

    columns: tuple[Column, ...]
    options: ReadOptions
    to_join: bool = False
    keep_cells: bool = False
    scales: Mapping[str, Scale] = {}
    # Of the bands that an earlier file has settled.
    edges: Mapping[str, Edges] = {}
    # The values of --missing that the labels of another file have.
    label_gaps: Set[str] = frozenset()
    # In memory, the values for "ts:day" come under that very name, and still take its form.
    formed_names: Set[str] = frozenset()
    # Whether, under softmax, a score is already its logit minus that of the other class.
    softmax_taken: bool = False

    @property
    def all_ids(self) -> bool:
        """Otherwise only the first ids are read, to look for repeats."""
        return self.to_join or self.options.id is not None

    def needs_other_logits(self, score: str) -> bool:
        return self.scales.get(score) == "softmax" and not self.softmax_taken


class _Job(NamedTuple):
    piece: Piece
    found: Mapping[Column, Found]
    names: list[str]
    # The columns to search for the caption of a totals row, and which of them is the id.
    searched: Sequence[int]
    id_position: int | None


class _Converted(NamedTuple):
    size: int
    places: RowPlaces
    columns: Mapping[Column, Any]
    cells: list[pa.Array]
    captions: list[Caption]


def read_rows(source: str, parts: Iterable[Part], request: Request) -> Rows:
    """Read tables as the parts of one source."""
    reader = _Reader(source, request)
    try:
        for path, opening in parts:
            with opening as table:
                reader.add(table, path)
        rows = reader.finish()
    except InputError as error:
        raise explained(error, reader.captions) from None
    pa.default_memory_pool().release_unused()
    return rows


class _Reader:
    def __init__(self, source: str, request: Request) -> None:
        self._request, self._options = request, request.options
        self._locator = Locator(source)
        self._collectors = Gathered()
        self._id: Column | None = None
        self._of_sets: set[str] = set()
        self._stand_ins: dict[str, str] = {}
        self._ids: list[pa.Array] = []
        self._names: list[str] | None = None
        self._cells: list[list[pa.Array]] = []
        self._notes: list[Note] = []
        self._titles: list[Title] = []
        self.captions: list[Caption] = []

    def add(self, table: RawTable, path: str) -> None:
        if len(table.names) > MAX_COLUMNS:
            raise too_many_columns(Place(path))
        if Names(table.names, self._stand_ins).lacking(self._request.columns):
            first = next((piece for piece in table.pieces if piece.rows), None)
            # Only rows can show what a usual name holds, and a later part may have some.
            if first is None and any(map(is_telling, table.names)):
                return
            self._find_stand_ins(table.names, first, path)
            table = table._replace(pieces=chain([first] if first else [], table.pieces))
        found = self._locate(Names(table.names, self._stand_ins), path)
        if self._names is None:
            self._start(table.names, found)
        self._refuse_other_columns(table.names, found, path)
        self._notes += table.notes
        self._titles += possible_data(table.titles, found)
        first_row = self._locator.size
        for batch in thread_map(self._convert, self._jobs(table, found)):
            start = self._locator.size
            self.captions += [one._replace(row=start + one.row) for one in batch.captions]
            for column, values in batch.columns.items():
                if column.role == ID:
                    self._ids.append(values)
                else:
                    self._collectors[column].add(values, batch.places)
            self._cells.append(batch.cells)
            self._locator.add(batch.size, batch.places)
        if len(table.names) == 1:
            self._notes += blank_line_notes(self._locator, first_row)

    def _find_stand_ins(self, names: list[str], first: Piece | None, path: str) -> None:
        """Finds them, or raises. Later parts must have the columns of the first."""
        from calibcli.inputs.advice.stand_ins import find_stand_ins

        if self._names is not None:
            raise _other_columns(path)
        request = self._request
        self._stand_ins = find_stand_ins(
            Names(names),
            first,
            request.columns,
            self._options,
            source=path,
            one_model=request.keep_cells,
        )
        read = " and ".join(
            f"{quoted(name)} as the {role}" for role, name in self._stand_ins.items()
        )
        flags = shlex.join(w for role, name in self._stand_ins.items() for w in (f"--{role}", name))
        self._notes.append(Note("guessed_columns", f"Read {read}. To say so, add {flags}."))

    def _locate(self, header: Names, path: str) -> dict[Column, Found]:
        found = header.locate(self._request.columns, path)
        for column, place in found.items():
            if column.role == BY and column.name in self._request.formed_names:
                found[column] = place._replace(form=split_form(column.name)[1])
            elif column.role == SCORE and self._request.needs_other_logits(column.name):
                found[column] = header.set_around(place) or _alone(column, path)
        return found

    def _start(self, names: list[str], found: Mapping[Column, Found]) -> None:
        self._names, header = names, Names(names, self._stand_ins)
        for column, place in found.items():
            if column.role == ID:
                self._id = column._replace(name=header.name_of(column))
            else:
                own = column._replace(name=header.name_of(column))
                self._collectors[column] = collector_for(own, place, self._options, names)
            if column.role == SCORE and header.may_be_one_logit(place):
                self._of_sets.add(column.name)
        if Column(LABEL, LABEL.name) in found and not self._stand_ins:
            self._notes += rival_label_notes(names, self._options)

    def _refuse_other_columns(
        self, names: list[str], found: Mapping[Column, Found], path: str
    ) -> None:
        differs = {column for column in found if column.role != ID} != self._collectors.keys()
        if self._request.all_ids:
            differs |= any(column.role == ID for column in found) != (self._id is not None)
        if differs or (self._request.keep_cells and names != self._names):
            raise _other_columns(path)

    def _jobs(self, table: RawTable, found: Mapping[Column, Found]) -> Iterator[_Job]:
        without_id = {column: place for column, place in found.items() if column.role != ID}
        id_position = next((at.position for column, at in found.items() if column.role == ID), None)
        captioned = {at.position for column, at in found.items() if column.role in (ID, LABEL)}
        if table.starts_with_text:
            captioned.add(0)
        rows = self._locator.size
        for piece, following in pairwise(chain(table.pieces, [None])):
            assert piece is not None
            is_early = rows < IDS_CHECKED
            wanted = found if is_early or self._request.all_ids else without_id
            searched = sorted(captioned) if is_early or following is None else []
            yield _Job(piece, wanted, table.names, searched, id_position)
            rows += piece.rows

    def _convert(self, job: _Job) -> _Converted:
        """Runs in a worker thread, so it changes nothing in the reader."""
        types = self._types(job)
        batch = job.piece.parse(types)
        captions = find_captions(batch, job.searched, job.id_position)
        columns = {}
        for column, place in job.found.items():
            try:
                columns[column] = self._values(column, _cells(batch, place))
            except CellError as error:
                named = column._replace(name=Names(job.names, self._stand_ins).name_of(column))
                located = _located(error, batch, named, place, job.names, self._options)
                raise explained(located, captions) from None
        cells = [as_bytes(batch.columns[i]) for i in types] if self._request.keep_cells else []
        size = len(next(iter(batch.columns.values())))
        return _Converted(size, batch.places, columns, cells, captions)

    def _types(self, job: _Job) -> dict[int, pa.DataType]:
        if self._request.keep_cells:
            return dict.fromkeys(range(len(job.names)), TEXT)
        types: dict[int, pa.DataType] = {}
        for column, place in job.found.items():
            for position in place.positions:
                as_text = column.role == ID or not place.is_whole_cell or position in types
                types[position] = TEXT if as_text else self._collectors[column].cell_type
        return dict.fromkeys(job.searched, TEXT) | types

    def _values(self, column: Column, cells: pa.Array) -> object:
        if column.role == ID:
            return to_ids(cells) if self._request.all_ids else id_sample(cells[:IDS_CHECKED])
        return self._collectors[column].convert(cells)

    def finish(self) -> Rows:
        locator, request = self._locator, self._request
        if not locator.size:
            problem = "there is a header but no rows of data under it."
            raise InputError("no_rows", problem, Place(locator.source))
        self._collectors.spare(request.label_gaps)
        refuse_doubtful_marks(self._collectors.numbers)
        columns, edges = self._collectors.others(request.edges, locator)
        scores, classes = self._collectors.scores(request.scales, self._of_sets, locator)
        repeats, notes_on_ids = self._repeated_ids()
        rows = Rows(
            source=locator.source,
            size=locator.size,
            locator=locator,
            scores=scores,
            classes=classes,
            columns=with_combinations(columns, self._options.by, locator.source),
            edges=edges,
            header=self._names or (),
            stand_ins=self._stand_ins,
            label_gaps=self._collectors.label_gaps,
            ids=pa.chunked_array(self._ids) if request.all_ids and self._ids else None,
            cells=self._kept_cells(),
            notes=(*self._notes, *self._collectors.notes, *notes_on_ids),
            repeated_ids=repeats,
        )
        refuse_data(self._titles, rows, self._collectors.labels_seen)
        notes = check_totals(rows, self.captions)
        if not self._options.drop_missing:
            refuse_missing(self._gaps(rows), locator, self._options)
        return replace(rows, notes=(*rows.notes, *notes))

    def _kept_cells(self) -> Cells | None:
        if not self._request.keep_cells or self._names is None:
            return None
        columns = [pa.chunked_array(batches) for batches in zip(*self._cells, strict=True)]
        found = Names(self._names, self._stand_ins).locate(
            self._request.columns, self._locator.source
        )
        texts = {
            at.position
            for column, at in found.items()
            if column.role.kind not in ("score", "amount")
        }
        return Cells(self._names, columns, sure_marks(self._collectors.numbers) == {"comma"}, texts)

    def _repeated_ids(self) -> tuple[float, list[Note]]:
        # A join by id refuses repeats itself, and --cluster accounts for them.
        by_id = self._request.to_join and not self._options.by_position
        is_settled = by_id or self._options.cluster is not None
        if self._id is None or is_settled or not any(map(len, self._ids)):
            return 0, []
        ids = pa.chunked_array(self._ids)
        return repeated_ids(self._id.name, ids if self._request.all_ids else ids[:IDS_CHECKED])

    def _gaps(self, rows: Rows) -> dict[Column, Mask]:
        gaps = {
            Column(SCORE, rows.name_in_file(name)): gaps_in(own.values)
            for name, own in rows.scores.items()
        }
        for role, name, required in self._collectors:
            if role.kind != "score" and (required or not role.is_outcome or self._request.to_join):
                gaps[Column(role, rows.name_in_file(name))] = rows.columns[
                    Column(role, name)
                ].gaps()
        return {column: mask for column, mask in gaps.items() if mask is not None}


def _cells(batch: Batch, place: Found) -> pa.Array:
    if place.members:
        columns = [batch.columns[position] for position in place.positions]
        return pa.StructArray.from_arrays(columns, [member.outcome for member in place.members])
    cells = batch.columns[place.position]
    if place.path is not None:
        cells = field_of(cells, place.path)
    return cells if place.element is None else element_of(cells, place.element)


def _other_columns(path: str) -> InputError:
    problem = "its columns differ from those of the first part. Pool like with like."
    return InputError("missing_column", problem, Place(path))


def _alone(column: Column, path: str) -> NoReturn:
    problem = (
        "--scale softmax needs the logits of all the classes: an element such as 'logits[1]', or "
        "one of columns such as logit_0 and logit_1."
    )
    remedy = Remedy("If this column holds the log-odds", [("--scale", "logit")], [("--scale",)])
    raise InputError("bad_score", problem, Place(path), column.name, [remedy])


def _located(
    error: CellError,
    batch: Batch,
    column: Column,
    found: Found,
    names: Sequence[str],
    options: ReadOptions,
) -> InputError:
    from calibcli.inputs.advice.nested_scores import nested_remedies

    problem, remedies = error.problem, error.remedies
    cells, name = batch.columns[found.position][error.row : error.row + 1], names[found.position]
    cell = cells[0].as_py()
    if isinstance(cell, bytes) and name_key(cell.decode(errors="replace")) == name_key(name):
        problem = f"found {quoted(name)} again: the header repeats. To join files, use --pool."
        remedies = []
    elif column.role == SCORE and found.is_whole_cell and found.chosen is None:
        remedies = nested_remedies(column.name, cells, options) or remedies
    code = error.code or f"bad_{column.role.name}"
    place = batch.places.of(error.row)
    return InputError(code, problem, place, error.column or column.name, remedies)
