"""--where and --model give what files that were filtered or split beforehand give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import calibcli
from tests.helpers import draw, metrics, note_codes, refusal, run, run_json, run_process

DESIGNS = {
    "plain": [],
    "counts": ["--count", "n"],
    "weights and clusters": ["--weight", "w", "--cluster", "user"],
    "censoring": ["--follow-up", "t", "--horizon", "1"],
    "bands": ["--by", "age:q3"],
}
CONDITIONS = {
    "site=a,c": "site in ['a', 'c']",
    "site != b": "site != 'b'",
    "age < 60": "age < 60",
    "w>=0.7": "w >= 0.7",
    "ts >= 2024-03-04": "ts >= '2024-03-04'",
    "ts:month=2024-03": "ts < '2024-04'",
    "n = 1.0,2": "n < 3",
}


def table(seed=0, size=400):
    rng, (labels, scores) = np.random.default_rng(seed), draw(size, seed)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 1000, size), "h")
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "label": labels,
            "score": scores,
            "site": rng.choice(list("abc"), size),
            "age": rng.integers(20, 90, size),
            "ts": times.astype(str),
            "n": rng.integers(1, 4, size),
            "w": rng.integers(1, 20, size) / 10,
            "user": rng.integers(0, 60, size),
            "t": rng.exponential(3, size),
        }
    )


def saved(frame, path):
    path.parent.mkdir(exist_ok=True, parents=True)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return path


def numbers(*args, stdin=None):
    results = run_json(*args, stdin=stdin)["results"]
    return [(one["model"], one["group"], one["metrics"], one["tables"]) for one in results]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(3))
def test_where_is_filtering_beforehand(design, seed, tmp_path):
    rng, frame = np.random.default_rng([seed, len(design)]), table(seed)
    chosen, name = rng.choice(list(CONDITIONS), 2, False), ["m.csv", "m.parquet"][seed % 2]
    kept = frame.query(" and ".join(f"({CONDITIONS[one]})" for one in chosen))
    frame.loc[frame.index.difference(kept.index)[:3], "label"] = 7
    where = [word for one in chosen for word in ("--where", one)]
    whole, part = saved(frame, tmp_path / name), saved(kept, tmp_path / "part" / name)
    options = DESIGNS[design]
    assert numbers("report", whole, *where, *options) == numbers("report", part, *options)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("command", [["report"], ["compare"], ["compare", "--unpaired"]])
def test_model_is_splitting_beforehand(design, command, tmp_path):
    old = table()
    new = old.assign(score=old["score"] ** 2).iloc[::-1]
    long = pd.concat([old.assign(m="z"), new.assign(m="a")]).sort_values("id", kind="stable")
    files = saved(old, tmp_path / "z.csv"), saved(new.sort_values("id"), tmp_path / "a.csv")
    options = [*DESIGNS[design], "--where", "site!=b"]
    piped = numbers(*command, "-", "--model", "m", *options, stdin=long.to_csv(index=False))
    assert piped == numbers(*command, *files, *options)


def test_one_file_of_a_join_may_have_the_column(tmp_path):
    frame = table()
    kept = frame.query("site == 'a'")
    frame["label"] = frame["label"].where(frame["site"] == "a")
    for ours, theirs in ((["site"], []), ([], ["site"])):
        scores = saved(frame[["id", "score", *ours]], tmp_path / "s.csv")
        labels = saved(frame[["id", "label", *theirs]][::-1], tmp_path / "l.csv")
        found = metrics("auc", scores, "--labels-file", labels, "--where", "site=a")
        assert (found["n"], found["n_dropped"]) == (len(kept), 0)
        assert found["auc"] == pytest.approx(roc_auc_score(kept["label"], kept["score"]))
        args = "auc", scores, "--labels-file", labels, "--where"
        assert refusal(*args, "site=a,b")["code"] == "missing_value"
        assert 'Did you mean "site"' in refusal(*args, "cite=a")["message"]


def test_folders_that_are_ruled_out_are_not_opened(tmp_path):
    frame = table()
    saved(frame, tmp_path / "_day=2024-03-02/part.csv")
    (tmp_path / "_day=2024-03-01").mkdir()
    (tmp_path / "_day=2024-03-01/part.csv").write_bytes(b"PAR1\x15 damaged")
    for pool in (["--pool"], []):
        assert metrics("auc", tmp_path, *pool, "--where", "_day > 2024-03-01")["n"] == 400
    message = refusal("auc", tmp_path, "--pool", "--where", "_day > 2024-05-01")["message"]
    assert "runs from 2024-03-01 to 2024-03-02" in message


@pytest.mark.parametrize(
    "condition",
    ["site", "site=", "=a", "age => 3", "age > 1 and w < 2", "site < b", "age < 1,2", "age:q4=1",
     "ts:day = 2024-03", "ts > 2024-03-01 14:30Z", "site=a,,b", "age < __import__('os')"],
)  # fmt: skip
def test_a_malformed_condition(condition, tmp_path):
    result = run("auc", saved(table(), tmp_path / "m.csv"), "--where", condition)
    assert (result.exit_code, condition in result.stderr) == (2, True)


def test_what_is_said_of_a_condition(tmp_path):
    path = saved(table(), tmp_path / "m.csv")
    assert '"a", "b", "c"' in refusal("auc", path, "--where", "site=A")["message"]
    assert "runs from 20 to 89" in refusal("auc", path, "--where", "age>99")["message"]
    assert note_codes("auc", path, "--where", "site!=z") == ["excluded_value_not_found"]
    error = refusal("auc", path, "--where", "site>1")
    assert (error["line"], error["column"]) == (2, "site")
    assert refusal("auc", path, "--model", "nothing")["code"] == "missing_column"
    assert run("compare", path, "--model", "site", "--unpaired", "--baseline", "d").exit_code == 2


def test_choosing_among_the_models_is_no_typo(tmp_path):
    path = saved(table(), tmp_path / "m.csv")
    assert note_codes("auc", path, "--model", "site", "--where", "site=a,b") == []


def test_an_error_names_the_true_line(tmp_path):
    text = "site,label,score\nb,0,x\nb,0,y\na,1,.5\na,0,z\n"
    assert refusal("auc", "-", "--where", "site=a", stdin=text)["line"] == 5


def test_a_point_among_decimal_commas_is_doubtful():
    text = "km;label;score\n1.598;0;0,25\n733;1;0,5\n"
    assert refusal("auc", "-", "--where", "km>500", stdin=text)["code"] == "ambiguous_number"


def test_recalibrate_writes_the_chosen_rows(tmp_path):
    frame = table()
    kept = saved(frame.query("site == 'a'"), tmp_path / "a.csv")
    whole = saved(frame, tmp_path / "m.csv")
    assert run("recalibrate", whole, "--where", "site=a").stdout == run("recalibrate", kept).stdout


def test_in_python():
    frame = table()
    kept = frame.query("age < 60")
    by = {"age:50": frame["age"]}
    found = calibcli.evaluate(frame["label"], frame["score"], by=frame[["age"]], where="age < 60")
    assert found.auc == pytest.approx(roc_auc_score(kept["label"], kept["score"]))
    assert calibcli.evaluate(frame["label"], frame["score"], by=by, where="score > 0.5").n < 250
    long = pd.concat([frame.assign(m="a"), frame.assign(m="b", score=frame["w"] / 2)[::-1]])
    both = calibcli.compare(
        long["label"], long["score"], model=long["m"], id=long["id"], baseline="b"
    )
    gain = roc_auc_score(frame["label"], frame["score"]) - roc_auc_score(frame["label"], frame["w"])
    assert both["a"].auc_diff == pytest.approx(gain)
    with pytest.raises(calibcli.UsageError, match="`id` to pair by"):
        calibcli.compare(long["label"], long["score"], model=long["m"])


def test_choosing_rows_keeps_the_baseline(tmp_path):
    labels, models, ids = [0, 0, 1, 0, 1, 0], list("abbbaa"), [0, 0, 1, 2, 1, 2]
    scores = [0.5, 0.5, 0.1, 0.9, 0.9, 0.1]
    frame = pd.DataFrame({"id": ids, "m": models, "label": labels, "score": scores})
    frame.to_csv(tmp_path / "a.csv", index=False)
    args = "compare", tmp_path / "a.csv", "--model", "m", "--where", "id > 0"
    assert float(run(*args, "--get", "auc_diff").stdout) == -1
    both = calibcli.compare(labels, scores, model=models, id=ids, where="id > 0")
    assert both["b"].auc_diff == -1


def test_long_format_does_not_open_the_folders_that_are_ruled_out(tmp_path):
    rows = "id,m,label,score\n1,a,0,0.2\n2,a,1,0.7\n1,b,0,0.7\n2,b,1,0.2\n"
    for day, text in ((1, "other\n1\n"), (2, rows)):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}/part.csv").write_text(text)
    args = "compare", tmp_path, "--pool", "--model", "m", "--where", "day=2", "--get", "auc_diff"
    assert float(run(*args).stdout) == -1


@pytest.mark.parametrize("is_stored", [False, True])
def test_separate_samples_in_python_share_the_baselines_bands(is_stored):
    labels, scores = [0, 1] * 20, np.linspace(0.1, 0.9, 40)
    by = {"a": {"age:q2": range(40)}, "b": {"age:q2": range(10, 50)}}
    old = calibcli.evaluate(labels, scores, by=by["a"]) if is_stored else scores
    both = calibcli.compare(labels, {"a": old, "b": scores}, by=by, unpaired=True)
    sizes = [one["metrics"]["n"] for one in both.to_dict()["results"] if one["by"]]
    assert sorted(sizes) == [10, 20, 20, 30]


def test_unpaired_models_in_python_share_the_first_ones_bands():
    ages, models = [*range(40), *range(10, 50)], ["a"] * 40 + ["b"] * 40
    both = calibcli.compare(
        [0, 1] * 40, np.linspace(0.1, 0.9, 80), model=models, by={"age:q2": ages}, unpaired=True
    )
    sizes = [one["metrics"]["n"] for one in both.to_dict()["results"] if one["by"]]
    assert sorted(sizes) == [10, 20, 20, 30]


def test_a_real_pipe_serves_every_model():
    text = table().to_csv(index=False).encode()
    done = run_process("auc", "-", "--model", "site", "--get", "n", input=text)
    assert sum(map(int, done.stdout.split())) == 400


def test_an_undecodable_id_on_a_row_that_is_passed_over_is_named(tmp_path):
    scores, labels = tmp_path / "scores.csv", tmp_path / "labels.csv"
    scores.write_bytes(b"id,score,site\na,0.2,x\nb,0.7,x\n\xe9,0.5,y\n")
    labels.write_bytes(b"id,label\na,0\nb,1\n")
    result = run("auc", scores, "--labels-file", labels, "--where", "site=x")
    assert result.exit_code == 3
    assert 'line 4, column "id"' in result.stderr
    assert "--encoding" in result.stderr


def test_a_misspelt_model_is_noted(tmp_path):
    path = saved(table(), tmp_path / "m.csv")
    args = "auc", path, "--model", "site", "--where"
    (note,) = run_json(*args, "site=a,b,x")["results"][0]["notes"]
    assert (note["code"], 'names "x", which' in note["message"]) == ("value_not_found", True)
    assert note_codes(*args, "site!=c") == []
    assert note_codes(*args, "site!=x") == ["excluded_value_not_found"]


def test_a_value_on_rows_that_another_condition_passes_over_is_no_typo(tmp_path):
    frame = table().assign(ward=lambda rows: rows["site"] + "1")
    path = saved(frame, tmp_path / "m.csv")
    codes = note_codes("auc", path, "--where", "site=a", "--where", "ward=a1,b1")
    assert codes == ["rows_not_chosen"]


def with_codes(codes, path):
    return saved(table(size=len(codes)).assign(v=codes), path)


@pytest.mark.parametrize("name", ["m.csv", "m.parquet"])
@pytest.mark.parametrize(
    ("condition", "rows"),
    [("v=3.10", 2), ("v=3.1", 1), ("v!=3.10", 6), ("v=250.0", 1), ("v=250.00", 2), ("v=60", 1),
     ("v=0.5", 1)],
)  # fmt: skip
def test_final_zeros_tell_codes_apart(condition, rows, name, tmp_path):
    codes = ["3.1", "3.10", "3.10", "250.0", "250.00", "250.00", "60.00", "5.000e-01"]
    args = "auc", with_codes(codes, tmp_path / name), "--where", condition
    assert metrics(*args)["n"] == rows
    assert ("similar_values" in note_codes(*args)) == (condition not in ("v=60", "v=0.5"))


@pytest.mark.parametrize("condition", ["v=3.10", "v!=3.10", "v=3.10,4"])
def test_a_value_that_is_there_only_in_another_spelling_is_refused(condition, tmp_path):
    path = with_codes(["3.1", "4"], tmp_path / "m.csv")
    message = refusal("auc", path, "--where", condition)["message"]
    assert '"3.1" does not count' in message or 'only "3.1"' in message
    typed = with_codes([3.1, 4], tmp_path / "m.parquet")
    assert metrics("auc", typed, "--where", condition)["n"] == len(condition.split(","))
