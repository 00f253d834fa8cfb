"""Files in the shapes that other tools write work at once, or by copying the suggested command."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from tests.helpers import draw, metrics, note_codes, refusal, run, suggested, write_csv
from tests.inputs.following import follow
from tests.inputs.reading import codes, failure, read, saved

Y, P = draw(120, seed=3)
IDS, GUESS, CONFIDENCE = np.arange(120), (P >= 0.5).astype(int), np.maximum(P, 1 - P)
NOISE = np.random.default_rng(0).normal(size=120)
EXPECTED = {"n": 120, "auc": roc_auc_score(Y, P), "brier": brier_score_loss(Y, P)}


def spelt(values, *words):
    return np.array(words)[values]


def assert_is_right(result):
    assert {name: result["metrics"][name] for name in EXPECTED} == pytest.approx(EXPECTED)


AT_ONCE = {
    "scikit-learn": {"y_true": Y, "y_pred": GUESS, "y_score": P},
    "predict_proba": {"0": 1 - P, "1": P, "target": Y},
    "vectors": {"y_test": Y, "y_pred_proba": [f"[{1 - p} {p}]" for p in P]},
    "lightgbm": {"y_test": Y, "y_pred": P},
    "xgboost": {"labels": Y * 1.0, "preds": P},
    "glm": {"": IDS, "observed": Y, "fit": P, "se.fit": P / 9},
    "caret": {"pred": GUESS, "obs": spelt(Y, "No", "Yes"), "No": 1 - P, "Yes": P},
    "h2o": {"predict": GUESS, "p0": 1 - P, "p1": P, "actual": Y},
    "folds": {"fold": IDS % 5, "true_label": Y, "oof_prob": P},
    "answers": {"correct": Y == 1, "confidence": P},
    "tensors": {
        "actuals": [f"tensor({y})" for y in Y],
        "probs": [f"tensor({p}, device='cuda:0', grad_fn=<SigmoidBackward0>)" for p in P],
    },
    "lists": {"y": [f"[{y}.]" for y in Y], "proba": [f"[np.float32({p})]" for p in P]},
}
BY_COPYING = {
    "knime": {"Churn": Y, "P (Churn=0)": 1 - P, "P (Churn=1)": P, "Prediction (Churn)": GUESS},
    "sas": {"BAD": Y, "I_BAD": GUESS, "P_0": 1 - P, "P_1": P},
    "named event": {"label": spelt(Y, "dog", "cat"), "prob_cat": P},
    "two logits": {"label": Y, "logit_0": NOISE, "logit_1": NOISE + logit(P)},
    "one logit": {"label": Y, "logit": logit(P)},
    "logarithms": {"label": Y, "log_prob_0": np.log(1 - P), "log_prob_1": np.log(P)},
    "whole vector": {"label": Y, "score": [f"[{1 - p}, {p}]" for p in P]},
    "many columns": {f"x{i}": NOISE + i for i in range(300)} | {"default": Y, "risk": P},
}
# These allow several readings. Beside each are the options that a user picks from the message.
BY_CHOOSING = {
    "mlr3": (
        {"truth": spelt(Y, "R", "M"), "prob.M": P, "prob.R": 1 - P},
        ["--label truth", "--score prob.M --positive m"],
    ),
    "pycaret": (
        {"Sale": Y, "prediction_label": GUESS, "prediction_score": CONFIDENCE},
        ["--label Sale", "--score prediction_score --predicted prediction_label"],
    ),
    "weka": (
        {
            "actual": spelt(Y, "1:no", "2:yes"),
            "predicted": spelt(GUESS, "1:no", "2:yes"),
            "prediction": CONFIDENCE,
        },
        ["--label actual", "--score prediction --predicted predicted", "--positive 2:yes"],
    ),
    "case and control": ({"obs": spelt(Y, "control", "case"), "pred": P}, ["--positive case"]),
    "two outcomes": (
        {"true_label": Y, "pred": GUESS, "correct": Y == GUESS, "probability": P},
        ["--label true_label", "--score probability"],
    ),
    "own labels": (
        {"toxic": Y, "insult": 1 - Y, "insult_prob": 1 - P, "toxic_prob": P},
        ["--label toxic", "--score toxic_prob"],
    ),
}


@pytest.mark.parametrize("tool", BY_CHOOSING)
def test_several_readings_get_options_but_no_command(tool, tmp_path):
    columns, picking = BY_CHOOSING[tool]
    path = write_csv(tmp_path / "a.csv", **columns)
    assert suggested(run("report", path)) == []
    assert_is_right(follow("report", path, picking=picking)[1][0])


def test_the_chance_of_the_non_event_is_not_offered(tmp_path):
    message = run("auc", write_csv(tmp_path / "a.csv", y=Y, prob_0=1 - P)).stderr
    assert ("named for the non-event" in message, "--score" in message) == (True, False)


@pytest.mark.parametrize("tool", [*AT_ONCE, *BY_COPYING])
def test_columns(tool, tmp_path):
    path = write_csv(tmp_path / "a file.csv", **(AT_ONCE | BY_COPYING)[tool])
    attempts, results = follow("report", path)
    assert attempts == (1 if tool in AT_ONCE else 2)
    for result in results:
        assert_is_right(result)
        assert ("guessed_columns" in {note["code"] for note in result["notes"]}) or attempts == 2


@pytest.mark.parametrize("tool", AT_ONCE)
def test_a_gate_takes_no_usual_name_but_gives_the_command(tool, tmp_path):
    path = write_csv(tmp_path / "a.csv", **AT_ONCE[tool])
    attempts, (result,) = follow("report", path, "--require", "auc > 0.5")
    assert attempts == 2
    assert_is_right(result)


@pytest.mark.parametrize(
    "columns",
    [
        pytest.param({"y_true": Y, "y_pred": GUESS}, id="classes-as-scores"),
        pytest.param({"y_pred": GUESS, "y_prob": P}, id="classes-as-outcomes"),
        pytest.param({"labels": GUESS, "1": P, "0": 1 - P}, id="libsvm"),
        pytest.param({"predicted": GUESS, "correct": Y == GUESS, "prob": P}, id="no-confidence"),
        pytest.param({"actual": Y, "predicted": GUESS, "prob": CONFIDENCE}, id="confidence"),
        pytest.param({"y": Y, "prob_rf": P, "prob_xgb": P**2}, id="two-scores"),
        pytest.param({"y_true": Y, "target": 1 - Y, "prob": P}, id="two-outcomes"),
    ],
)
def test_what_is_doubtful_is_not_guessed(columns, tmp_path):
    assert refusal("auc", write_csv(tmp_path / "a.csv", **columns))["code"] == "missing_column"


def test_usual_names_beside_an_empty_part(tmp_path):
    empty = write_csv(tmp_path / "part-0.csv", y_true=[], y_prob=[])
    assert refusal("auc", empty)["code"] == "no_rows"
    write_csv(tmp_path / "part-1.csv", y_true=Y, y_prob=P)
    assert_is_right(follow("report", tmp_path, "--pool")[1][0])


def test_usual_names_above_a_totals_row(tmp_path):
    columns = {"y_true": Y, "y_pred": GUESS, "y_proba": P}
    summed = {name: [*values, values.sum()] for name, values in columns.items()}
    path = write_csv(tmp_path / "a.csv", id=[*IDS, "Total"], **summed)
    assert refusal("auc", path)["code"] == "totals_row"


def test_a_name_that_was_typed_is_not_replaced(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=Y, prob=P)
    assert suggested(run("auc", path, "--score", "score"))[0].count("--score") == 1


TEXTS = {
    "savetxt": lambda path: np.savetxt(path, np.c_[Y, P]),
    "savetxt header": lambda path: np.savetxt(path, np.c_[Y, 1 - P, P], header="y p0 p1"),
    "to_string": lambda path: pd.DataFrame({"y_true": Y, "y_prob": P}).to_string(path),
    "no header": lambda path: pd.DataFrame([IDS, Y, P]).T.to_csv(
        path, sep="\t", header=False, index=False
    ),
    "no header, words": lambda path: pd.Series(P, spelt(Y, "no", "yes")).to_csv(path, header=False),
    "objects": lambda path: path.write_text(
        "".join(
            json.dumps({"gold": int(y), "output": {"probs": {"no": 1 - p, "yes": p}}}) + "\n"
            for y, p in zip(Y, P, strict=True)
        )
    ),
}


@pytest.mark.parametrize("shape", TEXTS)
def test_texts(shape, tmp_path):
    TEXTS[shape](tmp_path / "a.txt")
    assert_is_right(follow("report", tmp_path / "a.txt")[1][0])


def test_bare_scores_and_bare_labels(tmp_path):
    np.savetxt(scores := tmp_path / "LightGBM_predict_result.txt", P)
    np.savetxt(labels := tmp_path / "y.txt", Y)
    assert_is_right(follow("report", scores, "--labels-file", labels)[1][0])


def test_the_labels_in_the_test_set_of_lightgbm(tmp_path):
    np.savetxt(scores := tmp_path / "LightGBM_predict_result.txt", P)
    np.savetxt(labels := tmp_path / "binary.test", np.c_[Y, NOISE, NOISE], "%.3g", "\t")
    assert_is_right(follow("report", scores, "--labels-file", labels)[1][0])


@pytest.mark.parametrize("ids", [IDS, [f"case {number}" for number in IDS]])
def test_ids_join_files_that_both_lack_a_header(ids, tmp_path):
    pd.Series(P, ids).to_csv(scores := tmp_path / "scores.csv", header=False)
    pd.Series(Y, ids).iloc[::-1].to_csv(labels := tmp_path / "labels.csv", header=False)
    assert_is_right(follow("report", scores, "--labels-file", labels)[1][0])


def test_a_submission_and_its_solution(tmp_path):
    scores = write_csv(tmp_path / "submission.csv", PassengerId=IDS, Survived=P)
    labels = write_csv(tmp_path / "solution.csv", PassengerId=IDS[::-1], Survived=Y[::-1])
    args = "report", scores, "--labels-file", labels
    assert suggested(run(*args)) == []
    picking = ["--id PassengerId", "--label Survived", "--score Survived"]
    assert_is_right(follow(*args, picking=picking)[1][0])


def test_a_header_that_leaves_the_row_names_unnamed(tmp_path):
    scores = write_csv(tmp_path / "p.csv", **{"": IDS, "x": P})
    labels = write_csv(tmp_path / "d.csv", **{"": IDS, "band": ["0-5yrs"] * 120, "case": Y})
    picking = ["--label case", "--by-position", "--score x"]
    assert_is_right(follow("report", scores, "--labels-file", labels, picking=picking)[1][0])


def test_a_label_that_is_the_predicted_class_is_pointed_out(tmp_path):
    path = write_csv(tmp_path / "a.csv", true_label=Y, label=GUESS, score=CONFIDENCE)
    assert "--label true_label" in run("auc", path, "--json").stderr
    assert "--predicted label" in run("auc", path, "--label", "true_label", "--json").stderr
    found = metrics("report", path, "--label", "true_label", "--predicted", "label")
    assert_is_right({"metrics": found})


@pytest.mark.parametrize("cell", ["[tensor(0.1, device='a'), tensor(0.9, device='a')]", "[0,9]"])
def test_two_printed_numbers_are_not_one(cell, tmp_path):
    assert failure(saved(tmp_path, f'label,score\n1,"{cell}"\n')).code == "bad_score"


def test_a_coded_gap_is_left_out_of_labels_and_scores(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=[*Y, -9, 1], score=[*P, 0.5, -9.0])
    (result,) = follow("report", path, picking=["--missing -9 --drop-missing"])[1]
    assert_is_right(result)
    assert result["metrics"]["n_dropped"] == 2


def test_the_code_of_a_draw_is_still_a_score(tmp_path):
    scores = saved(tmp_path, "id,score\na,.5\nb,.2\nc,.7\n")
    labels = saved(tmp_path, "id,label\na,1\nb,0\nc,.5\n", "labels.csv")
    model = read(scores, labels_file=str(labels), missing=("0.5",), drop_missing=True)
    assert model.scores.tolist() == [0.5, 0.2]


def joined(folder, ours, theirs):
    scores = write_csv(folder / "scores.csv", id=ours, score=[0.1, 0.9])
    return scores, str(write_csv(folder / "labels.csv", id=theirs, label=[1, 0]))


@pytest.mark.parametrize(
    "ours", [["7.0", "100000.0"], ["7", "1e+05"], ["7.000000000000000000e+00", "1.0E+05"]]
)
def test_whole_ids_written_as_floats_join(ours, tmp_path):
    scores, labels = joined(tmp_path, ours, ["100000", "7"])
    for common_ids in (False, True):
        model = read(scores, labels_file=labels, common_ids=common_ids)
        assert (model.labels.tolist(), codes(model)) == ([False, True], ["ids_respelt"])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["07", "8"], ["7", "8"]),
        (["07.0", "8"], ["7", "8"]),
        (["1e5", "8"], ["100000", "8"]),
        (["1.10", "8"], ["1.1", "8"]),
        (["1.0", "1"], ["1", "1.00"]),
        (["9007199254740993.0", "8"], ["9007199254740992", "8"]),
    ],
)
def test_other_ids_still_differ(ours, theirs, tmp_path):
    scores, labels = joined(tmp_path, ours, theirs)
    assert failure(scores, labels_file=labels).code == "unmatched_ids"


@pytest.mark.parametrize(
    ("other", "code"),
    [
        ({"label": Y[1:], "score": P[1:]}, "unequal_lengths"),
        ({"label": Y[::-1], "score": P[::-1]}, "files_disagree"),
        ({"id": IDS[::-1], "label": Y, "score": P}, "unmatched_ids"),
    ],
)
def test_by_position_refuses_files_that_do_not_line_up(other, code, tmp_path):
    first = write_csv(tmp_path / "a.csv", id=IDS, label=Y, score=P)
    second = write_csv(tmp_path / "b.csv", **other)
    assert refusal("compare", first, second, "--by-position")["code"] == code


def test_by_position_notes_ids_that_repeat_or_differ(tmp_path):
    first = write_csv(tmp_path / "a.csv", id=IDS // 2, label=Y, score=P)
    second = write_csv(tmp_path / "b.csv", id=IDS, label=Y, score=P)
    assert {"repeated_ids", "ids_differ"} <= {
        *note_codes("compare", first, second, "--by-position")
    }
