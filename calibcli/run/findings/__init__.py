"""Conclusions in plain words. They follow from the intervals, and claim no more than those do."""

import dataclasses
from collections.abc import Iterable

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

# Each module can `examine` a result.
_EXAMINATIONS = {
    "classes": whole_model,
    "ranking": ranking,
    "hosmer_lemeshow": hosmer_lemeshow,
    "calibration": calibration,
    "decision": decision,
    "comparison": comparison,
}
# These also say whether the rows allowed a test, so that finding nothing means something.
_TESTS = ("ranking", "hosmer_lemeshow", "calibration")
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
    testable = (one for one in topics if is_enough and one in _TESTS)
    tested = tuple(one for one in testable if _EXAMINATIONS[one].could_test(inquiry))
    return replace(result, findings=most_serious_first([*result.findings, *found]), tested=tested)


def placed(finding: Finding, result: Result, topic: str) -> Finding:
    """Every finding passes through here, so none can leave out its class or horizon."""
    return dataclasses.replace(finding, topic=topic, scope=outcome_scope(result))


def most_serious_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.standing, -finding.strength)))
