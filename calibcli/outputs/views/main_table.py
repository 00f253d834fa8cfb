"""The one table for a paper: each estimate with its interval in a cell, in two or three digits."""

from collections.abc import Mapping, Sequence
from itertools import compress

from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.views.cohort import cohort_rows
from calibcli.outputs.views.columns import MAIN, MAIN_OF_MANY
from calibcli.outputs.views.details import FEW_DF, shows
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.overview import is_of_replicates, meaningful
from calibcli.run.flat_names import degrees_of_freedom
from calibcli.run.phrasing import (
    brief,
    capitalised,
    decimals_for,
    group_name,
    own_title,
    percent,
    titled,
    when,
)
from calibcli.run.results import Result, Run, Summary

_MOST_COLUMNS = 5
_TITLES = {
    "oe_ratio": "Observed / expected",
    "cal_intercept": "Calibration intercept",
    "cal_slope": "Calibration slope",
    "brier": "Brier score",
    "ici": "Integrated calibration index",
    "ece": "Expected calibration error",
    "discrimination_slope": "Discrimination slope (difference: IDI)",
    "hl_c_p_external": "Hosmer-Lemeshow p",
    "fpr": "False-positive rate",
    "flagged": "Share flagged",
    "cost": "Cost for each row",
}


def main_table(run: Run) -> Grid | None:
    results = [result for result in run.results if not result.question.is_one_class]
    if not (results and (names := _metrics(run, MAIN))):
        return None
    if run.job.command.compares:
        headers, rows, keys = _comparison(run, results, names)
    else:
        headers, rows, keys = _side_by_side(run, results, names)
    event = run.job.wording.event if run.has_several_horizons else None
    title = titled(f"Performance for {event}" if event else "Performance", run, names)
    return Grid(title, headers, rows, keys, _caption(run, results, names))


def _metrics(run: Run, among: Sequence[str]) -> list[str]:
    """Those that the command shows, and that some result has a value of."""
    names = [run.sole_metric] if run.sole_metric else meaningful(among, run.job)
    if run.names_classes:
        names = [name for name in names if CATALOG[name].topic == "classes"]
    return [
        name
        for name in dict.fromkeys(names)
        if shows(CATALOG[name].topic, run.job)
        and any(result.metrics.get(name) is not None for result in run.results)
        and (run.job.command.compares or name != "discrimination_slope")
    ]


def _title(name: str, results: Sequence[Result]) -> str:
    return own_title(name, results) or _TITLES.get(name) or CATALOG[name].title


def cells_of(name: str, results: Sequence[Result]) -> list[str]:
    """One metric's cells, with the decimals of the first or, without intervals, the largest."""
    if name == "threshold":
        return ["" if (cut := one.metrics[name]) is None else f"{cut:.4g}" for one in results]
    if CATALOG[name].kind == "p":
        return [_p_value(one.metrics[name]) for one in results]
    estimates = [(one.metrics[name], one.interval(name)) for one in results]
    leading = estimates if estimates[0][1] else sorted(estimates, key=lambda one: -abs(one[0] or 0))
    decimals = next((decimals_for(*one) for one in leading if one[0]), 2)
    return [brief(*one, decimals=decimals) for one in estimates]


def _labels(run: Run, results: Sequence[Result]) -> list[str]:
    """What tells each result from the others."""
    parts = []
    if len({entry.model for entry in run.entries}) > 1:
        parts.append([one.model for one in results])
    if run.has_several_horizons:
        parts.append([when(one.question) for one in results])
    if any(one.by for one in results):
        parts.append([group_name(one) for one in results])
    if not parts:
        return [results[0].model]
    return [", ".join(own) if own != ("all",) else "All" for own in zip(*parts, strict=True)]


