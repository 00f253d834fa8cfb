"""`Rows`: the wanted columns of one source, read and checked but possibly incomplete."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from calibcli.base.errors import Place
from calibcli.base.notes import Note
from calibcli.inputs.columns.collectors import CaseColumn
from calibcli.inputs.columns.groups import to_grouping
from calibcli.inputs.columns.scores import Scores
from calibcli.inputs.columns.unused_cells import Unused
from calibcli.inputs.filters import Filter
from calibcli.inputs.kept_cells import Verbatim
from calibcli.inputs.raw_table import Locator
from calibcli.inputs.roles import ANSWER_ROLES, BY, CORRECT, COUNT, LABEL, Column, ColumnNames, Role
from calibcli.stats.cases import UNKNOWN, Floats, Grouping, Integers, Key, Mask, PassedOver


class Rows(Struct, frozen=True, kw_only=True, eq=False):
    """A source as it was read.

    `columns` has its labels and case columns; a missing score is NaN.
    """

    source: str
    size: int
    locator: Locator
    scores: Mapping[str, Scores]
    columns: Mapping[Column, CaseColumn]
    # For each of --classes: the key in `scores` of each class.
    classes: Mapping[str, Mapping[str, str]] = {}
    # By the same keys, if they were asked for and the classes came as logits or logarithms.
    logits: Mapping[str, Floats] = {}
    # For each of --classes whose vectors differ in length: the number of classes on each row.
    choices: Mapping[str, Integers] = {}
    # Of the --by columns that are cut into bands.
    edges: Mapping[str, tuple[float, ...]] = {}
    # All the names in the file, for advice; and those that stand in for "label" and "score".
    header: Sequence[str] = ()
    stand_ins: Mapping[str, str] = {}
    # As in `Names`.
    could_be: Mapping[Role, Sequence[str]] = {}
    unused: Unused = field(default_factory=Unused)
    # By each file's path.
    rows_by_file: Counter[str] = field(default_factory=Counter)
    # The values of --missing that occur among the labels.
    label_gaps: Set[str] = frozenset()
    ids: pa.ChunkedArray | None = None
    # Those of the first rows as they were read, even where not all are kept.
    first_ids: pa.Array | None = None
    repeated_ids: float = 0
    # Those of --where that were tested here.
    conditions: Sequence[Filter] = ()
    gaps_passed_over: PassedOver = field(default_factory=PassedOver)
    verbatim: Verbatim | None = None
    # Each row's position as read, which `ids`, `cells` and `locator` keep. None until rows move.
    origins: Integers | None = None
    dropped: Counter[Key] = field(default_factory=Counter)
    # Those of `dropped` that other files have with an outcome, but this one lacks.
    unscored: Counter[Key] = field(default_factory=Counter)
    # The rows whose outcome one of the joined files has, and another leaves blank.
    incomplete: Counter[Key] = field(default_factory=Counter)
    notes: tuple[Note, ...] = ()

    def values(self, role: Role) -> NDArray[Any] | None:
        """The values of a role that one column at most can play."""
        return next(
            (own.values for column, own in self.columns.items() if column.role == role), None
        )

    @property
    def labels(self) -> NDArray[np.int8] | None:
        return self.values(LABEL)

    @property
    def has_outcome(self) -> Mask:
        """The rows that should be judged. A question is one even where its grade is blank."""
        if self.labels is None:
            return np.full(self.size, self.values(CORRECT) is not None)
        return np.asarray(self.labels != UNKNOWN)

    @property
    def counts(self) -> Floats | None:
        return self.values(COUNT)

    @property
    def groups(self) -> dict[str, Grouping]:
        return {
            column.name: to_grouping(own)
            for column, own in self.columns.items()
            if column.role == BY
        }

    def name_in_file(self, name: str) -> str:
        return self.stand_ins.get(name, name)

    def scores_of(self, model: str) -> list[Scores]:
        return [self.scores[key] for key in self.keys_of(model) if key in self.scores]

    def logits_of(self, model: str) -> list[Floats]:
        """The logits of each class, or none if they were not kept."""
        return [self.logits[key] for key in self.keys_of(model) if key in self.logits]

    def keys_of(self, model: str) -> list[str]:
        return list(self.classes.get(model, {"": model}).values())

    def of_model(self, model: str, names: ColumnNames) -> "Rows":
        """The rows without the labels and the predicted classes that go with other scores."""
        own = {
            column: values
            for column, values in self.columns.items()
            if column.role not in (LABEL, *ANSWER_ROLES)
            or column.name == names.serving(model, column.role)
        }
        return replace(self, columns=own)

    def place_of(self, row: int | np.intp) -> Place:
        return self.locator.of(row if self.origins is None else self.origins[row])

    def take(self, rows: Integers) -> "Rows":
        return replace(
            self,
            size=len(rows),
            scores={k: s._replace(values=s.values[rows]) for k, s in self.scores.items()},
            logits={key: own[rows] for key, own in self.logits.items()},
            choices={model: own[rows] for model, own in self.choices.items()},
            columns={column: own.take(rows) for column, own in self.columns.items()},
            unused=self.unused.take(rows),
            origins=rows if self.origins is None else self.origins[rows],
        )
