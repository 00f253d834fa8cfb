"""The conditions that a column offers, the rows that meet them, and their names."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from calibcli.run.results import Condition, Op
from calibcli.stats.cases import Floats, Grouping, Mask

# Bands are named "<50", "50 to <65" and ">=65".
_BAND = re.compile(r"(?:>=)?(?P<low>-?[\d.]+)?(?: to )?(?:<(?P<high>-?[\d.]+))?")


class Feature(Struct, frozen=True, eq=False):
    """A grouping with only the values that occur.

    Its conditions are numbered: "from" each ordered value but the first, "up to" each but the
    last, then "equal to" each value that is outside the order.
    """

    name: str
    values: tuple[str, ...]
    codes: NDArray[np.uint16]
    # So many values, from the first, are in order.
    in_order: int
    is_time: bool

    @classmethod
    def of(cls, name: str, grouping: Grouping) -> "Feature":
        values, codes = tuple(grouping.present()), grouping.codes
        if len(values) < len(grouping.values):
            codes = ((np.bincount(codes) > 0).cumsum() - 1).astype(np.uint16).take(codes)
        in_order = len(values) - ("" in values) if grouping.ordered else 0
        return cls(name, values, codes, in_order, is_time=bool(grouping.starts))

    def take(self, rows: Mask) -> "Feature":
        return replace(self, codes=self.codes.compress(rows))

    @property
    def cuts(self) -> int:
        return max(self.in_order - 1, 0)

    @property
    def conditions(self) -> int:
        return 2 * self.cuts + len(self.values) - self.in_order

    def by_condition(self, by_value: Floats, axis: int) -> Floats:
        """Turn an axis that has a sum for each value into one with a sum for each condition."""
        by_value = np.moveaxis(by_value, axis, 0)
        ordered, others = by_value[: self.in_order], by_value[self.in_order :]
        onwards, up_to = ordered[:0:-1].cumsum(axis=0)[::-1], ordered[:-1].cumsum(axis=0)
        return np.moveaxis(np.concatenate([onwards, up_to, others]), 0, axis)

    def rule(self, number: int) -> "Selector":
        if number < self.cuts:
            return Selector(self, ">=", number + 1)
        if number < 2 * self.cuts:
            return Selector(self, "<=", number - self.cuts)
        return Selector(self, "=", number - 2 * self.cuts + self.in_order)


class Selector(NamedTuple):
    """A condition, on the codes of a column."""

    column: Feature
    op: Op
    code: int

    @property
    def condition(self) -> Condition:
        return Condition(self.column.name, self.op, self.column.values[self.code])

    def met(self) -> Mask:
        codes = self.column.codes
        if self.op == ">=":
            return (codes >= self.code) & (codes < self.column.in_order)
        met: Mask = codes <= self.code if self.op == "<=" else codes == self.code
        return met

    def tightened(self, inside: Mask) -> "Selector":
        """Moves the bound to a value that these rows have, so a fault begins on a day with rows."""
        codes = self.column.codes[inside]
        return self._replace(code=int(codes.min() if self.op == ">=" else codes.max()))


def meeting(rules: Sequence[Selector]) -> Mask:
    met: Mask = reduce(and_, (rule.met() for rule in rules))
    return met


def name_of(rules: Sequence[Selector], *, sole_period: bool) -> str:
    """A period's column goes unnamed if the search had no other."""
    return ", ".join(_phrase(rule, sole_period) for rule in rules)


def _phrase(rule: Selector, sole_period: bool) -> str:
    column, op, value = rule.condition
    if value == "":
        return f"{column} is empty"
    if rule.column.is_time:
        period = f"{'from' if op == '>=' else 'up to'} {value}"
        return period if sole_period else f"{column} {period}"
    if op != "=" and (band := _BAND.fullmatch(value)):
        number = column.rpartition(":")[0]
        return f"{number} >= {band['low']}" if op == ">=" else f"{number} < {band['high']}"
    return f"{column} {op} {value}"
