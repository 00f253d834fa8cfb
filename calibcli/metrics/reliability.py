"""Calibration errors, read off bins, a smooth curve, or an isotonic fit."""

import math

import numpy as np

from calibcli.base.limits import MAX_BINS
from calibcli.metrics.family import Metric, family
from calibcli.options.option import Option, choice, whole
from calibcli.stats.binning import BINNINGS, Binning, Bins, isotonic_blocks, score_bins
from calibcli.stats.cases import Floats
from calibcli.stats.influence import rate_between
from calibcli.stats.lowess import lowess
from calibcli.stats.measurement import Measurement, Table
from calibcli.stats.scales import interpolate
from calibcli.stats.sorting import Counts
from calibcli.stats.tally import Chunk, Tally

BINS = Option("bins", "Bins of the reliability table.", whole(1, MAX_BINS), "N", default=10)
BINNING = choice("binning", "How the bins are cut.", BINNINGS, default="uniform")


@family(
    "reliability",
    Metric(
        "ece",
        "ECE",
        "Mean gap between event rate and score over the bins",
        "lower",
        compared=True,
        is_share=True,
    ),
    Metric(
        "ece_noise", "ECE by chance", "ECE that a calibrated model with these scores would show"
    ),
    Metric("mce", "MCE", "Largest gap in any bin", "lower", is_share=True),
    options=[BINS, BINNING],
    needs_probabilities=True,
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


@family(
    "reliability",
    Metric(
        "ici",
        "ICI",
        "Mean gap between the score and the smooth curve",
        "lower",
        aliases=["eavg"],
        is_share=True,
    ),
    needs_probabilities=True,
)
def smooth_calibration(tally: Tally) -> Measurement:
    """The mean of |score - lowess curve|. Source: Austin and Steyerberg (2019), Stat. Med. 38."""
    risks = tally.probabilities
    curve = lowess(risks)
    (total,) = risks.add_up(lambda c: [_gaps(c, *curve) @ c.size])
    return Measurement({"ici": total / risks.total})


@family(
    "reliability",
    Metric("e90", "E90", "90th percentile of that gap", "lower", is_share=True),
    needs_probabilities=True,
)
def large_gaps(tally: Tally) -> Measurement:
    risks = tally.probabilities
    curve, gaps = lowess(risks), np.empty(len(risks))
    risks.map(lambda c: np.copyto(gaps[c.entries], _gaps(c, *curve)))
    return Measurement({"e90": _ninetieth_percentile(gaps, risks)})


def _gaps(chunk: Chunk, anchors: Floats, fits: Floats) -> Floats:
    return np.abs(interpolate(chunk.score, anchors, fits) - chunk.score)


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


@family(
    "reliability",
    Metric(
        "corp_mcb",
        "Miscalibration (MCB)",
        "Part of the Brier score that isotonic recalibration removes",
        "lower",
        is_share=True,
    ),
    Metric(
        "corp_dsc",
        "Discrimination (DSC)",
        "Brier score gained over predicting the prevalence",
        "higher",
    ),
    Metric("corp_unc", "Uncertainty (UNC)", "Brier score of predicting the prevalence"),
    needs_probabilities=True,
)
def corp(tally: Tally) -> Measurement:
    """Brier score = miscalibration (MCB) - discrimination (DSC) + uncertainty (UNC).

    Source: Dimitriadis, Gneiting and Jordan (2021), PNAS 118.
    """
    tally = tally.probabilities
    blocks = isotonic_blocks(tally)
    (brier,) = tally.condensed.add_up(
        lambda c: [c.positives @ (1 - c.score) ** 2 + c.negatives @ c.score**2]
    )
    recalibrated = float(blocks.positives @ (1 - blocks.positives / blocks.size)) / tally.total
    uncertainty = tally.pairs / tally.total**2
    # Neither term can be negative, but for rounding.
    return Measurement(
        {
            "corp_mcb": max(brier / tally.total - recalibrated, 0.0),
            "corp_dsc": max(uncertainty - recalibrated, 0.0),
            "corp_unc": uncertainty,
        }
    )
