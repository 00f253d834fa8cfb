"""Keeps the rows that meet --where, piece by piece, before anything else looks at them."""

import operator
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from calibcli.cases import Integers, Mask
from calibcli.errors import InputError, Place, UsageError
from calibcli.inputs.arrays import from_mask, from_numpy, from_texts
from calibcli.inputs.columns.clock import Clock, period_start
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.nested import cells_at
from calibcli.inputs.columns.numbers import numbers_among, to_numbers
from calibcli.inputs.columns.single_precision import restore_meant_values
from calibcli.inputs.columns.spellings import NUMERAL, label_key
from calibcli.inputs.columns.texts import to_categories, to_ids
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Period
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Batch, CellError, RowPlaces
from calibcli.inputs.roles import BY, Column
from calibcli.limits import MAX_GROUPS
from calibcli.notes import Note, counted, listed, quoted, suggestion

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VALUES_SHOWN = 12
_DOUBTFUL = "found {}, where the mark may be a thousands separator. Save the file without any."


class _Sieve:
    """One condition. `seen` holds some of the values that reached it, and `met` those it names."""

    def __init__(self, condition: Filter, unit: str | None, options: ReadOptions) -> None:
        self.condition, self._missing = condition, options.missing
        self._key = lru_cache(MAX_GROUPS)(self._key_of)
        self.clock = None if unit is None else Clock(unit, options)
        self.wanted = {self._wanted(value, unit): value for value in condition.values}
        # Adding to a set is safe in any thread.
        self.seen: set[Any] = set()
        self.met: set[str] = set()
        self.doubtful_point: str | None = None

    def _wanted(self, value: str, unit: str | None) -> str:
        if unit is None or not value:
            return self._key(value)
        if (start := period_start(value, unit)) is None:
            text = quoted(self.condition.text)
            raise UsageError(f"--where {text} needs a date that names one {unit}, year first.")
        return start.isoformat()

    def _key_of(self, text: str) -> str:
        """60 is 60.0 and true is True, but 07 is not 7."""
        is_number = NUMERAL.fullmatch(text) and not re.match(r"0\d|.*,", text)
        is_alike = is_number or text.lower() in ("true", "false")
        return label_key(text) if is_alike and not self.condition.is_exact else text

    def passes(self, cells: pa.Array) -> Mask:
        op = self.condition.op
        if self.condition.orders and self.clock is None:
            return self._by_size(cells)
        values, codes = self.clock.starts(cells) if self.clock else to_categories(cells)
        self.seen.update(sorted(values)[:_VALUES_SHOWN] if len(self.seen) < 1000 else ())
        keys = list(map(self._key, values))
        if self.condition.orders:
            self.seen.add(max(values))
            (limit,) = self.wanted
            return np.array([bool(key) and _ORDERS[op](key, limit) for key in keys]).take(codes)
        self.met.update(self.wanted.keys() & keys)
        return np.array([(key in self.wanted) == (op == "=") for key in keys]).take(codes)

    def _by_size(self, cells: pa.Array) -> Mask:
        values, styles = to_numbers(cells, self._missing)
        doubtful = styles.get("doubtful point" if "comma" in styles else "doubtful comma")
        if doubtful:
            raise CellError(doubtful[0], _DOUBTFUL.format(quoted(doubtful[1])), "ambiguous_number")
        if "doubtful point" in styles:
            self.doubtful_point = styles["doubtful point"][1]
        codes = list(numbers_among(self._missing).values())
        values = np.where(np.isin(values, codes), np.nan, values)
        restore_meant_values(values)
        if len(known := values[~np.isnan(values)]):
            self.seen.update((float(known.min()), float(known.max())))
        return np.asarray(_ORDERS[self.condition.op](values, float(self.condition.values[0])))

    def description(self) -> str:
        seen = [f"{one:.15g}" if isinstance(one, float) else one for one in sorted(self.seen)]
        seen = [one.removesuffix("T00:00:00") for one in seen if one or not self.condition.orders]
        if self.condition.orders and seen:
            return f"runs from {seen[0]} to {seen[-1]}"
        return f"has values such as {listed(seen[:_VALUES_SHOWN], most=_VALUES_SHOWN) or 'none'}"


