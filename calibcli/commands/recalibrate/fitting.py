"""Fits a map under the study design: on all the rows, or without each fold in turn."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, blaming, demand
from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.commands.recalibrate.errors import NoMapError
from calibcli.commands.recalibrate.options import BINS, FOLDS, METHOD
from calibcli.commands.recalibrate.score_maps import ScoreMap, TemperatureMap, fit_map
from calibcli.commands.recalibrate.temperature import (
    best_temperature,
    can_move,
    influence_on_temperature,
    logits_of,
)
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import CLUSTER
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import to_cases
from calibcli.metrics.regression import coefficients_of_the_line, logistic_calibration
from calibcli.metrics.thresholds import THRESHOLD, Threshold, find_cut
from calibcli.options.settings import ALPHA, HORIZON, SEED, Method, Scale
from calibcli.run.phrasing import brief, joined
from calibcli.run.questions import as_binary
from calibcli.run.refusals import refuse_unfit_design, refuse_unscaled
from calibcli.stats.cases import EVENT, TOP, BinaryCases, Cases, Floats, Integers, Question
from calibcli.stats.designs import design_of
from calibcli.stats.influence import ByRow, Statistic
from calibcli.stats.scales import to_log_odds
from calibcli.stats.sorting import Counts


class Recipe(Struct, frozen=True, kw_only=True):
    method: Method
    bins: int
    horizon: float | None
    folds: int
    seed: int
    threshold: Threshold

    @classmethod
    def read(cls, given: Mapping[str, Any], *, has_classes: bool) -> "Recipe":
        chosen = {
            one.name: one.read(given.get(one.name)) for one in (METHOD, BINS, FOLDS, SEED, HORIZON)
        }
        chosen["method"] = chosen["method"] or ("temperature" if has_classes else "platt")
        demand(
            (chosen["method"] == "temperature") == has_classes,
            f"{arg.method('temperature')} is for {arg.classes}, and the other methods for one "
            "score",
        )
        thresholds = THRESHOLD.read(given.get(THRESHOLD.name))
        demand(len(thresholds) < 2, f"A map stores one {arg.threshold}")
        return cls(**chosen, threshold=next(iter(thresholds), None))


class Given(NamedTuple):
    """A model's scores as a map takes them; with `classes`, a row of logits for each."""

    values: Floats
    scale: Scale | None
    notes: tuple[Note, ...]
    classes: Sequence[str]

    @classmethod
    def of(cls, rows: Rows, options: ReadOptions) -> "Given":
        model = options.models[0]
        first, *others = each = rows.scores_of(model)
        values = first.values
        if others:
            values = logits_of([one.values for one in each], rows.logits_of(model))
        notes = tuple(note for one in each for note in one.notes)
        return cls(values, first.scale, notes, list(rows.classes.get(model, ())))


def binary_cases(rows: Rows, options: ReadOptions, horizon: float | None) -> BinaryCases:
    (cases,) = to_cases([("", rows, options.models[0])], options)
    return to_correct(cases, horizon)


def to_correct(cases: Cases, horizon: float | None) -> BinaryCases:
    """The risk of the event, or else the confidence in the answer."""
    is_of_answers = cases.classes or cases.predicted is not None
    return as_binary(cases, Question(TOP if is_of_answers else None, horizon))


def fit_on(
    training: BinaryCases, options: ReadOptions, recipe: Recipe, scale: Scale | None
) -> ScoreMap:
    """Fits a map. `scale` is that of the scores as they were given."""
    demand(options.imputation is None, one_set_message())
    refuse_unfit_design(training, options)
    score_map, design = _fit(training, recipe, ""), design_of(training)
    assert training.scale is not None
    facts, threshold = design.facts(), None
    if recipe.threshold is not None:
        new = score_map.apply(_taken_by_a_map(training), training.scale)
        threshold = threshold_among(new, training, recipe.threshold)
    if isinstance(score_map, TemperatureMap) and any(
        note.code == "uneven_vectors" for note in training.notes
    ):
        score_map = dataclasses.replace(score_map, uneven=True)
    return dataclasses.replace(
        score_map,
        scale=scale or training.scale,
        rows=int(facts.value("n") or 0),
        events=int(facts.value("positives") or 0),
        horizon=recipe.horizon,
        baseline_survival=next(iter(options.baseline_survival), None),
        predicted=None if options.classes else bool(options.predicted),
        threshold=threshold,
        target=None if threshold is None else str(recipe.threshold),
    )


def described(score_map: ScoreMap, training: BinaryCases) -> str:
    """The map in words, with the interval of each coefficient."""
    design, answers = design_of(training), training.answers
    statistics: dict[str, Statistic] = {}
    if isinstance(score_map, TemperatureMap) and answers is not None:
        given = _taken_by_a_map(training), answers.truth, design.mass, score_map.temperature
        influence = ByRow(influence_on_temperature(*given))
        statistics = {"temperature": Statistic(score_map.temperature, influence, "ratio")}
    elif score_map.method == "platt":
        # Not called intercept, as the table's intercept is that of a line of slope 1.
        line = coefficients_of_the_line(design.tally)
        statistics = {"a =": line["intercept"], "b =": line["slope"]} if line else {}
    elif score_map.method == "intercept":
        statistics = {"intercept": logistic_calibration(design.tally).statistics()["cal_intercept"]}
    estimates = {name: design.estimate(one) for name, one in statistics.items()}
    parts = [
        f"{name} {brief(one.value, one.interval and one.interval(ALPHA.default), '95% CI ')}"
        for name, one in estimates.items()
    ]
    if "b =" in estimates:
        return f"new log-odds = a + b * old log-odds, with {joined(parts)}"
    return joined(parts) if parts else score_map.description


