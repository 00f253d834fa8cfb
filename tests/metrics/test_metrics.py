"""Large inputs against R and scikit-learn, and the edges that the reference files lack."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

import calibcli
from calibcli.stats.intervals import chi_squared_p
from calibcli.stats.tests import effect, p_large
from tests.helpers import ROOT, draw, run_json, write_csv

FROM_R = json.loads((ROOT / "tests/data/large.json").read_text())


def large(case):
    """As in tests/data/large.R."""
    i = np.arange(1, 150_001)
    u, v = i * 7919 % 1000003 / 1000003, i * i % 999983 / 999983
    scores = {
        "distinct": 0.001 + 0.998 * u,
        "some_ties": (np.floor(u * 300000) + 1) / 300002,
        "rounded": (np.floor(u * 40000) + 1) / 40002,
        "skewed": 0.0001 + 0.9 * u * u * u * u * u * u,
    }
    return (v < 0.05 + 0.9 * u * u).astype(int), scores[case]


def from_sklearn(labels, scores, weights=None):
    given = {"sample_weight": weights}
    fpr, tpr, _ = sk.roc_curve(labels, scores, **given)
    brier = sk.brier_score_loss(labels, scores, **given)
    # On ranks, since scikit-learn takes scores within 1e-15 of each other for ties.
    isotonic = IsotonicRegression().fit_transform(stats.rankdata(scores), labels, **given)
    return {
        "auc": sk.roc_auc_score(labels, scores, **given),
        "pauc_mcclish": sk.roc_auc_score(labels, scores, max_fpr=0.6, **given),
        "average_precision": sk.average_precision_score(labels, scores, **given),
        "ks": np.abs(tpr - fpr).max(),
        "brier": brier,
        "log_loss": sk.log_loss(labels, scores, **given),
        "corp_mcb": brier - sk.brier_score_loss(labels, isotonic, **given),
        "mcc": sk.matthews_corrcoef(labels, scores >= 0.5, **given),
    }


@pytest.mark.parametrize("case", FROM_R)
def test_many_chunks_match_r_and_sklearn(case):
    labels, scores = large(case)
    result = calibcli.evaluate(labels, scores, max_fpr=0.6)
    for name, value in (FROM_R[case] | from_sklearn(labels, scores)).items():
        # R's glm takes its standard errors from the iteration before the last.
        tolerance = 1e-6 if name in ("cal_intercept_se", "cal_slope_se") else 1e-9
        assert result[name] == pytest.approx(value, rel=tolerance), name


def test_threaded_passes_match_sklearn():
    labels, scores = draw(600_000)
    scores = scores.round(7)
    result = calibcli.evaluate(labels, scores, max_fpr=0.6, threshold="youden")
    expected = from_sklearn(labels, scores)
    expected["mcc"] = sk.matthews_corrcoef(labels, scores >= result.threshold)
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert result.sensitivity + result.specificity - 1 == pytest.approx(expected["ks"])


def test_weighted_estimates_match_sklearn():
    labels, scores = draw(500)
    weights = np.random.default_rng(1).uniform(0.1, 5, 500)
    result = calibcli.evaluate(labels, scores, weight=weights, max_fpr=0.6, bootstrap=20)
    for name, value in from_sklearn(labels, scores, weights).items():
        assert result[name] == pytest.approx(value, rel=1e-9), name
    assert (result.n, result.positives) == (500, labels.sum())
    assert "weighted" in [note.code for note in result.notes]


@pytest.mark.parametrize("decimals", [1, 15])
def test_reversed_scores_match_sklearn(decimals):
    labels, scores = draw(500)
    scores = (1 - scores).round(decimals)
    result, expected = calibcli.evaluate(labels, scores), from_sklearn(labels, scores)
    for name in ("auc", "ks", "average_precision", "corp_mcb"):
        assert result[name] == pytest.approx(expected[name], rel=1e-9), name


def test_separated_classes_under_wild_weights_rank_perfectly():
    rng = np.random.default_rng(0)
    scores, weights = rng.random(150_000), 10 ** rng.uniform(-9, 9, 150_000)
    result = calibcli.evaluate(scores > 0.5, scores, weight=weights)
    assert (result.auc, result.average_precision) == pytest.approx((1, 1), rel=1e-12)


def test_roc_table_matches_sklearn():
    labels, scores = draw(300)
    scores = scores.round(2)
    rows = calibcli.evaluate(labels, scores, curve=True).tables["roc"]
    expected = sk.roc_curve(labels, scores, drop_intermediate=False)
    for column, values in zip(("fpr", "tpr", "threshold"), expected, strict=True):
        assert [row[column] for row in rows] == pytest.approx(values)


def test_isotonic_bins_are_sklearns_steps():
    labels, scores = draw(2000)
    rows = calibcli.evaluate(labels, scores, binning="isotonic").tables["reliability"]
    fitted = np.repeat([row["event_rate"] for row in rows], [row["n"] for row in rows])
    assert fitted == pytest.approx(np.sort(IsotonicRegression().fit_transform(scores, labels)))


@pytest.mark.parametrize(("statistic", "published"), [(25.35, 0.0102), (16.66, 0.1129)])
def test_nattino_examples(statistic, published):
    assert round(p_large(statistic, df=8, n=315_828), 4) == published


@pytest.mark.parametrize("statistic", [40, 5000, 999_000, 1_001_000])
def test_effect_interval_inverts_the_noncentral_distribution(statistic):
    bounds = effect(statistic, df=8, n=1000).interval(0.05)
    shares = [stats.ncx2.cdf(statistic, 8, 1000 * bound**2) for bound in bounds]
    assert shares == pytest.approx([0.975, 0.025], abs=1e-6)


def test_pair_counts_beyond_64_bits_are_exact():
    big = 10**11
    result = calibcli.evaluate([0, 1, 0, 1], [0.1, 0.5, 0.5, 0.9], count=[big + 1, big, big, big])
    assert result.pairs_concordant == 2 * big * (big + 1) + big * big
    assert (result.pairs_tied, result.pairs_discordant) == (big * big, 0)


def test_negative_and_signed_zero_scores_rank_correctly():
    labels, scores = [1, 0, 1, 0, 1, 0], [-0.0, 0.0, -2.0, -3.0, 4.0, -2.0]
    assert calibcli.evaluate(labels, scores).auc == sk.roc_auc_score(labels, scores)


@pytest.mark.parametrize(
    ("scores", "reason"),
    [
        ([0.1, 0.2, 0.7, 0.8], "separate"),
        ([0.1, 0.5, 0.5, 0.8], "separate"),
        ([0.3] * 4, "constant"),
    ],
)
def test_a_slope_that_cannot_be_fitted_is_null_with_a_note(scores, reason):
    result = calibcli.evaluate([0, 0, 1, 1], scores)
    assert result.cal_slope is None
    assert reason in dict(result.notes)["no_convergence"]


def test_intercept_of_absurdly_low_scores():
    result = calibcli.evaluate([0, 0, 0, 1], [1e-300] * 4)
    assert result.cal_intercept == pytest.approx(math.log(1 / 3) - math.log(1e-300))


def test_percent_on_the_threshold_is_called_positive():
    assert calibcli.evaluate([1, 0], [7.3, 1], scale="percent", threshold=0.073).tp == 1


def test_oe_and_log_loss_intervals_follow_their_formulas():
    labels, scores = draw(200)
    result, z = calibcli.evaluate(labels, scores), stats.norm.ppf(0.975)
    se = np.sqrt(((labels / labels.sum() - scores / scores.sum()) ** 2).sum())
    assert result.oe_ratio_ci_high == pytest.approx(labels.sum() / scores.sum() * np.exp(z * se))
    terms = -stats.bernoulli.logpmf(labels, scores)
    assert result.log_loss_ci_low == pytest.approx(terms.mean() - z * stats.sem(terms))
    gains = -stats.bernoulli.logpmf(labels, scores**2) - terms
    other = calibcli.compare(labels, {"a": scores, "b": scores**2})["b"]
    assert (other.log_loss_diff, other.log_loss_diff_se) == pytest.approx(
        (gains.mean(), stats.sem(gains))
    )


def test_holm_corrects_over_the_candidates():
    labels, scores = draw(300)
    noise = np.random.default_rng(3).normal(size=(2, 300))
    models = {"base": scores, "near": scores + 0.1 * noise[0], "far": scores + noise[1]}
    comparison = calibcli.compare(labels, models)
    near, far = comparison["near"], comparison["far"]
    assert far.auc_diff_p_holm == 2 * far.auc_diff_p < near.auc_diff_p == near.auc_diff_p_holm


def test_bootstrap_agrees_with_resampling_rows():
    labels, scores = draw(200)
    other = (scores + np.random.default_rng(5).random(200) / 2) / 1.5
    picks = np.random.default_rng(9).integers(200, size=(600, 200))
    old, new = (
        np.array([sk.average_precision_score(labels[rows], own[rows]) for rows in picks])
        for own in (scores, other)
    )
    ours = calibcli.compare(labels, {"a": scores, "b": other}, bootstrap=3000)["b"]
    for name, draws in (("average_precision", new), ("average_precision_diff", new - old)):
        bounds = ours[f"{name}_ci_low"], ours[f"{name}_ci_high"]
        assert bounds == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.4 * draws.std())


def test_bootstrap_depends_on_the_seed_and_not_on_threads(monkeypatch):
    labels, scores = draw(40_000)

    def bound(threads, seed):
        monkeypatch.setattr("calibcli.base.parallel.workers", lambda: threads)
        return calibcli.evaluate(labels, scores, bootstrap=60, seed=seed).average_precision_ci_low

    assert bound(1, seed=0) == bound(4, seed=0) != bound(4, seed=1)


def test_equal_weights_do_not_break_a_tie_for_youdens_threshold():
    # Sensitivity + specificity is 4/3 at 0.6, 0.4 and 0.2; the highest is taken.
    labels, scores = [0, 1, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert calibcli.evaluate(labels, scores, threshold="youden", weight=[0.1] * 6).threshold == 0.6


@pytest.mark.parametrize("sizes", [(950, 30, 20), (20, 30, 950)], ids=["lowest", "highest"])
def test_ties_never_leave_hl_c_a_single_group(sizes):
    scores = np.repeat([0.1, 0.5, 0.9], sizes)
    labels = np.arange(1000) % 2
    result = calibcli.evaluate(labels, scores)
    block = scores == (0.1 if sizes[0] == 950 else 0.9)
    cells = [(y[rows].sum(), p[rows].sum()) for rows in (block, ~block)
             for y, p in ((labels, scores), (1 - labels, 1 - scores))]  # fmt: skip
    assert result.hl_c_groups == 2
    assert result.hl_c_stat == pytest.approx(sum((o - e) ** 2 / e for o, e in cells))


def test_the_large_sample_test_on_both_degrees_of_freedom():
    labels, scores = draw(2000)
    result = calibcli.evaluate(labels, scores**1.2, hl_tolerance=0.1)
    statistic = result.hl_c_stat
    for suffix, df in (("_external", 10), ("", 8)):
        expected = stats.ncx2.sf(statistic, df, 2000 * 0.1**2)
        assert result[f"hl_c_p_large{suffix}"] == pytest.approx(expected)
        assert result[f"hl_c_effect{suffix}"] == pytest.approx(((statistic - df) / 2000) ** 0.5)


@pytest.mark.parametrize("number", [np.float64, np.float32])
def test_numpy_numbers_serve_as_options(number):
    result = calibcli.evaluate([0, 1, 1], [0.1, 0.25, 0.9], threshold=number(0.25))
    assert result.tp == 2


def test_the_unpaired_interval_is_students_at_the_level_asked(tmp_path):
    labels, scores = draw(12)
    write_csv(tmp_path / "a.csv", label=labels, score=scores)
    write_csv(tmp_path / "b.csv", label=labels, score=scores[::-1])
    results = run_json("compare", tmp_path, "--unpaired", "--alpha", 0.1)["results"]
    old, new = (result["metrics"] for result in results)
    variances = np.array([old["auc_se"], new["auc_se"]]) ** 2
    df = variances.sum() ** 2 / (variances**2 / 11).sum()
    expected = stats.t.interval(0.9, df, new["auc"] - old["auc"], variances.sum() ** 0.5)
    assert (new["auc_diff_ci_low"], new["auc_diff_ci_high"]) == pytest.approx(expected)


@pytest.mark.parametrize("df", [1, 2, 3, 8, 9, 100, 10_000])
@pytest.mark.parametrize("times", [0, 1e-9, 0.3, 1, 1.1, 6, 150, np.inf])
def test_the_chi_squared_tail_is_scipys(df, times):
    expected = stats.chi2.sf(df * times, df)
    assert chi_squared_p(df * times, df) == pytest.approx(expected, rel=1e-10, abs=1e-300)
