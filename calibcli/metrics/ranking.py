"""Discrimination: how well the scores order events above non-events."""

import math
from typing import Any

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.family import ONE_CLASS, Metric, family
from calibcli.options.settings import ALPHA
from calibcli.stats.chunk import Steps
from calibcli.stats.influence import Classical, Influence, Moments, Statistic
from calibcli.stats.intervals import NO_WIDTH, Estimate
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Chunk, Tally

_TOO_FEW = Note(
    "too_few_for_interval",
    "The standard error of AUC needs at least two rows of each class, and one class has only one.",
)
_TOO_SURE = Note(
    "zero_width_interval",
    "The classes do not overlap, so the interval of AUC has no width; it is too sure.",
)


@family(
    "auc",
    Metric(
        "auc",
        "AUC",
        "Chance that a positive outscores a negative (c-index)",
        "higher",
        interval="influence",
        aliases=["roc_auc", "auroc", "auc_roc", "roc_auc_score", "c_index", "c_statistic"],
        welch=True,
        is_share=True,
    ),
    Metric(
        "pairs_concordant",
        "Concordant pairs",
        "Positive-negative pairs in the right order",
        "higher",
        "count",
    ),
    Metric("pairs_discordant", "Discordant pairs", "Pairs in the wrong order", "lower", "count"),
    Metric("pairs_tied", "Tied pairs", "Pairs with equal scores", kind="count"),
    Metric(
        "somers_d",
        "Somers' D",
        "2 AUC - 1, or Gini",
        "higher",
        interval="influence",
        aliases=["gini", "dxy"],
        welch=True,
    ),
    Metric("ks", "KS", "Largest gap between TPR and FPR", "higher", is_share=True),
    options=[ALPHA],
)
def concordance(tally: Tally, *, alpha: float = 0.05) -> Measurement:
    """AUC, the chance that a positive outscores a negative, a tie counting half; and KS.

    Higher is better; 0.5 is guessing, and a lower value is never turned round.
    Source of the standard error: DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44.

    >>> concordance(Tally.from_rows(labels=[0, 0, 1, 1], scores=[0.1, 0.4, 0.4, 0.8])).value("auc")
    0.875
    """
    if not tally.pairs:
        return Measurement.undefined(ONE_CLASS)
    events, others = tally.total_positives, tally.total_negatives
    exact, as_count = tally.exact, int if tally.whole else float

    def count_pairs(c: Chunk) -> tuple[Any, ...]:
        steps = c.steps
        others_above = steps.fp if steps.tied is None else steps.fp - steps.tied
        tied = 0 if steps.tied is None else exact(steps.events) @ exact(steps.tied)
        concordant = exact(steps.others) @ exact(steps.events_above)
        discordant = exact(steps.events) @ exact(others_above)
        # TPR - FPR is highest at the top of a step, and lowest at its foot.
        highest = (steps.tp * others - steps.fp * events).max(initial=0)
        lowest = (steps.events_above[1:] * others - others_above * events).min(initial=0)
        return concordant, discordant, tied, max(highest, -lowest), *_placements(steps)

    *pair_counts, gaps, of_events, of_others = zip(*tally.map(count_pairs), strict=True)
    concordant, discordant, tied = (as_count(sum(counts)) for counts in pair_counts)
    pairs = concordant + discordant + tied
    value = (2 * concordant + tied) / (2 * pairs)

    def influence(c: Chunk) -> Influence:
        others_below = 1 - (c.fp - c.negatives / 2) / others
        events_above = (c.tp - c.positives / 2) / events
        return Influence((others_below - value) / events, (events_above - value) / others)

    first, second = Moments.merged(of_events).se, Moments.merged(of_others).se
    se = None if first is None or second is None else math.hypot(first / others, second / events)
    auc = Statistic(value, influence, (0.0, 1.0), Classical(se, by_class=True))
    return Measurement(
        {
            "auc": auc,
            "pairs_concordant": concordant,
            "pairs_discordant": discordant,
            "pairs_tied": tied,
            "somers_d": auc.rescaled((concordant - discordant) / pairs, 2, (-1.0, 1.0)),
            "ks": float(max(gaps) / tally.pairs),
        },
        remarks=lambda estimate: _remarks(tally, alpha, estimate(auc)),
    )


def _placements(steps: Steps) -> tuple[Moments, Moments]:
    """DeLong's placements of events and of non-events: how many of the other class lie above."""
    if steps.tied is None:
        return Moments.of(steps.fp, steps.events), Moments.of(steps.events_above, steps.others)
    untied = steps.others.copy()
    untied[1:] -= steps.tied
    above = np.concatenate([steps.events_above, steps.tp - steps.events / 2])
    of_others = Moments.of(above, np.concatenate([untied, steps.tied]))
    return Moments.of(steps.fp - steps.tied / 2, steps.events), of_others


@family("all", options=[ALPHA], serves=["direction"])
def direction(tally: Tally, *, alpha: float) -> Measurement:
    """Warns of reversed scores, in runs that do not show AUC."""
    auc = concordance(tally).statistics().get("auc")
    if auc is None or auc.value >= 0.5:
        return Measurement()
    return Measurement(remarks=lambda estimate: _direction_notes(tally, alpha, estimate(auc)))


def _remarks(tally: Tally, alpha: float, auc: Estimate) -> list[Note]:
    notes = _direction_notes(tally, alpha, auc)
    if min(tally.counted.total_positives, tally.counted.total_negatives) < 2:
        notes.append(_TOO_FEW)
    if auc.se is not None and auc.se < NO_WIDTH and auc.value in (0, 1):
        notes.append(_TOO_SURE)
    return notes


def _direction_notes(tally: Tally, alpha: float, auc: Estimate) -> list[Note]:
    if auc.value >= 0.5:
        return []
    if auc.interval and auc.interval(alpha)[1] >= 0.5:
        message = "AUC is below 0.5, though within chance of it. It is reported as it is."
    elif tally.with_unknown is not None:
        # Another --positive would swap events and censorings, and not the direction.
        message = (
            "AUC is below 0.5 and is reported as it is. The score must be the risk of the event: "
            f"if it is the chance of surviving without it, use {arg.scale('survival')}, and "
            f"if it is a predicted time, {arg.scale('reversed')}."
        )
    else:
        message = (
            "AUC is below 0.5 and is reported as it is. The score or the positive label may be "
            f"the wrong way round: check {arg.score} and {arg.positive}. If higher is safer, as "
            f"with credit points, use {arg.scale('reversed')}."
        )
    return [Note("auc_below_half", message)]
