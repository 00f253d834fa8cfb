"""How long a cohort was followed, and how its follow-up ended."""

import numpy as np

from calibcli.base.notes import Note
from calibcli.metrics.family import Metric, family
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.designs import Survey
from calibcli.stats.measurement import Measurement, Value
from calibcli.stats.sorting import Counts, rank_rows

_NO_MEDIAN = Note(
    "no_median", "The median follow-up is undefined: too few rows end without an event."
)
# A product of fractions that is a half may miss it by this much.
_ROUNDING = 1e-9


@family(
    "all",
    Metric(
        "n_competing",
        "Competing",
        "Competing events by the horizon",
        kind="count",
        only_with="follow_up",
    ),
    Metric(
        "n_at_risk",
        "At risk",
        "Rows whose time reaches the horizon",
        kind="count",
        only_with="follow_up",
    ),
    Metric(
        "median_follow_up",
        "Median follow-up",
        "The reverse Kaplan-Meier median",
        kind="statistic",
        only_with="follow_up",
    ),
    of_rows=True,
)
def follow_up(design: Survey) -> Measurement:
    cases, copies = design.cases, design.copies
    times, horizon = cases.sampling.follow_up, cases.question.horizon
    assert times is not None
    competing = np.zeros(len(times), bool) if cases.competing is None else cases.competing
    is_lost = ~(cases.labels | competing)
    values: dict[str, Value] = {"median_follow_up": _median(times, is_lost, design.sampled)}
    notes = [_NO_MEDIAN] if values["median_follow_up"] is None else []
    if horizon is None:
        values["n_censored"] = int(copies[is_lost].sum())
    else:
        competing = competing & (times <= horizon)
        values["n_at_risk"] = int(copies[times >= horizon].sum())
    return Measurement(values | {"n_competing": int(copies[competing].sum())}, notes)


def _median(times: Floats, is_lost: Mask, mass: Counts) -> float | None:
    """The time by which half would be lost if no event ended follow-up.

    Where the curve rests at a half, it is the middle of that stretch.
    Source: Schemper and Smith (1996), Controlled Clinical Trials 17.
    """
    distinct, entries = rank_rows(times)
    ending, lost = (np.bincount(entries, one) for one in (mass, mass * is_lost))
    followed = (1 - lost / ending[::-1].cumsum()[::-1]).cumprod()
    reached, passed = (distinct[followed < 0.5 + slack][:1] for slack in (_ROUNDING, -_ROUNDING))
    return float(np.mean([*reached, *passed])) if len(reached) else None
