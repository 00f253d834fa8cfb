"""Every code that a note can have, and what it puts in doubt.

A code is a doubt if what it reports could be why a bad model looks good. Any other is a remark.
docs/gating.md lists the doubts for users, and `run/support.py` applies them.
"""

from typing import Literal, NamedTuple


class Doubt(NamedTuple):
    """What a note puts in doubt. A doubt on the values is one on their intervals too."""

    on: Literal["values", "intervals"]
    # Says so to people.
    claim: str
    # The names, families or topics of the metrics that it bears on. With none, it bears on all.
    only: tuple[str, ...] = ()
    # It is no doubt where a rule puts an upper bound on one of these metrics, and holds.
    unless_bounded: tuple[str, ...] = ()
    # The metrics that noticing it takes. They are computed for any rule that it bears on.
    needs: tuple[str, ...] = ()
    # The code of the finding that reports it, if that is not its own.
    finding: str | None = None


# In `only`, for every difference between two models.
DIFFERENCES = "differences"
# Of the rows. A smaller share is overlooked.
MUCH = 0.01
# An AUC that is surely below this is of no use.
HARDLY_RANKS = 0.6
# Metrics of one question of yes or no, and those of a model's answers that they are taken for.
NAMESAKES = {
    "accuracy": "multi_accuracy",
    "log_loss": "multi_log_loss",
    "f1": "macro_f1",
    "sensitivity": "macro_recall",
}

_EVERY_VALUE = Doubt("values", "Every value is in doubt")
_DIFFERENCES = Doubt("values", "The differences are in doubt", only=(DIFFERENCES,))
_OF_THE_BASELINE = _DIFFERENCES._replace(
    needs=("auc", "cal_slope", "sensitivity", "fpr", "macro_auc", "macro_recall")
)
_BY_THE_EVENT_RATE = (
    *("brier", "brier_skill", "log_loss", "ece", "average_precision"),
    *("accuracy", "ppv", "npv", "f1", "mcc", "lift", "cost", "net_benefit"),
    *("multi_accuracy", "macro_f1", "multi_log_loss", "multi_brier"),
)
_SEARCH = Doubt("values", "There may be more weak segments", only=("scan",))

DOUBTS = {
    # Rows that should have been judged were not.
    "scores_missing": Doubt(
        "values", "Scores are missing", unless_bounded=("share_dropped", "n_dropped")
    ),
    "rows_incomplete": Doubt(
        "values", "Many rows were left out", unless_bounded=("share_dropped", "n_dropped")
    ),
    "gaps_passed_over": _EVERY_VALUE,
    "outcome_lost": _EVERY_VALUE,
    "class_unjudged": Doubt(
        "values",
        "The macro means are in doubt",
        only=("macro_recall", "macro_f1", "macro_auc"),
        needs=("macro_recall",),
    ),
    "no_other_outcome": Doubt("values", "Precision is in doubt", only=("ppv", "npv", "f1")),
    "outcome_absent": Doubt(
        "values",
        "An outcome is absent",
        only=(*_BY_THE_EVENT_RATE, "tp", "fp", "tn", "fn", "auc", "hl", "reliability", "classes"),
    ),
    "group_of_one_class": _EVERY_VALUE,
    "one_class_left": _EVERY_VALUE,
    "groups_blank": _EVERY_VALUE,
    "group_missing": _EVERY_VALUE,
    "not_read": _EVERY_VALUE,
    "value_not_found": _EVERY_VALUE,
    "value_respelt": _EVERY_VALUE,
    "certain_errors_left_out": Doubt(
        "values", "Intercept and slope are in doubt", only=("logistic_calibration",)
    ),
    "groups_not_searched": _SEARCH,
    "more_segments": _SEARCH,
    "weak_ranking_unplaced": _SEARCH,
    # The data may not be those that the user meant.
    "doubtful_label": _EVERY_VALUE,
    "twin_column": _EVERY_VALUE,
    "training_rows": _EVERY_VALUE,
    "models_pooled": _EVERY_VALUE,
    "counts_unused": _EVERY_VALUE,
    "rows_copied": _EVERY_VALUE,
    "doubtful_weights": Doubt(
        "values",
        "Values that depend on the event rate are in doubt",
        only=(*_BY_THE_EVENT_RATE, "fp", "tn", "flagged", "hl", "reliability"),
    ),
    "doubtful_scale": Doubt(
        "values",
        "All but the ranking is in doubt",
        only=("hl", "reliability", "confusion", "classes", "scan", "monitor", "plan"),
    ),
    "classes_do_not_sum": Doubt(
        "values", "The model's log loss and Brier score are in doubt", only=("losses_of_classes",)
    ),
    "doubtful_threshold": Doubt(
        "values", "The threshold is in doubt", only=("confusion",), needs=("flagged",)
    ),
    "ties_at_target": Doubt("values", "Precision is in doubt", only=("ppv", "lift")),
    "outcome_reversed": Doubt(
        "values",
        "The outcome may be reversed",
        only=("confusion", "hl", "reliability", "average_precision", "ks", "multi_accuracy"),
        needs=("auc", "sensitivity", "fpr"),
    ),
    "baseline_reversed": _OF_THE_BASELINE,
    "baseline_at_chance": _OF_THE_BASELINE,
    "scores_filled": _DIFFERENCES,
    "event_rates_differ": Doubt(
        "values",
        "Differences that depend on the event rate are in doubt",
        only=tuple(f"{name}_diff" for name in _BY_THE_EVENT_RATE),
        needs=("multi_accuracy",),
    ),
    "score_is_a_code": _EVERY_VALUE,
    "scales_differ": _EVERY_VALUE,
    "time_is_a_code": _EVERY_VALUE,
    "design_is_a_code": _EVERY_VALUE,
    "imputations_differ": _EVERY_VALUE,
    "rule_reversed": Doubt("values", "A rule points the wrong way"),
    "rule_met_by_design": Doubt(
        "values", "A rule cannot fail", only=("confusion", "calls_of_classes", "top_k_accuracy")
    ),
    "doubtful_metric": Doubt(
        "values",
        "A rule may be on the wrong metric",
        only=tuple(NAMESAKES),
        needs=tuple(name + ending for name in NAMESAKES.values() for ending in ("", "_diff")),
    ),
    "margin_too_wide": Doubt("values", "A rule cannot fail", only=(DIFFERENCES,)),
    "doubtful_alpha": Doubt("intervals", "Every interval is in doubt"),
    "competing_absent": _EVERY_VALUE,
    "ids_differ": _EVERY_VALUE,
    "other_sheets": _EVERY_VALUE,
    "stored_other_label": _EVERY_VALUE,
    "stored_other_rows": _EVERY_VALUE,
    "stored_other_scores": _EVERY_VALUE,
    # What a monitor could not see.
    "log_stopped": Doubt("values", "The log has stopped", only=("monitor",)),
    "rows_undated": Doubt("values", "Many rows have no usable date", only=("monitor",)),
    "labels_overdue": Doubt(
        "values", "Labels are overdue", only=("alarms",), unless_bounded=("unsettled_periods",)
    ),
    "signals_not_watched": Doubt("values", "Some signals are not watched", only=("alarms",)),
    "reference_at_chance": Doubt("values", "The reference does not rank", only=("alarms",)),
    "fault_in_reference": Doubt("values", "The reference may hide a fault", only=("alarms",)),
    "groups_not_watched": Doubt("values", "A large group is not watched", only=("alarms",)),
    # A method's assumption does not hold.
    "censoring_depends_on_risk": Doubt(
        "values", "Calibration is in doubt", only=("reliability",), needs=("oe_ratio",)
    ),
    "repeated_ids": Doubt(
        "intervals", "Every interval is in doubt", finding="assumes_independence"
    ),
    "threshold_from_data": Doubt(
        "intervals", "The intervals at the threshold are in doubt", only=("confusion",)
    ),
    "zero_width_interval": Doubt(
        "intervals", "The interval of AUC is in doubt", only=("concordance",)
    ),
}

