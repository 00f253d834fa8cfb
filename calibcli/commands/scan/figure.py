"""The trend of a scan: each strong segment against the other rows, period by period."""

from matplotlib.figure import FigureBase

from calibcli.commands.scan.periods import MOST_SEGMENTS, SCAN_METRICS
from calibcli.outputs.figures.series import owner
from calibcli.outputs.figures.style import (
    BORDER,
    GREY,
    Entry,
    Panel,
    colour_in_scan,
    shortened,
    swatch,
    width_of,
    wrapped,
)
from calibcli.outputs.figures.trend import Track, as_days, band_key, draw_metric
from calibcli.run.results import Result, Run

_BOUNDS = {">=": "From", "<=": "Up to", "=": "On"}
# From this width on, a scan's two metrics stand side by side.
_SIDE_BY_SIDE_FROM = 7


def segment_trends(run: Run) -> list[Panel]:
    followed = [result for result in run.results if "periods" in result.measurement.curves]
    return [_of_segment(result, run) for result in followed[:MOST_SEGMENTS]]


def _of_segment(result: Result, run: Run) -> Panel:
    """Draws a segment against the other rows, and marks when its fault began or ended."""
    curves = result.measurement.curves
    edges = dict(zip(curves["fault"]["condition"], curves["fault"]["start"], strict=True))
    tracks = [Track(curves["periods"], {"color": colour_in_scan(result, run)})]
    entries: list[Entry] = [(swatch(**tracks[0].style), "All rows")]
    if elsewhere := curves.get("periods_elsewhere"):
        tracks.insert(0, Track(elsewhere, {"color": GREY}))
        place = ", ".join(" ".join(one) for one in result.segment if one not in edges)
        entries = [(entries[0][0], shortened(place, 44)), (swatch(color=GREY), "The other rows")]
    entries += band_key(tracks, run)
    entries += [(swatch(**BORDER), f"{_BOUNDS[one.op]} {one.value}") for one in edges]
    title = _title(result, run)

    def draw(figure: FigureBase) -> None:
        wide = width_of(figure) >= _SIDE_BY_SIDE_FROM
        grid = figure.subplots(*((1, 2) if wide else (2, 1)), sharex=True)
        for axes, metric in zip(grid, SCAN_METRICS, strict=True):
            draw_metric(axes, tracks, metric)
            for day in as_days(list(edges.values())):
                axes.axvline(day, gid="fault", **BORDER)
        figure.suptitle(wrapped(title, 90 if wide else 42), x=0.01, ha="left", weight="bold")

    return Panel(title, draw, entries, lambda width: 2.5 if width >= _SIDE_BY_SIDE_FROM else 4)


def _title(result: Result, run: Run) -> str:
    if not run.overall:
        return str(result.group)
    whose = owner(result.subject, run, ". ")
    if not result.segment:
        return f"{whose}No segment was found: all rows over time"
    segments = [r for r in run.results if r.segment]
    rank = next(place for place, one in enumerate(segments, 1) if one is result)
    return f"{whose}Segment {rank} of {len(segments)}: {result.group}"
