"""Unrounded values for scripts and spreadsheets: CSV, and the lines of --get."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from calibcli.base.text import printable
from calibcli.metrics.catalog import OWNER
from calibcli.run.job import Job
from calibcli.run.results import Failure, Result, Run, under_test
from calibcli.stats.measurement import table_rows

_FIRST_RELEASE = """
    n positives negatives prevalence n_dropped auc auc_se auc_ci_low auc_ci_high pairs_concordant
    pairs_discordant pairs_tied somers_d ks average_precision average_precision_ci_low
    average_precision_ci_high pauc_raw pauc_raw_ci_low pauc_raw_ci_high pauc_mcclish
    pauc_mcclish_ci_low pauc_mcclish_ci_high hl_c_stat hl_c_groups hl_c_df hl_c_p hl_c_critical
    hl_c_df_external hl_c_p_external hl_c_effect hl_c_effect_ci_low hl_c_effect_ci_high hl_c_p_large
    hl_h_stat hl_h_groups hl_h_df hl_h_p hl_h_critical hl_h_df_external hl_h_p_external hl_h_effect
    hl_h_effect_ci_low hl_h_effect_ci_high hl_h_p_large oe_ratio oe_ratio_ci_low oe_ratio_ci_high
    cal_intercept cal_intercept_se cal_intercept_ci_low cal_intercept_ci_high cal_slope cal_slope_se
    cal_slope_ci_low cal_slope_ci_high cal_n_used brier brier_se brier_ci_low brier_ci_high log_loss
    log_loss_ci_low log_loss_ci_high ece ece_noise mce ici e90 spiegelhalter_z spiegelhalter_p
    corp_mcb corp_dsc corp_unc threshold tp fp fn tn sensitivity sensitivity_ci_low
    sensitivity_ci_high specificity specificity_ci_low specificity_ci_high ppv ppv_ci_low
    ppv_ci_high npv npv_ci_low npv_ci_high accuracy accuracy_ci_low accuracy_ci_high f1 f1_ci_low
    f1_ci_high mcc mcc_ci_low mcc_ci_high net_benefit net_benefit_ci_low net_benefit_ci_high
    auc_diff auc_diff_se auc_diff_ci_low auc_diff_ci_high auc_diff_p auc_diff_p_holm brier_diff
    brier_diff_se brier_diff_ci_low brier_diff_ci_high brier_diff_p brier_diff_p_holm log_loss_diff
    log_loss_diff_se log_loss_diff_ci_low log_loss_diff_ci_high log_loss_diff_p log_loss_diff_p_holm
    average_precision_diff average_precision_diff_ci_low average_precision_diff_ci_high ece_diff
""".split()  # noqa: SIM905
# Each is followed by those of its companions that the first did not give for the same command.
_SECOND_RELEASE = """
    share_dropped clusters n_censored somers_d average_precision pauc_raw pauc_mcclish
    hl_c_effect_external hl_c_p_large_external hl_h_effect_external hl_h_p_large_external oe_ratio
    brier_skill log_loss threshold tp fp fn tn sensitivity specificity ppv npv accuracy f1 mcc
    flagged lift net_benefit net_benefit_all segments_found segment_p somers_d_diff
    average_precision_diff pauc_raw_diff pauc_mcclish_diff brier_skill_diff sensitivity_diff
    specificity_diff ppv_diff npv_diff accuracy_diff f1_diff mcc_diff lift_diff net_benefit_diff
""".split()  # noqa: SIM905
KEY_COLUMNS = ("model", "source", "baseline", "by", "group")
_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"-|[+-]?\d+(\.\d+)?")


def value_columns(run: Run) -> list[str]:
    """What follows the key columns: the released ones in their order, then any others."""
    if table := run.job.command.csv_table:
        held = (name for result in run.results for name in result.measurement.tables[table])
        return [name for name in dict.fromkeys(held) if name not in KEY_COLUMNS]
    first = [name for name in _FIRST_RELEASE if _was_given(name, run.job)]
    second = [name for metric in _SECOND_RELEASE for name in OWNER[metric].names]
    given = [*(["class"] if run.has_classes else []), *run.job.names()]
    given += ["horizon"] if run.has_several_horizons else []
    order = dict.fromkeys([*first, *second, "class", *given])
    return [name for name in order if name in given]


def rows_of(entry: Result | Failure, run: Run) -> list[dict[str, Any]]:
    keys = {column: getattr(entry, column, None) for column in KEY_COLUMNS}
    if isinstance(entry, Failure):
        return [keys | {"error": str(entry.error)}]
    if table := run.job.command.csv_table:
        return [keys | row for row in table_rows(entry.measurement.tables[table])]
    question = {"class": entry.question.outcome_class, "horizon": entry.question.horizon}
    return [{**keys, **entry.metrics, **question}]


def _was_given(name: str, job: Job) -> bool:
    """Whether the first release gave this column for the same command and options."""
    metric = OWNER[name]
    if metric.topic in job.command.optional_topics:
        return False
    return name == metric.name or metric.interval != "bootstrap" or bool(job.settings.bootstrap)


def render(run: Run) -> str:
    names, text = [*KEY_COLUMNS, "error", *value_columns(run)], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for row in (row for entry in run.entries for row in rows_of(entry, run)):
        cells = map(row.get, names)
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula.

    >>> _inert("=1+1"), _inert("-1")
    ("'=1+1", '-1')
    """
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def render_values(run: Run, names: Sequence[str]) -> str:
    results = under_test(run.results, run.job)
    rows = (
        [result.metrics[name] for name in names]
        for result in results
        if result.metrics.keys() >= set(names)
    )
    return "".join("\t".join("null" if v is None else str(v) for v in row) + "\n" for row in rows)
