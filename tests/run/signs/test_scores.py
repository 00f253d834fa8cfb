"""Scores that were filled in, mixed or taken from the wrong column."""

import numpy as np
import pytest

from tests.helpers import run
from tests.run.gating import FLOOR, NO_WORSE, cases, doubts, of_classes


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


def test_a_stray_score_does_not_hide_a_filler(save):
    rows = cases()
    filled = rows["score"].mask(rows["id"] % 2 == 0, 0).mask(rows["id"] == 2, -0.02)
    old = save(rows.assign(score=filled), "old.csv")
    assert doubts("compare", old, save(rows), *NO_WORSE) == {"scores_filled"}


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


@pytest.mark.parametrize(("grade", "found"), [(1, {"score_is_a_code"}), (0, set())])
def test_graded_answers_with_no_confidence(grade, found, save):
    rows = cases()
    rows.loc[::10, ["label", "score"]] = grade, 0
    args = "--correct", "label", "--require", "multi_accuracy > 0.3"
    assert doubts("report", save(rows), *args) == found


@pytest.mark.parametrize("scale", [[], ["--scale", "logit"]])
@pytest.mark.parametrize("factor", [1, 0.3])
def test_outcomes_that_were_scored_on_two_scales(scale, factor, save):
    rows = cases().assign(score=lambda rows: factor * rows["score"])
    logits = np.log(rows["score"] / (1 - rows["score"]))
    assert doubts("auc", save(rows.assign(score=logits)), *scale, *FLOOR) == set()
    mixed = rows.assign(score=rows["score"].where(rows["label"] == 1, logits))
    assert doubts("auc", save(mixed), *scale, *FLOOR) == {"scales_differ"}


@pytest.mark.parametrize("twin", ["score.1", "score_right", "label_right", "label:1"])
def test_a_second_column_of_the_same_name_after_a_join(twin, save):
    rows, name = cases(), twin[:5]
    assert doubts("auc", save(rows.assign(label_right=rows["label"])), *FLOOR) == set()
    other = rows[name].where(rows["id"] % 10 > 0, 1 - rows[name])
    path = save(rows.assign(**{twin: other}))
    assert doubts("auc", path, *FLOOR) == {"twin_column"}
    assert doubts("auc", path, f"--{name}", twin, *FLOOR) == set()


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
    ("filler", "rule", "found"),
    [(0, "cal_slope > 0.1", "certain_errors_left_out"), (999, "auc > 0.6", "score_is_a_code")],
)
def test_a_filler_on_few_rows_that_are_many_of_the_rare_events(filler, rule, found, save):
    rows = cases(6000)
    rows = rows[(rows["label"] == 0) | (rows["label"].cumsum() <= 60)].copy()
    assert doubts("report", save(rows), "--require", rule) == set()
    rows.loc[rows.index[rows["label"] == 1][:20], "score"] = filler
    assert doubts("report", save(rows), "--require", rule) == {found}


def test_percentages_that_are_read_as_log_odds(save):
    rows = cases()
    old = save(rows.assign(score=100 * rows["score"]), "old.csv")
    new = save(rows.assign(score=np.log(rows["score"] / (1 - rows["score"]))))
    args = "compare", old, new, "--require", "brier_diff <= 0.005"
    assert doubts(*args, "--scale", "logit") == {"doubtful_scale"}
    assert doubts(*args, "--scale", "percent", "--scale", "logit") == set()


@pytest.mark.parametrize(("by", "found"), [("label", {"score_is_a_code"}), ("site", set())])
def test_gaps_that_were_filled_with_the_mean_of_their_outcome(by, found, save):
    rows = cases()
    rows["score"] = rows["score"].mask(rows["id"] % 3 == 0)
    path = save(rows.fillna({"score": rows.groupby(by)["score"].transform("mean")}))
    assert doubts("auc", path, *FLOOR) == found
