"""Some rows of a log in order of their scores, and sums over the parts that they fall in."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask, Selection
from calibcli.stats.designs import design_of
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Tally

NO_PART = -1


class LogRows:
    """The rows of a log. `parts` numbers each one's period or block, from 0 to below `size`.

    `is_risk` marks the rows whose score is a probability.
    """

    def __init__(self, cases: BinaryCases, parts: Integers, size: int, is_risk: Mask) -> None:
        self.cases, self.parts, self.size, self.is_risk = cases, parts, size, is_risk
        self.scores, self.events = cases.scores, cases.labels

    def __len__(self) -> int:
        return len(self.parts)

    def take(self, chosen: Selection) -> "LogRows":
        if chosen.dtype == bool and chosen.all():
            return self
        return LogRows(
            self.cases.subgroup(chosen), self.parts[chosen], self.size, self.is_risk[chosen]
        )

    def within(self, parts: Mask) -> "LogRows":
        return self.take(parts[self.parts])

    def regrouped(self, blocks: Integers) -> "LogRows":
        """The same rows with each part in its block. Those in NO_PART are left out."""
        kept = self.within(blocks != NO_PART)
        return LogRows(kept.cases, blocks[kept.parts], int(blocks.max()) + 1, kept.is_risk)

    @cached_property
    def labelled(self) -> "LogRows":
        return self if self.cases.known is None else self.take(self.cases.known)

    @cached_property
    def calibrated(self) -> "LogRows":
        return self.take(self.is_risk)

    @cached_property
    def risks(self) -> Floats:
        """The scores as probabilities, or as they are if they have no scale."""
        return to_probability(self.scores, self.cases.scale) if self.cases.scale else self.scores

    @cached_property
    def tally(self) -> Tally:
        """The tally of all the parts together."""
        tally = design_of(self.cases).tally
        is_unstated = tally.scale is None and self.is_risk.all()
        return replace(tally, scale="probability") if is_unstated else tally

    @cached_property
    def copies(self) -> Floats:
        """How many rows each stands for."""
        counts = self.cases.sampling.count
        return np.ones(len(self)) if counts is None else counts.astype(float)

    @cached_property
    def mass(self) -> Floats:
        weights = self.cases.sampling.weight
        return self.copies if weights is None else self.copies * weights

    def rows(self, chosen: Mask | bool = True) -> Floats:
        """The number of rows in each part, or of those chosen."""
        return totals(self.parts, self.copies * chosen, self.size)

    def sums(self, values: Floats | Mask | float = 1.0) -> Floats:
        """The weighted sum of the values in each part."""
        return totals(self.parts, self.mass * values, self.size)

    def means(self, values: Floats | Mask) -> Floats:
        return ratio(self.sums(values), self.sums())

    def mass_below(self, shares: Floats | Mask) -> Floats:
        """The mass, times `shares`, at lower scores in each row's part. Ties count half."""
        order, ties, parts = self._ranked
        running = np.append(0, np.cumsum((self.mass * shares)[order]))
        below = np.empty(len(self))
        below[order] = (running[ties[0]] + running[ties[1]]) / 2 - running[parts]
        return below

    @cached_property
    def _ranked(self) -> tuple[Integers, tuple[Integers, Integers], Integers]:
        """The rows by part and score; and in that order, where each one's ties and part begin."""
        order = np.argsort(self.parts.astype(np.int16), kind="stable")
        parts, scores = self.parts[order], self.scores[order]
        is_new = np.ones(len(self), bool)
        is_new[1:] = (parts[1:] != parts[:-1]) | (scores[1:] != scores[:-1])
        edges, run = np.append(np.flatnonzero(is_new), len(self)), is_new.cumsum()
        return order, (edges[run - 1], edges[run]), parts.searchsorted(np.arange(self.size))[parts]

    def concordance(self, events: Floats | Mask) -> Floats:
        """Each part's AUC if each row were an event to the extent that `events` says."""
        others = np.subtract(1, events, dtype=float)
        return ratio(
            self.sums(np.multiply(events, self.mass_below(others))),
            self.sums(events) * self.sums(others),
        )


def totals(parts: Integers, values: Floats, size: int = 0) -> Floats:
    """The sum of the values in each part."""
    return np.bincount(parts, values, size).astype(float, copy=False)


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    found: Floats = np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)
    return found
