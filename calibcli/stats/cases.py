"""One model's validated rows: as the reader gives them, and as one question of yes or no."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from calibcli.base.notes import Note
from calibcli.options.settings import Scale

T = TypeVar("T")
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Selection = Mask | Integers | slice
# A part of the rows: (by, group), both None for all of them.
Key = tuple[str | None, str | None]
OVERALL: Key = (None, None)
BY_WEIGHT: Key = (None, "weight")
# Stands for a class: the event is that the most probable class was right.
TOP = "(top)"
# The outcomes of two classes.
NON_EVENT, EVENT, COMPETING = range(3)
# The code of a missing value. Only a monitor lets an outcome have it.
UNKNOWN = -1


class Grouping(NamedTuple):
    """A text column: its distinct values in display order, and each row's index into them."""

    values: tuple[str, ...]
    codes: NDArray[np.uint16]
    # Bands and periods rise, apart from the empty value, which comes last.
    ordered: bool = False
    # For periods: by value, the moment at which it begins.
    starts: Mapping[str, datetime] = {}
    # For periods: the zone whose clock they follow. None if the times state none, or several.
    zone: tzinfo | None = None

    def take(self, chosen: Selection) -> "Grouping":
        return self._replace(codes=self.codes[chosen])

    def present(self) -> list[str]:
        return [self.values[code] for code in np.flatnonzero(np.bincount(self.codes))]

    def members(self) -> Iterator[tuple[str, Integers]]:
        """Each value that occurs, with its rows."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.bincount(self.codes, minlength=len(self.values)).cumsum()
        for value, rows in zip(self.values, np.split(order, ends[:-1]), strict=True):
            if len(rows):
                yield value, rows


class Sampling(Struct, Generic[T], frozen=True, eq=False):
    """How the rows were drawn: the name of each column or, once it is read, its values.

    Rows of one cluster share a code. Codes start at 0, but some may not occur.
    """

    count: T | None = None
    weight: T | None = None
    cluster: T | None = None
    follow_up: T | None = None
    stratum: T | None = None
    censoring_by: T | None = None
    imputation: T | None = None

    @property
    def departures(self) -> list[str]:
        """What keeps the rows from being independent, equal and complete."""
        given = (name for name, one in asdict(self).items() if one is not None)
        return [name for name in given if name not in ("count", "imputation")]

    @property
    def is_independent(self) -> bool:
        return not self.departures

    def take(self: "Sampling[NDArray[Any]]", chosen: Selection) -> "Sampling[NDArray[Any]]":
        return Sampling(**{k: one[chosen] for k, one in asdict(self).items() if one is not None})


class Losses(NamedTuple):
    """Counts of cases with an outcome: lacking this model's score, with another gap, or kept.

    Besides the groups, the keys are (None, "events") and the like for each outcome, and BY_WEIGHT.
    """

    unscored: Counter[Key]
    incomplete: Counter[Key]
    kept: Counter[Key]


class LostRows(NamedTuple):
    """The rows that were left out for a gap: their groups and counts, and what they are."""

    groups: Mapping[str, Grouping]
    counts: Floats
    lacks_score: Mask
    is_event: Mask


class PassedOver(Struct, frozen=True):
    """The rows that --where passed over for a gap: by the column that has it, and by group."""

    by_column: Counter[str] = field(default_factory=Counter)
    by_group: Counter[Key] = field(default_factory=Counter)

    def __add__(self, other: "PassedOver") -> "PassedOver":
        return PassedOver(self.by_column + other.by_column, self.by_group + other.by_group)


class _OfOneModel(Struct, frozen=True, kw_only=True, eq=False):
    """The fields that `Cases` and `BinaryCases` share.

    `scale` is None if the scores only rank. `dropped` counts the rows left out, by group.
    """

    model: str
    source: str
    scale: Scale | None
    sampling: Sampling[NDArray[Any]] = field(default_factory=Sampling)
    groups: Mapping[str, Grouping] = {}
    dropped: Counter[Key] = field(default_factory=Counter)
    losses: Losses | None = None
    # In place of those for a monitor, which asks when they were lost and needs no outcome.
    lost_rows: LostRows | None = None
    passed_over: PassedOver = field(default_factory=PassedOver)
    notes: tuple[Note, ...] = ()
    notes_by_group: Mapping[Key, tuple[Note, ...]] = {}
    # The share of the rows whose id is not theirs alone, unless there are clusters.
    repeated_ids: float = 0
    # The names of the file's columns besides the scores.
    other_columns: Sequence[str] = ()
    # Those of them that are named like scores or outcomes, and hold some.
    other_scores: Sequence[str] = ()
    other_outcomes: Sequence[str] = ()
    # Of each class, where a map is to be fitted and the scores came as logits or logarithms.
    logits: Sequence[Floats] = ()


class Cases(_OfOneModel, frozen=True, kw_only=True, eq=False):
    """Complete rows with finite scores: one column of them, or one for each of the `classes`.

    `outcomes` index the `classes`, or without any are NON_EVENT, EVENT and COMPETING. If there are
    `predicted` outcomes, the score is the confidence in them.
    """

    outcomes: NDArray[Any]
    scores: Sequence[Floats]
    classes: Sequence[str] = ()
    predicted: NDArray[Any] | None = None
    # Whether the outcome is the model's own: EVENT for a right answer. The score is its confidence.
    is_graded: bool = False
    # Graded answers may come without. `scores` then only holds their place.
    has_scores: bool = True

    @property
    def has_rows(self) -> bool:
        """Whether there are rows. --where may pass over all those of one model in a long table."""
        return len(self.outcomes) > 0

    def one_by_one(self, most: int) -> "Cases":
        """A row for each case that the counts stand for; of over `most` cases, an even sample."""
        if (counts := self.sampling.count) is None:
            return self
        total = int(counts.sum())
        rows = counts.cumsum().searchsorted(np.arange(0, total, -(-total // most)), side="right")
        return replace(
            self,
            outcomes=self.outcomes[rows],
            scores=[one[rows] for one in self.scores],
            predicted=None if self.predicted is None else self.predicted[rows],
            sampling=replace(self.sampling.take(rows), count=None),
            groups={by: grouping.take(rows) for by, grouping in self.groups.items()},
        )


class Wording(NamedTuple):
    """The user's own words for the event, for the rows and for the unit of time."""

    event: str | None = None
    cases: str | None = None
    time_unit: str | None = None