def _taken_by_a_map(training: BinaryCases) -> Floats:
    """The training scores in the form of `Given.values`."""
    if training.answers and training.answers.scores:
        return logits_of(training.answers.scores, training.logits)
    return training.scores


def threshold_among(new: Floats, training: BinaryCases, wanted: Threshold) -> float:
    """The threshold at which the `new` scores, or for classes their highest, meet `wanted`."""
    highest = np.atleast_2d(new).max(axis=0)
    tally = design_of(replace(training, scores=highest, scale="probability")).tally
    with blaming(training.source):
        cut = find_cut(tally, wanted)
    if isinstance(cut, Note) or cut.threshold > 1:
        problem = f"no new score meets {arg.threshold} {wanted}, so none can be stored."
        raise InputError("bad_threshold", problem, Place(training.source))
    return cut.threshold


def unfitted_notes(training: BinaryCases, method: Method) -> list[Note]:
    """Counts the rows that take no part in the fit, since no map of this kind can move them."""
    answers = training.answers
    if method in ("isotonic", "binning") or training.scale is None:
        return []
    if method == "temperature" and answers is not None:
        is_fixed = ~can_move(_taken_by_a_map(training), answers.truth)
        cause = "the true class has a probability of 0, which no temperature can move"
    else:
        is_fixed = np.isinf(to_log_odds(training.scores, training.scale))
        cause = "the score is exactly 0 or 1, which has no log-odds"
    counts = training.sampling.count
    size = int(is_fixed.sum() if counts is None else counts[is_fixed].sum())
    message = f"The fit leaves out {counted(size, 'row')} on which {cause}."
    return [Note("rows_not_fitted", message)] if size else []


def cross_fit(
    rows: Rows, options: ReadOptions, recipe: Recipe
) -> tuple[Floats, list[ScoreMap], Integers]:
    """The new scores, the map of each fold, and the fold of each row."""
    scores, scale, *_ = Given.of(rows, options)
    assert scale is not None
    folds, new = _folds(rows, recipe), np.empty_like(scores)

    def corrected(fold: int) -> ScoreMap:
        held_out = folds == fold
        training = binary_cases(rows.take(np.flatnonzero(~held_out)), options, recipe.horizon)
        score_map = _fit(training, recipe, f" without fold {fold + 1}")
        new[..., held_out] = score_map.apply(scores[..., held_out], scale)
        return score_map

    # With classes, each fold copies a whole matrix.
    each = map if options.classes else thread_map
    maps = list(each(corrected, range(recipe.folds)))
    return new, maps, folds


def _fit(training: BinaryCases, recipe: Recipe, where: str) -> ScoreMap:
    refuse_unscaled(training)
    design, answers = design_of(training), training.answers
    try:
        if design.obstacle:
            raise NoMapError("no row is followed to the horizon", f"Try an earlier {arg.horizon}")
        if recipe.method != "temperature" or answers is None:
            return fit_map(design.tally, method=recipe.method, bins=recipe.bins)
        temperature = best_temperature(_taken_by_a_map(training), answers.truth, design.mass)
        return TemperatureMap(recipe.method, "probability", list(answers.classes), temperature)
    except NoMapError as error:
        problem = f"no {recipe.method} map can be fitted{where}: {error.reason}. {error.advice}."
        raise InputError("no_fit", problem, Place(training.source)) from None


def _folds(rows: Rows, recipe: Recipe) -> Integers:
    """Shuffled, then dealt out by event rate so that every fold has its share of events.

    A cluster is dealt whole, or its rows would help to fit the map that corrects them.
    """
    assert rows.labels is not None
    clusters = rows.values(CLUSTER)
    outcomes: Counts = rows.labels
    if clusters is not None:
        clusters = np.unique(clusters, return_inverse=True)[1]
        outcomes = np.bincount(clusters, rows.labels == EVENT) / np.bincount(clusters)
    if len(outcomes) < recipe.folds:
        units = counted(len(outcomes), "row" if clusters is None else "cluster")
        problem = f"{units} cannot fill {recipe.folds} folds. Lower {arg.folds}."
        raise InputError("no_fit", problem, Place(rows.source))
    order = np.random.default_rng(recipe.seed).permutation(len(outcomes))
    order = order[np.argsort(outcomes[order], kind="stable")]
    folds = np.empty(len(order), np.int64)
    folds[order] = np.arange(len(order)) % recipe.folds
    return folds if clusters is None else folds[clusters]


def one_set_message() -> str:
    return (
        f"A map is fitted to one data set. Choose it with {arg.where}, in place of {arg.imputation}"
    )
