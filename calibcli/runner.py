"""The one way from data to a judged run, for the command line and Python alike."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from calibcli import progress
from calibcli.cases import BinaryCases, Cases
from calibcli.errors import InputError, NotPredictionsError, demand
from calibcli.inputs.loader import Loader
from calibcli.inputs.sources import Source, regular_size
from calibcli.notes import listed
from calibcli.parallel import can_spawn, process_map, workers
from calibcli.run.commands import MONITOR, PLAN
from calibcli.run.gate import judge
from calibcli.run.pipeline import Answer, by_group, evaluate
from calibcli.run.plan import OfModel, Plan
from calibcli.run.refusals import refuse_unlike_scales
from calibcli.run.results import Failure, Result, Run
from calibcli.run.stored.result import StoredModel
from calibcli.run.summaries import summarise

# Starting workers costs as much as this many bytes do; a file's fixed costs, as much as those.
_WORTH_PROCESSES = 60_000_000
_BYTES_PER_FILE = 600_000


def run_in_memory(plan: Plan, models: Sequence[Cases], baseline: StoredModel | None = None) -> Run:
    """One model, or some to compare. Raises InputError if they cannot be evaluated."""
    given = plan.of_each_model(len(models) + (baseline is not None))
    return _judged(plan, _results(models, plan, given, baseline))


def run_without_rows(plan: Plan) -> Run:
    from calibcli.planning import without_pilot

    return _judged(plan, [without_pilot(plan)])


def run_on_files(plan: Plan, sources: Sequence[Source]) -> Run:
    """In the order given. A broken source becomes a Failure, and never stops the others."""
    each_file = len(plan.reading.models)
    given = plan.of_each_model(len(sources) * each_file)
    try:
        loader = Loader(plan.reading, sources)
        if plan.command.compares:
            return _compared(sources, loader, plan, given)
    except InputError as error:
        return _judged(plan, [_failure(sources, error)])
    jobs = [(one, given[at * each_file :]) for at, one in enumerate(sources)]
    batch = 1 + len(sources) // (16 * workers())
    each = partial(process_map, batch=batch) if _worth_processes(sources) else map
    done = each(partial(_of_file, loader, plan), jobs)
    tracked = progress.track(done, "Measuring files", len(sources))
    return _judged(plan, [entry for entries in tracked for entry in entries])


def _judged(plan: Plan, entries: Sequence[Result | Failure]) -> Run:
    results = [entry for entry in entries if isinstance(entry, Result)]
    summaries, checks = summarise(results, plan), judge(results, plan)
    return Run(plan=plan, entries=entries, summaries=summaries, checks=checks)


def _results(
    models: Sequence[Cases],
    plan: Plan,
    given: Sequence[OfModel],
    baseline: StoredModel | None = None,
) -> list[Result]:
    if baseline is not None:
        baseline = replace(baseline, model=given[0].name or baseline.model)
    models = [
        replace(cases, model=own.name or cases.model, notes=(*own.notes, *cases.notes))
        for cases, own in zip(models, given[-len(models) :], strict=True)
    ]
    answer: Answer = by_group
    if plan.command.compares:
        refuse_unlike_scales(models, baseline, plan)
        models = _baseline_first(models, baseline, plan.settings.baseline)
    if plan.command.searches:
        from calibcli.scanning.results import scan

        answer = scan
    elif plan.command is MONITOR:
        from calibcli.monitoring.results import monitor

        answer = monitor
    elif plan.command is PLAN:
        from calibcli.planning import from_pilot

        answer = from_pilot
    elif baseline is not None:
        from calibcli.run.stored.agreement import fit_to_compare

        answer = partial(_after_stored, fit_to_compare(baseline, models, plan))
    return evaluate(models, plan, given[0].horizon, answer)


def _after_stored(
    stored: StoredModel, asked: Sequence[BinaryCases], plan: Plan, classes: int
) -> list[Result]:
    return by_group([stored.answering(asked[0].question), *asked], plan, classes)


def _baseline_first(
    models: list[Cases], stored: StoredModel | None, name: str | None
) -> list[Cases]:
    names = [stored.model] if stored else [cases.model for cases in models]
    demand(name is None or name in names, f"--baseline must be one of {listed(names, most=12)}")
    return sorted(models, key=lambda cases: cases.model != name)


def _of_file(
    loader: Loader, plan: Plan, job: tuple[Source, Sequence[OfModel]]
) -> list[Result | Failure]:
    source, given = job
    entries: list[Result | Failure] = []

    def fail(model: str, error: InputError) -> None:
        # Without its traceback, which would keep the file's rows in memory.
        entries.append(Failure(model, source.path, InputError(*error.args)))

    try:
        for cases, own in zip(loader.separately(source), given, strict=False):
            try:
                entries += _results([cases], plan, [own])
            except InputError as error:
                fail(cases.model, error)
    except InputError as error:
        fail(source.name, error)
    return entries


def _compared(
    sources: Sequence[Source], loader: Loader, plan: Plan, given: Sequence[OfModel]
) -> Run:
    def separately(sources: Sequence[Source]) -> list[Cases]:
        return [cases for source in sources for cases in loader.separately(source)]

    baseline = None
    try:
        models = separately(sources) if plan.settings.unpaired else loader.paired(sources)
    except NotPredictionsError as found:
        from calibcli.run.stored.opening import open_baseline

        # Only reading tells, and a pipe can be read only once.
        if found.place.source != sources[0].path or len(sources) < 2:
            raise
        stated = next((one.scale for one in plan.reading.scales(len(sources))[0].values()), None)
        plan = replace(plan, settings=replace(plan.settings, unpaired=True))
        baseline = open_baseline(found.content, sources[0], plan, stated)
        loader.cut_bands_at(baseline.quantile_edges())
        models = separately(sources[1:])
    return _judged(plan, _results(models, plan, given, baseline))


def _failure(sources: Sequence[Source], error: InputError) -> Failure:
    path = error.place.source
    culprits = (source for source in sources if path in (source.path, *source.files))
    culprit = next(culprits, Source(path, path, ()))
    return Failure(culprit.name, culprit.path, error)


def _worth_processes(sources: Sequence[Source]) -> bool:
    files = [file for source in sources for file in source.files]
    # Another process could not open our stdin or the pipes of process substitution.
    is_ours = (
        file == "-" or file.startswith(("/dev/fd/", "/dev/stdin", "/proc/")) for file in files
    )
    if len(sources) < 2 or not can_spawn() or any(is_ours):
        return False
    return sum((regular_size(file) or 0) + _BYTES_PER_FILE for file in files) > _WORTH_PROCESSES
