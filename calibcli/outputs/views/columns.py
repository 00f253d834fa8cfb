"""Which metrics the tables for people show. It loads no numpy, since the commands import it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calibcli.run.job import Job

DECISIONS = (
    *("threshold", "flagged", "sensitivity", "sensitivity_ci", "specificity", "ppv", "npv"),
    *("net_benefit", "net_benefit_all"),
)


def columns_by_table(job: Job) -> dict[str, Sequence[str]]:
    more = job.command.by_threshold if job.is_set("threshold") else {}
    return {**job.command.side_by_side, **more}


def summary_metrics(job: Job) -> list[str]:
    """The few metrics that stand for one model, or for its difference from the baseline."""
    command = job.command
    more = (
        m
        for m in job.metrics
        if (m.in_summary or m.topic == "classes") and bool(m.difference_of) == command.compares
    )
    return [*command.summary, *(m.name for m in more)] if command.summary else []


def shown_metrics(job: Job) -> list[str] | None:
    """The metrics in the tables for people, or None if that is all that the command has."""
    from calibcli.metrics.catalog import OWNER

    tables = {**job.command.side_by_side, **job.command.by_threshold}
    columns = [name.removesuffix("_ci") for names in tables.values() for name in names]
    # Rates are shown only at a threshold that was asked for.
    names = (
        n
        for n in (*summary_metrics(job), *columns)
        if OWNER[n].topic != "confusion" or job.is_set("threshold")
    )
    return list(names) if summary_metrics(job) else None
