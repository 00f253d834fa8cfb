"""The monitor: its numbers, its alarms, and that the past stays."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import calibcli
from tests.helpers import SAMPLES, refusal, run, run_json, words

WATCH = ["--time", "ts:day", "--reference-until", "2024-01-30"]
FAULT = "2024-02-10"


def history(days=60, size=300, seed=0):
    rng, rows = np.random.default_rng(seed), days * size
    scores = expit(rng.normal(-1, 1.5, rows)).round(4).clip(1e-4, 0.9999)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "label": (rng.random(rows) < scores).astype(float),
            "score": scores,
            "ts": pd.date_range("2024-01-01", periods=days).repeat(size).astype(str),
            "site": rng.choice(list("abc"), rows),
            "w": rng.integers(1, 5, rows),
        }
    )


def watched(frame, *options):
    text = frame.to_csv(index=False)
    return run_json("monitor", "-", *WATCH, *options, stdin=text)["results"][0]


def signals(result):
    return {(one["signal"], one["group"]) for one in result["tables"]["alarms"]}


def with_lost_ranking(frame, until="2025"):
    broken = (frame["site"] == "b") & (frame["ts"] >= FAULT) & (frame["ts"] < until)
    frame.loc[broken, "score"] = frame.loc[broken, "score"].to_numpy()[::-1]
    return frame


def test_the_values_of_a_period():
    frame = history()
    row = watched(frame, "--threshold", "0.3")["tables"]["periods"][40]
    day, usual = frame[frame["ts"] == FAULT], frame[frame["ts"] <= "2024-01-30"]

    def line(rows):
        model = LogisticRegression(C=1e12, tol=1e-10)
        return model.fit(logit(rows[["score"]]), rows["label"])

    risks = line(usual).predict_proba(logit(day[["score"]]))[:, 1]
    edges = [-1, *usual["score"].quantile(np.arange(1, 10) / 10), 2]
    now, then = (
        pd.cut(one["score"], edges).value_counts(normalize=True, sort=False) for one in (day, usual)
    )
    expected = {
        "n": 300,
        "mean_score": day["score"].mean(),
        "auc": roc_auc_score(day["label"], day["score"]),
        "oe_ratio": day["label"].sum() / day["score"].sum(),
        "cal_slope": line(day).coef_[0, 0],
        "flagged": (day["score"] >= 0.3).mean(),
        "psi": ((now - then) * np.log(now / then)).sum(),
        "expected_auc": roc_auc_score(
            [1] * 300 + [0] * 300, [*day["score"]] * 2, sample_weight=[*risks, *(1 - risks)]
        ),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_all_is_well_in_one_line_even_if_miscalibrated():
    text = history().assign(score=lambda f: f["score"] / 3).to_csv(index=False)
    assert words(run("monitor", "-", *WATCH, stdin=text).stdout.partition("\n\n")[0]) == (
        "No alarm at 2024-02-29: watched every signal; labels settled to 2024-02-29; the "
        "reference is 2024-01-01 to 2024-01-30."
    )


@pytest.mark.parametrize(
    "design", [[], ["--weight", "w"], ["--count", "w"], ["--cluster", "ts"], ["--cluster", "id"]]
)
def test_a_lost_ranking_is_its_groups(design):
    result = watched(with_lost_ranking(history()), "--by", "site", *design)
    assert ("ranking", "b") in signals(result)
    assert {group for _, group in signals(result)} <= {"b", None}
    assert f"Ranking fell for site=b since {FAULT}" in result["findings"][1]["message"]


def test_a_brief_fault_clears_and_passes_the_gate():
    text = with_lost_ranking(history(80), "2024-02-15").to_csv(index=False)
    args = "monitor", "-", *WATCH, "--by", "site", "--require", "alarms < 1"
    (result,) = run_json(*args, "--where", "ts <= 2024-03-20", stdin=text)["results"]
    assert ("ranking", "b") in signals(result)
    assert all(one["cleared"] for one in result["tables"]["alarms"])
    assert run(*args, "--where", "ts < 2024-02-16", stdin=text).exit_code == 1


@pytest.mark.parametrize(
    ("change", "signal", "said"),
    [
        (lambda late: late.assign(score=expit(logit(late["score"]) + 1.4)), "scores", "rose"),
        (lambda late: late.assign(score=late["score"] * 100), "scores", "rose"),
        (lambda late: late.assign(score=0.27), "scores", "narrowed"),
        (lambda late: late[::5], "volume", "rows per period 60 "),
        (lambda late: late[-900::300], "volume", "rows per period 0 "),
        (lambda late: late.loc[late.index.repeat(3)], "volume", "rows per period 900 "),
    ],
)
def test_faults_that_need_no_labels(change, signal, said):
    frame = history().drop(columns="label")
    result = watched(pd.concat([frame[frame["ts"] < FAULT], change(frame[frame["ts"] >= FAULT])]))
    assert signals(result) == {(signal, None)}
    assert said in " ".join(one["message"] for one in result["findings"][1:])
    assert "watched only scores and volume" in result["findings"][0]["message"]


@pytest.mark.parametrize("change", [np.round, lambda scores: expit(10 * logit(scores))])
def test_scores_that_go_to_both_ends_alike(change):
    frame = history().drop(columns="label")
    scores = expit(np.random.default_rng(0).normal(0, 1.5, len(frame)))
    result = watched(frame.assign(score=np.where(frame["ts"] < FAULT, scores, change(scores))))
    assert signals(result) == {("scores", None)}
    assert "Scores spread out" in str(result["findings"])


def test_more_events_raise_the_level():
    frame = history()
    frame.loc[(frame["ts"] >= FAULT) & (frame["id"] % 4 == 0), "label"] = 1
    assert "Events rose" in str(watched(frame)["findings"])


@pytest.mark.parametrize("seed", range(4))
def test_the_past_stays(seed):
    rng, frame = np.random.default_rng(seed), with_lost_ranking(history(seed=seed), "2024-02-15")
    frame.loc[(frame["ts"] > "2024-02-20") & (frame["id"] % 2 == 0), "site"] = "new"
    frame.loc[frame["ts"].isin(rng.choice(frame["ts"], 5)) & (frame["id"] % 3 == 0), "label"] = None
    options = ["--by", "site", *(["--weight", "w"] if seed % 2 else [])]
    whole = watched(frame, *options)["tables"]
    for last in rng.choice(frame["ts"][frame["ts"] > "2024-02-08"], 3):
        cut = watched(frame[frame["ts"] <= last], *options)["tables"]
        assert cut["periods"] == [row for row in whole["periods"] if row["period"] <= last]
        assert cut["alarms"] == [
            one | {"cleared": one["cleared"] if (one["cleared"] or "9") <= last else None}
            for one in whole["alarms"]
            if one["raised"] <= last
        ]


def test_late_labels_are_not_judged(tmp_path):
    frame = history()
    # Events are known first, which would look like a fault.
    is_late = (frame["ts"] >= "2024-02-20") & (frame["label"] == 0)
    frame[~is_late][["id", "label"]][::-1].to_csv(tmp_path / "labels.csv", index=False)
    joined = watched(frame.drop(columns="label"), "--labels-file", tmp_path / "labels.csv")
    frame.loc[is_late, "label"] = None
    for result in (joined, watched(frame), watched(frame, "--label-delay", 10)):
        assert signals(result) == set()
        assert "settled to 2024-02-19" in result["findings"][0]["message"]
        assert result["tables"]["periods"] == joined["tables"]["periods"]
    assert (joined["metrics"]["unsettled_periods"], "labels_overdue" in str(joined["notes"])) == (
        10,
        True,
    )
    assert ("level", None) in signals(watched(frame, "--label-delay", 0))


def test_counts_and_daily_files_equal_the_rows(tmp_path):
    frame = with_lost_ranking(history()).assign(score=lambda f: f["score"].round(2))
    for day, rows in frame.groupby("ts"):
        rows.value_counts(["ts", "label", "score"]).to_csv(tmp_path / f"{day}.csv")
    (counted,) = run_json("monitor", tmp_path, *WATCH, "--count", "count")["results"]
    tables = watched(frame)["tables"]
    assert counted["tables"]["alarms"] == tables["alarms"] != []
    assert counted["tables"]["periods"] == list(map(pytest.approx, tables["periods"]))


def test_what_could_not_be_watched_is_said():
    frame = history()
    frame.loc[frame["ts"] >= "2024-02-27", "site"] = frame["site"].replace("c", "d")
    assert "site=d" in str(watched(frame, "--by", "site")["notes"])
    text = frame[frame["ts"] <= "2024-01-30"].to_csv(index=False)
    result = run("monitor", "-", *WATCH, "--require", "alarms < 1", stdin=text)
    assert (result.exit_code, "no period follows the reference" in words(result.stdout)) == (
        1,
        True,
    )
    args = "monitor", "-", "--time", "ts:day", "--reference-until"
    assert refusal(*args, "2024-01-09", stdin=text)["code"] == "short_reference"
    assert run(*args, "yesterday", stdin=text).exit_code == 2


@pytest.mark.parametrize(("last", "alarms"), [("2024-02-01", None), ("2024-02-02", 0)])
def test_no_gate_passes_before_an_alarm_is_possible(last, alarms):
    frame = history()
    assert watched(frame[frame["ts"] <= last])["metrics"]["alarms"] == alarms
    frame.loc[frame["ts"] > last, "label"] = np.nan
    said = watched(frame[frame["ts"] <= "2024-02-05"])["findings"][0]["message"]
    assert ("every signal" in said) == (alarms == 0)


@pytest.mark.parametrize(
    "options",
    [
        ["--time", "ts"],
        ["--time", "ts:day"],
        [*WATCH, "--by", "w:q4"],
        [*WATCH, "--classes", "*"],
        [],
    ],
)
def test_unsound_options(options):
    assert run("monitor", "-", *options, stdin="").exit_code == 2


def test_a_quiet_weekend_does_not_hide_a_fall_in_volume():
    frame = history()
    frame = frame[pd.to_datetime(frame["ts"]).dt.day_of_week < 5]
    assert signals(watched(frame)) == set()
    fallen = frame[(frame["ts"] < FAULT) | (frame["id"] % 3 == 0)]
    (alarm,) = watched(fallen)["tables"]["alarms"]
    assert (alarm["signal"], alarm["began"], alarm["raised"]) == (
        "volume",
        "2024-02-12",
        "2024-02-14",
    )


@pytest.mark.parametrize("delay", [[], ["--label-delay", "2"]])
def test_labels_that_dry_up_in_one_small_group_are_counted(delay):
    frame = history().assign(site=lambda rows: np.where(rows["id"] % 30, "a", "b"))
    frame.loc[(frame["site"] == "b") & (frame["ts"] >= FAULT), "label"] = np.nan
    result = watched(frame, "--by", "site", *delay)
    assert result["metrics"]["unsettled_periods"] == 20
    assert result["findings"][0]["message"].count("but lacking of late for site=b;")
    assert "labels_overdue" in [note["code"] for note in result["notes"]]


@pytest.mark.parametrize(("days", "is_overdue"), [(9, False), (10, True)])
def test_labels_are_overdue_seven_periods_after_their_delay(days, is_overdue):
    frame = history()
    frame.loc[frame.index[-300 * days :], "label"] = np.nan
    notes = watched(frame, "--label-delay", 2)["notes"]
    assert ("labels_overdue" in [note["code"] for note in notes]) == is_overdue


def test_a_target_that_needs_labels_is_met_in_the_reference():
    frame = history()
    usual = frame[frame["ts"] <= "2024-01-30"]
    events = usual.loc[usual["label"] == 1, "score"]
    cut = np.sort(events)[-int(np.ceil(0.8 * len(events)))]
    row = watched(frame, "--threshold", "sensitivity=0.8")["tables"]["periods"][40]
    assert row["flagged"] == pytest.approx((frame[frame["ts"] == FAULT]["score"] >= cut).mean())


def test_copies_within_a_cluster_are_no_further_evidence():
    frame = history(size=200)
    is_later = frame["ts"] > "2024-01-30"
    frame.loc[is_later, "score"] /= 3
    frame = frame[~is_later | (frame["id"] % 4 == 0)]
    copies = frame.loc[frame.index.repeat(10)]

    def level_raised(*args):
        return next(
            a["raised"] for a in watched(*args)["tables"]["alarms"] if a["signal"] == "level"
        )

    assert level_raised(copies, "--cluster", "id") == level_raised(frame) > level_raised(copies)


def test_a_group_that_keeps_most_of_its_labels_but_never_settles_is_counted():
    frame = history().assign(site=lambda rows: np.where(rows["id"] % 15, "a", "b"))
    frame.loc[(frame["id"] % 60 == 0) & (frame["ts"] >= FAULT), "label"] = np.nan
    assert watched(frame, "--by", "site")["metrics"]["unsettled_periods"] == 20


def test_rows_that_were_left_out_show_that_time_has_passed():
    frame = history()
    frame.loc[frame["ts"] >= FAULT, "score"] = np.nan
    result = watched(frame, "--drop-missing")
    assert signals(result) == {("volume", None)}
    assert result["findings"][0]["message"].startswith("1 alarm on at 2024-02-29")
    stray = history()
    stray.loc[0, ["ts", "score"]] = "2024-12-01", np.nan
    assert watched(stray, "--drop-missing")["metrics"]["alarms"] == 0


def test_a_steady_sample_of_labels_is_not_lacking():
    frame = history(size=1000).assign(site=lambda rows: rows["id"] % 20)
    frame.loc[np.random.default_rng(0).random(len(frame)) < 0.5, "label"] = np.nan
    assert watched(frame, "--by", "site")["metrics"]["unsettled_periods"] <= 1


def test_scores_that_stop_being_probabilities_pass_no_gate():
    frame = history()
    frame.loc[frame["ts"].between(FAULT, "2024-02-28") & (frame["id"] % 60 == 0), "score"] = -1
    result = watched(frame)
    assert result["metrics"]["alarms"] == 0
    assert result["doubts"] == ["score_is_a_code", "signals_not_watched"]
    assert result["findings"][0]["message"].startswith("Not all was watched")


def test_a_holiday_in_the_reference_does_not_hide_a_fall_in_volume():
    frame = history()
    is_open = (pd.to_datetime(frame["ts"]).dt.day_of_week < 5) & (frame["ts"] != "2024-01-15")
    result = watched(frame[is_open & ((frame["ts"] < FAULT) | (frame["id"] % 4 == 0))])
    assert signals(result) == {("volume", None)}
    assert "75 until the alarm on 2024-02-14, against 300" in result["findings"][1]["message"]


def test_a_gap_in_the_labels_is_named():
    frame = history()
    frame.loc[frame["ts"].between(FAULT, "2024-02-28"), "label"] = np.nan
    said = watched(frame)["findings"][0]["message"]
    assert "labels settled to 2024-02-29, apart from 19 earlier periods;" in said


def test_an_alarm_claims_only_the_change_that_its_numbers_show():
    frame = history()
    late = frame["ts"] >= FAULT
    frame.loc[late, "score"] = expit(2 * logit(frame.loc[late, "score"]))
    frame.loc[late, "label"] = 0
    said = " ".join(one["message"] for one in watched(frame)["findings"])
    medians = frame["score"][frame["ts"] <= "2024-01-30"].median()
    assert re.search(rf"Scores fell[^:]*: median score 0\.1\d+ [^,]*, against {medians:.3g} ", said)
    assert "The slope signal has departed" in said
    assert "more extreme" not in said


def test_every_output(tmp_path):
    args = "--time", "date:day", "--reference-until", "2013-05-15", "--by", "origin"
    files = [tmp_path / f"m.{ending}" for ending in ("html", "md", "xml", "csv")]
    outputs = [word for file in files for word in ("-o", file)]
    run("monitor", SAMPLES / "flights.csv", *args, *outputs, "--plot", tmp_path / "m.svg")
    page, markdown, _, table = (file.read_text(encoding="utf-8") for file in files)
    assert "Ranking fell for origin=EWR since 2013-06-05" in page
    assert ("Ranking fell for origin=EWR" in markdown, len(markdown) < 2000) == (True, True)
    assert len(list(csv.DictReader(io.StringIO(table)))) == 4 * 91
    assert 'id="alarm"' in (tmp_path / "m.svg").read_text(encoding="utf-8")


def test_in_python():
    frame = with_lost_ranking(history())
    options = {"time": {"ts:day": frame["ts"]}, "reference_until": "2024-01", "by": frame["site"]}
    result = calibcli.monitor(frame["label"], frame["score"], **options, require="alarms < 1")
    assert (result.passed, result.alarms > 0, len(result.to_frame())) == (False, True, 240)
    assert calibcli.monitor(None, frame["score"], **options).alarms == 0
    assert result.plot().axes
