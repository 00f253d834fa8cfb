"""The maps for one score: their steps, their flags, and the advice around them."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression

import calibcli
from tests.helpers import draw, run, words, write_csv


def votes():
    """Labels, and tenths that were added up in two ways: 0.3 is also 0.30000000000000004."""
    labels, scores = draw(600)
    tenths = (10 * scores).round().astype(int)
    summed = np.append(0, np.full(10, 0.1).cumsum())[tenths]
    lower, higher = np.sort([tenths / 10, summed], axis=0)
    return labels, tenths / 10, np.where(labels, higher, lower)


@pytest.mark.parametrize("method", ["isotonic", "binning"])
def test_no_step_lies_between_scores_that_differ_by_rounding(method):
    labels, meant, given = votes()
    new = calibcli.fit_map(labels, given, method=method, bins=40).apply(given)
    assert pd.Series(new).groupby(meant).nunique().max() == 1


def test_single_precision_does_not_move_an_isotonic_map(tmp_path):
    labels, meant, given = votes()
    calibcli.fit_map(labels, given, method="isotonic").save(tmp_path / "map.json")
    saved = json.loads((tmp_path / "map.json").read_text())
    served = np.interp(given.astype(np.float32), saved["knots"], saved["values"])
    # Single precision moves a score by 6e-8 at most, on slopes of 10 at most.
    assert served == pytest.approx(IsotonicRegression().fit_transform(meant, labels), abs=6e-7)


@pytest.mark.parametrize("scores", [[1e-60, 1e-50], [1 - 1e-10, 1 - 1e-13], [0.5, 0.5000002]])
def test_scores_that_truly_differ_keep_their_step(scores):
    assert calibcli.fit_map([0, 1], scores, method="isotonic").apply(scores).tolist() == [0, 1]


@pytest.mark.parametrize("method", ["isotonic", "binning", "platt"])
@pytest.mark.parametrize("threshold", ["0.5", "sensitivity=0.8", "youden"])
def test_flagged_follows_from_the_score_beside_it(method, threshold, tmp_path):
    labels, scores = draw(500)
    path = write_csv(tmp_path / "a.csv", label=labels, score=scores)
    result = run("recalibrate", path, "--method", method, "--threshold", threshold)
    rows = pd.read_csv(io.StringIO(result.stdout), converters={"score": float})
    stated = float(re.search(r"flagged from (\S+)", words(result.stderr))[1])
    assert rows["flagged"].tolist() == (rows["score"] >= stated).tolist()
    if threshold == "sensitivity=0.8" and method != "platt":
        assert 0.8 <= rows["flagged"][labels == 1].mean() < 0.85


def test_the_saved_threshold_is_that_of_the_saved_map(tmp_path):
    labels, scores = draw(500)
    path, saved = write_csv(tmp_path / "a.csv", label=labels, score=scores), tmp_path / "map.json"
    args = "--method", "binning", "--threshold", "top=10%", "--save", saved
    said = words(run("recalibrate", path, *args).stderr)
    top_rate = labels[scores.argsort()[-50:]].mean()
    assert json.loads(saved.read_text())["threshold"] == top_rate
    assert f"meets --threshold top=0.1 from {top_rate}" in said


@pytest.mark.parametrize("method", ["platt", "intercept", "isotonic"])
def test_certain_scores_of_the_training_file_are_counted(method, tmp_path):
    labels, scores = draw(200)
    path = write_csv(tmp_path / "a.csv", label=labels, score=scores)
    train = write_csv(tmp_path / "b.csv", label=labels, score=[0, 1, 1, *scores[3:]])
    said = words(run("recalibrate", path, "--fit", train, "--method", method).stderr)
    assert ("leaves out 3 rows" in said) == (method != "isotonic")


def test_advice_names_only_what_would_work(tmp_path):
    apart = write_csv(tmp_path / "a.csv", label=[0, 0, 1, 1], score=[0.1, 0.2, 0.7, 0.8], n=[2] * 4)
    args = "recalibrate", apart, "--fit", apart, "--count", "n"
    followed = run(*args, *re.search(r"--method \w+", words(run(*args).stderr))[0].split())
    assert (followed.exit_code, "cross-fit" in followed.stderr) == (0, False)
    alike = write_csv(tmp_path / "b.csv", label=[1, 1], score=[0.1, 0.2])
    assert "--method" not in run("recalibrate", alike, "--fit", alike).stderr
