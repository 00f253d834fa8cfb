"""What `plan` takes, checks and shows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from calibcli.commands.plan.options import AUC, PREVALENCE, WIDTH, widths_of
from calibcli.options.option import Option
from calibcli.options.settings import (
    HORIZONS,
)
from calibcli.run.command import Command

if TYPE_CHECKING:
    from calibcli.inputs.sources import Source
    from calibcli.metrics.family import Metric
    from calibcli.outputs.views.document import Grid, Heading
    from calibcli.run.job import Job
    from calibcli.run.results import Result, Run
    from calibcli.run.stored.result import StoredModel
    from calibcli.stats.cases import BinaryCases, Cases


class Planning(Command):
    name = "plan"
    help = """Say how many rows a validation needs.

Give the expected prevalence and AUC, or the predictions of a pilot under any study design.

\b
Examples:
  calibcli plan --prevalence 0.2 --auc 0.75
  calibcli plan pilot.csv --cluster site --width brier=0.02
"""
    files = "[PILOT]"
    honours = ("count", "weight", "cluster", "stratum", "follow_up", "imputation")
    topics = ("plan",)

    @cached_property
    def options(self) -> Sequence[Option]:  # type: ignore[override]
        from calibcli.metrics.catalog import OPTIONS

        # A width may be that of a metric which takes an option.
        return PREVALENCE, AUC, WIDTH, HORIZONS, OPTIONS["threshold"], OPTIONS["max_fpr"]

    def check_usage(self, job: Job) -> None:
        from calibcli.commands.plan.usage import check_usage

        check_usage(job)

    def more_metrics(self, job: Job) -> list[Metric]:
        from calibcli.metrics.catalog import SIZES

        return [SIZES[name] for name in widths_of(job.settings) if name in SIZES]

    def on_files(self, job: Job, sources: Sequence[Source]) -> Run:
        from calibcli.commands.plan.usage import check_pilot

        check_pilot(job, is_given=bool(sources))
        return super().on_files(job, sources) if sources else _without_pilot(job)

    def in_memory(
        self, job: Job, models: Sequence[Cases], stored: StoredModel | None = None
    ) -> Run:
        from calibcli.commands.plan.usage import check_pilot

        check_pilot(job, is_given=bool(models))
        return super().in_memory(job, models) if models else _without_pilot(job)

    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        from calibcli.commands.plan.sizes import from_pilot

        return from_pilot(models[0], job)

    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        from calibcli.commands.plan.tables import sizes_grid

        return [sizes_grid(result, run.job, named=len(run.overall) > 1) for result in run.overall]

    def methods(self, job: Job) -> list[str]:
        return ["Sizes follow Riley and others (2021), or scale the errors of the pilot."]


def _without_pilot(job: Job) -> Run:
    from calibcli.commands.plan.sizes import without_pilot
    from calibcli.run.runner import judged

    return judged(job, [without_pilot(job)])
