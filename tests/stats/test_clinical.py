"""C-indices, strata, imputations, survival scales, reclassification and planned sizes."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import calibcli
from tests.helpers import ROOT, SAMPLES, draw, metrics, refusal, run, run_json, write_csv

STUDIES = ROOT / "tests/data/studies"
PIMA = STUDIES / "pima_imputed.csv"
IMPUTED = ["--imputation", ".imp"]


def by_every_pair(labels, times, scores, weights, horizon, *, uno):
    times = np.where(labels == 2, np.inf, times)
    is_event = (labels == 1) & (times <= horizon)
    outlives = (times[None] > times[:, None]) | ((times[None] == times[:, None]) & (labels != 1))
    uncensored = np.ones(len(times))
    for time in np.unique(times[labels == 0]) if uno else ():
        lost = (times == time) & (labels == 0)
        uncensored[times > time] *= 1 - weights @ lost / (weights @ (lost | (times > time)))
    pairs = np.outer(is_event * weights / uncensored**2, weights) * outlives
    return (pairs * (1 + np.sign(scores[:, None] - scores[None])) / 2).sum() / pairs.sum()


@pytest.mark.parametrize("name", ["harrell_c", "uno_c"])
@pytest.mark.parametrize("seed", range(4))
def test_a_c_index_and_its_error_by_every_pair(name, seed):
    rng, causes = np.random.default_rng(seed), 3 if name == "harrell_c" and seed % 2 else 2
    labels, times = rng.integers(causes, size=50), rng.integers(1, 12, 50).astype(float)
    scores, weights = rng.random(50).round(1 if seed < 2 else 9), rng.uniform(0.5, 3, 50)
    more = {"competing": 2} if causes == 3 else {}
    found = calibcli.evaluate(labels, scores, follow_up=times, horizon=8, weight=weights, **more)

    def c(weights):
        return by_every_pair(labels, times, scores, weights, 8, uno=name == "uno_c")

    moves = [(c(weights * (1 + 1e-6 * row)) - c(weights)) / 1e-6 for row in np.eye(50)]
    assert found[name] == pytest.approx(c(weights))
    assert found[f"{name}_se"] == pytest.approx(np.sqrt(50 / 49 * np.square(moves).sum()), rel=1e-4)
    assert (found.uno_c is None) == (causes == 3)


def stratified_error(moves, strata, units):
    totals = pd.Series(moves).groupby([strata, units]).sum().groupby(level=0)
    return np.sqrt(sum(len(u) * u.var() if len(u) > 1 else u.iloc[0] ** 2 for _, u in totals))


@pytest.mark.parametrize("clustered", [False, True])
def test_strata_by_their_formula_also_in_a_group(clustered):
    (labels, scores), rng = draw(120), np.random.default_rng(2)
    strata, inside = np.append(np.arange(119) % 4, 9), rng.random(120) < 0.3
    units = rng.integers(12, size=120) if clustered else np.arange(120)
    found = calibcli.evaluate(
        labels, scores, stratum=strata, cluster=units if clustered else None, by=inside
    )
    errors = (labels - scores) ** 2
    for result, chosen in ((found, inside | True), (found.groups["group", "true"], inside)):
        moves = chosen * (errors - errors[chosen].mean()) / chosen.sum()
        assert result.brier_se == pytest.approx(stratified_error(moves, strata, units))
    assert "lone_unit_in_stratum" in {note.code for note in found.notes}


def test_a_count_stands_for_rows_within_strata():
    (labels, scores), counts, strata = draw(60), np.arange(60) % 3 + 1, np.arange(60) % 4
    rows = np.arange(60).repeat(counts)
    counted = calibcli.evaluate(labels, scores, count=counts, stratum=strata)
    spelt = calibcli.evaluate(labels[rows], scores[rows], stratum=strata[rows])
    assert (counted.auc_se, counted.auc_ci_low) == pytest.approx((spelt.auc_se, spelt.auc_ci_low))


def test_imputed_models_are_compared_set_by_set(tmp_path):
    rows = pd.read_csv(PIMA).rename(columns={".id": "id"})
    rows.assign(score=rows["score"] ** 2)[::-1].to_csv(tmp_path / "new.csv", index=False)
    rows.to_csv(tmp_path / "old.csv", index=False)
    args = "compare", tmp_path / "old.csv", tmp_path / "new.csv"
    each = pd.DataFrame(metrics(*args, "--where", f".imp={n}", index=1) for n in range(1, 6))
    pooled = metrics(*args, *IMPUTED, index=1)
    total = (each["brier_diff_se"] ** 2).mean() + 1.2 * each["brier_diff"].var()
    assert (pooled["brier_diff"], pooled["brier_diff_se"]) == pytest.approx(
        (each["brier_diff"].mean(), total**0.5)
    )
    assert pooled["oe_ratio"] == pytest.approx(np.exp(np.log(each["oe_ratio"]).mean()))
    assert pooled["ece"] == pytest.approx(each["ece"].mean())
    assert (pooled["hl_c_p"], pooled["spiegelhalter_p"], pooled["n"]) == (None, None, 318)


def test_imputations_in_few_clusters_have_barnard_and_rubins_freedom(tmp_path):
    rows = pd.read_csv(PIMA)
    rows.assign(site=rows[".id"] % 12).to_csv(tmp_path / "a.csv", index=False)
    args = "report", tmp_path / "a.csv", "--cluster", "site"
    sets = [run_json(*args, "--where", f".imp={n}")["results"][0] for n in range(1, 6)]
    each = pd.DataFrame(one["metrics"] for one in sets)
    complete = np.mean([one["degrees_of_freedom"]["oe_ratio"] for one in sets])
    between = 1.2 * np.log(each["oe_ratio"]).var()
    total = ((each["oe_ratio_se"] / each["oe_ratio"]) ** 2).mean() + between
    observed = (complete + 1) / (complete + 3) * complete * (1 - between / total)
    df = 1 / ((between / total) ** 2 / 4 + 1 / observed)
    pooled = metrics(*args, *IMPUTED)
    reach = np.log(pooled["oe_ratio_ci_high"] / pooled["oe_ratio"])
    assert reach == pytest.approx(stats.t.ppf(0.975, df) * total**0.5)


def test_imputations_in_every_output(tmp_path):
    outputs = [word for end in ("html", "md", "csv") for word in ("-o", tmp_path / f"a.{end}")]
    more = "--by", "score:0.3", "--threshold", "0.3", "--threshold", "top=10%", "--meta"
    run(
        "report",
        PIMA,
        *IMPUTED,
        *more,
        *outputs,
        "--plot",
        tmp_path / "a.svg",
        "--require",
        "auc > 0.5",
    )
    assert "pooled over the imputations" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "repeated_ids" not in str(run_json("auc", PIMA, *IMPUTED))


def test_unsound_imputations():
    assert "one data set" in refusal("auc", PIMA, *IMPUTED, "--where", ".imp=1")["message"]
    assert "same cases" in refusal("auc", PIMA, *IMPUTED, "--where", "score>0.1")["message"]
    for args in (
        ["hl"],
        ["scan", "--by", "label"],
        ["recalibrate"],
        ["auc", "--bootstrap", "9"],
        ["auc", "--curve"],
    ):
        assert run(*args, PIMA, *IMPUTED).exit_code == 2


def test_each_cox_model_has_its_own_baseline(tmp_path):
    labels, risks = draw(80)
    predictors = {f"lp{k}": np.log(np.log1p(-risks) / np.log(k / 10)) for k in (7, 9)}
    path = write_csv(tmp_path / "a.csv", label=labels, **predictors)
    args = "compare", path, "--score", "lp7", "--score", "lp9", "--scale", "cox"
    found = metrics(*args, "--baseline-survival", 0.7, "--baseline-survival", 0.9, index=1)
    assert (found["brier"], found["brier_diff"]) == pytest.approx(
        (np.mean((labels - risks) ** 2), 0)
    )
    assert (metrics(*args)["brier"], metrics(*args)["auc"]) == (None, found["auc"])
    assert run("auc", path, "--baseline-survival", 0.7).exit_code == 2
    fit = "recalibrate", path, "--score", "lp7", "--scale", "cox", "--baseline-survival"
    assert "recalibrated_lp7" in run(*fit, 0.7, "--save", tmp_path / "m.json").stdout
    assert run(*fit, 0.9, "--map", tmp_path / "m.json").exit_code == 3


def test_dropout_that_matters_replaces_the_verdict_and_its_advice_works(tmp_path):
    rng = np.random.default_rng(0)
    risks = expit(rng.normal(-0.5, 1.5, 4000))
    ends, lost = rng.exponential(-1 / np.log1p(-risks)), rng.exponential(0.35 / risks)
    path = write_csv(
        tmp_path / "a.csv",
        id=range(4000),
        label=1 * (ends < lost),
        risk=risks,
        t=np.minimum(ends, lost),
    )
    args = "report", path, "--score", "risk", "--follow-up", "t", "--horizon", 1
    first, *others = run_json(*args)["results"][0]["findings"]
    assert (first["code"], first["problem"]) == ("censoring_depends_on_risk", True)
    assert [one["code"] for one in others] == ["beats_chance"]
    advice = first["message"].rstrip(".").split()[-2:]
    assert metrics(*args)["oe_ratio"] < 0.9 < 0.95 < metrics(*args, *advice)["oe_ratio"] < 1.05
    assert f"to about {metrics(*args, *advice)['oe_ratio']:.2f};" in first["message"]
    pd.read_csv(path).assign(new_risk=risks).to_csv(path, index=False)
    for names in ([], ["--name", "A", "--name", "B"]):
        results = run_json(*args, "--score", "new_risk", *names)["results"]
        assert [one["findings"][0]["message"].split()[-1] for one in results] == [
            "risk:q5.",
            "new_risk:q5.",
        ]
    pd.read_csv(path).assign(risk=risks / 5).to_csv(tmp_path / "low.csv", index=False)
    second = metrics("report", tmp_path / "low.csv", *args[1:], *advice, index=1)
    assert second["oe_ratio"] == metrics(*args, *advice)["oe_ratio"]
    assert run(*args, tmp_path / "low.csv", *advice, "--by", advice[1]).exit_code == 2
    pd.read_csv(path).assign(risk=risks[::-1]).to_csv(tmp_path / "b.csv", index=False)
    assert metrics("compare", *args[1:], tmp_path / "b.csv", *advice)["oe_ratio"] > 0.95


def test_reclassification():
    old, new = (
        pd.read_csv(SAMPLES / name).sort_values("id") for name in ("svm.csv", "logistic.csv")
    )
    args = (
        "compare",
        SAMPLES / "svm.csv",
        SAMPLES / "logistic.csv",
        "--threshold",
        0.6,
        "--threshold",
        0.2,
    )
    names = ["<0.2", "0.2 to <0.6", ">=0.6"]
    bands = [np.take(names, np.digitize(one["score"], [0.2, 0.6])) for one in (old, new)]
    for row in (table := run_json(*args)["results"][1]["tables"]["reclassification"]):
        labels = old["label"][
            (bands[0] == row["baseline_band"]) & (bands[1] == row["candidate_band"])
        ]
        assert (row["events"], row["non_events"]) == (labels.sum(), (1 - labels).sum())
    assert (len(table), "Risk bands under svm" in run(*args).stdout) == (9, True)


def test_a_pilot_of_few_clusters_needs_more_than_itself_for_a_narrower_interval(tmp_path):
    labels, scores = draw(400)
    path = write_csv(tmp_path / "pilot.csv", label=labels, score=scores, site=np.arange(400) % 5)
    pilot = metrics("report", path, "--cluster", "site")
    narrower = 0.9 * (pilot["auc_ci_high"] - pilot["auc_ci_low"])
    widths = [f"--width={one}" for one in (f"auc={narrower}", "oe_ratio=9", "cal_slope=9")]
    (result,) = run_json("plan", path, "--cluster", "site", *widths)["results"]
    needed = result["metrics"]["n_needed"]
    assert 400 < needed < 400 / 0.9**2
    assert f"{needed} rows in {-(-needed // 80)} clusters" in result["findings"][0]["message"]
    assert "in only 5 clusters" in result["notes"][-1]["message"]


def test_a_rate_near_1_is_planned_by_wilsons_interval(tmp_path):
    labels = np.arange(1000) % 2
    scores = np.where(np.arange(1000) < 6, 0.01, draw(1000)[1] / 2 + 0.1 + 0.3 * labels)
    path = write_csv(tmp_path / "a.csv", id=range(1000), label=labels, score=scores)
    planned = metrics("plan", path, "--threshold", 0.05, "--width", "sensitivity=0.02")
    events, z, rate = planned["n_for_sensitivity"] / 2, stats.norm.ppf(0.975), 497 / 500
    width = 2 * z * np.sqrt(rate * (1 - rate) * events + z * z / 4) / (events + z * z)
    assert width == pytest.approx(0.02, rel=0.002)


def test_one_baseline_survival_cannot_serve_two_horizons():
    args = "report", SAMPLES / "gbsg.csv", "--score", "score", "--score", "without_pgr"
    args += "--follow-up", "days", "--horizon", 365, "--horizon", 1825, "--scale", "cox"
    assert run(*args, "--baseline-survival", 0.7).exit_code == 2
    assert run(*args, "--baseline-survival", 0.9, "--baseline-survival", 0.7).exit_code == 0


def test_a_pilot_scales_its_errors(tmp_path):
    design = SAMPLES / "gbsg.csv", "--follow-up", "days", "--horizon", 1825
    (pilot,) = run_json("report", *design)["results"]
    se, df = pilot["metrics"]["harrell_c_se"], pilot["degrees_of_freedom"]["harrell_c"]
    args = "plan", *design, "--width", "harrell_c=0.02"
    own, needed = map(
        int, run(*args, "--get", "n_for_harrell_c", "--get", "n_needed").stdout.split()
    )
    times = np.array([own, own - 1]) / 686
    enough, one_fewer = 2 * stats.t.ppf(0.975, df * times) * se / np.sqrt(times)
    assert (enough <= 0.02 < one_fewer, needed) == (True, own)
    outputs = [
        word for end in ("html", "md", "csv", "json") for word in ("-o", tmp_path / f"a.{end}")
    ]
    assert "Harrell's C drives" in " ".join(run(*args, *outputs).stdout.split())
    assert json.loads((tmp_path / "a.json").read_text())["settings"]["widths"] == ["harrell_c=0.02"]
    assert run(*args, "--require", "n_needed < 686").exit_code == 1


@pytest.mark.parametrize(
    "options",
    ["", "--auc 0.7", "--prevalence 1.2 --auc 0.7", "--prevalence .2 --auc 0.4", "a.csv --auc 0.7",
     "--prevalence .2 --auc 0.7 --width brier=0.1", "--prevalence .2 --auc 0.7 --cluster c",
     "a.csv --width ece=0.1", "a.csv --width nothing=0.1", "a.csv --width auc", "a.csv --by site"],
)  # fmt: skip
def test_unsound_plans(options):
    assert run("plan", *options.split()).exit_code == 2
