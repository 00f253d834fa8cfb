"""Reads the models of a comparison together, and sets the others against the baseline."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, NotPredictionsError, demand
from calibcli.base.spelling import arg
from calibcli.base.text import listed, quoted
from calibcli.inputs.columns.usual_names import seem_swapped
from calibcli.inputs.loader import Loader
from calibcli.inputs.sources import Source
from calibcli.run.each_model import OfModel, of_each_model
from calibcli.run.job import Job
from calibcli.run.pipeline import Answer, by_group, evaluate
from calibcli.run.refusals import refuse_unlike_scales
from calibcli.run.results import Result, Run
from calibcli.run.runner import failure_among, judged, named, no_rows
from calibcli.run.signs.lost_rows import with_lost_rows, with_missing_groups
from calibcli.run.stored.result import StoredModel
from calibcli.stats.cases import BinaryCases, Cases


def compared_files(job: Job, sources: Sequence[Source], answer: Answer = by_group) -> Run:
    """A source that cannot be read fails the whole run."""
    given = of_each_model(job, len(sources) * len(job.read_options.models))
    try:
        job, models, stored = _read(job, sources)
        if job.gate.rules and len(models) == len(sources) == 2 and not job.read_options.model:
            _refuse_one_model_twice(sources, models)
        return judged(job, _results(models, job, given, stored, answer))
    except InputError as error:
        return judged(job, [failure_among(sources, error)])


def compared_models(
    job: Job, models: Sequence[Cases], stored: StoredModel | None, answer: Answer = by_group
) -> Run:
    given = of_each_model(job, len(models) + (stored is not None))
    return judged(job, _results(models, job, given, stored, answer))


def _read(job: Job, sources: Sequence[Source]) -> tuple[Job, list[Cases], StoredModel | None]:
    """The first source may turn out to be a stored result. The job is then unpaired."""
    loader = Loader(job.read_options, sources)
    try:
        if job.settings.unpaired:
            return job, loader.unpaired(sources, job.settings.baseline), None
        return job, loader.paired(sources), None
    except NotPredictionsError as found:
        from calibcli.run.stored.opening import open_baseline

        # Only reading tells, and a pipe can be read only once.
        if found.place.source != sources[0].path or len(sources) < 2 or not job.command.compares:
            raise
        stated = next(
            (one.scale for one in job.read_options.scales(len(sources))[0].values()), None
        )
        job = replace(job, settings=replace(job.settings, unpaired=True))
        stored = open_baseline(found.content, sources[0], job, stated)
        loader.cut_bands_at(stored.quantile_edges())
        return job, [cases for one in sources[1:] for cases in loader.separately(one)], stored


def _results(
    models: Sequence[Cases],
    job: Job,
    given: Sequence[OfModel],
    stored: StoredModel | None,
    answer: Answer,
) -> list[Result]:
    if job.gate.rules and not job.read_options.model:
        sides: Sequence[Cases | StoredModel] = [stored, *models] if stored else models
        _refuse_crossed_names(sides, given)
        if job.settings.baseline is None:
            _refuse_swapped(sides, given)
    if stored is not None:
        stored = replace(stored, model=given[0].name or stored.model)
        models = _baseline_first(named(models, given[1:]), job, stored)
    elif job.read_options.model is not None:
        models = named(_baseline_first(models, job), given)
    else:
        models = _baseline_first(named(models, given), job)
    if stored is None and not models[0].has_rows:
        raise no_rows(models[0])
    filled = [cases for cases in models if cases.has_rows]
    refuse_unlike_scales(filled, stored, job)
    if stored is not None:
        from calibcli.run.stored.agreement import fit_to_compare

        answer = partial(_after_stored, fit_to_compare(stored, filled, job))
    models = with_lost_rows(models, job, paired=not job.settings.unpaired)
    if job.settings.unpaired:
        models = with_missing_groups(models, stored, job.gate)
    return evaluate(models, job, given[0].horizon, answer)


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
        f"Under a gate, {arg.model} needs {arg.baseline}, which must be one of {choices}",
    )
    demand(name is None or name in names, f"{arg.baseline} must be one of {choices}")
    return sorted(models, key=lambda cases: cases.model != name)


def _refuse_one_model_twice(sources: Sequence[Source], models: Sequence[Cases]) -> None:
    """One file may be named twice for two of its columns."""
    files, its_files = ([Path(file).absolute() for file in one.files] for one in sources)
    answers, its_answers = (
        one.outcomes if one.predicted is None else one.predicted for one in models
    )
    demand(
        files != its_files
        or not np.array_equal(answers, its_answers)
        or not np.array_equal(models[0].scores, models[1].scores),
        f"{sources[1].path} is named twice, so a model would be compared only with itself",
    )


def _refuse_crossed_names(models: Sequence[Cases | StoredModel], given: Sequence[OfModel]) -> None:
    for one, own in zip(models, given, strict=True):
        demand(
            own.name == one.model or own.name not in [other.model for other in models],
            f"{arg.name} gives {quoted(one.model)} the name that another model has, "
            f"{quoted(str(own.name))}. Check the order of the models and of their names",
        )


def _refuse_swapped(models: Sequence[Cases | StoredModel], given: Sequence[OfModel]) -> None:
    """In the order of the alphabet, "new" comes before "old", and "candidate" before "prod"."""
    first, *others = models
    first_name, *names = (own.name or one.model for one, own in zip(models, given, strict=True))
    # It is usual to set production against a stored result, and a path has words by chance.
    has_rows = not isinstance(first, StoredModel)
    for other, name in zip(others, names, strict=True):
        are_swapped = (
            seem_swapped(first_name, name, is_one_enough=has_rows)
            or seem_swapped(first.model, other.model, is_one_enough=has_rows)
            or seem_swapped(first.source, other.source, is_one_enough=False)
        )
        remedy = f"Add {arg.baseline(name)}" if has_rows else "Store the baseline's result"
        demand(
            not are_swapped,
            f"The first model is the baseline, but the names suggest otherwise. {remedy} or, if "
            f"the order is meant, add {arg.baseline(first_name)}",
        )
