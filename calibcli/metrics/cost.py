"""What the errors at a threshold cost, and whether costs put the threshold where it belongs."""

import math

import numpy as np

from calibcli.base.notes import Note
from calibcli.metrics.at_threshold import decide
from calibcli.metrics.family import Metric, family
from calibcli.metrics.thresholds import COST, THRESHOLD, Cut, Threshold, costs_in
from calibcli.options.settings import GROUP_THRESHOLDS
from calibcli.stats.influence import rate_between
from calibcli.stats.logistic import LineFitter
from calibcli.stats.measurement import Measurement, Value
from calibcli.stats.scales import expit
from calibcli.stats.tally import Tally


@family(
    "confusion",
    Metric(
        "cost",
        "Cost",
        "(A x false alarms + B x misses) / n, for the A:B of --cost",
        "lower",
        interval="influence",
    ),
    options=[THRESHOLD, COST, GROUP_THRESHOLDS],
    only_with=COST,
    takes_whole=True,
)
def cost_of_errors(
    tally: Tally,
    *,
    threshold: Threshold,
    cost: str,
    group_thresholds: bool = False,
    whole: Tally | None = None,
) -> Measurement:
    """The cost of the errors, for each row.

    >>> tally = Tally.from_rows(labels=[0, 0, 1, 1], scores=[0.2, 0.6, 0.4, 0.9])
    >>> cost_of_errors(tally, threshold=0.5, cost="1:9").value("cost")
    2.5
    """
    of_threshold = costs_in(threshold)
    costs = of_threshold or costs_in(f"cost={cost}")
    decided = decide(tally, threshold, None if group_thresholds else whole, costs)
    if isinstance(decided, Note):
        return Measurement.undefined(decided)
    misplaced = _misplaced(tally, decided.cut) if of_threshold else {}
    return Measurement({"cost": decided.statistics["cost"], **misplaced})


def _misplaced(tally: Tally, cut: Cut) -> dict[str, Value]:
    """For the findings: the score at which the true risk seems to reach the threshold, and the
    event rate of the rows that are scored between the two."""
    line = LineFitter(tally).fit(free_slope=True)
    if line is None or line.slope <= 0:
        return {}
    log_odds = (math.log(cut.threshold / (1 - cut.threshold)) - line.intercept) / line.slope
    better = float(f"{expit(np.array([log_odds]))[0]:.2g}")
    start, stop = sorted(tally.first_at(one) for one in (cut.threshold, better))
    events, others = tally.between(start, stop)
    if not (size := events + others):
        return {}
    span = float(tally.scores[start]), float(tally.scores[stop]) if stop < len(tally) else math.inf
    return {"better_threshold": better, "misplaced_rate": rate_between(span, events / size, size)}
