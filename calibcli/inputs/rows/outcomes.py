"""Matches labels to scores: one for the event, one for each class, or a confidence."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed, quoted
from calibcli.inputs.columns.labels import event_among
from calibcli.inputs.columns.numbers import as_missing
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import CORRECT, LABEL, PREDICTED, Role
from calibcli.inputs.rows import leaks
from calibcli.inputs.rows.choices import refuse_absent_choice
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.sanity import label_notes, scale_doubts, score_notes
from calibcli.stats.cases import EVENT, UNKNOWN, Cases, Floats, Integers, Mask
from calibcli.stats.scales import miss_a_sum_of_one, to_probability

_IGNORES_COMPETING = Note(
    "risk_ignores_competing",
    "One minus survival is the risk if no competing event occurred, so it is too high where they "
    "do, unless the model is Fine and Gray's. Give the cumulative incidence as the score.",
)


class _Classes(NamedTuple):
    """A column of classes: those that occur, and each row's index into them."""

    name: str
    values: list[str]
    codes: Integers
    spellings: Mapping[str, str]

    def within(self, others: list[str]) -> Integers:
        """Each row's index into `others`, or -1."""
        index = {value: position for position, value in enumerate(others)}
        return np.array([index.get(value, -1) for value in self.values])[self.codes]


def outcomes_and_scores(rows: Rows, model: str, options: ReadOptions) -> Cases:
    """Makes cases of `rows`, which are complete and hold only this model's labels."""
    if options.classes:
        return _each_class(rows, model)
    if options.predicted:
        return _with_confidence(rows, model, options)
    if (grades := rows.values(CORRECT)) is not None:
        return _graded(rows, model, grades, options)
    outcomes = np.full(rows.size, UNKNOWN, np.int8) if rows.labels is None else rows.labels
    scores, scale, scale_notes = rows.scores[model]
    label = rows.name_in_file(options.serving(model, LABEL) or "")
    predicted = None if options.follow_up else rows.could_be.get(PREDICTED, ())
    notes = (
        *scale_notes,
        *label_notes(outcomes, label, options),
        *([_IGNORES_COMPETING] if scale in ("cox", "survival") and options.competing else []),
        *score_notes(scores, scale, rows.name_in_file(model), predicted),
    )
    known = slice(None) if outcomes.min() != UNKNOWN else outcomes != UNKNOWN
    notes += (
        *leaks.of_one_score(
            outcomes[known] == EVENT, scores[known], label, rows.could_be.get(LABEL, ())
        ),
    )
    return Cases(
        model=model,
        source=rows.source,
        outcomes=outcomes,
        scores=[scores],
        scale=scale,
        notes=notes,
    )


def _graded(rows: Rows, model: str, grades: Integers, options: ReadOptions) -> Cases:
    cases = Cases(
        model=model,
        source=rows.source,
        outcomes=grades,
        scores=[np.zeros(rows.size)],
        scale=None,
        is_graded=True,
        has_scores=False,
    )
    if model not in rows.scores:
        return cases
    scores, scale, notes = rows.scores[model]
    name = rows.name_in_file(model)
    if np.array_equal(scores, grades):
        message = f"Column {quoted(name)} repeats the grades, so it is taken for no confidence."
        return replace(cases, notes=(Note("no_confidence", message),))
    graded_by = rows.name_in_file(options.serving(model, CORRECT) or "")
    notes += (
        *score_notes(scores, scale, name, None),
        *leaks.of_one_score(grades == EVENT, scores, graded_by, rivals=()),
    )
    return replace(cases, scores=[scores], scale=scale, notes=notes, has_scores=True)


def _classes(rows: Rows, role: Role) -> _Classes:
    name, own = next((c.name, own) for c, own in rows.columns.items() if c.role == role)
    assert own.texts is not None
    occurs = np.bincount(own.values) > 0
    values = [own.texts[int(code)].as_py().decode() for code in np.flatnonzero(occurs)]
    return _Classes(
        rows.name_in_file(name), values, (occurs.cumsum() - 1)[own.values], own.spellings
    )


def _each_class(rows: Rows, model: str) -> Cases:
    outcomes, labels = list(rows.classes[model]), _classes(rows, LABEL)
    truth = labels.within([label_key(outcome) for outcome in outcomes])
    if truth.min() < 0:
        raise _unscored_label(rows, labels, truth < 0, outcomes)
    refuse_absent_choice(rows, model, truth, labels.name)
    members = rows.scores_of(model)
    columns = [member.values for member in members]
    notes = _sum_notes(rows, model, columns, np.bincount(truth, minlength=len(outcomes)) > 0)
    notes += _leak_notes(rows, labels.name, truth, columns)
    return Cases(
        model=model,
        source=rows.source,
        outcomes=truth,
        scores=columns,
        scale="probability",
        classes=outcomes,
        logits=rows.logits_of(model),
        notes=(*notes, *(note for member in members for note in member.notes)),
    )


def _leak_notes(rows: Rows, label: str, truth: Integers, columns: list[Floats]) -> list[Note]:
    chance = np.empty(rows.size)
    for code, scores in enumerate(columns):
        np.copyto(chance, scores, where=truth == code)
    # Ties count as right, but scores that are all alike are no answer.
    are_alike = all(np.array_equal(scores, chance) for scores in columns)
    if are_alike or any((scores > chance).any() for scores in columns):
        return []
    return leaks.of_answers(chance, label, rows.could_be.get(LABEL, ()))


