"""Where a source keeps the wanted columns, under their own names or under guessed ones."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import NamedTuple, NoReturn

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.limits import MAX_COLUMNS
from calibcli.base.spelling import arg
from calibcli.inputs.columns.names import Found, Names, too_many_columns
from calibcli.inputs.columns.unused import look_at_unused, with_sole_id
from calibcli.inputs.options import Stated
from calibcli.inputs.raw_table import (
    RawTable,
)
from calibcli.inputs.request import Request
from calibcli.inputs.roles import SCORE, Column


class Layout(NamedTuple):
    """What the first part of a source settles: its header, and the columns to read."""

    header: Names
    columns: tuple[Column, ...]


FindLayout = Callable[[RawTable, str, Request], tuple[RawTable, Layout | None]]


def find_layout(
    table: RawTable, path: str, request: Request, stand_ins: Mapping[str, str] = {}
) -> tuple[RawTable, Layout | None]:
    """Finds the wanted columns in a header, guessing by their usual names those that it lacks.

    The table is given back from its start. There is no layout if only rows could show the columns
    and it has none.
    """
    if len(table.names) > MAX_COLUMNS:
        raise too_many_columns(Place(path))
    header, columns = Names(table.names, stand_ins, request.placed), request.columns
    if header.lacking(columns):
        from calibcli.inputs.advice.lacking_columns import find_stand_ins

        first = next((piece for piece in table.pieces if piece.rows), None)
        # Only rows can show what a usual name holds, and a later part may have some.
        if first is None and header.likeness(()):
            return table, None
        header.stand_ins = find_stand_ins(header, first, columns, request.options, path)
        table = table._replace(pieces=chain([first] if first else [], table.pieces))
    if not (request.to_join or request.keep_cells):
        columns = with_sole_id(header, columns, request.options.model)
    return look_at_unused(table, header, columns, request.options), Layout(header, columns)


def locate(header: Names, request: Request, path: str) -> dict[Column, Found]:
    """The place of each column. A score under softmax takes in the logits of all the classes."""
    found = header.locate(request.columns, path)
    for column, place in found.items():
        stated = request.scales.get(column.name, Stated())
        if column.role == SCORE and stated.scale == "softmax":
            found[column] = header.set_around(place) or _alone(column, path)
    return found


def other_columns(path: str) -> InputError:
    problem = "its columns differ from those of the first part. Pool like with like."
    return InputError("missing_column", problem, Place(path))


def _alone(column: Column, path: str) -> NoReturn:
    problem = (
        f"{arg.scale('softmax')} needs the logits of all the classes: an element such as "
        "'logits[1]', or one of columns such as logit_0 and logit_1."
    )
    remedy = Remedy("If this column holds the log-odds", [("--scale", "logit")], [("--scale",)])
    raise InputError("bad_score", problem, Place(path), column.name, [remedy])
