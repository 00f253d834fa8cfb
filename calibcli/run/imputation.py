"""One result from several completed data sets. Source: Rubin (1987), Multiple Imputation."""

import math
from collections.abc import Sequence

import numpy as np

from calibcli.base.notes import Note
from calibcli.metrics.catalog import CATALOG
from calibcli.run.pooled_curves import pooled_curves
from calibcli.stats.designs.base import trials_behind
from calibcli.stats.intervals import (
    NO_WIDTH,
    Estimate,
    Spread,
    on_log_scale,
    symmetric,
    tested_difference,
    wilson,
)
from calibcli.stats.measurement import Evidence, Measurement, Value

_WHOLE = ("n", "positives", "negatives", "n_censored", "n_competing", "n_at_risk", "clusters")
# Of what serves only the findings. The others, such as a range of scores, differ from set to set.
_COMPARABLE = (
    *("mean_score", "dropout_trend", "dropout_bands", "risk_in_bands"),
    *("risk_q1", "risk_median", "risk_q3"),
)


def combined(sets: Sequence[Measurement], alpha: float) -> Measurement:
    """What is undefined in any set is undefined."""
    values = {name: _pooled(name, sets) for name in sets[0].values if _can_pool(name)}
    message = (
        f"Pooled over {len(sets)} imputations by Rubin's rules. Tests of fit and tables of bins do "
        "not pool, and are left out."
    )
    first_of_kind = {note.code: note for one in reversed(sets) for note in one.notes}
    worth = [one.evidence for one in sets if one.evidence]
    return Measurement(
        values,
        [Note("imputed", message), *first_of_kind.values()],
        made_by=Measurement.merged(sets).made_by,
        evidence=Evidence(*np.mean(worth, axis=0).tolist()) if worth else None,
        curves=pooled_curves(sets, alpha),
    )


def _can_pool(name: str) -> bool:
    metric = CATALOG.get(name)
    if metric is None:
        return name in _COMPARABLE
    return metric.topic != "hl" and not name.startswith("spiegelhalter")


def _pooled(name: str, sets: Sequence[Measurement]) -> Value:
    each = [estimate for one in sets if (estimate := one.estimate(name))]
    if len(each) < len(sets):
        return None
    values, shape = np.array([one.value for one in each], float), each[0].shape
    mean = float(values[0] if (values == values[0]).all() else values.mean())
    # Differences that cancel must not leave rounding noise to be tested.
    mean = 0.0 if abs(mean) < NO_WIDTH * np.abs(values).max() else mean
    if shape is None or any(one.se is None for one in each):
        return round(mean) if name in _WHOLE else mean
    errors = np.array([one.se for one in each], float)
    if shape == "ratio":
        spread = _rubin(np.log(values), errors / values, each)
        centre = math.exp(np.log(values).mean())
        return on_log_scale(centre, Spread(centre * spread.se, spread.df))
    spread = _rubin(values, errors, each)
    if shape == "rate":
        trials = min(one.trials or math.inf for one in each)
        return wilson(mean, trials_behind(mean, spread) or trials, spread)
    if each[0].p is not None:
        return tested_difference(mean, spread, (0, shape[1]))
    return symmetric(mean, spread, shape)


def _rubin(values: np.ndarray, errors: np.ndarray, each: Sequence[Estimate]) -> Spread:
    """The pooled error. If a set has few degrees of freedom, Barnard and Rubin's (1999) apply."""
    between = (1 + 1 / len(values)) * float(values.var(ddof=1))
    total = float(np.mean(errors**2)) + between
    missing = between / total if total else 0.0
    concentration = missing**2 / (len(values) - 1)
    if complete := [one.df for one in each if one.df]:
        df = float(np.mean(complete))
        concentration += (df + 3) / ((df + 1) * df * max(1 - missing, 1e-9))
    return Spread(math.sqrt(total), max(1 / concentration, 1.0) if concentration > 1e-12 else None)
