"""Reads a --by column: text values, put in the order in which people expect to see them."""

import re
import unicodedata
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from calibcli.cases import Grouping
from calibcli.errors import InputError, Place
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.case_column import CaseColumn
from calibcli.inputs.columns.collectors import CategoryCollector
from calibcli.inputs.columns.spellings import NUMERAL
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.places import Locator, RowPlaces
from calibcli.inputs.roles import (
    Column,
)
from calibcli.limits import MAX_GROUPS
from calibcli.notes import Note, listed, quoted


class GroupCollector(CategoryCollector):
    limit_advice = "For dates or numbers, --by takes periods (COL:day) and bands (COL:q4)."

    def __init__(self, column: Column, options: ReadOptions) -> None:
        super().__init__(column, options, np.uint16)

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
        return np.argsort([self.codes[key] for key in order]).astype(np.uint16)[self._rows()]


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
