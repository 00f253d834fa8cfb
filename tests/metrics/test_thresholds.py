"""Thresholds by target or cost, several at once, and the curves."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import calibcli
from tests.helpers import CASES, CLEAN, DESIGNS, draw, flags, metrics, refusal, run, run_json

EXPECTED = json.loads((DESIGNS / "expected.json").read_text())
SITES = DESIGNS / "contraception_sites.csv"
BOTH = ["compare", SITES, "--score", "old", "--score", "score"]


@pytest.mark.parametrize("case", EXPECTED["targets"], ids=lambda case: case["options"]["threshold"])
def test_reference_targets(case):
    ours = metrics(*BOTH, *flags(case["options"]), index=1)
    assert {name: ours[name] for name in case["values"]} == pytest.approx(case["values"], rel=1e-9)


# Non-events at 1, 2, 3, 3, 5; events at 3, 4, 4, 6, 6.
LABELS, SCORES = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1], [1, 2, 3, 3, 5, 3, 4, 4, 6, 6]


@pytest.mark.parametrize(
    ("target", "threshold"),
    [
        ("fpr=0", 6),
        ("fpr=20%", 4),
        ("specificity=0.8", 4),
        ("fpr=0.59", 4),
        ("fpr=0.6", 3),
        ("fpr=100%", 1),
        ("sensitivity=0.4", 6),
        ("sensitivity=0.41", 4),
        ("sensitivity=1", 3),
        ("top=0.3", 5),
        ("top=0.49", 5),
        ("top=0.1", np.inf),
    ],
)
@pytest.mark.parametrize("design", [{}, {"weight": [0.1] * 10}], ids=["plain", "weighted"])
def test_a_target_is_met_without_splitting_ties(target, threshold, design):
    result = calibcli.evaluate(LABELS, SCORES, threshold=target, **design)
    assert result.threshold == threshold
    assert ("target_not_met" in dict(result.notes)) == (threshold == np.inf)


def test_new_metrics_by_hand():
    result = calibcli.evaluate(LABELS, np.array(SCORES) / 10, threshold="cost=2:3")
    assert (result.threshold, result.flagged) == (0.4, 0.5)
    assert result.lift == pytest.approx(0.8 / 0.5)
    assert result.net_benefit_all == pytest.approx(0.5 - 0.5 * 2 / 3)
    assert result.brier_skill == pytest.approx(sk.r2_score(LABELS, np.array(SCORES) / 10))
    assert metrics("auc", "-", "--drop-missing", stdin="label,score\n1,\n0,1\n1,1\n0,0\n")[
        "share_dropped"
    ] == pytest.approx(0.25)


def test_under_censoring_every_row_counts_towards_the_share_flagged():
    design = {"follow_up": [9, 1, 9, 9, 2, 3, 3, 3, 3, 3], "horizon": 5}
    result = calibcli.evaluate(LABELS, SCORES, threshold="top=0.3", **design)
    assert (result.threshold, result.flagged) == (5, pytest.approx(0.3))


def test_each_group_meets_the_target_on_its_own():
    results = run_json(*BOTH, "--threshold", "top=0.3", "--by", "district", "--group-thresholds")[
        "results"
    ]
    assert all(result["metrics"]["flagged"] <= 0.3 for result in results)
    assert len({result["metrics"]["threshold"] for result in results}) > 30


@pytest.mark.parametrize(
    ("target", "name"),
    [("fpr=0.05", "sensitivity"), ("sensitivity=0.9", "specificity"), ("top=0.1", "sensitivity")],
)
def test_the_error_allows_for_the_threshold_being_estimated(target, name):
    def drawn(seed, **options):
        rng = np.random.default_rng(seed)
        labels = rng.random(3000) < 0.4
        return calibcli.evaluate(labels, rng.normal(2 * labels), threshold=target, **options)

    results = [drawn(seed) for seed in range(250)]
    spread = np.std([result[name] for result in results])
    assert np.mean([result[f"{name}_se"] for result in results]) == pytest.approx(spread, rel=0.15)
    resampled = drawn(0, bootstrap=500)
    width = resampled.mcc_ci_high - resampled.mcc_ci_low
    assert width == pytest.approx(2 * 1.96 * np.std([result.mcc for result in results]), rel=0.3)


def test_several_thresholds_each_get_a_row_and_rules_follow_the_last():
    typed = ["0.2", "fpr=5%", "0.5"]
    args = [word for one in typed for word in ("--threshold", one)]
    document = run_json(*BOTH, *args, "--require", "threshold >= 0.5")
    result = document["results"][1]
    assert [row["target"] for row in result["tables"]["thresholds"]] == ["0.2", "fpr=0.05", "0.5"]
    for one, row in zip(typed, result["tables"]["thresholds"], strict=True):
        alone = metrics(*BOTH, "--threshold", one, index=1)
        assert "sensitivity_diff_p" in row
        assert row == {"target": row["target"]} | {name: alone[name] for name in list(row)[1:]}
    assert document["settings"]["threshold"] == 0.5
    assert "follow the last" in run("confusion", SITES, *args, "--get", "tp").stderr


def test_the_paired_difference_of_a_rate_is_mcnemars():
    labels, scores = draw(500)
    other = (scores + np.random.default_rng(1).normal(0, 0.2, 500)).clip(0, 1)
    gains = ((other >= 0.5).astype(int) - (scores >= 0.5))[labels == 1]
    result = calibcli.compare(labels, {"a": scores, "b": other}, threshold=0.5)["b"]
    assert result.sensitivity_diff == pytest.approx(gains.mean())
    assert result.sensitivity_diff_se == pytest.approx(stats.sem(gains), rel=0.005)


def test_a_difference_in_average_precision_rests_on_an_interval():
    args = ["compare", CASES / "compare-shuffled.csv", CLEAN, "--unsure", "fail"]
    (check,) = run_json(*args, "--require", "average_precision_diff >= -0.01", code=1)["checks"]
    assert check["ci_low"] < -0.01 < check["value"]


@pytest.mark.parametrize(
    ("typed", "ours"),
    [
        ("recall", "sensitivity"),
        ("precision_diff", "ppv_diff"),
        ("TPR", "sensitivity"),
        ("gini", "somers_d"),
        ("roc_auc_ci_low", "auc_ci_low"),
    ],
)
def test_other_names_are_answered_with_ours(typed, ours):
    args = [*BOTH, "--threshold", 0.5, "--require"]
    result = run(*args, f"{typed} > 0.01")
    assert (result.exit_code, f'Our name for it is "{ours}"' in result.stderr) == (2, True)
    assert run(*args, f"{ours} > 0.01").exit_code == 0


@pytest.mark.parametrize("text", ["fpr=5", "fpr=", "cost=0:1", "cost=1", "recall=0.9", "nan"])
def test_a_malformed_threshold_is_wrong_usage(text):
    assert run("confusion", CLEAN, "--threshold", text).exit_code == 2


def test_a_cost_needs_probabilities_and_compare_needs_a_threshold():
    args = ["confusion", CASES / "logits.csv", "--threshold", "cost=1:9"]
    assert refusal(*args)["code"] == "bad_threshold"
    assert metrics(*args, "--scale", "logit")["threshold"] == 0.1
    assert "needs --threshold" in run(*BOTH, "--require", "sensitivity_diff > 0").stderr


def test_precision_recall_table_matches_sklearn():
    labels, scores = draw(300)
    rows = calibcli.evaluate(labels, scores.round(2), curve=True).tables["pr"]
    precision, recall, threshold = sk.precision_recall_curve(labels, scores.round(2))
    expected = np.column_stack([threshold, recall[:-1], precision[:-1]])[::-1]
    assert np.array([list(row.values()) for row in rows]) == pytest.approx(expected)


def spline_table(*args):
    rows = run_json("reliability", *args, "--curve")["results"][0]["tables"]["calibration_curve"]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_reference_calibration_curve():
    (expected,), ours = EXPECTED["curves"], spline_table(SITES)
    assert len(ours["score"]) >= 100
    for name in ("event_rate", "event_rate_ci_low", "event_rate_ci_high"):
        found = np.interp(expected["score"], ours["score"], ours[name])
        assert found == pytest.approx(expected[name], abs=0.003)


def test_the_band_follows_the_design():
    labels, scores = draw(4000)

    def widths(**design):
        rows = calibcli.evaluate(**design, curve=True).tables["calibration_curve"]
        return np.median([row["event_rate_ci_high"] - row["event_rate_ci_low"] for row in rows])

    repeated = {"labels": labels.repeat(4), "scores": scores.repeat(4)}
    plain = widths(labels=labels, scores=scores)
    assert widths(**repeated) == pytest.approx(plain / 2, rel=0.1)
    clustered = widths(**repeated, cluster=np.arange(16000) // 4, weight=[7] * 16000)
    assert clustered == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize("scores", [[0.1, 0.2, 0.8, 0.9], [0.5] * 4])
def test_a_spline_that_cannot_be_fitted_is_empty_with_a_note(scores):
    result = calibcli.evaluate([0, 0, 1, 1], scores, curve=True)
    assert (result.tables["calibration_curve"], "no_calibration_curve" in dict(result.notes)) == (
        [],
        True,
    )


def test_the_decision_curve_reaches_rare_risks():
    scores = draw(20_000)[1] / 100
    labels = np.random.default_rng(1).random(20_000) < scores
    rows = calibcli.evaluate(labels, scores, curve=True).tables["decision_curve"]
    (row,) = [row for row in rows if row["threshold"] == 0.005]
    called = scores >= 0.005
    gain = (called & labels).mean() - (called & ~labels).mean() * 0.005 / 0.995
    assert (row["net_benefit"], rows[0]["threshold"] <= 0.001) == (pytest.approx(gain), True)
