"""Many results side by side: a row for each model or group."""

from collections.abc import Mapping, Sequence
from itertools import compress

from calibcli.cases import Question
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.thresholds import states_costs
from calibcli.outputs.views.document import Grid
from calibcli.run.commands import DECISIONS
from calibcli.run.phrasing import (
    group_name,
    interval_of,
    kind_of,
    number,
    percent,
    titled,
    value_of,
)
from calibcli.run.plan import Plan
from calibcli.run.results import ACROSS_CLASSES, Failure, Result, Run, Summary

_SHORT_TITLES = {
    "average_precision": "Avg prec.",
    "pauc_mcclish": "pAUC",
    "cal_intercept": "Interc.",
    "hl_c_stat": "HL-C X2",
    "hl_h_stat": "HL-H X2",
    "hl_c_groups": "G",
    "hl_h_groups": "G",
    "sensitivity": "Sens.",
    "specificity": "Spec.",
    "auc_diff": "AUC diff",
    "brier_diff": "Brier diff",
    "sensitivity_diff": "Sens. diff",
    "specificity_diff": "Spec. diff",
    "net_benefit_diff": "Net benefit diff",
    "net_benefit_all": "If all treated",
    "cal_slope": "Slope",
    "brier": "Brier",
}
_WITH_INTERVALS = {
    "Discrimination, side by side": ("n", "positives", "auc", "auc_ci", "average_precision", "ks"),
    "Calibration, side by side": (
        "oe_ratio", "oe_ratio_ci", "cal_intercept", "cal_intercept_ci", "cal_slope", "cal_slope_ci"
    ),
    "Overall fit, side by side": ("brier", "brier_ci", "log_loss", "ece", "ici", "hl_c_p_external"),
}  # fmt: skip


def overview(run: Run, *, full: bool) -> list[Grid]:
    tables = run.plan.side_by_side
    if full and run.plan.command.summary:
        decisions = {"Decisions, side by side": DECISIONS} if run.plan.is_set("threshold") else {}
        tables = {**_WITH_INTERVALS, **decisions}
    return [side_by_side(title, run, run.entries, names) for title, names in tables.items()]


def header(name: str, plan: Plan) -> str:
    if name.endswith("_ci"):
        return f"{percent(1 - plan.settings.alpha)} CI"
    return _SHORT_TITLES.get(name) or OWNER[name].title


def side_by_side(
    title: str, run: Run, entries: Sequence[Result | Failure], names: Sequence[str]
) -> Grid:
    """A row for each entry, and after the groups of a column or the classes their mean and SD."""
    names = meaningful(names, run.plan)
    keys = {
        "Model": len({entry.model for entry in entries}) > 1
        or (len(run.results) == len(run.overall) and not run.has_classes),
        "Horizon": run.has_several_horizons,
        "Class": run.has_classes,
        "Segment" if run.plan.command.searches else "Group": len(run.results) > len(run.overall),
    }
    failed = {id(check.result) for check in run.checks if check.outcome == "fail"}
    summaries = {} if run.plan.settings.meta else _summaries_after(entries, run)
    rows: list[list[str]] = []
    urgent = set()

    def add(labels: Sequence[str], cells: Sequence[str]) -> None:
        rows.append([*compress(labels, keys.values()), *cells])

    for entry in entries:
        if isinstance(entry, Failure) or id(entry) in failed:
            urgent.add(len(rows))
        if isinstance(entry, Failure):
            add([entry.model, "", "", ""], ["error", *[""] * (len(names) - 1)])
            continue
        labels = [
            entry.model,
            f"{entry.question.horizon or 0:.15g}",
            entry.question.outcome_class or "",
            group_name(entry),
        ]
        add(labels, [_cell(entry, name) for name in names])
        for summary in summaries.get(id(entry), []):
            across = 2 if summary.question.outcome_class is None and run.has_classes else 3
            for label, values in (
                (f"mean of {summary.groups:,}", summary.mean),
                ("SD", summary.sd),
            ):
                cells = [_averaged(values, name) for name in names]
                add([*labels[:across], label, ""][:4], cells)
    shown = [summary for after in summaries.values() for summary in after]
    headers = [*compress(keys, keys.values()), *(header(name, run.plan) for name in names)]
    caption = _rests_on(shown, names, run.plan)
    title = titled(title, run, names)
    return Grid(title, headers, rows, sum(keys.values()), caption, frozenset(urgent))


def meaningful(names: Sequence[str], plan: Plan) -> list[str]:
    """Those worth setting side by side. A target gives each net benefit odds of its own."""
    if not states_costs(plan.settings["threshold"]):
        names = [name for name in names if not name.startswith("net_benefit")]
    metrics = ((name, OWNER[name.removesuffix("_ci")]) for name in names)
    tests_apply = plan.sampling.is_independent or plan.command.topics == ("hl",)
    return [
        name
        for name, metric in metrics
        if metric.name in plan.by_name and (tests_apply or metric.topic != "hl")
    ]


def _summaries_after(entries: Sequence[Result | Failure], run: Run) -> dict[int, list[Summary]]:
    """By the id of the last entry that each one sums up."""
    last: dict[tuple[str, Question, str | None], int] = {}
    for entry in entries:
        if isinstance(entry, Result):
            last[*entry.subject, entry.by] = id(entry)
            if entry.question.is_one_class:
                last[entry.model, Question(), ACROSS_CLASSES] = id(entry)
    after: dict[int, list[Summary]] = {}
    for summary in run.summaries:
        if entry_id := last.get((summary.model, summary.question, summary.by)):
            after.setdefault(entry_id, []).append(summary)
    return after


def _cell(result: Result, name: str) -> str:
    if name.endswith("_ci"):
        return interval_of(result, name.removesuffix("_ci"))
    return "" if name == "segment_p" and not result.segment else value_of(result, name)


def _averaged(values: Mapping[str, float | None], name: str) -> str:
    if name not in values or kind_of(name) == "p":
        return ""
    if (value := values[name]) is not None and kind_of(name) == "count":
        return f"{value:,.1f}".removesuffix(".0")
    return number(value, kind_of(name))


def _rests_on(summaries: Sequence[Summary], names: Sequence[str], plan: Plan) -> str:
    fewer = [
        f"{header(name, plan)} on {summary.defined[name]:,} of {summary.groups:,}"
        for summary in summaries
        for name in names
        if 0 < summary.defined.get(name, 0) < summary.groups and kind_of(name) != "p"
    ]
    listed = ", ".join(list(dict.fromkeys(fewer))[:12])
    return f"Mean and SD rest on the groups where a value is defined: {listed}." if fewer else ""
