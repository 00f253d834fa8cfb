"""The commands that measure each model and its groups. They differ only in what they show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from calibcli.base.errors import demand
from calibcli.base.spelling import arg
from calibcli.options.option import Option
from calibcli.options.settings import (
    AGAINST,
    BOOTSTRAP,
    HORIZONS,
    META,
    SEED,
)
from calibcli.outputs.views.columns import DECISIONS, RATES_BY_GROUP
from calibcli.run.command import ANSWER_PANELS, COLUMNS_OF_A_STUDY, Command

if TYPE_CHECKING:
    from calibcli.outputs.views.document import Grid, Heading
    from calibcli.run.job import Job
    from calibcli.run.results import Result, Run
    from calibcli.stats.cases import BinaryCases


USUAL_OPTIONS = (BOOTSTRAP, SEED, HORIZONS)
WITH_CLASSES = {"classes": "has_answers"}
DISCRIMINATION = (
    *("n", "positives", "auc", "auc_ci", "harrell_c"),
    *("average_precision", "ks", "pauc_mcclish"),
)
CALIBRATION = ("oe_ratio", "cal_intercept", "cal_slope", "brier", "log_loss", "ece")
_RATES = (
    "flagged",
    "sensitivity",
    "sensitivity_ci",
    "specificity",
    "specificity_ci",
    "ppv",
    "cost",
)
_AT_A_GLANCE = ("n", "positives", "auc", "auc_ci", "oe_ratio", "oe_ratio_ci", "cal_slope", "brier")


class Measuring(Command):
    """Gives the metrics of its topics, on all rows and for each group of --by."""

    options: Sequence[Option] = USUAL_OPTIONS
    honours = COLUMNS_OF_A_STUDY
    needs_rows = False

    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        from calibcli.run.pipeline import by_group

        return by_group(models, job, classes)

    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        from calibcli.outputs.views.measured import measured_tables

        return measured_tables(run, full=full)

    def main_table(self, run: Run) -> Grid | None:
        from calibcli.outputs.views.main_table import main_table

        return main_table(run)

    def methods(self, run: Run) -> list[str]:
        from calibcli.outputs.views.methods import method_paragraphs

        return method_paragraphs(run.job, run.sole_metric)


class Report(Measuring):
    name = "report"
    help = """Give every metric, and a diagnosis in plain words.

One model gets a summary; many get a row each. FILE may be a folder, or - for stdin.

\b
Examples:
  calibcli report preds.csv --by site -o report.html
  calibcli report nightly/ --format csv > scores.csv
"""
    topics = ("auc", "hl", "reliability", "confusion")
    gives_c_without_horizon = True
    optional_topics = WITH_CLASSES
    summary = (
        *("auc", "average_precision", "pauc_mcclish", "oe_ratio", "cal_intercept", "cal_slope"),
        *("brier", "ici", "ece", "hl_c_p_external", "sensitivity", "specificity"),
        *("ppv", "cost", "net_benefit", "net_benefit_all"),
    )
    side_by_side = {"": _AT_A_GLANCE}
    by_threshold = {"Decisions": _RATES}
    side_by_side_suffices = True
    options = (META, AGAINST, *USUAL_OPTIONS)
    findings = ("classes", "ranking", "calibration", "decision", "gaps")
    panels = ("roc", "pr", *ANSWER_PANELS, "calibration", "decision", "forest", "trend")
    other_panels = ("threshold", "hl")
    forests = ("auc", "oe_ratio", "cal_slope")
    key_numbers = ("auc", "oe_ratio", "cal_slope", "brier")


class Auc(Measuring):
    name = "auc"
    help = """Measure how well the scores rank events above non-events.

\b
Examples:
  calibcli auc preds.csv
  calibcli auc preds.csv --require 'auc >= 0.8' --unsure fail
"""
    topics = ("auc",)
    gives_c_without_horizon = True
    optional_topics = WITH_CLASSES
    side_by_side = {"Discrimination": DISCRIMINATION}
    side_by_side_suffices = True
    options = (META, AGAINST, *USUAL_OPTIONS)
    findings = ("ranking", "gaps")
    panels = ("roc", "pr", "forest", "trend")
    forests = ("auc",)
    key_numbers = ("auc", "average_precision")
    terminal_panel = "roc"


class HosmerLemeshow(Measuring):
    name = "hl"
    help = """Test calibration with the Hosmer-Lemeshow C and H tests.

\b
Example:
  calibcli hl preds.csv --alpha 0.1
"""
    topics = ("hl",)
    needs_probabilities = True
    side_by_side = {
        "Hosmer-Lemeshow tests (p on G degrees of freedom)": (
            *("n", "hl_c_stat", "hl_c_groups", "hl_c_p_external"),
            *("hl_h_stat", "hl_h_groups", "hl_h_p_external"),
        )
    }
    findings = ("hosmer_lemeshow",)
    panels = ("hl", "forest", "trend")
    forests = ("hl_c_effect_external", "hl_h_effect_external")
    key_numbers = (
        "hl_c_p_external",
        "hl_c_effect_external",
        "hl_h_p_external",
        "hl_h_effect_external",
    )

    def check_usage(self, job: Job) -> None:
        refuse_imputations(job, "Tests of fit")


class Reliability(Measuring):
    name = "reliability"
    help = """Show whether events happen as often as the scores say.

\b
Example:
  calibcli reliability preds.csv --binning quantile --plot diagram.svg
"""
    topics = ("reliability",)
    optional_topics = WITH_CLASSES
    needs_probabilities = True
    side_by_side = {"Calibration": ("n", *CALIBRATION)}
    options = (META, AGAINST, *USUAL_OPTIONS)
    findings = ("calibration", "gaps")
    panels = ("calibration", "forest", "trend")
    forests = ("oe_ratio", "cal_slope")
    key_numbers = ("oe_ratio", "cal_intercept", "cal_slope", "brier")
    terminal_panel = "calibration"


class Confusion(Measuring):
    name = "confusion"
    help = """Count the right and wrong calls at a threshold.

\b
Example:
  calibcli confusion preds.csv --threshold youden
"""
    topics = ("confusion",)
    optional_topics = WITH_CLASSES
    side_by_side = {"Decisions": ("n", "positives", *DECISIONS)}
    options = (AGAINST, *USUAL_OPTIONS)
    findings = ("decision", "gaps")
    panels = ("threshold", "decision", "forest", "trend")
    forests = RATES_BY_GROUP
    key_numbers = ("threshold", "sensitivity", "specificity", "ppv")


def refuse_imputations(job: Job, what: str) -> None:
    demand(
        not job.is_set("imputation"),
        f"{what} do not pool over {arg.imputation}. Use `report`, or choose one data set with "
        f"{arg.where}",
    )
