"""The decision as it is deployed: one threshold for all groups, gaps between them, and costs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import chi2_contingency, norm

import calibcli
from tests.helpers import REFERENCE, ROOT, metrics, refusal, run, run_json, words

SEGMENTS = ROOT / "tests/data/field-cases/segments.csv"
AGAINST = ["confusion", SEGMENTS, "--threshold", 0.3, "--by", "seg", "--against", "a"]


def people(size=3000, seed=0):
    """Every cluster spans the groups, and shares some of its risk."""
    rng = np.random.default_rng(seed)
    group, unit = rng.choice(list("abc"), size, p=[0.7, 0.2, 0.1]), rng.integers(150, size=size)
    log_odds = rng.normal(-1, 1, size) + rng.normal(0, 1, 150)[unit] + 0.6 * (group == "b")
    rows = {"label": rng.random(size) < expit(log_odds), "score": expit(log_odds)}
    rows |= {"old": expit(log_odds + rng.normal(0, 1, size)), "w": rng.uniform(1, 3, size)}
    return pd.DataFrame(rows | {"group": group, "unit": unit, "stratum": unit % 3})


def design_of(rows, names):
    columns = {"cluster": "unit", "weight": "w", "stratum": "stratum"}
    return {name: rows[columns[name]] for name in names}


def rates_by_hand(rows, column, is_weighted):
    """Each group's sensitivity and false-positive rate where 10% of all non-events are flagged."""
    label, score, group = (rows[name].to_numpy() for name in ("label", column, "group"))
    mass = rows["w"].to_numpy() if is_weighted else np.ones(len(rows))
    cut = np.quantile(score[~label], 0.9, weights=mass[~label], method="inverted_cdf")
    return {
        (name, rate): np.average((score > cut)[chosen], weights=mass[chosen])
        for name in "ab"
        for rate, chosen in (
            ("sensitivity", label & (group == name)),
            ("fpr", ~label & (group == name)),
        )
    }


@pytest.mark.parametrize("design", [(), ("cluster", "weight")])
def test_errors_at_a_shared_target_are_those_of_a_bootstrap_that_finds_it_again(design):
    rows, rng, drawn = people(20_000), np.random.default_rng(1), []
    members = list(rows.groupby("unit").indices.values())
    for _ in range(300):
        chosen = rng.integers(len(rows), size=len(rows))
        if design:
            chosen = np.concatenate([members[at] for at in rng.integers(150, size=150)])
        new, old = (rates_by_hand(rows.iloc[chosen], one, design) for one in ("score", "old"))
        drawn.append(
            {
                **new,
                "paired": new["a", "fpr"] - old["a", "fpr"],
                "gap": new["b", "fpr"] - new["a", "fpr"],
            }
        )
    errors = {key: np.std([one[key] for one in drawn]) for key in drawn[0]}
    options = {"by": rows["group"], "threshold": "fpr=10%", **design_of(rows, design)}
    alone = calibcli.evaluate(rows["label"], rows["score"], against="a", **options).groups
    paired = calibcli.compare(rows["label"], rows[["old", "score"]], **options)["score"].groups
    ours = {(name, rate): alone["group", name][f"{rate}_se"] for name, rate in new}
    ours |= {"paired": paired["group", "a"].fpr_diff_se, "gap": alone["group", "b"].fpr_diff_se}
    # 300 resamples leave 4% of error, and the slope at the threshold has about as much.
    assert ours == pytest.approx(errors, rel=0.17)


