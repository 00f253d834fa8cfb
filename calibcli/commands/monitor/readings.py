"""What the tests go by: a reading for every block of periods, all taken in one pass over the rows.

A reading's variance is what the reference implies for so many rows. The block's own would be no
guide where it has an event or two.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.blocks import PeriodBlocks, blocks_of
from calibcli.commands.monitor.calendar import FEWEST_PERIODS
from calibcli.commands.monitor.log_rows import LogRows, ratio, totals
from calibcli.commands.monitor.reference import Reference
from calibcli.stats.cases import Floats

# What a block needs: rows, for its scores; and for its outcomes, expected rows of each class.
_ROWS, _EXPECTED = 30, 3
# And expected flags, for their share.
_FLAGS = 12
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


class _OfBlocks(NamedTuple):
    """A statistic of some blocks: its values, their variances if rows are independent, and a
    function that gives each row's influence."""

    values: Floats
    variances: Floats
    influence: Callable[[], Floats]


def of_scores(series: LogRows, reference: Reference, periods: int) -> dict[str, BlockEstimates]:
    """Estimates where the scores lie among the reference's, and how far from its middle."""

    def position_and_spread(rows: LogRows) -> list[Floats]:
        places = reference.places(rows.scores)
        return [places, abs(places - 0.5)]

    def mean(rows: LogRows, values: Floats, variance: float) -> _OfBlocks:
        return _OfBlocks(
            rows.means(values),
            ratio(np.full(rows.size, variance), rows.rows()),
            lambda: values / rows.on_rows(rows.sums()),
        )

    def estimates(rows: LogRows) -> list[_OfBlocks]:
        return [mean(rows, *pair) for pair in zip(position_and_spread(rows), usual, strict=True)]

    usual = [_variance(one, reference.scored.mass) for one in position_and_spread(reference.scored)]
    blocks = blocks_of([series.rows()], [_ROWS], periods)
    return _by_block(("position", "spread"), estimates, series, blocks)


def of_flags(series: LogRows, reference: Reference, periods: int) -> dict[str, BlockEstimates]:
    """The share that is flagged. A few rows may hold all the flags, and hardly move the ranks."""
    threshold, whole = reference.threshold, reference.scored
    usual = 0 if threshold is None else np.average(whole.risks >= threshold, weights=whole.mass)
    if threshold is None or usual in (0, 1):
        return {}

    def estimates(rows: LogRows) -> list[_OfBlocks]:
        # The root of a count scatters evenly. Doubled, it moves as the logarithm does.
        relative = (rows.risks >= threshold) / usual
        variances = ratio(np.full(rows.size, (1 - usual) / usual), rows.rows())
        values = 2 * np.sqrt(rows.means(relative))
        return [_OfBlocks(values, variances, lambda: relative / rows.on_rows(rows.sums()))]

    blocks = blocks_of([series.rows()], [_FLAGS / usual], periods)
    return _by_block(("flagged",), estimates, series, blocks)


def of_ranking(series: LogRows, reference: Reference, periods: int) -> dict[str, BlockEstimates]:
    """AUC. `series` has the labelled rows of the settled periods."""
    if reference.settled is None:
        return {}
    whole = reference.settled.regrouped(np.zeros(reference.settled.size, np.int64))
    placed, mass = _placements(whole), whole.mass
    usual = float(np.average(placed[whole.events], weights=mass[whole.events]))
    # DeLong's variances of the events and the non-events, in the reference as a whole.
    of_events, of_others = (
        _variance(placed[one], mass[one]) for one in (whole.events, ~whole.events)
    )

    def estimates(rows: LogRows) -> list[_OfBlocks]:
        m, n = rows.rows(rows.events), rows.rows(~rows.events)
        variances = ratio((n - 1) * of_events + (m - 1) * of_others + usual * (1 - usual), m * n)
        auc = rows.concordance(rows.events)

        def influence() -> Floats:
            return (_placements(rows) - rows.on_rows(auc)) / _of_own_class(rows)

        return [_OfBlocks(auc, variances, influence)]

    blocks = _blocks_that_rank(series, reference.settled, usual, periods)
    return _by_block(("auc",), estimates, series, blocks)


