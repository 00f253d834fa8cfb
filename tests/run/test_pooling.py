"""--meta, against metafor."""

import html
import json

import numpy as np
import pytest

from calibcli.stats.pooling import random_effects
from tests.helpers import DESIGNS, draw, flags, run, run_json, write_csv

(CASE,) = json.loads((DESIGNS / "expected.json").read_text())["pooled"]
ARGS = ["report", DESIGNS / f"{CASE['file']}.csv", *flags(CASE["options"])]


@pytest.mark.parametrize("name", CASE["values"])
def test_pooled_values_match_metafor(name):
    pooled = run_json(*ARGS, "--meta")["summaries"][0]["pooled"]
    assert pooled[name] == pytest.approx(CASE["values"][name], rel=1e-4)


def test_the_table_has_the_range_to_expect_in_a_new_site():
    auc = CASE["values"]["auc"]
    assert f"{auc['pi_low']:.3f} to {auc['pi_high']:.3f}" in run(*ARGS, "--meta").stdout


def test_only_meta_pools_and_it_needs_groups():
    assert "pooled" not in run_json(*ARGS)["summaries"][0]
    assert run(*ARGS[:2], "--meta").exit_code == 2


def test_one_usable_group_cannot_be_pooled(tmp_path):
    labels, scores = draw(60)
    site = ["a"] * 58 + ["b", "c"]
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, site=site)
    assert run_json("auc", path, "--by", "site", "--meta")["summaries"][0]["pooled"] == {
        "auc": None
    }


def test_differences_are_pooled_too(tmp_path):
    labels, scores = draw(900)
    path = write_csv(tmp_path / "p.csv", label=labels, a=scores, b=scores / 2, site=[1, 2, 3] * 300)
    found = run_json("compare", path, "--score", "a", "--score", "b", "--by", "site", "--meta")
    sites = [result["metrics"]["brier_diff"] for result in found["results"][-3:]]
    assert min(sites) < found["summaries"][1]["pooled"]["brier_diff"]["estimate"] < max(sites)


@pytest.mark.parametrize("name", ["id", ".id"])
@pytest.mark.parametrize("clustered", [False, True])
def test_groups_of_the_same_cases_are_not_pooled(name, clustered, tmp_path):
    labels, scores = draw(300)
    design = ["--by", "round", "--meta", *(["--cluster", name] if clustered else [])]
    for ids, is_pooled in ((np.arange(300) // 3, False), (np.r_[0, np.arange(299)], True)):
        columns = {"label": labels, "score": scores, "round": np.arange(300) % 3, name: ids}
        document = run_json("auc", write_csv(tmp_path / "p.csv", **columns), *design)
        assert (document["summaries"][0]["pooled"]["auc"] is not None) == is_pooled
        codes = [note["code"] for note in document["results"][1]["notes"]]
        assert ("groups_overlap" if is_pooled else "not_pooled") in codes


def test_the_variance_between_groups_is_exact():
    """With equal variances, REML's is the sample variance less that of one group."""
    values = np.array([0.1, 0.9, -0.4, 1.7, 0.3])
    found = random_effects(values, np.full(5, 0.2), alpha=0.05)
    assert found.tau**2 == pytest.approx(values.var(ddof=1) - 0.2, rel=1e-13)


SMALL = ["report", DESIGNS / "small_centres.csv", "--by", "centre", "--meta"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # rma(method = "REML", test = "knha") on pROC and glm, with c0 to c3 as one centre.
        ("auc", [0.747036758264, 0.699992578320, 0.788928355126]),
        ("cal_slope", [0.889170464567, 0.726946598833, 1.051394330301]),
    ],
)
def test_small_groups_are_pooled_as_one(name, expected):
    (summary,) = run_json(*SMALL)["summaries"]
    pooled = summary["pooled"][name]
    assert summary["merged"] == ["c0", "c1", "c2", "c3"]
    assert [pooled[key] for key in ("estimate", "ci_low", "ci_high")] == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_the_merged_groups_are_named(form):
    shown = html.unescape(" ".join(run(*SMALL, "--format", form).stdout.split()))
    assert 'outcomes: "c0", "c1", "c2", "c3"' in shown


def test_groups_are_small_by_what_they_expect_and_not_by_what_happened(tmp_path):
    labels, scores = draw(600)
    sites = np.arange(600) // 100
    labels[sites == 0] = np.arange(100) < 3
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, site=sites)
    (summary,) = run_json("report", path, "--by", "site", "--meta")["summaries"]
    assert (summary.get("merged", []), summary["pooled"]["oe_ratio"]["groups"]) == ([], 6)


def test_the_pooled_values_are_said_unless_the_groups_are_too_few():
    auc = CASE["values"]["auc"]
    *_, said = run_json(*ARGS, "--meta")["summaries"][0]["findings"]
    assert (
        "AUC is {estimate:.3f} (95% CI {ci_low:.3f} to {ci_high:.3f};".format(**auc)
        in (said["message"])
    )
    (few,) = run_json(
        *SMALL, "--where", "centre != c6", "--where", "centre != c7", "--where", "centre != c8"
    )["summaries"][0]["findings"]
    assert few["code"] == "cannot_tell"
    assert "4 of the 6 groups are too small" in few["message"]
