"""Logistic regression of the outcome on the log-odds, by a Newton's method that cannot diverge."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.predictions import Floats
from calibcli.settings import LOG_ODDS_SCALES
from calibcli.stats.first_use import OnFirstUse
from calibcli.stats.scales import expit, logit
from calibcli.stats.tally import Chunk, Tally

_MOST_ITERATIONS = 200
# In log-odds. The step is still taken, which leaves an error of about its square.
_CONVERGED = 1e-6
# A Newton step that moves no log-odds by more than this cannot worsen the likelihood.
_SAFE_STEP = 0.5
# A steeper line bends too sharply within a cell of a condensed tally.
_STEEPEST_ON_CONDENSED = 5
_COARSE_FROM = 20_000
_COARSE_BLOCK = 64


class Line(NamedTuple):
    """Fitted log-odds = intercept + slope * given log-odds."""

    intercept: float
    slope: float


class Fit(NamedTuple):
    line: Line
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
    """How many are scored exactly 0 or 1, and so have no log-odds."""
    if tally.scale in LOG_ODDS_SCALES:
        return 0
    tally = tally.probabilities
    ends = (end for end, certain in ((0, 0), (-1, 1)) if tally.scores[end] == certain)
    return sum(tally.positives[end].item() + tally.negatives[end].item() for end in ends)


class LineFitter:
    """Fits to the condensed tally, and goes back to every score only where that will not do."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally if tally.scale in LOG_ODDS_SCALES else tally.probabilities
        self._condensed = usable_log_odds(self._tally.condensed)
        self._is_condensed = self._tally.condensed is not self._tally
        self._coarse = coarsened(self._condensed)

    @OnFirstUse
    def _in_full(self) -> Tally:
        return usable_log_odds(self._tally) if self._is_condensed else self._condensed

    def fit(self, *, free_slope: bool) -> Fit | None:
        """The maximum-likelihood line, or None if there is none."""
        found = _fit(self._condensed, self._coarse, free_slope)
        if not self._is_condensed or (found and abs(found.line.slope) <= _STEEPEST_ON_CONDENSED):
            return found
        return _fit(self._in_full, coarsened(self._in_full), free_slope)

    def why_no_fit(self) -> str:
        log_odds = self._in_full
        if not log_odds.pairs:
            return "the fit needs both classes among the scores strictly between 0 and 1"
        if len(log_odds) == 1:
            return "the scores are constant"
        if not classes_overlap(log_odds):
            return "the scores separate the classes completely, so the fit cannot converge"
        return "the fit did not converge"


def _fit(log_odds: Tally, coarse: Tally | None, free_slope: bool) -> Fit | None:
    if not log_odds.pairs or (free_slope and not classes_overlap(log_odds)):
        return None
    start = Line(0.0, 1.0)
    if free_slope:
        start = Line(math.log(log_odds.total_positives / log_odds.total_negatives), 0.0)
    # A fit to pooled neighbours lands so close that a pass or two over the rows finishes the job.
    if coarse and (rough := _fit(coarse, coarsened(coarse), free_slope)):
        start = rough.line
    return _newton(log_odds, start, free_slope)


def classes_overlap(tally: Tally) -> bool:
    events, others = tally.positives > 0, tally.negatives > 0
    last = len(tally) - 1
    return bool(
        tally.scores[events.argmax()] < tally.scores[last - others[::-1].argmax()]
        and tally.scores[others.argmax()] < tally.scores[last - events[::-1].argmax()]
    )


def coarsened(tally: Tally) -> Tally | None:
    """Neighbours pooled, to start a fit from; None if the tally is small already."""
    if len(tally) < _COARSE_FROM:
        return None

    def pool(c: Chunk) -> Floats:
        starts = np.arange(0, len(c.size), _COARSE_BLOCK)
        terms = (c.size * c.score, c.positives, c.negatives)
        return np.array([np.add.reduceat(term, starts) for term in terms])

    score_sums, positives, negatives = np.hstack(tally.map(pool))
    scores = score_sums / (positives + negatives)
    return Tally(scores, positives, negatives, "logit", unit=tally.unit)


class _Step(NamedTuple):
    """Newton's step from some line, with what was found at that line."""

    change: Line
    information: float
    pivot: float
    # The derivatives of the log-likelihood by the intercept and by the slope.
    gradient: Line


def _newton(tally: Tally, line: Line, free_slope: bool) -> Fit | None:
    low, high = float(tally.scores[0]), float(tally.scores[-1])

    def reach(change: Line) -> float:
        intercept, slope = change
        return max(abs(intercept + slope * low), abs(intercept + slope * high))

    step = _newton_step(tally, line, free_slope)
    for _ in range(_MOST_ITERATIONS):
        change, information, pivot, _gradient = step
        distance, extent = reach(change), reach(line)
        if not math.isfinite(distance):
            return None
        if distance < _CONVERGED * max(1, extent / 100):
            return Fit(_moved(line, change, 1), information, pivot) if information > 0 else None
        share = min(1.0, (10 + 2 * extent) / distance)
        step = _newton_step(tally, _moved(line, change, share), free_slope)
        # The likelihood is concave, so if it still rises at the end of the step, the step helped.
        rises = step.gradient.intercept * change.intercept + step.gradient.slope * change.slope > 0
        if distance > _SAFE_STEP and not rises:
            shorter = _share_that_helps(tally, line, change, share, _SAFE_STEP / distance)
            if shorter < share:
                share = shorter
                step = _newton_step(tally, _moved(line, change, share), free_slope)
        line = _moved(line, change, share)
    return None


def _share_that_helps(tally: Tally, line: Line, change: Line, share: float, safe: float) -> float:
    """Plain Newton diverges on badly calibrated scores, so the step is halved until it helps."""
    before = _deviance(tally, line)
    while share > safe and not _deviance(tally, _moved(line, change, share)) <= before:
        share /= 2
    return share


def _moved(line: Line, step: Line, share: float) -> Line:
    return Line(line.intercept + share * step.intercept, line.slope + share * step.slope)


def _newton_step(tally: Tally, line: Line, free_slope: bool) -> _Step:
    # Centred, or nearly constant scores would make the information matrix singular.
    centre = float(tally.scores[len(tally.scores) // 2])

    def sums(c: Chunk) -> list[Any]:
        fitted = expit(line.intercept + line.slope * c.score)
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
    if not free_slope:
        return _Step(Line(shift, 0.0), weight, 0.0, Line(residual, 0.0))
    residual_x, weight_x, weight_xx = slope_sums
    mean_x = weight_x / max(weight, 1e-200)
    information = weight_xx - mean_x * weight_x
    tilt = (residual_x - mean_x * residual) / information if information > 0 else math.inf
    pivot, gradient = mean_x + centre, Line(residual, residual_x + centre * residual)
    return _Step(Line(shift - tilt * pivot, tilt), information, pivot, gradient)


def _deviance(tally: Tally, line: Line) -> float:
    def sums(c: Chunk) -> list[Any]:
        fitted = line.intercept + line.slope * c.score
        shared = c.size @ np.log1p(np.exp(-np.abs(fitted)))
        return [shared + c.negatives @ fitted.clip(0) - c.positives @ fitted.clip(None, 0)]

    return tally.add_up(sums)[0]
