"""The calibration plot: of one result in full, of a few overlaid, or of many side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from calibcli.options.settings import Settings
from calibcli.outputs.figures.layout import centred_slots
from calibcli.outputs.figures.risk_axis import RiskAxis, RiskRange, calibration_axis, risk_label
from calibcli.outputs.figures.series import (
    Series,
    calibration_points,
    columns,
    risk_spread,
    with_curve,
    with_ends,
)
from calibcli.outputs.figures.style import (
    BAND,
    COLOURS,
    GREY,
    REFERENCE,
    Entry,
    Look,
    Panel,
    entries_of,
    line_style,
    mark_beyond,
    point_style,
    remark,
    rounded,
    set_risk_axis,
    set_square,
    swatch,
    width_of,
    with_interval,
    wrapped,
)
from calibcli.run.phrasing import class_name, percent
from calibcli.run.results import Result
from calibcli.stats.cases import TOP

_TITLE = "Calibration"
_MOST_OVERLAID = 4
_MOST_CELLS = 24
_CELL = 2.0
_BARS = 50
_EVENTS = COLOURS[1]
_OPEN: Look = {"markerfacecolor": "white", "markersize": 5}
_IN_THE_CORNER = {"oe_ratio": "O:E", "cal_intercept": "Intercept", "cal_slope": "Slope"}
_RATES = with_ends("event_rate")


def calibration(series: Sequence[Series], settings: Settings, risk_range: RiskRange) -> list[Panel]:
    series = with_curve(series, "risk_spread")
    if not series:
        return []
    if len(series) == 1:
        return [_in_full(series[0], settings, risk_range)]
    is_crowded = len({(one.result.subject, one.result.place) for one in series}) > _MOST_OVERLAID
    if is_crowded and len(cells := _cells(series)) <= _MOST_CELLS:
        return [_side_by_side(cells, settings, risk_range)]
    return [_overlaid(series, settings, risk_range)]


def _words(series: Sequence[Series]) -> tuple[str, str, str]:
    if all(one.result.question.outcome_class == TOP for one in series):
        return "Can its confidence be believed?", "Confidence", "Share of right answers"
    return _TITLE, "Predicted risk", "Observed event rate"


def _in_full(series: Series, settings: Settings, risk_range: RiskRange) -> Panel:
    result = series.result
    risks = calibration_axis([result]).within(risk_range)

    def draw(figure: FigureBase) -> None:
        axes, below = figure.subplots(2, sharex=True, height_ratios=[6, 1])
        _draw_all(axes, [series], risks, settings)
        lines = [
            f"{word} {with_interval(result, name, 2)}" for name, word in _IN_THE_CORNER.items()
        ]
        _in_corner(axes, "\n".join(lines), result, risks, size=8)
        title, across, upwards = _words([series])
        axes.set(title=title, ylabel=upwards)
        set_risk_axis(below, "x", risks)
        _draw_spread(below, result, risks)
        below.set_xlabel(risk_label(across, risks))

    bars = Patch(color=_EVENTS, alpha=0.75), "Spread of risks in each class (square root)"
    key = _key([series], settings, COLOURS[series.position])
    return Panel(_TITLE, draw, [*key, bars, *_off_the_axes([(result, risks)])])


def _overlaid(series: Sequence[Series], settings: Settings, risk_range: RiskRange) -> Panel:
    risks = calibration_axis([one.result for one in series]).within(risk_range)

    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        _draw_all(axes, series, risks, settings)
        title, across, upwards = _words(series)
        axes.set(title=title, xlabel=risk_label(across, risks), ylabel=upwards)

    entries = entries_of(series, lambda result: _in_brief(result, ", "))
    entries += [] if series[0].faint else _key(series, settings, GREY)
    return Panel(_TITLE, draw, entries + _off_the_axes([(one.result, risks) for one in series]))


def _cells(series: Sequence[Series]) -> list[tuple[str, list[Series]]]:
    """A cell for each series, or for each class with the models overlaid in it."""
    models = list(dict.fromkeys(one.result.model for one in series))
    if len(models) == 1 or any(one.result.question.outcome_class is None for one in series):
        return [_alone(one, names_model=one.faint and len(models) > 1) for one in series]
    by_class: dict[str, list[Series]] = {}
    for _, result, *_ in series:
        own = Series(result.model, result, models.index(result.model) % len(COLOURS))
        by_class.setdefault(class_name(str(result.question.outcome_class)), []).append(own)
    return list(by_class.items())


def _alone(series: Series, *, names_model: bool) -> tuple[str, list[Series]]:
    """A model, group or segment keeps the colour that it has in the other panels."""
    result = series.result
    if (outcome_class := result.question.outcome_class) is not None and not names_model:
        return class_name(str(outcome_class)), [Series("", result, 0)]
    name = result.model if names_model else series.name
    return name, [Series("", result, 0 if series.faint else series.position)]


def _side_by_side(
    cells: Sequence[tuple[str, Sequence[Series]]], settings: Settings, risk_range: RiskRange
) -> Panel:
    everyone = [one for _, series in cells for one in series]
    shared = calibration_axis([one.result for one in everyone])

    def axis_of(series: Sequence[Series]) -> RiskAxis:
        """Classes may differ widely in how common they are."""
        is_class = series[0].result.question.outcome_class is not None
        own = calibration_axis([one.result for one in series]) if is_class else shared
        return own.within(risk_range)

    def grid(width: float) -> tuple[int, int]:
        rows = math.ceil(len(cells) / max(2, int(width / _CELL + 0.3)))
        return rows, math.ceil(len(cells) / rows)

    def draw(figure: FigureBase) -> None:
        rows, across = grid(width_of(figure))
        slots = centred_slots(figure, len(cells), rows, across)
        for slot, (name, series) in zip(slots, cells, strict=True):
            axes, first = figure.add_subplot(slot), series[0].result
            _draw_all(axes, series, risks := axis_of(series), settings)
            if len(series) == 1:
                _in_corner(axes, _in_brief(first, "\n"), first, risks, size=7)
            axes.set_title(wrapped(name, 24), size=8.5, weight="normal")
            axes.tick_params(labelsize=7, labelrotation=45 * risks.log_odds)
        figure.suptitle(_TITLE, x=0.01, ha="left", weight="bold")
        figure.supxlabel("Predicted risk")
        figure.supylabel("Observed event rate")

    def height(width: float) -> float:
        rows, across = grid(width)
        return 0.6 + rows * min(width / across, 1.1 * _CELL)

    models = entries_of([one for one in everyone if one.name])
    key = _key(everyone, settings, GREY if any(one.position for one in everyone) else COLOURS[0])
    key += _off_the_axes([(one.result, axis_of(series)) for _, series in cells for one in series])
    return Panel(_TITLE, draw, models + key, height)


def _draw_all(axes: Axes, series: Sequence[Series], risks: RiskAxis, settings: Settings) -> None:
    set_square(axes, risks)
    for one in series:
        if curve := one.result.measurement.curves.get("calibration_curve"):
            score, rate, low, high = columns(curve, "score", *_RATES)
            axes.plot(score, rate, gid="spline", **line_style(one))
            if not one.faint:
                axes.fill_between(score, low, high, color=COLOURS[one.position], gid="band", **BAND)
        if not (one.faint and curve):
            style = point_style(one) | (
                {"color": "black", "marker": "o"} if len(series) == 1 else {}
            )
            _draw_points(axes, one.result, risks, settings, style)


def _draw_points(
    axes: Axes, result: Result, risks: RiskAxis, settings: Settings, style: Look
) -> None:
    """A rate beyond the axis, as 0 is on the log-odds scale, is an open triangle at the edge."""
    table, chosen = calibration_points(result)
    score, rate, low, high = columns(table, "mean_score", *_RATES)
    if chosen is None and settings["binning"] == "isotonic":
        edges = np.column_stack(columns(table, "lower", "upper")).ravel()
        axes.plot(edges, rate.repeat(2), color=style["color"], linewidth=0.8)
    ends = axes.get_ylim()
    axes.vlines(score, low.clip(*ends), high.clip(*ends), color=style["color"], linewidth=0.6)
    inside = risks.holds(rate)
    axes.plot(score[inside], rate[inside], linestyle="", zorder=3, gid="points", **style)
    score, rate = score[risks.holds(score)], rate[risks.holds(score)]
    mark_beyond(axes, "y", score, rate, risks[:2], color=style["color"], **_OPEN)


def _draw_spread(axes: Axes, result: Result, risks: RiskAxis) -> None:
    table = result.measurement.curves["risk_spread"]
    score, events, others = columns(table, "score", "positives", "negatives")
    # Centred on round risks, where scores with few distinct values tend to lie.
    edges = risks.at((np.arange(_BARS + 2) - 0.5) / _BARS)
    # Each class to its own scale, or rare events would not show.
    for masses, sign, colour in ((events, 1, _EVENTS), (others, -1, GREY)):
        bars = np.histogram(score, edges, weights=masses)[0]
        heights = sign * np.sqrt(bars.clip(0) / (bars.max() or 1))
        axes.stairs(heights, edges.clip(risks.low, risks.high), fill=True, color=colour, alpha=0.75)
    names = ["Right", "Wrong"] if result.question.outcome_class == TOP else ["Events", "Others"]
    axes.set_yticks([0.5, -0.5], names, size=7.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_ylim(-1.05, 1.05)


def _in_brief(result: Result, separator: str) -> str:
    return separator.join(
        f"{word} {rounded(result.metrics.get(name), 2)}" for name, word in _IN_THE_CORNER.items()
    )


def _in_corner(axes: Axes, text: str, result: Result, risks: RiskAxis, *, size: float) -> None:
    """Top left or bottom right, whichever the points keep further from."""
    x, y = map(risks.position, columns(calibration_points(result)[0], "mean_score", "event_rate"))
    above = y.clip(0, 1) - x.clip(0, 1)
    place: Look = {"x": 0.03, "y": 0.98, "ha": "left", "va": "top"}
    if above.max() > 0.15 - above.min():
        place = {"x": 0.98, "y": 0.04, "ha": "right", "va": "bottom"}
    axes.text(s=text, size=size, linespacing=1.4, transform=axes.transAxes, **place)


def _off_the_axes(drawn: Sequence[tuple[Result, RiskAxis]]) -> list[Entry]:
    """Says what the axes leave out."""
    has_triangles, most_hidden = False, 0.0
    for result, risks in drawn:
        score, rate = columns(calibration_points(result)[0], "mean_score", "event_rate")
        has_triangles |= bool((risks.holds(score) & ~risks.holds(rate)).any())
        score, rows = risk_spread(result)
        hidden = np.average(~risks.holds(score), weights=rows)
        most_hidden = max(most_hidden, float(hidden))
    triangle = swatch(color="black", marker="v", markerfacecolor="white", linestyle="")
    entries: list[Entry] = [(triangle, "Event rate beyond the axis")] if has_triangles else []
    if most_hidden:
        share = f"{'Up to ' if len(drawn) > 1 else ''}{100 * most_hidden:.2g}%"
        share = "Nearly all" if most_hidden > 0.99 else share
        entries.append(remark(f"{share} of the risks lie beyond the axis"))
    return entries


def _key(series: Sequence[Series], settings: Settings, colour: str) -> list[Entry]:
    """What the marks mean."""
    level = percent(1 - settings.alpha)
    ways = {calibration_points(one.result)[1] for one in series}
    ways = {way or f"{settings['binning'].capitalize()} bins" for way in ways}
    points = ways.pop() if len(ways) == 1 else "Groups of rows"
    unfitted = sum(not one.result.measurement.curves.get("calibration_curve") for one in series)
    spline: Entry = (
        (Patch(color=colour, **BAND), swatch(color=colour)),
        f"Spline, with {level} band",
    )
    if unfitted == len(series):
        spline = remark("No spline fits these scores")
    elif unfitted:
        spline = spline[0], f"{spline[1]}, where one fits"
    dots = swatch(color="black", marker="o", markersize=4, linestyle="")
    return [
        spline,
        (dots, f"{points}, with {level} CI"),
        (swatch(**REFERENCE), "Perfect calibration"),
    ]
