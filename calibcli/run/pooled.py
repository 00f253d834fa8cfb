"""Which metrics are pooled across groups, on what scale, and when the groups do not allow it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.run.job import Job
from calibcli.run.results import Result
from calibcli.stats.cases import BinaryCases, Floats, Grouping
from calibcli.stats.intervals import NO_WIDTH
from calibcli.stats.pooling import Pooled, random_effects
from calibcli.stats.scales import expit


class _Scale(NamedTuple):
    to: Callable[[float], float]
    # Of a value: what its standard error is divided by on the way there.
    stretch: Callable[[float], float]
    back: Callable[[float], float]


# Of the rows. Overlap this slight changes the pooled error by a few percent.
_SLIGHT_OVERLAP = 0.1
_OWN = _Scale(float, lambda _: 1.0, float)
_SCALES = {
    "auc": _Scale(
        lambda auc: math.log(auc / (1 - auc)),
        lambda auc: auc * (1 - auc),
        lambda log_odds: float(expit(np.array([log_odds]))[0]),
    ),
    "oe_ratio": _Scale(math.log, float, lambda log: math.exp(log) if log < 700 else math.inf),
    "cal_intercept": _OWN,
    "cal_slope": _OWN,
}
_SCALES["harrell_c"] = _SCALES["auc"]


def has_usable_error(group: Result, name: str) -> bool:
    one = group.measurement.estimate(name)
    return bool(one and (one.se or 0) > NO_WIDTH and _SCALES.get(name, _OWN).stretch(one.value) > 0)


def on_pooling_scale(groups: Sequence[Result], name: str) -> tuple[Floats, Floats]:
    """The values and their variances, of the groups that have a standard error above 0."""
    scale = _SCALES.get(name, _OWN)
    estimates = (one.measurement.estimate(name) for one in groups if has_usable_error(one, name))
    usable = [
        (scale.to(one.value), (one.se / scale.stretch(one.value)) ** 2)
        for one in estimates
        if one and one.se
    ]
    values, variances = np.array(usable).reshape(-1, 2).T
    return values, variances


def units_of(groups: Sequence[Result]) -> list[Result]:
    """What is pooled: the groups that are large enough, then the others as one."""
    merged = [one.pooled_as for one in groups if one.pooled_as]
    return [*(one for one in groups if one.pooled_as is None), *merged[:1]]


def pooled(groups: Sequence[Result], job: Job) -> dict[str, Pooled | None]:
    """Pools each metric. None with fewer than two usable groups, or if they hold the same cases."""
    names = (
        m.name for m in job.metrics if m.name in _SCALES or (m.has_test and job.command.compares)
    )
    found: dict[str, Pooled | None] = {name: None for name in names if name in groups[0].metrics}
    are_independent = all(note.code != "not_pooled" for note in groups[0].notes)
    units = units_of(groups)
    for name in found:
        values, variances = on_pooling_scale(units, name)
        if are_independent and len(values) > 1:
            on_scale = random_effects(values, variances, job.settings.alpha)
            found[name] = on_scale.mapped(_SCALES.get(name, _OWN).back)
    return found


def overlap_notes(models: Sequence[BinaryCases]) -> dict[str | None, list[Note]]:
    """Notes each --by column whose groups share cases, since pooling takes them as independent."""
    notes: dict[str | None, list[Note]] = {}
    for by in models[0].groups if models else ():
        overlap = max(_overlap(cases, cases.groups[by]) for cases in models)
        if overlap > _SLIGHT_OVERLAP:
            message = (
                f"The groups of {by} are not pooled, as they are not independent: {overlap:.0%} of "
                "the rows share their cluster with another group. The overall result allows for it."
            )
            if models[0].sampling.cluster is None:
                message = (
                    f"The groups of {by} are not pooled: ids repeat on {overlap:.0%} of the rows, "
                    "so the groups may hold the same cases. If rows of one id belong together, "
                    f"say so with {arg.cluster}; if not, make the ids unique or remove them."
                )
            notes[by] = [Note("not_pooled", message)]
        elif overlap:
            message = "Pooling takes the groups as independent, but a few may share cases."
            notes[by] = [Note("groups_overlap", message)]
    return notes


def _overlap(cases: BinaryCases, grouping: Grouping) -> float:
    """The share of the rows whose cluster lies in several groups, or whose id repeats."""
    if (clusters := cases.sampling.cluster) is None:
        return cases.repeated_ids
    one_of_its_groups = np.zeros(clusters.max() + 1, grouping.codes.dtype)
    one_of_its_groups[clusters] = grouping.codes
    is_split = np.bincount(clusters, one_of_its_groups[clusters] != grouping.codes) > 0
    return float(np.average(is_split[clusters], weights=cases.sampling.count))
