"""Which results a panel of curves shows, under what names, and their data as arrays."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from calibcli.base.text import counted
from calibcli.run.job import MOST_GROUPS_DRAWN
from calibcli.run.phrasing import by_time, group_name, result_name
from calibcli.run.results import Result, Run
from calibcli.stats.cases import Floats, Question
from calibcli.stats.measurement import Table

# There are colours for ten classes and the top class.
MOST_TOLD_APART = 11
_SIZEABLE = 5
_POINTS = {
    "each_score": "Each distinct score",
    "equal_counts": "Groups of equal count",
    "equal_counts_top_halved": "Groups of equal count, the top one split",
    "imputed_points": "Groups of rows, pooled over the imputations",
}


class Series(NamedTuple):
    """Series that are too many to tell apart are `faint`, and share names and positions."""

    name: str
    result: Result
    position: int
    faint: bool = False

    def curve(self, name: str, *wanted: str) -> list[Floats]:
        return columns(self.result.measurement.curves[name], *wanted)


def with_curve(series: Sequence[Series], name: str) -> list[Series]:
    return [one for one in series if name in one.result.measurement.curves]


def namer(run: Run) -> Callable[[Result], str]:
    """Names that leave out the model if there is only one."""
    if run.has_several_horizons:
        return lambda result: f"{result_name(result)}, {by_time(result.question)}"
    if len(run.results) == 1 or len({result.model for result in run.results}) > 1:
        return result_name
    if run.has_classes:
        return lambda result: result_name(result, with_model=False)
    return lambda result: "All rows" if result.by is None else group_name(result)


def overlaid(run: Run) -> list[Series]:
    """Every model or class. One model also shows its groups, if they are few and no periods."""
    groups = [result for result in run.results if result.by is not None]
    few = len(groups) <= MOST_GROUPS_DRAWN and not any(group.start for group in groups)
    if len(run.results) == 1 or (len(run.overall) == 1 and few):
        return series_of(run.results, namer(run))
    if len(run.overall) == 1:
        return series_of(run.overall, lambda result: f"{result.model}, all rows")
    return series_of(run.overall, namer(run))


def series_of(results: Sequence[Result], name: Callable[[Result], str]) -> list[Series]:
    if len(results) <= MOST_TOLD_APART:
        return [Series(name(result), result, position) for position, result in enumerate(results)]
    models = list(dict.fromkeys(result.model for result in results))
    if len(models) > MOST_TOLD_APART:
        return [Series(counted(len(models), "model"), result, 0, faint=True) for result in results]
    return [Series(f"{r.model}, each class", r, models.index(r.model), faint=True) for r in results]


def calibration_points(result: Result) -> tuple[Table, str | None]:
    """The points, and how they were chosen: None if they are the bins of the reliability table."""
    curves = result.measurement.curves
    chosen = ((curves[name], words) for name, words in _POINTS.items() if name in curves)
    return next(chosen, None) or (result.measurement.tables["reliability"], None)


def columns(table: Table, *names: str) -> list[Floats]:
    """Undefined cells become NaN, which a drawing leaves out."""
    return [np.array(table[name], dtype=float) for name in names]


def with_ends(name: str) -> tuple[str, str, str]:
    """The names of an estimate and of its interval's ends."""
    return name, f"{name}_ci_low", f"{name}_ci_high"


def risk_spread(result: Result) -> tuple[Floats, Floats]:
    """The risks in rising order, and how many rows have each."""
    table = result.measurement.curves["risk_spread"]
    score, events, others = columns(table, "score", "positives", "negatives")
    return score, events + others


def owner(subject: tuple[str, Question], run: Run, separator: str) -> str:
    """What goes before a group's name: its model or class, if the run has several."""
    if len(run.overall) < 2:
        return ""
    return namer(run)(next(one for one in run.overall if one.subject == subject)) + separator


def scale_setters(results: Sequence[Result]) -> list[Result]:
    return list(compress(results, sets_scale([result.rows_of_rarer_class for result in results])))


def sets_scale(rows_of_rarer_classes: Sequence[int]) -> list[bool]:
    """Which results an axis must fit. A tiny group would squash the others, so it may run off."""
    sizeable = [size >= _SIZEABLE for size in rows_of_rarer_classes]
    return sizeable if any(sizeable) else [True] * len(sizeable)
