"""Advice names a column only if its cells fit, and shows the best columns for every role."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.helpers import draw, note_codes, refusal, run, run_json, suggested, words, write_csv
from tests.inputs.following import follow
from tests.inputs.reading import saved

Y, P = draw(60)
BANDS = np.where(P > 0.5, "upper", "lower")


def said(folder, *options, command="report", **columns):
    """The notes or the error, which go to stderr beside JSON."""
    return words(run(command, write_csv(folder / "a.csv", **columns), *options, "--json").stderr)


@pytest.mark.parametrize("command", ["report", "hl"])
@pytest.mark.parametrize(
    ("other", "is_offered"),
    [(P, True), ([f"{100 * one:.1f}%" for one in P], True), (BANDS, False), (Y + 1, False),
     (P * 9 - 4, False), ([""] * 60, False)],
    ids=["probabilities", "percentages", "text", "codes", "log-odds", "empty"],
)  # fmt: skip
def test_a_note_names_another_score_only_if_it_holds_risks(other, is_offered, command, tmp_path):
    text = said(tmp_path, command=command, label=Y, score=P * 9 - 4, risk=other)
    assert ("--score risk" in text) == is_offered


@pytest.mark.parametrize(("other", "is_offered"), [(1 - Y, True), (P, False), (BANDS, False)])
def test_a_note_names_a_predicted_class_only_if_it_holds_labels(other, is_offered, tmp_path):
    text = said(tmp_path, label=Y, score=0.5 + P / 2, pred=other)
    assert ("--predicted pred" in text) == is_offered


@pytest.mark.parametrize(("other", "is_offered"), [(1 - Y, True), (P, False), (range(60), False)])
def test_a_note_names_another_outcome_only_if_it_holds_two(other, is_offered, tmp_path):
    assert ("--label actual" in said(tmp_path, label=Y, score=P, actual=other)) == is_offered


def test_a_misspelt_name_is_not_mended_to_a_column_of_text(tmp_path):
    options = "--score", "risk_grp"
    assert "--score risk_group" in said(tmp_path, *options, label=Y, risk_group=P)
    assert "--score risk_group" not in said(tmp_path, *options, label=Y, risk_group=BANDS)


def test_a_score_with_text_in_it(tmp_path):
    cells = [f"{one:.4f}" for one in P]
    cells[5] = cells[9] = "failed"
    path = write_csv(tmp_path / "a.csv", label=Y, risk=cells)
    attempts, (result,) = follow("auc", path, "--require", "n > 0")
    expected = roc_auc_score(np.delete(Y, [5, 9]), np.delete(P, [5, 9]))
    assert (attempts, result["metrics"]["auc"]) == (2, pytest.approx(expected))
    cells[9] = "<0.01"
    text = said(tmp_path, "--require", "n > 0", label=Y, risk=cells)
    assert ("and text" in text, "--score risk" in text) == (True, False)


def test_a_label_with_too_many_values(tmp_path):
    assert "--label status" not in said(tmp_path, status=np.arange(60) % 4, score=P)
    assert "--label status" in said(tmp_path, status=np.arange(60) % 3, score=P, days=range(60))
    text = said(tmp_path, status=[*Y[:30], -9, *Y[31:]], score=P)
    assert "--label status --missing -9 --drop-missing" in text


def test_no_column_of_a_labels_file_is_a_prediction(tmp_path):
    labels = write_csv(tmp_path / "l.csv", id=range(60), P=Y, dose=(Y + P) / 2, fit=1 - Y)
    text = said(tmp_path, "--labels-file", labels, id=range(60), score=P)
    assert ("--label P" in text, "--label fit" in text, "predicted" in text) == (True, True, False)


@pytest.mark.parametrize("scores", [14, 200])
@pytest.mark.parametrize("outcome", ["pick_correct", "won"])
def test_scores_do_not_crowd_out_the_outcome(scores, outcome, tmp_path):
    columns = [(f"team{i}_prob", draw(60, seed=i + 1)[1]) for i in range(scores)]
    columns.insert(scores // 2, (outcome, Y))
    text = said(tmp_path, **dict(columns))
    assert (f"--label {outcome}" in text, "--score team" in text) == (True, True)


def test_outcomes_do_not_crowd_out_the_score(tmp_path):
    outcomes = {f"event_{i}": draw(60, seed=i + 1)[0] for i in range(20)}
    assert "--score svm" in said(tmp_path, **outcomes, svm=P * 9)


@pytest.mark.parametrize("second", ["risk", "Risk"])
def test_a_column_that_occurs_twice(second, tmp_path):
    def refused(copy):
        rows = "".join(f"{y},{p},{q}\n" for y, p, q in zip(Y, P, copy, strict=True))
        path = saved(tmp_path, f"label,risk,{second}\n{rows}")
        return run("auc", path, "--require", "n > 0")

    assert suggested(refused(P))[0][-2:] == ["--score", "risk"]
    text = refused(P / 2).stderr
    assert ("of this name differs" in text, "--score" in text) == (True, False)


@pytest.mark.parametrize("writer", ["to_csv", "to_excel"])
@pytest.mark.parametrize(
    "cells",
    [np.where(Y, "y", "n"), [f"high risk {i}" for i in range(60)]],
    ids=["y and n", "remarks"],
)
def test_a_row_of_data_is_not_taken_for_the_header(cells, writer, tmp_path):
    frame = pd.DataFrame({"a": cells, "b": cells, "chance": np.arange(60) % 9, "relapse": Y})
    getattr(frame, writer)(tmp_path / "t.xlsx", index=False)
    assert "--label relapse" in run("report", tmp_path / "t.xlsx").stderr
    message = refusal("report", tmp_path / "t.xlsx", "--label", "relapse")["message"]
    assert ("chance" in message, 'no column "score"' in message) == (True, True)


@pytest.mark.parametrize("known", [30, 1500])
def test_wekas_unknown_label_is_no_class(known, tmp_path):
    labels, chances = draw(known + 10)
    names = np.array(["1:off", "2:on"])
    path = write_csv(
        tmp_path / "a.csv",
        actual=[*names[labels[:known]], *["1:?"] * 10],
        predicted=names[(chances > 0.5).astype(int)],
        prediction=np.maximum(chances, 1 - chances),
    )
    assert ("--missing" in run("auc", path).stderr) == (known < 1000)
    picks = ["--label actual", "--score prediction --predicted predicted", "--positive 2:on"]
    _, (result,) = follow("auc", path, picking=[*picks, "--missing '1:?' --drop-missing"])
    expected = roc_auc_score(labels[:known], chances[:known])
    assert (result["metrics"]["n"], result["metrics"]["auc"]) == (known, pytest.approx(expected))


@pytest.mark.parametrize("name", [".imp", "_Imputation_", "_mi_m"])
def test_stacked_imputations(name, tmp_path):
    rows = {"id": np.arange(60) % 20, "label": np.tile(Y[:20], 3), "score": P}
    sets = {name: np.arange(60) // 20 + 1}
    assert f"add --imputation {name}." in said(tmp_path, **rows, **sets)
    assert "repeated_ids" not in note_codes("auc", tmp_path / "a.csv", "--imputation", name)
    joined = refusal("compare", tmp_path / "a.csv", tmp_path / "a.csv")
    assert f"--imputation {name}" in joined["message"]
    assert "--imputation" not in said(tmp_path, **rows, **{name: [1] * 60})


TWICE = np.arange(60) // 2


@pytest.mark.parametrize(
    ("columns", "options", "is_noted"),
    [
        pytest.param({"game_id": TWICE}, [], True, id="sole"),
        pytest.param({"patientID": TWICE}, [], True, id="camel-case"),
        pytest.param({"game_id": range(60)}, [], False, id="no-repeats"),
        pytest.param({"game_id": TWICE, "team_id": TWICE}, [], False, id="not-sole"),
        pytest.param({"game_id": TWICE, "id": range(60)}, [], False, id="beside-id"),
        pytest.param({"paid": TWICE}, [], False, id="no-id"),
        pytest.param({"site_id": np.arange(60) % 4}, [], False, id="category"),
        pytest.param({"ref_id": [*range(30), *["", "NA"] * 15]}, [], False, id="gaps"),
        pytest.param({"game_id": TWICE}, ["--by", "game_id"], False, id="group"),
        pytest.param({"game_id": TWICE}, ["--cluster", "game_id"], False, id="cluster"),
    ],
)
def test_repeats_in_the_only_column_named_like_an_id(columns, options, is_noted, tmp_path):
    path = write_csv(tmp_path / "a.csv", **columns, label=Y, score=P)
    notes = run_json("auc", path, *options)["results"][0]["notes"]
    found = [note["message"] for note in notes if note["code"] == "repeated_ids"]
    assert [f"--cluster {next(iter(columns))}" in one for one in found] == [True] * is_noted


ROW = {"label": 1, "score": 0.5}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("version https://git-lfs.github.com/spec/v1\r\noid sha256:41\r\nsize 12\r\n", "Git LFS"),
        (json.dumps(ROW, indent=2) * 2, "indented JSON"),
        (json.dumps({"rows": [ROW]}, indent="\t").replace("\n", "\r\n"), "indented JSON"),
        ('{ "label": 1,\n  "score": 0.5 }\n', "indented JSON"),
        (json.dumps([[1, 0.5]], indent=1), "indented JSON"),
        (json.dumps([ROW], indent=1), "JSON array"),
    ],
)
def test_files_are_named_for_what_they_are(text, name):
    error = refusal("auc", "-", stdin=text)
    assert (error["code"], name in error["message"]) == ("unsupported_format", True)
