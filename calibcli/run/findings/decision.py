"""What acting at the threshold does, and whether acting on everyone or no one would do better."""

import math
from typing import NamedTuple

from calibcli.base.spelling import arg
from calibcli.metrics.thresholds import Threshold, costs_in, is_found
from calibcli.run.findings.inquiry import Inquiry, share
from calibcli.run.phrasing import at_threshold, capitalised, number
from calibcli.run.results import Finding, Standing
from calibcli.stats.cases import TOP
from calibcli.stats.tests import signed_root


def examine(inquiry: Inquiry) -> list[Finding]:
    # `report` has a default threshold that nobody chose, so there only a clear fault is said.
    asked = inquiry.job.asks_about_a_threshold
    if not asked and inquiry.result.question.outcome_class is not None:
        return []
    found = []
    for threshold, there in inquiry.at_each_threshold():
        found += _rates(threshold, there) if asked else []
        found += [] if is_found(threshold) else _against_no_model(threshold, there, asked)
        found += _on_the_costs(threshold, there)
    return found


def _rates(threshold: Threshold, inquiry: Inquiry) -> list[Finding]:
    names = "sensitivity", "fpr", "threshold", "flagged", "ppv", "cost"
    caught, alarmed, cut, flagged, right, cost = map(inquiry.value, names)
    is_doubted = inquiry.support("sensitivity").doubts(on_intervals=False)
    if caught is None or alarmed is None or is_doubted:
        return []
    words, claim = inquiry.words, capitalised(at_threshold(threshold, inquiry.words))
    if cut == math.inf:
        claim += " (no score meets it)"
    elif isinstance(threshold, str):
        claim += f" (threshold {number(cut)})"
    evidence = (
        f"{share(caught)} of {words.events} and {share(alarmed)} of {words.others} are flagged"
    )
    if inquiry.result.question.outcome_class == TOP and flagged and right is not None:
        evidence = f"{share(flagged)} are answered, and {share(right)} of those are right"
    evidence += ", by weight" if inquiry.job.is_set("weight") else ""
    evidence += "" if cost is None else f"; the errors cost {cost:.4g} a row"
    return [Finding("at_threshold", Standing.FINE, "sensitivity", claim, evidence)]


class _Stakes(NamedTuple):
    """What acting is judged by: the net benefit at the threshold's own odds, or stated costs."""

    metric: str
    title: str
    # The risk from which it pays to act.
    break_even: float
    of_model: float
    of_everyone: float
    of_no_one: float

    def against(self, *others: float) -> str:
        rivals = " and ".join(number(one) if one else "0" for one in others)
        return f"{self.title} {number(self.of_model)} against {rivals}"

    def beats(self, own: float, other: float) -> bool:
        return own < other if self.metric == "cost" else own > other


def _stakes(inquiry: Inquiry) -> _Stakes | None:
    names = "threshold", "net_benefit", "net_benefit_all", "cost", "prevalence"
    cut, benefit, everyone, cost, rate = map(inquiry.value, names)
    stated = inquiry.job.settings["cost"]
    if cost is not None and rate is not None and (costs := costs_in(f"cost={stated}")):
        alarm, miss = costs
        odds = alarm / (alarm + miss)
        return _Stakes("cost", "cost a row", odds, cost, alarm * (1 - rate), miss * rate)
    if cut is None or benefit is None or everyone is None:
        return None
    return _Stakes("net_benefit", "net benefit", cut, benefit, everyone, 0.0)


