"""Accidents that leave a file readable and a rule met, and their harmless look-alikes."""

import numpy as np
import pytest

from tests.helpers import run
from tests.run.test_doubts import FLOOR, NO_WORSE, blanked, cases, doubts, of_classes, save

__all__ = ["save"]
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
    assert doubts(*args, "ppv > 0.9") == {"no_other_outcome"}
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
    assert doubts("auc", save(filled), *args) == {"group_of_one_class"}
    nearly = rows.assign(label=rows["label"].mask(is_d & (rows["id"] > 30), 0))
    in_percent = save(nearly.assign(score=100 * rows["score"]))
    assert doubts("auc", in_percent, "--scale", "percent", *args) == {"group_of_one_class"}
    at_no_risk = filled.assign(score=rows["score"].mask(is_d, 0.001))
    assert doubts("auc", save(at_no_risk), *args) == set()


def test_a_table_outside_the_tool_section_is_refused(save, tmp_path):
    path = save(cases())
    (tmp_path / "pyproject.toml").write_text('[tool.calibcli.auc]\n[auc]\nrequire = "auc > 0.99"')
    assert "[tool.calibcli.auc]" in run("auc", path, "--config", "pyproject.toml").stderr
