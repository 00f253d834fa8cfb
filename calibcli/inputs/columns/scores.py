"""Settles the scale of a column of scores, and says what those that are on none might be."""

from typing import NamedTuple

import numpy as np

from calibcli.base.errors import InputError
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns.numbers import NumberCollector
from calibcli.inputs.options import Stated
from calibcli.options.settings import LOG_ODDS_SCALES, Scale
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.scales import complement, hazard_to_log_odds, to_probability

# A sum of probabilities in single precision can miss 0 or 1 by the first, and one of rounded
# probabilities by the second.
_ROUNDING, _COARSE_ROUNDING = 1e-6, 1.00001e-4
_LARGEST_LOGIT, _LARGEST_PREDICTOR = 1e100, 100
_SOFTMAX = "If it is one of several logits, one for each class, "
# Log-odds that come this close to 0 would nearly always pass it too.
_NEAR_ZERO = -0.1
# A linear model's estimates of probabilities stray about this far from 0 to 1.
_STRAYING = 0.5


class Scores(NamedTuple):
    values: Floats
    scale: Scale | None
    notes: tuple[Note, ...] = ()


def of_one_event(column: NumberCollector, stated: Stated) -> Scores:
    """What a survival model gives is turned into the risk of the event, or its log-odds."""
    if stated.scale == "survival":
        values, scale, notes = scaled_scores(column, "probability")
        return Scores(complement(to_probability(values, scale or "probability")), "survival", notes)
    if stated.scale == "reversed":
        message = "Higher is taken as safer, so the scores are negated. They only rank."
        return Scores(0.0 - column.finish().values, None, (Note("not_probabilities", message),))
    if stated.scale != "cox":
        is_one_of_set = column.slot.header.may_be_one_logit(column.slot.found)
        return scaled_scores(column, stated.scale, is_one_of_set)
    predictor = scaled_scores(column, "logit").values
    if stated.baseline_survival is None:
        message = f"A Cox predictor alone only ranks. For calibration, add {arg.baseline_survival}."
        return Scores(predictor, None, (Note("not_probabilities", message),))
    if np.nanmax(np.abs(predictor), initial=0) > _LARGEST_PREDICTOR:
        row = np.nanargmax(np.abs(predictor))
        raise column.bad_value(row, "which is far too large for a log hazard ratio")
    hazard = -np.log(stated.baseline_survival) * np.exp(predictor)
    return Scores(hazard_to_log_odds(hazard), "cox")


def scaled_scores(
    column: NumberCollector, scale: Scale | None, is_one_of_set: bool = False
) -> Scores:
    """The scale is the stated one; else probability if all scores fit; else there is none."""
    values = column.finish().values
    scale = _scale_from_signs(column, scale)
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if scale in LOG_ODDS_SCALES:
        if max(-low, high) > _LARGEST_LOGIT:
            row = np.nanargmax(np.abs(values))
            raise column.bad_value(row, f"which is far too large for log-odds. Check {arg.scale}")
        doubts = doubts_about_logits(column.name, high, is_one_of_set) if scale == "logit" else ()
        return Scores(values, scale, doubts)
    if scale == "log":
        if high > _COARSE_ROUNDING:
            why = f"but the logarithm of a probability is never above 0. Check {arg.scale}"
            raise column.bad_value((values > _COARSE_ROUNDING).argmax(), why)
        return Scores(values, scale, _overshoot_notes(values, values > 0, "0", column))
    top = 100 if scale == "percent" else 1
    if not (low < 0 or high > top):
        return Scores(values, scale or "probability")
    excess = np.maximum(-values, values - top) / top
    # Scores that are all tiny, of either sign, are no probabilities with a rounding error.
    outside = excess > (_COARSE_ROUNDING if scale or high > 0.01 else _ROUNDING)
    if not outside.any():
        notes = _overshoot_notes(values, excess > 0, f"0 or {top}", column)
        return Scores(values, scale or "probability", notes)
    row = outside.argmax()
    if scale is not None:
        raise column.bad_value(row, f"but a {scale} lies between 0 and {top}. Check {arg.scale}")
    message = (
        f"Column {quoted(column.name)} runs from {low:.7g} to {high:.7g} (first outside 0 to 1 "
        f"at {column.slot.locator.of(row)}), so it does not hold probabilities, and has no "
        f"calibration. {scale_advice(values, outside, is_one_of_set)}"
    )
    return Scores(values, None, (Note("not_probabilities", message),))


def _overshoot_notes(
    values: Floats, past: Mask, limits: str, column: NumberCollector
) -> tuple[Note, ...]:
    if not past.any():
        return ()
    row = past.argmax()
    message = (
        f"{counted(int(past.sum()), 'score')} in column {quoted(column.name)} passed {limits} by "
        f"a rounding error, first {values[row]} at {column.slot.locator.of(row)}. Calibration "
        "reads such scores as the limit itself."
    )
    return (Note("rounding_overshoot", message),)


def _scale_from_signs(column: NumberCollector, scale: Scale | None) -> Scale | None:
    if "percent" not in column.styles:
        return scale
    place, text = column.styles["percent"]
    if scale in ("logit", "log"):
        problem = f"found {quoted(text)}, but a percentage is no logarithm. Check {arg.scale}."
    elif "bare" in column.styles and scale != "percent":
        other, bare = column.styles["bare"]
        problem = (
            f"found {quoted(text)}, but {quoted(bare)} on {other.unit} {other.number} has no % "
            f"sign. If all are percentages, say {arg.scale('percent')}."
        )
    else:
        return "percent"
    raise InputError("ambiguous_number", problem, place, column.name)


def scale_advice(values: Floats, outside: Mask, is_one_of_set: bool) -> str:
    """Says what such scores may be. `outside` marks the values that are no probabilities."""
    low, high, strays = np.nanmin(values), np.nanmax(values), values[outside]
    inside = values[~outside & ~np.isnan(values)]
    is_one_code = strays.min() == strays.max() and strays[0] == round(strays[0])
    if is_one_code and (inside != inside.round()).any():
        code = f"{strays[0]:.0f}"
        remedy = to_type(("--missing", code), ("--drop-missing",))
        return f"If {code} stands for no value, add {remedy}."
    if is_one_of_set and not (low >= 0 and high > 50):
        return f"{_SOFTMAX}add {arg.scale('softmax')}."
    if high <= 1e-4:
        return (
            "No score is above 0. If they are logarithms of probabilities, add "
            f"{arg.scale('log')}; if they are log-odds, {arg.scale('logit')}."
        )
    is_near = low > -_STRAYING and high < 1 + _STRAYING
    if len(strays) < len(inside) * (0.5 if is_near else 0.1):
        return "If they are meant as probabilities, correct or clip those outside."
    if low < 0:
        return (
            f"If they are log-odds, add {arg.scale('logit')}; for the predictor of a Cox model, "
            f"{arg.scale('cox')}."
        )
    if 1 + _STRAYING <= high <= 100:
        return f"If they are percentages, add {arg.scale('percent')}."
    return "It still serves to rank."


def doubts_about_logits(column: str, high: float, is_one_of_set: bool) -> tuple[Note, ...]:
    if is_one_of_set:
        doubt = f"{_SOFTMAX}that is wrong: use {arg.scale('softmax')}."
    elif _NEAR_ZERO < high <= 1e-4:
        doubt = (
            "It stops just short of 0: if it is the logarithm of a probability, use "
            f"{arg.scale('log')}."
        )
    else:
        return ()
    return (Note("doubtful_scale", f"Column {quoted(column)} is read as log-odds. {doubt}"),)
