"""Which metrics the tables for people show. It loads no numpy, since the commands import it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calibcli.run.job import Job

DECISIONS = (
    *("threshold", "flagged", "sensitivity", "sensitivity_ci", "specificity", "ppv", "npv"),
    *("cost", "net_benefit", "net_benefit_all"),
)
RATES_BY_GROUP = ("sensitivity", "fpr", "flagged")
# The metrics of the main table, as far as a command has them; and those for many results.
MAIN = (
    *("multi_accuracy", "top_k_accuracy", "macro_f1", "macro_auc", "multi_log_loss", "multi_brier"),
    *("auc", "harrell_c", "uno_c", "pauc_mcclish", "average_precision", "discrimination_slope"),
    *("oe_ratio", "cal_intercept", "cal_slope", "ici", "ece", "hl_c_p_external", "brier"),
    *("log_loss", "threshold", "flagged", "sensitivity", "specificity", "fpr", "ppv", "npv"),
    *("cost", "net_benefit", "net_benefit_all"),
)
MAIN_OF_MANY = (
    *("multi_accuracy", "auc", "oe_ratio", "cal_slope", "brier"),
    *("sensitivity", "specificity", "ppv"),
)
# The tables of --against, as far as a command has their metrics.
_GAPS = ("multi_accuracy_diff", "auc_diff", "brier_diff")
_GAPS_AT_A_THRESHOLD = ("sensitivity_diff", "fpr_diff"), ("flagged_diff", "flagged_ratio")


def columns_by_table(job: Job) -> dict[str, Sequence[str]]:
    more = job.command.by_threshold if job.is_set("threshold") else {}
    return {**job.command.side_by_side, **more}


def gap_columns(job: Job) -> list[Sequence[str]]:
    if job.settings.against is None:
        return []
    return [*(_GAPS_AT_A_THRESHOLD if job.asks_about_a_threshold else ()), _GAPS]


def with_error_rate(names: Sequence[str], job: Job) -> list[str]:
    """The false-positive rate stands in for specificity where the user has spoken of errors."""
    asked = (*map(str, job.settings.repeated["threshold"]), *job.asked)
    if job.settings.against is None and not any(one.startswith("fpr") for one in asked):
        return list(names)
    return [name.replace("specificity", "fpr") for name in names]


def summary_metrics(job: Job) -> list[str]:
    """The few metrics that stand for one model, or for its difference from the baseline."""
    command = job.command
    more = (
        m
        for m in job.metrics
        if (m.in_summary or m.topic == "classes") and bool(m.difference_of) == command.compares
    )
    names = [*command.summary, *(m.name for m in more)] if command.summary else []
    return with_error_rate(names, job)


def shown_metrics(job: Job) -> list[str] | None:
    """The metrics in the tables for people, or None if that is all that the command has."""
    from calibcli.metrics.catalog import OWNER

    tables = {**job.command.side_by_side, **job.command.by_threshold}
    each = (with_error_rate(names, job) for names in (*tables.values(), *gap_columns(job)))
    columns = [name.removesuffix("_ci") for names in each for name in names]
    # Rates are shown only at a threshold that was asked for.
    names = (
        n
        for n in (*summary_metrics(job), *columns)
        if OWNER[n].topic != "confusion" or job.is_set("threshold")
    )
    return list(names) if summary_metrics(job) else None
