"""What a comparison found: a table for each candidate, then one of the groups or classes."""

from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.overview import header, meaningful, side_by_side
from calibcli.run.phrasing import interval_of, result_name, titled, value_of
from calibcli.run.results import Result, Run


def grids(run: Run) -> list[Grid]:
    candidates = [result for result in run.results if result.baseline is not None]
    several = len({result.model for result in candidates}) > 1
    wholes = [r for r in candidates if r.by is None and not r.question.is_one_class]
    found = [_of_candidate(result, run, corrected=several) for result in wholes]
    if parts := [r for r in candidates if r.by is not None or r.question.is_one_class]:
        second = "sensitivity_diff" if run.plan.is_set("threshold") else "brier_diff"
        names = ("n", "positives", "auc_diff", "auc_diff_ci", second, f"{second}_ci")
        subject = "Candidate" if several else parts[0].model
        kind = "group" if run.plan.reading.by else "class"
        title = f"{subject} minus {parts[0].baseline}, by {kind}"
        found.append(side_by_side(title, run, parts, names))
    return found


def _of_candidate(result: Result, run: Run, *, corrected: bool) -> Grid:
    pairing = "unpaired" if run.plan.settings.unpaired else "paired"
    names = meaningful(run.plan.command.summary, run.plan)
    return Grid(
        titled(f"{result_name(result)} minus {result.baseline} ({pairing})", run, names),
        ["Metric", "Difference", header("auc_ci", run.plan), "p", "Holm p"],
        [_row(result, name, corrected) for name in names],
    )


def _row(result: Result, name: str, corrected: bool) -> list[str]:
    metric = CATALOG[str(CATALOG[name].difference_of)]
    tested = CATALOG[name].has_test
    p = value_of(result, f"{name}_p") if tested else ""
    holm = value_of(result, f"{name}_p_holm") if tested and corrected else ""
    title = f"{metric.title} ({metric.better} is better)".replace("Average precision", "Avg prec.")
    return [title, value_of(result, name), interval_of(result, name), p, holm]
