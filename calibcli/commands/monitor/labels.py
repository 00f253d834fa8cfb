"""Which periods have their labels, and for how long they have been lacking."""

import math
from typing import NamedTuple

import numpy as np

from calibcli.stats.cases import Floats, Mask

# Of the reference's share of labels: what a period must reach, without --label-delay and with it.
_SETTLED, _NOT_DRY = 0.95, 0.5
# So many periods in a row show that labels are coming in, and give an alarm time to rise.
_A_RUN = 7
_FEWEST_DUE = 10
# In standard deviations. It is this many since the shortfall is picked from every group's.
_BEYOND_CHANCE = 4.5


class Labels(NamedTuple):
    """Each period's rows, its labels, and the labels that the reference leads to expect."""

    rows: Floats
    known: Floats
    due: Floats
    delay: int | None

    @classmethod
    def of(cls, rows: Floats, known: Floats, is_usual: Mask, delay: int | None) -> "Labels":
        share = known[is_usual].sum() / max(rows[is_usual].sum(), 1)
        return cls(rows, known, rows * share, delay)

    @property
    def settled(self) -> Mask:
        """The periods that are judged on outcomes."""
        if self.delay is None:
            return (self.known >= _SETTLED * self.due) & (self.known > 0)
        return (np.arange(len(self.rows)) < len(self.rows) - self.delay) & (self.known > 0)

    @property
    def lacking(self) -> int:
        """The number of newest periods in which labels have been short, beyond chance.

        All rows can be settled while one group is not, and --label-delay settles by age alone.
        """
        least = _SETTLED if self.delay is None else _NOT_DRY
        filled = np.flatnonzero(self.rows)
        is_sound = self.known[filled] >= least * self.due[filled]
        ends_a_run = np.convolve(is_sound, np.ones(_A_RUN))[: len(filled)] == _A_RUN
        after = int(np.flatnonzero(ends_a_run).max(initial=-1)) + 1
        if is_sound[after:].all():
            return 0
        since = int(filled[after + int(is_sound[after:].argmin())])
        rows, known, due = (float(one[since:].sum()) for one in (self.rows, self.known, self.due))
        # Where only a sample is labelled, some periods fall short by chance.
        chance = _BEYOND_CHANCE * math.sqrt(max(due * (1 - due / rows), 0))
        if due < _FEWEST_DUE or known >= min(due - chance, _SETTLED * due):
            return 0
        return len(self.rows) - since - int(is_sound[filled >= since].sum())
