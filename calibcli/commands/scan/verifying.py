"""The test of one segment on its rows: a likelihood ratio, scaled down by the design effect.

The score test of the screening is too eager far out in its tail when events are few. The
likelihood ratio is not, but takes the rows to be independent and equal, and the line to be true.
So it is divided by how much a sandwich variance exceeds the one that this implies.
"""

import math
from typing import NamedTuple

import numpy as np

from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.lines import Histogram, Side, Symmetric, is_worse, unit_terms, wald
from calibcli.stats.cases import Floats, Mask


class Fitted(NamedTuple):
    """A segment and the rest, each with its own line. Clusters are not yet allowed for."""

    inside: Side
    rest: Side
    # The line that is best if they must share one.
    shared: Floats
    statistic: float


def fit_apart(sample: Binned, inside: Mask, line: Floats, noise: Floats | None) -> Fitted | None:
    """Fits both sides, or gives None unless the model does worse inside.

    `line` is the fit to the whole sample, and `noise` the sample's at that line.
    """
    parts = sample.split(inside)
    if parts is None:
        return None
    shared = Histogram(sample.x, parts[0].masses + parts[1].masses).fit(line)
    variances = [part.sums(line).variance for part in parts]
    noises = variances if noise is None else [own_noise := noise @ inside, noise.sum() - own_noise]
    sides, ratio = [], 0.0
    for part, its_noise, variance in zip(parts, noises, variances, strict=True):
        own = part.fit(shared)
        ratio += part.deviance(shared) - part.deviance(own)
        sides.append(Side(part.sums(own), its_noise / variance, own - shared))
    segment, rest = sides
    at_shared = [s._replace(sums=p.sums(shared)) for s, p in zip(sides, parts, strict=True)]
    if not is_worse(at_shared[0], at_shared[1], shared - sample.ideal):
        return None
    if_equal = wald(*(side._replace(inflation=np.ones(())) for side in sides))
    if not if_equal > 0:
        return None
    return Fitted(segment, rest, shared, ratio * float(wald(segment, rest) / if_equal))


def p_value(sample: Binned, inside: Mask, fitted: Fitted) -> float:
    """The segment's p-value, before any correction for the number of segments."""
    own = _influence(sample, inside, fitted.inside, fitted.shared)
    rest = _influence(sample, ~inside, fitted.rest, fitted.shared)
    is_independent = sample.design.sampling.is_independent
    if is_independent:
        moves = np.hstack([own.moves, rest.moves])
        copies = np.concatenate([own.copies, rest.copies])
    else:
        moves, copies = own.moves - rest.moves, own.copies
    products = moves[0] ** 2, moves[0] * moves[1], moves[1] ** 2
    sandwich = Symmetric(*(copies @ product for product in products))
    model = fitted.inside.covariance.plus(fitted.rest.covariance)
    # A trace of the model's variance keeps the sandwich invertible if the scores are constant.
    precision = sandwich.plus(model.scaled(np.array(1e-6))).inverse()
    gap = fitted.inside.change - fitted.rest.change
    design_effect = max(1.0, float(model.inverse().form(gap) / precision.form(gap)))
    statistic = fitted.statistic / design_effect
    if is_independent:
        return math.exp(-statistic / 2)
    # As for every interval under a design, (ΣU²)² / ΣU⁴, here along the gap between the lines.
    squares = (model.inverse().times(gap) @ moves) ** 2
    spread_over = (copies @ squares) ** 2 / (copies @ squares**2) if squares.any() else math.inf
    return hotelling_p(statistic, min(own.units - 1, rest.units - 1, spread_over))


def hotelling_p(statistic: float, df: float) -> float:
    """The tail of Hotelling's T² in two dimensions, with a variance on `df` degrees of freedom.

    >>> round(hotelling_p(9.459, 10), 3)
    0.05
    """
    return math.exp(-(df - 1) / 2 * math.log1p(max(statistic, 0) / df)) if df > 1 else 1.0


class _Pull(NamedTuple):
    # How far each unit, a cluster or else a row, moves the level and the tilt of a side's line.
    moves: Floats
    # How many units each of those stands for.
    copies: Floats
    # How many equal units the side is worth (Kish).
    units: float


def _influence(sample: Binned, chosen: Mask, side: Side, shared: Floats) -> _Pull:
    terms = unit_terms(sample.x, shared + side.change)
    by_cell = np.vstack([side.sums.information.inverse().times(terms[:2]), terms[2]])
    design = sample.design
    if design.sampling.is_independent:
        # The rows of a cell are all alike.
        by_unit, copies = by_cell, sample.masses_of(chosen)
    else:
        by_row = np.zeros((len(by_cell), len(chosen)))
        by_row[:, chosen] = sample.take(chosen).weighed(by_cell)
        by_unit, copies = np.array(list(map(design.by_unit, by_row))), design.copies_of_units
    shares = by_unit[2] / (copies @ by_unit[2])
    # A unit draws the line towards itself, which shrinks its residual.
    moves = by_unit[:2] / np.sqrt((1 - shares).clip(1e-6))
    return _Pull(moves, copies, float(1 / (copies @ shares**2)))
