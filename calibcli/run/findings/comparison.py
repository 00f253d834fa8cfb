"""Who is better at what. By Holm's p-values, so that many candidates make no winner by chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from calibcli.metrics.catalog import OWNER
from calibcli.metrics.family import Metric
from calibcli.metrics.thresholds import states_costs, target_of
from calibcli.run.findings.inquiry import Inquiry, p_equals
from calibcli.run.phrasing import at_threshold, joined, number
from calibcli.run.results import Finding, Standing

# Always compared, besides any metric that a rule names.
_TITLES = {
    "multi_accuracy_diff": "model accuracy",
    "multi_log_loss_diff": "model log loss",
    "auc_diff": "discrimination (AUC)",
    "brier_diff": "Brier score",
    "log_loss_diff": "log loss",
    "sensitivity_diff": "sensitivity",
    "specificity_diff": "specificity",
    "net_benefit_diff": "net benefit",
}
_CONCLUSIONS = {
    "worse": ("worse_than_baseline", Standing.PROBLEM, "{old} is better than {new} at"),
    "better": ("better_than_baseline", Standing.GAIN, "{new} is better than {old} at"),
    "unclear": ("cannot_tell", Standing.UNCLEAR, "The data cannot tell {new} and {old} apart on"),
    "untested": (
        "cannot_tell",
        Standing.UNCLEAR,
        "There is no clear evidence between {new} and {old} on",
    ),
}


class _Difference(NamedTuple):
    """What is known of one difference. `at` names its threshold, if it has one."""

    metric: Metric
    at: str
    inquiry: Inquiry


def examine(inquiry: Inquiry) -> list[Finding]:
    if inquiry.baseline is None:
        return []
    by_outcome: dict[str, list[_Difference]] = {outcome: [] for outcome in _CONCLUSIONS}
    for test in _tests(inquiry):
        by_outcome[_outcome(test)].append(test)
    found = []
    for outcome, (code, standing, lead) in _CONCLUSIONS.items():
        if tests := by_outcome[outcome]:
            subject = lead.format(old=inquiry.baseline.model, new=inquiry.result.model)
            claim, evidence = f"{subject} {_listed(tests)}", _evidence(tests[0], outcome)
            found.append(Finding(code, standing, tests[0].metric.name, claim, evidence, math.inf))
    return found


def _tests(inquiry: Inquiry) -> list[_Difference]:
    """What the rules name comes first, and so is what a finding cites."""
    job = inquiry.job
    gated = [OWNER[rule.metric].name for rule in job.gate.rules]
    metrics = [job.by_name.get(name) for name in dict.fromkeys([*gated, *_TITLES])]
    each, tests = inquiry.at_each_threshold(), []
    for metric in (metric for metric in metrics if metric and metric.has_test and metric.better):
        if metric.topic != "confusion":
            tests.append(_Difference(metric, "", inquiry))
            continue
        # The last threshold is the one that rules follow.
        for threshold, there in each[::-1] if metric.name in gated else each:
            # A target holds one rate equal, and gives each model other odds for its net benefit.
            is_held = (target := target_of(threshold)) and target.metric == metric.difference_of
            if not is_held and (states_costs(threshold) or not metric.rests_on):
                shared = there._replace(alpha=inquiry.alpha / len(each))
                tests.append(_Difference(metric, at_threshold(threshold), shared))
    return tests


def _outcome(test: _Difference) -> str:
    estimate = test.inquiry.result.measurement.estimate(test.metric.name)
    if estimate is None or estimate.p_holm is None:
        return "untested"
    if estimate.p_holm >= test.inquiry.alpha:
        return "unclear"
    if test.inquiry.support(test.metric.name).lack:
        return "untested"
    return "better" if (estimate.value > 0) == (test.metric.better == "higher") else "worse"


def _title(metric: Metric) -> str:
    return _TITLES.get(metric.name, str(metric.difference_of))


def _listed(tests: Sequence[_Difference]) -> str:
    places: dict[str, list[str]] = {}
    for metric, at, _ in tests:
        places.setdefault(_title(metric), []).append(at)
    return joined(
        [f"{title} ({', '.join(at)})" if any(at) else title for title, at in places.items()]
    )


def _evidence(test: _Difference, outcome: str) -> str:
    metric, at, inquiry = test
    estimate, name = inquiry.result.measurement.estimate(metric.name), str(metric.difference_of)
    if estimate is None or estimate.p_holm is None or inquiry.baseline is None:
        return "see the notes"
    if outcome == "untested":
        return str(inquiry.support(metric.name).lack)
    sides = (
        [inquiry.baseline, inquiry.result]
        if outcome == "worse"
        else [inquiry.result, inquiry.baseline]
    )
    first, second = (number(side.measurement.value(name), metric.kind) for side in sides)
    title = "AUC" if name == "auc" else f"{_title(metric)} {at}".strip()
    return f"{title} is {first} against {second} ({p_equals(estimate.p_holm)})"
