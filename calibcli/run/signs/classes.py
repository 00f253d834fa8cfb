"""Doubts about classes and graded answers: filled gaps, and columns that were mixed up."""

from collections.abc import Iterator, Sequence

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.columns.fillers import is_a_placeholder, may_be_a_filler
from calibcli.inputs.columns.spellings import is_missing, label_key
from calibcli.run.job import Job
from calibcli.stats.cases import EVENT, OVERALL, Cases, Floats, Integers, Mask

# Fewer rows may show a pattern by chance.
_TELLING = 30
# Enough cells to show what is true of a large share of the rows.
_MOST_CELLS = 2_000_000
# In standard errors.
_CLEARLY = 3
# As a correlation between the grades of two models.
_OPPOSED = 0.2
# A sum of probabilities that no rounding explains.
_OVER_ONE = 1.1
# Of the rows of a class.
_MOSTLY = 2 / 3
# What stands for a class that could not be had, beside the fillers of any column.
_NO_CLASS = ("-1", "error")


def on_the_classes(cases: Cases, job: Job) -> Iterator[Note]:
    if cases.predicted is None:
        yield from _on_the_columns(cases, job)
        yield from _on_a_class_named_as_a_gap(cases)
    else:
        yield from _on_a_filler_class(cases)
        if cases.classes:
            yield from _on_swapped_answers(cases, cases.predicted)
        yield from _on_sorted_answers(cases.outcomes, cases.predicted)
        yield from on_answers_of_no_confidence(cases.scores[0], cases.outcomes == cases.predicted)


def _on_a_class_named_as_a_gap(cases: Cases) -> Iterator[Note]:
    for code, name in enumerate(cases.classes if cases.dropped[OVERALL] else ()):
        if is_missing(name) and not (cases.outcomes == code).any():
            message = (
                f"The class {quoted(name)} has scores, but as a label that means no value, so any "
                "such rows were left out. Give the class another name."
            )
            yield Note("outcome_lost", message)


