"""Rows that are weighted, clustered or censored, with the variance of survey statistics.

Let u be the derivative of a statistic by the log of a row's weight, and U its sum over each of the
K units that were drawn independently. The variance is K / (K - 1) ΣU².
Source: Lumley (2010), Complex Surveys, appendix A.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.stats.bootstrap import Generator, cell_sampler
from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask
from calibcli.stats.designs.base import Design, Resampler, may_overflow, trials_behind
from calibcli.stats.designs.censoring import Censoring
from calibcli.stats.designs.parts import Units
from calibcli.stats.designs.weighing import Weighing
from calibcli.stats.influence import ByRow, FittedRates, Rate, Statistic, Stepwise
from calibcli.stats.intervals import Estimate, Spread, wilson
from calibcli.stats.measurement import Evidence, Measurement
from calibcli.stats.sorting import Counts, rank_rows
from calibcli.stats.tally import Tally

# Without clusters, one surprising row would bring the degrees of freedom near 2, and make the
# interval several times as wide as it need be. This floor leaves it at most 14% wider than normal.
_LEAST_DF_OF_ROWS = 10.0
_ONE_UNIT = Note("single_cluster", "A single cluster or row gives no intervals or tests.")
_LONE_UNIT = Note(
    "lone_unit_in_stratum",
    "A stratum has a single cluster or row. It is set against the whole, which overstates errors.",
)


class _Ranked(NamedTuple):
    """The distinct scores of the rows with a known outcome, and each row's place among them."""

    scores: Floats
    # The entry of a non-event, that plus the number of entries for an event, else the very last.
    cells: Integers


