"""Leaves out of each joined file the ids that fail --where in another, before it is checked."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.base.text import listed
from calibcli.inputs.columns.ids import as_whole_numbers, blank_code, encoded
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.nested import cells_at
from calibcli.inputs.columns.texts import to_ids
from calibcli.inputs.filters import Filter
from calibcli.inputs.layout import other_columns
from calibcli.inputs.parts import hold_source
from calibcli.inputs.raw_table import CellError
from calibcli.inputs.request import Request
from calibcli.inputs.roles import ID, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.sources import Source
from calibcli.stats.cases import Integers, Mask


class Joined(NamedTuple):
    """A source that holds its cells, and those conditions of --where whose column it has."""

    source: Source
    conditions: Set[Filter]


class _Tested(NamedTuple):
    """The code of each row's id, and whether the row meets the conditions of its own file."""

    codes: Integers
    is_kept: Mask
    conditions: Set[Filter]


def to_be_joined(source: Source, request: Request) -> Joined:
    """Parses the source, unless it holds its cells already. Raises if it lacks a column."""
    chooser = Chooser(request.options)
    held = source.held or hold_source(source, request, chooser)
    layout = held.layout(request)
    found = chooser.locate(layout.header, source.path, needed=[]) if layout else {}
    return Joined(source._replace(held=held), set(found))


def without_ruled_out(files: Sequence[Joined], request: Request) -> list[Source]:
    """Each source, less the rows that the conditions of another rule out.

    A file of late outcomes is left out if it has none yet for the chosen rows of its log.
    """
    sources, options = [file.source for file in files], request.options
    # Files that have the same conditions each answer for their own rows.
    if all(file.conditions == files[0].conditions for file in files):
        return sources
    kept = [_meeting(source, request) for source in sources]
    # An empty file, which reading refuses.
    if not all(mask.any() for mask in kept):
        return sources
    chunks = [chunk for source in sources for chunk in _ids(source, options.id or ID.name)]
    codes, ids = encoded(pa.chunked_array(chunks))
    of_each = np.split(codes, np.cumsum([len(mask) for mask in kept])[:-1])
    tested = [
        _Tested(own, mask, file.conditions)
        for own, mask, file in zip(of_each, kept, files, strict=True)
    ]
    # A log keeps all its rows, whichever outcomes are chosen.
    is_awaited = options.awaits_labels and options.labels_file is not None
    is_out = _ruled_out(tested[:-1] if is_awaited else tested, tested, ids)
    chosen = []
    for source, own in zip(sources, tested, strict=True):
        assert source.held is not None
        is_lost = is_out[own.codes] & own.is_kept
        if not np.array_equal(is_lost, own.is_kept):
            # The rows that fail its own conditions stay, for the reader to count.
            chosen.append(source._replace(held=source.held.only(~is_lost)))
        elif not (is_awaited and own.conditions <= files[0].conditions):
            problem = (
                f"no row meets --where {listed(options.where)}: all the ids that are left fail it "
                "in another file."
            )
            raise InputError("no_rows", problem, Place(source.path))
    return chosen


def _meeting(source: Source, request: Request) -> Mask:
    assert source.held is not None
    chooser = Chooser(request.options)
    is_kept = source.held.meeting(chooser, needs_columns=False)
    if not is_kept.any() and (nothing_left := chooser.nothing_left(source.path)):
        raise nothing_left
    return is_kept


def _ids(source: Source, name: str) -> list[pa.Array]:
    assert source.held is not None
    chunks = []
    for file in (file for file in source.held.files if file.pieces):
        if (place := Names(file.table.names).find(Column(ID, name))) is None:
            raise other_columns(file.path)
        for piece in file.pieces:
            batch = piece.cells(place.positions)
            try:
                chunks.append(to_ids(cells_at(batch, place)))
            except CellError as error:
                raise error.at(batch.places.of(error.row), name, "bad_id") from None
    return chunks


def _ruled_out(deciding: Sequence[_Tested], files: Sequence[_Tested], ids: pa.Array) -> Mask:
    """Marks each of the distinct `ids` that fails the conditions of a `deciding` file.

    An id that meets the same conditions in another file is wanted, and the first file lacks it.
    """
    # As in the join, 1.0 is another file's 1.
    numbers, _ = encoded(pa.chunked_array([as_whole_numbers(ids)]))
    is_out = np.zeros(len(ids), bool)
    for own in deciding:
        failed, met = np.zeros(len(ids), bool), np.zeros(len(ids), bool)
        failed[own.codes[~own.is_kept]] = True
        for other in (other for other in files if other.conditions >= own.conditions):
            met[other.codes[other.is_kept]] = True
        respelt = _in_any_spelling(failed, numbers) & ~_in_any_spelling(met, numbers)
        is_out |= (failed & ~met) | respelt
    # Rows without an id are not one case.
    if (blank := blank_code(ids)) >= 0:
        is_out[blank] = False
    return is_out


def _in_any_spelling(is_marked: Mask, numbers: Integers) -> Mask:
    """Marks also the ids that are the same number as a marked one."""
    return np.isin(numbers, numbers[is_marked])
