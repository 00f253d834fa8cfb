"""Converts scores to probabilities and log-odds, and interpolates between probabilities."""

from collections.abc import Sequence

import numpy as np

from calibcli.options.settings import LOG_ODDS_SCALES, Scale
from calibcli.stats.cases import Floats, Mask

_MAGNIFIER = 2.0**200
# Of a sum of probabilities: what half precision may lose, and the most that passes for rounding.
_IMPRECISION, _MOST_ROUNDING = 0.005, 0.100001


def to_probability(scores: Floats, scale: Scale) -> Floats:
    if scale in LOG_ODDS_SCALES:
        return expit(scores)
    if scale == "percent":
        # 7.3 / 100 is not the float 0.073, and would fall on the wrong side of that threshold.
        digits = np.rint(scores * 1e10)
        scores = np.where(digits / 1e10 == scores, digits / 1e12, scores / 100)
    if scale == "log":
        # Likewise, exp(log(0.1)) is not the float 0.1.
        logs, scores = scores, np.exp(scores)
        with np.errstate(divide="ignore"):
            scores = np.where(np.log(scores.round(6)) == logs, scores.round(6), scores)
    # The reader lets a rounding error past 0 or 1 through, with a note.
    return scores.clip(0, 1)


def to_log_odds(scores: Floats, scale: Scale) -> Floats:
    """The scores as log-odds, which are infinite for a probability of exactly 0 or 1."""
    return scores if scale in LOG_ODDS_SCALES else logit(to_probability(scores, scale))


def hazard_to_log_odds(hazard: Floats) -> Floats:
    """The log-odds of an event, from its cumulative hazard."""
    log_odds: Floats = hazard + np.log(-np.expm1(-hazard))
    return log_odds


def complement(probabilities: Floats) -> Floats:
    """1 minus each probability, keeping short decimals exact.

    1 - 0.9 is not the float 0.1, and would fall on the wrong side of that threshold.
    """
    rest = 1 - probabilities
    return np.where(probabilities.round(12) == probabilities, rest.round(12), rest)


def miss_a_sum_of_one(classes: Sequence[Floats]) -> Mask:
    """The rows whose probabilities do not add up to 1, beyond the decimals that they have.

    >>> miss_a_sum_of_one([np.array([0.33, 0.51]), np.array([0.66, 0.51])]).tolist()
    [False, True]
    """
    excess = sum(classes, np.full(len(classes[0]), -1.0))
    off: Mask = np.abs(excess) > _IMPRECISION
    if not off.any():
        return off
    fitting = (
        d for d in range(1, 6) if all(np.allclose(one, one.round(d), 0, 1e-7) for one in classes)
    )
    half_a_digit = 0.50001 / 10 ** next(fitting, 6)
    # A probability of 0 cannot have been rounded up.
    rounded = np.where(excess > 0, sum(one > 0 for one in classes), len(classes))
    off &= np.abs(excess) > np.minimum(rounded * half_a_digit, _MOST_ROUNDING)
    return off


@np.errstate(over="ignore")
def expit(log_odds: Floats) -> Floats:
    odds_against: Floats = np.exp(-log_odds)
    odds_against += 1
    return np.divide(1, odds_against, out=odds_against)


def logit(probabilities: Floats, out: Floats | None = None) -> Floats:
    """The log-odds of probabilities, which are infinite at exactly 0 and 1."""
    with np.errstate(divide="ignore"):
        odds = 1 - probabilities
        np.divide(probabilities, odds, out=odds)
        log_odds: Floats = np.log(odds, out=odds if out is None else out)
        return log_odds


def interpolate(scores: Floats, knots: Floats, values: Floats) -> Floats:
    """Interpolates linearly between the knots, and is constant outside them.

    >>> interpolate(np.array([1e-320]), np.array([0, 2e-320]), np.array([0.0, 1.0])).round(9)
    array([0.5])
    """
    # Scaled by a power of two, exactly, so that slopes between subnormal scores stay finite.
    if knots[0] < 1e-290:
        scores, knots = scores * _MAGNIFIER, knots * _MAGNIFIER
    return np.interp(scores, knots, values)
