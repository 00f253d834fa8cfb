"""Means of the scores and their errors: Brier score, log loss and discrimination slope."""

from collections.abc import Callable

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.metrics.family import ONE_CLASS, Metric, family
from calibcli.stats.cases import Floats
from calibcli.stats.chunk import ScoreForms
from calibcli.stats.influence import Classical, Influence, Moments, Smooth, Statistic, influence_se
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Chunk, Tally

# The bound that scikit-learn uses.
EPSILON = 2.0**-52


def _squared_error(chance: Floats) -> Floats:
    squares: Floats = np.square(1 - chance)
    return squares


def _surprise(chance: Floats) -> Floats:
    surprise: Floats = -np.log(chance.clip(EPSILON, 1 - EPSILON))
    return surprise


@family(
    "reliability",
    Metric(
        "brier",
        "Brier",
        "Mean squared error of the scores",
        "lower",
        interval="influence",
        aliases=["brier_score", "brier_score_loss", "mse"],
        is_share=True,
    ),
    Metric(
        "brier_skill",
        "Brier skill",
        "1 - Brier score over that of predicting the prevalence",
        "higher",
        interval="influence",
        aliases=["scaled_brier", "ipa", "bss"],
    ),
    Metric(
        "log_loss",
        "Log loss",
        "Mean negative log-likelihood",
        "lower",
        interval="influence",
        aliases=["logloss", "nll", "cross_entropy"],
    ),
    needs_probabilities=True,
)
def losses(tally: Tally) -> Measurement:
    """Mean squared error and mean negative log-likelihood of the scores. Lower is better.

    >>> losses(Tally.from_rows(labels=[0, 1], scores=[0.5, 1.0])).value("brier")
    0.125
    """

    def gather(c: Chunk) -> list[Moments]:
        # Most entries hold one class only, so take just the cells that have rows.
        events, others = (c.positives > 0).nonzero()[0], (c.negatives > 0).nonzero()[0]
        cells = [
            (c.score.take(events), c.positives.take(events)),
            (1 - c.score.take(others), c.negatives.take(others)),
        ]
        both = _squared_error, _surprise
        return [Moments.of(loss(chance), mass) for loss in both for chance, mass in cells]

    by_class = list(
        map(Moments.merged, zip(*tally.probabilities.condensed.map(gather), strict=True))
    )
    squared, surprise = Moments.merged(by_class[:2]), Moments.merged(by_class[2:])
    brier = _mean_loss(_squared_error, squared, ceiling=1.0)
    values = {
        "brier": brier,
        "brier_skill": _skill(brier, tally, *by_class[:2]) if tally.pairs else None,
        "log_loss": _mean_loss(_surprise, surprise, ceiling=np.inf),
    }
    notes = _bound_notes(tally.probabilities.counted)
    return Measurement(values, notes if tally.pairs else [*notes, ONE_CLASS])


@family(
    "reliability",
    Metric(
        "discrimination_slope",
        "Discrimination slope",
        "Mean score of events less that of non-events; its difference is the IDI",
        "higher",
        interval="influence",
        aliases=["idi", "tjur_r2"],
    ),
    needs_probabilities=True,
)
def discrimination_slope(tally: Tally) -> Measurement:
    """The mean score of the events minus that of the non-events. Higher is better.

    Source: Pencina and others (2008), Statistics in Medicine 27.
    """
    if not tally.pairs:
        return Measurement.undefined(ONE_CLASS)
    events, others = tally.total_positives, tally.total_negatives
    sums = tally.condensed.add_up(
        lambda c: [c.positives @ c.probability, c.negatives @ c.probability]
    )
    high, low = sums[0] / events, sums[1] / others

    def influence(c: ScoreForms) -> Influence:
        return Influence((c.probability - high) / events, (low - c.probability) / others)

    slope = Statistic(high - low, Smooth(influence), (-1.0, 1.0), Classical(by_class=True))
    return Measurement({"discrimination_slope": slope})


def _mean_loss(loss: Callable[[Floats], Floats], moments: Moments, *, ceiling: float) -> Statistic:
    """The mean of a `loss`, which takes the probability given to the outcome that happened."""
    size, mean, _ = moments

    def influence(c: ScoreForms) -> Influence:
        event, other = loss(c.probability), loss(1 - c.probability)
        return Influence((event - mean) / size, (other - mean) / size)

    return Statistic(mean, Smooth(influence), (0.0, ceiling), Classical(moments.se))


def _skill(brier: Statistic, tally: Tally, of_events: Moments, of_others: Moments) -> Statistic:
    """The Brier skill score, from the moments of the squared errors in each class."""
    events, others, total = tally.total_positives, tally.total_negatives, tally.total
    of_prevalence = tally.pairs / total**2
    share = brier.value / of_prevalence
    # The squared error at which one more row of a class would leave the skill as it is.
    neutral = [brier.value * (total / size - 1) for size in (events, others)]
    per_error = -1 / (total * of_prevalence)

    def influence(c: ScoreForms) -> Influence:
        event, other = _squared_error(c.probability), _squared_error(1 - c.probability)
        return Influence((event - neutral[0]) * per_error, (other - neutral[1]) * per_error)

    squares = of_events.squares_about(neutral[0]) + of_others.squares_about(neutral[1])
    se = influence_se(squares * per_error**2, total)
    return Statistic(1 - share, Smooth(influence), (-np.inf, 1.0), Classical(se))


def _bound_notes(tally: Tally) -> list[Note]:
    if tally.scores[0] >= EPSILON and tally.scores[-1] <= 1 - EPSILON:
        return []
    low = tally.scores.searchsorted(EPSILON)
    high = tally.scores.searchsorted(1 - EPSILON, side="right")
    wrong = tally.positives[:low].sum() + tally.negatives[high:].sum()
    if not wrong:
        return []
    rows = counted(int(wrong), "row")
    message = (
        f"{rows} had a certain and wrong score, so log loss is finite only because scores are "
        "bounded 2^-52 away from 0 and 1."
    )
    return [Note("log_loss_bounded", message)]
