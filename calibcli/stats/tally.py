"""The one summary of a model's rows that every single-model metric is a function of."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from calibcli.base.parallel import thread_map
from calibcli.options.settings import LOG_ODDS_SCALES, Scale
from calibcli.stats.cases import Floats, Integers
from calibcli.stats.chunk import Chunk as Chunk
from calibcli.stats.chunk import ScoreForms
from calibcli.stats.condensing import condense
from calibcli.stats.first_use import OnFirstUse, remembered
from calibcli.stats.scales import to_probability
from calibcli.stats.sorting import CHUNK, THREADS_FROM, Counts, count_rows, run_starts_mask

T = TypeVar("T")


class Tally(Struct, frozen=True, eq=False, dict=True):
    """The distinct scores in ascending order, with the mass of events and non-events at each.

    Masses are whole numbers of rows, or floats if the design weights them.

    >>> tally = Tally.from_rows(labels=[0, 1, 1], scores=[0.4, 0.4, 0.1])
    >>> tally.scores.tolist(), tally.positives.tolist(), tally.negatives.tolist()
    ([0.1, 0.4], [1, 1], [0, 1])
    """

    scores: Floats
    positives: Counts
    negatives: Counts
    scale: Scale | None = "probability"
    # Where masses are weights: the same entries as numbers of rows.
    unweighted: "Tally | None" = None
    # The mass that counts as one row in a quantile.
    unit: float = 1
    # Where some outcomes are unknown: every row's score, whatever class it is filed under.
    with_unknown: "Tally | None" = None

    @classmethod
    def from_rows(
        cls, *, labels: ArrayLike, scores: ArrayLike, scale: Scale | None = "probability"
    ) -> "Tally":
        events, values = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=np.float64)
        return cls(*count_rows(events, values), scale)

    def __len__(self) -> int:
        return len(self.scores)

    def with_masses(self, masses: Counts) -> "Tally":
        """The same scores with other masses: of all the non-events, then of all the events."""
        return replace(self, negatives=masses[: len(self)], positives=masses[len(self) :])

    @property
    def counted(self) -> "Tally":
        """The same entries with every row counting once."""
        return self if self.unweighted is None else self.unweighted

    @property
    def population(self) -> "Tally":
        """The tally of every row, even of unknown outcome. Only scores and sizes mean anything."""
        return self if self.with_unknown is None else self.with_unknown

    @property
    def whole(self) -> bool:
        """Whether the masses are whole numbers."""
        return bool(self.positives.dtype.kind != "f")

    @OnFirstUse
    def total_positives(self) -> Any:
        """The mass of all the events: an int if the masses are whole, else a float."""
        return self.above(0)[0]

    @OnFirstUse
    def total_negatives(self) -> Any:
        return self.above(0)[1]

    @OnFirstUse
    def total(self) -> Any:
        return self.total_positives + self.total_negatives

    @property
    def pairs(self) -> Any:
        return self.total_positives * self.total_negatives

    @OnFirstUse
    def one_row_each(self) -> bool:
        """Whether every entry is a single row, so that counting can stand in for adding up."""
        events, others = self.positives, self.negatives
        # Wider masses come from counts, weights or resampling, and are not worth a look.
        if events.dtype != np.uint8:
            return False
        return bool((events | others).max(initial=0) == 1 and (events ^ others).all())

    def between(self, start: int, stop: int) -> tuple[Any, Any]:
        """The mass of events and of non-events in these entries."""
        events = self.positives[start:stop]
        if self.one_row_each:
            count = int(np.count_nonzero(events))
            return count, len(events) - count
        return events.sum().item(), self.negatives[start:stop].sum().item()

    def above(self, entry: int) -> tuple[Any, Any]:
        """The mass of events and of non-events from this entry on."""
        following = -(-entry // CHUNK)
        events, others = self._above_chunks[following]
        if entry % CHUNK == 0 or entry >= len(self.scores):
            return events, others
        nearer_events, nearer_others = self.between(entry, following * CHUNK)
        return events + nearer_events, others + nearer_others

    @OnFirstUse
    def _above_chunks(self) -> list[tuple[Any, Any]]:
        sums: list[tuple[Any, Any]] = [(0, 0) if self.whole else (0.0, 0.0)]
        for start in reversed(range(0, len(self), CHUNK)):
            events, others = self.between(start, start + CHUNK)
            sums.append((sums[-1][0] + events, sums[-1][1] + others))
        return sums[::-1]

    def exact(self, masses: Floats) -> Counts:
        """`masses` in a type in which their products with other masses are exact."""
        if not self.whole or self.pairs < 2**53:
            return masses
        return masses.astype(np.int64).astype(np.int64 if self.pairs < 2**62 else object)

    def as_counts(self, masses: Counts) -> list[float]:
        """Masses as a table shows them: whole numbers, unless they are sums of weights."""
        counts: list[float] = (masses.astype(np.int64) if self.whole else masses).tolist()
        return counts

    @OnFirstUse
    def holds_probabilities(self) -> bool:
        return self.scale == "probability" and self.scores[0] >= 0 and self.scores[-1] <= 1

    @property
    def probabilities(self) -> "Tally":
        """The same rows on the probability scale, where distinct scores can become ties."""
        return self if self.holds_probabilities else self._converted

    @OnFirstUse
    def _converted(self) -> "Tally":
        assert self.scale is not None
        converted = to_probability(self.scores, self.scale)
        firsts = run_starts_mask(converted)
        positives, negatives = self.positives, self.negatives
        if not firsts.all():
            starts, wide = np.flatnonzero(firsts), np.int64 if self.whole else np.float64
            converted = converted[starts]
            positives = np.add.reduceat(positives, starts, dtype=wide)
            negatives = np.add.reduceat(negatives, starts, dtype=wide)
        unweighted = self.unweighted and self.unweighted.probabilities
        return Tally(converted, positives, negatives, "probability", unweighted, self.unit)

    @property
    def condensed(self) -> "Tally":
        """Few entries with the same sums, to about 12 digits, of a smooth function of the score.

        It must bend no more sharply than a logistic curve of slope 5 in the log-odds. Only such
        sums mean anything: the entries are no rows, and may be tied.
        """
        is_known_scale = self.scale in LOG_ODDS_SCALES or self.holds_probabilities
        return self._condensed if len(self) > CHUNK and is_known_scale else self

    @OnFirstUse
    def _condensed(self) -> "Tally":
        parts = self.map(partial(condense, in_log_odds=self.scale in LOG_ODDS_SCALES))
        scores, positives, negatives = np.hstack(parts)
        return Tally(scores, positives, negatives, self.scale, unit=self.unit)

    def first_at(self, threshold: float) -> int:
        """The first entry at or above a threshold, which is a probability if there is a scale."""
        if self.scale is None or self.holds_probabilities:
            return int(self.scores.searchsorted(threshold))
        converted = self.probabilities.scores
        if len(converted) < len(self):
            converted = to_probability(self.scores, self.scale)
        return int(converted.searchsorted(threshold))

    def map(self, function: Callable[[Chunk], T]) -> list[T]:
        """Applies `function` to each cache-sized chunk, ascending. It may run in a thread."""

        if len(self.scores) <= CHUNK:
            return [_quietly(function, self._only_chunk)] if len(self.scores) else []

        def on_chunk(start: int) -> T:
            return _quietly(function, self.chunk(start, start + CHUNK))

        return list(thread_map(on_chunk, range(0, len(self), CHUNK), least=THREADS_FROM))

    @OnFirstUse
    def _only_chunk(self) -> Chunk:
        """The one chunk of a small tally, kept so that all metrics share its columns."""
        return self.chunk(0, CHUNK)

    def chunk(self, start: int, stop: int) -> Chunk:
        entries = slice(start, min(stop, len(self)))
        forms = self.forms(self.scores[entries])
        masses = self.positives[entries], self.negatives[entries]
        return Chunk(forms, entries, masses, self.above(entries.stop), self.one_row_each)

    def forms(self, scores: Floats) -> ScoreForms:
        """Some of the tally's scores, in any order, on the scales that formulas need."""
        return ScoreForms(scores, self.scale, self.holds_probabilities)

    def add_up(self, sums: Callable[[Chunk], Sequence[Any]]) -> list[float]:
        """Total, over all chunks, the sums that `sums` takes within one."""
        parts = self.map(sums)
        totals = parts[0] if len(parts) == 1 else map(sum, zip(*parts, strict=True))
        return list(map(float, totals))

    @OnFirstUse
    def ranks(self) -> int:
        """How many rows a quantile sees: a mass of k units stands for k rows."""
        return int(self.total) if self.whole else int(self._rank_ends[-1])

    def score_at(self, ranks: Integers) -> Floats:
        """The scores of the rows at these positions in sorted order, counting from 0."""
        if self.one_row_each:
            return self.scores[ranks]
        ends = self._rank_ends
        return self.scores[ends.searchsorted(ranks.astype(ends.dtype), side="right")]

    @OnFirstUse
    def _rank_ends(self) -> Counts:
        if not self.whole:
            units: Floats = np.cumsum(self.positives + self.negatives) / self.unit
            return units.round().astype(np.int64)
        sizes = np.add(
            self.positives, self.negatives, dtype=np.min_scalar_type(self.total), casting="unsafe"
        )
        return np.cumsum(sizes, dtype=sizes.dtype, out=sizes)

    @remembered
    def quantiles(self, parts: int) -> Floats:
        """The `parts` + 1 quantiles of R's type 7, placed by integer arithmetic.

        In floating point 90 * 0.7 < 63, which would put an edge just below an observed score.
        """
        positions = [divmod((self.ranks - 1) * k, parts) for k in range(parts + 1)]
        below, remainder = np.array(positions).T
        low, high = self.score_at(below), self.score_at(below + (remainder > 0))
        edges: Floats = low + (high - low) * remainder / parts
        return edges


# Overflow to infinity is handled where it matters. Each thread has its own error state.
@np.errstate(over="ignore")
def _quietly(function: Callable[[Chunk], T], chunk: Chunk) -> T:
    return function(chunk)
