"""Says what scores that are no probabilities might be. A wrong --scale gives wrong numbers."""

import numpy as np

from calibcli.cases import Floats, Mask
from calibcli.notes import Note, quoted

_SOFTMAX = "If it is one of several logits, one for each class, "
# Log-odds that come this close to 0 would nearly always pass it too.
_NEAR_ZERO = -0.1
# A linear model's estimates of probabilities stray about this far from 0 to 1.
_STRAYING = 0.5


def scale_advice(values: Floats, outside: Mask, is_one_of_set: bool) -> str:
    """`outside` marks the values that are no probabilities."""
    low, high, strays = np.nanmin(values), np.nanmax(values), values[outside]
    inside = values[~outside & ~np.isnan(values)]
    is_one_code = strays.min() == strays.max() and strays[0] == round(strays[0])
    if is_one_code and (inside != inside.round()).any():
        code = f"{strays[0]:.0f}"
        return f"If {code} stands for no value, add --missing {code} --drop-missing."
    if is_one_of_set and not (low >= 0 and high > 50):
        return f"{_SOFTMAX}add --scale softmax."
    if high <= 1e-4:
        return (
            "No score is above 0. If they are logarithms of probabilities, add --scale log; if "
            "they are log-odds, --scale logit."
        )
    is_near = low > -_STRAYING and high < 1 + _STRAYING
    if len(strays) < len(inside) * (0.5 if is_near else 0.1):
        return "If they are meant as probabilities, correct or clip those outside."
    if low < 0:
        return "If they are log-odds, add --scale logit."
    if 1 + _STRAYING <= high <= 100:
        return "If they are percentages, add --scale percent."
    return "It still serves to rank."


def doubts_about_logits(column: str, high: float, is_one_of_set: bool) -> tuple[Note, ...]:
    if is_one_of_set:
        doubt = f"{_SOFTMAX}that is wrong: use --scale softmax."
    elif _NEAR_ZERO < high <= 1e-4:
        doubt = (
            "It stops just short of 0: if it is the logarithm of a probability, use --scale log."
        )
    else:
        return ()
    return (Note("doubtful_scale", f"Column {quoted(column)} is read as log-odds. {doubt}"),)
