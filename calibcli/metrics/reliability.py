"""The reliability table and the calibration errors read off it."""

import math

import numpy as np

from calibcli.limits import MAX_BINS
from calibcli.metrics.family import Metric, family
from calibcli.options import Option, choice, whole
from calibcli.stats.binning import BINNINGS, Binning, Bins, score_bins
from calibcli.stats.influence import rate_between
from calibcli.stats.measurement import Measurement, Table
from calibcli.stats.tally import Tally

BINS = Option("bins", "Bins of the reliability table.", whole(1, MAX_BINS), "N", default=10)
BINNING = choice("binning", "How the bins are cut.", BINNINGS, default="uniform")


@family(
    "reliability",
    Metric(
        "ece", "ECE", "Mean gap between event rate and score over the bins", "lower", compared=True
    ),
    Metric(
        "ece_noise", "ECE by chance", "ECE that a calibrated model with these scores would show"
    ),
    Metric("mce", "MCE", "Largest gap in any bin", "lower"),
    options=[BINS, BINNING],
    needs_scale=True,
)
def reliability(tally: Tally, *, bins: int = 10, binning: Binning = "uniform") -> Measurement:
    """ECE and MCE: the mean and the largest gap between a bin's event rate and its mean score.

    Lower is better, but chance alone keeps ECE above zero; `ece_noise` says by how much.

    >>> reliability(Tally.from_rows(labels=[0, 1, 1, 1], scores=[0.5] * 4)).value("ece")
    0.25
    """
    found = score_bins(tally.probabilities, bins=bins, binning=binning)
    gaps = np.abs(found.observed - found.expected)
    values = {"ece": float(gaps.sum()) / tally.total, "mce": float((gaps / found.size).max())}

    def by_chance() -> Measurement:
        noise = float(np.sqrt(2 * found.variance / np.pi).sum()) / tally.total
        return Measurement({"ece_noise": noise})

    tables = {"reliability": rates_table(tally, found)}
    return Measurement(values, tables=tables, if_independent=by_chance)


def rates_table(tally: Tally, found: Bins) -> Table:
    """The event rate in each of these bins of `tally.probabilities`."""
    lowest = tally.probabilities.scores[found.starts].tolist()
    if not tally.holds_probabilities:
        lowest = [tally.scores.item(tally.first_at(risk)) for risk in lowest]
    spans = zip(lowest, [*lowest[1:], math.inf], strict=True)
    rates = list(
        map(rate_between, spans, (found.observed / found.size).tolist(), found.size.tolist())
    )
    return {
        "lower": found.lower.tolist(),
        "upper": found.upper.tolist(),
        "n": tally.as_counts(found.size),
        "mean_score": (found.expected / found.size).tolist(),
        "event_rate": rates,
    }
