"""Metrics with their intervals, a row for each model, class or group, and what is pooled."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from calibcli.base.text import counted
from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.figures.metric_axis import (
    defined_metrics,
    metric_sets,
    set_metric_axis,
    title_of,
)
from calibcli.outputs.figures.series import namer, owner, with_ends
from calibcli.outputs.figures.style import (
    COLOURS,
    GREY,
    Entry,
    Limits,
    Look,
    Panel,
    colour_in_scan,
    mark_beyond,
    shortened,
    swatch,
    width_of,
)
from calibcli.run.phrasing import at_threshold, brief, capitalised, decimals_for, percent, value_of
from calibcli.run.pooled import units_of
from calibcli.run.results import Result, Run, Summary
from calibcli.stats.cases import TOP, Floats
from calibcli.stats.intervals import Bounds
from calibcli.stats.pooling import Pooled

_MOST_LINES = 36
_CROWD_LINES = 14
_TITLE = "Forest plot"
# Narrower than this, the metrics go one below the other.
_SIDE_BY_SIDE_FROM = 6
_GROUP, _WHOLE, _POOLED = COLOURS[0], "black", COLOURS[1]
_NEW_GROUP: Look = {"color": _POOLED, "alpha": 0.3, "linewidth": 0}
_PLENTY = 10**9
# The sizes are the labels of axes that are hardly wider than a line.
_SIZES_WIDTH = 0.01
_MOST_I2 = 3


class Row(NamedTuple):
    """One result, a crowd of them, or with a `summary` what is pooled from the rows above."""

    label: str
    results: Sequence[Result] = ()
    summary: Summary | None = None

    @property
    def lines(self) -> int:
        return _CROWD_LINES if len(self.results) > 1 else 1


def forest_rows(run: Run, results: Sequence[Result]) -> list[Row]:
    blocks = [list(same) for _, same in groupby(results, key=lambda r: (r.subject, r.by))]
    # The largest columns of groups give up their names first.
    for most_named in sorted({_CROWD_LINES, *(max(len(b), _CROWD_LINES) for b in blocks)})[::-1]:
        rows = [row for block in blocks for row in _rows_of(block, run, most_named)]
        if sum(row.lines for row in rows) <= _MOST_LINES:
            return rows
    wholes, groups = ([r for r in results if (r.by is None) is whole] for whole in (True, False))
    rows = [Row(namer(run)(result), [result]) for result in wholes]
    if len(wholes) > _MOST_LINES - _CROWD_LINES:
        rows = [Row(f"{counted(len(wholes), 'result')} on all rows,\nsorted", wholes)]
    rows += [Row(f"{counted(len(groups), 'group')},\nsorted", groups)] if groups else []
    pooled = [summary for summary in run.summaries if summary.pooled]
    if len(pooled) > _CROWD_LINES:
        return [*rows, Row("Pooled: see the tables")]
    for one in pooled:
        whose = owner((one.model, one.question), run, ", ")
        rows.append(Row(f"Pooled: {whose}{one.by}", summary=one))
    return rows


def _rows_of(block: Sequence[Result], run: Run, most_named: int) -> list[Row]:
    first = block[0]
    same = (s for s in run.summaries if (s.model, s.question, s.by) == (*first.subject, first.by))
    # Differences from one of the groups are not pooled.
    summary = None if first.against else next(same, None)
    # Small groups are drawn as they were pooled.
    block = units_of(block) if summary else block
    rows = [Row(namer(run)(result), [result]) for result in block]
    if len(block) > most_named:
        whose = owner(first.subject, run, ", ") if summary else ""
        rows = [Row(f"{whose}{first.by}:\n{counted(len(block), 'group')}, sorted", block)]
    return [*rows, Row("Pooled", summary=summary)] if summary and summary.pooled else rows


def forest(run: Run, *, asked: bool) -> list[Panel]:
    """The forest plots. Unless `asked` for, they need two rows, and leave periods to the trend."""
    return [panel for names in metric_sets(run) for panel in _forest(run, names, asked)]


def _forest(run: Run, names: Sequence[str], asked: bool) -> list[Panel]:
    results = [result for result in run.results if names[0] in result.metrics]
    if not asked and not run.job.settings.meta:
        results = [result for result in results if result.start is None]
    metrics = defined_metrics(names, results)
    # Without a horizon there is no curve, so even a single row is drawn.
    if not metrics or len(run.results if asked else results) < (1 if run.job.is_open_ended else 2):
        return []
    # Rates at a threshold are not pooled, so their plot needs no such row.
    rows = [
        row
        for row in forest_rows(run, results)
        if row.summary is None or (row.summary.pooled or {}).keys() & metrics
    ]
    ends = np.cumsum([0, *(row.lines for row in rows)])

    def draw(figure: FigureBase) -> None:
        stacked = width_of(figure) < _SIDE_BY_SIDE_FROM
        labels = [_fitted(row.label, 20 if stacked else 36) for row in rows]
        # Each row of plots has the sizes on its left.
        shape = (len(metrics), 2) if stacked else (1, 1 + len(metrics))
        widths = [_SIZES_WIDTH, *[1] * (shape[1] - 1)]
        grid = figure.subplots(*shape, squeeze=False, width_ratios=widths)
        for axes in grid.flat:
            axes.set(yticks=[], ylim=(ends[-1] + 0.2, -0.2))
        middles = (ends[:-1] + ends[1:]) / 2
        for axes in grid[:, 0]:
            _draw_sizes(axes, rows, middles, labels)
        for axes, metric in zip(grid[:, 1:].flat, metrics, strict=True):
            _draw_metric(axes, rows, ends, metric, run)
            axes.yaxis.tick_right()
            axes.set_yticks(middles, _in_figures(rows, metric), size=7.5)
            axes.tick_params(axis="y", length=0)
            axes.tick_params(axis="x", labelsize=7.5)
            axes.set_title(title_of(metric), size=9)
            axes.set_xlabel(_caption(metric, rows, run), size=8)

    def height(width: float) -> float:
        one = 0.9 + float(ends[-1]) * (0.17 if ends[-1] > 8 else 0.3)
        return one * (len(metrics) if width < _SIDE_BY_SIDE_FROM else 1)

    key = _key(run, rows, metrics, results[0].baseline or results[0].against)
    return [Panel(_TITLE, draw, key, height, max(8.4, 2.4 + 2.7 * len(metrics)))]


def _draw_sizes(axes: Axes, rows: Sequence[Row], middles: Floats, labels: Sequence[str]) -> None:
    """The name of each row, and its rows and events."""
    axes.set(xticks=[])
    axes.spines[:].set_visible(False)
    axes.set_yticks(middles, labels, size=8)
    axes.tick_params(axis="y", length=0)
    sizes = [
        f"{value_of(row.results[0], 'n')} / {value_of(row.results[0], 'positives')}"
        if len(row.results) == 1
        else ""
        for row in rows
    ]
    is_of_answers = all(one.question.outcome_class == TOP for row in rows for one in row.results)
    right = axes.secondary_yaxis("right")
    right.spines[:].set_visible(False)
    right.set_yticks(middles, sizes, size=7.5)
    right.tick_params(length=0)
    axes.set_title(f"n / {'right' if is_of_answers else 'events'}", size=8, weight="normal")


def _in_figures(rows: Sequence[Row], metric: str) -> list[str]:
    """Each row's estimate with its interval, all to the same decimals."""
    estimates: list[tuple[float | None, Bounds | None]] = []
    for row in rows:
        if pooled := _pooled(row, metric):
            estimates.append((pooled.estimate, (pooled.ci_low, pooled.ci_high)))
        elif len(row.results) == 1:
            estimates.append((row.results[0].metrics[metric], row.results[0].interval(metric)))
        else:
            estimates.append((None, None))
    each = sorted(decimals_for(*one) for one in estimates if one[0])
    decimals = each[len(each) // 2] if each else 2
    return ["" if one[0] is None else brief(*one, decimals=decimals) for one in estimates]


def _caption(metric: str, rows: Sequence[Row], run: Run) -> str:
    caption = f"{str(CATALOG[metric].better).capitalize()} is better"
    if CATALOG[metric].topic == "confusion":
        caption = capitalised(at_threshold(run.job.settings["threshold"]))
    shares = [f"{pooled.i2:.0%}" for row in rows if (pooled := _pooled(row, metric))]
    return f"{caption}\nI² = {', '.join(shares)}" if 0 < len(shares) <= _MOST_I2 else caption


def _fitted(label: str, most: int) -> str:
    """The label, cut to fit. Only a crowd's has a line break of its own."""
    parts = label.rsplit("\n", 1) if label.endswith("sorted") else [label]
    return "\n".join(shortened(part, most) for part in parts)


def _estimates(results: Sequence[Result], metric: str) -> Floats:
    """A row of value, low and high for each."""
    rows = [[result.metrics[name] for name in with_ends(metric)] for result in results]
    return np.array(rows, float).reshape(-1, 3)


def _pooled(row: Row, metric: str) -> Pooled | None:
    return (row.summary.pooled or {}).get(metric) if row.summary else None


def _draw_metric(axes: Axes, rows: Sequence[Row], ends: Floats, metric: str, run: Run) -> None:
    results = [result for row in rows for result in row.results]
    pooled = [(p.estimate, p.pi_low, p.pi_high) for row in rows if (p := _pooled(row, metric))]
    estimates = np.vstack([_estimates(results, metric), *pooled])
    sizes = [*(result.rows_of_rarer_class for result in results), *[_PLENTY] * len(pooled)]
    limits = set_metric_axis(axes, "x", metric, estimates, sizes)
    for line, (row, top) in enumerate(zip(rows, ends, strict=False)):
        if line % 2:
            axes.axhspan(top, top + row.lines, color="#f3f3f3", linewidth=0, zorder=0)
        if found := _pooled(row, metric):
            _draw_pooled(axes, found, top + 0.5)
        elif row.results:
            _draw_results(axes, row, top, metric, limits, run)
        elif row.summary:
            _remark(axes, "undefined", top + 0.5)


def _draw_results(axes: Axes, row: Row, top: float, metric: str, limits: Limits, run: Run) -> None:
    estimates, is_crowd = _estimates(row.results, metric), len(row.results) > 1
    defined = estimates[~np.isnan(estimates[:, 0])]
    defined = defined[defined[:, 0].argsort()]
    value, low, high = defined.T
    y = top + row.lines * (np.arange(len(value)) + 0.5) / max(len(value), 1)
    colour = _WHOLE if row.results[0].by is None else _GROUP
    if run.has_segments:
        colour = colour_in_scan(row.results[0], run)
    thin: Look = {"linewidth": 0.5, "alpha": 0.35, "rasterized": len(y) > 1000} if is_crowd else {}
    axes.hlines(y, low.clip(*limits), high.clip(*limits), color=colour, gid="interval", **thin)
    size, inside = 1.5 if is_crowd else 4, (limits[0] <= value) & (value <= limits[1])
    axes.plot(value[inside], y[inside], "o", color=colour, markersize=size, gid="estimate")
    mark_beyond(axes, "x", y, value if is_crowd else defined, limits, color=colour, markersize=size)
    if missing := len(estimates) - len(defined):
        _remark(axes, f"{missing:,} undefined" if is_crowd else "undefined", top + row.lines - 0.5)


def _draw_pooled(axes: Axes, pooled: Pooled, y: float) -> None:
    axes.fill_betweenx([y - 0.25, y + 0.25], pooled.pi_low, pooled.pi_high, gid="new", **_NEW_GROUP)
    x = [pooled.ci_low, pooled.estimate, pooled.ci_high, pooled.estimate]
    axes.fill(x, [y, y - 0.42, y, y + 0.42], color=_POOLED, linewidth=0.5, gid="pooled", zorder=3)


def _remark(axes: Axes, text: str, y: float) -> None:
    axes.text(
        0.02, y, text, va="center", size=7.5, color=GREY, transform=axes.get_yaxis_transform()
    )


def _key(
    run: Run, rows: Sequence[Row], metrics: Sequence[str], baseline: str | None
) -> list[Entry]:
    level = percent(1 - run.job.settings.alpha)
    what = "Estimate" if baseline is None else f"Difference from {shortened(baseline, 24)}"
    colour = _GROUP if any(result.by for row in rows for result in row.results) else _WHOLE
    colour = GREY if run.has_segments else colour
    entries: list[Entry] = [
        (swatch(color=colour, marker="o", markersize=4), f"{what}, with {level} CI")
    ]
    if any(_pooled(row, metric) for row in rows for metric in metrics):
        diamond = swatch(color=_POOLED, marker="D", linestyle="")
        entries.append((diamond, f"Pooled, as wide as its {level} CI"))
        entries.append((Patch(**_NEW_GROUP), f"{level} prediction range for a new group"))
    return entries
