"""Counts the rows that --where passes over for lacking a value that the run needs.

Such rows are never read as cases, so no other count of lost rows has them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from calibcli.inputs.arrays import is_text, matches, to_mask
from calibcli.inputs.columns.clock import Clock, period_name
from calibcli.inputs.columns.fillers import MOST_ROWS
from calibcli.inputs.columns.names import Found
from calibcli.inputs.columns.nested import cells_at
from calibcli.inputs.columns.numbers import numbers_among, to_numbers
from calibcli.inputs.columns.spellings import MISSING_PATTERN, is_missing, name_key
from calibcli.inputs.columns.texts import Categories, as_bytes, to_categories
from calibcli.inputs.columns.usual_names import CALL_STATUS, words_of
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Period, split_form
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Batch, CellError
from calibcli.inputs.roles import (
    ANSWER_ROLES,
    BY,
    CLASSES,
    CLUSTER,
    COUNT,
    FOLLOW_UP,
    SCORE,
    STRATUM,
    WEIGHT,
    Column,
)
from calibcli.inputs.rows.sieves import sieve_for
from calibcli.stats.cases import Integers, Key, Mask, PassedOver

# Fewer rows may all be blank by chance.
_A_GROUP = 30


def gaps_passed_over(
    batch: Batch,
    kept: Integers,
    conditions: Mapping[Filter, Found],
    read: Mapping[Column, Found],
    options: ReadOptions,
) -> PassedOver:
    by_column: Counter[str] = Counter()
    by_group: Counter[Key] = Counter()
    is_left = np.ones(batch.size, bool)
    is_left[kept] = False
    needed = dict(_needed(conditions, read, options))
    columns = dict(needed)
    if any(column.role == BY for column in read):
        # Whether a blank is above a limit is unknown. That it equals no value is plain.
        columns |= {one.column: place for one, place in conditions.items() if one.orders}
    for name, place in columns.items():
        with suppress(CellError):
            rows = np.flatnonzero(is_left & _gaps(cells_at(batch, place), options))
            if name not in needed:
                rows = _of_blank_groups(batch, rows, read, place, options)
            rows = _otherwise_wanted(batch, rows, conditions, options)
            is_left[rows] = False
            by_column[name] += len(rows)
            for by, (names, codes) in _groups(batch, rows, read, options):
                for code, size in enumerate(np.bincount(codes).tolist()):
                    by_group[by, names[code]] += size
    return PassedOver(+by_column, +by_group)


def _of_blank_groups(
    batch: Batch,
    blanks: Integers,
    read: Mapping[Column, Found],
    tested: Found,
    options: ReadOptions,
) -> Integers:
    """Scattered blanks are usual in any column. Those that fill a group leave it unjudged."""
    if len(blanks) < _A_GROUP:
        return blanks[:0]
    is_counted = np.zeros(len(blanks), bool)
    others = {column: place for column, place in read.items() if place.position != tested.position}
    for _, (names, codes) in _groups(batch, np.arange(batch.size), others, options):
        gaps, rows = (np.bincount(one, minlength=len(names)) for one in (codes[blanks], codes))
        is_named = np.array([not is_missing(name) for name in names])
        is_counted |= (is_named & (gaps >= np.maximum(_A_GROUP, MOST_ROWS * rows)))[codes[blanks]]
    return blanks[is_counted]


def _needed(
    conditions: Mapping[Filter, Found], read: Mapping[Column, Found], options: ReadOptions
) -> Iterator[tuple[str, Found]]:
    """The columns of a model's output, and those in use that a condition is on."""
    for column, place in read.items():
        if column.role in (SCORE, CLASSES, *ANSWER_ROLES):
            yield column.name, place._replace(members=())
    for condition, place in conditions.items():
        if not condition.is_exact and _is_in_use(condition.column, options):
            yield condition.column, place


def _otherwise_wanted(
    batch: Batch, rows: Integers, conditions: Mapping[Filter, Found], options: ReadOptions
) -> Integers:
    """The rows that are passed over only for their failure.

    A failed join blanks the column that would have chosen them, and a log gives them a status.
    """
    for condition, place in conditions.items():
        if len(rows) and not _is_on_a_status(condition):
            cells = cells_at(batch.take(rows, place.positions), place)
            # A sieve of its own, since these rows must leave no trace in the notes.
            passes = sieve_for(condition, place, options).passes(cells)
            rows = rows[passes if condition.is_exact else passes | _gaps(cells, options)]
    return rows


def _groups(
    batch: Batch, rows: Integers, read: Mapping[Column, Found], options: ReadOptions
) -> Iterator[tuple[str, Categories]]:
    """Their groups, by column. Bands are cut only once all rows are read, and are left out."""
    for column, place in read.items():
        if len(rows) and column.role == BY and isinstance(place.form, Period | None):
            with suppress(CellError):
                cells = cells_at(batch.take(rows, place.positions), place)
                yield (
                    column.name,
                    _periods(cells, place.form, options) if place.form else to_categories(cells),
                )


def _periods(cells: pa.Array, period: Period, options: ReadOptions) -> Categories:
    starts, codes = Clock(period.unit, options).starts(cells)
    names = [one and period_name(datetime.fromisoformat(one), period.unit) for one in starts]
    return Categories(names, codes)


def _is_on_a_status(condition: Filter) -> bool:
    texts = () if condition.is_exact else (condition.column, *condition.values)
    return any(CALL_STATUS.search(words_of(text)) for text in texts)


def _is_in_use(column: str, options: ReadOptions) -> bool:
    """Whether the column holds scores, models, a part of the study design, or the time of a log."""
    roles = (SCORE, CLASSES, *ANSWER_ROLES, COUNT, WEIGHT, CLUSTER, STRATUM, FOLLOW_UP)
    names = [name for role in roles for name in options.names(role)]
    names += [split_form(options.time)[0]] if options.time else []
    names += [options.model] if options.model else []
    key = name_key(split_form(column)[0])
    # A score may be an element of the column, and the classes a pattern of names.
    return any(
        own == key or own.startswith((f"{key}[", f"{key}.")) or fnmatchcase(key, own)
        for own in map(name_key, names)
    )


def _gaps(cells: pa.Array, options: ReadOptions) -> Mask:
    with suppress(CellError):
        values = to_numbers(cells, options.missing).values
        return np.isnan(values) | np.isin(values, list(numbers_among(options.missing).values()))
    if is_text(cells.type):
        return matches(as_bytes(cells), MISSING_PATTERN)
    return to_mask(cells.is_null())
