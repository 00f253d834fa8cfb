"""Columns of groups that were lost or filled in."""

import numpy as np
import pytest

from tests.helpers import run
from tests.run.gating import FLOOR, blanked, cases, doubts


@pytest.mark.parametrize(
    ("site", "by"),
    [
        ("NA", "site"),
        ("Unknown", "site"),
        (0, "site"),
        ("\\N", "site"),
        ("-9", "site"),
        ("", "site:q4"),
        (0, "site:q4"),
        (-1, "site:50,65"),
        (-999, "site"),
        ("1970-01-01", "site:month"),
        ("9999-12-31", "site:month"),
        ("1969-12-31 19:00:00", "site:month"),
        ("1970-01-20", "site:week"),
        ("1899-12-30", "site:day"),
        ("", "site+sex"),
    ],
)
def test_a_lost_column_of_groups(site, by, save):
    rows = cases().assign(site=site, sex=np.tile(["f", "m"], 1000))
    assert doubts("auc", save(rows), "--by", by, "--missing", -9, *FLOOR) == {"groups_blank"}


@pytest.mark.parametrize(("kept", "found"), [(80, {"groups_blank"}), (500, set())])
def test_a_column_of_groups_that_is_nearly_lost(kept, found, save):
    rows = cases()
    path = save(blanked(rows, rows["id"] >= kept, "site"))
    assert doubts("auc", path, "--by", "site", "--min-per-class", 20, *FLOOR) == found


def test_rows_without_a_group_do_not_stand_in_for_the_groups(save):
    rows = cases()
    args = "auc", save(blanked(rows, rows["id"] >= 600, "site")), "--by", "site", *FLOOR
    assert [run(*args, "--min-per-class", least).exit_code for least in (20, 100)] == [0, 1]


def test_rows_of_no_model(save):
    assert doubts("auc", save(cases().assign(m="")), "--model", "m", *FLOOR) == {"groups_blank"}


@pytest.mark.parametrize(("unit", "found"), [(1, set()), (365, {"groups_blank"})])
def test_bands_of_a_column_that_changed_its_unit(unit, found, save):
    rows = cases().assign(age=lambda rows: unit * (20 + rows["id"] % 70))
    assert doubts("auc", save(rows), "--by", "age:50,80", *FLOOR) == found


@pytest.mark.parametrize(
    ("filler", "left", "found"),
    [("-999", "a", {"groups_blank"}), ("0", "a", {"groups_blank"}), ("0", "1", set())],
)
def test_a_few_real_groups_do_not_hide_a_filler(filler, left, found, save):
    rows = cases().assign(site=lambda rows: np.where(rows["id"] < 10, left, filler))
    assert doubts("auc", save(rows), "--by", "site", "--min-per-class", 20, *FLOOR) == found


@pytest.mark.parametrize("by", ["age:q4", "age:50,80"])
@pytest.mark.parametrize(("filler", "found"), [(-999, {"groups_blank"}), (0, set())])
def test_a_filler_on_most_rows_of_a_column_in_bands(by, filler, found, save):
    rows = cases(4000).assign(
        age=lambda rows: np.where(rows["id"] < 500, 20 + rows["id"] % 70, filler)
    )
    assert doubts("auc", save(rows), "--by", by, *FLOOR) == found


def test_one_stray_row_does_not_hide_that_all_others_are_in_one_band(save):
    rows = cases().assign(age=lambda rows: 365 * (20 + rows["id"] % 70) * (rows["id"] > 0))
    args = "--by", "age:50,80", "--min-per-class", 10, *FLOOR
    assert doubts("auc", save(rows), *args) == {"groups_blank"}


@pytest.mark.parametrize(("value", "found"), [("site", {"groups_blank"}), ("north", set())])
def test_a_column_that_holds_its_own_name(value, found, save):
    assert doubts("auc", save(cases().assign(site=value)), "--by", "site", *FLOOR) == found
