"""The last step of reading: leaves out incomplete rows, notes oddities, gives `Cases`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.base.text import listed, quoted
from calibcli.inputs.columns.collectors import gaps_in
from calibcli.inputs.columns.fillers import MOST_ROWS, is_a_placeholder, may_be_a_filler
from calibcli.inputs.columns.groups import similar_groups
from calibcli.inputs.columns.spellings import label_key, name_key
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import BY, CASE_ROLES, COUNT, LABEL, SCORE, WEIGHT
from calibcli.inputs.rows.incomplete import without
from calibcli.inputs.rows.losses import lacks_a_score, losses_of
from calibcli.inputs.rows.made_up import on_made_up_rows
from calibcli.inputs.rows.outcomes import outcomes_and_scores
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.unheeded import on_telling_columns
from calibcli.stats.cases import EVENT, Cases, Grouping, LostRows, Mask, Sampling

# A model: its name, its rows and the column of its scores.
NamedScores = tuple[str, Rows, str]


def gaps_of(models: Sequence[NamedScores], *, awaits_labels: bool = False) -> Mask | None:
    """The rows that any of these aligned models cannot use, or None if there are none."""
    held = (one for _, rows, _ in models for one in rows.columns.items())
    columns = {id(own): own for column, own in held if column.role != LABEL or not awaits_labels}
    cases = [gaps_in(column.values) for column in columns.values()]
    scores = [gaps_in(own.values) for _, rows, column in models for own in rows.scores_of(column)]
    gaps = [mask for mask in cases + scores if mask is not None]
    return np.logical_or.reduce(gaps) if gaps else None


def to_cases(models: Sequence[NamedScores], options: ReadOptions) -> list[Cases]:
    """Models on the same rows; a row that one of them lacks is left out of all."""
    models = [(name, rows.of_model(column, options), column) for name, rows, column in models]
    if options.classes:
        models = [_with_classes_of(models[0], model) for model in models]
    gaps = gaps_of(models, awaits_labels=options.awaits_labels)
    each = [] if gaps is None else [lacks_a_score(rows, column) for _, rows, column in models]
    return [_cases(model, gaps, np.logical_or.reduce(each), options) for model in models]


def _with_classes_of(first: NamedScores, model: NamedScores) -> NamedScores:
    name, rows, column = model
    wanted, own = first[1].classes[first[2]], rows.classes[column]
    keys = {label_key(outcome): key for outcome, key in own.items()}
    if keys.keys() != set(map(label_key, wanted)):
        problem = (
            f"the classes are {listed(list(own), most=10)}, but those of {quoted(first[0])} are "
            f"{listed(list(wanted), most=10)}. Only models of the same classes can be compared."
        )
        raise InputError("bad_classes", problem, Place(rows.source), column)
    ordered = {outcome: keys[label_key(outcome)] for outcome in wanted}
    return name, replace(rows, classes={column: ordered}), column


def _lost_rows(rows: Rows, gaps: Mask, lacking: Mask) -> LostRows:
    lost = rows.take(np.flatnonzero(gaps))
    counts = np.ones(lost.size) if lost.counts is None else np.nan_to_num(lost.counts, nan=1)
    is_event = np.zeros(lost.size, bool) if lost.labels is None else lost.labels == EVENT
    return LostRows(lost.groups, counts, lacking[gaps], is_event)


def _on_blank_groups(held: Mapping[str, Grouping], options: ReadOptions) -> Iterator[Note]:
    """Notes each column of --by, or part of a combination, that has hardly any values."""
    codes = set(map(label_key, options.missing))
    for name, grouping in held.items():
        if name in (options.time, options.censoring_by) and name not in options.by:
            continue
        keys = [label_key(one) for one in grouping.values]
        is_blank = np.array([is_a_placeholder(key) or key in codes for key in keys])
        # SELECT 'site' gives the name in place of the column.
        is_blank |= keys == [label_key(name)]
        if len(grouping.codes) and not options.where:
            # On most rows, and not chosen by --where, a filler is no value.
            commonest = np.bincount(grouping.codes).argmax()
            is_blank[commonest] |= may_be_a_filler(keys[commonest], keys)
        if is_blank.any() and (share := is_blank[grouping.codes].mean()) >= MOST_ROWS:
            where = "every row" if share == 1 else f"{share:.0%} of the rows"
            message = f"Column {quoted(name)} has no value on {where}, so its groups say little."
            yield Note("groups_blank", message)


def _cases(
    model: NamedScores, gaps: Mask | None, unscored_by_any: Mask, options: ReadOptions
) -> Cases:
    name, rows, column = model
    losses, lost_rows, notes = None, None, list(on_made_up_rows(rows, column))
    lacking = np.zeros(0, bool) if gaps is None else lacks_a_score(rows, column)
    if not options.awaits_labels:
        losses = losses_of(rows, gaps, unscored=lacking, by_any_model=unscored_by_any)
    elif gaps is not None:
        lost_rows = _lost_rows(rows, gaps, lacking)
    if gaps is not None:
        rows = without(rows, gaps)
    # A count of 0 is no row at all.
    if rows.counts is not None and not rows.counts.all():
        rows = rows.take(np.flatnonzero(rows.counts))
    weights = rows.values(WEIGHT)
    if weights is not None and not weights.all():
        rows = without(rows, weights == 0, "of weight 0")
    if not rows.size:
        problem = "no rows are left: each has a missing value, or a count or weight of 0."
        raise InputError("no_rows", problem, Place(rows.source))
    # The rows also hold the parts of each combination.
    held = rows.groups
    groups = {by: held[by] for by in (*options.by, options.time) if by}
    dropped = Counter({key: n for key, n in rows.dropped.items() if key[0] in (None, *groups)})
    notes += [note for by, grouping in groups.items() for note in similar_groups(by, grouping)]
    notes += _on_blank_groups(held, options)
    notes += on_telling_columns(rows, options)
    own = outcomes_and_scores(rows, column, options)
    taken = {name_key(rows.name_in_file(one)) for one in options.models}
    sampling = {role.name: rows.values(role) for role in CASE_ROLES if role != BY}
    if rows.counts is not None:
        sampling[COUNT.name] = rows.counts.astype(np.int64)
    if options.censoring_by is not None:
        sampling["censoring_by"] = held[options.censoring_by].codes
    if (sets := sampling["imputation"]) is not None:
        sampling["imputation"] = np.unique(sets, return_inverse=True)[1]
    strata, clusters = sampling["stratum"], sampling["cluster"]
    if strata is not None and clusters is not None:
        # Surveys number their clusters afresh in each stratum.
        sampling["cluster"] = np.unique(
            strata * (clusters.max() + 1) + clusters, return_inverse=True
        )[1]
    return replace(
        own,
        model=name,
        sampling=Sampling(**sampling),
        groups=groups,
        dropped=dropped,
        losses=losses,
        lost_rows=lost_rows,
        passed_over=rows.gaps_passed_over,
        notes=(*rows.notes, *own.notes, *notes),
        repeated_ids=rows.repeated_ids,
        other_columns=[one for one in rows.header if name_key(one) not in taken],
        other_outcomes=rows.could_be.get(LABEL, ()),
        other_scores=rows.could_be.get(SCORE, ()),
    )
