"""A mean and variance that can be gathered chunk by chunk."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from calibcli.cases import Floats


class Moments(NamedTuple):
    """`squares` is centred, since raw squares cancel badly.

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
