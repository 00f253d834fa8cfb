"""What `plan` gives, and its options. The work is in `planning.py`."""

import math

from calibcli.metrics.family import Metric, family
from calibcli.options.option import Option, number, to_float
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Tally

USUAL_WIDTHS = {"oe_ratio": 0.2, "cal_slope": 0.2, "auc": 0.1}


def _width(given: object) -> str:
    name, _, width = str(given).lower().replace(" ", "").partition("=")
    if not 1e-6 <= to_float(width) < math.inf:
        raise ValueError("a metric and the width of its interval, as in auc=0.05")
    return f"{name}={to_float(width):.15g}"


def size_for(name: str) -> Metric:
    return Metric(
        f"n_for_{name}", f"n for {name}", f"Rows for the wanted width of {name}", kind="count"
    )


PREVALENCE = Option(
    "prevalence",
    "Without a pilot: the expected share of events.",
    number("a share between 0 and 1, such as 0.2", lambda share: 1e-9 <= share <= 1 - 1e-9),
    "P",
)
AUC = Option(
    "auc",
    "Without a pilot: the expected AUC.",
    number("from 0.51 to 0.999", lambda auc: 0.51 <= auc <= 0.999),
    "A",
)
WIDTH = Option(
    "width",
    "The width that an interval may have. Repeats.  [default: oe_ratio=0.2, cal_slope=0.2, "
    "auc=0.1]",
    _width,
    "NAME=W",
    is_list=True,
)


@family(
    "plan",
    *map(size_for, USUAL_WIDTHS),
    Metric("n_needed", "Rows needed", "The largest of those sizes", kind="count"),
    Metric("events_needed", "Events needed", "Those expected among so many rows", kind="count"),
    options=[PREVALENCE, AUC, WIDTH],
)
def sizes(tally: Tally, **options: object) -> Measurement:
    return Measurement()
