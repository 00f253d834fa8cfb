"""Reads a --by column of text or dates, in the order that people expect, and combines them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.cases import Grouping
from calibcli.errors import InputError, Place
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.clock import Clock, period_name
from calibcli.inputs.columns.collectors import CaseColumn, CategoryCollector
from calibcli.inputs.columns.spellings import NUMERAL
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.group_forms import combined_parts
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Locator, RowPlaces
from calibcli.inputs.roles import BY, Column
from calibcli.limits import MAX_GROUPS
from calibcli.notes import Note, listed, quoted

# Unquoted, these could make two combinations read alike.
_NEEDS_QUOTES = re.compile(r'^$|^"|(^| )\+( |$)')


class GroupCollector(CategoryCollector):
    limit_advice = "For dates or numbers, --by takes periods (COL:day) and bands (COL:q4)."
    dtype = np.uint16

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        if len(self.codes) > MAX_GROUPS:
            problem = (
                f"has more values than the limit of {MAX_GROUPS:,} groups. {self.limit_advice}"
            )
            raise InputError("limit_exceeded", problem, Place(places.source), self.name)

    def finish(self, locator: Locator) -> CaseColumn:
        values = sorted(self.codes, key=_natural_order)
        return CaseColumn(self._codes_in(values), from_texts(values))

    def _codes_in(self, order: list[str]) -> NDArray[np.uint16]:
        ranks = np.argsort([self.codes[key] for key in order]).astype(np.uint16)
        return ranks.take(self._rows.filled())


class PeriodCollector(GroupCollector):
    limit_advice = "Choose a longer period."

    def __init__(self, column: Column, options: ReadOptions, unit: str) -> None:
        super().__init__(column, options)
        self._unit, self._clock = unit, Clock(unit, options)

    def convert(self, cells: pa.Array) -> Categories:
        return self._clock.starts(cells)

    def finish(self, locator: Locator) -> CaseColumn:
        self.notes += self._clock.notes(self.name)
        keys = sorted(self.codes, key=lambda key: (not key, key))
        moments = {key: datetime.fromisoformat(key) for key in keys if key}
        names = {key: period_name(start, self._unit) for key, start in moments.items()}
        return CaseColumn(
            self._codes_in(keys),
            from_texts([names.get(key, "") for key in keys]),
            ordered=True,
            starts={names[key]: start for key, start in moments.items()},
        )


def to_grouping(column: CaseColumn) -> Grouping:
    assert column.texts is not None
    values = tuple(text.decode() for text in column.texts.to_pylist())
    return Grouping(values, column.values, column.ordered, column.starts)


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
            problem = f"has more combinations than the limit of {MAX_GROUPS:,} groups. Check --by."
            raise InputError("limit_exceeded", problem, Place(source), text)
        pairs = (divmod(code, len(values)) for code in present.tolist())
        names = [(*names[earlier], values[own]) for earlier, own in pairs]
    texts = [" + ".join(map(_unmistakable, name)) for name in names]
    return CaseColumn(codes.astype(np.uint16), from_texts(texts))


def _unmistakable(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if _NEEDS_QUOTES.search(value) else value
