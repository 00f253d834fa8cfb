"""Rows that should have been judged, and were left out."""

import numpy as np
import pandas as pd
import pytest

from tests.run.gating import BOUND, FLOOR, KEYS, NO_WORSE, blanked, cases, doubts, of_classes


def test_no_bound_answers_for_rows_that_where_passes_over(save):
    rows = cases()
    path = save(blanked(rows, rows["site"] == "d"))
    assert doubts("auc", path, "--where", "score >= 0", *FLOOR, *BOUND) == {"gaps_passed_over"}


def test_rows_without_an_id_in_either_file_are_lost(save):
    rows = cases().astype({"id": "Int64"})
    rows = blanked(rows, rows["site"] == "d", "id")
    args = "compare", save(rows, "old.csv"), save(rows), "--drop-missing", *NO_WORSE
    assert doubts(*args) == {"rows_incomplete"}


@pytest.mark.parametrize(
    ("gap", "options"),
    [
        (np.nan, ["--weight", "x", "--where", "x > 0"]),
        (-1, ["--weight", "x", "--where", "x > 0", "--missing", -1]),
        (np.nan, ["--cluster", "x", "--where", 'x != ""']),
    ],
)
def test_where_passes_over_gaps_in_a_column_in_use(gap, options, save):
    rows = cases()
    path = save(rows.assign(x=(rows["id"] % 400 + 400).mask(rows["site"] == "d", gap)))
    assert doubts("auc", path, *options, *FLOOR) == {"gaps_passed_over"}
    assert doubts("auc", path, *options[2:], *FLOOR) == set()


def test_where_passes_over_rows_that_a_failed_join_left_blank(save):
    rows = cases().assign(split="test")
    lost, args = rows["site"] == "d", ["--where", "split=test", *FLOOR]
    assert doubts("auc", save(blanked(rows, lost, "split")), *args) == set()
    path = save(blanked(blanked(rows, lost, "split"), lost))
    assert doubts("auc", path, *args) == {"gaps_passed_over"}
    labels = save(rows[["id", "label"]], "labels.csv")
    assert doubts("auc", path, "--labels-file", labels, *args) == {"gaps_passed_over"}
    assert (
        doubts("auc", save(blanked(rows, lost).assign(split=np.where(lost, "old", "test"))), *args)
        == set()
    )


def test_a_share_under_1_is_no_bound(save):
    path = save(blanked(cases(), cases()["site"] == "d"))
    args = "auc", path, "--drop-missing", *FLOOR, "--require", "share_dropped < 1"
    assert doubts(*args) == {"scores_missing"}


def test_a_bound_on_all_rows_holds_for_each_outcome(save):
    rows = cases(6000)
    rows = rows[(rows["label"] == 0) | (rows["id"] % 20 == 0)]
    missed = (rows["label"] == 1) & (rows["score"] < 0.5)
    assert missed.mean() < 0.05 < missed.sum() / rows["label"].sum()
    args = "--drop-missing", *FLOOR, *BOUND
    assert doubts("auc", save(blanked(rows, missed)), *args) == {"outcome_lost"}
    assert doubts("auc", save(blanked(rows, rows["id"] % 31 == 0)), *args) == set()


@pytest.mark.parametrize(("weight", "found"), [(50, {"outcome_lost"}), (1, set())])
def test_a_bound_on_the_rows_does_not_answer_for_their_weight(weight, found, save):
    rows = cases().assign(w=lambda rows: np.where(rows["id"] % 40, 1, weight))
    path = save(blanked(rows, rows["id"] % 40 == 0))
    assert doubts("auc", path, "--weight", "w", "--drop-missing", *FLOOR, *BOUND) == found


def test_a_bound_on_the_number_of_rows_does_not_answer_for_one_outcome(save):
    rows, args = cases(), ["--drop-missing", *FLOOR, "--require", "n_dropped < 100"]
    assert doubts("auc", save(blanked(rows, rows["id"] < 90)), *args) == set()
    gaps = rows["id"].isin(rows.loc[rows["label"] == 1, "id"][:90])
    assert doubts("auc", save(blanked(rows, gaps)), *args) == {"outcome_lost"}


