"""Separate samples whose outcomes are too unlike to compare."""

import pytest

from tests.helpers import run
from tests.run.gating import cases, doubts, of_classes


def test_a_sample_that_lost_most_of_its_events(save):
    rows = cases()
    pair = save(rows, "old.csv"), save(rows.assign(label=rows["label"] * (rows["id"] % 8 == 0)))
    args = "compare", *pair, "--unpaired", "--require"
    assert doubts(*args, "brier_diff < 0.5") == {"event_rates_differ"}
    assert doubts(*args, "auc_diff > -0.5") == set()


@pytest.mark.parametrize("stored", [False, True])
def test_a_sample_that_lost_most_of_a_class(stored, save):
    rows, given = of_classes(3000), ["--classes", "p_*"]
    old = save(rows, "old.csv")
    if stored:
        run("report", old, *given, "-o", old := "a.json")
    args = *given, "--unpaired", "--require", "multi_accuracy_diff > -0.2"
    assert doubts("compare", old, save(rows[::2]), *args) == set()
    lost = rows[(rows["label"] != 2) | (rows.index % 10 == 0)]
    assert doubts("compare", old, save(lost), *args) == {"event_rates_differ"}


def test_a_group_that_lost_most_of_its_events(save):
    rows, args = cases(), ["--unpaired", "--by", "site", "--require", "brier_diff < 0.2"]
    assert doubts("compare", save(rows, "old.csv"), save(cases(seed=1)), *args) == set()
    is_lost = (rows["site"] == "a") & (rows["label"] == 1) & (rows["id"] % 10 > 0)
    assert doubts("compare", "old.csv", save(rows[~is_lost].drop(columns="id")), *args) == {
        "event_rates_differ"
    }


@pytest.mark.parametrize(
    ("seed", "smaller", "found"), [(0, "new", {"ids_differ"}), (1, "new", set()), (0, "old", set())]
)
def test_a_separate_sample_that_is_part_of_the_baselines(seed, smaller, found, save):
    rows = {"old": cases(), "new": cases(seed=seed)}
    rows[smaller] = rows[smaller].query("id % 3 > 0")
    files = (save(own, f"{name}.csv") for name, own in rows.items())
    assert doubts("compare", *files, "--unpaired", "--require", "auc_diff >= -0.2") == found