class Question(NamedTuple):
    """What counts as the event: one of several classes or TOP, and by what time."""

    outcome_class: str | None = None
    horizon: float | None = None
    # As in `Cases`. Models that are compared need not both have scores, but share the question.
    is_graded: bool = False
    has_scores: bool = True
    # Whether there is follow-up, but no horizon.
    is_open_ended: bool = False
    wording: Wording = Wording()

    @property
    def sole_metric(self) -> str | None:
        """The one metric that answers it, if the others lack what they need."""
        if self.is_open_ended:
            return "harrell_c"
        return None if self.has_scores else "multi_accuracy"

    @property
    def is_one_class(self) -> bool:
        """Whether it asks about a single class, whose result does not stand for the model."""
        return self.outcome_class not in (None, TOP)


class ClassPredictions(NamedTuple):
    """For each row the true and the predicted class, which index `classes`.

    `scores` has the probabilities of each class, if they are known.
    """

    classes: Sequence[str]
    truth: NDArray[Any]
    predicted: NDArray[Any]
    scores: Sequence[Floats]

    def take(self, chosen: Selection) -> "ClassPredictions":
        scores = [one[chosen] for one in self.scores]
        return ClassPredictions(self.classes, self.truth[chosen], self.predicted[chosen], scores)

    def of_the_truth(self) -> Floats:
        chance = np.empty(len(self.truth))
        for code, scores in enumerate(self.scores):
            np.copyto(chance, scores, where=self.truth == code)
        return chance


class BinaryCases(_OfOneModel, frozen=True, kw_only=True, eq=False):
    """The cases as the metrics take them. `run/questions.py` makes these."""

    question: Question = Question()
    labels: Mask
    scores: Floats
    # Follow-up ended in the competing event; `labels` is false there.
    competing: Mask | None = None
    # Where some outcomes are not in yet: the rows that have one. `labels` is false on the others.
    known: Mask | None = None
    # What the top class stands for.
    answers: ClassPredictions | None = None
    # The number of imputations, whose codes run from 0.
    sets: int = 1
    # By stratum, the units drawn for the whole sample. A group's variance rests on them all.
    stratum_units: Floats | None = None
    has_scores: bool = True

    @classmethod
    def like(cls, cases: Cases, **own: Any) -> "BinaryCases":
        shared = {name: getattr(cases, name) for name in _OfOneModel.__struct_fields__}
        imputation = cases.sampling.imputation
        sets = 1 if imputation is None else int(imputation.max()) + 1
        return cls(**shared | own, sets=sets, stratum_units=_stratum_units(cases.sampling))

    def present(self, by: str) -> list[str]:
        return self.groups[by].present() if by in self.groups else []

    def subgroup(self, chosen: Selection) -> "BinaryCases":
        """The chosen rows, without the groups, losses and notes of the whole."""
        return BinaryCases(
            model=self.model,
            source=self.source,
            scale=self.scale,
            question=self.question,
            sampling=self.sampling.take(chosen),
            labels=self.labels[chosen],
            scores=self.scores[chosen],
            competing=None if self.competing is None else self.competing[chosen],
            known=None if self.known is None else self.known[chosen],
            sets=self.sets,
            has_scores=self.has_scores,
            stratum_units=self.stratum_units,
            answers=self.answers and self.answers.take(chosen),
        )


def _stratum_units(sampling: Sampling[NDArray[Any]]) -> Floats | None:
    if sampling.stratum is not None and sampling.imputation is not None:
        sampling = sampling.take(sampling.imputation == 0)
    if sampling.stratum is None:
        return None
    if sampling.cluster is None:
        return np.bincount(sampling.stratum, sampling.count).astype(float)
    firsts = np.unique(sampling.cluster, return_index=True)[1]
    return np.bincount(sampling.stratum[firsts]).astype(float)
