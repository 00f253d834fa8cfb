"""Our numbers against those of R and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from tests.helpers import REFERENCE, metrics, run, run_json, words

EXPECTED = json.loads((REFERENCE / "expected.json").read_text())
NOT_OFFERED = ("cum_", "smooth_ece", "e50", "emax", "cal_joint", "n_score_", "youden_all")


def assert_matches(ours, expected):
    """Every reference value must be accounted for, so that a renamed key cannot slip by."""
    for name, value in expected.items():
        if not name.startswith(NOT_OFFERED):
            exact = value is None or value == "inf"
            wanted = value if exact else pytest.approx(value, **EXPECTED["tolerances"][name])
            assert ours[name] == wanted, name


def under_reference_names(args, group=None):
    def result(*more):
        results = run_json(*more, *args)["results"]
        return next(one for one in results if one["group"] == group)

    report = result("report", "--max-fpr", 0.2, "--curve")
    own = ["--group-thresholds"] if group else []
    youden = result("confusion", "--threshold", "youden", *own)["metrics"]
    ours = dict(report["metrics"])
    ours |= {f"t50_{name}": value for name, value in report["metrics"].items()}
    ours |= {f"youden_{name}": value for name, value in youden.items()}
    ours["youden_j"] = youden["sensitivity"] + youden["specificity"] - 1
    tables = {name: report["tables"][name] for name in ("hl_c", "hl_h")}
    for binning in ("uniform", "quantile"):
        binned = result("reliability", "--binning", binning)
        ours |= {f"{name}_{binning}": binned["metrics"][name] for name in ("ece", "mce")}
        tables[f"curve_{binning}"] = binned["tables"]["reliability"]
    for name, rows in tables.items():
        ours |= {f"{name}_{column}": [row[column] for row in rows] for column in rows[0]}
    rows = [r for r in report["tables"]["decision_curve"] if r["threshold"] in (0.1, 0.2, 0.3, 0.5)]
    assert report["metrics"]["net_benefit"] == rows[-1]["net_benefit"]
    return ours | {
        "net_benefit_thresholds": [row["threshold"] for row in rows],
        "net_benefit": [row["net_benefit"] for row in rows],
        "net_benefit_treat_all": [row["treat_all"] for row in rows],
    }


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_file(name):
    count = EXPECTED["datasets"][name]["weight_column"]
    args = [REFERENCE / name, *(["--count", count] if count else [])]
    assert_matches(under_reference_names(args), EXPECTED["files"][name])


@pytest.mark.parametrize("group", EXPECTED["groups"], ids=lambda group: group["value"])
def test_group(group):
    args = [REFERENCE / group["file"], "--by", group["column"]]
    assert_matches(under_reference_names(args, group["value"]), group["metrics"])


@pytest.mark.parametrize("pair", EXPECTED["pairs"], ids=lambda pair: f"{pair['a']}-{pair['b']}")
def test_pair(pair):
    args = ["compare", REFERENCE / pair["b"], REFERENCE / pair["a"]]
    ours = metrics(*args, "--unpaired", index=1)
    ours["unpaired_p"] = ours["auc_diff_p"]
    ours["unpaired_stat"] = ours["auc_diff"] / ours["auc_diff_se"]
    if pair["same_ids"]:
        paired = metrics(*args, index=1)
        ours |= paired | {k.replace("auc_diff_", "delong_"): v for k, v in paired.items()}
        ours["delong_z"] = paired["auc_diff"] and paired["auc_diff"] / paired["auc_diff_se"]
    unreported = ("unpaired_df", "unpaired_p_normal")
    assert_matches(ours, {k: v for k, v in pair["metrics"].items() if k not in unreported})


def test_recalibration(tmp_path):
    (case,) = EXPECTED["recalibration"]
    test, train = REFERENCE / case["test"], REFERENCE / case["train"]
    before = metrics("report", test)
    ours = {"brier_before": before["brier"], "auc_before": before["auc"]}
    for method in ("platt", "isotonic"):
        output = tmp_path / f"{method}.csv"
        run("recalibrate", test, "--fit", train, "--method", method, "-o", output)
        after = metrics("report", output)
        ours |= {f"{method}_brier": after["brier"], f"{method}_auc": after["auc"]}
    old, new = (logit(pd.read_csv(path)["score"]) for path in (test, tmp_path / "platt.csv"))
    ours["platt_slope"], ours["platt_intercept"] = np.polyfit(old, new, 1)
    assert_matches(ours, case["metrics"])


def test_dividing_by_ten_keeps_the_auc_and_turns_the_verdict(tmp_path):
    original, shrunk = REFERENCE / "wdbc_logistic.csv", tmp_path / "shrunk.csv"
    frame = pd.read_csv(original)
    frame.assign(score=frame["score"] / 10).to_csv(shrunk, index=False)
    assert metrics("auc", shrunk)["auc"] == metrics("auc", original)["auc"]
    assert "HL-C, no misfit detected" in run("hl", original).stdout
    assert "HL-C, misfit detected" in run("hl", shrunk).stdout


def test_textbook_critical_value():
    shown = words(run("hl", REFERENCE / "wdbc_logistic.csv", "--alpha", 0.1).stdout)
    assert "critical value at alpha 0.1 13.36" in shown
