"""The roles that a column can play, each declared once.

The flags, the Python keywords, reading, joining and dropping rows all loop over `ROLES`. To add a
role, declare it here, with its field in `ColumnNames`; `Sampling` has a field to receive it.
`calibcli --help` loads this module, so it must import neither numpy nor pyarrow.
"""

import math
from typing import Literal, NamedTuple

from msgspec import Struct

from calibcli.base.limits import MAX_TOTAL_COUNT

# How the cells are read. `columns/` has a module for each.
Kind = Literal["id", "label", "class", "grade", "score", "group", "key", "amount"]

STUDY_DESIGN = "Study design"


class Range(NamedTuple):
    """The values that an amount may take besides 0, and that `rule` in words."""

    least: float
    most: float
    rule: str
    whole: bool = False


class Role(Struct, frozen=True):
    """What a column is for. `name` is that of its flag, keyword and field in `ColumnNames`."""

    name: str
    kind: Kind
    help: str
    section: str = "Input"
    repeats: bool = False
    allowed: Range | None = None
    # Cases that are only to get new scores may not have one yet.
    is_outcome: bool = False
    # Compared with limits that people type, so 0.7 in single precision must be read as 0.7.
    meets_limits: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


ID = Role("id", "id", "Column that identifies rows, for joins.  [default: id]")
LABEL = Role(
    "label",
    "label",
    "Column of true outcomes. Give it once, or once for each --score.  [default: label]",
    repeats=True,
    is_outcome=True,
)
SCORE = Role(
    "score",
    "score",
    "Column of predictions; COL[1] is an element of a vector, COL.NAME a field of an object. "
    "Repeat for several models.  [default: score]",
    repeats=True,
    meets_limits=True,
)
CLASSES = Role(
    "classes",
    "score",
    "A score for each class: columns such as 'p_*', or one of vectors or objects. Repeat for "
    "several models.",
    repeats=True,
    meets_limits=True,
)
PREDICTED = Role(
    "predicted",
    "class",
    "Column of predicted classes, of which the score is the confidence. Give it once, or once for "
    "each --score.",
    repeats=True,
)
CORRECT = Role(
    "correct",
    "grade",
    "In place of a label: whether the model's answer was right. A score is then its confidence, "
    "and may be absent. Repeat for several models.",
    repeats=True,
)
COUNT = Role(
    "count",
    "amount",
    "Column of frequencies: 3 equals three rows.",
    section=STUDY_DESIGN,
    allowed=Range(
        1,
        MAX_TOTAL_COUNT,
        f"a count is a whole number from 0 to {MAX_TOTAL_COUNT:.0e}. Any other is a weight",
        whole=True,
    ),
)
WEIGHT = Role(
    "weight",
    "amount",
    "Column of sampling weights, as in a case-control study or a downsampled test set.",
    section=STUDY_DESIGN,
    allowed=Range(1e-30, 1e30, "a weight is 0, or from 1e-30 to 1e+30"),
)
CLUSTER = Role(
    "cluster",
    "key",
    "Rows with the same value here are not independent, as of one patient or user.",
    section=STUDY_DESIGN,
)
FOLLOW_UP = Role(
    "follow_up",
    "amount",
    "Column of times at which follow-up ended; the label says whether in the event.",
    section=STUDY_DESIGN,
    allowed=Range(0, math.inf, "a follow-up time cannot be negative"),
    meets_limits=True,
    is_outcome=True,
)
STRATUM = Role(
    "stratum",
    "key",
    "Clusters, or else rows, were drawn within each value of this column.",
    section=STUDY_DESIGN,
)
IMPUTATION = Role(
    "imputation",
    "key",
    "Each value of this column is one completed data set.",
    section=STUDY_DESIGN,
)
BY = Role(
    "by",
    "group",
    "Also measure each value of this column, or each period (ts:day), band (age:50,65 or age:q4) "
    "or combination (site+sex). Repeats.",
    repeats=True,
    meets_limits=True,
)

# These describe a case, not a model, so any of the joined files may hold them.
CASE_ROLES = (COUNT, WEIGHT, CLUSTER, FOLLOW_UP, STRATUM, IMPUTATION, BY)
ROLES = (ID, LABEL, SCORE, CLASSES, PREDICTED, CORRECT, *CASE_ROLES)
# These are a model's own, so joined files do not share them.
ANSWER_ROLES = (PREDICTED, CORRECT)


class ColumnNames(Struct, frozen=True, kw_only=True):
    """The column that plays each role. `id` is None unless the user named the column."""

    id: str | None = None
    label: str = "label"
    # If each score has a label of its own. `label` is then the last.
    labels: tuple[str, ...] = ()
    score: tuple[str, ...] = ("score",)
    classes: tuple[str, ...] = ()
    predicted: tuple[str, ...] = ()
    correct: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    count: str | None = None
    weight: str | None = None
    cluster: str | None = None
    follow_up: str | None = None
    stratum: str | None = None
    imputation: str | None = None
    # These are read as further groups. `time` has the periods of a monitor.
    censoring_by: str | None = None
    time: str | None = None

    @property
    def models(self) -> tuple[str, ...]:
        """What names the scores of each model in a file."""
        is_by_grades = len(self.correct) > 1 and self.score == (SCORE.name,)
        return self.correct if is_by_grades else self.classes or self.score

    def names(self, role: Role) -> tuple[str, ...]:
        if role == LABEL:
            return () if self.correct else self.labels or (self.label,)
        if role == SCORE and (self.classes or self.correct):
            # A column that holds the grades is no confidence.
            return tuple(one for one in self.models if one not in (*self.classes, *self.correct))
        if role == BY:
            return (
                *self.by,
                *(one for one in (self.time, self.censoring_by) if one and one not in self.by),
            )
        given: str | tuple[str, ...] | None = getattr(self, role.name)
        return (given,) if isinstance(given, str) else given or ()

    def columns_for(self, *roles: Role, required: bool = True) -> list["Column"]:
        """The columns that are named for these roles."""
        named = (Column(role, name, required) for role in roles for name in self.names(role))
        return list(dict.fromkeys(named))

    def serving(self, model: str, role: Role) -> str | None:
        """Which label, or which column of answers or grades, goes with a model's scores."""
        names = self.names(role)
        return names[self.models.index(model)] if len(names) > 1 else next(iter(names), None)


class Column(NamedTuple):
    """A column that is asked for. A file may lack one that is not `required`."""

    role: Role
    name: str
    required: bool = True
