"""Columns that say what the rows stand for, and that the run was not told of."""

import numpy as np
import pandas as pd
import pytest

from tests.run.gating import FLOOR, cases, doubts

PRECISE = ["--threshold", "0.5", "--require", "ppv >= 0.01"]


@pytest.mark.parametrize("order", ["id", "label"])
def test_the_weights_of_a_downsampled_outcome(order, save):
    rows = cases(4000).sort_values(order)
    path = save(rows.assign(weight=np.where(rows["label"], 1, 10 + rows["id"] % 30)))
    assert doubts("report", path, *PRECISE) == {"doubtful_weights"}
    assert doubts("report", path, *PRECISE, "--weight", "weight") == set()
    assert doubts("report", path, *FLOOR) == set()


@pytest.mark.parametrize("kind", ["balanced", "for events", "of the body"])
def test_weights_that_say_nothing_of_the_sampling(kind, save):
    rows = cases()
    rows = rows[(rows["label"] == 0) | (rows["id"] % 4 == 0)]
    at_birth = np.random.default_rng(0).normal(3400 - 2000 * rows["label"], 600)
    balanced = len(rows) / rows.groupby("label")["id"].transform("size")
    weights = {"balanced": balanced, "for events": 1 + 49 * rows["label"]}.get(kind, at_birth)
    assert doubts("report", save(rows.assign(weight=weights)), *PRECISE) == set()


@pytest.mark.parametrize("keys", [["score", "label"], ["label", "site", "score"]])
def test_a_table_that_counts_its_rows(keys, save):
    rows = cases(20_000).round(3)
    path = save(rows.value_counts(keys).sort_index().reset_index())
    assert doubts("report", path, *PRECISE) == {"counts_unused"}
    assert doubts("report", path, *PRECISE, "--count", "count") == set()
    assert doubts("report", save(rows.rename(columns={"id": "count"})), *PRECISE) == set()


@pytest.mark.parametrize(
    ("more", "found"),
    [
        ([], {"training_rows"}),
        (["--where", "site=a"], {"training_rows"}),
        (["--model", "site"], {"training_rows"}),
        (["--where", "id < 1500"], set()),
        (["--where", "split=test"], set()),
        (["--where", "split=test,train"], {"training_rows"}),
        (["--by", "split"], set()),
        (["--by", "split", "--require-overall"], {"training_rows"}),
        (["--by", "split", "--require-overall", "ks > 0.1"], {"training_rows"}),
    ],
)
def test_rows_that_the_model_was_trained_on(more, found, save):
    path = save(cases(4000).assign(split=["test"] * 1500 + ["train"] * 2500))
    assert doubts("auc", path, *FLOOR, *more) == found


@pytest.mark.parametrize("pattern", ["all/{}.csv", "all/{}/preds.csv", "all/split={}/part.csv"])
def test_training_rows_among_pooled_files(pattern, save):
    save(cases()[:1000], pattern.format("test"))
    save(cases()[1000:], pattern.format("train"))
    paths = [pattern.format(one) for one in ("test", "train")]
    assert doubts("auc", *paths, "--pool", *FLOOR) == {"training_rows"}


def test_only_the_training_rows_are_marked(save):
    path = save(cases().assign(split=["train", None] * 1000))
    assert doubts("auc", path, *FLOOR) == {"training_rows"}


@pytest.mark.parametrize(
    "column",
    [
        {"phase": ["training", "rest"] * 1000},
        {"mode": ["train", "car", "bus", None] * 500},
        {"model": ["a", "b"] * 1000},
        {"training": [0, 1] * 1000},
    ],
)
def test_columns_that_only_sound_suspect(column, save):
    assert doubts("auc", save(cases().assign(**column)), *FLOOR) == set()


@pytest.mark.parametrize(("scored", "found"), [(0, {"training_rows"}), (1000, set())])
def test_a_split_in_the_file_of_outcomes(scored, found, save):
    rows = cases().assign(is_train=[True] * 1000 + [False] * 1000)
    labels = "--labels-file", save(rows[["id", "label", "is_train"]], "labels.csv")
    path = save(rows[["id", "score"]][scored:])
    assert doubts("auc", path, *labels, "--common-ids", "--accept=scores_missing", *FLOOR) == found


