"""Metrics of a model of several classes as a whole. They join the result of the top class."""

import math

import numpy as np

from calibcli.base.limits import MAX_CLASSES
from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.base.text import counted, listed
from calibcli.metrics.family import Metric, family
from calibcli.metrics.losses import EPSILON
from calibcli.options.option import Option, whole
from calibcli.stats.cases import ClassPredictions, Floats
from calibcli.stats.designs import Design
from calibcli.stats.influence import ByRow, Statistic, rate_between
from calibcli.stats.intervals import Bounds
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import miss_a_sum_of_one
from calibcli.stats.sorting import Counts

TOP_K = Option(
    "top_k",
    "With --classes: also the share of rows whose class is among the N most probable.",
    whole(1, MAX_CLASSES),
    "N",
)
_THREADS_FROM = 20_000
_ANY_SCORE = -math.inf, math.inf
_NO_PROBABILITIES = Note(
    "needs_class_scores",
    "The model's log loss, Brier score, macro AUC and top-k accuracy need a score for each class.",
)
_NO_SUM = Note(
    "classes_do_not_sum",
    "The probabilities do not add up to 1, so the model's log loss and Brier score are undefined.",
)


def _metric(name: str, title: str, meaning: str, better: str = "higher") -> Metric:
    # The losses are the ones for which lower is better.
    return Metric(
        name,
        title,
        meaning,
        better,
        interval="influence",
        is_share=better == "higher",
        only_with="takes_any_labels",
    )


def _answers(design: Design) -> ClassPredictions:
    assert design.cases.answers is not None
    return design.cases.answers


def _mean(values: Counts, mass: Counts, within: Bounds) -> Statistic:
    total = float(mass.sum())
    mean = float(values @ mass.astype(float)) / total
    return Statistic(mean, ByRow((values - mean) / total), within)


