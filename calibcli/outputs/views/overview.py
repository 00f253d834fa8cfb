"""Many results side by side: a row for each, their differences, and what is pooled."""

from collections.abc import Mapping, Sequence
from itertools import compress

from msgspec.structs import replace

from calibcli.base.text import listed
from calibcli.inputs.columns.usual_names import words_of
from calibcli.metrics.catalog import CATALOG, OWNER
from calibcli.metrics.thresholds import is_found
from calibcli.outputs.views.columns import (
    DECISIONS,
    columns_by_table,
    gap_columns,
    shown_metrics,
    summary_metrics,
    with_error_rate,
)
from calibcli.outputs.views.document import Grid
from calibcli.run.job import Job
from calibcli.run.phrasing import (
    UNDEFINED,
    class_name,
    decimals_for,
    group_label,
    group_name,
    in_brief,
    kind_of,
    number,
    own_title,
    percent,
    result_name,
    time_in_words,
    titled,
    value_of,
)
from calibcli.run.results import ACROSS_CLASSES, Failure, Result, Run, Summary
from calibcli.run.small_groups import LEAST_EXPECTED
from calibcli.run.support import support
from calibcli.stats.cases import Question
from calibcli.stats.pooling import Pooled

_SHORT_TITLES = {
    "multi_accuracy": "Accuracy",
    "multi_log_loss": "Log loss",
    "multi_brier": "Brier",
    "average_precision": "Avg prec.",
    "pauc_mcclish": "pAUC",
    "cal_intercept": "Interc.",
    "hl_c_stat": "HL-C X2",
    "hl_h_stat": "HL-H X2",
    "hl_c_groups": "G",
    "hl_h_groups": "G",
    "sensitivity": "Sens.",
    "specificity": "Spec.",
    "fpr": "FPR",
    "fpr_diff": "FPR diff",
    "flagged_diff": "Flagged diff",
    "flagged_ratio": "Flagged ratio",
    "multi_accuracy_diff": "Accuracy diff",
    "cost_diff": "Cost diff",
    "auc_diff": "AUC diff",
    "brier_diff": "Brier diff",
    "sensitivity_diff": "Sens. diff",
    "specificity_diff": "Spec. diff",
    "net_benefit_diff": "Net benefit diff",
    "net_benefit_all": "If all treated",
    "cal_slope": "Slope",
    "brier": "Brier",
    "harrell_c_diff": "C diff",
}
_MOST_NAMED = 30
_REPLICATES = {
    *("fold", "kfold", "cv", "split", "repeat", "rep", "repetition", "replicate", "resample"),
    *("seed", "run", "trial", "iteration", "iter", "bootstrap"),
}
_NONE = "Pooling needs two or more independent groups that have a standard error."

_WITH_INTERVALS = {
    "Discrimination, side by side": ("n", "positives", "auc", "auc_ci", "average_precision", "ks"),
    "Calibration, side by side": (
        "oe_ratio", "oe_ratio_ci", "cal_intercept", "cal_intercept_ci", "cal_slope", "cal_slope_ci"
    ),
    "Overall fit, side by side": ("brier", "brier_ci", "log_loss", "ece", "ici", "hl_c_p_external"),
}  # fmt: skip


def overview(run: Run, *, full: bool) -> list[Grid]:
    tables = columns_by_table(run.job)
    if full and run.job.command.summary:
        decisions = {"Decisions, side by side": DECISIONS} if run.job.is_set("threshold") else {}
        tables = {**_WITH_INTERVALS, **decisions}
    grids = (side_by_side(title, run, run.entries, names) for title, names in tables.items())
    return [grid._replace(is_covered=not run.names_classes) for grid in grids]


def header(name: str, job: Job, results: Sequence[Result] = ()) -> str:
    if name.endswith("_ci"):
        return f"{percent(1 - job.settings.alpha)} CI"
    return (
        (own_title(name, results) if results else None)
        or _SHORT_TITLES.get(name)
        or OWNER[name].title
    )


