"""The panels of the ROC, precision-recall and decision curves."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from matplotlib.figure import FigureBase

from calibcli.outputs.figures.risk_axis import (
    RiskAxis,
    RiskRange,
    decision_axis,
    precision_axis,
    risk_label,
)
from calibcli.outputs.figures.series import Series, sets_scale, with_curve
from calibcli.outputs.figures.style import (
    COLOURS,
    GREY,
    REFERENCE,
    Panel,
    entries_of,
    line_style,
    remark,
    rounded,
    set_risk_axis,
    set_square,
    swatch,
    with_interval,
)
from calibcli.outputs.figures.thresholds import chosen_key, mark_chosen
from calibcli.run.job import Job
from calibcli.run.results import Result

_MOST_WITH_INTERVALS = 4
# Beyond, one false alarm outweighs so many hits that the curve is all noise.
_HIGHEST_THRESHOLD = 0.95
_TITLE = "Decision curve"


def roc(series: Sequence[Series], job: Job) -> list[Panel]:
    series = with_curve(series, "roc")

    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        set_square(axes, RiskAxis(0, 1))
        for one in series:
            axes.plot(*one.curve("roc", "fpr", "tpr"), **line_style(one))
        mark_chosen(axes, series, "fpr", "sensitivity", job)
        axes.set(title="ROC curve", xlabel="1 - specificity", ylabel="Sensitivity")

    entries = entries_of(series, lambda result: f"AUC {_value(result, 'auc', len(series))}")
    return [Panel("ROC curve", draw, entries + chosen_key(job))] if series else []


def precision_recall(series: Sequence[Series], job: Job) -> list[Panel]:
    series = with_curve(series, "pr")
    if not series:
        return []
    upwards = precision_axis([one.result for one in series])
    curves = [one.curve("pr", "recall", "precision") for one in series]
    # With every row flagged, precision is the prevalence.
    by_chance = {round(one.result.metrics["prevalence"] or 0, 12) for one in series}
    title = "Precision and recall"

    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        for one, (recall, precision) in zip(series, curves, strict=True):
            steps = [0, *recall], [precision[0], *precision]
            axes.plot(*steps, drawstyle="steps-pre", **line_style(one))
        mark_chosen(axes, series, "sensitivity", "ppv", job)
        if len(by_chance) == 1:
            axes.axhline(min(by_chance), **REFERENCE)
        axes.set(title=title, xlabel="Recall (sensitivity)", ylabel="Precision (PPV)")
        set_risk_axis(axes, "x", RiskAxis(0, 1))
        set_risk_axis(axes, "y", upwards)

    entries = entries_of(series, lambda r: f"AP {_value(r, 'average_precision', len(series))}")
    if len(by_chance) == 1:
        entries.append((swatch(**REFERENCE), f"By chance: {min(by_chance):.2g}"))
    if (peak := max(precision.max() for _, precision in curves)) > upwards.high:
        entries.append(remark(f"Among the very top scores it reaches {peak:.2g}"))
    return [Panel(title, draw, entries + chosen_key(job))]


def _value(result: Result, name: str, among: int) -> str:
    if among <= _MOST_WITH_INTERVALS:
        return with_interval(result, name, 3)
    return rounded(result.metrics.get(name), 3)


def decision(series: Sequence[Series], risk_range: RiskRange, job: Job) -> list[Panel]:
    series = with_curve(series, "decision_curve")
    if not series:
        return []
    curves = [
        one.curve("decision_curve", "threshold", "net_benefit", "treat_all") for one in series
    ]
    risks = decision_axis([one.result for one in series]).within(risk_range)
    # Treating all depends on the prevalence, so series that differ in it each get their own.
    shared = all(np.allclose(curve[2], curves[0][2], atol=0) for curve in curves)
    fitted = compress(curves, sets_scale([one.result.rows_of_rarer_class for one in series]))
    peaks = [y[x >= 0.9 * risks.low].max() for x, *benefits in fitted for y in benefits]
    top = max(peaks) if max(peaks) > 0 else 0.01

    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        set_risk_axis(axes, "x", risks)
        for one, (threshold, benefit, everyone) in zip(series, curves, strict=True):
            # A curve that has left the panel does not come back for its last few rows.
            has_left = np.logical_or.accumulate(
                (benefit < -0.2 * top)
                & (threshold > (one.result.measurement.value("prevalence") or 0))
            )
            shown = np.append(True, ~has_left[:-1]) & (threshold <= _HIGHEST_THRESHOLD)
            axes.plot(threshold[shown], benefit[shown], gid="model", zorder=3, **line_style(one))
            colour, alpha = (GREY, 1) if shared else (COLOURS[one.position], 0.5)
            axes.plot(
                threshold, everyone, color=colour, alpha=alpha, linewidth=0.7, gid="treat_all"
            )
        mark_chosen(axes, series, "threshold", "net_benefit", job)
        axes.axhline(0, **REFERENCE)
        axes.set(title=_TITLE, ylabel="Net benefit", ylim=(-0.2 * top, 1.08 * top))
        axes.set_xlabel(risk_label("Threshold", risks))

    rivals = [
        (swatch(color=GREY, linewidth=0.7), "Treat all" if shared else "Treat all (thin lines)"),
        (swatch(**REFERENCE), "Treat none"),
    ]
    return [Panel(_TITLE, draw, entries_of(series) + rivals + chosen_key(job))]
