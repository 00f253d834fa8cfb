"""The panels of the rates and the cost against the threshold, and the marks of those chosen."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from calibcli.metrics.thresholds import Costs, costs_in
from calibcli.outputs.figures.series import Series, with_curve
from calibcli.outputs.figures.style import (
    COLOURS,
    GREY,
    Entry,
    Look,
    Panel,
    entries_of,
    line_style,
    swatch,
)
from calibcli.run.job import Job
from calibcli.run.phrasing import at_threshold, own_title
from calibcli.run.results import Result

_RATES = {
    "ppv": "Precision (PPV)",
    "sensitivity": "Recall (sensitivity)",
    "flagged": "Share flagged",
}
_MARK: Look = {
    "marker": "o",
    "markersize": 6,
    "markeredgecolor": "white",
    "linestyle": "",
    "zorder": 5,
}
_TITLE = "Against the threshold"
_STRIP = 1.3
# Scores whose median is below this share of the highest get a log axis.
_SKEWED = 0.02


def mark_chosen(axes: Axes, series: Sequence[Series], x: str, y: str, job: Job) -> None:
    """A dot where each threshold that was asked for falls. `x` and `y` name metrics."""
    for one in series if job.is_set("threshold") else ():
        points = np.array([_point(there, x, y) for there in one.result.at_each_repeat()])
        axes.plot(*points.T, color=COLOURS[one.position], gid="chosen", **_MARK)


def _point(result: Result, *names: str) -> list[float]:
    values = map(result.measurement.value, names)
    return [value if value is not None and math.isfinite(value) else math.nan for value in values]


def chosen_key(job: Job) -> list[Entry]:
    thresholds = job.settings.repeated["threshold"]
    if not thresholds:
        return []
    label = "Chosen thresholds" if len(thresholds) > 1 else f"Dot: {at_threshold(thresholds[0])}"
    return [(swatch(color=GREY, **_MARK), label)]


def against_the_threshold(series: Sequence[Series], job: Job) -> list[Panel]:
    series = with_curve(series, "by_threshold")
    if not series:
        return []
    results = [one.result for one in series]
    titles = {name: own_title(name, results) or title for name, title in _RATES.items()}
    if costs := costs_in(f"cost={job.settings['cost']}") if job.is_set("cost") else None:
        titles["cost"] = f"Cost a row at {job.settings['cost']}"

    def draw(figure: FigureBase) -> None:
        strips = figure.subplots(len(titles), sharex=True, squeeze=False)[:, 0]
        for axes, (name, title) in zip(strips, titles.items(), strict=True):
            for one in series:
                axes.plot(
                    *_curve(one, name, costs), gid=name, drawstyle="steps-post", **line_style(one)
                )
            mark_chosen(axes, series, "threshold", name, job)
            axes.set_ylabel(title.replace(" (", "\n(").replace(" at ", "\nat "))
            axes.set_ylim(bottom=0)
            axes.grid(color="#eeeeee")
        thresholds, flagged = series[0].curve("by_threshold", "threshold", "flagged")
        usual = thresholds[flagged >= 0.5].max()
        if 0 < usual < _SKEWED * thresholds.max():
            strips[0].set_xscale("log")
            strips[0].set_xlim(left=max(usual / 10, thresholds[thresholds > 0].min()))
        strips[0].set_title(_TITLE)
        strips[-1].set_xlabel("Threshold")

    return [
        Panel(
            _TITLE, draw, entries_of(series) + chosen_key(job), lambda _: 0.7 + _STRIP * len(titles)
        )
    ]


def _curve(series: Series, name: str, costs: Costs | None) -> list[np.ndarray]:
    if name != "cost" or costs is None:
        thresholds, values = series.curve("by_threshold", "threshold", name)
    else:
        thresholds, false_alarms, misses = series.curve("by_threshold", "threshold", "fp", "fn")
        values = costs[0] * false_alarms + costs[1] * misses
    # A value holds from its score down to the next.
    falling = np.argsort(-thresholds)
    return [thresholds[falling], values[falling]]
