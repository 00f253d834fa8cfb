"""Temperature scaling, against scipy's minimiser on its own log-softmax."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, log_softmax, softmax

import calibcli
from tests.helpers import run, words, write_csv

RNG = np.random.default_rng(5)
LOGITS = 2 * RNG.normal(size=(200, 3))
TRUTH = (LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)
SHARES = softmax(LOGITS, axis=1)
# A minimiser finds its argument to about the root of a double's precision.
CLOSE = 1e-6


def least_loss(logits, truth=TRUTH, weights=None, near=1.0):
    """The temperature, which must lie within a factor of 20 of `near`."""

    def loss(log_temperature):
        logs = log_softmax(logits / (near * np.exp(log_temperature)), axis=1)
        return -np.average(logs[np.arange(len(truth)), truth], weights=weights)

    return near * np.exp(minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 1e-10}).x)


def table(path, scores, truth=TRUTH, **more):
    return write_csv(path, label=truth, **{f"p_{k}": own for k, own in enumerate(scores.T)}, **more)


def recalibrated(path, *more, code=0):
    result = run("recalibrate", path, "--classes", "p_*", *more)
    assert result.exit_code == code, result.stderr
    return result


def new_scores(result):
    return pd.read_csv(io.StringIO(result.stdout)).iloc[:, -3:].to_numpy()


@pytest.mark.parametrize("factor", [1e-4, 1, 400, 1e8])
def test_logits_of_any_size_are_fitted_and_saved(factor, tmp_path):
    path, saved = table(tmp_path / "a.csv", factor * LOGITS), tmp_path / "map.json"
    fitted = recalibrated(path, "--scale", "softmax", "--fit", path, "--save", saved)
    best = least_loss(factor * LOGITS, near=factor)
    expected = pytest.approx(softmax(factor * LOGITS / best, axis=1), abs=CLOSE)
    assert json.loads(saved.read_text())["temperature"] == pytest.approx(best, rel=CLOSE)
    assert new_scores(fitted) == expected
    assert recalibrated(path, "--scale", "softmax", "--map", saved).stdout == fitted.stdout
    in_python = calibcli.fit_map(TRUTH, factor * LOGITS, classes=True, scale="softmax")
    assert in_python.apply(factor * LOGITS, scale="softmax") == expected


@pytest.mark.parametrize(
    ("scale", "scores", "logs"),
    [
        ("log", log_softmax(400 * LOGITS, axis=1), 400 * LOGITS),
        ("logit", 400 * LOGITS, log_expit(400 * LOGITS)),
    ],
)
def test_logarithms_do_not_underflow_either(scale, scores, logs, tmp_path):
    path = table(tmp_path / "a.csv", scores)
    result = recalibrated(path, "--scale", scale, "--fit", path)
    expected = softmax(logs / least_loss(logs, near=400), axis=1)
    assert new_scores(result) == pytest.approx(expected, abs=CLOSE)
    assert f"read them without --scale {scale}" in words(result.stderr)


def test_folds_and_thresholds_do_not_depend_on_the_unit_of_the_logits(tmp_path):
    small, large = (
        recalibrated(table(tmp_path / "a.csv", one), "--scale", "softmax", "--threshold", "top=30%")
        for one in (LOGITS, 1000 * LOGITS)
    )
    assert new_scores(large) == pytest.approx(new_scores(small), abs=1e-9)
    assert new_scores(large)[:, -1].sum() == pytest.approx(60, abs=6)


def test_logits_stay_with_their_rows_when_some_are_left_out():
    weights, logits = np.arange(200) % 3, 400 * LOGITS
    logits[4, 1] = np.nan
    options = {"scale": "softmax", "drop_missing": True}
    fitted = calibcli.fit_map(TRUTH, logits, classes=True, weight=weights, **options)
    best = least_loss(400 * LOGITS, weights=np.where(np.arange(200) == 4, 0, weights), near=400)
    expected = pytest.approx(softmax(logits / best, axis=1), abs=CLOSE, nan_ok=True)
    assert fitted.apply(logits, **options) == expected


def test_a_row_of_zeros_stays_and_is_no_gain(tmp_path):
    shares = np.vstack([np.zeros((50, 3)), SHARES[50:]])
    path, saved = table(tmp_path / "a.csv", shares), tmp_path / "map.json"
    unchanged = {"method": "temperature", "classes": ["0", "1", "2"], "temperature": 1}
    saved.write_text(json.dumps({"map_version": 1, "scale": "probability"} | unchanged))
    result = recalibrated(path, "--map", saved)
    assert new_scores(result) == pytest.approx(shares)
    assert calibcli.load_map(saved).apply(shares) == pytest.approx(shares)
    assert not re.search(r"Model log loss \d", words(result.stderr))
    assert "probability of 0 on 50 rows, first at line 2" in words(result.stderr).replace(
        f"{path}, ", ""
    )


def test_rows_that_are_rescaled_to_one_are_counted(tmp_path):
    halved = SHARES * np.where(np.arange(200) < 7, 0.5, 1)[:, None]
    assert "up to 1 on 7 rows" in words(recalibrated(table(tmp_path / "a.csv", halved)).stderr)
    assert "up to 1" not in words(recalibrated(table(tmp_path / "a.csv", SHARES.round(2))).stderr)


def test_rows_that_take_no_part_in_the_fit_are_counted(tmp_path):
    shares = SHARES.copy()
    shares[np.arange(9), TRUTH[:9]] = 0
    path, saved = table(tmp_path / "a.csv", shares), tmp_path / "map.json"
    for args in ([path], [table(tmp_path / "b.csv", SHARES), "--fit", path]):
        assert "leaves out 9 rows" in words(recalibrated(*args, "--save", saved).stderr)
        best = least_loss(LOGITS[9:], TRUTH[9:])
        assert json.loads(saved.read_text())["temperature"] == pytest.approx(best, rel=CLOSE)
    assert "rows_not_fitted" in dict(calibcli.fit_map(TRUTH, shares, classes=True).notes)
    assert "rows_not_fitted" not in dict(calibcli.fit_map(TRUTH, SHARES, classes=True).notes)


@pytest.mark.parametrize(
    ("shares", "truth", "cause"),
    [
        (SHARES, SHARES.argmax(axis=1), "include wrong answers"),
        (SHARES, SHARES.argmin(axis=1), "no better than guessing"),
        (np.eye(3)[(TRUTH + 1) % 3], TRUTH, "0 on every row"),
    ],
)
def test_a_refusal_names_its_cause_and_no_other_method(shares, truth, cause, tmp_path):
    said = words(recalibrated(table(tmp_path / "a.csv", shares, truth), code=3).stderr)
    assert (cause in said, "--method" in said) == (True, False)


def test_a_map_of_uneven_vectors_takes_any_length(tmp_path):
    lengths = np.maximum(np.arange(200) % 2 + 2, TRUTH + 1)
    padded = np.where(np.arange(3) < lengths[:, None], 400 * LOGITS, -np.inf)
    vectors = [row[:length].tolist() for row, length in zip(padded, lengths, strict=True)]
    best, saved = least_loss(padded, near=400), tmp_path / "map.json"
    calibcli.fit_map(TRUTH, vectors, classes=True, scale="softmax").save(saved)
    applied = calibcli.load_map(saved).apply(vectors, scale="softmax")
    assert applied == pytest.approx(softmax(padded / best, axis=1), abs=CLOSE)
    args, four = ["-", "--classes", "z", "--scale", "softmax", "--map", saved], [0, 90, 200, 700]
    result = run("recalibrate", *args, stdin=json.dumps({"z": four}))
    assert new_scores(result)[0] == pytest.approx(softmax(np.array(four) / best)[1:], abs=CLOSE)
    calibcli.fit_map(TRUTH, LOGITS, classes=True, scale="softmax").save(saved)
    assert run("recalibrate", *args, stdin=json.dumps({"z": four})).exit_code == 3