def _against_no_model(threshold: Threshold, inquiry: Inquiry, asked: bool) -> list[Finding]:
    """Treating all wins if the rows left alone have a risk above the break-even one, and treating
    none if those acted on have one below it. So the intervals of NPV and PPV are the tests."""
    if (stakes := _stakes(inquiry)) is None:
        return []
    words, cut, metric = inquiry.words, stakes.break_even, stakes.metric
    code, rival, its, rate, limit = (
        ("worse_than_treat_all", words.act_on_all, stakes.of_everyone, "npv", 1 - cut)
        if stakes.beats(stakes.of_everyone, stakes.of_no_one)
        else ("worse_than_treat_none", words.act_on_none, stakes.of_no_one, "ppv", cut)
    )
    acting = f"{capitalised(at_threshold(threshold))}, {words.act_on_model}"
    evidence, is_behind = stakes.against(its), stakes.beats(its, stakes.of_model)
    if is_behind and (strength := _shortfall(inquiry, rate, limit)) > 0:
        claim = f"{acting} is worse than {rival}"
        return [Finding(code, Standing.PROBLEM, metric, claim, evidence, strength)]
    if not asked or inquiry.support(metric).doubts(on_intervals=False):
        return []
    if _is_above(inquiry, "npv", 1 - cut) and _is_above(inquiry, "ppv", cut):
        claim = f"{acting} beats both {words.act_on_all} and {words.act_on_none}"
        evidence = stakes.against(stakes.of_everyone, stakes.of_no_one)
        return [Finding("beats_no_model", Standing.FINE, metric, claim, evidence)]
    if (flagged := inquiry.value("flagged")) in (0, 1):
        claim = f"{acting} is the same as {words.act_on_all if flagged else words.act_on_none}"
        evidence = f"{stakes.title} {number(stakes.of_model)}"
        return [Finding("cannot_tell", Standing.UNCLEAR, metric, claim, evidence)]
    lack = inquiry.support("ppv").lack or inquiry.support("npv").lack
    if lack and stakes.beats(stakes.of_model, its):
        claim, evidence = (
            f"{acting} may be better than {rival}",
            f"{evidence}; the interval cannot be relied on: {lack}",
        )
    else:
        claim = f"{acting} {'may be worse' if is_behind else 'is not clearly better'} than {rival}"
        evidence += ", within chance"
    return [Finding("cannot_tell", Standing.UNCLEAR, metric, claim, evidence)]


def _is_above(inquiry: Inquiry, rate: str, limit: float) -> bool:
    bounds = inquiry.bounds(rate)
    return bounds is not None and bounds[0] > limit and not inquiry.support(rate).lack


def _shortfall(inquiry: Inquiry, rate: str, limit: float) -> float:
    """How many standard errors the rate lies under the limit, or 0 if that could be chance."""
    estimate, bounds = inquiry.result.measurement.estimate(rate), inquiry.bounds(rate)
    if estimate is None or estimate.trials is None or bounds is None or bounds[1] >= limit:
        return 0
    z = -signed_root(estimate.value, limit, estimate.trials)
    return z if inquiry.confirms(rate, z) else 0


def _on_the_costs(threshold: Threshold, inquiry: Inquiry) -> list[Finding]:
    """Costs give the threshold only for calibrated scores. Otherwise the rows on one side of it
    have a risk that belongs on the other."""
    cut, better, rate = map(inquiry.value, ("threshold", "better_threshold", "misplaced_rate"))
    # The rows were picked for lying on the wrong side, which half of alpha makes up for.
    bounds = inquiry._replace(alpha=inquiry.alpha / 2).bounds("misplaced_rate")
    if inquiry.is_group or cut is None or better is None or rate is None or bounds is None:
        return []
    if not (bounds[0] > cut if better < cut else bounds[1] < cut):
        return []
    (low, high), fault = sorted([cut, better]), "high" if better < cut else "low"
    claim = f"{capitalised(at_threshold(threshold))}, the threshold is too {fault}"
    evidence = (
        f"it needs calibrated scores, but of the rows scored from {low:.3g} to {high:.3g}, "
        f"{share(rate)} {inquiry.words.had_it}, and flagging pays only from {share(cut)} on. "
        f"Recalibrate, or use {arg.threshold(better)} with {arg.cost(inquiry.job.settings['cost'])}"
    )
    return [Finding("costs_need_calibration", Standing.PROBLEM, "cost", claim, evidence, math.inf)]