@pytest.mark.parametrize("design", [(), ("cluster",), ("cluster", "weight", "stratum")])
def test_a_gap_and_a_ratio_have_the_errors_of_survey_statistics(design):
    rows = people()
    mass, is_flagged = rows["w"] if "weight" in design else 1 + 0 * rows["w"], rows["score"] >= 0.3
    shares, pulls = {}, {}
    for name in "ab":
        own = mass * (rows["group"] == name)
        shares[name] = np.average(is_flagged, weights=own)
        pulls[name] = own * (is_flagged - shares[name]) / own.sum()

    def error(pull):
        if not design:
            return np.sqrt(pull @ pull)
        strata = rows["stratum"] * ("stratum" in design)
        totals = pull.groupby([strata, rows["unit"]]).sum().groupby(level=0)
        return np.sqrt((totals.var() * totals.size()).sum())

    options = {"by": rows["group"], "against": "a", "threshold": 0.3, **design_of(rows, design)}
    found = calibcli.evaluate(rows["label"], rows["score"], **options).groups["group", "b"]
    ratio = shares["b"] / shares["a"]
    of_log = error(pulls["b"] / shares["b"] - pulls["a"] / shares["a"])
    assert found.flagged_diff_se == pytest.approx(error(pulls["b"] - pulls["a"]))
    assert (found.flagged_ratio, found.flagged_ratio_se) == pytest.approx((ratio, ratio * of_log))
    if not design:
        assert found.flagged_ratio_ci_low == pytest.approx(ratio / np.exp(norm.ppf(0.975) * of_log))


