"""Reads a file so that it can be written again with other scores."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.errors import InputError, Place
from calibcli.base.text import quoted
from calibcli.inputs.arrays import from_numpy, is_text, pc, places_in, whole
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.kept_cells import KeptColumn, Verbatim
from calibcli.inputs.loader import Loader, wanted_columns
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.parts import read_source
from calibcli.inputs.raw_table import TEXT, CellError
from calibcli.inputs.request import Request
from calibcli.inputs.roles import CLASSES, ID, SCORE, Column
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.sources import Source
from calibcli.options.settings import Scale
from calibcli.stats.cases import Floats, Mask

# Keys of a file's metadata under which a library lists the columns, and trusts that over the file.
_COPIES_OF_THE_SCHEMA = {
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
    b"huggingface",
    b"r",
}


def read_to_copy(source: Source, options: ReadOptions, *, needs_labels: bool) -> Rows:
    """Reads a file with all its cells. It is joined to --labels-file only if it needs labels."""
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
    verbatim = _current(rows)
    found = Names(rows.header, rows.stand_ins).find(
        Column(CLASSES if rows.classes else SCORE, column)
    )
    assert found is not None
    columns = list(
        map(_unambiguous, verbatim.columns) if verbatim.decimal_commas else verbatim.columns
    )
    # Read by the same options, a probability in the place of these would be misread.
    is_kept = bool({"softmax", "cox", "survival"} & {*stated})
    replaced, added = {}, {}
    if rows.classes:
        positions = {} if is_kept else {one.outcome: one.position for one in found.members}
        for outcome, own in zip(rows.classes[column], scores, strict=True):
            if outcome in positions:
                replaced[positions[outcome]] = own
            else:
                added[f"recalibrated_{outcome}"] = own
    elif not found.is_whole_cell:
        added[rows.name_in_file(column)] = scores
    elif is_kept:
        added[f"recalibrated_{rows.name_in_file(column)}"] = scores
    else:
        replaced[found.position] = scores
    metadata = verbatim.metadata
    for position, own in replaced.items():
        old, new = columns[position], KeptColumn.typed(columns[position].name, from_numpy(own))
        # Single precision would round a new score to 0 or 1, or past the threshold.
        keeps_type = old.field is not None and old.field.type == new.cells.type
        columns[position] = new._replace(field=old.field) if keeps_type else new
    retyped = [
        columns[at].name for at in replaced if columns[at].field is not verbatim.columns[at].field
    ]
    if retyped:
        metadata = _without_descriptions(metadata, retyped)
    verbatim = verbatim._replace(columns=columns, metadata=metadata)
    return _extended(verbatim, added, "the new scores")


def with_flags(verbatim: Verbatim, flags: Mask) -> Verbatim:
    return _extended(verbatim, {"flagged": flags.astype(np.int8)}, "the threshold")


def _extended(verbatim: Verbatim, added: Mapping[str, NDArray[Any]], cause: str) -> Verbatim:
    if not added:
        return verbatim
    taken = set(map(name_key, verbatim.names))
    for name in (name for name in added if name_key(name) in taken):
        problem = f"already has a column {quoted(name)}, which {cause} would add. Rename it."
        raise InputError("duplicate_column", problem, Place(verbatim.source))
    columns = [KeptColumn.typed(name, from_numpy(values)) for name, values in added.items()]
    metadata = _without_descriptions(verbatim.metadata, list(added))
    return verbatim._replace(columns=[*verbatim.columns, *columns], metadata=metadata)


def _without_descriptions(metadata: Mapping[bytes, bytes], names: list[str]) -> dict[bytes, bytes]:
    """Less what would make a library read these new or retyped columns as the old file had them."""
    kept = {key: value for key, value in metadata.items() if key not in _COPIES_OF_THE_SCHEMA}
    if b"pandas" in kept:
        described = json.loads(kept[b"pandas"])
        others = [one for one in described.get("columns", []) if one.get("field_name") not in names]
        kept[b"pandas"] = json.dumps(described | {"columns": others}).encode()
    return kept


def _unambiguous(column: KeptColumn) -> KeptColumn:
    """A weight of 1,101 becomes 1.101 if only the old scores showed that its comma is decimal."""
    if not column.is_number or not is_text(column.cells.type):
        return column
    try:
        styles = {style for chunk in column.cells.chunks for style in to_numbers(chunk).styles}
    except CellError:
        return column
    if "doubtful comma" in styles and "comma" not in styles:
        plain = pc.replace_substring(column.cells.cast(TEXT), ",", ".")
        return column._replace(cells=plain.cast(column.cells.type))
    return column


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
    if (found := Names(rows.header).find(Column(ID, name))) is None:
        return None
    ids = whole(rows.verbatim.columns[found.position].texts(rows.source))
    return ids if rows.origins is None else ids.take(from_numpy(rows.origins))


def _current(rows: Rows) -> Verbatim:
    """The cells of the rows that are left, in their order."""
    assert rows.verbatim is not None
    if rows.origins is None:
        return rows.verbatim
    chosen = from_numpy(rows.origins)
    columns = [one._replace(cells=one.cells.take(chosen)) for one in rows.verbatim.columns]
    return rows.verbatim._replace(columns=columns)
