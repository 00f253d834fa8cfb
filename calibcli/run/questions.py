"""Reduces cases to rows of yes or no: for the event, for each class, and for the top class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.base.text import counted, quoted
from calibcli.stats.cases import (
    COMPETING,
    EVENT,
    TOP,
    UNKNOWN,
    BinaryCases,
    Cases,
    ClassPredictions,
    Question,
)
from calibcli.stats.scales import complement


def questions_of(models: Sequence[Cases]) -> list[Question]:
    """The questions of the first model, which all the others must be able to answer."""
    each = [list(map(Question, _classes_of(cases))) for cases in models]
    for cases, own in zip(models, each, strict=True):
        if lacking := [one for questions in each for one in questions if one not in own]:
            problem = f"it has no scores for the class {quoted(str(lacking[0].outcome_class))}."
            raise InputError("classes_differ", problem, Place(cases.source))
    is_graded, has_scores = models[0].is_graded, any(cases.has_scores for cases in models)
    return [Question(one.outcome_class, None, is_graded, has_scores) for one in each[0]]


def _classes_of(cases: Cases) -> list[str | None]:
    if not cases.classes:
        return [TOP if cases.is_graded else None]
    return [TOP] if cases.predicted is not None else [*cases.classes, TOP]


def as_binary(cases: Cases, question: Question) -> BinaryCases:
    if not cases.has_rows:
        return BinaryCases.like(
            cases, question=question, labels=np.empty(0, bool), scores=np.empty(0)
        )
    if cases.is_graded:
        graded = {"labels": cases.outcomes == EVENT, "has_scores": cases.has_scores}
        return BinaryCases.like(cases, question=question, scores=cases.scores[0], **graded)
    if question.is_one_class:
        index = cases.classes.index(question.outcome_class)
        labels = cases.outcomes == index
        return BinaryCases.like(cases, question=question, labels=labels, scores=cases.scores[index])
    if cases.classes or question.outcome_class == TOP:
        return _top_class(cases, question)
    (scores,) = cases.scores
    if cases.predicted is not None:
        scores = np.where(cases.predicted == EVENT, scores, complement(scores))
    competing = None if cases.sampling.follow_up is None else cases.outcomes == COMPETING
    known = cases.outcomes != UNKNOWN if cases.outcomes.min() == UNKNOWN else None
    own: dict[str, Any] = {
        "labels": cases.outcomes == EVENT,
        "competing": competing,
        "known": known,
    }
    if cases.predicted is not None:
        own["answers"] = ClassPredictions(
            ("non-event", "event"), cases.outcomes, cases.predicted, ()
        )
    return BinaryCases.like(cases, question=question, scores=scores, **own)


def _top_class(cases: Cases, question: Question) -> BinaryCases:
    """Was the most probable class right, at that confidence?"""
    predicted, confidence, notes = cases.predicted, cases.scores[0].copy(), cases.notes
    if predicted is None:
        predicted, tied = np.zeros(len(confidence), np.int64), np.zeros(len(confidence), bool)
        for index, values in enumerate(cases.scores[1:], start=1):
            is_higher = values > confidence
            tied = (tied | (values == confidence)) & ~is_higher
            predicted[is_higher], confidence[is_higher] = index, values[is_higher]
        if tied.any():
            message = (
                f"On {counted(int(tied.sum()), 'row')} the highest probability is tied, and the "
                "class that comes first counts as the predicted one."
            )
            notes += (Note("tied_classes", message),)
    is_right = predicted == cases.outcomes
    answers = ClassPredictions(
        cases.classes, cases.outcomes, predicted, cases.scores if cases.predicted is None else ()
    )
    own = {"labels": is_right, "scores": confidence, "notes": notes, "answers": answers}
    return BinaryCases.like(cases, question=question, **own)
