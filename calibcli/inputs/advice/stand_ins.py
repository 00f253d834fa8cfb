"""Finds the one column whose name and content let it stand in for a lacking "label" or "score"."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from calibcli.inputs.advice.preview import Preview
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.options import ReadOptions

# With fewer, a model may be right on every row by chance.
_ENOUGH_ROWS = 30
# Each column that may be meant, and whether it is sure enough to be used unasked.
Rivals = Mapping[Preview, bool]


def sole(rivals: Rivals) -> Preview | None:
    return next(iter(rivals)) if list(rivals.values()) == [True] else None


def rival_labels(columns: Sequence[Preview], options: ReadOptions) -> Rivals:
    named = (one for one in columns if usual.OUTCOME.search(one.words))
    return {one: not _is_too_good(one, columns) for one in named if one.holds_classes(options)}


def _is_too_good(column: Preview, columns: Sequence[Preview]) -> bool:
    """LIBSVM's "labels" and a submission's "target" hold the predicted class."""
    could_be_either = column.words in ("labels", "target", "targets", "y", "outcome")
    is_decided = any(other.decides(column) for other in columns)
    return could_be_either and len(column.texts) >= _ENOUGH_ROWS and is_decided


def rival_scores(columns: Sequence[Preview], label: Preview | None, options: ReadOptions) -> Rivals:
    events = set(usual.EVENT_ENDINGS) if options.positive is None else {label_key(options.positive)}
    others = {*usual.EVENT_ENDINGS, *usual.EVENT_ENDINGS.values(), *(label.values if label else ())}
    of_event = {one for one in columns if any(map(one.is_named_for, events))}
    of_other = {one for one in columns if any(map(one.is_named_for, others - events))}
    of_answers = label is not None and usual.CORRECTNESS.search(label.words) is not None
    partners, rivals = _complements(columns), {}
    for column in columns:
        partner = partners.get(column)
        # The chance of a class says nothing about the chance of being correct.
        is_of_a_class = of_answers and any(column.decides(one) for one in columns if one != label)
        if column == label or is_of_a_class or (partner in of_event and column not in of_event):
            continue
        is_sure = _by_name(column, is_confidence=of_answers or bool(options.predicted))
        if partner is not None and column in of_event and partner in of_other:
            is_sure = not options.predicted
        elif is_sure:
            is_sure = not (
                partner
                or column.parent
                or usual.NEGATION.search(column.words)
                or column in of_other - of_event
                or (not (of_answers or options.predicted) and confidence_in(column, columns))
            )
        if is_sure is not None:
            rivals[column] = is_sure
    return rivals


def _by_name(column: Preview, *, is_confidence: bool) -> bool | None:
    """Whether it is surely the score. None if it is not even a rival."""
    words = column.words
    is_named = usual.PROBABILITY.search(words) or usual.MODEL_SCORE.search(words)
    if usual.DIAGNOSTIC.search(words):
        # The event may itself be a loss.
        return False if is_named else None
    if not column.has_fractions:
        # Whole percentages, perhaps. Predicted classes are fewer.
        return True if is_named and column.has_many_numbers else None
    if usual.RAW_OUTPUT.search(words) and not is_named:
        return None
    if usual.CONFIDENCE.search(words):
        return is_confidence
    is_likely = usual.PREDICTION.search(words) or usual.SCORE.search(words)
    return True if is_named or (is_likely and column.holds_probabilities) else None


def _complements(columns: Sequence[Preview]) -> dict[Preview, Preview]:
    """Each column with the one that makes it up to 1, if their names differ only at the end."""

    def stem(column: Preview) -> str:
        return column.words.partition("_")[0] if "_" in column.words else ""

    return {
        one: other
        for one, other in permutations([one for one in columns if one.holds_probabilities], 2)
        if stem(one) == stem(other) and not (np.abs(one.numbers + other.numbers - 1) > 0.011).any()
    }


def confidence_in(column: Preview, columns: Sequence[Preview]) -> str | None:
    """The column of predicted classes, if `column` is high whichever of them is predicted."""
    half = 0.5 if column.holds_probabilities else 50
    for other in columns:
        if usual.names_predicted_class(other.name) and not other.has_fractions:
            is_high = len(other.values) == 2 and column.known.min() >= half
            if len(other.values) > 2 or is_high:
                return other.name
    return None
