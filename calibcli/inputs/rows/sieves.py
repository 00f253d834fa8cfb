"""Tests the cells of one column against one condition of --where."""

import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from calibcli.base.errors import UsageError
from calibcli.base.limits import MAX_GROUPS
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import from_mask, is_text, matches
from calibcli.inputs.columns.clock import Clock, DateSpan, date_span, is_typed_date
from calibcli.inputs.columns.names import Found
from calibcli.inputs.columns.numbers import numbers_among, to_numbers
from calibcli.inputs.columns.single_precision import restore_meant_values
from calibcli.inputs.columns.spellings import MISSING_PATTERN, NO, NUMERAL, YES, label_key
from calibcli.inputs.columns.texts import Codes, as_bytes, to_categories
from calibcli.inputs.columns.written_dates import UNITS
from calibcli.inputs.columns.zones import Moments
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Period
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.options.option import to_float
from calibcli.stats.cases import Mask

DOUBTFUL = "found {}, where the mark may be a thousands separator. Save the file without any."
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VALUES_SHOWN = 12
# 1.2.10 is more likely a version.
_YEAR_LAST = re.compile(r"\d\d?([-.]\d\d?[-.]\d{4}|/\d\d?/\d\d|[-/ ][A-Za-z]{3}[-/ ]\d\d)")
_NUMBER_OR_GAP = rf"^\s*[+-]?\d*[.,]?\d*([eE][+-]?\d+)?\s*$|{MISSING_PATTERN}"


def sieve_for(condition: Filter, place: Found, options: ReadOptions) -> "Sieve":
    # A condition such as ts:week = 2024-W09 has a unit.
    unit = place.form.unit if isinstance(place.form, Period) else None
    if condition.orders:
        return _OrderSieve(condition, unit, options)
    return (_ValueSieve if unit is None else _PeriodSieve)(condition, unit, options)


class Sieve(ABC):
    """One condition, and what it has seen. Sets only grow, which is safe in any thread."""

    def __init__(self, condition: Filter, unit: str | None, options: ReadOptions) -> None:
        self.condition, self._unit, self._options = condition, unit, options
        # The values of an = or != that no row has had so far.
        self.unmet = set() if condition.orders else set(condition.values)
        # Each value, with a cell that is the same number but may be another code, as 3.1 for 3.10.
        self.near_misses: dict[str, str] = {}
        # Each value, with a cell that it does not name but that differs only in letter case.
        self.respelt: dict[str, str] = {}
        # A cell such as 1.234, which in a file of decimal commas may be over a thousand.
        self.doubtful_point: str | None = None
        self._has_read_dates = False

    @abstractmethod
    def passes(self, cells: pa.Array) -> Mask:
        """The rows that meet the condition."""

    @abstractmethod
    def description(self) -> str | None:
        """What the cells held, to follow the column's name. None if there were none."""

    def look_for_unmet(self, cells: pa.Array) -> None:
        """Looks for the values among cells that include those of rows already passed over."""
        return

    def close_to(self, value: str) -> str | None:
        """A cell of which the value may be a misspelling."""
        return None

    def notes(self) -> list[Note]:
        return self._clock.notes(self.condition.column) if self._has_read_dates else []

    @cached_property
    def _spans(self) -> dict[str, DateSpan]:
        """The span of time that each value names, if it is a date."""
        values = self.condition.values
        spans = {value: date_span(value, self._options, self._unit) for value in values}
        return {value: span for value, span in spans.items() if span}

    @cached_property
    def _clock(self) -> Clock:
        units = [span.unit for span in self._spans.values()]
        return Clock(self._unit or min(units, key=UNITS.index, default="day"), self._options)

    def _holds_dates(self, cells: pa.Array) -> bool:
        """Whether some cell is a date and no number. 2024 and 20240301 could be either."""
        if is_typed_date(cells.type) or pa.types.is_union(cells.type):
            return bool(self._spans)
        if not is_text(cells.type):
            return False
        text = as_bytes(cells)
        words = text.filter(from_mask(~matches(text, _NUMBER_OR_GAP)))
        if not len(words) or not self._spans:
            return False
        return not np.isnat(Clock("year", self._options).dates_among(words)).all()

    def _could_be_dated(self, value: str) -> bool:
        """Spares most numbers the search for dates."""
        is_like_a_date = re.fullmatch(r"\d{4}|\d{8}", value) or self._options.date_format
        return bool(is_like_a_date or not math.isfinite(to_float(value)))

    def _no_date(self, value: str) -> UsageError:
        wanted = f"a date that names one {self._unit}" if self._unit else "one number, or a date"
        problem = f"{arg.where} {quoted(self.condition.text)} needs {wanted}, year first."
        has_zone = re.search(r"\d[T ]\d.*(Z|UTC|GMT|[+-]\d\d)", value)
        if has_zone and self._options.timezone is None:
            problem += (
                f" A time with a zone needs {arg.timezone}, to say which clock the rows are on."
            )
        return UsageError(problem)


