"""Makes a job of what the user gave, and refuses what makes no sense for any command."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from calibcli.base.errors import UsageError, demand
from calibcli.base.spelling import Mention, arg
from calibcli.commands import COMMANDS
from calibcli.commands.measuring import refuse_imputations
from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import FAMILIES, OPTIONS, OWNER, name_hint
from calibcli.metrics.thresholds import costs_in
from calibcli.options.option import Option
from calibcli.options.rules import Gate, Rule
from calibcli.options.settings import ALPHA, GENERAL, NAME, WORDING, Settings
from calibcli.run.command import COLUMNS_OF_A_STUDY, Command
from calibcli.run.job import Job
from calibcli.run.selection import could_give, in_full, lacking_option, spelt_need

_OF_A_SHARE = "a share lies between 0 and 1. Write 5% as 0.05"
_OF_A_RATIO = "a ratio is never below 0. Equal groups have a ratio of 1"


def options_of(command: Command) -> list[Option]:
    """Its flags and Python keywords, besides those for input, output and gates."""
    topics = [*command.topics, *command.optional_topics]
    families = [family for topic in topics for family in FAMILIES.values() if family.topic == topic]
    own = [one for f in families for one in (*f.options, f.only_with) if one and one != ALPHA]
    return list(dict.fromkeys([*own, *command.options, ALPHA, NAME, *WORDING]))


def job_for(
    command: Command,
    given: Mapping[str, Any],
    read_options: ReadOptions | None = None,
    gate: Gate | None = None,
    printed: tuple[str, ...] = (),
) -> Job:
    """A job with every metric that the command has with these options. Raises UsageError."""
    own = [option for option in command.options if option not in GENERAL]
    job = Job(
        command=command,
        settings=_with_implied_cost(Settings.read(given, [*OPTIONS.values(), *own])),
        read_options=read_options or ReadOptions(),
        gate=gate or Gate(),
        printed=printed,
    )
    _check_options(job)
    command.check_usage(job)
    for column in COLUMNS_OF_A_STUDY:
        is_given = bool(getattr(job.read_options, column))
        demand(
            column in command.honours or not is_given, f"{command.name} takes no {Mention(column)}"
        )
    demand(
        not (job.is_open_ended and job.read_options.baseline_survival),
        f"{arg.baseline_survival} needs {arg.horizon}, the time that it is for",
    )
    job = in_full(job)
    for name in job.asked:
        require(job, name)
        metric = OWNER[name]
        needs_none = metric.family == "harrell" or (
            metric.topic == "all" and metric.name not in ("prevalence", "n_at_risk")
        )
        demand(
            needs_none or not job.is_open_ended,
            f'"{name}" needs {arg.horizon}. Without one, use harrell_c',
        )
    for rule in job.gate.rules:
        demand(
            command.compares or not (rule.overall_only and OWNER[rule.metric].difference_of),
            f'Only groups have "{rule.metric}" here, so its rule needs {arg.require}, and not '
            f"{arg.require_overall}",
        )
        if command.compares or job.settings.against is not None:
            _refuse_a_lost_diff(rule)
        demand(
            not _cannot_fail(rule),
            f'The rule "{rule.text}" could never fail, as '
            + (_OF_A_RATIO if OWNER[rule.metric].is_quotient else _OF_A_SHARE),
        )
    return job


def _with_implied_cost(settings: Settings) -> Settings:
    """A threshold that comes from costs also says what the errors cost."""
    stated = [one.removeprefix("cost=") for one in settings.repeated["threshold"] if costs_in(one)]
    if not stated:
        return settings
    demand(
        settings["cost"] is None or set(stated) == {settings["cost"]},
        f"{arg.cost} and {arg.threshold} state different costs. Give the threshold as a number",
    )
    return replace(settings, of_metrics={**settings.of_metrics, "cost": stated[-1]})


def _check_options(job: Job) -> None:
    read_options, settings = job.read_options, job.settings
    needs_a_horizon = job.is_set("threshold") or job.is_set("censoring_by") or settings.curve
    if needs_a_horizon or not (job.is_open_ended and job.command.gives_c_without_horizon):
        check_follow_up(read_options, settings.horizon)
    demand(
        "reversed" not in read_options.scale
        or not (job.asks_about_a_threshold or job.command.takes_time),
        f"{arg.scale('reversed')} is for ranking only. To decide at a threshold or to monitor, "
        "negate the scores in the file",
    )
    demand(
        settings.time_unit is None or job.is_set("follow_up"),
        f"{arg.time_unit} needs {arg.follow_up}",
    )
    demand(
        job.command.takes_time or not job.is_set("time"), f"{job.command.name} takes no {arg.time}"
    )
    demand(
        bool(read_options.by) or not settings.meta,
        f"{arg.meta} needs {arg.by}, the column of sites or studies to pool",
    )
    demand(
        not (settings.bootstrap and (read_options.stratum or read_options.imputation)),
        f"{arg.bootstrap} draws from one sample as a whole, so it cannot go with {arg.stratum} or "
        f"{arg.imputation}. The usual intervals allow for both",
    )
    demand(
        settings.against is None or len(read_options.by) == 1,
        f"{arg.against} needs one {arg.by}, the column that has the group",
    )
    demand(
        not (job.is_set("cost") and job.command.summary) or job.is_set("threshold"),
        f"{arg.cost} needs {arg.threshold}",
    )
    if settings.curve:
        refuse_imputations(job, f"The points of {arg.curve}")


def check_follow_up(read_options: ReadOptions, horizon: float | None) -> None:
    if read_options.follow_up is None:
        demand(
            horizon is None, f"{arg.horizon} needs {arg.follow_up}, the column of follow-up times"
        )
        demand(
            read_options.competing is None,
            f"{arg.competing} needs {arg.follow_up} and {arg.horizon}",
        )
    else:
        demand(
            horizon is not None,
            f"{arg.follow_up} needs {arg.horizon}, the time that the risk is for",
        )


def require(job: Job, name: str) -> None:
    """Refuse a name that this run cannot give, saying what would give it."""
    if name in job.names():
        return
    metric = OWNER.get(name)
    if metric is None:
        problem = f'Unknown metric "{name}".{name_hint(name, [*job.names(), *OWNER])}'
        raise UsageError(f"{problem} `calibcli metrics` lists them all.")
    if not could_give(job.command, metric):
        others = " or ".join(f"`{c.name}`" for c in COMMANDS.values() if could_give(c, metric))
        raise UsageError(f'`{job.command.name}` does not give "{name}". Use {others}.')
    lacking = str(lacking_option(job, metric))
    needed = spelt_need(lacking)
    if lacking == "against" and not metric.is_quotient:
        needed = f"{needed} and {arg.by}, to compare groups. To compare models, use `compare`"
    raise UsageError(f'"{name}" needs {needed}.')


def _refuse_a_lost_diff(rule: Rule) -> None:
    metric = OWNER[rule.metric]
    difference = f"{metric.name}_diff"
    is_bounded_by_0 = metric.is_share and rule.op.startswith(">") and rule.limit <= 0
    demand(
        not (is_bounded_by_0 and difference in OWNER),
        f'Hardly any model could fail the rule "{rule.text}", as {metric.name} is never below 0. '
        f"For the difference, write {difference}",
    )


def _cannot_fail(rule: Rule) -> bool:
    """Whether a share, or its difference, would meet the rule even at its worst."""
    metric = OWNER[rule.metric]
    if rule.metric.endswith(("_se", "_p", "_p_holm")):
        return False
    if metric.is_quotient:
        return rule.op.startswith(">") and rule.holds(0)
    if not metric.is_share:
        return False
    # A rate of exactly 0 does occur. A difference of -1, or a loss of 1, was meant as 1%.
    if rule.op in (">", ">="):
        return rule.limit <= -1 if metric.difference_of else rule.holds(0)
    if rule.metric == "share_dropped":
        return rule.limit > 1
    return metric.better == "lower" and (rule.holds(1) if metric.name == "fpr" else rule.limit >= 1)
