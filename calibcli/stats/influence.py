"""What a metric gives so that any design can work out its uncertainty: a value and its influence.

The influence says how fast the value moves as mass is added at a score, for an event and for a
non-event. It is a function of a chunk of the tally, so it costs nothing until a design asks.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.stats.cases import Floats, Mask
from calibcli.stats.chunk import ScoreForms
from calibcli.stats.intervals import Bounds
from calibcli.stats.tally import Chunk, Tally


class Influence(NamedTuple):
    """d(value) / d(mass) of an event and of a non-event, at each entry of a chunk."""

    event: Floats
    other: Floats


InfluenceAt = Callable[[Chunk], Influence]


class ByRow(Struct, frozen=True, eq=False):
    """d(value) / d(mass) of each row, for a metric that is no function of the tally.

    The mass is that before any allowance for censoring.
    """

    values: Floats


class Stepwise(Struct, frozen=True, eq=False):
    """An influence that changes only at a few scores, as that of a count at a threshold does.

    Step k holds from `edges[k - 1]` up to but not including `edges[k]`.
    """

    edges: Sequence[float]
    event: Sequence[float] | Floats
    other: Sequence[float] | Floats

    def __call__(self, chunk: Chunk) -> Influence:
        widths = np.diff([0, *chunk.score.searchsorted(self.edges), len(chunk.score)])
        return Influence(np.repeat(self.event, widths), np.repeat(self.other, widths))

    def of_rows(self, scores: Floats, events: Mask) -> Floats:
        cell = events * np.uint8(len(self.other))
        for edge in self.edges:
            cell += scores >= edge
        influence: Floats = np.array([*self.other, *self.event], dtype=np.float64).take(cell)
        return influence


class Smooth(Struct, frozen=True, eq=False):
    """An influence that is a formula of the score alone, and so needs no ranking.

    Unless its `Classical` error is given, it must be smooth enough for `Tally.condensed`.
    """

    at: Callable[[ScoreForms], Influence]

    def __call__(self, scores: ScoreForms) -> Influence:
        return self.at(scores)


class Rate(NamedTuple):
    """The rows that a share counts, and those it is taken of. Each is 1 for them, else 0."""

    hits: Stepwise
    trials: Stepwise


class Classical(NamedTuple):
    """What is known of the error on independent, equal rows."""

    # If the computation has it to hand.
    se: float | None = None
    # The sizes of the classes do not matter, so the rows vary class by class (DeLong).
    by_class: bool = False


class MovedBy(NamedTuple):
    """A group's statistic also moves, at this slope, with one of all the rows."""

    statistic: "Statistic"
    slope: float


class Statistic(Struct, frozen=True, eq=False):
    """A value that can have an interval. It knows nothing of weights, clusters or pairing.

    The first two fields are enough. docs/architecture.md says when to give each of the others.
    """

    value: float
    influence: InfluenceAt | ByRow
    # The range that a symmetric interval is cut to; or Wilson's; or one on the log scale.
    shape: Bounds | Rate | Literal["ratio"] = (-math.inf, math.inf)
    classical: Classical = Classical()
    # More influence, by way of `Tally.population`, given the scores of its rows.
    by_population: Callable[[Floats], Floats] | None = None
    # The influence is to be multiplied by this, so that related statistics can share one.
    # If models are compared on the metric, it must be the same for them all.
    factor: float = 1.0
    # The value on a resample, for the metrics that --bootstrap serves.
    resampled: Callable[[Tally], float | None] | None = None
    # A resample of the group alone would miss this, so such a statistic is not bootstrapped.
    moved_by: MovedBy | None = None

    @property
    def within(self) -> Bounds:
        if isinstance(self.shape, Rate):
            return 0.0, 1.0
        return (0.0, math.inf) if self.shape == "ratio" else self.shape

    def on_resample(self, tally: Tally) -> float | None:
        value = self.resampled(tally) if self.resampled else None
        # Rounding may carry it just past its range.
        return None if value is None else min(max(value, self.within[0]), self.within[1])

    def rescaled(self, value: float, factor: float, within: Bounds) -> "Statistic":
        """The statistic with this value that moves `factor` times as far as this one."""

        def resampled(tally: Tally) -> float | None:
            drawn = self.on_resample(tally)
            return None if drawn is None else value + factor * (drawn - self.value)

        return replace(
            self, value=value, factor=self.factor * factor, shape=within, resampled=resampled
        )


class FittedRates(NamedTuple):
    """A column of rates whose log-odds are `basis @ coefficients`, one row of `basis` for each."""

    basis: Floats
    coefficients: Sequence[Statistic]
    # Of the coefficients, for independent, equal rows.
    classical_covariance: Floats


def rate_between(span: Bounds, rate: float, size: float) -> Statistic:
    """The event rate of the mass `size` that is scored from `span[0]` up to but not `span[1]`."""
    influence = Stepwise(span, [0, (1 - rate) / size, 0], [0, -rate / size, 0])
    shape = Rate(Stepwise(span, [0, 1, 0], [0, 0, 0]), Stepwise(span, [0, 1, 0], [0, 1, 0]))
    se = math.sqrt(max(rate * (1 - rate), 0) / size)
    return Statistic(rate, influence, shape, Classical(se))


class Moments(NamedTuple):
    """The size, mean and sum of squares of some values.

    `squares` is centred, since raw squares cancel badly.

    >>> import numpy as np
    >>> moments = Moments.of(np.array([1.0, 4.0]), np.array([2.0, 1.0]))
    >>> moments.mean, moments.se
    (2.0, 1.0)
    """

    size: float
    mean: float
    squares: float

    @classmethod
    def of(cls, values: Floats, frequencies: Floats) -> "Moments":
        size = float(frequencies.sum())
        mean = float(values.dot(frequencies)) / size if size else 0.0
        deviations = values - mean
        deviations *= deviations
        return cls(size, mean, float(deviations.dot(frequencies)))

    @classmethod
    def merged(cls, parts: Iterable["Moments"]) -> "Moments":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        size = sum(part.size for part in parts)
        mean = sum(part.size / size * part.mean for part in parts if part.size)
        return cls(size, mean, sum(part.squares_about(mean) for part in parts))

    def squares_about(self, centre: float) -> float:
        return self.squares + self.size * (self.mean - centre) ** 2

    @property
    def se(self) -> float | None:
        """Standard error of the mean; undefined for a single row."""
        return math.sqrt(self.squares / (self.size - 1) / self.size) if self.size > 1 else None


def influence_se(squares: float, rows: float) -> float | None:
    """The standard error on independent rows, from the sum of their squared influences."""
    return math.sqrt(squares * rows / (rows - 1)) if rows > 1 else None
