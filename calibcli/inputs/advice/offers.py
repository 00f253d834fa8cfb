"""What each column of a file could be, by its name and by what it holds.

An `Offer` is only shown. A column stands in unasked on stricter terms: it must be the one rival,
and a sure one.
"""

import re
from collections.abc import Sequence, Set
from itertools import permutations
from typing import NamedTuple

import numpy as np

from calibcli.base.spelling import Setting
from calibcli.inputs.advice.preview import Preview
from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.spellings import USUAL_PAIRS, label_key
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import Role

# With fewer, any column may be all different by chance.
_ENOUGH_FOR_IDS = 20
# With fewer, a model may be right on every row by chance.
_ENOUGH_FOR_LABELS = 30
_NO_LABEL = re.compile(r"0\.5|-[1-9]\d*|99+|unknown|unlabell?ed|missing|pending|none")


class Offer(NamedTuple):
    """A line of the table. `is_plain` if its name agrees, and it needs no further choice."""

    name: str
    holds: str
    settings: Sequence[Setting] = ()
    is_plain: bool = False


def as_id(column: Preview) -> Offer | None:
    could_be = usual.IDENTIFIER.search(column.words) or len(column.texts) >= _ENOUGH_FOR_IDS
    is_id = could_be and column.is_unique and not column.has_fractions
    return Offer(column.name, column.summary, [("--id", column.name)]) if is_id else None


def as_follow_up(column: Preview) -> Offer | None:
    is_time = usual.DURATION.search(column.words) and len(column.values) > 2
    if not (is_time and column.holds_numbers and column.known.min() >= 0):
        return None
    return Offer(column.name, column.summary, [("--follow-up", column.name), ("--horizon", "T")])


def as_label(
    column: Preview, columns: Sequence[Preview], options: ReadOptions, *, beside_scores: bool
) -> Offer | None:
    """Offers the column as the outcome. Only one `beside_scores` may be a prediction instead."""
    is_named = bool(
        usual.OUTCOME.search(column.words)
        or usual.PERHAPS_OUTCOME.search(column.words)
        or any(f"_{column.words}_" in f"_{c.words}_" and c.holds_probabilities for c in columns)
    )
    fits = column.holds_classes(options) and len(column.values) > 1 and not column.holds_dates
    if not fits or not (is_named or len(column.values) == 2):
        return None
    is_decided = any(one.decides(column) for one in columns)
    if beside_scores and (usual.PREDICTION.search(column.words) or is_decided):
        if not usual.OUTCOME.search(column.words):
            return Offer(column.name, f"{column.summary}, as if predicted")
        is_named = False
    gaps = column.unknowns | _codes_for_no_label(column)
    classes = column.values - {*map(label_key, [*gaps, *options.competing_labels])}
    if len(classes) > 2 and beside_scores and not _explains_many_labels(column, columns, options):
        return Offer(column.name, f"{column.summary}, over two classes")
    return Offer(column.name, column.summary, [("--label", column.name), *_without(gaps)], is_named)


def _codes_for_no_label(column: Preview) -> set[str]:
    """A third value beside a usual pair, such as -9 beside 0 and 1, or the 0.5 of a draw."""
    for pair in map(set, USUAL_PAIRS):
        if pair < column.values and len(column.values) == 3:
            return set(filter(_NO_LABEL.fullmatch, column.values - pair))
    return set()


def _explains_many_labels(label: Preview, columns: Sequence[Preview], options: ReadOptions) -> bool:
    """Whether the file has what over two labels need: times, predicted classes or many scores."""
    others = [one for one in columns if one != label]
    return bool(
        options.takes_any_labels
        or options.follow_up
        or any(map(as_follow_up, others))
        or any(usual.names_predicted_class(one.name) and not one.has_fractions for one in others)
        or sum(one.has_fractions for one in others) > 2
    )


def _without(codes: Set[str]) -> list[Setting]:
    """The options that leave out the rows with these cells."""
    missing: list[Setting] = [("--missing", code) for code in sorted(codes)]
    return [*missing, ("--drop-missing",)] if codes else []


