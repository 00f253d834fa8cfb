"""How often the 95% intervals cover the truth, in seeded simulation. Prints a Markdown table."""

import numpy as np
from scipy.special import expit, logit, ndtr

from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.run.pipeline import by_group
from calibcli.run.selection import narrowed
from calibcli.stats.cases import BinaryCases

COVERED = ("auc", "auc_diff", "brier", "oe_ratio", "cal_intercept", "cal_slope")
TESTS = ("hl_c_p_external", "hl_c_p")
RIVAL_NOISE = 1.0
# Rows, and the highest score; scores are uniform from 0 and calibrated.
SCENARIOS = {
    "n = 1,000": (1000, 1.0),
    "n = 100": (100, 1.0),
    "n = 1,000, 2% prevalence": (1000, 0.04),
}


def truths(top):
    """Population values: in closed form, except the rival's AUC, which is integrated."""
    scores = (np.arange(2000) + 0.5) / 2000 * top
    events, others = scores / scores.sum(), (1 - scores) / (1 - scores).sum()
    gap = logit(scores)[:, None] - logit(scores)
    rival_auc = events @ ndtr(gap / (RIVAL_NOISE * np.sqrt(2))) @ others
    auc = (2 / 3 - top / 4) / (1 - top / 2)
    return {
        "auc": auc,
        "auc_diff": auc - rival_auc,
        "brier": top / 2 - top**2 / 3,
        "oe_ratio": 1,
        "cal_intercept": 0,
        "cal_slope": 1,
    }


def study(n, top, repeats, seed=0):
    """Shares of the repeats. An undefined interval counts as a miss."""
    rng, truth = np.random.default_rng(seed), truths(top)
    job = narrowed(job_for(COMMANDS["compare"], {}), [*COVERED, *TESTS, "ece", "ece_noise"])
    outcomes = []
    for _ in range(repeats):
        scores = rng.random(n) * top
        labels = rng.random(n) < scores
        rival = expit(logit(scores) + rng.normal(0, RIVAL_NOISE, n))
        models = [
            BinaryCases(model=name, source=name, labels=labels, scores=own, scale="probability")
            for name, own in (("rival", rival), ("calibrated", scores))
        ]
        result = by_group(models, job)[1]
        bounds = {name: result.interval(name) or (np.inf, -np.inf) for name in COVERED}
        outcomes.append(
            [bounds[name][0] <= truth[name] <= bounds[name][1] for name in COVERED]
            + [result.metrics[name] < 0.05 for name in TESTS]
            + [result.metrics["ece"], result.metrics["ece_noise"]]
        )
    *shares, ece, noise = np.mean(outcomes, axis=0)
    return dict(zip([*COVERED, *TESTS], shares, strict=True)) | {"ece_noise": noise / ece}


def main(repeats=10_000):
    results = [study(n, top, repeats) for n, top in SCENARIOS.values()]
    print(f"| {repeats:,} repeats | {' | '.join(SCENARIOS)} |\n|---|{'--:|' * len(SCENARIOS)}")
    for name in results[0]:
        what = "covers" if name in COVERED else "rejects" if name in TESTS else "/ mean `ece`"
        print(f"| `{name}` {what} | {' | '.join(f'{one[name]:.1%}' for one in results)} |")


if __name__ == "__main__":
    main()
