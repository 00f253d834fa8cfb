"""Python takes the columns of any library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import calibcli
from calibcli.inputs.in_memory import read_models
from tests.helpers import draw

Y, P = draw(50)
SITES = np.array(["x", "y"] * 25)


class Tensor:
    """Has nothing but what numpy asks for."""

    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values


COLUMNS = {
    "polars series": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"v": values}),
    "pandas frame": pd.DataFrame,
    "arrow": lambda values: pa.chunked_array([values[:9], values[9:]]),
    "tensor": Tensor,
    "n by 1": lambda values: values[:, None],
    "tensor, n by 1": lambda values: Tensor(values[:, None]),
    "lists of one": lambda values: values[:, None].tolist(),
}


@pytest.mark.parametrize("convert", COLUMNS.values(), ids=COLUMNS)
def test_one_column(convert):
    assert calibcli.evaluate(convert(Y), convert(P)).auc == pytest.approx(roc_auc_score(Y, P))
    # A straight line between the two knots.
    line = calibcli.fit_map([0, 1], [0.0, 1.0], method="isotonic")
    assert line.apply(convert(P)) == pytest.approx(P)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_frames_of_models_groups_and_classes(frame):
    models, groups = frame({"a": P, "b": 1 - P}), frame({"site": SITES})
    found = calibcli.compare(Y, models, by=groups)["b"].groups["site", "y"]
    assert found.auc == pytest.approx(roc_auc_score(Y[1::2], 1 - P[1::2]))
    classes = calibcli.evaluate(np.where(Y, "a", "b"), models, classes=True).classes
    assert classes["a"].auc == pytest.approx(roc_auc_score(Y, P))


def test_a_polars_category_and_null():
    labels = pl.Series(["no", "yes", None], dtype=pl.Categorical)
    result = calibcli.evaluate(labels, pl.Series([0.1, 0.7, 0.2]), drop_missing=True)
    assert (result.n, result.auc) == (2, 1)


def test_a_map_does_not_advise_leaving_scores_out():
    with pytest.raises(calibcli.InputError, match=r"Fill in the gaps\.$"):
        calibcli.fit_map(Y, P).apply([0.2, None])


# Both differences are 0.2, which in floating point 1.1 - 0.9 exceeds.
TIED_LOGITS = [[0.1, 0.3], [0.9, 1.1]]


def test_equal_differences_of_logits_are_a_tie():
    assert calibcli.evaluate([0, 1], TIED_LOGITS, scale="softmax").auc == 0.5


def test_a_code_for_missing_is_sought_among_the_logits_and_not_their_differences():
    logits = [[10, 1], [0, 2], [1, 3], [-9, 5], [-9, 0]]
    options = {"scale": "softmax", "missing": -9, "drop_missing": True}
    result = calibcli.evaluate([0, 1, 1, 0, 0], logits, **options)
    assert (result.n, result.auc) == (3, 1)


def test_long_format_takes_pairs_of_logits_and_refuses_a_lone_one():
    options = {"scale": "softmax", "model": list("aabb"), "id": [1, 2, 1, 2]}
    models, _ = read_models([0, 1, 0, 1], {"score": [[0, 1], [0, 2], [3, 0], [1, 0]]}, **options)
    assert [one.scores[0].tolist() for one in models] == [[1, 2], [-3, -1]]
    with pytest.raises(calibcli.InputError, match="two columns of logits"):
        read_models([0, 1, 0, 1], {"score": [1, 2, 0, 0]}, **options)


def test_a_single_model_in_long_format_loses_no_rows():
    (model,), _ = read_models([0, 1], {"score": [0.2, 0.7]}, model=["a", "a"], id=[1, 2])
    assert model.notes == ()
