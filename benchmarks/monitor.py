"""False alarms, and the delay of true ones. Run by `make coverage-study`."""

import sys
from collections import Counter
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import calibcli
from benchmarks.datasets import FOLDER, write
from calibcli.base.parallel import process_map
from calibcli.commands.monitor import extent

START, REFERENCE, FAULT = np.datetime64("2013-03-01"), 60, 150
THIN_REFERENCE = 120
# Rows a day, mean log-odds, groups, and how far the weekend's log-odds and volume differ.
YEARS = {
    "100 rows a day": (100, -1.5, 1, 0),
    "1% events, 1,000 rows a day": (1000, -5.6, 1, 0),
    "1% events, 100 rows a day": (100, -5.6, 1, 0),
    "A weekly rhythm": (1000, -1.5, 1, 0.5),
    "50 groups of 40 rows a day": (2000, -1.5, 50, 0),
}


@cache
def flights():
    path = FOLDER / "0.flights.0.csv"
    if not path.exists():
        write(path)
    rows = pd.read_csv(path, dtype={"origin": "category"})
    return rows.assign(day=(pd.to_datetime(rows["date"]) - START).dt.days)


def alarms(labels, scores, days, groups=None, reference=REFERENCE):
    """With the days as numbers. A doubt counts as an alarm of its own, raised on the last day."""
    # The log is judged on the day after its last, as a nightly job would.
    extent.present = lambda _: (START + np.max(days) + 1).astype("M8[s]").item()
    result = calibcli.monitor(
        labels,
        scores,
        time={"ts:day": START + np.asarray(days)},
        by=groups,
        reference_until=START + reference - 1,
        require="alarms < 1",
    )

    def day(name):
        return name and int((np.datetime64(name) - START).astype(int))

    doubts = [{"signal": "doubt", "group": code, "raised": max(days)} for code in result.doubts]
    return doubts + [
        one | {end: day(one[end]) for end in ("began", "raised", "cleared")}
        for one in result.tables["alarms"]
    ]


def on_flights(fault, seed):
    rng, rows = np.random.default_rng(seed), flights()
    days = rows["day"].to_numpy()
    days = days if seed is None else rng.permutation(days.max() + 1)[days]
    labels, scores = rows["label"].to_numpy(), rows["score"].to_numpy().copy()
    if fault in ("ranking", "five days"):
        end = FAULT + 5 if fault == "five days" else np.inf
        broken = (rows["origin"] == "EWR").to_numpy() & (days >= FAULT) & (days < end)
        scores[broken] = rng.permutation(scores[broken])
    if fault == "odds":
        labels, scores = None, np.where(days >= FAULT, expit(logit(scores) + np.log(4)), scores)
    return alarms(labels, scores, days, rows["origin"])


def on_a_year(size, centre, groups, weekend, seed, drift=0):
    rng, is_weekend = np.random.default_rng(seed), np.arange(365) % 7 >= 5
    days = np.arange(365).repeat(rng.poisson(size * (1 - weekend * is_weekend)))
    log_odds = rng.normal(centre + weekend * is_weekend[days], 1.5)
    truth = log_odds + drift * (days - REFERENCE).clip(0) / (365 - REFERENCE)
    by = rng.integers(0, groups, len(days)) if groups > 1 else None
    return alarms(rng.random(len(days)) < expit(truth), expit(log_odds), days, by)


def on_thin_days(by_day, seed, reference=THIN_REFERENCE, fault=True):
    """Two groups of 12 rows a day, whose outcomes mostly go by the day. AUC is about 0.86.

    `by_day` is the share of the score's error that a day's rows have in common. One group's scores
    are shuffled in the last 40 days; without a fault the log runs for a year.
    """
    rng, size = np.random.default_rng(seed), FAULT + 40 if fault else 365
    days, groups = np.arange(size).repeat(24), np.tile(np.arange(2).repeat(12), size)
    level, error = rng.normal(size=(2, size, 2))[:, days, groups]
    labels = rng.random(len(days)) < expit(8 * level - 4)
    error = np.sqrt(by_day) * error + np.sqrt(1 - by_day) * rng.normal(size=len(days))
    scores = expit(1.53 * (1.53 * labels + error) - 2)
    broken = (groups == 1) & (days >= FAULT) & fault
    scores[broken] = rng.permutation(scores[broken])
    return alarms(labels, scores, days, groups, reference)


def first(found, signal, group="any"):
    wanted = (one for one in found if one["signal"] == signal and group in ("any", one["group"]))
    return next((one for one in wanted if one["raised"] >= FAULT), None)


def delays(title, found, end="raised", since=FAULT - 1):
    days = [one[end] - since for one in found if one and one[end]]
    spread = f"{min(days)} to {max(days)} days" if days else ""
    print(f"| {title} | {len(days)} of {len(found)} | {spread} |", flush=True)


def false_alarms(title, found):
    alarmed, doubted = (
        sum(any((one["signal"] == "doubt") == is_doubt for one in run) for run in found)
        for is_doubt in (False, True)
    )
    print(f"| {title} | {alarmed} of {len(found)} | {doubted} |", flush=True)


def main(runs):
    def each(function, *args, runs=runs, **options):
        return list(process_map(partial(function, *args, **options), range(runs)))

    flights()
    print("| Nothing is wrong | Runs with an alarm | With a doubt |\n|---|--:|--:|")
    false_alarms("Flights by airport", each(on_flights, None))
    for title, shape in YEARS.items():
        false_alarms(title, each(on_a_year, *shape, runs=runs // 3 if shape[2] > 1 else runs))
    false_alarms("Thin days", each(on_thin_days, 0.36, fault=False))
    print("\n| Fault | Runs | After |\n|---|--:|--:|")
    lost, odds, brief = (
        each(on_flights, f, runs=runs // 3) for f in ("ranking", "odds", "five days")
    )
    delays("One airport's ranking is lost", [first(one, "ranking", "EWR") for one in lost])
    delays(
        "Another airport is blamed",
        [first(one, "ranking", "JFK") or first(one, "ranking", "LGA") for one in lost],
    )
    delays("Fourfold odds, no labels", [first(one, "scores") for one in odds])
    brief = [first(one, "ranking", "EWR") for one in brief]
    delays("A five-day fault is found", brief)
    delays("It clears", brief, "cleared", FAULT + 4)
    drifting = each(on_a_year, 1000, -1.5, 1, 0, runs=runs // 3, drift=np.log(2))
    firsts = [next((one for one in found if one["signal"] == "level"), None) for found in drifting]
    delays("The odds drift to twice the scores' in 305 days", firsts, since=REFERENCE)
    for by_day in (0, 0.36):
        for reference in (THIN_REFERENCE, REFERENCE):
            thin = each(on_thin_days, by_day, reference=reference)
            title = f"Thin days, {by_day:.0%} of the error by day, a reference of {reference}"
            delays(title, [first(one, "ranking", "1") for one in thin])
    real = on_flights(None, None)
    print("\nIn their real order:", dict(Counter(one["signal"] for one in real)), *real, sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)
