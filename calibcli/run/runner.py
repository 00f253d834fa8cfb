"""From sources or rows to a judged run, for the command line and Python alike."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from calibcli.base import progress
from calibcli.base.errors import InputError, Place
from calibcli.base.parallel import can_spawn, process_map, workers
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.loader import Loader
from calibcli.inputs.sources import Source, regular_size
from calibcli.run.each_model import OfModel, of_each_model
from calibcli.run.gate import judge
from calibcli.run.job import Job
from calibcli.run.pipeline import evaluate
from calibcli.run.results import Failure, Result, Run
from calibcli.run.signs.lost_rows import with_lost_rows
from calibcli.run.summaries import summarise
from calibcli.stats.cases import Cases

# Starting workers costs as much as this many bytes do; a file's fixed costs, as much as those.
_WORTH_PROCESSES = 60_000_000
_BYTES_PER_FILE = 600_000


def one_model(job: Job, cases: Cases) -> Run:
    """Answers and judges one model. Raises InputError if it cannot be evaluated."""
    (given,) = of_each_model(job, 1)
    return judged(job, _results(cases, job, given))


def each_file(job: Job, sources: Sequence[Source]) -> Run:
    """Results come in the order given. A broken source is a Failure, and stops no other."""
    in_each = len(job.read_options.models)
    given = of_each_model(job, len(sources) * in_each)
    try:
        loader = Loader(job.read_options, sources)
    except InputError as error:
        return judged(job, [failure_among(sources, error)])
    of_each = [given[at * in_each : (at + 1) * in_each] for at in range(len(sources))]
    batch = 1 + len(sources) // (16 * workers())
    each = partial(process_map, batch=batch) if _worth_processes(sources) else map
    if loader.holds_cells:
        # The cells stay in this process, and a worker gets only the cases that it measures.
        read = (list(_read(loader, source)) for source in sources)
        done = each(partial(_measured, job), zip(read, of_each, strict=True))
    else:
        done = each(partial(_of_file, loader, job), zip(sources, of_each, strict=True))
    tracked = progress.track(done, "Measuring files", len(sources))
    return judged(job, [entry for entries in tracked for entry in entries])


def judged(job: Job, entries: Sequence[Result | Failure]) -> Run:
    results = [entry for entry in entries if isinstance(entry, Result)]
    summaries, checks = summarise(results, job), judge(results, job)
    return Run(job=job, entries=entries, summaries=summaries, checks=checks)


def _results(cases: Cases, job: Job, given: OfModel) -> list[Result]:
    (cases,) = with_lost_rows(named([cases], [given]), job, paired=False)
    if job.command.needs_rows and not cases.has_rows:
        raise no_rows(cases)
    return [
        result
        for own, horizon in given.at_each_horizon(cases)
        for result in evaluate([own], job, horizon, job.command.answer)
    ]


def named(models: Sequence[Cases], given: Sequence[OfModel]) -> list[Cases]:
    return [
        replace(cases, model=own.name or cases.model, notes=(*own.notes, *cases.notes))
        for cases, own in zip(models, given, strict=True)
    ]


def no_rows(cases: Cases) -> InputError:
    problem = f"{arg.where} leaves no rows of the model {quoted(cases.model)}."
    return InputError("no_rows", problem, Place(cases.source))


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
            entries += _results(cases, job, own)
        except InputError as error:
            entries.append(_bare_failure(cases.model, cases.source, error))
    return entries


def _bare_failure(model: str, path: str, error: InputError) -> Failure:
    """A failure without the error's traceback, which would keep the file's rows in memory."""
    return Failure(model, path, InputError(*error.args))


def failure_among(sources: Sequence[Source], error: InputError) -> Failure:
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
