"""Periods, bands, combinations and folder keys. Expected groups come from pandas, or by hand."""

from collections import Counter
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import calibcli
from calibcli.inputs.loader import Loader
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.sources import find_sources
from tests.helpers import draw, refusal, run_json, write_csv
from tests.inputs.reading import codes, failure, read, saved

MOMENTS = pd.Series(pd.date_range("1969-11-20", "1971-01-09", periods=300)).dt.floor("s")
PANDAS_NAMES = {
    "hour": MOMENTS.dt.strftime("%Y-%m-%dT%H"),
    "day": MOMENTS.dt.strftime("%Y-%m-%d"),
    "week": MOMENTS.dt.strftime("%G-W%V"),
    "month": MOMENTS.dt.strftime("%Y-%m"),
    "quarter": MOMENTS.dt.to_period("Q").dt.strftime("%Y-Q%q"),
    "year": MOMENTS.dt.strftime("%Y"),
}


def table(folder, name="data.csv", **columns):
    labels, scores = draw(len(next(iter(columns.values()))))
    return write_csv(folder / name, label=labels, score=scores, **columns)


def of_rows(path, by, **options):
    grouping = read(path, by=(by,), **options).groups[by]
    return [grouping.values[code] for code in grouping.codes]


def sizes(*args):
    results = run_json(*args)["results"]
    return [(one["group"], one["metrics"]["n"]) for one in results if one["by"]]


@pytest.mark.parametrize("unit", PANDAS_NAMES)
@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_periods_are_those_of_pandas(unit, writer, tmp_path):
    frame = pd.DataFrame({"label": 1, "score": 0.5, "ts": MOMENTS})[::-1]
    getattr(frame, writer)(tmp_path / "data")
    assert of_rows(tmp_path / "data", f"ts:{unit}") == PANDAS_NAMES[unit][::-1].tolist()
    grouping = read(tmp_path / "data", by=(f"ts:{unit}",)).groups[f"ts:{unit}"]
    starts = MOMENTS.dt.to_period("h" if unit == "hour" else unit[0].upper()).dt.start_time
    assert grouping.starts == dict(zip(PANDAS_NAMES[unit], starts, strict=True))
    assert (grouping.ordered, list(grouping.values)) == (True, sorted(grouping.values))


def test_spellings_of_one_hour(tmp_path):
    times = ["2024-03-01 05:10", "2024/3/1 5:10:00", "20240301T051000Z", "2024-03-01T05:59+09:00"]
    path = table(tmp_path, ts=[*times, "2024-03-01 05:00:00.123 UTC", "NA", ""])
    assert of_rows(path, "ts:hour") == ["2024-03-01T05"] * 5 + ["", ""]
    assert read(path, by=("ts:day",)).groups["ts:day"].values == ("2024-03-01", "")


def test_typed_times_keep_their_own_clock(tmp_path):
    late = pd.Timestamp("2024-03-01 23:30", tz="America/New_York")
    columns = {"label": [0, 1], "score": [0.1, 0.2], "ts": [late, None]}
    pq.write_table(pa.table(columns | {"on": [None, date(2024, 3, 1)]}), tmp_path / "a")
    assert of_rows(tmp_path / "a", "ts:day") == ["2024-03-01", ""]
    assert of_rows(tmp_path / "a", "on:week") == ["", "2024-W09"]


