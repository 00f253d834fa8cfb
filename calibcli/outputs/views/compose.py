"""Chooses what a run shows to people."""

from calibcli.outputs.views import messages
from calibcli.outputs.views.document import Document, Grid, Heading
from calibcli.outputs.views.findings import doubt_lines, finding_lines
from calibcli.outputs.views.notes import note_lines
from calibcli.run.phrasing import titled
from calibcli.run.results import Run


def document(run: Run, *, full: bool = False) -> Document:
    """All that people see. `full` spells out what `report` and `compare` otherwise summarise."""
    findings, other_findings = finding_lines(run, full=full)
    return Document(
        title=titled(_title(run), run),
        verdict=messages.verdict(run),
        errors=[str(failure.error) for failure in run.failures],
        doubts=doubt_lines(run, full=full),
        leading_checks=messages.check_lines(run, "fail", "doubted", "unsure"),
        findings=findings,
        body=body(run, full=full),
        other_findings=other_findings,
        other_checks=messages.check_lines(run, "skipped", "pass"),
        notes=note_lines(run, full=full),
    )


def _title(run: Run) -> str:
    command = f"calibcli {run.job.command.name}"
    names = list(dict.fromkeys(result.model for result in run.overall))
    if not any(entry.source for entry in run.entries) and names == [run.job.command.name]:
        return command
    subject = ", ".join(names) if 0 < len(names) <= 3 else f"{len(names):,} models"
    return f"{command}: {subject}"


def body(run: Run, *, full: bool) -> list[Heading | Grid]:
    blocks = run.job.command.tables(run, full=full) if run.results else []
    tidy = (without_empty_columns(b) if isinstance(b, Grid) else b for b in blocks)
    return [b for b in tidy if isinstance(b, Heading) or (b.rows and len(b.headers) > b.keys)]


def main_table(run: Run) -> Grid | None:
    grid = run.job.command.main_table(run)
    return without_empty_columns(grid) if grid and grid.rows else None


def without_empty_columns(grid: Grid) -> Grid:
    kept = [i for i in range(len(grid.headers)) if i < grid.keys or any(r[i] for r in grid.rows)]
    return grid._replace(
        headers=[grid.headers[i] for i in kept], rows=[[row[i] for i in kept] for row in grid.rows]
    )
