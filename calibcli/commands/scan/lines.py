"""Calibration lines of parts of the rows: fitting one to a histogram, and telling two apart.

A line is an array (level, tilt) that gives the log-odds level + tilt * x. Where a function takes
`Sums`, each field may be an array, with an entry for each of many parts.
"""

from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats, Mask
from calibcli.stats.newton import Step, newton
from calibcli.stats.scales import expit

# A slight pull towards the starting line keeps a fit finite on one class, or on one score.
_PULL = 1e-3
_PULL_PER_INFORMATION = 1e-10
_CONVERGED = 1e-7


class Symmetric(NamedTuple):
    """The 2 x 2 matrix [[a, b], [b, c]].

    >>> matrix = Symmetric(2.0, 1.0, 1.0)
    >>> matrix.inverse(), matrix.form((1.0, 2.0))
    (Symmetric(a=1.0, b=-1.0, c=2.0), 10.0)
    """

    a: Floats
    b: Floats
    c: Floats

    def inverse(self) -> "Symmetric":
        determinant = self.a * self.c - self.b * self.b
        return Symmetric(self.c / determinant, -self.b / determinant, self.a / determinant)

    def scaled(self, factor: Floats) -> "Symmetric":
        return Symmetric(self.a * factor, self.b * factor, self.c * factor)

    def plus(self, other: "Symmetric") -> "Symmetric":
        return Symmetric(self.a + other.a, self.b + other.b, self.c + other.c)

    def times(self, pair: Floats) -> Floats:
        return np.array([self.a * pair[0] + self.b * pair[1], self.b * pair[0] + self.c * pair[1]])

    def form(self, pair: Floats) -> Floats:
        first, second = pair
        form: Floats = self.a * first**2 + 2 * self.b * first * second + self.c * second**2
        return form


class Sums(NamedTuple):
    """What a part of the rows adds up to at some line. Those of disjoint parts can be added."""

    residual: Floats
    residual_x: Floats
    variance: Floats
    variance_x: Floats
    variance_xx: Floats
    expected_events: Floats
    expected_others: Floats

    @property
    def information(self) -> Symmetric:
        pull = _PULL + _PULL_PER_INFORMATION * (self.variance + self.variance_xx)
        return Symmetric(self.variance + pull, self.variance_x, self.variance_xx + pull)

    @property
    def step(self) -> Floats:
        """Newton's step towards the part's own line."""
        return self.information.inverse().times(np.array([self.residual, self.residual_x]))

    def distance(self, change: Floats) -> Floats:
        """The mean square of what a change of line does to the log-odds of the part's rows."""
        information = self.information
        return information.form(change) / information.a


def unit_terms(x: Floats, line: Floats) -> Floats:
    """A row for each field of `Sums`: the term of one non-event at each x, then of one event."""
    log_odds = line[0] + line[1] * x
    risk, safety = np.tile(expit(log_odds), 2), np.tile(expit(-log_odds), 2)
    residual = np.concatenate([-risk[: len(x)], safety[len(x) :]])
    variance, x = risk * safety, np.tile(x, 2)
    return np.array([residual, residual * x, variance, variance * x, variance * x**2, risk, safety])


class Histogram(NamedTuple):
    """The mass of non-events at each x, then of events."""

    x: Floats
    masses: Floats

    def sums(self, line: Floats) -> Sums:
        return Sums(*unit_terms(self.x, line) @ self.masses)

    def deviance(self, line: Floats) -> float:
        log_odds = line[0] + line[1] * self.x
        return float(2 * self.masses @ np.logaddexp(0, np.concatenate([log_odds, -log_odds])))

    def fit(self, start: Floats) -> Floats:
        """The most likely line. Unlike that of `LineFitter`, it exists for any rows."""

        def cost(line: Floats) -> float:
            return self.deviance(line) + _PULL * float((line - start) @ (line - start))

        def step_from(line: Floats) -> Step:
            sums = self.sums(line)
            gradient = np.array([sums.residual, sums.residual_x]) - _PULL * (line - start)
            change = sums.information.inverse().times(gradient)
            return Step(change, gradient, not np.abs(change).max() > _CONVERGED)

        ends = np.array([[1, 1], self.x[[0, -1]]])
        found = newton(start, step_from, cost, lambda line: float(np.abs(line @ ends).max()))
        return start if found is None else found[0]


class Side(NamedTuple):
    """A segment or the rest. In screening, the last axis has an entry for each of many segments."""

    sums: Sums
    # The variance of the summed residuals, as a multiple of that for equal rows.
    inflation: Floats
    # From the line of all the rows to this side's own.
    change: Floats

    @property
    def covariance(self) -> Symmetric:
        """The covariance of `change` on independent rows."""
        return self.sums.information.inverse().scaled(self.inflation)


def wald(inside: Side, rest: Side) -> Floats:
    """Chi-squared on 2 degrees of freedom. With one Newton step as the change, the score test."""
    return inside.covariance.plus(rest.covariance).inverse().form(inside.change - rest.change)


def is_worse(inside: Side, rest: Side, shared_error: Floats) -> Mask:
    """Whether the scores need more correction inside. `shared_error` is that for all the rows."""

    def error(side: Side) -> Floats:
        return side.sums.distance(np.add(side.change.T, shared_error).T)

    return error(inside) > error(rest)
