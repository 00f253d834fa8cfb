"""Vectors of any length and type, and the limit on imputations."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import log_softmax, softmax
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import calibcli
from calibcli.base.limits import MAX_IMPUTATIONS
from calibcli.inputs.columns import vectors
from calibcli.inputs.formats import arrow
from tests.helpers import metrics, note_codes, refusal, run_json, write_csv

RNG = np.random.default_rng(3)
# The longest come late, so that a class may first appear in a later block.
LENGTHS = np.append([1] * 3, [*RNG.integers(2, 4, 37), *RNG.integers(2, 6, 40)])
LOGITS = np.where(np.arange(5) < LENGTHS[:, None], RNG.normal(size=(80, 5)), -np.inf)
TRUTH = (LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)
SHARES = softmax(LOGITS, axis=1)
SCALES = {
    "probability": SHARES,
    "percent": 100 * SHARES,
    "log": log_softmax(LOGITS, axis=1),
    "softmax": LOGITS,
}


def cut(scores):
    return [row[:length].tolist() for row, length in zip(scores, LENGTHS, strict=True)]


def saved(folder, kind, rows, labels=TRUTH):
    path, labels = folder / f"a.{kind}", list(map(int, labels))
    if kind == "parquet":
        pq.write_table(pa.table({"label": labels, "z": rows}), path, row_group_size=15)
    elif kind == "csv":
        write_csv(path, label=labels, z=["" if row is None else str(row) for row in rows])
    else:
        records = ({"label": y, "z": z} for y, z in zip(labels, rows, strict=True))
        path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("scale", SCALES)
def test_a_class_that_a_row_lacks_has_no_probability(kind, scale, tmp_path, block_size):
    path = saved(tmp_path, kind, cut(SCALES[scale]))
    *each, top = run_json("report", path, "--classes", "z", "--scale", scale)["results"]
    assert top["metrics"]["multi_log_loss"] == pytest.approx(log_loss(TRUTH, SHARES))
    briers = [brier_score_loss(k == TRUTH, SHARES[:, k]) for k in range(5)]
    assert [one["metrics"]["brier"] for one in each] == pytest.approx(briers)
    (note,) = (one["message"] for one in top["notes"] if one["code"] == "uneven_vectors")
    assert f"fewer on {(LENGTHS < 5).sum()} rows" in note


def test_uneven_rows_in_python():
    found = calibcli.evaluate(TRUTH, cut(LOGITS), classes=True, scale="softmax")
    assert found.multi_log_loss == pytest.approx(log_loss(TRUTH, SHARES))
    with pytest.raises(calibcli.InputError, match="classes=True"):
        calibcli.evaluate(TRUTH, cut(SHARES), classes=list("01234"))


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("gap", [None, [], [0.5, None]])
def test_a_gap_is_no_short_vector(kind, gap, tmp_path, block_size):
    rows = cut(SHARES)
    rows[5] = gap
    args = "report", saved(tmp_path, kind, rows), "--classes", "z"
    assert refusal(*args)["code"] == "missing_value"
    expected = log_loss(np.delete(TRUTH, 5), np.delete(SHARES, 5, axis=0))
    assert metrics(*args, "--drop-missing", index=-1)["multi_log_loss"] == pytest.approx(expected)


def test_a_label_past_the_end_of_its_vector_is_refused(tmp_path):
    path = saved(tmp_path, "jsonl", [[0.2, 0.3, 0.5], None, [0.4, 0.6]], [2, 0, 2])
    error = refusal("report", path, "--classes", "z", "--drop-missing")
    assert (error["code"], error["line"]) == ("bad_label", 3)


def test_one_element_of_uneven_logits(tmp_path):
    path = saved(tmp_path, "jsonl", cut(LOGITS)[3:], TRUTH[3:] == 1)
    args = "report", path, "--scale", "softmax", "--score"
    expected = brier_score_loss(TRUTH[3:] == 1, SHARES[3:, 1])
    assert metrics(*args, "z[1]")["brier"] == pytest.approx(expected)
    assert refusal(*args, "z[4]")["line"] == 1


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 40)])
def test_single_precision_vectors_read_in_batches_and_threads(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "_VALUES_AT_ONCE", 1000)
    monkeypatch.setattr(vectors, "_TILE", 1000)
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(40), 20_003).astype(np.float32)
    labels = (np.log(shares) + rng.gumbel(size=shares.shape)).argmax(axis=1)
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"label": labels, "z": pa.array(list(shares), kind)}), path)
    *each, top = run_json("auc", path, "--classes", "z")["results"]
    aucs = [roc_auc_score(labels == k, shares[:, k]) for k in range(40)]
    assert [one["metrics"]["auc"] for one in each] == pytest.approx(aucs, rel=1e-12)
    assert "uneven_vectors" not in str(top["notes"])


def test_an_infinite_element_is_refused_where_it_stands(tmp_path):
    path = saved(tmp_path, "parquet", [[0.5, 0.5], [0.5, np.inf]], [0, 1])
    error = refusal("report", path, "--classes", "z")
    assert (error["column"], "infinite" in error["message"]) == ("z[1]", True)


def test_imputations_have_a_limit(tmp_path, block_size):
    def stacked(sets):
        columns = {"label": [0, 1] * sets, "score": [0.2, 0.7] * sets}
        path = write_csv(tmp_path / "a.csv", **columns, m=np.arange(2 * sets) // 2)
        return "auc", path, "--imputation", "m"

    assert "imputed" in note_codes(*stacked(MAX_IMPUTATIONS))
    error = refusal(*stacked(MAX_IMPUTATIONS + 1))
    assert (error["code"], error["column"]) == ("limit_exceeded", "m")
