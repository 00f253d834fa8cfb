"""Finds the columns that a run was not asked to read, but that its notes may point to."""

import re
from collections.abc import Sequence
from itertools import chain

from calibcli.inputs.columns import usual_names as usual
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import RawTable
from calibcli.inputs.roles import (
    BY,
    COUNT,
    ID,
    IMPUTATION,
    LABEL,
    PREDICTED,
    SCORE,
    WEIGHT,
    Column,
    Role,
)

_NAMES_LOOKED_AT, _MOST_FOR_A_ROLE = 1000, 8
# The first rows may not show what such a column holds, so its cells are kept.
KEPT = (WEIGHT, BY)


def with_sole_id(header: Names, wanted: Sequence[Column], model: str | None) -> tuple[Column, ...]:
    """Adds the only column named like game_id, if there is no "id", to look for repeats."""
    unnamed = Column(ID, ID.name, required=False)
    if unnamed not in wanted or header.find(unnamed):
        return tuple(wanted)
    # The cheap test first, since a header may have many thousands of names.
    near = (name.strip() for name in header.names if re.search(r"(?i)id\s*$", name))
    ids = [name for name in near if usual.words_of(name).endswith("_id")]
    if len(ids) != 1:
        return tuple(wanted)
    sole = unnamed._replace(name=ids[0])
    used = _positions(header, [*wanted, *([Column(BY, model)] if model else [])])
    is_free = not _positions(header, [sole]) & used
    return tuple(sole if is_free and column == unnamed else column for column in wanted)


def look_at_unused(
    table: RawTable, header: Names, wanted: Sequence[Column], options: ReadOptions
) -> RawTable:
    """Fills in `header.could_be` from the first rows, and gives the table back from its start."""
    # The notes offer them only in place of a label or a score, and groups alone have neither.
    if all(column.role == BY for column in wanted):
        return table
    used = _positions(header, wanted)
    named: dict[Role, list[int]] = {}
    for position, name in enumerate(header.names[:_NAMES_LOOKED_AT]):
        for role in () if position in used else _roles_by_name(name):
            named.setdefault(role, []).append(position)
    if not named:
        return table
    from calibcli.inputs.advice.other_columns import fitting_columns

    passed = []
    for piece in table.pieces:
        passed.append(piece)
        if piece.rows:
            some = {role: positions[:_MOST_FOR_A_ROLE] for role, positions in named.items()}
            header.could_be = fitting_columns(header, piece, some, wanted, options)
            break
    return table._replace(pieces=chain(passed, table.pieces))


def _positions(header: Names, columns: Sequence[Column]) -> set[int]:
    return {at for found in header.present(*columns).values() for at in found.positions}


def _roles_by_name(name: str) -> list[Role]:
    words = usual.words_of(name)
    is_named_as = {
        SCORE: usual.names_a_probability(name),
        PREDICTED: usual.names_predicted_class(name) or name_key(name) == LABEL.name,
        LABEL: usual.names_an_outcome(name),
        IMPUTATION: usual.IMPUTED_SET.search(words),
        WEIGHT: usual.names_weights(name),
        COUNT: usual.COUNT.search(words),
        # Any column of few values that is kept to be looked at.
        BY: usual.names_a_part(name) or usual.TRUE_OUTCOME.search(words),
    }
    return [role for role, is_named in is_named_as.items() if is_named]


def kept_by_name(header: Names) -> list[int]:
    """The positions of all the columns whose cells a reader may keep, though they are unused."""
    names = enumerate(header.names[:_NAMES_LOOKED_AT])
    return [at for at, name in names if not set(KEPT).isdisjoint(_roles_by_name(name))]
