"""Doubts that show only once a model has been measured.

A job computes only the metrics that it shows or checks. One that a doubt here reads must be in that
doubt's `needs`, or the verdict would depend on the output format.
"""

from collections.abc import Iterator

from calibcli.base.doubts import MUCH, NAMESAKES, is_much
from calibcli.base.notes import Note
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.thresholds import target_of
from calibcli.options.rules import Rule
from calibcli.run.findings import dropout
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.results import Result
from calibcli.run.signs.rankings import on_a_reversal, on_the_baseline
from calibcli.run.signs.samples import on_the_event_rates

_COMMON = 0.9


def signs_in(
    result: Result, job: Job, *, baseline: Result | None, distinct_scores: int | None
) -> Iterator[Note]:
    """The notes that a finished result gives rise to. A stored one has no `distinct_scores`."""
    inquiry = Inquiry(result, job, job.settings.alpha, baseline)
    has_differences = job.command.compares or job.settings.against is not None
    is_a_baseline = has_differences and baseline is None and not result.question.is_one_class
    of_baseline = list(on_the_baseline(inquiry, distinct_scores)) if is_a_baseline else []
    yield from of_baseline
    if not (of_baseline and job.command.compares):
        yield from on_a_reversal(inquiry)
    yield from on_the_event_rates(inquiry)
    if result.by is None:
        yield from _on_all_rows(inquiry)
        yield from _on_a_budget(inquiry)
        yield from _on_a_namesake(inquiry)
        yield from _on_the_margins(inquiry)
    elif baseline is None and job.settings.against is not None:
        yield from _on_the_share_flagged(inquiry)


def _on_a_budget(inquiry: Inquiry) -> Iterator[Note]:
    target, baseline = target_of(inquiry.job.settings["threshold"]), inquiry.baseline
    if baseline is None or target is None or target.share <= 1:
        return
    old, new = (int(one.metrics["n"] or 0) for one in (baseline, inquiry.result))
    if is_much(abs(new - old), of=old):
        message = (
            f"The baseline has {old:,} rows and the candidate {new:,}, so one number of rows "
            "flags unlike shares of them. Give the budget as a share, such as top=5%."
        )
        yield Note("doubtful_threshold", message)


def _on_a_namesake(inquiry: Inquiry) -> Iterator[Note]:
    """A model that is nearly always wrong can be right about each class, and about being wrong."""
    rules, metrics = inquiry.job.gate.rules, inquiry.result.metrics
    gated = {OWNER[rule.metric].name for rule in rules}
    for rule in rules:
        plain = OWNER[rule.metric].difference_of or OWNER[rule.metric].name
        if plain not in NAMESAKES:
            continue
        name = rule.metric.replace(plain, NAMESAKES[plain])
        if (value := metrics.get(name)) is None or OWNER[name].name in gated:
            continue
        if not rule.holds(value):
            message = (
                f'The rule "{rule.text}" is on one question of yes or no at a time. That of the '
                f"model's answers is {name}, which is {value:.4g}. Put a rule on that."
            )
            yield Note("doubtful_metric", message)


def _on_the_margins(inquiry: Inquiry) -> Iterator[Note]:
    """A share cannot fall by more than the baseline has."""
    rules = [rule for rule in inquiry.job.gate.rules if OWNER[rule.metric].topic != "all"]
    if inquiry.baseline is None or inquiry.result.question.is_one_class or not rules:
        return
    values = [_value_if_all_may_go(rule, inquiry.baseline) for rule in rules]
    if None not in values:
        message = (
            f"The baseline's {OWNER[rules[0].metric].difference_of} is only {values[0]:.4g}, so "
            f'even 0 would meet the rule "{rules[0].text}". Narrow the margin, or add a rule on '
            "another metric."
        )
        yield Note("margin_too_wide", message)


def _value_if_all_may_go(rule: Rule, baseline: Result) -> float | None:
    """The baseline's share, if the rule lets a candidate lose all of it."""
    metric = OWNER[rule.metric]
    before = baseline.metrics.get(metric.difference_of or "")
    is_a_margin = metric.is_share and metric.better == "higher" and rule.metric == metric.name
    is_too_wide = is_a_margin and before is not None and ">" in rule.op and rule.holds(-before)
    return before if is_too_wide else None


def _on_all_rows(inquiry: Inquiry) -> Iterator[Note]:
    result = inquiry.result
    yield from dropout.notes(inquiry)
    dropped, rows = result.metrics["n_dropped"] or 0, result.metrics["n"] or 0
    has_one_class = (
        rows and not result.rows_of_rarer_class and result.question.outcome_class is None
    )
    if has_one_class and is_much(dropped, of=dropped + rows):
        message = (
            "Only one class is left once the incomplete rows are left out. If a blank or absent "
            "label means the other class, write that in."
        )
        yield Note("one_class_left", message)
    elif has_one_class and {"ppv", "npv", "f1"} & {OWNER[name].name for name in inquiry.job.asked}:
        message = "All rows have one outcome, so PPV and NPV are 0 or 1 whatever the model does."
        yield Note("no_other_outcome", message)
    yield from _on_the_share_flagged(inquiry)
    yield from _on_the_rows_of_a_target(inquiry)
    if any(note.code == "class_absent" for note in result.notes):
        message = "A class has scores but no rows, so the macro means omit it. Were its rows lost?"
        yield Note("class_unjudged", message)


def _on_the_share_flagged(inquiry: Inquiry) -> Iterator[Note]:
    is_gated = any(OWNER[rule.metric].topic == "confusion" for rule in inquiry.job.gate.rules)
    flagged = inquiry.result.metrics.get("flagged")
    if not is_gated or flagged is None or inquiry.result.question.outcome_class is not None:
        return
    # Where nearly every row is an event, flagging nearly all is right.
    is_nearly_all = flagged > 1 - MUCH and (inquiry.result.metrics["prevalence"] or 0) < _COMMON
    if flagged in (0, 1) or is_nearly_all:
        which = "no" if not flagged else "every" if flagged == 1 else "nearly every"
        message = (
            f"It flags {which} row, so the rates say nothing of the model. Check the scale of the "
            "threshold, and that no rows were chosen by their score."
        )
        yield Note("doubtful_threshold", message)


def _on_the_rows_of_a_target(inquiry: Inquiry) -> Iterator[Note]:
    target = target_of(inquiry.job.settings["threshold"])
    is_absent = any(note.code == "outcome_absent" for note in inquiry.result.notes)
    if target is None or target.metric == "flagged" or not is_absent:
        return
    if not inquiry.support(target.metric).has_sound_error:
        message = "Its target was met on the few rows that are left of one outcome."
        yield Note("doubtful_threshold", message)
