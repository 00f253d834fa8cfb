"""The metrics of a 2 x 2 table, each with its derivatives by the cells."""

import math
from collections.abc import Callable
from functools import partial
from operator import mul
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.metrics.thresholds import Costs, Cut
from calibcli.stats.cases import Floats
from calibcli.stats.first_use import remembered
from calibcli.stats.influence import Stepwise
from calibcli.stats.intervals import Bounds
from calibcli.stats.tally import Tally


class Cells(NamedTuple):
    """A number for each cell of the table: its mass, or a derivative by that."""

    tp: float
    fp: float
    fn: float
    tn: float
    # The rows on each side of the threshold, whether or not their outcome is known.
    flagged: float = 0
    cleared: float = 0

    def at(self, cut: Cut) -> Stepwise:
        return Stepwise([cut.lowest], event=[self.fn, self.tp], other=[self.tn, self.fp])

    def by_population(self, cut: Cut) -> Callable[[Floats], Floats] | None:
        if not (self.flagged or self.cleared):
            return None
        return lambda scores: np.where(scores >= cut.lowest, self.flagged, self.cleared)


_ALL = Cells(1, 1, 1, 1)


class Formula(Struct, frozen=True):
    """A metric of one table, with its derivatives."""

    value: float
    gradient: Cells
    within: Bounds = (0.0, 1.0)
    # For a rate: 1 in the cells of its numerator, and in those of its denominator.
    counted: tuple[Cells, Cells] | None = None


def _ratio(table: Cells, above: Cells, below: Cells) -> Formula | None:
    """One weighted sum of the cells over another."""
    denominator = sum(map(mul, below, table))
    if not denominator:
        return None
    value = sum(map(mul, above, table)) / denominator
    gradient = [(a - value * b) / denominator for a, b in zip(above, below, strict=True)]
    return Formula(value, Cells(*gradient))


def _rate(hits: Cells, trials: Cells, table: Cells, _: float | None) -> Formula | None:
    found = _ratio(table, hits, trials)
    return found and replace(found, counted=(hits, trials))


def _f1(table: Cells, _: float | None) -> Formula | None:
    return _ratio(table, Cells(2, 0, 0, 0), Cells(2, 1, 1, 0))


def _mcc(table: Cells, _: float | None) -> Formula | None:
    tp, fp, fn, tn, *_rest = table
    called, cleared, events, others = tp + fp, fn + tn, tp + fn, fp + tn
    root = math.sqrt(called * events * others * cleared)
    if not root:
        return None
    value = (tp * tn - fp * fn) / root
    gradient = Cells(
        tn / root - value / 2 * (1 / called + 1 / events),
        -fn / root - value / 2 * (1 / called + 1 / others),
        -fp / root - value / 2 * (1 / cleared + 1 / events),
        tp / root - value / 2 * (1 / cleared + 1 / others),
    )
    return Formula(value, gradient, (-1.0, 1.0))


def _flagged(table: Cells, _: float | None) -> Formula | None:
    found = _ratio(table, Cells(0, 0, 0, 0, 1, 0), Cells(0, 0, 0, 0, 1, 1))
    return found and replace(found, counted=(Cells(1, 1, 0, 0), _ALL))


def _lift(table: Cells, _: float | None) -> Formula | None:
    ppv = _ratio(table, Cells(1, 0, 0, 0), Cells(1, 1, 0, 0))
    prevalence = _ratio(table, Cells(1, 0, 1, 0), _ALL)
    if not (ppv and prevalence and prevalence.value):
        return None
    value = ppv.value / prevalence.value
    pairs = zip(ppv.gradient, prevalence.gradient, strict=True)
    gradient = Cells(*((above - value * below) / prevalence.value for above, below in pairs))
    return Formula(value, gradient, (0.0, math.inf))


def _net_benefit(table: Cells, odds: float | None, *, of_all: bool = False) -> Formula | None:
    if odds is None:
        return None
    gains = Cells(1, -odds, 1, -odds) if of_all else Cells(1, -odds, 0, 0)
    found = _ratio(table, gains, _ALL)
    return found and replace(found, within=(-math.inf, 1.0))


# Each takes the table, and the odds of the threshold if it has any.
FORMULAS: dict[str, Callable[[Cells, float | None], Formula | None]] = {
    "sensitivity": partial(_rate, Cells(1, 0, 0, 0), Cells(1, 0, 1, 0)),
    "specificity": partial(_rate, Cells(0, 0, 0, 1), Cells(0, 1, 0, 1)),
    "fpr": partial(_rate, Cells(0, 1, 0, 0), Cells(0, 1, 0, 1)),
    "ppv": partial(_rate, Cells(1, 0, 0, 0), Cells(1, 1, 0, 0)),
    "npv": partial(_rate, Cells(0, 0, 0, 1), Cells(0, 0, 1, 1)),
    "accuracy": partial(_rate, Cells(1, 0, 0, 1), _ALL),
    "f1": _f1,
    "mcc": _mcc,
    "flagged": _flagged,
    "lift": _lift,
    "net_benefit": _net_benefit,
    "net_benefit_all": partial(_net_benefit, of_all=True),
}


def formulas_at(tally: Tally, cut: Cut, costs: Costs | None = None) -> dict[str, Formula]:
    """The metrics that are defined at this cut, by name."""
    table = table_at(tally, cut)
    has_odds = tally.scale is not None and cut.threshold < 1
    odds = cut.threshold / (1 - cut.threshold) if has_odds else None
    found = {name: one for name, formula in FORMULAS.items() if (one := formula(table, odds))}
    if costs and (cost := _ratio(table, Cells(0, *costs, 0), _ALL)):
        found["cost"] = replace(cost, within=(0.0, max(costs)))
    return found


@remembered
def table_at(tally: Tally, cut: Cut) -> Cells:
    entry = int(tally.scores.searchsorted(cut.lowest))
    tp, fp, fn, tn = *tally.above(entry), *tally.between(0, entry)
    if (everyone := tally.with_unknown) is None:
        return Cells(tp, fp, fn, tn, tp + fp, fn + tn)
    entry = int(everyone.scores.searchsorted(cut.lowest))
    return Cells(tp, fp, fn, tn, sum(everyone.above(entry)), sum(everyone.between(0, entry)))
