"""Some rows of a log in order of time, and sums over the parts that they fall in."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibcli.base.parallel import thread_map
from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask, Selection
from calibcli.stats.designs import design_of
from calibcli.stats.scales import to_probability
from calibcli.stats.sorting import CHUNK, THREADS_FROM, run_starts_mask
from calibcli.stats.tally import Tally

T = TypeVar("T", bound=np.generic)
NO_PART = -1


class LogRows:
    """The rows of a log, part after part. A part is a period, or a block of them.

    `sizes` has the length of each part. `is_risk` marks the rows whose score is a probability.
    """

    def __init__(self, cases: BinaryCases, sizes: Integers, is_risk: Mask) -> None:
        self.cases, self.sizes, self.is_risk = cases, sizes, is_risk
        self.scores, self.events, self.size = cases.scores, cases.labels, len(sizes)
        self._edges = np.append(0, sizes.cumsum())

    def __len__(self) -> int:
        return len(self.scores)

    def _part(self, chosen: Selection, sizes: Integers) -> "LogRows":
        return LogRows(self.cases.subgroup(chosen), sizes, self.is_risk[chosen])

    def take(self, rows: Integers) -> "LogRows":
        """The rows at these positions, which must rise."""
        return self._part(rows, np.diff(rows.searchsorted(self._edges)))

    def where(self, chosen: Mask) -> "LogRows":
        return self if chosen.all() else self._part(chosen, self._add_up(chosen).astype(np.int64))

    def within(self, parts: Mask) -> "LogRows":
        sizes = self.sizes * parts
        start = self._edges[np.argmax(sizes > 0)]
        stop = start + sizes.sum()
        # Parts that follow one another need no copy.
        is_one_run = (self._edges[1:][sizes > 0] <= stop).all()
        return self._part(slice(start, stop) if is_one_run else self.on_rows(parts), sizes)

    def regrouped(self, blocks: Integers) -> "LogRows":
        """The same rows with each part in its block. Blocks rise; parts in NO_PART are left out."""
        kept = self.within(is_kept := blocks != NO_PART)
        sizes = np.bincount(blocks[is_kept], kept.sizes[is_kept]).astype(np.int64)
        return LogRows(kept.cases, sizes, kept.is_risk)

    def parts(self, first: int, stop: int) -> "LogRows":
        return self._part(slice(self._edges[first], self._edges[stop]), self.sizes[first:stop])

    def by_part(self, formula: Callable[["LogRows"], Floats]) -> Floats:
        """Works out a formula, whose last axis is the parts, on a few parts at a time.

        Its temporaries then fit the processor's cache, however long the log is.
        """
        cuts = self._edges.searchsorted(np.arange(CHUNK, len(self), CHUNK))
        spans = list(pairwise(np.unique([0, *cuts, self.size]))) or [(0, 0)]
        found = thread_map(lambda span: formula(self.parts(*span)), spans, least=THREADS_FROM)
        return np.concatenate(list(found), axis=-1)

    def on_rows(self, of_parts: NDArray[T]) -> NDArray[T]:
        """For each row, the value of its part."""
        return of_parts.repeat(self.sizes)

    @property
    def part_of_rows(self) -> Integers:
        return self.on_rows(np.arange(self.size))

    @property
    def labelled(self) -> "LogRows":
        return self if self.cases.known is None else self.where(self.cases.known)

    @property
    def calibrated(self) -> "LogRows":
        return self.where(self.is_risk)

    @property
    def risks(self) -> Floats:
        """The scores as probabilities, or as they are if they have no scale."""
        return to_probability(self.scores, self.cases.scale) if self.cases.scale else self.scores

    @cached_property
    def tally(self) -> Tally:
        """The tally of all the parts together."""
        tally = design_of(self.cases).tally
        is_unstated = tally.scale is None and self.is_risk.all()
        return replace(tally, scale="probability") if is_unstated else tally

    @property
    def copies(self) -> Floats:
        """How many rows each stands for."""
        counts = self.cases.sampling.count
        return np.ones(len(self)) if counts is None else counts.astype(float)

    @property
    def mass(self) -> Floats:
        weights = self.cases.sampling.weight
        return self.copies if weights is None else self.copies * weights

    def rows(self, chosen: Mask | None = None) -> Floats:
        """The number of rows in each part, or of those chosen."""
        return self._add_up(chosen, self.cases.sampling.count)

    def sums(self, values: Floats | Mask | None = None) -> Floats:
        """The weighted sum of the values in each part; without any, its weight."""
        return self._add_up(values, self.cases.sampling.count, self.cases.sampling.weight)

    def means(self, values: Floats | Mask) -> Floats:
        return ratio(self.sums(values), self.sums())

    def _add_up(self, *factors: NDArray[Any] | None) -> Floats:
        """Each part's sum of the product of the factors that are given."""
        if not (given := [one for one in factors if one is not None]):
            return self.sizes.astype(float)
        sums, is_filled = np.zeros(self.size), self.sizes > 0
        values = reduce(partial(np.multiply, dtype=float), given)
        sums[is_filled] = np.add.reduceat(values, self._edges[:-1][is_filled], dtype=float)
        return sums

    def mass_below(self, shares: Floats | Mask) -> Floats:
        """The mass, times `shares`, at lower scores in each row's part. Ties count half."""
        order, ties = self._ranked
        running = np.append(0, np.cumsum((self.mass * shares)[order]))
        below = np.empty(len(self))
        below[order] = ((running[ties[:-1]] + running[ties[1:]]) / 2).repeat(np.diff(ties))
        below -= self.on_rows(running[self._edges[:-1]])
        return below

    @cached_property
    def _ranked(self) -> tuple[Integers, Integers]:
        """The rows by part and score; and in that order, the edges of the runs of ties."""
        order = np.argsort(self.scores)
        parts = self.on_rows(np.arange(self.size, dtype=np.int16))
        order = order[np.argsort(parts[order], kind="stable")]
        is_edge = np.append(run_starts_mask(self.scores[order]), True)
        is_edge[self._edges] = True
        return order, np.flatnonzero(is_edge)

    def concordance(self, events: Floats | Mask) -> Floats:
        """Each part's AUC if each row were an event to the extent that `events` says."""
        others = np.subtract(1, events, dtype=float)
        return ratio(
            self.sums(np.multiply(events, self.mass_below(others))),
            self.sums(events) * self.sums(others),
        )

    def auc(self) -> Floats:
        return self.by_part(lambda rows: rows.concordance(rows.events))


def totals(parts: Integers, values: Floats, size: int = 0) -> Floats:
    """The sum of the values in each part."""
    return np.bincount(parts, values, size).astype(float, copy=False)


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    found: Floats = np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)
    return found
