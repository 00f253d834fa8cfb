"""What every design can do, and the step from a variance to an interval that all share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.stats.bootstrap import Generator
from calibcli.stats.cases import BinaryCases, Floats, Integers
from calibcli.stats.chunk import Chunk
from calibcli.stats.designs.parts import InWhole, Units, spread_of_sum
from calibcli.stats.influence import ByRow, FittedRates, Rate, Smooth, Statistic, Stepwise
from calibcli.stats.intervals import (
    NO_WIDTH,
    Estimate,
    Spread,
    from_log_odds,
    on_log_scale,
    symmetric,
)
from calibcli.stats.measurement import Measurement
from calibcli.stats.sorting import CHUNK, THREADS_FROM, Counts
from calibcli.stats.tally import Tally

T = TypeVar("T")
# An error that overflows is undefined, which needs no warning.
may_overflow = np.errstate(over="ignore", invalid="ignore")
Resampler = Callable[[Generator], list[Tally]]


def trials_behind(rate: float, spread: Spread) -> float | None:
    """The independent rows that would give this error. None if the rows show no variation."""
    varies = 0 < rate < 1 and spread.se > NO_WIDTH * rate
    return rate * (1 - rate) / spread.se**2 if varies else None


class Design(ABC):
    """One model's rows, and how they were drawn."""

    # Why nothing can be estimated from these rows, if that is so.
    obstacle: Note | None = None
    # If the rows are a group whose statistics may rest on all rows too.
    part: InWhole | None = None

    def __init__(self, cases: BinaryCases) -> None:
        self.cases, self.sampling = cases, cases.sampling
        # Whether each row is an event, by the horizon if there is one.
        self.events = cases.labels
        self._spreads: dict[tuple[object, ...], Spread | None] = {}

    @property
    def has_several_units(self) -> bool:
        return True

    @cached_property
    def copies(self) -> Counts:
        """How many rows each row stands for: its count, or 1."""
        counts = self.sampling.count
        return np.ones(len(self.events), np.int64) if counts is None else counts

    @property
    def mass(self) -> Counts:
        """What each row adds to the tally."""
        return self.copies

    def by_unit(self, by_row: Floats) -> Counts:
        """Sums values of rows for each independent unit. The copies of a row share one entry."""
        return by_row if self.sampling.count is None else by_row / self.sampling.count

    @property
    def copies_of_units(self) -> Counts:
        """How many units each entry of `by_unit` stands for."""
        return self.copies

    @cached_property
    def units(self) -> Units:
        copies = self.copies_of_units
        return Units(None, copies, np.zeros(len(copies), np.int64), np.array([copies.sum()], float))

    def bounded_df(self, df: float) -> float:
        """These degrees of freedom, kept within what the design allows."""
        return df

    @property
    @abstractmethod
    def tally(self) -> Tally:
        """The tally from which the metrics are computed."""

    @property
    @abstractmethod
    def _cells(self) -> Integers:
        """Each row's cell: its entry, plus the number of entries for an event; last if unknown."""

    @abstractmethod
    def facts(self) -> Measurement:
        """The numbers of rows and clusters, with remarks on the design."""

    @abstractmethod
    def resampler(self, *paired: Self) -> Resampler:
        """Draws a tally of this model, then one of each paired model from the same rows."""

    @abstractmethod
    def derivatives(self, statistic: Statistic) -> Floats:
        """For each row, the derivative of the statistic by the log of the row's weight."""

    @abstractmethod
    def spread_of(self, derivatives: Floats) -> Spread | None:
        """The error of whatever has these derivatives."""

    @abstractmethod
    def _spread(self, statistic: Statistic) -> Spread | None: ...

    @abstractmethod
    def _paired_spread(self, own: Statistic, baseline: Self, its: Statistic) -> Spread | None: ...

    @abstractmethod
    def _log_odds_spreads(self, rates: FittedRates) -> list[Spread | None]: ...

    @abstractmethod
    def _rate(self, value: float, spread: Spread, rate: Rate) -> Estimate: ...

    def estimate(self, statistic: Statistic) -> Estimate:
        value = statistic.value
        if statistic.moved_by:
            spread = spread_of_sum([(1, self, statistic)])
        else:
            spread = self._shared(self._spread, statistic)
        if spread is None:
            return Estimate(value)
        if isinstance(statistic.shape, Rate):
            return self._rate(value, spread, statistic.shape)
        if statistic.shape == "ratio":
            return on_log_scale(value, spread)
        return symmetric(value, spread, statistic.within)

    def band(self, rates: FittedRates) -> list[Estimate]:
        """Each rate, with an interval that is symmetric in its log-odds."""
        log_odds = rates.basis @ [coefficient.value for coefficient in rates.coefficients]
        return list(map(from_log_odds, log_odds.tolist(), self._log_odds_spreads(rates)))

    def paired_spread(self, own: Statistic, baseline: Self, its: Statistic) -> Spread | None:
        """The error of a statistic minus the baseline's on the same rows."""
        assert own.factor == its.factor
        if own.moved_by or its.moved_by:
            return spread_of_sum([(1, self, own), (-1, baseline, its)])
        return self._shared(lambda _: self._paired_spread(own, baseline, its), own, its.influence)

    def _shared(
        self, compute: Callable[[Statistic], Spread | None], statistic: Statistic, *key: object
    ) -> Spread | None:
        """The spread from `compute`, which runs once for all statistics sharing an influence."""
        if statistic.classical.by_class:
            counted = self.tally.counted
            if min(counted.total_positives, counted.total_negatives) < 2:
                return None
        key = statistic.influence, statistic.by_population, *key
        if key not in self._spreads:
            self._spreads[key] = compute(statistic)
        spread = self._spreads[key]
        if spread is None or not math.isfinite(spread.se):
            return None
        factor = abs(statistic.factor)
        return spread if factor == 1 else Spread(spread.se * factor, spread.df)

    def _influence_of_rows(self, statistic: Statistic) -> Callable[[slice], Floats]:
        """A function that gives the influence of any stretch of the rows.

        It leaves out `by_population`, and may run in a thread.
        """
        influence, scores, events = statistic.influence, self.cases.scores, self.events
        if isinstance(influence, ByRow):
            return influence.values.__getitem__
        if isinstance(influence, Stepwise):
            return lambda rows: influence.of_rows(scores[rows], events[rows])
        if isinstance(influence, Smooth):
            tally = self.tally
            return lambda rows: np.where(events[rows], *influence(tally.forms(scores[rows])))
        size = len(self.tally)
        by_cell, cells = np.zeros(2 * size + 1), self._cells
        others, of_events = by_cell[:size], by_cell[size:]

        @may_overflow
        def fill(chunk: Chunk) -> None:
            of_events[chunk.entries], others[chunk.entries] = influence(chunk)

        self.tally.map(fill)
        return lambda rows: by_cell.take(cells[rows])

    def _map_rows(self, function: Callable[[slice], T]) -> list[T]:
        """Applies `function` to each cache-sized stretch of the rows."""

        @may_overflow
        def on_rows(start: int) -> T:
            return function(slice(start, start + CHUNK))

        starts = range(0, len(self.cases.scores), CHUNK)
        return list(thread_map(on_rows, starts, least=THREADS_FROM))
