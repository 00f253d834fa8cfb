"""How well the scores rank events above non-events."""

import math

from calibcli.run.findings.inquiry import Inquiry, share
from calibcli.run.phrasing import brief, number, percent
from calibcli.run.results import Finding, Standing
from calibcli.stats.tests import error_of_chance

_TITLES = {"auc": "AUC", "harrell_c": "Harrell's C"}


def could_test(inquiry: Inquiry) -> bool:
    name = inquiry.ranking_metric
    if inquiry.bounds(name) is None:
        return False
    # An interval of no width is exact for constant scores, and otherwise needs many rows.
    is_ample = inquiry.support(name).shortage is None
    return inquiry.has_error(name) or inquiry.value(name) == 0.5 or is_ample


def examine(inquiry: Inquiry) -> list[Finding]:
    name, title = inquiry.ranking_metric, _TITLES[inquiry.ranking_metric]
    value, bounds = inquiry.value(name), inquiry.bounds(name)

    def unclear(claim: str, evidence: str) -> list[Finding]:
        return [Finding("cannot_tell", Standing.UNCLEAR, name, claim, evidence)]

    if value is None:
        cause = "see the notes" if inquiry.result.rows_of_rarer_class else "only one class occurs"
        return unclear("Discrimination is undefined", cause)
    if bounds is None or not could_test(inquiry):
        return unclear(
            "Discrimination is uncertain", f"{title} {number(value)}, with no usable interval"
        )
    # Of a group, only faults are reported.
    if inquiry.is_group and bounds[1] >= 0.5:
        return []
    cited = inquiry.cited(name, title)
    if bounds[0] <= 0.5 <= bounds[1]:
        return unclear("These data cannot tell the ranking from chance", cited)
    if value < 0.5 and inquiry.confirms(name, _mann_whitney_z(inquiry, value)):
        claim = "The ranking is worse than chance"
        return [Finding("worse_than_chance", Standing.PROBLEM, name, claim, cited, math.inf)]
    if (lack := inquiry.support(name).lack) or value < 0.5:
        is_doubted = inquiry.support(name).doubts(on_intervals=True)
        claim = "The ranking is " + ("not established" if is_doubted else "only roughly known")
        return unclear(claim, f"{cited}; {lack}" if lack else cited)
    level = f"{percent(1 - inquiry.job.settings.alpha)} CI "
    claim = f"{title} is {brief(value, inquiry.result.interval(name), level)}"
    pair = inquiry.words.pair if name == "auc" else "the earlier event has the higher score"
    return [
        Finding("beats_chance", Standing.FINE, name, claim, f"{pair} {share(value)} of the time")
    ]


def _mann_whitney_z(inquiry: Inquiry, auc: float) -> float:
    events, others = (inquiry.value(name) or 0 for name in ("positives", "negatives"))
    return (auc - 0.5) / error_of_chance(events, others) if events and others else 0