def _unscored_label(rows: Rows, labels: _Classes, bad: Mask, outcomes: list[str]) -> InputError:
    row = bad.argmax()
    strays = [labels.values[code] for code in np.unique(labels.codes[bad])]
    problem = (
        f"found {quoted(labels.values[labels.codes[row]])}, which has no score. The classes of the "
        f"scores are {listed(outcomes, most=10)}, and the labels must be spelt the same."
    )
    if all(value.isdecimal() for value in labels.values) and not outcomes[0].isdecimal():
        problem += (
            " If the labels are codes, only you know which class each means: write them as the "
            "classes, or end the columns' names in the codes, as in p_0."
        )
    # Labels that count from 1 against a vector that counts from 0 are no gaps.
    is_code = len(strays) == 1 and len(labels.values) > len(outcomes)
    remedies = [as_missing(strays[0])] if is_code else []
    return InputError("bad_label", problem, rows.place_of(row), labels.name, remedies)


def _sum_notes(rows: Rows, model: str, columns: list[Floats], occurs: Mask) -> list[Note]:
    """Refuses a pattern that caught a column which is no class, such as p_max."""

    def misses_one(chosen: Mask) -> Mask:
        return miss_a_sum_of_one([columns[index] for index in np.flatnonzero(chosen)])

    off = misses_one(np.ones_like(occurs))
    if not off.any():
        return []
    if not occurs.all() and misses_one(occurs).mean() < off.mean() / 2:
        strays = [
            name for name, on in zip(rows.classes[model].values(), occurs, strict=True) if not on
        ]
        problem = (
            f"also takes in {listed(strays)}, which no label names and without which the "
            "probabilities add up to 1. Narrow the pattern, or rename what is no class."
        )
        raise InputError("bad_classes", problem, Place(rows.source), model)
    message = (
        f"The probabilities of {quoted(model)} do not add up to 1 on "
        f"{counted(int(off.sum()), 'row')}, first at {rows.place_of(off.argmax())}. There the "
        "model's log loss and Brier score are undefined; the other metrics take them as they are."
    )
    return [Note("classes_do_not_sum", message)]


def _with_confidence(rows: Rows, model: str, options: ReadOptions) -> Cases:
    scores, scale, notes = rows.scores[model]
    if scale is None:
        raise InputError(notes[0].code, notes[0].message, Place(rows.source))
    notes += (*scale_doubts(scores, scale, rows.name_in_file(model)),)
    labels, predicted = _classes(rows, LABEL), _classes(rows, PREDICTED)
    confidence, classes = to_probability(scores, scale), {*labels.values, *predicted.values}
    names = list(dict.fromkeys([*labels.values, *predicted.values]))
    spelt = {**predicted.spellings, **labels.spellings}
    if len(classes) > 2:
        _refuse_other_classes(rows, labels, predicted, options)
        outcomes, said = labels.codes, predicted.within(names)
        notes += _never_predicted_notes(labels, predicted)
    else:
        event = event_among(classes, options, Place(rows.source), labels.name)
        outcomes, said = labels.within([event]) + 1, predicted.within([event]) + 1
        notes += _low_confidence_notes(rows, model, confidence, said == EVENT)
        notes += (*label_notes(outcomes, labels.name, options),)
    if np.array_equal(outcomes, said):
        notes += (*leaks.of_answers(confidence, labels.name, rows.could_be.get(LABEL, ())),)
    return Cases(
        model=model,
        source=rows.source,
        outcomes=outcomes,
        scores=[confidence],
        scale="probability",
        classes=[spelt[name] for name in names] if len(classes) > 2 else (),
        predicted=said,
        notes=notes,
    )


def _never_predicted_notes(labels: _Classes, predicted: _Classes) -> tuple[Note, ...]:
    unsaid = [labels.spellings[one] for one in labels.values if one not in predicted.values]
    if not unsaid:
        return ()
    message = f"The label {listed(unsaid)} is never predicted, so its rows count as wrong answers."
    if len(unsaid) == 1:
        message += f" {as_missing(unsaid[0])}"
    return (Note("never_predicted", message),)


def _refuse_other_classes(
    rows: Rows, labels: _Classes, predicted: _Classes, options: ReadOptions
) -> None:
    """Refuses a third class that only the predictions have: a typo must not change the question."""
    strays = [value for value in predicted.values if value not in labels.values]
    if len(labels.values) <= 2 or strays == predicted.values:
        problem = (
            f"found {quoted(strays[0])}, but the labels are {listed(sorted(labels.values))}. The "
            "predicted classes must be spelt the same."
        )
        is_code = len(strays) == 1 and len(predicted.values) > 2
        place = rows.place_of(predicted.within(strays[:1]).argmax())
        remedies = [as_missing(strays[0])] if is_code else []
        raise InputError("bad_predicted", problem, place, predicted.name, remedies)
    for flag, given in ((arg.positive, options.positive), (arg.follow_up, options.follow_up)):
        if given is not None:
            problem = (
                f"{flag} needs two labels, but these are {listed(sorted(labels.values), most=8)}. "
                "Correct the rows, or leave it out to judge whether the predicted class was right."
            )
            raise InputError("bad_label", problem, Place(rows.source), labels.name)


def _low_confidence_notes(
    rows: Rows, model: str, confidence: Floats, says_event: Mask
) -> tuple[Note, ...]:
    low = confidence < 0.5
    if not low.any():
        return ()
    name = rows.name_in_file(model)
    # With a low threshold the event may be predicted at little confidence, but never the reverse.
    others, events = confidence[~says_event], confidence[says_event]
    if len(others) and others.max() <= min(0.5, events.min(initial=1)):
        problem = (
            "is low wherever the event is not predicted, so it is the probability of the event "
            f"and no confidence. Leave out {arg.predicted}."
        )
        raise InputError("bad_score", problem, Place(rows.source), name)
    message = (
        f"Column {quoted(name)} is below 0.5 on {counted(int(low.sum()), 'row')}, which makes the "
        "class that was not predicted the likelier one. Is it a confidence?"
    )
    return (Note("low_confidence", message),)
