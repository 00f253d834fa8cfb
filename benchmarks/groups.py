"""Coverage of what groups get at a shared threshold and against each other, and of the difference
in accuracy between graded models. Prints Markdown tables."""

from functools import partial

import numpy as np
from scipy.special import expit
from scipy.stats import multinomial

import calibcli
from benchmarks.population import NOISE, SPREAD, Truth, cases, print_table
from calibcli.base.parallel import process_map
from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.inputs.options import ReadOptions
from calibcli.run.selection import narrowed
from calibcli.stats.cases import Grouping

ROWS, CLUSTERS = 4000, 200
# Each group's share of the rows, and the mean of its log-odds.
GROUPS = {"small": (0.1, -0.3), "large": (0.8, -1.0), "other": (0.1, -1.5)}
RATES = ("sensitivity", "fpr", "ppv", "flagged")


def true_rates(threshold, noise):
    """By group, at the threshold that meets the target in the whole population."""
    grid, counts = expit(np.linspace(-1 - 6 * SPREAD, -1 + 6 * SPREAD, 20_001))[::-1], {}
    for name, (share, mean) in GROUPS.items():
        truth = Truth(mean, noise)
        tp, fp = (share * np.interp(-grid, -truth.scores, one) for one in (truth.tp, truth.fp))
        counts[name] = np.array([tp, fp])
    tp, fp = sum(counts.values())
    kind, _, level = threshold.partition("=")
    held = {"fpr": fp / fp[-1], "top": tp + fp, "sensitivity": tp / tp[-1]}.get(kind)
    at = (-grid).searchsorted(-float(kind)) if held is None else held.searchsorted(float(level))
    return {
        name: {
            "sensitivity": tp[at] / tp[-1],
            "fpr": fp[at] / fp[-1],
            "ppv": tp[at] / (tp[at] + fp[at]),
            "flagged": (tp[at] + fp[at]) / (tp[-1] + fp[-1]),
        }
        for name, (tp, fp) in counts.items()
    }


def results_of(command, options, is_clustered, seed):
    """Of the model whose scores are the true risks, by group. Every cluster spans the groups."""
    rng = np.random.default_rng(seed)
    shares, means = np.array(list(GROUPS.values())).T
    codes = rng.choice(len(GROUPS), ROWS, p=shares).astype(np.uint16)
    clusters = rng.integers(CLUSTERS, size=ROWS) if is_clustered else None
    groups = {"group": Grouping(tuple(GROUPS), codes)}
    models = cases(rng, ROWS, means[codes], clusters).models(groups, cluster=clusters)
    reading = ReadOptions(by=("group",), cluster="cluster" if is_clustered else None)
    job = job_for(COMMANDS[command], options, reading)
    job = narrowed(job, [name for name in job.by_name if name.startswith(RATES)])
    run = job.command.in_memory(job, models if command == "compare" else models[1:])
    return {one.group: one.metrics for one in run.results if one.model == "true"}


def _hits(measure, truths, seed):
    found = measure(seed)
    ends = ([found[group][f"{name}_ci_{end}"] for end in ("low", "high")] for group, name in truths)
    return [
        low is not None and low <= t <= high
        for (low, high), t in zip(ends, truths.values(), strict=True)
    ]


def coverage(measure, truths, runs):
    """`truths` and the answer are by group and metric."""
    hits = list(process_map(partial(_hits, measure, truths), range(runs), batch=50))
    rows = {}
    for (group, name), share in zip(truths, np.mean(hits, axis=0), strict=True):
        rows.setdefault(group, {})[f"`{name}`"] = share
    return rows


def at_a_shared_target(threshold, is_clustered, runs):
    own, rival = true_rates(threshold, 0), true_rates(threshold, NOISE)
    truths = {}
    for group in ("small", "large"):
        truths |= {(group, name): own[group][name] for name in RATES}
        truths |= {(group, f"{n}_diff"): own[group][n] - rival[group][n] for n in RATES}
    measure = partial(results_of, "compare", {"threshold": threshold}, is_clustered)
    return coverage(measure, truths, runs)


def against_the_large(threshold, is_clustered, runs):
    small, large = (true_rates(threshold, 0)[group] for group in ("small", "large"))
    truths = {("small", f"{name}_diff"): small[name] - large[name] for name in RATES}
    truths["small", "flagged_ratio"] = small["flagged"] / large["flagged"]
    options = {"threshold": threshold, "against": "large"}
    return coverage(partial(results_of, "confusion", options, is_clustered), truths, runs)["small"]


def _covers_accuracy(questions, truth, won, lost):
    kinds = np.repeat([0, 1, 2], [won, lost, questions - won - lost])
    found = calibcli.compare(correct={"old": kinds != 0, "new": kinds != 1})["new"]
    return found.multi_accuracy_diff_ci_low <= truth <= found.multi_accuracy_diff_ci_high


def of_accuracy(questions, won, lost):
    """The candidate alone is right on `won` questions, on average, and the baseline on `lost`.

    The interval rests on those two counts alone, so its coverage is a sum and needs no runs.
    """
    drawn = multinomial(questions, np.array([won, lost, questions - won - lost]) / questions)
    counts = np.array([(w, m, questions - w - m) for w in range(90) for m in range(60)])
    chances = drawn.pmf(counts)
    likely = chances > 1e-6
    hits = [
        _covers_accuracy(questions, (won - lost) / questions, *one[:2]) for one in counts[likely]
    ]
    return {"`multi_accuracy_diff`": chances[likely] @ hits}


def main(runs=2000):
    designs = {False: "", True: ", clusters"}
    rows = {
        f"`{threshold}`, {group} group{design}": shares
        for threshold in ("fpr=0.1", "top=0.2", "sensitivity=0.8")
        for is_clustered, design in designs.items()
        for group, shares in at_a_shared_target(threshold, is_clustered, runs).items()
    }
    print_table(f"A shared target, {runs:,} runs", rows)
    rows = {
        f"`{threshold}`{design}": against_the_large(threshold, is_clustered, runs)
        for threshold in ("0.4", "fpr=0.1")
        for is_clustered, design in designs.items()
    }
    print_table("`--against`", rows)
    sizes = [(200, 40, 20), (200, 5, 5), (200, 8, 2), (200, 10, 0), (2000, 7, 3)]
    rows = {
        f"{n:,} questions, {won} won and {lost} lost": of_accuracy(n, won, lost)
        for n, won, lost in sizes
    }
    print_table("`--correct`", rows)


if __name__ == "__main__":
    main()
