"""What `compare` takes, checks and shows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from calibcli.base.errors import UsageError, demand
from calibcli.base.spelling import arg
from calibcli.base.text import listed
from calibcli.commands.measuring import (
    CALIBRATION,
    DISCRIMINATION,
    USUAL_OPTIONS,
    WITH_CLASSES,
    Measuring,
)
from calibcli.options.settings import (
    BASELINE,
    META,
    UNPAIRED,
)
from calibcli.outputs.views.columns import DECISIONS
from calibcli.run.command import ANSWER_PANELS

if TYPE_CHECKING:
    from calibcli.inputs.sources import Source
    from calibcli.run.job import Job
    from calibcli.run.results import Run
    from calibcli.run.stored.result import StoredModel
    from calibcli.stats.cases import Cases


class Compare(Measuring):
    name = "compare"
    help = """Compare models on the same cases, joined by id.

A difference is candidate minus baseline. Several --score columns of one file are models too.

\b
Examples:
  calibcli compare prod.csv candidate.csv
  calibcli compare prod.csv candidate.csv --require 'auc_diff >= -0.01'
"""
    files = "BASELINE CANDIDATE..."
    topics = ("auc", "hl", "reliability")
    optional_topics = {"confusion": "threshold", **WITH_CLASSES}
    compares = True
    gives_c_without_horizon = True
    summary = (
        *("auc_diff", "average_precision_diff", "brier_diff", "log_loss_diff", "ece_diff"),
        *("sensitivity_diff", "specificity_diff", "ppv_diff", "cost_diff", "net_benefit_diff"),
    )
    side_by_side = {
        "Discrimination": DISCRIMINATION,
        "Calibration": (*CALIBRATION, "hl_c_p_external"),
    }
    by_threshold = {"Decisions": DECISIONS}
    side_by_side_suffices = True
    options = (UNPAIRED, BASELINE, META, *USUAL_OPTIONS)
    findings = ("comparison", "calibration", "decision")
    panels = ("roc", "pr", *ANSWER_PANELS, "calibration", "decision", "forest", "trend")
    other_panels = ("threshold", "hl")
    forests = ("auc_diff", "brier_diff")
    key_numbers = ("auc", "brier", "auc_diff", "brier_diff")

    def check_usage(self, job: Job) -> None:
        demand(not job.read_options.labels, f"compare needs the same {arg.label} for every model")

    def check_sources(self, job: Job, paths: Sequence[str], sources: Sequence[Source]) -> None:
        models = len(sources) * len(job.read_options.models)
        demand(
            models > 1 or not sources[0].files or bool(sources[0].fault),
            f"{job.command.name} needs two models: give two files, {arg.score} twice, or a "
            f"{arg.model} with two values",
        )
        if job.gate.rules and not job.settings.baseline and not job.read_options.model:
            _refuse_a_baseline_by_chance(paths[0], sources)

    def on_files(self, job: Job, sources: Sequence[Source]) -> Run:
        from calibcli.commands.compare.results import compared_files

        return compared_files(job, sources)

    def in_memory(
        self, job: Job, models: Sequence[Cases], stored: StoredModel | None = None
    ) -> Run:
        from calibcli.commands.compare.results import compared_models

        return compared_models(job, models, stored)

    def methods(self, run: Run) -> list[str]:
        pairing = (
            "unpaired, so the variances add" if run.job.settings.unpaired else "paired row by row"
        )
        differences = f"A difference is candidate minus baseline, {pairing}."
        if len({result.model for result in run.results}) > 2:
            differences += " The conclusions use Holm's correction over the candidates."
        return [*super().methods(run), differences]


def _refuse_a_baseline_by_chance(first: str, sources: Sequence[Source]) -> None:
    """A folder's files come in the order of their names, which does not say which is in use."""
    names = [source.name for source in sources if Path(source.path).is_relative_to(first)]
    if len(names) > 1 and Path(first).is_dir():
        raise UsageError(
            f"Under a gate, name the baseline among the files of {first}: add {arg.baseline} with "
            f"one of {listed(names, most=12)}."
        )
