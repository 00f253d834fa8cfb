"""Whether the risks are right: in level, in spread, and over each range of scores."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial

from calibcli.base.doubts import HARDLY_RANKS
from calibcli.run.findings import dropout, hosmer_lemeshow
from calibcli.run.findings.inquiry import Inquiry, is_slight, odds_ratio
from calibcli.run.results import Finding, Standing
from calibcli.stats.cases import TOP
from calibcli.stats.intervals import quantile
from calibcli.stats.tests import signed_root

_unclear = partial(Finding, "cannot_tell", Standing.UNCLEAR)
# A slope that is surely below this leaves little of the spread of the scores.
_FLAT = 0.5


def could_test(inquiry: Inquiry) -> bool:
    return inquiry.has_error("oe_ratio")


def examine(inquiry: Inquiry) -> list[Finding]:
    if inquiry.value("brier") is None:
        unscaled = any(note.code == "not_probabilities" for note in inquiry.result.notes)
        cause = "the scores are not probabilities" if unscaled else "see the notes"
        return [_unclear("oe_ratio", "Calibration is undefined", cause)]
    # The bias may be all that a test would find.
    if dropout.CODE in inquiry.support("oe_ratio").doubts(on_intervals=False):
        return []
    of_dropout = dropout.examine(inquiry)
    is_biased = any(one.problem for one in of_dropout)
    if is_biased:
        return of_dropout
    caveat = "; this does not allow for the dropout" if of_dropout else ""
    return [
        *(
            replace(one, evidence=one.evidence + caveat) if one.code.startswith("risks_") else one
            for one in _verdicts(inquiry)
        ),
        *of_dropout,
    ]


def _verdicts(inquiry: Inquiry) -> list[Finding]:
    found = [*_level(inquiry), *_spread(inquiry)]
    # An error over all scores shows in every range too. Only a stronger one is news.
    explained = max((one.strength for one in found if one.problem), default=0)
    found += [
        one for one in _local(inquiry) if one.strength > explained and (one.problem or not found)
    ]
    found = found or hosmer_lemeshow.scattered_misfit(inquiry)
    # Of a group, only faults are reported.
    if found or inquiry.is_group:
        return found
    verdict = _without_clear_error(inquiry)
    return [replace(verdict, evidence=verdict.evidence + hosmer_lemeshow.caveat(inquiry))]


def _graded(size: float) -> tuple[Standing, str]:
    return (Standing.SLIGHT, "slightly ") if is_slight(size) else (Standing.PROBLEM, "")


def _level(inquiry: Inquiry) -> list[Finding]:
    ratio, observed, predicted, rows = map(
        inquiry.value, ("oe_ratio", "prevalence", "mean_score", "n")
    )
    if observed is None or predicted is None or not rows:
        return []
    bounds = inquiry.bounds("oe_ratio") if ratio and 0 < observed < 1 else None
    if bounds and bounds[0] <= 1 <= bounds[1]:
        return []
    z = signed_root(observed, predicted, rows)
    if ratio and bounds:
        if not inquiry.confirms("oe_ratio", z):
            return []
        if not inquiry.job.sampling.is_independent and (
            se := inquiry.result.metrics["oe_ratio_se"]
        ):
            z = math.log(ratio) * ratio / se
    # With one class, or no risk at all, O:E has no usable interval. The count can still be proof.
    elif not inquiry.job.sampling.is_independent or abs(z) < quantile(inquiry.alpha):
        return []
    (standing, degree), is_low = _graded(odds_ratio(observed, predicted)), observed > predicted
    fault = "low" if is_low else "high"
    claim = f"{inquiry.words.risks.capitalize()} are {degree}too {fault}"
    if inquiry.result.question.outcome_class == TOP:
        claim = f"The model is {degree}{'under' if is_low else 'over'}confident"
    evidence = f"{inquiry.rates(observed, predicted)} ({inquiry.cited('oe_ratio', 'O:E')})"
    return [Finding(f"risks_too_{fault}", standing, "oe_ratio", claim, evidence, abs(z))]


def _spread(inquiry: Inquiry) -> list[Finding]:
    slope, bounds = inquiry.value("cal_slope"), inquiry.bounds("cal_slope")
    too_few = inquiry.is_group and not inquiry.support("cal_slope").can_show_a_fault
    if slope is None or bounds is None or bounds[0] <= 1 <= bounds[1] or too_few:
        return []
    fault = "too timid" if slope > 1 else "reversed" if bounds[1] < 0 else "too extreme"
    standing, degree = _graded(slope)
    claim, evidence = f"Predictions are {degree}{fault}", inquiry.cited("cal_slope", "slope")
    strength = inquiry.strength("cal_slope", 1)
    # To call such scores too extreme would suggest that recalibrating could mend them.
    if 0 <= bounds[1] < _FLAT and (inquiry.value("auc") or 1) < HARDLY_RANKS:
        claim, strength = "The scores say little about the outcome", math.inf
        evidence = f"{inquiry.cited('auc', 'AUC')}; {evidence}"
    return [Finding(fault.replace(" ", "_"), standing, "cal_slope", claim, evidence, strength)]


def _local(inquiry: Inquiry) -> list[Finding]:
    rate = inquiry.result.measurement.estimate("range_rate")
    if rate is None or rate.trials is None:
        return []
    size, expected, tried = (
        inquiry.value(name) or 0 for name in ("range_size", "range_expected", "ranges_tried")
    )
    # Never more than there are rows, however alike a few of them happen to be.
    trials = min(rate.trials, inquiry.value("n") or 1)
    strength = abs(signed_root(rate.value, expected / size, trials))
    if strength < quantile(inquiry.alpha / tried, rate.df):
        return []
    low, high = rate.interval(inquiry.alpha / tried) if rate.interval else (0, 1)
    # Only the interval allows for heavy rows that the sample missed.
    if not inquiry.job.sampling.is_independent and low <= expected / size <= high:
        return []
    is_weighted = inquiry.job.is_set("weight") or inquiry.job.is_set("follow_up")
    counts = f"{rate.value * size:,.0f} observed, {expected:,.1f} expected"
    evidence = (
        f"at {_range(inquiry)}, {inquiry.rates(rate.value, expected / size)} "
        f"({'weighted' if is_weighted else counts})"
    )
    standing, degree = _graded(odds_ratio(rate.value, expected / size))
    fault = "low" if rate.value > expected / size else "high"
    claim = f"Some {inquiry.words.risks} are {degree}too {fault}"
    return [Finding("local_misfit", standing, None, claim, evidence, strength)]


def _range(inquiry: Inquiry) -> str:
    """Its ends are rounded outwards, but never so far as to take in another score."""
    below, lowest, highest, above = (
        inquiry.value(f"range_{end}") or 0.0 for end in ("below", "lowest", "highest", "above")
    )
    if lowest == highest:
        return f"a {inquiry.words.risk} of {lowest:.6g}"
    low = _shortest(lowest, ROUND_FLOOR, lambda end: end > below)
    high = _shortest(highest, ROUND_CEILING, lambda end: end < above)
    return f"{inquiry.words.risks} from {low} to {high}"


def _shortest(score: float, rounding: str, is_allowed: Callable[[float], bool]) -> str:
    ends = (Context(digits, rounding).create_decimal(repr(score)) for digits in range(2, 18))
    return repr(next(filter(is_allowed, map(float, ends)), score)).removesuffix(".0")


def _room_among_the_others(inquiry: Inquiry, predicted: float) -> str | None:
    """Says how far off the rarer outcome may be, since O:E stays near 1 if events are common."""
    bounds = inquiry.result.interval("oe_ratio")
    if bounds is None or predicted >= 1:
        return None
    most, least = (max(1 - ratio * predicted, 0) / (1 - predicted) for ratio in bounds)
    if is_slight(least) and is_slight(most):
        return None
    return f"{inquiry.words.others} may be {least:.2f} to {most:.2f} times as common as predicted"


def _without_clear_error(inquiry: Inquiry) -> Finding:
    """The finding if no test shows an error.

    It reassures only as far as the intervals are narrow.
    """
    level, slope = inquiry.cited("oe_ratio", "O:E"), inquiry.cited("cal_slope", "slope")
    words, both = inquiry.words, f"{level}; {slope}"
    observed, predicted = inquiry.value("prevalence"), inquiry.value("mean_score")

    def fits(name: str) -> bool:
        bounds = inquiry.result.interval(name)
        return bounds is not None and all(map(is_slight, bounds))

    if not (inquiry.result.interval("oe_ratio") or inquiry.result.interval("cal_slope")):
        return _unclear("oe_ratio", "Calibration cannot be judged without intervals", both)
    cannot_tell = f"These data cannot tell whether the {words.risks} are right"
    if lack := inquiry.support("oe_ratio").lack:
        return _unclear("oe_ratio", cannot_tell, f"{lack}; {both}")
    if not fits("oe_ratio") or observed is None or predicted is None:
        return _unclear("oe_ratio", cannot_tell, both)
    if others := _room_among_the_others(inquiry, predicted):
        return _unclear("oe_ratio", cannot_tell, f"{others}; {both}")
    if fits("cal_slope") and not inquiry.support("cal_slope").lack:
        claim = "No error in overall level or spread was detected"
        return Finding("no_error_detected", Standing.FINE, "oe_ratio", claim, both)
    evidence = (
        f"{inquiry.rates(observed, predicted)} ({level}). These data cannot tell whether high and "
        f"low {words.risks} fit too ({slope})"
    )
    return _unclear("cal_slope", f"The average {words.risk} fits", evidence)
