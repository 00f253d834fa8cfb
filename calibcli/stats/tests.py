"""Tests beyond an interval: of rates by their deviance, of large misfit, and of many at once."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import TypeVar

import numpy as np

from calibcli.stats.cases import Floats
from calibcli.stats.intervals import Bounds, Estimate, chi_squared_p, quantile

# Beyond this scipy's noncentral routines crawl or fail, and sqrt(C) is normal to many digits.
_HUGE_STATISTIC = 1e6
Size = TypeVar("Size", float, Floats)


def error_of_chance(events: Size, others: Size) -> Size:
    """The standard error of the AUC of scores that do not rank, as in Mann and Whitney's test."""
    error: Size = ((events + others + 1) / (12 * events * others)) ** 0.5
    return error


def signed_root(rate: float, predicted: float, trials: float) -> float:
    """The root of the binomial deviance: a z that holds in the tails where few events are expected.

    >>> round(signed_root(0.6, 0.5, 100), 3), round(signed_root(0, 0.5, 10), 3)
    (2.007, -3.723)
    """
    (found,) = deviances(*np.array([[rate], [predicted], [trials]], dtype=float))
    return math.copysign(math.sqrt(found), rate - predicted)


def equal_rates_p(rates: Floats, trials: Floats) -> float:
    """The likelihood-ratio p-value for equal rates, with Yates' correction for small groups."""
    shared = np.full(len(rates), np.average(rates, weights=trials))
    nearer = rates - (rates - shared).clip(-0.5 / trials, 0.5 / trials)
    return chi_squared_p(float(deviances(nearer, shared, trials).sum()), len(rates) - 1)


def deviances(rates: Floats, predicted: Floats, trials: Floats) -> Floats:
    """The binomial deviance of each rate from its prediction.

    At least half an outcome of each kind is expected, so that one surprise is never proof.
    """
    least = np.minimum(0.5 / trials + 2.0**-53, 0.5)
    hedged = np.minimum(np.maximum(predicted, least), 1 - least)
    seen, due = np.array([rates, 1 - rates]), np.array([hedged, 1 - hedged])
    of_events, of_others = seen * np.log(np.where(seen > 0, seen / due, 1))
    beyond_both = (rates - hedged) * (rates - predicted) > 0
    found: Floats = np.maximum(2 * trials * (of_events + of_others), 0) * beyond_both
    return found


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


@cache
def critical_value(df: int, alpha: float) -> float:
    from scipy.special import chdtri

    return float(chdtri(df, alpha))


def effect(statistic: float, *, df: int, n: int) -> Estimate:
    """The size of the misfit, which unlike the statistic does not grow with n.

    Source: Nattino, Pennell and Lemeshow (2020), Biometrics 76.
    """
    value = math.sqrt(max(statistic - df, 0) / n)
    if math.isinf(value):
        return Estimate(value)
    return Estimate(value, partial(_effect_bounds, statistic, df, n))


def _effect_bounds(statistic: float, df: int, n: int, alpha: float) -> Bounds:
    from scipy.special import chdtr, chndtrinc

    def bound(share_below: float, z: float) -> float:
        if statistic > _HUGE_STATISTIC:
            return (math.sqrt(statistic - df + 1) + z) / math.sqrt(n)
        if chdtr(df, statistic) <= share_below:
            return 0.0
        return math.sqrt(chndtrinc(statistic, df, share_below) / n)

    z = quantile(alpha)
    return bound(1 - alpha / 2, -z), bound(alpha / 2, z)


def p_large(statistic: float, *, df: int, n: int, tolerance: float | None = None) -> float:
    """P-value for "the effect is at most `tolerance`".

    The default tolerance is the effect that is just significant at n = 1,000,000.

    >>> round(p_large(25.35, df=8, n=315_828), 4)
    0.0102
    """
    from scipy.special import ndtr

    squared = (critical_value(df, 0.05) - df) / 1e6 if tolerance is None else tolerance**2
    if max(statistic, squared * n) > _HUGE_STATISTIC:
        z = math.sqrt(statistic) - math.sqrt(squared * n + df - 1)
        return float(ndtr(-z))
    return _noncentral_tail(statistic, df, squared * n)


def _noncentral_tail(statistic: float, df: int, noncentrality: float) -> float:
    """The upper tail of the noncentral chi-squared, as a Poisson mixture of central ones.

    scipy.special has only the lower tail, and importing scipy.stats would double a run.
    """
    from scipy.special import chdtrc, gammaln, softmax, xlogy

    mean = noncentrality / 2
    # Far out in the tail, the largest terms lie above the Poisson mean.
    peak = max(mean, math.sqrt(mean * statistic / 2))
    reach = 10 * math.sqrt(peak) + 20
    counts = np.arange(int(max(mean - reach, 0)), int(peak + reach))
    weights = softmax(xlogy(counts, mean) - gammaln(counts + 1))
    return min(float(weights @ chdtrc(df + 2 * counts, statistic)), 1.0)
