"""The ROC and precision-recall curves: every point for a table, or enough for a drawing."""

import numpy as np

from calibcli.cases import Floats
from calibcli.metrics.family import ONE_CLASS, family
from calibcli.settings import CURVE
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Chunk, Tally

_OUTLINE_POINTS = 400


@family("auc", only_with=CURVE)
def curve_tables(tally: Tally) -> Measurement:
    """Every point. The ROC curve starts from an infinite threshold at (0, 0)."""
    if not tally.pairs:
        return Measurement(notes=[ONE_CLASS], tables={"roc": {}, "pr": {}})
    tp, fp = _from_top(tally, thin=False)
    thresholds = to_probability(tally.scores, tally.scale) if tally.scale else tally.scores
    roc = {"threshold": np.append(np.inf, thresholds[::-1]), **_rates(tp, fp)}
    pr = {"threshold": roc["threshold"][1:], "recall": roc["tpr"][1:], "precision": tp / (tp + fp)}
    return Measurement(tables={"roc": roc, "pr": pr})


@family("auc", serves=["roc", "pr"])
def curve_outlines(tally: Tally) -> Measurement:
    """The points that a drawing can tell apart."""
    if not tally.pairs:
        return Measurement()
    tp, fp = _from_top(tally, thin=True)
    pr = {"recall": tp / tp[-1], "precision": tp / (tp + fp)}
    return Measurement(curves={"roc": _rates(tp, fp), "pr": pr})


def _rates(tp: Floats, fp: Floats) -> dict[str, Floats]:
    return {"fpr": np.append(0, fp / fp[-1]), "tpr": np.append(0, tp / tp[-1])}


def _from_top(tally: Tally, *, thin: bool) -> tuple[Floats, Floats]:
    """The true and false positives as the threshold falls."""

    def points(c: Chunk) -> tuple[Floats, Floats]:
        if not thin:
            return c.tp, c.fp
        along = c.tp / tally.total_positives + c.fp / tally.total_negatives
        # Precision falls fastest among the first few rows, which the ROC curve hardly shows.
        along += np.log(c.called) / 4
        # Both ends of every move into a new cell, so that long steps keep their corners.
        moves = np.flatnonzero(np.diff((along * _OUTLINE_POINTS).astype(int)))
        keep = np.unique(np.concatenate([[0, len(along) - 1], moves, moves + 1]))
        return c.tp[keep], c.fp[keep]

    tp, fp = (np.concatenate(parts)[::-1] for parts in zip(*tally.map(points), strict=True))
    return tp, fp
