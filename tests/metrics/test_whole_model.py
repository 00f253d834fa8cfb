"""Several classes as a whole: metrics, gates, maps and thresholds."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import calibcli
from tests.helpers import ROOT, draw, refusal, run, run_json, words, write_csv

VEHICLES = ROOT / "tests/data/studies/vehicles.csv"
CLASSES = ["--classes", "p_*"]
NAMES = ("multi_accuracy", "multi_log_loss", "multi_brier", "macro_auc", "macro_recall", "macro_f1")


def drawn(size=60, classes=4, seed=0):
    rng = np.random.default_rng(seed)
    chances = softmax(rng.integers(0, 4, (size, classes)), axis=1)
    return (chances.cumsum(axis=1) < rng.random((size, 1))).sum(axis=1), chances


def by_sklearn(labels, chances, weights):
    called, given = chances.argmax(axis=1), {"sample_weight": weights}
    place = (np.argsort(-chances, axis=1, kind="stable") == labels[:, None]).argmax(axis=1)
    return np.array(
        [
            sk.accuracy_score(labels, called, **given),
            sk.log_loss(labels, chances, **given),
            np.average(((np.eye(4)[labels] - chances) ** 2).sum(axis=1), weights=weights),
            sk.roc_auc_score(labels, chances, multi_class="ovr", **given),
            sk.recall_score(labels, called, average="macro", **given),
            sk.f1_score(labels, called, average="macro", **given),
            np.average(place < 2, weights=weights),
        ]
    )


def test_values_and_errors_under_weights_and_ties():
    (labels, chances), weights = drawn(), np.random.default_rng(1).uniform(0.5, 3, 60)
    found = calibcli.evaluate(labels, chances, classes=True, weight=weights, top_k=2)
    expected, names = by_sklearn(labels, chances, weights), [*NAMES, "top_k_accuracy"]
    assert [found[name] for name in names] == pytest.approx(expected)
    moves = [
        (by_sklearn(labels, chances, weights * (1 + 1e-6 * row)) - expected) / 1e-6
        for row in np.eye(60)
    ]
    errors = np.sqrt(60 / 59 * np.square(moves).sum(axis=0))
    assert [found[f"{name}_se"] for name in names] == pytest.approx(errors, rel=1e-4)
    table = sk.confusion_matrix(labels, chances.argmax(axis=1), sample_weight=weights)
    cells = {
        (int(r["label"]), int(r["predicted"])): r["n"] for r in found.tables["class_confusion"]
    }
    assert cells == pytest.approx({cell: n for cell, n in np.ndenumerate(table) if n})


def test_counts_and_groups():
    labels, chances = drawn(200)
    counts, site = np.arange(200) % 3 + 1, np.arange(200) % 2
    found = calibcli.evaluate(labels, chances, classes=True, count=counts, by=site).groups[
        "group", "1"
    ]
    rows = np.arange(200).repeat(counts * site)
    alone = calibcli.evaluate(labels[rows], chances[rows], classes=True)
    for name in (*NAMES, *(f"{name}_se" for name in NAMES)):
        assert found[name] == pytest.approx(alone[name]), name


def test_a_rule_looks_only_at_the_model_and_a_namesake_is_explained():
    document = run_json("report", VEHICLES, *CLASSES, "--require", "multi_accuracy >= 0.81", code=1)
    assert [(one["class"], one["value"]) for one in document["checks"]] == [("(top)", 0.8)]
    assert run("auc", VEHICLES, *CLASSES, "--get", "multi_accuracy").stdout == "0.8\n"
    assert "multi_brier" in run("report", VEHICLES, *CLASSES, "--get", "brier").stderr
    assert "--classes" in run("report", VEHICLES, "--get", "macro_f1").stderr


def test_a_stored_baseline(tmp_path):
    run("report", VEHICLES, "--classes", "old_*", "-o", tmp_path / "old.json")
    args = "compare", tmp_path / "old.json", VEHICLES
    *_, last = results = run_json(*args, *CLASSES)["results"]
    assert last["metrics"]["multi_accuracy_diff"] == pytest.approx(0.0675)
    assert results[5]["metrics"]["auc_diff"] == pytest.approx(
        results[5]["metrics"]["auc"] - results[0]["metrics"]["auc"]
    )
    two = write_csv(tmp_path / "two.csv", label=[0, 1], score=[0.2, 0.7])
    assert refusal("compare", tmp_path / "old.json", two)["code"] == "stored_classes"


def test_predicted_classes_keep_their_spelling():
    found = calibcli.evaluate(["Cat", "DOG", "Eel"], [0.9] * 3, predicted=["cat", "Fox", "dog"])
    pairs = [(row["label"], row["predicted"]) for row in found.tables["class_confusion"]]
    assert pairs == [("Cat", "Cat"), ("DOG", "Fox"), ("Eel", "DOG")]


def test_predicted_classes_give_what_they_can():
    labels, called = list("abcabc"), list("abdacc")
    found = calibcli.evaluate(labels, [0.9, 0.8, 0.5, 0.7, 0.6, 0.9], predicted=called)
    assert found.macro_f1 == pytest.approx(
        sk.f1_score(labels, called, labels=list("abc"), average="macro")
    )
    assert (found.multi_accuracy, found.multi_log_loss) == (pytest.approx(4 / 6), None)
    assert {"label": "c", "predicted": "d", "n": 1} in found.tables["class_confusion"]


def test_absent_classes_and_codes(tmp_path):
    chances = {"p_a": [0.6, 0.2], "p_b": [0.3, 0.5], "p_c": [0.1, 0.3]}
    top = run_json("report", write_csv(tmp_path / "a.csv", label=["a", "b"], **chances), *CLASSES)[
        "results"
    ][-1]
    assert (top["metrics"]["macro_recall"], "class_absent" in str(top["notes"])) == (1, True)
    coded = write_csv(tmp_path / "b.csv", label=[0, 1], **chances)
    assert "If the labels are codes" in refusal("report", coded, *CLASSES)["message"]


def test_many_classes_fit_a_screen(tmp_path):
    labels, chances = drawn(2000, 100)
    path = write_csv(
        tmp_path / "a.csv", label=labels, **{f"p_{k}": chances[:, k] for k in range(100)}
    )
    shown = run("report", path, *CLASSES).stdout
    worst = min(range(100), key=lambda k: sk.roc_auc_score(labels == k, chances[:, k]))
    assert shown.startswith("The answer is right on")
    assert shown.count("\n") < 56
    assert shown.partition("lowest AUC")[2].splitlines()[3].split()[0] == str(worst)


@pytest.mark.parametrize("panel", ["confidence", "answered", "confusion"])
def test_the_panels(panel):
    labels, chances = drawn(300)
    axes = calibcli.evaluate(labels, chances, classes=True).plot(panel).axes[0]
    if panel == "answered":
        assert axes.lines[0].get_xydata()[-1] == pytest.approx(
            [1, np.mean(chances.argmax(1) == labels)]
        )
    assert axes.get_title("left")


def test_a_temperature_map(tmp_path):
    rows, path = pd.read_csv(VEHICLES), tmp_path / "map.json"
    args = "recalibrate", VEHICLES, *CLASSES
    fitted = run(*args, "--fit", VEHICLES, "--threshold", "ppv=0.95", "--save", path).stdout
    assert run(*args, "--map", path).stdout == fitted
    saved, new = json.loads(path.read_text()), pd.read_csv(io.StringIO(fitted))
    old = rows.filter(regex="^p_").rename(columns=lambda name: name[2:])
    with np.errstate(divide="ignore"):
        expected = softmax(np.log(old) / saved["temperature"], axis=1)
    assert new.filter(regex="^p_").to_numpy() == pytest.approx(expected)
    is_right = np.array(saved["classes"])[expected.argmax(axis=1)] == rows["label"]
    assert 0.95 <= is_right[new["flagged"] == 1].mean() < 0.955
    assert (saved["rows"], saved["events"]) == (400, 320)
    loaded = calibcli.load_map(path)
    assert loaded.apply(old.iloc[:, ::-1]) == pytest.approx(expected[:, ::-1])
    assert loaded.flag(old.to_numpy()).tolist() == new["flagged"].tolist()
    again = calibcli.fit_map(rows["label"], old, classes=True, threshold="ppv=0.95")
    assert again.threshold == pytest.approx(saved["threshold"])
    with pytest.raises(calibcli.InputError, match="the map is for the classes"):
        loaded.apply(old.rename(columns={"bus": "tram"}))
    assert run("recalibrate", VEHICLES, "--score", "p_bus", "--map", path).exit_code == 3
    assert run(*args, "--method", "platt").exit_code == 2


def test_logits_are_kept_beside_their_probabilities(tmp_path):
    labels, chances = drawn(300)
    logits = {f"z_{k}": 3 * np.log(chances[:, k]) for k in range(4)}
    path = write_csv(tmp_path / "a.csv", label=labels, **logits)
    new = pd.read_csv(
        io.StringIO(run("recalibrate", path, "--classes", "z_*", "--scale", "softmax").stdout)
    )
    assert new["z_0"].to_numpy() == pytest.approx(logits["z_0"])
    assert new.filter(like="recalibrated_").to_numpy() == pytest.approx(chances, abs=0.1)


def test_the_confidence_in_a_predicted_class_is_corrected(tmp_path):
    right, confidence = draw(2000)
    labels = np.arange(2000) % 3
    path = write_csv(
        tmp_path / "a.csv", label=labels, said=(labels + 1 - right) % 3, score=100 * confidence**0.3
    )
    done = run("recalibrate", path, "--predicted", "said", "--scale", "percent", "--fit", path)
    assert pd.read_csv(io.StringIO(done.stdout))["score"].mean() == pytest.approx(right.mean())
    assert "read them without --scale percent" in words(done.stderr)


def test_a_map_keeps_to_its_horizon(tmp_path):
    path, gbsg = tmp_path / "map.json", ROOT / "sample_data/gbsg.csv"
    run("recalibrate", gbsg, "--follow-up", "days", "--horizon", 1825, "--save", path)
    assert run("recalibrate", gbsg, "--map", path, "--horizon", 1825).exit_code == 0
    assert "by time 1825" in run("recalibrate", gbsg, "--map", path, "--horizon", 365).stderr


def test_parquet_keeps_text_as_text(tmp_path):
    labels, scores = draw(50)
    path = write_csv(
        tmp_path / "a.csv", id=[f"{n:03}" for n in range(50)], label=labels, score=scores
    )
    run("recalibrate", path, "--threshold", "0.4", "-o", tmp_path / "b.parquet")
    written = pd.read_parquet(tmp_path / "b.parquet")
    assert (written["id"][7], written["label"].tolist()) == ("007", labels.tolist())
    assert written["flagged"].tolist() == (written["score"] >= 0.4).tolist()


@pytest.mark.parametrize("wanted", [0.3, 0.8, 0.95, 1])
def test_a_target_of_precision(wanted):
    labels, scores = draw(150)
    precision, _, cuts = sk.precision_recall_curve(labels, scores)
    found = calibcli.evaluate(labels, scores, threshold=f"ppv={wanted}")
    assert found.threshold == cuts[precision[:-1] >= wanted].min()
    assert ("optimistic" in words(str(found.notes))) == (wanted > 0.5)
    assert calibcli.evaluate([1, 0], [0.1, 0.9], threshold="ppv=0.9").threshold == np.inf