def _blocks_that_rank(series: LogRows, usual: LogRows, auc: float, periods: int) -> PeriodBlocks:
    """Blocks with both classes, and long enough to show the ranking that the reference has.

    Where a day's outcomes go together, a model may tell days apart and not the rows within one.
    """
    amounts = [series.rows(), series.rows(series.events), series.rows(~series.events)]
    rows, most = _rows_needed(usual), usual.rows().sum() / FEWEST_PERIODS
    while True:
        blocks = blocks_of(amounts, [rows, 1, 1], periods)
        if rows >= most or not blocks.reference:
            return blocks
        within = usual.regrouped(blocks.of_periods).auc()[: blocks.reference]
        if within.mean() - 0.5 >= min(_SHOWN * (auc - 0.5), _PLAIN * within.std()):
            return blocks
        rows *= 1.5


def of_calibration(
    series: LogRows, reference: Reference, periods: int
) -> dict[str, BlockEstimates]:
    """How far one step of Fisher scoring moves the reference's intercept, and its slope."""
    if reference.settled is None or reference.line is None:
        return {}

    def step(rows: LogRows, score: Floats, information: Floats) -> _OfBlocks:
        return _OfBlocks(
            ratio(rows.sums(score), information),
            ratio(ratio(rows.sums(), rows.rows()), information),
            lambda: ratio(score, rows.on_rows(information)),
        )

    def estimates(rows: LogRows) -> list[_OfBlocks]:
        risks, log_odds = reference.recalibrated(rows)
        residuals, weights = rows.events - risks, risks * (1 - risks)
        of_level = rows.sums(weights)
        centred = log_odds - rows.on_rows(ratio(rows.sums(weights * log_odds), of_level))
        of_slope = rows.sums(weights * centred**2)
        of_slope[~(of_slope > _NO_SPREAD * of_level)] = 0
        return [step(rows, residuals, of_level), step(rows, residuals * centred, of_slope)]

    series = series.calibrated
    # By rows alone, or a block would never end once the events stop.
    blocks = blocks_of([series.rows()], [_rows_needed(reference.settled)], periods)
    return _by_block(("level", "slope"), estimates, series, blocks)


def _rows_needed(settled: LogRows) -> float:
    share = float(settled.rows(settled.events).sum() / settled.rows().sum())
    return _EXPECTED / min(share, 1 - share)


def _variance(values: Floats, mass: Floats) -> float:
    return float(np.average((values - np.average(values, weights=mass)) ** 2, weights=mass))


def _of_own_class(series: LogRows) -> Floats:
    """The mass of each row's class in its part."""
    events, others = (series.on_rows(series.sums(one)) for one in (series.events, ~series.events))
    return np.where(series.events, events, others)


def _placements(series: LogRows) -> Floats:
    """The share of the other class in its part that each row is rightly ordered with."""
    rivals = series.on_rows(series.sums()) - _of_own_class(series)
    below = np.where(
        series.events, series.mass_below(~series.events), series.mass_below(series.events)
    )
    share = ratio(below, rivals)
    return np.where(series.events, share, 1 - share)


def _by_block(
    names: Sequence[str],
    estimates: Callable[[LogRows], list[_OfBlocks]],
    series: LogRows,
    blocks: PeriodBlocks,
) -> dict[str, BlockEstimates]:
    """Every block's estimates, with their variances scaled by the reference's design effect."""

    def by_design(rows: LogRows) -> Floats:
        influences = (np.nan_to_num(one.influence()) for one in estimates(rows))
        return np.array([_design_variances(rows, influence) for influence in influences])

    series = series.regrouped(blocks.of_periods)
    found = series.by_part(lambda rows: np.array([one[:2] for one in estimates(rows)]))
    if not series.cases.sampling.is_independent:
        in_reference = series.parts(0, blocks.reference).by_part(by_design)
        for (_, variances), actual in zip(found, in_reference, strict=True):
            assumed = variances[: blocks.reference]
            if (usable := (actual > 0) & (assumed > 0)).any():
                variances *= actual[usable].sum() / assumed[usable].sum()
    return {name: BlockEstimates(blocks, *one) for name, one in zip(names, found, strict=True)}


def _design_variances(series: LogRows, influence: Floats) -> Floats:
    """Each part's variance, from the influence summed by cluster. NaN if it has only one."""
    pull = series.mass * (influence - series.on_rows(series.means(influence)))
    parts, copies = series.part_of_rows, series.copies
    if (clusters := series.cases.sampling.cluster) is not None:
        pairs, of_rows = np.unique(clusters * series.size + parts, return_inverse=True)
        parts, copies, pull = pairs % series.size, np.ones(len(pairs)), totals(of_rows, pull)
    units = totals(parts, copies, series.size)
    return ratio(units * totals(parts, pull**2 / copies, series.size), units - 1)
