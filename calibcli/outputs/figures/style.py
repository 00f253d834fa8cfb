"""How all panels look: colours, lines, labels and axes."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from calibcli.base.text import printable
from calibcli.metrics.family import Kind
from calibcli.outputs.figures.risk_axis import RiskAxis
from calibcli.outputs.figures.series import Series
from calibcli.run.phrasing import UNDEFINED, number
from calibcli.run.results import Result, Run
from calibcli.stats.cases import Floats

# Keywords for matplotlib.
Look = dict[str, Any]
Limits = tuple[float, float]

# Okabe and Ito's colour-blind-safe set without its faint yellow, then wine, grey, indigo and olive.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#999999", "#332288", "#999933", "#000000"),
)
GREY = "#555555"
# Dashes and markers keep the series apart in grey print too.
_DASHES = ("-", "--", "-.", (0, (1, 1)))
_MARKERS = "osDPXph*d8H"
_ARROWS = {"x": "<>", "y": "v^"}
REFERENCE: Look = {"color": "#777777", "linewidth": 0.8, "linestyle": ":", "zorder": 1}
BORDER: Look = {"color": "black", "linewidth": 0.9, "linestyle": "--"}
BAND: Look = {"alpha": 0.2, "linewidth": 0}
# In inches, as all sizes are.
SQUARE = 3.9
RC: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.constrained_layout.h_pad": 0.06,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "calibcli",
    "pdf.fonttype": 42,
}

Entry = tuple[Artist | tuple[Artist, ...], str]


class Panel(NamedTuple):
    """A square, or if it has a `height` for each width, a panel that takes any width."""

    title: str
    draw: Callable[[FigureBase], None]
    legend: Sequence[Entry] = ()
    height: Callable[[float], float] | None = None
    # What such a panel needs to look its best.
    width: float = 8.4


def width_of(figure: FigureBase) -> float:
    return float(figure.bbox.width / figure.dpi)  # type: ignore[attr-defined]


def line_style(series: Series) -> Look:
    style = {
        "color": COLOURS[series.position],
        "linestyle": _DASHES[series.position % len(_DASHES)],
    }
    return style | ({"linewidth": 0.7, "alpha": 0.5} if series.faint else {"linewidth": 1.5})


def colour_in_scan(result: Result, run: Run) -> str:
    """The colour of its calibration curve, so that a segment has one colour in every panel."""
    return COLOURS[next(at for at, one in enumerate(run.results) if one is result) % len(COLOURS)]


def point_style(series: Series) -> Look:
    return {"color": COLOURS[series.position], "marker": _MARKERS[series.position], "markersize": 4}


def swatch(**style: Any) -> Line2D:
    return Line2D([], [], **style)


def remark(text: str) -> Entry:
    return swatch(linestyle=""), text


def entries_of(
    series: Sequence[Series], detail: Callable[[Result], str] | None = None
) -> list[Entry]:
    """One for each series, or for each crowd of faint ones."""
    entries: dict[int, Entry] = {}
    for one in series:
        label = wrapped(one.name, 46)
        if detail and not one.faint:
            said = detail(one.result)
            label += f": {said}" if len(label) + len(said) < 48 else f"\n{said}"
        entries[one.position] = swatch(**line_style(one)), label
    return list(entries.values())


def rounded(value: float | None, decimals: int, kind: Kind = "number") -> str:
    """Fewer digits than a table has."""
    if value is None:
        return UNDEFINED
    return f"{value:z.{decimals}f}" if abs(value) < 1e4 else number(value, kind)


def with_interval(result: Result, name: str, decimals: int) -> str:
    value, bounds = rounded(result.metrics.get(name), decimals), result.interval(name)
    return value + (f" ({' to '.join(rounded(end, decimals) for end in bounds)})" if bounds else "")


def wrapped(name: str, width: int) -> str:
    """The name on at most three lines."""
    return "\n".join(textwrap.wrap(shortened(name, int(2.4 * width)), width)) or " "


def shortened(name: str, most: int) -> str:
    """Keeps both ends, where long names tend to differ."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def mark_beyond(
    axes: Axes, which: str, places: Floats, values: Floats, limits: Limits, **look: Any
) -> None:
    """A triangle at the end of the "x" or "y" axis wherever a value, or one of a row, passes it."""
    look |= {"linestyle": "", "gid": "beyond", "clip_on": False, "in_layout": False}
    rows = np.column_stack([values])
    sides = (rows < limits[0]).any(axis=1), (rows > limits[1]).any(axis=1)
    for beyond, edge, marker in zip(sides, limits, _ARROWS[which], strict=True):
        if beyond.any():
            at = np.full(beyond.sum(), edge), places[beyond]
            look["marker"] = marker
            axes.plot(*(at if which == "x" else at[::-1]), **look)


def set_risk_axis(axes: Axes, which: str, risks: RiskAxis) -> None:
    """Makes the "x" or "y" axis span the risks. A margin keeps points at either end whole."""
    axis, ticks = getattr(axes, f"{which}axis"), risks.ticks()
    if risks.log_odds:
        getattr(axes, f"set_{which}scale")("logit", nonpositive="clip")
        axis.set_minor_locator(NullLocator())
    axis.set_ticks(list(ticks), list(ticks.values()))
    if which == "x" and max(map(len, ticks.values()), default=0) > len("0.01%"):
        axes.tick_params(axis="x", labelrotation=30)
    axes.set(**{f"{which}lim": risks.at(np.array([-0.02, 1.02]))})


def set_square(axes: Axes, risks: RiskAxis) -> None:
    """Equal axes, with the diagonal."""
    for which in "xy":
        set_risk_axis(axes, which, risks)
    axes.plot(risks[:2], risks[:2], **REFERENCE)