# fmt: off
REMARKS = {
    # How the input was read, where the reading is sure or cannot flatter a model.
    "ambiguous_number", "doubtful_cluster", "doubtful_imputation", "doubtful_stratum",
    "fewer_bands", "guessed_columns", "ids_respelt", "missing_code", "mixed_offsets", "no_zone",
    "not_classes", "parts_skipped", "repeated_option", "rounding_overshoot", "similar_groups",
    "similar_values", "softmax_columns", "totals_row", "uneven_vectors",
    # Rows that were left out as the user asked. For want of a score, they are also a doubt.
    "excluded_value_not_found", "ids_left_out", "many_rows_left_out", "rows_left_out",
    "rows_not_chosen",
    # What describes the model or the sample, and shows in the metrics.
    "auc_below_half", "class_absent", "constant_scores", "exact_zero_or_one", "hard_predictions",
    "infinite_statistic", "log_loss_bounded", "logit_rows_left_out", "low_confidence",
    "never_below_half", "never_predicted", "same_grades",
    "risk_ignores_competing", "target_not_met",
    "tied_classes",
    # Why something is undefined. A rule on it fails as it is.
    "baseline_undefined", "empty_margin", "horizon_past_follow_up", "needs_class_scores",
    "needs_independent_rows", "net_benefit_undefined", "no_calibration_curve",
    "no_comparable_pairs", "no_confidence", "no_horizon", "no_median",
    "no_convergence", "no_rows",
    "no_segment_tested", "no_size", "no_threshold",
    "not_pooled", "not_probabilities", "oe_no_interval", "oe_undefined",
    "one_class", "single_cluster", "single_row", "spiegelhalter_undefined",
    "stored_lacks_metrics", "thresholds_differ", "too_few_for_interval", "too_few_groups",
    "uno_undefined",
    # How a method was applied.
    "empty_groups", "groups_overlap", "imputed", "lone_unit_in_stratum", "merged_groups",
    "resamples_left_out", "segments_overlap", "several_thresholds", "small_expected",
    "small_pilot", "stored_other_alpha", "weighted",
    # Of a monitor.
    "groups_partly_watched", "no_labels", "odd_periods", "short_reference", "stray_rows",
    "stray_scores",
    # Of `recalibrate`, which has no gate.
    "fitted_on_same_rows", "map_of_confidences", "new_columns", "new_scale", "ranking_reversed",
    "kept_as_text", "mixed_types", "rescaled_to_one", "rows_not_fitted", "rows_of_zeros",
    "cross_fitted_ranking", "folds_disagree", "saved_threshold", "scale_from_map", "some_labels",
}
# fmt: on


def is_much_of_an_outcome(rows: float, of: float) -> bool:
    """Whether they are too many of one outcome to overlook, however rare it is: over a tenth."""
    return rows >= 3 and rows > 0.1 * of


def is_much(rows: float, of: float) -> bool:
    """Whether so many rows are too many to overlook: over 1%, and at least 3."""
    return rows >= 3 and rows > MUCH * of
