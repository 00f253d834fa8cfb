"""Pairs the rows of files, by id or by their order, and merges the columns that they share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.base.spelling import Mention, arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.arrays import from_mask
from calibcli.inputs.columns.collectors import CaseColumn
from calibcli.inputs.columns.groups import with_combinations
from calibcli.inputs.columns.ids import as_whole_numbers, blank_code, encoded, examples
from calibcli.inputs.columns.unused_cells import Unused
from calibcli.inputs.group_forms import forms_advice_message
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import ANSWER_ROLES, BY, CASE_ROLES, ID, IMPUTATION, LABEL, Column
from calibcli.inputs.rows import leaks
from calibcli.inputs.rows.choosing import no_such_column
from calibcli.inputs.rows.incomplete import gaps_in_rows, refuse_missing, sizes_of
from calibcli.inputs.rows.losses import sizes_by_part
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import EVENT, OVERALL, UNKNOWN, Integers, Key, Mask


def join(files: Sequence[Rows], options: ReadOptions) -> list[Rows]:
    """Each file's rows in the first one's order, all with the labels and groups that any has."""
    _refuse_untested(files, options)
    codes, ids = _id_codes(files)
    notes: list[Note] = []
    if any(len(own) < len(ids) for own in codes):
        codes, ids, notes = _with_floats_as_whole(codes, ids)
    blank = blank_code(ids)
    row_of_id = [
        _index(rows, own, ids, blank, options) for rows, own in zip(files, codes, strict=True)
    ]
    present = [index >= 0 for index in row_of_id]
    if awaited := options.awaits_labels and options.labels_file is not None and len(files) > 1:
        present[-1] = present[-1] | present[0]
    common = np.logical_and.reduce(present)
    unmatched = np.flatnonzero(np.logical_or.reduce(present) & ~common)
    if len(unmatched) and not (options.common_ids and common.any()):
        raise _unmatched_error(files, present, ids, options)
    # Codes follow first appearance, so this is the order of the first file.
    is_whole = bool(common.all())
    orders = row_of_id if is_whole else [index[common] for index in row_of_id]
    aligned = [rows.take(order) for rows, order in zip(files, orders, strict=True)]
    if awaited:
        aligned = _with_newest_labels(*aligned, is_in_file=orders[-1] >= 0)
    for rows in aligned if options.where and not options.drop_missing else ():
        refuse_missing(gaps_in_rows(rows, options), rows.place_of, options)
    without_id: Counter[Key] = Counter()
    known_without_id: Counter[Key] = Counter()
    for rows, own in zip(files, codes, strict=True):
        # The files may lack the ids of the same cases, so these are not added up.
        without_id |= sizes_of([rows], [np.flatnonzero(own == blank)])
        if blank >= 0:
            is_lost = (own == blank) & rows.has_outcome
            known_without_id |= sizes_by_part([rows], [np.flatnonzero(is_lost)])
    dropped = without_id + sizes_of(files, [index[unmatched] for index in row_of_id])
    if len(unmatched):
        message = f"Left out {counted(len(unmatched), 'id')} that not every file has."
        notes.append(Note("ids_left_out", message))
    if without_id:
        message = f"Left out {counted(without_id[OVERALL], 'row')} with no id."
        notes.append(Note("rows_left_out", message))
    ids = ids if is_whole else ids.filter(from_mask(common))
    lacked = _lacked(files, row_of_id, unmatched)
    blanked = _blanked(aligned) + known_without_id
    shared = _sharing(aligned, ids, notes, options)
    return [
        replace(rows, dropped=dropped, unscored=own, incomplete=blanked)
        for rows, own in zip(shared, lacked, strict=True)
    ]


def _with_newest_labels(log: Rows, outcomes: Rows, *, is_in_file: Mask) -> list[Rows]:
    """The file of outcomes has the last word. A row that it lacks or leaves blank keeps its own."""
    notes = []
    for column, labels in outcomes.columns.items():
        labels.values[~is_in_file] = UNKNOWN
        if (own := log.columns.get(column)) is not None:
            np.copyto(labels.values, own.values, where=labels.values == UNKNOWN)
            for scores in log.scores.values():
                known = (own.values != UNKNOWN) & ~np.isnan(scores.values)
                events = own.values[known] == EVENT
                notes += leaks.of_one_score(events, scores.values[known], column.name, rivals=())
    others = {column: own for column, own in log.columns.items() if column.role != LABEL}
    return [replace(log, columns=others, notes=(*log.notes, *notes)), outcomes]


def _lacked(
    files: Sequence[Rows], row_of_id: Sequence[Integers], unmatched: Integers
) -> list[Counter[Key]]:
    """Counts for each file the cases that it lacks and whose outcome another file has."""
    places = [index[unmatched] for index in row_of_id]
    is_known = np.zeros(len(unmatched), bool)
    for rows, own in zip(files, places, strict=True):
        is_known |= (own >= 0) & rows.has_outcome[own]
    return [sizes_by_part(files, [one[is_known & (own < 0)] for one in places]) for own in places]


def _blanked(aligned: Sequence[Rows]) -> Counter[Key]:
    """The cases whose outcome one file has and another leaves blank."""
    each = [rows.labels for rows in aligned if rows.labels is not None]
    if len(each) < 2 or all(labels.min(initial=0) != UNKNOWN for labels in each):
        return Counter()
    is_known = np.array(each) != UNKNOWN
    chosen = np.flatnonzero(is_known.any(axis=0) & ~is_known.all(axis=0))
    return sizes_by_part(aligned, [chosen] * len(aligned))


def _refuse_untested(files: Sequence[Rows], options: ReadOptions) -> None:
    """Some file must have the column of each condition of --where."""
    for condition in options.filters:
        if not any(condition in rows.conditions for rows in files):
            names = dict.fromkeys(name for rows in files for name in rows.header)
            raise no_such_column(condition, list(names), files[0].source)


def _id_codes(files: Sequence[Rows]) -> tuple[list[Integers], pa.Array]:
    """The code of each row of each file, and the distinct ids that the codes index."""
    chunks = [chunk for rows in files if rows.ids is not None for chunk in rows.ids.chunks]
    codes, ids = encoded(pa.chunked_array(chunks))
    ends = np.cumsum([rows.size for rows in files])
    return np.split(codes, ends[:-1]), ids


def _with_floats_as_whole(
    codes: list[Integers], ids: pa.Array
) -> tuple[list[Integers], pa.Array, list[Note]]:
    """Takes 1.0 for another file's 1, unless some file has both and so tells them apart."""
    merged_code, merged = encoded(pa.chunked_array([as_whole_numbers(ids)]))
    if len(merged) == len(ids):
        return codes, ids, []
    held = (np.flatnonzero(np.bincount(own)) for own in codes)
    if any(np.bincount(merged_code[own]).max() > 1 for own in held):
        return codes, ids, []
    sizes = np.bincount(merged_code)
    first, second = (ids[int(i)].as_py() for i in np.flatnonzero(merged_code == sizes.argmax())[:2])
    message = (
        f"Joined {counted(int((sizes > 1).sum()), 'id')} that the files write differently, such as "
        f"{quoted(first)} and {quoted(second)}."
    )
    return [merged_code[own] for own in codes], merged, [Note("ids_respelt", message)]


