"""How often the 95% intervals cover the truth under each study design. Prints a Markdown table."""

from functools import partial

import numpy as np

from benchmarks.population import NOISE, Drawn, Truth, candidate, cases, covers, print_table
from calibcli.inputs.options import ReadOptions

COMMON, RARE = -1.0, -4.5
KEPT_NEGATIVES = 1 / 20
# Of censoring in time units of the horizon; it hides the outcome of 40% of the rows.
CENSORING_RATE = 0.662


def clustered(rng, clusters, declared=True):
    """Sizes are geometric, with a mean of 10 rows."""
    cluster_of_row = np.repeat(np.arange(clusters), rng.geometric(0.1, clusters))
    drawn = cases(rng, len(cluster_of_row), COMMON, cluster_of_row)
    return drawn.models(cluster=cluster_of_row if declared else None), {}, None


def downsampled(rng):
    drawn = cases(rng, 20_000, RARE)
    kept = drawn.labels | (rng.random(20_000) < KEPT_NEGATIVES)
    drawn = Drawn(*(column[kept] for column in drawn))
    return drawn.models(weight=np.where(drawn.labels, 1, 1 / KEPT_NEGATIVES)), {}, None


def censored(rng):
    drawn = cases(rng, 1000, COMMON)
    ends = np.where(drawn.labels, rng.random(1000) ** (1 + drawn.scores), 2)
    lost = rng.exponential(1 / CENSORING_RATE, 1000)
    seen = drawn._replace(labels=drawn.labels & (ends <= lost))
    return seen.models(follow_up=np.minimum(ends, lost)), {"horizon": 1}, ReadOptions(follow_up="t")


SCENARIOS = {
    "50 unequal clusters": (partial(clustered, clusters=50), COMMON),
    "20 unequal clusters": (partial(clustered, clusters=20), COMMON),
    "50 clusters, without `--cluster`": (partial(clustered, clusters=50, declared=False), COMMON),
    "Negatives downsampled 1:20": (downsampled, RARE),
    "40% censored": (censored, COMMON),
}


def study(scenario, repeats, seed=0):
    draw, mean = SCENARIOS[scenario]
    model, rival = Truth(mean), Truth(mean, NOISE)
    truths = {
        "auc": model.auc(),
        "auc_diff": model.auc() - rival.auc(),
        "brier": model.brier(),
        "oe_ratio": 1,
        "cal_slope": 1,
    }
    rng, hits = np.random.default_rng(seed), []
    for _ in range(repeats):
        models, options, reading = draw(rng)
        result = candidate(models, truths, options, reading)
        hits.append([covers(result, name, truth) for name, truth in truths.items()])
    return {f"`{name}`": share for name, share in zip(truths, np.mean(hits, axis=0), strict=True)}


def main(repeats=2000):
    print_table(f"{repeats:,} runs", {name: study(name, repeats) for name in SCENARIOS})


if __name__ == "__main__":
    main()
