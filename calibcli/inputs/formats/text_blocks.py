"""Cuts a stream of text into blocks of whole records, each knowing its true lines."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_LINE_BYTES
from calibcli.inputs.raw_table import RowPlaces
from calibcli.stats.cases import Integers, Mask

Bytes = NDArray[np.uint8]
QUOTE, NEWLINE, SPACE = b'"\n '
UNCLOSED_QUOTE = (
    "a quote opens here and is not closed, so the rows after it would be lost. "
    "Close or remove the quote."
)
BACKSLASH_QUOTES = (
    "It has quotes that are escaped with a backslash, as Spark writes them, which is not read. "
    """Write the file with Spark's option("escape", '"'), or as Parquet."""
)


class Quotes(NamedTuple):
    """Byte positions. The last cell may be open, leaving `closes` one short."""

    opens: Integers
    closes: Integers
    # Where each opening quote's cell begins; earlier than the quote if spaces precede it.
    cell_starts: Integers

    def outside(self, positions: Integers) -> Mask:
        return np.equal(self.opens.searchsorted(positions), self.closes.searchsorted(positions))


def find_quotes(data: Bytes, delimiter: int) -> Quotes:
    """Finds the quoted cells. `data` begins at the start of a record and ends with a line end.

    >>> find_quotes(np.frombuffer(b'5" disk,"a""b"\\n', np.uint8), ord(",")).opens.tolist()
    [8]
    """
    firsts = lasts = np.flatnonzero(data == QUOTE)
    apart = np.diff(firsts) > 1
    if not apart.all():
        # An even run of quotes is an escape or an empty cell, and changes nothing.
        firsts, lasts = firsts[np.append(True, apart)], lasts[np.append(apart, True)]
        odd = (lasts - firsts) % 2 == 0
        firsts, lasts = firsts[odd], lasts[odd]
    before = firsts - 1
    if delimiter != SPACE and (data[before] == SPACE).any():
        solid = np.append(-1, np.flatnonzero(data != SPACE))
        before = solid[solid.searchsorted(firsts) - 1]
    # Index -1 is the final line end, which rightly makes the first byte a cell's start.
    previous = data[before]
    starts_cell = (previous == delimiter) | (previous == NEWLINE)
    if starts_cell[::2].all():
        return Quotes(firsts[::2], lasts[1::2], before[::2] + 1)
    # A run at a cell's start toggles the state. Any other closes a cell or is plain text.
    toggles = starts_cell.cumsum()
    inside = (toggles - np.maximum.accumulate(toggles * ~starts_cell)) % 2 == 1
    return Quotes(firsts[inside], lasts[1:][inside[:-1]], before[inside] + 1)


def without_spans(data: Bytes, starts: Integers, stops: Integers) -> Bytes:
    """The bytes less the given spans, which must not overlap."""
    edges = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [len(data)]])
    kept: Mask = (np.arange(len(edges) - 1) % 2 == 0).repeat(np.diff(edges))
    return data[kept]


class TextBlock(NamedTuple):
    data: Bytes
    records: int
    places: RowPlaces
    # Positions of the line ends that end records; None if all of them do.
    record_ends: Integers | None = None

    def ends(self) -> Integers:
        if self.record_ends is None:
            return np.flatnonzero(self.data == NEWLINE)
        return self.record_ends


def cut_blocks(
    chunks: Iterable[bytes], *, source: str, first_line: int, delimiter: str | None
) -> Iterator[TextBlock]:
    """Cuts text at record ends. With a delimiter, a line end inside a quoted cell is none."""
    pending, line = b"", first_line
    for chunk, following in pairwise(chain(filter(None, chunks), [None])):
        assert chunk is not None
        text, last = pending + chunk, following is None
        if last and not text.endswith(b"\n"):
            text += b"\n"
        if len(text) > MAX_LINE_BYTES and not 0 <= text.find(b"\n") <= MAX_LINE_BYTES:
            raise line_too_long(Place(source, line))
        data = np.frombuffer(text, np.uint8, text.rfind(b"\n") + 1)
        places = RowPlaces(source, line)
        if delimiter is not None and text.find(b'"', 0, len(data)) >= 0:
            block, used, lines = _quoted_block(data, ord(delimiter), places, last)
        else:
            used, lines = len(data), int(np.count_nonzero(data == NEWLINE))
            block = TextBlock(data, lines, places)
        if block.records:
            yield block
        pending, line = text[used:], line + lines


def line_too_long(place: Place) -> InputError:
    problem = f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB. Is this a table?"
    return InputError("limit_exceeded", problem, place)


def _quoted_block(
    data: Bytes, delimiter: int, places: RowPlaces, last: bool
) -> tuple[TextBlock, int, int]:
    """The whole records in `data`, and the bytes and lines that they take up."""
    quotes = find_quotes(data, delimiter)
    line_ends = np.flatnonzero(data == NEWLINE)
    closing_lines = np.flatnonzero(quotes.outside(line_ends))
    if len(closing_lines) < len(line_ends):
        _refuse_unclosed(data, delimiter, quotes, line_ends, places, last)
        places = places._replace(offsets=np.append(0, closing_lines + 1)[:-1])
    ends = line_ends[closing_lines]
    if not len(ends):
        return TextBlock(data, 0, places), 0, 0
    used, lines = int(ends[-1]) + 1, int(closing_lines[-1]) + 1
    data = data[:used]
    # The parser takes a quote after a space for text, so `a, "b, c"` must lose that space.
    padded = (quotes.cell_starts < quotes.opens) & (quotes.opens < used)
    if padded.any():
        starts, stops = quotes.cell_starts[padded], quotes.opens[padded]
        data = without_spans(data, starts, stops)
        ends = ends - np.append(0, (stops - starts).cumsum())[stops.searchsorted(ends)]
    return TextBlock(data, len(ends), places, record_ends=ends), used, lines


def _refuse_unclosed(
    data: Bytes, delimiter: int, quotes: Quotes, line_ends: Integers, places: RowPlaces, last: bool
) -> None:
    """A stray quote runs to the end, or is "closed" lines later by one that opens another cell."""
    open_lines = line_ends.searchsorted(quotes.opens)
    spans_lines = line_ends.searchsorted(quotes.closes) > open_lines[: len(quotes.closes)]
    ends_cell = np.isin(data[quotes.closes + 1], [delimiter, NEWLINE, SPACE])
    stray = np.flatnonzero(spans_lines & ~ends_cell).tolist()
    if len(quotes.opens) > len(quotes.closes) and (
        last or len(data) - quotes.opens[-1] > MAX_LINE_BYTES
    ):
        stray.append(len(quotes.closes))
    if stray:
        place = Place(places.source, places.first + int(open_lines[stray[0]]))
        line = data[quotes.opens[stray[0]] :][:10_000].tobytes().partition(b"\n")[0]
        cause = f" {BACKSLASH_QUOTES}" if b'\\"' in line else ""
        raise InputError("unclosed_quote", UNCLOSED_QUOTE + cause, place)
