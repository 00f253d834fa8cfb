"""Conclusions in plain words. They follow from the intervals, and claim no more than those do."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from calibcli.run.findings import (
    calibration,
    comparison,
    decision,
    hosmer_lemeshow,
    ranking,
    whole_model,
)
from calibcli.run.findings.inquiry import FEWEST_TO_TEST, Inquiry
from calibcli.run.phrasing import outcome_scope
from calibcli.run.plan import Plan
from calibcli.run.results import Finding, Result, Standing


class _Examination(NamedTuple):
    examine: Callable[[Inquiry], list[Finding]]
    # Whether the rows allowed a test, so that finding nothing means something.
    could_test: Callable[[Inquiry], bool] = lambda _: False


_EXAMINATIONS = {
    "classes": _Examination(whole_model.examine),
    "ranking": _Examination(ranking.examine, ranking.could_test),
    "hosmer_lemeshow": _Examination(hosmer_lemeshow.examine, hosmer_lemeshow.could_test),
    "calibration": _Examination(calibration.examine, calibration.could_test),
    "decision": _Examination(decision.examine),
    "comparison": _Examination(comparison.examine),
}
# No group gets more tests than this, and the test across groups gets as much as they all do.
_TESTS_PER_GROUP = 5
_REPEATED_IDS = Finding(
    "assumes_independence",
    Standing.PROBLEM,
    None,
    "All this assumes independent rows, but ids repeat",
    "if rows of one id belong together, name that column with --cluster",
    strength=-1,
)


def with_findings(
    result: Result, plan: Plan, *, classes: int, groups: int, baseline: Result | None = None
) -> Result:
    """`classes` and `groups` count all that are tested alongside."""
    if not ("findings" in plan.wants and result.metrics["n"]):
        return result
    alpha = plan.settings.alpha / classes
    if result.by is not None:
        alpha /= 2 * _TESTS_PER_GROUP * groups
    inquiry, topics = Inquiry(result, plan, alpha, baseline), plan.command.findings
    found = [
        placed(finding, result, topic)
        for topic in topics
        for finding in _EXAMINATIONS[topic].examine(inquiry)
        if result.by is None or finding.standing <= Standing.SLIGHT
    ]
    if any(note.code == "repeated_ids" for note in result.notes):
        found.append(_REPEATED_IDS)
    is_enough = result.scarcer_class >= FEWEST_TO_TEST
    tested = tuple(one for one in topics if is_enough and _EXAMINATIONS[one].could_test(inquiry))
    return replace(result, findings=most_serious_first([*result.findings, *found]), tested=tested)


def placed(finding: Finding, result: Result, topic: str) -> Finding:
    """Every finding passes through here, so none can leave out its class or horizon."""
    return dataclasses.replace(finding, topic=topic, scope=outcome_scope(result))


def most_serious_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.standing, -finding.strength)))
