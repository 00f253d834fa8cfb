"""Doubts about a model or a baseline that ranks by chance, or the wrong way round."""

from collections.abc import Iterator

import numpy as np

from calibcli.base.doubts import HARDLY_RANKS
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.catalog import OWNER
from calibcli.run.doubting import bears_on
from calibcli.run.findings.inquiry import Inquiry
from calibcli.stats.cases import TOP
from calibcli.stats.intervals import NO_WIDTH, Bounds

# A baseline that ranks by chance with so few scores, such as the event rate of each fold, is meant.
_OF_A_DUMMY = 20
# So is one that gives this share of its answers to one class.
_NEARLY_ALWAYS = 0.9
# About as weak as an AUC of 0.6: a slope below the first, or a sensitivity whose probit is within
# the second of the false-positive rate's.
_FLAT, _CLOSE = 0.2, 0.5
_REVERSED, _AT_CHANCE, _UNKNOWN = (0.0, 0.0), (0.45, 0.55), (0.0, 1.0)


def on_a_reversal(inquiry: Inquiry) -> Iterator[Note]:
    """Reversed labels make the common outcome the event, and reversed grades make errors right."""
    question, rules = inquiry.result.question, inquiry.job.gate.rules
    gated = [OWNER[rule.metric] for rule in rules]
    # In one group, only KS hides it: the gap is as wide either way round.
    gated = [one for one in gated if not inquiry.is_group or one.name == "ks"]
    is_gated = any(bears_on("outcome_reversed", metric) for metric in gated)
    if not is_gated or (question.outcome_class == TOP and not question.is_graded):
        return
    # A model's confidence, or one class or group of many, may truly run a little the other way.
    limit = 1 - HARDLY_RANKS if question.outcome_class is not None or inquiry.is_group else 0.5
    if not inquiry.support("n").has_sound_error or _ranking(inquiry)[1] >= limit:
        return
    if question.is_graded:
        message = (
            f"The wrong answers have clearly more confidence than the right ones. {arg.correct} "
            "must be true for a right answer, and the score must rise with the confidence."
        )
    else:
        message = (
            "The model ranks clearly worse than chance, so the wrong outcome may count as the "
            f"event. Check the labels, {arg.positive} and {arg.score}."
        )
    yield Note("outcome_reversed", message)


def on_the_baseline(inquiry: Inquiry, distinct_scores: int | None) -> Iterator[Note]:
    """Under --against, all rows and the reference group are examined as a baseline is."""
    if distinct_scores is not None and distinct_scores <= _OF_A_DUMMY and _is_near_chance(inquiry):
        return
    if not inquiry.support("n").has_sound_error:
        return
    compares = inquiry.job.command.compares
    subject = "The baseline" if compares else "The reference" if inquiry.is_group else "The model"
    # One of many groups may fall below 0.5 by chance, or be what the candidate is to mend.
    is_one_of_many = compares and inquiry.is_group
    low, high = _ranking(inquiry)
    if high < (1 - HARDLY_RANKS if is_one_of_many else 0.5):
        message = (
            f"{subject} ranks clearly worse than chance, so a difference from it means little. "
            "Its score may be that of the other class."
        )
        yield Note("baseline_reversed", message)
    elif not is_one_of_many and _answers_by_chance(inquiry):
        message = (
            f"{subject} tells the classes apart no better than chance, so a difference from it "
            "means little. Its scores, or the labels, may be those of other rows."
        )
        yield Note("baseline_at_chance", message)
    # A constant has an interval of no width, and is a baseline that people choose.
    elif not is_one_of_many and low + NO_WIDTH < high < HARDLY_RANKS and low <= 0.5:
        is_by_rates = not (inquiry.bounds(inquiry.ranking_metric) or inquiry.bounds("cal_slope"))
        claim = "flags rows" if is_by_rates else "ranks"
        message = (
            f"{subject} {claim} no better than chance, so a difference from it means little. Its "
            "scores may be those of other rows, or from another column."
        )
        yield Note("baseline_at_chance", message)


def is_at_chance(auc: float, error: float) -> bool:
    return auc - 2 * error <= 0.5 and auc + 2 * error < HARDLY_RANKS


def _ranking(inquiry: Inquiry) -> Bounds:
    """The bounds of AUC. Without it, the slope or the rates may show it to be 0.5 or under."""
    if bounds := inquiry.bounds(inquiry.ranking_metric):
        return bounds
    if slope := inquiry.bounds("cal_slope"):
        is_flat = slope[0] <= 0 and slope[1] < _FLAT
        return _REVERSED if slope[1] < 0 else _AT_CHANCE if is_flat else _UNKNOWN
    caught, alarmed = inquiry.bounds("sensitivity"), inquiry.bounds("fpr")
    if not (caught and alarmed):
        return _UNKNOWN
    if caught[1] < alarmed[0]:
        return _REVERSED
    # The two rates are alike for any model that flags no row, or all.
    if not 0 < alarmed[0] <= caught[1] < 1:
        return _UNKNOWN
    from statistics import NormalDist

    distance = NormalDist().inv_cdf(caught[1]) - NormalDist().inv_cdf(alarmed[0])
    return _AT_CHANCE if caught[0] <= alarmed[1] and distance < _CLOSE else _UNKNOWN


def _answers_by_chance(inquiry: Inquiry) -> bool:
    """Where one class is common, even answers to other rows are more often right when confident."""
    bounds, chance = inquiry.bounds("macro_auc"), 0.5
    if bounds is None and (table := inquiry.result.measurement.tables.get("class_confusion")):
        # A model that ranks well may still nearly always answer with the commonest class.
        answers = np.unique(table["predicted"], return_inverse=True)[1]
        if (rows := np.bincount(answers, table["n"])).max() < _NEARLY_ALWAYS * rows.sum():
            bounds, chance = inquiry.bounds("macro_recall"), 1 / len(set(table["label"]))
    if bounds is None:
        return False
    low, high = bounds
    return low <= chance and low + NO_WIDTH < high < chance + HARDLY_RANKS - 0.5


def _is_near_chance(inquiry: Inquiry) -> bool:
    return 1 - HARDLY_RANKS < (inquiry.value(inquiry.ranking_metric) or 0) < HARDLY_RANKS
