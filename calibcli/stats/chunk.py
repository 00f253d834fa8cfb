"""A stretch of a tally that is small enough for a formula to run on it within the cache."""

from functools import cache
from typing import NamedTuple

import numpy as np

from calibcli.options.settings import Scale
from calibcli.stats.cases import Floats, Integers
from calibcli.stats.first_use import OnFirstUse
from calibcli.stats.scales import to_log_odds, to_probability
from calibcli.stats.sorting import CHUNK, Counts


@cache
def _ones() -> Floats:
    ones = np.ones(CHUNK)
    ones.flags.writeable = False
    return ones


class ScoreForms:
    """Some of a tally's scores, in any order, on the scales that formulas need."""

    def __init__(self, scores: Floats, scale: Scale | None, are_probabilities: bool) -> None:
        self.score, self.scale, self.are_probabilities = scores, scale, are_probabilities

    @OnFirstUse
    def probability(self) -> Floats:
        assert self.scale is not None
        return self.score if self.are_probabilities else to_probability(self.score, self.scale)

    @OnFirstUse
    def log_odds(self) -> Floats:
        assert self.scale is not None
        return to_log_odds(self.score, self.scale)


class Steps(NamedTuple):
    """A chunk as the steps of its ROC curve: the entries that hold events, ascending.

    Ranking needs no more, and there are far fewer of them. They cut the chunk into runs, one more
    than there are steps: the first is what lies below them all, and each other begins at a step.
    """

    entries: Integers
    events: Floats
    # The non-events with the very score of each; None if there are none.
    tied: Floats | None
    # The events and the non-events at or above each, in the whole tally.
    tp: Floats
    fp: Floats
    # For each run: its non-events, and the events above it.
    others: Floats
    events_above: Floats


class Chunk(ScoreForms):
    """A stretch of a tally's `entries`, ascending, whose columns are made when first used.

    `masses` are those of the events and the non-events, and `beyond` their sums at higher scores.
    """

    def __init__(
        self,
        forms: ScoreForms,
        entries: slice,
        masses: tuple[Counts, Counts],
        beyond: tuple[float, float],
        one_row_each: bool,
    ) -> None:
        super().__init__(forms.score, forms.scale, forms.are_probabilities)
        self.entries, self.start, self.stop = entries, int(entries.start), int(entries.stop)
        self._masses, self._beyond, self._one_row_each = masses, beyond, one_row_each

    @OnFirstUse
    def positives(self) -> Floats:
        return self._masses[0].astype(np.float64, copy=False)

    @OnFirstUse
    def negatives(self) -> Floats:
        return self._masses[1].astype(np.float64, copy=False)

    @OnFirstUse
    def size(self) -> Floats:
        if self._one_row_each:
            return _ones()[: len(self.score)]
        return self.positives + self.negatives

    @OnFirstUse
    def tp(self) -> Floats:
        """The events at or above each score."""
        return _sums_from_top(self._masses[0], self._beyond[0])

    @OnFirstUse
    def fp(self) -> Floats:
        """The non-events at or above each score."""
        if self._one_row_each:
            return self.called - self.tp
        return _sums_from_top(self._masses[1], self._beyond[1])

    @OnFirstUse
    def called(self) -> Floats:
        """The mass of all rows at or above each score."""
        if self._one_row_each:
            # Several times faster than a running sum.
            beyond = sum(self._beyond)
            return np.arange(beyond + len(self.score), beyond, -1, dtype=np.float64)
        return self.tp + self.fp

    @OnFirstUse
    def steps(self) -> Steps:
        (entries,) = (self._masses[0] > 0).nonzero()
        events_beyond, others_beyond = self._beyond
        others = np.empty(len(entries) + 1)
        if self._one_row_each:
            above = np.arange(events_beyond + len(entries), events_beyond - 1, -1, dtype=np.float64)
            from_start = len(self.score) + sum(self._beyond)
            fp = np.subtract(from_start, entries, dtype=np.float64) - above[:-1]
            others[:-1], others[-1] = fp, others_beyond
            others[1:] = others[:-1] - others[1:]
            others[0] = entries[0] if len(entries) else len(self.score)
            return Steps(entries, _ones()[: len(entries)], None, above[:-1], fp, others, above)
        events, tied = self.positives.take(entries), self.negatives.take(entries)
        others[0] = self.negatives[: entries[0] if len(entries) else None].sum()
        others[1:] = np.add.reduceat(self.negatives, entries)
        above = _sums_from_top(np.concatenate([events, [0.0]]), events_beyond)
        fp = _sums_from_top(others, others_beyond)[1:]
        return Steps(entries, events, tied if tied.any() else None, above[:-1], fp, others, above)

    @OnFirstUse
    def bin_terms(self) -> Floats:
        """What each entry adds to the sums in `Bins`, a row a sum. Scores must be probabilities."""
        size, events, expected, rest, variance = terms = np.empty((5, len(self.score)))
        size[:], events[:] = self.size, self.positives
        np.multiply(size, self.score, out=expected)
        np.multiply(size, 1 - self.score, out=rest)
        np.multiply(rest, self.score, out=variance)
        return terms


def _sums_from_top(counts: Counts, above: float) -> Floats:
    # Whole numbers add up faster as integers.
    sums = counts[::-1].astype(np.float64 if counts.dtype.kind == "f" else np.int64)
    sums[0] += above
    return sums.cumsum(out=sums)[::-1].astype(np.float64)
