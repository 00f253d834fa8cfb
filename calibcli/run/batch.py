"""Scores many sources in the order given. A broken one never stops the others."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from calibcli import progress
from calibcli.errors import InputError, NotPredictionsError
from calibcli.inputs.loader import Loader
from calibcli.inputs.sources import Source, regular_size
from calibcli.parallel import process_map, workers
from calibcli.predictions import Predictions
from calibcli.run.models import score_alone, score_in_memory, with_their_plans
from calibcli.run.plan import Plan
from calibcli.run.results import Failure, Result
from calibcli.run.stored_comparison import against
from calibcli.run.stored_result import open_baseline

# Starting workers costs as much as scoring this many bytes; a file's fixed costs, as much as those.
_WORTH_PROCESSES = 60_000_000
_BYTES_PER_FILE = 600_000


class Scored(NamedTuple):
    """The plan as it was carried out: a stored baseline makes it unpaired."""

    plan: Plan
    entries: Sequence[Result | Failure]


def score_sources(sources: Sequence[Source], plan: Plan) -> Scored:
    each_file = len(plan.reading.models)
    plans = plan.for_each(len(sources) * each_file)
    try:
        loader = Loader(plan.reading, sources)
        if plan.command.compares:
            return _compare(sources, loader, replace(plans[0], may_start_processes=True))
    except InputError as error:
        return Scored(plan, [_failure(sources, error)])
    in_processes = _worth_processes(sources)
    plans = [replace(one, may_start_processes=not in_processes) for one in plans]
    jobs = [(one, plans[at * each_file : (at + 1) * each_file]) for at, one in enumerate(sources)]
    if in_processes:
        batch = 1 + len(sources) // (16 * workers())
        scored = process_map(partial(_score, loader), jobs, batch=batch)
    else:
        scored = map(partial(_score, loader), jobs)
    tracked = progress.track(scored, "Scoring files", len(sources))
    return Scored(plan, [entry for entries in tracked for entry in entries])


def _score(loader: Loader, job: tuple[Source, Sequence[Plan]]) -> list[Result | Failure]:
    source, plans = job
    entries: list[Result | Failure] = []

    def fail(model: str, error: InputError) -> None:
        # Without its traceback, which would keep the file's rows in memory.
        entries.append(Failure(model, source.path, InputError(*error.args)))

    try:
        for rows, own in with_their_plans(loader.separately(source), plans):
            try:
                entries += score_alone(rows, own)
            except InputError as error:
                fail(rows.model, error)
    except InputError as error:
        fail(source.name, error)
    return entries


def _compare(sources: Sequence[Source], loader: Loader, plan: Plan) -> Scored:
    def separately(sources: Sequence[Source]) -> list[Predictions]:
        return [rows for source in sources for rows in loader.separately(source)]

    try:
        models = separately(sources) if plan.settings.unpaired else loader.paired(sources)
    except NotPredictionsError as found:
        # Only reading tells, and a pipe can be read only once.
        if found.place.source != sources[0].path or len(sources) < 2:
            raise
        stated = next(iter(plan.reading.scales(len(sources))[0].values()), None)
        plan = plan.unpaired()
        baseline = open_baseline(found.content, sources[0], plan, stated)
        loader.cut_bands_at(baseline.quantile_edges())
        return Scored(plan, against(baseline, separately(sources[1:]), plan))
    return Scored(plan, score_in_memory(models, plan))


def _failure(sources: Sequence[Source], error: InputError) -> Failure:
    path = error.place.source
    culprits = (source for source in sources if path in (source.path, *source.files))
    culprit = next(culprits, Source(path, path, ()))
    return Failure(culprit.name, culprit.path, error)


def _worth_processes(sources: Sequence[Source]) -> bool:
    files = [file for source in sources for file in source.files]
    # Another process could not open our stdin or the pipes of process substitution.
    if len(sources) < 2 or workers() < 2 or any(map(_only_we_can_open, files)):
        return False
    return sum((regular_size(file) or 0) + _BYTES_PER_FILE for file in files) > _WORTH_PROCESSES


def _only_we_can_open(path: str) -> bool:
    return path == "-" or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))
