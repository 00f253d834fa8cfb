"""Calibration over all rows at once: the O:E ratio and Spiegelhalter's test."""

import math
from functools import partial
from typing import Any

from calibcli.base.notes import Note
from calibcli.metrics.family import Metric, family
from calibcli.stats.cases import Floats
from calibcli.stats.chunk import ScoreForms
from calibcli.stats.influence import Influence, Smooth, Statistic
from calibcli.stats.intervals import two_sided_p
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Chunk, Tally


@family(
    "reliability",
    Metric(
        "oe_ratio",
        "O:E",
        "Observed over expected events; above 1, risks are too low",
        "near 1",
        "ratio",
        interval="influence",
        aliases=["oe", "o_e"],
    ),
    needs_probabilities=True,
)
def observed_to_expected(tally: Tally) -> Measurement:
    """The event rate over the mean score. Above 1, the risks are too low.

    >>> observed_to_expected(Tally.from_rows(labels=[1, 1], scores=[0.5, 0.5])).value("oe_ratio")
    2.0
    """
    everyone, scale = tally.population, tally.scale
    assert scale is not None
    observed = tally.total_positives
    (expected,) = everyone.condensed.add_up(lambda c: [c.size @ c.probability])
    level = {"mean_score": expected / tally.total}
    if expected == 0:
        return Measurement(level, [Note("oe_undefined", "O:E is undefined: every score is 0.")])
    # Weighting for censoring keeps the total mass, so that of both tallies is the same.
    ratio = observed / expected
    if observed == 0 or tally.counted.total == 1 or math.isinf(ratio):
        message = "O:E has no interval: it needs an event, a score above 0 and a second row."
        return Measurement({"oe_ratio": ratio, **level}, [Note("oe_no_interval", message)])

    # That of the logarithm, which cannot overflow. The factor turns it into the ratio's.
    def influence(c: ScoreForms) -> Influence:
        nothing = c.score * 0.0
        return Influence(nothing + 1 / observed, nothing)

    def by_population(scores: Floats) -> Floats:
        return to_probability(scores, scale) / -expected

    statistic = Statistic(
        ratio, Smooth(influence), shape="ratio", by_population=by_population, factor=ratio
    )
    return Measurement({"oe_ratio": statistic, **level})


@family(
    "reliability",
    Metric(
        "spiegelhalter_z",
        "Spiegelhalter z",
        "Brier score against what calibration implies, in standard errors",
        "near 0",
        "ratio",
    ),
    Metric("spiegelhalter_p", "Spiegelhalter p", "Two-sided p-value of that z", "higher", "p"),
    needs_probabilities=True,
)
def spiegelhalter(tally: Tally) -> Measurement:
    """How far the Brier score is from what a calibrated model would get; two-sided.

    Source: Spiegelhalter (1986), Statistics in Medicine 5.
    """
    return Measurement(if_independent=partial(_spiegelhalter_test, tally))


def _spiegelhalter_test(tally: Tally) -> Measurement:
    def sums(c: Chunk) -> list[Any]:
        lean, expected = 1 - 2 * c.score, c.size * c.score
        return [(c.positives - expected) @ lean, (expected * (1 - c.score)) @ (lean * lean)]

    excess, variance = tally.probabilities.condensed.add_up(sums)
    if variance == 0:
        message = "Spiegelhalter's test is undefined when every score is 0, 0.5 or 1."
        return Measurement.undefined(Note("spiegelhalter_undefined", message))
    z = excess / math.sqrt(variance)
    return Measurement({"spiegelhalter_z": z, "spiegelhalter_p": two_sided_p(z)})
