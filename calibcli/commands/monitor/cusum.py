"""Adds up the evidence of a shift, period by period. Source: Page (1954), Biometrika 41."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats, Mask
from calibcli.stats.pooling import moment_tau

_PERIODS_WITHOUT_ALARM = 365
# However far off one period is, an alarm takes this many. A storm is no fault of the model.
FEWEST_STEPS = 3
# Keeps a reference with no variation at all from dividing by zero.
_LEAST_VARIANCE = 1e-8
# In standard deviations, as estimated from the median distance to the median.
_FAR_OUT, _SD_PER_MEDIAN = 8, 1.4826
# Of the reference. More odd periods than this are a rhythm.
MOST_ODD = 0.1


class Spell(NamedTuple):
    """An alarm, by the indexes of periods. `test` is the one that raised it."""

    test: int
    began: int
    raised: int
    cleared: int | None


def are_few(periods: int, of: int) -> bool:
    """Whether so many periods of a reference can be set aside as odd."""
    return periods <= max(MOST_ODD * of, 1)


def odd_ones(values: Floats, variances: Floats) -> Mask:
    """The few readings of a reference that lie so far out that they would blunt every test."""
    distances = np.abs(values - np.median(values))
    scatter = np.maximum(
        _SD_PER_MEDIAN * np.median(distances), np.sqrt(variances + _LEAST_VARIANCE)
    )
    is_odd: Mask = distances > _FAR_OUT * scatter
    return is_odd if are_few(int(is_odd.sum()), of=len(values)) else np.zeros_like(is_odd)


def limit_for(tests: int, alpha: float) -> float:
    return math.log(_PERIODS_WITHOUT_ALARM * tests / alpha)


class Yardstick(NamedTuple):
    """What the reference says of a reading: its usual value, its scatter, and what rise counts."""

    usual: float
    between: float
    tolerated: float
    sought: float
    # The variance is itself an estimate from so few periods, and is raised by this factor.
    caution: float

    @classmethod
    def of(cls, values: Floats, variances: Floats, slight: float) -> "Yardstick":
        noise = variances + _LEAST_VARIANCE
        between = moment_tau(values, noise) ** 2
        weights = 1 / (noise + between)
        tolerated = max(slight, 2 / math.sqrt(weights.sum()))
        sought = 2 * max(tolerated, math.sqrt(float(np.median(noise)) + between))
        usual = float(np.average(values, weights=weights))
        return cls(usual, between, tolerated, sought, 1 + 1.5 * math.sqrt(2 / len(values)))

    def evidence(self, values: Floats, variances: Floats) -> Floats:
        """The log-likelihood ratio of the rise that is sought over the one that is tolerated."""
        excess = values - self.usual - (self.sought + self.tolerated) / 2
        variance = (variances + _LEAST_VARIANCE + self.between) * self.caution
        return (self.sought - self.tolerated) * excess / variance


def spells(tests: Sequence[Floats], limit: float) -> Iterator[Spell]:
    """When a signal is on: from when any test's sum reaches the limit until those are 0 again.

    A test has a step for each period, or NaN.

    >>> list(spells([np.array([-1.0, 3, 3, 3, -3, -3, -3])], limit=9))
    [Spell(test=0, began=1, raised=3, cleared=6)]
    """
    alive = [test for test, steps in enumerate(tests) if _highest_sum(steps) > limit - 1e-9]
    sums, began = dict.fromkeys(alive, 0.0), dict.fromkeys(alive, 0)
    ringing: set[int] = set()
    spell = None
    for period, steps in enumerate(zip(*(tests[test].tolist() for test in alive), strict=True)):
        for test, step in zip(alive, steps, strict=True):
            if math.isnan(step):
                continue
            began[test] = began[test] if sums[test] else period
            sums[test] += step
            if sums[test] > limit - 1e-9:
                sums[test] = limit
                ringing.add(test)
                spell = spell or Spell(test, began[test], period, None)
            elif sums[test] < 1e-9:
                sums[test] = 0.0
                ringing.discard(test)
        if spell and not ringing:
            yield spell._replace(cleared=period)
            spell = None
    if spell:
        yield spell


def _highest_sum(steps: Floats) -> float:
    """Most tests never reach the limit, and this spares them the loop."""
    totals = np.nancumsum(np.append(0, steps))
    return float((totals - np.minimum.accumulate(totals)).max())
