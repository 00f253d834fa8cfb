"""A monitor under a gate is red for every incident, whatever else has happened to its log."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import calibcli
from calibcli.commands.monitor import extent
from tests.helpers import parse, run, words

DAYS, REFERENCE, BREAK = 84, 42, 63
MONDAY = datetime(2024, 4, 1, 6)


class Log:
    """Its last day is yesterday. Rows have the number of their `day`, and are dated when saved."""

    def __init__(self, today, monkeypatch, tmp_path):
        monkeypatch.setattr(extent, "present", lambda _: today)
        monkeypatch.chdir(tmp_path)
        self.today = today

    def date(self, day):
        return (self.today - timedelta(DAYS - day)).date()

    def rows(self, per_day=200):
        rng = np.random.default_rng(self.today.day)
        days = np.arange(DAYS).repeat(per_day)
        scores = expit(rng.normal(-1, 1.5, len(days))).round(5)
        columns = {"id": range(len(days)), "day": days, "score": scores}
        columns |= {
            "site": rng.choice(list("abc"), len(days)),
            "weekday": (self.date(0).weekday() + days) % 7,
        }
        return pd.DataFrame(columns | {"label": 1.0 * (rng.random(len(days)) < scores)})

    def watch(self, rows, *more, until=None):
        """The exit code and the result."""
        dates = pd.Timestamp(self.date(0)) + pd.to_timedelta(rows["day"], "D")
        rows.assign(ts=dates).to_csv("log.csv", index=False)
        until = until or self.date(REFERENCE - 1)
        args = "--time", "ts:day", "--reference-until", until, "--require", "alarms < 1"
        done = run("monitor", "log.csv", *args, *more, "--json")
        return done.exit_code, parse(done.stdout)["results"][0]


@pytest.fixture
def log(request, monkeypatch, tmp_path):
    return Log(MONDAY + timedelta(getattr(request, "param", 2)), monkeypatch, tmp_path)


def late(rows):
    return rows["day"] >= BREAK


def changed(rows, where, **columns):
    return rows.assign(**{name: rows[name].mask(where, new) for name, new in columns.items()})


def with_stray(rows, day):
    return pd.concat([rows, rows[:1].assign(id=-1, day=day)], ignore_index=True)


def flipped(rows):
    return changed(rows, late(rows), label=1 - rows["label"])


def tripled(rows):
    chance = 3 * rows["score"] / (1 + 2 * rows["score"])
    return changed(
        rows, late(rows), label=1.0 * (np.random.default_rng(0).random(len(rows)) < chance)
    )


INCIDENTS = {
    "labels flip": flipped,
    "the odds triple": tripled,
    "most traffic goes": lambda r: r[~late(r) | (r["id"] % 20 == 0)],
    "rows are loaded three times": lambda r: r.loc[r.index.repeat(1 + 2 * late(r))].reset_index(
        drop=True
    ),
    "weekends go missing": lambda r: r[(r["day"] < REFERENCE + 7) | (r["weekday"] < 5)],
    "every Thursday's scores are 0": lambda r: changed(
        r, (r["day"] >= REFERENCE) & (r["weekday"] == 3), score=0
    ),
    "scores are 0 on every fifth day": lambda r: changed(
        r, (r["day"] >= REFERENCE) & (r["day"] % 5 == 0), score=0
    ),
    "every third day is empty": lambda r: r[(r["day"] < REFERENCE) | (r["day"] % 3 > 0)],
    "the log stops": lambda r: r[~late(r)],
}
# A sound log must pass with any of these.
HARMLESS = {
    "nothing": lambda r: r,
    "a row before the launch": lambda r: with_stray(r, -12),
    "test rows before the launch": lambda r: pd.concat([r, r[:9].assign(day=np.arange(-9, 0))]),
    "a row of 1970": lambda r: with_stray(r, -19_700),
    "a row in the future": lambda r: with_stray(r, DAYS + 3),
    "today has just begun": lambda r: with_stray(r, DAYS),
    "a backfill": lambda r: r.loc[r.index.repeat(1 + 30 * (r["day"] == 20))],
    "a day of fallback scores": lambda r: changed(r, r["day"] == 11, score=0.01),
    "a day of zeros": lambda r: changed(r, r["day"] == 11, score=0),
    "Sundays have always had higher scores": lambda r: changed(
        r, r["weekday"] == 6, score=r["score"] ** 0.3
    ),
    "a holiday": lambda r: r[r["day"] != 15],
    "one old score is 1.001": lambda r: changed(r, r["id"] == 0, score=1.001),
    "one old day is in percent": lambda r: changed(r, r["day"] == 9, score=100 * r["score"]),
    "a few rows have no date": lambda r: changed(r, r["id"] % 400 == 1, day=np.nan),
    "old scores are blank": lambda r: changed(r, (r["day"] < 9) & (r["id"] % 5 == 0), score=np.nan),
    "labels take three days": lambda r: changed(r, r["day"] >= DAYS - 3, label=np.nan),
}
# These hide an incident, and so are doubts even in a sound log.
BLINDING = {
    "labels come to be made from the score": (
        lambda r: changed(r, late(r), label=1.0 * (r["score"] > 0.4)),
        "doubtful_label",
    ),
    "the score is the other class's": (
        lambda r: r.assign(score=1 - r["score"]),
        "reference_at_chance",
    ),
    "some new labels never come": (
        lambda r: changed(r, late(r) & (r["id"] % 25 < 2), label=np.nan),
        "labels_overdue",
    ),
    "labels stop but for one row": (
        lambda r: with_stray(changed(r, late(r), label=np.nan), DAYS),
        "labels_overdue",
    ),
    "labels are short until three days ago": (
        lambda r: changed(r, r["day"].between(BREAK, DAYS - 4) & (r["id"] % 12 == 0), label=np.nan),
        "labels_overdue",
    ),
    "a few of the newest rows have no date": (
        lambda r: changed(r, (r["day"] > DAYS - 6) & (r["id"] % 12 == 0), day=np.nan),
        "rows_undated",
    ),
    "new rows have no date": (lambda r: changed(r, late(r), day=np.nan), "rows_undated"),
    "new rows are of 1970": (
        lambda r: changed(r, late(r) & (r["id"] % 7 == 0), day=-19_700),
        "rows_undated",
    ),
    "new rows are dated next year": (
        lambda r: changed(r, late(r), day=r["day"] + 365),
        "rows_undated",
    ),
    "new rows are dated at the launch": (lambda r: changed(r, late(r), day=0), "log_stopped"),
    "new scores are blank": (
        lambda r: changed(r, late(r) & (r["id"] % 8 == 0), score=np.nan),
        "scores_missing",
    ),
    "new scores are -1": (
        lambda r: changed(r, late(r) & (r["id"] % 40 == 0), score=-1),
        "signals_not_watched",
    ),
    "some new scores are a fallback": (
        lambda r: changed(r, late(r) & (r["id"] % 15 == 0), score=0.3),
        "score_is_a_code",
    ),
    "the reference has no labels": (
        lambda r: changed(r, r["day"] < REFERENCE, label=np.nan),
        "signals_not_watched",
    ),
}
ACCIDENTS = HARMLESS | {name: accident for name, (accident, _) in BLINDING.items()}


@pytest.mark.parametrize(
    ("log", "incident", "accident"),
    [(at % 7, *pair) for at, pair in enumerate(product(INCIDENTS, ACCIDENTS))],
    indirect=["log"],
)
def test_no_accident_hides_an_incident(log, incident, accident):
    code, result = log.watch(ACCIDENTS[accident](INCIDENTS[incident](log.rows())), "--drop-missing")
    assert code == 1
    if accident in HARMLESS and incident != "the log stops":
        assert (result["metrics"]["alarms"] > 0, result["doubts"]) == (True, [])


@pytest.mark.parametrize(
    ("log", "accident"), [(at % 7, one) for at, one in enumerate(HARMLESS)], indirect=["log"]
)
def test_a_sound_log_passes_with_harmless_untidiness(log, accident):
    code, result = log.watch(HARMLESS[accident](log.rows()), "--drop-missing", "--by", "site")
    assert (code, result["tables"]["alarms"]) == (0, [])
    assert result["findings"][0]["message"].endswith(
        f"is {log.date(0)} to {log.date(REFERENCE - 1)}."
    )
    assert "watched every signal in all rows and 3 of 3 groups" in result["findings"][0]["message"]


@pytest.mark.parametrize("name", BLINDING)
def test_what_could_not_be_watched_is_a_doubt_and_the_first_line(log, name):
    accident, doubt = BLINDING[name]
    code, result = log.watch(accident(log.rows()), "--drop-missing")
    assert (code, result["metrics"]["alarms"], doubt in result["doubts"]) == (1, 0, True)
    accepted = [word for one in result["doubts"] for word in ("--accept", one)]
    assert log.watch(accident(log.rows()), "--drop-missing", *accepted)[0] == 0
    args = "--time", "ts:day", "--reference-until", log.date(REFERENCE - 1), "--drop-missing"
    shown = run("monitor", "log.csv", *args, "--require", "alarms < 1").stdout
    assert words(shown).startswith("FAILED, in doubt: Not all was watched: ")


@pytest.mark.parametrize("log", range(7), indirect=True)
def test_weekends_are_missed_on_every_day_and_only_where_they_were_usual(log):
    rows = log.rows()
    assert log.watch(rows[rows["weekday"] < 5])[0] == 0
    (alarm,) = log.watch(INCIDENTS["weekends go missing"](rows))[1]["tables"]["alarms"]
    assert (alarm["signal"], alarm["cleared"]) == ("volume", None)
    back = rows[(rows["weekday"] < 5) | ~rows["day"].between(REFERENCE, DAYS - 8)]
    code, result = log.watch(back)
    assert (code, len(result["tables"]["alarms"])) == (0, 1)


@pytest.mark.parametrize(("silent_days", "code"), [(2, 0), (3, 1)])
def test_a_log_has_stopped_after_three_periods_by_the_clock_or_a_bound(log, silent_days, code):
    rows = log.rows()
    assert log.watch(rows[rows["day"] < DAYS - silent_days])[0] == code
    early = rows[rows["day"] < 60]
    assert log.watch(early, "--where", f"ts <= {log.date(60 + silent_days)}")[0] == code
    assert log.watch(early, "--where", "ts < 2100-01-01")[1]["doubts"] == ["log_stopped"]


def test_without_a_gate_or_a_bound_the_clock_has_no_say(log):
    log.watch(log.rows().query("day < 60"))
    args = "monitor", "log.csv", "--time", "ts:day", "--reference-until", log.date(REFERENCE - 1)
    assert run(*args).stdout.startswith("No alarm")
    assert run(*args, "--where", f"ts < {log.date(70)}").stdout.startswith("Not all was watched")


def test_growth_is_no_alarm(log):
    assert log.watch(log.rows(200 + 200 * np.arange(DAYS) // DAYS))[0] == 0


def test_a_bound_answers_for_labels_that_are_overdue(log):
    rows = log.rows()
    rows = changed(rows, rows["day"] >= DAYS - 10, label=np.nan)
    assert log.watch(rows)[1]["doubts"] == ["labels_overdue"]
    assert log.watch(rows, "--label-delay", 3)[0] == 0
    assert log.watch(rows, "--require", "unsettled_periods <= 10")[0] == 0
    assert log.watch(with_stray(rows, DAYS), "--require", "unsettled_periods <= 9")[0] == 1


def test_a_log_without_labels_is_in_doubt_only_if_it_seems_to_have_some(log):
    rows = log.rows()
    assert log.watch(rows.assign(label=np.nan))[0] == log.watch(rows.drop(columns="label"))[0] == 0
    for option in (["--label-delay", 3], ["--positive", 1]):
        assert log.watch(rows.drop(columns="label"), *option)[1]["doubts"] == [
            "signals_not_watched"
        ]
    for name in ("outcome", "label_x", "label.1", "target_right"):
        renamed = rows.rename(columns={"label": name})
        assert log.watch(renamed)[1]["doubts"] == ["signals_not_watched"]


@pytest.mark.parametrize(("one_in", "doubts"), [(8, ["groups_not_watched"]), (20, [])])
def test_a_new_group_is_a_doubt_if_it_is_large(log, one_in, doubts):
    rows = log.rows()
    rows = changed(rows, late(rows) & (rows["id"] % one_in == 0), site="d")
    result = log.watch(rows, "--by", "site")[1]
    assert (result["doubts"], "site=d" in str(result["notes"])) == (doubts, True)


def test_blank_scores_in_one_small_group_are_a_doubt(log):
    rows = log.rows(1000).assign(site=lambda rows: rows["id"] % 25)
    rows = changed(rows, late(rows) & (rows["id"] % 200 == 0), score=np.nan)
    assert log.watch(rows, "--drop-missing")[0] == 0
    assert log.watch(rows, "--drop-missing", "--by", "site")[1]["doubts"] == ["scores_missing"]


def test_a_row_that_the_labels_file_lacks_keeps_its_own_label(log):
    rows = flipped(log.rows())
    whole = log.watch(rows)[1]["tables"]
    rows[rows["day"] >= BREAK - 5][["id", "label"]].to_csv("late.csv", index=False)
    # The file has the last word on a label that both have.
    for own in (np.nan, 0):
        code, result = log.watch(changed(rows, late(rows), label=own), "--labels-file", "late.csv")
        assert (code, result["tables"]) == (1, whole)
    calls = rows.assign(label=1 * (rows["score"] >= 0.5))
    assert "doubtful_label" in log.watch(calls, "--labels-file", "late.csv")[1]["doubts"]


@pytest.mark.parametrize(
    "form", ["%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m-%d 14:30", "%Y-%m-%dT23:59:59"]
)
def test_the_reference_ends_on_the_day_however_it_is_spelt(log, form):
    result = log.watch(log.rows(), until=f"{log.date(30):{form}}")[1]
    assert result["findings"][0]["message"].endswith(f"is {log.date(0)} to {log.date(30)}.")
    assert sum(row["in_reference"] for row in result["tables"]["periods"]) == 31


@pytest.mark.parametrize("until", ["29/02/2024", "2024/02/30", "2024 Feb", "2024-02-29x"])
def test_a_reference_that_is_no_date_is_refused(log, until):
    log.watch(log.rows(20))
    assert run("monitor", "log.csv", "--time", "ts:day", "--reference-until", until).exit_code == 2


@pytest.mark.parametrize("is_naive", [False, True])
def test_the_hour_that_summer_time_skips_is_no_period(is_naive):
    times = pd.date_range("2024-03-28", "2024-04-02", freq="2min", tz="Europe/Paris")
    given = (
        {"time": {"ts:hour": times.tz_localize(None)}, "timezone": "Europe/Paris"}
        if is_naive
        else {"time": {"ts:hour": times}}
    )
    scores = np.random.default_rng(0).random(len(times))
    periods = calibcli.monitor(None, scores, **given, reference_until="2024-03-29").tables[
        "periods"
    ]
    assert "2024-03-31T02" not in [row["period"] for row in periods]
    assert {row["n"] for row in periods[:-1]} == {30}


def thin_days(seed):
    """Days of 12 rows, which the model tells apart better than the rows within one."""
    rng, days = np.random.default_rng(seed), np.arange(190).repeat(12)
    level = rng.normal(size=190)[days]
    labels = level + rng.normal(0, 0.4, len(days)) > 0.4
    return labels, expit(1.5 * (level + rng.normal(0, 0.5, len(days))) - 1), days


@pytest.mark.parametrize("seed", range(3))
def test_thin_days_are_pooled_until_a_lost_ranking_shows(seed):
    labels, scores, days = thin_days(seed)

    def alarms(scores, last=190):
        kept, times = days < last, np.datetime64("2023-01-01") + days
        options = {"time": {"ts:day": times[kept]}, "reference_until": "2023-04-30"}
        found = calibcli.monitor(labels[kept], scores[kept], **options).tables["alarms"]
        return [(one["began"], one["raised"]) for one in found if one["signal"] == "ranking"]

    assert alarms(scores) == []
    scores[days >= 150] = np.random.default_rng(0).permutation(scores[days >= 150])
    ((_, raised),) = found = alarms(scores)
    day = (np.datetime64(raised) - np.datetime64("2023-01-01")).astype(int)
    assert (alarms(scores, day + 1), alarms(scores, day)) == (found, [])


def test_an_alarm_needs_more_evidence_among_more_groups():
    """The limit is log(365 x tests x series / alpha), so a slow fault takes longer to reach it."""
    days = np.arange(120).repeat(100)
    even = np.tile(np.linspace(0.1, 0.9, 100), 120)
    shifted = even + 0.055 * (days >= 40)

    def raised(other_groups):
        size = 120 * other_groups
        times = np.datetime64("2024-01-01") + np.append(days, np.arange(size) % 120)
        groups = np.append(np.zeros(len(days), int), 1 + np.arange(size) // 120)
        options = {"time": {"ts:day": times}, "by": groups, "reference_until": "2024-02-09"}
        found = calibcli.monitor(None, np.append(shifted, np.full(size, 0.5)), **options)
        (alarm,) = (one for one in found.tables["alarms"] if one["group"] == "0")
        return (np.datetime64(alarm["raised"]) - np.datetime64("2024-02-09")).astype(int)

    few, many = (np.log(365 * 10 * (2 + others) / 0.05) for others in (1, 60))
    assert raised(1) > 10
    assert raised(60) == pytest.approx(raised(1) * many / few, abs=1.5)


def test_recent_losses_are_not_diluted_by_a_long_history(log):
    rows = log.rows().assign(w=2.0)
    gaps = (rows["day"] > DAYS - 6) & (rows["id"] % 12 == 0)
    assert gaps.mean() < 0.01
    lighter = log.watch(changed(rows, gaps, w=np.nan), "--drop-missing", "--weight", "w")[1]
    assert lighter["doubts"] == ["rows_incomplete"]
    for limit, code in ((0.01, 1), (0.1, 0)):
        bound = "--drop-missing", "--require", f"share_dropped < {limit}"
        assert log.watch(changed(rows, gaps, score=np.nan), *bound)[0] == code


def test_small_new_groups_add_up(log):
    rows = log.rows()
    rows = changed(
        rows, late(rows) & (rows["id"] % 20 < 8), site="new" + (rows["id"] % 20).astype(str)
    )
    assert log.watch(rows, "--by", "site")[1]["doubts"] == ["groups_not_watched"]


def test_labels_that_are_named_but_blank_or_never_settled(log):
    rows = log.rows()
    assert log.watch(rows.assign(label=np.nan), "--label", "label")[1]["doubts"] == [
        "signals_not_watched"
    ]
    assert log.watch(rows, "--label-delay", DAYS - REFERENCE)[1]["doubts"] == [
        "signals_not_watched"
    ]


def test_a_log_that_is_back_after_a_closure_has_not_stopped(log):
    rows = log.rows()
    result = log.watch(rows[~rows["day"].between(DAYS - 6, DAYS - 2)])[1]
    assert (result["doubts"], [one["signal"] for one in result["tables"]["alarms"]]) == (
        [],
        ["volume"],
    )


def test_a_few_days_of_labels_made_from_the_score_clear_no_alarm(log):
    rows = flipped(log.rows())
    leaked = changed(rows, rows["day"] >= DAYS - 4, label=1.0 * (rows["score"] > 0.4))
    code, result = log.watch(leaked)
    assert (code, result["doubts"]) == (1, ["doubtful_label"])


def test_labels_that_are_each_days_top_calls_clear_no_alarm(log):
    rows = flipped(log.rows())
    places = rows.groupby("day")["score"].rank(pct=True)
    calls = 1.0 * (places > np.where(rows["day"] % 2, 0.4, 0.7))
    code, result = log.watch(changed(rows, late(rows), label=calls))
    assert (code, result["doubts"]) == (1, ["doubtful_label"])


def test_one_site_comes_to_take_its_calls_for_labels(log):
    rows = log.rows()
    rows = changed(rows, late(rows) & (rows["site"] == "c"), label=1.0 * (rows["score"] > 0.4))
    assert log.watch(rows, "--by", "site")[1]["doubts"] == ["doubtful_label"]


@pytest.mark.parametrize("is_dead", [False, True])
def test_the_few_high_scores_go_away(is_dead, log):
    rows = log.rows(1000).drop(columns="label")
    is_high = (np.random.default_rng(1).random(len(rows)) < 0.02) & ~(late(rows) & is_dead)
    rows = changed(rows.assign(score=rows["score"] / 2), is_high, score=0.9)
    assert log.watch(rows)[0] == 0
    code, result = log.watch(rows, "--threshold", "0.6")
    assert code == is_dead
    assert ("Fewer rows were flagged" in str(result["findings"])) is is_dead


@pytest.mark.parametrize(
    ("bound", "doubt"), [([], "scores_missing"), (["--require=share_dropped<0.01"], "outcome_lost")]
)
def test_the_few_rows_without_a_score_are_many_of_the_events(bound, doubt, log):
    rows = log.rows(1000)
    rows = rows.assign(label=rows["label"] * (rows["id"] % 20 == 0))
    rows = changed(rows, late(rows) & (rows["label"] == 1) & (rows["id"] % 80 == 0), score=np.nan)
    code, result = log.watch(rows, "--drop-missing", *bound)
    assert (code, result["doubts"]) == (1, [doubt])


def test_a_thin_log_comes_to_take_its_calls_for_labels(log):
    rows = log.rows(15)
    rows = changed(rows, rows["day"] >= REFERENCE + 5, label=1.0 * (rows["score"] > 0.5))
    assert "doubtful_label" in log.watch(rows)[1]["doubts"]


def test_labels_that_python_is_given_are_all_missing(log):
    rows = log.rows()
    days = {"ts:day": pd.Timestamp(log.date(0)) + pd.to_timedelta(rows["day"], "D")}
    options = {"time": days, "reference_until": str(log.date(REFERENCE)), "require": "alarms < 1"}
    assert calibcli.monitor(None, rows["score"], **options).passed
    assert not calibcli.monitor(rows["label"] * np.nan, rows["score"], **options).passed
