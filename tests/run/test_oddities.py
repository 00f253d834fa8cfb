"""Accidents that leave a file readable and a rule met, and their harmless look-alikes."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import calibcli
from tests.helpers import run
from tests.run.test_doubts import FLOOR, NO_WORSE, blanked, cases, doubts, of_classes, save

__all__ = ["save"]
KEYS = ["id", "label"]
BOUND = ["--require", "share_dropped < 0.05"]


def test_no_bound_answers_for_rows_that_where_passes_over(save):
    rows = cases()
    path = save(blanked(rows, rows["site"] == "d"))
    assert doubts("auc", path, "--where", "score >= 0", *FLOOR, *BOUND) == {"gaps_passed_over"}


def test_rows_without_an_id_in_either_file_are_lost(save):
    rows = cases().astype({"id": "Int64"})
    rows = blanked(rows, rows["site"] == "d", "id")
    args = "compare", save(rows, "old.csv"), save(rows), "--drop-missing", *NO_WORSE
    assert doubts(*args) == {"rows_incomplete"}


@pytest.mark.parametrize(
    ("site", "by"),
    [
        ("NA", "site"),
        ("Unknown", "site"),
        (0, "site"),
        ("\\N", "site"),
        ("-9", "site"),
        ("", "site:q4"),
        (0, "site:q4"),
        (-1, "site:50,65"),
        (-999, "site"),
        ("1970-01-01", "site:month"),
        ("9999-12-31", "site:month"),
        ("1969-12-31 19:00:00", "site:month"),
        ("1970-01-20", "site:week"),
        ("1899-12-30", "site:day"),
        ("", "site+sex"),
    ],
)
def test_a_lost_column_of_groups(site, by, save):
    rows = cases().assign(site=site, sex=np.tile(["f", "m"], 1000))
    assert doubts("auc", save(rows), "--by", by, "--missing", -9, *FLOOR) == {"groups_blank"}


@pytest.mark.parametrize(("kept", "found"), [(80, {"groups_blank"}), (500, set())])
def test_a_column_of_groups_that_is_nearly_lost(kept, found, save):
    rows = cases()
    path = save(blanked(rows, rows["id"] >= kept, "site"))
    assert doubts("auc", path, "--by", "site", "--min-per-class", 20, *FLOOR) == found


@pytest.mark.parametrize(
    ("metric", "found"),
    [
        ("macro_recall", {"class_unjudged"}),
        ("macro_f1", {"class_unjudged"}),
        ("multi_accuracy", set()),
    ],
)
def test_a_class_without_rows(metric, found, save):
    args = "--classes", "p_*", "--require", f"{metric} > 0.3"
    assert doubts("report", save(of_classes(60).query("label != 2")), *args) == found
    many = save(of_classes().query("label != 2"))
    assert doubts("report", many, *args) == found | {"outcome_absent"}


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        (["brier_diff >= -0.01"], {"rule_reversed"}),
        (["auc_ci_high < 0.99"], {"rule_reversed"}),
        (["auc_diff_p < 2"], {"rule_reversed"}),
        (["auc < 0.99", "auc_ci_low > 0.6"], set()),
        (["auc_se < 0.1", "oe_ratio < 2"], set()),
    ],
)
def test_a_rule_on_the_better_side_alone(rules, found, save):
    gate = [word for rule in rules for word in ("--require", rule)]
    assert doubts("compare", save(cases(), "old.csv"), save(cases()), *gate) == found


def test_a_level_given_as_alpha(save):
    args = "auc", save(cases()), *FLOOR, "--unsure", "fail", "--alpha"
    assert (doubts(*args, 0.95), doubts(*args, 0.2)) == ({"doubtful_alpha"}, set())


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        (lambda score: score.mask(score.index % 3 == 0, 0), {"scores_filled"}),
        (lambda score: score.mask(score.index % 3 == 0, -1), {"score_is_a_code"}),
        (lambda score: score.to_numpy()[::-1], {"baseline_at_chance"}),
        (lambda score: score.mask(score < 0.2, 0), set()),
        (lambda score: score.round(), set()),
        (lambda score: score.mask(score.index % 3 == 0, 0).clip(1e-7), {"scores_filled"}),
        (lambda score: score.clip(0.01, 0.99), set()),
        (
            lambda score: score.mask(score.index % 3 == 0, -1).mask(score.index < 3, -999),
            {"score_is_a_code"},
        ),
        (lambda score: 0.4, set()),
        (lambda score: 0.4 + score.index % 5 / 100, set()),
        (lambda score: score.mask(score.index % 3 == 0, 1), {"scores_filled"}),
    ],
)
def test_a_damaged_baseline(damage, found, save):
    rows = cases()
    old = save(rows.assign(score=damage(rows["score"])), "old.csv")
    assert doubts("compare", old, save(rows), *NO_WORSE) == found
    if found:
        run("auc", old, "-o", "old.json")
        assert doubts("compare", "old.json", "new.csv", *NO_WORSE) == found


def test_a_baseline_that_is_reversed_in_one_group(save):
    rows = cases()
    old = save(
        rows.assign(score=rows["score"].mask(rows["site"] == "d", 1 - rows["score"])), "old.csv"
    )
    assert doubts("compare", old, save(rows), "--by", "site", *NO_WORSE) == {"baseline_reversed"}


@pytest.mark.parametrize(
    ("gap", "options"),
    [
        (np.nan, ["--weight", "x", "--where", "x > 0"]),
        (-1, ["--weight", "x", "--where", "x > 0", "--missing", -1]),
        (np.nan, ["--cluster", "x", "--where", 'x != ""']),
    ],
)
def test_where_passes_over_gaps_in_a_column_in_use(gap, options, save):
    rows = cases()
    path = save(rows.assign(x=(rows["id"] % 400 + 400).mask(rows["site"] == "d", gap)))
    assert doubts("auc", path, *options, *FLOOR) == {"gaps_passed_over"}
    assert doubts("auc", path, *options[2:], *FLOOR) == set()


def test_where_passes_over_rows_that_a_failed_join_left_blank(save):
    rows = cases().assign(split="test")
    lost, args = rows["site"] == "d", ["--where", "split=test", *FLOOR]
    assert doubts("auc", save(blanked(rows, lost, "split")), *args) == set()
    path = save(blanked(blanked(rows, lost, "split"), lost))
    assert doubts("auc", path, *args) == {"gaps_passed_over"}
    labels = save(rows[["id", "label"]], "labels.csv")
    assert doubts("auc", path, "--labels-file", labels, *args) == {"gaps_passed_over"}
    assert (
        doubts("auc", save(blanked(rows, lost).assign(split=np.where(lost, "old", "test"))), *args)
        == set()
    )


def test_rows_without_a_group_do_not_stand_in_for_the_groups(save):
    rows = cases()
    args = "auc", save(blanked(rows, rows["id"] >= 600, "site")), "--by", "site", *FLOOR
    assert [run(*args, "--min-per-class", least).exit_code for least in (20, 100)] == [0, 1]


def test_an_outcome_that_the_scores_promise_is_absent(save):
    rows, rule = cases().assign(label=0), ["--require", "brier < 0.5"]
    assert doubts("report", save(rows), *rule) == {"outcome_absent"}
    assert doubts("report", save(rows.assign(score=rows["score"] / 1000)), *rule) == set()


@pytest.mark.parametrize("more", [["--threshold", 1], ["--where", "score >= 0.5"]])
def test_a_threshold_that_divides_nothing(more, save):
    args = "compare", save(cases(), "old.csv"), save(cases()), "--threshold", 0.5, *more
    assert doubts(*args, "--require", "sensitivity_diff >= -0.01") == {"doubtful_threshold"}


def test_precision_needs_both_outcomes(save):
    args = "confusion", save(cases()), "--where", "label=1", "--require"
    assert doubts(*args, "ppv > 0.9") == {"no_other_outcome", "outcome_absent"}
    assert doubts(*args, "sensitivity > 0.3") == set()


def test_a_share_under_1_is_no_bound(save):
    path = save(blanked(cases(), cases()["site"] == "d"))
    args = "auc", path, "--drop-missing", *FLOOR, "--require", "share_dropped < 1"
    assert doubts(*args) == {"scores_missing"}


def test_a_bound_on_all_rows_holds_for_each_outcome(save):
    rows = cases(6000)
    rows = rows[(rows["label"] == 0) | (rows["id"] % 20 == 0)]
    missed = (rows["label"] == 1) & (rows["score"] < 0.5)
    assert missed.mean() < 0.05 < missed.sum() / rows["label"].sum()
    args = "--drop-missing", *FLOOR, *BOUND
    assert doubts("auc", save(blanked(rows, missed)), *args) == {"outcome_lost"}
    assert doubts("auc", save(blanked(rows, rows["id"] % 31 == 0)), *args) == set()


def test_a_large_group_whose_labels_were_filled_is_not_just_skipped(save):
    rows = cases()
    is_d, args = rows["site"] == "d", ["--by", "site", "--min-per-class", 10, *FLOOR]
    filled = rows.assign(label=rows["label"].mask(is_d, 0))
    assert "group_of_one_class" in doubts("auc", save(filled), *args)
    nearly = rows.assign(label=rows["label"].mask(is_d & (rows["id"] > 30), 0))
    in_percent = save(nearly.assign(score=100 * rows["score"]))
    assert "group_of_one_class" in doubts("auc", in_percent, "--scale", "percent", *args)
    at_no_risk = filled.assign(score=rows["score"].mask(is_d, 0.001))
    assert doubts("auc", save(at_no_risk), *args) == set()


def test_a_table_outside_the_tool_section_is_refused(save, tmp_path):
    path = save(cases())
    (tmp_path / "pyproject.toml").write_text('[tool.calibcli.auc]\n[auc]\nrequire = "auc > 0.99"')
    assert "[tool.calibcli.auc]" in run("auc", path, "--config", "pyproject.toml").stderr


def test_a_cost_is_in_doubt_without_events(save):
    args = "confusion", save(cases().assign(label=0)), "--threshold", 0.3, "--cost", "1:9"
    assert doubts(*args, "--require", "cost < 5") == {"outcome_absent"}


@pytest.mark.parametrize(
    ("scale", "as_written", "fill"),
    [
        ("survival", lambda p: 1 - p, 0),
        ("survival", lambda p: 1 - p, 1),
        ("reversed", lambda p: (900 - 600 * p).round(), 0),
        ("logit", lambda p: np.log(p / (1 - p)), -999),
    ],
)
def test_filled_scores_on_any_scale(scale, as_written, fill, save):
    rows = cases()
    rows["score"] = as_written(rows["score"])
    filled = rows.assign(score=rows["score"].where(rows["id"] % 3 > 0, fill))
    args = save(rows), "--scale", scale, *NO_WORSE
    assert doubts("compare", save(filled, "old.csv"), *args) == {"scores_filled"}
    assert doubts("compare", save(rows, "old.csv"), *args) == set()


@pytest.mark.parametrize(
    "asked",
    [
        ["auc", "--require", "auc_diff > -0.5"],
        ["confusion", "--threshold", 0.5, "--require", "flagged_ratio > 0.1"],
    ],
)
def test_gaps_between_groups_mean_nothing_if_the_scores_are_reversed(asked, save):
    rows, gaps = cases(), [*asked[1:], "--by", "site", "--against", "a"]
    assert doubts(asked[0], save(rows), *gaps) == set()
    assert "baseline_reversed" in doubts(asked[0], save(rows), *gaps, "--positive", 0)


def test_a_reference_group_that_does_not_rank(save):
    rows = cases(8000)
    in_a = rows["site"] == "a"
    rows.loc[in_a, "score"] = rows.loc[in_a, "score"].to_numpy()[::-1]
    args = "auc", save(rows), "--by", "site", "--against", "a", "--require", "auc_diff > -0.03"
    assert doubts(*args) == {"baseline_at_chance"}


@pytest.mark.parametrize("more", [[], ["--horizon", 5]])
def test_a_score_that_is_the_follow_up_time(more, save):
    rows = cases().assign(t=np.random.default_rng(0).exponential(5, 2000))
    args = "auc", save(rows), "--follow-up", "t", *more, "--require", "harrell_c > 0.6"
    assert doubts(*args, "--score", "t", "--scale", "reversed") == {"doubtful_label"}
    assert doubts(*args) == set()


def test_grades_that_are_made_from_the_confidence(save):
    rows = cases()
    path = save(rows.assign(made=(rows["score"] > 0.3).astype(int)))
    args = "report", path, "--score", "score", "--require", "multi_accuracy > 0.1", "--correct"
    assert (doubts(*args, "made"), doubts(*args, "label")) == ({"doubtful_label"}, set())


def test_a_stored_result_that_was_graded_by_another_column(save, tmp_path):
    rows, stored = cases()[["id", "label"]].rename(columns={"label": "right"}), tmp_path / "a.json"
    run("report", save(rows), "--correct", "right", "-o", stored)
    rule = "--correct", "lenient", "--require", "multi_accuracy_diff > -0.1"
    both = rows.assign(lenient=rows["right"] | (rows["id"] % 2))
    assert doubts("compare", stored, save(both), *rule) == {"stored_other_label"}
    assert doubts("compare", stored, save(both.drop(columns="right")), *rule) == set()


@pytest.mark.parametrize(
    ("more", "found"),
    [
        ([], {"rule_met_by_design"}),
        (["--require", "fpr_diff < 0.05"], set()),
        (["--by", "site"], set()),
        (["--by", "site", "--group-thresholds"], {"rule_met_by_design"}),
    ],
)
def test_a_rule_on_the_rate_that_the_target_sets(more, found, save):
    pair = save(cases(), "old.csv"), save(cases()), "--threshold", "sensitivity=0.9"
    assert doubts("compare", *pair, "--require", "sensitivity_diff > -0.02", *more) == found


@pytest.mark.parametrize(("budget", "found"), [("200", {"doubtful_threshold"}), ("10%", set())])
def test_one_number_of_rows_for_samples_of_two_sizes(budget, found, save):
    pair = save(cases(), "old.csv"), save(cases().head(1000)), "--unpaired"
    rule = "--threshold", f"top={budget}", "--require", "sensitivity_diff > -0.1"
    assert doubts("compare", *pair, *rule) == found


@pytest.mark.parametrize("name", ["group_thresholds", "drop_missing"])
def test_text_is_no_switch_in_python(name):
    with pytest.raises(calibcli.UsageError, match="True or False"):
        calibcli.evaluate([0, 1], [0.2, 0.7], **{name: "false"})


def followed():
    rows, rng = cases(), np.random.default_rng(1)
    return rows.assign(t=np.where(rows["label"], rng.uniform(0, 5, 2000), rng.uniform(2, 9, 2000)))


def test_every_answer_graded_right_against_the_confidences(save):
    args = "--correct", "label", "--score", "score", "--require", "multi_accuracy > 0.3"
    assert doubts("report", save(cases().assign(label=1)), *args) == {"outcome_absent"}


@pytest.mark.parametrize("damage", [{"label": 0}, {"t": 9999}])
def test_no_event_by_the_horizon(damage, save):
    args = "--follow-up", "t", "--horizon", 5, "--require", "brier < 0.5"
    assert doubts("report", save(followed().assign(**damage)), *args) == {"outcome_absent"}
    assert doubts("report", save(followed()), *args) == set()


@pytest.mark.parametrize(
    ("filled", "more"),
    [
        (["label"], ["--score", "points"]),
        (["label"], ["--follow-up", "t", "--horizon", 5]),
    ],
)
def test_a_group_that_lost_its_labels_is_never_skipped(filled, more, save):
    rows = followed().assign(points=lambda rows: 500 * rows["score"])
    args = *more, "--by", "site", "--min-per-class", 10, "--require", "auc > 0.6"
    assert doubts("auc", save(rows), *args) == set()
    rows.loc[rows["site"] == "d", filled] = 0
    assert "group_of_one_class" in doubts("auc", save(rows), *args)


def test_a_site_that_has_only_just_opened_has_lost_no_labels(save):
    rows = followed()
    rows.loc[rows["site"] == "d", ["label", "t"]] = 0, 0.1
    args = "--follow-up", "t", "--by", "site", "--min-per-class", 10, "--require", "harrell_c > 0.6"
    assert doubts("auc", save(rows), *args) == set()


@pytest.mark.parametrize(
    ("stored_by", "rule"), [(["reliability"], "brier_diff < 0.01"), (["confusion"], "f1_diff > 0")]
)
@pytest.mark.parametrize(
    ("damage", "found"),
    [
        (lambda score: 1 - score, {"baseline_reversed"}),
        (lambda score: score.to_numpy()[::-1], {"baseline_at_chance"}),
    ],
)
def test_a_baseline_that_was_stored_without_auc(stored_by, rule, damage, found, save):
    rows, at = cases(), ["--threshold", 0.4] if stored_by == ["confusion"] else []
    run(*stored_by, save(rows.assign(score=damage(rows["score"])), "old.csv"), *at, "-o", "a.json")
    assert doubts("compare", "a.json", save(rows), *at, "--require", rule) == found


@pytest.mark.parametrize("at", ["fpr=5%", "fpr=1%", 0.85, "sensitivity=0.9"])
def test_a_baseline_that_was_stored_at_a_threshold_far_out(at, save):
    rows, rule = cases(10_000), ["--threshold", at, "--require", "ppv_diff > -0.05"]
    for scores, found in (rows["score"], set()), (rows["score"][::-1], {"baseline_at_chance"}):
        old = save(rows.assign(score=scores.to_numpy()), "old.csv")
        run("confusion", old, "--threshold", at, "-o", "a.json")
        assert doubts("compare", "a.json", save(rows), *rule) == found


def test_a_reference_group_that_is_never_flagged(save):
    rows = cases()
    rows.loc[rows["site"] == "a", "score"] /= 100
    args = "--by", "site", "--against", "a", "--require", "sensitivity_diff > -0.05"
    assert doubts("confusion", save(rows), *args) == {"doubtful_threshold"}


def test_a_stray_score_does_not_hide_a_filler(save):
    rows = cases()
    filled = rows["score"].mask(rows["id"] % 2 == 0, 0).mask(rows["id"] == 2, -0.02)
    old = save(rows.assign(score=filled), "old.csv")
    assert doubts("compare", old, save(rows), *NO_WORSE) == {"scores_filled"}


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        (lambda rows: rows, set()),
        (lambda rows: rows.assign(p_0=rows["p_1"], p_1=rows["p_0"]), {"baseline_reversed"}),
        (lambda rows: rows.mul(rows["id"] % 2, axis=0).assign(**rows[KEYS]), {"score_is_a_code"}),
    ],
)
def test_a_damaged_baseline_of_several_classes(damage, found, save):
    rows = of_classes().assign(id=range(600))
    pair = save(damage(rows), "old.csv"), save(rows), "--classes", "p_*"
    rule = "--require", "multi_accuracy_diff > -0.02"
    assert doubts("compare", *pair, *rule) - {"baseline_at_chance"} == found


def test_probabilities_that_are_the_labels(save):
    rows = of_classes()
    rows = rows.assign(**{f"p_{code}": (rows["label"] == code) * 1 for code in range(3)})
    args = "--classes", "p_*", "--require", "multi_log_loss < 1"
    assert doubts("report", save(rows), *args) == {"doubtful_label"}


def test_a_sample_that_lost_most_of_its_events(save):
    rows = cases()
    pair = save(rows, "old.csv"), save(rows.assign(label=rows["label"] * (rows["id"] % 8 == 0)))
    args = "compare", *pair, "--unpaired", "--require"
    assert doubts(*args, "brier_diff < 0.5") == {"event_rates_differ"}
    assert doubts(*args, "auc_diff > -0.5") == set()


def test_rows_of_no_model(save):
    assert doubts("auc", save(cases().assign(m="")), "--model", "m", *FLOOR) == {"groups_blank"}


def test_a_ratio_that_cannot_fail_and_groups_that_are_no_column(save):
    args = "--by", "site", "--against", "a", "--require", "flagged_ratio >= -0.2"
    assert run("confusion", save(cases()), *args).exit_code == 2
    with pytest.raises(calibcli.UsageError, match="has no column"):
        calibcli.evaluate([0, 1], [0.2, 0.7], by=cases().filter(like="sex"))


def test_a_group_whose_labels_were_filled_passes_no_rule_on_its_losses(save):
    rows = cases()
    filled = rows.assign(label=rows["label"].mask(rows["site"] == "d", 0))
    args = "--by", "site", "--require", "brier < 0.9"
    assert doubts("report", save(filled), *args) == {"outcome_absent"}


@pytest.mark.parametrize(("kept", "found"), [(1, {"outcome_absent"}), (20, set())])
def test_a_stray_event_does_not_hide_that_the_others_are_lost(kept, found, save):
    rows = cases().assign(label=lambda rows: 1 * (rows["id"] < kept))
    assert doubts("report", save(rows), "--require", "brier < 0.9") == found


def test_scores_without_a_scale_and_no_event(save):
    rows = cases().assign(label=0, score=lambda rows: 100 * rows["score"])
    args = "--threshold", 50, "--require", "accuracy > 0.1"
    assert doubts("confusion", save(rows), *args) == {"outcome_absent"}


def test_a_threshold_that_all_but_a_few_rows_reach(save):
    rows = cases().assign(score=lambda rows: (0.5 + rows["score"] / 4).mask(rows["id"] < 5, 0))
    args = "--threshold", 0.4, "--require", "sensitivity > 0.9"
    assert doubts("confusion", save(rows), *args) == {"doubtful_threshold"}


def test_a_stored_baseline_with_two_classes_swapped(save):
    rows = of_classes(3000)
    swapped = save(rows.assign(p_0=rows["p_1"], p_1=rows["p_0"]), "old.csv")
    run("report", swapped, "--classes", "p_*", "-o", "a.json")
    args = "--classes", "p_*", "--require", "multi_accuracy_diff > -0.02"
    assert "baseline_reversed" in doubts("compare", "a.json", save(rows), *args)


@pytest.mark.parametrize("name", ["unknown", "0", "-1", "-100", "<pad>", "[UNK]", "bird"])
def test_a_filler_in_both_label_and_prediction(name, save):
    found = set() if name == "bird" else {"doubtful_label"}
    rng = np.random.default_rng(0)
    rows = cases().assign(
        **{one: rng.choice(["cat", "dog", "fox"], 2000) for one in ("label", "p")}
    )
    rows.loc[rows["id"] % 2 == 0, ["label", "p"]] = name
    args = "--predicted", "p", "--require", "multi_accuracy > 0.6"
    assert doubts("report", save(rows), *args) == found


def test_a_result_with_a_failed_check_is_false():
    rows = cases()
    rules = [None, "auc > 0.6", "auc > 0.99"]
    results = [calibcli.evaluate(rows["label"], rows["score"], require=rule) for rule in rules]
    assert list(map(bool, results)) == [True, True, False]


@pytest.mark.parametrize("filler", [0, 1])
@pytest.mark.parametrize("site", ["d", "a|b|c|d"])
def test_label_and_score_both_filled_in(site, filler, save):
    rows = cases()
    rows.loc[rows["site"].str.match(site), ["label", "score"]] = filler
    args = "--by", "site", "--require", "brier < 0.5"
    assert doubts("report", save(rows), *args) == {"score_is_a_code"}


@pytest.mark.parametrize(("low", "high"), [(1e-7, 1 - 1e-7), (-1, 1), (0, 100)])
def test_a_score_that_is_the_label_on_another_scale(low, high, save):
    rows = cases().assign(score=lambda rows: np.where(rows["label"], high, low))
    assert doubts("auc", save(rows), *FLOOR) == {"doubtful_label"}


@pytest.mark.parametrize(("unit", "found"), [(1, set()), (365, {"groups_blank"})])
def test_bands_of_a_column_that_changed_its_unit(unit, found, save):
    rows = cases().assign(age=lambda rows: unit * (20 + rows["id"] % 70))
    assert doubts("auc", save(rows), "--by", "age:50,80", *FLOOR) == found


def test_an_empty_rule_does_not_switch_the_gate_off_in_python():
    with pytest.raises(calibcli.UsageError):
        calibcli.evaluate([0, 1], [0.2, 0.7], require="")


def test_a_score_that_is_the_outcome_at_the_horizon(save):
    rows = followed().assign(score=lambda rows: rows["label"] * (rows["t"] <= 3))
    assert doubts("auc", save(rows), "--follow-up", "t", "--horizon", 3, *FLOOR) == {
        "doubtful_label"
    }


def test_labels_that_are_each_sites_own_decisions(save):
    rows = cases()
    cuts = rows["site"].map({"a": 0.2, "b": 0.3, "c": 0.5, "d": 0.6})
    path = save(rows.assign(label=1 * (rows["score"] > cuts)))
    assert doubts("auc", path, "--by", "site", *FLOOR) == {"doubtful_label"}


@pytest.mark.parametrize("site", ["d", "a|b|c|d"])
def test_labels_that_are_the_confident_answers(site, save):
    rng = np.random.default_rng(0)
    rows = cases().assign(p=rng.choice(list("xyz"), 2000), score=rng.choice([0.8, 0.9], 2000))
    is_copied = rows["site"].str.match(site) | (rng.random(2000) < 0.6)
    rows["label"] = rows["p"].where(is_copied, rng.choice(list("xyz"), 2000))
    args = "--predicted", "p", "--by", "site", "--require", "multi_accuracy > 0.5"
    assert doubts("report", save(rows), *args) == {"outcome_absent"}


def test_three_events_left_are_no_ground_for_npv(save):
    rows = cases().assign(label=lambda rows: 1 * (rows["id"] < 3))
    assert doubts("confusion", save(rows), "--require", "npv > 0.9") == {"outcome_absent"}


def test_a_follow_up_that_is_a_rounded_predicted_time(save):
    rows = cases().assign(t=lambda rows: (10 * (1 - rows["score"])).round())
    args = "--follow-up", "t", "--horizon", 5.5, *FLOOR
    assert doubts("auc", save(rows), *args) == {"doubtful_label"}


@pytest.mark.parametrize(
    ("filler", "left", "found"),
    [("-999", "a", {"groups_blank"}), ("0", "a", {"groups_blank"}), ("0", "1", set())],
)
def test_a_few_real_groups_do_not_hide_a_filler(filler, left, found, save):
    rows = cases().assign(site=lambda rows: np.where(rows["id"] < 10, left, filler))
    assert doubts("auc", save(rows), "--by", "site", "--min-per-class", 20, *FLOOR) == found


def test_a_target_that_is_met_on_two_non_events(save):
    rows = cases()
    left = pd.concat([rows[rows["label"] == 1], rows[rows["label"] == 0].head(2)])
    args = "--threshold", "fpr=5%", "--require", "sensitivity > 0.01"
    assert doubts("confusion", save(left), *args) == {"doubtful_threshold"}


@pytest.mark.parametrize(
    "design", [["--stratum", "id"], ["--cluster", "user", "--stratum", "user"]]
)
def test_strata_of_one_unit_each_do_not_widen_an_interval_over_the_limit(design, save):
    path = save(cases().assign(user=lambda rows: rows["id"] // 10))
    result = run("auc", path, *design, "--require", "auc > 0.85", "--unsure", "pass")
    assert result.exit_code == 3
    assert "alone in their stratum" in " ".join(result.stderr.split())


@pytest.mark.parametrize("rule", [["--require=auc > 0.99"], ["--config=gate.toml"], ["--json"]])
def test_an_option_whose_value_is_lost_does_not_swallow_the_next(rule, save):
    result = run("auc", save(cases()), "--name", *rule)
    assert result.exit_code == 2
    assert "--name needs a value" in result.stderr


@pytest.mark.parametrize(
    ("command", "rule"), [("report", "average_precision > 0.3"), ("confusion", "ppv > 0.1")]
)
def test_the_wrong_outcome_as_the_event(command, rule, save):
    args = command, save(cases()), "--threshold", 0.4, "--require", rule
    assert doubts(*args) == set()
    assert doubts(*args, "--positive", 0) == {"outcome_reversed"}


def test_grades_that_mark_the_errors(save):
    rows, rule = cases(), ["--correct", "label", "--require", "multi_accuracy > 0.3"]
    assert doubts("report", save(rows), *rule) == set()
    inverted = save(rows.assign(label=1 - rows["label"]), "inverted.csv")
    assert doubts("report", inverted, *rule) == {"outcome_reversed"}
    rule[-1] = "multi_accuracy_diff > -0.02"
    assert doubts("compare", save(rows), inverted, *rule) == {"outcome_reversed"}
    # Confidence that says next to nothing is no sign of it.
    noise = np.random.default_rng(1).random(len(rows))
    poor = rows.assign(score=0.9 * noise + 0.05 * (1 - rows["label"]))
    assert doubts("report", save(poor), *rule[:3], "multi_accuracy > 0.3") == set()


@pytest.mark.parametrize(
    ("time", "of_events", "found"),
    [(9999, True, {"time_is_a_code"}), (2**31 - 1, True, {"time_is_a_code"}),
     (9999, False, {"time_is_a_code"}), (2_913_000, False, {"time_is_a_code"}),
     (20, False, set()), (2, True, set())],
)  # fmt: skip
def test_times_that_were_filled_in(time, of_events, found, save):
    rows = followed()
    rows.loc[(rows["id"] % 4 == 0) & (of_events | (rows["label"] == 0)), "t"] = time
    args = "--follow-up", "t", "--horizon", 3, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == found


@pytest.mark.parametrize("typical", [np.mean, np.median])
def test_times_that_were_filled_with_a_typical_one(typical, save):
    rows = followed()
    is_lost = rows["id"] % 4 == 0
    rows.loc[is_lost, "t"] = typical(rows.loc[~is_lost, "t"])
    args = "auc", save(rows), "--follow-up", "t", "--horizon", 3, "--require", "auc > 0.55"
    assert doubts(*args) == {"time_is_a_code"}
    advised = re.search(r"--missing\s+\S+\s+--drop-missing", run(*args).output)[0].split()
    assert doubts(*args, *advised) == {"rows_incomplete"}


@pytest.mark.parametrize(
    "given", [["--predicted", "answer"], ["--classes", "p_*", "--scale", "softmax"]]
)
def test_classes_whose_label_and_outputs_were_filled_with_zeros(given, save):
    rows = of_classes()
    chances = rows.filter(like="p_")
    rows = rows.assign(
        answer=chances.to_numpy().argmax(1), score=chances.max(axis=1), **np.log(chances)
    )
    args, is_lost = [*given, "--require", "multi_accuracy > 0.4"], rows.index % 4 == 0
    assert doubts("report", save(rows), *args) == set()
    rows.loc[is_lost, rows.columns != "label"] = 0
    assert doubts("report", save(rows), *args) == set()
    rows.loc[is_lost] = 0
    assert doubts("report", save(rows), *args) == {"score_is_a_code"}


def test_a_stored_baseline_remembers_rows_that_gave_no_answer(save):
    rows = of_classes()
    damaged = rows.copy()
    damaged.loc[::2, rows.columns != "label"] = 0
    run("report", save(damaged, "old.csv"), "--classes", "p_*", "-o", "a.json")
    args = "--classes", "p_*", "--require", "multi_accuracy_diff > -0.02"
    assert "score_is_a_code" in doubts("compare", "a.json", save(rows), *args)


def test_models_that_share_their_answers(save):
    rows = of_classes()
    chances = rows.filter(like="p_")
    answers, sure = chances.to_numpy().argmax(1), chances.max(axis=1)
    path = save(rows.assign(old=answers, new=answers, a=sure, b=sure**2))
    args = "compare", path, "--score", "a", "--score", "b", "--predicted", "old", "--require"
    assert doubts(*args, "multi_accuracy_diff > -0.02") == {"rule_met_by_design"}
    assert doubts(*args, "multi_accuracy_diff > -0.02", "--predicted", "new") == set()
    assert doubts(*args, "auc_diff > -0.02") == set()


@pytest.mark.parametrize("rule", ["auc >= -0.01", "auc > 0", "sensitivity >= 0", "f1 > -0.02"])
def test_a_rule_that_lost_its_diff(rule, save):
    pair = save(cases(), "old.csv"), save(cases())
    result = run("compare", *pair, "--threshold", 0.4, "--require", rule)
    assert result.exit_code == 2
    assert f"{rule.split()[0]}_diff" in result.stderr


@pytest.mark.parametrize(("outcome", "filler"), [(0, 0.1), (1, 0.8)])
def test_scores_that_were_joined_for_one_outcome_alone(outcome, filler, save):
    rows = cases()
    rows.loc[rows["label"] == outcome, "score"] = filler
    assert doubts("auc", save(rows), *FLOOR) == {"doubtful_label"}


def test_the_few_events_that_are_left_do_not_pass_a_ranking_as_unsure(save):
    rows = cases()
    rows.loc[rows.index[rows["label"] == 1][3:], "label"] = 0
    assert doubts("auc", save(rows), "--require", "auc > 0.5", "--unsure", "pass") == {
        "outcome_absent"
    }


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("given", [["--classes", "p_*"], ["--predicted", "answer"]])
def test_a_baseline_at_chance_among_unequal_classes(given, stored, save):
    rng = np.random.default_rng(0)
    chances = softmax(rng.normal([2, 0, -1], 1.5, (4000, 3)), axis=1)
    labels = (chances.cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    rows = pd.DataFrame(chances).add_prefix("p_").assign(answer=chances.argmax(axis=1))
    rows = rows.assign(score=chances.max(axis=1), id=range(4000), label=labels)
    shuffled = rows.assign(**{name: rows[name].to_numpy()[::-1] for name in rows.columns[:5]})
    for baseline, found in (rows, set()), (shuffled, {"baseline_at_chance"}):
        old = save(baseline, "old.csv")
        if stored:
            run("report", old, *given, "-o", old := "a.json")
        rule = "--require", "multi_accuracy_diff > -0.05"
        assert doubts("compare", old, save(rows), *given, *rule) == found


@pytest.mark.parametrize(
    ("score", "found"),
    [
        (lambda rows: rows["score"], set()),
        (lambda rows: rows["score"].mask(rows["id"] < 8, -1), set()),
        (lambda rows: rows["label"], {"doubtful_label"}),
        (lambda rows: rows["score"].where(rows["label"] == 1, 0.1), {"doubtful_label"}),
        (
            lambda rows: rows["score"].mask(rows["id"] % 3 + rows["label"] == 0, -1),
            {"score_is_a_code"},
        ),
    ],
)
@pytest.mark.parametrize("copies", [1, 100_000])
def test_counted_rows_raise_the_doubts_of_the_rows(score, found, copies, save):
    rows = cases()
    rows = rows.assign(score=score(rows).round(2))
    assert doubts("auc", save(rows), *FLOOR) == found
    lines = (copies * rows.value_counts(["label", "score"])).reset_index()
    assert doubts("auc", save(lines), "--count", "count", *FLOOR) == found


def test_a_code_among_the_confidences_of_graded_answers(save):
    rows = cases()
    rows.loc[rows["id"] % 3 + rows["label"] == 0, "score"] = -1
    args = "report", save(rows), "--correct", "label", "--require"
    assert doubts(*args, "auc > 0.6") == {"score_is_a_code"}
    assert doubts(*args, "multi_accuracy > 0.3") == set()


def test_two_classes_whose_labels_and_scores_were_sorted_apart(save):
    rows = cases()
    rows = rows.assign(p_0=1 - rows["score"], p_1=rows["score"])
    args = "--classes", "p_*", "--require", "macro_auc > 0.6"
    assert doubts("report", save(rows), *args) == set()
    rows = rows.sort_values("score").assign(label=np.sort(rows["label"]))
    assert doubts("report", save(rows), *args) == {"doubtful_label"}


@pytest.mark.parametrize(
    ("time", "one_in", "found"),
    [(999, 1, {"time_is_a_code"}), (0, 1, {"time_is_a_code"}), (0, 3, set()), (1, 1, set())],
)
def test_events_that_all_have_one_time(time, one_in, found, save):
    rows = followed().assign(t=lambda rows: 200 * rows["t"])
    rows.loc[(rows["label"] == 1) & (rows["id"] % one_in == 0), "t"] = time
    args = "--follow-up", "t", "--horizon", 1000, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == found


@pytest.mark.parametrize(("grade", "found"), [(1, {"score_is_a_code"}), (0, set())])
def test_graded_answers_with_no_confidence(grade, found, save):
    rows = cases()
    rows.loc[::10, ["label", "score"]] = grade, 0
    args = "--correct", "label", "--require", "multi_accuracy > 0.3"
    assert doubts("report", save(rows), *args) == found


@pytest.mark.parametrize(
    ("target", "found"), [("sensitivity=0.9", {"rule_met_by_design"}), ("fpr=50%", set())]
)
def test_a_count_that_the_target_sets(target, found, save):
    args = "--threshold", target, "--require", "fn <= 200"
    assert doubts("confusion", save(cases()), *args) == found


def test_models_whose_names_differ_only_in_type():
    scores = [0.1, 0.2, 0.8, 0.9]
    with pytest.raises(calibcli.InputError, match="same name"):
        calibcli.compare([0, 0, 1, 1], {0: scores, 1: scores[::-1], "1": scores})


@pytest.mark.parametrize("typical", [np.mean, np.median])
def test_non_events_that_were_given_the_typical_time_of_the_events(typical, save):
    rows = followed()
    rows.loc[rows["label"] == 0, "t"] = typical(rows.loc[rows["label"] == 1, "t"])
    args = "--follow-up", "t", "--horizon", 1, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == {"time_is_a_code"}


@pytest.mark.parametrize("steps", [4, 7, 11])
def test_a_label_that_is_the_call_of_a_coarse_model(steps, save):
    rows = cases().assign(score=lambda rows: (rows["score"] * steps).round() / steps)
    assert doubts("auc", save(rows), *FLOOR) == set()
    leaked = rows.assign(label=(rows["score"] >= 0.5).astype(int))
    assert doubts("auc", save(leaked), *FLOOR) == {"doubtful_label"}
    # A coarse model that parts the outcomes widely may be just that good.
    apart = leaked.assign(score=0.2 * leaked["score"] + 0.8 * leaked["label"])
    assert doubts("auc", save(apart), *FLOOR) == set()


@pytest.mark.parametrize("scale", [[], ["--scale", "logit"]])
def test_outcomes_that_were_scored_on_two_scales(scale, save):
    rows = cases()
    logits = np.log(rows["score"] / (1 - rows["score"]))
    assert doubts("auc", save(rows.assign(score=logits)), *scale, *FLOOR) == set()
    mixed = rows.assign(score=rows["score"].where(rows["label"] == 1, logits))
    assert doubts("auc", save(mixed), *scale, *FLOOR) == {"scales_differ"}


@pytest.mark.parametrize("target", ["top=10%", "top=200", "fpr=5%"])
def test_ties_that_leave_much_of_a_budget_unspent(target, save):
    rows, at = cases(), ["--threshold", target, "--require"]
    assert doubts("confusion", save(rows), *at, "ppv > 0.5") == set()
    rows.loc[::5, "score"] = 0.9
    assert doubts("confusion", save(rows), *at, "ppv > 0.5") == {"ties_at_target"}
    assert doubts("confusion", save(rows), *at, "sensitivity > 0.01") == set()


@pytest.mark.parametrize("sites", ["a|b|c|d", "d"])
def test_ks_does_not_pass_scores_that_are_reversed(sites, save):
    rows, args = cases(), ["--by", "site", "--require", "ks > 0.15"]
    assert doubts("auc", save(rows), *args) == set()
    is_reversed = rows["site"].str.match(sites)
    rows.loc[is_reversed, "score"] = 1 - rows["score"]
    assert doubts("auc", save(rows), *args) == {"outcome_reversed"}


def test_many_small_groups_that_were_filled_with_zeros(save):
    rows = cases().assign(day=lambda rows: rows["id"] // 40)
    rows.loc[rows["day"] >= 40, ["label", "score"]] = 0
    args = "--by", "day", "--require-overall", "auc > 0.6"
    assert doubts("auc", save(rows), *args) == {"score_is_a_code"}


def test_a_sure_model_may_make_no_error_in_one_group(save):
    rows = cases().assign(site=lambda rows: np.where(rows["id"] < 1200, "a", "b"))
    rows["score"] = rows["score"].where(rows["id"] >= 1950, rows["label"])
    assert doubts("auc", save(rows), "--by", "site", *FLOOR) == set()


def test_a_baseline_that_nearly_always_answers_the_commonest_class_is_meant(save):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 4000, p=[0.85, 0.1, 0.05])
    answers = np.where(rng.random(4000) < 0.02, 1, 0)
    sure = expit(rng.normal(1 + (labels == answers)))
    path = save(pd.DataFrame({"id": range(4000), "label": labels, "p": answers, "score": sure}))
    args = "--predicted", "p", "--require", "macro_recall_diff > -0.02"
    assert doubts("compare", path, path, *args) == set()


def test_a_renewal_that_falls_near_the_mean_month_is_no_filler(save):
    rows = cases().assign(t=lambda rows: 1 + rows["id"] % 23)
    rows.loc[(rows["label"] == 1) & (rows["id"] % 2 == 0), "t"] = 12
    assert rows.loc[rows["t"] != 12, "t"].mean() == pytest.approx(12, rel=0.005)
    rows.loc[rows.index[rows["t"] == 11][:40], "t"] = 13
    assert doubts("auc", save(rows), "--follow-up", "t", "--horizon", 18, *FLOOR) == set()


@pytest.mark.parametrize("by", ["age:q4", "age:50,80"])
@pytest.mark.parametrize(("filler", "found"), [(-999, {"groups_blank"}), (0, set())])
def test_a_filler_on_most_rows_of_a_column_in_bands(by, filler, found, save):
    rows = cases(4000).assign(
        age=lambda rows: np.where(rows["id"] < 500, 20 + rows["id"] % 70, filler)
    )
    assert doubts("auc", save(rows), "--by", by, *FLOOR) == found


def test_one_stray_row_does_not_hide_that_all_others_are_in_one_band(save):
    rows = cases().assign(age=lambda rows: 365 * (20 + rows["id"] % 70) * (rows["id"] > 0))
    args = "--by", "age:50,80", "--min-per-class", 10, *FLOOR
    assert doubts("auc", save(rows), *args) == {"groups_blank"}


@pytest.mark.parametrize(
    ("factor", "found"), [(1, set()), (24, {"scales_differ"}), (1 / 365, {"scales_differ"})]
)
def test_events_whose_times_are_in_another_unit(factor, found, save):
    rows = followed()
    rows.loc[rows["label"] == 1, "t"] *= factor
    assert (
        doubts("auc", save(rows), "--follow-up", "t", "--horizon", 4, "--require", "auc > 0.5")
        == found
    )


@pytest.mark.parametrize("is_inverted", [False, True])
def test_paired_grades_of_which_one_marks_the_errors(is_inverted, save):
    rows, rng = cases(), np.random.default_rng(5)
    again = (rng.random(len(rows)) < rows["score"]) ^ is_inverted
    pair = save(rows[KEYS], "old.csv"), save(rows[KEYS].assign(label=again.astype(int)))
    args = "--correct", "label", "--require", "multi_accuracy_diff > -0.05"
    assert doubts("compare", *pair, *args) == ({"outcome_reversed"} if is_inverted else set())


@pytest.mark.parametrize(("weight", "found"), [(50, {"outcome_lost"}), (1, set())])
def test_a_bound_on_the_rows_does_not_answer_for_their_weight(weight, found, save):
    rows = cases().assign(w=lambda rows: np.where(rows["id"] % 40, 1, weight))
    path = save(blanked(rows, rows["id"] % 40 == 0))
    assert doubts("auc", path, "--weight", "w", "--drop-missing", *FLOOR, *BOUND) == found


@pytest.mark.parametrize("twin", ["score.1", "score_right", "label_right", "label:1"])
def test_a_second_column_of_the_same_name_after_a_join(twin, save):
    rows, name = cases(), twin[:5]
    assert doubts("auc", save(rows.assign(label_right=rows["label"])), *FLOOR) == set()
    other = rows[name].where(rows["id"] % 10 > 0, 1 - rows[name])
    path = save(rows.assign(**{twin: other}))
    assert doubts("auc", path, *FLOOR) == {"twin_column"}
    assert doubts("auc", path, f"--{name}", twin, *FLOOR) == set()


def test_a_label_that_is_the_call_of_an_overconfident_model(save):
    rows = cases(600).assign(
        score=lambda rows: expit(8 * np.log(rows["score"] / (1 - rows["score"])))
    )
    assert doubts("auc", save(rows), *FLOOR) == set()
    leaked = rows.assign(label=(rows["score"] >= 0.5).astype(int))
    assert doubts("auc", save(leaked), *FLOOR) == {"doubtful_label"}


@pytest.mark.parametrize("order", [1, -1])
def test_coarse_scores_and_labels_that_were_sorted_apart(order, save):
    rows = cases().assign(score=lambda rows: (rows["score"] * 4).round() / 4)
    assert doubts("auc", save(rows.sort_values(["score", "label"])[::order]), *FLOOR) == set()
    apart = rows.assign(label=np.sort(rows["label"]), score=np.sort(rows["score"]))
    assert doubts("auc", save(apart[::order]), *FLOOR) == {"doubtful_label"}


def test_labels_and_answers_that_were_sorted_apart(save):
    rows = of_classes()
    chances = rows.filter(like="p_")
    rows = rows.assign(answer=chances.to_numpy().argmax(1), score=chances.max(axis=1))
    args = "--predicted", "answer", "--require", "multi_accuracy > 0.4"
    assert doubts("report", save(rows.sort_values(["label", "answer"])), *args) == set()
    apart = rows.assign(label=np.sort(rows["label"]), answer=np.sort(rows["answer"]))
    assert doubts("report", save(apart), *args) == {"doubtful_label"}


@pytest.mark.parametrize(
    ("name", "given"), [("pd", ["--score", "pd"]), ("label", ["--correct", "label"])]
)
def test_a_twin_of_any_column_that_the_model_wrote(name, given, save):
    rows = cases().assign(pd=lambda rows: rows["score"])
    assert doubts("auc", save(rows), *given, *FLOOR) == set()
    joined = rows.assign(**{f"{name}_right": 1 - rows[name]})
    assert doubts("auc", save(joined), *given, *FLOOR) == {"twin_column"}


def test_events_that_were_scored_in_percent(save):
    rows = cases()
    assert doubts("auc", save(rows.assign(score=100 * rows["score"])), *FLOOR) == set()
    mixed = rows.assign(score=rows["score"] * np.where(rows["label"], 100, 1))
    assert "scales_differ" in doubts("auc", save(mixed), *FLOOR)


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        (lambda rows: rows["label"], set()),
        (lambda rows: 1 * (rows["id"] == 0), {"outcome_absent"}),
        (lambda rows: 1 * (rows["score"] >= 0.4), {"doubtful_label"}),
    ],
)
def test_two_classes_given_as_an_answer_and_its_confidence(labels, found, save):
    rows = cases()
    sure = np.maximum(rows["score"], 1 - rows["score"])
    path = save(rows.assign(label=labels(rows), answer=1 * (rows["score"] > 0.5), score=sure))
    assert doubts("report", path, "--predicted", "answer", "--require", "brier < 0.5") == found


def test_a_baseline_that_was_stored_with_an_outcome_lost(save):
    rows = cases()
    lost = rows.assign(label=rows["label"].where(rows["label"].cumsum() <= 3, 0))
    run("report", save(lost, "old.csv"), "-o", "a.json")
    assert doubts("compare", "a.json", save(rows), *NO_WORSE, "--unsure", "pass") == {
        "outcome_absent"
    }


def test_a_bound_on_the_number_of_rows_does_not_answer_for_one_outcome(save):
    rows, args = cases(), ["--drop-missing", *FLOOR, "--require", "n_dropped < 100"]
    assert doubts("auc", save(blanked(rows, rows["id"] < 90)), *args) == set()
    gaps = rows["id"].isin(rows.loc[rows["label"] == 1, "id"][:90])
    assert doubts("auc", save(blanked(rows, gaps)), *args) == {"outcome_lost"}


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda part: part.sort_values("score"), set()),
        (
            lambda part: part.assign(label=np.sort(part["label"]), score=np.sort(part["score"])),
            {"doubtful_label"},
        ),
        (
            lambda part: part.assign(label=1 * (part["score"].rank(pct=True) > 0.6)),
            {"doubtful_label"},
        ),
    ],
)
def test_a_leak_within_each_part_of_a_table(change, found, save):
    parts = [
        cases(800, seed).assign(score=lambda rows, by=seed: rows["score"] ** (1 + by / 5))
        for seed in range(4)
    ]
    rows = pd.concat(map(change, parts)).assign(id=range(3200))
    assert doubts("auc", save(rows), *FLOOR) == found


def test_a_bound_on_the_number_of_all_rows_does_not_answer_for_one_group(save):
    rows = cases()
    args = "--by", "site", "--drop-missing", *FLOOR, "--require-overall", "n_dropped < 400"
    assert doubts("auc", save(blanked(rows, rows["id"] < 300)), *args) == set()
    gaps = (rows["site"] == "d") & (rows["id"] < 1200)
    assert doubts("auc", save(blanked(rows, gaps)), *args) == {"scores_missing"}


@pytest.mark.parametrize(
    ("filler", "rule", "found"),
    [(0, "cal_slope > 0.1", "certain_errors_left_out"), (999, "auc > 0.6", "score_is_a_code")],
)
def test_a_filler_on_few_rows_that_are_many_of_the_rare_events(filler, rule, found, save):
    rows = cases(6000)
    rows = rows[(rows["label"] == 0) | (rows["label"].cumsum() <= 60)].copy()
    assert doubts("report", save(rows), "--require", rule) == set()
    rows.loc[rows.index[rows["label"] == 1][:20], "score"] = filler
    assert doubts("report", save(rows), "--require", rule) == {found}


@pytest.mark.parametrize("stored", [False, True])
def test_a_sample_that_lost_most_of_a_class(stored, save):
    rows, given = of_classes(3000), ["--classes", "p_*"]
    old = save(rows, "old.csv")
    if stored:
        run("report", old, *given, "-o", old := "a.json")
    args = *given, "--unpaired", "--require", "multi_accuracy_diff > -0.2"
    assert doubts("compare", old, save(rows[::2]), *args) == set()
    lost = rows[(rows["label"] != 2) | (rows.index % 10 == 0)]
    assert doubts("compare", old, save(lost), *args) == {"event_rates_differ"}


def test_a_group_that_lost_most_of_its_events(save):
    rows, args = cases(), ["--unpaired", "--by", "site", "--require", "brier_diff < 0.2"]
    assert doubts("compare", save(rows, "old.csv"), save(cases(seed=1)), *args) == set()
    is_lost = (rows["site"] == "a") & (rows["label"] == 1) & (rows["id"] % 10 > 0)
    assert doubts("compare", "old.csv", save(rows[~is_lost]), *args) == {"event_rates_differ"}
