"""A monitor's signals over time, with the reference's band, unsettled periods and the alarms."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from calibcli.outputs.figures.metric_axis import set_ratio_axis
from calibcli.outputs.figures.style import (
    BAND,
    BORDER,
    COLOURS,
    GREY,
    Entry,
    Look,
    Panel,
    mark_beyond,
    swatch,
    wrapped,
)
from calibcli.outputs.figures.trend import as_days, set_dates
from calibcli.run.phrasing import group_label
from calibcli.run.results import Result, Run
from calibcli.stats.cases import OVERALL, Floats, Key, Mask
from calibcli.stats.measurement import table_rows

# By signal: the column that shows it, its label, and whether it rests on outcomes.
_STRIPS = {
    "ranking": ("auc", "AUC", True),
    "level": ("oe_ratio", "O:E", True),
    "slope": ("cal_slope", "Slope", True),
    "scores": ("mean_score", "Mean score", False),
    "volume": ("n", "Rows", False),
}
_MOST_PANELS = 4
_LINE: Look = {"color": COLOURS[0], "linewidth": 0.9, "marker": "o", "markersize": 1.8}
_USUAL: Look = BAND | {"color": COLOURS[0]}
_ALARM: Look = {"color": COLOURS[1], "alpha": 0.25, "linewidth": 0}
_UNSETTLED: Look = {"color": GREY, "alpha": 0.18, "linewidth": 0}
_RAISED: Look = {"color": COLOURS[1], "linewidth": 1.1}

Row = Mapping[str, Any]


def signals(run: Run) -> list[Panel]:
    """All rows, then the groups with the most recent alarms."""
    panels = []
    for result in run.results[:_MOST_PANELS]:
        alarms = table_rows(result.measurement.tables["alarms"])
        recent = sorted(alarms, key=lambda one: (not one["cleared"], one["raised"]), reverse=True)
        keys = list(dict.fromkeys([OVERALL, *((one["by"], one["group"]) for one in recent)]))
        prefix = f"{result.model}: " if len(run.results) > 1 else ""
        panels += [
            _panel(result, key, prefix) for key in keys[: _MOST_PANELS // len(run.results) or 1]
        ]
    return panels


def _rows_of(result: Result, table: str, key: Key) -> list[Row]:
    rows = table_rows(result.measurement.tables[table])
    return [row for row in rows if (row["by"], row["group"]) == key]


def _panel(result: Result, key: Key, prefix: str) -> Panel:
    periods, alarms = _rows_of(result, "periods", key), _rows_of(result, "alarms", key)
    calendar = table_rows(result.measurement.curves["calendar"])[-len(periods) :]
    periods = [{**row, **date} for row, date in zip(periods, calendar, strict=True)]
    shown = [
        name
        for name, (column, *_) in _STRIPS.items()
        if any(r[column] is not None for r in periods)
    ]
    title = prefix + ("All rows" if key == OVERALL else group_label(str(key[0]), str(key[1])))
    entries: list[Entry] = [
        (Patch(**_USUAL), "95% of the reference's periods"),
        (swatch(**BORDER), "End of the reference"),
    ]
    if len(shown) > 2 and any(row["n"] and not row["settled"] for row in periods):
        entries.append((Patch(**_UNSETTLED), "Not settled"))
    if alarms:
        entries += [
            (Patch(**_ALARM), "Alarm, from its likely start"),
            (swatch(**_RAISED), "Raised"),
        ]
    draw = partial(_draw, title, shown, periods, alarms)
    return Panel(title, draw, entries, lambda _: 0.8 + 0.85 * len(shown))


def _draw(
    title: str,
    shown: Sequence[str],
    periods: Sequence[Row],
    alarms: Sequence[Row],
    figure: FigureBase,
) -> None:
    days = as_days([row["start"] for row in periods])
    step = float(np.median(np.diff(days)))
    day_of = {row["period"]: day for row, day in zip(periods, days, strict=True)}
    in_reference = np.array([row["in_reference"] for row in periods])
    unsettled = np.array([row["n"] > 0 and not row["settled"] for row in periods])
    strips = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, signal in zip(strips, shown, strict=True):
        column, label, needs_labels = _STRIPS[signal]
        values = np.array([row[column] for row in periods], float)
        _draw_values(axes, days, values, in_reference, is_ratio=column == "oe_ratio")
        axes.axvline(days[in_reference][-1] + step / 2, **BORDER)
        if needs_labels and unsettled.any():
            spans = [(day - step / 2, step) for day in days[unsettled]]
            axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **_UNSETTLED)
        for alarm in (one for one in alarms if one["signal"] == signal):
            end = day_of.get(alarm["cleared"], days[-1])
            axes.axvspan(day_of[alarm["began"]] - step / 2, end + step / 2, gid="alarm", **_ALARM)
            axes.axvline(day_of[alarm["raised"]], **_RAISED)
        axes.set_ylabel(label)
    set_dates(strips[-1], days, step)
    strips[0].set_title(wrapped(title, 40))
    figure.align_ylabels(strips)


def _draw_values(
    axes: Axes, days: Floats, values: Floats, in_reference: Mask, *, is_ratio: bool
) -> None:
    """A few wild values, as of a slope on few rows, sit at the edge and do not squash the rest."""
    if is_ratio and (values > 0).any():
        low, high = np.exp(_limits(np.log(values[values > 0]), least=0.05)).tolist()
        set_ratio_axis(axes, "y", (low, high), most_ticks=5)
        axes.set_ylim(low / (high / low) ** 0.05, high * (high / low) ** 0.05)
    else:
        low, high = _limits(values[~np.isnan(values)])
    axes.plot(days, clipped := values.clip(low, high), **_LINE)
    mark_beyond(axes, "y", days, values, (low, high), color=COLOURS[0], markersize=4)
    if not np.isnan(usual := clipped[in_reference]).all():
        axes.axhspan(*np.nanquantile(usual, [0.025, 0.975]), **_USUAL)


def _limits(values: Floats, least: float = 0) -> tuple[float, float]:
    """Around the values that lie near the middle nine tenths, with `least` to either side."""
    low, high = np.quantile(values, [0.05, 0.95]).tolist()
    reach = 3 * (high - low) or np.inf
    return max(values.min(), low - reach) - least, min(values.max(), high + reach) + least
