"""Clusters, weights and censoring: against reference values, derivatives and their own limits."""

import csv
import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

import calibcli
from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.metrics.catalog import CATALOG, FAMILIES
from calibcli.run.measure import measure
from calibcli.stats.cases import BinaryCases, Question, Sampling
from calibcli.stats.designs import design_of
from calibcli.stats.influence import ByRow, Classical, Statistic
from calibcli.stats.intervals import quantile
from tests.helpers import DESIGNS, draw, flags, metrics, refusal, run, run_json, words, write_csv

EXPECTED = json.loads((DESIGNS / "expected.json").read_text())
GBSG = [DESIGNS / "gbsg_follow_up.csv", "--follow-up", "days", "--horizon", 1825]
# Those of rows are held to their derivatives beside their own tests.
WITH_INFLUENCE = [
    m.name
    for m in CATALOG.values()
    if m.has_se and not (FAMILIES[m.family].of_rows or m.is_quotient)
]
OPTIONS = {"max_fpr": 0.37, "threshold": 0.4, "cost": "2:7"}


@pytest.mark.parametrize("case", EXPECTED["designs"], ids=lambda case: str(case["options"]))
def test_reference_values(case):
    options, path = case["options"], DESIGNS / f"{case['file']}.csv"
    ours = metrics("compare", path, "--score", "old", "--score", "score", *flags(options), index=1)
    of_errors = 1e-3 if "follow-up" in options else 1e-2 if len(options) == 1 else 1e-5
    for name, value in case["values"].items():
        tolerance = of_errors if name.endswith(("_se", "_low", "_high", "_p")) else 1e-5
        assert ours[name] == pytest.approx(value, rel=tolerance), name


def study(n=40, seed=0):
    """Two models with tied scores, and every kind of design column."""
    rng = np.random.default_rng(seed)
    scores = rng.uniform(0.05, 0.95, n).round(2)
    labels = (rng.random(n) < scores).astype(int)
    models = {"a": (scores + rng.uniform(-0.04, 0.04, n)).round(2), "b": scores}
    ends = np.where(labels == 0, rng.choice([0, 2], n, p=[0.8, 0.2]), labels)
    return {
        "labels": labels,
        "models": models,
        "weight": rng.uniform(0.5, 3, n),
        "cluster": rng.integers(12, size=n),
        "count": rng.integers(1, 4, n),
        "censored": {"labels": ends, "follow_up": rng.integers(1, 9, n), "horizon": 6},
    }


def everything(labels, models, **options):
    if "follow_up" in options:
        options["competing"] = 2
    found = calibcli.compare(labels, models, **OPTIONS, **options)["b"].metrics
    return {name: value for name, value in found.items() if value is not None}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("censored", [False, True], ids=["complete", "censored"])
def test_every_influence_is_the_derivative_of_its_metric(censored, seed):
    data = study(seed=seed)
    given = {"labels": data["labels"], "models": data["models"]}
    given |= data["censored"] if censored else {}
    weights, clusters, step = data["weight"], data["cluster"], 1e-6
    slopes = {name: [] for name in WITH_INFLUENCE}
    for cluster in np.unique(clusters):
        up, down = (
            everything(**given, weight=weights * np.exp(sign * step * (clusters == cluster)))
            for sign in (1, -1)
        )
        for name, found in slopes.items():
            found.append((up[name] - down[name]) / (2 * step))
    ours, units = everything(**given, weight=weights, cluster=clusters), len(slopes["auc"])
    for name, found in slopes.items():
        expected = np.sqrt(units / (units - 1) * np.sum(np.square(found)))
        assert ours[f"{name}_se"] == pytest.approx(expected, rel=1e-4, abs=1e-8), name


