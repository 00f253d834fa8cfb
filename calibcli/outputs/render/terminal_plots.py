"""The ROC, precision-recall and calibration plots, drawn with characters."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import plotille

from calibcli.outputs.figures.risk_axis import (
    RARE,
    RiskAxis,
    calibration_axis,
    precision_axis,
    risk_label,
)
from calibcli.outputs.figures.series import calibration_points, columns
from calibcli.outputs.views.document import Line
from calibcli.run.results import Result, Run
from calibcli.stats.cases import Floats

_WIDTH, _HEIGHT = 60, 17
_MARGIN = 8
# A character holds 2 by 4 dots. The limits lie one dot past 1, or points at 1 would be left out.
_LIMITS = {"xmax": 1 / (1 - 1 / (2 * _WIDTH)), "ymax": 1 / (1 - 1 / (4 * _HEIGHT))}
_DOTTED = np.linspace(0, 1, 31)
_WHOLE = RiskAxis(0, 1)
_MOST_LINES_OF_COUNTS = 6


def draw(run: Run) -> list[Line]:
    if len(run.overall) != 1:
        return []
    result, panel = run.overall[0], run.job.command.terminal_panel
    curves, lines = result.measurement.curves, []
    if panel == "roc" and "roc" in curves:
        # With rare events a fine ROC curve can hide that most alarms are false.
        is_rare = curves["pr"]["precision"][-1] < RARE
        lines = [*_roc(result), "", *_precision_recall(result)] if is_rare else _roc(result)
    elif panel == "calibration" and "risk_spread" in curves:
        lines = _calibration(result)
    return [Line(text, "drawn") for text in lines]


def _roc(result: Result) -> list[str]:
    canvas = _canvas(_DOTTED)
    _join(canvas, *columns(result.measurement.curves["roc"], "fpr", "tpr"))
    title = "ROC curve: true positive rate (dotted: chance)"
    return [title, *_framed(canvas, _WHOLE, _WHOLE, "False positive rate")]


def _precision_recall(result: Result) -> list[str]:
    recall, precision = columns(result.measurement.curves["pr"], "recall", "precision")
    upwards = precision_axis([result])
    heights = upwards.position(precision)
    canvas = _canvas(np.full(len(_DOTTED), heights[-1]))
    _join(canvas, np.r_[0, recall].repeat(2)[1:-1], heights.clip(0, 1).repeat(2))
    title = f"Precision (dotted: chance, {precision[-1]:.2g})"
    if heights.max() > 1:
        title += ", off the scale at the very top scores"
    return [title, *_framed(canvas, _WHOLE, upwards, "Recall")]


def _calibration(result: Result) -> list[str]:
    table, chosen = calibration_points(result)
    risks, canvas = calibration_axis([result]), _canvas(_DOTTED)
    x, y = map(risks.position, columns(table, "mean_score", "event_rate"))
    beyond = (y < 0) | (y > 1) | (x < 0) | (x > 1)
    for across, up, is_beyond in zip(x.clip(0, 1), y.clip(0, 1), beyond, strict=True):
        canvas.point(across, up, marker="○" if is_beyond else "●")
    key = f"{chosen or 'The bins of the table'}."
    if beyond.any():
        key += " ○ is off the scale, as 0 and 1 are."
    return [
        "Reliability diagram: event rate (dotted: perfect calibration)",
        *_framed(canvas, risks, risks, risk_label("Mean score", risks)),
        *_counts(x.clip(0, 1), table["n"]),
        key,
    ]


def _canvas(reference: Floats) -> Any:
    """A canvas with a dotted line at these heights. Both axes run from 0 to 1."""
    canvas = plotille.Canvas(_WIDTH, _HEIGHT, **_LIMITS)
    for x, y in zip(_DOTTED, reference, strict=True):
        canvas.point(x, y)
    return canvas


def _join(canvas: Any, x: Floats, y: Floats) -> None:
    for start, end in pairwise(zip(x, y, strict=True)):
        canvas.line(*start, *end)


def _framed(canvas: Any, across: RiskAxis, upwards: RiskAxis, x_title: str) -> list[str]:
    ticks = {round((1 - place) * (4 * _HEIGHT - 1)) // 4: text for place, text in _ticks(upwards)}
    lines = [
        (f"{ticks[line]} ┤" if line in ticks else "│").rjust(_MARGIN + 1) + row
        for line, row in enumerate(canvas.plot().replace("\u2800", " ").splitlines())
    ]
    return [
        *lines,
        " " * _MARGIN + "└" + "─" * _WIDTH,
        *_placed(_ticks(across)),
        " " * _MARGIN + x_title.center(_WIDTH),
    ]


def _ticks(axis: RiskAxis) -> list[tuple[float, str]]:
    ticks = axis.ticks()
    return list(zip(axis.position(np.array(list(ticks))).tolist(), ticks.values(), strict=True))


def _placed(texts: Iterable[tuple[float, str]]) -> list[str]:
    """Lines with each text under its place on the axis, a line lower if neighbours would touch."""
    lines: list[str] = []
    for place, text in texts:
        start = _MARGIN + 1 + round(place * (2 * _WIDTH - 1)) // 2 - len(text) // 2
        free = next((i for i, line in enumerate(lines) if len(line) < start), len(lines))
        if free == len(lines):
            lines.append("")
        lines[free] = lines[free].ljust(start) + text
    return lines


def _counts(places: Floats, sizes: Iterable[float]) -> list[str]:
    lines = _placed(zip(places.tolist(), (f"{size:.0f}" for size in sizes), strict=True))
    return [] if len(lines) > _MOST_LINES_OF_COUNTS else ["  n" + lines[0][3:], *lines[1:]]