class Survey(Design):
    def __init__(self, cases: BinaryCases) -> None:
        super().__init__(cases)
        weights = self.sampling.weight
        # Before any allowance for censoring.
        self.sampled: Counts = self.copies if weights is None else self.copies * weights
        self.censoring = (
            None
            if self.sampling.follow_up is None or cases.question.horizon is None
            else Censoring(cases, self.sampling.censoring_by)
        )
        if self.censoring:
            self.events = self.censoring.events
            if not self.censoring.leaves_someone(self.sampled):
                self.obstacle = _no_one_left_note(self.sampling.censoring_by is not None)

    @property
    def has_several_units(self) -> bool:
        return self._units > 1

    @cached_property
    def _cluster_of_row(self) -> Integers | None:
        """Each row's cluster, numbered from 0 with no gaps, also within a group."""
        codes = self.sampling.cluster
        if codes is None:
            return None
        if codes.max() > 4 * len(codes):
            return np.unique(codes, return_inverse=True)[1]
        numbers: Integers = (np.bincount(codes) > 0).cumsum() - 1
        return numbers.take(codes)

    @cached_property
    def _units(self) -> int:
        """K, the number of independent units: clusters, or else rows with all their copies."""
        clusters = self._cluster_of_row
        return int(self.copies.sum() if clusters is None else clusters.max() + 1)

    @cached_property
    def _strata(self) -> tuple[Integers, Floats] | None:
        """The stratum of each entry of `by_unit`, and the units drawn in each stratum."""
        codes, drawn = self.sampling.stratum, self.cases.stratum_units
        if codes is None or drawn is None:
            return None
        present, strata = np.unique(codes, return_inverse=True)
        if self._cluster_of_row is not None:
            of_rows, strata = strata, np.empty(self._units, np.int64)
            strata[self._cluster_of_row] = of_rows
        # Under imputation the first set gave the numbers, and another may differ.
        here = np.bincount(strata, self.copies_of_units)
        return strata, np.maximum(drawn.take(present, mode="clip"), here)

    @cached_property
    def units(self) -> Units:
        copies = self.copies_of_units
        strata, drawn = self._strata or (np.zeros(len(copies), np.int64), np.array([self._units]))
        return Units(self._cluster_of_row, copies, strata, drawn.astype(float))

    def bounded_df(self, df: float) -> float:
        least = _LEAST_DF_OF_ROWS if self.sampling.cluster is None else 1.0
        return max(min(max(df, least), self._most_df), 1.0)

    @property
    def ranks(self) -> Integers:
        """The rank of each row among the distinct scores."""
        return self._everyone.cells - len(self._everyone.scores) * self.events

    def facts(self) -> Measurement:
        n, positives = int(self.copies.sum()), int(self.copies[self.events].sum())
        censored = int(self.copies[self.censoring.censored].sum()) if self.censoring else 0
        values = {"n": n, "positives": positives, "negatives": n - positives - censored}
        notes = [] if self.sampling.weight is None else [_weighted_note()]
        if self._units == 1:
            notes.append(_ONE_UNIT)
        if self._strata is not None and (self._strata[1] == 1).any():
            notes.append(_LONE_UNIT)
        values |= {"n_censored": censored, "clusters": self._units}
        return Measurement(values, notes, evidence=None if self.obstacle else self._evidence())

    def _evidence(self) -> Evidence:
        others = ~self.events & ~self.censoring.censored if self.censoring else ~self.events
        if self.cases.question.is_open_ended:
            # An event is set against every row that outlasts it, other events too.
            others = np.ones_like(others)
        of_events, of_others = self._worth(self.events), self._worth(others)
        at_worst = math.inf if self.sampling.weight is None else self._weighing.worth_at_worst()
        return Evidence(of_events, of_others, min(of_events, of_others, at_worst))

    def _worth(self, chosen: Mask) -> float:
        """Kish's effective number of the units that have such rows, each at their mean weight."""
        if not chosen.any():
            return 0.0
        copies, mass = self.copies, self.sampled * chosen
        if (clusters := self._cluster_of_row) is not None:
            sizes = np.bincount(clusters, copies * chosen)
            copies, mass = self.copies_of_units, np.bincount(clusters, mass) / sizes.clip(1)
        shares = mass / mass.sum()
        # Or 30 equal rows could be worth 29.999.
        return round(1 / float(shares @ (shares / copies)), 6)

    @cached_property
    def _everyone(self) -> _Ranked:
        scores, entries = rank_rows(self.cases.scores)
        return _Ranked(scores, entries + len(scores) * self.events)

    @cached_property
    def _known(self) -> _Ranked:
        if self.censoring is None:
            return self._everyone
        (scores, cells), known = self._everyone, ~self.censoring.censored
        entries = cells - len(scores) * self.events
        kept = np.bincount(entries[known], minlength=len(scores)) > 0
        size = int(kept.sum())
        cells = (kept.cumsum() - 1).take(entries) + size * self.events
        return _Ranked(scores[kept], np.where(known, cells, 2 * size))

    @property
    def _cells(self) -> Integers:
        return self._known.cells

    @cached_property
    def mass(self) -> Counts:
        return self._weighted(self.sampled)

    def _weighted(self, mass: Counts) -> Counts:
        return mass * self.censoring.weights(mass) if self.censoring else mass

    @cached_property
    def tally(self) -> Tally:
        tally = self._tally_of(self._known, self.mass)
        if tally.whole:
            return tally
        lightest = 1.0 if self.sampling.weight is None else float(self.sampling.weight.min())
        return replace(
            tally,
            unweighted=self._tally_of(self._known, self.copies),
            unit=max(lightest, tally.total / 2**40),
            with_unknown=self._with_unknown(self.sampled),
        )

    def _with_unknown(self, mass: Counts) -> Tally | None:
        return self._tally_of(self._everyone, mass) if self.censoring else None

    def _tally_of(self, ranked: _Ranked, mass: Counts) -> Tally:
        size = len(ranked.scores)
        masses = np.bincount(ranked.cells, mass, 2 * size).astype(mass.dtype, copy=False)
        return Tally(ranked.scores, masses[size : 2 * size], masses[:size], self.cases.scale)

    @may_overflow
    def _spread(self, statistic: Statistic) -> Spread | None:
        return self.spread_of(self.derivatives(statistic))

    @may_overflow
    def _paired_spread(self, own: Statistic, baseline: Self, its: Statistic) -> Spread | None:
        return self.spread_of(self.derivatives(own) - baseline.derivatives(its))

    def spread_of(self, derivatives: Floats) -> Spread | None:
        return self._spread_of_units(self.by_unit(derivatives))

    def _log_odds_spreads(self, rates: FittedRates) -> list[Spread | None]:
        totals = np.array([self.by_unit(self.derivatives(one)) for one in rates.coefficients])
        return [self._spread_of_units(point @ totals) for point in rates.basis]

    def derivatives(self, statistic: Statistic) -> Floats:
        if isinstance(statistic.influence, ByRow):
            return self.sampled * statistic.influence.values
        # The influence of a censored row is arbitrary, as it has no weight.
        influence, mass = self._influence_of_rows(statistic), self.mass
        derivatives = np.empty(len(mass))
        self._map_rows(lambda rows: np.multiply(influence(rows), mass[rows], derivatives[rows]))
        if self.censoring:
            derivatives += self.censoring.effect(self.sampled, derivatives)
        if statistic.by_population:
            derivatives += self.sampled * statistic.by_population(self.cases.scores)
        return derivatives

    def by_unit(self, by_row: Floats) -> Counts:
        clusters = self._cluster_of_row
        return super().by_unit(by_row) if clusters is None else np.bincount(clusters, by_row)

    @property
    def copies_of_units(self) -> Counts:
        return self.copies if self._cluster_of_row is None else np.ones(self._units, np.int64)

    def _spread_of_units(self, totals: Floats) -> Spread | None:
        """The standard error, from each unit's total U.

        Student's degrees of freedom shrink when a few units carry most of the variance.
        """
        if self._units < 2:
            return None
        if self._strata is not None:
            return self._within_strata(totals, *self._strata)
        squares, df = self._sum_of_squares(totals)
        return Spread(math.sqrt(squares * self._units / (self._units - 1)), self.bounded_df(df))

    def _within_strata(self, totals: Floats, strata: Integers, drawn: Floats) -> Spread:
        """The stratified error: the root of Σ K / (K - 1) Σ(U - mean U)².

        A unit with no rows in this group has a U of 0.
        """
        copies, is_lone = self.copies_of_units, drawn == 1
        means = np.bincount(strata, totals * copies) / drawn * ~is_lone
        inflation = drawn / np.maximum(drawn - 1, 1)
        squares, df = self._sum_of_squares((totals - means[strata]) * np.sqrt(inflation)[strata])
        absent = float((drawn - np.bincount(strata, copies)) @ (inflation * means**2))
        return Spread(math.sqrt(squares + absent), self.bounded_df(df))

    @property
    def _most_df(self) -> float:
        return (
            self._units - 1 if self._strata is None else max(float((self._strata[1] - 1).sum()), 1)
        )

    def _sum_of_squares(self, totals: Floats) -> tuple[float, float]:
        """ΣU², and its degrees of freedom: min(K - 1, (ΣU²)² / ΣU⁴)."""
        counts = self.sampling.count if self.sampling.cluster is None else None
        squares = totals * totals
        repeated = squares if counts is None else squares * counts
        total = float(repeated.sum())
        if not 0 < total < math.inf:
            return total, self._units - 1
        concentration = float((repeated / total) @ (squares / total))
        return total, min(self._units - 1, 1 / concentration)

    def _rate(self, value: float, spread: Spread, rate: Rate) -> Estimate:
        """A rate with Wilson's interval, at its effective number of trials.

        That interval allows for few hits, so the degrees of freedom must not do so again.
        """
        trials, units = trials_behind(value, spread), float(self._units)
        if self._cluster_of_row is not None:
            units = self._kish_units(rate.trials)
        heavier = (0.0, 0.0) if self.tally.whole else self._weighing.heavier_unseen(rate, value)
        spread = Spread(spread.se, self.bounded_df(units - 1))
        return wilson(value, trials or self._kish_units(rate.trials), spread, heavier)

    def _kish_units(self, trials: Stepwise) -> float:
        """What these rows are worth if those of a cluster are all alike."""
        masses = trials.of_rows(self.cases.scores, self.events) * self.mass
        squares, _ = self._sum_of_squares(self.by_unit(masses / masses.sum()))
        return 1 / squares

    @cached_property
    def _weighing(self) -> Weighing:
        squares = self.mass * (self.mass / self.copies)
        return Weighing(self.tally, self._tally_of(self._known, squares))

    def resampler(self, *paired: Self) -> Resampler:
        unit_of_row, sizes = self._units_to_draw(paired)
        draw = cell_sampler(sizes, np.arange(len(sizes)), len(sizes))
        per_draw: Counts = self.sampled
        if self.sampling.cluster is None:
            per_draw = self.sampled / self.copies

        def resample(rng: Generator) -> list[Tally]:
            mass: Counts = per_draw * draw(rng).take(unit_of_row)
            weighted = self._weighted(mass)
            return [design._resampled(mass, weighted) for design in (self, *paired)]

        return resample

    def _units_to_draw(self, paired: Sequence[Self]) -> tuple[Integers, Integers]:
        """Each row's unit and each unit's count, ordered by content so that row order is moot."""
        traits = [self.sampled, self._everyone.cells]
        if self.sampling.follow_up is not None:
            traits += [self.sampling.follow_up, self._known.cells]
        # It decides only between units that tie on the traits.
        digest = _digest([*traits, self.copies, *(other._everyone.cells for other in paired)])
        clusters = self._cluster_of_row
        if clusters is None:
            order = np.lexsort([digest, *traits])
            return order.argsort(), self.copies[order]
        sums: list[Counts] = [np.bincount(clusters, one).astype(np.float32) for one in traits]
        order = np.lexsort([np.bincount(clusters, digest), *sums])
        return order.argsort().take(clusters), np.ones(self._units, np.int64)

    def _resampled(self, mass: Counts, weighted: Counts) -> Tally:
        return replace(self._tally_of(self._known, weighted), with_unknown=self._with_unknown(mass))


def _digest(columns: Sequence[Counts]) -> Floats:
    """A hash of each row, short enough that sums of them are exact in any order."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.float64).view(np.uint64)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(36)).astype(np.float64)


def _weighted_note() -> Note:
    return Note(
        "weighted",
        "Estimates are weighted, and intervals treat the weights as sampling weights. If they "
        f"are frequencies, use {arg.count}.",
    )


def _no_one_left_note(has_groups: bool) -> Note:
    place = f"here, or in one of its {arg.censoring_by} groups," if has_groups else "here"
    return Note(
        "horizon_past_follow_up",
        f"No row {place} is followed to the horizon, so the risk by then is unknown.",
    )
