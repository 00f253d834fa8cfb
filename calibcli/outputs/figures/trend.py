"""Metrics over the periods of a date column, each period with its interval."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from calibcli.base.text import counted
from calibcli.outputs.figures.metric_axis import (
    defined_metrics,
    metric_sets,
    set_metric_axis,
    title_of,
)
from calibcli.outputs.figures.series import columns, namer, series_of, with_ends
from calibcli.outputs.figures.style import (
    BAND,
    GREY,
    Entry,
    Look,
    Panel,
    entries_of,
    line_style,
    mark_beyond,
    shortened,
    swatch,
    wrapped,
)
from calibcli.run.phrasing import at_threshold, percent
from calibcli.run.results import Result, Run
from calibcli.run.summaries import period_table
from calibcli.stats.cases import Floats, Question
from calibcli.stats.measurement import Table

# More bands would hide each other, so the intervals become thin lines, side by side.
_MOST_WITH_BANDS = 4
_MOST_WITH_DOTS = 120
_MOST_AS_VECTORS = 1500
_STRIP = 1.35


class Track(NamedTuple):
    table: Table
    style: Look


def trend(run: Run) -> list[Panel]:
    periods: dict[str, list[Result]] = {}
    names = next(iter(metric_sets(run)), ())
    for result in run.results if names else ():
        if result.start is not None and names[0] in result.metrics:
            periods.setdefault(str(result.by), []).append(result)
    # One period taken by itself, as Python can, has no trend.
    if not run.overall:
        return []
    return [panel for by, results in periods.items() for panel in _of_groups(by, results, run)]


def _of_groups(by: str, results: Sequence[Result], run: Run) -> list[Panel]:
    metrics = defined_metrics(metric_sets(run)[0], results)
    by_subject: dict[tuple[str, Question], list[tuple[datetime, Result]]] = {}
    for result in results:
        assert result.start is not None
        by_subject.setdefault(result.subject, []).append((result.start, result))
    series = series_of(run.overall, namer(run) if len(run.overall) > 1 else lambda r: r.model)
    series = [one for one in series if one.result.subject in by_subject]
    tracks = [
        Track(period_table(by_subject[one.result.subject], metrics), line_style(one))
        for one in series
    ]
    title = f"By {shortened(by, 24)}: {counted(len({r.start for r in results}), 'period')}"

    if run.job.command.is_only_about("confusion"):
        title += f", {at_threshold(run.job.settings['threshold'])}"

    def draw(figure: FigureBase) -> None:
        strips = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
        for axes, metric in zip(strips, metrics, strict=True):
            draw_metric(axes, tracks, metric)
        strips[0].set_title(title)

    entries = (
        entries_of(series, lambda r: f"minus {shortened(r.baseline or '', 30)}")
        if results[0].baseline
        else entries_of(series)
    )
    entries += band_key(tracks, run)
    return [Panel(title, draw, entries, lambda _: 0.9 + _STRIP * len(metrics))] if metrics else []


def band_key(tracks: Sequence[Track], run: Run) -> list[Entry]:
    colour = tracks[0].style["color"] if len(tracks) == 1 else GREY
    label = f"{percent(1 - run.job.settings.alpha)} CI of each period"
    lows = (cells for track in tracks for name, cells in track.table.items() if "_ci_" in name)
    key = Patch(color=colour, **BAND)
    line = swatch(color=GREY, linestyle="", marker="|", markersize=9)
    is_drawn = any(one is not None for own in lows for one in own)
    return [(key if len(tracks) <= _MOST_WITH_BANDS else line, label)] if is_drawn else []


def draw_metric(axes: Axes, tracks: Sequence[Track], metric: str) -> None:
    estimates = [np.column_stack(columns(track.table, *with_ends(metric))) for track in tracks]
    sizes = [size for track in tracks for size in track.table["rows_of_rarer_class"]]
    everything = np.vstack(estimates)
    limits = set_metric_axis(axes, "y", metric, everything, sizes)
    days = [as_days(track.table["start"]) for track in tracks]
    distinct = np.unique(np.concatenate(days))
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 1.0
    banded = len(tracks) <= _MOST_WITH_BANDS
    shifts = np.linspace(-0.2, 0.2, len(tracks)) * (0 if banded else step)
    for track, unshifted, shift, own in zip(tracks, days, shifts, estimates, strict=True):
        x = unshifted + shift
        _draw_track(axes, x, own.clip(*limits), step, track.style, banded=banded)
        mark_beyond(axes, "y", x, own[:, 0], limits, color=track.style["color"], markersize=3.5)
    set_dates(axes, distinct, step)
    axes.set_ylabel(wrapped(title_of(metric), 17))
    if undefined := int(np.isnan(everything[:, 0]).sum()):
        remark = f"{undefined:,} of {len(everything):,} undefined"
        axes.set_title(remark, loc="right", size=7.5, weight="normal", color=GREY, pad=2)


def _draw_track(
    axes: Axes, days: Floats, estimates: Floats, step: float, style: Look, *, banded: bool
) -> None:
    """Line and band break at a period without rows. Months and years differ a little in length."""
    gaps = np.flatnonzero(np.diff(days) > 1.5 * step) + 1
    x, (value, low, high) = np.insert(days, gaps, np.nan), np.insert(estimates, gaps, np.nan, 0).T
    many = len(days) > _MOST_AS_VECTORS
    width = min(style.get("linewidth", 1), 1 if len(days) <= _MOST_WITH_DOTS else 0.5)
    dot = 2.5 if banded and len(days) <= _MOST_WITH_DOTS else 1
    dots: Look = {"marker": "o", "markersize": dot, "markeredgewidth": 0, "linewidth": width}
    axes.plot(x, value, gid="trend", rasterized=many, **style | dots)
    look: Look = {"color": style["color"], "gid": "band", "rasterized": many}
    if not banded:
        axes.vlines(x, low, high, linewidth=0.5, alpha=0.6, **look)
        return
    # A period reaches halfway to the next, and has a width of its own between two gaps.
    halves = np.nan_to_num(np.diff(x, prepend=np.nan, append=np.nan), nan=step) / 2
    edges = np.column_stack([x - halves[:-1], x + halves[1:]]).ravel()
    axes.fill_between(edges, low.repeat(2), high.repeat(2), **BAND | look)


def as_days(moments: Sequence[Any]) -> Floats:
    return np.asarray(dates.date2num(moments))  # type: ignore[no-untyped-call]


def set_dates(axes: Axes, days: Floats, step: float) -> None:
    most = 7 if axes.bbox.width / axes.figure.dpi < 5 else 9
    locator = dates.AutoDateLocator(minticks=min(most - 4, len(days) - 1) or 1, maxticks=most + 3)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    # Dates end at the years 1 and 9999.
    first, last = as_days([datetime(1, 1, 1), datetime(9999, 12, 31)])
    axes.set_xlim(max(days[0] - step, first), min(days[-1] + step, last))
