"""Straight lines between probabilities, however close together they lie."""

import numpy as np

from calibcli.cases import Floats

_MAGNIFIER = 2.0**200


def interpolate(scores: Floats, knots: Floats, values: Floats) -> Floats:
    """Linear between the knots, and constant outside them.

    >>> interpolate(np.array([1e-320]), np.array([0, 2e-320]), np.array([0.0, 1.0])).round(9)
    array([0.5])
    """
    # Scaled by a power of two, exactly, so that slopes between subnormal scores stay finite.
    if knots[0] < 1e-290:
        scores, knots = scores * _MAGNIFIER, knots * _MAGNIFIER
    return np.interp(scores, knots, values)
