"""What `plan` takes, checks and shows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from calibcli.base.errors import demand
from calibcli.commands.compare.command import Compare
from calibcli.commands.plan.options import AUC, PREVALENCE, WIDTH, plans_a_comparison, widths_of
from calibcli.options.option import Option
from calibcli.options.settings import (
    BASELINE,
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

Give the expected prevalence and AUC, or the predictions of a pilot under any study design. For the
width of a difference, give the baseline's and a candidate's, as for `compare`.

\b
Examples:
  calibcli plan --prevalence 0.2 --auc 0.75
  calibcli plan pilot.csv --cluster site --width brier=0.02
  calibcli plan prod.csv candidate.csv --width auc_diff=0.02
"""
    files = "[PILOT...]"
    honours = ("correct", "count", "weight", "cluster", "stratum", "follow_up", "imputation")
    topics = ("plan",)

    @cached_property
    def options(self) -> Sequence[Option]:  # type: ignore[override]
        from calibcli.metrics.catalog import OPTIONS

        # A width may be that of a metric which takes an option.
        of_metrics = (OPTIONS[name] for name in ("threshold", "cost", "max_fpr"))
        return PREVALENCE, AUC, WIDTH, HORIZONS, BASELINE, *of_metrics

    def check_usage(self, job: Job) -> None:
        from calibcli.commands.plan.usage import check_usage

        check_usage(job)

    def more_metrics(self, job: Job) -> list[Metric]:
        from calibcli.metrics.catalog import SIZES

        return [SIZES[name] for name in widths_of(job.settings) if name in SIZES]

    def on_files(self, job: Job, sources: Sequence[Source]) -> Run:
        from calibcli.commands.plan.usage import check_pilot

        check_pilot(job, is_given=bool(sources))
        if sources and plans_a_comparison(job.settings):
            from calibcli.commands.compare.results import compared_files

            Compare().check_sources(job, [source.path for source in sources], sources)
            return compared_files(job, sources, self.answer)
        return super().on_files(job, sources) if sources else _without_pilot(job)

    def in_memory(
        self, job: Job, models: Sequence[Cases], stored: StoredModel | None = None
    ) -> Run:
        from calibcli.commands.plan.usage import check_pilot

        check_pilot(job, is_given=bool(models))
        if models and plans_a_comparison(job.settings):
            from calibcli.commands.compare.results import compared_models

            demand(len(models) > 1, "The width of a difference needs the scores of two models")
            return compared_models(job, models, None, self.answer)
        return super().in_memory(job, models) if models else _without_pilot(job)

    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        from calibcli.commands.plan.sizes import from_pilot

        return from_pilot(models, job)

    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        from calibcli.commands.plan.tables import sizes_grid

        return [sizes_grid(result, run.job, named=len(run.overall) > 1) for result in run.overall]

    def methods(self, run: Run) -> list[str]:
        if run.job.is_set("auc"):
            return [
                "Sizes follow Riley and others (2021), Statistics in Medicine 40, 4230-4251, with "
                "the variance of AUC from Newcombe (2006), Statistics in Medicine 25, 559-573."
            ]
        return [
            "Each size scales the pilot's standard error by the root of the number of rows, until "
            "the interval has the wanted width. Precision is the criterion, as in Riley and "
            "others (2021), Statistics in Medicine 40, 4230-4251."
        ]


def _without_pilot(job: Job) -> Run:
    from calibcli.commands.plan.sizes import without_pilot
    from calibcli.run.runner import judged

    return judged(job, [without_pilot(job)])