def _index(
    rows: Rows, codes: Integers, ids: pa.Array, blank: int, options: ReadOptions
) -> Integers:
    """The row of each id in this file, or -1."""
    name = options.id or "id"
    index = np.full(len(ids), -1)
    index[codes] = np.arange(len(codes))
    if blank < 0 and np.count_nonzero(index >= 0) == len(codes):
        return index
    times = np.bincount(codes, minlength=len(ids))
    if blank >= 0 and times[blank]:
        if not options.drop_missing:
            refuse_missing({Column(ID, name): codes == blank}, rows.locator.of, options)
        times[blank], index[blank] = 0, -1
    if (repeated := times > 1).any():
        second = np.flatnonzero(codes == repeated.argmax())[1]
        problem = (
            f"ids repeat ({examples(ids, repeated)}), so rows cannot be paired. Remove the "
            f"repeats, or name a column that identifies rows with {arg.id}. If cases repeat by "
            "design, as in repeated cross-validation, give every file such a column (the id and "
            "the repeat together), or put the labels and all the scores in one file; then add "
            f"{arg.cluster(name)}."
        )
        for sets in rows.could_be.get(IMPUTATION, ())[:1]:
            problem += f" For imputed data sets, add {arg.imputation(sets)} instead."
        raise InputError("repeated_ids", problem, rows.locator.of(second), name)
    return index


