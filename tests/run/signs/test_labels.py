"""Labels that were made from the scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.helpers import run
from tests.run.gating import FLOOR, cases, doubts, followed, of_classes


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


def test_probabilities_that_are_the_labels(save):
    rows = of_classes()
    rows = rows.assign(**{f"p_{code}": (rows["label"] == code) * 1 for code in range(3)})
    args = "--classes", "p_*", "--require", "multi_log_loss < 1"
    assert doubts("report", save(rows), *args) == {"doubtful_label"}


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


@pytest.mark.parametrize(("low", "high"), [(1e-7, 1 - 1e-7), (-1, 1), (0, 100)])
def test_a_score_that_is_the_label_on_another_scale(low, high, save):
    rows = cases().assign(score=lambda rows: np.where(rows["label"], high, low))
    assert doubts("auc", save(rows), *FLOOR) == {"doubtful_label"}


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


@pytest.mark.parametrize(("outcome", "filler"), [(0, 0.1), (1, 0.8)])
def test_scores_that_were_joined_for_one_outcome_alone(outcome, filler, save):
    rows = cases()
    rows.loc[rows["label"] == outcome, "score"] = filler
    assert doubts("auc", save(rows), *FLOOR) == {"doubtful_label"}


def test_two_classes_whose_labels_and_scores_were_sorted_apart(save):
    rows = cases()
    rows = rows.assign(p_0=1 - rows["score"], p_1=rows["score"])
    args = "--classes", "p_*", "--require", "macro_auc > 0.6"
    assert doubts("report", save(rows), *args) == set()
    rows = rows.sort_values("score").assign(label=np.sort(rows["label"]))
    assert doubts("report", save(rows), *args) == {"doubtful_label"}


@pytest.mark.parametrize("steps", [4, 7, 11])
def test_a_label_that_is_the_call_of_a_coarse_model(steps, save):
    rows = cases().assign(score=lambda rows: (rows["score"] * steps).round() / steps)
    assert doubts("auc", save(rows), *FLOOR) == set()
    leaked = rows.assign(label=(rows["score"] >= 0.5).astype(int))
    assert doubts("auc", save(leaked), *FLOOR) == {"doubtful_label"}
    # A coarse model that parts the outcomes widely may be just that good.
    apart = leaked.assign(score=0.2 * leaked["score"] + 0.8 * leaked["label"])
    assert doubts("auc", save(apart), *FLOOR) == set()


def test_a_sure_model_may_make_no_error_in_one_group(save):
    rows = cases().assign(site=lambda rows: np.where(rows["id"] < 1200, "a", "b"))
    rows["score"] = rows["score"].where(rows["id"] >= 1950, rows["label"])
    assert doubts("auc", save(rows), "--by", "site", *FLOOR) == set()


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


@pytest.mark.parametrize("copied", ["score", "label"])
def test_a_leak_in_a_small_group(copied, save):
    rows = cases(4000)
    is_in = rows["id"] % 10 == 0
    copy = rows["label"] if copied == "score" else 1 * (rows["score"] > 0.5)
    rows = rows.assign(
        site=np.where(is_in, "z", rows["site"]), **{copied: rows[copied].mask(is_in, copy)}
    )
    assert doubts("auc", save(rows), "--by", "site", *FLOOR) == {"doubtful_label"}


@pytest.mark.parametrize("copied", ["scores", "label", "nothing"])
def test_a_leak_in_one_group_of_several_classes(copied, save):
    rows = of_classes(3000).assign(site=np.arange(3000) % 5)
    is_in, columns = rows["site"] == 3, ["p_0", "p_1", "p_2"]
    if copied == "scores":
        rows.loc[is_in, columns] = np.eye(3)[rows["label"][is_in]]
    elif copied == "label":
        rows.loc[is_in, "label"] = rows.loc[is_in, columns].to_numpy().argmax(axis=1)
    args = "--classes", "p_*", "--by", "site", "--require", "multi_accuracy > 0.5"
    assert doubts("report", save(rows), *args) == (
        set() if copied == "nothing" else {"doubtful_label"}
    )


@pytest.mark.parametrize(("is_sure", "found"), [(False, {"doubtful_label"}), (True, set())])
def test_a_class_whose_score_is_its_own_indicator(is_sure, found, save):
    rows = of_classes()
    rows["p_0"] = (rows["label"] == 0).astype(float)
    if is_sure:
        others = rows[["p_1", "p_2"]]
        rows[["p_1", "p_2"]] = others.mul((1 - rows["p_0"]) / others.sum(axis=1), axis=0)
    args = "--classes", "p_*", "--require", "multi_accuracy > 0.5"
    assert doubts("report", save(rows), *args) == found
