"""Fits a map under the study design: on all the rows, or without each fold in turn."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from calibcli.cases import EVENT, BinaryCases, Floats, Integers, Question
from calibcli.errors import InputError, Place
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import CLUSTER
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import to_cases
from calibcli.notes import counted
from calibcli.recalibration.score_maps import NoMapError, ScoreMap, fit_map
from calibcli.run.questions import as_binary
from calibcli.run.refusals import refuse_unfit_design, refuse_unscaled
from calibcli.settings import Method
from calibcli.stats.designs import design_of
from calibcli.stats.sorting import Counts


class Recipe(Struct, frozen=True, kw_only=True):
    method: Method
    bins: int
    horizon: float | None = None
    folds: int = 5
    seed: int = 0


class CrossFitted(NamedTuple):
    scores: Floats
    maps: list[ScoreMap]


def binary_cases(rows: Rows, options: ReadOptions, horizon: float | None) -> BinaryCases:
    (cases,) = to_cases([("", rows, options.score[0])], options)
    return as_binary(cases, Question(horizon=horizon))


def fit_on(training: BinaryCases, options: ReadOptions, recipe: Recipe) -> ScoreMap:
    refuse_unfit_design(training, options)
    return _fit(training, recipe, "")


def cross_fit(rows: Rows, options: ReadOptions, recipe: Recipe) -> CrossFitted:
    (column,) = options.score
    scores, scale, _ = rows.scores[column]
    assert scale is not None
    folds, done = _folds(rows, recipe), CrossFitted(np.empty(rows.size), [])
    for fold in range(recipe.folds):
        held_out = folds == fold
        training = binary_cases(rows.take(np.flatnonzero(~held_out)), options, recipe.horizon)
        done.maps.append(_fit(training, recipe, f" without fold {fold + 1}"))
        done.scores[held_out] = done.maps[-1].apply(scores[held_out], scale)
    return done


def _fit(training: BinaryCases, recipe: Recipe, where: str) -> ScoreMap:
    refuse_unscaled(training)
    design = design_of(training)
    try:
        if design.obstacle:
            raise NoMapError("no row is followed to the horizon")
        return fit_map(design.tally, method=recipe.method, bins=recipe.bins)
    except NoMapError as reason:
        problem = (
            f"no {recipe.method} map can be fitted{where}: {reason}. Try more rows or --method."
        )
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
        problem = f"{units} cannot fill {recipe.folds} folds. Lower --folds."
        raise InputError("no_fit", problem, Place(rows.source))
    order = np.random.default_rng(recipe.seed).permutation(len(outcomes))
    order = order[np.argsort(outcomes[order], kind="stable")]
    folds = np.empty(len(order), np.int64)
    folds[order] = np.arange(len(order)) % recipe.folds
    return folds if clusters is None else folds[clusters]
