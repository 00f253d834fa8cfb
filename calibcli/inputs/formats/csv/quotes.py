"""Finds the quoted cells of a block as the CSV parser will see them, without a loop over rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibcli.cases import Integers, Mask

Bytes = NDArray[np.uint8]
QUOTE, NEWLINE, SPACE = b'"\n '


class Quotes(NamedTuple):
    """Byte positions. The last cell may be open, leaving `closes` one short."""

    opens: Integers
    closes: Integers
    # Where each opening quote's cell begins; earlier than the quote if spaces precede it.
    cell_starts: Integers

    def outside(self, positions: Integers) -> Mask:
        return np.equal(self.opens.searchsorted(positions), self.closes.searchsorted(positions))


def find_quotes(data: Bytes, delimiter: int) -> Quotes:
    """`data` begins at the start of a record and ends with a line end.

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
    """`data` less the given spans, which must not overlap."""
    edges = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [len(data)]])
    kept: Mask = (np.arange(len(edges) - 1) % 2 == 0).repeat(np.diff(edges))
    return data[kept]
