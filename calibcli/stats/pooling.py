"""Random-effects pooling: REML, with the interval of Hartung and Knapp.

Source: Viechtbauer (2010), Journal of Statistical Software 36(3).
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats
from calibcli.stats.intervals import chi_squared_p, quantile

_GRID_POINTS = 60


class Pooled(NamedTuple):
    """A random-effects mean, with its interval and the spread between the groups.

    `pi` is the range to expect in a new group. `tau` stays on the scale of the pooling.
    """

    estimate: float
    ci_low: float
    ci_high: float
    pi_low: float
    pi_high: float
    tau: float
    i2: float
    heterogeneity_p: float
    groups: int

    def mapped(self, back: Callable[[float], float]) -> "Pooled":
        ends = ("estimate", "ci_low", "ci_high", "pi_low", "pi_high")
        return self._replace(**{name: back(getattr(self, name)) for name in ends})  # type: ignore[arg-type]


def random_effects(values: Floats, variances: Floats, alpha: float) -> Pooled:
    """Pools two or more independent estimates."""
    df = len(values) - 1
    between = _between_groups(values, variances)
    weights = 1 / (variances + between)
    mean, scatter = _mean_and_scatter(values, weights)
    variance = scatter / df / float(weights.sum())
    t = quantile(alpha, df)
    margin, reach = t * math.sqrt(variance), t * math.sqrt(variance + between)
    return Pooled(
        estimate=mean,
        ci_low=mean - margin,
        ci_high=mean + margin,
        pi_low=mean - reach,
        pi_high=mean + reach,
        tau=math.sqrt(between),
        i2=between / (between + _typical_variance(variances)),
        heterogeneity_p=heterogeneity_p(values, variances),
        groups=len(values),
    )


def heterogeneity_p(values: Floats, variances: Floats) -> float:
    """The p-value of Cochran's Q, which tests that all the true values are equal."""
    return chi_squared_p(_mean_and_scatter(values, 1 / variances)[1], len(values) - 1)


def moment_tau(values: Floats, variances: Floats) -> float:
    """DerSimonian and Laird's SD of the true values, which needs no iteration."""
    excess = _mean_and_scatter(values, 1 / variances)[1] / (len(values) - 1) - 1
    return math.sqrt(max(excess, 0) * _typical_variance(variances))


def _mean_and_scatter(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(weights @ (values - mean) ** 2)


def _typical_variance(variances: Floats) -> float:
    """The typical variance within a group, for I².

    Source: Higgins and Thompson (2002), Statistics in Medicine 21.
    """
    weights = 1 / variances
    pairs = 2 * float(weights[1:] @ weights.cumsum()[:-1])
    return (len(weights) - 1) * float(weights.sum()) / pairs


def _between_groups(values: Floats, variances: Floats) -> float:
    """The variance at the highest peak of the restricted likelihood, which may have several."""
    from scipy.optimize import brentq

    def deviance(between: float) -> float:
        weights = 1 / (variances + between)
        _, scatter = _mean_and_scatter(values, weights)
        return scatter + math.log(weights.sum()) - float(np.log(weights).sum())

    def derivative(between: float) -> float:
        weights = 1 / (variances + between)
        residuals = values - np.average(values, weights=weights)
        return float(weights.sum() - weights**2 @ (residuals**2 + 1 / weights.sum()))

    highest = max(float(np.ptp(values)) ** 2, float(variances.min()))
    grid = np.append(0, np.geomspace(variances.min() / 1e4, 2 * highest, _GRID_POINTS))
    # A minimiser would find only half the digits, and the rest would differ between machines.
    peaks = [
        float(brentq(derivative, low, high, xtol=high * 1e-15))
        for (low, at_low), (high, at_high) in pairwise((at, derivative(at)) for at in grid)
        if at_low < 0 <= at_high
    ]
    return min([0.0, *peaks], key=deviance)
