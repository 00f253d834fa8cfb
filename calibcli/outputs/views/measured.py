"""Chooses the tables of a command that measures models and groups."""

from msgspec.structs import replace

from calibcli.outputs.views import classes, details, overview
from calibcli.outputs.views.cohort import detail_line, size_line
from calibcli.outputs.views.document import Grid, Heading
from calibcli.outputs.views.long_tables import curve_grids, reclassification_grids, threshold_grids
from calibcli.run.job import Job
from calibcli.run.phrasing import result_name
from calibcli.run.results import Failure, Result, Run

_MODELS_IN_DETAIL = 4


def measured_tables(
    run: Run, *, full: bool, always_side_by_side: bool = False
) -> list[Heading | Grid]:
    """The usual tables. `always_side_by_side` gives even a lone result as a row of one."""
    command, models = run.job.command, run.overall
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
    blocks += overview.gap_grids(run)
    if run.job.is_open_ended:
        names = ["n", "positives", "median_follow_up", "harrell_c", "harrell_c_ci"]
        table = overview.side_by_side("Over all follow-up", run, run.entries, names)
        return [*blocks, table._replace(is_covered=True), *overview.pooled_grids(run)]
    if run.sole_metric:
        return blocks
    if alone and command.summary and not full:
        blocks.append(_heading(models[0], run.job))
        blocks += [] if always_side_by_side else [details.summary_grid(models[0], run.job)]
    elif alone:
        blocks += _detail(models[0], run.job)
    blocks += threshold_grids(run) + reclassification_grids(run)
    blocks += overview.pooled_grids(run)
    if len(run.entries) > 1 or always_side_by_side or len(models) != 1:
        blocks += overview.overview(run, full=full)
    blocks += of_classes
    if not alone and len(models) <= _MODELS_IN_DETAIL and not summarised:
        blocks += [block for result in models for block in _detail(result, run.job)]
    for result in run.results if run.job.settings.curve else []:
        blocks += curve_grids(result, _prefix(result, run.results))
    return blocks


def _prefix(result: Result, among: list[Result]) -> str:
    return f"{result_name(result)}: " if len(among) > 1 else ""


def _detail(result: Result, job: Job) -> list[Heading | Grid]:
    topics = [topic for topic in details.TOPIC_GRIDS if details.shows(topic, job)]
    grids = [grid for topic in topics for grid in details.TOPIC_GRIDS[topic](result, job.settings)]
    return [_heading(result, job), *grids]


def _heading(result: Result, job: Job) -> Heading:
    return Heading(f"{result_name(result)}: {size_line(result, job)}", detail_line(result))
