"""Logistic regression of the outcome on the log-odds."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.options.settings import LOG_ODDS_SCALES
from calibcli.stats.cases import Floats
from calibcli.stats.first_use import OnFirstUse
from calibcli.stats.newton import Step, newton
from calibcli.stats.scales import expit, logit
from calibcli.stats.tally import Chunk, Tally

# In log-odds. The step is still taken, which leaves an error of about its square.
_CONVERGED = 1e-6
# A steeper line bends too sharply within a cell of a condensed tally.
_STEEPEST_ON_CONDENSED = 5


class LineFit(NamedTuple):
    """Fitted log-odds = intercept + slope * given log-odds."""

    intercept: float
    slope: float
    # About the slope if that was free, else about the intercept.
    information: float
    # The log-odds that the line pivots on as its slope changes.
    pivot: float


def usable_log_odds(tally: Tally) -> Tally:
    """The entries that have finite log-odds, on that scale."""
    if tally.scale in LOG_ODDS_SCALES:
        return tally
    tally = tally.probabilities
    inner = slice(int(tally.scores[0] == 0), len(tally) - int(tally.scores[-1] == 1))
    scores = np.empty(len(tally))
    tally.map(lambda c: logit(c.score, out=scores[c.entries]))

    def part(of: Tally) -> Tally:
        return Tally(scores[inner], of.positives[inner], of.negatives[inner], "logit")

    return replace(
        part(tally), unweighted=tally.unweighted and part(tally.unweighted), unit=tally.unit
    )


def certain_rows(tally: Tally) -> int:
    """How many rows are scored exactly 0 or 1, and so have no log-odds."""
    if tally.scale in LOG_ODDS_SCALES:
        return 0
    tally = tally.probabilities
    ends = (end for end, certain in ((0, 0), (-1, 1)) if tally.scores[end] == certain)
    return sum(tally.positives[end].item() + tally.negatives[end].item() for end in ends)


def certain_errors(tally: Tally) -> int:
    """How many events are scored exactly 0, and non-events exactly 1."""
    if tally.scale in LOG_ODDS_SCALES:
        return 0
    tally = tally.probabilities
    at_zero = tally.positives[0].item() if tally.scores[0] == 0 else 0
    return int(at_zero + (tally.negatives[-1].item() if tally.scores[-1] == 1 else 0))


class LineFitter:
    """Fits lines in the log-odds: to the condensed tally or, where that fails, to every score."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally if tally.scale in LOG_ODDS_SCALES else tally.probabilities
        self._condensed = usable_log_odds(self._tally.condensed)
        self._is_condensed = self._tally.condensed is not self._tally

    @OnFirstUse
    def _in_full(self) -> Tally:
        return usable_log_odds(self._tally) if self._is_condensed else self._condensed

    def fit(self, *, free_slope: bool) -> LineFit | None:
        """The maximum-likelihood line, or None if there is none."""
        found = _fit(self._condensed, free_slope)
        if not self._is_condensed or (found and abs(found.slope) <= _STEEPEST_ON_CONDENSED):
            return found
        return _fit(self._in_full, free_slope)

    def why_no_fit(self) -> str:
        log_odds = self._in_full
        if not log_odds.pairs:
            return "the fit needs both classes among the scores strictly between 0 and 1"
        if len(log_odds) == 1:
            return "the scores are constant"
        if not classes_overlap(log_odds):
            return "the scores separate the classes completely, so the fit cannot converge"
        return "the fit did not converge"


def _fit(log_odds: Tally, free_slope: bool) -> LineFit | None:
    if not log_odds.pairs or (free_slope and not classes_overlap(log_odds)):
        return None
    start = 0.0, 1.0
    if free_slope:
        start = math.log(log_odds.total_positives / log_odds.total_negatives), 0.0
    step_from = partial(_step, log_odds, free_slope)
    found = newton(
        np.array(start), step_from, partial(_deviance, log_odds), partial(_reach, log_odds)
    )
    if found is None:
        return None
    line, step = found
    information, pivot = step.information
    intercept, slope = (line + step.change).tolist()
    return LineFit(intercept, slope, information, pivot) if information > 0 else None


def classes_overlap(tally: Tally) -> bool:
    events, others = tally.positives > 0, tally.negatives > 0
    last = len(tally) - 1
    return bool(
        tally.scores[events.argmax()] < tally.scores[last - others[::-1].argmax()]
        and tally.scores[others.argmax()] < tally.scores[last - events[::-1].argmax()]
    )


def _reach(tally: Tally, line: Floats) -> float:
    intercept, slope = line.tolist()
    lowest, highest = tally.scores.item(0), tally.scores.item(-1)
    return float(max(abs(intercept + slope * lowest), abs(intercept + slope * highest)))


def _step(tally: Tally, free_slope: bool, line: Floats) -> Step:
    intercept, slope = line.tolist()
    # Centred, or nearly constant scores would make the information matrix singular.
    centre = float(tally.scores[len(tally.scores) // 2])

    def sums(c: Chunk) -> list[Any]:
        fitted = expit(intercept + slope * c.score)
        expected = c.size * fitted
        residual, unexpected = c.positives - expected, 1 - fitted
        of_level = [np.add.reduce(residual), expected.dot(unexpected)]
        if not free_slope:
            return of_level
        x = c.score - centre
        leaning = expected * unexpected * x
        return [*of_level, residual.dot(x), np.add.reduce(leaning), leaning.dot(x)]

    residual, weight, *slope_sums = tally.add_up(sums)
    shift = residual / max(weight, 1e-200)
    change, gradient, information, pivot = [shift, 0.0], [residual, 0.0], weight, 0.0
    if free_slope:
        residual_x, weight_x, weight_xx = slope_sums
        mean_x = weight_x / max(weight, 1e-200)
        information, pivot = weight_xx - mean_x * weight_x, mean_x + centre
        tilt = (residual_x - mean_x * residual) / information if information > 0 else math.inf
        change, gradient = [shift - tilt * pivot, tilt], [residual, residual_x + centre * residual]
    step = np.array(change)
    is_last = _reach(tally, step) < _CONVERGED * max(1, _reach(tally, line) / 100)
    return Step(step, np.array(gradient), is_last, (information, pivot))


def _deviance(tally: Tally, line: Floats) -> float:
    def sums(c: Chunk) -> list[Any]:
        fitted = line[0] + line[1] * c.score
        shared = c.size @ np.log1p(np.exp(-np.abs(fitted)))
        return [shared + c.negatives @ fitted.clip(0) - c.positives @ fitted.clip(None, 0)]

    return tally.add_up(sums)[0]
