"""What acting at the threshold does, and whether acting on everyone or no one would do better."""

import math

from msgspec.structs import replace

from calibcli.metrics.thresholds import states_costs
from calibcli.run.findings.case import Case, share
from calibcli.run.phrasing import number
from calibcli.run.results import Finding, Standing
from calibcli.stats.deviance import signed_root
from calibcli.stats.intervals import quantile


def examine(case: Case) -> list[Finding]:
    result, plan = case.result, case.plan
    thresholds = plan.settings.repeated["threshold"] or [None]
    # `report` has a default threshold that nobody chose, so there only a clear fault is said.
    asked = thresholds != [None] or plan.command.findings == ("decision",)
    found = []
    for threshold, measured in zip(
        thresholds, [*result.measured.earlier, result.measured], strict=False
    ):
        if states_costs(threshold):
            found += _against_no_model(
                case._replace(result=replace(result, measured=measured)), asked
            )
    return found + _rates(case) if asked else found


def _rates(case: Case) -> list[Finding]:
    caught, cleared = case.value("sensitivity"), case.value("specificity")
    if caught is None or cleared is None:
        return []
    evidence = (
        f"{share(caught)} of events are caught, and {share(1 - cleared)} of non-events flagged"
    )
    threshold = case.value("threshold")
    headline = (
        "No score meets the target" if threshold == math.inf else f"At threshold {threshold:.4g}"
    )
    return [Finding("at_threshold", Standing.FINE, "sensitivity", headline, evidence)]


def _against_no_model(case: Case, asked: bool) -> list[Finding]:
    """Treating all wins if the rows left alone have a risk above the threshold, and treating none
    if those acted on have one below it. So the intervals of NPV and PPV are the tests."""
    threshold, benefit, everyone = map(case.value, ("threshold", "net_benefit", "net_benefit_all"))
    if threshold is None or benefit is None or everyone is None or benefit >= max(everyone, 0):
        return []
    code, rival, its, rate, limit = (
        ("worse_than_treat_all", "everyone", everyone, "npv", 1 - threshold)
        if everyone > 0
        else ("worse_than_treat_none", "no one", 0.0, "ppv", threshold)
    )
    at = f"At threshold {threshold:.4g}, acting on the model"
    evidence = f"net benefit {number(benefit)} against {number(its)}"
    if (strength := _shortfall(case, rate, limit)) > 0:
        headline = f"{at} is worse than acting on {rival}"
        return [Finding(code, Standing.PROBLEM, "net_benefit", headline, evidence, strength)]
    headline, evidence = f"{at} may be worse than acting on {rival}", f"{evidence}, within chance"
    unclear = Finding("cannot_tell", Standing.UNCLEAR, "net_benefit", headline, evidence)
    return [unclear] if asked else []


def _shortfall(case: Case, rate: str, limit: float) -> float:
    """How many standard errors the rate lies under the limit, or 0 if that could be chance."""
    estimate, bounds = case.result.measured.estimate(rate), case.bounds(rate)
    if estimate is None or bounds is None or bounds[1] >= limit:
        return 0
    cells = ("tn", "fn") if rate == "npv" else ("tp", "fp")
    if case.plan.independent:
        z = -signed_root(estimate.value, limit, sum(case.value(cell) or 0 for cell in cells))
        return z if case.confirms(z) else 0
    return case.strength(rate, limit) if estimate.se else quantile(case.alpha)
