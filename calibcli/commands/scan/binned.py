"""The rows as the search sees them: each in a bin of log-odds, with the mass its design gives."""

from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from calibcli.commands.scan.lines import Histogram, unit_terms
from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask
from calibcli.stats.designs import Design, design_of
from calibcli.stats.scales import to_log_odds

# Keeps scores of 0 and 1 in the search, where the worst errors may be.
_FURTHEST_LOG_ODDS = 15
# Rounding moves no log-odds by more than 0.015, and a fit costs the same for any number of rows.
_BINS = 1024
_MOST_CELLS = 1 << 21


class Binned(Struct, frozen=True, eq=False, dict=True):
    design: Design
    # The log-odds of each bin, standardised.
    x: Floats
    # Each row's bin, plus the number of bins for an event.
    cells: Integers
    # The line that leaves the scores as they are.
    ideal: Floats

    @classmethod
    def of(cls, cases: BinaryCases) -> "Binned":
        assert cases.scale is not None
        log_odds = to_log_odds(cases.scores, cases.scale)
        log_odds = log_odds.clip(-_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
        low = log_odds.min()
        width = (log_odds.max() - low) / (_BINS - 1) or 1.0
        bins = np.rint((log_odds - low) / width).astype(np.int64)
        shares, places = np.bincount(bins, minlength=_BINS) / len(bins), np.arange(_BINS)
        centre = shares @ places
        spread = max(float(shares @ (places - centre) ** 2) ** 0.5, 1.0)
        x = (places - centre) / spread
        # The fits' slight pull is in units of rows.
        if (weights := cases.sampling.weight) is not None:
            cases = replace(
                cases, sampling=replace(cases.sampling, weight=weights / weights.mean())
            )
        design, ideal = design_of(cases), np.array([low + width * centre, width * spread])
        return cls(design, x, bins + _BINS * design.events, ideal)

    def take(self, chosen: Mask) -> "Binned":
        """These rows, with their own chance of being censored."""
        kept = np.flatnonzero(chosen)
        return replace(
            self, design=design_of(self.design.cases.subgroup(kept)), cells=self.cells[kept]
        )

    @property
    def is_censored(self) -> bool:
        return "follow_up" in self.design.sampling.departures

    @cached_property
    def _mass(self) -> Floats | None:
        """Each row's mass, or None if all are 1."""
        sampling = self.design.sampling
        is_plain = sampling.count is None and set(sampling.departures) <= {"cluster"}
        return None if is_plain else self.design.mass

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram(self.x, self._by_cell(self.cells, self._mass))

    def masses_of(self, chosen: Mask) -> Floats:
        """The mass of these rows in each cell."""
        kept = np.flatnonzero(chosen)
        return self._by_cell(self.cells[kept], None if self._mass is None else self._mass[kept])

    def by_value(self, codes: NDArray[np.uint16], values: int) -> Floats:
        """The mass of non-events, then of events, with a row for each value of a column.

        The bins are made coarser where the values are many.
        """
        halvings = max((values * _BINS // _MOST_CELLS).bit_length(), 2)
        bins = _BINS >> halvings
        cells = codes * np.int64(2 * _BINS)
        cells += self.cells
        cells >>= halvings
        masses = np.bincount(cells, self._mass, values * 2 * bins).astype(np.float64)
        return masses.reshape(values, 2, bins).swapaxes(0, 1)

    def weighed(self, by_cell: Floats) -> Floats:
        """The value of each row's cell, times its mass."""
        by_row = by_cell.take(self.cells, axis=-1)
        return by_row if self._mass is None else by_row * self._mass

    def split(self, inside: Mask) -> tuple[Histogram, Histogram] | None:
        """The histograms of these rows and the rest, or None if either's risk is unknown."""
        if not self.is_censored:
            masses = self.masses_of(inside)
            rest = (self.histogram.masses - masses).clip(0)
            return Histogram(self.x, masses), Histogram(self.x, rest)
        # Recent rows are followed for less long, which shared weights would mistake for a fault.
        own, others = self.take(inside), self.take(~inside)
        if own.design.obstacle or others.design.obstacle:
            return None
        return own.histogram, others.histogram

    def noise(self, line: Floats) -> Floats | None:
        """Each row's share of the variance of the summed residuals, if rows are independent.

        A weight may depend on the outcome, so the row is taken to weigh, in either class, the same
        multiple of what is usual for that class. None for equal rows: it is their variance.
        """
        if set(self.design.sampling.departures) <= {"cluster"}:
            return None
        *_, risk, safety = unit_terms(self.x, line)
        variance: Floats = risk * safety
        squares = self.design.mass**2 / self.design.copies
        of_class = self._by_cell(self.cells, squares).reshape(2, -1).sum(axis=1)
        class_mass = self.histogram.masses.reshape(2, -1).sum(axis=1)
        usual = np.divide(of_class, class_mass, out=np.ones(2), where=of_class > 0)
        per_square = variance * (risk * usual[0] + safety * usual[1]) / usual.repeat(_BINS)
        noise: Floats = squares * per_square.take(self.cells)
        return noise

    @staticmethod
    def _by_cell(cells: Integers, amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, 2 * _BINS).astype(np.float64, copy=False)