def side_by_side(
    title: str, run: Run, entries: Sequence[Result | Failure], names: Sequence[str]
) -> Grid:
    """A row for each entry, and after the groups of a column or the classes their mean and SD."""
    names = meaningful(names, run.job)
    keys = {
        "Model": len({entry.model for entry in entries}) > 1
        or (len(run.results) == len(run.overall) and not run.names_classes),
        "Horizon": run.has_several_horizons,
        "Class": run.names_classes,
        "Segment" if run.has_segments else "Group": len(run.results) > len(run.overall),
    }
    failed = {id(check.result) for check in run.checks if check.outcome == "fail"}
    summaries = {} if run.job.settings.meta else _summaries_after(entries, run)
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
            time_in_words(entry.question.horizon or 0, entry.question.wording),
            entry.question.outcome_class or "",
            group_name(entry),
        ]
        blank = () if entry.segment else ("segment_p",)
        add(labels, ["" if name in blank else value_of(entry, name) for name in names])
        for summary in summaries.get(id(entry), []):
            across = 2 if summary.question.outcome_class is None and run.has_classes else 3
            for label, values in (
                (f"mean of {summary.groups:,}", summary.mean),
                ("SD", summary.sd),
            ):
                cells = [_averaged(values, name) for name in names]
                urgent.add(len(rows))
                add([*labels[:across], label, ""][:4], cells)
    shown = [summary for after in summaries.values() for summary in after]
    results = [entry for entry in entries if isinstance(entry, Result)]
    headers = [*compress(keys, keys.values()), *(header(name, run.job, results) for name in names)]
    caption = _rests_on(shown, names, run.job)
    title = titled(title, run, names)
    return Grid(title, headers, rows, sum(keys.values()), caption, frozenset(urgent))


def meaningful(names: Sequence[str], job: Job) -> list[str]:
    """The names worth setting side by side. A target gives each net benefit odds of its own."""
    names = with_error_rate(names, job)
    if is_found(job.settings["threshold"]):
        names = [name for name in names if not name.startswith("net_benefit")]
    metrics = ((name, OWNER[name.removesuffix("_ci")]) for name in names)
    tests_apply = job.tests_fit or job.command.is_only_about("hl")
    return [
        name
        for name, metric in metrics
        if metric.name in job.by_name and (tests_apply or metric.topic != "hl")
    ]


def _summaries_after(entries: Sequence[Result | Failure], run: Run) -> dict[int, list[Summary]]:
    """The summaries, by the id of the last entry that each one sums up."""
    last: dict[tuple[str, Question, str | None], int] = {}
    for entry in entries:
        if isinstance(entry, Result):
            last[*entry.subject, entry.by] = id(entry)
            if entry.question.is_one_class:
                last[entry.model, Question(), ACROSS_CLASSES] = id(entry)
    after: dict[int, list[Summary]] = {}
    for summary in filter(is_of_replicates, run.summaries):
        if entry_id := last.get((summary.model, summary.question, summary.by)):
            after.setdefault(entry_id, []).append(summary)
    return after


def is_of_replicates(summary: Summary) -> bool:
    """A mean says something of folds or classes, and nothing of sexes, sites or bands of age."""
    words = set(words_of(summary.by).split("_"))
    return summary.by == ACROSS_CLASSES or not _REPLICATES.isdisjoint(words)


def _averaged(values: Mapping[str, float | None], name: str) -> str:
    if name not in values or kind_of(name) == "p":
        return ""
    if (value := values[name]) is not None and kind_of(name) == "count":
        return f"{value:,.1f}".removesuffix(".0")
    return number(value, kind_of(name))


def _rests_on(summaries: Sequence[Summary], names: Sequence[str], job: Job) -> str:
    fewer = [
        f"{header(name, job)} on {summary.defined[name]:,} of {summary.groups:,}"
        for summary in summaries
        for name in names
        if 0 < summary.defined.get(name, 0) < summary.groups and kind_of(name) != "p"
    ]
    listed = ", ".join(list(dict.fromkeys(fewer))[:12])
    return f"Mean and SD rest on the groups where a value is defined: {listed}." if fewer else ""


def difference_grids(run: Run) -> list[Grid]:
    candidates = [result for result in run.results if result.baseline is not None]
    several = len({result.model for result in candidates}) > 1
    wholes = [r for r in candidates if r.by is None and not r.question.is_one_class]
    found = [_of_candidate(result, run, corrected=several) for result in wholes]
    if parts := [r for r in candidates if r.by is not None or r.question.is_one_class]:
        second = "sensitivity_diff" if run.job.is_set("threshold") else "brier_diff"
        first = "multi_accuracy_diff" if run.job.read_options.correct else "auc_diff"
        pair = _defined([first, second], run)
        names = ("n", "positives", *_with_intervals(pair))
        subject = "Candidate" if several else parts[0].model
        kind = "group" if run.job.read_options.by else "class"
        title = f"{subject} minus {parts[0].baseline}, by {kind}"
        grid = side_by_side(title, run, parts, names)
        found.append(grid._replace(is_covered=not run.names_classes))
    return found


