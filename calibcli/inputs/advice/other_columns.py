"""Checks that an unused column fits the role that its name suggests, before a note says so."""

from collections.abc import Mapping, Sequence

from calibcli.base.errors import InputError
from calibcli.inputs.advice.preview import Preview, previews_at
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.columns.texts import as_bytes
from calibcli.inputs.columns.unused_cells import FEW_VALUES
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import TEXT, CellError, Piece
from calibcli.inputs.roles import BY, COUNT, ID, LABEL, PREDICTED, SCORE, WEIGHT, Column, Role

# The lines for each score of a table that counts its rows. It is 2 if each has both labels.
_REPEATED = 1.2
_MOST_KEYS, _MOST_LINES = 8, 20_000


def fitting_columns(
    header: Names,
    first: Piece,
    named: Mapping[Role, Sequence[int]],
    wanted: Sequence[Column],
    options: ReadOptions,
) -> dict[Role, list[str]]:
    """The columns that are `named` like each role, and whose first rows fit it."""
    in_use = {
        column.role: found.position
        for column, found in header.present(*wanted).items()
        if column.role in (ID, LABEL) and found.is_whole_cell
    }
    positions = {*in_use.values(), *(at for own in named.values() for at in own)}
    try:
        columns = previews_at(header, first, sorted(positions), options.missing)
    except InputError:
        # Reading meets the same fault, and reports it.
        return {}
    used = {role: columns[at][0] for role, at in in_use.items() if columns[at]}
    fitting = {
        role: [one for at in own for one in columns[at] if _fits(role, one, used, options)]
        for role, own in named.items()
    }
    counts = fitting.pop(COUNT, [])
    fitting[COUNT] = [one for one in counts if _counts_rows(header, first, one, used[LABEL])]
    return {role: [one.name for one in own] for role, own in fitting.items()}


def _fits(role: Role, column: Preview, used: Mapping[Role, Preview], options: ReadOptions) -> bool:
    if column.has_unlike_twin or not (column.values or role == WEIGHT):
        return False
    if role == SCORE:
        has_scale = column.holds_probabilities or column.holds_percentages or options.scale
        return bool(has_scale) and column.holds_numbers
    if role == WEIGHT:
        return not column.parent
    if role == BY:
        return not column.parent and len(column.values) <= FEW_VALUES
    if column.parent or column.has_fractions:
        return False
    if role == COUNT:
        return ID not in used and LABEL in used and not used[LABEL].parent
    if role == LABEL:
        # One that says the same as the label is no rival.
        if LABEL in used and list(map(label_key, column.texts)) == list(
            map(label_key, used[LABEL].texts)
        ):
            return False
        competing = set(map(label_key, options.competing_labels))
        return len(column.values - competing) <= 2 or options.takes_any_labels
    if role == PREDICTED:
        # The first rows may hold only one of the labels.
        return len(column.values | (used[LABEL].values if LABEL in used else set())) <= 2
    # Each imputed set has a case once.
    pairs = list(zip(used[ID].texts, column.texts, strict=True)) if ID in used else []
    return all(column.texts) and len(set(pairs)) == len(pairs)


def _counts_rows(header: Names, first: Piece, counts: Preview, label: Preview) -> bool:
    """Whether the other columns are the keys of a GROUP BY, with a line for each label."""
    if len(header.names) > _MOST_KEYS or not counts.holds_numbers or counts.known.max() <= 1:
        return False
    names = [name.strip() for name in header.names]
    others = [at for at, name in enumerate(names) if name not in (counts.name, label.name)]
    batch = first.parse(dict.fromkeys(range(len(names)), TEXT))
    try:
        labels, *keys = (
            as_bytes(batch.columns[at][:_MOST_LINES]).to_pylist()
            for at in (names.index(label.name), *others)
        )
    except CellError:
        return False
    lines = set(zip(labels, *keys, strict=True))
    return len(lines) == len(labels) > _REPEATED * len({line[1:] for line in lines})
