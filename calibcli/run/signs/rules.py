"""Doubts about the rules themselves: those that a bad model would meet as well as a good one."""

from collections.abc import Iterator

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.thresholds import target_of
from calibcli.options.rules import Rule
from calibcli.run.job import Job
from calibcli.run.phrasing import percent

# On a given sample, a rate fixes these counts.
_RATE_OF = {"tp": "sensitivity", "fn": "sensitivity", "tn": "specificity", "fp": "specificity"}


def on_the_gate(job: Job) -> Iterator[Note]:
    rules = [rule for rule in job.gate.rules if _is_on_a_value(rule)]
    guarded = {OWNER[rule.metric].name for rule in rules if _keeps_out_the_worse(rule)}
    if reversed_rules := [rule for rule in rules if OWNER[rule.metric].name not in guarded]:
        metric = OWNER[reversed_rules[0].metric]
        message = (
            f'For {metric.name}, {metric.better} is better, so the rule "{reversed_rules[0].text}" '
            "lets the worst model pass. Turn it round, or add one that bounds the other side."
        )
        yield Note("rule_reversed", message)
    for rule in job.gate.rules:
        metric = OWNER[rule.metric]
        is_a_test = metric.has_test and rule.metric.endswith(("_p", "_p_holm")) and "<" in rule.op
        if is_a_test and metric.name not in guarded:
            message = (
                f'The test is two-sided, so the rule "{rule.text}" lets a clearly worse model '
                f"pass. Add a rule on {metric.name} itself."
            )
            yield Note("rule_reversed", message)
    yield from _on_the_target(job)
    yield from _on_shared_answers(job)
    if (alpha := job.settings.alpha) > 0.5:
        message = (
            f"{arg.alpha} {alpha:g} gives {percent(1 - alpha)} intervals. For {percent(alpha)} "
            f"intervals, use {arg.alpha} {1 - alpha:g}."
        )
        yield Note("doubtful_alpha", message)


def _on_the_target(job: Job) -> Iterator[Note]:
    """A target sets one rate, so rules on that rate alone examine nothing."""
    threshold = job.settings["threshold"]
    target, rules = target_of(threshold), job.gate.rules
    at_it = [
        (rule, OWNER[rule.metric]) for rule in rules if OWNER[rule.metric].topic == "confusion"
    ]
    if not at_it or target is None:
        return
    # At a shared threshold the groups may differ, and a model may be unable to reach a precision.
    judges_groups = job.shares_a_threshold and bool(job.read_options.by)
    if all(
        _RATE_OF.get(metric.name, metric.difference_of or metric.name) in target.holds
        and metric.name != "ppv"
        and (rule.overall_only or not judges_groups)
        for rule, metric in at_it
    ):
        message = (
            f'Each threshold is chosen to meet {threshold}, so the rule "{at_it[0][0].text}" says '
            "nothing of the model. Put a rule on another rate, or give the threshold as a number."
        )
        yield Note("rule_met_by_design", message)


def _on_shared_answers(job: Job) -> Iterator[Note]:
    """One column of answers serves to compare confidences, but says nothing of who answers best."""
    reading = job.read_options
    is_gated = any(OWNER[rule.metric].family == "calls_of_classes" for rule in job.gate.rules)
    if is_gated and len(reading.predicted) == 1 < len(reading.models):
        message = (
            "All the models take their answers from one column, so they have the same accuracy. "
            f"Give {arg.predicted} once for each {arg.score}."
        )
        yield Note("rule_met_by_design", message)


def on_the_top_k(job: Job, classes: int) -> Iterator[Note]:
    is_gated = any(OWNER[rule.metric].family == "top_k_accuracy" for rule in job.gate.rules)
    if is_gated and job.settings["top_k"] >= classes > 0:
        message = f"{arg.top_k} takes in all {classes} classes, so no answer can be wrong."
        yield Note("rule_met_by_design", f"{message} Give a smaller number.")


def _is_on_a_value(rule: Rule) -> bool:
    """Whether it bounds a metric, or an end of its interval, that is better in one direction."""
    metric = OWNER[rule.metric]
    suffix = rule.metric.removeprefix(metric.name)
    return metric.better in ("higher", "lower") and suffix in ("", "_ci_low", "_ci_high")


def _keeps_out_the_worse(rule: Rule) -> bool:
    return rule.op.startswith(">") == (OWNER[rule.metric].better == "higher")