def gap_grids(run: Run) -> list[Grid]:
    """Each group's differences from the group of --against."""
    groups = [result for result in run.results if result.against is not None]
    alone = replace(run, summaries=())
    title = f"Against {group_label(str(groups[0].by), groups[0].against or '')}" if groups else ""
    grids = [
        side_by_side(title, alone, groups, _with_intervals(_defined(names, run)))
        for names in (gap_columns(run.job) if groups else ())
    ]
    if not (grids := [grid for grid in grids if len(grid.headers) > grid.keys]):
        return []
    caption = "The sentences allow for the number of groups and metrics; these intervals do not."
    if small := [str(one.group) for one in groups if support(one, "n", run.job).shortage]:
        caption += f" With too few cases for clear evidence: {listed(small, most=_MOST_NAMED)}."
    last = grids[-1]._replace(caption=f"{grids[-1].caption} {caption}".strip())
    return [*grids[:-1], last]


def _with_intervals(names: Sequence[str]) -> list[str]:
    return [name + suffix for name in names for suffix in ("", "_ci")]


def _defined(differences: Sequence[str], run: Run) -> list[str]:
    """These differences, or that of the one metric which the results have."""
    return [f"{run.sole_metric}_diff"] if run.sole_metric else list(differences)


def _of_candidate(result: Result, run: Run, *, corrected: bool) -> Grid:
    pairing = "unpaired" if run.job.settings.unpaired else "paired"
    names = meaningful(_defined(summary_metrics(run.job), run), run.job)
    names.sort(key=lambda name: CATALOG[name].topic != "classes")
    return Grid(
        titled(f"{result_name(result)} minus {result.baseline} ({pairing})", run, names),
        ["Metric", "Difference", header("auc_ci", run.job), "p", "Holm p"],
        [_row(result, name, corrected, run.job.settings.unpaired) for name in names],
        is_covered=True,
    )


def _row(result: Result, name: str, corrected: bool, is_neutral: bool) -> list[str]:
    metric = CATALOG[str(CATALOG[name].difference_of)]
    tested = CATALOG[name].has_test
    p = value_of(result, f"{name}_p") if tested else ""
    holm = value_of(result, f"{name}_p_holm") if tested and corrected else ""
    title = own_title(metric.name, [result]) or metric.title.replace(
        "Average precision", "Avg prec."
    )
    title += "" if is_neutral else f" ({metric.better} is better)"
    return [title, value_of(result, name), value_of(result, f"{name}_ci"), p, holm]


def pooled_grids(run: Run) -> list[Grid]:
    level = percent(1 - run.job.settings.alpha)
    headers = ["Metric", "Pooled", f"{level} CI", "In a new group", "tau", "I²", "p", "Groups"]
    caption = (
        f"Random effects. {level} of new groups are expected in that range. tau is the SD between "
        "groups, for AUC and C on the logit scale and for O:E on the log scale; p tests whether "
        "they differ."
    )
    grids = []
    for summary in (summary for summary in run.summaries if summary.pooled is not None):
        shown = shown_metrics(run.job) or run.job.by_name
        if run.sole_metric:
            shown = [run.sole_metric, f"{run.sole_metric}_diff"]
        pooled = {k: v for k, v in (summary.pooled or {}).items() if k in shown}
        rows = [[CATALOG[name].title, *_pooled_cells(one)] for name, one in pooled.items()]
        outcome = summary.question.outcome_class if run.names_classes else None
        subject = f"{summary.model}, {class_name(outcome)}" if outcome else summary.model
        title = titled(f"{subject}, pooled across {summary.by}", run, pooled)
        said = caption if any(pooled.values()) else _NONE
        grids.append(Grid(title, headers, rows, 1, f"{said} {_on_merged(summary)}".strip()))
    return grids


def _on_merged(summary: Summary) -> str:
    if not summary.merged:
        return ""
    return (
        f"Pooled as one group, since each group must expect {LEAST_EXPECTED} of both outcomes: "
        f"{listed(summary.merged, most=_MOST_NAMED)}."
    )


def _pooled_cells(pooled: Pooled | None) -> list[str]:
    if pooled is None:
        return [UNDEFINED, *[""] * 6]
    decimals = decimals_for(pooled.estimate, (pooled.ci_low, pooled.ci_high))
    estimate, *ends = in_brief(pooled.estimate, (pooled.ci_low, pooled.ci_high), decimals)
    _, *reach = in_brief(pooled.estimate, (pooled.pi_low, pooled.pi_high), decimals)
    return [
        estimate,
        " to ".join(ends),
        " to ".join(reach),
        f"{pooled.tau:.3f}",
        f"{pooled.i2:.0%}",
        number(pooled.heterogeneity_p, "p"),
        number(pooled.groups),
    ]
