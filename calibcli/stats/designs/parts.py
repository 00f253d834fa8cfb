"""Errors of a group's statistics where they depend on rows outside the group.

That is so at a threshold that was found on all rows, and between groups that share clusters. The
variance is that of `survey.py`, over the units of the whole sample. Only the group's own units are
visited, and the rest comes from sums that all groups share, so that many groups stay quick.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct

from calibcli.stats.cases import Floats, Integers
from calibcli.stats.first_use import remembered
from calibcli.stats.influence import Statistic
from calibcli.stats.intervals import Spread
from calibcli.stats.sorting import Counts

if TYPE_CHECKING:
    from calibcli.stats.designs.base import Design


class InWhole(NamedTuple):
    """Where a group lies: in the design of all the rows, at these rising positions."""

    whole: Design
    rows: Integers


class Units(Struct, frozen=True, eq=False, dict=True):
    """The independent units of a sample: its clusters, or else its rows."""

    # Each row's cluster.
    of_rows: Integers | None
    # For each unit: how many it stands for, and its stratum.
    copies: Counts
    strata: Integers
    # For each stratum, the units that were drawn.
    drawn: Floats

    @cached_property
    def weights(self) -> Floats:
        """What each unit's square counts for: its copies, times K / (K - 1)."""
        weights: Floats = self.copies * (self.drawn / np.maximum(self.drawn - 1, 1))[self.strata]
        return weights


class _UnitTotals(Struct, frozen=True, eq=False, dict=True):
    """How far some units move a statistic. The others do not move it."""

    among: Units
    # In rising order. None for all of them.
    units: Integers | None
    totals: Floats

    def of(self, by_unit: Counts) -> Counts:
        """The values of its own units."""
        return by_unit if self.units is None else by_unit[self.units]

    def at(self, other: _UnitTotals) -> Floats:
        """Its totals at the units of another."""
        if self.units is None:
            return other.of(self.totals)
        wanted = np.arange(len(other.totals)) if other.units is None else other.units
        places = self.units.searchsorted(wanted).clip(max=len(self.units) - 1)
        return np.where(self.units[places] == wanted, self.totals[places], 0)

    @remembered
    def times(self, other: _UnitTotals) -> float:
        if len(other.totals) < len(self.totals):
            return other.times(self)
        return float((self.of(self.among.weights) * self.totals) @ other.at(self))

    @cached_property
    def by_stratum(self) -> Floats:
        strata, copies = self.of(self.among.strata), self.of(self.among.copies)
        return np.bincount(strata, self.totals * copies, len(self.among.drawn)).astype(float)

    @cached_property
    def concentration(self) -> float:
        """One over the degrees of freedom of its sum of squares."""
        return _concentration(self.totals**2, self.of(self.among.weights))


# A statistic of one design, and what it is multiplied by in a sum.
Term = tuple[float, "Design", Statistic]


def spread_of_sum(in_group: Sequence[Term], elsewhere: Sequence[Term] = ()) -> Spread | None:
    """The error of a sum of statistics. Those `in_group` are all of the same rows."""
    if not all(design.has_several_units for _, design, _ in (*in_group, *elsewhere)):
        return None
    pulls = [(factor, _pull(design, statistic)) for factor, design, statistic in in_group]
    first, among = pulls[0][1], pulls[0][1].among
    own = _UnitTotals(
        among, first.units, np.sum([factor * one.totals for factor, one in pulls], axis=0)
    )
    shared = [(factor, _kept_pull(design, statistic)) for factor, design, statistic in elsewhere]
    for factor, design, statistic in (*in_group, *elsewhere):
        if design.part and (moved := statistic.moved_by):
            shared.append((factor * moved.slope, _kept_pull(design.part.whole, moved.statistic)))

    weights = own.of(among.weights)
    from_shared = sum((factor * one.at(own) for factor, one in shared), np.zeros(len(weights)))
    squares = (own.totals + from_shared) ** 2
    inside = float(weights @ squares)
    everywhere = sum(f * g * one.times(other) for f, one in shared for g, other in shared)
    outside = max(everywhere - float(weights @ from_shared**2), 0)
    sums = sum((factor * one.by_stratum for factor, one in shared), own.by_stratum)
    centring = float((sums**2 * (among.drawn > 1)) @ (1 / np.maximum(among.drawn - 1, 1)))
    se = math.sqrt(max(inside + outside - centring, 0))

    design = in_group[0][1]
    if design.sampling.is_independent or not se > 0:
        return Spread(se)
    # Satterthwaite's, with the units outside as uneven as those of the worst of the shared terms.
    uneven = max((one.concentration for _, one in shared), default=0)
    share = inside / (inside + outside)
    df = 1 / (share**2 * _concentration(squares, weights) + (1 - share) ** 2 * uneven)
    return Spread(se, (design.part.whole if design.part else design).bounded_df(df))


def _concentration(squares: Floats, weights: Floats) -> float:
    total = float(weights @ squares)
    return float(weights @ (squares / total) ** 2) if total > 0 else 0.0


def _pull(design: Design, statistic: Statistic) -> _UnitTotals:
    totals = design.by_unit(design.derivatives(statistic)) * statistic.factor
    if design.part is None:
        return _UnitTotals(design.units, None, totals)
    return _UnitTotals(design.part.whole.units, _units_in_the_whole(design), totals)


_kept_pull = remembered(_pull)


@remembered
def _units_in_the_whole(design: Design) -> Integers:
    """For each unit of a group, its number among those of the whole."""
    assert design.part is not None
    whole, rows = design.part
    return rows if whole.units.of_rows is None else np.unique(whole.units.of_rows[rows])
