"""What `monitor` takes, checks and shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from calibcli.base.errors import demand
from calibcli.base.limits import MAX_GROUPS
from calibcli.base.spelling import arg
from calibcli.options.option import Option, whole
from calibcli.options.settings import GROUP_THRESHOLDS
from calibcli.run.command import Command

if TYPE_CHECKING:
    from calibcli.outputs.figures.style import Panel
    from calibcli.outputs.views.document import Grid, Heading
    from calibcli.run.job import Job
    from calibcli.run.results import Result, Run
    from calibcli.stats.cases import BinaryCases

# The periods that a screen shows.
RECENT_PERIODS = 5
REFERENCE_UNTIL = Option(
    "reference_until",
    "The periods up to and including this date are what is normal.",
    lambda given: str(given).strip().removesuffix(" 00:00:00"),
    "DATE",
    is_everyday=True,
)
LABEL_DELAY = Option(
    "label_delay",
    "A period's labels are in once this many later periods exist.  [default: once it has 95% of "
    "the reference's share of labels]",
    whole(0, MAX_GROUPS),
    "N",
)
_METHOD = (
    "Each period is set against the reference, allowing for chance and for how much its "
    "periods vary. A cumulative sum adds up the evidence, and an alarm takes at least three "
    "periods. Only settled periods are judged on outcomes. An error that the reference shares is "
    "no alarm."
)


class Monitor(Command):
    name = "monitor"
    help = """Watch a live model, with or without labels, and raise alarms.

Each run reads the whole history: the FILEs are its parts. A blank label is not known yet.

\b
Example:
  calibcli monitor log/ --time ts:day --reference-until 2024-03-31 --by site --require 'alarms < 1'
"""
    takes_time = True
    honours = ("by", "count", "weight", "cluster", "stratum")
    topics = ("monitor",)
    summary = ("alarms", "unsettled_periods")
    panels = ("signals",)
    csv_table = "periods"
    # The alarms are its message.
    folds_findings = False

    @cached_property
    def options(self) -> Sequence[Option]:  # type: ignore[override]
        from calibcli.metrics.thresholds import THRESHOLD

        return REFERENCE_UNTIL, LABEL_DELAY, THRESHOLD, GROUP_THRESHOLDS

    def check_usage(self, job: Job) -> None:
        demand(
            job.is_set("time") and job.is_set("reference_until"),
            f"monitor needs {arg.time}, as in ts:day, and {arg.reference_until}",
        )
        from calibcli.metrics.thresholds import target_of

        target = target_of(job.settings["threshold"])
        demand(
            target is None or target.share <= 1,
            "A target is met on the whole reference, so give it as a share, as in top=1%",
        )

    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        from calibcli.commands.monitor.results import monitor

        return monitor(models[0], job)

    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        from calibcli.commands.monitor.tables import period_grids

        return [grid for result in run.overall for grid in period_grids(result, run, full=full)]

    def methods(self, run: Run) -> list[str]:
        return [_METHOD]

    def own_panels(self, run: Run) -> Mapping[str, Callable[[], list[Panel]]]:
        from calibcli.commands.monitor.figure import signals

        return {"signals": partial(signals, run)}
