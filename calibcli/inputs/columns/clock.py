"""Reads dates and times as the periods that they fall in, and a typed date as a span of time."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.arrays import from_mask, from_numpy, from_texts, matches, to_numpy
from calibcli.inputs.columns.numbers import blanked, to_numbers
from calibcli.inputs.columns.spellings import MISSING_PATTERN, NUMERAL
from calibcli.inputs.columns.texts import (
    Categories,
    Codes,
    as_bytes,
    rows_of,
    to_categories,
    trimmed,
)
from calibcli.inputs.columns.written_dates import (
    WrittenTimes,
    format_unit,
    lies_within,
    parse_formatted,
    parse_year_first,
    year_first_unit,
)
from calibcli.inputs.columns.zones import (
    NO_MOMENT,
    Moments,
    offsets_at,
    to_moments,
    zone_named,
    zone_of,
)
from calibcli.inputs.options import EPOCH_UNITS, ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.stats.cases import Mask

_GAP = f"^NaT$|{MISSING_PATTERN}"
_EARLIEST, _LATEST = np.datetime64(datetime.min, "s"), np.datetime64(datetime.max, "s")
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Clock:
    """Reads one column of dates, which must be precise enough for periods of `unit`.

    A time counts by the clock that it is written in, and an instant by that of --timezone.
    """

    def __init__(self, unit: str, options: ReadOptions) -> None:
        self._unit, self._format, self._missing = unit, options.date_format, options.missing
        self._chosen_zone = None if options.timezone is None else zone_named(options.timezone)
        # Those by which the instants so far were counted. Adding to a set is safe in any thread.
        self._zones: set[tzinfo] = set()

    @property
    def zone(self) -> tzinfo | None:
        """The zone whose clock the times follow. None if they state none, or several."""
        return next(iter(self._zones)) if len(self._zones) == 1 else None

    def notes(self, column: str) -> list[Note]:
        if len(self._zones) > 1:
            message = (
                f"Column {quoted(column)} has times with different offsets, and each counts by "
                f"its own clock. To use one clock for all, add {arg.timezone} with a zone such as "
                "UTC."
            )
            return [Note("mixed_offsets", message)]
        if self._chosen_zone is not None and not self._zones:
            message = f"Column {quoted(column)} states no zone, so {arg.timezone} does not move it."
            return [Note("no_zone", message)]
        return []

    def starts(self, cells: pa.Array) -> Categories:
        """The moment at which each row's period begins, in ISO form, which sorts by time."""
        moments, rows = self._checked(cells)
        starts = _period_starts(moments, self._unit)
        encoded = from_numpy(starts.view(np.int64)).dictionary_encode()
        distinct = to_numpy(encoded.dictionary, np.int64).view(starts.dtype)
        texts = ["" if np.isnat(start) else str(start) for start in distinct]
        return Categories(texts, to_numpy(encoded.indices, np.int32).take(rows))

    def moments(self, cells: pa.Array) -> Moments:
        """What the clock showed on each row. Raises if a cell is neither a date nor missing."""
        moments, rows = self._checked(cells)
        return moments.take(rows)

    def dates_among(self, cells: pa.Array) -> Moments:
        """The moments of the cells, where one that is no date counts as missing."""
        with suppress(CellError):
            distinct, rows = self._distinct(cells)
            return self._read(distinct)[0].take(rows)
        return np.full(len(cells), NO_MOMENT)

    def _checked(self, cells: pa.Array) -> tuple[Moments, Codes]:
        """The moments of the distinct cells, and each row's index into them."""
        distinct, rows = self._distinct(cells)
        with rows_of(rows):
            moments, is_gap = self._read(distinct)
            if (is_bad := np.isnat(moments) & ~is_gap).any():
                raise self.no_date(distinct, int(is_bad.argmax()))
        return moments, rows

    def _distinct(self, cells: pa.Array) -> tuple[pa.Array, Codes]:
        """Written dates repeat, so each text is looked at once. Other cells stay as they are."""
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if (
            pa.types.is_union(cells.type)
            or is_typed_date(cells.type)
            or self._format in EPOCH_UNITS
        ):
            return cells, np.arange(len(cells), dtype=np.int32)
        encoded = as_bytes(cells).dictionary_encode()
        return encoded.dictionary, to_numpy(encoded.indices, np.int32)

    def _read(self, cells: pa.Array) -> tuple[Moments, Mask]:
        """The moments, with NaT where there is none, and the rows that are missing."""
        if pa.types.is_union(cells.type):
            moments, is_gap = self._of_sheet(cells)
        elif is_typed_date(cells.type):
            moments = to_moments(cells)
            is_gap = np.isnat(moments)
            if getattr(cells.type, "tz", None):
                moments = self._on_clock(moments, self._chosen_zone or zone_of(cells))
        elif self._format in EPOCH_UNITS:
            ticks = to_numbers(cells, self._missing).values
            seconds = np.floor(ticks / EPOCH_UNITS[self._format]).clip(-1e15, 1e15)
            is_gap = np.isnan(ticks)
            moments = self._on_clock(seconds.astype("M8[s]"), self._chosen_zone or UTC)
        else:
            moments, is_gap = self._written(cells, self._format)
        return np.where((moments >= _EARLIEST) & (moments <= _LATEST), moments, NO_MOMENT), is_gap

    def _of_sheet(self, cells: pa.Array) -> tuple[Moments, Mask]:
        """A sheet's column may hold both typed dates, which have the year first, and text."""
        is_typed = to_numpy(cells.type_codes, np.int8) == 1
        typed, others = (cells.field(0).filter(from_mask(rows)) for rows in (is_typed, ~is_typed))
        moments, is_gap = np.full(len(cells), NO_MOMENT), np.zeros(len(cells), bool)
        moments[is_typed], is_gap[is_typed] = self._written(typed, None)
        try:
            moments[~is_typed], is_gap[~is_typed] = self._read(others)
        except CellError as error:
            error.row = int(np.flatnonzero(~is_typed)[error.row])
            raise
        return moments, is_gap

    def _written(self, cells: pa.Array, form: str | None) -> tuple[Moments, Mask]:
        text = blanked(trimmed(cells), self._missing)
        if form is None:
            times = parse_year_first(text, self._unit)
        elif lies_within(format_unit(form), self._unit):
            times = parse_formatted(text, form)
        else:
            times = WrittenTimes(np.full(len(text), NO_MOMENT))
        moments = self._by_their_zones(times)
        is_gap = np.isnat(moments)
        is_gap[is_gap] = matches(text.filter(from_mask(is_gap)), _GAP)
        return moments, is_gap

    def _by_their_zones(self, times: WrittenTimes) -> Moments:
        if times.zones is None:
            return times.moments
        moments, (names, codes) = times.moments.copy(), to_categories(times.zones)
        for code, name in enumerate(names):
            rows = (codes == code) & ~np.isnat(moments)
            if not name or not rows.any():
                continue
            if (own := zone_named(name)) is None:
                moments[rows] = NO_MOMENT
            else:
                instants = moments[rows] - offsets_at(moments[rows], own)
                moments[rows] = self._on_clock(instants, self._chosen_zone or own)
        return moments

    def _on_clock(self, instants: Moments, zone: tzinfo) -> Moments:
        if len(instants):
            self._zones.add(zone)
        return instants + offsets_at(instants, zone)

    def no_date(self, cells: pa.Array, row: int) -> CellError:
        """The error for a row that could not be read."""
        cell, stated = cells[row : row + 1], self._format
        fault = (
            "is not a date such as 2024-03-01 or 2024-03-01 14:30. If it is written another way, "
            f"give {arg.date_format}, such as '%d/%m/%Y', or s or ms for time since 1970"
        )
        if is_typed_date(cell.type):
            problem = f"found {to_moments(cell)[0]}, which is outside the years 1 to 9999."
            return CellError(row, problem, "bad_date")
        if stated is not None:
            fault = f"is no date in the {arg.date_format} {stated}"
            own = "second" if stated in EPOCH_UNITS else format_unit(stated)
            if not lies_within(own, self._unit):
                fault = f"names no one {self._unit}: the {arg.date_format} {stated} gives the {own}"
        found = quoted(trimmed(cell)[0].as_py())
        return CellError(row, f"found {found}, which {fault}.", "bad_date")


