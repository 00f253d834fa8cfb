"""Logs whose scores were filled in or replayed, and references that hold a fault."""

import numpy as np
import pandas as pd
import pytest

from tests.run.gating import cases, doubts

FIRST = pd.Timestamp.today().normalize() - pd.Timedelta(days=60)
WATCH = "--time", "date:day", "--reference-until", f"{FIRST + pd.Timedelta(days=30):%Y-%m-%d}"


@pytest.mark.parametrize(
    ("filled", "filler", "found"),
    [
        ("day >= 0", 0, {"score_is_a_code"}),
        ("id % 7 == 0", -1, {"score_is_a_code"}),
        ("id % 700 == 0", -1, set()),
        ("day < 6", 0, {"fault_in_reference"}),
        ("day < 2", 0, set()),
        ("day % 7 < 2", 0, set()),
    ],
)
def test_a_filler_that_the_reference_has(filled, filler, found, save):
    rows = cases(12_000).drop(columns="label").assign(day=lambda rows: rows["id"] // 200)
    rows["score"] = rows["score"].mask(rows.eval(filled), filler)
    path = save(rows.assign(date=FIRST + pd.to_timedelta(rows["day"], "D")))
    assert doubts("monitor", path, *WATCH, "--require", "alarms < 9") == found


@pytest.mark.parametrize(("stuck_from", "found"), [(50, {"log_stopped"}), (0, set()), (60, set())])
def test_a_log_that_repeats_one_day(stuck_from, found, save):
    days = [
        cases(300, seed=min(day, stuck_from)).assign(date=FIRST + pd.Timedelta(days=day))
        for day in range(60)
    ]
    path = save(pd.concat(days).drop(columns="id"))
    assert doubts("monitor", path, *WATCH, "--require", "alarms < 9") == found


@pytest.mark.parametrize(
    ("broken_from", "found"),
    [(38, {"fault_in_reference"}), (45, {"fault_in_reference"}), (90, set())],
)
def test_a_fault_that_began_within_the_reference(broken_from, found, save):
    rows = cases(90 * 300)
    day = rows["id"] // 300
    rows["score"] = rows["score"].where(day < broken_from, rows["score"].to_numpy()[::-1])
    dates = pd.Timestamp.today().normalize() + pd.to_timedelta(day - 90, "D")
    watch = "--time", "date:day", "--reference-until", f"{dates[83 * 300]:%Y-%m-%d}"
    path = save(rows.assign(date=dates))
    assert doubts("monitor", path, *watch, "--require", "alarms < 1") == found


def test_a_site_that_repeats_a_week(save):
    days = [
        cases(200, seed).assign(date=FIRST + pd.Timedelta(days=day), site=site)
        for day in range(60)
        for site, seed in (("a", 100 + day), ("b", day if day < 49 else 42 + day % 7))
    ]
    path = save(pd.concat(days).drop(columns="id").sample(frac=1, random_state=0))
    assert doubts("monitor", path, *WATCH, "--by=site", "--require=alarms < 9") == {"log_stopped"}


def test_days_of_whole_points_are_no_replay(save):
    rng, days = np.random.default_rng(0), pd.date_range(end=pd.Timestamp.today(), periods=365)
    points = rng.integers(70, 100, (365, 50))
    # The last days have the sum and the extremes of earlier ones.
    points[-3:] = np.sort(points[:3]) + np.eye(50, dtype=int)[20] - np.eye(50, dtype=int)[40]
    rows = pd.DataFrame({"date": days.repeat(50), "score": points.ravel()})
    path = save(rows.assign(label=(rng.random(len(rows)) < (rows["score"] - 69) / 31).astype(int)))
    watch = "--time", "date:day", "--reference-until", f"{days[60]:%Y-%m-%d}"
    assert doubts("monitor", path, *watch, "--require", "alarms < 9") == set()


@pytest.mark.parametrize(
    ("inverted", "found"),
    [("8 <= day < 14", {"fault_in_reference"}), ("8 <= day < 10", set()), ("day % 7 == 0", set())],
)
def test_days_of_inverted_labels_in_the_reference(inverted, found, save):
    rows = cases(12_000).assign(day=lambda rows: rows["id"] // 200)
    rows["label"] ^= rows.eval(inverted)
    path = save(rows.assign(date=FIRST + pd.to_timedelta(rows["day"], "D")))
    assert doubts("monitor", path, *WATCH, "--require", "alarms < 9") == found


def test_a_model_that_ranks_better_than_its_reference(save):
    rows = cases(18_000).assign(day=lambda rows: rows["id"] // 300)
    is_weak = (rows["day"] < 22) & (rows["id"] % 3 > 0)
    rows["score"] = rows["score"].mask(is_weak, np.roll(rows["score"], 1))
    path = save(rows.assign(date=FIRST + pd.to_timedelta(rows["day"], "D")))
    watch = *WATCH[:3], f"{FIRST + pd.Timedelta(days=21):%Y-%m-%d}"
    assert doubts("monitor", path, *watch, "--require", "alarms < 9") == set()
