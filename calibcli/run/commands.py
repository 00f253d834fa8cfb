"""Each evaluating command, declared once: what it measures, shows, draws and concludes."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from calibcli.options.option import Option
from calibcli.options.settings import (
    ALPHA,
    BASELINE,
    BOOTSTRAP,
    HORIZONS,
    META,
    NAME,
    SEED,
    UNPAIRED,
)

_CLASSES = {"classes": "takes_any_labels"}
_USUAL = (ALPHA, BOOTSTRAP, SEED, HORIZONS, NAME)

# For each kind of finding, the metrics that it rests on.
_EVIDENCE = {
    "classes": ("multi_accuracy", "multi_log_loss"),
    "ranking": ("auc",),
    "hosmer_lemeshow": ("hl_c_p_external", "hl_h_p_external"),
    "calibration": ("oe_ratio", "cal_intercept", "cal_slope", "brier", "hl_c_p_external"),
    "decision": ("threshold", "ppv", "npv", "net_benefit", "net_benefit_all"),
    "comparison": (
        *("multi_accuracy_diff", "multi_log_loss_diff", "auc_diff", "brier_diff", "log_loss_diff"),
        *("sensitivity_diff", "specificity_diff", "net_benefit_diff"),
    ),
}
_RATES_SAID = ("flagged", "sensitivity", "specificity")


class Command(Struct, frozen=True, kw_only=True, eq=False):
    name: str
    help: str
    # The families of metrics, by topic. Their options become its flags.
    topics: Sequence[str]
    # Topics that it has only when the option beside them is given.
    optional_topics: Mapping[str, str] = {}
    # Whether the first model is a baseline for the others.
    compares: bool = False
    # Whether --by names columns in which to search for weak segments, and not groups to report.
    searches: bool = False
    # Whether it has nothing to say about scores that are not probabilities.
    needs_scale: bool = False
    # The few metrics that stand for one model. Without them, every topic is shown in full.
    summary: Sequence[str] = ()
    # By title, the tables with a row for each result. NAME_ci is the interval of NAME.
    side_by_side: Mapping[str, Sequence[str]] = {}
    # More of them, if --threshold is given.
    by_threshold: Mapping[str, Sequence[str]] = {}
    # Whether those tables say all that the details of each model would.
    side_by_side_suffices: bool = False
    findings: Sequence[str] = ()
    # The panels of its figure, as far as they suit the data, and those that only --panel gives.
    panels: Sequence[str] = ()
    other_panels: Sequence[str] = ()
    # The metrics of its forest plot and its trend.
    forests: Sequence[str] = ()
    # What its page opens with.
    key_numbers: Sequence[str] = ()
    terminal_panel: str | None = None
    # Its options besides those of its topics.
    options: Sequence[Option] = _USUAL
    # The table whose rows CSV gives, in place of a row for each result.
    main_table: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """It reaches a worker by name, as its options hold closures."""
        return _named, (self.name,)

    @property
    def all_panels(self) -> list[str]:
        return [*self.panels, *self.other_panels]

    def evidence(self, *, at_threshold: bool) -> list[str]:
        names = [name for finding in self.findings for name in _EVIDENCE[finding]]
        is_asked = at_threshold or self.findings == ("decision",)
        return [*names, *_RATES_SAID] if is_asked and "decision" in self.findings else names


def _named(name: str) -> Command:
    return COMMANDS[name]


ANSWER_PANELS = ("confidence", "answered", "confusion")
_DISCRIMINATION = (
    "n",
    "positives",
    "auc",
    "auc_ci",
    "harrell_c",
    "average_precision",
    "ks",
    "pauc_mcclish",
)
_CALIBRATION = ("oe_ratio", "cal_intercept", "cal_slope", "brier", "log_loss", "ece")
DECISIONS = (
    *("threshold", "flagged", "sensitivity", "sensitivity_ci", "specificity", "ppv", "npv"),
    *("net_benefit", "net_benefit_all"),
)
_RATES = ("flagged", "sensitivity", "sensitivity_ci", "specificity", "specificity_ci", "ppv")
_AT_A_GLANCE = ("n", "positives", "auc", "auc_ci", "oe_ratio", "oe_ratio_ci", "cal_slope", "brier")

REPORT = Command(
    name="report",
    help="""Give every metric, and a diagnosis in plain words.

One model gets a summary; many get a row each. FILE may be a folder, or - for stdin.

\b
Examples:
  calibcli report preds.csv --by site -o report.html
  calibcli report nightly/ --format csv > scores.csv
""",
    topics=("auc", "hl", "reliability", "confusion"),
    optional_topics=_CLASSES,
    summary=(
        *("auc", "average_precision", "pauc_mcclish", "oe_ratio", "cal_intercept", "cal_slope"),
        *("brier", "ici", "ece", "hl_c_p_external", "sensitivity", "specificity"),
        *("ppv", "net_benefit", "net_benefit_all"),
    ),
    side_by_side={"": _AT_A_GLANCE},
    by_threshold={"Decisions": _RATES},
    side_by_side_suffices=True,
    options=(META, *_USUAL),
    findings=("classes", "ranking", "calibration", "decision"),
    panels=("roc", "pr", *ANSWER_PANELS, "calibration", "decision", "forest", "trend"),
    other_panels=("hl",),
    forests=("auc", "oe_ratio", "cal_slope"),
    key_numbers=("auc", "oe_ratio", "cal_slope", "brier"),
)
AUC = Command(
    name="auc",
    help="""Measure how well the scores rank events above non-events.

\b
Examples:
  calibcli auc preds.csv
  calibcli auc preds.csv --require 'auc >= 0.8' --unsure fail
