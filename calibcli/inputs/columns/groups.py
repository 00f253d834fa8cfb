"""Reads --by columns of text, dates or numbers as groups in order, and combines them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.doubts import MUCH
from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_GROUPS
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed, quoted
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.clock import Clock, period_name
from calibcli.inputs.columns.collectors import CaseColumn, CategoryCollector, Slot
from calibcli.inputs.columns.fillers import MOST_ROWS, may_be_a_filler
from calibcli.inputs.columns.numbers import NumberCollector, Numbers
from calibcli.inputs.columns.spellings import NUMERAL
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.group_forms import Bands, Edges, Quantiles, combined_parts
from calibcli.inputs.raw_table import CellError, RowPlaces
from calibcli.inputs.roles import BY, Column
from calibcli.stats.cases import Floats, Grouping

# Unquoted, these could make two combinations read alike.
_NEEDS_QUOTES = re.compile(r'^$|^"|(^| )\+( |$)')

# Rows enough to show what is true of most; and so few that they make no band of their own.
_SAMPLE, _STRAYS = 2000, 2


class GroupCollector(CategoryCollector):
    advice = "Group dates by period, as in COL:day, and numbers by band, as in COL:q4."
    dtype = np.uint16

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        if len(self.codes) > MAX_GROUPS:
            problem = f"has more values than the limit of {MAX_GROUPS:,} groups. {self.advice}"
            raise InputError("limit_exceeded", problem, Place(places.source), self.name)

    def finish(self) -> CaseColumn:
        values = sorted(self.codes, key=_natural_order)
        return CaseColumn(self._codes_in(values), from_texts(values))

    def _codes_in(self, order: list[str]) -> NDArray[np.uint16]:
        ranks = np.argsort([self.codes[key] for key in order]).astype(np.uint16)
        return ranks.take(self._rows.filled())


class PeriodCollector(GroupCollector):
    advice = "Choose a longer period."

    def __init__(self, slot: Slot, unit: str) -> None:
        super().__init__(slot)
        self._unit, self._clock = unit, Clock(unit, slot.options)

    def convert(self, cells: pa.Array) -> Categories:
        return self._clock.starts(cells)

    def finish(self) -> CaseColumn:
        self.notes += self._clock.notes(self.name)
        keys = sorted(self.codes, key=lambda key: (not key, key))
        moments = {key: datetime.fromisoformat(key) for key in keys if key}
        names = {key: period_name(start, self._unit) for key, start in moments.items()}
        return CaseColumn(
            self._codes_in(keys),
            from_texts([names.get(key, "") for key in keys]),
            ordered=True,
            starts={names[key]: start for key, start in moments.items()},
            zone=self._clock.zone,
        )


class BandCollector(NumberCollector):
    """Finishes as numbers, since quantiles wait for the counts; `cut` then makes the groups."""

    def convert(self, cells: pa.Array) -> Numbers:
        try:
            return super().convert(cells)
        except CellError as error:
            error.code = error.code or "bad_number"
            raise

    def _what_blurs_the_bands(self, known: Floats) -> str | None:
        """A filler on most rows, or one band for all, as when the column has changed its unit."""
        sample, form = known[:: 1 + len(known) // _SAMPLE], self.slot.found.form
        median = np.median(sample)
        middle = f"{median:.15g}"
        if np.mean(sample == median) >= MOST_ROWS and may_be_a_filler(middle, [middle, "1"]):
            return f"is {middle} on {np.mean(known == median):.0%} of the rows"
        if not isinstance(form, Bands):
            return f"is {middle} on every row" if known.min() == known.max() else None
        bands = np.searchsorted(form.edges, sample, side="right")
        usual_band = np.median(bands)
        if np.count_nonzero(bands != usual_band) > _STRAYS:
            return None
        is_inside = np.searchsorted(form.edges, known, side="right") == usual_band
        if (strays := np.count_nonzero(~is_inside)) > min(_STRAYS, MUCH * len(known)):
            return None
        rows = "nearly every row" if strays else "every row"
        return f"lies within {known[is_inside].min():g} to {known[is_inside].max():g} on {rows}"

    def edges(self, values: Floats, counts: Floats | None) -> Edges:
        form, known = self.slot.found.form, values[~np.isnan(values)]
        is_chosen = bool(self.slot.options.where)
        if len(known) > 1 and not is_chosen and (found := self._what_blurs_the_bands(known)):
            message = f"Column {quoted(self.name)} {found}, so its bands say little."
            self.notes.append(Note("groups_blank", message))
        if isinstance(form, Bands):
            return form.edges
        assert isinstance(form, Quantiles)
        edges = quantile_edges(values, counts, form.bands)
        if len(edges) + 1 < form.bands:
            message = (
                f"{quoted(self.name)} gives only {counted(len(edges) + 1, 'band')}, as equal "
                "values stay together."
            )
            self.notes.append(Note("fewer_bands", message))
        return edges


def cut(values: Floats, edges: Edges) -> CaseColumn:
    """Each band includes its lower edge."""
    texts = [np.format_float_positional(edge, trim="-") for edge in edges]
    inner = [f"{low} to <{high}" for low, high in pairwise(texts)]
    names = [f"<{texts[0]}", *inner, f">={texts[-1]}"] if edges else ["all"]
    codes = np.searchsorted(edges, values, side="right").astype(np.uint16)
    if (gaps := np.isnan(values)).any():
        codes[gaps] = len(names)
        names.append("")
    return CaseColumn(codes, from_texts(names), ordered=True)


def quantile_edges(values: Floats, counts: Floats | None, bands: int) -> Edges:
    """Each edge leaves below it as near to its share of the rows as ties allow.

    >>> quantile_edges(np.array([1.0, 2, 3, 4.17, 4.62, 6, 7, 8]), None, 4)
    (3.0, 4.6, 7.0)
    """
    if counts is None:
        distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    else:
        known = ~np.isnan(values) & (counts > 0)
        distinct, codes = np.unique(values[known], return_inverse=True)
        sizes = np.bincount(codes, counts[known])
    if len(distinct) < 2:
        return ()
    below = sizes.cumsum()[:-1]
    targets = sizes.sum() * np.arange(1, bands) / bands
    lasts = dict.fromkeys(((below[:-1] + below[1:]) / 2).searchsorted(targets).tolist())
    return tuple(_roundest(float(distinct[i]), float(distinct[i + 1])) for i in lasts)


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    exact = Decimal(repr(high))
    for digits in range(17):
        step = Decimal(1).scaleb(exact.adjusted() - digits)
        if (edge := float(exact.quantize(step, ROUND_FLOOR))) > low:
            return edge
    return high


def to_grouping(column: CaseColumn) -> Grouping:
    assert column.texts is not None
    values = tuple(text.decode() for text in column.texts.to_pylist())
    return Grouping(values, column.values, column.ordered, column.starts, column.zone)


def _natural_order(value: str) -> tuple[int, float, list[str], str]:
    """Numbers by size, then text with site2 before site10, then the empty value."""
    if NUMERAL.fullmatch(value):
        return 0, float(value.replace(",", ".")), [], value
    parts = [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", value)]
    return 1 if value else 2, 0, [part.casefold() for part in parts], value


def similar_groups(name: str, grouping: Grouping) -> list[Note]:
    keys = [unicodedata.normalize("NFKC", v).casefold().rstrip(".") for v in grouping.values]
    times = Counter(keys)
    alike = [value for value, key in zip(grouping.values, keys, strict=True) if times[key] > 1]
    if not alike:
        return []
    message = (
        f"Column {quoted(name)} has values that differ only in letter case, letter width or a "
        f"final period: {listed(alike, most=6)}. They are separate groups."
    )
    return [Note("similar_groups", message)]


def with_combinations(
    columns: Mapping[Column, CaseColumn], by: Sequence[str], source: str
) -> dict[Column, CaseColumn]:
    """Adds those whose parts are all there. In a join, another file may yet bring the rest."""
    known = {column.name: own for column, own in columns.items() if column.role == BY}
    added = {}
    for text in by:
        parts = combined_parts(text, known.__contains__)
        if text not in known and all(part in known for part in parts):
            added[Column(BY, text)] = _combined([known[part] for part in parts], text, source)
    return {**columns, **added}


def _combined(parts: list[CaseColumn], text: str, source: str) -> CaseColumn:
    codes = np.zeros(len(parts[0].values), np.int64)
    names: list[tuple[str, ...]] = [()]
    for part in parts:
        values = to_grouping(part).values
        present, codes = np.unique(codes * len(values) + part.values, return_inverse=True)
        if len(present) > MAX_GROUPS:
            problem = (
                f"has more combinations than the limit of {MAX_GROUPS:,} groups. Check {arg.by}."
            )
            raise InputError("limit_exceeded", problem, Place(source), text)
        pairs = (divmod(code, len(values)) for code in present.tolist())
        names = [(*names[earlier], values[own]) for earlier, own in pairs]
    texts = [" + ".join(map(_unmistakable, name)) for name in names]
    return CaseColumn(codes.astype(np.uint16), from_texts(texts))


def _unmistakable(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if _NEEDS_QUOTES.search(value) else value
