"""Models and baselines that rank by chance, or the wrong way round."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from tests.helpers import run
from tests.run.gating import KEYS, NO_WORSE, cases, doubts, of_classes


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


def test_a_stored_baseline_with_two_classes_swapped(save):
    rows = of_classes(3000)
    swapped = save(rows.assign(p_0=rows["p_1"], p_1=rows["p_0"]), "old.csv")
    run("report", swapped, "--classes", "p_*", "-o", "a.json")
    args = "--classes", "p_*", "--require", "multi_accuracy_diff > -0.02"
    assert "baseline_reversed" in doubts("compare", "a.json", save(rows), *args)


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


@pytest.mark.parametrize("sites", ["a|b|c|d", "d"])
def test_ks_does_not_pass_scores_that_are_reversed(sites, save):
    rows, args = cases(), ["--by", "site", "--require", "ks > 0.15"]
    assert doubts("auc", save(rows), *args) == set()
    is_reversed = rows["site"].str.match(sites)
    rows.loc[is_reversed, "score"] = 1 - rows["score"]
    assert doubts("auc", save(rows), *args) == {"outcome_reversed"}


def test_a_baseline_that_nearly_always_answers_the_commonest_class_is_meant(save):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 4000, p=[0.85, 0.1, 0.05])
    answers = np.where(rng.random(4000) < 0.02, 1, 0)
    sure = expit(rng.normal(1 + (labels == answers)))
    rows = pd.DataFrame({"id": range(4000), "label": labels, "p": answers, "score": sure})
    args = "--predicted", "p", "--require", "macro_recall_diff > -0.02"
    assert doubts("compare", save(rows, "old.csv"), save(rows), *args) == set()


@pytest.mark.parametrize("is_inverted", [False, True])
def test_paired_grades_of_which_one_marks_the_errors(is_inverted, save):
    rows, rng = cases(), np.random.default_rng(5)
    again = (rng.random(len(rows)) < rows["score"]) ^ is_inverted
    pair = save(rows[KEYS], "old.csv"), save(rows[KEYS].assign(label=again.astype(int)))
    args = "--correct", "label", "--require", "multi_accuracy_diff > -0.05"
    assert doubts("compare", *pair, *args) == ({"outcome_reversed"} if is_inverted else set())


def test_ks_does_not_pass_two_classes_whose_columns_were_swapped(save):
    rows = cases().assign(p_0=lambda rows: rows["score"], p_1=lambda rows: 1 - rows["score"])
    args = "--classes", "p_*", "--require", "ks >= 0.1"
    assert doubts("auc", save(rows), *args) == {"outcome_reversed"}


@pytest.mark.parametrize(("swapped", "found"), [(1, {"baseline_reversed"}), (0.5, set())])
def test_a_baseline_with_the_names_of_two_classes_swapped(swapped, found, save):
    rng = np.random.default_rng(0)
    labels = rng.integers(6, size=3000)
    is_right = rng.random(3000) < 0.85
    answers = np.where(is_right, labels, (labels + 2) % 6)
    scores = expit(rng.normal(2 * is_right))
    rows = pd.DataFrame({"id": range(3000), "label": labels, "p": answers, "score": scores})
    old = rows.assign(p=answers ^ ((answers < 2) & (rng.random(3000) < swapped)))
    args = "--predicted", "p", "--require", "multi_accuracy_diff > -0.02"
    assert doubts("compare", save(old, "old.csv"), save(rows), *args) == found
    run("report", "old.csv", *args[:2], "-o", "old.json")
    assert doubts("compare", "old.json", "new.csv", *args) == found


@pytest.mark.parametrize(("shift", "found"), [(1, {"weak_ranking_unplaced"}), (0, set())])
def test_a_scan_of_scores_that_belong_to_other_rows(shift, found, save):
    path = save(cases(4000).assign(score=lambda rows: np.roll(rows["score"], shift)))
    assert doubts("scan", path, "--by", "site", "--require", "segments_found < 1") == found


def test_a_scan_of_a_narrow_band_of_risks(save):
    band = "--where", "score > 0.25", "--where", "score < 0.3"
    args = "--by", "site", *band, "--require", "segments_found < 1"
    assert doubts("scan", save(cases(40_000)), *args) == set()


@pytest.mark.parametrize("rule", ["oe_ratio > 0.8", "ece < 0.9"])
def test_reversed_labels_pass_no_rule_on_calibration(rule, save):
    assert doubts("report", save(cases()), "--require", rule) == set()
    assert doubts("report", "new.csv", "--positive=0", "--require", rule) == {"outcome_reversed"}


def test_a_scan_of_rows_that_all_have_the_event_in_the_end(save):
    rows = cases(4000)
    path = save(rows.assign(t=np.where(rows["label"], 1, 9) + rows["id"] / 4000, label=1))
    args = "--follow-up=t", "--horizon=5", "--by=site", "--require", "segments_found < 1"
    assert doubts("scan", path, *args) == set()
