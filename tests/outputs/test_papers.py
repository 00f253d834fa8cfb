"""A study in its own words, and tables that can be passed on as they are."""

import numpy as np
import pandas as pd
import pytest

import calibcli
from tests.helpers import ROOT, SAMPLES, metrics, refusal, run, run_json, words, write_csv

GBSG = [SAMPLES / "gbsg.csv", "--follow-up", "days"]
COHORT = ROOT / "tests/data/field-cases/cohort.csv"
NAMES = ["--event-name", "re<b>lapse", "--case-name", "women", "--time-unit", "days"]
PAIR = [SAMPLES / "logistic.csv", SAMPLES / "svm.csv"]


def markdown(*args):
    return run(*args, "--format", "markdown").stdout


def test_the_cohort_is_described_as_r_has_it():
    # survfit(Surv(days, 1 - label) ~ 1) has a median of 1645, and quantile(score) these quartiles.
    shown = words(run("report", *GBSG, "--horizon", 1825, *NAMES).stdout)
    assert "686 women, 285 with re<b>lapse within 1825 days, 278 censored" in shown
    assert "Median follow-up: 1645 days" in shown
    assert "median (quartiles): 46.5% (34.9% to 65.8%)" in shown


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_names_stay_text(form):
    shown = run("report", *GBSG, "--horizon", 1825, *NAMES, "--format", form).stdout
    assert ("re<b>lapse" in shown, "re&lt;b" in shown) == (False, True)


def test_the_names_change_no_number():
    args = "report", *GBSG, "--horizon", 1825
    assert metrics(*args, *NAMES) == metrics(*args)


def test_the_c_index_without_a_horizon_is_that_of_r():
    # concordance(Surv(days, label) ~ score, reverse = TRUE)
    found = metrics("report", *GBSG)
    assert found["harrell_c"] == pytest.approx(0.675716905, rel=1e-9)
    # R leaves out the factor n / (n - 1).
    assert found["harrell_c_se"] == pytest.approx(0.0159183843 * (686 / 685) ** 0.5, rel=1e-8)
    assert found.get("auc") is None


@pytest.mark.parametrize("more", [["--require", "auc > 0.5"], ["--threshold", 0.3]])
def test_what_needs_a_horizon_says_so(more):
    result = run("report", *GBSG, *more)
    assert (result.exit_code, "--horizon" in result.stderr) == (2, True)


def test_a_reversed_score_only_ranks():
    args = COHORT, "--score", "expected_years", "--scale", "reversed", "--follow-up", "years"
    # concordance(Surv(years, label) ~ expected_years)
    assert metrics("auc", *args)["harrell_c"] == pytest.approx(0.683070469122, rel=1e-9)
    assert metrics("report", *args, "--horizon", 5)["oe_ratio"] is None
    assert run("confusion", *args, "--horizon", 5, "--threshold", 9).exit_code == 2


def test_one_cox_score_at_two_horizons_equals_two_runs():
    rows, survivals = pd.read_csv(COHORT), {5: 0.66, 10: 0.43}

    def evaluated(scores, **options):
        return calibcli.evaluate(rows["label"], scores, follow_up=rows["years"], **options)

    both = evaluated(
        rows["lp"], scale="cox", horizon=[*survivals], baseline_survival=[*survivals.values()]
    )
    for horizon, survival in survivals.items():
        alone = evaluated(1 - survival ** np.exp(rows["lp"]), horizon=horizon)
        assert both.horizons[horizon].cal_slope == pytest.approx(alone.cal_slope, rel=1e-9)
        assert both.horizons[horizon].brier == pytest.approx(alone.brier, rel=1e-9)


def test_survival_cannot_rise_with_time():
    cox = COHORT, "--score", "lp", "--scale", "cox", "--follow-up", "years"
    swapped = "--horizon", 5, "--horizon", 10, "--baseline-survival", 0.43
    result = run("report", *cox, *swapped, "--baseline-survival", 0.66)
    assert (result.exit_code, "cannot rise" in result.stderr) == (2, True)


