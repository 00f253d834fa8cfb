"""A saved map is plain numbers that any system can apply."""

import io
import json
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from jsonschema import validate

import calibcli
from tests.helpers import CASES, CLEAN, REFERENCE, draw, run, words, write_csv

TEST, TRAIN = REFERENCE / "recal_test.csv", REFERENCE / "recal_train.csv"
METHODS = ["platt", "intercept", "isotonic", "binning"]


def saved(folder, *args):
    result = run("recalibrate", *args, "--save", folder / "map.json")
    assert result.exit_code == 0, result.stderr
    return folder / "map.json"


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_map_gives_the_bytes_of_fit(method, tmp_path):
    expected = run("recalibrate", TEST, "--fit", TRAIN, "--method", method).stdout_bytes
    for args in ([TRAIN], [CLEAN, "--fit", TRAIN]):
        path = saved(tmp_path, *args, "--method", method)
        assert run("recalibrate", TEST, "--map", path).stdout_bytes == expected
    schema = json.loads(files("calibcli").joinpath("map_schema.json").read_text())
    validate(json.loads(path.read_text()), schema)


def by_the_manual(stored, scores):
    p = {"probability": scores, "percent": scores / 100, "logit": 1 / (1 + np.exp(-scores))}
    p = p[stored["scale"]]
    if stored["method"] == "isotonic":
        return np.interp(p, stored["knots"], stored["values"])
    if stored["method"] == "binning":
        return np.array(stored["values"])[[sum(k < one for k in stored["knots"]) for one in p]]
    return 1 / (1 + np.exp(-(stored["intercept"] + stored["slope"] * np.log(p / (1 - p)))))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("train", "scale", "scores"),
    [
        (CLEAN, "probability", np.linspace(0.0013, 0.9987, 200)),
        (CASES / "logits.csv", "logit", np.linspace(-6, 6, 200)),
        (CASES / "percent-bare.csv", "percent", np.linspace(0.13, 99.87, 200)),
    ],
)
def test_the_manuals_formula_gives_the_same_scores(method, train, scale, scores, tmp_path):
    path = saved(tmp_path, train, "--method", method, "--scale", scale, "--bins", 4)
    unlabelled = "score\n" + "\n".join(map(str, scores))
    written = run("recalibrate", "-", "--map", path, stdin=unlabelled).stdout
    expected = by_the_manual(json.loads(path.read_text()), scores)
    assert pd.read_csv(io.StringIO(written))["score"].to_numpy() == pytest.approx(expected, 1e-12)


LINE = {"map_version": 1, "method": "platt", "scale": "probability", "intercept": 0, "slope": 1}
STEPS = LINE | {"method": "isotonic", "knots": [0.1, 0.5], "values": [0.2, 0.6]}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (json.dumps(LINE)[:-9], "not valid JSON"),
        ("[]", "map_version"),
        (json.dumps(LINE | {"map_version": 2}), "version 2"),
        (json.dumps(LINE | {"slope": "__import__('os')"}), "$.slope"),
        (json.dumps(LINE | {"slope": float("nan")}), "NaN"),
        (json.dumps(LINE | {"slope": 10**400}), "not a finite number"),
        (json.dumps(LINE | {"slope": 1e305}), "too large"),
        (json.dumps(LINE | {"method": "intercept", "slope": 2}), "has slope 1"),
        (json.dumps(LINE | {"method": "beta"}), "beta"),
        (json.dumps(LINE | {"method": "binning"}), "required"),
        (json.dumps(STEPS | {"values": [0.2, 1.5]}), "1.5"),
        (json.dumps(STEPS | {"values": [0.2]}), "2 knots"),
        (json.dumps(STEPS | {"knots": [0.5, 0.1]}), "do not rise"),
        (json.dumps(STEPS | {"values": [0.5, 0.1]}), "fall"),
        (json.dumps(LINE | {"scale": "logit"}), "--scale logit"),
        (" " * (5 << 20), "limit"),
    ],
    ids=lambda text: text[:12],
)
def test_an_unsound_map_is_refused_with_the_cause(content, named, tmp_path):
    (tmp_path / "map.json").write_text(content)
    result = run("recalibrate", CLEAN, "--map", tmp_path / "map.json")
    assert (result.exit_code, result.stdout) == (3, "")
    assert named in result.stderr


def test_scores_on_another_scale_are_refused(tmp_path):
    of_logits = saved(tmp_path, CASES / "logits.csv", "--scale", "logit")
    assert run("recalibrate", CASES / "percent-bare.csv", "--map", of_logits).exit_code == 3
    assert "read as logit" in words(
        run("recalibrate", CASES / "logits.csv", "--map", of_logits).stderr
    )
    of_risks = saved(tmp_path, CLEAN)
    for more in ([], ["--scale", "logit"]):
        assert run("recalibrate", CASES / "logits.csv", "--map", of_risks, *more).exit_code == 3


def test_nothing_is_overwritten_or_ignored(tmp_path):
    path, data = saved(tmp_path, CLEAN), tmp_path / "data.csv"
    data.write_bytes(CLEAN.read_bytes())
    assert run("recalibrate", data, "--save", data).exit_code == 3
    assert data.read_bytes() == CLEAN.read_bytes()
    for more in (["--fit", CLEAN], ["--save", tmp_path / "b.json"], ["--method", "platt"]):
        assert run("recalibrate", CLEAN, "--map", path, *more).exit_code == 2
    assert run("recalibrate", CLEAN, "--save", data, "-o", data).exit_code == 2


def test_scores_that_may_be_logarithms_are_not_taken_for_logits(tmp_path):
    path, text = saved(tmp_path, CASES / "logits.csv", "--scale", "logit"), "score\n-0.3\n-2\n"
    assert run("recalibrate", "-", "--map", path, stdin=text).exit_code == 3
    assert run("recalibrate", "-", "--map", path, "--scale", "logit", stdin=text).exit_code == 0


@pytest.mark.parametrize("method", ["platt", "binning", "isotonic"])
def test_a_missing_score_gets_no_risk(method):
    new = calibcli.fit_map(*draw(300), method=method).apply([0.1, np.nan, 0.9], drop_missing=True)
    assert np.isnan(new).tolist() == [False, True, False]


def test_a_map_of_risks_is_not_for_confidences(tmp_path):
    labels, scores = draw(300)
    sure, said = np.maximum(scores, 1 - scores), 1 * (scores > 0.5)
    path = write_csv(tmp_path / "a.csv", label=labels, score=scores, sure=sure, said=said)
    saved, confidences = tmp_path / "map.json", ["--score", "sure", "--predicted", "said"]
    run("recalibrate", path, "--save", saved)
    assert run("recalibrate", path, "--map", saved, *confidences).exit_code == 3
    run("recalibrate", path, "--save", saved, *confidences)
    assert run("recalibrate", path, "--map", saved, *confidences).exit_code == 0
    assert "is for confidences" in run("recalibrate", path, "--map", saved).stderr


def test_cross_fitted_rows_are_flagged_as_the_target_asks(tmp_path):
    labels, scores = draw(2000)
    path = write_csv(tmp_path / "a.csv", label=labels, score=scores)
    written = run("recalibrate", path, "--method", "binning", "--threshold", "top=10%").stdout
    # A step of one fold holds about 40 rows, and ties are never split.
    assert 150 < sum(line.endswith(",1") for line in written.splitlines()) <= 200
