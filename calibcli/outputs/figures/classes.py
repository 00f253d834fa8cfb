"""The panels of a model's answers: accuracy against the share answered, and the confusions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import FigureBase

from calibcli.outputs.figures.risk_axis import RiskAxis
from calibcli.outputs.figures.series import Series, with_curve
from calibcli.outputs.figures.style import (
    Panel,
    entries_of,
    line_style,
    remark,
    set_risk_axis,
    shortened,
)
from calibcli.outputs.figures.thresholds import chosen_key, mark_chosen
from calibcli.run.job import Job
from calibcli.stats.measurement import Table, table_rows

_MOST_LEGIBLE, _MOST_WITH_NUMBERS, _MOST_MATRICES = 20, 10, 2
_TITLE = "If the least confident abstain"


def answered(series: Sequence[Series], job: Job) -> list[Panel]:
    series = with_curve(series, "pr")

    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        for one in series:
            recall, accuracy = one.curve("pr", "recall", "precision")
            is_any = accuracy > 0
            share = recall[is_any] * accuracy[-1] / accuracy[is_any]
            axes.plot(share, accuracy[is_any], gid="answered", **line_style(one))
        mark_chosen(axes, series, "flagged", "ppv", job)
        set_risk_axis(axes, "x", RiskAxis(0, 1))
        axes.set(title=_TITLE, xlabel="Share answered", ylabel="Accuracy of the answers")

    return [Panel(_TITLE, draw, entries_of(series) + chosen_key(job))] if series else []


def confusions(series: Sequence[Series]) -> list[Panel]:
    panels = []
    for one in series[:_MOST_MATRICES]:
        table = one.result.measurement.tables.get("class_confusion", {})
        classes = list(dict.fromkeys([*table.get("label", ()), *table.get("predicted", ())]))
        if 0 < len(classes) <= _MOST_LEGIBLE:
            title = f"Confusions: {shortened(one.name, 24)}" if len(series) > 1 else "Confusions"
            key = [remark("Shade and number: percent of each label's rows")]
            panels.append(Panel(title, partial(_draw_matrix, title, classes, table), key))
    return panels


def _draw_matrix(title: str, classes: list[str], table: Table, figure: FigureBase) -> None:
    masses = np.zeros((len(classes), len(classes)))
    for pair in table_rows(table):
        masses[classes.index(pair["label"]), classes.index(pair["predicted"])] = pair["n"]
    shares = masses / masses.sum(axis=1, keepdims=True).clip(1e-300)
    axes, names = figure.subplots(), [shortened(name, 14) for name in classes]
    places = np.arange(len(classes))
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1, gid="confusion")
    if len(classes) <= _MOST_WITH_NUMBERS:
        for row, column in np.argwhere(shares):
            share = shares[row, column]
            text = f"{100 * share:.0f}" if share >= 0.005 else "<1"
            colour = "white" if share > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", size=7.5, color=colour)
    axes.set_xticks(places, names, rotation=45, ha="right", size=7.5)
    axes.set_yticks(places, names, size=7.5)
    axes.set(title=title, xlabel="Predicted", ylabel="Label", ylim=(len(names) - 0.5, -0.5))
