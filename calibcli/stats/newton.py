"""Newton's method for a logistic likelihood, damped so that it cannot diverge."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from calibcli.stats.cases import Floats

_MOST_ITERATIONS = 200
# A step that moves no log-odds by more than this cannot worsen the likelihood.
_SAFE_STEP = 0.5


class Step(NamedTuple):
    """Newton's step from some coefficients. It is infinite where there is none."""

    change: Floats
    # Of the log-likelihood.
    gradient: Floats
    is_last: bool
    # In whatever form the caller wants it back.
    information: Any = None


@np.errstate(over="ignore", invalid="ignore")
def newton(
    coefficients: Floats,
    step_from: Callable[[Floats], Step],
    deviance: Callable[[Floats], float],
    reach: Callable[[Floats], float],
) -> tuple[Floats, Step] | None:
    """The coefficients from which the last step starts, and that step. None if there is no fit.

    `reach` gives the furthest that some coefficients move any log-odds.
    """
    step = step_from(coefficients)
    for _ in range(_MOST_ITERATIONS):
        change, distance = step.change, reach(step.change)
        if not math.isfinite(distance):
            return None
        if step.is_last:
            return coefficients, step
        share = min(1.0, (10 + 2 * reach(coefficients)) / distance)
        step = step_from(coefficients + share * change)
        # The likelihood is concave, so if it still rises at the end of the step, the step helped.
        if distance > _SAFE_STEP and not step.gradient @ change > 0:
            before, whole = deviance(coefficients), share
            while (
                share * distance > _SAFE_STEP
                and not deviance(coefficients + share * change) <= before
            ):
                share /= 2
            if share < whole:
                step = step_from(coefficients + share * change)
        coefficients = coefficients + share * change
    return None
