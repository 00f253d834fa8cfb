"""What a run found: the records that every output is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.errors import InputError
from calibcli.base.notes import Note
from calibcli.options.rules import Rule
from calibcli.run.job import Job
from calibcli.stats.cases import Question
from calibcli.stats.intervals import Bounds
from calibcli.stats.measurement import Evidence, Measurement
from calibcli.stats.pooling import Pooled

Op = Literal["=", ">=", "<="]
# The topic of a finding that opens the output, even before the doubts: a monitor's state.
STATE = "state"
Outcome = Literal["pass", "fail", "skipped"]


class Condition(NamedTuple):
    """One side of a segment. `column` is a key of `Cases.groups`, and `value` one of its groups."""

    column: str
    op: Op
    value: str


class Standing(IntEnum):
    """What kind of news a finding is, the most serious first."""

    DOUBT = 0
    PROBLEM = 1
    SLIGHT = 2
    GAIN = 3
    UNCLEAR = 4
    FINE = 5


@dataclass(frozen=True)
class Finding:
    """A conclusion. Programs match on `code`; the words may change."""

    code: str
    standing: Standing = field(repr=False)
    metric: str | None
    claim: str
    evidence: str
    # Orders the findings of one standing: for most, the size of the fault in standard errors.
    strength: float = field(default=0, repr=False)
    # The examination that it comes from, and the words for its class or horizon.
    topic: str = field(default="", repr=False)
    scope: str = ""

    @property
    def headline(self) -> str:
        return self.claim + self.scope

    @property
    def problem(self) -> bool:
        return self.standing <= Standing.PROBLEM

    @property
    def compares(self) -> bool:
        """Whether it is about a difference between models, or may put one in doubt."""
        return self.standing is Standing.DOUBT or str(self.metric).endswith("_diff")

    @property
    def message(self) -> str:
        stop = "" if self.evidence.endswith((".", "?")) else "."
        return f"{self.headline}: {self.evidence}{stop}"


class Result(Struct, frozen=True, kw_only=True):
    """One model on all its rows, or on one group. `metrics` has every name flat."""

    model: str
    source: str
    question: Question = Question()
    # What its differences are from: another model, or under --against another group.
    baseline: str | None = None
    against: str | None = None
    by: str | None = None
    group: str | None = None
    metrics: Mapping[str, float | None]
    measurement: Measurement
    notes: tuple[Note, ...] = ()
    # The codes of its own doubts, and of those of its file and its baseline. Some may be accepted.
    doubts: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The examinations for which there were enough rows.
    tested: tuple[str, ...] = ()
    # If the group is a period: when it begins.
    start: datetime | None = None
    # If a scan found the group: what its rows have in common.
    segment: tuple[Condition, ...] = ()
    # Under --meta, if the group is too small to be pooled alone: the result of all such groups.
    pooled_as: "Result | None" = None

    @property
    def subject(self) -> tuple[str, Question]:
        """What a result and its groups have in common."""
        return self.model, self.question

    @property
    def place(self) -> tuple[Question, str | None, str | None]:
        """What a result and its baseline's have in common."""
        return self.question, self.by, self.group

    @property
    def key_of_baseline(self) -> tuple[str, tuple[Question, str | None, str | None]]:
        """The model and the place of the result that its differences are from."""
        group = self.group if self.against is None else self.against
        return self.baseline or self.model, (self.question, self.by, group)

    @property
    def doubt_findings(self) -> list[Finding]:
        return [one for one in self.findings if one.standing is Standing.DOUBT]

    def at_each_repeat(self) -> list["Result"]:
        """The result at each value of the option that repeats. `metrics` stay the last's."""
        return [*(replace(self, measurement=one) for one in self.measurement.earlier), self]

    def interval(self, name: str) -> Bounds | None:
        low, high = self.metrics.get(f"{name}_ci_low"), self.metrics.get(f"{name}_ci_high")
        return None if low is None or high is None else (low, high)

    @property
    def class_sizes(self) -> tuple[float, float]:
        """The events and the rows that they are set against: without a horizon, that is all."""
        others = "n" if self.question.is_open_ended else "negatives"
        return self.metrics["positives"] or 0, self.metrics[others] or 0

    @property
    def rows_of_rarer_class(self) -> int:
        return int(min(self.class_sizes))

    @property
    def evidence(self) -> Evidence:
        return self.measurement.evidence or Evidence(*self.class_sizes, min(self.class_sizes))

    @property
    def worth_of_rarer_class(self) -> float:
        """What the rarer class is worth in independent rows of equal weight."""
        return min(self.evidence.positives, self.evidence.negatives)


def under_test(results: Sequence[Result], job: Job) -> list[Result]:
    """The results that rules and --get apply to: not a baseline, nor the segments of a scan."""
    results = [result for result in results if not result.segment]
    return [r for r in results if not job.command.compares or r.baseline is not None]


class Failure(NamedTuple):
    """A source that could not be evaluated."""

    model: str
    source: str
    error: InputError


ACROSS_CLASSES = "class"


class Summary(NamedTuple):
    """Across the groups of one --by column, or across the classes.

    `defined` counts those behind each mean.
    """

    model: str
    question: Question
    by: str
    groups: int
    mean: Mapping[str, float | None]
    sd: Mapping[str, float | None]
    defined: Mapping[str, int]
    findings: tuple[Finding, ...] = ()
    # With --meta.
    pooled: Mapping[str, Pooled | None] | None = None
    # The groups that were pooled as one.
    merged: tuple[str, ...] = ()


class Check(Struct, frozen=True, kw_only=True):
    """One rule on one result. `remark` explains an outcome that the numbers alone do not."""

    rule: Rule
    result: Result
    value: float | None
    bounds: Bounds | None
    level: float | None
    unsure: bool
    outcome: Outcome
    remark: str = ""
    # The number of groups that share the chance of a false alarm.
    widened_for: int = 1
    # The codes of the doubts that bear on it: those that fail it, and those that are accepted.
    doubts: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    fails_by_doubt_alone: bool = False


class Run(Struct, frozen=True, kw_only=True):
    """A job with its results, failures and checks. `entries` follow the order of the arguments."""

    job: Job
    entries: Sequence[Result | Failure]
    summaries: Sequence[Summary] = ()
    checks: Sequence[Check] = ()

    @property
    def results(self) -> list[Result]:
        return [entry for entry in self.entries if isinstance(entry, Result)]

    @property
    def overall(self) -> list[Result]:
        return [result for result in self.results if result.by is None]

    @property
    def has_segments(self) -> bool:
        return any(result.segment for result in self.results)

    @property
    def has_classes(self) -> bool:
        return any(result.question.outcome_class is not None for result in self.results)

    @property
    def names_classes(self) -> bool:
        """Whether people are told the class of each result. Graded answers have only the one."""
        return self.has_classes and not self.job.read_options.correct

    @property
    def sole_metric(self) -> str | None:
        """The one metric that the results have, if the others lack what they need."""
        names = {result.question.sole_metric for result in self.results if result.metrics["n"]}
        return names.pop() if len(names) == 1 else None

    @property
    def has_several_horizons(self) -> bool:
        return len({result.question.horizon for result in self.results}) > 1

    @property
    def failures(self) -> list[Failure]:
        return [entry for entry in self.entries if isinstance(entry, Failure)]

    @property
    def status(self) -> Literal["ok", "pass", "fail", "error"]:
        if self.failures:
            return "error"
        if not self.job.gate.rules:
            return "ok"
        return "fail" if any(check.outcome == "fail" for check in self.checks) else "pass"
