import csv
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import calibcli
from tests.helpers import CASES, CLEAN, CLEAN_AUC, draw, metrics, parse, run, run_json, write_csv

FRAME = pd.read_csv(CLEAN)


@pytest.mark.parametrize(
    "convert", [list, tuple, np.array, pd.Series, lambda s: s.convert_dtypes()]
)
def test_gives_the_numbers_of_the_command_line(convert):
    result = calibcli.evaluate(convert(FRAME["label"]), convert(FRAME["score"]))
    assert result.auc == pytest.approx(CLEAN_AUC)
    assert result.metrics == metrics("report", CLEAN)


def test_compare_gives_the_numbers_of_the_command_line():
    other = CASES / "compare-same-ranking.csv"
    models = {"a": FRAME["score"], "b": pd.read_csv(other)["score"]}
    comparison = calibcli.compare(FRAME["label"], models)
    assert comparison["b"].metrics == pytest.approx(metrics("compare", CLEAN, other, index=1))
    assert comparison.to_frame()["model"].tolist() == ["a", "b"]
    assert parse(json.dumps(comparison.to_dict()))["results"][1]["baseline"] == "a"


def test_groups_and_frames():
    site = pd.Series(["x", "y"] * 20, name="site", dtype="category")
    result = calibcli.evaluate(FRAME["label"].map({0: "No", 1: "yes"}), FRAME["score"], by=site)
    assert result.groups["site", "y"].positives == FRAME["label"][1::2].sum()
    assert result.to_frame()["n"].tolist() == [40, 20, 20]
    assert pickle.loads(pickle.dumps(result)).auc == result.auc


@pytest.mark.parametrize(
    ("labels", "scores", "named"),
    [
        ([0, 1], [0.1], "lengths differ"),
        ([], [], "no rows"),
        ([0, 1], [0.1, None], "row 1"),
        ([0, 1], [0.1, np.nan], "missing"),
        ([0, 1], np.ma.array([0.1, 0.2], mask=[0, 1]), "missing"),
        ([0, 1], [0.1, np.inf], "infinite"),
        ([0, 1], [0.1, "high"], "not a number"),
        ([1, 2], [0.1, 0.2], "positive"),
        ([0, 1], np.eye(2), "predict_proba"),
        (pd.Series([0, 1]), pd.Series([0.1, 0.2], index=[1, 0]), "index"),
    ],
)
def test_validates_as_the_command_line_does(labels, scores, named):
    with pytest.raises(calibcli.InputError, match=named):
        calibcli.evaluate(labels, scores)


def test_bad_options():
    with pytest.raises(calibcli.UsageError, match="alpha"):
        calibcli.evaluate([0, 1], [0.1, 0.2], alpha=5)
    with pytest.raises(TypeError, match='"weight"'):
        calibcli.evaluate([0, 1], [0.1, 0.2], weights=[1, 2])


def test_the_callers_arrays_are_left_alone():
    labels, scores = np.array([2, 1, 2]), np.array([0.9, 0.1, 0.5])
    assert calibcli.evaluate(labels, scores, positive=2).auc == 1
    assert (labels.tolist(), scores.tolist()) == ([2, 1, 2], [0.9, 0.1, 0.5])


SITE = np.array(["x", "y"] * 20)


def test_gates_are_judged_as_on_the_command_line(tmp_path):
    path = write_csv(tmp_path / "p.csv", label=FRAME["label"], score=FRAME["score"], site=SITE)
    options = {"unsure": "pass", "min_per_class": 2, "by": {"site": SITE}}
    result = calibcli.evaluate(FRAME["label"], FRAME["score"], require=["auc >= 0.9"], **options)
    flags = ["--by", "site", "--require", "auc >= 0.9", "--unsure", "pass", "--min-per-class", 2]
    theirs = run_json("report", path, *flags, code=1)
    keys = ("group", "value", "ci_high", "level", "outcome")
    assert [[getattr(check, key) for key in keys] for check in result.checks] == [
        [check[key] for key in keys] for check in theirs["checks"]
    ]
    assert result.passed is False
    assert result.groups["site", "x"].checks[0].level == 0.975
    assert [f.message for f in result.findings] == [
        finding["message"] for finding in theirs["results"][0]["findings"]
    ]


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({}, None),
        ({"require": "auc >= 0.6"}, True),
        ({"require": "auc >= 0.6", "unsure": "fail"}, False),
        ({"require": ["n > 30"], "by": SITE}, False),
        ({"require_overall": ["n > 30"], "by": SITE}, True),
    ],
)
def test_passed(gate, passed):
    assert calibcli.evaluate(FRAME["label"], FRAME["score"], **gate).passed is passed


