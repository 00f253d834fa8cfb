"""Makes a table of a workbook's first visible sheet that holds the wanted columns."""

import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_TITLE_LINES
from calibcli.base.notes import Note
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import from_numpy, from_texts
from calibcli.inputs.columns.names import Names, too_many_titles
from calibcli.inputs.formats.byte_stream import ByteStream
from calibcli.inputs.formats.csv.lines import ROWS_AROUND, header_likeness, is_data
from calibcli.inputs.formats.workbooks.markup import FormulaCell
from calibcli.inputs.formats.workbooks.sheets import DateText, Sheet, SheetRow, sheets_in, unmerged
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import (
    Batch,
    Piece,
    RawTable,
    RowPlaces,
    TitleRow,
    WantedTypes,
    reading,
)
from calibcli.inputs.roles import BY, ID, Column


class _Headed(NamedTuple):
    """A sheet whose `rows` have been read as far as its header."""

    sheet: Sheet
    titles: list[SheetRow]
    header: Names
    header_row: int


def workbook_table(stream: ByteStream, columns: Sequence[Column], options: ReadOptions) -> RawTable:
    content, source = stream.read(), stream.source
    with reading("a workbook", source), warnings.catch_warnings(action="ignore"):
        chosen, *others = _fitting(sheets_in(content, source), columns, source)
        rows, markup = list(chosen.sheet.rows), chosen.sheet.markup()
    body = unmerged(rows, markup.merges)
    uncalculated = _uncalculated([one for one in markup.formulas if one.row > chosen.header_row])
    for column in chosen.header.with_likely(columns):
        found = chosen.header.find(column)
        is_used = column.required or column.role != ID
        positions = found.positions if is_used and found else []
        if faulty := [one for one in uncalculated if one.column in positions]:
            problem = (
                "the formula was never calculated. Open the workbook in a spreadsheet program, "
                "recalculate and save it, or write values in place of formulas."
            )
            first = next((one for one in faulty if one.saved == "nothing"), faulty[0])
            place = Place(source, first.row, "row")
            raise InputError("uncalculated_formula", problem, place, column.name)
    # Only --date-format reads text otherwise than typed dates, and only in --by and --where.
    grouped = [column for column in columns if column.role == BY and options.date_format]
    dated = {found.position for found in chosen.header.present(*grouped).values()}
    table = _table(chosen.header.names, body, uncalculated, dated, source)
    titles = [TitleRow(row.spelt_out(), Place(source, row.number, "row")) for row in chosen.titles]
    return table._replace(titles=titles, notes=_notes(chosen.sheet, others, source))


def _fitting(sheets: list[Sheet], columns: Sequence[Column], source: str) -> list[_Headed]:
    """The sheets that hold the columns, the visible ones first."""
    fits: list[_Headed] = []
    tried = []
    for sheet in sorted(sheets, key=lambda sheet: sheet.hidden):
        titles: list[SheetRow] = []
        # Past the limit, a header is only sought to name the fault.
        for row in islice(sheet.rows, MAX_TITLE_LINES * (1 if fits else 11) + 1):
            if not (names := Names(row.spelt_out())).lacking(columns):
                if len(titles) > MAX_TITLE_LINES:
                    raise too_many_titles(Place(source, row.number, "row"))
                fits.append(_Headed(sheet, titles, names, row.number))
                break
            titles.append(row)
        if titles:
            tried.append((sheet, titles))
    if fits:
        return fits
    if not tried:
        raise InputError("empty_file", "the file is empty.", Place(source))
    guesses = [_with_header(sheet, rows, columns) for sheet, rows in tried]
    # Two telling names are enough, so that a hidden sheet cannot win by having more.
    likeness = [min(one.header.likeness(columns), 2) for one in guesses]
    return [one for one, own in zip(guesses, likeness, strict=True) if own == max(likeness)]


def _with_header(sheet: Sheet, read: list[SheetRow], columns: Sequence[Column]) -> _Headed:
    """Takes the row that looks most like one; the reader then says what it lacks."""

    rows = [row.spelt_out() for row in read]

    def likeness(at: int) -> tuple[int, ...]:
        is_named = len(read[at].cells) > 1 and not is_data(rows[at])
        near = rows[max(at - ROWS_AROUND, 0) : at + ROWS_AROUND + 1] if is_named else []
        return is_named, *header_likeness(rows[at], near, columns)

    at = max(range(len(read)), key=likeness)
    rest = sheet._replace(rows=chain(read[at + 1 :], sheet.rows))
    return _Headed(rest, read[:at], Names(rows[at]), read[at].number)


def _uncalculated(formulas: list[FormulaCell]) -> list[FormulaCell]:
    """The formulas whose cell holds no result."""
    # A writer that saved a result for the other formulas of a column meant its zeros too.
    meant = {one.column for one in formulas if one.saved == "result"}
    meant -= {one.column for one in formulas if one.saved == "nothing"}
    return [one for one in formulas if one.saved != "result" and one.column not in meant]


def _table(
    header: list[str],
    body: list[SheetRow],
    uncalculated: list[FormulaCell],
    dated: set[int],
    source: str,
) -> RawTable:
    filled = {column for row in body for column in row.cells}
    # To the right of the header, a column counts if it holds something.
    kept = sorted(filled.union(range(len(header))))
    names = header + [""] * (len(kept) - len(header))
    places = RowPlaces(source, 0, np.array([row.number for row in body]), "row")
    empty = from_texts([""] * len(body))
    without_result = {(one.row, one.column) for one in uncalculated}

    def text(row: SheetRow, column: int) -> str:
        return "" if (row.number, column) in without_result else row.cells.get(column, "")

    def cells(column: int) -> pa.Array:
        if column not in filled:
            return empty
        texts = [text(row, column) for row in body]
        return _with_typed_dates(texts) if column in dated else from_texts(texts)

    def parse(types: WantedTypes) -> Batch:
        return Batch({position: cells(kept[position]) for position in types}, places)

    return RawTable(names, iter([Piece(len(body), parse)] if body else []))


def _with_typed_dates(texts: list[str]) -> pa.Array:
    """The texts, or if there are typed dates a union of text (code 0) and those (code 1)."""
    is_typed, cells = np.array([isinstance(text, DateText) for text in texts]), from_texts(texts)
    if not is_typed.any():
        return cells
    codes, strings = from_numpy(is_typed.astype(np.int8)), cells.cast(pa.large_string())
    return pa.UnionArray.from_sparse(codes, [strings, strings])


def _notes(chosen: Sheet, others: list[_Headed], source: str) -> tuple[Note, ...]:
    if not others and not chosen.hidden:
        return ()
    message = f"Read sheet {quoted(chosen.title)} of {source}"
    if chosen.hidden:
        message += ", which is hidden, as no visible sheet has the columns"
    if others:
        message += f"; {listed([fit.sheet.title for fit in others])} could also be meant"
    return (Note("other_sheets", f"{message}."),)