class _OrderSieve(Sieve):
    """A condition with <, <=, > or >=, on numbers or on dates."""

    def __init__(self, condition: Filter, unit: str | None, options: ReadOptions) -> None:
        super().__init__(condition, unit, options)
        (self._value,) = condition.values
        self._is_number = unit is None and math.isfinite(to_float(self._value))
        if not (self._is_number or self._spans):
            raise self._no_date(self._value)
        self._numbers: set[float] = set()
        self._dates: set[str] = set()

    def passes(self, cells: pa.Array) -> Mask:
        if not self._is_number or (self._could_be_dated(self._value) and self._holds_dates(cells)):
            return self._by_date(cells)
        return self._by_size(cells)

    def _by_date(self, cells: pa.Array) -> Mask:
        """A date stands for its whole span, so that <= 2024-03 keeps all of March."""
        self._has_read_dates = True
        moments, span = self._clock.moments(cells), self._spans[self._value]
        if len(known := moments[~np.isnat(moments)]):
            self._dates.update(map(_date_text, (known.min(), known.max())))
        op = self.condition.op
        limit = np.datetime64(span.start if op in ("<", ">=") else span.end)
        return np.asarray(moments < limit if op in ("<", "<=") else moments >= limit)

    def _by_size(self, cells: pa.Array) -> Mask:
        missing = self._options.missing
        values, styles = to_numbers(cells, missing)
        doubtful = styles.get("doubtful point" if "comma" in styles else "doubtful comma")
        if doubtful:
            raise CellError(doubtful[0], DOUBTFUL.format(quoted(doubtful[1])), "ambiguous_number")
        if "doubtful point" in styles:
            self.doubtful_point = styles["doubtful point"][1]
        values = np.where(np.isin(values, list(numbers_among(missing).values())), np.nan, values)
        restore_meant_values(values)
        if len(known := values[~np.isnan(values)]):
            self._numbers.update((float(known.min()), float(known.max())))
        return np.asarray(_ORDERS[self.condition.op](values, float(self._value)))

    def description(self) -> str | None:
        seen = sorted(self._dates) or [f"{one:.15g}" for one in sorted(self._numbers)]
        return f"runs from {seen[0]} to {seen[-1]}" if seen else None


