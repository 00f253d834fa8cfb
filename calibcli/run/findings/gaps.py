"""Where a group's values differ from those of the group of --against. It ranks neither."""

import math

import numpy as np

from calibcli.metrics.catalog import OWNER
from calibcli.run.findings.inquiry import Inquiry, is_slight, odds_ratio, p_equals
from calibcli.run.phrasing import at_threshold, capitalised, in_a_sentence, stated
from calibcli.run.results import Finding, Standing
from calibcli.stats.tests import equal_rates_p

# Always examined, besides any difference that a rule names.
DIFFERENCES = ("multi_accuracy_diff", "fpr_diff", "sensitivity_diff", "flagged_diff", "auc_diff")


def examine(inquiry: Inquiry) -> list[Finding]:
    if inquiry.result.against is None:
        return []
    job = inquiry.job
    gated = [OWNER[rule.metric].name for rule in job.gate.rules]
    sole = inquiry.result.question.sole_metric
    usual = [f"{sole}_diff"] if sole else DIFFERENCES
    metrics = [job.by_name.get(name) for name in dict.fromkeys([*gated, *usual])]
    # `report` has a default threshold that nobody chose.
    at_each = inquiry.at_each_threshold() if job.asks_about_a_threshold else []
    tests = [
        (metric.name, metric.topic == "confusion", threshold, there)
        for metric in metrics
        if metric and metric.has_test
        for threshold, there in (at_each if metric.topic == "confusion" else [(None, inquiry)])
    ]
    return [
        _finding(name, at_threshold(threshold) if has_threshold else "", there)
        for name, has_threshold, threshold, there in tests
        if _is_clear(name, there, job.settings.alpha / len(tests))
    ]


def _is_clear(name: str, inquiry: Inquiry, alpha: float) -> bool:
    """Holm's p-value allows for the number of groups, and `alpha` for that of the metrics."""
    gap, basis = inquiry.result.measurement.estimate(name), inquiry.support(name)
    if gap is None or gap.p_holm is None or gap.p_holm >= alpha:
        return False
    if not basis.has_sound_error or basis.doubts(on_intervals=True):
        return False
    return _cautious_p(name, inquiry) < alpha


def _cautious_p(name: str, inquiry: Inquiry) -> float:
    """On few rows Wald's test of two rates is too eager, so a second test must agree."""
    gap, basis = inquiry.result.measurement.estimate(name), inquiry.support(name)
    sides = (one.measurement.estimate(str(OWNER[name].difference_of)) for one in basis.samples)
    rates = np.array([(one.value, one.trials) for one in sides if one and one.trials]).T
    second = equal_rates_p(*rates) if basis.shortage and rates.shape == (2, 2) else 0.0
    return max(second, (gap.p if gap else None) or 0.0)


def _finding(difference: str, at: str, inquiry: Inquiry) -> Finding:
    result, reference = inquiry.result, inquiry.baseline
    name, gap = str(OWNER[difference].difference_of), result.measurement.estimate(difference)
    assert reference is not None
    assert gap is not None
    own, its = (side.measurement.value(name) or 0 for side in (result, reference))
    is_small = OWNER[name].is_share and is_slight(odds_ratio(own, its))
    degree = f"{'slightly ' if is_small else ''}{'higher' if own > its else 'lower'}"
    claim = f"{in_a_sentence(name, result)} {at}".strip()
    claim = capitalised(f"{claim} is {degree} than in {reference.group or '(empty)'}")
    p = p_equals(_cautious_p(difference, inquiry))
    evidence = f"{' against '.join(stated(name, own, its))} ({p})"
    standing = Standing.SLIGHT if is_small else Standing.PROBLEM
    strength = abs(gap.value) / gap.se if gap.se else math.inf
    return Finding("differs_from_reference", standing, difference, claim, evidence, strength)
