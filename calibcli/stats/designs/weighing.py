"""What the rows weigh, by score and class, and so what a row that was not sampled would weigh.

Weights may follow the class, as in a case-control study, or the score, as when only one low score
in a hundred is labelled. So a row is taken to weigh what its neighbours in score do, times a factor
for its class.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from calibcli.stats.cases import Floats
from calibcli.stats.influence import Rate, Stepwise
from calibcli.stats.tally import Tally


class Weighing:
    """The weights of the rows, from two tallies of the same entries: weights and their squares.

    Every mean here counts a row by its weight, as the variance of a sum does.
    """

    def __init__(self, weights: Tally, squares: Tally) -> None:
        self._weights, self._squares = weights, squares

    @cached_property
    def _event_factor(self) -> float:
        """What an event weighs against a non-event of about its score."""
        weights, squares = self._weights, self._squares
        (events,), (others,) = weights.positives.nonzero(), weights.negatives.nonzero()
        if not (len(events) and len(others)):
            return 1.0
        of_events = np.log(squares.positives[events] / weights.positives[events])
        of_others = np.log(squares.negatives[others] / weights.negatives[others])
        gaps = of_events - np.interp(events, others, of_others)
        return float(np.exp(np.median(gaps)))

    def heavier_unseen(self, rate: Rate, value: float) -> tuple[float, float]:
        """How much more a further hit, and a further miss, would weigh than those seen do.

        The unit is the weight that the rate's variance implies for a row.
        """
        weights, squares, usual = self._by_cell(rate.trials.edges)
        hits = _cells(rate.hits)
        sides = hits, _cells(rate.trials) - hits
        of_all = (squares * _cells(rate.trials)).sum() / (weights * _cells(rate.trials)).sum()
        seen = [_ratio(squares * side, weights * side, of_all) for side in sides]
        expected = [_ratio(usual * side, weights.sum(axis=0) * side, 0.0) for side in sides]
        implied = (1 - value) * seen[0] + value * seen[1]
        hit, miss = (max(due - had, 0) / implied for due, had in zip(expected, seen, strict=True))
        return float(hit), float(miss)

    def worth_at_worst(self) -> float:
        """How many rows the scarcer class is worth, if its rows could lie at any score."""
        weights, _, usual = self._by_cell(())
        return float((weights * weights.sum() / usual).min())

    def _by_cell(self, edges: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """Sums of weights, in rows for events and others, with a column for each step.

        Gives their weights, the squares, and what the squares of the whole step would add up to if
        all its rows were of that class.
        """
        cuts = [0, *self._weights.scores.searchsorted(edges).tolist(), len(self._weights)]
        weights, squares = (
            np.array([tally.between(*span) for span in pairwise(cuts)], dtype=float).T
            for tally in (self._weights, self._squares)
        )
        as_events = squares[0] + squares[1] * self._event_factor
        return weights, squares, np.array([as_events, as_events / self._event_factor])


def _cells(steps: Stepwise) -> Floats:
    return np.array([steps.event, steps.other], dtype=float)


def _ratio(above: Floats, below: Floats, otherwise: float) -> float:
    return float(above.sum() / below.sum()) if below.any() else otherwise
