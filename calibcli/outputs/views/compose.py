"""Chooses what a run shows to people."""

from msgspec.structs import replace

from calibcli.commands.monitor.tables import period_grids
from calibcli.outputs.views import classes, details, messages, overview
from calibcli.outputs.views.document import Document, Grid, Heading
from calibcli.outputs.views.findings import doubt_lines, finding_lines
from calibcli.outputs.views.long_tables import curve_grids, reclassification_grids, threshold_grids
from calibcli.outputs.views.notes import note_lines
from calibcli.run.phrasing import result_name, titled
from calibcli.run.results import Failure, Result, Run

_MODELS_IN_DETAIL = 4


def document(run: Run, *, full: bool = False) -> Document:
    """`full` is for a page with room: it spells out what `report` and `compare` summarise."""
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
    blocks = _blocks(run, full) if run.results else []
    tidy = (without_empty_columns(b) if isinstance(b, Grid) else b for b in blocks)
    return [b for b in tidy if isinstance(b, Heading) or (b.rows and len(b.headers) > b.keys)]


def _blocks(run: Run, full: bool) -> list[Heading | Grid]:
    command, models = run.job.command, run.overall
    if command.main_table == "periods":
        return [
            grid for one in models for grid in period_grids(one, _prefix(one, models), full=full)
        ]
    if "plan" in command.topics:
        return [details.sizes_grid(one, run.job, named=len(models) > 1) for one in models]
    # The overview says what the details of these commands would.
    summarised = command.side_by_side_suffices and not full
    # On a page, the long details of one model would bury its groups or segments.
    alone = len(models) == 1 and not run.failures and not (full and len(run.results) > 1)
    blocks: list[Heading | Grid] = [*classes.whole_grids(run)]
    of_classes = classes.confusion_grids(run, full=full)
    if classes.has_many_classes(run) and command.summary:
        of_classes[:0] = classes.worst_classes(run, full=full)
        rest = [e for e in run.entries if isinstance(e, Failure) or not e.question.is_one_class]
        run = replace(run, entries=rest)
    if command.compares:
        blocks += overview.difference_grids(run)
    if alone:
        blocks += _detail(models[0], run, brief=bool(command.summary) and not full)
    blocks += threshold_grids(run) + reclassification_grids(run)
    blocks += overview.pooled_grids(run)
    if len(run.entries) > 1 or command.searches or len(models) != 1:
        blocks += overview.overview(run, full=full)
    blocks += of_classes
    if not alone and len(models) <= _MODELS_IN_DETAIL and not summarised:
        blocks += [block for result in models for block in _detail(result, run, brief=False)]
    for result in run.results if run.job.settings.curve else []:
        blocks += curve_grids(result, _prefix(result, run.results))
    return blocks


def _prefix(result: Result, among: list[Result]) -> str:
    return f"{result_name(result)}: " if len(among) > 1 else ""


def _detail(result: Result, run: Run, *, brief: bool) -> list[Heading | Grid]:
    job = run.job
    if brief:
        grids = [] if job.command.searches else [details.summary_grid(result, job)]
    else:
        topics = [topic for topic in details.TOPIC_GRIDS if details.shows(topic, job)]
        grids = [
            grid for topic in topics for grid in details.TOPIC_GRIDS[topic](result, job.settings)
        ]
    return [Heading(f"{result_name(result)}: {details.size_line(result, job)}"), *grids]


def without_empty_columns(grid: Grid) -> Grid:
    kept = [i for i in range(len(grid.headers)) if i < grid.keys or any(r[i] for r in grid.rows)]
    return grid._replace(
        headers=[grid.headers[i] for i in kept], rows=[[row[i] for i in kept] for row in grid.rows]
    )
