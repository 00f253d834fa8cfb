"""Who is better at what. By Holm's p-values, so that many candidates make no winner by chance.

Separate samples may be people and not models, so they are described and never ranked.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from calibcli.metrics.catalog import OWNER
from calibcli.metrics.family import Metric
from calibcli.metrics.thresholds import is_found, target_of
from calibcli.run.findings.inquiry import Inquiry, p_equals
from calibcli.run.phrasing import UNDEFINED, at_threshold, in_a_sentence, joined, stated
from calibcli.run.results import Finding, Result, Standing
from calibcli.stats.intervals import Estimate

# Always compared, besides any metric that a rule names.
DIFFERENCES = (
    *("multi_accuracy_diff", "multi_log_loss_diff", "auc_diff", "brier_diff", "log_loss_diff"),
    *("sensitivity_diff", "fpr_diff", "net_benefit_diff", "cost_diff"),
)
_CONCLUSIONS = {
    "worse": ("worse_than_baseline", Standing.PROBLEM, "{old} is better than {new} on"),
    "better": ("better_than_baseline", Standing.GAIN, "{new} is better than {old} on"),
    "unclear": ("cannot_tell", Standing.UNCLEAR, "The data cannot tell {new} and {old} apart on"),
    "untested": (
        "cannot_tell",
        Standing.UNCLEAR,
        "There is no clear evidence that {new} and {old} differ in",
    ),
}
_OF_SAMPLES = "{new} and {old} differ in"
_MOST_CITED = 3


class _Difference(NamedTuple):
    """What is known of one difference. `at` names its threshold, if it has one."""

    metric: Metric
    at: str
    inquiry: Inquiry

    @property
    def estimate(self) -> Estimate | None:
        return self.inquiry.result.measurement.estimate(self.metric.name)

    @property
    def title(self) -> str:
        return in_a_sentence(str(self.metric.difference_of), self.inquiry.result)

    @property
    def sides(self) -> list[Result]:
        return list(filter(None, (self.inquiry.result, self.inquiry.baseline)))

    @property
    def values(self) -> list[str]:
        name = str(self.metric.difference_of)
        return stated(name, *(side.measurement.value(name) for side in self.sides))


def examine(inquiry: Inquiry) -> list[Finding]:
    if (baseline := inquiry.baseline) is None:
        return []
    by_outcome: dict[str, list[_Difference]] = {outcome: [] for outcome in _CONCLUSIONS}
    for test in _tests(inquiry):
        by_outcome[_outcome(test)].append(test)
    found = []
    for outcome, (code, standing, lead) in _CONCLUSIONS.items():
        if tests := by_outcome[outcome]:
            lead = _OF_SAMPLES if code != "cannot_tell" and inquiry.job.settings.unpaired else lead
            subject = lead.format(old=baseline.model, new=inquiry.result.model)
            claim, evidence = f"{subject} {_listed(tests)}", _evidence(tests, outcome)
            found.append(Finding(code, standing, tests[0].metric.name, claim, evidence, math.inf))
    return found


def _tests(inquiry: Inquiry) -> list[_Difference]:
    """What the rules name comes first, and so is what a finding cites."""
    job = inquiry.job
    gated = [OWNER[rule.metric].name for rule in job.gate.rules]
    sole = inquiry.result.question.sole_metric
    usual = [name for name in DIFFERENCES if name != "fpr_diff" or "specificity_diff" not in gated]
    usual = [f"{sole}_diff"] if sole else usual
    metrics = [job.by_name.get(name) for name in dict.fromkeys([*gated, *usual])]
    each, tests = inquiry.at_each_threshold(), []
    for metric in (metric for metric in metrics if metric and metric.has_test and metric.better):
        if metric.topic != "confusion":
            tests.append(_Difference(metric, "", inquiry))
            continue
        # The last threshold is the one that rules follow.
        for threshold, there in each[::-1] if metric.name in gated else each:
            # A target holds one rate equal, and gives each model other odds for its net benefit.
            target = None if inquiry.is_group and job.shares_a_threshold else target_of(threshold)
            is_held = target and metric.difference_of in target.holds
            if not (is_held or (is_found(threshold) and metric.rests_on)):
                shared = there._replace(alpha=inquiry.alpha / len(each))
                tests.append(_Difference(metric, at_threshold(threshold), shared))
    # What neither side has, such as the Brier score of points, is left to the notes.
    defined = [one for one in tests if one.metric.name in gated or set(one.values) != {UNDEFINED}]
    return defined or tests


def _outcome(test: _Difference) -> str:
    estimate = test.estimate
    if estimate is None or estimate.p_holm is None:
        return "untested"
    if estimate.p_holm >= test.inquiry.alpha:
        return "unclear"
    if test.inquiry.support(test.metric.name).lack:
        return "untested"
    return "better" if (estimate.value > 0) == (test.metric.better == "higher") else "worse"


def _listed(tests: Sequence[_Difference]) -> str:
    places: dict[str, list[str]] = {}
    for test in tests:
        places.setdefault(test.title, []).append(test.at)
    return joined(
        [f"{title} ({', '.join(at)})" if any(at) else title for title, at in places.items()]
    )


def _evidence(tests: Sequence[_Difference], outcome: str) -> str:
    test, alpha = tests[0], tests[0].inquiry.job.settings.alpha
    if test.estimate is None or test.estimate.p_holm is None:
        return "see the notes"
    if outcome == "untested":
        return f"{test.inquiry.support(test.metric.name).lack}; {_values(test, among=len(tests))}"
    if outcome == "unclear":
        # A reader who sees a small p-value in the table must learn why it is not enough.
        test = next((one for one in tests if _p(one) < alpha), test)
    is_described = test.inquiry.job.settings.unpaired and outcome != "unclear"
    cited = tests[:_MOST_CITED] if is_described else [test]
    return "; ".join(f"{_values(one, among=len(tests))} ({_test_of(one)})" for one in cited)


def _values(test: _Difference, *, among: int) -> str:
    """Both values. Their metric goes unnamed if the claim has only the one."""
    own, its = (f"{v} for {side.model}" for v, side in zip(test.values, test.sides, strict=True))
    title = f"{test.title} {test.at}".strip()
    return f"{title} is {own} and {its}" if among > 1 else f"{own} and {its}"


def _p(test: _Difference) -> float:
    return 1.0 if test.estimate is None or test.estimate.p is None else test.estimate.p


def _test_of(test: _Difference) -> str:
    p, settings = _p(test), test.inquiry.job.settings
    holm = (test.estimate.p_holm if test.estimate else None) or p
    if p >= settings.alpha or holm < test.inquiry.alpha:
        return p_equals(p)
    among = "candidates" if holm >= settings.alpha else "thresholds and classes"
    if holm < settings.alpha and test.inquiry.result.question.outcome_class is None:
        among = "thresholds"
    return f"{p_equals(p)}, which is within chance given the number of {among}"
