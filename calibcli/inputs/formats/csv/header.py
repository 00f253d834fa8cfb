"""Finds the header: the first line that some delimiter splits into the wanted names.

If none does, it is the line that looks most like a header, and the reader says what it lacks.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile
from typing import NamedTuple

from msgspec import Struct

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_COLUMNS, MAX_LINE_BYTES, MAX_TITLE_LINES
from calibcli.inputs.columns.names import Names, too_many_columns, too_many_titles
from calibcli.inputs.columns.spellings import is_missing, is_score
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE
from calibcli.inputs.formats.csv.lines import (
    DELIMITERS,
    ROWS_AROUND,
    header_likeness,
    is_data,
    records,
    rows_agree,
    spacing,
    split_record,
)
from calibcli.inputs.formats.text_blocks import line_too_long
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import TitleRow
from calibcli.inputs.roles import CLASSES, LABEL, SCORE, Column

_ENOUGH_BYTES = 1 << 16
# An event, a non-event and a competing event.
_MOST_LABELS = 3


class Header(NamedTuple):
    names: Names
    delimiter: str
    first_data_line: int
    rest: Iterator[bytes]
    titles: list[TitleRow]


class _Attempt(NamedTuple):
    """Lines from `start` up to `end` as a header. They are none if the names come from outside."""

    names: Names
    mark: str
    start: int
    end: int


def find_header(
    chunks: Iterator[bytes], columns: Sequence[Column], *, source: str, options: ReadOptions
) -> Header:
    head = _head(chunks, source)
    raw = head.split(b"\n", MAX_TITLE_LINES + 2)
    lines = [line.decode(errors="replace") + "\n" for line in raw[: MAX_TITLE_LINES + 2]]
    beyond = b"".join(raw[MAX_TITLE_LINES + 2 :])[:_ENOUGH_BYTES].decode(errors="replace")
    search = _HeaderSearch(lines, beyond, columns, options, source)
    names, mark, start, end = found = search.header()
    if end > start:
        if search.has_row_names(found):
            names = Names(["", *names.names])
        else:
            names = _fit_to_rows(names, lines[end:], mark)
    titles = [
        TitleRow(split_record(lines[i:start], mark)[0], Place(source, i + 1)) for i in range(start)
    ]
    rest = head[sum(len(line) + 1 for line in raw[:end]) :]
    return Header(names, mark, end + 1, chain([rest], chunks), titles)


class _HeaderSearch(Struct, frozen=True):
    lines: list[str]
    # Some of the text after them.
    beyond: str
    columns: Sequence[Column]
    options: ReadOptions
    source: str

    def header(self) -> _Attempt:
        if self.options.columns and self._wants_scores:
            return self._named_outside(self.options.columns)
        tried: list[_Attempt] = []
        # Spaces come last, as they would make a header of a title that mentions the columns.
        for readings_of in (self._delimited, self._spaced):
            for start in range(min(len(self.lines), MAX_TITLE_LINES + 1)):
                readings = readings_of(start)
                tried += readings
                if fitting := [one for one in readings if not one.names.lacking(self.columns)]:
                    return max(fitting, key=lambda one: len(one.names.names))
        later = [*self.lines[MAX_TITLE_LINES + 1 :], *self.beyond.split("\n")]
        for number, line in enumerate(later, start=MAX_TITLE_LINES + 2):
            if not Names(re.split(f'[{DELIMITERS}"]', line)).lacking(self.columns):
                raise too_many_titles(Place(self.source, number))
        return self._likeliest(tried)

    def has_row_names(self, found: _Attempt) -> bool:
        """Whether rows begin with a name that the header lacks, as R's write.table gives them.

        A stray delimiter also makes rows one cell longer, so unless the rows are numbered, the
        first of them must show that shifting the names is right.
        """
        header, below = found.names, self._below(found.end)
        width, others = len(header.names) + 1, records(below, found.mark)
        if len(first := next(others, [])) != width:
            return False
        # By default R quotes the numbers of the rows, like the names.
        if self.lines[found.start][0] == '"' and re.match(r'"\d+"', below[0]):
            return True
        rows = [first, *(row for row in others if len(row) == width)]
        if len({row[0] for row in rows}) < len(rows):
            return False
        for column in header.with_likely(self.columns):
            if column.role in (LABEL, SCORE, CLASSES) and (at := header.find(column)):
                fits = _are_labels if column.role == LABEL else _are_scores
                as_named, shifted = ([row[at.position + by] for row in rows] for by in (0, 1))
                if fits(shifted) and not fits(as_named):
                    return True
        return False

    def _below(self, end: int) -> list[str]:
        """The filled lines from there on, but for the last, which may be cut short."""
        return [line for line in self.lines[end:-1] or self.lines[end:] if line.strip()]

    @property
    def _wants_scores(self) -> bool:
        return any(column.role.kind == "score" for column in self.columns)

    def _reading(self, start: int, mark: str) -> _Attempt:
        if self.lines[start].count(mark) >= MAX_COLUMNS:
            raise too_many_columns(Place(self.source, start + 1))
        cells, length = split_record(self.lines[start:], mark)
        return _Attempt(Names(cells), mark, start, start + length)

    def _delimited(self, start: int) -> list[_Attempt]:
        line, given = self.lines[start], self.options.delimiter
        if given == " " and "  " in line.strip():
            return []
        # By default R's write.table puts a space between quoted names.
        marks = DELIMITERS + " " if line.startswith('"') and '" "' in line else DELIMITERS
        return [self._reading(start, mark) for mark in given or marks]

    def _spaced(self, start: int) -> list[_Attempt]:
        line, below = self.lines[start], self._below(start + 1)
        if self.options.delimiter not in (None, " ") or " " not in line.strip():
            return []
        # The space is within a cell, as in "case 7,0.25".
        splits = (one.names.names for one in self._delimited(start))
        if any(len(cells) > 1 and is_data(cells) for cells in splits):
            return []
        reading = self._reading(start, spacing(line, below))
        if line.startswith("# ") and not self._heads_a_table(reading):
            # As numpy's savetxt writes a header.
            reading = reading._replace(names=Names(reading.names.names[1:]))
        return [reading] if self._heads_a_table(reading) or self.options.delimiter else []

    def _heads_a_table(self, reading: _Attempt) -> bool:
        width = len(reading.names.names)
        return width > 1 and rows_agree(width, self._below(reading.end), reading.mark)

    def _likeliest(self, tried: list[_Attempt]) -> _Attempt:
        from calibcli.inputs.formats.csv import headerless

        def likeness(one: _Attempt) -> tuple[int, ...]:
            cells = one.names.names
            width = sum(bool(cell.strip()) for cell in cells)
            if is_data(cells):
                return False, 0, width
            if self._heads_a_table(one):
                above = self.lines[max(one.start - ROWS_AROUND, 0) : one.start]
                around = records(above + self._below(one.end)[:ROWS_AROUND], one.mark)
                return True, *header_likeness(cells, list(around), self.columns)
            return False, one.names.likeness(self.columns), width

        filled = self._filled()
        best = max(tried, key=likeness)
        if not self._wants_scores:
            names = headerless.names_of_labels(filled, self.options, self.source)
            return best if names is None else self._named_outside(names)
        if is_data(best.names.names):
            raise headerless.no_header(filled, self.columns, self.options, self.source)
        return best

    def _filled(self) -> list[str]:
        """The lines from the first that is neither blank nor a comment."""
        if "\0" in "".join(self.lines[:3]):
            problem = f"is not UTF-8 text or a known table format. {ENCODING_ADVICE}"
            raise InputError("bad_encoding", problem, Place(self.source))
        if not any(line.strip(f' \n"{DELIMITERS}') for line in self.lines):
            raise InputError("empty_file", "the file is empty.", Place(self.source))
        return self._below(self._first_filled) or [self.lines[self._first_filled]]

    @property
    def _first_filled(self) -> int:
        filled = [i for i, line in enumerate(self.lines) if line.strip()]
        return next((i for i in filled if not self.lines[i].startswith("# ")), filled[0])

    def _named_outside(self, names: Sequence[str]) -> _Attempt:
        from calibcli.inputs.formats.csv import headerless

        filled, start = self._filled(), self._first_filled
        mark = headerless.delimiter_of(filled, self.options.delimiter, len(names))
        rows, place = list(records(filled, mark)), Place(self.source, start + 1)
        has_header = headerless.repeats_the_names(rows, names, place)
        return _Attempt(Names(names), mark, start, start + has_header)


def _head(chunks: Iterator[bytes], source: str) -> bytes:
    """The start of the text, far enough to hold a header and a row under it."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) - head.rfind(b"\n") > MAX_LINE_BYTES:
            raise line_too_long(Place(source, head.count(b"\n") + 1))
        if len(head) >= _ENOUGH_BYTES and head.find(b"\n", head.find(b"\n") + 1) > 0:
            break
    return head


def _fit_to_rows(header: Names, lines: list[str], delimiter: str) -> Names:
    """Allow for the unnamed columns that only the header, or only the rows, have."""
    names = header.names
    row, _ = split_record(list(dropwhile(str.isspace, lines)), delimiter)
    unpaired = row[len(names) :] + names[len(row) :]
    if not any(map(str.strip, row)) or any(map(str.strip, unpaired)):
        return header
    return Names((names + [""] * len(row))[: len(row)])


def _are_labels(cells: list[str]) -> bool:
    values = {cell.strip() for cell in cells if not is_missing(cell)}
    return 0 < len(values) <= _MOST_LABELS


def _are_scores(cells: list[str]) -> bool:
    return any(is_score(cell) and re.search(r"[.,]\d", cell) for cell in cells)
