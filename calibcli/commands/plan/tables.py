"""The table of `plan` for people."""

from calibcli.commands.plan.options import USUAL_WIDTHS, widths_of
from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.views.document import Grid
from calibcli.run.job import Job
from calibcli.run.phrasing import capitalised, value_of
from calibcli.run.results import Result


def sizes_grid(result: Result, job: Job, *, named: bool) -> Grid:
    rows = [
        [CATALOG[name].title, f"{width:g}", value_of(result, f"n_for_{name}")]
        for name, width in widths_of(job.settings).items()
        if result.question.has_scores or name not in USUAL_WIDTHS
    ]
    needed = f"{capitalised(job.wording.cases or 'rows')} needed"
    return Grid(result.model if named else "", ["Metric", "Width", needed], rows)
