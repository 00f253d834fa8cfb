"""What needs the follow-up times themselves: the C-indices, and whether dropout follows risk."""

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.family import Metric, family
from calibcli.stats.cases import Floats
from calibcli.stats.designs import Design, Survey
from calibcli.stats.designs.censoring import Censoring
from calibcli.stats.influence import ByRow, Statistic
from calibcli.stats.measurement import Measurement
from calibcli.stats.pairs import pair_sums
from calibcli.stats.sorting import Counts

_BANDS = 5
_NO_PAIRS = Note("no_comparable_pairs", "C is undefined: no row outlasts an event.")


def _index(name: str, title: str, meaning: str, *, in_summary: bool = False) -> Metric:
    return Metric(
        name,
        title,
        meaning,
        "higher",
        interval="influence",
        is_share=True,
        only_with="follow_up",
        in_summary=in_summary,
    )


@family(
    "auc",
    _index(
        "harrell_c",
        "Harrell's C",
        "Share of pairs whose earlier event has the higher score",
        in_summary=True,
    ),
    of_rows=True,
)
def harrell(design: Survey) -> Measurement:
    """Harrell's C: the share of comparable pairs in which the earlier event scores higher.

    Sources: Harrell and others (1982), JAMA 247; Wolbers and others (2009), Epidemiology 20.
    """
    found = _concordance(design, design.events.astype(float))
    if found is None:
        return Measurement.undefined(_NO_PAIRS)
    value, as_earlier, as_later = found
    index = Statistic(value, ByRow(as_earlier + as_later), (0.0, 1.0))
    # With a horizon, AUC has this note.
    is_reversed = value < 0.5 and design.cases.question.is_open_ended
    message = (
        f"C is below 0.5 and is reported as it is. If higher is safer, use {arg.scale('reversed')}."
    )
    return Measurement(
        {"harrell_c": index}, [Note("auc_below_half", message)] if is_reversed else []
    )


@family(
    "auc", _index("uno_c", "Uno's C", "That share, with pairs weighted for censoring"), of_rows=True
)
def uno(design: Survey) -> Measurement:
    """Uno's C: Harrell's, with each pair weighted by its inverse chance of being uncensored.

    Source: Uno and others (2011), Statistics in Medicine 30.
    """
    competing, censoring, mass = design.cases.competing, design.censoring, design.sampled
    if design.sampling.censoring_by is not None or (competing is not None and competing.any()):
        return Measurement.undefined(_no_uno_note())
    assert censoring is not None
    found = _concordance(design, design.events * censoring.weights(mass) ** 2)
    if found is None:
        return Measurement.undefined(_NO_PAIRS)
    value, as_earlier, as_later = found
    # The weights of the pairs are estimated too, and each holds 1 / G twice.
    by_weights = censoring.effect(mass, 2 * mass * as_earlier) / mass
    return Measurement(
        {"uno_c": Statistic(value, ByRow(as_earlier + as_later + by_weights), (0.0, 1.0))}
    )


def _concordance(design: Survey, pair_weights: Floats) -> tuple[float, Floats, Floats] | None:
    """C, and each row's influence as the earlier and as the later of its pairs."""
    cases, mass = design.cases, design.sampled.astype(float)
    assert cases.sampling.follow_up is not None
    times = cases.sampling.follow_up
    if cases.competing is not None:
        times = np.where(cases.competing, np.inf, times)
    # A row that is censored at an event's time outlives it, and two events then are no pair.
    steps = 2 * np.unique(times[design.events]).searchsorted(times, side="right") - design.events
    ranks = design.ranks
    order = ranks.argsort()
    sums = np.empty((4, len(mass)))
    sums[:, order] = pair_sums(
        steps[order], ranks[order], mass[order], (mass * pair_weights)[order]
    )
    later, later_and_lower, earlier, earlier_and_higher = sums
    if not (pairs := float((mass * pair_weights) @ later)) > 1e-12 * float(mass.sum() * mass.min()):
        return None
    value = min(max(float((mass * pair_weights) @ later_and_lower) / pairs, 0.0), 1.0)
    as_earlier = pair_weights * (later_and_lower - value * later) / pairs
    return value, as_earlier, (earlier_and_higher - value * earlier) / pairs


@family("reliability", needs_probabilities=True, serves=["calibration_findings"], of_rows=True)
def dropout(design: Design) -> Measurement:
    """A score test of the censoring hazard on the score's rank, and the risk allowing for it."""
    if not isinstance(design, Survey) or design.censoring is None:
        return Measurement()
    if design.sampling.censoring_by is not None or not design.censoring.censored.any():
        return Measurement()
    mass, by_rank = design.sampled, np.bincount(design.ranks, design.sampled)
    place = ((by_rank.cumsum() - by_rank / 2) / by_rank.sum())[design.ranks]
    residuals = design.censoring.score_residuals(mass, place)
    trend = Statistic(float(residuals @ mass), ByRow(residuals))
    return Measurement({"dropout_trend": trend, **_in_bands(design, place, mass)})


def _in_bands(design: Survey, place: Floats, mass: Counts) -> dict[str, float]:
    """The risk by the horizon, with censoring estimated within bands of the score.

    There are as many bands as still have someone followed to the horizon.
    """
    for bands in range(_BANDS, 1, -1):
        within = Censoring(design.cases, (place * bands).astype(np.int64))
        if within.leaves_someone(mass):
            risk = float((mass * within.weights(mass)) @ design.events / mass.sum())
            return {"dropout_bands": bands, "risk_in_bands": risk}
    return {}


def _no_uno_note() -> Note:
    return Note(
        "uno_undefined",
        f"Uno's C is undefined with competing events or {arg.censoring_by}, where one chance of "
        "being uncensored does not hold for both rows of a pair.",
    )
