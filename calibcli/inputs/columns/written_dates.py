"""Parses dates that are text: those with the year first, and those in a --date-format.

pandas does all the parsing, since Arrow's strptime takes 30 February for 1 March. The offset is cut
off first, as pandas can give a column only one, and each time counts by its own.
"""

import re
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import UsageError
from calibcli.base.spelling import arg
from calibcli.inputs.arrays import from_mask, from_texts, matches, pc
from calibcli.inputs.columns.zones import NO_MOMENT, Moments

# From the finest. A date is precise to one of these.
UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")

_ZONE = r"Z|UTC|GMT|[+-]\d\d(?::?\d\d){0,2}"
_DAY = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8})"
_HOUR = rf"{_DAY}[T ]([01]?\d|2[0-3])"
_MINUTE = rf"{_HOUR}:?[0-5]\d"
# Longer periods are named as we and pandas write them.
_SHAPES = {
    "year": r"\d{4}",
    "quarter": r"\d{4}-?Q[1-4]",
    "month": r"\d{4}-\d\d",
    "week": r"\d{4}-W\d\d|\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d",
    "day": _DAY,
    "hour": rf"{_HOUR}( ?({_ZONE}))?",
    "minute": rf"{_MINUTE}( ?({_ZONE}))?",
    "second": rf"{_MINUTE}:?([0-5]\d|60)([.,]\d+)?( ?({_ZONE}))?",
}
_CLOCK_AND_ZONE = r"^(?P<clock>[^T ]*(?:[T ][\d:]+)?)(?:[.,]\d+)? ?(?P<zone>.*)$"
# Spellings that pandas does not take, each with one that it does.
_LEAP_SECOND = (r"([T ]\d\d?:?\d\d:?)60\b", r"\159")
_RESPELT = (
    _LEAP_SECOND,
    (r"([T ])(\d)$", r"\10\2"),
    (r"/\d{4}-\d\d-\d\d$", ""),
    *((f"-?Q{quarter}$", f"-{3 * quarter - 2:02}") for quarter in (1, 2, 3, 4)),
)

# No two of its fields are alike, and its hour is after noon.
_EXAMPLE = datetime(2031, 11, 20, 17, 46, 38)
_EXAMPLE_STARTS = {
    _EXAMPLE: "second",
    datetime(2031, 11, 20, 17, 46): "minute",
    datetime(2031, 11, 20, 17): "hour",
    datetime(2031, 11, 20): "day",
    datetime(2031, 11, 17): "week",
    datetime(2031, 11, 1): "month",
    datetime(2031, 1, 1): "year",
}
_MEANINGS = "%m is the month and %M the minute; %H counts 24 hours, and %I goes with %p"


class WrittenTimes(NamedTuple):
    """What the clock showed, with NaT where the text is no date, and the zone written beside it."""

    moments: Moments
    # An empty text where there is none. None if there is none on any row.
    zones: pa.Array | None = None


def lies_within(own: str, unit: str) -> bool:
    """Whether a date of the `own` precision falls in one period of `unit`.

    A day counts as its first hour, and a week may cross the end of a month.

    >>> lies_within("month", "year"), lies_within("week", "year"), lies_within("day", "hour")
    (True, False, True)
    """
    if own == "week":
        return unit == "week"
    return UNITS.index(own) <= max(UNITS.index(unit), UNITS.index("day"))


def year_first_unit(text: str) -> str | None:
    """The precision of a date with the year first, by its shape alone."""
    return next((unit for unit, shape in _SHAPES.items() if re.fullmatch(shape, text)), None)


def parse_year_first(text: pa.Array, unit: str) -> WrittenTimes:
    """Takes the dates that fall in one period of `unit`."""
    shapes = "|".join(shape for own, shape in _SHAPES.items() if lies_within(own, unit))
    fits = matches(text, f"^({shapes})$")
    if not fits.any():
        return WrittenTimes(np.full(len(text), NO_MOMENT))
    zones = None
    if not fits.all():
        text = pc.if_else(from_mask(fits), text, from_texts([""]).cast(text.type)[0])
    if matches(text, r"[T ][\d:]+[^\d:]").any():
        text, zones = pc.extract_regex(text, _CLOCK_AND_ZONE).flatten()
    moments = _parsed(text, "ISO8601")
    if (is_left := np.isnat(moments) & fits).any():
        moments[is_left] = _parsed(_respelt(text.filter(from_mask(is_left)), *_RESPELT), "ISO8601")
    if unit == "week":
        moments = np.where(np.isnat(moments), _weeks(text), moments)
    return WrittenTimes(moments, zones)


