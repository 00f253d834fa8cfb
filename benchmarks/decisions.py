"""Coverage at operating points, and how often a gate on one fails. Prints Markdown tables."""

import numpy as np
from scipy.special import expit

from benchmarks.population import NOISE, SPREAD, Truth, candidate, cases, covers, print_table
from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.options.rules import Gate, Rule
from calibcli.run.selection import narrowed
from calibcli.stats.cases import Grouping

# This mean of the log-odds gives 15% events.
MEAN, ROWS, SEGMENTS = -2.25, 5000, 8


def truths():
    """By threshold, then by metric."""
    model, rival = Truth(MEAN), Truth(MEAN, NOISE)

    def sensitivity(truth):
        return np.interp(0.01 * truth.others.sum(), truth.fp, truth.tp) / truth.events.sum()

    precision = model.tp / (model.tp + model.fp)
    tp, fp = (np.interp(-0.2, -model.scores, counts) for counts in (model.tp, model.fp))
    return {
        "fpr=1%": {
            "sensitivity": sensitivity(model),
            "sensitivity_diff": sensitivity(model) - sensitivity(rival),
        },
        "top=1%": {"ppv": np.interp(0.01, model.tp + model.fp, precision)},
        "0.2": {
            "net_benefit": tp - fp * 0.2 / 0.8,
            "average_precision": model.events @ precision / model.events.sum(),
        },
    }


def study(repeats, seed=0):
    rng, true, hits = np.random.default_rng(seed), truths(), {}
    for _ in range(repeats):
        models = cases(rng, ROWS, MEAN).models()
        for threshold, values in true.items():
            result = candidate(models, values, {"threshold": threshold})
            for name, truth in values.items():
                where = "" if name == "average_precision" else f" at `{threshold}`"
                hits.setdefault(f"`{name}`{where}", []).append(covers(result, name, truth))
    return {name: np.mean(covered) for name, covered in hits.items()}


def gate_failures(rows, repeats, seed=0):
    """Of a rule on sensitivity at 1% false positives, for two equally good models."""
    rng, failures = np.random.default_rng(seed), 0
    gate = Gate(rules=(Rule.parse("sensitivity_diff >= -0.02"),), unsure="pass")
    job = narrowed(job_for(COMMANDS["compare"], {"threshold": "fpr=1%"}, gate=gate), [])
    for _ in range(repeats):
        log_odds = rng.normal(MEAN, SPREAD, rows)
        drawn = cases(rng, rows, MEAN)._replace(
            labels=rng.random(rows) < expit(log_odds),
            scores=expit(log_odds + rng.normal(0, NOISE / 2, rows)),
            rival=expit(log_odds + rng.normal(0, NOISE / 2, rows)),
        )
        segments = Grouping(tuple("ABCDEFGH"), rng.integers(SEGMENTS, size=rows).astype(np.uint16))
        failures += (
            job.command.in_memory(job, drawn.models(groups={"segment": segments})).status == "fail"
        )
    return failures / repeats


def main(repeats=2000):
    print_table(
        f"{repeats:,} runs", {name: {"Covers": share} for name, share in study(repeats).items()}
    )
    failures = {
        f"{rows:,}": {"Gate fails": gate_failures(rows, repeats)} for rows in (2000, ROWS, 20_000)
    }
    print_table("Rows, in 8 segments", failures)


if __name__ == "__main__":
    main()
