"""Whether the risks are right: in level, in spread, and over each range of scores."""

import math
from functools import partial

from calibcli.run.findings import hosmer_lemeshow
from calibcli.run.findings.case import Case, is_slight, odds_ratio, shares
from calibcli.run.phrasing import percent
from calibcli.run.results import Finding, Standing
from calibcli.stats.deviance import signed_root
from calibcli.stats.intervals import NO_WIDTH, quantile

# The precision that Riley et al. (2021, Statistics in Medicine 40) plan a validation for.
_USEFUL_MARGIN = 0.1
_FEWEST_FOR_A_GROUP_SLOPE = 5
_unclear = partial(Finding, "cannot_tell", Standing.UNCLEAR)


def examine(case: Case) -> list[Finding]:
    if case.value("brier") is None:
        unscaled = any(note.code == "not_probabilities" for note in case.result.notes)
        cause = "the scores are not probabilities" if unscaled else "see the notes"
        return [_unclear("oe_ratio", "Calibration is undefined", cause)]
    found = [*_level(case), *_spread(case)]
    # An error over all scores shows in every range too. Only a stronger one is news.
    explained = max((one.strength for one in found if one.problem), default=0)
    found += [
        one for one in _local(case) if one.strength > explained and (one.problem or not found)
    ]
    found = found or hosmer_lemeshow.scattered_misfit(case)
    # Of a group, only faults are reported.
    return found if found or case.is_group else [_without_clear_error(case)]


def _error(
    code: str, metric: str, subject: str, fault: str, evidence: str, size: float, strength: float
) -> list[Finding]:
    standing = Standing.SLIGHT if is_slight(size) else Standing.PROBLEM
    headline = f"{subject} {'slightly ' if is_slight(size) else ''}{fault}"
    return [Finding(code, standing, metric, headline, evidence, strength)]


def _level(case: Case) -> list[Finding]:
    ratio, observed, bounds = (
        case.value("oe_ratio"),
        case.value("prevalence"),
        case.bounds("oe_ratio"),
    )
    predicted, rows = case.value("mean_score"), case.value("n")
    if observed is None or predicted is None or not rows:
        return []
    bounds = bounds if ratio and 0 < observed < 1 else None
    if bounds and bounds[0] <= 1 <= bounds[1]:
        return []
    z = signed_root(observed, predicted, rows)
    if ratio and bounds:
        if not case.confirms(z):
            return []
        if not case.plan.independent and (error := _relative_error(case, "oe_ratio")):
            z = math.log(ratio) / error
    # With one class, or no risk at all, O:E has no usable interval. The count can still be proof.
    elif not case.plan.independent or abs(z) < quantile(case.alpha):
        return []
    seen, due = shares(observed, predicted)
    evidence = f"{seen} had the event, {due} were predicted ({case.cited('oe_ratio', 'O:E')})"
    fault, size = "low" if observed > predicted else "high", odds_ratio(observed, predicted)
    return _error(
        f"risks_too_{fault}", "oe_ratio", "Risks are", f"too {fault}", evidence, size, abs(z)
    )


def _spread(case: Case) -> list[Finding]:
    slope, bounds = case.value("cal_slope"), case.bounds("cal_slope")
    too_few = case.is_group and case.result.smaller_class < _FEWEST_FOR_A_GROUP_SLOPE
    if slope is None or bounds is None or bounds[0] <= 1 <= bounds[1] or too_few:
        return []
    fault = "too timid" if slope > 1 else "reversed" if bounds[1] < 0 else "too extreme"
    code, evidence = fault.replace(" ", "_"), case.cited("cal_slope", "slope")
    strength = case.strength("cal_slope", 1)
    return _error(code, "cal_slope", "Predictions are", fault, evidence, slope, strength)


def _local(case: Case) -> list[Finding]:
    rate = case.result.measured.estimate("range_rate")
    if rate is None:
        return []
    lowest, highest, size, expected, tried = (
        case.value(name) or 0
        for name in (
            "range_lowest",
            "range_highest",
            "range_size",
            "range_expected",
            "ranges_tried",
        )
    )
    if case.plan.independent:
        trials = size
    elif rate.se and rate.se > NO_WIDTH and 0 < rate.value < 1:
        # Never more than there are rows, however alike a few of them happen to be.
        trials = min(rate.value * (1 - rate.value) / rate.se**2, case.value("n") or 1)
    else:
        return []
    strength = abs(signed_root(rate.value, expected / size, trials))
    if strength < quantile(case.alpha / tried, rate.df):
        return []
    seen, due = shares(rate.value, expected / size)
    counts = f"{rate.value * size:,.0f} observed, {expected:,.1f} expected"
    weighted = "" if case.plan.reading.weight is None else ", weighted"
    evidence = (
        f"at {_scores(lowest, highest)}, {seen} had the event and {due} were predicted "
        f"({counts}{weighted})"
    )
    slight = is_slight(odds_ratio(rate.value, expected / size))
    headline = "Slight misfit detected" if slight else "Misfit detected"
    standing = Standing.SLIGHT if slight else Standing.PROBLEM
    return [Finding("local_misfit", standing, None, headline, evidence, strength)]


def _scores(lowest: float, highest: float) -> str:
    if lowest == highest:
        return f"a score of {lowest:.6g}"
    pairs = ((f"{lowest:.{digits}g}", f"{highest:.{digits}g}") for digits in range(2, 18))
    return "scores from {} to {}".format(*next(pair for pair in pairs if pair[0] != pair[1]))


def _without_clear_error(case: Case) -> Finding:
    """Neither interval shows an error. That reassures only as far as they are narrow."""
    cited = f"{case.cited('oe_ratio', 'O:E')}; {case.cited('cal_slope', 'slope')}"
    intervals = {name: case.result.interval(name) for name in ("oe_ratio", "cal_slope")}
    if not any(intervals.values()):
        return _unclear("oe_ratio", "Calibration cannot be judged without intervals", cited)
    wide = [name for name, ends in intervals.items() if not (ends and all(map(is_slight, ends)))]
    if not wide:
        headline = "No error in overall level or spread was detected"
        return Finding("no_error_detected", Standing.FINE, "oe_ratio", headline, cited)
    question = (
        "the risks are right" if "oe_ratio" in wide else "predictions are too extreme or too timid"
    )
    errors = [error for name in wide if (error := _relative_error(case, name))]
    margin = quantile(case.plan.settings.alpha) * max(errors, default=0)
    if _USEFUL_MARGIN < margin < 1e3 and case.result.smaller_class:
        needed = case.events((margin / _USEFUL_MARGIN) ** 2)
        cited += f"; {needed} would tell to within {percent(_USEFUL_MARGIN)}"
    headline = f"With {case.events()} these data cannot tell whether {question}"
    return _unclear(wide[0], headline, cited)


def _relative_error(case: Case, name: str) -> float | None:
    """The standard error that the metric would have at its ideal of 1."""
    estimate = case.result.measured.estimate(name)
    if estimate is None or estimate.se is None:
        return None
    return estimate.se / estimate.value if name == "oe_ratio" else estimate.se