def test_counts_and_imputations_keep_the_shared_threshold():
    rows = people(600)
    options = {"threshold": "top=20%", "against": "a"}

    def group_b(rows, **more):
        found = calibcli.evaluate(rows["label"], rows["score"], by=rows["group"], **options, **more)
        return [
            found.groups["group", "b"][name] for name in ("threshold", "ppv_diff", "ppv_diff_se")
        ]

    twice = pd.concat([rows, rows], ignore_index=True)
    assert group_b(rows, count=[2] * 600) == pytest.approx(group_b(twice))
    assert group_b(twice, imputation=twice.index // 600) == pytest.approx(group_b(rows))


def test_only_the_other_groups_have_differences_and_rules_judge_them():
    document = run_json(*AGAINST, "--require", "fpr_diff <= 0.1")
    assert [one.get("against") for one in document["results"]] == [None, None, "a", "a"]
    assert [check["group"] for check in document["checks"]] == ["b", "c"]


@pytest.mark.parametrize(
    ("more", "code", "said"),
    [
        (["--against", "A"], 3, 'has no group "A"'),
        (["--where", "seg=a"], 3, "none can be set against it"),
        (["--by", "label"], 2, "needs one --by"),
        (["--require-overall", "fpr_diff < 0.1"], 2, "Only groups have"),
        (["--where", "seg=a,c", "--min-per-class", 100, "--require", "fpr_diff < 0.1"], 1, ""),
    ],
)
def test_no_gate_on_gaps_passes_without_a_gap_to_judge(more, code, said):
    result = run(*AGAINST, *more)
    assert (result.exit_code, said in words(result.stderr)) == (code, True)


def test_nothing_to_divide_by():
    document = run_json(*AGAINST, "--against", "b", "--require", "flagged_ratio >= 0.8", code=1)
    assert {check["value"] for check in document["checks"]} == {None}


def test_people_are_described_and_never_ranked(tmp_path):
    rows = people(9000)
    rows.to_csv(path := tmp_path / "p.csv", index=False)
    a, b = ((rows.query("~label and group == @name")["score"] >= 0.3).mean() for name in "ab")
    by_group = run("confusion", path, "--threshold", 0.3, "--by", "group", "--against", "a").stdout
    assert (
        f"false-positive rate at threshold 0.3 is higher than in a: {b:.1%} against {a:.1%}"
        in words(by_group)
    )
    apart = run(
        "compare", path, "--model", "group", "--baseline", "a", "--unpaired", "--threshold", 0.3
    ).stdout
    assert f"is {b:.1%} for b and {a:.1%} for a" in words(apart)
    assert "better" not in by_group + apart


def test_a_tiny_group_does_not_lead(tmp_path):
    rows = people(4000)
    rows.loc[rows["group"] == "b", "score"] *= 0.75
    tiny = rows[:18].assign(group="tiny", score=0.02, label=np.arange(18) < 12)
    pd.concat([tiny, rows]).to_csv(path := tmp_path / "p.csv", index=False)
    shown = words(run("report", path, "--by", "group", "--threshold", 0.3).stdout)
    assert shown.index("group=b: Risks are too low") < shown.index("tiny")


@pytest.mark.parametrize("release", ["34a097c", "3642539"])
def test_an_earlier_result_had_a_threshold_for_each_group(release):
    rows, options = REFERENCE / "gbsg_logistic.csv", ["--by", "menopause", "--threshold", "fpr=10%"]
    args = ["compare", ROOT / f"tests/data/released/{release}/plain.json", rows, *options]
    assert "Add --group-thresholds" in refusal(*args)["message"]
    results = run_json(*args, "--group-thresholds")["results"]
    assert [one["metrics"]["sensitivity_diff"] for one in results[3:]] == [0, 0, 0]


def test_a_new_result_says_which_thresholds_it_had(tmp_path):
    options, path = [SEGMENTS, "--by", "seg", "--threshold", "top=50"], tmp_path / "last.json"
    run("report", *options, "-o", path)
    assert metrics("compare", path, *options, index=-1)["flagged_diff"] == 0
    assert (
        "Leave out --group" in refusal("compare", path, *options, "--group-thresholds")["message"]
    )


def test_a_scan_and_a_monitor_use_the_one_threshold_too():
    rows = people(12_000)
    rows.loc[rows["group"] == "b", "score"] /= 10
    given, options = (rows["label"], rows["score"]), {"by": rows["group"], "threshold": "top=10%"}
    assert calibcli.scan(*given, **options).segments[0].flagged == 0
    options |= {"time": {"ts:day": np.datetime64("2024-01-01") + rows.index.to_numpy() // 300}}
    for has_own, flagged in ((False, 0), (True, 0.1)):
        watched = calibcli.monitor(
            *given, reference_until="2024-01-30", group_thresholds=has_own, **options
        )
        periods = pd.DataFrame(watched.tables["periods"]).query("group == 'b'")
        assert periods["flagged"].mean() == pytest.approx(flagged, abs=0.02)


def test_a_budget_in_rows_counts_frequencies():
    found = calibcli.evaluate(
        [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], count=[2, 3, 1, 4], threshold="top=5"
    )
    assert (found.threshold, found.tp, found.fp) == (0.8, 2, 3)
    assert calibcli.evaluate([1, 0], [0.9, 0.8], threshold="top=50").flagged == 1


@pytest.mark.parametrize("wrong", ["top=1", "top=2.5", "top=200%", "fpr=5"])
def test_what_is_neither_a_share_nor_rows(wrong):
    assert run("confusion", SEGMENTS, "--threshold", wrong).exit_code == 2


def test_cost_is_a_mean_with_its_error():
    rows = people()
    is_flagged = rows["score"] >= 0.2
    each = 1 * (is_flagged & ~rows["label"]) + 4 * (~is_flagged & rows["label"])
    for options in ({"threshold": "cost=1:4"}, {"threshold": 0.2, "cost": (1, 4)}):
        found = calibcli.evaluate(rows["label"], rows["score"], **options)
        assert (found.cost, found.cost_se) == pytest.approx((each.mean(), each.sem()))
    with pytest.raises(calibcli.UsageError, match="different costs"):
        calibcli.evaluate(rows["label"], rows["score"], threshold="cost=1:4", cost="1:9")


def on_costs(rows, scores):
    found = calibcli.evaluate(rows["label"], scores, threshold="cost=1:4")
    return found, [one for one in found.findings if one.code == "costs_need_calibration"]


@pytest.mark.parametrize(("shift", "fault"), [(-1.2, "too high"), (1.2, "too low")])
def test_costs_say_when_the_scores_are_not_calibrated_and_their_advice_pays(shift, fault):
    rows = people()
    scores = expit(logit(rows["score"]) + shift)
    found, (finding,) = on_costs(rows, scores)
    assert fault in finding.message
    advised = float(finding.message.partition("threshold=")[2].split("'")[1])
    assert (
        calibcli.evaluate(rows["label"], scores, threshold=advised, cost="1:4").cost
        < 0.9 * found.cost
    )


def test_calibrated_scores_seldom_get_that_finding():
    samples = (people(1000, seed) for seed in range(100))
    assert sum(len(on_costs(rows, rows["score"])[1]) for rows in samples) <= 5


def test_treating_all_at_a_target_stays_below_the_prevalence():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(-6, 2.5, 20_000))
    labels = rng.random(20_000) < scores
    kept = labels | (rng.random(20_000) < 0.02)
    found = calibcli.evaluate(
        labels[kept], scores[kept], weight=np.where(labels[kept], 1, 50), threshold="top=2%"
    )
    assert found.net_benefit_all_ci_high < found.prevalence
    at_that_number = calibcli.evaluate(
        labels[kept], scores[kept], weight=np.where(labels[kept], 1, 50), threshold=found.threshold
    )
    assert found.net_benefit_all_se == pytest.approx(at_that_number.net_benefit_all_se)


def test_the_panel_shows_the_rates_and_marks_the_threshold():
    rows = people(500)
    found = calibcli.evaluate(rows["label"], rows["score"], threshold="top=50", cost="1:4")
    strips = found.plot("threshold").axes
    for axes, name in zip(strips, ("ppv", "sensitivity", "flagged", "cost"), strict=True):
        curve, mark = (line.get_xydata() for line in axes.lines)
        assert mark.tolist() == [[found.threshold, found[name]]]
        assert np.interp(found.threshold, *curve[::-1].T) == pytest.approx(found[name], abs=0.01)
    marks = [line for line in found.plot("roc").axes[0].lines if line.get_gid() == "chosen"]
    assert marks[0].get_xydata().tolist() == [[found.fpr, found.sensitivity]]


def test_a_plan_for_a_difference_scales_its_error():
    rows = people(1000)
    given, options = (rows["label"], rows[["old", "score"]]), {"threshold": 0.3}
    se = calibcli.compare(*given, **options)["score"].sensitivity_diff_se
    planned = calibcli.plan(*given, width={"sensitivity_diff": 0.01}, **options)
    assert planned.n_for_sensitivity_diff == np.ceil(1000 * (2 * norm.ppf(0.975) * se / 0.01) ** 2)
    assert run("plan", SEGMENTS, "--width", "auc_diff=0.02").exit_code == 2


def test_a_gap_between_independent_rates_has_newcombes_interval():
    # Newcombe (1998), table II, example (b) by method 10: 9/10 - 3/10 is 0.1705 to 0.8090.
    text = "label,score,g,k\n1,0.9,a,3\n1,0.1,a,7\n1,0.9,b,9\n1,0.1,b,1\n0,0.1,a,5\n0,0.1,b,5\n"
    args = "confusion", "-", "--count", "k", "--by", "g", "--against", "a"
    found = run_json(*args, stdin=text)["results"][-1]["metrics"]
    ends = found["sensitivity_diff_ci_low"], found["sensitivity_diff_ci_high"]
    assert ends == pytest.approx((0.1705, 0.8090), abs=5e-5)
    assert 'clear evidence: "b"' in " ".join(run(*args, stdin=text).stdout.split())


def test_ten_of_ten_is_no_proof_beyond_all_doubt():
    # R's fisher.test gives 0.0023, and a Wald test 1e-186.
    text = "label,score,g,k\n1,0.9,a,514\n1,0.1,a,452\n1,0.9,b,10\n0,0.1,a,50\n0,0.1,b,50\n"
    args = "confusion", "-", "--count", "k", "--by", "g", "--against", "a"
    # G with Yates' correction, from the same table.
    expected = chi2_contingency([[514, 452], [10, 0]], lambda_="log-likelihood").pvalue
    found = run_json(*args, stdin=text)["results"][-1]["metrics"]
    assert found["sensitivity_diff_p"] == pytest.approx(expected, rel=1e-9)