def as_score(
    column: Preview, columns: Sequence[Preview], label: Preview | None, options: ReadOptions
) -> Offer | None:
    is_named = usual.is_telling(column.name) and not usual.DIAGNOSTIC.search(column.words)
    varies = len(column.values) > (1 if is_named else 2)
    if not (varies and (column.has_fractions or (is_named and len(set(column.known)) > 5))):
        return None
    # One word, such as "failed", may stand for no score. Anything else is to be corrected.
    if len(column.non_numbers) > 1 or any(re.search(r"\d", one) for one in column.non_numbers):
        return None
    events = set(usual.EVENT_ENDINGS) if options.positive is None else {label_key(options.positive)}
    classes = {*usual.EVENT_ENDINGS.values(), *(label.values if label else ())}
    own_class = max(filter(column.is_named_for, sorted(classes | events)), key=len, default=None)
    is_settled = options.positive is not None or not (label and label.needs_positive)
    if own_class is not None and is_settled and own_class not in events:
        return Offer(column.name, f"{column.summary}, named for the non-event")
    settings: list[Setting] = [("--score", column.name)]
    if not options.scale and not column.holds_probabilities:
        settings += _named_scale(column)
    if own_class is not None and not is_settled:
        settings.append(("--positive", own_class))
    is_of_answers = label is not None and usual.CORRECTNESS.search(label.words)
    predicted = None if options.predicted or is_of_answers else _confidence_in(column, columns)
    if predicted and own_class is None:
        settings.append(("--predicted", predicted))
    settings += _without(column.non_numbers)
    has_scale = column.holds_probabilities or options.scale or _named_scale(column)
    is_plain = (is_named or own_class) and has_scale and (is_settled or own_class)
    return Offer(column.name, column.summary, settings, bool(is_plain))


def _named_scale(score: Preview) -> list[Setting]:
    """The scale that the column's name states, if its content fits."""
    low, high = score.known.min(), score.known.max()
    if re.search("log_?prob", score.words) and high <= 1e-4:
        return [("--scale", "log")]
    if usual.RAW_OUTPUT.search(score.words) and (score.parent or score.is_named_for("1")):
        return [("--scale", "softmax")]
    if score.words in ("logit", "log_odds"):
        return [("--scale", "logit")]
    is_a_share = usual.PROBABILITY.search(score.words) or usual.CONFIDENCE.search(score.words)
    return [("--scale", "percent")] if is_a_share and low >= 0 and 1 < high <= 100 else []


def as_classes(
    columns: Sequence[Preview], label: Preview | None
) -> list[tuple[Offer, list[Preview]]]:
    """Each set of over two columns that add up to 1 or are the parts of one, with its members."""
    sets: dict[str, list[Preview]] = {}
    for column in (one for one in columns if one.has_fractions and one.holds_numbers):
        stem = re.sub(r"(\d+|[^\W_]+)$", "*", column.name)
        if column.parent or column.holds_probabilities or usual.RAW_OUTPUT.search(column.words):
            sets.setdefault(column.parent or stem, []).append(column)
    found = []
    for pattern, members in sets.items():
        are_logits = usual.RAW_OUTPUT.search(usual.words_of(pattern)) is not None
        total = np.sum([one.numbers for one in members], axis=0)
        if len(members) > 2 and (are_logits or not (np.abs(total - 1) > 0.05).any()):
            start = len(pattern.removesuffix("*"))
            classes = {label_key(one.name[start:].strip(".[]")) for one in members}
            holds = f"{len(members)} {'logits' if are_logits else 'numbers that add up to 1'}"
            scale: list[Setting] = [("--scale", "softmax")] if are_logits else []
            fits = label is not None and label.values <= classes
            found.append((Offer(pattern, holds, [("--classes", pattern), *scale], fits), members))
    return found


def would_be_read(column: Preview, role: Role, options: ReadOptions) -> bool:
    """Whether its cells are of the kind that the role takes. True if there are none to go by."""
    if not column.values:
        return True
    if role.kind in ("score", "amount"):
        return len(column.known) > 0 and not column.has_unlike_twin
    is_of_classes = role.kind in ("label", "class")
    return not column.has_unlike_twin and (not is_of_classes or column.holds_classes(options))


def usual_label(columns: Sequence[Preview], options: ReadOptions) -> Preview | None:
    named = (one for one in columns if usual.OUTCOME.search(one.words))
    rivals = [one for one in named if one.holds_classes(options)]
    return rivals[0] if len(rivals) == 1 and not _is_too_good(rivals[0], columns) else None


def _is_too_good(column: Preview, columns: Sequence[Preview]) -> bool:
    """LIBSVM's "labels" and a submission's "target" hold the predicted class."""
    could_be_either = column.words in ("labels", "target", "targets", "y", "outcome")
    is_decided = any(other.decides(column) for other in columns)
    return could_be_either and len(column.texts) >= _ENOUGH_FOR_LABELS and is_decided


def usual_score(
    columns: Sequence[Preview], label: Preview | None, options: ReadOptions
) -> Preview | None:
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
                or (not (of_answers or options.predicted) and _confidence_in(column, columns))
            )
        if is_sure is not None:
            rivals[column] = is_sure
    return next(iter(rivals)) if list(rivals.values()) == [True] else None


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


def _confidence_in(column: Preview, columns: Sequence[Preview]) -> str | None:
    """The column of predicted classes, if `column` is high whichever of them is predicted."""
    half = 0.5 if column.holds_probabilities else 50
    for other in columns:
        if usual.names_predicted_class(other.name) and not other.has_fractions:
            is_high = len(other.values) == 2 and column.known.min() >= half
            if len(other.values) > 2 or is_high:
                return other.name
    return None