def _on_swapped_answers(cases: Cases, answers: Integers) -> Iterator[Note]:
    """A stale map of names does that. Classes that are merely hard to tell apart split evenly."""
    size, labels = len(cases.classes), cases.outcomes.astype(np.int64)
    pairs, counts = np.unique((labels * size + answers)[labels != answers], return_counts=True)
    is_usual = counts >= np.maximum(_TELLING, _MOSTLY * np.bincount(labels)[pairs // size])
    usual = {divmod(pair, size) for pair in pairs[is_usual].tolist()}
    if swapped := next((pair for pair in sorted(usual) if pair[::-1] in usual), None):
        names = " and ".join(quoted(cases.classes[code]) for code in swapped)
        message = f"The classes {names} are mostly taken for each other. Are their names swapped?"
        yield Note("baseline_reversed", message)


def _on_a_filler_class(cases: Cases) -> Iterator[Note]:
    """A filler in both the label and the prediction counts as a right answer."""
    keys = [label_key(name) for name in cases.classes]
    for code, (name, key) in enumerate(zip(cases.classes, keys, strict=True)):
        if key in _NO_CLASS or is_a_placeholder(key) or may_be_a_filler(key, keys):
            is_label = cases.outcomes == code
            if is_label.sum() >= _TELLING and np.array_equal(is_label, cases.predicted == code):
                message = (
                    f"The class {quoted(name)} is predicted just where it is the label, as if gaps "
                    f"in both were filled with it. If so, add {arg.missing(name)}."
                )
                yield Note("doubtful_label", message)


def _on_sorted_answers(labels: Integers, answers: Integers) -> Iterator[Note]:
    """In a file that is sorted by its labels, a model's errors break up the runs of its answers."""
    runs = [1 + np.count_nonzero(np.diff(one)) for one in (labels, answers)]
    if min(runs) < 3 or len(labels) < _TELLING * max(runs) or np.array_equal(labels, answers):
        return
    if runs == [len(np.unique(one)) for one in (labels, answers)]:
        message = (
            "The labels are in sorted order, and so are the answers, errors included. If each "
            "column was sorted by itself, its rows no longer belong together."
        )
        yield Note("doubtful_label", message)


def on_answers_of_no_confidence(confidence: Floats, is_right: Mask) -> Iterator[Note]:
    """Zeros that fill a row's label, answer and confidence make a right answer."""
    is_filled = confidence == 0
    if _are_many(is_filled) and is_right[is_filled].all():
        message = (
            "Many answers have a confidence of 0, and all of those are right, as if gaps "
            "were filled with zeros. Leave those cells blank."
        )
        yield Note("score_is_a_code", message)


def on_opposite_grades(cases: Cases, first: Cases, job: Job) -> Iterator[Note]:
    """What is hard for one model is seldom easy for another, unless one column marks the errors."""
    is_paired = job.command.compares and not job.settings.unpaired and cases is not first
    if not (is_paired and cases.is_graded and len(cases.outcomes) == len(first.outcomes)):
        return
    own, its = (one.one_by_one(_MOST_CELLS).outcomes == EVENT for one in (cases, first))
    if len(own) < _TELLING or not (own.std() and its.std()):
        return
    if np.corrcoef(own, its)[0, 1] < -max(_OPPOSED, _CLEARLY / np.sqrt(len(own))):
        message = (
            f"It is right on {own[~its].mean():.0%} of the questions that {quoted(first.model)} "
            f"gets wrong, and on only {own[its].mean():.0%} of the others. Check that "
            f"{arg.correct} is true for a right answer in both."
        )
        yield Note("outcome_reversed", message)


def _are_many(is_odd: Mask) -> bool:
    rows = int(np.count_nonzero(is_odd))
    return rows >= _TELLING and is_much(rows, of=len(is_odd))


def _on_the_columns(cases: Cases, job: Job) -> Iterator[Note]:
    """Notes gaps filled with zeros, a copy of the label, and in a comparison swapped columns."""
    step = 1 + len(cases.outcomes) * len(cases.classes) // _MOST_CELLS
    scores, outcomes = np.array([one[::step] for one in cases.scores]), cases.outcomes[::step]
    if is_much(int(np.count_nonzero(~scores.any(axis=0))), of=len(outcomes)):
        message = "Many rows score 0 for every class, so they give no answer. Score those rows."
        yield Note("score_is_a_code", message)
    elif _are_many(is_tied := (scores == scores[0]).all(axis=0)) and not np.ptp(outcomes[is_tied]):
        message = (
            "Many rows have the same score for every class, and they all have one label, as if "
            "gaps in both were filled with zeros. Leave those cells blank."
        )
        yield Note("score_is_a_code", message)
    yield from _on_an_indicator(scores, outcomes, cases.classes)
    for code, name in enumerate(cases.classes if job.command.compares else ()):
        own, others = scores[code, outcomes == code], scores[code, outcomes != code]
        if min(len(own), len(others)) < _TELLING:
            continue
        error = scores[code].std() * np.sqrt(1 / len(own) + 1 / len(others))
        if others.mean() - own.mean() > _CLEARLY * error > 0:
            message = (
                f"Rows of class {quoted(name)} get a lower probability for it than the other rows "
                "do. The columns of the classes may have been swapped."
            )
            yield Note("baseline_reversed", message)
            return


def _on_an_indicator(scores: Floats, outcomes: Integers, classes: Sequence[str]) -> Iterator[Note]:
    is_a_copy = (scores == (outcomes == np.arange(len(scores))[:, None])).all(axis=1)
    is_a_copy &= np.bincount(outcomes, minlength=len(scores)) >= _TELLING
    # A model that is sure of one class leaves the others nothing on its rows.
    if is_a_copy.any() and np.median(scores.sum(axis=0)[is_a_copy[outcomes]]) > _OVER_ONE:
        message = (
            f"The score of class {quoted(classes[is_a_copy.argmax()])} is 1 just where that "
            "is the label, and 0 elsewhere. Check that it is not the label's own indicator."
        )
        yield Note("doubtful_label", message)
