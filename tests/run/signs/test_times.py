"""Follow-up times that were filled in, or that the scores were made from."""

import re

import numpy as np
import pytest

from tests.helpers import run
from tests.run.gating import BOUND, FLOOR, blanked, cases, doubts, followed


@pytest.mark.parametrize("more", [[], ["--horizon", 5]])
def test_a_score_that_is_the_follow_up_time(more, save):
    rows = cases().assign(t=np.random.default_rng(0).exponential(5, 2000))
    args = "auc", save(rows), "--follow-up", "t", *more, "--require", "harrell_c > 0.6"
    assert doubts(*args, "--score", "t", "--scale", "reversed") == {"doubtful_label"}
    assert doubts(*args) == set()


def test_a_follow_up_that_is_a_rounded_predicted_time(save):
    rows = cases().assign(t=lambda rows: (10 * (1 - rows["score"])).round())
    args = "--follow-up", "t", "--horizon", 5.5, *FLOOR
    assert doubts("auc", save(rows), *args) == {"doubtful_label"}


@pytest.mark.parametrize(
    ("time", "of_events", "found"),
    [(9999, True, {"time_is_a_code"}), (2**31 - 1, True, {"time_is_a_code"}),
     (9999, False, {"time_is_a_code"}), (2_913_000, False, {"time_is_a_code"}),
     (20, False, set()), (2, True, set())],
)  # fmt: skip
def test_times_that_were_filled_in(time, of_events, found, save):
    rows = followed()
    rows.loc[(rows["id"] % 4 == 0) & (of_events | (rows["label"] == 0)), "t"] = time
    args = "--follow-up", "t", "--horizon", 3, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == found


@pytest.mark.parametrize("typical", [np.mean, np.median])
def test_times_that_were_filled_with_a_typical_one(typical, save):
    rows = followed()
    is_lost = rows["id"] % 4 == 0
    rows.loc[is_lost, "t"] = typical(rows.loc[~is_lost, "t"])
    args = "auc", save(rows), "--follow-up", "t", "--horizon", 3, "--require", "auc > 0.55"
    assert doubts(*args) == {"time_is_a_code"}
    advised = re.search(r"--missing\s+\S+\s+--drop-missing", run(*args).output)[0].split()
    assert doubts(*args, *advised) == {"rows_incomplete"}


@pytest.mark.parametrize(
    ("time", "one_in", "found"),
    [(999, 1, {"time_is_a_code"}), (0, 1, {"time_is_a_code"}), (0, 3, set()), (1, 1, set())],
)
def test_events_that_all_have_one_time(time, one_in, found, save):
    rows = followed().assign(t=lambda rows: 200 * rows["t"])
    rows.loc[(rows["label"] == 1) & (rows["id"] % one_in == 0), "t"] = time
    args = "--follow-up", "t", "--horizon", 1000, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == found


@pytest.mark.parametrize("typical", [np.mean, np.median])
def test_non_events_that_were_given_the_typical_time_of_the_events(typical, save):
    rows = followed()
    rows.loc[rows["label"] == 0, "t"] = typical(rows.loc[rows["label"] == 1, "t"])
    args = "--follow-up", "t", "--horizon", 1, "--require", "auc > 0.55"
    assert doubts("auc", save(rows), *args) == {"time_is_a_code"}


def test_a_renewal_that_falls_near_the_mean_month_is_no_filler(save):
    rows = cases().assign(t=lambda rows: 1 + rows["id"] % 23)
    rows.loc[(rows["label"] == 1) & (rows["id"] % 2 == 0), "t"] = 12
    assert rows.loc[rows["t"] != 12, "t"].mean() == pytest.approx(12, rel=0.005)
    rows.loc[rows.index[rows["t"] == 11][:40], "t"] = 13
    assert doubts("auc", save(rows), "--follow-up", "t", "--horizon", 18, *FLOOR) == set()


@pytest.mark.parametrize(
    ("factor", "found"), [(1, set()), (24, {"scales_differ"}), (1 / 365, {"scales_differ"})]
)
def test_events_whose_times_are_in_another_unit(factor, found, save):
    rows = followed()
    rows.loc[rows["label"] == 1, "t"] *= factor
    assert (
        doubts("auc", save(rows), "--follow-up", "t", "--horizon", 4, "--require", "auc > 0.5")
        == found
    )


@pytest.mark.parametrize(
    ("added", "found"),
    [(18_000, {"scales_differ"}), (20_200_000, {"scales_differ"}), (2000, set())],
)
def test_dates_among_the_durations(added, found, save):
    rows = followed()
    rows["t"] = (rows["t"] * 365).round() + added * (rows["id"] < 500)
    assert doubts("auc", save(rows), "--follow-up", "t", "--horizon", 1825, *FLOOR) == found


def test_only_the_events_were_joined(save):
    rows = followed()
    path = save(rows.assign(label=rows["label"].where(rows["label"] == 1)))
    args = "--follow-up", "t", "--horizon", 3, "--drop-missing", "--require", "oe_ratio > 0.1"
    assert doubts("report", path, *args) == {"one_class_left"}
    path = save(blanked(rows.assign(label=1), rows["id"] < 50))
    assert doubts("report", path, *args, *BOUND) == set()


@pytest.mark.parametrize(("one_in", "found"), [(1, {"time_is_a_code"}), (10, set())])
def test_non_events_that_were_given_the_time_zero(one_in, found, save):
    rows = followed()
    rows.loc[(rows["label"] == 0) & (rows["id"] % one_in == 0), "t"] = 0
    args = "--follow-up", "t", "--horizon", 3, "--require", "oe_ratio > 0.1"
    assert doubts("report", save(rows), *args) == found


@pytest.mark.parametrize(("other", "found"), [("Censored", {"doubtful_label"}), ("died", set())])
def test_censoring_is_no_competing_event(other, found, save):
    path = save(followed().assign(label=lambda rows: np.where(rows["label"], "relapse", other)))
    args = "--follow-up=t", "--horizon=3", "--positive=relapse", "--competing", other
    assert doubts("auc", path, *args, *FLOOR) == found
