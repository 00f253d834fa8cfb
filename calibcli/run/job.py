"""What a run computes: the metrics that it shows or checks, and no others."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import cycle, zip_longest
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.errors import UsageError, demand
from calibcli.base.limits import MAX_SCAN_COLUMNS
from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.commands.plan.metrics import USUAL_WIDTHS
from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import CATALOG, FAMILIES, OPTIONS, OWNER, SIZES, name_hint
from calibcli.metrics.family import Family, Metric
from calibcli.options.option import Option
from calibcli.options.rules import Gate, Rule
from calibcli.options.settings import ALPHA, Settings
from calibcli.run.commands import COMMANDS, MONITOR, PLAN, REPORT, Command
from calibcli.stats.cases import Sampling

# More are not drawn as curves, so none are measured for them.
MOST_GROUPS_DRAWN = 8
MOST_CLASSES_IN_FULL = 12
# What some output will show besides the metrics. Long tables are those that --curve and
# --threshold ask for.
Want = Literal["findings", "long_tables", "every_table", "curves_of_every_group"]
FamilyOptions = tuple[tuple[str, Any], ...]


def options_of(command: Command) -> list[Option]:
    """Its flags and Python keywords, besides those for input, output and gates."""
    topics = [*command.topics, *command.optional_topics]
    families = [family for topic in topics for family in _of_topic(topic)]
    own = [one for f in families for one in (*f.options, f.only_with) if one and one != ALPHA]
    # A planned width may be that of a metric which takes an option.
    of_widths = [OPTIONS["threshold"], OPTIONS["max_fpr"]] if command is PLAN else []
    return list(dict.fromkeys([*own, *command.options, *of_widths]))


def could_give(command: Command, metric: Metric) -> bool:
    """With the right options."""
    in_topic = metric.topic in ("all", *command.topics, *command.optional_topics)
    return in_topic and (command.compares or metric.difference_of is None)


def _cannot_fail(rule: Rule) -> bool:
    """Whether a share, or its difference, would meet the rule even at its worst."""
    metric = OWNER[rule.metric]
    if not metric.is_share or rule.metric.endswith(("_se", "_p", "_p_holm")):
        return False
    if rule.op in (">", ">="):
        return metric.difference_of is not None and rule.holds(-1)
    if rule.metric == "share_dropped":
        return rule.limit > 1
    return metric.better == "lower" and rule.holds(1)


def _of_topic(topic: str) -> list[Family]:
    return [family for family in FAMILIES.values() if family.topic == topic]


class OfModel(NamedTuple):
    """What is given for one model, with a note if --horizon was not taken as it was given."""

    horizon: float | None
    notes: tuple[Note, ...] = ()
    name: str | None = None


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

    @classmethod
    def of(
        cls,
        command: Command,
        given: Mapping[str, Any],
        read_options: ReadOptions | None = None,
        gate: Gate | None = None,
    ) -> "Job":
        """Every metric that the command has with these options. Refuses what makes no sense."""
        settings = Settings.read(given, OPTIONS.values())
        job = cls(
            command=command,
            settings=settings,
            read_options=read_options or ReadOptions(),
            gate=gate or Gate(),
        )
        check_follow_up(job.read_options, settings.horizon)
        demand(
            (command is MONITOR) == job.is_set("time") == job.is_set("reference_until"),
            "monitor needs --time, as in ts:day, and --reference-until, and only it takes them",
        )
        if not job.read_options.by:
            demand(not settings.meta, "--meta needs --by, the column of sites or studies to pool")
            demand(not command.searches, f"{command.name} needs --by, for each column to search")
        elif command.searches:
            most = f"scan takes at most {MAX_SCAN_COLUMNS} --by columns"
            demand(len(job.read_options.by) <= MAX_SCAN_COLUMNS, most)
        job._check_design()
        job = job.in_full()
        for name in job.widths if command is PLAN else ():
            replace(job, command=REPORT).in_full().require(name)
            demand(
                OWNER[name].has_se and name in CATALOG,
                f"--width needs a metric with an error, not {name}",
            )
        for rule in job.gate.rules:
            job.require(rule.metric)
            demand(
                not _cannot_fail(rule),
                f'The rule "{rule.text}" could never fail, as the size of a share is at most 1. '
                "Write 5% as 0.05",
            )
        return job

    def _check_design(self) -> None:
        read_options, settings = self.read_options, self.settings
        demand(
            not (settings.bootstrap and (read_options.stratum or read_options.imputation)),
            "--bootstrap draws from one sample as a whole, so it cannot go with --stratum or "
            "--imputation. The usual intervals allow for both",
        )
        demand(
            not (
                read_options.imputation and (settings.curve or self.command.name in ("hl", "scan"))
            ),
            "Tests of fit, searches and the points of --curve do not pool over --imputation. Use "
            "`report`, or choose one data set with --where",
        )
        demand(
            self.command is not PLAN or not (read_options.by or read_options.takes_any_labels),
            "plan is for one event in all rows, so not for --by, --classes or --predicted",
        )

    def in_full(self) -> "Job":
        more = [SIZES.get(name) for name in self.widths if self.command is PLAN]
        metrics = [*(m for m in CATALOG.values() if self._gives(m)), *filter(None, more)]
        return replace(self, metrics=tuple({m.name: m for m in metrics}.values()))

    @property
    def widths(self) -> dict[str, float]:
        given = (text.partition("=") for text in self.settings.repeated["width"])
        return USUAL_WIDTHS | {name: float(width) for name, _, width in given}

    def check_pilot(self, *, is_given: bool) -> None:
        stated = [self.is_set(name) for name in ("prevalence", "auc")]
        demand(
            not any(stated) if is_given else all(stated),
            "plan needs either a pilot's predictions, or both --prevalence and --auc",
        )
        demand(
            is_given
            or (
                self.widths.keys() == USUAL_WIDTHS.keys()
                and self.read_options == ReadOptions(guess_columns=self.read_options.guess_columns)
            ),
            "Without a pilot, plan takes no columns or design, and --width only oe_ratio, "
            "cal_slope and auc",
        )

    def only(self, names: Collection[str], *wants: Want) -> "Job":
        """Just enough for these names and wants, and for those that are asked for."""
        names = [*names, *self.asked]
        if "findings" in wants:
            names += self.command.evidence(at_threshold=self.is_set("threshold"))
        # A gate's doubts and sizes rest on these, so that the output cannot change its verdict.
        names += ["oe_ratio"] if self._gates_calibration else []
        names += ["auc"] if self.gate.rules and self.command.compares else []
        owners = [OWNER[name] for name in names]
        needed = {name for one in owners for name in (one.name, one.difference_of, one.rests_on)}
        kept = (m for m in self.metrics if m.name in needed or m.topic == "all")
        return replace(self, metrics=tuple(kept), wants=frozenset(wants))

    @property
    def _gates_calibration(self) -> bool:
        return any(OWNER[rule.metric].topic == "reliability" for rule in self.gate.rules)

    def for_one_class(self, classes: int) -> "Job":
        """Of many classes, a screen lists only the worst, by these metrics."""
        job = replace(self, metrics=tuple(m for m in self.metrics if m.topic != "classes"))
        if classes <= MOST_CLASSES_IN_FULL or "every_table" in self.wants:
            return job
        return job.only(("auc", "oe_ratio")) if "findings" in self.wants else job

    @cached_property
    def repeats(self) -> list[tuple[Option, list["Job"]]]:
        """Each option that has a table, with a plan of the metrics it affects for each value."""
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

    def of_each_model(self, models: int) -> list[OfModel]:
        names = self.settings.repeated["name"]
        demand(
            len(names) in (0, models) and len(set(filter(None, names))) == len(names),
            f"--name must give each of {counted(models, 'model')} a name of its own",
        )
        return [one._replace(name=name) for one, name in zip_longest(self._horizons(models), names)]

    def _horizons(self, models: int) -> list[OfModel]:
        given, last = self.settings.repeated["horizon"], OfModel(self.settings.horizon)
        if len(set(given)) < 2:
            return [last] * models
        if len(given) != models:
            message = (
                f"--horizon is given {len(given)} times for {counted(models, 'model')}, so only "
                f"the last, {last.horizon:.15g}, is used."
            )
            return [last._replace(notes=(Note("repeated_option", message),))] * models
        demand(
            not self.command.compares,
            "Risks by different times cannot be compared, so `compare` takes one --horizon. "
            "`report` shows them side by side",
        )
        of_cox = {at for at, scale in zip(given, cycle(self.read_options.scale)) if scale == "cox"}
        demand(
            len(of_cox) < 2 or len(self.read_options.baseline_survival) > 1,
            "The baseline survival depends on the horizon, so give --baseline-survival once for "
            "each model on the Cox scale",
        )
        return list(map(OfModel, given))

    def _at(self, options: Mapping[str, Any], metrics: tuple[Metric, ...]) -> "Job":
        settings = replace(self.settings, of_metrics={**self.settings.of_metrics, **options})
        return replace(
            self, settings=settings, metrics=metrics, panels=frozenset(), wants=frozenset()
        )

    @property
    def side_by_side(self) -> dict[str, Sequence[str]]:
        more = self.command.by_threshold if self.is_set("threshold") else {}
        return {**self.command.side_by_side, **more}

    @cached_property
    def summary(self) -> list[str]:
        """The few metrics that stand for one model, or for its difference from the baseline."""
        command = self.command
        more = (
            m
            for m in self.metrics
            if (m.in_summary or m.topic == "classes") and bool(m.difference_of) == command.compares
        )
        return [*command.summary, *(m.name for m in more)] if command.summary else []

    def shown_metrics(self) -> list[str] | None:
        """Those in the tables for people, or None if that is all that the command has."""
        tables = {**self.command.side_by_side, **self.command.by_threshold}
        columns = [name.removesuffix("_ci") for names in tables.values() for name in names]
        # Rates are shown only at a threshold that was asked for.
        names = (
            n
            for n in (*self.summary, *columns)
            if OWNER[n].topic != "confusion" or self.is_set("threshold")
        )
        return list(names) if self.summary else None

    @property
    def asked(self) -> list[str]:
        """By name, in a rule or --get."""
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

    @cached_property
    def families(self) -> dict[str, FamilyOptions]:
        """Those that must run, each with the values of its options."""
        measured = {metric.family for metric in self.metrics}
        # A run that counts its rows but does not show AUC still warns of reversed scores.
        unseen = "counts" in measured and "concordance" not in measured
        serving = self.panels | {"direction"} if unseen else self.panels
        if "findings" in self.wants or (self._gates_calibration and self.is_set("follow_up")):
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

    def require(self, name: str) -> None:
        """Refuse a name that this run cannot give, saying what would give it."""
        if name == "segment_p" and self.command.searches:
            raise UsageError("--get and rules see only the overall result: use segments_found.")
        if name in self.names():
            return
        metric = OWNER.get(name)
        if metric is None:
            problem = f'Unknown metric "{name}".{name_hint(name, [*self.names(), *OWNER])}'
            raise UsageError(f"{problem} `calibcli metrics` lists them all.")
        if not could_give(self.command, metric):
            others = " or ".join(f"`{c.name}`" for c in COMMANDS.values() if could_give(c, metric))
            raise UsageError(f'`{self.command.name}` does not give "{name}". Use {others}.')
        lacking = str(self._lacking(metric)).replace("takes_any_labels", "classes or --predicted")
        raise UsageError(f'"{name}" needs --{lacking.replace("_", "-")}.')

    def _gives(self, metric: Metric) -> bool:
        return could_give(self.command, metric) and self._lacking(metric) is None

    def _lacking(self, metric: Metric) -> str | None:
        """The option that the metric needs and was not given."""
        needed = metric.only_with, self.command.optional_topics.get(metric.topic)
        return next((name for name in needed if name and not self.is_set(name)), None)

    def is_set(self, option: str) -> bool:
        is_of_reader = hasattr(self.read_options, option)
        value = getattr(self.read_options, option) if is_of_reader else self.settings[option]
        return value is not None and value is not False


def check_follow_up(read_options: ReadOptions, horizon: float | None) -> None:
    if read_options.follow_up is None:
        demand(horizon is None, "--horizon needs --follow-up, the column of follow-up times")
        demand(read_options.competing is None, "--competing needs --follow-up and --horizon")
    else:
        demand(horizon is not None, "--follow-up needs --horizon, the time that the risk is for")
