"""Judges each rule on each result. `_outcome` is the table of docs/gating.md, row by row."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

from msgspec.structs import replace

from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.options.rules import Gate, Rule
from calibcli.run.job import Job
from calibcli.run.results import Check, Outcome, Result, under_test
from calibcli.run.support import OF_ONE_CLASS, Support, support
from calibcli.stats.cases import TOP

_ORDER = {"fail": 0, "skipped": 1, "pass": 2}


def judge(results: Sequence[Result], job: Job) -> list[Check]:
    """Every rule on every result that it applies to, failures first."""
    gate = job.gate
    by_key = {(one.model, one.place): one for one in results}
    trials = [
        (rule, result, support(result, rule.metric, job, by_key.get(result.key_of_baseline)))
        for result in under_test(results, job)
        for rule in gate.rules
        # A metric of the whole model is not among those of one class.
        if (result.by is None or not rule.overall_only) and rule.metric in result.metrics
    ]
    could_fail = [
        not _small_sample(basis, gate) or _has_rows_to_fail(basis, gate) for *_, basis in trials
    ]
    judged = [(rule, result) for rule, result, _ in compress(trials, could_fail) if result.by]
    groups = Counter((rule, result.model) for rule, result in judged)
    # The columns in which some group was tested. One that lacks a class can only fail, and rows
    # without a group do not stand in for the groups.
    columns = {
        (rule, result.model, result.by)
        for rule, result, basis in trials
        if result.group
        and (not _small_sample(basis, gate) or _is_small_by_its_answers(basis, gate))
    }
    checks = []
    for (rule, result, basis), is_judged in zip(trials, could_fail, strict=True):
        # The groups that could fail share the chance of a false alarm.
        is_widened = gate.unsure == "pass" and result.by is not None and is_judged
        check = _check(rule, result, basis, groups[rule, result.model] if is_widened else 1)
        is_untested = result.by is not None and (rule, result.model, result.by) not in columns
        if is_untested and check.outcome == "skipped":
            remark = f"every group is too small for {arg.min_per_class}, so none was tested"
            check = replace(check, outcome="fail", remark=remark)
        checks.append(check)
    return sorted(checks, key=lambda check: (_ORDER[check.outcome], check.fails_by_doubt_alone))


def _check(rule: Rule, result: Result, basis: Support, widened_for: int) -> Check:
    gate, alpha = basis.job.gate, basis.job.settings.alpha / widened_for
    value, estimate = result.metrics[rule.metric], result.measurement.estimate(rule.metric)
    bounds = estimate.interval(alpha) if estimate and estimate.interval else None
    unsure = bounds is not None and bounds[0] <= rule.limit <= bounds[1]
    outcome, remark = _outcome(rule, value, unsure, basis, gate)
    if outcome == "pass" and bounds is None and gate.unsure == "pass" and basis.metric.has_se:
        remark = "no interval: judged by value" if rule.metric == basis.metric.name else ""
    is_on_an_interval = rule.metric != basis.metric.name or basis.metric.kind == "p"
    on_intervals = is_on_an_interval or gate.unsure == "fail"
    doubts = [] if outcome == "skipped" else basis.doubts(on_intervals=on_intervals)
    return Check(
        rule=rule,
        result=result,
        value=value,
        bounds=bounds,
        level=None if bounds is None else 1 - alpha,
        unsure=unsure or remark.startswith("no clear evidence"),
        outcome="fail" if doubts else outcome,
        remark=remark,
        widened_for=widened_for,
        doubts=tuple(doubts),
        fails_by_doubt_alone=bool(doubts) and outcome == "pass",
        accepted=tuple(basis.accepted(on_intervals=on_intervals)),
    )


def _outcome(
    rule: Rule, value: float | None, unsure: bool, basis: Support, gate: Gate
) -> tuple[Outcome, str]:
    """The outcome apart from any doubt, with a remark if the numbers alone do not explain it."""
    clearly_fails = value is not None and not unsure and not rule.holds(value)
    small = _small_sample(basis, gate)
    if small and not (clearly_fails and _has_rows_to_fail(basis, gate)):
        other = "the baseline" if basis.samples[0].against is None else "the reference group"
        where = "" if small is basis.samples[0] else f" in {other}"
        return "skipped", f"fewer than {counted(gate.min_per_class, 'row')} of a class{where}"
    if value is None:
        return "fail", "an undefined value always fails"
    if clearly_fails:
        return "fail", ""
    if gate.unsure == "fail" and (weakness := basis.weakness):
        return "fail", f"no clear evidence: {weakness}"
    if not unsure:
        return "pass", ""
    passes = rule.holds(value) if gate.unsure == "estimate" else gate.unsure == "pass"
    return "pass" if passes else "fail", "unsure: the interval contains the limit"


def _small_sample(basis: Support, gate: Gate) -> Result | None:
    """The group, or its baseline's, if it has too few of a class even with the rows it lost."""
    for sample in basis.samples:
        sizes = list(sample.class_sizes)
        if basis.metric.topic == "reliability" and (risk := sample.measurement.value("mean_score")):
            # Events that were promised and did not come are what such a rule is there to find.
            rows = sum(sizes)
            sizes = [max(sizes[0], risk * rows), max(sizes[1], (1 - risk) * rows)]
        lacking = sum(max(gate.min_per_class - size, 0) for size in sizes)
        lost = sample.metrics["n_dropped"] or 0
        if sample.metrics["prevalence"] is None and not sample.question.is_open_ended:
            # No row is followed to the horizon.
            lost += sample.metrics.get("n_censored") or 0
        if sample.by is not None and lacking > lost:
            return sample
    return None


def _has_rows_to_fail(basis: Support, gate: Gate) -> bool:
    """Whether a small group has the rows that this metric rests on."""
    name = basis.metric.difference_of or basis.metric.name
    if rows := {**OF_ONE_CLASS, "flagged": "n"}.get(name):
        return all((one.metrics[rows] or 0) >= 2 * gate.min_per_class for one in basis.samples)
    return _is_small_by_its_answers(basis, gate)


def _is_small_by_its_answers(basis: Support, gate: Gate) -> bool:
    """Whether a group has the rows, and lacks only right or wrong answers: the model's doing."""
    needs_both = basis.metric.topic == "auc" or basis.metric.name == "cal_slope"
    rows = min(sample.metrics["n"] or 0 for sample in basis.samples)
    is_top = basis.samples[0].question.outcome_class == TOP
    return is_top and not needs_both and rows >= 2 * gate.min_per_class
