"""Logistic regression of the outcome on a natural cubic spline of the log-odds."""

from typing import Any, NamedTuple

import numpy as np

from calibcli.stats.cases import Floats
from calibcli.stats.logistic import classes_overlap
from calibcli.stats.newton import Step, newton
from calibcli.stats.scales import expit
from calibcli.stats.tally import Chunk, Tally

# The fit is done when a step is this small against the coefficients' own standard errors.
_CONVERGED = 1e-6
# Where the classes are separated, the fit runs off until it holds this little information.
_LEAST_INFORMATION = 1e-9


class Spline(NamedTuple):
    """A natural spline: cubic between the knots, straight beyond, and a line if under three."""

    knots: Floats
    centre: float
    width: float

    def basis(self, log_odds: Floats) -> Floats:
        """The terms of the spline at these log-odds, a row for each.

        Source: Harrell (2015), Regression Modeling Strategies, 2.4.5.
        """
        x, knots = ((values - self.centre) / self.width for values in (log_odds, self.knots))
        terms = [np.ones(len(x)), x]
        cubes = [np.square(beyond := (x - knot).clip(0)) * beyond for knot in knots]
        for knot, cube in zip(knots[:-2], cubes, strict=False):
            share = (knots[-1] - knot) / (knots[-1] - knots[-2])
            terms.append(cube - share * cubes[-2] + (share - 1) * cubes[-1])
        return np.array(terms)


class SplineFit(NamedTuple):
    spline: Spline
    coefficients: Floats
    covariance: Floats


def fit_spline(log_odds: Tally) -> SplineFit | None:
    """Fits the outcome on a spline of the log-odds. None if the fit fails.

    The knots are the 5, 35, 65 and 95% quantiles, or as many of them as ties leave.
    """
    if not log_odds.pairs or not classes_overlap(log_odds):
        return None
    quantiles = log_odds.quantiles(20)
    # A curve can have no more terms than there are distinct scores.
    knots = np.unique(quantiles[[1, 7, 13, 19]])[: len(log_odds)]
    width = (knots[-1] - knots[0]) or (quantiles[-1] - quantiles[0])
    spline = Spline(knots, float(quantiles[10]), float(width))
    start = np.zeros(max(len(knots), 2))
    start[0] = np.log(log_odds.total_positives / log_odds.total_negatives)
    if log_odds.condensed is not log_odds and (rough := _fit(log_odds.condensed, spline, start)):
        start = rough.coefficients
    return _fit(log_odds, spline, start)


def _fit(tally: Tally, spline: Spline, start: Floats) -> SplineFit | None:
    def step_from(coefficients: Floats) -> Step:
        _, score, information = _sums(tally, spline, coefficients)
        is_finite = np.isfinite(information).all()
        if not (is_finite and np.linalg.eigvalsh(information)[0] >= _LEAST_INFORMATION):
            return Step(np.full(len(score), np.inf), score, is_last=False)
        change = np.linalg.solve(information, score)
        return Step(change, score, change @ score < _CONVERGED**2, information)

    outline = spline.basis(np.append(tally.scores[[0, -1]], spline.knots))
    found = newton(
        start,
        step_from,
        deviance=lambda coefficients: _sums(tally, spline, coefficients)[0],
        reach=lambda coefficients: float(np.abs(coefficients @ outline).max()),
    )
    if found is None:
        return None
    coefficients, step = found
    return SplineFit(spline, coefficients + step.change, np.linalg.inv(step.information))


def _sums(tally: Tally, spline: Spline, coefficients: Floats) -> list[Any]:
    """Half the deviance, its downhill gradient and the information, in units of rows."""

    def sums(c: Chunk) -> list[Any]:
        with np.errstate(invalid="ignore"):
            basis = spline.basis(c.score)
            log_odds = coefficients @ basis
            fitted = expit(log_odds)
            expected = c.size * fitted
            deviance = c.size @ np.logaddexp(0, log_odds) - c.positives @ log_odds
            information = (basis * (expected * (1 - fitted))) @ basis.T
            return [deviance, basis @ (c.positives - expected), information]

    return [sum(parts) / tally.unit for parts in zip(*tally.map(sums), strict=True)]
