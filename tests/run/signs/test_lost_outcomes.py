"""Outcomes that the scores promise and the labels lack."""

import numpy as np
import pytest

from tests.helpers import run
from tests.run.gating import FLOOR, NO_WORSE, cases, doubts, followed, of_classes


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


def test_an_outcome_that_the_scores_promise_is_absent(save):
    rows, rule = cases().assign(label=0), ["--require", "brier < 0.5"]
    assert doubts("report", save(rows), *rule) == {"outcome_absent"}
    assert doubts("report", save(rows.assign(score=rows["score"] / 1000)), *rule) == set()


def test_precision_needs_both_outcomes(save):
    args = "confusion", save(cases()), "--where", "label=1", "--require"
    assert doubts(*args, "ppv > 0.9") == {"no_other_outcome", "outcome_absent"}
    assert doubts(*args, "sensitivity > 0.3") == set()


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


def test_a_cost_is_in_doubt_without_events(save):
    args = "confusion", save(cases().assign(label=0)), "--threshold", 0.3, "--cost", "1:9"
    assert doubts(*args, "--require", "cost < 5") == {"outcome_absent"}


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


@pytest.mark.parametrize("filler", [0, 1])
@pytest.mark.parametrize("site", ["d", "a|b|c|d"])
def test_label_and_score_both_filled_in(site, filler, save):
    rows = cases()
    rows.loc[rows["site"].str.match(site), ["label", "score"]] = filler
    args = "--by", "site", "--require", "brier < 0.5"
    assert doubts("report", save(rows), *args) == {"score_is_a_code"}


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


def test_the_few_events_that_are_left_do_not_pass_a_ranking_as_unsure(save):
    rows = cases()
    rows.loc[rows.index[rows["label"] == 1][3:], "label"] = 0
    assert doubts("auc", save(rows), "--require", "auc > 0.5", "--unsure", "pass") == {
        "outcome_absent"
    }


def test_many_small_groups_that_were_filled_with_zeros(save):
    rows = cases().assign(day=lambda rows: rows["id"] // 40)
    rows.loc[rows["day"] >= 40, ["label", "score"]] = 0
    args = "--by", "day", "--require-overall", "auc > 0.6"
    assert doubts("auc", save(rows), *args) == {"score_is_a_code"}


def test_a_baseline_that_was_stored_with_an_outcome_lost(save):
    rows = cases()
    lost = rows.assign(label=rows["label"].where(rows["label"].cumsum() <= 3, 0))
    run("report", save(lost, "old.csv"), "-o", "a.json")
    assert doubts("compare", "a.json", save(rows), *NO_WORSE, "--unsure", "pass") == {
        "outcome_absent"
    }