def _side_by_side(
    run: Run, results: Sequence[Result], names: Sequence[str]
) -> tuple[list[str], list[list[str]], int]:
    """A column for each of a few results, or else a row for each."""
    is_wide = len(results) <= _MOST_COLUMNS
    names = names if is_wide else _metrics(run, MAIN_OF_MANY) or names
    labels, counts = _labels(run, results), cohort_rows(results, run, in_full=is_wide)
    summaries = [one for one in run.summaries if is_of_replicates(one) and not run.names_classes]
    labels += [_label_of(one, run) for one in summaries]
    lines = [[title, *cells, *[""] * len(summaries)] for title, cells in counts.items()]
    lines += [
        [_title(name, results), *cells_of(name, results), *(_mean(one, name) for one in summaries)]
        for name in names
    ]
    if is_wide:
        return ["", *labels], lines, 1
    headers, *rows = map(list, zip(["", *labels], *lines, strict=True))
    return headers, rows, 1


def _label_of(summary: Summary, run: Run) -> str:
    model = f"{summary.model}, " if len(run.overall) > 1 else ""
    return capitalised(f"{model}mean (SD) over {summary.by}")


def _mean(summary: Summary, name: str) -> str:
    mean, sd = summary.mean.get(name), summary.sd.get(name)
    decimals = decimals_for(mean, None)
    return "" if mean is None or sd is None else f"{mean:z.{decimals}f} ({sd:.{decimals}f})"


def _comparison(
    run: Run, results: Sequence[Result], names: Sequence[str]
) -> tuple[list[str], list[list[str]], int]:
    """For each candidate and group: the baseline's values, its own, and the differences."""
    by_key = {(one.model, one.place): one for one in results}
    candidates = [one for one in results if one.baseline is not None]
    is_alone = len({one.model for one in candidates}) == 1
    keys = {"Candidate": not is_alone, "Group": any(one.by for one in candidates), "": True}
    rows = []
    for result in candidates:
        pair, is_whole = [by_key[result.key_of_baseline], result], result.by is None
        counts = cohort_rows(pair, run, in_full=is_whole)
        lines = [[title, *cells, "", ""] for title, cells in counts.items()]
        lines += [
            [_title(name, pair), *cells_of(name, pair), *_difference(result, name, is_alone)]
            for name in (names if is_whole else _metrics(run, MAIN_OF_MANY) or names)
        ]
        labels = [result.model, "All" if is_whole else group_name(result)]
        for line in lines:
            rows.append([*compress(labels, keys.values()), *line])
            labels = ["", ""]
    first = candidates[0] if candidates else results[0]
    models = [str(first.baseline), first.model] if is_alone else [results[0].model, "Candidate"]
    headers = [*compress(keys, keys.values()), *models, "Difference", "p" if is_alone else "Holm p"]
    return headers, rows, sum(keys.values())


def _difference(result: Result, name: str, is_alone: bool) -> list[str]:
    metrics: Mapping[str, float | None] = result.metrics
    if metrics.get(difference := f"{name}_diff") is None:
        return ["", ""]
    p = metrics.get(f"{difference}_p" if is_alone else f"{difference}_p_holm")
    return [brief(metrics[difference], result.interval(difference)), _p_value(p)]


def _p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def _caption(run: Run, results: Sequence[Result], names: Sequence[str]) -> str:
    job = run.job
    sentences = [f"{percent(1 - job.settings.alpha)} confidence intervals are in brackets."]
    if job.command.compares:
        pairing = "separate samples" if job.settings.unpaired else "the same cases"
        sentences.append(f"A difference is the second model minus the first, on {pairing}.")
    if job.is_set("weight"):
        sentences.append("The estimates are weighted, and the counts are not.")
    if job.is_set("imputation"):
        sentences.append("The estimates are pooled over the imputed data sets.")
    dfs = (degrees_of_freedom(one.measurement, job) for one in results)
    if few := [own[name] for own in dfs for name in names if own.get(name, FEW_DF) < FEW_DF]:
        sentences.append(
            f"Some intervals rest on few degrees of freedom, the fewest being {min(few):.0f}."
        )
    return " ".join(sentences)
