"""Properties that every metric in the catalog must have."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calibcli
from calibcli.metrics.catalog import CATALOG
from calibcli.metrics.catalog import OWNER as ALL_NAMES
from tests.helpers import metrics, write_csv

OWNER = {
    k: m
    for k, m in ALL_NAMES.items()
    if m.only_with not in ("cluster", "follow_up")
    and m.topic not in ("scan", "classes", "monitor", "plan")
    and not m.is_quotient
}
OPTIONS = {"max_fpr": 0.3, "bootstrap": 10, "cost": "1:3"}
SCORES = st.one_of(st.sampled_from([0, 0.1, 0.3, 0.5, 1]), st.floats(0, 1))
ROWS = st.lists(
    st.tuples(st.integers(0, 1), SCORES, SCORES, st.integers(1, 3)), min_size=1, max_size=30
)


def everything(labels, first, second, **options):
    """Every name in the catalog, companions too."""
    alone = calibcli.evaluate(labels, second, threshold="youden", **OPTIONS, **options)
    paired = calibcli.compare(
        labels, {"a": first, "b": second}, threshold="fpr=0.3", **OPTIONS, **options
    )["b"]
    values = {**paired.metrics, **alone.metrics}
    assert values.keys() == OWNER.keys()
    assert not any(value is not None and math.isnan(value) for value in values.values())
    assert None not in values.values() or alone.notes or paired.notes
    return values


def assert_close(ours, others, names=OWNER):
    """A p-value is not compared where its standard error is rounding noise around zero."""
    for name in names:
        se = ours.get(f"{OWNER[name].name}_se")
        if others[name] is None:
            assert ours[name] is None, name
        elif not (name.endswith(("_p", "_p_holm")) and se is not None and se < 1e-12):
            assert ours[name] == pytest.approx(others[name], rel=1e-9, abs=1e-12), name


@given(ROWS, st.randoms(use_true_random=False))
def test_row_order_is_irrelevant(rows, random):
    shuffled = random.sample(rows, len(rows))
    assert_close(*(everything(*list(zip(*each, strict=True))[:3]) for each in (rows, shuffled)))


@given(ROWS)
def test_a_count_of_two_equals_two_rows(rows):
    *columns, counts = zip(*rows, strict=True)
    expanded = [np.repeat(column, counts) for column in columns]
    assert_close(everything(*columns, count=counts), everything(*expanded))


@given(ROWS)
def test_weights_estimate_like_counts_at_any_scale(rows):
    labels, first, second, counts = zip(*rows, (1, 0.5, 0.5, 1), strict=True)
    weighted = everything(labels, first, second, weight=np.array(counts) / 8)
    estimates = [
        m.name
        for m in CATALOG.values()
        if m.name in OWNER and m.kind != "count" and weighted[m.name] is not None
    ]
    assert "brier" in estimates
    assert_close(weighted, everything(labels, first, second, count=counts), estimates)


@given(st.lists(st.tuples(st.integers(0, 1), *[st.integers(0, 50)] * 2), min_size=1, max_size=30))
def test_a_monotone_transform_leaves_ranking_alone(rows):
    labels, first, second = map(np.array, zip(*rows, strict=True))
    ranking = [
        name
        for name, metric in OWNER.items()
        if metric.topic == "auc" or metric.name in ("auc_diff", "average_precision_diff")
    ]
    stretched = everything(labels, np.exp(first), (second - 20.0) ** 3)
    assert_close(everything(labels, first / 50, second / 50), stretched, ranking)


@settings(max_examples=25)
@given(ROWS, st.integers(0, 30))
def test_pooled_parts_equal_the_whole(tmp_path_factory, rows, cut):
    folder, table = tmp_path_factory.mktemp("parts"), np.array(rows)
    whole, *parts = (
        write_csv(folder / f"{name}.csv", label=part[:, 0], score=part[:, 1], other=part[:, 2])
        for name, part in (("whole", table), ("first", table[:cut]), ("second", table[cut:]))
    )
    (folder / "parts").mkdir()
    for part in parts:
        part.rename(folder / "parts" / part.name)
    flags = ["--score", "score", "--score", "other", "--max-fpr", 0.3, "--bootstrap", 10]
    for command in ("report", "compare"):
        pooled = metrics(command, folder / "parts", "--pool", *flags, index=1)
        assert pooled == metrics(command, whole, *flags, index=1)
