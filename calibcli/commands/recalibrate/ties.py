"""Pools the scores that only rounding sets apart, so that no map puts a step between them.

The votes of ten trees may come as both 0.3 and 0.30000000000000004. With a step between those, the
new score would depend on how the old one was added up, printed or stored.
"""

from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats, Integers
from calibcli.stats.sorting import run_starts_mask
from calibcli.stats.tally import Tally

# Closer to 1, single precision has too few values for what an overconfident model tells apart.
_NEAR_ONE, _DECIMALS_NEAR_ONE = 0.9999, 15


class TiedScores(NamedTuple):
    """Scores pooled where they nearly agree.

    `tally` has each pool's highest, `lowest` its lowest.
    """

    tally: Tally
    lowest: Floats


def pool_near_ties(tally: Tally) -> TiedScores:
    """Probabilities are tied if they agree to the 24 bits of single precision, however small.

    >>> tally = Tally.from_rows(labels=[0, 1, 1], scores=[0.3, 0.1 + 0.2, 0.4])
    >>> pool_near_ties(tally).lowest.tolist()
    [0.3, 0.4]
    """
    scores = tally.scores
    fractions, exponents = np.frexp(scores)
    rounded = np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
    differs_near_one = (rounded > _NEAR_ONE) & run_starts_mask(scores.round(_DECIMALS_NEAR_ONE))
    starts = np.flatnonzero(run_starts_mask(rounded) | differs_near_one)
    return TiedScores(
        tally if len(starts) == len(tally) else _merged(tally, starts), scores[starts]
    )


def _merged(tally: Tally, starts: Integers) -> Tally:
    wide = np.int64 if tally.whole else np.float64
    return Tally(
        tally.scores[np.append(starts[1:], len(tally)) - 1],
        np.add.reduceat(tally.positives, starts, dtype=wide),
        np.add.reduceat(tally.negatives, starts, dtype=wide),
        unit=tally.unit,
    )