class _ValueSieve(Sieve):
    """A condition with = or !=. A value that is a date also names the times within it."""

    def __init__(self, condition: Filter, unit: str | None, options: ReadOptions) -> None:
        super().__init__(condition, unit, options)
        self._seen: set[str] = set()
        self._naming = lru_cache(MAX_GROUPS)(self._values_naming)
        cased = (one for one in condition.values if one.lower() != one.upper())
        self._folded = {} if condition.is_exact or unit else {one.casefold(): one for one in cased}
        self._by_key: dict[str, list[str]] = {}
        for value in condition.values:
            self._by_key.setdefault(self._key(value), []).append(value)

    def passes(self, cells: pa.Array) -> Mask:
        is_named = self._named(cells, self._seen)
        if self._folded and is_text(getattr(cells.type, "value_type", cells.type)):
            for text in to_categories(cells).values:
                if (value := self._folded.get(text.casefold())) and not self._naming(text, False):
                    self.respelt[value] = text
        return is_named if self.condition.op == "=" else ~is_named

    def look_for_unmet(self, cells: pa.Array) -> None:
        self._named(cells, set())

    def description(self) -> str | None:
        values = listed(sorted(self._seen)[:_VALUES_SHOWN], most=_VALUES_SHOWN)
        return f"has values such as {values}" if values else None

    def close_to(self, value: str) -> str | None:
        if spellings := next((one for one in (YES, NO) if label_key(value) in one), None):
            return next((cell for cell in sorted(self._seen) if label_key(cell) in spellings), None)
        # Codes and dates that differ in a digit are other values, not typing errors.
        words = [] if re.search(r"\d", value) else sorted(self._seen)
        return next(iter(get_close_matches(value, words, n=1, cutoff=0.75)), None)

    def _named(self, cells: pa.Array, seen: set[str]) -> Mask:
        """The rows that one of the values names. Adds some of the cells to `seen`."""
        texts, codes = to_categories(cells)
        if len(seen) < 1000:
            seen.update(sorted(texts)[:_VALUES_SHOWN])
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        is_typed = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        naming = [self._naming(text, is_typed or pa.types.is_decimal(kind)) for text in texts]
        self.unmet.difference_update(*filter(None, naming))
        is_named = np.array(list(map(bool, naming))).take(codes)
        if self._compares_dates(cells):
            moments = self._clock.dates_among(cells)
            self._has_read_dates |= not np.isnat(moments).all()
            is_named |= self._within_spans(moments)
            self._refuse_unread_dates(cells, texts, codes, np.isnat(moments) & ~is_named)
        return is_named

    def _refuse_unread_dates(
        self, cells: pa.Array, texts: list[str], codes: Codes, is_unread: Mask
    ) -> None:
        """A name such as "pilot" is just another value, but 01/03/2024 may be the day meant."""
        for code in np.unique(codes[is_unread]):
            if _YEAR_LAST.match(texts[code]):
                raise self._clock.no_date(cells, int((codes == code).argmax()))

    def _compares_dates(self, cells: pa.Array) -> bool:
        values = list(filter(self._could_be_dated, self.condition.values))
        if self.condition.is_exact or not values:
            return False
        has_words = any(not NUMERAL.fullmatch(value) for value in values)
        return bool(self._spans) if has_words else self._holds_dates(cells)

    def _within_spans(self, moments: Moments) -> Mask:
        is_named = np.zeros(len(moments), bool)
        for value, span in self._spans.items():
            within = (moments >= np.datetime64(span.start)) & (moments < np.datetime64(span.end))
            if within.any():
                self.unmet.discard(value)
            is_named |= within
        return is_named

    def _key(self, text: str) -> str:
        """The same for all spellings of a number, and for true and True; but 07 is not 7."""
        is_number = NUMERAL.fullmatch(text) and not re.match(r"0\d|.*,", text)
        is_alike = is_number or text.lower() in ("true", "false")
        return label_key(text) if is_alike and not self.condition.is_exact else text

    def _values_naming(self, cell: str, is_typed_number: bool) -> Sequence[str]:
        alike = self._by_key.get(self._key(cell), ())
        naming = [one for one in alike if is_typed_number or not _may_be_two_codes(one, cell)]
        if not naming:
            self.near_misses.update(dict.fromkeys(alike, cell))
        return naming


def _may_be_two_codes(one: str, other: str) -> bool:
    """Whether two spellings of a number differ in final zeros, as versions and diagnoses do.

    >>> _may_be_two_codes("3.1", "3.10"), _may_be_two_codes("60", "60.0")
    (True, False)
    """
    first, second = (re.fullmatch(r"[+-]?\d*\.(\d+)", text) for text in (one, other))
    return bool(first and second and first[1] != second[1])


class _PeriodSieve(_ValueSieve):
    """A condition such as ts:week = 2024-W09, under which every cell must be a date or missing."""

    def __init__(self, condition: Filter, unit: str | None, options: ReadOptions) -> None:
        super().__init__(condition, unit, options)
        for value in condition.values:
            if value and value not in self._spans:
                raise self._no_date(value)

    def _named(self, cells: pa.Array, seen: set[str]) -> Mask:
        self._has_read_dates = True
        moments = self._clock.moments(cells)
        is_gap = np.isnat(moments)
        if len(seen) < 1000:
            days = np.unique(moments[~is_gap].astype("M8[h]" if self._unit == "hour" else "M8[D]"))
            seen.update(map(str, days[:_VALUES_SHOWN]), [""] if is_gap.any() else [])
        is_named = self._within_spans(moments)
        if "" in self.condition.values and is_gap.any():
            self.unmet.discard("")
            is_named |= is_gap
        return is_named


def _date_text(moment: np.datetime64) -> str:
    return str(moment).removesuffix("T00:00:00")