@pytest.mark.parametrize("design", [{"weight": np.ones(3000)}, {"cluster": np.arange(3000)}])
def test_a_design_that_changes_nothing_gives_the_usual_estimates(design):
    data = study(3000)
    plain, ours = (everything(data["labels"], data["models"], **d) for d in ({}, design))
    for name in WITH_INFLUENCE:
        assert ours[name] == pytest.approx(plain[name], rel=1e-9, abs=1e-12), name
        # The regression's own error is not the sandwich's, but comes close for a sound model.
        tolerance = 0.05 if name.startswith("cal_") else 1e-3
        assert ours[f"{name}_se"] == pytest.approx(plain[f"{name}_se"], rel=tolerance), name


def uncertainty(found):
    return {name: v for name, v in found.items() if name.endswith(("_se", "_low", "_high", "_p"))}


@pytest.mark.parametrize("censored", [False, True], ids=["complete", "censored"])
def test_tripling_each_row_within_its_cluster_changes_no_interval(censored):
    data = study(200)
    given = {key: data[key] for key in ("labels", "models", "cluster")}
    given |= data["censored"] if censored else {}
    tripled = {k: np.repeat(v, 3) if isinstance(v, np.ndarray) else v for k, v in given.items()}
    tripled["models"] = {name: np.repeat(v, 3) for name, v in data["models"].items()}
    expected = pytest.approx(uncertainty(everything(**given)), rel=1e-6)
    assert uncertainty(everything(**tripled)) == expected
    assert uncertainty(everything(**given, count=[3] * 200)) == expected


@pytest.mark.parametrize("columns", [["weight"], ["cluster"], ["weight", "cluster"], []])
def test_a_count_stands_for_its_rows_under_every_design(columns):
    data = study(200)
    given = data["censored"] | {name: data[name] for name in columns}
    counts = data["count"]
    expanded = {k: np.repeat(v, counts) if k != "horizon" else v for k, v in given.items()}
    models = {name: np.repeat(v, counts) for name, v in data["models"].items()}
    expected = pytest.approx(everything(**expanded, models=models), rel=1e-6)
    assert everything(**given, models=data["models"], count=counts) == expected


def test_prevalence_is_the_kaplan_meier_risk():
    rng = np.random.default_rng(0)
    times, events = rng.integers(1, 30, 300), rng.random(300) < 0.5
    survival = stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf.evaluate(20)
    scores = rng.random(300)
    result = calibcli.evaluate(events, scores, follow_up=times, horizon=20)
    assert result.prevalence == pytest.approx(1 - survival)
    assert result.oe_ratio == pytest.approx((1 - survival) / scores.mean())
    assert (result.n, result.n_censored) == (300, (~events & (times < 20)).sum())


def test_rates_have_wilsons_interval_at_their_effective_size():
    data = study(400)
    result = calibcli.evaluate(data["labels"], data["models"]["b"], cluster=data["cluster"], bins=1)
    hits, sizes = np.bincount(data["cluster"], data["labels"]), np.bincount(data["cluster"])
    rate = hits.sum() / sizes.sum()
    squares = ((hits - rate * sizes) / sizes.sum()) ** 2
    size = rate * (1 - rate) / (12 / 11 * squares.sum())
    t = stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes**2).sum() - 1)
    bounds = np.sort(np.roots([size + t * t, -2 * size * rate - t * t, size * rate**2]))
    (row,) = result.tables["reliability"]
    assert (row["event_rate_ci_low"], row["event_rate_ci_high"]) == pytest.approx(bounds)


def test_a_rate_of_one_counts_clusters_and_not_rows():
    labels, clusters = np.arange(4000) % 2, np.arange(4000) // 100
    result = calibcli.evaluate(labels, 0.2 + labels / 2, cluster=clusters)
    assert result.sensitivity_ci_low == pytest.approx(40 / (40 + stats.t.ppf(0.975, 39) ** 2))


