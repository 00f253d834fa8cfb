"""A made-up population whose true metrics are known, for the studies of coverage."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from calibcli.base.parallel import process_map
from calibcli.commands import COMMANDS
from calibcli.commands.usage import job_for
from calibcli.run.selection import narrowed
from calibcli.stats.cases import Cases, Sampling

SPREAD, NOISE = 1.3, 0.8


class Drawn(NamedTuple):
    """`scores` are the true risks; `rival` adds noise to their log-odds."""

    labels: np.ndarray
    scores: np.ndarray
    rival: np.ndarray

    def models(self, groups=None, **sampling):
        given = {
            "source": "",
            "outcomes": self.labels,
            "scale": "probability",
            "groups": groups or {},
        }
        given["sampling"] = Sampling(**sampling)
        return [
            Cases(model="rival", scores=[self.rival], **given),
            Cases(model="true", scores=[self.scores], **given),
        ]


def cases(rng, size, mean, clusters=None, shared=0.3):
    """A cluster has this share of the variance of its rows' risk, noise and luck in common."""

    def normal():
        if clusters is None:
            return rng.normal(size=size)
        of_cluster = rng.normal(size=clusters.max() + 1)[clusters]
        return shared**0.5 * of_cluster + (1 - shared) ** 0.5 * rng.normal(size=size)

    log_odds = mean + SPREAD * normal()
    scores = expit(log_odds)
    return Drawn(ndtr(normal()) < scores, scores, expit(log_odds + NOISE * normal()))


class Truth:
    """One model in the whole population, by numerical integration over a fine grid."""

    def __init__(self, mean, noise=0.0):
        spread = np.hypot(SPREAD, noise)
        z = np.linspace(7, -7, 20_001)
        self.scores = expit(mean + spread * z)
        # The true log-odds, given the model's, are normal.
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        given = mean + SPREAD**2 / spread * z[:, None] + SPREAD * noise / spread * nodes
        risks = expit(given) @ weights / weights.sum()
        mass = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
        self.events, self.others = mass * risks, mass * (1 - risks)
        self.tp, self.fp = (each.cumsum() - each / 2 for each in (self.events, self.others))

    def auc(self):
        return self.others @ self.tp / (self.events.sum() * self.others.sum())

    def brier(self):
        return self.events @ (1 - self.scores) ** 2 + self.others @ self.scores**2


def candidate(models, names, options=None, reading=None):
    """The result of the second model against the first."""
    return (
        COMMANDS["compare"]
        .in_memory(narrowed(job_for(COMMANDS["compare"], options or {}, reading), names), models)
        .results[-1]
    )


def covers(result, name, truth):
    """An undefined interval counts as a miss."""
    bounds = result.interval(name)
    return bounds is not None and bounds[0] <= truth <= bounds[1]


def shares_covered(result_of, truths, runs):
    """`result_of` takes a seed."""
    hits = list(process_map(partial(_hits, result_of, truths), range(runs), batch=50))
    return {f"`{name}`": share for name, share in zip(truths, np.mean(hits, axis=0), strict=True)}


def _hits(result_of, truths, seed):
    result = result_of(seed)
    return [covers(result, name, truth) for name, truth in truths.items()]


def print_table(corner, rows):
    """`rows` maps a title to shares by name."""
    names = list(next(iter(rows.values())))
    print(f"\n| {corner} | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for title, shares in rows.items():
        print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares.values())} |")
