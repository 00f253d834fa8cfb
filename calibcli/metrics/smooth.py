"""Calibration errors measured against a smooth curve, which needs no bins."""

import numpy as np

from calibcli.cases import Floats
from calibcli.metrics.family import Metric, family
from calibcli.stats.interpolation import interpolate
from calibcli.stats.lowess import lowess
from calibcli.stats.measurement import Measurement
from calibcli.stats.sorting import Counts
from calibcli.stats.tally import Chunk, Tally


@family(
    "reliability",
    Metric(
        "ici", "ICI", "Mean gap between the score and the smooth curve", "lower", aliases=["eavg"]
    ),
    Metric("e90", "E90", "90th percentile of that gap", "lower"),
    needs_scale=True,
)
def smooth_calibration(tally: Tally) -> Measurement:
    """ICI and E90: the mean and 0.9 quantile of |score - lowess curve|. Lower is better.

    Source: Austin and Steyerberg (2019), Statistics in Medicine 38.
    """
    tally = tally.probabilities
    anchors, fits = lowess(tally)
    errors = np.empty(len(tally))

    def fill(chunk: Chunk) -> list[float]:
        part = errors[chunk.entries]
        np.abs(interpolate(chunk.score, anchors, fits) - chunk.score, out=part)
        return [float(part @ chunk.size)]

    (total,) = tally.add_up(fill)
    return Measurement({"ici": total / tally.total, "e90": _ninetieth_percentile(errors, tally)})


def _ninetieth_percentile(errors: Floats, tally: Tally) -> float:
    """R's type 7 quantile, each error counting as often as its score occurs."""
    if not tally.whole or tally.total > 2 * len(tally):
        order = errors.argsort()
        by_error = Tally(
            errors[order], tally.positives[order], tally.negatives[order], None, unit=tally.unit
        )
        return float(by_error.quantiles(10)[9])
    # With few ties, selecting among the rows is far cheaper than that sort.
    if tally.total > len(tally):
        tied = np.flatnonzero(tally.positives + tally.negatives > 1)
        extra: Counts = tally.positives[tied] + tally.negatives[tied] - 1
        repeats = errors[tied].repeat(extra.astype(np.int64))
        errors = np.concatenate([errors, repeats])
    below, remainder = divmod((len(errors) - 1) * 9, 10)
    errors.partition(below)
    low = float(errors[below])
    return low + (float(errors[below + 1 :].min()) - low) * remainder / 10 if remainder else low