@pytest.mark.parametrize("design", ["cluster", "weight", "censored"])
def test_the_bootstrap_follows_the_design_and_not_the_order_of_rows(design):
    data = study(1500)
    given = {"labels": data["labels"], "scores": data["models"]["b"]}
    if design == "cluster":
        given = {k: np.repeat(v, 4) for k, v in (given | {"cluster": np.arange(1500)}).items()}
    else:
        given |= {"weight": data["weight"] ** 3} if design == "weight" else data["censored"]
    more = {"horizon": given.pop("horizon"), "competing": 2} if design == "censored" else {}
    result = calibcli.evaluate(**given, **more, bootstrap=1000)
    width = result.net_benefit_ci_high - result.net_benefit_ci_low
    assert width == pytest.approx(2 * 1.96 * result.net_benefit_se, rel=0.1)
    turned = calibcli.evaluate(**{k: v[::-1] for k, v in given.items()}, **more, bootstrap=1000)
    assert turned.f1_ci_low == pytest.approx(result.f1_ci_low)


def test_classical_tests_are_undefined_with_a_note():
    (result,) = run_json("report", *GBSG)["results"]
    assert [result["metrics"][name] for name in ("hl_c_p", "spiegelhalter_p")] == [None, None]
    assert "needs_independent_rows" in [note["code"] for note in result["notes"]]


def test_each_group_has_its_own_censoring(tmp_path):
    lines = GBSG[0].read_text().splitlines()
    (tmp_path / "g.csv").write_text("\n".join(x for x in lines if x.split(",")[2] != "0"))
    alone = metrics("report", tmp_path / "g.csv", *GBSG[1:])
    assert metrics("report", *GBSG, "--by", "menopause", index=2) == pytest.approx(alone)


def test_groups_that_cannot_be_estimated_say_why_and_fail_a_gate():
    text = "label,score,t,g\n1,.8,1,a\n0,.2,9,a\n1,.7,2,a\n0,.3,9,a\n1,.6,1,b\n0,.4,2,b\n"
    design = ["--follow-up", "t", "--horizon", 5, "--cluster", "g", "--by", "g"]
    _, a, b = run_json("auc", "-", *design, "--require", "auc > 0", stdin=text, code=1)["results"]
    assert (a["metrics"]["auc"], a["metrics"]["auc_se"], b["metrics"]["auc"]) == (1, None, None)
    assert "single_cluster" in [note["code"] for note in a["notes"]]
    assert "horizon_past_follow_up" in [note["code"] for note in b["notes"]]


@pytest.mark.parametrize(("clusters", "code"), [(29, 1), (30, 0)])
def test_few_clusters_are_no_clear_evidence(clusters, code, tmp_path):
    labels, scores = draw(600)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, c=np.arange(600) % clusters)
    result = run("auc", path, "--cluster", "c", "--require", "auc > 0.6", "--unsure", "fail")
    assert (result.exit_code, "only 29 clusters" in words(result.stdout)) == (code, bool(code))


@pytest.mark.parametrize("command", ["report", "recalibrate"])
@pytest.mark.parametrize(
    ("given", "named"),
    [
        (["--follow-up", "days", "--scale", "cox", "--baseline-survival", 0.5], "needs --horizon"),
        (["--horizon", 5], "needs --follow-up"),
        (["--competing", 2], "needs --follow-up"),
        (["--follow-up", "days", "--horizon", 0], "above 0"),
    ],
)
def test_half_a_design_is_wrong_usage(command, given, named):
    result = run(command, GBSG[0], *given)
    assert (result.exit_code, named in result.stderr) == (2, True)


def test_a_horizon_past_all_follow_up_and_a_single_cluster_are_refused():
    assert "2659" in refusal("auc", *GBSG[:-1], 3000)["message"]
    text = "label,score,c\n0,.1,x\n1,.9,x\n"
    assert refusal("auc", "-", "--cluster", "c", stdin=text)["code"] == "single_cluster"


