"""Keeps the rows that meet --where, piece by piece, before anything else looks at them."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress

import numpy as np

from calibcli.base.errors import InputError, Place, UsageError
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed, quoted, suggestion
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.nested import cells_at
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Period
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Batch, CellError, RowPlaces
from calibcli.inputs.roles import BY, Column
from calibcli.inputs.rows.passed_over import gaps_passed_over
from calibcli.inputs.rows.sieves import DOUBTFUL, Sieve, sieve_for
from calibcli.stats.cases import Integers, Mask, PassedOver

# A condition, and one of the values that it names.
NamedValue = tuple[Filter, str]


class Chooser:
    """The conditions on one source. That of --model comes first, and its rows are not counted.

    The values that are `met` occur on rows that it will not see, so they are no misspellings.
    """

    def __init__(
        self, options: ReadOptions, model: str | None = None, met: Set[NamedValue] = frozenset()
    ) -> None:
        self._options, self._met = options, met
        # Sizes and dates come last, so that only rows that are otherwise wanted must have them.
        self.conditions = sorted(options.filters, key=lambda one: one.orders)
        if options.model is not None and model is not None:
            self.conditions.insert(0, Filter(options.model, options.model, "=", (model,), True))
        self._sieves: dict[Filter, Sieve] = {}
        # The file in which each condition first found its column.
        self._paths: dict[Filter, str] = {}
        self._files_passed_over = 0
        # Of each batch, in any order. Appending is safe in any thread.
        self._rows_passed_over: list[int] = []
        self._gaps: list[PassedOver] = []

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
                if one not in self._sieves:
                    self._sieves[one] = sieve_for(one, place, self._options)
                    self._paths[one] = path
                    self._sieves[one].unmet -= {v for v in one.values if (one, v) in self._met}
                found[one] = place
            elif one in needed:
                raise no_such_column(one, header.names, path)
        return found

    def rules_out(self, keys: Mapping[str, str], path: str) -> bool:
        """Whether the `key=value` folders of a file show that none of its rows is wanted."""
        if not (keys and self.conditions):
            return False
        cells = {at: from_texts([value]) for at, value in enumerate(keys.values())}
        found = self.locate(Names(list(keys)), path, needed=[])
        if not found:
            return False
        kept, others = self._tested(Batch(cells, RowPlaces(path, 1)), found)
        self._files_passed_over += int(others[0])
        return not len(kept)

    def sift(
        self, batch: Batch, found: Mapping[Filter, Found], read: Mapping[Column, Found]
    ) -> Batch:
        """The rows that meet the conditions. May run in a thread."""
        kept = self.kept(batch, found)
        if len(kept) < batch.size:
            self._gaps.append(gaps_passed_over(batch, kept, found, read, self._options))
        return batch.take(kept, list(batch.columns))

    def kept(self, batch: Batch, found: Mapping[Filter, Found]) -> Integers:
        """The positions in the batch of the rows that meet the conditions."""
        kept, others = self._tested(batch, found)
        self._rows_passed_over.append(int(np.count_nonzero(others)))
        return kept

    def values_met(self) -> frozenset[NamedValue]:
        """The named values that some row or folder has had so far."""
        return frozenset(
            (one, value)
            for one, sieve in self._sieves.items()
            for value in set(one.values) - sieve.unmet
        )

    def _tested(self, batch: Batch, found: Mapping[Filter, Found]) -> tuple[Integers, Mask]:
        """The rows to keep, and those that --where passes over."""
        kept = own = np.arange(batch.size)
        for condition, place in found.items():
            sieve, is_whole = self._sieves[condition], len(kept) == batch.size
            try:
                cells = cells_at(batch.take(kept, place.positions), place)
                passes = sieve.passes(cells) if len(kept) else np.zeros(0, bool)
                kept = kept[passes]
            except CellError as error:
                where = batch.places.of(kept[error.row])
                # A remedy such as --missing is for the columns that are read.
                error.remedies = ()
                raise error.at(where, condition.column, "bad_where") from None
            # A value is not misspelt if it is on a row that an earlier condition passed over.
            if sieve.unmet and not is_whole:
                with suppress(CellError):
                    sieve.look_for_unmet(cells_at(batch, place))
            own = kept if condition.is_exact else own
        others = np.zeros(batch.size, bool)
        others[own], others[kept] = True, False
        return kept, others

    def refuse_points(self, source: str) -> None:
        """Refuses a cell such as 1.234 in a file of decimal commas, where it may be 1,234."""
        for one, sieve in self._sieves.items():
            if sieve.doubtful_point:
                problem = DOUBTFUL.format(quoted(sieve.doubtful_point))
                raise InputError("ambiguous_number", problem, Place(source), one.column)

    def notes(self) -> list[Note]:
        """The notes once all rows are read. Raises if it is unclear which rows a value means."""
        self.refuse_near_misses()
        notes = []
        for one, sieve in self._sieves.items():
            notes += [*sieve.notes(), *_notes_on_values(one, sieve)]
        sizes = {"row": sum(self._rows_passed_over), "file": self._files_passed_over}
        if passed := [counted(size, noun) for noun, size in sizes.items() if size]:
            notes.append(
                Note("rows_not_chosen", f"{arg.where} passed over {' and '.join(passed)}.")
            )
        return notes

    def gaps_passed_over(self) -> PassedOver:
        return sum(self._gaps, PassedOver())

    def refuse_near_misses(self) -> None:
        for one, sieve in self._sieves.items():
            self._refuse_near_miss(one, sieve)

    def _refuse_near_miss(self, condition: Filter, sieve: Sieve) -> None:
        for value in sorted(sieve.unmet & sieve.near_misses.keys()):
            cell = quoted(sieve.near_misses[value])
            problem = (
                f"{arg.where} names {quoted(value)}, and the column has only {cell}. That is the "
                "same number, but as a version or a code it is another. Write the value as the "
                "column has it, or leave it out."
            )
            place = Place(self._paths[condition])
            raise InputError("ambiguous_number", problem, place, condition.column)

    def nothing_left(self, source: str) -> InputError | None:
        if not (any(self._rows_passed_over) or self._files_passed_over):
            return None
        reached = ((one, sieve.description()) for one, sieve in self._sieves.items())
        held = [
            f"{quoted(one.column)} {text}" for one, text in reached if text and not one.is_exact
        ]
        problem = f"no row meets {arg.where} {listed(self._options.where)}."
        problem += f" Column {'; of what is left, '.join(held)}." if held else ""
        for sieve in self._sieves.values():
            problem += "".join(f" {_other_spelling(*pair)}" for pair in sieve.near_misses.items())
        return InputError("no_rows", problem, Place(source))


def _notes_on_values(condition: Filter, sieve: Sieve) -> list[Note]:
    notes = [
        Note("similar_values", f"In column {quoted(condition.column)}: {_other_spelling(*pair)}")
        for pair in sorted(sieve.near_misses.items())
    ]
    for value, cell in sorted(sieve.respelt.items()):
        message = f"In column {quoted(condition.column)}: {_other_spelling(value, cell)}"
        notes.append(Note("value_respelt", f"{message} Name both, or mend the column."))
    unmet = [one for one in condition.values if one in sieve.unmet and one not in sieve.respelt]
    if not unmet or condition.is_exact:
        return notes
    found = f"{listed(unmet)}, which {quoted(condition.column)} never holds."
    close = next(filter(None, map(sieve.close_to, unmet)), None)
    # It is usual to leave out a value, such as "error", that some days do not have.
    if condition.op == "!=" and close is None:
        return [*notes, Note("excluded_value_not_found", f"{arg.where} leaves out {found}")]
    hint = f" Did you mean {quoted(close)}?" if close else ""
    return [*notes, Note("value_not_found", f"{arg.where} names {found}{hint}")]


def _other_spelling(value: str, cell: str) -> str:
    return f"{quoted(cell)} does not count as {quoted(value)} in {arg.where}."


def no_such_column(condition: Filter, names: Sequence[str], source: str) -> InputError:
    flag = arg.model if condition.is_exact else arg.where
    hint = suggestion(condition.column, names[:1000]) or f" There are {listed(names, most=12)}."
    problem = f"no column {quoted(condition.column)}, which {flag} names.{hint}"
    return InputError("missing_column", problem, Place(source))
