"""Reads dates and times as the periods that they fall in."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from calibcli.inputs.arrays import from_numpy, from_texts, matches, pc, to_mask, to_numpy
from calibcli.inputs.columns.numbers import blanked, to_numbers
from calibcli.inputs.columns.spellings import MISSING_PATTERN, is_missing
from calibcli.inputs.columns.texts import Categories, as_bytes, rows_of, to_categories, trimmed
from calibcli.inputs.options import EPOCH_UNITS, FIXED_OFFSET, ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.notes import Note, quoted

_ZONE = r" ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
_TIME = r"[T ]([01]?\d|2[0-3])(:?[0-5]\d(:?([0-5]\d|60)([.,]\d+)?)?)?"
_DATE = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{8}})({_TIME}({_ZONE})?)?"
# What is too coarse for a day may still name a longer period, as pandas and we write them.
_COARSER = {
    "week": r"|\d{4}-W\d\d|\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d",
    "month": r"|\d{4}-\d\d",
    "quarter": r"|\d{4}(-\d\d|-?Q[1-4])",
    "year": r"|\d{4}(-\d\d|-?Q[1-4])?",
}
_FIELDS = re.compile(r"(\d{4})(?:[-/.]?(\d\d?)(?:[-/.]?(\d\d?)(?:[T ](\d\d?))?)?)?")
_GAP = f"^NaT$|{MISSING_PATTERN}"
_NO_TIME = np.iinfo(np.int64).min


class Clock:
    """A time counts by the clock that it is written in, and an instant by that of --timezone."""

    def __init__(self, unit: str, options: ReadOptions) -> None:
        self._unit, self._options = unit, options
        # Those of the instants seen so far. Adding to a set is safe in any thread.
        self._zones: set[str] = set()

    def starts(self, cells: pa.Array) -> Categories:
        """The moment at which each row's period begins, in ISO form, which sorts by time."""
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        # Only the distinct days or hours reach Python, however many distinct moments there are.
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            found = self._typed(cells)
        elif self._options.date_format in EPOCH_UNITS:
            found = self._typed(self._since_1970(cells))
        else:
            found = self._written(cells)
        starts = []
        for code, text in enumerate(found.values):
            try:
                is_gap = is_missing(text) or text == "NaT"
                starts.append("" if is_gap else _start(text, self._unit).isoformat())
            except (ValueError, OverflowError):
                raise self._no_date(text, found.first_row(code)) from None
        return Categories(starts, found.codes)

    def notes(self, column: str) -> list[Note]:
        if self._options.timezone is None and len(self._zones) > 1:
            message = (
                f"Column {quoted(column)} has times with different offsets, and each counts by its "
                "own clock. To use one clock for all, add --timezone with a zone such as UTC."
            )
            return [Note("mixed_offsets", message)]
        if self._options.timezone is not None and not self._zones:
            message = f"Column {quoted(column)} states no zone, so --timezone does not move it."
            return [Note("no_zone", message)]
        return []

    def _typed(self, cells: pa.Array) -> Categories:
        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("s"))
        coarse = "M8[h]" if self._unit == "hour" else "M8[D]"
        encoded = from_numpy(self._local(cells).astype(coarse).view(np.int64)).dictionary_encode()
        distinct = to_numpy(encoded.dictionary, np.int64).view(coarse)
        return Categories(list(map(str, distinct)), to_numpy(encoded.indices, np.int32))

    def _local(self, times: pa.Array) -> np.ndarray:
        unit, shift = times.type.unit, 0
        if times.type.tz is not None:
            self._zones.add(times.type.tz)
            zone = self._options.timezone or times.type.tz
            # Older versions of Arrow cannot look up a fixed offset.
            if offset := FIXED_OFFSET.fullmatch(zone):
                shift = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3]))
            else:
                times = pc.local_timestamp(times.cast(pa.timestamp(unit, zone)))
        ticks = np.where(to_mask(times.is_valid()), to_numpy(times, np.int64), _NO_TIME)
        return np.asarray(ticks.view(f"M8[{unit}]") + np.timedelta64(shift, "m"))

    def _since_1970(self, cells: pa.Array) -> pa.Array:
        per_second = EPOCH_UNITS[str(self._options.date_format)]
        seconds = np.floor(to_numbers(cells, self._options.missing).values / per_second)
        return pa.array(seconds.clip(-1e15, 1e15).astype("M8[s]")).cast(pa.timestamp("s", "UTC"))

    def _written(self, cells: pa.Array) -> Categories:
        # Dates repeat, so each distinct text is looked at once.
        encoded = as_bytes(cells).dictionary_encode()
        rows = to_numpy(encoded.indices, np.int32)
        with rows_of(rows):
            text = blanked(trimmed(encoded.dictionary), self._options.missing)
            found = self._formatted(text) if self._options.date_format else self._year_first(text)
        return Categories(found.values, found.codes.take(rows))

    def _formatted(self, text: pa.Array) -> Categories:
        stated, is_zoned = str(self._options.date_format), "%z" in str(self._options.date_format)
        if is_zoned and self._options.timezone is None:
            self._note_zones(text)
            text = pc.replace_substring_regex(text, f"{_ZONE}$", "")
            stated, is_zoned = stated.removesuffix("%z").rstrip(), False
        return self._typed(self._parsed(text, stated, is_zoned))

    def _year_first(self, text: pa.Array) -> Categories:
        pattern = f"^({_DATE}{_COARSER.get(self._unit, '')})$|{_GAP}"
        self._demand(matches(text, pattern), text)
        is_zoned = pc.match_substring_regex(text, f"{_TIME}{_ZONE}$")
        if to_mask(is_zoned).any():
            self._note_zones(text.filter(is_zoned))
            if self._options.timezone is not None:
                instants = pc.if_else(is_zoned, text, pa.scalar("", text.type))
                instants = pc.replace_substring_regex(instants, " ?(UTC|GMT)$", "Z")
                moments = self._parsed(pc.replace_substring(instants, ",", "."), "ISO8601", True)
                local = from_texts(self._local(moments).astype("M8[h]").astype(str).tolist())
                text = pc.if_else(is_zoned, local.cast(text.type), text)
        length = len("2024-03-01T14" if self._unit == "hour" else "2024-03-01")
        return to_categories(pc.utf8_slice_codeunits(text, 0, length))

    def _parsed(self, text: pa.Array, stated: str, is_zoned: bool) -> pa.Array:
        """By pandas, since Arrow's strptime takes 30 February for 1 March."""
        import pandas as pd

        moments = pd.to_datetime(text.to_pandas(), format=stated, errors="coerce", utc=is_zoned)
        self._demand(moments.notna().to_numpy() | matches(text, _GAP), text)
        return pa.array(moments)

    def _note_zones(self, text: pa.Array) -> None:
        for zone in pc.replace_substring_regex(text, f"^.*{_ZONE}$", r"\1").unique().to_pylist():
            if re.fullmatch(_ZONE, zone):
                self._zones.add(re.sub(r"[:A-Z+]", "", zone).rstrip("0-"))

    def _demand(self, valid: np.ndarray, text: pa.Array) -> None:
        if not valid.all():
            raise self._no_date(text[int(valid.argmin())].as_py(), int(valid.argmin()))

    def _no_date(self, text: str, row: int) -> CellError:
        fault = (
            "is not a date such as 2024-03-01 or 2024-03-01 14:30. If it is written another way, "
            "give --date-format, such as '%d/%m/%Y', or s or ms for time since 1970"
        )
        if stated := self._options.date_format:
            fault = f"is no date in the --date-format {stated}"
        return CellError(row, f"found {quoted(text)}, which {fault}.", "bad_date")


def period_start(text: str, unit: str) -> datetime | None:
    """Of a date that a user typed, or the name of a period. None if it is neither.

    >>> period_start("2024-W09", "week"), period_start("2024-03", "day")
    (datetime.datetime(2024, 2, 26, 0, 0), None)
    """
    try:
        return _start(text, unit) if re.fullmatch(_DATE + _COARSER.get(unit, ""), text) else None
    except (ValueError, OverflowError):
        return None


def _start(text: str, unit: str) -> datetime:
    if named := re.fullmatch(r"(\d{4})-?([QW])(\d+)", text):
        if named[2] == "W":
            return datetime.fromisocalendar(int(named[1]), int(named[3]), 1)
        text = f"{named[1]}-{3 * int(named[3]) - 2}"
    fields = _FIELDS.match(text)
    if fields is None or re.match(r"\d{5,}-", text):
        raise ValueError(text)
    year, month, day, hour = fields.groups()
    moment = datetime(int(year), int(month or 1), int(day or 1), int(hour or 0))
    if unit == "hour":
        return moment
    if unit in ("day", "week"):
        return moment.replace(hour=0) - timedelta(moment.weekday() if unit == "week" else 0)
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    return datetime(moment.year, moment.month - (moment.month - 1) % months, 1)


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
