"""Checks that an unused column fits the role that its name suggests, before a note says so."""

from collections import Counter
from collections.abc import Mapping, Sequence

from calibcli.base.errors import InputError
from calibcli.inputs.advice.preview import Preview, previews_at
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import label_key
from calibcli.inputs.columns.usual_names import TRAINING
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Piece
from calibcli.inputs.roles import BY, COUNT, ID, LABEL, PREDICTED, SCORE, WEIGHT, Column, Role

# Between the weights of two labels, and between their totals.
_UNEVEN = 2
# The lines for each score of a table that counts its rows. It is 2 if each has both labels.
_REPEATED = 1.2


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
        if column.role in (ID, LABEL, SCORE) and found.is_whole_cell
    }
    positions = {*in_use.values(), *(at for own in named.values() for at in own)}
    try:
        columns = previews_at(header, first, sorted(positions), options.missing)
    except InputError:
        # Reading meets the same fault, and reports it.
        return {}
    used = {role: columns[at][0] for role, at in in_use.items() if columns[at]}
    return {
        role: [one.name for at in own for one in columns[at] if _fits(role, one, used, options)]
        for role, own in named.items()
    }


def _fits(role: Role, column: Preview, used: Mapping[Role, Preview], options: ReadOptions) -> bool:
    if column.has_unlike_twin or not column.values:
        return False
    if role == SCORE:
        has_scale = column.holds_probabilities or column.holds_percentages or options.scale
        return bool(has_scale) and column.holds_numbers
    if role == WEIGHT:
        return LABEL in used and _undoes_downsampling(column, used[LABEL])
    if column.parent or column.has_fractions:
        return False
    if role == COUNT:
        return ID not in used and {LABEL, SCORE} <= used.keys() and _counts_rows(column, used)
    if role == BY:
        return any(map(TRAINING.search, column.values))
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


def _undoes_downsampling(weights: Preview, labels: Preview) -> bool:
    """Whether each label has one weight, and the heavier one would be far the commoner by it.

    Weights that balance the classes for training leave them equal.
    """
    rows = Counter(zip(weights.numbers.tolist(), labels.texts, strict=True))
    if not (len(rows) == len({label for _, label in rows}) == 2 and weights.holds_numbers):
        return False
    (light, of_light), (heavy, of_heavy) = sorted((key[0], size) for key, size in rows.items())
    return bool(0 < _UNEVEN * light <= heavy and heavy * of_heavy > _UNEVEN * light * of_light)


def _counts_rows(counts: Preview, used: Mapping[Role, Preview]) -> bool:
    """Whether many scores have a line for each label, and none has two for the same."""
    scores = used[SCORE].texts
    lines = set(zip(scores, used[LABEL].texts, strict=True))
    is_tallied = len(lines) == len(scores) > _REPEATED * len(set(scores))
    return is_tallied and counts.holds_numbers and counts.known.max() > 1
