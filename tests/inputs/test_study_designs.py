"""Clusters, follow-up times and the competing event, from cells to `Cases`."""

import shlex

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import fields

from calibcli.base.errors import InputError, UsageError
from calibcli.inputs.in_memory import READING_KEYWORDS, read_models
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.rewriting import read_to_copy
from calibcli.inputs.roles import ROLES, ColumnNames
from calibcli.inputs.rows.to_cases import to_cases
from calibcli.inputs.sources import find_sources
from calibcli.stats.cases import Sampling
from tests.helpers import run
from tests.inputs.reading import binary, codes, failure, read, saved

STUDY = """\
id,label,score,patient,years
a,0,0.1,07,5
b,2,0.2,7,1.5
c,1,0.3, 07,0
d,0,0.4,é,2
e,1,0.5,7,3
"""
DESIGN = {"cluster": "patient", "follow_up": "years", "competing": "2"}


def assert_is_the_study(model):
    assert model.labels.tolist() == [False, False, True, False, True]
    assert model.competing.tolist() == [False, True, False, False, False]
    assert model.sampling.follow_up.tolist() == [5, 1.5, 0, 2, 3]
    assert pd.factorize(model.sampling.cluster)[0].tolist() == [0, 1, 0, 2, 1]
    assert (model.sampling.cluster.dtype, model.sampling.cluster.min() >= 0) == (np.int64, True)


def test_every_role_has_its_option_and_its_place_in_predictions():
    assert {role.name for role in ROLES} <= {field.name for field in fields(ColumnNames)}
    assert {field.name for field in fields(Sampling)} < {
        field.name for field in fields(ColumnNames)
    }


def test_from_one_file(tmp_path, block_size):
    model = read(saved(tmp_path, STUDY), **DESIGN)
    assert_is_the_study(model)
    part = model.subgroup(np.array([4, 1]))
    assert part.sampling.follow_up.tolist() == [3, 1.5]
    assert part.competing.tolist() == [False, True]
    assert part.sampling.cluster.tolist() == [model.sampling.cluster[1]] * 2


@pytest.mark.parametrize("shared", [[], ["patient"], ["patient", "years"]])
def test_from_any_joined_file(shared, tmp_path):
    frame = pd.read_csv(saved(tmp_path, STUDY), dtype=str)
    frame[["id", "score", *shared]].to_csv(tmp_path / "scores.csv")
    frame[::-1].to_csv(tmp_path / "outcomes.csv")
    outcomes = str(tmp_path / "outcomes.csv")
    assert_is_the_study(read(tmp_path / "scores.csv", labels_file=outcomes, **DESIGN))


def test_from_memory():
    (model,), options = read_models(
        [0, 2, 1, 0, 1],
        {"m": [0.1, 0.2, 0.3, 0.4, 0.5]},
        cluster=np.array([9.0, 1e15, 9.0, 0.5, 1e15]),
        follow_up=[5, 1.5, 0, 2, 3],
        competing=2,
        weight=None,
    )
    assert_is_the_study(*binary([model]))
    assert (options.cluster, options.competing, options.weight) == ("cluster", "2", None)


def test_reading_keywords():
    expected = "by count weight cluster follow_up positive competing scale drop_missing"
    expected += " classes predicted missing where model id common_ids date_format timezone time"
    expected += " stratum imputation censoring_by baseline_survival correct"
    assert set(expected.split()) == READING_KEYWORDS
    with pytest.raises(TypeError, match='"cluster"'):
        read_models([0, 1], {"m": [0.1, 0.2]}, clusters=[1, 2])
    with pytest.raises(UsageError, match="names that differ"):
        read_models([0, 1], {"cluster": [0.1, 0.2]}, cluster=[1, 2])
    site = pd.Series(["x", "y"], name="site")
    (model,), _ = read_models(["a", "b"], {"m": [10, 20]}, by=site, positive="a", scale="percent")
    assert (model.outcomes.tolist(), model.scale) == ([True, False], "percent")
    assert model.groups["site"].values == ("x", "y")


def test_a_file_to_recalibrate_carries_them_if_it_has_them(tmp_path):
    options = ReadOptions(**DESIGN)

    def to_score(text):
        (source,) = find_sources([str(saved(tmp_path, text))], pool=False)
        return read_to_copy(source, options, needs_labels=False)

    assert_is_the_study(*binary(to_cases([("", to_score(STUDY), "score")], options)))
    assert to_score("score\n0.5\n").size == 1
    assert to_score(STUDY + "f,,0.6,8,\n").size == 6


