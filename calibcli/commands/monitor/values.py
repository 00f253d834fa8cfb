"""What some periods show, for people to read. No alarm rests on these."""

import math

import numpy as np

from calibcli.commands.monitor.log_rows import LogRows, ratio, totals
from calibcli.commands.monitor.reference import Reference
from calibcli.stats.cases import Floats
from calibcli.stats.logistic import LineFitter

VALUES = ("mean_score", "psi", "expected_auc", "auc", "oe_ratio", "cal_slope", "flagged")
# The usual floor under a bin's share, without which an empty bin would make PSI infinite.
_LEAST_SHARE = 1e-4


def values_of(scored: LogRows, settled: LogRows, reference: Reference | None) -> dict[str, Floats]:
    """Each part's values, or NaN. `settled` has the rows that count on outcomes."""
    risks = settled.calibrated
    found = dict.fromkeys(VALUES, np.full(scored.size, np.nan)) | {
        "mean_score": scored.means(scored.risks),
        "auc": settled.auc(),
        "oe_ratio": ratio(risks.sums(risks.events), risks.sums(risks.risks)),
        "cal_slope": _slopes(risks),
    }
    if reference is None:
        return found
    found["psi"] = _psi(scored, reference)
    if reference.line is not None:
        found["expected_auc"] = scored.calibrated.by_part(
            lambda rows: rows.concordance(reference.recalibrated(rows)[0])
        )
    if reference.threshold is not None:
        found["flagged"] = scored.means(scored.risks >= reference.threshold)
    return found


def outline(scored: LogRows) -> dict[str, float]:
    """Describes all parts together. Scores are tested by ranks, which the mean may not follow."""
    middle = scored.tally.forms(scored.tally.quantiles(2))
    deviations = scored.risks - np.average(scored.risks, weights=scored.mass)
    return {
        "median_score": float((middle.probability if middle.scale else middle.score)[1]),
        "score_sd": math.sqrt(np.average(deviations**2, weights=scored.mass)),
    }


def _slopes(risks: LogRows) -> Floats:
    slopes = np.full(risks.size, np.nan)
    for part in np.flatnonzero(risks.sizes > 1).tolist():
        if line := LineFitter(risks.parts(part, part + 1).tally).fit(free_slope=True):
            slopes[part] = line.slope
    return slopes


def _psi(scored: LogRows, reference: Reference) -> Floats:
    """The population stability index, in the reference's deciles."""
    bins = len(reference.deciles) + 1

    def masses(series: LogRows) -> Floats:
        cells = series.part_of_rows * bins + reference.deciles.searchsorted(series.scores)
        return totals(cells, series.mass, series.size * bins).reshape(-1, bins)

    now, then = masses(scored), masses(reference.scored).sum(axis=0)
    shares = (now * ratio(np.ones(len(now)), now.sum(axis=1))[:, None]).clip(_LEAST_SHARE)
    usual = (then / then.sum()).clip(_LEAST_SHARE)
    return np.asarray(((shares - usual) * np.log(shares / usual)).sum(axis=1))
