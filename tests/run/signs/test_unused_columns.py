"""Columns that say what the rows stand for, and that the run was not told of."""

import numpy as np
import pytest

from tests.run.gating import FLOOR, cases, doubts

PRECISE = ["--threshold", "0.5", "--require", "ppv >= 0.01"]


def test_the_weights_of_a_downsampled_outcome(save):
    rows = cases()
    path = save(rows.assign(weight=np.where(rows["label"], 1, 20)))
    assert doubts("report", path, *PRECISE) == {"weights_unused"}
    assert doubts("report", path, *PRECISE, "--weight", "weight") == set()
    assert doubts("report", path, *FLOOR) == set()


@pytest.mark.parametrize("kind", ["balanced", "of the body"])
def test_weights_that_say_nothing_of_the_sampling(kind, save):
    rows = cases()
    rows = rows[(rows["label"] == 0) | (rows["id"] % 4 == 0)]
    balanced = len(rows) / rows.groupby("label")["id"].transform("size")
    weights = balanced if kind == "balanced" else 50 + rows["id"] % 40
    assert doubts("report", save(rows.assign(weight=weights)), *PRECISE) == set()


def test_a_table_that_counts_its_rows(save):
    rows = cases(20_000).round(2)
    path = save(rows.value_counts(["score", "label"]).reset_index())
    assert doubts("report", path, *PRECISE) == {"counts_unused"}
    assert doubts("report", path, *PRECISE, "--count", "count") == set()
    assert doubts("report", save(rows.rename(columns={"id": "count"})), *PRECISE) == set()


@pytest.mark.parametrize(
    ("more", "found"),
    [([], {"training_rows"}), (["--where", "split=test"], set()), (["--by", "split"], set())],
)
def test_rows_that_the_model_was_trained_on(more, found, save):
    path = save(cases().assign(split=["train"] * 1500 + ["test"] * 500))
    assert doubts("auc", path, *more, *FLOOR) == found
