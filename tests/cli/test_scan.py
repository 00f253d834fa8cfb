"""`scan` on real flights, in which Newark's scores are shuffled from 5 June."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import calibcli
from tests.helpers import SAMPLES, draw, refusal, run, run_json, words, write_csv

FLIGHTS = SAMPLES / "flights.csv"
BY = ["--by", "date:day", "--by", "origin", "--by", "carrier", "--by", "distance:q4"]
GATE = ["--require", "segments_found < 1"]
FAULT = "origin = EWR, from 2013-06-05"


@pytest.fixture
def flights():
    return pd.read_csv(FLIGHTS)


def broken(flights):
    return (flights["origin"] == "EWR") & (flights["date"] >= "2013-06-05")


def saved(frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_the_first_line_names_the_fault():
    assert run("scan", FLIGHTS, *BY).stdout.startswith(f"Risks are further off for {FAULT} than")


def test_a_segment_is_a_result_with_the_metrics_of_its_rows(flights):
    overall, first, *others = run_json("scan", FLIGHTS, *BY)["results"]
    assert (overall["by"], overall["metrics"]["segments_found"]) == (None, 1 + len(others))
    assert (first["by"], first["group"]) == ("segment", FAULT)
    assert first["segment"] == [
        {"column": "origin", "op": "=", "value": "EWR"},
        {"column": "date:day", "op": ">=", "value": "2013-06-05"},
    ]
    rows = flights[broken(flights)]
    assert first["metrics"]["n"] == len(rows)
    assert first["metrics"]["auc"] == pytest.approx(roc_auc_score(rows["label"], rows["score"]))
    assert overall["findings"][0]["message"] == first["findings"][0]["message"]


def test_a_later_segment_is_described_without_the_rows_of_an_earlier_one(flights):
    by = {"date:month": flights["date"], "origin": flights["origin"]}
    june, newark = flights["date"] >= "2013-06", flights["origin"] == "EWR"
    labels, scores = draw(len(flights))
    scores = expit(logit(scores) - 3 * june - newark)
    _, second = calibcli.scan(labels, scores, by=by).segments
    own, message = newark & ~june, second.findings[0].message
    assert second.n == newark.sum()
    assert f"in the {own.sum():,} of its {newark.sum():,} rows" in message
    assert f"{labels[own].mean():.0%} had the event, {scores[own].mean():.0%} were" in message
    assert "O:E" not in message
    assert "segments_overlap" in [note.code for note in second.notes]


def test_a_lake_is_pooled_and_fails_the_gate(flights, tmp_path):
    for origin, rows in flights.groupby("origin"):
        (folder := tmp_path / f"origin={origin}").mkdir()
        rows.drop(columns="origin").to_parquet(folder / "part.parquet", index=False)
    document = run_json("scan", tmp_path, "--pool", *BY, *GATE, code=1)
    assert document["results"][1]["group"] == FAULT
    assert [check["outcome"] for check in document["checks"]] == ["fail"]


def test_a_sound_model_passes_the_gate(flights, tmp_path):
    labels, scores = draw(len(flights))
    path = saved(flights.assign(label=labels, score=scores), tmp_path)
    (overall,) = run_json("scan", path, *BY, *GATE)["results"]
    assert "no_weak_segment" in [finding["code"] for finding in overall["findings"]]


def test_too_few_rows_to_search_do_not_pass_the_gate(flights, tmp_path):
    (overall,) = run_json("scan", saved(flights[:60], tmp_path), *BY, *GATE, code=1)["results"]
    assert overall["metrics"]["segments_found"] is None


@pytest.mark.parametrize(
    "design",
    ["--cluster date", "--weight weight", "--count count", "--follow-up days --horizon 5"],
)
def test_the_fault_comes_first_under_a_design(design, flights, tmp_path):
    rng, size = np.random.default_rng(0), len(flights)
    ends, lost = np.where(flights["label"], rng.uniform(0, 5, size), 6), rng.exponential(30, size)
    rows = flights.assign(
        label=flights["label"] * (ends <= lost) if "horizon" in design else flights["label"],
        days=np.minimum(ends, lost),
        weight=rng.uniform(0.5, 2, size),
        count=rng.integers(1, 3, size),
    )
    results = run_json("scan", saved(rows, tmp_path), *BY, *design.split())["results"]
    assert results[1]["group"] == FAULT


@pytest.mark.parametrize(
    ("low", "high", "name"),
    [
        (-0.5, 9, "x >= -0.5"),
        (2, 9, "x >= 2"),
        (-9, -0.5, "x < -0.5"),
        (-9, 2, "x < 2"),
    ],
)
def test_bands_are_named_by_their_edge(low, high, name):
    labels, scores = draw(4000)
    x = np.linspace(-3, 4, 4000)
    scores = np.where((x >= low) & (x < high), scores / 3, scores)
    found = calibcli.scan(labels, scores, by={"x:-0.5,2": x})
    assert found.findings[0].headline.endswith(f"for {name} than elsewhere")


def test_a_significant_but_slight_fault_is_called_slight():
    labels, scores = draw(100_000)
    site = np.arange(100_000) % 2
    found = calibcli.scan(labels, expit(logit(scores) - 0.15 * site), by={"site": site})
    finding = found.segments[0].findings[0]
    assert finding.headline == "Risks are slightly further off for site = 1 than elsewhere"
    assert (finding.problem, found.segments_found) == (False, 1)


@pytest.mark.parametrize(("column", "value"), [("date", "soon"), ("distance", "far")])
def test_a_value_that_is_no_date_or_number_is_refused_with_its_line(
    column, value, flights, tmp_path
):
    rows = flights.astype({column: str})
    rows.loc[40, column] = value
    error = refusal("scan", saved(rows, tmp_path), *BY)
    assert error["line"] == 42
    assert f'"{value}"' in error["message"]


@pytest.mark.parametrize(("columns", "advice"), [(0, "needs --by"), (13, "at most 12 --by")])
def test_the_number_of_columns_is_checked_before_any_file_is_read(columns, advice):
    result = run("scan", "absent.csv", *(f"--by=c{number}" for number in range(columns)))
    assert result.exit_code == 2
    assert advice in words(result.stderr)


def test_too_many_segments_are_refused_with_advice_that_works(tmp_path):
    labels, scores = draw(3000)
    row = np.arange(3000)
    path = write_csv(tmp_path / "x.csv", label=labels, score=scores, a=row % 2000, b=row % 1000)
    error = refusal("scan", path, "--by", "a", "--by", "b")
    assert error["code"] == "limit_exceeded"
    assert "2,003,000 segments" in error["message"]
    assert 'Leave out "a"' in error["message"]
    assert run("scan", path, "--by", "b").exit_code == 0


def test_python_finds_what_the_command_does(flights):
    by = {column: flights[column.partition(":")[0]] for column in BY[1::2]}
    found = calibcli.scan(flights["label"], flights["score"], by=by, require=GATE[1])
    overall, *segments = run_json("scan", FLIGHTS, *BY)["results"]
    assert not found.passed
    assert [one.message for one in found.findings] == [f["message"] for f in overall["findings"]]
    assert [one.segment_p for one in found.segments] == pytest.approx(
        [one["metrics"]["segment_p"] for one in segments], rel=1e-6, abs=0
    )


def test_a_fault_that_is_not_followed_to_the_horizon_does_not_pass(tmp_path):
    rng, site = np.random.default_rng(0), np.arange(6000) % 2
    risks = rng.uniform(0.1, 0.4, 6000)
    event = rng.exponential(-5 / np.log1p(-risks) / (1 + 3 * site))
    end = np.where(site, 4, 8)
    columns = {"label": event <= end, "score": risks, "t": np.minimum(event, end), "site": site}
    line = ["scan", write_csv(tmp_path / "p.csv", **columns), "--by", "site", "--follow-up", "t"]
    gated = run(*line, "--horizon", 5, "--require", "segments_found < 1")
    assert gated.exit_code == 1
    assert "Choose an earlier --horizon" in words(gated.stdout)


def test_the_p_value_of_a_segment_serves_no_rule():
    assert run("scan", "absent.csv", "--by", "site", "--get", "segment_p").exit_code == 2


def test_a_gross_fault_is_found_where_few_events_were_expected(tmp_path):
    rng = np.random.default_rng(0)
    site, risks = (
        rng.choice(list("ABCD"), 30_000, p=[0.4, 0.3, 0.26, 0.04]),
        rng.random(30_000) / 100,
    )
    labels = rng.random(30_000) < risks * np.where(site == "D", 13, 1)
    path = write_csv(tmp_path / "rare.csv", label=labels, score=risks, site=site)
    assert run("scan", path, "--by", "site").stdout.startswith("Risks are further off for site = D")


def test_healthy_weeks_before_a_loss_of_ranking_are_not_called_worse():
    (labels, scores), days = draw(8000), np.arange(8000) // 200
    scores = np.where(days >= 30, labels.mean(), expit(logit(scores) - 0.6))
    dates = np.datetime64("2024-01-01") + days
    first = calibcli.scan(labels, scores, by={"ts:day": dates}).findings[0].message
    assert first.startswith("The ranking is much weaker from 2024-01-31 than before it")
    assert "AUC is 0.5000 within each of its values" in first


def _with_jobs(size=6000, seed=0):
    """Age and sex predict the outcome. One job of five gets a near-constant score."""
    rng = np.random.default_rng(seed)
    by = {"job": rng.integers(5, size=size), "sex": rng.integers(2, size=size)}
    by["age:q4"] = rng.normal(size=size)
    risks = expit(by["sex"] - 0.5 + 0.7 * by["age:q4"] + rng.normal(0, 1.2, size))
    fallback = risks.mean() + rng.normal(0, 0.002, size)
    return rng.random(size) < risks, risks, np.where(by["job"] == 3, fallback, risks), by


@pytest.mark.parametrize("design", ["", "weight", "cluster", "count"])
def test_a_fallback_score_is_blamed_on_its_group_and_not_on_parts_of_it(design):
    labels, _, scores, by = _with_jobs()
    options = {design: 1 + np.arange(6000) % (1000 if design == "cluster" else 2)} if design else {}
    found = calibcli.scan(labels, scores, by=by, **options)
    assert [one.segment for one in found.segments] == [(("job", "=", "3"),)]
    assert "may just be harder" in found.findings[0].message
    if not design:
        own = calibcli.evaluate(labels, scores, by=by["job"]).groups
        aucs, weights = zip(
            *((g.auc, g.positives * g.negatives / g.n) for (_, v), g in own.items() if v != "3"),
            strict=True,
        )
        assert f"against {np.average(aucs, weights=weights):.4f}" in found.findings[0].message


@pytest.mark.parametrize(("broken", "sites"), [(3, 4), (7, 10), (9, 10)])
def test_most_groups_have_a_fallback_score(broken, sites):
    rng = np.random.default_rng(0)
    risks, site = expit(rng.normal(-1, 1.7, 12_000)), rng.integers(sites, size=12_000)
    scores = np.where(site < broken, risks.mean(), risks)
    found = calibcli.scan(rng.random(12_000) < risks, scores, by=site, require="segments_found < 1")
    assert not found.passed
    assert "no_weak_segment" not in [one.code for one in found.findings]


def test_an_amount_with_a_pile_at_zero_was_not_searched():
    rng = np.random.default_rng(0)
    risks, amount = expit(rng.normal(-1, 1.7, 5000)), rng.normal(1, 1, 5000).clip(0)
    labels, rule = rng.random(5000) < risks, "segments_found < 1"
    assert calibcli.scan(labels, risks, by={"amount:q5": amount}, require=rule).passed
    assert not calibcli.scan(labels, risks, by={"amount": amount}, require=rule).passed


def test_a_fallback_score_in_a_segment_of_two_columns():
    rng = np.random.default_rng(0)
    risks, (site, device) = expit(rng.normal(-1, 1.7, 12_000)), rng.integers(4, size=(2, 12_000))
    labels, is_in = (
        rng.random(12_000) < risks,
        (site == 1) & (device == 2) & (np.arange(12_000) % 20 > 0),
    )
    by, rule = {"site": site, "device": device}, "segments_found < 1"
    for fallen_back, passes in (is_in, False), (rng.permutation(is_in), True):
        scores = np.where(fallen_back, risks.mean(), risks)
        assert calibcli.scan(labels, scores, by=by, require=rule).passed is passes


def test_a_fallback_score_in_a_middle_band():
    rng = np.random.default_rng(0)
    risks, age = expit(rng.normal(-1, 1.7, 20_000)), rng.uniform(0, 100, 20_000)
    scores = np.where((age > 40) & (age < 50), risks.mean(), risks)
    found = calibcli.scan(rng.random(20_000) < risks, scores, by={"age:q10": age})
    assert "AUC is only 0.5" in found.findings[0].message


def test_a_column_that_predicts_the_outcome_makes_no_weak_ranking():
    rng = np.random.default_rng(0)
    band = rng.integers(8, size=40_000)
    risks = expit(0.6 * (band - 3.5) + rng.normal(0, 0.4, 40_000))
    assert calibcli.scan(rng.random(40_000) < risks, risks, by=band).segments_found == 0


def test_an_auc_that_is_a_little_lower_is_no_segment():
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=60_000)
    risks = expit(rng.normal(0, np.where(site == 0, 1.1, 1.5)))
    labels = rng.random(60_000) < risks
    groups = calibcli.evaluate(labels, risks, by=site).groups
    assert 0.04 < groups["group", "1"].auc - groups["group", "0"].auc < 0.1
    assert calibcli.scan(labels, risks, by=site).segments_found == 0


@pytest.mark.parametrize(
    ("by", "lost", "code"),
    [
        pytest.param("site", lambda site, day: site == 3, 1, id="a-site"),
        pytest.param("ts:day", lambda site, day: day == 7, 1, id="a-day-in-the-middle"),
        pytest.param("ts:day", lambda site, day: day >= 38, 0, id="late-labels"),
        pytest.param("ts:day", lambda site, day: day >= 26, 1, id="a-third-late"),
        pytest.param("site", lambda site, day: day == 7, 0, id="a-little-of-each"),
    ],
)
def test_a_group_that_was_left_out_cannot_pass_as_searched(by, lost, code, tmp_path):
    (labels, scores), day, site = draw(8000), np.arange(8000) // 200, np.arange(8000) % 10
    rows = pd.DataFrame({"label": np.where(lost(site, day), np.nan, labels), "score": scores})
    path = saved(rows.assign(site=site, ts=np.datetime64("2024-01-01") + day), tmp_path)
    (overall,) = run_json("scan", path, "--by", by, "--drop-missing", *GATE, code=code)["results"]
    assert ("groups_not_searched" in [note["code"] for note in overall["notes"]]) == bool(code)


def test_the_help_suggests_no_gate_that_a_slight_segment_would_trip():
    assert "segments_found" not in run("scan", "--help").stdout
