"""Decisions at a threshold: the confusion table, and the metrics that follow from it."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.at_threshold import decide
from calibcli.metrics.confusion_formulas import FORMULAS, table_at
from calibcli.metrics.family import Metric, family
from calibcli.metrics.thresholds import THRESHOLD, Cut, Target, Threshold, target_of
from calibcli.options.settings import ALPHA, GROUP_THRESHOLDS
from calibcli.stats.influence import Statistic
from calibcli.stats.intervals import Estimate
from calibcli.stats.measurement import Measurement, Value
from calibcli.stats.tally import Tally

_CHOSEN_HERE = Note(
    "threshold_from_data",
    "Youden's threshold was chosen on these rows, so the rates at it are optimistic.",
)
# As a ratio of odds: 0.93 is that far below 0.95, and 0.73 below 0.8.
_WELL_BELOW = 2 / 3
_FAR_FROM_RISKS = 1.5
# A budget falls short if less than this share of it is spent, and so many rows are left.
_SPENT, _ROWS_UNSPENT = 0.8, 10
_NO_ODDS = Note(
    "net_benefit_undefined", "Net benefit needs a threshold that is a probability below 1."
)


def _share(name: str, title: str, meaning: str, *aliases: str) -> Metric:
    return Metric(
        name, title, meaning, "higher", interval="influence", is_share=True, aliases=aliases
    )


@family(
    "confusion",
    Metric("threshold", "Threshold", "Scores at or above it are called positive"),
    Metric("tp", "TP", "Events called positive", "higher", "count"),
    Metric("fp", "FP", "Non-events called positive", "lower", "count"),
    Metric("fn", "FN", "Events called negative", "lower", "count"),
    Metric("tn", "TN", "Non-events called negative", "higher", "count"),
    _share("sensitivity", "Sensitivity", "Share of events called positive", "recall", "tpr"),
    _share("specificity", "Specificity", "Share of non-events called negative", "tnr"),
    Metric(
        "fpr",
        "False-positive rate",
        "Share of non-events called positive: 1 - specificity",
        "lower",
        interval="influence",
        aliases=["false_positive_rate", "fallout"],
        is_share=True,
    ),
    _share("ppv", "PPV", "Share of positive calls that are right", "precision"),
    _share("npv", "NPV", "Share of negative calls that are right"),
    _share("accuracy", "Accuracy", "Share of all calls that are right", "acc"),
    Metric(
        "f1",
        "F1",
        "Harmonic mean of PPV and sensitivity",
        "higher",
        interval="bootstrap",
        aliases=["f1_score"],
        is_share=True,
    ),
    Metric(
        "mcc", "MCC", "Matthews correlation of calls and outcomes", "higher", interval="bootstrap"
    ),
    Metric(
        "flagged",
        "Flagged",
        "Share of rows called positive",
        interval="influence",
        compared=True,
        is_share=True,
    ),
    Metric("lift", "Lift", "PPV over the prevalence", "higher", "ratio", interval="influence"),
    Metric(
        "net_benefit",
        "Net benefit",
        "True positives per row, less false ones at the threshold's odds",
        "higher",
        interval="bootstrap",
        rests_on="threshold",
    ),
    Metric(
        "net_benefit_all",
        "Net benefit, treat all",
        "Net benefit of acting on everyone",
        interval="influence",
        aliases=["treat_all"],
    ),
    options=[THRESHOLD, GROUP_THRESHOLDS, ALPHA],
    takes_whole=True,
)
def confusion(
    tally: Tally,
    *,
    threshold: Threshold = None,
    group_thresholds: bool = False,
    alpha: float = 0.05,
    whole: Tally | None = None,
) -> Measurement:
    """The 2 x 2 table against the true labels, and the rates that follow from it.

    >>> confusion(Tally.from_rows(labels=[0, 1, 1], scores=[0.2, 0.4, 0.5])).value("sensitivity")
    0.5
    """
    whole = None if group_thresholds else whole
    if isinstance(decided := decide(tally, threshold, whole), Note):
        return Measurement.undefined(decided)
    (cut, statistics), target = decided, target_of(threshold)
    tp, fp, fn, tn, *_ = table_at(tally, cut)
    values: dict[str, Value] = {"threshold": cut.threshold, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    notes = [*_notes(threshold, cut, statistics), *_on_the_scale(tally, threshold)]
    if target and whole is None:
        notes += _on_a_shortfall(target, tally, cut)
    remarks = None
    if target and target.metric == "ppv" and "ppv" in statistics and whole is None:
        remarks = partial(_on_precision, target.share, statistics["ppv"], alpha)
    return Measurement(values | statistics, notes, remarks=remarks)


def _on_a_shortfall(target: Target, tally: Tally, cut: Cut) -> list[Note]:
    """A block of tied scores can leave much of a budget unspent, and the rest are the best rows."""
    tp, fp, *_ = table_at(tally, cut)
    if target.metric == "flagged":
        reached, noun = (tp + fp) / tally.total, "rows"
    elif target.metric == "specificity":
        reached, noun = fp / tally.total_negatives, "non-events"
    else:
        return []
    allowed = target.share_of(tally)
    unspent = (allowed - reached) * target.denominator(tally)
    if not tp + fp or reached >= _SPENT * allowed or unspent < _ROWS_UNSPENT:
        return []
    message = (
        f"Ties are never split, so only {100 * reached:.3g}% of the {noun} are flagged, where the "
        f"target allows {100 * allowed:.3g}%. That flatters precision. Check that the tied scores "
        "are real, or give the threshold as a number."
    )
    return [Note("ties_at_target", message)]


def _on_the_scale(tally: Tally, threshold: Threshold) -> list[Note]:
    is_like_a_risk = isinstance(threshold, float) and 0 < threshold < 1
    if tally.scale or not is_like_a_risk or np.abs(tally.scores[[0, -1]]).max() < _FAR_FROM_RISKS:
        return []
    message = (
        f"It looks like a probability, but the scores run from {tally.scores[0]:.4g} to "
        f"{tally.scores[-1]:.4g}. If they are percentages or log-odds, say so with {arg.scale}."
    )
    return [Note("doubtful_threshold", message)]


def _on_precision(
    wanted: float, precision: Statistic, alpha: float, estimate: Callable[[Statistic], Estimate]
) -> list[Note]:
    interval = estimate(precision).interval
    low = interval(alpha)[0] if interval else 0.0
    message = (
        f"The threshold was picked to reach a precision of {wanted:g} on these rows, which is "
        f"optimistic: on new ones it may be as low as {low:.2g}. Aim higher, or use more rows."
    )
    is_well_below = low * (1 - wanted) < _WELL_BELOW * wanted * (1 - low)
    return [Note("threshold_from_data", message)] if is_well_below else []


def _notes(threshold: Threshold, cut: Cut, defined: Collection[str]) -> list[Note]:
    notes = [_CHOSEN_HERE] if threshold == "youden" else []
    if cut.threshold == float("inf"):
        message = f"No observed score meets {threshold}, so no row is called positive."
        notes.append(Note("target_not_met", message))
    if empty := [name for name in FORMULAS if name not in defined and "net_benefit" not in name]:
        message = f"Undefined at this threshold, for want of rows to divide by: {', '.join(empty)}."
        notes.append(Note("empty_margin", message))
    return notes if "net_benefit" in defined else [*notes, _NO_ODDS]
