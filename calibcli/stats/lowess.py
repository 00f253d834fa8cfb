"""Cleveland's lowess with the settings of R's `lowess(iter = 0)`, on a tally."""

from bisect import bisect_right
from functools import partial
from itertools import pairwise

import numpy as np

from calibcli.base.parallel import thread_map
from calibcli.stats.cases import Floats, Integers
from calibcli.stats.first_use import remembered
from calibcli.stats.sorting import CHUNK, THREADS_FROM
from calibcli.stats.tally import Tally

_SPAN = 2 / 3
_ANCHOR_GAP = 0.01
# Shares of the radius within which a row has full weight, and beyond which none.
_NEAR, _FAR = 0.001, 0.999
_LEAST_SPREAD = 0.001

_FEW_SCORES, _MANY_SCORES = 2000, 20_000
# A tricube weight (degree 9) times a squared distance has degree 11, which 12 nodes determine.
_NODES = -np.cos(np.pi * (np.arange(12) + 0.5) / 12)
_MOMENTS_TO_MASSES = np.linalg.inv(np.vander(_NODES, increasing=True).T)
_POWERS_AT_ONCE = 1 << 14
_WEIGHTS_AT_ONCE = 1 << 14


@remembered
def lowess(tally: Tally) -> tuple[Floats, Floats]:
    """The scores at which a local line is fitted, and the fits; the curve is linear between.

    Source: Cleveland (1979), Journal of the American Statistical Association 74.
    """
    anchors = _anchors(tally.scores)
    if len(anchors) == 1:
        return anchors, np.array([tally.total_positives / tally.total])
    radii = _radii(tally, anchors)
    is_large = len(tally) > _MANY_SCORES
    x, masses = (
        _stand_ins(tally, anchors, radii)
        if is_large
        else (tally.scores, _masses(tally, slice(None)))
    )
    return anchors, _local_fits(x, masses, anchors, radii)


def _anchors(scores: Floats) -> Floats:
    """The scores to fit at: after each, the last within the gap, or else the very next one."""
    gap = _ANCHOR_GAP * float(scores[-1] - scores[0])
    # A list or a memoryview hands out plain floats, which is several times faster one at a time.
    values = scores.tolist() if len(scores) < _FEW_SCORES else scores.data
    chosen, here, last = [0], 0, len(scores) - 1
    while here < last:
        here = bisect_right(values, values[here] + gap, here + 2) - 1
        chosen.append(here)
    return scores[chosen]


def _radii(tally: Tally, anchors: Floats) -> Floats:
    """Each anchor's distance to the farthest of its nearest two thirds of the rows."""
    window = max(2, int(_SPAN * tally.ranks + 1e-7))
    low = _window_starts(tally, anchors, window)
    return np.maximum(anchors - tally.score_at(low), tally.score_at(low + window - 1) - anchors)


def _window_starts(tally: Tally, anchors: Floats, window: int) -> Integers:
    """The rank at which each anchor's window begins.

    A window slides up for as long as the row that it gains is nearer than the one it loses.
    """
    slides = tally.ranks - window
    low, high = np.zeros(len(anchors), np.int64), np.full(len(anchors), slides)
    if slides <= _MANY_SCORES:
        ranks = np.arange(slides)
        return (tally.score_at(ranks) + tally.score_at(ranks + window)).searchsorted(2 * anchors)
    while (searching := low < high).any():
        middle = (low + high) // 2
        beyond = tally.score_at(middle + window * searching)
        slide = searching & (anchors - tally.score_at(middle) > beyond - anchors)
        low, high = np.where(slide, middle + 1, low), np.where(slide, high, middle)
    return low


