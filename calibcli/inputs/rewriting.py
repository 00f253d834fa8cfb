"""Reads a file so that it can be written again with other scores."""

import numpy as np
import pyarrow as pa

from calibcli.cases import Floats
from calibcli.inputs.arrays import from_numpy, to_mask, to_numpy, whole
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.loader import Loader, read_source, wanted_columns
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.inputs.reader import Request
from calibcli.inputs.roles import ID, SCORE, Column
from calibcli.inputs.rows.record import Rows, Verbatim
from calibcli.inputs.sources import Source


def read_to_copy(source: Source, options: ReadOptions, *, needs_labels: bool) -> Rows:
    """With --labels-file, only a file that needs labels is joined to it."""
    if needs_labels:
        return Loader(options, [source]).read([source], keep_cells=True)[0]
    columns = tuple(
        column if column.role in (ID, SCORE) else column._replace(required=False)
        for column in wanted_columns(options, labels=options.labels_file is None)
    )
    request = Request(columns, options, keep_cells=True, scales=options.scales(1)[0])
    return read_source(source, request)


def with_scores(rows: Rows, column: str, scores: Floats) -> Verbatim:
    """The cells as read, with `scores` in the score column.

    A column of vectors or objects is kept, and the new one named as the user named its part, so
    that the same --score reads both files.
    """
    assert rows.verbatim is not None
    names, columns = list(rows.verbatim.names), _current(rows)
    found = Names(names, rows.stand_ins).find(Column(SCORE, column))
    assert found is not None
    if rows.verbatim.decimal_commas:
        columns = [
            cells if position in rows.verbatim.texts else _unambiguous(cells)
            for position, cells in enumerate(columns)
        ]
    new = pa.chunked_array([from_numpy(scores)])
    if found.is_whole_cell and rows.scores[column].scale == "softmax":
        # Among the other logits, a probability would be misread by the same options.
        return Verbatim([*names, f"recalibrated_{rows.name_in_file(column)}"], [*columns, new])
    if not found.is_whole_cell:
        return Verbatim([*names, rows.name_in_file(column)], [*columns, new])
    columns[found.position] = new
    return Verbatim(names, columns)


def _unambiguous(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """1,101 becomes 1.101 if only the old scores showed that its comma is a decimal one."""
    import pyarrow.compute as pc

    try:
        styles = {style for chunk in cells.chunks for style in to_numbers(chunk).styles}
    except CellError:
        return cells
    if "doubtful comma" in styles and "comma" not in styles:
        return pc.replace_substring(cells, ",", ".")
    return cells


def shared_rows(rows: Rows, train: Rows, column: str, id_name: str) -> int:
    """How many of `rows` are also in `train`: by id and score, or as a copy of the whole."""
    import pyarrow.compute as pc

    scores, train_scores = rows.scores[column].values, train.scores[column].values
    if np.array_equal(scores, train_scores, equal_nan=True):
        return rows.size
    ids, train_ids = _ids(rows, id_name), _ids(train, id_name)
    if ids is None or train_ids is None:
        return 0
    matches = pc.index_in(ids, value_set=train_ids)
    matched = to_mask(matches.is_valid())
    return int((train_scores[to_numpy(matches, np.int32)[matched]] == scores[matched]).sum())


def _ids(rows: Rows, name: str) -> pa.Array | None:
    assert rows.verbatim is not None
    found = Names(rows.verbatim.names).find(Column(ID, name))
    return None if found is None else whole(_current(rows)[found.position])


def _current(rows: Rows) -> list[pa.ChunkedArray]:
    assert rows.verbatim is not None
    if rows.origins is None:
        return list(rows.verbatim.columns)
    return [cells.take(from_numpy(rows.origins)) for cells in rows.verbatim.columns]
