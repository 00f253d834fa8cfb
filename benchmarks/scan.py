"""How often `scan` raises a false alarm, and finds a planted fault. Prints Markdown tables."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit, ndtr

from benchmarks.population import SPREAD, print_table
from calibcli.commands.scan.search import find_segments
from calibcli.run.results import Condition
from calibcli.stats.cases import BinaryCases, Grouping, Question, Sampling

COMMON, RARE = -1.8, -5.4
DAYS = [datetime(2024, 1, 1) + timedelta(days) for days in range(90)]
STARTS = {day.date().isoformat(): day for day in DAYS}
ORIGINS = ("EWR", "JFK", "LGA")
CARRIERS = tuple("ABCDEFGHIJ")
CARRIER_SHARES = 0.75 ** np.arange(10) / (0.75 ** np.arange(10)).sum()
# One origin of three on the last 16 days of 90 is 5.9% of the rows.
FIRST_DAY = 74
KEPT_NEGATIVES = 1 / 20
# It has 15% of the rows.
FALLBACK = "C"
FALLBACKS = {
    "5,000 rows": (5000, False),
    "100,000 rows": (100_000, False),
    "20,000 rows in 1,000 clusters": (20_000, True),
}


def columns(rng, size):
    def grouping(values, shares=None, **order):
        codes = rng.choice(len(values), size, p=shares).astype(np.uint16)
        return Grouping(tuple(values), codes, **order)

    return {
        "day": grouping(list(STARTS), ordered=True, starts=STARTS),
        "origin": grouping(ORIGINS),
        "carrier": grouping(CARRIERS, CARRIER_SHARES),
        "distance": grouping(["q1", "q2", "q3", "q4"], ordered=True),
    }


def sound(rng, size, mean=COMMON, groups=None, luck=None):
    """The scores are the true risks, which differ by origin and by distance."""
    groups = groups or columns(rng, size)
    by_group = 0.3 * (groups["origin"].codes - 1.0) + 0.2 * (groups["distance"].codes - 1.5)
    scores = expit(mean + by_group + SPREAD * rng.normal(size=size))
    labels = (rng.random(size) if luck is None else luck) < scores
    return BinaryCases(
        model="", source="", labels=labels, scores=scores, scale="probability", groups=groups
    )


def shared_luck(rng, clusters, shared):
    of_cluster = rng.normal(size=clusters.max() + 1)[clusters]
    return ndtr(shared**0.5 * of_cluster + (1 - shared) ** 0.5 * rng.normal(size=len(clusters)))


def clustered(rng, size, number, declared=True):
    """Unequal clusters, each with one origin and one carrier, share 30% of their luck."""
    shares = rng.exponential(size=number)
    clusters = rng.choice(number, size, p=shares / shares.sum())
    groups, of_cluster = columns(rng, size), columns(rng, number)
    groups |= {name: of_cluster[name].take(clusters) for name in ("origin", "carrier")}
    rows = sound(rng, size, groups=groups, luck=shared_luck(rng, clusters, 0.3))
    return replace(rows, sampling=Sampling(cluster=clusters if declared else None))


def clustered_by_day(rng, size):
    """The rows of a day share 5% of their luck, as they would its weather."""
    groups = columns(rng, size)
    days = groups["day"].codes.astype(np.int64)
    return replace(
        sound(rng, size, groups=groups, luck=shared_luck(rng, days, 0.05)),
        sampling=Sampling(cluster=days),
    )


def downsampled(rng, size):
    rows = sound(rng, size, RARE + 1)
    kept = rows.labels | (rng.random(size) < KEPT_NEGATIVES)
    groups = {name: grouping.take(kept) for name, grouping in rows.groups.items()}
    weights = np.where(rows.labels[kept], 1, 1 / KEPT_NEGATIVES)
    return replace(rows.subgroup(kept), groups=groups, sampling=Sampling(weight=weights))


def censored(rng, size):
    """The horizon is 1. The later the day, the sooner its rows are lost."""
    rows = sound(rng, size)
    ends = np.where(rows.labels, rng.random(size), 2)
    lost = rng.exponential(1 / (0.2 + rows.groups["day"].codes / 90))
    return replace(
        rows,
        labels=rows.labels & (ends <= lost),
        sampling=Sampling(follow_up=np.minimum(ends, lost)),
        question=Question(horizon=1),
    )


def too_extreme(rng, size):
    rows = sound(rng, size)
    return replace(rows, scores=expit(0.5 + 1.5 * logit(rows.scores)))


def doubled_odds(rng, scores):
    """The true odds are twice those of the scores."""
    return expit(logit(scores) - np.log(2))


def shuffled(rng, scores):
    return rng.permutation(scores)


def planted(rng, rows, fault, origin):
    broken = (rows.groups["origin"].codes == origin) & (rows.groups["day"].codes >= FIRST_DAY)
    scores = rows.scores.copy()
    scores[broken] = fault(rng, scores[broken])
    return replace(rows, scores=scores)


def segments_in(rows, alpha=0.05):
    segments = find_segments(rows, alpha=alpha).segments
    assert segments is not None
    return segments


SOUND = {
    "100,000 rows": partial(sound, size=100_000),
    "100,000 rows, 1% prevalence": partial(sound, size=100_000, mean=RARE),
    "20,000 rows in 1,000 clusters": partial(clustered, size=20_000, number=1000),
    "2,000 rows": partial(sound, size=2000),
    "20,000 rows, 1% prevalence": partial(sound, size=20_000, mean=RARE),
    "20,000 rows in 50 clusters": partial(clustered, size=20_000, number=50),
    "20,000 rows, clustered by day": partial(clustered_by_day, size=20_000),
    "1,000 clusters, without `--cluster`": partial(
        clustered, size=20_000, number=1000, declared=False
    ),
    "100,000 rows, negatives downsampled 1:20": partial(downsampled, size=100_000),
    "20,000 rows, later days more censored": partial(censored, size=20_000),
    "20,000 rows, equally miscalibrated everywhere": partial(too_extreme, size=20_000),
}
FAULTY = {
    "Doubled odds": (sound, doubled_odds),
    "Shuffled scores": (sound, shuffled),
    "Doubled odds, 1,000 clusters": (partial(clustered, number=1000), doubled_odds),
    "Doubled odds, clustered by day": (clustered_by_day, doubled_odds),
    "Doubled odds, censored": (censored, doubled_odds),
}


def false_alarms(scenario, repeats, seed=0):
    rng = np.random.default_rng(seed)
    alarms = [bool(segments_in(SOUND[scenario](rng))) for _ in range(repeats)]
    return {"Any segment found": np.mean(alarms)}


def is_the_fault(segment, origin):
    where, *since = segment.conditions
    days = list(STARTS)[FIRST_DAY - 2 : FIRST_DAY + 3]
    on_time = since in [[Condition("day", ">=", day)] for day in days]
    return where == Condition("origin", "=", ORIGINS[origin]) and on_time


def detections(scenario, repeats, size=100_000, seed=0):
    draw, fault = FAULTY[scenario]
    rng, outcomes = np.random.default_rng(seed), []
    for repeat in range(repeats):
        origin = repeat % len(ORIGINS)
        segments = segments_in(planted(rng, draw(rng, size), fault, origin))
        first = bool(segments) and is_the_fault(segments[0], origin)
        outcomes.append([bool(segments), first, len(segments) > 1])
    names = ["Any segment found", "Fault first, day within 2", "A second segment"]
    return dict(zip(names, np.mean(outcomes, axis=0), strict=True))


def with_a_fallback(rng, size, is_clustered):
    """One carrier gets a near-constant score that is right on average. Its rows still differ in
    risk by origin and by distance, so their calibration is off in every such part of it."""
    rows = clustered(rng, size, size // 20) if is_clustered else sound(rng, size)
    is_broken = rows.groups["carrier"].codes == CARRIERS.index(FALLBACK)
    constant = rows.scores[is_broken].mean() * (1 + rng.normal(0, 0.01, size))
    return replace(rows, scores=np.where(is_broken, constant, rows.scores))


def fallbacks(scenario, repeats, seed=0):
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(repeats):
        found = [one.name for one in segments_in(with_a_fallback(rng, *FALLBACKS[scenario]))]
        outcomes.append([found[:1] == [f"carrier = {FALLBACK}"], len(found) > 1])
    names = ["First, by its simplest name", "A second segment"]
    return dict(zip(names, np.mean(outcomes, axis=0), strict=True))


def main():
    for corner, measure, scenarios, runs in TABLES:
        print_table(f"{corner}, {runs} runs", {name: measure(name, runs) for name in scenarios})


# Scenarios that are slow to search get fewer runs.
TABLES = [
    ("No fault", false_alarms, list(SOUND)[:3], 500),
    ("No fault", false_alarms, list(SOUND)[3:], 100),
    ("One fault", detections, list(FAULTY)[:2], 200),
    ("One fault", detections, list(FAULTY)[2:], 30),
    ("A fallback score", fallbacks, list(FALLBACKS), 200),
]

if __name__ == "__main__":
    main()
