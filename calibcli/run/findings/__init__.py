"""Conclusions in plain words. They follow from the intervals, and claim no more than those do."""

import dataclasses
from collections.abc import Iterable

from msgspec.structs import replace

from calibcli.run.findings import (
    calibration,
    comparison,
    decision,
    gaps,
    hosmer_lemeshow,
    ranking,
    whole_model,
)
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.phrasing import outcome_scope
from calibcli.run.results import Finding, Result, Standing

# Each module can `examine` a result.
_EXAMINATIONS = {
    "classes": whole_model,
    "ranking": ranking,
    "hosmer_lemeshow": hosmer_lemeshow,
    "calibration": calibration,
    "decision": decision,
    "comparison": comparison,
    "gaps": gaps,
}
# These also say whether their metric could be tested, so that finding nothing means something.
_TESTS = {"ranking": "auc", "hosmer_lemeshow": "hl_c_p_external", "calibration": "oe_ratio"}
_TOPIC_OF = {"multi_accuracy": "classes", "harrell_c": "ranking"}
# These say only that something is off, so the findings that say what come before them.
VAGUE = ("misfit", "local_misfit")
# No group gets more tests than this, and the test across groups gets as much as they all do.
_TESTS_PER_GROUP = 5


def with_findings(
    result: Result, job: Job, *, classes: int, groups: int, baseline: Result | None = None
) -> Result:
    """Adds the command's findings. `classes` and `groups` count all that are tested alongside."""
    if not ("findings" in job.wants and result.metrics["n"]):
        return result
    alpha = job.settings.alpha / classes
    if result.by is not None:
        alpha /= 2 * _TESTS_PER_GROUP * groups
    inquiry, topics = Inquiry(result, job, alpha, baseline), job.command.findings
    if sole := result.question.sole_metric:
        topics = [one for one in topics if one in (_TOPIC_OF[sole], "comparison", "gaps")]
    found = [
        placed(finding, result, topic)
        for topic in topics
        for finding in _EXAMINATIONS[topic].examine(inquiry)
        if result.by is None or finding.standing <= Standing.SLIGHT
    ]
    tested = tuple(topic for topic in topics if topic in _TESTS and _was_tested(topic, inquiry))
    return replace(result, findings=most_serious_first([*result.findings, *found]), tested=tested)


def _was_tested(topic: str, inquiry: Inquiry) -> bool:
    basis = inquiry.support(_TESTS[topic])
    is_sound = basis.can_show_a_fault and not basis.doubts(on_intervals=True)
    return is_sound and bool(_EXAMINATIONS[topic].could_test(inquiry))


def placed(finding: Finding, result: Result, topic: str) -> Finding:
    """Every finding passes through here, so none can leave out its class or horizon."""
    return dataclasses.replace(finding, topic=topic, scope=outcome_scope(result))


def most_serious_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda one: (one.standing, one.code in VAGUE, -one.strength)))
