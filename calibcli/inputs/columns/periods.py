"""Reads dates and times as the periods that they fall in, by the clock they were written in."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from calibcli.inputs.arrays import from_numpy, from_texts, to_mask, to_numpy
from calibcli.inputs.columns.collectors import CaseColumn
from calibcli.inputs.columns.groups import GroupCollector
from calibcli.inputs.columns.numbers import blanked
from calibcli.inputs.columns.spellings import MISSING_PATTERN, is_missing
from calibcli.inputs.columns.texts import Categories, as_bytes, to_categories, trimmed
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import CellError, Locator
from calibcli.inputs.roles import Column
from calibcli.notes import quoted

_ZONE = r"( ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?))?"
_TIME = rf"[T ]([01]?\d|2[0-3])(:?[0-5]\d(:?([0-5]\d|60)([.,]\d+)?)?)?{_ZONE}"
_DATE = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{8}})({_TIME})?"
# What is too coarse for a day may still name a longer period.
_COARSER = {
    "month": r"|\d{4}-\d\d",
    "quarter": r"|\d{4}-\d\d",
    "year": r"|\d{4}(-\d\d)?",
}
_FIELDS = re.compile(r"(\d{4})(?:[-/.]?(\d\d?)(?:[-/.]?(\d\d?)(?:[T ](\d\d?))?)?)?")
_NO_TIME = np.iinfo(np.int64).min


class PeriodCollector(GroupCollector):
    """Its keys are the moments at which the periods begin, in ISO form, which sorts by time."""

    limit_advice = "Choose a longer period."

    def __init__(self, column: Column, options: ReadOptions, unit: str) -> None:
        super().__init__(column, options)
        self._unit = unit

    def convert(self, cells: pa.Array) -> Categories:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        is_typed = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
        # Only the distinct days or hours reach Python, however many distinct moments there are.
        found = self._typed(cells) if is_typed else self._written(cells)
        starts = []
        for code, text in enumerate(found.values):
            try:
                is_gap = is_missing(text) or text == "NaT"
                starts.append("" if is_gap else _start(text, self._unit).isoformat())
            except (ValueError, OverflowError):
                raise _no_date(text, found.first_row(code)) from None
        return Categories(starts, found.codes)

    def _typed(self, cells: pa.Array) -> Categories:
        import pyarrow.compute as pc

        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("s"))
        elif cells.type.tz is not None:
            cells = pc.local_timestamp(cells)
        ticks = np.where(to_mask(cells.is_valid()), to_numpy(cells, np.int64), _NO_TIME)
        coarse = "M8[h]" if self._unit == "hour" else "M8[D]"
        moments = ticks.view(f"M8[{cells.type.unit}]").astype(coarse)
        encoded = from_numpy(moments.view(np.int64)).dictionary_encode()
        distinct = to_numpy(encoded.dictionary, np.int64).view(coarse)
        return Categories(list(map(str, distinct)), to_numpy(encoded.indices, np.int32))

    def _written(self, cells: pa.Array) -> Categories:

        # Dates repeat, so each distinct text is looked at once.
        encoded = as_bytes(cells).dictionary_encode()
        rows = to_numpy(encoded.indices, np.int32)
        try:
            found = self._distinct(encoded.dictionary)
        except CellError as error:
            error.row = int((rows == error.row).argmax())
            raise
        return Categories(found.values, found.codes.take(rows))

    def _distinct(self, cells: pa.Array) -> Categories:
        import pyarrow.compute as pc

        text = blanked(trimmed(cells), self.options.missing)
        pattern = f"^({_DATE}{_COARSER.get(self._unit, '')}|NaT)$|{MISSING_PATTERN}"
        valid = to_mask(pc.match_substring_regex(text, pattern))
        if not valid.all():
            row = int(valid.argmin())
            raise _no_date(text[row].as_py(), row)
        length = len("2024-03-01T14" if self._unit == "hour" else "2024-03-01")
        return to_categories(pc.utf8_slice_codeunits(text, 0, length))

    def finish(self, locator: Locator) -> CaseColumn:
        keys = sorted(self.codes, key=lambda key: (not key, key))
        moments = {key: datetime.fromisoformat(key) for key in keys if key}
        names = {key: _name(start, self._unit) for key, start in moments.items()}
        return CaseColumn(
            self._codes_in(keys),
            from_texts([names.get(key, "") for key in keys]),
            ordered=True,
            starts={names[key]: start for key, start in moments.items()},
        )


def _start(text: str, unit: str) -> datetime:
    fields = _FIELDS.match(text)
    if fields is None or re.match(r"\d{5,7}-", text):
        raise ValueError(text)
    year, month, day, hour = fields.groups()
    moment = datetime(int(year), int(month or 1), int(day or 1), int(hour or 0))
    if unit == "hour":
        return moment
    if unit in ("day", "week"):
        return moment.replace(hour=0) - timedelta(moment.weekday() if unit == "week" else 0)
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    return datetime(moment.year, moment.month - (moment.month - 1) % months, 1)


def _name(start: datetime, unit: str) -> str:
    """
    >>> _name(datetime(2024, 12, 30), "week"), _name(datetime(2024, 10, 1), "quarter")
    ('2025-W01', '2024-Q4')
    """
    if unit == "week":
        year, week, _ = start.isocalendar()
        return f"{year:04}-W{week:02}"
    if unit == "quarter":
        return f"{start.year:04}-Q{(start.month + 2) // 3}"
    return start.isoformat()[: {"hour": 13, "day": 10, "month": 7, "year": 4}[unit]]


def _no_date(text: str, row: int) -> CellError:
    problem = (
        f"found {quoted(text)}, which is not a date with the year first. "
        "Write dates as 2024-03-01 or 2024-03-01 14:30."
    )
    return CellError(row, problem, "bad_date")