@pytest.mark.parametrize(
    ("by", "good", "bad", "code"),
    [
        ("x:day", "2024-03-01", "01/02/2024", "bad_date"),
        ("x:day", "2024-03-01", "2024-02-30", "bad_date"),
        ("x:day", "2024-03-01", "2024-03", "bad_date"),
        ("x:day", "2024-03-01", "1709251200", "bad_date"),
        ("x:hour", "2024-03-01 01:00", "2024-03-01 01:00 PM", "bad_date"),
        ("x:50", "40", "old", "bad_number"),
        ("x:q2", "40", "90+", "bad_number"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(by, good, bad, code, tmp_path, block_size):
    error = refusal("auc", table(tmp_path, x=[good] * 30 + [bad, good]), "--by", by)
    assert (error["code"], error["line"], bad in error["message"]) == (code, 32, True)


def test_distinct_times_do_not_count_towards_the_limit(tmp_path):
    times = np.datetime64("2024-03-01T00:00:00") + np.arange(30_000) * 3
    path = table(tmp_path, ts=times.astype(str))
    assert sizes("auc", path, "--by", "ts:day") == [("2024-03-01", 28_800), ("2024-03-02", 1_200)]
    assert "COL:day" in failure(path, by=("ts",)).problem


def test_a_band_includes_its_lower_edge(tmp_path):
    path = table(tmp_path, age=["65", "49,9", "50", "NA", "100"])
    assert of_rows(path, "age:50,65") == [">=65", "<50", "50 to <65", "", ">=65"]
    grouping = read(path, by=("age:50,65",)).groups["age:50,65"]
    assert (grouping.ordered, grouping.values) == (True, ("<50", "50 to <65", ">=65", ""))


def test_quantile_bands_are_those_of_qcut(tmp_path):
    x = np.random.default_rng(1).normal(size=200)
    grouping = read(table(tmp_path, x=x), by=("x:q4",)).groups["x:q4"]
    assert grouping.codes.tolist() == pd.qcut(x, 4, labels=False).tolist()


def test_ties_give_fewer_bands_and_a_note(tmp_path):
    model = read(table(tmp_path, x=[0] * 9 + [1]), by=("x:q4",))
    assert (model.groups["x:q4"].values, "fewer_bands" in codes(model)) == (("<1", ">=1"), True)


def test_quantiles_take_a_count_as_so_many_rows(tmp_path):
    path = table(tmp_path, x=[1, 2, 3, 4], n=[3, 1, 1, 1])
    assert sizes("auc", path, "--by", "x:q2", "--count", "n") == [("<2", 3), (">=2", 3)]


def test_all_models_get_the_bands_of_the_first(tmp_path):
    old, new = table(tmp_path, "a.csv", x=range(8)), table(tmp_path, "b.csv", x=range(2, 10))
    expected = [("<4", 4), (">=4", 4), ("<4", 2), (">=4", 6)]
    assert sizes("compare", old, new, "--unpaired", "--by", "x:q2") == expected
    # As in a worker process, which may start with any file.
    sources = find_sources([str(old), str(new)], pool=False)
    (later,) = Loader(ReadOptions(by=("x:q2",)), sources).separately(sources[1])
    assert later.groups["x:q2"].values == ("<4", ">=4")


def test_combinations_of_any_forms(tmp_path):
    path = table(tmp_path, site=["b", "a", "a", "a", ""], age=[70, 70, 20, 30, 20])
    expected = [("a + <50", 2), ("a + >=50", 1), ("b + >=50", 1), ('"" + <50', 1)]
    assert sizes("auc", path, "--by", "site+age:50") == expected
    assert list(read(path, by=("Site + age:50", "site")).groups) == ["Site + age:50", "site"]


def test_the_parts_of_a_combination_may_be_in_different_files(tmp_path):
    scores = saved(tmp_path, "id,score,site\n1,.1,a\n2,.2,a\n3,.3,b\n", "scores.csv")
    labels = saved(tmp_path, "id,label,sex\n3,1,F\n2,0,M\n1,1,F\n", "labels.csv")
    assert of_rows(scores, "site+sex", labels_file=str(labels)) == ["a + F", "a + M", "b + F"]


def test_a_combination_that_loses_all_its_rows_is_still_reported(tmp_path):
    path = saved(tmp_path, "label,score,a,b\n1,.1,x,y\n,.2,x,z\n")
    assert sizes("auc", path, "--by", "a+b", "--drop-missing") == [("x + y", 1), ("x + z", 0)]


@pytest.mark.parametrize("name", ["a+b", "a:day", "a:q2"])
def test_a_column_of_that_very_name_wins(name, tmp_path):
    assert of_rows(table(tmp_path, a=[1, 2], b=[3, 4], **{name: ["x", "y"]}), name) == ["x", "y"]


@pytest.mark.parametrize("by", ["x:days", "x:65,50", "x:q1", "x:nan"])
def test_an_unknown_form_is_explained(by, tmp_path):
    assert "age:q4" in failure(table(tmp_path, x=[1]), by=(by,)).problem


def test_keys_of_nested_folders_are_columns(tmp_path):
    for folder in ("day=2024-03-01/site=a%2Fb", "day=2024-04-02/site=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / folder).mkdir(parents=True)
        table(tmp_path / folder, sex=["F", "M"])
    assert of_rows(tmp_path, "day:month") == ["2024-03"] * 2 + ["2024-04"] * 2
    assert of_rows(tmp_path, "site+sex") == ["a/b + F", "a/b + M", '"" + F', '"" + M']
    assert read(tmp_path, cluster="day").sampling.cluster.tolist() == [0, 0, 1, 1]


def test_a_column_of_the_file_wins_over_its_folder(tmp_path):
    (tmp_path / "site=a").mkdir()
    table(tmp_path / "site=a", site=["x", "y"])
    assert of_rows(tmp_path, "site") == ["x", "y"]


def test_the_forms_work_in_memory():
    times = [datetime(2024, 3, day, 12) for day in (1, 1, 2, 2)]
    site, age = ["a", "a", "a", "b"], np.array([20, 70, 30, 80])
    by = {"ts:day": times, "age:q2": age, "site+age:50": (site, age), "site": site}
    groups = calibcli.evaluate([0, 1, 0, 1], [0.1, 0.8, 0.3, 0.6], by=by).groups
    assert Counter(by for by, _ in groups) == dict(zip(by, (2, 2, 3, 2), strict=True))
    assert groups["ts:day", "2024-03-02"].n == groups["site+age:50", "a + <50"].n == 2
