"""Independent, equal rows. They get the classical intervals, and from the tally alone."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from calibcli.base.notes import Note
from calibcli.stats.bootstrap import Generator, cell_sampler
from calibcli.stats.cases import Floats, Integers
from calibcli.stats.designs.base import Design, Resampler, may_overflow, trials_behind
from calibcli.stats.first_use import OnFirstUse, remembered
from calibcli.stats.influence import (
    ByRow,
    FittedRates,
    InfluenceAt,
    Rate,
    Smooth,
    Statistic,
    Stepwise,
    influence_se,
)
from calibcli.stats.intervals import Estimate, Spread, wilson
from calibcli.stats.measurement import Measurement
from calibcli.stats.sorting import rank_rows
from calibcli.stats.tally import Chunk, Tally

_ONE_ROW = Note("single_row", "One row gives no standard errors.")


class Independent(Design):
    @OnFirstUse
    def tally(self) -> Tally:
        cases = self.cases
        if self.sampling.count is None:
            return Tally.from_rows(labels=cases.labels, scores=cases.scores, scale=cases.scale)
        scores, cells = self._ranked
        masses = np.bincount(cells, self.copies, 2 * len(scores)).astype(np.int64)
        return Tally(scores, masses[len(scores) :], masses[: len(scores)], cases.scale)

    @cached_property
    def _ranked(self) -> tuple[Floats, Integers]:
        """The distinct scores, and each row's cell: its entry, among the events if it is one."""
        scores, entries = rank_rows(self.cases.scores)
        return scores, entries + len(scores) * self.cases.labels

    @property
    def _cells(self) -> Integers:
        return self._ranked[1]

    def facts(self) -> Measurement:
        tally = self.tally
        values = {
            "n": tally.total,
            "positives": tally.total_positives,
            "negatives": tally.total_negatives,
        }
        return Measurement(values, [_ONE_ROW] if tally.total == 1 else [])

    def _spread(self, statistic: Statistic) -> Spread | None:
        if statistic.classical.se is not None:
            return Spread(statistic.classical.se)
        influence = statistic.influence
        if isinstance(influence, Stepwise):
            events, others = self._stepwise_squares(influence, statistic)
        elif isinstance(influence, ByRow):
            events, others = self._squares_of_rows(self._whole_influence(statistic), statistic)
        else:
            tally = self.tally.condensed if isinstance(influence, Smooth) else self.tally
            events, others = tally.add_up(partial(_squared_influence, influence, statistic))
        if statistic.shape != "ratio" and not isinstance(statistic.shape, Rate):
            return self._sample_spread(events, others, by_class=statistic.classical.by_class)
        # Rates and ratios keep their binomial and Poisson errors, which divide by n, not n - 1.
        has_spread = statistic.shape != "ratio" or self.tally.total > 1
        return Spread(math.sqrt(events + others)) if has_spread else None

    def _stepwise_squares(
        self, steps: Stepwise, statistic: Statistic | None = None
    ) -> tuple[float, float]:
        masses = self._masses_between(*steps.edges)
        either = [0.0] * len(masses)
        if statistic and statistic.by_population:
            either = statistic.by_population(np.array([-np.inf, *steps.edges])).tolist()
        events = others = 0.0
        for step, (positives, negatives) in enumerate(masses):
            event, other = steps.event[step] + either[step], steps.other[step] + either[step]
            events += positives * event * event
            others += negatives * other * other
        return events, others

    @remembered
    def _masses_between(self, *edges: float) -> list[tuple[int, int]]:
        """The events and non-events of each step."""
        cuts = [0, *self.tally.scores.searchsorted(edges).tolist(), len(self.tally)]
        above = pairwise(map(self.tally.above, cuts))
        return [(here[0] - on[0], here[1] - on[1]) for here, on in above]

    def _sample_spread(self, events: float, others: float, *, by_class: bool) -> Spread | None:
        """The standard error, from the sum of squared influence in each class."""
        m, n = self.tally.total_positives, self.tally.total_negatives
        if by_class:
            return Spread(math.sqrt(events * m / (m - 1) + others * n / (n - 1)))
        se = influence_se(events + others, m + n)
        return None if se is None else Spread(se)

    def _paired_spread(self, own: Statistic, baseline: Self, its: Statistic) -> Spread | None:
        ours, theirs = self._whole_influence(own), baseline._whole_influence(its)
        squares = self._squares_of_rows(lambda rows: ours(rows) - theirs(rows), own)
        return self._sample_spread(*squares, by_class=own.classical.by_class)

    def _squares_of_rows(
        self, influence: Callable[[slice], Floats], of: Statistic
    ) -> tuple[float, float]:
        """The sums of squared influence among the events and among the others.

        Unless the statistic varies by class, all rows count as others.
        """
        counts, by_class = self.sampling.count, of.classical.by_class

        def sums(rows: slice) -> tuple[float, float]:
            squares = np.square(influence(rows))
            if counts is not None:
                squares *= counts[rows]
            return float(squares @ self.events[rows]) if by_class else 0.0, float(squares.sum())

        events, both = map(sum, zip(*self._map_rows(sums), strict=True))
        return events, max(both - events, 0.0)

    def derivatives(self, statistic: Statistic) -> Floats:
        influence, counts = self._whole_influence(statistic)(slice(None)), self.sampling.count
        return influence if counts is None else influence * counts

    def spread_of(self, derivatives: Floats) -> Spread | None:
        squares = float(derivatives @ self.by_unit(derivatives))
        return self._sample_spread(0, squares, by_class=False)

    def _whole_influence(self, statistic: Statistic) -> Callable[[slice], Floats]:
        influence = self._influence_of_rows(statistic)
        if (by_population := statistic.by_population) is None:
            return influence
        return lambda rows: influence(rows) + by_population(self.cases.scores[rows])

    def _log_odds_spreads(self, rates: FittedRates) -> list[Spread | None]:
        variances = ((rates.basis @ rates.classical_covariance) * rates.basis).sum(axis=1)
        return [Spread(se) for se in np.sqrt(variances.clip(0)).tolist()]

    def _rate(self, value: float, spread: Spread, rate: Rate) -> Estimate:
        trials = trials_behind(value, spread) or sum(self._stepwise_squares(rate.trials))
        return wilson(value, trials, spread)

    def resampler(self, *paired: Self) -> Resampler:
        if paired:
            return self._paired_resampler(*paired)
        sizes = np.concatenate([self.tally.negatives, self.tally.positives]).astype(np.int64)
        filled = np.flatnonzero(sizes)
        draw = cell_sampler(sizes[filled], filled, len(sizes))
        return lambda rng: [self.tally.with_masses(draw(rng))]

    def _paired_resampler(self, other: Self) -> Resampler:
        # Rows alike in both models form one cell; sorted cells make the row order irrelevant.
        width = 2 * len(other.tally)
        keys, index = np.unique(self._cells * width + other._cells, return_inverse=True)
        sizes = np.bincount(index, self.sampling.count).astype(np.int64)
        draw = cell_sampler(sizes, np.arange(len(keys)), len(keys))
        sides = list(zip((self.tally, other.tally), divmod(keys, width), strict=True))

        def resample(rng: Generator) -> list[Tally]:
            times = draw(rng)
            return [
                tally.with_masses(np.bincount(cells, times, 2 * len(tally)).astype(np.int64))
                for tally, cells in sides
            ]

        return resample


@may_overflow
def _squared_influence(influence: InfluenceAt, statistic: Statistic, chunk: Chunk) -> list[Any]:
    event, other = influence(chunk)
    if statistic.by_population:
        either = statistic.by_population(chunk.score)
        event, other = event + either, other + either
    return [chunk.positives @ (event * event), chunk.negatives @ (other * other)]
