"""How often a gate fails, with and without a real drop in AUC. Prints a Markdown table."""

import numpy as np
from msgspec.structs import replace
from scipy.optimize import brentq
from scipy.special import expit, ndtr
from scipy.stats import norm

from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.options.rules import Gate, Rule
from calibcli.run.gate import judge
from calibcli.run.pipeline import by_group
from calibcli.run.selection import narrowed
from calibcli.stats.cases import BinaryCases, Grouping

LOGIT_MEAN, LOGIT_SD, NOISE, SEGMENTS = -0.5, 1.5, 0.4, 8
RULE = Rule.parse("auc_diff >= -0.01")
POLICIES = ("estimate", "pass")


def true_auc(noise):
    logits = norm.ppf((np.arange(2000) + 0.5) / 2000, LOGIT_MEAN, LOGIT_SD)
    events, others = expit(logits), expit(-logits)
    ordered = ndtr((logits[:, None] - logits) / (noise * np.sqrt(2)))
    return events @ ordered @ others / (events.sum() * others.sum())


def failure_rates(n, drop, repeats, seed=0):
    """By --unsure policy. The candidate's noise is raised until its true AUC is `drop` lower."""
    target = true_auc(NOISE) - drop
    candidate_noise = brentq(lambda noise: true_auc(noise) - target, 0.1, 5) if drop else NOISE
    rng = np.random.default_rng(seed)
    job = narrowed(job_for(COMMANDS["compare"], {}), [RULE.metric])
    failures = dict.fromkeys(POLICIES, 0)
    for _ in range(repeats):
        logits = rng.normal(LOGIT_MEAN, LOGIT_SD, n)
        labels = rng.random(n) < expit(logits)
        segments = Grouping(tuple("ABCDEFGH"), rng.integers(SEGMENTS, size=n).astype(np.uint16))
        models = [
            BinaryCases(
                model=name,
                source=name,
                labels=labels,
                scores=expit(logits + rng.normal(0, noise, n)),
                scale="probability",
                groups={"segment": segments},
            )
            for name, noise in (("baseline", NOISE), ("candidate", candidate_noise))
        ]
        results = by_group(models, job)
        for policy in POLICIES:
            checks = judge(results, replace(job, gate=Gate(rules=(RULE,), unsure=policy)))
            failures[policy] += any(check.outcome == "fail" for check in checks)
    return {policy: count / repeats for policy, count in failures.items()}


def main(repeats=2000):
    print(
        "| True drop in AUC | Rows | Point rule fails | `--unsure pass` fails |\n|---|--:|--:|--:|"
    )
    for drop, n in ((0, 1000), (0, 5000), (0, 20_000), (0.02, 5000), (0.05, 1000), (0.05, 5000)):
        rates = failure_rates(n, drop, repeats)
        print(f"| {drop or 'none'} | {n:,} | {rates['estimate']:.1%} | {rates['pass']:.1%} |")


if __name__ == "__main__":
    main()