def test_unpaired_errors_add_on_welchs_degrees_of_freedom(tmp_path):
    sides = []
    for seed in range(2):
        (labels, scores), clusters = draw(200, seed), np.arange(200) % 8
        write_csv(tmp_path / f"{seed}.csv", label=labels, score=scores, c=clusters)
        errors = (labels - scores) ** 2
        squares = np.bincount(clusters, (errors - errors.mean()) / 200) ** 2
        df = min(7, squares.sum() ** 2 / (squares**2).sum())
        sides.append((errors.mean(), 8 / 7 * squares.sum(), df))
    means, variances, dfs = np.array(sides).T
    t = (means[1] - means[0]) / variances.sum() ** 0.5
    expected = 2 * stats.t.sf(abs(t), variances.sum() ** 2 / (variances**2 / dfs).sum())
    found = metrics("compare", tmp_path, "--unpaired", "--cluster", "c", index=1)
    assert found["brier_diff_p"] == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [2, 5, 15])
def test_a_shortcut_to_an_error_agrees_with_the_influence(decimals):
    labels, scores = draw(300_000)
    rows = BinaryCases(
        model="", source="", labels=labels == 1, scores=scores.round(decimals), scale="probability"
    )
    statistics = measure(design_of(rows), job_for(COMMANDS["report"], {})).statistics
    for name in ("auc", "average_precision", "brier", "brier_skill", "log_loss"):
        short, long = (
            design_of(rows).estimate(one).se
            for one in (
                statistics[name],
                replace(statistics[name], classical=Classical(None, name == "auc")),
            )
        )
        assert short == pytest.approx(long, rel=1e-10), name


@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_a_lone_event_gets_about_the_interval_of_independent_rows(design):
    labels, given = np.arange(68) == 0, {"weight": np.ones(68), "cluster": np.arange(68)}
    (row,) = calibcli.evaluate(labels, [0.05] * 68, **{design: given[design]}).tables["reliability"]
    expected = stats.binomtest(1, 68).proportion_ci(method="wilson")
    assert (row["event_rate_ci_low"], row["event_rate_ci_high"]) == pytest.approx(
        expected, rel=0.05
    )


def test_a_bin_without_a_downsampled_negative_allows_for_what_one_weighs():
    labels, scores = np.r_[np.arange(400) % 2, [1] * 30], np.r_[[0.05] * 400, [0.75] * 30]
    result = calibcli.evaluate(labels, scores, weight=np.where(labels, 1, 20))
    # 30 events beside negatives of weight 20 are worth 1.5 rows.
    low = result.tables["reliability"][-1]["event_rate_ci_low"]
    assert low == pytest.approx(1.5 / (1.5 + stats.t.ppf(0.975, 429) ** 2))
    assert "local_misfit" not in [finding.code for finding in result.findings]


