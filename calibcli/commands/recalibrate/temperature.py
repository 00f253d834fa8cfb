"""One number that softens or sharpens all classes. Source: Guo and others (2017), ICML 34.

All of it works on logits, with a row for each class and minus infinity for a probability of 0.
Logits that lie far apart would be lost as probabilities.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from calibcli.base.spelling import arg
from calibcli.commands.recalibrate.errors import NoMapError
from calibcli.stats.cases import Floats, Integers, Mask
from calibcli.stats.sorting import Counts

# A gain on guessing that is this small a share of the logits' spread is rounding.
_ROUNDING = 1e-12
# Of the temperature, in natural logarithms: the step of the search, and how far a float reaches.
_STEP, _FURTHEST = 2.0, 690.0


def logits_of(probabilities: Sequence[Floats] | Floats, kept: Sequence[Floats]) -> Floats:
    """The logits that were `kept` from the input, or else the logarithms of the probabilities."""
    with np.errstate(divide="ignore"):
        return np.array(kept) if kept else np.log(probabilities)


def _from_the_top(logits: Floats) -> Floats:
    """Shifts each case's largest logit to 0, unless no class has any probability."""
    top = logits.max(axis=0)
    return logits - np.where(np.isneginf(top), 0, top)


def _softmax(from_the_top: Floats, temperature: float) -> Floats:
    with np.errstate(over="ignore"):
        odds = from_the_top / temperature
    np.exp(odds, out=odds)
    # The top class adds 1, so only a case of zeros has a smaller sum.
    odds /= np.maximum(odds.sum(axis=0), 1)
    return odds


def at_temperature(logits: Floats, temperature: float) -> Floats:
    """The new probabilities. One of 0 stays 0, also where that is true of every class.

    >>> at_temperature(np.array([[0, -np.inf], [np.log(9), -np.inf]]), 2).round(2).tolist()
    [[0.25, 0.0], [0.75, 0.0]]
    """
    return _softmax(_from_the_top(logits), temperature)


def can_move(logits: Floats, truth: Integers) -> Mask:
    """The rows whose loss depends on the temperature: their true class has some probability."""
    return np.asarray(np.isfinite(logits[truth, np.arange(len(truth))]))


def best_temperature(logits: Floats, truth: Integers, mass: Counts) -> float:
    """The temperature that gives the least log loss.

    Only the rows that it `can_move` take part. The loss is convex in 1 / temperature, so its
    derivative has one root at most.
    """
    from scipy.optimize import brentq

    possible = can_move(logits, truth)
    if not possible.any():
        raise NoMapError("the true class has a probability of 0 on every row", f"Check {arg.label}")
    logits, mass = _from_the_top(logits[:, possible]), mass[possible].astype(float)
    true = logits[truth[possible], np.arange(len(mass))]
    if not (true < 0).any():
        raise NoMapError(
            "the true class is never less probable than another, so sharper is always better",
            "Fit on rows that include wrong answers",
        )
    is_finite = np.isfinite(logits)
    finite = np.where(is_finite, logits, 0)
    by_guessing = finite.sum(axis=0) / is_finite.sum(axis=0)
    spread = -float(by_guessing @ mass)
    if not (true - by_guessing) @ mass > _ROUNDING * spread:
        raise NoMapError(
            "the scores are no better than guessing, so flatter is always better",
            "Check that the labels and the classes go together",
        )

    @cache
    def overconfidence(log_temperature: float) -> float:
        """The derivative: the logit that the new probabilities expect, less the true one."""
        shares = _softmax(logits, math.exp(log_temperature))
        return float((np.einsum("ij,ij->j", shares, finite) - true) @ mass)

    # From the logits' own size, whatever their unit, towards the root until it is passed.
    start = float(np.clip(math.log(spread) - math.log(mass.sum()), -_FURTHEST, _FURTHEST))
    step = math.copysign(_STEP, overconfidence(start))
    while overconfidence(start + step) * step > 0:
        start += step
        if abs(start) > _FURTHEST:
            raise NoMapError("the fit did not converge", f"Check {arg.scale}")
    return math.exp(brentq(overconfidence, start, start + step, xtol=1e-13))


def influence_on_temperature(
    logits: Floats, truth: Integers, mass: Counts, temperature: float
) -> Floats:
    """How fast the best temperature moves with the mass of each row."""
    logits, is_fitted = _from_the_top(logits), can_move(logits, truth)
    shares, finite = _softmax(logits, temperature), np.where(np.isfinite(logits), logits, 0)
    finite /= temperature
    expected = np.einsum("ij,ij->j", shares, finite)
    information = (np.einsum("ij,ij,ij->j", shares, finite, finite) - expected**2) @ (
        mass * is_fitted
    )
    excess = (expected - finite[truth, np.arange(len(truth))]) * is_fitted
    influence: Floats = temperature * excess / information
    return influence
