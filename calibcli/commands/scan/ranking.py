"""Finds the value of a column, or the run of its values, in which the scores rank much worse.

AUC is taken within each value and then averaged, with van Elteren's weights. On pooled rows, a
column that predicts the outcome would make each of its values look weak against the rest.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.conditions import Feature, Selector
from calibcli.commands.scan.screening import LEAST_EXPECTED
from calibcli.metrics.ranking import concordance
from calibcli.stats.cases import Grouping, Mask
from calibcli.stats.designs import Design, design_of
from calibcli.stats.intervals import Spread, two_sided_p

# How far below that of the other values an AUC must clearly lie.
MARGIN = 0.1
# The screening's error is a rough one, so this many of it are enough for the exact test.
_NEAR_ENOUGH = 1.5


class Gap(NamedTuple):
    """The AUC within a segment, that within the other values of its column, and their error."""

    inside: float
    others: float
    spread: Spread

    @property
    def excess(self) -> float:
        return self.others - self.inside - MARGIN

    @property
    def is_halved(self) -> bool:
        return self.inside - 0.5 < (self.others - 0.5) / 2


class WeakRanking(NamedTuple):
    """`p` is corrected for the conditions that were tried."""

    rule: Selector
    gap: Gap
    p: float


def weakest_ranking(
    sample: Binned, columns: Sequence[Feature], alpha: float, *, of_the_rest: bool = False
) -> WeakRanking | None:
    """With `of_the_rest`, the weak rows are those that do not meet the rule."""
    screened = [_screened(sample, column, of_the_rest) for column in columns]
    tried, found = sum(size for size, _ in screened), []
    for rule in (rule for _, rule in screened if rule):
        gap = gap_of(sample.design, rule.column, rule.met() != of_the_rest)
        if gap and gap.excess > 0:
            z = gap.excess / gap.spread.se if gap.spread.se else math.inf
            found.append((z, WeakRanking(rule, gap, two_sided_p(z, gap.spread.df) / 2 * tried)))
    _, best = max(found, key=lambda one: one[0], default=(0, None))
    return best if best and best.p < alpha else None


def _screened(sample: Binned, column: Feature, of_the_rest: bool) -> tuple[int, Selector | None]:
    """The number of conditions that can be tried, and the likeliest, from binned scores."""
    others, events = sample.by_value(column.codes, len(column.values))
    m, n = events.sum(axis=1), others.sum(axis=1)
    in_order = (events * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
    size = np.maximum(m + n, 1e-300)
    by_value = np.array([in_order / size, m * n / size, m, n])
    own = column.by_condition(by_value, 1)
    sides = np.array([own, by_value.sum(axis=1, keepdims=True) - own])
    is_large = (sides[:, 2:] >= LEAST_EXPECTED).all(axis=(0, 1)) & (sides[:, 1] > 1).all(axis=0)
    numbers = np.flatnonzero(is_large)
    weights = sides[:, 1, numbers]
    inside, outside = sides[:, 0, numbers] / weights
    if of_the_rest:
        inside, outside = outside, inside
    # That of scores which rank by chance. Better ones have less, and tied ones too.
    errors = np.sqrt((1 / (12 * weights)).sum(axis=0))
    is_near = outside - inside - MARGIN > _NEAR_ENOUGH * errors
    if not is_near.any():
        return len(numbers), None
    best = np.where(is_near, (outside - inside) / errors, 0).argmax()
    return len(numbers), column.rule(int(numbers[best]))


def gap_of(whole: Design, column: Feature, inside: Mask) -> Gap | None:
    """The exact gap. None unless both sides have enough rows of each class."""
    derivatives, totals = np.zeros(len(inside)), np.zeros((2, 4))
    for _, rows in Grouping(column.values, column.codes).members():
        if (design := design_of(whole.cases.subgroup(rows))).obstacle:
            continue
        tally, counted = design.tally, design.tally.counted
        if (fewer := min(counted.total_positives, counted.total_negatives)) > 1:
            auc, weight = concordance(tally).statistics()["auc"], tally.pairs / tally.total
            derivatives[rows] = weight * math.sqrt(fewer / (fewer - 1)) * design.derivatives(auc)
            sizes = counted.total_positives, counted.total_negatives
            totals[int(inside[rows[0]])] += weight * auc.value, weight, *sizes
    if totals[:, 2:].min() < LEAST_EXPECTED:
        return None
    others, own = (totals[:, 0] / totals[:, 1]).tolist()
    spread = whole.spread_of(derivatives * np.where(inside, -1 / totals[1, 1], 1 / totals[0, 1]))
    return Gap(own, others, spread) if spread else None