@pytest.mark.parametrize("paired", [False, True])
def test_the_bootstrap_ignores_the_order_of_clusters_that_tie(paired):
    # Every cluster has one event and one non-event, whose ranks add up to the same.
    ranks = np.arange(60) if paired else np.column_stack([np.arange(30), np.arange(59, 29, -1)])
    given = {"labels": np.arange(60) % 2, "cluster": np.arange(60) // 2}
    scores = {"a": np.full(60, 0.5) if paired else (ranks.ravel() + 1) / 61, "b": draw(60)[1]}

    def bounds(order):
        models = {name: values[order] for name, values in scores.items()}
        labels, clusters = (values[order] for values in given.values())
        found = calibcli.compare(labels, models, cluster=clusters, bootstrap=50)
        return found["b"].average_precision_diff_ci_low, found["a"].average_precision_ci_low

    assert bounds(np.arange(60)) == pytest.approx(bounds(np.arange(60)[::-1]))


def test_the_bootstrap_estimates_censoring_again():
    # With weights held fixed, a resample's total mass would vary; Kaplan-Meier keeps it at n.
    data = study(200)["censored"]
    rows = BinaryCases(
        model="",
        source="",
        labels=data["labels"] == 1,
        scores=draw(200)[1],
        scale="probability",
        sampling=Sampling(follow_up=data["follow_up"].astype(float)),
        question=Question(horizon=6),
    )
    resample = design_of(rows).resampler()
    totals = [resample(np.random.default_rng(seed))[0].total for seed in range(5)]
    assert totals == pytest.approx([200] * 5)


@pytest.mark.parametrize("factor", [0.1, 0.3, 0.7, 1.1, 1e6])
def test_partial_auc_has_one_error_however_the_weights_are_scaled(factor):
    labels, scores = draw(60, seed=1)
    limit = int(0.3 * (labels == 0).sum()) / (labels == 0).sum()
    errors = [
        calibcli.evaluate(labels, scores, weight=np.full(60, k), max_fpr=share).pauc_raw_se
        for share in (limit, limit + 1 / (labels == 0).sum(), limit - 1 / (labels == 0).sum())
        for k in (1.0, factor)
    ]
    assert errors[::2] == pytest.approx(errors[1::2], rel=1e-9)


def test_a_difference_of_rates_stays_within_one():
    models = {"a": [0.1, 0.1, 0.9, 0.1, 0.1], "b": [0.9, 0.9, 0.9, 0.1, 0.1]}
    found = calibcli.compare([1, 1, 1, 0, 0], models, threshold=0.5)["b"]
    assert found.sensitivity_diff + 1.96 * found.sensitivity_diff_se > 1.2
    assert found.sensitivity_diff_ci_high == 1


def test_each_model_may_have_its_own_horizon():
    both = [GBSG[0], "--score", "old", "--score", "score", "--follow-up", "days"]
    horizons = ["--horizon", 700, "--horizon", 1825]
    results = run_json("auc", *both, *horizons)["results"]
    alone = [
        metrics("auc", *both, "--horizon", time, index=k) for k, time in enumerate((700, 1825))
    ]
    assert [(one["horizon"], one["metrics"]) for one in results] == [
        *zip((700, 1825), alone, strict=True)
    ]
    table = run("auc", *both, *horizons, "--format", "csv").stdout
    assert list(csv.DictReader(table.splitlines()))[-1]["horizon"] == "1825.0"
    assert run("compare", *both, *horizons).exit_code == 2
    spare = run("auc", *both, *horizons, "--horizon", 900, "--get", "n")
    assert "only the last, 900, is used" in spare.stderr


@pytest.mark.parametrize("columns", [[], ["count"], ["weight"], ["weight", "cluster", "count"]])
def test_a_design_takes_the_influence_of_each_row(columns):
    data = study(200)
    sampling, labels = Sampling(**{name: data[name] for name in columns}), data["labels"] == 1
    designs, briers = [], []
    for scores in data["models"].values():
        given = {"labels": labels, "scores": scores, "scale": "probability", "sampling": sampling}
        designs.append(design_of(BinaryCases(model="", source="", **given)))
        errors, mass = (labels - scores) ** 2, designs[-1].mass
        mean = np.average(errors, weights=mass)
        briers.append(Statistic(mean, ByRow((errors - mean) / mass.sum())))
    expected = everything(data["labels"], data["models"], **{name: data[name] for name in columns})
    assert designs[1].estimate(briers[1]).se == pytest.approx(expected["brier_se"])
    paired = designs[1].paired_spread(briers[1], designs[0], briers[0])
    assert paired.se == pytest.approx(expected["brier_diff_se"])


@pytest.mark.parametrize("df", [1999, 2000, 2500.5, 1e5, 1e9])
@pytest.mark.parametrize("alpha", [0.9, 0.05, 1e-6, 1e-12])
def test_students_quantile(alpha, df):
    assert quantile(alpha, df) == pytest.approx(stats.t.isf(alpha / 2, df), rel=1e-13, abs=0)
