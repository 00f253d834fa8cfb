"""What a family of metrics returns, and what is left once a design has given it intervals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct

from calibcli.base.notes import Note
from calibcli.stats.influence import Statistic
from calibcli.stats.intervals import Estimate

# Column name to cells; a list of rows would be too heavy for a ROC curve. A column of Statistics
# or FittedRates becomes three: the values, and their bounds under its name + _ci_low and _ci_high.
Table = Mapping[str, Any]
# A partial is called only if its metric is wanted.
Value = Statistic | Estimate | float | partial[float] | None


def table_rows(table: Table) -> list[dict[str, Any]]:
    columns = (cells if isinstance(cells, list) else cells.tolist() for cells in table.values())
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


class Evidence(NamedTuple):
    """How many independent, equal rows the events and the non-events are worth."""

    positives: float
    negatives: float
    # The smaller, or less if the weights leave room for heavy rows of a class that none drew.
    least: float


class Measurement(Struct, frozen=True):
    """The values, notes and tables of one or more families of metrics.

    Values go under their catalog names; any other name serves only the findings.
    One that is absent or None is undefined.
    """

    values: Mapping[str, Value] = {}
    notes: Sequence[Note] = ()
    tables: Mapping[str, Table] = {}
    # For figures and findings; not part of the JSON.
    curves: Mapping[str, Table] = {}
    # What more can be said if the rows are independent and equal, as classical tests assume.
    if_independent: Callable[[], "Measurement"] | None = None
    # What to say once the design can give the intervals.
    remarks: Callable[[Callable[[Statistic], Estimate]], list[Note]] | None = None
    # At each value but the last of an option that repeats.
    earlier: Sequence["Measurement"] = ()
    # For a note that bears only on some metrics: the families that made it.
    made_by: Mapping[Note, Sequence[str]] = {}
    # Unless the rows are independent and equal, and so can be counted.
    evidence: Evidence | None = None

    @classmethod
    def undefined(cls, note: Note) -> "Measurement":
        return cls(notes=[note])

    @classmethod
    def merged(cls, parts: Iterable["Measurement"]) -> "Measurement":
        """One measurement from several. Later parts win, and each note is kept once."""
        values: dict[str, Value] = {}
        tables: dict[str, Table] = {}
        curves: dict[str, Table] = {}
        made_by: dict[Note, Sequence[str]] = {}
        notes: list[Note] = []
        earlier: list[Measurement] = []
        evidence = None
        for part in parts:
            values |= part.values
            tables |= part.tables
            curves |= part.curves
            made_by |= part.made_by
            notes += part.notes
            earlier += part.earlier
            evidence = part.evidence or evidence
        notes = list(dict.fromkeys(notes))
        return cls(
            values,
            notes,
            tables,
            curves,
            earlier=earlier,
            made_by=made_by,
            evidence=evidence,
        )

    def __or__(self, other: "Measurement") -> "Measurement":
        return self.merged([self, other])

    def estimate(self, name: str) -> Estimate | None:
        found = self.values.get(name)
        if found is None or isinstance(found, Estimate):
            return found
        return Estimate(_number(found))

    def value(self, name: str) -> float | None:
        found = self.values.get(name)
        return found if found is None or isinstance(found, (float, int)) else _number(found)

    def statistics(self) -> dict[str, Statistic]:
        return {name: one for name, one in self.values.items() if isinstance(one, Statistic)}


def _number(value: Statistic | Estimate | float | partial[float]) -> float:
    if isinstance(value, (Estimate, Statistic)):
        return value.value
    return value() if isinstance(value, partial) else value
