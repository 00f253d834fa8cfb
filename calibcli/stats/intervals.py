"""Estimates with their intervals, and the distributions behind those.

An interval is a partial, since a closure cannot be sent to another process.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.stats.cases import Floats
from calibcli.stats.scales import expit

Bounds = tuple[float, float]
# A standard error, or the width of an interval, below this is rounding noise around zero.
NO_WIDTH = 1e-12
# From here a series gives t to 13 digits. Importing scipy would slow a weighted `auc` on a million
# rows by 20% or more.
_MANY_DF, _LEAST_ALPHA = 2000, 1e-6


class Estimate(Struct, frozen=True):
    """A value with its uncertainty. `interval` takes alpha, so that a gate can widen it."""

    value: float
    interval: Callable[[float], Bounds] | None = None
    se: float | None = None
    df: float | None = None
    p: float | None = None
    p_holm: float | None = None
    # Of a rate: how many independent rows its denominator is worth.
    trials: float | None = None
    # How its interval is made: symmetric within this range, or as for a ratio or a rate.
    shape: Bounds | Literal["ratio", "rate"] | None = None


class Spread(Struct, frozen=True):
    """A standard error, on Student's `df` degrees of freedom or, if that is None, normal."""

    se: float
    df: float | None = None


def quantile(alpha: float, df: float | None = None) -> float:
    """The z or t that leaves `alpha` in both tails together."""
    if df is None:
        return _normal_quantile(alpha)
    if df >= _MANY_DF and alpha >= _LEAST_ALPHA:
        return _t_from_normal(_normal_quantile(alpha), df)
    from scipy.special import stdtrit

    return -float(stdtrit(df, alpha / 2))


def _t_from_normal(z: float, df: float) -> float:
    """Student's quantile, by Fisher's series. Source: Abramowitz and Stegun (1964), 26.7.5."""
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / df**power for power, term in enumerate(terms, 1))


@cache
def _normal_quantile(alpha: float) -> float:
    # Importing scipy.special instead would slow `auc` on a million rows by over 25%.
    from statistics import NormalDist

    return -NormalDist().inv_cdf(alpha / 2)


def two_sided_p(statistic: float, df: float | None = None) -> float:
    if df is None:
        return math.erfc(abs(statistic) / math.sqrt(2))
    from scipy.special import stdtr

    return float(2 * stdtr(df, -abs(statistic)))


def chi_squared_p(statistic: float, df: int) -> float:
    """The upper tail of the chi-squared distribution, which is a finite sum.

    >>> round(chi_squared_p(3.8415, 1), 4), round(chi_squared_p(18.307, 10), 4)
    (0.05, 0.05)
    """
    # Importing scipy.special instead would slow `report` on a million rows by over 20%.
    half = statistic / 2
    if not 0 < half < math.inf:
        return float(half <= 0)
    powers = (k / 2 for k in range(df - 2, -1, -2))
    terms = [math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers]
    return min(math.fsum([*terms, math.erfc(math.sqrt(half)) if df % 2 else 0.0]), 1.0)


def symmetric(value: float, spread: Spread, within: Bounds = (-math.inf, math.inf)) -> Estimate:
    return Estimate(
        value, partial(_symmetric_bounds, value, spread, within), spread.se, spread.df, shape=within
    )


def _symmetric_bounds(value: float, spread: Spread, within: Bounds, alpha: float) -> Bounds:
    margin = quantile(alpha, spread.df) * spread.se
    return max(value - margin, within[0]), min(value + margin, within[1])


def on_log_scale(value: float, spread: Spread) -> Estimate:
    """An estimate whose interval is symmetric in its log. `spread` is that of the value itself."""
    return Estimate(value, partial(_log_bounds, value, spread), spread.se, spread.df, shape="ratio")


def _log_bounds(value: float, spread: Spread, alpha: float) -> Bounds:
    with np.errstate(over="ignore"):
        factor = float(np.exp(quantile(alpha, spread.df) * (spread.se / value)))
    return value / factor, value * factor


def from_log_odds(log_odds: float, spread: Spread | None) -> Estimate:
    rate = float(expit(np.array([log_odds]))[0])
    return Estimate(rate, partial(_log_odds_bounds, log_odds, spread) if spread else None)


def _log_odds_bounds(log_odds: float, spread: Spread, alpha: float) -> Bounds:
    low, high = expit(log_odds + quantile(alpha, spread.df) * spread.se * np.array([-1, 1]))
    return float(low), float(high)


def wilson(rate: float, trials: float, spread: Spread, heavier: Bounds = (0.0, 0.0)) -> Estimate:
    """Wilson's score interval, without continuity correction.

    `heavier` says by how many rows a further hit, and a further miss, would outweigh those seen.

    >>> [round(bound, 4) for bound in wilson(81 / 263, 263, Spread(0.03)).interval(0.05)]
    [0.2553, 0.3662]
    """
    interval = partial(wilson_bounds, rate, trials, spread.df, heavier=heavier)
    return Estimate(rate, interval, spread.se, spread.df, trials=trials, shape="rate")


def wilson_bounds(
    rate: float, trials: float, df: float | None, alpha: float, heavier: Bounds = (0.0, 0.0)
) -> Bounds:
    """Wilson's bounds: the lower solves (p - x)² = pull x (1 - x + heavier p (p - x)) at rate p.

    The last term is the variance that further misses add by being heavier, and the upper bound is
    the mirror image. Both roots are written as sums, which keep their digits at huge counts.
    """
    pull, rest = quantile(alpha, df) ** 2 / trials, 1 - rate
    of_hits, of_misses = pull * heavier[0] * rest, pull * heavier[1] * rate
    error = math.sqrt(max(pull * rate * rest, 0))
    down, up = (pull + of_misses * rate) / 2, (pull + of_hits * rest) / 2
    low = rate * rate / (rate + down + math.hypot(error, down)) if rate > 0 else 0.0
    high = (rate + up + of_hits * rate + math.hypot(error, up)) / (1 + pull + of_hits)
    return low, min(high, 1.0) if rate < 1 else 1.0


def tested_difference(value: float, spread: Spread, within: Bounds) -> Estimate:
    """A difference with its interval and p-value. `within` is the range of the metric itself."""
    # Identical models give 0/0, which pROC too reads as no evidence of a difference.
    p = two_sided_p(value / spread.se, spread.df) if spread.se else float(value == 0)
    widest = within[1] - within[0]
    return replace(symmetric(value, spread, (-widest, widest)), p=p)


def from_both_intervals(difference: Estimate, new: Estimate, old: Estimate) -> Estimate:
    """Gives the difference of two independent rates an interval that is made from their own.

    Unlike Wald's, it stays within what the rates allow. Source: Newcombe (1998), Statistics in
    Medicine 17, method 10.
    """
    return replace(difference, interval=partial(_newcombe_bounds, new, old))


def _newcombe_bounds(new: Estimate, old: Estimate, alpha: float) -> Bounds:
    assert new.interval is not None
    assert old.interval is not None
    (new_low, new_high), (old_low, old_high) = new.interval(alpha), old.interval(alpha)
    change = new.value - old.value
    return (
        change - math.hypot(new.value - new_low, old_high - old.value),
        change + math.hypot(new_high - new.value, old.value - old_low),
    )


def with_percentiles(estimate: Estimate, replicates: Floats | None) -> Estimate:
    interval = None if replicates is None else partial(_percentile_bounds, replicates)
    return replace(estimate, interval=interval)


def _percentile_bounds(replicates: Floats, alpha: float) -> Bounds:
    low, high = np.quantile(replicates, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
