"""The calibration intercept and slope."""

import math

import numpy as np

from calibcli.base.doubts import is_much, is_much_of_an_outcome
from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.metrics.family import ONE_CLASS, Metric, family
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.chunk import Chunk, ScoreForms
from calibcli.stats.influence import Classical, Influence, Smooth, Statistic
from calibcli.stats.logistic import LineFit, LineFitter, certain_errors, certain_rows
from calibcli.stats.measurement import Measurement, Value
from calibcli.stats.scales import expit
from calibcli.stats.tally import Tally


@family(
    "reliability",
    Metric(
        "cal_intercept",
        "Intercept",
        "Log-odds shift that the scores need; above 0, risks are too low",
        "near 0",
        "ratio",
        interval="influence",
        aliases=["intercept", "calibration_intercept", "citl"],
    ),
    Metric(
        "cal_slope",
        "Slope",
        "Calibration slope; below 1, predictions are too extreme",
        "near 1",
        "ratio",
        interval="influence",
        aliases=["slope", "calibration_slope"],
    ),
    Metric(
        "cal_n_used",
        "Rows in the fit",
        "Rows with 0 < score < 1, on which intercept and slope rest",
        kind="count",
    ),
    needs_probabilities=True,
)
def logistic_calibration(tally: Tally) -> Measurement:
    """The intercept with the slope held at 1 (ideal 0), and the free slope (ideal 1).

    A positive intercept means that risks are too low; a slope under 1, too extreme.
    Source: Cox (1958), Biometrika 45.
    """
    left_out = certain_rows(tally.counted)
    values: dict[str, Value] = {"cal_n_used": tally.counted.total - left_out}
    notes = []
    if left_out:
        message = (
            f"Calibration intercept and slope leave out {counted(left_out, 'row')} scored "
            "exactly 0 or 1, which have no log-odds; the worst errors may be among them."
        )
        notes.append(Note("logit_rows_left_out", message))
    errors = certain_errors(tally.counted) if left_out else 0
    rarer = min(tally.counted.total_positives, tally.counted.total_negatives)
    if is_much(errors, of=tally.counted.total) or is_much_of_an_outcome(errors, of=rarer):
        message = (
            f"The fit of the slope leaves out {counted(errors, 'row')} on which a score of exactly "
            "0 or 1 was wrong. Go by O:E or the Brier score, which count every row."
        )
        notes.append(Note("certain_errors_left_out", message))
    if not tally.pairs:
        return Measurement(values, [*notes, ONE_CLASS])
    lines = LineFitter(tally)
    for name, free_slope in (("cal_intercept", False), ("cal_slope", True)):
        if found := lines.fit(free_slope=free_slope):
            values[name] = _coefficient(found, free_slope)
        else:
            message = (
                f"The {'slope' if free_slope else 'intercept'} is undefined: {lines.why_no_fit()}."
            )
            notes.append(Note("no_convergence", message))
    return Measurement(values, notes)


def _coefficient(found: LineFit, free_slope: bool) -> Statistic:
    intercept, slope, information, pivot = found

    def influence(c: ScoreForms) -> Influence:
        """A row's residual times its leverage."""
        in_fit = np.isfinite(c.log_odds)
        given = np.where(in_fit, c.log_odds, 0)
        leverage = in_fit * (given - pivot if free_slope else 1) / information
        other = -expit(intercept + slope * given) * leverage
        return Influence(other + leverage, other)

    return Statistic(
        slope if free_slope else intercept,
        Smooth(influence),
        classical=Classical(information**-0.5),
    )


def coefficients_of_the_line(tally: Tally) -> dict[str, Statistic]:
    """The intercept and the slope where both are free, as a map has them."""
    if (found := LineFitter(tally).fit(free_slope=True)) is None:
        return {}

    def risks(c: ScoreForms) -> tuple[Floats, Mask]:
        in_fit = np.isfinite(c.log_odds)
        return expit(found.intercept + found.slope * np.where(in_fit, c.log_odds, 0)), in_fit

    def information(c: Chunk) -> list[Floats]:
        risk, in_fit = risks(c)
        return [c.size @ (in_fit * risk * (1 - risk))]

    (of_level,), slope = tally.condensed.add_up(information), _coefficient(found, True)

    def influence(c: ScoreForms) -> Influence:
        """The line's height at its pivot is independent of its slope."""
        assert isinstance(slope.influence, Smooth)
        (risk, in_fit), of_slope = risks(c), slope.influence(c)
        return Influence(
            in_fit * (1 - risk) / of_level - found.pivot * of_slope.event,
            in_fit * -risk / of_level - found.pivot * of_slope.other,
        )

    se = math.sqrt(1 / of_level + found.pivot**2 / found.information)
    intercept = Statistic(found.intercept, Smooth(influence), classical=Classical(se))
    return {"intercept": intercept, "slope": slope}
