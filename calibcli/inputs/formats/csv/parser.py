"""Parses delimited text with Arrow. A block is tidied only if it does not parse as it is."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
from msgspec import Struct

from calibcli.base.errors import InputError
from calibcli.base.text import counted, quoted
from calibcli.inputs.arrays import whole
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import is_missing, is_score
from calibcli.inputs.formats.csv.header import find_header
from calibcli.inputs.formats.csv.lines import ALIGNED
from calibcli.inputs.formats.text_blocks import (
    BACKSLASH_QUOTES,
    NEWLINE,
    QUOTE,
    SPACE,
    UNCLOSED_QUOTE,
    TextBlock,
    cut_blocks,
    find_quotes,
    without_spans,
)
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import NUMBER, TEXT, Batch, Piece, RawTable, WantedTypes
from calibcli.inputs.roles import CLASSES, LABEL, SCORE, Column
from calibcli.stats.cases import Integers

# What a blank row may hold besides delimiters; old Windows tools end a file with Ctrl-Z.
_FILLER = b' \t\n"\x1a'


def delimited_table(
    chunks: Iterator[bytes], columns: Sequence[Column], *, source: str, options: ReadOptions
) -> RawTable:
    # Arrow's own handler loses a Ctrl-C that comes as a parse ends, and blocks parse in no time.
    pa.enable_signal_handlers(False)
    header = find_header(chunks, columns, source=source, options=options)
    delimiter, is_aligned = header.delimiter[0], header.delimiter == ALIGNED
    layout = _Dialect(header.names, delimiter, header.names.with_likely(columns), is_aligned)
    blocks = cut_blocks(
        header.rest, source=source, first_line=header.first_data_line, delimiter=delimiter
    )
    pieces = (Piece(block.records, partial(layout.parse, block)) for block in blocks)
    return RawTable(header.names.names, pieces, titles=header.titles)


class _Dialect(Struct, frozen=True):
    header: Names
    delimiter: str
    columns: Sequence[Column]
    is_aligned: bool

    def parse(self, block: TextBlock, types: WantedTypes) -> Batch:
        if self.is_aligned:
            block = _single_spaced(block)
        if block.places.offsets is not None:
            self._refuse_swallowed_rows(block)
        # Blank rows and untidy numbers both make a number column fail.
        if NUMBER in types.values() and (batch := self._read(block, types)):
            return batch
        block = self._without_blank_rows(block)
        as_text = {position: TEXT if kind == NUMBER else kind for position, kind in types.items()}
        if not block.records:
            return Batch({position: pa.nulls(0, TEXT) for position in types}, block.places)
        if batch := self._read(block, as_text):
            return batch
        raise self._ragged_row(block)

    def _read(self, block: TextBlock, types: WantedTypes) -> Batch | None:
        names = [str(position) for position in range(len(self.header.names))]
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(block.data),
                pa.csv.ReadOptions(
                    use_threads=False, column_names=names, block_size=len(block.data) + 1
                ),
                pa.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pa.csv.ConvertOptions(
                    column_types={names[position]: kind for position, kind in types.items()},
                    include_columns=[names[position] for position in types],
                    null_values=[],
                ),
            )
        except pa.ArrowInvalid:
            return None
        # Every record must be accounted for, or rows could vanish unseen.
        if table.num_rows != block.records:
            return None
        return Batch(dict(zip(types, map(whole, table.columns), strict=True)), block.places)

    def _without_blank_rows(self, block: TextBlock) -> TextBlock:
        """Less the rows that hold nothing but separators, spaces and empty quotes."""
        filler = np.zeros(256, dtype=bool)
        filler[list(_FILLER + self.delimiter.encode())] = True
        # In a file of one column, "" is how a missing value is told from a blank line.
        filler[QUOTE] = len(self.header.names) > 1
        ends = block.ends()
        starts = np.append(0, ends[:-1] + 1)
        if not (filler[block.data[starts]] & filler[block.data[ends - 1]]).any():
            return block
        blank = np.logical_and.reduceat(filler[block.data], starts)
        kept = np.flatnonzero(~blank)
        return TextBlock(
            without_spans(block.data, starts[blank], ends[blank] + 1),
            len(kept),
            block.places.take(kept),
            record_ends=(ends + 1 - starts)[kept].cumsum() - 1,
        )

    def _ragged_row(self, block: TextBlock) -> InputError:
        marks = np.flatnonzero(block.data == ord(self.delimiter))
        marks = marks[find_quotes(block.data, ord(self.delimiter)).outside(marks)]
        ends, width = block.ends(), len(self.header.names)
        fields = np.diff(marks.searchsorted(ends), prepend=0) + 1
        row = int((fields != width).argmax())
        if fields[row] == width:
            problem = "the text from here on is not a table. Is the file damaged?"
            return InputError("damaged_file", problem, block.places.of(0))
        advice = "Complete or delete the row; the file may be cut short."
        if fields[row] > width:
            advice = f"Put quotes around values that contain {quoted(self.delimiter)}."
        if '\\"' in _record(block, ends, row):
            advice = BACKSLASH_QUOTES
        problem = (
            f"found {counted(int(fields[row]), 'field')} where the header has {width}, "
            f"in {quoted(_record(block, ends, row))}. {advice}"
        )
        code = "long_row" if fields[row] > width else "short_row"
        return InputError(code, problem, block.places.of(row))

    def _refuse_swallowed_rows(self, block: TextBlock) -> None:
        """Two stray quotes can make one valid cell of many rows. Its lines then look like rows.

        One line of any record may look like a row, but no second line does.
        """
        ends, width = block.ends(), len(self.header.names)
        line_ends = np.flatnonzero(block.data == NEWLINE)
        marks = np.flatnonzero(block.data == ord(self.delimiter))
        full_width = np.diff(marks.searchsorted(line_ends), prepend=0) >= width - 1
        first_lines = np.append(0, line_ends.searchsorted(ends)[:-1] + 1)
        suspects = np.add.reduceat(full_width, first_lines, dtype=np.int64) > 1
        for row in np.flatnonzero(suspects).tolist():
            if sum(map(self._looks_like_a_row, _record(block, ends, row).split("\n"))) > 1:
                raise InputError("unclosed_quote", UNCLOSED_QUOTE, block.places.of(row))

    def _looks_like_a_row(self, line: str) -> bool:
        """Whether it is as wide as the header, with a score (or label) or a gap in its place."""
        cells = [cell.strip(' "') for cell in line.split(self.delimiter)]
        if len(cells) < len(self.header.names) or not any(cells):
            return False
        for role in (SCORE, CLASSES, LABEL):
            places = (self.header.find(column) for column in self.columns if column.role == role)
            if own := [cells[found.position] for found in places if found]:
                is_word = role == LABEL and any(len(cell.split()) == 1 for cell in own)
                return is_word or any(is_score(cell) or is_missing(cell) for cell in own)
        return False


def _single_spaced(block: TextBlock) -> TextBlock:
    """Leaves one space between cells, and none at either end of a line. Quoted text stays."""
    data = np.where(block.data == ord("\t"), SPACE, block.data).astype(np.uint8)
    is_space = data == SPACE
    if (data == QUOTE).any():
        is_space[is_space] = find_quotes(data, SPACE).outside(np.flatnonzero(is_space))
    # First the spaces that lead up to another or to a line end, then those that start a line.
    kept = ~(is_space & np.roll(is_space | (data == NEWLINE), -1))
    kept[kept] = ~(is_space[kept] & np.roll(data[kept] == NEWLINE, 1))
    ends = None if block.record_ends is None else kept.cumsum()[block.record_ends] - 1
    return block._replace(data=data[kept], record_ends=ends)


def _record(block: TextBlock, ends: Integers, row: int) -> str:
    start = ends[row - 1] + 1 if row else 0
    return block.data[start : ends[row]].tobytes().decode(errors="replace")
