"""New scores for a file, from a map that was not fitted on the rows it is applied to."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, UsageError, demand
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed
from calibcli.commands.recalibrate import score_maps
from calibcli.commands.recalibrate.effect import Effect, on_the_folds, own_auc
from calibcli.commands.recalibrate.fitting import (
    Given,
    Recipe,
    binary_cases,
    cross_fit,
    described,
    fit_on,
    one_set_message,
    threshold_among,
    unfitted_notes,
)
from calibcli.commands.recalibrate.score_maps import KnotMap, ScoreMap, TemperatureMap
from calibcli.inputs.columns.scores import Scores
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.kept_cells import Verbatim
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.rewriting import read_to_copy, shared_rows, with_flags, with_scores
from calibcli.inputs.roles import FOLLOW_UP, PREDICTED, WEIGHT
from calibcli.inputs.rows.incomplete import without
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import gaps_of
from calibcli.inputs.sources import Source
from calibcli.options.settings import Method
from calibcli.run.refusals import refuse_unfit_design, refuse_unscaled
from calibcli.stats.cases import BinaryCases, Floats

# Rounded probabilities may miss a sum of 1 by about this much.
_ROUNDED_SUM = 0.03


class Recalibrated(NamedTuple):
    """A rescored file. It has an `effect` if it has outcomes."""

    verbatim: Verbatim
    description: str
    effect: Effect | None
    notes: list[Note]
    # Fitted on all the training rows, if it was asked for.
    score_map: ScoreMap | None = None


def cross_fitted(
    source: Source, options: ReadOptions, recipe: Recipe, keep_map: bool
) -> Recalibrated:
    if options.count is not None:
        raise UsageError(
            f"{arg.count} needs {arg.fit}: rows that stand for many cannot be put in folds."
        )
    demand(options.imputation is None, one_set_message())
    rows = _usable(read_to_copy(source, options, needs_labels=True), options, all_are_fitted=True)
    everyone = binary_cases(rows, options, recipe.horizon)
    refuse_unscaled(everyone)
    refuse_unfit_design(everyone, options)
    new, maps, folds = cross_fit(rows, options, recipe)
    of_all = fit_on(everyone, options, recipe, Given.of(rows, options).scale)
    description = (
        f"{recipe.method}, cross-fitted over {recipe.folds} folds. On all rows: "
        f"{described(of_all, everyone)}"
    )
    flagging = of_all
    if isinstance(of_all, KnotMap) and recipe.threshold is not None:
        # The stored threshold is one of this map's steps, and those of the folds scatter around it.
        threshold = threshold_among(new, everyone, recipe.threshold)
        flagging = dataclasses.replace(of_all, threshold=threshold)
    done = _rescored(rows, new, maps, description, options, recipe.horizon, flagging, everyone)
    notes = [*done.notes, *unfitted_notes(everyone, recipe.method)]
    if done.effect and not options.classes:
        # A row of weight 0 gets a new score, but is no case.
        weights = rows.values(WEIGHT)
        is_case = slice(None) if weights is None else weights > 0
        after = replace(everyone, scores=new[is_case], scale="probability")
        auc = own_auc(done.effect, of_all, [everyone, after], folds[is_case])
        effect = done.effect._replace(auc=auc)
        done, notes = done._replace(effect=effect), [*notes, *on_the_folds(effect, maps)]
    if keep_map and of_all.threshold != flagging.threshold:
        message = (
            f"The saved map has other steps than the folds' maps, and meets {arg.threshold} "
            f"{of_all.target} from {of_all.threshold}."
        )
        notes.append(Note("saved_threshold", message))
    return done._replace(notes=notes, score_map=of_all)


def fitted_on(source: Source, train: Source, options: ReadOptions, recipe: Recipe) -> Recalibrated:
    same = train.files == source.files
    rows = _usable(read_to_copy(source, options, needs_labels=same), options)
    scores, scale, scale_notes, classes = Given.of(rows, options)
    if scale is None:
        raise InputError(scale_notes[0].code, scale_notes[0].message, Place(rows.source))
    train_rows = rows if same else read_to_copy(train, options, needs_labels=True)
    training = binary_cases(train_rows, options, recipe.horizon)
    score_map = fit_on(training, options, recipe, Given.of(train_rows, options).scale)
    _refuse_other_outcome(score_map, classes, None, rows.source)
    description = f"{recipe.method} fitted on {train.path}: {described(score_map, training)}"
    new = score_map.apply(scores, scale)
    done = _rescored(rows, new, [score_map], description, options, recipe.horizon, score_map)
    of_training = [*training.notes, *unfitted_notes(training, recipe.method)]
    unsaid = [note for note in of_training if note not in done.notes]
    notes = [*done.notes, *(Note(note.code, f"{train.path}: {note.message}") for note in unsaid)]
    notes += (overlap := _overlap_notes(shared_rows(rows, train_rows, options), rows.size, options))
    effect = done.effect and done.effect._replace(is_in_sample=bool(overlap))
    return done._replace(notes=notes, effect=effect)


def by_saved_map(
    source: Source, path: str, options: ReadOptions, horizon: float | None
) -> Recalibrated:
    score_map = score_maps.load(path)
    rows = _usable(read_to_copy(source, options, needs_labels=False), options)
    given = Given.of(rows, options)
    refuse_unsuited(score_map, given, options, horizon, rows.source)
    if given.scale is None:
        note = Note(
            "scale_from_map", f"The scores are read as {score_map.scale}, as the map's were."
        )
        rows = replace(
            rows, scores={options.score[0]: Scores(given.values, score_map.scale, (note,))}
        )
    if score_map.predicted and not options.predicted:
        message = (
            "The map is for confidences in a predicted class, and the scores are taken as such."
        )
        rows = replace(rows, notes=(*rows.notes, Note("map_of_confidences", message)))
    new = score_map.apply(given.values, score_map.scale)
    description = f"{score_map.method} from {path}: {score_map.description}"
    return _rescored(rows, new, [score_map], description, options, horizon, score_map)


def refuse_unsuited(
    score_map: ScoreMap, given: Given, options: ReadOptions, horizon: float | None, source: str
) -> None:
    _refuse_other_outcome(score_map, given.classes, horizon, source)
    if options.predicted and score_map.predicted is False:
        problem = (
            f"the map is for the risk of the event, but with {arg.predicted} these are confidences."
        )
        raise InputError("other_scale", problem, Place(source))
    stated = next(iter(options.baseline_survival), None)
    if score_map.scale == "cox" and stated != score_map.baseline_survival:
        problem = (
            f"the map needs {arg.scale('cox')} {arg.baseline_survival} "
            f"{score_map.baseline_survival}."
        )
        raise InputError("other_scale", problem, Place(source))
    if given.classes:
        return
    # Scores of no stated scale take the map's, where they could be on no other.
    scale, low, high = given.scale, np.nanmin(given.values), np.nanmax(given.values)
    could_be_percent = low >= 0 and high <= 100
    could_be_logs = high <= 0
    sole_reading = "percent" if could_be_percent else None if could_be_logs else "logit"
    if (scale or sole_reading) != score_map.scale:
        found = f"these are read as {scale}" if scale else f"these run from {low:.4g} to {high:.4g}"
        problem = (
            f"the map takes scores on the {score_map.scale} scale, but {found}. If they are on "
            f"that scale, say {arg.scale(score_map.scale)}; if not, fit a map on scores like them."
        )
        raise InputError("other_scale", problem, Place(source))


def _refuse_other_outcome(
    score_map: ScoreMap, classes: Sequence[str], horizon: float | None, source: str
) -> None:
    own = score_map.classes if isinstance(score_map, TemperatureMap) else []
    takes_any_length = isinstance(score_map, TemperatureMap) and score_map.uneven
    is_vector = classes and list(classes) == list(map(str, range(len(classes))))
    is_same = set(map(label_key, own)) == set(map(label_key, classes))
    if not (is_same or (takes_any_length and is_vector)):
        then, now = (
            f"the classes {listed(one, most=10)}" if one else "one score" for one in (own, classes)
        )
        problem = f"the map is for {then}, but was given {now}. Check {arg.classes}."
        raise InputError("bad_classes", problem, Place(source))
    if None not in (horizon, score_map.horizon) and horizon != score_map.horizon:
        problem = (
            f"the map is for risks by time {score_map.horizon:.15g}, not by {arg.horizon} "
            f"{horizon:.15g}. Fit one for each horizon."
        )
        raise InputError("other_horizon", problem, Place(source))


def _rescored(
    rows: Rows,
    new: Floats,
    maps: list[ScoreMap],
    description: str,
    options: ReadOptions,
    horizon: float | None,
    of_all: ScoreMap,
    before: BinaryCases | None = None,
) -> Recalibrated:
    model, given = options.models[0], Given.of(rows, options)
    notes = [*rows.notes, *given.notes]
    if options.classes:
        notes += _sum_notes(rows, model, new)
    else:
        notes += _certainty_notes(new, maps[0].method) + reversal_notes(maps)
    keys = zip(rows.keys_of(model), np.atleast_2d(new), strict=True)
    rescored = replace(rows, scores={key: Scores(own, "probability") for key, own in keys})
    before, after = (
        before or _labelled(rows, options, horizon),
        _labelled(rescored, options, horizon),
    )
    effect = None
    if before is not None and after is not None:
        effect = Effect.of(before, after, options)
        notes += effect.on_dropout()
        if (known := len(before.scores)) < rows.size and rows.counts is None:
            message = f"Before and after rest on the {counted(known, 'row')} that have an outcome."
            notes.append(Note("some_labels", message))
    verbatim = with_scores(rows, model, new, options.scale)
    assert rows.verbatim is not None
    if added := verbatim.names[len(rows.verbatim.columns) :]:
        message = (
            f"The old scores are kept, and the new probabilities are in {listed(added, most=3)}."
        )
        notes.append(Note("new_columns", message))
    elif (scale := next(iter(options.scale), given.scale or maps[0].scale)) != "probability":
        message = f"The new scores are probabilities, so read them without {arg.scale(scale)}."
        notes.append(Note("new_scale", message))
    if of_all.threshold is not None:
        verbatim = with_flags(verbatim, of_all.flags(new))
        # Unrounded, or it could seem to leave out the rows whose score it is.
        description += f"; flagged from {of_all.threshold} ({arg.threshold} {of_all.target})"
    return Recalibrated(verbatim, description, effect, notes, of_all)


def _usable(rows: Rows, options: ReadOptions, *, all_are_fitted: bool = False) -> Rows:
    """Less the rows that --drop-missing lets through but that cannot be given a score."""
    unscored = np.isnan(sum(own.values for own in rows.scores_of(options.models[0])))
    gaps = gaps_of([("", rows, options.models[0])]) if all_are_fitted else unscored
    if gaps is None or not gaps.any():
        return rows
    if gaps.all():
        raise InputError("no_rows", "every row has a missing value.", Place(rows.source))
    return without(rows, gaps)


def _labelled(rows: Rows, options: ReadOptions, horizon: float | None) -> BinaryCases | None:
    if rows.labels is None or rows.labels.max() < 0:
        return None
    if options.imputation or (options.predicted and rows.values(PREDICTED) is None):
        return None
    if options.follow_up is not None:
        times = rows.values(FOLLOW_UP)
        # New cases are not yet followed to the horizon, which is no fault of theirs.
        if times is None or horizon is None or not (times >= horizon).any():
            return None
    return binary_cases(rows, options, horizon)


def _overlap_notes(shared: int, size: int, options: ReadOptions) -> list[Note]:
    if not shared:
        return []
    extent = "the same rows" if shared == size else f"{shared:,} of the {size:,} rows"
    # Rows that stand for many cannot be cross-fitted.
    advice = f"Give {arg.fit} other rows" if options.count else f"Leave out {arg.fit} to cross-fit"
    message = (
        f"The map was fitted on {extent} that it corrects, so the gain is optimistic. {advice}."
    )
    return [Note("fitted_on_same_rows", message)]


def reversal_notes(maps: list[ScoreMap]) -> list[Note]:
    reversing = sum(score_map.reverses for score_map in maps)
    where = f" in {reversing} of the {len(maps)} folds" if len(maps) > 1 else ""
    message = (
        f"The fitted slope is negative{where}, which reverses the ranking. Check {arg.score} and "
        f"{arg.positive}; a map fitted with {arg.method('intercept')} keeps the order."
    )
    return [Note("ranking_reversed", message)] if reversing else []


def _sum_notes(rows: Rows, model: str, new: Floats) -> list[Note]:
    """Notes on the rows whose old probabilities do not add up to 1."""
    notes = []
    if (is_zero := ~new.any(axis=0)).any():
        message = (
            f"Every class has a probability of 0 on {counted(int(is_zero.sum()), 'row')}, first at "
            f"{rows.place_of(is_zero.argmax())}. There is nothing to rescale, so the zeros stay."
        )
        notes.append(Note("rows_of_zeros", message))
    total = sum(own.values for own in rows.scores_of(model))
    if (is_off := ~is_zero & (np.abs(total - 1) > _ROUNDED_SUM)).any():
        message = (
            f"The old probabilities do not add up to 1 on {counted(int(is_off.sum()), 'row')}, "
            f"first at {rows.place_of(is_off.argmax())}. They are also rescaled so that they do."
        )
        notes.append(Note("rescaled_to_one", message))
    return notes


def _certainty_notes(new: Floats, method: Method) -> list[Note]:
    certain = int(((new == 0) | (new == 1)).sum())
    cause = "such scores have no log-odds to adjust"
    remedy = f"A map fitted with {arg.method('isotonic')} or {arg.method('binning')} can move them"
    if method in ("isotonic", "binning"):
        cause = "the training rows near them are all of one class"
        remedy = f"A map fitted with {arg.method('platt')} keeps other scores from reaching 0 or 1"
    message = f"The new score is exactly 0 or 1 on {counted(certain, 'row')}: {cause}. {remedy}."
    return [Note("exact_zero_or_one", message)] if certain else []
