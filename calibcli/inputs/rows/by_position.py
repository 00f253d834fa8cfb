"""Pairs the rows of files by their order, when that is asked for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from calibcli.errors import InputError, Place
from calibcli.inputs.columns.ids import encoded
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.shared_columns import shared_columns
from calibcli.notes import Note, counted


def pair_by_position(files: Sequence[Rows], options: ReadOptions) -> list[Rows]:
    """All with the labels and groups that any has."""
    first = files[0]
    for rows in files[1:]:
        if rows.size != first.size:
            problem = (
                f"has {counted(rows.size, 'row')}, but {first.source} has {first.size:,}, so they "
                "cannot be paired by position."
            )
            if abs(rows.size - first.size) == 1:
                problem += " Was a header read as data, or a row as a header?"
            raise InputError("unequal_lengths", problem, Place(rows.source))
    with_ids = [rows for rows in files if rows.ids is not None]
    notes = [note for rows in with_ids[1:] for note in _id_notes(with_ids[0], rows)]
    columns = shared_columns(files, None, options)
    return [
        replace(rows, columns={**rows.columns, **columns}, notes=(*rows.notes, *notes))
        for rows in files
    ]


def _id_notes(first: Rows, other: Rows) -> list[Note]:
    """Refuses the same ids in another order."""
    assert first.ids is not None
    assert other.ids is not None
    codes, _ = encoded(pa.chunked_array([*first.ids.chunks, *other.ids.chunks]))
    ours, theirs = np.split(codes, 2)
    differs = ours != theirs
    if not differs.any():
        return []
    place = other.place_of(differs.argmax())
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        problem = f"has the ids of {first.source} in another order. Leave out --by-position."
        raise InputError("unmatched_ids", problem, place)
    message = (
        f"The ids of {first.source} and {other.source} differ on "
        f"{counted(int(differs.sum()), 'row')}, first at {place}. The rows are paired by position "
        "all the same."
    )
    return [Note("ids_differ", message)]
