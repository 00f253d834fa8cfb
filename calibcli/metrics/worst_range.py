"""The range of scores whose events are furthest from what was predicted."""

import math
from functools import cache

import numpy as np

from calibcli.metrics.family import family
from calibcli.stats.binning import Bins, bins_between, bins_from, uniform_edges
from calibcli.stats.cases import Integers
from calibcli.stats.influence import rate_between
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Tally
from calibcli.stats.tests import deviances

_FEW_SCORES = 20


@family("reliability", needs_probabilities=True, serves=["calibration_findings"])
def worst_range(tally: Tally) -> Measurement:
    """The range of scores whose events depart most from those predicted, by deviance.

    It is a single bin, or a run of neighbouring bins that holds at most half of the rows.
    """
    risks = tally.probabilities
    bins = _fine_bins(risks)
    if len(bins.size) < 2:
        return Measurement()
    # Weights are scaled to the number of rows, which decides what is too few to go by.
    per_row = tally.total / tally.counted.total
    firsts, stops = _runs(len(bins.size))
    sums = np.zeros((3, len(bins.size) + 1))
    np.array([bins.size, bins.observed, bins.expected]).cumsum(axis=1, out=sums[:, 1:])
    of_runs = sums.take(stops, axis=1) - sums.take(firsts, axis=1)
    size = of_runs[0]
    (tried,) = ((size > 0) & ((stops == firsts + 1) | (size <= tally.total / 2))).nonzero()
    size, observed, expected = of_runs.take(tried, axis=1)
    surprise = deviances(np.minimum(observed / size, 1), expected / size, size / per_row)
    worst = tried[surprise.argmax()]
    first, stop = firsts[worst], stops[worst]
    cuts = [*bins.starts.tolist(), len(risks)]
    start, end = cuts[first], cuts[stop]
    events, others = risks.between(start, end)
    lowest, highest = risks.scores.item(start), risks.scores.item(end - 1)
    above = tally.scores.item(tally.first_at(risks.scores[end])) if end < len(risks) else math.inf
    span = tally.scores.item(tally.first_at(lowest)), above
    return Measurement(
        {
            "range_rate": rate_between(span, events / (events + others), events + others),
            "range_below": risks.scores.item(start - 1) if start else -math.inf,
            "range_lowest": lowest,
            "range_highest": highest,
            "range_above": risks.scores.item(end) if end < len(risks) else math.inf,
            "range_size": events + others,
            "range_expected": float(bins.expected[first:stop].sum()),
            "ranges_tried": len(tried),
        }
    )


@cache
def _runs(bins: int) -> tuple[Integers, Integers]:
    """The first bin of every run of neighbours, and the one after its last."""
    firsts, stops = np.triu_indices(bins + 1, 1)
    return firsts, stops


def _fine_bins(risks: Tally) -> Bins:
    """A bin for each score if there are few; else bins cut at the deciles and at the tenths."""
    if len(risks) <= _FEW_SCORES:
        return bins_from(risks, np.arange(len(risks)))
    inner = sorted({*risks.quantiles(10)[1:-1].tolist(), *uniform_edges(10)[1:-1].tolist()})
    return bins_between(risks, np.array([0, *inner, 1]))
