"""What the tests go by: a reading for every block of periods, all taken in one pass over the rows.

A reading's variance is what the reference implies for so many rows. The block's own would be no
guide where it has an event or two.
"""

from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.blocks import PeriodBlocks, blocks_of
from calibcli.commands.monitor.calendar import FEWEST_PERIODS
from calibcli.commands.monitor.log_rows import LogRows, ratio, totals
from calibcli.commands.monitor.reference import Reference
from calibcli.stats.cases import Floats

# What a block needs: rows, for its scores; and for its outcomes, expected rows of each class.
_ROWS, _EXPECTED = 30, 3
# Blocks show a ranking if their mean AUC lies above 0.5 by this much of what the reference's does,
# or by so many of their standard deviations.
_SHOWN, _PLAIN = 0.9, 4
# Squared log-odds. Scores that vary less say nothing about a slope.
_NO_SPREAD = 1e-9


class BlockEstimates(NamedTuple):
    """One for each block. NaN where it has none."""

    blocks: PeriodBlocks
    values: Floats
    variances: Floats


def of_scores(series: LogRows, reference: Reference, periods: int) -> dict[str, BlockEstimates]:
    """Estimates where the scores lie among the reference's, and how far from its middle."""
    blocks = blocks_of([series.rows()], [_ROWS], periods)
    series, found = series.regrouped(blocks.of_periods), {}
    places, usual = reference.places(series.scores), reference.places(reference.scored.scores)
    for name, own, its in (
        ("position", places, usual),
        ("spread", abs(places - 0.5), abs(usual - 0.5)),
    ):
        variances = ratio(
            np.full(series.size, _variance(its, reference.scored.mass)), series.rows()
        )
        influence = own / series.sums()[series.parts]
        found[name] = _readings(blocks, series, series.means(own), variances, influence)
    return found


def of_ranking(series: LogRows, reference: Reference, periods: int) -> dict[str, BlockEstimates]:
    """AUC. `series` has the labelled rows of the settled periods."""
    if reference.settled is None:
        return {}
    whole = reference.settled.regrouped(np.zeros(reference.settled.size, np.int64))
    (usual,), placed = whole.concordance(whole.events), _placements(whole)
    blocks = _blocks_that_rank(series, reference.settled, usual, periods)
    series = series.regrouped(blocks.of_periods)
    # DeLong's variances of the events and the non-events, in the reference as a whole.
    of_events, of_others = (
        _variance(placed[one], whole.mass[one]) for one in (whole.events, ~whole.events)
    )
    m, n = series.rows(series.events), series.rows(~series.events)
    variances = ratio((n - 1) * of_events + (m - 1) * of_others + usual * (1 - usual), m * n)
    auc = series.concordance(series.events)
    influence = (_placements(series) - auc[series.parts]) / _of_own_class(series)
    return {"auc": _readings(blocks, series, auc, variances, influence)}


def _blocks_that_rank(series: LogRows, usual: LogRows, auc: float, periods: int) -> PeriodBlocks:
    """Blocks with both classes, and long enough to show the ranking that the reference has.

    Where a day's outcomes go together, a model may tell days apart and not the rows within one.
    """
    amounts = [series.rows(), series.rows(series.events), series.rows(~series.events)]
    rows, most = _rows_needed(usual), usual.copies.sum() / FEWEST_PERIODS
    while True:
        blocks = blocks_of(amounts, [rows, 1, 1], periods)
        if rows >= most or not blocks.reference:
            return blocks
        pooled = usual.regrouped(blocks.of_periods)
        within = pooled.concordance(pooled.events)[: blocks.reference]
        if within.mean() - 0.5 >= min(_SHOWN * (auc - 0.5), _PLAIN * within.std()):
            return blocks
        rows *= 1.5


def of_calibration(
    series: LogRows, reference: Reference, periods: int
) -> dict[str, BlockEstimates]:
    """How far one step of Fisher scoring moves the reference's intercept, and its slope."""
    if reference.settled is None or reference.line is None:
        return {}
    # By rows alone, or a block would never end once the events stop.
    blocks = blocks_of([series.calibrated.rows()], [_rows_needed(reference.settled)], periods)
    series = series.calibrated.regrouped(blocks.of_periods)
    risks, log_odds = reference.recalibrated(series)
    residuals, weights = series.events - risks, risks * (1 - risks)
    of_level = series.sums(weights)
    centred = log_odds - ratio(series.sums(weights * log_odds), of_level)[series.parts]
    of_slope = series.sums(weights * centred**2)
    of_slope[~(of_slope > _NO_SPREAD * of_level)] = 0

    def readings(score: Floats, information: Floats) -> BlockEstimates:
        influence = ratio(score, information[series.parts])
        variances = ratio(series.sums() / series.rows(), information)
        return _readings(
            blocks, series, ratio(series.sums(score), information), variances, influence
        )

    return {
        "level": readings(residuals, of_level),
        "slope": readings(residuals * centred, of_slope),
    }


def _rows_needed(settled: LogRows) -> float:
    share = float(np.average(settled.events, weights=settled.copies))
    return _EXPECTED / min(share, 1 - share)


def _variance(values: Floats, mass: Floats) -> float:
    return float(np.average((values - np.average(values, weights=mass)) ** 2, weights=mass))


def _of_own_class(series: LogRows) -> Floats:
    """The mass of each row's class in its part."""
    events, others = (series.sums(one)[series.parts] for one in (series.events, ~series.events))
    return np.where(series.events, events, others)


def _placements(series: LogRows) -> Floats:
    """The share of the other class in its part that each row is rightly ordered with."""
    rivals = series.sums()[series.parts] - _of_own_class(series)
    below = np.where(
        series.events, series.mass_below(~series.events), series.mass_below(series.events)
    )
    share = ratio(below, rivals)
    return np.where(series.events, share, 1 - share)


def _readings(
    blocks: PeriodBlocks, series: LogRows, values: Floats, variances: Floats, influence: Floats
) -> BlockEstimates:
    """The estimates, with independent rows' `variances` scaled by the reference's design effect."""
    if not series.cases.sampling.is_independent:
        by_design = _design_variances(series, np.nan_to_num(influence))[: blocks.reference]
        assumed = variances[: blocks.reference]
        if (usable := (by_design > 0) & (assumed > 0)).any():
            variances = variances * by_design[usable].sum() / assumed[usable].sum()
    return BlockEstimates(blocks, values, variances)


def _design_variances(series: LogRows, influence: Floats) -> Floats:
    """Each part's variance, from the influence summed by cluster. NaN if it has only one."""
    pull = series.mass * (influence - series.means(influence)[series.parts])
    if (clusters := series.cases.sampling.cluster) is None:
        parts, copies = series.parts, series.copies
    else:
        pairs, of_rows = np.unique(clusters * series.size + series.parts, return_inverse=True)
        parts, copies, pull = pairs % series.size, np.ones(len(pairs)), totals(of_rows, pull)
    units = totals(parts, copies, series.size)
    return ratio(units * totals(parts, pull**2 / copies, series.size), units - 1)
