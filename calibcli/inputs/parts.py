"""Opens the files of one source, less the empty ones and those that their folders rule out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from calibcli.inputs.folder_keys import folder_keys, open_with_keys
from calibcli.inputs.held import HeldTable, hold
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Piece, RawTable
from calibcli.inputs.reader import TableFile, read_rows
from calibcli.inputs.request import Request
from calibcli.inputs.roles import Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.sources import Source, regular_size
from calibcli.inputs.unread import on_a_full_sheet, on_unread


def read_source(source: Source, request: Request) -> Rows:
    """Reads a source from the cells that it holds, or else from its files."""
    options, blank = request.options, _blank_files(source)
    chooser = Chooser(options, source.model, source.values_met)
    empty = chosen_files((*blank, *source.empty_partitions), options)
    wanted = _to_open(source, chooser, options)
    if source.held is None:
        columns = [*request.columns, *chooser.columns]
        parts = ((file, _opened(file, columns, options, empty)) for file in wanted)
        rows = read_rows(source.path, parts, request, chooser)
    else:
        held = source.held.in_files(wanted)
        empty += [file.path for file in held.files if file.first is None]
        rows = held.read(source.path, request, chooser)
    unread = [*on_unread(source, empty, options), *on_a_full_sheet(rows.rows_by_file)]
    return replace(rows, notes=(*rows.notes, *unread))


def hold_source(
    source: Source, request: Request, chooser: Chooser, also: Sequence[Column] = ()
) -> HeldTable:
    """Parses its files for later reading. `also` are further columns that choose rows."""
    options, tested = request.options, [*also, *chooser.columns]
    parts: Iterator[TableFile] = (
        (file, open_with_keys(file, [*request.columns, *tested], options))
        for file in _to_open(source, chooser, options)
    )
    return hold(parts, request, tested)


def chosen_files(files: Sequence[str], options: ReadOptions) -> list[str]:
    """The files that --where does not rule out by their folders."""
    if not options.where:
        return list(files)
    chooser = Chooser(options)
    return [file for file in files if not chooser.rules_out(folder_keys(file), file)]


def _blank_files(source: Source) -> list[str]:
    """Spark leaves parts of no bytes at all for empty partitions."""
    files = source.require_files()
    return [file for file in files if len(files) > 1 and regular_size(file) == 0]


def _to_open(source: Source, chooser: Chooser, options: ReadOptions) -> Iterator[str]:
    blank = set(_blank_files(source))
    # A file of outcomes must learn which of its ids are not wanted.
    can_skip = chooser.conditions and options.labels_file is None
    for file in [file for file in source.files if file not in blank] or source.files:
        if not (can_skip and chooser.rules_out(folder_keys(file), file)):
            yield file


@contextmanager
def _opened(
    file: str, columns: Sequence[Column], options: ReadOptions, empty: list[str]
) -> Iterator[RawTable]:
    """Adds the file to `empty` if it turns out to have no rows."""
    sizes: list[int] = []
    with open_with_keys(file, columns, options) as table:
        yield table._replace(pieces=_counting(table.pieces, sizes))
    if not any(sizes):
        empty.append(file)


def _counting(pieces: Iterator[Piece], sizes: list[int]) -> Iterator[Piece]:
    for piece in pieces:
        sizes.append(piece.rows)
        yield piece
