"""Rows that are out of place: data above the header, and the totals that spreadsheets add.

The word "Total" may just as well be an id or a category. So such a row is refused only if it could
not be used anyway, and otherwise counts as data, with a note.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.base.text import counted, quoted
from calibcli.inputs.arrays import cell_bounds, is_text
from calibcli.inputs.columns.names import Found
from calibcli.inputs.columns.spellings import NUMERAL, is_missing, is_score, label_key
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.raw_table import Batch, TitleRow
from calibcli.inputs.roles import CLASSES, LABEL, SCORE, Column
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import UNKNOWN

_TELLING = (LABEL, SCORE, CLASSES)
_CAPTION = re.compile(
    r"(.* |sub-?)?totals?|(zwischen|gesamt)?summe|sum|gesamt(ergebnis)?|totale|average|mean"
)
# Every caption holds one of these, and most files none.
_STEMS = re.compile(rb"total|sum|gesamt|average|mean")
_NEVER_A_CATEGORY = re.compile(r"(sub-?|sub |grand )totals?|zwischensumme")
_LONGEST_CAPTION = 60


def refuse_data(
    titles: Sequence[tuple[TitleRow, Mapping[Column, Found]]], rows: Rows, labels: Set[str]
) -> None:
    """Each title comes with the columns of its file. `labels` are those below the header."""
    data = [title for title, found in titles if _is_data(title.cells, found, rows, labels)]
    if data:
        problem = (
            f"found {counted(len(data), 'row')} of data above the header, as if the file was "
            "sorted with it. Move the header to the top, or delete what is not data."
        )
        raise InputError("rows_above_header", problem, data[0].place)


def _is_data(cells: list[str], found: Mapping[Column, Found], rows: Rows, labels: Set[str]) -> bool:
    """Whether it has a number, or a word for "missing", in the place of every score."""
    used = {column: at.position for column, at in found.items() if column.role in _TELLING}
    if len(cells) <= max(used.values(), default=len(cells)) or cells[0].startswith("# "):
        return False
    texts = {column: cells[position].strip() for column, position in used.items()}
    scores = {column.name: text for column, text in texts.items() if column.role != LABEL}
    if not (all(texts.values()) and all(is_score(s) or is_missing(s) for s in scores.values())):
        return False
    if label := next((text for column, text in texts.items() if column.role == LABEL), None):
        if label_key(label) in labels or is_missing(label):
            return True
        # Sorting by label can put one whole class above the header.
        if len(labels) > 1 or not scores:
            return False
    # "Cases,200" above probabilities is a title.
    return not any(
        name in rows.scores and rows.scores[name].scale == "probability" and _is_above_one(text)
        for name, text in scores.items()
    )


def _is_above_one(text: str) -> bool:
    return NUMERAL.fullmatch(text) is not None and float(text.replace(",", ".")) > 1


class Caption(NamedTuple):
    """A cell that reads like "Total". `row` counts from the start of its batch or source."""

    row: int
    place: Place
    position: int
    text: str
    is_id: bool


def find_captions(batch: Batch, positions: Sequence[int], id_position: int | None) -> list[Caption]:
    return [
        Caption(row, batch.places.of(row), position, text, position == id_position)
        for position in positions
        for row, text in _captions_in(batch.columns[position])
    ]


def _captions_in(cells: pa.Array) -> Iterator[tuple[int, str]]:
    if not is_text(cells.type) or cells.null_count == len(cells):
        return
    cells = as_bytes(cells)
    bounds = cell_bounds(cells)
    content = cells.buffers()[2][bounds[0] : bounds[-1]].to_pybytes()
    bounds = bounds - bounds[0]
    lowered = content.lower()
    if not any(stem in lowered for stem in _STEMS.pattern.split(b"|")):
        return
    hits = [match.start() for match in _STEMS.finditer(lowered)]
    rows = np.unique(bounds.searchsorted(hits, side="right") - 1)
    for row in rows[np.diff(bounds)[rows] <= _LONGEST_CAPTION].tolist():
        text = content[bounds[row] : bounds[row + 1]].decode(errors="replace").strip()
        if _CAPTION.fullmatch(text.rstrip(": ").lower()):
            yield row, text


def _likely_totals(captions: Sequence[Caption]) -> list[Caption]:
    """Outside the id column, a word that recurs in its file is a category."""
    times = Counter((one.place.source, one.position, one.text) for one in captions)
    likely = {
        one.row: one
        for one in captions
        if one.is_id
        or times[one.place.source, one.position, one.text] == 1
        or _NEVER_A_CATEGORY.match(one.text.lower())
    }
    return [likely[row] for row in sorted(likely)]


def explained(error: InputError, captions: Sequence[Caption]) -> InputError:
    """The error, or a better one if a cell of a totals row is its cause."""
    is_about_a_value = error.column is not None and error.code != "bad_encoding"
    culprit = next((one for one in _likely_totals(captions) if one.place == error.place), None)
    return _refusal(culprit) if is_about_a_value and culprit is not None else error


def check_totals(rows: Rows, captions: Sequence[Caption]) -> list[Note]:
    """Refuses those that --drop-missing would hide, or that would pass for a ranking score."""
    totals = _likely_totals(captions)
    if not totals:
        return []
    chosen = [one.row for one in totals]
    invalid = np.zeros(len(chosen), dtype=bool)
    if rows.labels is not None:
        invalid |= rows.labels[chosen] == UNKNOWN
    for scores in rows.scores.values():
        invalid |= np.isnan(scores.values[chosen])
        if scores.scale is None:
            outside = (scores.values < 0) | (scores.values > 1)
            if outside.sum() == outside[chosen].sum():
                invalid |= outside[chosen]
    if invalid.any():
        raise _refusal(totals[int(invalid.argmax())])
    first = totals[0]
    message = (
        f"{counted(len(totals), 'row')} may hold totals, first {quoted(first.text)} at "
        f"{first.place}. The values are valid, so they count as data; delete any totals row."
    )
    return [Note("totals_row", message)]


def _refusal(caption: Caption) -> InputError:
    problem = f"found {quoted(caption.text)}: a totals row is not data. Delete the row."
    return InputError("totals_row", problem, caption.place)
