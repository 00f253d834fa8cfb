"""What `scan` takes, checks and shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from calibcli.base.errors import demand
from calibcli.base.limits import MAX_SCAN_COLUMNS
from calibcli.base.spelling import arg
from calibcli.commands.measuring import (
    Measuring,
    Report,
    refuse_imputations,
)

if TYPE_CHECKING:
    from calibcli.outputs.figures.style import Panel
    from calibcli.outputs.views.document import Grid, Heading
    from calibcli.run.job import Job
    from calibcli.run.results import Result, Run
    from calibcli.stats.cases import BinaryCases

_METHOD = (
    "Each segment is set against the other rows by a score test of intercept and slope, corrected "
    "for all the segments tried. The values of single columns are also tested for an AUC that is "
    "over 0.1 below that within the column's other values. A segment's own intervals do not allow "
    "for its having been chosen."
)


class Scanning(Measuring):
    name = "scan"
    help = """Find where, and since when, the risks are further off or the ranking is much weaker.

A segment is a value of one --by column or of two. Periods and bands give "from here on" and
"up to here". Rules apply to the overall result.

\b
Examples:
  calibcli scan preds.csv --by ts:day --by site --by age:q4
  calibcli scan lake/ --pool --by ts:day --cluster user -o scan.html
"""
    topics = (*Report.topics, "scan")
    needs_probabilities = True
    needs_rows = True
    summary = ("segments_found",)
    side_by_side = {"": ("n", "positives", "auc", "oe_ratio", "cal_slope", "segment_p")}
    by_threshold = Report.by_threshold
    side_by_side_suffices = True
    findings = ("ranking", "calibration")
    panels = ("calibration", "forest", "trend")
    other_panels = ("roc", "pr", "decision", "threshold", "hl")
    forests = ("oe_ratio", "cal_slope", "auc")
    key_numbers = ("segments_found", "auc", "oe_ratio", "cal_slope")

    def check_usage(self, job: Job) -> None:
        columns = len(job.read_options.by)
        demand(columns > 0, f"scan needs {arg.by}, for each column to search")
        demand(
            columns <= MAX_SCAN_COLUMNS,
            f"scan takes at most {MAX_SCAN_COLUMNS} {arg.by} columns, not {columns}",
        )
        refuse_imputations(job, "Searches")
        demand(
            "segment_p" not in job.asked,
            f"{arg.get} and rules see only the overall result: use segments_found",
        )

    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        from calibcli.commands.scan.results import scan

        return scan(models, job, classes)

    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        from calibcli.outputs.views.measured import measured_tables

        return measured_tables(run, full=full, always_side_by_side=True)

    def main_table(self, run: Run) -> None:
        """A segment's intervals do not allow for its having been chosen, so they are no result."""

    def methods(self, run: Run) -> list[str]:
        return [*super().methods(run), _METHOD]

    def own_panels(self, run: Run) -> Mapping[str, Callable[[], list[Panel]]]:
        from calibcli.commands.scan.figure import segment_trends

        return {"trend": partial(segment_trends, run)}