def is_typed_date(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_typed_date(kind.value_type)
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


class DateSpan(NamedTuple):
    """The time from `start` up to but not including `end`, which is one `unit` long.

    Both are naive, on the same clock as the starts of periods.
    """

    start: datetime
    end: datetime
    unit: str


def date_span(text: str, options: ReadOptions, unit: str | None = None) -> DateSpan | None:
    """The span of time that a date typed by a user names, in any spelling that rows may have.

    A date is as precise as it is written: 2024-02 is a month, and 2024-02-29 14:30 a minute. With
    a `unit`, the span is the period of that length which the date falls in.

    None if the text is no date, or falls in no one period of `unit`; if it has a zone, but there is
    no --timezone to say which clock that is on; or if --date-format reads it as another date.

    >>> [str(moment) for moment in date_span("2024/02/29", ReadOptions())[:2]]
    ['2024-02-29 00:00:00', '2024-03-01 00:00:00']
    """
    text, form = text.strip(), options.date_format
    # The precision that the text has, by each way of reading it.
    readings: dict[str | None, str | None] = {None: year_first_unit(text)}
    if form in EPOCH_UNITS:
        readings[form] = "second" if NUMERAL.fullmatch(text) and not readings[None] else None
    elif form is not None:
        readings[form] = format_unit(form)
    found = {}
    for stated, own in readings.items():
        if own is None:
            continue
        clock = Clock(own, ReadOptions(date_format=stated, timezone=options.timezone))
        (moment,) = clock.dates_among(from_texts([text]))
        lacks_clock = clock.zone and options.timezone is None and stated not in EPOCH_UNITS
        if not (np.isnat(moment) or lacks_clock):
            found[moment] = own
    if len(found) != 1:
        return None
    ((moment, own),) = found.items()
    if unit is not None and not lies_within(own, unit):
        return None
    # An hour in another zone need not begin on the hour here.
    is_as_written = unit is None and own == "hour"
    start = moment if is_as_written else _period_starts(np.array([moment]), unit or own)[0]
    return DateSpan(start.item(), period_end(start.item(), unit or own), unit or own)


def _period_starts(moments: Moments, unit: str) -> Moments:
    if unit in _MONTHS:
        months = moments.astype("M8[M]")
        return np.asarray(months - months.view(np.int64) % _MONTHS[unit], "M8[s]")
    # The year 1 began on a Monday.
    past = (moments - _EARLIEST).view(np.int64) % _SECONDS[unit]
    return np.asarray(moments - past, "M8[s]")


def period_end(start: datetime, unit: str) -> datetime:
    try:
        if unit in _SECONDS:
            return start + timedelta(seconds=_SECONDS[unit])
        years, month = divmod(start.month - 1 + _MONTHS[unit], 12)
        return datetime(start.year + years, month + 1, 1)
    except (OverflowError, ValueError):
        return datetime.max


def period_name(start: datetime, unit: str) -> str:
    """
    >>> period_name(datetime(2024, 12, 30), "week"), period_name(datetime(2024, 10, 1), "quarter")
    ('2025-W01', '2024-Q4')
    """
    if unit == "week":
        year, week, _ = start.isocalendar()
        return f"{year:04}-W{week:02}"
    if unit == "quarter":
        return f"{start.year:04}-Q{(start.month + 2) // 3}"
    return start.isoformat()[: {"hour": 13, "day": 10, "month": 7, "year": 4}[unit]]
