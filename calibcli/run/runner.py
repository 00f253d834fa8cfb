"""The one way from data to a judged run, for the command line and Python alike."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from calibcli.base import progress
from calibcli.base.errors import InputError, NotPredictionsError, Place, demand
from calibcli.base.parallel import can_spawn, process_map, workers
from calibcli.base.text import listed, quoted
from calibcli.inputs.loader import Loader
from calibcli.inputs.sources import Source, regular_size
from calibcli.run.commands import MONITOR, PLAN
from calibcli.run.gate import judge
from calibcli.run.job import Job, OfModel
from calibcli.run.lost_rows import with_lost_rows, with_missing_groups
from calibcli.run.pipeline import Answer, by_group, evaluate
from calibcli.run.refusals import refuse_unlike_scales
from calibcli.run.results import Failure, Result, Run
from calibcli.run.stored.result import StoredModel
from calibcli.run.summaries import summarise
from calibcli.stats.cases import BinaryCases, Cases

# Starting workers costs as much as this many bytes do; a file's fixed costs, as much as those.
_WORTH_PROCESSES = 60_000_000
_BYTES_PER_FILE = 600_000


def run_in_memory(job: Job, models: Sequence[Cases], baseline: StoredModel | None = None) -> Run:
    """One model, or some to compare. Raises InputError if they cannot be evaluated."""
    given = job.of_each_model(len(models) + (baseline is not None))
    return _judged(job, _results(models, job, given, baseline))


def run_without_rows(job: Job) -> Run:
    from calibcli.commands.plan.sizes import without_pilot

    return _judged(job, [without_pilot(job)])


def run_on_files(job: Job, sources: Sequence[Source]) -> Run:
    """In the order given. A broken source becomes a Failure, and never stops the others."""
    each_file = len(job.read_options.models)
    given = job.of_each_model(len(sources) * each_file)
    try:
        loader = Loader(job.read_options, sources)
        if job.command.compares:
            return _compared(sources, loader, job, given)
    except InputError as error:
        return _judged(job, [_failure(sources, error)])
    of_each = [given[at * each_file : (at + 1) * each_file] for at in range(len(sources))]
    batch = 1 + len(sources) // (16 * workers())
    each = partial(process_map, batch=batch) if _worth_processes(sources) else map
    if loader.holds_cells:
        # The cells stay in this process, and a worker gets only the cases that it measures.
        read = (list(_read(loader, source)) for source in sources)
        done = each(partial(_measured, job), zip(read, of_each, strict=True))
    else:
        done = each(partial(_of_file, loader, job), zip(sources, of_each, strict=True))
    tracked = progress.track(done, "Measuring files", len(sources))
    return _judged(job, [entry for entries in tracked for entry in entries])


def _judged(job: Job, entries: Sequence[Result | Failure]) -> Run:
    results = [entry for entry in entries if isinstance(entry, Result)]
    summaries, checks = summarise(results, job), judge(results, job)
    return Run(job=job, entries=entries, summaries=summaries, checks=checks)


def _results(
    models: Sequence[Cases],
    job: Job,
    given: Sequence[OfModel],
    baseline: StoredModel | None = None,
) -> list[Result]:
    if job.command.compares:
        return _compared_results(models, job, given, baseline)
    (cases,), answer = with_lost_rows(_named(models, given), paired=False), _answer_of(job)
    if not cases.has_rows and answer is not by_group:
        raise _no_rows(cases)
    return evaluate([cases], job, given[0].horizon, answer)


def _answer_of(job: Job) -> Answer:
    if job.command.searches:
        from calibcli.commands.scan.results import scan

        return scan
    if job.command is MONITOR:
        from calibcli.commands.monitor.results import monitor

        return monitor
    if job.command is PLAN:
        from calibcli.commands.plan.sizes import from_pilot

        return from_pilot
    return by_group


def _compared_results(
    models: Sequence[Cases], job: Job, given: Sequence[OfModel], stored: StoredModel | None
) -> list[Result]:
    answer: Answer = by_group
    if stored is not None:
        stored = replace(stored, model=given[0].name or stored.model)
        models = _baseline_first(_named(models, given[1:]), job, stored)
    elif job.read_options.model is not None:
        models = _named(_baseline_first(models, job), given)
    else:
        models = _baseline_first(_named(models, given), job)
    if stored is None and not models[0].has_rows:
        raise _no_rows(models[0])
    filled = [cases for cases in models if cases.has_rows]
    refuse_unlike_scales(filled, stored, job)
    if stored is not None:
        from calibcli.run.stored.agreement import fit_to_compare

        answer = partial(_after_stored, fit_to_compare(stored, filled, job))
    models = with_lost_rows(models, paired=not job.settings.unpaired)
    if job.settings.unpaired:
        models = with_missing_groups(models, stored, job.gate)
    return evaluate(models, job, given[0].horizon, answer)


def _named(models: Sequence[Cases], given: Sequence[OfModel]) -> list[Cases]:
    return [
        replace(cases, model=own.name or cases.model, notes=(*own.notes, *cases.notes))
        for cases, own in zip(models, given, strict=True)
    ]


def _no_rows(cases: Cases) -> InputError:
    problem = f"--where leaves no rows of the model {quoted(cases.model)}."
    return InputError("no_rows", problem, Place(cases.source))


def _after_stored(
    stored: StoredModel, asked: Sequence[BinaryCases], job: Job, classes: int
) -> list[Result]:
    return by_group([stored.answering(asked[0].question), *asked], job, classes)


def _baseline_first(
    models: Sequence[Cases], job: Job, stored: StoredModel | None = None
) -> list[Cases]:
    name = job.settings.baseline
    names = [stored.model] if stored else [cases.model for cases in models]
    choices = listed(names, most=12)
    # Sorting a long table would otherwise swap the baseline and the candidate.
    demand(
        not (job.gate.rules and job.read_options.model and name is None and stored is None),
        f"Under a gate, --model needs --baseline, which must be one of {choices}",
    )
    demand(name is None or name in names, f"--baseline must be one of {choices}")
    return sorted(models, key=lambda cases: cases.model != name)


def _of_file(
    loader: Loader, job: Job, task: tuple[Source, Sequence[OfModel]]
) -> list[Result | Failure]:
    source, given = task
    return _measured(job, (_read(loader, source), given))


def _read(loader: Loader, source: Source) -> Iterator[Cases | Failure]:
    try:
        yield from loader.separately(source)
    except InputError as error:
        yield _bare_failure(source.name, source.path, error)


def _measured(
    job: Job, task: tuple[Iterable[Cases | Failure], Sequence[OfModel]]
) -> list[Result | Failure]:
    entries: list[Result | Failure] = []
    for cases, own in zip(*task, strict=False):
        if isinstance(cases, Failure):
            entries.append(cases)
            continue
        try:
            entries += _results([cases], job, [own])
        except InputError as error:
            entries.append(_bare_failure(cases.model, cases.source, error))
    return entries


def _bare_failure(model: str, path: str, error: InputError) -> Failure:
    """Without the error's traceback, which would keep the file's rows in memory."""
    return Failure(model, path, InputError(*error.args))


def _compared(sources: Sequence[Source], loader: Loader, job: Job, given: Sequence[OfModel]) -> Run:
    def separately(sources: Sequence[Source]) -> list[Cases]:
        return [cases for source in sources for cases in loader.separately(source)]

    baseline = None
    try:
        models = separately(sources) if job.settings.unpaired else loader.paired(sources)
    except NotPredictionsError as found:
        from calibcli.run.stored.opening import open_baseline

        # Only reading tells, and a pipe can be read only once.
        if found.place.source != sources[0].path or len(sources) < 2:
            raise
        stated = next(
            (one.scale for one in job.read_options.scales(len(sources))[0].values()), None
        )
        job = replace(job, settings=replace(job.settings, unpaired=True))
        baseline = open_baseline(found.content, sources[0], job, stated)
        loader.cut_bands_at(baseline.quantile_edges())
        models = separately(sources[1:])
    return _judged(job, _results(models, job, given, baseline))


def _failure(sources: Sequence[Source], error: InputError) -> Failure:
    path = error.place.source
    culprits = (source for source in sources if path in (source.path, *source.files))
    culprit = next(culprits, Source(path, path, ()))
    return Failure(culprit.name, culprit.path, error)


def _worth_processes(sources: Sequence[Source]) -> bool:
    # The models of a long table share their files.
    files = {file for source in sources for file in source.files}
    # Another process could not open our stdin or the pipes of process substitution.
    is_ours = (
        file == "-" or file.startswith(("/dev/fd/", "/dev/stdin", "/proc/")) for file in files
    )
    if len(sources) < 2 or not can_spawn() or any(is_ours):
        return False
    size = sum(regular_size(file) or 0 for file in files)
    return size + _BYTES_PER_FILE * max(len(files), len(sources)) > _WORTH_PROCESSES