def test_a_sampling_rate_given_as_the_weight(save):
    rows = cases().assign(sampling_rate=lambda rows: np.where(rows["label"], 1, 0.02))
    assert doubts("report", save(rows), *PRECISE, "--weight=sampling_rate") == {"doubtful_weights"}
    assert doubts("report", save(rows), *PRECISE) == {"doubtful_weights"}


@pytest.mark.parametrize("more", [[], ["--model", "site"]])
@pytest.mark.parametrize(
    ("gained", "found"), [({"score.1": 0.5}, "twin_column"), ({"split": "train"}, "training_rows")]
)
def test_a_column_that_only_a_later_part_has(gained, found, more, save):
    save(cases()[:1000], "parts/a.csv")
    save(cases()[1000:].assign(**gained), "parts/b.csv")
    assert doubts("auc", "parts", "--pool", *more, *FLOOR) == {found}


@pytest.mark.parametrize(
    ("more", "found"),
    [
        ([], {"models_pooled"}),
        (["--cluster=id"], {"models_pooled"}),
        (["--model=model"], set()),
        (["--by=model"], set()),
        (["--where=model=a"], set()),
    ],
)
def test_a_long_table_read_as_one_model(more, found, save):
    path = save(pd.concat([cases().assign(model=name) for name in "ab"]))
    assert doubts("auc", path, *more, *FLOOR) == found


def test_models_in_folders_and_one_model_in_repeated_folds(save):
    for model in "ab":
        save(cases().assign(model="xgb"), f"same/{model}.csv")
        save(cases(), f"lake/model={model}/part.csv")
    assert doubts("auc", "same", "--pool", *FLOOR) == set()
    assert doubts("auc", "lake", "--pool", *FLOOR) == {"models_pooled"}


@pytest.mark.parametrize(("changed", "found"), [(0, set()), (100, {"doubtful_label"})])
def test_a_true_outcome_that_differs_only_after_the_first_rows(changed, found, save):
    rows = cases(3000)
    rows["y_true"] = rows["label"].where(rows["id"] < 3000 - changed, 1)
    assert doubts("auc", save(rows), *FLOOR) == found


@pytest.mark.parametrize(
    ("more", "found"), [({}, {"training_rows"}), ({"fold": 1}, set()), ({"cv": 1}, set())]
)
def test_nothing_but_training_rows(more, found, save):
    assert doubts("auc", save(cases().assign(split="train", **more)), *FLOOR) == found


@pytest.mark.parametrize(
    ("more", "found"),
    [
        (["--where", "site=a"], {"training_rows"}),
        (["--model", "site"], {"training_rows"}),
        (["--where", "split=train"], set()),
    ],
)
def test_only_their_own_column_chooses_training_rows(more, found, save):
    assert doubts("auc", save(cases().assign(split="train")), *FLOOR, *more) == found


@pytest.mark.parametrize(
    ("column", "found"),
    [
        ({"split": "train", "cv_risk": 1}, {"training_rows"}),
        ({"mode": "train"}, set()),
        ({"group": ["train", "test"] * 1000}, {"training_rows"}),
        ({"cohort": ["derivation", "validation"] * 1000}, {"training_rows"}),
        ({"version": [1, 2] * 1000, "id": [1, 1, 2, 2] * 500}, set()),
    ],
)
def test_other_words_for_a_split(column, found, save):
    assert doubts("auc", save(cases().assign(**column)), *FLOOR) == found


def test_the_epochs_of_one_run_are_models(save):
    path = save(pd.concat([cases().assign(epoch=epoch) for epoch in range(3)]))
    assert doubts("auc", path, *FLOOR, "--cluster", "id") == set()
    assert doubts("auc", path, *FLOOR) == {"models_pooled"}


def test_a_balanced_benchmark_is_one_model(save):
    rows = pd.concat([cases().assign(config=one) for one in ("en", "de")]).assign(id=range(4000))
    assert doubts("auc", save(rows), *FLOOR) == set()


def test_counts_do_not_stand_in_for_forgotten_weights(save):
    rows = cases().assign(n=1, weight=lambda rows: 10 - 9 * rows["label"])
    assert doubts("report", save(rows), "--count", "n", *PRECISE) == {"doubtful_weights"}
