"""How a family of metrics declares itself. Flags, help, rules and outputs all follow from that."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.options.option import Option
from calibcli.stats.measurement import Measurement

Kind = Literal["count", "p", "statistic", "ratio", "number"]
Compute = TypeVar("Compute", bound=Callable[..., Measurement])

ONE_CLASS = Note("one_class", "Only one class occurs, so metrics that need both are undefined.")


class Metric(Struct, frozen=True, dict=True):
    name: str
    title: str
    meaning: str
    # "higher", "lower", or a phrase such as "near 1".
    better: str | None = None
    kind: Kind = "number"
    # Where its interval comes from. With --bootstrap, "bootstrap" ones get percentiles in place
    # of their influence; "own" ones come with an interval but no standard error.
    interval: Literal["influence", "bootstrap", "own"] | None = None
    # Whether it lies between 0 and 1, so that a limit such as 5 must be meant in percent.
    is_share: bool = False
    # What people may call it. They are told our name.
    aliases: Sequence[str] = ()
    # Whether `report` shows it to people, and `compare` its difference, besides their usual ones.
    in_summary: bool = False
    # The option without which it means nothing.
    only_with: str | None = None
    # Whether `compare` gives its difference even though it has no influence.
    compared: bool = False
    # The metric in which two models must agree for their difference in this one to mean anything.
    rests_on: str | None = None
    # Whether independent samples are compared by Student's t on their rows, as pROC does.
    welch: bool = False
    # The rest is filled in by `family` and the catalog.
    topic: str = ""
    family: str = ""
    difference_of: str | None = None
    # Whether that comparison divides, and does not subtract.
    is_quotient: bool = False

    @property
    def has_se(self) -> bool:
        return self.interval in ("influence", "bootstrap")

    @property
    def is_exact(self) -> bool:
        """Whether it counts what is there, and so needs no evidence."""
        return self.kind == "count" or self.name == "share_dropped"

    @property
    def has_test(self) -> bool:
        return self.has_se and self.difference_of is not None and not self.is_quotient

    @cached_property
    def suffixes(self) -> list[str]:
        """Nothing, for its own name; then those of its companions."""
        suffixes = [""]
        if self.has_se:
            suffixes += ["_se"]
        if self.interval:
            suffixes += ["_ci_low", "_ci_high"]
        if self.has_test:
            suffixes += ["_p", "_p_holm"]
        return suffixes

    @cached_property
    def names(self) -> list[str]:
        # The same strings in every result, which saves memory and time where there are thousands.
        return [self.name + suffix for suffix in self.suffixes]


class Family(Struct, frozen=True):
    """Metrics, tables or curves that come out of one computation."""

    name: str
    compute: Callable[..., Measurement]
    topic: str
    metrics: tuple[Metric, ...]
    # `compute` is given each as a keyword.
    options: Sequence[Option] = ()
    needs_probabilities: bool = False
    only_with: Option | None = None
    # It runs whenever one of these panels or findings is wanted. If it has no metrics, it runs only
    # then, or with its `only_with` option.
    serves: Sequence[str] = ()
    # `compute` is given the design in place of its tally, and its influences are `ByRow`.
    of_rows: bool = False
    # For a group, `compute` is also given the tally of all the rows, as `whole`.
    takes_whole: bool = False


DECLARED: list[Family] = []


def family(topic: str, *metrics: Metric, **more: Any) -> Callable[[Compute], Compute]:
    """Declare a function of a tally. Commands choose it by `topic`. `Family` has the keywords."""

    def declare(compute: Compute) -> Compute:
        name, needed = compute.__name__, more["only_with"].name if "only_with" in more else None
        own = tuple(
            replace(metric, topic=topic, family=name, only_with=needed or metric.only_with)
            for metric in metrics
        )
        DECLARED.append(Family(name, compute, topic, own, **more))
        return compute

    return declare


def declare_metrics(topic: str, *metrics: Metric) -> None:
    """Declare metrics that a command works out in its own way, and not from a tally."""
    own = tuple(replace(metric, topic=topic, family=topic) for metric in metrics)
    DECLARED.append(Family(topic, lambda tally: Measurement(), topic, own))


def size_for(name: str) -> Metric:
    return Metric(
        f"n_for_{name}", f"n for {name}", f"Rows for the wanted width of {name}", kind="count"
    )
