"""Reads the tables of one source into `Rows`. Every format, and Python's data, come this way.

Threads parse the pieces and convert their cells. A collector for each column then gathers the
batches in order, and checks what only the whole column can show.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from itertools import chain, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from calibcli.errors import InputError, Place, Remedy
from calibcli.inputs.arrays import from_mask
from calibcli.inputs.columns.gathered import Gathered
from calibcli.inputs.columns.groups import with_combinations
from calibcli.inputs.columns.ids import within_sets
from calibcli.inputs.columns.names import Found, Names, too_many_columns
from calibcli.inputs.columns.nested import cells_at, parts_as_scores
from calibcli.inputs.columns.numbers import sure_marks
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.texts import as_bytes, to_ids
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Edges, split_form
from calibcli.inputs.options import ReadOptions, Stated
from calibcli.inputs.raw_table import TEXT, Batch, CellError, Locator, Piece, RawTable, RowPlaces
from calibcli.inputs.roles import BY, ID, IMPUTATION, LABEL, SCORE, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.incomplete import blank_line_notes, gaps_in_rows, refuse_missing
from calibcli.inputs.rows.record import Rows, Verbatim
from calibcli.inputs.rows.sanity import header_notes
from calibcli.inputs.rows.strays import (
    Caption,
    Strays,
    check_totals,
    explained,
    find_captions,
    possible_data,
    refuse_data,
)
from calibcli.limits import IDS_CHECKED, MAX_COLUMNS
from calibcli.notes import quoted
from calibcli.parallel import thread_map

# A file's path, and what opens it.
TableFile = tuple[str, AbstractContextManager[RawTable]]


class Request(Struct, frozen=True):
    """What to read. With `keep_cells`, every column is also kept as it was written."""

    columns: tuple[Column, ...]
    options: ReadOptions
    to_join: bool = False
    keep_cells: bool = False
    scales: Mapping[str, Stated] = {}
    # Of the bands that an earlier file has settled.
    edges: Mapping[str, Edges] = {}
    # The values of --missing that the labels of another file have.
    label_gaps: Set[str] = frozenset()
    # In memory, the values for "ts:day" come under that very name, and still take its form.
    formed_names: Set[str] = frozenset()
    # Whether, under softmax, a score is already its logit minus that of the other class.
    softmax_taken: bool = False
    # The value of --model whose rows are wanted.
    model: str | None = None

    @property
    def joins_by_id(self) -> bool:
        return self.to_join and not self.options.by_position

    def chooser(self) -> Chooser:
        return Chooser(self.options, self.model, self.formed_names)

    @property
    def all_ids(self) -> bool:
        """Otherwise only the first ids are read, to look for repeats."""
        return self.to_join or self.options.id is not None

    def needs_other_logits(self, score: str) -> bool:
        return self.scales.get(score, Stated()).scale == "softmax" and not self.softmax_taken


class _Job(NamedTuple):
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
    cells: list[pa.Array]
    captions: list[Caption]
    # The rows that --where passed over, and their ids if a join needs them.
    others: int
    other_ids: list[pa.Array]


def read_rows(source: str, files: Iterable[TableFile], request: Request, chooser: Chooser) -> Rows:
    """Read tables as the parts of one source."""
    reader, strays = None, Strays()
    try:
        for path, opening in files:
            with opening as table:
                if reader is None and (settled := _first_header(table, path, request)):
                    header, table = settled
                    reader = _Reader(Locator(source), header, path, request, chooser)
                if reader is not None:
                    reader.add(table, path, strays)
        if reader is None or not reader.locator.size:
            problem = "there is a header but no rows of data under it."
            raise chooser.nothing_left(source) or InputError("no_rows", problem, Place(source))
        rows = reader.finish(strays)
    except InputError as error:
        raise explained(error, strays.captions) from None
    pa.default_memory_pool().release_unused()
    return rows


def _first_header(table: RawTable, path: str, request: Request) -> tuple[Names, RawTable] | None:
    """With the names that stand in for lacking ones, and the table from its start again."""
    if len(table.names) > MAX_COLUMNS:
        raise too_many_columns(Place(path))
    if not (header := Names(table.names)).lacking(request.columns):
        return header, table
    from calibcli.inputs.advice.lacking_columns import find_stand_ins

    first = next((piece for piece in table.pieces if piece.rows), None)
    # Only rows can show what a usual name holds, and a later part may have some.
    if first is None and header.likeness(()):
        return None
    stand_ins = find_stand_ins(header, first, request.columns, request.options, path)
    pieces = chain([first] if first else [], table.pieces)
    return Names(table.names, stand_ins), table._replace(pieces=pieces)


class _Reader:
    """`header` is that of the first part, whose columns every later one must have."""

    def __init__(
        self, locator: Locator, header: Names, path: str, request: Request, chooser: Chooser
    ) -> None:
        self.locator, self._header, self._request = locator, header, request
        # In a join by id, another file may have the column of a condition.
        needed = [one for one in chooser.conditions if one.is_exact or not request.joins_by_id]
        self._chooser, self._conditions = chooser, list(chooser.locate(header, path, needed))
        self._collectors = Gathered.of(
            self._locate(header, path), header, request.options, request.all_ids
        )
        self._verbatim: list[list[pa.Array]] = []
        self._notes = header_notes(header, request.columns, request.options)

    def _locate(self, header: Names, path: str) -> dict[Column, Found]:
        found = header.locate(self._request.columns, path)
        for column, place in found.items():
            if column.role == BY and column.name in self._request.formed_names:
                found[column] = place._replace(form=split_form(column.name)[1])
            elif column.role == SCORE and self._request.needs_other_logits(column.name):
                found[column] = header.set_around(place) or _alone(column, path)
        return found

    def add(self, table: RawTable, path: str, strays: Strays) -> None:
        header, request = Names(table.names, self._header.stand_ins), self._request
        if header.lacking(request.columns):
            if header.likeness(()) and not any(piece.rows for piece in table.pieces):
                return
            raise _other_columns(path)
        found = self._locate(header, path)
        # Ids that only serve to notice repeats may be lacking in some parts.
        differing = (c for c in found.keys() ^ self._collectors if c.role != ID or request.all_ids)
        if any(differing) or (request.keep_cells and header.names != self._header.names):
            raise _other_columns(path)
        found = {column: place for column, place in found.items() if column in self._collectors}
        self._notes += table.notes
        strays.titles += possible_data(table.titles, found)
        first_row = self.locator.size
        conditions = self._chooser.locate(header, path, self._conditions)
        if list(conditions) != self._conditions:
            raise _other_columns(path)
        for batch in thread_map(self._convert, self._jobs(table, header, found, conditions)):
            start = self.locator.size
            self._chooser.rows_passed_over += batch.others
            self._chooser.ids_passed_over += batch.other_ids
            strays.captions += [one._replace(row=start + one.row) for one in batch.captions]
            for column, values in batch.columns.items():
                self._collectors[column].add(values, batch.places)
            self._verbatim += [batch.cells] if batch.cells else []
            self.locator.add(batch.size, batch.places)
        if len(table.names) == 1 and not conditions:
            self._notes += blank_line_notes(self.locator, first_row)

    def _jobs(
        self,
        table: RawTable,
        header: Names,
        found: dict[Column, Found],
        conditions: dict[Filter, Found],
    ) -> Iterator[_Job]:
        without_id = {column: place for column, place in found.items() if column.role != ID}
        id_position = next((at.position for column, at in found.items() if column.role == ID), None)
        captioned = {at.position for column, at in found.items() if column.role in (ID, LABEL)}
        if table.starts_with_text:
            captioned.add(0)
        passed = self.locator.size
        for piece, following in pairwise(chain(table.pieces, [None])):
            assert piece is not None
            is_early = passed < IDS_CHECKED
            wanted = found if is_early or self._request.all_ids else without_id
            searched = sorted(captioned) if is_early or following is None else []
            yield _Job(piece, header, wanted, conditions, searched, id_position)
            passed += piece.rows

    def _convert(self, job: _Job) -> _Converted:
        """Runs in a worker thread, so it changes nothing in the reader."""
        types = self._types(job)
        twins = job.header.twins([*job.found.values(), *job.conditions.values()])
        batch = whole = job.piece.parse(types | {at: types[first] for at, first in twins.items()})
        others, other_ids = 0, []
        if job.conditions:
            batch, rows = self._chooser.sift(whole, job.conditions)
            others = int(np.count_nonzero(rows))
            if others and self._request.joins_by_id and job.id_position is not None:
                other_ids = [to_ids(whole.columns[job.id_position].filter(from_mask(rows)))]
        if not (size := len(next(iter(batch.columns.values())))):
            return _Converted(0, batch.places, {}, [], [], others, other_ids)
        _refuse_unequal(batch, twins, job.header)
        captions = find_captions(batch, job.searched, job.id_position)
        columns = {}
        for column, place in job.found.items():
            try:
                columns[column] = self._collectors[column].convert(cells_at(batch, place))
            except CellError as error:
                raise explained(_located(error, batch, column, job), captions) from None
        cells = [as_bytes(batch.columns[i]) for i in types] if self._request.keep_cells else []
        return _Converted(size, batch.places, columns, cells, captions, others, other_ids)

    def _types(self, job: _Job) -> dict[int, pa.DataType]:
        if self._request.keep_cells:
            return dict.fromkeys(range(len(job.header.names)), TEXT)
        types: dict[int, pa.DataType] = {}
        for column, place in job.found.items():
            for position in place.positions:
                as_text = not place.is_whole_cell or position in types
                types[position] = TEXT if as_text else self._collectors[column].cell_type
        tested = [place.position for place in job.conditions.values()]
        return dict.fromkeys(job.searched, TEXT) | types | dict.fromkeys(tested, TEXT)

    def finish(self, strays: Strays) -> Rows:
        locator, request, collectors = self.locator, self._request, self._collectors
        collectors.settle_numbers(request.label_gaps)
        if "comma" in sure_marks(collectors.numbers):
            self._chooser.refuse_points(locator.source)
        columns, edges = collectors.others(request.edges, locator)
        scores, classes = collectors.scores(request.scales, self._header, locator)
        # A join by id refuses repeats itself, and --cluster accounts for them.
        by_id = request.joins_by_id
        imputed = columns.get(Column(IMPUTATION, str(request.options.imputation)))
        ids, repeats = collectors.ids(
            look_for_repeats=not (by_id or request.options.cluster or imputed)
        )
        if by_id and ids is not None and imputed:
            ids = within_sets(ids, imputed)
        rows = Rows(
            source=locator.source,
            size=locator.size,
            locator=locator,
            scores=scores,
            classes=classes,
            columns=with_combinations(columns, request.options.names(BY), locator.source),
            edges=edges,
            header=self._header.names,
            stand_ins=self._header.stand_ins,
            label_gaps=collectors.label_gaps,
            ids=ids,
            repeated_ids=repeats,
            conditions=self._conditions,
            ids_passed_over=self._chooser.ids_passed_over,
            verbatim=self._kept_cells() if request.keep_cells else None,
        )
        refuse_data(strays.titles, rows, collectors.labels_seen)
        notes = [*self._notes, *collectors.notes, *self._chooser.notes()]
        notes += check_totals(rows, strays.captions)
        # Only the join shows which rows the conditions on another file leave.
        if not (request.options.drop_missing or (by_id and request.options.where)):
            # Cases that are only to be given new scores may have no outcome yet.
            optional = {c[:2] for c in collectors if c.role.is_outcome and not c.required}
            refuse_missing(
                gaps_in_rows(rows, request.options, set() if request.to_join else optional),
                locator.of,
                request.options,
            )
        return replace(rows, notes=tuple(dict.fromkeys(notes)))

    def _kept_cells(self) -> Verbatim:
        columns = [pa.chunked_array(batches) for batches in zip(*self._verbatim, strict=True)]
        found = self._header.locate(self._request.columns, self.locator.source)
        texts = {at.position for c, at in found.items() if c.role.kind not in ("score", "amount")}
        has_commas = sure_marks(self._collectors.numbers) == {"comma"}
        return Verbatim(self._header.names, columns, has_commas, texts)


def _refuse_unequal(batch: Batch, twins: Mapping[int, int], header: Names) -> None:
    """A join may leave a column twice, which is harmless if the two agree."""
    for twin, first in twins.items():
        if not as_bytes(batch.columns[twin]).equals(as_bytes(batch.columns[first])):
            name = quoted(header.names[first].strip())
            problem = f"more than one column is named {name}, and they differ. Rename all but one."
            raise InputError("duplicate_column", problem, Place(batch.places.source))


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


def _located(error: CellError, batch: Batch, column: Column, job: _Job) -> InputError:
    found, problem, remedies = job.found[column], error.problem, error.remedies
    cell, title = batch.columns[found.position][error.row :][:1], job.header.names[found.position]
    name, text = job.header.name_of(column), cell[0].as_py()
    if isinstance(text, bytes) and name_key(text.decode(errors="replace")) == name_key(title):
        problem = f"found {quoted(title)} again: the header repeats. To join files, use --pool."
        remedies = []
    elif column.role == SCORE and found.is_whole_cell and found.chosen is None:
        remedies = parts_as_scores(name, cell) or remedies
    code, place = error.code or f"bad_{column.role.name}", batch.places.of(error.row)
    return InputError(code, problem, place, error.column or name, remedies)
