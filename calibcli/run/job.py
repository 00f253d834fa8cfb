"""A job is one run as it was asked for: the command, its options, its rules and its metrics."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import FAMILIES, OPTIONS, OWNER
from calibcli.metrics.family import Family, Metric
from calibcli.metrics.thresholds import is_found
from calibcli.options.option import Option
from calibcli.options.rules import Gate
from calibcli.options.settings import Settings
from calibcli.run.command import Command
from calibcli.stats.cases import Sampling, Wording

# More are not drawn as curves, so none are measured for them.
MOST_GROUPS_DRAWN = 8
MOST_CLASSES_IN_FULL = 12
# What some output will show besides the metrics. Long tables are those that --curve and
# --threshold ask for.
Want = Literal["findings", "long_tables", "every_table", "curves_of_every_group"]
FamilyOptions = tuple[tuple[str, Any], ...]


class Job(Struct, frozen=True, kw_only=True, dict=True):
    command: Command
    settings: Settings
    read_options: ReadOptions
    gate: Gate
    metrics: tuple[Metric, ...] = ()
    # The names that --get prints.
    printed: tuple[str, ...] = ()
    # Of the figures that will be drawn, for the families that serve them.
    panels: frozenset[str] = frozenset()
    wants: frozenset[Want] = frozenset({"findings", "long_tables", "every_table"})

    @property
    def asked(self) -> list[str]:
        """The names that a rule or --get asks for."""
        return [*(rule.metric for rule in self.gate.rules), *self.printed]

    @property
    def topics(self) -> list[str]:
        optional = self.command.optional_topics
        return ["all", *self.command.topics, *(t for t in optional if self.is_set(optional[t]))]

    @cached_property
    def sampling(self) -> Sampling[str]:
        return Sampling(*(getattr(self.read_options, name) for name in Sampling.__struct_fields__))

    @property
    def tests_fit(self) -> bool:
        """Whether the classical tests of fit apply."""
        return self.sampling.is_independent and self.sampling.imputation is None

    @property
    def wording(self) -> Wording:
        return Wording(self.settings.event_name, self.settings.case_name, self.settings.time_unit)

    @property
    def is_open_ended(self) -> bool:
        return self.is_set("follow_up") and self.settings.horizon is None

    @property
    def asks_about_a_threshold(self) -> bool:
        return self.is_set("threshold") or self.command.is_only_about("confusion")

    @property
    def shares_a_threshold(self) -> bool:
        """Whether groups are judged at a threshold that is found on all of their model's rows."""
        is_any_found = any(map(is_found, self.settings.repeated["threshold"]))
        return is_any_found and not self.settings.group_thresholds

    @property
    def links_groups(self) -> bool:
        """Whether a group's results rest on rows outside it."""
        return self.shares_a_threshold or self.settings.against is not None

    @cached_property
    def families(self) -> dict[str, FamilyOptions]:
        """The families that must run, each with the values of its options."""
        measured = {metric.family for metric in self.metrics}
        # A run that counts its rows but does not show AUC still warns of reversed scores.
        unseen = "counts" in measured and "concordance" not in measured
        serving = self.panels | {"direction"} if unseen else self.panels
        if "findings" in self.wants or (self.gates_calibration and self.is_set("follow_up")):
            serving |= {f"{name}_findings" for name in self.command.findings}

        def wanted(family: Family) -> bool:
            if family.name in measured or serving.intersection(family.serves):
                return True
            asked = family.only_with is not None and self.is_set(family.only_with.name)
            is_table = "long_tables" in self.wants and not family.metrics
            return asked and is_table and family.topic in self.topics

        return {
            family.name: tuple((one.name, self.settings[one.name]) for one in family.options)
            for family in filter(wanted, FAMILIES.values())
        }

    @cached_property
    def by_name(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.metrics}

    def names(self) -> list[str]:
        return [name for metric in self.metrics for name in metric.names]

    @property
    def gates_calibration(self) -> bool:
        return any(OWNER[rule.metric].topic == "reliability" for rule in self.gate.rules)

    @cached_property
    def repeats(self) -> list[tuple[Option, list["Job"]]]:
        """Each option that has a table, with a job of the metrics it affects for each value."""
        found = []
        for name, values in self.settings.repeated.items():
            option = OPTIONS.get(name)
            metrics = tuple(m for m in self.metrics if option in FAMILIES[m.family].options)
            if (
                option
                and option.table
                and metrics
                and len(values) > (0 if "long_tables" in self.wants else 1)
            ):
                found.append((option, [self._at({name: value}, metrics) for value in values]))
        return found

    def _at(self, options: Mapping[str, Any], metrics: tuple[Metric, ...]) -> "Job":
        settings = replace(self.settings, of_metrics={**self.settings.of_metrics, **options})
        return replace(
            self, settings=settings, metrics=metrics, panels=frozenset(), wants=frozenset()
        )

    def is_set(self, option: str) -> bool:
        is_of_reader = hasattr(self.read_options, option)
        value = getattr(self.read_options, option) if is_of_reader else self.settings[option]
        return value is not None and value is not False
