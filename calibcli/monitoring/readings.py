"""What some rows show, set against the reference: values for people, and readings for the tests.

A reading's variance is what the reference implies for so many rows. The period's own would be
no guide where it has an event or two.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.cases import BinaryCases, Floats, Integers
from calibcli.metrics.ranking import concordance
from calibcli.metrics.thresholds import Cut, Threshold, find_cut
from calibcli.stats.chunk import ScoreForms
from calibcli.stats.designs import Design, design_of
from calibcli.stats.influence import Influence, Smooth, Statistic
from calibcli.stats.logistic import LineFit, LineFitter
from calibcli.stats.scales import expit
from calibcli.stats.tally import Chunk, Tally

_RANKS = 200
_SIDES: tuple[Literal["left"], Literal["right"]] = "left", "right"
# A score's place among the reference's, from 0 to 1, and how far that is from the middle.
_PLACES = np.linspace(0, 1, 2 * (_RANKS + 1) + 1)
_OF_RANKS = {"position": _PLACES, "spread": np.abs(_PLACES - 0.5)}
# The usual floor under a bin's share, without which an empty bin would make PSI infinite.
_LEAST_SHARE = 1e-4
_FEWEST_OF_A_CLASS = 10
# Squared log-odds. Scores that vary less say nothing about a slope.
_NO_SPREAD = 1e-9


class Reading(NamedTuple):
    """`variance` is that on independent, equal rows."""

    statistic: Statistic
    variance: float
    design: Design


class Sample:
    """Rows of one group in some periods. `labelled` is None if none is to be judged on outcomes."""

    def __init__(self, cases: BinaryCases, *, settled: bool) -> None:
        # A period of percentages must not cost the others their calibration.
        if cases.scale is None and 0 <= cases.scores.min() <= cases.scores.max() <= 1:
            cases = replace(cases, scale="probability")
        self.scored = design_of(cases)
        self.labelled: Design | None = None
        if settled and (cases.known is None or cases.known.all()):
            self.labelled = self.scored
        elif settled and cases.known is not None and cases.known.any():
            self.labelled = design_of(cases.subgroup(cases.known))

    @cached_property
    def auc(self) -> Statistic | None:
        return concordance(self.labelled.tally).statistics().get("auc") if self.labelled else None

    @cached_property
    def line(self) -> LineFit | None:
        tally = self.labelled.tally if self.labelled else None
        return LineFitter(tally).fit(free_slope=True) if tally and tally.scale else None

    def values(self) -> dict[str, float | None]:
        tally, ratio = self.scored.tally, None
        mean = _mean(tally, _shown)
        if self.labelled and tally.scale:
            known = self.labelled.tally
            expected = mean if known is tally else _mean(known, _shown)
            ratio = known.total_positives / known.total / expected if expected else None
        return {
            "mean_score": mean,
            "auc": self.auc.value if self.auc else None,
            "oe_ratio": ratio,
            "cal_slope": self.line.slope if self.line else None,
        }

    def outline(self) -> dict[str, float | None]:
        """The scores are tested by their ranks, which the mean may not follow."""
        tally = self.scored.tally
        mean, median = _mean(tally, _shown), _shown(tally.forms(tally.quantiles(2)))[1]
        sd = math.sqrt(_mean(tally, lambda c: (_shown(c) - mean) ** 2))
        return {"median_score": float(median), "score_sd": sd}


def _shown(scores: ScoreForms) -> Floats:
    return scores.probability if scores.scale else scores.score


def _mean(tally: Tally, term: Callable[[ScoreForms], Floats]) -> float:
    return float(tally.add_up(lambda c: [c.size @ term(c)])[0] / tally.total)


class Reference:
    """What is normal for one group."""

    def __init__(self, scored: Sample, settled: Sample | None, threshold: Threshold) -> None:
        tally = scored.scored.tally
        self._edges, self._deciles = tally.quantiles(_RANKS), np.unique(tally.quantiles(10)[1:-1])
        self._shares = self._by_decile(tally)
        self._variances = {
            name: _variance(self._by_place(tally), steps) for name, steps in _OF_RANKS.items()
        }
        known = settled.labelled.tally if settled and settled.labelled else None
        counted = known.counted if known else None
        if counted and min(counted.total_positives, counted.total_negatives) < _FEWEST_OF_A_CLASS:
            known = None
        self.auc, self._line = (settled.auc, settled.line) if settled and known else (None, None)
        if known and self.auc:
            self._placements = _placement_variances(known, self.auc)
        of_cut = known if _needs_labels(threshold) else tally
        self._cut = find_cut(of_cut, threshold) if of_cut and threshold is not None else None

    def _half_step(self, scores: Floats) -> Integers:
        """Twice the number of the reference's edges below each, an equal one counting half."""
        return self._edges.searchsorted(scores) + self._edges.searchsorted(scores, side="right")

    def _by_place(self, tally: Tally) -> Floats:
        """The share of the mass at each half step."""
        cuts = np.sort([tally.scores.searchsorted(self._edges, side) for side in _SIDES], None)
        below = np.append(0, np.add(tally.positives, tally.negatives, dtype=float).cumsum())
        return np.asarray(np.diff(below[cuts], prepend=0, append=below[-1]) / below[-1])

    def _by_decile(self, tally: Tally) -> Floats:
        cuts = tally.scores.searchsorted(self._deciles, side="right").tolist()
        above = [tally.total, *(sum(tally.above(cut)) for cut in cuts), 0]
        return np.asarray((-np.diff(above) / tally.total).clip(_LEAST_SHARE))

    def _risks(self, scores: ScoreForms) -> tuple[Floats, Floats]:
        """As recalibrated on the reference, with the log-odds about the pivot of that line."""
        assert self._line is not None
        log_odds = scores.log_odds.clip(-40, 40)
        risks = expit(self._line.intercept + self._line.slope * log_odds)
        return risks, log_odds - self._line.pivot

    def values(self, sample: Sample) -> dict[str, float | None]:
        tally = sample.scored.tally
        shares = self._by_decile(tally)
        psi = float((shares - self._shares) @ np.log(shares / self._shares))
        expected = self._expected_auc(tally) if self._line and tally.scale else None
        flagged = None
        if isinstance(self._cut, Cut):
            flagged = sum(tally.above(tally.first_at(self._cut.threshold))) / tally.total
        return sample.values() | {"psi": psi, "expected_auc": expected, "flagged": flagged}

    def _expected_auc(self, tally: Tally) -> float | None:
        def masses(c: Chunk) -> Floats:
            events = c.size * self._risks(c)[0]
            return np.array([events, c.size - events])

        events, others = np.hstack(tally.map(masses))
        pairs = events.sum() * others.sum()
        return float(events @ (others.cumsum() - others / 2) / pairs) if pairs > 0 else None

    def readings(self, sample: Sample) -> dict[str, Reading]:
        shares = self._by_place(sample.scored.tally)
        found = {name: self._of_scores(sample.scored, name, shares) for name in _OF_RANKS}
        if sample.labelled and self._line and sample.labelled.tally.scale:
            found |= self._of_calibration(sample.labelled)
        if sample.labelled and sample.auc and self.auc:
            counted, auc = sample.labelled.tally.counted, self.auc.value
            m, n = counted.total_positives, counted.total_negatives
            squares = (
                (n - 1) * self._placements[0] + (m - 1) * self._placements[1] + auc * (1 - auc)
            )
            found["auc"] = Reading(sample.auc, squares / (m * n), sample.labelled)
        return found

    def _of_scores(self, design: Design, name: str, shares: Floats) -> Reading:
        tally, steps = design.tally, _OF_RANKS[name]
        mean = float(shares @ steps)

        def influence(c: ScoreForms) -> Influence:
            either = (steps[self._half_step(c.score)] - mean) / tally.total
            return Influence(either, either)

        variance = self._variances[name] / tally.counted.total
        return Reading(Statistic(mean, Smooth(influence)), variance, design)

    def _of_calibration(self, design: Design) -> dict[str, Reading]:
        """How far one step of Fisher scoring moves the reference's intercept, and its slope."""

        def sums(c: Chunk) -> list[Any]:
            risks, x = self._risks(c)
            residuals, weights = c.positives - c.size * risks, c.size * risks * (1 - risks)
            return [residuals.sum(), residuals @ x, weights.sum(), weights @ x, weights @ (x * x)]

        tally = design.tally
        excess, tilt, weight, weight_x, weight_xx = tally.add_up(sums)
        if not weight > 0:
            return {}
        centre = weight_x / weight

        def reading(
            score: float, information: float, leverage: Callable[[Floats], Floats]
        ) -> Reading:
            def influence(c: ScoreForms) -> Influence:
                risks, x = self._risks(c)
                return Influence(*((y - risks) * leverage(x) / information for y in (1, 0)))

            statistic = Statistic(score / information, Smooth(influence))
            return Reading(statistic, tally.total / tally.counted.total / information, design)

        found = {"level": reading(excess, weight, np.ones_like)}
        if (information := weight_xx - centre * weight_x) > _NO_SPREAD * weight:
            found["slope"] = reading(tilt - centre * excess, information, lambda x: x - centre)
        return found


def _needs_labels(threshold: Threshold) -> bool:
    return isinstance(threshold, str) and not threshold.startswith(("top=", "cost="))


def _variance(shares: Floats, values: Floats) -> float:
    return float(shares @ (values - shares @ values) ** 2)


def _placement_variances(tally: Tally, auc: Statistic) -> list[float]:
    """DeLong's, of events and of non-events."""

    def squares(c: Chunk) -> list[float]:
        assert callable(auc.influence)
        event, other = auc.influence(c)
        return [
            c.positives @ event**2 * tally.total_positives,
            c.negatives @ other**2 * tally.total_negatives,
        ]

    return tally.add_up(squares)
