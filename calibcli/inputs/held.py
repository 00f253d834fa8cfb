"""Tables whose wanted cells are parsed once and kept, so that any of their rows can be read later.

Cells are not checked until they are read, so a row that is never read cannot cause an error.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from calibcli.base.errors import InputError
from calibcli.base.parallel import thread_map
from calibcli.inputs.arrays import from_numpy
from calibcli.inputs.columns.collectors import Slot
from calibcli.inputs.columns.gathered import collector_for
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.unused import kept_by_name, with_sole_id
from calibcli.inputs.converting import cell_types
from calibcli.inputs.folder_keys import folder_keys
from calibcli.inputs.layout import Layout, find_layout
from calibcli.inputs.raw_table import (
    TEXT,
    Batch,
    Locator,
    Piece,
    RawTable,
    WantedTypes,
    merged_places,
)
from calibcli.inputs.reader import TableFile, read_rows
from calibcli.inputs.request import Request
from calibcli.inputs.roles import ANSWER_ROLES, CLASSES, LABEL, SCORE, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import Integers, Mask

# Batches are merged up to this size, so that a model whose rows are scattered gets few pieces.
_MERGED_BYTES = 64 << 20
# Whether the other columns are needed depends on whether the rows are then joined.
_ALWAYS_NEEDED = (LABEL, SCORE, CLASSES, *ANSWER_ROLES)


class HeldPiece(NamedTuple):
    """Some `rows` of a parsed batch. `stored` is as in `Piece`, for the whole batch."""

    batch: Batch
    rows: Integers
    stored: Callable[[], pa.Table] | None = None

    def cells(self, positions: Iterable[int]) -> Batch:
        columns = {at: self.batch.columns[at] for at in positions}
        if len(self.rows) == self.batch.size:
            return Batch(columns, self.batch.places)
        chosen = from_numpy(self.rows)
        taken = {at: cells.take(chosen) for at, cells in columns.items()}
        return Batch(taken, self.batch.places.take(self.rows))

    def as_piece(self) -> Piece:
        return Piece(len(self.rows), self.cells, self.stored and self._stored_rows)

    def _stored_rows(self) -> pa.Table:
        assert self.stored is not None
        return self.stored().take(from_numpy(self.rows))


class HeldFile(Struct, frozen=True, eq=False):
    """One file's header, and the cells of some or all of its rows.

    It also has the rows of any files after it that are `_alike`.
    """

    path: str
    table: RawTable
    # Not parsed, so that advice can look at any column. None if the file has no rows.
    first: Piece | None
    stand_ins: Mapping[str, str]
    pieces: Sequence[HeldPiece] = ()
    # Shared by all choices of rows from this file, since advice takes longer than a small model.
    layouts: dict[tuple[tuple[Column, ...], bool], Layout | None] = field(default_factory=dict)

    def layout(self, request: Request) -> Layout | None:
        key = request.columns, request.to_join
        if key not in self.layouts:
            start = self.table._replace(pieces=iter([self.first] if self.first else []))
            _, self.layouts[key] = find_layout(start, self.path, request, self.stand_ins)
        return self.layouts[key]

    def opened(self) -> TableFile:
        pieces = (piece.as_piece() for piece in self.pieces)
        return self.path, nullcontext(self.table._replace(pieces=pieces))


class HeldTable(Struct, frozen=True, eq=False):
    """The files of one source. Its rows are counted through all of them, in order."""

    files: Sequence[HeldFile]

    def layout(self, request: Request) -> Layout | None:
        """The layout of the first file that shows its columns. Raises if it lacks one."""
        return next(filter(None, (file.layout(request) for file in self.files)), None)

    def read(self, source: str, request: Request, chooser: Chooser) -> Rows:
        by_path = {file.path: file for file in self.files}

        def known_layout(
            table: RawTable, path: str, request: Request
        ) -> tuple[RawTable, Layout | None]:
            return table, by_path[path].layout(request)

        files = (file.opened() for file in self.files)
        return read_rows(source, files, request, chooser, known_layout)

    def in_files(self, paths: Iterable[str]) -> "HeldTable":
        by_path = {file.path: file for file in self.files}
        return HeldTable([by_path[path] for path in paths if path in by_path])

    def rows_in(self, paths: Iterable[str]) -> Mask:
        wanted = set(paths)
        sizes = [sum(len(piece.rows) for piece in file.pieces) for file in self.files]
        return np.repeat([file.path in wanted for file in self.files], sizes)

    def only(self, is_wanted: Mask) -> "HeldTable":
        files, start = [], 0
        for file in self.files:
            pieces = []
            for piece in file.pieces:
                rows = piece.rows[is_wanted[start : start + len(piece.rows)]]
                pieces += [piece._replace(rows=rows)] if len(rows) else []
                start += len(piece.rows)
            files.append(replace(file, pieces=pieces))
        return HeldTable(files)

    def split(self, codes: NDArray[np.uint16], number: int) -> list["HeldTable"]:
        """A table for each code below `number`, with the files that have rows of it."""
        tables: list[list[HeldFile]] = [[] for _ in range(number)]
        start = 0
        for file in self.files:
            pieces: dict[int, list[HeldPiece]] = {}
            for piece in file.pieces:
                own = codes[start : start + len(piece.rows)]
                rows, ends = piece.rows[own.argsort(kind="stable")], np.bincount(own).cumsum()
                for code, some in enumerate(np.split(rows, ends[:-1])):
                    if len(some):
                        pieces.setdefault(code, []).append(piece._replace(rows=some))
                start += len(piece.rows)
            for code, own_pieces in pieces.items():
                tables[code].append(replace(file, pieces=own_pieces))
        return [HeldTable(files) for files in tables]

    def meeting(self, chooser: Chooser, *, needs_columns: bool) -> Mask:
        """The rows that meet the conditions. Unless it `needs_columns`, a file may lack some."""
        masks = [np.zeros(0, bool)]
        for file in (file for file in self.files if file.pieces):
            header = Names(file.table.names, file.stand_ins)
            found = chooser.locate(header, file.path, chooser.conditions if needs_columns else [])
            tested = [place.position for place in found.values()]
            for piece in file.pieces:
                mask = np.zeros(len(piece.rows), bool)
                mask[chooser.kept(piece.cells(tested), found) if found else slice(None)] = True
                masks.append(mask)
        return np.concatenate(masks)


def hold(files: Iterable[TableFile], request: Request, tested: Sequence[Column]) -> HeldTable:
    """Keeps the columns of `request`, and those that are `tested` to choose rows."""
    parsed = _held_files(files, request, tested)
    if request.keep_cells:
        return HeldTable(list(parsed))
    held = []
    for _, (first, *others) in groupby(parsed, _alike):
        pieces = chain.from_iterable(file.pieces for file in (first, *others))
        held.append(replace(first, pieces=list(_merged(pieces))))
    return HeldTable(held)


def _alike(file: HeldFile) -> object:
    """Equal for files that the reader, and conditions on their folders, would treat the same."""
    table = file.table
    if not file.pieces or table.notes or table.titles:
        return file
    unit = file.pieces[0].batch.places.unit
    return table.names, table.starts_with_text, unit, file.stand_ins, folder_keys(file.path)


def _held_files(
    files: Iterable[TableFile], request: Request, tested: Sequence[Column]
) -> Iterator[HeldFile]:
    # The first file with rows of a model settles the stand-ins of its later ones.
    guesses: list[Mapping[str, str]] = [{}]
    for path, opening in files:
        with opening as table:
            first = next((piece for piece in table.pieces if piece.rows), None)
            stand_ins = _stand_ins(table, first, path, request, guesses)
            guesses += [] if stand_ins in guesses else [stand_ins]
            types = _types(table, request, tested, guesses)
            parse = partial(_parsed, types, request.keep_cells)
            parsed = thread_map(parse, chain([first] if first else [], table.pieces))
            pieces = [piece for piece in parsed if len(piece.rows)]
        yield HeldFile(path, table._replace(pieces=iter(())), first, stand_ins, pieces)


def _stand_ins(
    table: RawTable,
    first: Piece | None,
    path: str,
    request: Request,
    guesses: Sequence[Mapping[str, str]],
) -> Mapping[str, str]:
    """The columns with usual names that serve for a lacking "label" or "score"."""
    if request.keep_cells:
        # Every column is held, so reading can find them itself.
        return {}
    columns = tuple(
        column._replace(required=column.required and column.role in _ALWAYS_NEEDED)
        for column in request.columns
    )
    for guess in guesses:
        if not Names(table.names, guess, request.placed).lacking(columns):
            return guess
    # If there are none, reading the rows says so.
    with suppress(InputError):
        start = table._replace(pieces=iter([first] if first else []))
        _, layout = find_layout(start, path, replace(request, columns=columns))
        return layout.header.stand_ins if layout else {}
    return {}


def _types(
    table: RawTable,
    request: Request,
    tested: Sequence[Column],
    guesses: Sequence[Mapping[str, str]],
) -> WantedTypes:
    """The type of every column that the reader may ask for, whichever model it reads."""
    if request.keep_cells:
        return dict.fromkeys(range(len(table.names)), TEXT)
    options = request.options
    types: dict[int, pa.DataType] = {}
    for stand_ins in guesses:
        header = Names(table.names, stand_ins, request.placed)
        found = list(header.present(*with_sole_id(header, request.columns, options.model)).items())
        if "softmax" in options.scale:
            sets = ((column, header.set_around(at)) for column, at in found if column.role == SCORE)
            found += [(column, place) for column, place in sets if place]
        slots = (
            Slot(column.role, column.name, place, header, options, Locator(""), set())
            for column, place in found
        )
        wanted = [(slot.found, collector_for(slot, True).cell_type) for slot in slots]
        conditions = [place for place in map(header.find, tested) if place]
        searched = [0] * table.starts_with_text + kept_by_name(header)
        types |= cell_types(wanted, conditions, searched)
        twins = header.twins([*(place for place, _ in wanted), *conditions])
        types |= {twin: types[first] for twin, first in twins.items()}
    return types or {0: TEXT}


def _parsed(types: WantedTypes, keep_cells: bool, piece: Piece) -> HeldPiece:
    batch = piece.parse(types)
    return HeldPiece(batch, np.arange(batch.size), piece.stored if keep_cells else None)


def _merged(pieces: Iterable[HeldPiece]) -> Iterator[HeldPiece]:
    """Merges neighbours whose columns have the same types. An untidy block comes as text."""
    run: list[Batch] = []
    size = 0
    for batch in (piece.batch for piece in pieces):
        if run and (size > _MERGED_BYTES or _kinds(batch) != _kinds(run[0])):
            yield _as_one(run)
            run, size = [], 0
        run.append(batch)
        size += sum(cells.nbytes for cells in batch.columns.values())
    if run:
        yield _as_one(run)


def _kinds(batch: Batch) -> dict[int, pa.DataType]:
    return {position: cells.type for position, cells in batch.columns.items()}


def _as_one(run: Sequence[Batch]) -> HeldPiece:
    batch = run[0]
    if len(run) > 1:
        columns = {at: _chained([one.columns[at] for one in run]) for at in batch.columns}
        batch = Batch(columns, merged_places(run))
    return HeldPiece(batch, np.arange(batch.size))


def _chained(parts: Sequence[pa.Array]) -> pa.Array:
    # The dictionaries of all the parts might overflow the type of their indices.
    if pa.types.is_dictionary(parts[0].type):
        parts = [part.dictionary_decode() for part in parts]
    return pa.concat_arrays(parts)
