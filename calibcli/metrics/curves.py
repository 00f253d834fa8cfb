"""The ROC, precision-recall and decision curves: every point for a table, or enough to draw."""

import math
from itertools import pairwise

import numpy as np

from calibcli.metrics.family import ONE_CLASS, family
from calibcli.options.settings import CURVE
from calibcli.stats.cases import Floats
from calibcli.stats.measurement import Measurement, Table
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Chunk, Tally

_OUTLINE_POINTS = 400
_LOWEST_THRESHOLD = 1e-6
# Dense enough for any stretch of a linear or a logarithmic axis.
_DRAWN_THRESHOLDS = np.append(
    np.geomspace(_LOWEST_THRESHOLD, 0.1, 160, endpoint=False), np.arange(20, 200) / 200
)


@family("auc", only_with=CURVE)
def curve_tables(tally: Tally) -> Measurement:
    """Every point of the ROC and precision-recall curves. ROC starts at an infinite threshold."""
    if not tally.pairs:
        return Measurement(notes=[ONE_CLASS], tables={"roc": {}, "pr": {}})
    thresholds, tp, fp = _from_top(tally, thin=False)
    roc = {"threshold": np.append(np.inf, thresholds), **_rates(tp, fp)}
    pr = {"threshold": roc["threshold"][1:], "recall": roc["tpr"][1:], "precision": tp / (tp + fp)}
    return Measurement(tables={"roc": roc, "pr": pr})


@family("auc", serves=["roc", "pr"])
def curve_outlines(tally: Tally) -> Measurement:
    """The ROC and precision-recall curves, thinned to the points that a drawing can tell apart."""
    if not tally.pairs:
        return Measurement()
    _, tp, fp = _from_top(tally, thin=True)
    pr = {"recall": tp / tp[-1], "precision": tp / (tp + fp)}
    return Measurement(curves={"roc": _rates(tp, fp), "pr": pr})


@family("confusion", serves=["threshold"])
def threshold_outline(tally: Tally) -> Measurement:
    """The rates against the threshold, thinned likewise. `fp` and `fn` are shares of all rows."""
    if not tally.pairs:
        return Measurement()
    thresholds, tp, fp = _from_top(tally, thin=True)
    table = {
        "threshold": thresholds,
        "ppv": tp / (tp + fp),
        "sensitivity": tp / tp[-1],
        "flagged": (tp + fp) / tally.total,
        "fp": fp / tally.total,
        "fn": (tp[-1] - tp) / tally.total,
    }
    return Measurement(curves={"by_threshold": table})


def _rates(tp: Floats, fp: Floats) -> dict[str, Floats]:
    return {"fpr": np.append(0, fp / fp[-1]), "tpr": np.append(0, tp / tp[-1])}


def _from_top(tally: Tally, *, thin: bool) -> tuple[Floats, Floats, Floats]:
    """The threshold as it falls, with the true and false positives."""

    def points(c: Chunk) -> tuple[Floats, Floats, Floats]:
        if not thin:
            return c.score, c.tp, c.fp
        along = c.tp / tally.total_positives + c.fp / tally.total_negatives
        # Precision falls fastest among the first few rows, which the ROC curve hardly shows.
        along += np.log(c.called) / 4
        # Both ends of every move into a new cell, so that long steps keep their corners.
        moves = np.flatnonzero(np.diff((along * _OUTLINE_POINTS).astype(int)))
        keep = np.unique(np.concatenate([[0, len(along) - 1], moves, moves + 1]))
        return c.score[keep], c.tp[keep], c.fp[keep]

    scores, tp, fp = (np.concatenate(one)[::-1] for one in zip(*tally.map(points), strict=True))
    return to_probability(scores, tally.scale) if tally.scale else scores, tp, fp


@family("confusion", needs_probabilities=True, only_with=CURVE)
def decision_curve(tally: Tally) -> Measurement:
    """Net benefit of acting on the model, and on everyone, at thresholds up to 0.99.

    Acting on no one has net benefit 0. Source: Vickers and Elkin (2006), Medical Decision
    Making 26.
    """
    tally = tally.probabilities
    thresholds = np.concatenate([_rare_thresholds(tally), np.arange(1, 100) / 100])
    return Measurement(tables={"decision_curve": _benefits(tally, thresholds)})


def _benefits(tally: Tally, thresholds: Floats) -> Table:
    cuts = [*tally.scores.searchsorted(thresholds).tolist(), len(tally)]
    steps = np.array([tally.between(start, stop) for start, stop in pairwise(cuts)])
    tp, fp = steps[::-1].cumsum(axis=0)[::-1].T
    odds = thresholds / (1 - thresholds)
    return {
        "threshold": thresholds,
        "net_benefit": (tp - fp * odds) / tally.total,
        "treat_all": (tally.total_positives - tally.total_negatives * odds) / tally.total,
    }


def _rare_thresholds(tally: Tally) -> list[float]:
    """Thresholds below 0.01, if most scores are: 1, 1.5 ... 9.5 a decade, to the lowest decile."""
    deciles = tally.quantiles(10)
    if deciles[5] >= 0.01:
        return []
    lowest = math.floor(math.log10(max(deciles[1], _LOWEST_THRESHOLD)))
    return [
        float(f"{halves / 2}e{power}") for power in range(lowest, -2) for halves in range(2, 20)
    ]


@family("confusion", needs_probabilities=True, serves=["decision"])
def decision_outline(tally: Tally) -> Measurement:
    return Measurement(curves={"decision_curve": _benefits(tally.probabilities, _DRAWN_THRESHOLDS)})
