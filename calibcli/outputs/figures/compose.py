"""Makes the panels that were chosen into one figure, or into separate images for a page."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure, FigureBase
from matplotlib.text import Text

from calibcli.base.errors import UsageError
from calibcli.base.text import printable
from calibcli.outputs.figures.calibration import calibration
from calibcli.outputs.figures.choice import Choice
from calibcli.outputs.figures.classes import answered, confusions
from calibcli.outputs.figures.curves import decision, precision_recall, roc
from calibcli.outputs.figures.forest import forest
from calibcli.outputs.figures.hosmer_lemeshow import hosmer_lemeshow
from calibcli.outputs.figures.layout import laid_out
from calibcli.outputs.figures.series import MOST_TOLD_APART, overlaid, series_of
from calibcli.outputs.figures.style import RC, Panel
from calibcli.outputs.figures.thresholds import against_the_threshold
from calibcli.outputs.figures.trend import trend
from calibcli.run.command import ANSWER_PANELS
from calibcli.run.phrasing import titled
from calibcli.run.results import Run
from calibcli.stats.cases import TOP

_BOTH_CLASSES, _PROBABILITIES = "both events and non-events", "probabilities; see --scale"
_CLASSES = "--classes, --predicted or --correct, with scores"
_NEEDS = {
    "roc": _BOTH_CLASSES,
    "pr": _BOTH_CLASSES,
    "threshold": _BOTH_CLASSES,
    "calibration": _PROBABILITIES,
    "decision": _PROBABILITIES,
    "confidence": _CLASSES,
    "answered": f"{_CLASSES}, with right and wrong answers",
    "confusion": "--classes or --predicted, and at most 20 classes",
    "hl": _PROBABILITIES,
    "forest": "several models, classes, segments or groups of --by, with a defined metric",
    "trend": "periods, as from --by ts:day, with a defined metric",
}
_DPI, _MOST_PIXELS = 300, 3200
_CHARACTERS_LISTED = 8
# Without dates, so that the same data give the same file.
_METADATA = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure(run: Run, panels: Sequence[str] = (), **given: Any) -> Figure:
    """Draws a run whose job was `serving` these panels. Raises UsageError if one cannot be."""
    with _our_style():
        drawn = _whole(run, Choice.read(run.job.command, panels, **given))
        # Ticks are made on first drawing, and must not take their style from the caller's.
        drawn.draw_without_rendering()
    return drawn


def figure_file(run: Run, choice: Choice, file_format: str) -> tuple[bytes, list[str]]:
    """The bytes of the figure's file, and notes on what it lacks."""
    with _our_style():
        drawn = _whole(run, choice)
        content = _saved(drawn, file_format)
        # An SVG holds text, for which its viewer finds the fonts.
        return content, [] if file_format == "svg" else _font_notes(drawn)


def panel_svg(panel: Panel, width: float) -> bytes:
    with _our_style():
        return _saved(laid_out([panel], width), "svg")


def chosen_panels(run: Run, choice: Choice) -> list[Panel]:
    """Makes the panels.

    Of the command's usual ones, those that do not suit the data are left out.
    """
    series, risks = overlaid(run), choice.risk_range
    tops = [one for one in run.overall if one.question.outcome_class == TOP]
    answers = series_of(tops, lambda result: result.model)
    makers: dict[str, Callable[[], list[Panel]]] = {
        "confidence": lambda: calibration(answers, run.job.settings, risks),
        "answered": lambda: answered(answers, run.job),
        "confusion": lambda: confusions(answers),
        "roc": lambda: roc(series, run.job),
        "pr": lambda: precision_recall(series, run.job),
        "calibration": lambda: calibration(series, run.job.settings, risks),
        "decision": lambda: decision(series, risks, run.job),
        "threshold": lambda: against_the_threshold(series, run.job),
        "hl": lambda: hosmer_lemeshow(series),
        "forest": lambda: forest(run, asked=bool(choice.panels)),
        "trend": lambda: trend(run),
        **run.job.command.own_panels(run),
    }
    panels = []
    names = choice.of(run.job.command)
    if tops and not choice.panels and "confidence" in names:
        each_class = ["calibration"] if 1 < len(series) <= MOST_TOLD_APART else []
        each_group = ["forest"] if run.job.read_options.by or run.sole_metric else []
        names = (*ANSWER_PANELS, *each_class, "trend", *each_group)
    for name in names:
        with _our_style():
            made = makers[name]()
        # Input that failed is the error to report, and may be why there is nothing to draw.
        if choice.panels and not made and not run.failures:
            raise UsageError(
                f"The panel {name} cannot be drawn. It needs {_NEEDS.get(name, 'more rows')}."
            )
        panels += made
    return panels


@contextmanager
def _our_style() -> Iterator[None]:
    # "default" first, so that a user's matplotlibrc cannot turn names into TeX.
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _whole(run: Run, choice: Choice) -> Figure:
    drawn = laid_out(chosen_panels(run, choice) or [Panel("", _nothing_to_draw)], size=choice.size)
    if title := titled(printable(choice.title or ""), run):
        drawn.suptitle(title, x=0.008, ha="left", size=12 if choice.title else 10)
    return drawn


def _nothing_to_draw(figure: FigureBase) -> None:
    figure.text(0.5, 0.5, "Nothing to draw: see the notes and errors.", ha="center")


def _saved(drawn: Figure, file_format: str) -> bytes:
    saved, dpi = io.BytesIO(), min(_DPI, _MOST_PIXELS / max(drawn.get_size_inches()))
    drawn.savefig(saved, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
    return saved.getvalue()


def _font_notes(drawn: Figure) -> list[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    known = {"\n", *map(chr, font.get_charmap())}
    written = "".join(text.get_text() for text in drawn.findobj(Text))
    if not (lacking := [one for one in dict.fromkeys(written) if one not in known]):
        return []
    listed = " ".join(lacking[:_CHARACTERS_LISTED])
    listed += " ..." if len(lacking) > _CHARACTERS_LISTED else ""
    return [
        f"The font lacks {listed}, so names show boxes. An .svg or .html uses the viewer's fonts."
    ]