@pytest.mark.parametrize(("old", "new"), [(",é,", ",7,"), (",é,", ",new,"), (",é,2", ",é,9")])
def test_joined_files_must_agree(old, new, tmp_path):
    outcomes = str(saved(tmp_path, STUDY.replace(old, new), "outcomes.csv"))
    error = failure(saved(tmp_path, STUDY), labels_file=outcomes, **DESIGN)
    assert (error.code, error.place.number) == ("files_disagree", 5)


@pytest.mark.parametrize("row", ["f,1,0.6,,1", "f,1,0.6,8,", "f,1,0.6,8,NA"])
def test_a_missing_cluster_or_time(row, tmp_path):
    gappy = saved(tmp_path, f"{STUDY}{row}\n", "gappy.csv")
    whole = saved(tmp_path, f"{STUDY}f,1,0.6,8,1\n")
    for path, outcomes in ((gappy, None), (gappy, str(whole)), (whole, str(gappy))):
        error = failure(path, labels_file=outcomes, **DESIGN)
        assert (error.code, error.place) == ("missing_value", (str(gappy), 7, "line"))
        model = read(path, labels_file=outcomes, drop_missing=True, **DESIGN)
        assert_is_the_study(model)
        assert model.dropped[None, None] == 1


def test_nan_is_a_missing_cluster_but_the_text_na_is_noted(tmp_path):
    with pytest.raises(InputError, match="missing"):
        read_models([0, 1], {"m": [0.1, 0.2]}, cluster=[1, float("nan")])
    model = read(saved(tmp_path, STUDY.replace("é", "NA")), **DESIGN)
    assert_is_the_study(model)
    assert codes(model) == ["doubtful_cluster"]


def test_a_negative_time(tmp_path):
    error = failure(saved(tmp_path, STUDY.replace("1.5", "-1.5")), **DESIGN)
    assert (error.code, error.place.number, error.column) == ("bad_follow_up", 3, "years")


def test_more_clusters_than_there_may_be_groups():
    clusters = np.arange(200_000) // 2
    (model,), _ = read_models(clusters % 2, {"m": clusters / 1e5}, cluster=clusters)
    assert np.array_equal(model.sampling.cluster, clusters)


def test_mistakes_in_competing(tmp_path):
    path = saved(tmp_path, STUDY)
    assert "add --competing 2." in str(failure(path, follow_up="years"))
    assert '--competing "3"' in failure(path, follow_up="years", competing="3").problem
    two_labels = saved(tmp_path, STUDY.replace("b,2", "b,0"))
    assert codes(read(two_labels, **DESIGN)) == ["competing_absent"]
    for positive, competing in (("2", "2.0"), (None, "1"), (None, "Yes")):
        with pytest.raises(UsageError, match="--competing"):
            ReadOptions(positive=positive, competing=competing)


def test_the_competing_label_may_be_1(tmp_path):
    model = read(saved(tmp_path, STUDY), follow_up="years", positive="2", competing="1")
    assert np.flatnonzero(model.labels).tolist() == [1]
    assert np.flatnonzero(model.competing).tolist() == [2, 4]


def test_repeated_ids_lead_to_cluster(tmp_path):
    path = saved(tmp_path, "row,case id,label,score\n1,a,0,.1\n2,b,1,.6\n3,a,0,.2\n4,b,1,.7\n")
    (note,) = read(path, id="case id").notes
    assert shlex.split(note.message.rstrip("."))[-2:] == ["--cluster", "case id"]
    model = read(path, id="case id", cluster="case id")
    assert (model.sampling.cluster.tolist(), model.notes) == ([0, 1, 0, 1], ())
    assert "--cluster 'case id'" in failure(path, id="case id", labels_file=str(path)).problem
    joined = read(path, id="row", cluster="case id", labels_file=str(path))
    assert joined.sampling.cluster.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("row", "follow_up", "warned"),
    [(",.3,1", None, True), ("1,,1", None, False), (",.3,1", "t", False)],
)
def test_missing_labels_get_a_warning_of_censoring(row, follow_up, warned, tmp_path):
    path = saved(tmp_path, f"label,score,t\n0,.1,1\n1,.6,1\n{row}\n")
    (note,) = read(path, follow_up=follow_up, drop_missing=True).notes
    for message in (failure(path, follow_up=follow_up).problem, note.message):
        assert ("biases" in message) == warned


def test_help_has_a_section_for_them():
    section = run("report", "--help").stdout.partition("Study design:")[2].partition("\n\n")[0]
    for flag in ("--count", "--weight", "--cluster", "--follow-up", "--competing"):
        assert flag in section