def _unmatched_error(
    files: Sequence[Rows], present: list[Mask], ids: pa.Array, options: ReadOptions
) -> InputError:
    ours = present[0]
    culprit, theirs = next((at, has) for at, has in enumerate(present) if (has != ours).any())
    sides = [("lacks", "has", ours & ~theirs), ("has", "lacks", theirs & ~ours)]
    clauses = [
        f"{does} {counted(int(odd.sum()), 'id')} that {files[0].source} {first_does} "
        f"({examples(ids, odd)})"
        for does, first_does, odd in sides
        if odd.any()
    ]
    among = f", among the rows that meet {arg.where}" if options.where else ""
    problem = f"{' and '.join(clauses)}{among}."
    remedies = [Remedy("To use only the ids that all files have", [("--common-ids",)])]
    if not np.logical_and.reduce(present).any():
        also = f", and that each has the column of {arg.imputation}" if options.imputation else ""
        problem += f" No id is in all files: check {arg.id}{also}."
        apart = Remedy("If the files hold separate samples", [("--unpaired",)])
        remedies = [] if options.labels_file else [apart]
    return InputError("unmatched_ids", problem, Place(files[culprit].source), None, remedies)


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
    return _sharing(files, None, notes, options)


def _id_notes(first: Rows, other: Rows) -> list[Note]:
    """Refuses the same ids in another order."""
    (ours, theirs), _ = _id_codes([first, other])
    differs = ours != theirs
    if not differs.any():
        return []
    place = other.place_of(differs.argmax())
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        problem = f"has the ids of {first.source} in another order. Leave out {arg.by_position}."
        raise InputError("unmatched_ids", problem, place)
    message = (
        f"The ids of {first.source} and {other.source} differ on "
        f"{counted(int(differs.sum()), 'row')}, first at {place}. The rows are paired by position "
        "all the same."
    )
    return [Note("ids_differ", message)]


def _sharing(
    files: Sequence[Rows], ids: pa.Array | None, notes: Sequence[Note], options: ReadOptions
) -> list[Rows]:
    """Gives each aligned file the columns of the others. Those that share one must agree on it."""
    held = dict.fromkeys(
        column for rows in files for column in rows.columns if column.role not in ANSWER_ROLES
    )
    source = files[0].source
    # Bands of the score differ from model to model, but paired models must share their weights.
    of_first = {Column(BY, str(options.censoring_by))} & files[0].columns.keys()
    merged = {c: _merged(c, files[:1] if c in of_first else files, ids) for c in held}
    columns = with_combinations(merged, options.names(BY), source)
    for column in options.columns_for(LABEL, *CASE_ROLES):
        if column not in columns and not (column.role == LABEL and options.awaits_labels):
            problem = (
                f"no file has a column {quoted(column.name)}. Check {Mention(column.role.name)}."
            )
            if column.role == BY and ":" in column.name:
                problem += f" {forms_advice_message()}"
            raise InputError("missing_column", problem, Place(source))
    # Each model has its own split, unless it is in the file of outcomes.
    unused = files[-1].unused if options.labels_file and not options.awaits_labels else Unused()
    return [
        replace(
            rows,
            columns={**rows.columns, **columns},
            unused=rows.unused.beside(unused),
            notes=(*rows.notes, *notes),
        )
        for rows in files
    ]


def _merged(column: Column, files: Sequence[Rows], ids: pa.Array | None) -> CaseColumn:
    first, *others = (rows for rows in files if column in rows.columns)
    merged = first.columns[column]
    for rows in others:
        merged, differs = merged.merged_with(rows.columns[column])
        if differs.any():
            number = int(differs.sum())
            if ids is None:
                which = f"on {counted(number, 'row')}, so the rows are not in the same order"
            else:
                which = f"for {counted(number, 'id')} ({examples(ids, differs)})"
            problem = f"differs from {first.source} {which}. The files must hold the same cases."
            place = rows.place_of(differs.argmax())
            raise InputError("files_disagree", problem, place, column.name)
    return merged
