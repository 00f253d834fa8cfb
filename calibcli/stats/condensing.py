"""Replaces a great many close scores by a few that give the same sums of any smooth function.

The log-odds are cut into narrow cells. In each, the rows of a class become two points with the same
mass, mean, variance and skew: Gauss's quadrature, which is exact for cubics. What a cubic misses of
a function of the log-odds across so narrow a cell is about 4e-15 times its fourth derivative.
"""

import numpy as np

from calibcli.stats.cases import Floats, Integers
from calibcli.stats.chunk import Chunk
from calibcli.stats.scales import expit, logit

_CELL_WIDTH = 0.002
# Above, floats are too sparse to place a probability; below, log loss has its bound.
_LOG_ODDS_RANGE = -30, 12
# Among scores that are closer, rounding the points to floats would show.
_LEAST_SPAN = 1e-5
# With fewer, four points for each cell would save little.
_ENTRIES_PER_CELL = 8


def condense(chunk: Chunk, *, in_log_odds: bool) -> Floats:
    """The chunk as few points, in three rows: ascending scores, events and non-events."""
    starts = _cell_starts(chunk.score, in_log_odds)
    if starts is None:
        return np.array([chunk.score, chunk.positives, chunk.negatives])
    lowest = chunk.score[starts]
    widths = np.diff(starts, append=len(chunk.score))
    offsets = chunk.score - lowest.repeat(widths)
    of_events, events = _two_points(offsets, chunk.positives, starts, widths)
    of_others, others = _two_points(offsets, chunk.negatives, starts, widths)
    points = np.array(
        [
            (lowest + np.vstack([of_events, of_others])).ravel(),
            np.vstack([events, np.zeros_like(others)]).ravel(),
            np.vstack([np.zeros_like(events), others]).ravel(),
        ]
    )
    points = points.compress(points[1] + points[2] > 0, axis=1)
    ascending: Floats = points.take(points[0].argsort(kind="stable"), axis=1)
    return ascending


def _cell_starts(scores: Floats, in_log_odds: bool) -> Integers | None:
    """The first entry of each cell that holds scores. None if they are best left as they are."""
    ends = scores[[0, -1]]
    low, high = (ends if in_log_odds else logit(ends)).tolist()
    if not (_LOG_ODDS_RANGE[0] < low and low + _LEAST_SPAN < high < _LOG_ODDS_RANGE[1]):
        return None
    edges = np.arange(low + _CELL_WIDTH, high, _CELL_WIDTH)
    if (len(edges) + 1) * _ENTRIES_PER_CELL > len(scores):
        return None
    starts = np.append(0, scores.searchsorted(edges if in_log_odds else expit(edges)))
    return starts[np.diff(starts, append=len(scores)) > 0]


def _two_points(
    offsets: Floats, masses: Floats, starts: Integers, widths: Integers
) -> tuple[Floats, Floats]:
    """The places and masses of two points for each cell, in a row each for lower and upper."""
    mass = np.add.reduceat(masses, starts)

    def mean_of(weighted: Floats) -> Floats:
        means: Floats = np.add.reduceat(weighted, starts) / np.where(mass > 0, mass, 1)
        return means

    mean = mean_of(masses * offsets)
    deviations = offsets - mean.repeat(widths)
    squares = masses * deviations * deviations
    variance = mean_of(squares)
    # Without any, both points are the mean.
    spread = variance > 0
    variance = np.where(spread, variance, 1)
    lean = spread * mean_of(squares * deviations) / (2 * variance)
    reach = np.sqrt(variance + lean * lean)
    sides = np.array([[-1], [1]])
    return mean + lean + sides * reach * spread, mass * (1 - sides * lean / reach) / 2
