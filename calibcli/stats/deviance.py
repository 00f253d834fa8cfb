"""How far an event rate is from the rate that was predicted."""

import math

import numpy as np

from calibcli.cases import Floats
from calibcli.stats.intervals import chi_squared_p


def signed_root(rate: float, predicted: float, trials: float) -> float:
    """The root of the binomial deviance: a z that holds in the tails where few events are expected.

    >>> round(signed_root(0.6, 0.5, 100), 3), round(signed_root(0, 0.5, 10), 3)
    (2.007, -3.723)
    """
    (found,) = deviances(*np.array([[rate], [predicted], [trials]], dtype=float))
    return math.copysign(math.sqrt(found), rate - predicted)


def equal_rates_p(rates: Floats, trials: Floats) -> float:
    """The likelihood-ratio test, with Yates' correction so that small groups cannot fool it."""
    shared = np.full(len(rates), np.average(rates, weights=trials))
    nearer = rates - (rates - shared).clip(-0.5 / trials, 0.5 / trials)
    return chi_squared_p(float(deviances(nearer, shared, trials).sum()), len(rates) - 1)


def deviances(rates: Floats, predicted: Floats, trials: Floats) -> Floats:
    """At least half an outcome of each kind is expected, so that one surprise is never proof."""
    least = np.minimum(0.5 / trials + 2.0**-53, 0.5)
    hedged = np.minimum(np.maximum(predicted, least), 1 - least)
    seen, due = np.array([rates, 1 - rates]), np.array([hedged, 1 - hedged])
    of_events, of_others = seen * np.log(np.where(seen > 0, seen / due, 1))
    beyond_both = (rates - hedged) * (rates - predicted) > 0
    found: Floats = np.maximum(2 * trials * (of_events + of_others), 0) * beyond_both
    return found
