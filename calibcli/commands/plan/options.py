"""The options of `plan`."""

import math

from calibcli.options.option import Option, number, to_float
from calibcli.options.settings import Settings

USUAL_WIDTHS = {"oe_ratio": 0.2, "cal_slope": 0.2, "auc": 0.1}


def _width(given: object) -> str:
    name, _, width = str(given).lower().replace(" ", "").partition("=")
    if not 1e-6 <= to_float(width) < math.inf:
        raise ValueError("a metric and the width of its interval, as in auc=0.05")
    return f"{name}={to_float(width):.15g}"


PREVALENCE = Option(
    "prevalence",
    "Without a pilot: the expected share of events.",
    number("a share between 0 and 1, such as 0.2", lambda share: 1e-9 <= share <= 1 - 1e-9),
    "P",
    is_everyday=True,
)
AUC = Option(
    "auc",
    "Without a pilot: the expected AUC.",
    number("from 0.51 to 0.999", lambda auc: 0.51 <= auc <= 0.999),
    "A",
    is_everyday=True,
)
WIDTH = Option(
    "width",
    "The width that an interval may have. Repeats.  [default: oe_ratio=0.2, cal_slope=0.2, "
    "auc=0.1]",
    _width,
    "NAME=W",
    is_list=True,
    is_everyday=True,
)


def widths_of(settings: Settings) -> dict[str, float]:
    """How wide each metric's interval may be."""
    given = (text.partition("=") for text in settings.repeated["width"])
    return USUAL_WIDTHS | {name: float(width) for name, _, width in given}


def plans_a_comparison(settings: Settings) -> bool:
    return any(name.endswith("_diff") for name in widths_of(settings))
