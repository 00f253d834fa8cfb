"""Adds up the evidence of a shift, period by period. Source: Page (1954), Biometrika 41."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.cases import Floats
from calibcli.stats.pooling import moment_tau

_PERIODS_WITHOUT_ALARM = 365
# However far off one period is, an alarm takes this many. A storm is no fault of the model.
FEWEST_STEPS = 3


class Spell(NamedTuple):
    """An alarm, by the indexes of periods. `test` is the one that raised it."""

    test: int
    began: int
    raised: int
    cleared: int | None


def limit_for(tests: int, alpha: float) -> float:
    return math.log(_PERIODS_WITHOUT_ALARM * tests / alpha)


def evidence(values: Floats, variances: Floats, reference: int, slight: float) -> Floats:
    """For each period, the log-likelihood ratio of a rise worth finding over one to tolerate.

    NaN where the period has no value, and in the reference, which gives the usual level and the
    variance between periods.
    """
    known = ~np.isnan(values[:reference])
    usual, noise = values[:reference][known], variances[:reference][known]
    between = moment_tau(usual, noise) ** 2
    weights = 1 / (noise + between)
    tolerated = max(slight, 2 / math.sqrt(weights.sum()))
    sought = 2 * max(tolerated, math.sqrt(float(np.median(noise)) + between))
    # The variance is itself an estimate from so few periods.
    variance = (variances + between) * (1 + 1.5 * math.sqrt(2 / len(usual)))
    rise = values - np.average(usual, weights=weights)
    steps: Floats = (sought - tolerated) * (rise - (sought + tolerated) / 2) / variance
    steps[:reference] = np.nan
    return steps


def spells(tests: Sequence[Floats], limit: float) -> Iterator[Spell]:
    """Of one signal: on from when any test's sum reaches the limit until those that did are 0.

    >>> list(spells([np.array([-1.0, 5, 5, 5, -9, -9, -9])], limit=9))
    [Spell(test=0, began=1, raised=3, cleared=6)]
    """
    most = limit / FEWEST_STEPS
    sums, began = [0.0] * len(tests), [0] * len(tests)
    ringing: set[int] = set()
    spell = None
    for period, steps in enumerate(np.clip(tests, -most, most).T.tolist()):
        for test, step in ((at, one) for at, one in enumerate(steps) if not math.isnan(one)):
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