def test_independent_samples_and_stored_baselines(tmp_path):
    (old_labels, old), (new_labels, new) = draw(300, 1), draw(200, 2)
    weights = {"old": np.arange(300) % 3 + 1, "new": np.arange(200) % 2 + 1}
    paths = [
        write_csv(tmp_path / "old.csv", label=old_labels, score=old, w=weights["old"]),
        write_csv(tmp_path / "new.csv", label=new_labels, score=new, w=weights["new"]),
    ]
    expected = metrics("compare", *paths, "--unpaired", "--weight", "w", index=1)
    labels, scores = {"old": old_labels, "new": new_labels}, {"old": old, "new": new}
    both = calibcli.compare(labels, scores, unpaired=True, weight=weights, require="auc_diff > 1")
    assert (both["new"].metrics, both["new"].passed) == (expected, False)
    with pytest.raises(calibcli.UsageError, match="unpaired=True"):
        calibcli.compare(labels, scores)
    before = calibcli.evaluate(old_labels, old, weight=weights["old"])
    (stored := tmp_path / "old.json").write_text(json.dumps(before.to_dict()))
    for baseline in (before, before.to_dict(), stored):
        found = calibcli.compare(new_labels, {"old": baseline, "new": new}, weight=weights["new"])
        assert found["new"].auc_diff_p == pytest.approx(expected["auc_diff_p"])
        assert [finding.code for finding in found.findings] == ["cannot_tell"]


def test_scan_names_a_planted_fault():
    labels, scores = draw(6000)
    site = np.arange(6000) % 5
    found = calibcli.scan(labels, np.where(site == 3, scores / 2, scores), by={"site": site})
    assert found.segments_found == 1
    assert found.segments[0].segment == (("site", "=", "3"),)
    assert (found.segments[0].n, found.findings[0].code) == (1200, "weak_segment")


@pytest.mark.parametrize("method", ["platt", "isotonic", "binning", "intercept"])
def test_maps_are_those_of_the_command_line(method, tmp_path):
    ours, theirs = tmp_path / "ours.json", tmp_path / "theirs.json"
    calibcli.fit_map(FRAME["label"], FRAME["score"], method=method).save(ours)
    written = run("recalibrate", CLEAN, "--fit", CLEAN, "--method", method, "--save", theirs).stdout
    assert ours.read_bytes() == theirs.read_bytes()
    expected = [float(row["score"]) for row in csv.DictReader(io.StringIO(written))]
    assert calibcli.load_map(theirs).apply(FRAME["score"]).tolist() == expected


@pytest.mark.parametrize(("scores", "named"), [([12, 80], "scale"), ([0.2, None], "row 1")])
def test_a_map_refuses_what_it_cannot_score(scores, named):
    with pytest.raises(calibcli.InputError, match=named):
        calibcli.fit_map(FRAME["label"], FRAME["score"]).apply(scores)


def test_a_notebook_shows_the_findings_and_names_as_text():
    result = calibcli.evaluate(FRAME["label"], FRAME["score"], by={"<b>": SITE})
    for shown in (result._repr_html_(), result.groups["<b>", "x"]._repr_html_()):
        assert "<b>" not in shown
        assert "&lt;b&gt;=x" in shown
    assert result.findings[0].message in result._repr_html_()
    assert " ".join(result.to_text().split()).startswith(result.findings[0].message)


def test_durations_are_refused_and_the_advice_works():
    days = pd.Series(np.arange(len(FRAME)) % 90 + 1)
    spans, columns = pd.to_timedelta(days, unit="D"), (FRAME["label"], FRAME["score"])
    with pytest.raises(calibcli.InputError, match="holds durations"):
        calibcli.evaluate(*columns, follow_up=spans, horizon=30)
    with pytest.raises(calibcli.InputError, match="holds durations"):
        calibcli.evaluate(*columns, by={"stay:10,20": spans})
    advised = calibcli.evaluate(*columns, follow_up=spans / pd.Timedelta(days=1), horizon=30)
    assert advised.n_censored == ((days < 30) & (FRAME["label"] == 0)).sum()


def test_two_logits_are_scored_and_mapped_under_softmax():
    risks = FRAME["score"].clip(0.01, 0.99).to_numpy()
    logits = np.log(np.column_stack([1 - risks, risks])) + np.arange(len(risks))[:, None] % 7
    result = calibcli.evaluate(FRAME["label"], logits, scale="softmax")
    assert result.brier == pytest.approx(np.mean((FRAME["label"] - risks) ** 2))
    mapped = calibcli.fit_map(FRAME["label"], logits, scale="softmax").apply(
        logits, scale="softmax"
    )
    assert mapped == pytest.approx(calibcli.fit_map(FRAME["label"], risks).apply(risks))


def test_the_bands_of_pandas_keep_their_names():
    bands = pd.cut(pd.Series(np.arange(len(FRAME)) % 2 * 50 + 1), [0, 50, 100])
    groups = calibcli.evaluate(FRAME["label"], FRAME["score"], by=bands).groups
    assert [name for _, name in groups] == ["(0, 50]", "(50, 100]"]


def test_the_advice_in_a_note_is_python_that_works():
    labels, scores = [0, 1, 0, 1], [-2.0, 1.5, 0.3, -0.4]
    (note,) = (n for n in calibcli.evaluate(labels, scores).notes if n.code == "not_probabilities")
    assert "add scale='logit';" in note.message
    assert calibcli.evaluate(labels, scores, scale="logit").brier is not None