def _local_fits(x: Floats, masses: Floats, anchors: Floats, radii: Floats) -> Floats:
    # From -1 to 1, so that the least spread leaves ten digits of a variance.
    centre, reach = anchors[len(anchors) // 2], anchors[-1] - anchors[0]
    place, (size, events) = (x - centre) / reach, masses.T
    terms = np.array([size, events, size * place, events * place, size * place * place]).T.copy()
    sums = _weighted_sums(terms, x, anchors, radii).T
    rate, mean_x, mean_xy, mean_xx = sums[1:] / sums[0]
    variance = mean_xx - mean_x * mean_x
    slope = np.divide(
        mean_xy - mean_x * rate,
        variance,
        out=np.zeros_like(rate),
        where=variance > _LEAST_SPREAD**2,
    )
    fits: Floats = rate + slope * ((anchors - centre) / reach - mean_x)
    return fits


def _weighted_sums(terms: Floats, x: Floats, anchors: Floats, radii: Floats) -> Floats:
    """The tricube-weighted sums of `terms` around each anchor. `x` must ascend."""
    firsts = x.searchsorted(anchors - radii).tolist()
    stops = x.searchsorted(anchors + radii, side="right").tolist()
    step, sums = max(_WEIGHTS_AT_ONCE // len(x), 1), []
    for start in range(0, len(anchors), step):
        part = slice(start, start + step)
        near = slice(min(firsts[part]), max(stops[part]))
        sums.append(_tricube(x[near], anchors[part], radii[part]) @ terms[near])
    return np.concatenate(sums)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _tricube(x: Floats, anchors: Floats, radii: Floats) -> Floats:
    """The tricube weight of each `x`, in a row for each anchor."""
    distance: Floats = x - anchors[:, None]
    np.abs(distance, out=distance)
    distance /= radii[:, None]
    root = np.square(distance)
    root *= distance
    np.subtract(1, root, out=root)
    # A radius of 0 gives NaN at the anchor itself, which counts as near.
    root[~(distance > _NEAR)] = 1
    root[distance > _FAR] = 0
    weight: Floats = np.square(root, out=distance)
    weight *= root
    return weight


def _stand_ins(tally: Tally, anchors: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """A few thousand points that give the same local fits as all the rows.

    Between two consecutive window edges every sum in a fit is a polynomial in the score, so the
    rows there can be replaced by twelve points with the same first twelve moments.
    """
    scores = tally.scores
    lower = scores.searchsorted(anchors - np.outer([_FAR, _NEAR], radii), side="left")
    upper = scores.searchsorted(anchors + np.outer([_NEAR, _FAR], radii), side="right")
    cuts = sorted({0, len(tally), *lower.ravel().tolist(), *upper.ravel().tolist()})
    each = thread_map if len(tally) > CHUNK * THREADS_FROM else map
    points, masses = zip(*each(partial(_as_few_points, tally), pairwise(cuts)), strict=True)
    return np.concatenate(points), np.concatenate(masses)


def _as_few_points(tally: Tally, entries: tuple[int, int]) -> tuple[Floats, Floats]:
    start, stop = entries
    if stop - start <= len(_NODES):
        return tally.scores[start:stop], _masses(tally, slice(start, stop))
    first, half = tally.scores[start], (tally.scores[stop - 1] - tally.scores[start]) / 2
    moments = np.zeros((len(_NODES), 2))
    for at in range(start, stop, _POWERS_AT_ONCE):
        part = slice(at, min(at + _POWERS_AT_ONCE, stop))
        place = (tally.scores[part] - first) / half - 1
        powers = np.empty((len(_NODES), len(place)))
        powers[0] = 1
        # Each step doubles the powers that are known.
        for known in (1, 2, 4, 8):
            further = powers[known : 2 * known]
            np.multiply(powers[: len(further)], place, out=further)
            place *= place
        moments += powers @ _masses(tally, part)
    return first + half * (1 + _NODES), _MOMENTS_TO_MASSES @ moments


def _masses(tally: Tally, part: slice) -> Floats:
    """Two columns: the rows and the events at each entry."""
    masses = np.array([tally.negatives[part], tally.positives[part]], float)
    masses[0] += masses[1]
    return masses.T
