"""Judges each rule on each result, allowing for what the data cannot tell."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from calibcli.cases import TOP
from calibcli.metrics.catalog import OWNER
from calibcli.notes import counted
from calibcli.rules import Rule
from calibcli.run.plan import Plan
from calibcli.run.results import (
    CLEAR_EVIDENCE_CLUSTERS,
    CLEAR_EVIDENCE_ROWS,
    Check,
    Result,
    under_test,
)
from calibcli.stats.intervals import NO_WIDTH

# A group has vanished once its share of the rows is this much of what it was.
_VANISHED = 0.1
_ORDER = {"fail": 0, "skipped": 1, "pass": 2}


class _Trial(NamedTuple):
    """A rule and a result. In a comparison, `baseline` is that of the same group."""

    rule: Rule
    result: Result
    baseline: Result | None
    min_per_class: int
    # The rows of each model, in all its groups.
    totals: Mapping[str, float]

    @property
    def samples(self) -> list[Result]:
        """Those that the value rests on."""
        is_difference = OWNER[self.rule.metric].difference_of is not None
        return [self.result, self.baseline] if self.baseline and is_difference else [self.result]

    def is_small(self, sample: Result) -> bool:
        """Rows that were left out may have been of either class, so they count towards both."""
        sizes = (sample.metrics[name] or 0 for name in ("positives", "negatives"))
        lacking = sum(max(self.min_per_class - size, 0) for size in sizes)
        lost = sample.metrics["n_dropped"] or 0
        if sample.metrics["prevalence"] is None:
            # No row is followed to the horizon.
            lost += sample.metrics.get("n_censored") or 0
        return sample.by is not None and lacking > lost

    @property
    def is_skipped(self) -> bool:
        return any(map(self.is_small, self.samples))

    @property
    def is_lopsided(self) -> bool:
        """Small only for want of right or wrong answers, which is the model's own doing."""
        metric = OWNER[self.rule.metric]
        needs_both = metric.topic == "auc" or metric.name == "cal_slope"
        rows = min(sample.metrics["n"] or 0 for sample in self.samples)
        is_top = self.result.question.outcome_class == TOP
        return is_top and not needs_both and rows >= 2 * self.min_per_class

    @property
    def missing_from(self) -> str | None:
        """The model that has no rows, or next to none, in a group which is large in the other."""
        sides = [self.result, self.baseline] if self.baseline else []
        usual = max((self._share(side) for side in sides if not self.is_small(side)), default=0)
        scant = (one for one in self.samples if self.is_small(one) or not one.metrics["n"])
        return next((one.model for one in scant if self._share(one) < usual * _VANISHED), None)

    def _share(self, sample: Result) -> float:
        return (sample.metrics["n"] or 0) / (self.totals[sample.model] or 1)


def judge(results: Sequence[Result], plan: Plan) -> list[Check]:
    """Every rule on every result that it applies to, failures first."""
    gate = plan.gate
    baselines = {r.place: r for r in results if r.baseline is None and plan.command.compares}
    totals = {r.model: r.metrics["n"] or 0 for r in results if r.by is None}
    trials = [
        _Trial(rule, result, baselines.get(result.place), gate.min_per_class, totals)
        for result in under_test(results, plan)
        for rule in gate.rules
        # A metric of the whole model is not among those of one class.
        if (result.by is None or not rule.overall_only) and rule.metric in result.metrics
    ]

    def is_widened(trial: _Trial) -> bool:
        can_fail = trial.is_lopsided or not trial.is_skipped
        return gate.unsure == "pass" and trial.result.by is not None and can_fail

    groups = Counter((one.rule, one.result.model) for one in trials if is_widened(one))
    checks = [
        _check(one, plan, groups[one.rule, one.result.model] if is_widened(one) else 1)
        for one in trials
    ]
    return sorted(checks, key=lambda check: _ORDER[check.outcome])


def _check(trial: _Trial, plan: Plan, widened_for: int) -> Check:
    rule, result, policy = trial.rule, trial.result, plan.gate.unsure
    value, estimate = result.metrics[rule.metric], result.measured.estimate(rule.metric)
    alpha = plan.settings.alpha / widened_for
    bounds = estimate.interval(alpha) if estimate and estimate.interval else None
    unsure = bounds is not None and bounds[0] <= rule.limit <= bounds[1]
    check = partial(
        Check,
        rule=rule,
        result=result,
        value=value,
        bounds=bounds,
        level=None if bounds is None else 1 - alpha,
        widened_for=widened_for,
        missing_from=trial.missing_from,
    )
    if trial.missing_from is not None and (policy == "fail" or trial.is_skipped):
        remark = f"the group is all but missing from {trial.missing_from}"
        return check(
            unsure=unsure, outcome="fail" if policy == "fail" else "skipped", remark=remark
        )
    clearly_fails = value is not None and not unsure and not rule.holds(value)
    if trial.is_skipped and not (clearly_fails and trial.is_lopsided):
        remark = f"fewer than {counted(trial.min_per_class, 'row')} of a class"
        remark += "" if trial.is_small(result) else " in the baseline"
        return check(unsure=unsure, outcome="skipped", remark=remark)
    if value is None:
        return check(unsure=False, outcome="fail", remark="an undefined value always fails")
    if policy == "fail" and not trial.is_skipped and (doubt := _doubt(trial, plan)):
        return check(unsure=True, outcome="fail", remark=f"no clear evidence: {doubt}")
    remark = "unsure: the interval contains the limit" if unsure else ""
    if bounds is None and policy != "estimate" and rule.metric == OWNER[rule.metric].name:
        remark = "no interval: judged by value"
    passed = policy == "pass" if unsure and policy != "estimate" else rule.holds(value)
    return check(unsure=unsure, outcome="pass" if passed else "fail", remark=remark)


def _doubt(trial: _Trial, plan: Plan) -> str | None:
    """Why the metric's interval is no evidence, and so neither are its ends, error and p-value."""
    metric, samples = OWNER[trial.rule.metric], trial.samples
    if metric.interval is None:
        return None
    if (bounds := trial.result.interval(metric.name)) is None:
        return "no interval"
    if bounds[1] - bounds[0] < NO_WIDTH:
        return "the interval has no width"
    if min(sample.smaller_class for sample in samples) < CLEAR_EVIDENCE_ROWS:
        return f"under {CLEAR_EVIDENCE_ROWS} rows of a class"
    if min(one.metrics.get("clusters") or math.inf for one in samples) < CLEAR_EVIDENCE_CLUSTERS:
        return f"under {CLEAR_EVIDENCE_CLUSTERS} clusters"
    if (worth := min(sample.evidence.least for sample in samples)) < CLEAR_EVIDENCE_ROWS:
        return f"a class is worth {int(worth)} independent rows, under {CLEAR_EVIDENCE_ROWS}"
    if (rate := metric.difference_of or metric.name) in ("ppv", "npv"):
        estimates = (sample.measured.estimate(rate) for sample in samples)
        if any(one and (one.trials or math.inf) < CLEAR_EVIDENCE_ROWS - 1e-6 for one in estimates):
            return f"{rate} rests on under {CLEAR_EVIDENCE_ROWS} calls"
    if metric.interval == "bootstrap" and 0 < plan.settings.bootstrap * plan.settings.alpha < 2:
        return "too few resamples to reach the tails"
    return None