def test_a_bound_on_the_number_of_all_rows_does_not_answer_for_one_group(save):
    rows = cases()
    args = "--by", "site", "--drop-missing", *FLOOR, "--require-overall", "n_dropped < 400"
    assert doubts("auc", save(blanked(rows, rows["id"] < 300)), *args) == set()
    gaps = (rows["site"] == "d") & (rows["id"] < 1200)
    assert doubts("auc", save(blanked(rows, gaps)), *args) == {"scores_missing"}


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(("gaps", "found"), [(30, {"gaps_passed_over"}), (5, set())])
def test_where_passes_over_few_rows_that_are_many_of_the_rare_events(gaps, found, joined, save):
    rows = cases(10_000)
    rows = pd.concat([rows[rows["label"] == 1][:80], rows[rows["label"] == 0]], ignore_index=True)
    more = ["--labels-file", save(rows[KEYS], "labels.csv")] if joined else []
    path = save(blanked(rows, rows.index < gaps))
    assert doubts("auc", path, "--where", "score >= 0", *more, *FLOOR) == found


@pytest.mark.parametrize("baseline", [False, True])
@pytest.mark.parametrize(
    ("kept", "other", "found"), [("ok", "error", {"gaps_passed_over"}), ("open", "closed", set())]
)
def test_where_passes_over_the_calls_that_failed(kept, other, found, baseline, save):
    rows = cases()
    failed = rows["site"] == "d"
    path = save(blanked(rows, failed).assign(status=np.where(failed, other, kept)))
    args = (
        ["compare", save(rows, "old.csv"), path, *NO_WORSE] if baseline else ["auc", path, *FLOOR]
    )
    assert doubts(*args, "--where", f"status={kept}", *BOUND) == found


@pytest.mark.parametrize(
    "args",
    [
        ["compare", "--score", "other", "--score", "score", *NO_WORSE],
        ["auc", "--model", "site", *FLOOR],
        ["auc", "--where", "id >= 100", *FLOOR],
        ["report", "--classes", "p_*", "--require", "multi_accuracy > 0.5"],
    ],
)
def test_failed_calls_are_seen_however_the_models_are_given(args, save):
    rows = cases().assign(other=lambda r: r.score, p_0=lambda r: 1 - r.score, p_1=lambda r: r.score)
    failed = rows["id"] % 5 == 0
    rows.loc[failed, ["score", "p_0", "p_1"]] = np.nan
    path = save(rows.assign(status=np.where(failed, "error", "ok")))
    assert doubts(*args, path, "--where", "status=ok") == {"gaps_passed_over"}


@pytest.mark.parametrize(("late", "found"), [(0, {"scores_missing"}), (300, set())])
def test_failed_calls_that_left_neither_score_nor_label(late, found, save):
    rows = cases()
    rows = blanked(blanked(rows, rows["id"] < 500), rows["id"] < 500 + late, "label")
    assert doubts("auc", save(rows), "--drop-missing", *FLOOR) == found


def test_a_class_that_is_named_like_a_gap(save):
    rows = of_classes().rename(columns={"p_2": "p_NA"}).replace({"label": {2: "NA"}})
    args = "--classes", "p_*", "--drop-missing", "--require", "multi_accuracy > 0.3"
    assert "outcome_lost" in doubts("report", save(rows), *args)


@pytest.mark.parametrize("where", ["status=ok", "score >= 0"])
@pytest.mark.parametrize(
    ("step", "found"), [(2, {"gaps_passed_over"}), (1, {"gaps_passed_over"}), (200, set())]
)
def test_where_passes_over_few_rows_that_are_many_of_one_group(where, step, found, save):
    rows = cases(20_000)
    rows.loc[:149, "site"] = "small"
    failed = rows["id"].isin(range(0, 150 if step < 100 else 20_000, step))
    path = save(blanked(rows, failed).assign(status=np.where(failed, "error", "ok")))
    assert doubts("auc", path, "--by", "site", "--where", where, *FLOOR) == found
    assert doubts("auc", path, "--where", where, *FLOOR) == set()


