"""Reads a file so that it can be written again with other scores."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from calibcli.cases import Floats, Mask
from calibcli.errors import InputError, Place
from calibcli.inputs.arrays import from_numpy, pc, places_in, whole
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.loader import Loader, read_source, wanted_columns
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.inputs.reader import Request
from calibcli.inputs.roles import CLASSES, ID, SCORE, Column
from calibcli.inputs.rows.record import Rows, Verbatim
from calibcli.inputs.sources import Source
from calibcli.settings import Scale


def read_to_copy(source: Source, options: ReadOptions, *, needs_labels: bool) -> Rows:
    """With --labels-file, only a file that needs labels is joined to it."""
    if needs_labels:
        return Loader(options, [source]).read([source], keep_cells=True)[0]
    columns = tuple(
        column if column.role in (ID, SCORE, CLASSES) else column._replace(required=False)
        for column in wanted_columns(options, labels=options.labels_file is None)
    )
    request = Request(columns, options, keep_cells=True, scales=options.scales(1)[0])
    return read_source(source, request)


def with_scores(rows: Rows, column: str, scores: Floats, stated: Sequence[Scale]) -> Verbatim:
    """The cells as read, with `scores` in the score column.

    A column of vectors or objects is kept, and the new one named as the user named its part, so
    that the same --score reads both files. With classes, `scores` has a row for each.
    """
    assert rows.verbatim is not None
    names, columns = list(rows.verbatim.names), _current(rows)
    found = Names(names, rows.stand_ins).find(Column(CLASSES if rows.classes else SCORE, column))
    assert found is not None
    if rows.verbatim.decimal_commas:
        columns = [
            cells if position in rows.verbatim.texts else _unambiguous(cells)
            for position, cells in enumerate(columns)
        ]
    # Read by the same options, a probability in the place of these would be misread.
    is_kept = bool({"softmax", "cox", "survival"} & {*stated})
    if rows.classes:
        positions = {} if is_kept else {one.outcome: one.position for one in found.members}
        for outcome, own in zip(rows.classes[column], scores, strict=True):
            if outcome not in positions:
                names.append(f"recalibrated_{outcome}")
                columns.append(columns[0])
            columns[positions.get(outcome, -1)] = pa.chunked_array([from_numpy(own)])
        return Verbatim(names, columns)
    new = pa.chunked_array([from_numpy(scores)])
    if found.is_whole_cell and is_kept:
        return Verbatim([*names, f"recalibrated_{rows.name_in_file(column)}"], [*columns, new])
    if not found.is_whole_cell:
        return Verbatim([*names, rows.name_in_file(column)], [*columns, new])
    columns[found.position] = new
    return Verbatim(names, columns)


def with_flags(verbatim: Verbatim, flags: Mask, source: str) -> Verbatim:
    if Names(verbatim.names).find(Column(SCORE, "flagged")):
        problem = 'already has a column "flagged", which the threshold would add. Rename it.'
        raise InputError("duplicate_column", problem, Place(source))
    cells = pa.chunked_array([from_numpy(flags.astype(np.int8))])
    return Verbatim([*verbatim.names, "flagged"], [*verbatim.columns, cells])


def _unambiguous(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """1,101 becomes 1.101 if only the old scores showed that its comma is a decimal one."""
    try:
        styles = {style for chunk in cells.chunks for style in to_numbers(chunk).styles}
    except CellError:
        return cells
    if "doubtful comma" in styles and "comma" not in styles:
        return pc.replace_substring(cells, ",", ".")
    return cells


def shared_rows(rows: Rows, train: Rows, options: ReadOptions) -> int:
    """How many of `rows` are also in `train`: by id and score, or as a copy of the whole."""
    scores, train_scores = (one.scores_of(options.models[0])[0].values for one in (rows, train))
    if np.array_equal(scores, train_scores, equal_nan=True):
        return rows.size
    ids, train_ids = (_ids(one, options.id or ID.name) for one in (rows, train))
    if ids is None or train_ids is None:
        return 0
    places = places_in(ids, train_ids)
    return int(((places >= 0) & (train_scores[places] == scores)).sum())


def _ids(rows: Rows, name: str) -> pa.Array | None:
    assert rows.verbatim is not None
    found = Names(rows.verbatim.names).find(Column(ID, name))
    return None if found is None else whole(_current(rows)[found.position])


def _current(rows: Rows) -> list[pa.ChunkedArray]:
    assert rows.verbatim is not None
    if rows.origins is None:
        return list(rows.verbatim.columns)
    return [cells.take(from_numpy(rows.origins)) for cells in rows.verbatim.columns]
