"""The tables that --threshold and --curve ask for."""

from calibcli.outputs.views.columns import DECISIONS, with_error_rate
from calibcli.outputs.views.details import on_weights
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.overview import header
from calibcli.run.phrasing import cell, number, result_name, titled
from calibcli.run.results import Result, Run
from calibcli.stats.measurement import Table, table_rows

_MOST_CURVE_ROWS = 1000
_MOST_THRESHOLD_TABLES = 12
_GAINS = ("sensitivity_diff", "specificity_diff", "cost_diff", "net_benefit_diff")
_CURVES = {
    "roc": ("ROC curve", ["Threshold", "FPR", "TPR"]),
    "pr": ("Precision-recall curve", ["Threshold", "Recall", "Precision"]),
    "calibration_curve": ("Calibration curve", ["Score", "Event rate", "CI low", "CI high"]),
    "decision_curve": ("Decision curve (treating none is 0)", ["Threshold", "Model", "Treat all"]),
}


def threshold_grids(run: Run) -> list[Grid]:
    """A table for each model, with a row for each of several thresholds."""
    grids = []
    if len(run.job.settings.repeated["threshold"]) < 2:
        return []
    for result in run.overall[:_MOST_THRESHOLD_TABLES]:
        if table := result.measurement.tables.get("thresholds"):
            title = f"{result_name(result)} at each threshold"
            grids.append(_by_threshold(title, table, DECISIONS, run))
            if result.baseline is not None:
                names = tuple(name + suffix for name in _GAINS for suffix in ("", "_ci"))
                title = f"{result_name(result)} minus {result.baseline} at each threshold"
                grids.append(_by_threshold(title, table, names, run))
    return grids


def _by_threshold(title: str, table: Table, names: tuple[str, ...], run: Run) -> Grid:
    given = [name for name in with_error_rate(names, run.job) if name.removesuffix("_ci") in table]
    rows = [[row["target"], *(cell(row, name) for name in given)] for row in table_rows(table)]
    return Grid(
        titled(title, run),
        ["Target", *(header(name, run.job, run.overall) for name in given)],
        rows,
    )


def curve_grids(result: Result, prefix: str) -> list[Grid]:
    grids = []
    for name, (title, headers) in _CURVES.items():
        if table := result.measurement.tables.get(name):
            thresholds, *columns = table.values()
            size, shown = len(thresholds), min(len(thresholds), _MOST_CURVE_ROWS)
            picks = [i * (size - 1) // max(shown - 1, 1) for i in range(shown)]
            rows = [[f"{thresholds[i]:.10g}", *(number(c[i]) for c in columns)] for i in picks]
            caption = f"{shown:,} of {size:,} points; --json has all." if shown < size else ""
            grids.append(Grid(prefix + title, headers, rows, caption=caption))
    return grids


def reclassification_grids(run: Run) -> list[Grid]:
    """The moves between bands, of each candidate as a whole."""
    grids = []
    whole = [one for one in run.overall if not one.question.is_one_class]
    for result in whole[:_MOST_THRESHOLD_TABLES]:
        moves = table_rows(result.measurement.tables.get("reclassification", {}))
        rows = [
            [old, new, number(events, "count"), number(others, "count")]
            for old, new, events, others in (move.values() for move in moves)
            if events or others
        ]
        title = titled(f"Risk bands under {result.baseline} and {result_name(result)}", run)
        headers = ["Baseline", "Candidate", "Events", "Non-events"]
        grids.append(Grid(title, headers, rows, 2, on_weights(*(one["events"] for one in moves))))
    return grids