""",
    topics=("auc",),
    optional_topics=_CLASSES,
    side_by_side={"Discrimination": _DISCRIMINATION},
    side_by_side_suffices=True,
    options=(META, *_USUAL),
    findings=("ranking",),
    panels=("roc", "pr", "forest", "trend"),
    forests=("auc",),
    key_numbers=("auc", "average_precision"),
    terminal_panel="roc",
)
HL = Command(
    name="hl",
    help="""Test calibration with the Hosmer-Lemeshow C and H tests.

\b
Example:
  calibcli hl preds.csv --alpha 0.1
""",
    topics=("hl",),
    needs_scale=True,
    side_by_side={
        "Hosmer-Lemeshow tests (p on G degrees of freedom)": (
            *("n", "hl_c_stat", "hl_c_groups", "hl_c_p_external"),
            *("hl_h_stat", "hl_h_groups", "hl_h_p_external"),
        )
    },
    findings=("hosmer_lemeshow",),
    panels=("hl", "forest", "trend"),
    forests=("hl_c_effect_external", "hl_h_effect_external"),
    key_numbers=(
        "hl_c_p_external",
        "hl_c_effect_external",
        "hl_h_p_external",
        "hl_h_effect_external",
    ),
)
RELIABILITY = Command(
    name="reliability",
    help="""Show whether events happen as often as the scores say.

\b
Example:
  calibcli reliability preds.csv --binning quantile --plot diagram.svg
""",
    topics=("reliability",),
    optional_topics=_CLASSES,
    needs_scale=True,
    side_by_side={"Calibration": ("n", *_CALIBRATION)},
    options=(META, *_USUAL),
    findings=("calibration",),
    panels=("calibration", "forest", "trend"),
    forests=("oe_ratio", "cal_slope"),
    key_numbers=("oe_ratio", "cal_intercept", "cal_slope", "brier"),
    terminal_panel="calibration",
)
CONFUSION = Command(
    name="confusion",
    help="""Count the right and wrong calls at a threshold.

\b
Example:
  calibcli confusion preds.csv --threshold youden
""",
    topics=("confusion",),
    optional_topics=_CLASSES,
    side_by_side={"Decisions": ("n", "positives", *DECISIONS)},
    findings=("decision",),
    panels=("decision", "forest", "trend"),
    forests=("sensitivity", "specificity"),
    key_numbers=("threshold", "sensitivity", "specificity", "ppv"),
)
COMPARE = Command(
    name="compare",
    help="""Compare models on the same cases, joined by id.

A difference is candidate minus baseline. Several --score columns of one file are models too.

\b
Examples:
  calibcli compare prod.csv candidate.csv
  calibcli compare prod.csv candidate.csv --require 'auc_diff >= -0.01'
""",
    topics=("auc", "hl", "reliability"),
    optional_topics={"confusion": "threshold", **_CLASSES},
    compares=True,
    summary=(
        *("auc_diff", "average_precision_diff", "brier_diff", "log_loss_diff", "ece_diff"),
        *("sensitivity_diff", "specificity_diff", "ppv_diff", "net_benefit_diff"),
    ),
    side_by_side={
        "Discrimination": _DISCRIMINATION,
        "Calibration": (*_CALIBRATION, "hl_c_p_external"),
    },
    by_threshold={"Decisions": DECISIONS},
    side_by_side_suffices=True,
    options=(UNPAIRED, BASELINE, META, *_USUAL),
    findings=("comparison", "calibration", "decision"),
    panels=("roc", "pr", *ANSWER_PANELS, "calibration", "decision", "forest", "trend"),
    other_panels=("hl",),
    forests=("auc_diff", "brier_diff"),
    key_numbers=("auc", "brier", "auc_diff", "brier_diff"),
)
SCAN = Command(
    name="scan",
    help="""Find where, and since when, the risks are further off.

A segment is a value of one --by column or of two. Periods and bands give "from here on" and
"up to here". It tests calibration, not ranking. Rules apply to the overall result.

\b
Examples:
  calibcli scan preds.csv --by ts:day --by site --by age:q4
  calibcli scan lake/ --pool --by ts:day --cluster user -o scan.html
""",
    topics=(*REPORT.topics, "scan"),
    searches=True,
    needs_scale=True,
    summary=("segments_found",),
    side_by_side={"": ("n", "positives", "auc", "oe_ratio", "cal_slope", "segment_p")},
    side_by_side_suffices=True,
    findings=("ranking", "calibration"),
    panels=("calibration", "forest", "trend"),
    other_panels=("roc", "pr", "decision", "hl"),
    forests=("oe_ratio", "cal_slope", "auc"),
    key_numbers=("segments_found", "auc", "oe_ratio", "cal_slope"),
)
MONITOR = Command(
    name="monitor",
    help="""Watch a live model, with or without labels, and raise alarms.

Each run reads the whole history: the FILEs are its parts. A blank label is not known yet.

\b
Example:
  calibcli monitor log/ --time ts:day --reference-until 2024-03-31 --by site --require 'alarms < 1'
""",
    topics=("monitor",),
    summary=("alarms", "unsettled_periods"),
    panels=("signals",),
    options=(ALPHA, NAME),
    main_table="periods",
)
PLAN = Command(
    name="plan",
    help="""Say how many rows a validation needs.

Give the expected prevalence and AUC, or the predictions of a pilot under any study design.

\b
Examples:
  calibcli plan --prevalence 0.2 --auc 0.75
  calibcli plan pilot.csv --cluster site --width brier=0.02
""",
    topics=("plan",),
    options=(ALPHA, HORIZONS),
)

COMMANDS = {
    command.name: command
    for command in (REPORT, AUC, HL, RELIABILITY, CONFUSION, COMPARE, SCAN, MONITOR, PLAN)
}
