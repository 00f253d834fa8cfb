"""Whether the scores rank events above non-events."""

import math
from functools import partial

from calibcli.run.findings.case import Case, share
from calibcli.run.phrasing import number
from calibcli.run.results import CLEAR_EVIDENCE_ROWS, Finding, Standing

_USEFUL_MARGIN = 0.05


def examine(case: Case) -> list[Finding]:
    auc, bounds = case.value("auc"), case.bounds("auc")
    unclear = partial(Finding, "cannot_tell", Standing.UNCLEAR, "auc")
    if auc is None:
        cause = "see the notes" if case.result.smaller_class else "only one class occurs"
        return [unclear("Discrimination is undefined", cause)]
    scarce = case.result.smaller_class < CLEAR_EVIDENCE_ROWS
    if bounds is None or (bounds[0] == bounds[1] and auc != 0.5 and scarce):
        return [
            unclear("Discrimination is uncertain", f"AUC {number(auc)}, with no usable interval")
        ]
    # Of a group, only faults are reported.
    if case.is_group and bounds[1] >= 0.5:
        return []
    cited = case.cited("auc", "AUC")
    if bounds[1] < 0.5 and case.confirms(_mann_whitney_z(case, auc)):
        headline = "The ranking is worse than chance"
        return [Finding("worse_than_chance", Standing.PROBLEM, "auc", headline, cited, math.inf)]
    if bounds[0] <= 0.5:
        if (margin := (bounds[1] - bounds[0]) / 2) > _USEFUL_MARGIN:
            needed = case.events((margin / _USEFUL_MARGIN) ** 2)
            cited += f"; {needed} would give it to within {_USEFUL_MARGIN}"
        return [unclear("These data cannot tell the ranking from chance", cited)]
    evidence = f"an event outscores a non-event {share(auc)} of the time ({cited})"
    return [Finding("beats_chance", Standing.FINE, "auc", "The ranking beats chance", evidence)]


def _mann_whitney_z(case: Case, auc: float) -> float:
    events, others = (case.value(name) or 0 for name in ("positives", "negatives"))
    return (auc - 0.5) * math.sqrt(12 * events * others / (events + others + 1))
