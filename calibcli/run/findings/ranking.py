"""Whether the scores rank events above non-events."""

import math
from functools import partial

from calibcli.run.findings.inquiry import Inquiry, share
from calibcli.run.phrasing import number
from calibcli.run.results import Finding, Standing

_unclear = partial(Finding, "cannot_tell", Standing.UNCLEAR, "auc")


def could_test(inquiry: Inquiry) -> bool:
    if inquiry.bounds("auc") is None:
        return False
    # An interval of no width is exact for constant scores, and otherwise needs many rows.
    is_ample = inquiry.support("auc").shortage is None
    return inquiry.has_error("auc") or inquiry.value("auc") == 0.5 or is_ample


def examine(inquiry: Inquiry) -> list[Finding]:
    auc, bounds = inquiry.value("auc"), inquiry.bounds("auc")
    if auc is None:
        cause = "see the notes" if inquiry.result.rows_of_rarer_class else "only one class occurs"
        return [_unclear("Discrimination is undefined", cause)]
    if bounds is None or not could_test(inquiry):
        return [
            _unclear("Discrimination is uncertain", f"AUC {number(auc)}, with no usable interval")
        ]
    # Of a group, only faults are reported.
    if inquiry.is_group and bounds[1] >= 0.5:
        return []
    cited = inquiry.cited("auc", "AUC")
    if bounds[0] <= 0.5 <= bounds[1]:
        return [_unclear("These data cannot tell the ranking from chance", cited)]
    if auc < 0.5 and inquiry.confirms("auc", _mann_whitney_z(inquiry, auc)):
        claim = "The ranking is worse than chance"
        return [Finding("worse_than_chance", Standing.PROBLEM, "auc", claim, cited, math.inf)]
    if (lack := inquiry.support("auc").lack) or auc < 0.5:
        return [_unclear("There is no clear evidence on the ranking", f"{lack}; {cited}")]
    evidence = f"{inquiry.words.pair} {share(auc)} of the time ({cited})"
    return [Finding("beats_chance", Standing.FINE, "auc", "The ranking beats chance", evidence)]


def _mann_whitney_z(inquiry: Inquiry, auc: float) -> float:
    events, others = (inquiry.value(name) or 0 for name in ("positives", "negatives"))
    return (auc - 0.5) * math.sqrt(12 * events * others / (events + others + 1))