def _weeks(text: pa.Array) -> Moments:
    is_week = matches(text, "W")
    moments = np.full(len(text), NO_MOMENT)
    moments[is_week] = parse_formatted(text.filter(from_mask(is_week)), "%G-W%V").moments
    return moments


def parse_formatted(text: pa.Array, form: str) -> WrittenTimes:
    """Parses dates by a form in strptime's codes."""
    # pandas takes "now" and "today" under any format.
    has_digits, zones = matches(text, r"\d"), None
    if "%z" in _codes(form):
        before, _, after = form.partition("%z")
        # The offset's sign is the first one after those that the format spells out.
        signs = len(re.findall("[+-]", before))
        pattern = rf"^(?P<before>(?:[^+-]*[+-]){{{signs}}}[^+-]*?) ?(?P<zone>{_ZONE})(?P<after>.*)$"
        start, zones, end = (one.fill_null("") for one in pc.extract_regex(text, pattern).flatten())
        text = pc.binary_join_element_wise(start, end, from_texts([""]).cast(text.type)[0])
        form = before.removesuffix(" ") + after
    if "%V" in _codes(form) and not _names_a_weekday(form):
        text, form = pc.replace_substring_regex(text, "^(.+)$", r"\1 1"), f"{form} %u"
    if "%S" in _codes(form):
        text = _respelt(text, _LEAP_SECOND)
    return WrittenTimes(np.where(has_digits, _parsed(text, form), NO_MOMENT), zones)


def _respelt(text: pa.Array, *changes: tuple[str, str]) -> pa.Array:
    if matches(text, "|".join(pattern for pattern, _ in changes)).any():
        for pattern, replacement in changes:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _parsed(text: pa.Array, form: str) -> Moments:
    import pandas as pd

    cells = text.to_numpy(zero_copy_only=False)
    moments = pd.to_datetime(cells, format=form, errors="coerce", cache=False)
    return np.array(moments.to_numpy(), "M8[s]")


def _codes(form: str) -> list[str]:
    return re.findall("%.?", form)


def _names_a_weekday(form: str) -> bool:
    return any(code in ("%a", "%A", "%u", "%w") for code in _codes(form))


@cache
def format_unit(form: str) -> str:
    """The precision of a --date-format, found by writing a time in it and reading that back.

    Raises if the format cannot be right for any column.

    >>> format_unit("%d/%m/%y %I:%M %p"), format_unit("%b %Y"), format_unit("%G-%V")
    ('minute', 'month', 'week')
    """
    codes = _codes(form)
    letters = {code[1:] for code in codes}
    if not (letters & set("YyG") and letters <= set("aAbBdfGHIjmMpSuUVwWyYz%")):
        raise UsageError(
            f"{arg.date_format} must be s, ms, us or ns, or have strptime's codes and a year, as "
            "'%d/%m/%Y' has."
        )
    named = f"{arg.date_format} '{form}'"
    if twice := [code for code in codes if code != "%%" and codes.count(code) > 1]:
        raise UsageError(f"{named} has {twice[0]} twice. {_MEANINGS}.")
    # strptime passes over these codes in silence unless they have their partner.
    if ("p" in letters) != ("I" in letters):
        raise UsageError(f"{named} would mix up morning and afternoon. {_MEANINGS}.")
    if letters & set("UW") and not _names_a_weekday(form):
        raise UsageError(f"{named} needs a weekday beside its week. ISO weeks are %G and %V.")
    written = _EXAMPLE.replace(tzinfo=UTC).strftime(form)
    try:
        (read,) = parse_formatted(from_texts([written]).cast(pa.large_string()), form).moments
    except (ValueError, re.error) as error:
        raise UsageError(f"{named} cannot be used: {str(error).rstrip('.')}.") from None
    if (unit := _EXAMPLE_STARTS.get(read.item())) is None:
        result = "no date" if np.isnat(read) else read.item()
        raise UsageError(
            f"{named} loses a part of the date: {_EXAMPLE} would be written {written}, and read "
            f"as {result}. {_MEANINGS}."
        )
    return unit