@family(
    "classes",
    Metric(
        "multi_accuracy",
        "Model accuracy",
        "Share of rows whose answer, the most probable class, is right",
        "higher",
        interval="influence",
        is_share=True,
    ),
    _metric("macro_recall", "Macro recall", "Mean recall over the classes that occur"),
    _metric("macro_f1", "Macro F1", "Mean F1 over the classes that occur"),
    of_rows=True,
)
def calls_of_classes(design: Design) -> Measurement:
    """The metrics of calling each row as its most probable class."""
    if design.cases.answers is None:
        tally = design.tally
        accuracy = tally.total_positives / tally.total
        return Measurement({"multi_accuracy": rate_between(_ANY_SCORE, accuracy, tally.total)})
    (classes, truth, said, _), mass = _answers(design), design.mass
    size, is_right = len(classes), truth == said
    actual, called, hits = (
        np.bincount(codes, weights, size)
        for codes, weights in ((truth, mass), (said, mass), (truth, mass * is_right))
    )
    occurs = actual > 0
    share, both = occurs / occurs.sum(), np.where(occurs, actual + called, 1)
    recall, f1 = hits / np.where(occurs, actual, 1), 2 * hits / both
    of_recall = (is_right - recall[truth]) * share[truth] / actual[truth]
    of_f1 = (2 * is_right - f1[truth]) * (share / both)[truth] - (f1 * share / both)[said]
    total = float(actual.sum())
    accuracy = min(float(hits.sum()) / total, 1.0)
    # Under the top class, an event is a right answer.
    is_of_answers = np.array_equal(is_right, design.events)
    values = {
        "multi_accuracy": rate_between(_ANY_SCORE, accuracy, total)
        if is_of_answers and size > 2
        else _mean(is_right, mass, (0.0, 1.0)),
        "macro_recall": Statistic(float(recall @ share), ByRow(of_recall), (0.0, 1.0)),
        "macro_f1": Statistic(float(f1 @ share), ByRow(of_f1), (0.0, 1.0)),
    }
    pairs, index = np.unique(truth.astype(np.int64) * size + said, return_inverse=True)
    table = {
        "label": [classes[code] for code in pairs // size],
        "predicted": [classes[code] for code in pairs % size],
        "n": design.tally.as_counts(np.bincount(index, mass)),
    }
    absent = [name for name, there in zip(classes, occurs, strict=True) if not there]
    message = f"No label is {listed(absent)}, so the macro means are over the other classes."
    notes = [Note("class_absent", message)] if absent else []
    return Measurement(values, notes, {"class_confusion": table})


@family(
    "classes",
    _metric(
        "multi_log_loss", "Model log loss", "Mean of -log(probability of the true class)", "lower"
    ),
    _metric(
        "multi_brier", "Model Brier", "Mean of the squared errors summed over the classes", "lower"
    ),
    of_rows=True,
)
def losses_of_classes(design: Design) -> Measurement:
    answers, mass = _answers(design), design.mass
    if not answers.scores:
        return Measurement.undefined(_NO_PROBABILITIES)
    if miss_a_sum_of_one(answers.scores).any():
        return Measurement.undefined(_NO_SUM)
    chance = answers.of_the_truth()
    errors = sum((scores * scores for scores in answers.scores), 1 - 2 * chance)
    values = {
        "multi_log_loss": _mean(-np.log(chance.clip(EPSILON, 1 - EPSILON)), mass, (0.0, math.inf)),
        "multi_brier": _mean(errors.clip(0), mass, (0.0, math.inf)),
    }
    certain = int(design.copies[chance < EPSILON].sum())
    message = (
        f"On {counted(certain, 'row')} the true class has no probability, so the model's log loss "
        "is finite only because probabilities are bounded at 2^-52."
    )
    return Measurement(values, [Note("log_loss_bounded", message)] if certain else [])


@family(
    "classes",
    _metric("macro_auc", "Macro AUC", "Mean AUC of each class that occurs against the rest"),
    of_rows=True,
)
def ranking_of_classes(design: Design) -> Measurement:
    """Macro AUC: the mean over the classes of each one's AUC against the rest.

    Source of the influence: DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44.
    """
    answers, mass = _answers(design), design.mass.astype(float)
    occurring = np.unique(answers.truth).tolist()
    if not answers.scores or len(occurring) < 2:
        return Measurement(notes=[] if answers.scores else [_NO_PROBABILITIES])
    total, influence = 0.0, np.zeros(len(mass))

    def of_class(code: int) -> tuple[float, Floats]:
        return _against_the_rest(answers.scores[code], answers.truth == code, mass)

    for auc, of_rows in (thread_map if len(mass) > _THREADS_FROM else map)(of_class, occurring):
        total += auc
        influence += of_rows
    value = Statistic(total / len(occurring), ByRow(influence / len(occurring)), (0.0, 1.0))
    return Measurement({"macro_auc": value})


def _against_the_rest(scores: Floats, is_member: Counts, mass: Floats) -> tuple[float, Floats]:
    """One class's AUC against the rest, and each row's influence on it.

    Every row is placed among the members, which are few, so that no class needs a full sort.
    """
    (members,) = is_member.nonzero()
    distinct, entries = np.unique(scores[members], return_inverse=True)
    below = distinct.searchsorted(scores)
    # Even places lie between the members' scores, and odd ones at them.
    places = 2 * below + (distinct.take(below, mode="clip") == scores)
    events = np.bincount(2 * entries + 1, mass[members], 2 * len(distinct) + 1)
    others = np.bincount(places, np.where(is_member, 0, mass), len(events))
    beaten = (others.cumsum() - others / 2) / others.sum()
    beating = 1 - (events.cumsum() - events / 2) / events.sum()
    auc = float(events @ beaten / events.sum())
    influence: Floats = ((beating - auc) / others.sum()).take(places)
    influence[members] = (beaten[places[members]] - auc) / events.sum()
    return auc, influence


@family(
    "classes",
    _metric("top_k_accuracy", "Top-k accuracy", "Share of rows whose class is among the --top-k"),
    options=[TOP_K],
    only_with=TOP_K,
    of_rows=True,
)
def top_k_accuracy(design: Design, *, top_k: int) -> Measurement:
    """The share of rows whose class is among the `top_k` most probable.

    Of tied classes the earlier counts as the more probable, as it does for the top class.
    """
    answers = _answers(design)
    if not answers.scores:
        return Measurement.undefined(_NO_PROBABILITIES)
    chance, ahead = answers.of_the_truth(), np.zeros(len(answers.truth), np.int32)
    for code, scores in enumerate(answers.scores):
        ahead += np.where(code < answers.truth, scores >= chance, scores > chance)
    return Measurement({"top_k_accuracy": _mean(ahead < top_k, design.mass, (0.0, 1.0))})