@pytest.mark.parametrize("column", ["status", "band"])
def test_censoring_by_a_copy_of_the_outcome_is_refused(column, tmp_path):
    rows = pd.read_csv(GBSG[0])
    rows.assign(status=rows["label"] + 1, band=rows["days"] // 900).to_csv(tmp_path / "p.csv")
    args = tmp_path / "p.csv", *GBSG[1:], "--horizon", 1825, "--censoring-by", column
    assert "--censoring-by" in refusal("report", *args)["message"]


def test_a_cell_has_the_estimate_and_its_interval_for_each_group():
    args = "report", *GBSG, "--horizon", 1825, "--by", "menopause"
    cells = [
        "{auc:.2f} ({auc_ci_low:.2f} to {auc_ci_high:.2f})".format(**one["metrics"])
        for one in run_json(*args)["results"]
    ]
    assert f"| AUC | {' | '.join(cells)} |" in markdown(*args)
    assert f"<td>{cells[-1]}</td>" in run(*args, "--format", "html").stdout


def test_a_comparison_has_the_idi():
    old, new = (pd.read_csv(path).groupby("label")["score"].mean().diff()[1] for path in PAIR)
    (line,) = (line for line in markdown("compare", *PAIR).splitlines() if "IDI) |" in line)
    assert line.split(" | ")[3].startswith(f"{new - old:.3f} (")


def test_the_methods_name_the_estimators_that_were_used():
    args = "report", COHORT, "--score", "risk", "--follow-up", "years", "--horizon", 5
    competing = markdown(*args, "--label", "cause", "--competing", 2)
    assert ("Aalen-Johansen" in competing, "Aalen-Johansen" in markdown(*args)) == (True, False)
    assert ("DeLong" in markdown("report", PAIR[0]), "DeLong" in competing) == (True, False)
    assert "Riley" in run("plan", "--prevalence", 0.2, "--auc", 0.75).stdout


def test_weighted_counts_say_so(tmp_path):
    rows = pd.read_csv(PAIR[0])
    path = write_csv(tmp_path / "p.csv", **rows, w=1 + rows.index % 3)
    assert "counts are weighted" in words(run("confusion", path, "--weight", "w").stdout)
    assert "weighted" not in run("confusion", path).stdout


def test_a_comment_has_one_table_above_the_fold_and_only_the_candidates_problems():
    above, _, folded = markdown("compare", *PAIR[::-1], "--require", "brier_diff < 0").partition(
        "<details>"
    )
    assert "| Metric | Baseline | Candidate | Difference | Required | Outcome |" in above
    assert "| 0.0279 | 0.0197 | -0.0082 (-0.0121 to -0.0042) | below 0 | pass |" in above
    assert above.count("| :--") == 1
    assert ("too timid" in folded, "problem" in folded.partition("</summary>")[0]) == (True, False)


def test_without_a_horizon_complete_follow_up_is_no_shortage(tmp_path):
    rng = np.random.default_rng(0)
    scores, sites = rng.random(400), np.arange(400) % 2
    times = rng.exponential(np.where(sites, np.exp(-5 * scores), 1))
    path = write_csv(tmp_path / "p.csv", label=[1] * 400, score=scores, t=times, site=sites)
    args = "report", path, "--follow-up", "t"
    assert run(*args).stdout.startswith("Harrell's C is ")
    gate = "--by", "site", "--min-per-class", 20, "--require", "harrell_c > 0.55"
    outcomes = [check["outcome"] for check in run_json(*args, *gate, code=1)["checks"]]
    assert outcomes == ["fail", "pass", "pass"]


def test_a_page_leaves_out_advice_on_options():
    args = "report", *GBSG
    assert ("--horizon" in run(*args).stdout, "--horizon" in markdown(*args)) == (True, False)
