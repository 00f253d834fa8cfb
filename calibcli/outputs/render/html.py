"""One self-contained HTML page. It holds summaries only, and loads nothing from the network."""

import base64
import math
from importlib.resources import files
from typing import NamedTuple

import jinja2
from msgspec.structs import replace

from calibcli import __version__
from calibcli.base.text import printable
from calibcli.outputs.figures.choice import Choice
from calibcli.outputs.figures.compose import chosen_panels, panel_svg
from calibcli.outputs.figures.layout import square_rows
from calibcli.outputs.figures.style import SQUARE, Panel
from calibcli.outputs.render.json import settings
from calibcli.outputs.views.compose import document, main_table
from calibcli.outputs.views.details import key_numbers
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.notes import without_advice
from calibcli.run.results import Run

# The inches that a wide panel is drawn in, and the characters that fit across a phone.
_DESKTOP, _PHONE = 9.0, 4.1
_PHONE_CHARACTERS = 48
_SHORTEST_KEY, _LONGEST_KEY = 10, 15
# A table within these sizes takes half the width of a desktop page.
_HALF_CHARACTERS, _HALF_ROWS = 62, 25
_FINDINGS_ABOVE_FIGURES, _ROWS_ABOVE_FIGURES = 7, 40


class _Image(NamedTuple):
    title: str
    source: str
    phone_source: str | None = None


def render(run: Run, choice: Choice | None = None) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    shown, choice = document(run, full=True), choice or Choice()
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    chosen = {name: value for name, value in settings(run).items() if value not in (None, [], 0)}
    return environment.from_string(page).render(
        document=replace(
            shown, title=choice.title or shown.title, notes=list(map(without_advice, shown.notes))
        ),
        main_table=main_table(run),
        key_numbers=key_numbers(run),
        image_rows=_image_rows(chosen_panels(run, choice)),
        rows_above=_ROWS_ABOVE_FIGURES,
        findings_above=_FINDINGS_ABOVE_FIGURES,
        across_a_phone=_across_a_phone,
        fits_half_a_page=_fits_half_a_page,
        methods=run.job.command.methods(run),
        settings={k: _as_text(v) for k, v in chosen.items()},
        sources=list(dict.fromkeys(entry.source for entry in run.entries if entry.source)),
        version=__version__,
    )


def _as_text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _shown(value: object) -> object:
    """A value of the template as printable text. What a macro wrote is markup, and stays so."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _image_rows(panels: list[Panel]) -> list[list[_Image]]:
    """The panels as rows of images. A wide one is drawn again for phones, to stay legible."""
    squares = square_rows([panel for panel in panels if panel.height is None])
    wides = [panel for panel in panels if panel.height is not None]
    return [
        *([_Image(panel.title, _source(panel, SQUARE)) for panel in row] for row in squares),
        *(
            [_Image(one.title, _source(one, max(_DESKTOP, one.width)), _source(one, _PHONE))]
            for one in wides
        ),
    ]


def _source(panel: Panel, width: float) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(panel_svg(panel, width)).decode()}"


def _fits_half_a_page(grid: Grid) -> bool:
    widths = [max(map(len, column)) + 2 for column in zip(grid.headers, *grid.rows, strict=True)]
    return sum(widths) <= _HALF_CHARACTERS and len(grid.rows) <= _HALF_ROWS


def _across_a_phone(grid: Grid) -> int | None:
    """How many values share a line below the name of their row. None if the table fits as it is."""
    widths = [
        1 + max((len(word) for cell in column for word in cell.split()), default=0)
        for column in zip(grid.headers, *grid.rows, strict=True)
    ]
    keys, values = widths[: grid.keys], widths[grid.keys :]
    names = sum(min(max(width, _SHORTEST_KEY), _LONGEST_KEY) for width in keys)
    if names + sum(values) <= _PHONE_CHARACTERS:
        return None
    lines = math.ceil(len(values) / max(1, _PHONE_CHARACTERS // max(values)))
    return math.ceil(len(values) / lines)
