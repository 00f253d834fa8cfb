"""A long table is parsed once, and each of its models is still read as a file of its own."""

import io

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from calibcli.run import runner
from tests.helpers import draw, note_codes, run, run_json, run_process
from tests.inputs.test_choosing import saved


def long_table(models="abc", cases=60):
    """Case by case, so that the rows of each model are scattered over the whole table."""
    labels, _ = draw(cases)
    each = [
        pd.DataFrame({"id": range(cases), "m": name, "label": labels, "score": draw(cases, at)[1]})
        for at, name in enumerate(models)
    ]
    return pd.concat(each).sort_values("id", kind="stable", ignore_index=True)


def aucs(*args, **options):
    results = run_json(*args, "--model", "m", **options)["results"]
    return {one["model"]: one["metrics"]["auc"] for one in results}


def expected(frame):
    models = frame.groupby("m")
    return pytest.approx({m: roc_auc_score(own["label"], own["score"]) for m, own in models})


@pytest.mark.parametrize(
    "command", [["auc"], ["compare"], ["report", "--where", "id > 3", "--by", "score:q2"]]
)
def test_the_table_is_parsed_once(command, tmp_path, monkeypatch):
    path, parses, parse = saved(long_table("abcdefg"), tmp_path / "l.csv"), [], pyarrow.csv.read_csv
    monkeypatch.setattr(pyarrow.csv, "read_csv", lambda *args: parses.append(1) or parse(*args))
    run_json(*command, path, "--model", "m")
    assert len(parses) == 1


def test_a_broken_model_names_its_line_and_spares_the_others(tmp_path):
    # Long remarks make several blocks, of which only the last has text for a score.
    frame = long_table(cases=400).assign(remark="x" * 6000).astype({"score": object})
    frame.loc[[700, 1100], ["label", "score"]] = [[7, 0.5], [1, "high"]]
    lines = frame.to_csv(index=False).splitlines()
    (path := tmp_path / "l.csv").write_text("\n".join([*lines[:300], "", *lines[300:]]))
    found = run_json("report", path, "--model", "m", code=3)
    # After the header and the blank line.
    assert [(one["code"], one["line"]) for one in found["errors"]] == [
        ("bad_label", 703),
        ("bad_score", 1103),
    ]
    (sound,) = found["results"]
    assert {"a": sound["metrics"]["auc"]} == expected(frame.query("m == 'a'").infer_objects())


def test_row_groups_with_dictionaries_of_their_own(tmp_path):
    frame = long_table().astype({"m": "category"})
    frame.to_parquet(path := tmp_path / "l.parquet", row_group_size=25)
    assert aucs("auc", path) == expected(frame)


def test_each_model_has_its_own_scale_and_repeats(tmp_path):
    frame = long_table("ab").rename(columns={"id": "case_id"})
    briers = [brier_score_loss(own["label"], own["score"]) for _, own in frame.groupby("m")]
    frame.loc[frame["m"] == "b", "score"] = logit(frame["score"])
    frame.loc[1, "case_id"] = 1
    args = "report", saved(frame, tmp_path / "l.csv"), "--model", "m"
    inferred = [one["metrics"]["brier"] for one in run_json(*args)["results"]]
    assert inferred == [pytest.approx(briers[0]), None]
    stated = run_json(*args, "--scale", "probability", "--scale", "logit")["results"]
    assert [one["metrics"]["brier"] for one in stated] == pytest.approx(briers)
    assert ["repeated_ids" in note_codes(*args, index=at) for at in (0, 1)] == [False, True]


def test_the_other_logit_of_a_softmax_is_kept(tmp_path):
    frame = long_table()
    shift = np.arange(len(frame)) % 5
    logits = frame.assign(logit_0=shift, logit_1=logit(frame["score"]) + shift)
    path = saved(logits.drop(columns="score"), tmp_path / "l.csv")
    assert aucs("auc", path, "--score", "logit_1", "--scale", "softmax") == expected(frame)


def test_models_in_folders_may_have_usual_names_of_their_own(tmp_path):
    frame, names = long_table("ab"), {"a": {"label": "y_true", "score": "y_prob"}, "b": {}}
    for model, own in frame.groupby("m"):
        saved(own.drop(columns="m").rename(columns=names[model]), tmp_path / f"m={model}/p.csv")
    assert aucs("auc", tmp_path, "--pool") == expected(frame)


def test_an_error_in_a_pool_names_its_part(tmp_path):
    frame = long_table()
    frame.loc[100, "label"] = 7
    for start in (0, 60, 120):
        saved(frame[start : start + 60], tmp_path / f"part{start:03}.csv")
    (error,) = run_json("auc", tmp_path, "--pool", "--model", "m", code=3)["errors"]
    assert (error["line"], "part060" in error["message"]) == (42, True)


def test_workers_get_the_cases_of_a_piped_table(monkeypatch):
    monkeypatch.setattr(runner, "_worth_processes", lambda sources: True)
    frame = long_table()
    assert aucs("auc", "-", stdin=frame.to_parquet()) == expected(frame)


@pytest.mark.parametrize("name", ["l.csv", "l.parquet"])
def test_recalibrate_copies_the_rows_of_one_model(name, tmp_path):
    frame = long_table().assign(remark=lambda rows: rows["m"] + rows["id"].astype(str))
    args = "--model", "m", "--where", "m=b", "--where", "id > 3"
    written = pd.read_csv(
        io.StringIO(run("recalibrate", saved(frame, tmp_path / name), *args).stdout)
    )
    assert written["remark"].tolist() == [f"b{case}" for case in range(4, 60)]


def test_a_model_is_not_found_only_if_no_file_has_it(tmp_path):
    files = [saved(long_table([name]), tmp_path / f"{name}.csv") for name in ("prod", "cand")]
    args = "auc", *files, "--model", "m", "--where"
    for index in (0, 1):
        assert note_codes(*args, "m=prod,cand", index=index) == []
        assert note_codes(*args, "m=prod,cand,next", index=index) == ["value_not_found"]
    (note,) = run_json(*args, "m=prod,cand,next")["results"][0]["notes"]
    assert 'names "next", which' in note["message"]


def test_a_model_in_a_folder_that_is_left_out_is_found(tmp_path):
    for model, own in long_table("ab").groupby("m"):
        saved(own.drop(columns="m"), tmp_path / f"m={model}/p.csv")
    assert note_codes("auc", tmp_path, "--model", "m", "--where", "m!=b") == []


def test_a_value_that_only_another_model_has_is_no_typo(tmp_path):
    frame = long_table("ab").assign(site=lambda rows: rows["m"].map({"a": "x", "b": "y"}))
    path = saved(frame, tmp_path / "l.csv")
    assert note_codes("auc", path, "--model", "m", "--where", "site=x,y") == []


def test_a_long_table_does_not_load_pandas(tmp_path, monkeypatch):
    frame = long_table()
    labels = saved(frame[["id", "label"]].drop_duplicates(), tmp_path / "labels.csv")
    path = saved(frame.assign(age=frame["id"]), tmp_path / "l.csv")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run_process("auc", path, "--model", "m", "--labels-file", labels, "--where", "age < 50")
    assert (done.returncode, b"numpy" in done.stderr, b"pandas" in done.stderr) == (0, True, False)
