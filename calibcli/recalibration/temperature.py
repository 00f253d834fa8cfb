"""One number that softens or sharpens all classes. Source: Guo and others (2017), ICML 34."""

import math

import numpy as np

from calibcli.cases import Answers, Floats
from calibcli.stats.sorting import Counts

_LOG_RANGE = 7


def _log_shares(probabilities: Floats) -> Floats:
    """A row for each class, with the largest of each column at 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs: Floats = np.log(probabilities / probabilities.max(axis=0))
    return logs


def at_temperature(probabilities: Floats, temperature: float) -> Floats:
    """
    >>> at_temperature(np.array([[0.1], [0.9]]), 2).round(2).tolist()
    [[0.25], [0.75]]
    """
    odds = np.exp(_log_shares(probabilities) / temperature)
    return np.asarray(odds / odds.sum(axis=0))


def best_temperature(answers: Answers, mass: Counts) -> float | None:
    """That of the least log loss, or None if the loss falls without end.

    No temperature can move a probability of 0, so rows whose true class has that take no part.
    """
    from scipy.optimize import minimize_scalar

    possible = answers.of_the_truth() > 0
    logs = _log_shares(np.array(answers.scores)[:, possible])
    true, mass = logs[answers.truth[possible], np.arange(logs.shape[1])], mass[possible]

    def loss(log_temperature: float) -> float:
        temperature = math.exp(log_temperature)
        return float((np.log(np.exp(logs / temperature).sum(axis=0)) - true / temperature) @ mass)

    if not (true < 0).any():
        return None
    best = minimize_scalar(loss, bounds=(-_LOG_RANGE, _LOG_RANGE), options={"xatol": 1e-10})
    return math.exp(best.x) if abs(best.x) < _LOG_RANGE - 0.01 else None