@pytest.mark.parametrize(
    ("days", "found"), [((197, 200), {"gaps_passed_over"}), ((97, 100), set())]
)
def test_where_passes_over_the_failed_calls_of_recent_days(days, found, save):
    rows = cases(40_000)
    day = rows["id"] // 200
    failed = day.between(*days) & (rows["id"] % 5 == 0)
    dates = pd.Timestamp.today().normalize() + pd.to_timedelta(day - 200, "D")
    path = save(blanked(rows, failed).assign(status=np.where(failed, "error", "ok"), date=dates))
    watch = "--time", "date:day", "--reference-until", f"{dates[12_000]:%Y-%m-%d}"
    assert (
        doubts("monitor", path, *watch, "--where", "status=ok", "--require", "alarms < 1") == found
    )


def test_lines_that_are_passed_over_may_stand_for_as_many_rows_as_the_rest(save):
    rows = cases().assign(n=1000)
    args = "--count", "n", "--where", "score >= 0", *FLOOR
    assert doubts("auc", save(blanked(rows, rows["id"] < 100)), *args) == {"gaps_passed_over"}


@pytest.mark.parametrize(
    ("where", "blank", "found"),
    [
        ("age >= 18", "site == 'd'", {"gaps_passed_over"}),
        ("age=40", "site == 'd'", set()),
        ("age >= 18", "id % 4 == 0", set()),
        ('age != ""', "site == 'd'", set()),
    ],
)
def test_a_condition_that_is_blank_in_a_whole_group(where, blank, found, save):
    rows = cases().assign(age=40)
    path = save(blanked(rows, rows.eval(blank), "age"))
    assert doubts("auc", path, "--by", "site", "--where", where, *FLOOR) == found
    assert doubts("auc", path, "--by", "age", "--where", where, *FLOOR) == set()
    assert doubts("auc", path, "--by=site", "--where", where, "--where=site!=d", *FLOOR) == set()


@pytest.mark.parametrize(
    ("numbers", "mark", "found"),
    [
        ("013", "_", {"not_read"}),
        ("013", "_SUCCESS", set()),
        ("123", "_", set()),
        (["0", "1000", "2000"], "_", set()),
        (["0a", "1b", "3c"], "_", set()),
    ],
)
def test_a_number_that_is_skipped_among_the_parts(numbers, mark, found, save, tmp_path):
    for at, number in enumerate(numbers):
        save(cases()[at::3], f"parts/part-0000{number}-c000.csv")
    (tmp_path / "parts" / mark).touch()
    assert doubts("auc", "parts", "--pool", *FLOOR) == found


@pytest.mark.parametrize(("removed", "found"), [("", {"not_read"}), ('"b.csv"', set())])
def test_a_part_that_its_job_lists_is_gone(removed, found, save, tmp_path):
    save(cases(), "parts/a.csv.gz")
    (tmp_path / "parts/_committed_1").write_text('{"added": ["a.csv", "b.csv"]}')
    (tmp_path / "parts/_committed_2").write_text(f'{{"removed": [{removed}]}}')
    assert doubts("auc", "parts", "--pool", *FLOOR) == found


@pytest.mark.parametrize(("size", "found"), [(1_048_575, {"not_read"}), (1_048_576, set())])
def test_a_file_that_was_cut_to_fit_a_sheet(size, found, tmp_path):
    cases(size)[["label", "score"]].to_parquet(path := tmp_path / "cut.parquet")
    assert doubts("auc", path, *FLOOR) == found


@pytest.mark.parametrize(
    ("cells", "value", "found"),
    [
        ([True, False], 1, {"value_not_found"}),
        ([1, 0], "true", {"value_not_found"}),
        ([False] * 2, 1, set()),
    ],
)
def test_an_exclusion_that_spells_a_truth_the_other_way(cells, value, found, save):
    path = save(cases().assign(synthetic=cells * 1000))
    assert doubts("auc", path, "--where", f"synthetic != {value}", *FLOOR) == found
