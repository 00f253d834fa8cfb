"""What acting at the threshold does, and whether acting on everyone or no one would do better."""

import math

from calibcli.metrics.thresholds import Threshold, states_costs
from calibcli.run.findings.inquiry import Inquiry, share
from calibcli.run.phrasing import at_threshold, capitalised, number
from calibcli.run.results import Finding, Standing
from calibcli.stats.tests import signed_root


def examine(inquiry: Inquiry) -> list[Finding]:
    # `report` has a default threshold that nobody chose, so there only a clear fault is said.
    asked = inquiry.job.is_set("threshold") or inquiry.job.command.is_only_about("confusion")
    if not asked and inquiry.result.question.outcome_class is not None:
        return []
    found = []
    for threshold, there in inquiry.at_each_threshold():
        found += _against_no_model(threshold, there, asked) if states_costs(threshold) else []
        found += _rates(threshold, there) if asked else []
    return found


def _rates(threshold: Threshold, inquiry: Inquiry) -> list[Finding]:
    caught, cleared, cut = map(inquiry.value, ("sensitivity", "specificity", "threshold"))
    is_doubted = inquiry.support("sensitivity").doubts(on_intervals=False)
    if caught is None or cleared is None or is_doubted:
        return []
    words, claim = inquiry.words, capitalised(at_threshold(threshold))
    if cut == math.inf:
        claim += " (no score meets it)"
    elif isinstance(threshold, str):
        claim += f" (threshold {number(cut)})"
    evidence = (
        f"{share(caught)} of {words.event}s and {share(1 - cleared)} of {words.other}s are flagged"
    )
    evidence += ", by weight" if inquiry.job.is_set("weight") else ""
    return [Finding("at_threshold", Standing.FINE, "sensitivity", claim, evidence)]


def _against_no_model(threshold: Threshold, inquiry: Inquiry, asked: bool) -> list[Finding]:
    """Treating all wins if the rows left alone have a risk above the threshold, and treating none
    if those acted on have one below it. So the intervals of NPV and PPV are the tests."""
    cut, benefit, everyone = map(inquiry.value, ("threshold", "net_benefit", "net_benefit_all"))
    if cut is None or benefit is None or everyone is None or benefit >= max(everyone, 0):
        return []
    code, rival, its, rate, limit = (
        ("worse_than_treat_all", "everyone", everyone, "npv", 1 - cut)
        if everyone > 0
        else ("worse_than_treat_none", "no one", 0.0, "ppv", cut)
    )
    acting = f"{capitalised(at_threshold(threshold))}, acting on the model"
    evidence = f"net benefit {number(benefit)} against {number(its)}"
    if (strength := _shortfall(inquiry, rate, limit)) > 0:
        claim = f"{acting} is worse than acting on {rival}"
        return [Finding(code, Standing.PROBLEM, "net_benefit", claim, evidence, strength)]
    claim, evidence = f"{acting} may be worse than acting on {rival}", f"{evidence}, within chance"
    unclear = Finding("cannot_tell", Standing.UNCLEAR, "net_benefit", claim, evidence)
    return [unclear] if asked else []


def _shortfall(inquiry: Inquiry, rate: str, limit: float) -> float:
    """How many standard errors the rate lies under the limit, or 0 if that could be chance."""
    estimate, bounds = inquiry.result.measurement.estimate(rate), inquiry.bounds(rate)
    if estimate is None or estimate.trials is None or bounds is None or bounds[1] >= limit:
        return 0
    z = -signed_root(estimate.value, limit, estimate.trials)
    return z if inquiry.confirms(rate, z) else 0