class Chooser:
    """The conditions on one source. That of --model comes first, and its rows are not counted."""

    def __init__(self, options: ReadOptions, model: str | None = None) -> None:
        self._options = options
        # Sizes and dates come last, so that only rows that are otherwise wanted must have them.
        self.conditions = sorted(options.filters, key=lambda one: one.orders)
        if options.model is not None and model is not None:
            self.conditions.insert(0, Filter(options.model, options.model, "=", (model,), True))
        self._sieves: dict[Filter, _Sieve] = {}
        self._files_passed_over = 0
        # Of each batch, in any order. Appending is safe in any thread.
        self._rows_passed_over: list[int] = []
        self.ids_passed_over: list[pa.Array] = []

    @property
    def columns(self) -> list[Column]:
        return [Column(BY, one.column, required=False) for one in self.conditions]

    def locate(self, header: Names, path: str, needed: Sequence[Filter]) -> dict[Filter, Found]:
        """The conditions whose column is there, which those that are `needed` must be."""
        found = {}
        for one, column in zip(self.conditions, self.columns, strict=True):
            if place := header.find(column):
                if not isinstance(place.form, Period | None):
                    raise UsageError(f"{quoted(one.text)}: rows cannot be chosen by bands.")
                unit = place.form.unit if place.form else one.implied_unit
                self._sieves.setdefault(one, _Sieve(one, unit, self._options))
                found[one] = place
            elif one in needed:
                raise no_such_column(one, header.names, path)
        return found

    def rules_out(self, keys: Mapping[str, str], path: str) -> bool:
        """Whether the `key=value` folders of a file show that none of its rows is wanted."""
        cells = {at: from_texts([value]) for at, value in enumerate(keys.values())}
        found = self.locate(Names(list(keys)), path, needed=[])
        if not found:
            return False
        kept, others = self._tested(Batch(cells, RowPlaces(path, 1)), found)
        self._files_passed_over += int(others[0])
        return not len(kept)

    def sift(self, batch: Batch, found: Mapping[Filter, Found], id_position: int | None) -> Batch:
        """May run in a thread. With an `id_position`, notes the ids that it passes over."""
        kept, others = self._tested(batch, found)
        self._rows_passed_over.append(int(np.count_nonzero(others)))
        if id_position is not None and others.any():
            try:
                ids = to_ids(batch.columns[id_position].filter(from_mask(others)))
            except CellError as error:
                place = batch.places.of(np.flatnonzero(others)[error.row])
                raise error.at(place, self._options.id or "id", "bad_id") from None
            self.ids_passed_over.append(ids)
        return _some(batch, kept, list(batch.columns))

    def _tested(self, batch: Batch, found: Mapping[Filter, Found]) -> tuple[Integers, Mask]:
        """The rows to keep, and those that --where passes over."""
        kept = own = np.arange(batch.size)
        for condition, place in found.items():
            try:
                cells = cells_at(_some(batch, kept, place.positions), place)
                kept = kept[self._sieves[condition].passes(cells)] if len(kept) else kept
            except CellError as error:
                where = batch.places.of(kept[error.row])
                # A remedy such as --missing is for the columns that are read.
                error.remedies = ()
                raise error.at(where, condition.column, "bad_where") from None
            own = kept if condition.is_exact else own
        others = np.zeros(batch.size, bool)
        others[own], others[kept] = True, False
        return kept, others

    def refuse_points(self, source: str) -> None:
        """For a file of decimal commas, where 1.234 may be over a thousand."""
        for one, sieve in self._sieves.items():
            if sieve.doubtful_point:
                problem = _DOUBTFUL.format(quoted(sieve.doubtful_point))
                raise InputError("ambiguous_number", problem, Place(source), one.column)

    def notes(self) -> list[Note]:
        notes = []
        for one, sieve in self._sieves.items():
            notes += sieve.clock.notes(one.column) if sieve.clock else []
            unmet = [value for key, value in sieve.wanted.items() if key not in sieve.met]
            if unmet and not one.orders and one.column != self._options.model:
                message = f"--where names {listed(unmet)}, which {quoted(one.column)} never holds."
                notes.append(Note("value_not_found", message))
        sizes = {"row": sum(self._rows_passed_over), "file": self._files_passed_over}
        if passed := [counted(size, noun) for noun, size in sizes.items() if size]:
            notes.append(Note("rows_not_chosen", f"--where passed over {' and '.join(passed)}."))
        return notes

    def nothing_left(self, source: str) -> InputError | None:
        if not (any(self._rows_passed_over) or self._files_passed_over):
            return None
        reached = [(one, sieve) for one, sieve in self._sieves.items() if not one.is_exact]
        held = [
            f"{quoted(one.column)} {sieve.description()}" for one, sieve in reached if sieve.seen
        ]
        problem = f"no row meets --where {listed(self._options.where)}."
        problem += f" Column {'; of what is left, '.join(held)}." if held else ""
        return InputError("no_rows", problem, Place(source))


def _some(batch: Batch, rows: Integers, positions: Sequence[int]) -> Batch:
    if len(rows) == batch.size:
        return batch
    chosen = from_numpy(rows)
    return Batch({at: batch.columns[at].take(chosen) for at in positions}, batch.places.take(rows))


def no_such_column(condition: Filter, names: Sequence[str], source: str) -> InputError:
    flag = "--model" if condition.is_exact else "--where"
    hint = suggestion(condition.column, names[:1000]) or f" There are {listed(names, most=12)}."
    problem = f"no column {quoted(condition.column)}, which {flag} names.{hint}"
    return InputError("missing_column", problem, Place(source))
