"""The rows as the search sees them: each in a bin of log-odds, with the mass its design gives."""

from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.predictions import Floats, Integers, Mask, Predictions
from calibcli.stats.designs.censoring import Censoring
from calibcli.stats.lines import Histogram, unit_terms
from calibcli.stats.scales import to_log_odds

# Keeps scores of 0 and 1 in the search, where the worst errors may be.
_FURTHEST_LOG_ODDS = 15
# Rounding moves no log-odds by more than 0.015, and a fit costs the same for any number of rows.
_BINS = 1024


class Sample(Struct, frozen=True, eq=False, dict=True):
    rows: Predictions
    horizon: float | None
    # The log-odds of each bin, standardised.
    x: Floats
    # Each row's bin, plus the number of bins for an event.
    cells: Integers
    # The line that leaves the scores as they are.
    ideal: Floats

    @classmethod
    def of(cls, rows: Predictions, horizon: float | None) -> "Sample":
        assert rows.scale is not None
        log_odds = to_log_odds(rows.scores, rows.scale)
        log_odds = log_odds.clip(-_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
        low = log_odds.min()
        width = (log_odds.max() - low) / (_BINS - 1) or 1.0
        bins = np.rint((log_odds - low) / width).astype(np.int64)
        centre, spread = bins.mean(), max(bins.std(), 1.0)
        x = (np.arange(_BINS) - centre) / spread
        events = rows.labels if horizon is None else Censoring(rows, horizon).events
        if rows.weights is not None:
            rows = replace(rows, weights=rows.weights / rows.weights.mean())
        ideal = np.array([low + width * centre, width * spread])
        return cls(rows, horizon, x, bins + _BINS * events, ideal)

    def take(self, chosen: Mask) -> "Sample":
        """These rows, with their own chance of being censored."""
        rows = np.flatnonzero(chosen)
        return replace(self, rows=self.rows.subgroup(rows), cells=self.cells[rows])

    @property
    def equal(self) -> bool:
        """Whether every row that a count stands for has the same weight."""
        return self.rows.weights is None and self.horizon is None

    @property
    def _is_plain(self) -> bool:
        """Whether every row has a mass of 1."""
        return self.equal and self.rows.counts is None

    @cached_property
    def copies(self) -> Floats:
        counts = self.rows.counts
        return np.ones(len(self.cells)) if counts is None else counts.astype(np.float64)

    @cached_property
    def _sampled_mass(self) -> Floats:
        return self.copies if self.rows.weights is None else self.copies * self.rows.weights

    @cached_property
    def _censoring(self) -> Censoring | None:
        return None if self.horizon is None else Censoring(self.rows, self.horizon)

    @property
    def reaches_horizon(self) -> bool:
        return self._censoring is None or self._censoring.leaves_someone(self._sampled_mass)

    @cached_property
    def mass(self) -> Floats:
        mass = self._sampled_mass
        return mass if self._censoring is None else mass * self._censoring.weights(mass)

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram(self.x, self._by_cell(self.cells, None if self._is_plain else self.mass))

    def masses_of(self, chosen: Mask) -> Floats:
        """Of these rows, by cell."""
        rows = np.flatnonzero(chosen)
        return self._by_cell(self.cells[rows], None if self._is_plain else self.mass[rows])

    def weighed(self, by_cell: Floats) -> Floats:
        """For each row, the value of its cell times its mass."""
        return by_cell.take(self.cells) if self._is_plain else by_cell.take(self.cells) * self.mass

    def split(self, inside: Mask) -> tuple[Histogram, Histogram] | None:
        """Of these rows and of the rest; None if the risk of either by the horizon is unknown."""
        if self.horizon is None:
            masses = self.masses_of(inside)
            rest = (self.histogram.masses - masses).clip(0)
            return Histogram(self.x, masses), Histogram(self.x, rest)
        # Recent rows are followed for less long, which shared weights would mistake for a fault.
        own, others = self.take(inside), self.take(~inside)
        if not (own.reaches_horizon and others.reaches_horizon):
            return None
        return own.histogram, others.histogram

    def noise(self, line: Floats) -> Floats | None:
        """Each row's share of the variance of the summed residuals, if rows are independent.

        A weight may depend on the outcome, so the row is taken to weigh, in either class, the same
        multiple of what is usual for that class. None for equal rows: it is their variance.
        """
        if self.equal:
            return None
        *_, risk, safety = unit_terms(self.x, line)
        variance: Floats = risk * safety
        squares = self.mass**2 / self.copies
        of_class = self._by_cell(self.cells, squares).reshape(2, -1).sum(axis=1)
        class_mass = self.histogram.masses.reshape(2, -1).sum(axis=1)
        usual = np.divide(of_class, class_mass, out=np.ones(2), where=of_class > 0)
        per_square = variance * (risk * usual[0] + safety * usual[1]) / usual.repeat(_BINS)
        noise: Floats = squares * per_square.take(self.cells)
        return noise

    @staticmethod
    def _by_cell(cells: Integers, amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, 2 * _BINS).astype(np.float64, copy=False)
