"""Reads the tables of one source into `Rows`. Every format, and Python's data, come this way.

`layout.py` finds the columns, and `converting.py` parses the pieces in threads. A collector for
each column then gathers the batches in order, and checks what only the whole column can show.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager

import pyarrow as pa
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.inputs.columns.collectors import CaseColumn, Slot
from calibcli.inputs.columns.gathered import Gathered, collector_for
from calibcli.inputs.columns.groups import with_combinations
from calibcli.inputs.columns.ids import within_sets
from calibcli.inputs.columns.labels import OutcomeCollector
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.numbers import NumberCollector, decimal_marks
from calibcli.inputs.columns.unused import KEPT
from calibcli.inputs.columns.unused_cells import UnusedCells
from calibcli.inputs.converting import Converted, Converter, Part
from calibcli.inputs.filters import Filter
from calibcli.inputs.folder_keys import folder_keys
from calibcli.inputs.kept_cells import (
    KeptColumn,
    Verbatim,
    joined,
    partition_columns,
)
from calibcli.inputs.layout import FindLayout, Layout, find_layout, locate, other_columns
from calibcli.inputs.raw_table import (
    Locator,
    RawTable,
    TitleRow,
)
from calibcli.inputs.request import Request
from calibcli.inputs.roles import BY, ID, IMPUTATION, Column
from calibcli.inputs.rows import strays
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.incomplete import blank_line_notes, gaps_in_rows, refuse_missing
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.sanity import header_notes

# A file's path, and what opens it.
TableFile = tuple[str, AbstractContextManager[RawTable]]


def read_rows(
    source: str,
    files: Iterable[TableFile],
    request: Request,
    chooser: Chooser,
    layout_of: FindLayout = find_layout,
) -> Rows:
    """Reads tables as the parts of one source."""
    reader = _Reader(source, request, chooser, layout_of)
    try:
        for path, opening in files:
            with opening as table:
                reader.add(table, path)
        rows = reader.finish()
    except InputError as error:
        raise strays.explained(error, reader.stray_rows.captions) from None
    pa.default_memory_pool().release_unused()
    return rows


class _Reader:
    """Gathers the parts of a source. The first settles the columns, which the others must have."""

    def __init__(
        self, source: str, request: Request, chooser: Chooser, layout_of: FindLayout
    ) -> None:
        self._layout_of = layout_of
        self._locator, self._request, self._chooser = Locator(source), request, chooser
        self._header, self._collectors = Names([]), Gathered()
        self._label_gaps = set(request.label_gaps)
        self._conditions: list[Filter] = []
        self._notes: list[Note] = []
        self._kept = _KeptCells(source)
        self._unused = UnusedCells()
        # The headers whose unused columns have been looked at.
        self._headers: set[tuple[str, ...]] = set()
        self._rows_by_file: Counter[str] = Counter()
        self.stray_rows = _StrayRows()

    def add(self, table: RawTable, path: str) -> None:
        if not self._collectors:
            table, layout = self._layout_of(table, path, self._request)
            if layout is not None:
                self._settle(layout, path)
        elif tuple(table.names) not in self._headers:
            table = self._with_other_header(table, path)
        part = self._as_part(table, path)
        if part is None:
            return
        self._notes += table.notes
        self.stray_rows.add_titles(part)
        first_row = self._locator.size
        keys = {key: value for key, value in folder_keys(path).items() if key not in table.names}
        converter = Converter(part, self._request, self._chooser, self._collectors)
        for batch in converter.batches(first_row):
            self.stray_rows.add_captions(batch, self._locator.size)
            for column, values in batch.columns.items():
                self._collectors[column].add(values, batch.places)
            self._kept.add(batch, path)
            self._unused.add(batch.unused, keys, batch.size)
            self._rows_by_file[path] += batch.size
            self._locator.add(batch.size, batch.places)
        if len(table.names) == 1 and not part.conditions:
            self._notes += blank_line_notes(self._locator, first_row)

    def _settle(self, layout: Layout, path: str) -> None:
        """Makes a collector for each column of the first part."""
        header, request = layout.header, replace(self._request, columns=layout.columns)
        self._header, self._request = header, request
        needed = list(filter(request.needs_column_of, self._chooser.conditions))
        self._conditions = list(self._chooser.locate(header, path, needed))
        for column, place in locate(header, request, path).items():
            name, options = header.name_of(column), request.options
            slot = Slot(column.role, name, place, header, options, self._locator, self._label_gaps)
            self._collectors[column] = collector_for(slot, request.all_ids)
        self._note_header(header)

    def _with_other_header(self, table: RawTable, path: str) -> RawTable:
        """A later part may have gained a column that puts those in use in doubt."""
        if not Names(table.names, {}, self._request.placed).lacking(self._request.columns):
            table, layout = self._layout_of(table, path, self._request)
            if layout is not None:
                self._note_header(layout.header)
        return table

    def _note_header(self, header: Names) -> None:
        self._headers.add(tuple(header.names))
        self._notes += header_notes(header, self._request.columns, self._request.options)
        self._unused.names.update(name for role in KEPT for name in header.could_be.get(role, ()))

    def _as_part(self, table: RawTable, path: str) -> Part | None:
        """Finds the settled columns in a table. None if it lacks them only by being empty."""
        request = self._request
        header = Names(table.names, self._header.stand_ins, request.placed)
        if header.lacking(request.columns):
            if header.likeness(()) and not any(piece.rows for piece in table.pieces):
                return None
            raise other_columns(path)
        found = locate(header, request, path)
        # Ids that only serve to notice repeats may be lacking in some parts.
        differing = (c for c in found.keys() ^ self._collectors if c.role != ID or request.all_ids)
        if any(differing) or (request.keep_cells and header.names != self._header.names):
            raise other_columns(path)
        found = {column: place for column, place in found.items() if column in self._collectors}
        conditions = self._chooser.locate(header, path, self._conditions)
        if list(conditions) != self._conditions:
            raise other_columns(path)
        return Part(table, header, found, conditions, self._unused.positions(header.names))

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
        ids, repeats = _ids(collectors, columns, request)
        verbatim = None
        if request.keep_cells:
            verbatim, notes = self._kept.whole(self._header, request.columns, marks == {"comma"})
            self._notes += notes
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
            unused=self._unused.whole(),
            rows_by_file=self._rows_by_file,
            label_gaps=self._label_gaps,
            ids=ids,
            first_ids=collectors.first_ids(),
            repeated_ids=repeats,
            conditions=self._conditions,
            gaps_passed_over=self._chooser.gaps_passed_over(),
            verbatim=verbatim,
        )
        self.stray_rows.refuse_data(rows, collectors)
        notes = [*self._notes, *collectors.notes, *self._chooser.notes()]
        notes += strays.check_totals(rows, self.stray_rows.captions)
        _refuse_gaps(rows, collectors, request)
        return replace(rows, notes=tuple(dict.fromkeys(notes)))


def _ids(
    collectors: Gathered, columns: Mapping[Column, CaseColumn], request: Request
) -> tuple[pa.ChunkedArray | None, float]:
    """The ids by which rows can be joined, and the share of rows on which they repeat."""
    imputed = columns.get(Column(IMPUTATION, str(request.options.imputation)))
    # A join by id refuses repeats itself, and clusters and imputations account for them.
    may_repeat = request.joins_by_id or request.options.cluster or imputed
    ids, repeats = collectors.ids(look_for_repeats=not may_repeat)
    if request.joins_by_id and ids is not None and imputed:
        ids = within_sets(ids, imputed)
    return ids, repeats


def _refuse_gaps(rows: Rows, collectors: Gathered, request: Request) -> None:
    """Refuses incomplete rows, unless a later step may leave them out."""
    options = request.options
    # Under --where, only the rows that the join keeps must be complete.
    if options.drop_missing or (request.joins_by_id and options.where):
        return
    # Cases that are only to be given new scores may have no outcome yet.
    optional = {c[:2] for c in collectors if c.role.is_outcome and not c.required}
    gaps = gaps_in_rows(rows, options, set() if request.to_join else optional)
    refuse_missing(gaps, rows.locator.of, options)


class _StrayRows:
    """The titles and likely totals rows of a source, which only all its rows can judge."""

    def __init__(self) -> None:
        self._titles: list[tuple[TitleRow, Mapping[Column, Found]]] = []
        self.captions: list[strays.Caption] = []

    def add_titles(self, part: Part) -> None:
        self._titles += [(title, part.found) for title in part.table.titles]

    def add_captions(self, batch: Converted, rows_before: int) -> None:
        self.captions += [one._replace(row=rows_before + one.row) for one in batch.captions]

    def refuse_data(self, rows: Rows, collectors: Gathered) -> None:
        """Refuses titles that look like the rows below the header."""
        labels = {key for one in collectors.every(OutcomeCollector) for key in one.codes}
        strays.refuse_data(self._titles, rows, labels)


class _KeptCells:
    """Every column of a source as it was written, gathered batch by batch under `keep_cells`."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._batches: list[list[KeptColumn]] = []
        self._metadata: Mapping[bytes, bytes] = {}

    def add(self, batch: Converted, path: str) -> None:
        if batch.cells:
            keys = partition_columns(self._source, path, batch.cells)
            self._batches.append([*batch.cells, *keys])
            self._metadata = self._metadata or batch.metadata

    def whole(
        self, header: Names, read: tuple[Column, ...], has_commas: bool
    ) -> tuple[Verbatim, list[Note]]:
        columns, notes = joined(self._batches, self._source)
        for column, place in header.locate(read, self._source).items():
            if column.role.kind in ("score", "amount") and place.is_whole_cell:
                for position in place.positions:
                    columns[position] = columns[position]._replace(is_number=True)
        return Verbatim(self._source, columns, self._metadata, has_commas), notes
