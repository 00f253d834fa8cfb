"""Arranges panels in rows that leave no cell empty, each with its legend below it."""

import io
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure, FigureBase
from matplotlib.gridspec import SubplotSpec

from calibcli.outputs.figures.style import SQUARE, Entry, Panel

_TITLE = 0.3
_LINE, _LETTER, _HANDLE = 0.178, 0.066, 0.65


class NotebookFigure(Figure):
    """Shows itself in a notebook, as only pyplot's figures otherwise do."""

    def _repr_png_(self) -> bytes:
        saved = io.BytesIO()
        self.savefig(saved, format="png", dpi=100)
        return saved.getvalue()


class _Cell(NamedTuple):
    panel: Panel
    width: float

    @property
    def plot_height(self) -> float:
        return SQUARE if self.panel.height is None else self.panel.height(self.width)

    @property
    def legend_columns(self) -> int:
        lines = [line for _, label in self.panel.legend for line in label.splitlines()]
        widest = _HANDLE + _LETTER * max(map(len, lines), default=0)
        return max(1, min(len(self.panel.legend), int(self.width / widest)))

    @property
    def legend_height(self) -> float:
        """The height of the legend's longest column, or a little more."""
        rows = math.ceil(len(self.panel.legend) / self.legend_columns)
        return 0.1 + _LINE * sum(sorted(map(_lines_of, self.panel.legend), reverse=True)[:rows])


def _lines_of(entry: Entry) -> float:
    return entry[1].count("\n") + 1.1


def laid_out(
    panels: Sequence[Panel], width: float | None = None, size: tuple[float, float] | None = None
) -> Figure:
    """Arranges the panels: one below the other if given a `width`. A `size` is the figure's."""
    rows = [[_Cell(panel, width)] for panel in panels] if width else _rows(panels)
    own_width = sum(cell.width for cell in rows[0])
    if size:
        rows = [[_Cell(panel, w * size[0] / own_width) for panel, w in row] for row in rows]
    plots = [max(cell.plot_height for cell in row) for row in rows]
    legends = [max(cell.legend_height for cell in row) for row in rows]
    if size:
        # Text keeps its height, so the plots alone give way, and leave room for a title.
        for_plots = max(size[1] - _TITLE - sum(legends), size[1] / 3)
        plots = [plot * for_plots / sum(plots) for plot in plots]
    heights = [plot + legend for plot, legend in zip(plots, legends, strict=True)]
    size = size or (own_width, sum(heights))
    figure = NotebookFigure(figsize=size, layout="constrained")
    strips = figure.subfigures(len(rows), height_ratios=heights, squeeze=False)[:, 0]
    for row, strip, *parts in zip(rows, strips, plots, legends, strict=True):
        widths = [cell.width for cell in row]
        grid = strip.subfigures(2, len(row), False, height_ratios=parts, width_ratios=widths)
        for cell, above, below in zip(row, *grid, strict=True):
            cell.panel.draw(above)
            if cell.panel.legend:
                handles, labels = zip(*cell.panel.legend, strict=True)
                look = {"handlelength": 2.4, "columnspacing": 1.2, "borderaxespad": 0.2}
                below.legend(handles, labels, loc="upper center", ncols=cell.legend_columns, **look)
    return figure


def centred_slots(figure: FigureBase, count: int, rows: int, across: int) -> Iterator[SubplotSpec]:
    """Places for small plots. A row that has one fewer is centred, so that it shows no hole."""
    # A grid for each row: plots that straddle the columns of a shared one can collapse the layout.
    strips, short_rows = figure.add_gridspec(rows, 1), rows * across - count
    for row in range(rows):
        if row < rows - short_rows:
            full = strips[row].subgridspec(1, across)
            yield from (full[place] for place in range(across))
        else:
            widths = [0.5, *[1] * (across - 1), 0.5]
            short = strips[row].subgridspec(1, across + 1, width_ratios=widths)
            yield from (short[place] for place in range(1, across))


def square_rows(squares: Sequence[Panel]) -> list[Sequence[Panel]]:
    """Up to three in a row, and the rows as equal as can be."""
    across = 2 if len(squares) == 4 else 3
    return [squares[start : start + across] for start in range(0, len(squares), across)]


def _rows(panels: Sequence[Panel]) -> list[list[_Cell]]:
    squares = [panel for panel in panels if panel.height is None]
    wides = [panel for panel in panels if panel.height is not None]
    if len(squares) == 1 and wides and wides[0].width < 2.2 * SQUARE:
        first = [_Cell(squares[0], SQUARE), _Cell(wides[0], 2 * SQUARE)]
        return [first, *([_Cell(panel, 3 * SQUARE)] for panel in wides[1:])]
    # Above wide panels, one long row keeps the figure from growing tall.
    rows = [squares] if wides and 0 < len(squares) <= 4 else square_rows(squares)
    width = max([SQUARE * len(rows[0]) if rows else 0, *(panel.width for panel in wides)])
    return [
        [_Cell(panel, width / len(row)) for panel in row] for row in [*rows, *([w] for w in wides)]
    ]
