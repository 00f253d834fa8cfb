"""Which metrics a job computes: all that its command has, or only those that will be used."""

from collections.abc import Collection

from msgspec.structs import replace

from calibcli.base.doubts import DOUBTS
from calibcli.base.spelling import Mention, arg
from calibcli.metrics.catalog import CATALOG, OWNER
from calibcli.metrics.family import Metric
from calibcli.options.settings import AGAINST
from calibcli.run.command import Command
from calibcli.run.doubting import bears_on
from calibcli.run.job import MOST_CLASSES_IN_FULL, Job, Want

# For each kind of finding, the metrics that it rests on.
_METRICS_OF_FINDINGS = {
    "classes": ("multi_accuracy", "multi_log_loss"),
    "ranking": ("auc",),
    "hosmer_lemeshow": ("hl_c_p_external", "hl_h_p_external"),
    "calibration": ("oe_ratio", "cal_intercept", "cal_slope", "brier", "hl_c_p_external"),
    "decision": ("threshold", "ppv", "npv", "net_benefit", "net_benefit_all", "cost"),
    "comparison": (
        *("multi_accuracy_diff", "multi_log_loss_diff", "auc_diff", "brier_diff", "log_loss_diff"),
        *("sensitivity_diff", "fpr_diff", "net_benefit_diff", "cost_diff"),
    ),
    "gaps": ("fpr_diff", "sensitivity_diff", "flagged_diff", "auc_diff", "multi_accuracy_diff"),
}
_RATES_SAID = ("flagged", "sensitivity", "specificity", "fpr")


def could_give(command: Command, metric: Metric) -> bool:
    """Whether the command gives the metric, with the right options."""
    in_topic = metric.topic in ("all", *command.topics, *command.optional_topics)
    has_differences = AGAINST in command.options or (command.compares and not metric.is_quotient)
    return in_topic and (has_differences or metric.difference_of is None)


def lacking_option(job: Job, metric: Metric) -> str | None:
    """The option that the metric needs and was not given."""
    needed = [metric.only_with, job.command.optional_topics.get(metric.topic)]
    needed += [AGAINST.name] if metric.difference_of and not job.command.compares else []
    return next((name for name in needed if name and not job.is_set(name)), None)


def spelt_need(option: str) -> str:
    """The option as the user types it. Some properties of the options stand for several."""
    return {
        "takes_any_labels": f"{arg.classes} or {arg.predicted}",
        "has_answers": f"{arg.classes}, {arg.predicted} or {arg.correct}",
    }.get(option) or str(Mention(option))


def in_full(job: Job) -> Job:
    """The job with every metric that its command gives with its options."""
    given = (
        m for m in CATALOG.values() if could_give(job.command, m) and not lacking_option(job, m)
    )
    metrics = {metric.name: metric for metric in (*given, *job.command.more_metrics(job))}
    return replace(job, metrics=tuple(metrics.values()))


def narrowed(job: Job, names: Collection[str], *wants: Want) -> Job:
    """The job with just enough for these names and wants, and for its rules and --get."""
    names = [*names, *job.asked]
    if "findings" in wants:
        names += _of_findings(job)
    # The output must not change a verdict, so a gate keeps what its doubts and sizes rest on.
    gated = [OWNER[rule.metric] for rule in job.gate.rules]
    for code, doubt in DOUBTS.items():
        names += doubt.needs if any(bears_on(code, metric) for metric in gated) else ()
    names += ["harrell_c", "harrell_c_diff"] if job.is_open_ended else []
    names += ["oe_ratio"] if job.gates_calibration else []
    owners = [OWNER[name] for name in names]
    needed = {name for one in owners for name in (one.name, one.difference_of, one.rests_on)}
    kept = (m for m in job.metrics if m.name in needed or m.topic == "all")
    return replace(job, metrics=tuple(kept), wants=frozenset(wants))


def for_one_class(job: Job, classes: int) -> Job:
    """The job for each class. Of many, a screen lists only the worst, by AUC and O:E."""
    binary = replace(job, metrics=tuple(m for m in job.metrics if m.topic != "classes"))
    if classes <= MOST_CLASSES_IN_FULL or "every_table" in job.wants:
        return binary
    return narrowed(binary, ("auc", "oe_ratio")) if "findings" in job.wants else binary


def _of_findings(job: Job) -> list[str]:
    """The metrics that the command's findings rest on."""
    command = job.command
    names = [name for finding in command.findings for name in _METRICS_OF_FINDINGS[finding]]
    says_rates = job.asks_about_a_threshold and "decision" in command.findings
    return [*names, *_RATES_SAID] if says_rates else names
