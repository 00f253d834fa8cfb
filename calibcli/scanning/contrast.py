"""A segment against the rest of the rows: how far apart their lines are, and whose is worse."""

from typing import NamedTuple

import numpy as np

from calibcli.cases import Floats, Mask
from calibcli.scanning.lines import Sums, Symmetric


class Side(NamedTuple):
    """A segment or the rest. In screening, the last axis has an entry for each of many segments."""

    sums: Sums
    # The variance of the summed residuals, as a multiple of that for equal rows.
    inflation: Floats
    # From the line of all the rows to this side's own.
    change: Floats

    @property
    def covariance(self) -> Symmetric:
        """Of `change`, for independent rows."""
        return self.sums.information.inverse().scaled(self.inflation)


def wald(inside: Side, rest: Side) -> Floats:
    """Chi-squared on 2 degrees of freedom. With one Newton step as the change, the score test."""
    return inside.covariance.plus(rest.covariance).inverse().form(inside.change - rest.change)


def is_worse(inside: Side, rest: Side, shared_error: Floats) -> Mask:
    """Whether the scores need more correction inside. `shared_error` is that for all the rows."""

    def error(side: Side) -> Floats:
        return side.sums.distance(np.add(side.change.T, shared_error).T)

    return error(inside) > error(rest)
