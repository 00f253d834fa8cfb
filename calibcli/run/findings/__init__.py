"""Conclusions in plain words. They follow from the intervals, and claim no more than those do."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from calibcli.run.findings import calibration, comparison, decision, hosmer_lemeshow, ranking
from calibcli.run.findings.case import Case
from calibcli.run.plan import Plan
from calibcli.run.results import Finding, Result, Standing

_EXAMINATIONS: dict[str, Callable[[Case], list[Finding]]] = {
    "ranking": ranking.examine,
    "hosmer_lemeshow": hosmer_lemeshow.examine,
    "calibration": calibration.examine,
    "decision": decision.examine,
    "comparison": comparison.examine,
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


def with_findings(results: Sequence[Result], plan: Plan, *, groups: int = 0) -> list[Result]:
    """For the results of one model. `groups` counts those tried, if more than are here."""
    if not plan.concludes:
        return list(results)
    groups = groups or sum(result.by is not None for result in results)
    alpha = plan.settings.alpha / plan.classes
    return [replace(result, findings=_findings(result, plan, alpha, groups)) for result in results]


def _findings(result: Result, plan: Plan, alpha: float, groups: int) -> tuple[Finding, ...]:
    if not result.metrics["n"]:
        return ()
    overall = result.by is None
    case = Case(result, plan, alpha if overall else alpha / (2 * _TESTS_PER_GROUP * groups))
    found = [one for name in plan.command.findings for one in _EXAMINATIONS[name](case)]
    if not overall:
        found = [one for one in found if one.standing <= Standing.SLIGHT]
    if any(note.code == "repeated_ids" for note in result.notes):
        found.append(_REPEATED_IDS)
    return most_serious_first([*result.findings, *found])


def most_serious_first(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.standing, -finding.strength)))
