"""Rates under a design: how often their intervals cover, and what a gate lets through."""

import numpy as np

from benchmarks.designs import COMMON, RARE, clustered, downsampled
from benchmarks.population import Drawn, Truth, candidate, cases, covers, print_table
from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.inputs.options import ReadOptions
from calibcli.options.rules import Gate, Rule
from calibcli.run.selection import narrowed

# Below this score only one row in a hundred is labelled. It is also the threshold.
PHASE_CUT, PHASE_MEAN, PHASE_ROWS = 0.03, -3.17, 10_000


def sparse(rng):
    """About 2 events below the threshold, and 9 in all."""
    drawn = cases(rng, 400, RARE)
    return drawn.models(weight=rng.lognormal(0, 0.5, 400)), {}, ReadOptions(weight="w")


def sparse_in_clusters(rng):
    cluster_of_row = np.repeat(np.arange(50), rng.geometric(0.1, 50))
    drawn = cases(rng, len(cluster_of_row), RARE, cluster_of_row)
    return drawn.models(cluster=cluster_of_row), {}, ReadOptions(cluster="c")


def two_phase(rng):
    drawn = cases(rng, PHASE_ROWS, PHASE_MEAN)
    kept = (drawn.scores >= PHASE_CUT) | (rng.random(PHASE_ROWS) < 0.01)
    drawn = Drawn(*(column[kept] for column in drawn))
    weights = np.where(drawn.scores >= PHASE_CUT, 1.0, 100.0)
    return drawn.models(weight=weights), {}, ReadOptions(weight="w")


# How to draw, the mean log-odds, and the threshold.
SCENARIOS = {
    "20 unequal clusters": (lambda rng: clustered(rng, 20), COMMON, 0.3),
    "50 unequal clusters": (lambda rng: clustered(rng, 50), COMMON, 0.3),
    "9 events, unequal weights": (sparse, RARE, 0.02),
    "12 events in 50 clusters": (sparse_in_clusters, RARE, 0.02),
    "Negatives downsampled 1:20": (downsampled, RARE, 0.05),
    "Low scores sampled 1:100": (two_phase, PHASE_MEAN, PHASE_CUT),
}


def true_rates(mean, threshold):
    truth = Truth(mean)
    tp, fp = (np.interp(-threshold, -truth.scores, counts) for counts in (truth.tp, truth.fp))
    events, others = truth.events.sum(), truth.others.sum()
    return {
        "sensitivity": tp / events,
        "specificity": 1 - fp / others,
        "ppv": tp / (tp + fp),
        "npv": (others - fp) / (1 - tp - fp),
    }


def study(scenario, repeats, seed=0):
    """Among the samples in which the rate is defined."""
    draw, mean, threshold = SCENARIOS[scenario]
    rng, truths = np.random.default_rng(seed), true_rates(mean, threshold)
    hits = {name: [] for name in truths}
    for _ in range(repeats):
        models, options, reading = draw(rng)
        result = candidate(models, truths, options | {"threshold": threshold}, reading)
        for name, truth in truths.items():
            if result.metrics[name] is not None:
                hits[name].append(covers(result, name, truth))
    return {f"`{name}`": np.mean(covered) for name, covered in hits.items()}


def two_phase_gate(repeats, seed=0):
    """How often a rule that the truth breaks passes, and how often its interval alone would."""
    rng, passes = np.random.default_rng(seed), []
    gate = Gate(rules=(Rule.parse("sensitivity >= 0.96"),), unsure="fail")
    for _ in range(repeats):
        models, _, reading = two_phase(rng)
        job = narrowed(job_for(COMMANDS["confusion"], {"threshold": PHASE_CUT}, reading, gate), [])
        (check,) = job.command.in_memory(job, models[1:]).checks
        passes.append((check.outcome == "pass", check.bounds[0] >= 0.96))
    return dict(zip(("Gate passes", "Interval clears it"), np.mean(passes, axis=0), strict=True))


def main(repeats=2000):
    print_table(f"{repeats:,} runs", {name: study(name, repeats) for name in SCENARIOS})
    truth = true_rates(PHASE_MEAN, PHASE_CUT)["sensitivity"]
    print_table("`sensitivity >= 0.96`", {f"Truth {truth:.3f}": two_phase_gate(repeats)})


if __name__ == "__main__":
    main()
