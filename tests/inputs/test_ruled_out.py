"""The ids that --where rules out in one joined file are not read in the others."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.helpers import metrics, refusal, run_json
from tests.inputs.test_choosing import numbers, saved, table


def files(frame, folder, with_scores=(), with_labels=()):
    scores = saved(frame[["id", "score", *with_scores]], folder / "s.csv")
    labels = saved(frame[["id", "label", *with_labels]][::-1], folder / "l.csv")
    return scores, "--labels-file", labels


def auc_of(frame):
    return pytest.approx(roc_auc_score(frame["label"], frame["score"]))


@pytest.mark.parametrize(
    ("spoilt", "with_scores", "with_labels"),
    [
        ({"label": 7}, ["site", "age"], []),
        ({"score": "high"}, [], ["site", "age"]),
        ({"label": 7, "score": "high"}, ["site"], ["age"]),
    ],
)
def test_their_cells_are_not_checked(spoilt, with_scores, with_labels, tmp_path):
    frame = table()
    kept = frame.query("site == 'a' and age < 60")
    frame = frame.astype(dict.fromkeys(spoilt, object))
    frame.loc[frame.index.difference(kept.index), list(spoilt)] = list(spoilt.values())
    joined = files(frame, tmp_path, with_scores, with_labels)
    found = metrics("auc", *joined, "--where", "site=a", "--where", "age<60")
    assert (found["n"], found["n_dropped"], found["auc"]) == (len(kept), 0, auc_of(kept))


def test_a_chosen_row_is_still_checked_at_its_own_line(tmp_path):
    frame = table().assign(site=["a", "b"] * 200)
    frame.loc[[100, 301], "label"] = 7
    error = refusal("auc", *files(frame, tmp_path, ["site"]), "--where", "site=a")
    # The labels are written from the last row up, under a header.
    assert (error["code"], error["line"]) == ("bad_label", 301)


@pytest.mark.parametrize(("with_scores", "with_labels"), [(["w"], ["age"]), (["age"], ["w"])])
def test_quantile_bands_are_those_of_the_chosen_rows(with_scores, with_labels, tmp_path):
    frame = table().assign(age=range(400), w=range(400))
    joined = files(frame, tmp_path, with_scores, with_labels)
    results = run_json("auc", *joined, "--where", "w < 100", "--by", "age:q2")["results"]
    sizes = [(one["group"], one["metrics"]["n"]) for one in results]
    assert sizes == [(None, 100), ("<50", 50), (">=50", 50)]


def test_each_source_chooses_its_own_outcomes(tmp_path):
    frame = table()
    _, *labels = files(frame, tmp_path)
    swapped = frame.assign(site=frame["site"].map({"a": "b", "b": "a", "c": "c"}))
    long = pd.concat([frame.assign(m="x"), swapped.assign(m="y")]).drop(columns="label")
    args = "auc", "-", *labels, "--model", "m", "--where", "site=a"
    found = [one["auc"] for _, _, one, _ in numbers(*args, stdin=long.to_csv(index=False))]
    assert found == [auc_of(frame[frame["site"] == site]) for site in "ab"]


def test_a_compared_file_may_lack_the_column_and_spell_its_ids_as_floats(tmp_path):
    frame = table()
    kept = frame.query("site == 'a'")
    new = frame.assign(id=frame["id"] * 1.0, score=frame["w"].where(frame["site"] == "a", "x"))
    old, new = saved(frame, tmp_path / "old.csv"), new[["id", "label", "score"]].to_csv(index=False)
    found = metrics("compare", old, "-", "--where", "site=a", index=1, stdin=new)
    assert found["auc"] == auc_of(kept.assign(score=kept["w"]))


def test_conditions_that_no_id_meets_together(tmp_path):
    frame = table().assign(age=range(400), w=range(400))
    joined = files(frame, tmp_path, ["age"], ["w"])
    error = refusal("auc", *joined, "--where", "age < 100", "--where", "w > 200")
    assert (error["code"], "in another file" in error["message"]) == ("no_rows", True)


def test_a_log_may_have_no_outcomes_yet_for_its_chosen_rows(tmp_path):
    frame = table()
    log = saved(frame[["id", "score", "ts", "site"]], tmp_path / "log.csv")
    labels = saved(frame.query("site != 'a'")[["id", "label"]], tmp_path / "l.csv")
    options = "--time", "ts:day", "--reference-until", "2024-03-17"
    chosen = saved(frame.query("site == 'a'")[["id", "score", "ts"]], tmp_path / "a" / "log.csv")
    joined = numbers("monitor", log, "--labels-file", labels, "--where", "site=a", *options)
    assert joined == numbers("monitor", chosen, *options)
