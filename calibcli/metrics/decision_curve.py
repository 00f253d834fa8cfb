"""Net benefit over a range of thresholds."""

import math
from itertools import pairwise

import numpy as np

from calibcli.cases import Floats
from calibcli.metrics.family import family
from calibcli.settings import CURVE
from calibcli.stats.measurement import Measurement, Table
from calibcli.stats.tally import Tally

_LOWEST_THRESHOLD = 1e-6
# Dense enough for any stretch of a linear or a logarithmic axis.
_DRAWN_THRESHOLDS = np.append(
    np.geomspace(_LOWEST_THRESHOLD, 0.1, 160, endpoint=False), np.arange(20, 200) / 200
)


@family("confusion", needs_scale=True, only_with=CURVE)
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
    """If most scores are below 0.01: 1, 1.5, 2 ... 9.5 in each decade down to the lowest tenth."""
    deciles = tally.quantiles(10)
    if deciles[5] >= 0.01:
        return []
    lowest = math.floor(math.log10(max(deciles[1], _LOWEST_THRESHOLD)))
    return [
        float(f"{halves / 2}e{power}") for power in range(lowest, -2) for halves in range(2, 20)
    ]


@family("confusion", needs_scale=True, serves=["decision"])
def decision_outline(tally: Tally) -> Measurement:
    return Measurement(curves={"decision_curve": _benefits(tally.probabilities, _DRAWN_THRESHOLDS)})
