"""A fragment of HTML for a notebook cell, which brings its own style."""

from collections.abc import Iterable
from html import escape

from calibcli.base.text import printable
from calibcli.outputs.views.document import Block, Document, Grid, Heading, Line

_STYLES = {"plain": "", "good": "color: #1a7fc1", "bad": "color: #d55e00", "quiet": "opacity: 0.7"}


def render(document: Document) -> str:
    blocks = (block for section in document.sections() for block in section)
    # The classes keep a name with dollar signs from being typeset as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_block, blocks))}</div>'


def _text(text: str) -> str:
    return escape(printable(text))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<p><strong>{_text(block.text)}</strong> {_text(block.detail)}</p>"
    if isinstance(block, Line):
        return f'<p style="{_STYLES[block.tone]}">{_text(block.text)}</p>'
    title = _block(Heading(block.title)) if block.title else ""
    caption = _block(Line(block.caption, "quiet")) if block.caption else ""
    head, body = _row(block.headers, "th", block), (_row(row, "td", block) for row in block.rows)
    return f"{title}<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>{caption}"


def _row(cells: Iterable[str], tag: str, grid: Grid) -> str:
    sides = (("left" if i < grid.keys else "right", cell) for i, cell in enumerate(cells))
    row = "".join(
        f'<{tag} style="text-align: {side}">{_text(cell)}</{tag}>' for side, cell in sides
    )
    return f"<tr>{row}</tr>"
