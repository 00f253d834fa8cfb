"""Follow-up times reduced to weighted binary rows, by the inverse chance of being uncensored.

Source: Blanche, Dartigues and Jacqmin-Gadda (2013), Statistics in Medicine 32.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask
from calibcli.stats.sorting import Counts


class _AtRisk(NamedTuple):
    """At each censoring time: the mass that is censored then, and the mass followed for longer."""

    censored: Floats
    staying: Floats


class Censoring:
    """Who is an event by the horizon, who was lost before it, and who stands in for those.

    >>> from calibcli.stats.cases import Question, Sampling
    >>> cases = BinaryCases(
    ...     model="", source="", scale=None, scores=np.zeros(3), question=Question(horizon=5),
    ...     labels=np.array([False, True, False]), sampling=Sampling(follow_up=np.array([1, 2, 9])))
    >>> Censoring(cases).weights(np.ones(3)).tolist()
    [0.0, 1.5, 1.5]
    """

    def __init__(self, cases: BinaryCases, groups: Counts | None = None) -> None:
        """Estimates G, the chance of being uncensored, within each of the `groups`."""
        times, horizon = cases.sampling.follow_up, cases.question.horizon
        assert times is not None
        assert horizon is not None
        ended = cases.labels if cases.competing is None else cases.labels | cases.competing
        self.events = cases.labels & (times <= horizon)
        self.censored = ~ended & (times < horizon)
        members: list[slice | Integers] = [slice(None)]
        if groups is not None:
            parts = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum())
            members = [rows for rows in parts if len(rows)]
        self._curves = [(rows, _KaplanMeier(times[rows], self.censored[rows])) for rows in members]

    def leaves_someone(self, mass: Counts) -> bool:
        return all(curve.leaves_someone(mass[rows]) for rows, curve in self._curves)

    def weights(self, mass: Counts) -> Floats:
        return self._in_each(_KaplanMeier.weights, mass)

    def effect(self, mass: Counts, direct: Floats) -> Floats:
        return self._in_each(_KaplanMeier.effect, mass, direct)

    def score_residuals(self, mass: Counts, covariate: Floats) -> Floats:
        return self._in_each(_KaplanMeier.score_residuals, mass, covariate)

    def _in_each(self, method: Callable[..., Floats], *columns: Counts) -> Floats:
        found = np.empty(len(self.censored))
        for rows, curve in self._curves:
            found[rows] = method(curve, *(column[rows] for column in columns))
        return found


class _KaplanMeier:
    """The Kaplan-Meier curve of the censoring in one group."""

    def __init__(self, times: Floats, censored: Mask) -> None:
        self.censored, censoring_times = censored, np.unique(times[censored])
        self._times = len(censoring_times)
        # The censoring times that each row outlasts. At a tie, events come first.
        self._outlasted = censoring_times.searchsorted(times)
        self._censored_at = self._outlasted[censored]

    def leaves_someone(self, mass: Counts) -> bool:
        """Whether any row outlasts the last censoring, to stand in for those lost by then."""
        at_risk = self._at_risk(mass)
        return not (at_risk.censored[at_risk.staying == 0] > 0).any()

    def weights(self, mass: Counts) -> Floats:
        """1 / G, where G is the Kaplan-Meier chance of being uncensored just before a row ends."""
        censored, staying = self._at_risk(mass)
        growth = 1 + np.divide(censored, staying, out=np.zeros(self._times), where=staying > 0)
        weights: Floats = np.append(1.0, growth.cumprod()).take(self._outlasted)
        weights[self.censored] = 0
        return weights

    def effect(self, mass: Counts, direct: Floats) -> Floats:
        """How a statistic moves with the log of each row's mass, by way of everyone's G.

        `direct` is how it moves with the log of each row's weighted mass.
        """
        censored, staying = self._at_risk(mass)
        # Each censoring time multiplies the weights of all who outlast it by at risk / staying.
        moved = self._beyond_each_time(direct)
        of_censored = moved / (censored + staying)
        of_staying = of_censored - moved / staying
        effect: Floats = np.append(0.0, of_staying.cumsum()).take(self._outlasted)
        effect[self.censored] += of_censored.take(self._censored_at)
        return effect * mass

    def score_residuals(self, mass: Counts, covariate: Floats) -> Floats:
        """Cox's score residuals, if the hazard of censoring does not depend on the covariate."""
        censored, staying = self._at_risk(mass)
        mean = sum(self._at_risk(mass * covariate)) / (censored + staying)
        hazard = censored / (censored + staying)
        at_risk_for = self._outlasted + self.censored
        total, centre = (np.append(0, one.cumsum())[at_risk_for] for one in (hazard, hazard * mean))
        residuals: Floats = centre - covariate * total
        residuals[self.censored] += covariate[self.censored] - mean[self._censored_at]
        return residuals

    def _at_risk(self, mass: Counts) -> _AtRisk:
        censored = np.bincount(self._censored_at, mass[self.censored], self._times)
        return _AtRisk(censored.astype(np.float64), self._beyond_each_time(mass))

    def _beyond_each_time(self, amounts: Counts) -> Floats:
        sums: Floats = np.bincount(self._outlasted, amounts, self._times + 1)[:0:-1].cumsum()[::-1]
        return sums
