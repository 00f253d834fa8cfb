"""Rows that were read without fault, but cannot answer what is asked of them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import listed, quoted, suggestion
from calibcli.inputs.options import MADE_OF_THE_OUTCOME, ReadOptions
from calibcli.run.job import Job
from calibcli.run.results import Result
from calibcli.run.stored.result import StoredModel
from calibcli.stats.cases import BinaryCases, Cases

_OF_DOUBTFUL_SCORES = ("not_probabilities", "auc_below_half")
# With so many rows, groups do not follow the outcome by chance.
_BEYOND_CHANCE = 30


def refuse_unusable(cases: BinaryCases, job: Job) -> None:
    if job.command.needs_probabilities:
        refuse_unscaled(cases)
    refuse_unfit_design(cases, job.read_options)


def refuse_unscaled(cases: BinaryCases) -> None:
    if cases.scale is None:
        absent = Note(
            "no_confidence", f"the answers have no confidence. Name one with {arg.score}."
        )
        note = next((note for note in cases.notes if note.code == "not_probabilities"), absent)
        problem = note.message + _other_scores(cases.other_scores)
        raise InputError(note.code, problem, Place(cases.source))


def naming_other_scores(result: Result, cases: Cases | None) -> Result:
    """Names other columns that may be meant, if the scores rank backwards or have no scale."""
    if result.by is not None or cases is None or cases.classes:
        return result
    notes = (
        Note(note.code, note.message + _other_scores(cases.other_scores))
        if note.code in _OF_DOUBTFUL_SCORES
        else note
        for note in result.notes
    )
    return replace(result, notes=tuple(notes))


def _other_scores(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f" If {quoted(names[0])} holds the risks, use {arg.score(names[0])}."
    return f" The file also has {listed(names)}, which {arg.score} could name." if names else ""


def reference_among(groups: Sequence[Result], overall: Result, job: Job) -> int:
    """The position of the group that --against names. There must be another to set against it."""
    names, wanted = [str(one.group) for one in groups], str(job.settings.against).strip()
    if wanted in names and len(names) > 1:
        return names.index(wanted)
    problem = f"has only the group {quoted(wanted)}, so none can be set against it."
    if wanted not in names:
        hint = suggestion(wanted, names) or f" There are {listed(names, most=12)}."
        problem = f"has no group {quoted(wanted)}, which {arg.against} names.{hint}"
    raise InputError("bad_against", problem, Place(overall.source), job.read_options.by[0])


def refuse_unlike_scales(models: Sequence[Cases], baseline: StoredModel | None, job: Job) -> None:
    """One --scale, or one number as the threshold, must not mean two things in a comparison."""
    stated = job.read_options.scale
    models = [one for one in models if one.has_scores]
    fitting = [one for one in models if 0 <= one.scores[0].min() <= one.scores[0].max() <= 1]
    is_shared = stated in (("logit",), ("percent",)) and not job.read_options.takes_any_labels
    if is_shared and 0 < len(fitting) < len(models):
        each = [("--scale", "probability" if one in fitting else stated[0]) for one in models]
        problem = (
            f"{quoted(fitting[0].model)} lies within 0 to 1, unlike another model, so the scales "
            "may differ."
        )
        remedy = Remedy("To give one for each model", each, [("--scale",)])
        raise InputError("mixed_scales", problem, Place(fitting[0].source), None, [remedy])
    by_kind = {one.scale is not None: one.model for one in models}
    if baseline is not None:
        by_kind[baseline.has_scale] = baseline.model
    numbers = [one for one in job.settings.repeated["threshold"] if isinstance(one, float)]
    if numbers and len(by_kind) > 1:
        problem = (
            f"{arg.threshold} {numbers[0]:.15g} is a probability for {quoted(by_kind[True])}, but "
            f"the scores of {quoted(by_kind[False])} are not probabilities. Say what they are "
            f"with one {arg.scale} for each model, or give a target that needs none, such as "
            f"{arg.threshold('fpr=5%')}."
        )
        raise InputError("mixed_scales", problem, Place(models[-1].source))


def refuse_unlike_sets(models: Sequence[BinaryCases]) -> None:
    for cases in models:
        if cases.sampling.imputation is None:
            return
        sizes = np.bincount(cases.sampling.imputation, cases.sampling.count).astype(int)
        if len(sizes) == 1:
            problem = (
                f"{arg.imputation} finds one data set, which cannot show what imputing adds to "
                "the errors."
            )
        elif sizes.min() < sizes.max():
            problem = (
                f"the imputed data sets have from {sizes.min():,} to {sizes.max():,} rows, but "
                "each must hold the same cases. If one is the incomplete original, as mice's 0 "
                f"is, leave it out with {arg.where}."
            )
        elif cases.sets != models[0].sets:
            problem = f"has {cases.sets} imputations, but {models[0].model} has {models[0].sets}."
        else:
            continue
        raise InputError("bad_imputation", problem, Place(cases.source))


def refuse_unfit_design(cases: BinaryCases, read_options: ReadOptions) -> None:
    clusters, times = cases.sampling.cluster, cases.sampling.follow_up
    place, horizon = Place(cases.source), cases.question.horizon
    if clusters is not None and clusters.min() == clusters.max():
        problem = (
            "has a single value, and one cluster gives no interval. Name the column that tells "
            "independent units apart, such as patients or days."
        )
        raise InputError("single_cluster", problem, place, read_options.cluster)
    if (drawn := cases.stratum_units) is not None and np.sum(drawn == 1) > drawn.sum() / 2:
        problem = (
            "leaves most clusters or rows alone in their stratum, so the errors cannot be "
            "estimated. Name the column of the strata that they were drawn within, or join strata."
        )
        raise InputError("bad_stratum", problem, place, read_options.stratum)
    if _are_groups_of_the_outcome(cases):
        problem = MADE_OF_THE_OUTCOME.format(option=arg.censoring_by) + "."
        raise InputError("bad_censoring_by", problem, place, read_options.censoring_by)
    if times is not None and horizon is not None and times.max() < horizon:
        problem = (
            f"the longest follow-up is {times.max():.15g}, so the risk by {arg.horizon} "
            f"{horizon:.15g} is unknown. Check that both are in the same unit of time."
        )
        raise InputError("horizon_past_follow_up", problem, place, read_options.follow_up)


def _are_groups_of_the_outcome(cases: BinaryCases) -> bool:
    """Whether the groups of --censoring-by have one label each, or times that never overlap."""
    groups, times = cases.sampling.censoring_by, cases.sampling.follow_up
    if groups is None or times is None or len(groups) < _BEYOND_CHANCE:
        return False
    present = np.unique(groups)
    is_of_label = not np.intersect1d(groups[cases.labels], groups[~cases.labels]).size
    is_of_time = np.count_nonzero(np.diff(groups[times.argsort()])) < len(present)
    return len(present) > 1 and ((is_of_label and bool(cases.labels.any())) or bool(is_of_time))
