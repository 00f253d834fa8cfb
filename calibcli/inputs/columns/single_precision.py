"""Gives single-precision numbers back the values that they were meant to have.

0.7 in single precision is 0.699999988, which misses a threshold or bin edge at 0.7. Such a column
is known by its values, as it often arrives widened to doubles, or printed. A value moves only
within its own rounding error, and equal values move alike, so the ranking stays as it was.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from calibcli.stats.cases import Floats, Mask

Rounding = Callable[[Floats], Floats]

_FIRST_LOOK, _CHUNK = 64, 1 << 15
# Single precision keeps any six digits apart.
_SAFE_DIGITS = 6
# Among unrounded scores, so few digits are seldom met by chance.
_ROUND_DIGITS = 4
# Every denominator up to 16 divides it: the votes of a few trees or neighbours.
_DENOMINATOR = 720_720
# With fewer, a number is already as it was meant.
_PRINTED_DIGITS = range(8, 15)
# What printing 15 digits may lose.
_PRINTING_ERROR = 1e-14
# Those that a double holds exactly.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


def restore_meant_values(values: Floats) -> None:
    """Undoes single precision in place. Any other column is left alone, after one look.

    >>> scores = np.array([0.7, 0.1, 0.73105858], np.float32).astype(float)
    >>> restore_meant_values(scores)
    >>> scores.tolist()
    [0.7, 0.1, 0.7310585975646973]
    """
    with np.errstate(all="ignore"):
        if _holds(values, _is_small_and_whole):
            return
        is_exact = _holds(values, lambda part: part == _single(part))
        if not is_exact and not _is_printed(values):
            return
        rounding = _meant_rounding(values)
        restored = values if is_exact else values.copy()
        for part in _parts(restored):
            single = part if is_exact else _single(part)
            meant = rounding(single)
            # 0.5 needs no mending, and what lies beside it is not 0.5.
            np.copyto(part, meant, where=(meant.astype(np.float32) == single) & (meant != single))
        if not is_exact and _keeps_values_apart(values, restored):
            values[:] = restored


def _is_small_and_whole(values: Floats) -> Mask:
    small_and_whole: Mask = (np.abs(values) < 10**_SAFE_DIGITS) & (values == np.rint(values))
    return small_and_whole


def _is_printed(values: Floats) -> bool:
    """Whether all are what one format of printing makes of single-precision numbers."""
    formats: list[Rounding] = [lambda part: part]
    for digits in _PRINTED_DIGITS:
        formats += [partial(_to_digits, digits=digits), partial(_to_decimals, decimals=digits)]

    def fits(printed: Rounding, part: Floats) -> Mask:
        close: Mask = np.abs(printed(_single(part)) - part) <= _PRINTING_ERROR * np.abs(part)
        return close

    return any(_holds(values, partial(fits, printed)) for printed in formats)


def _meant_rounding(values: Floats) -> Rounding:
    """The rounding that explains the whole column, or one that touches only the roundest values."""

    def explains(rounding: Rounding, part: Floats) -> Mask:
        return np.equal(_single(rounding(_single(part))), _single(part))

    for rounding in (partial(_to_digits, digits=_SAFE_DIGITS), _to_fraction):
        if _holds(values, partial(explains, rounding)):
            return rounding
    return partial(_to_digits, digits=_ROUND_DIGITS)


def _keeps_values_apart(before: Floats, after: Floats) -> bool:
    """Doubles that differ in their last bits would become a tie."""
    targets = np.unique(after[np.abs(after - before) > 0])
    merged = np.isin(after, targets)
    return len(np.unique(before[merged])) == len(targets)


def _single(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


def _to_digits(values: Floats, digits: int) -> Floats:
    # In place, since a thousand classes send 50 million values through here.
    powers = np.abs(values)
    np.floor(np.log10(powers, out=powers), out=powers)
    decimals = np.subtract(digits - 1, powers, out=powers).astype(np.int64)
    scale = _POWERS_OF_TEN.take(decimals, mode="clip", out=powers)
    rounded: Floats = values * scale
    return np.divide(np.rint(rounded, out=rounded), scale, out=rounded)


def _to_decimals(values: Floats, decimals: int) -> Floats:
    return values.round(decimals)


def _to_fraction(values: Floats) -> Floats:
    nearest: Floats = np.rint(values * _DENOMINATOR) / _DENOMINATOR
    return nearest


def _holds(values: Floats, test: Callable[[Floats], Mask]) -> bool:
    return all((test(part) | np.isnan(part)).all() for part in _parts(values))


def _parts(values: Floats) -> Iterator[Floats]:
    """Views; the first is short, since it settles most questions."""
    yield values[:_FIRST_LOOK]
    for start in range(_FIRST_LOOK, len(values), _CHUNK):
        yield values[start : start + _CHUNK]
