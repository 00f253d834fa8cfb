"""What is normal for one group: how its scores lie, and what risks they mean."""

import numpy as np

from calibcli.commands.monitor.log_rows import LogRows
from calibcli.metrics.thresholds import Cut, Threshold, find_cut
from calibcli.stats.cases import Floats, Integers
from calibcli.stats.logistic import LineFit, LineFitter
from calibcli.stats.scales import expit, to_log_odds

_RANKS = 200
_FEWEST_OF_A_CLASS = 10


class Reference:
    """What is normal: the `scored` rows of the reference, and the `settled` ones among them."""

    def __init__(self, scored: LogRows, settled: LogRows, threshold: Threshold) -> None:
        self.scored, self._edges = scored, scored.tally.quantiles(_RANKS)
        self.deciles = np.unique(scored.tally.quantiles(10)[1:-1])
        # None where the outcomes are too few to go by.
        self.settled = settled if _has_both_classes(settled) else None
        self.line: LineFit | None = None
        if _has_both_classes(settled.calibrated):
            self.line = LineFitter(settled.calibrated.tally).fit(free_slope=True)
        of_cut = self.settled if _needs_labels(threshold) else scored
        cut = None
        if of_cut and threshold is not None:
            cut = find_cut((of_cut.calibrated or of_cut).tally, threshold)
        self.threshold = cut.threshold if isinstance(cut, Cut) else None

    def places(self, scores: Floats) -> Floats:
        """Each score's place among those of the reference, from 0 to 1. Ties count half."""
        below: Integers = self._edges.searchsorted(scores)
        up_to, is_tied = below.copy(), self._edges.take(below, mode="clip") == scores
        up_to[is_tied] = self._edges.searchsorted(scores[is_tied], "right")
        return (below + up_to) / (2 * len(self._edges))

    def recalibrated(self, series: LogRows) -> tuple[Floats, Floats]:
        """The risks by the reference's line, and the log-odds about the pivot of that line."""
        assert self.line is not None
        log_odds = to_log_odds(series.scores, series.cases.scale or "probability").clip(-40, 40)
        return expit(self.line.intercept + self.line.slope * log_odds), log_odds - self.line.pivot


def _has_both_classes(series: LogRows) -> bool:
    events = series.rows(series.events).sum()
    return bool(min(events, series.rows().sum() - events) >= _FEWEST_OF_A_CLASS)


def _needs_labels(threshold: Threshold) -> bool:
    return isinstance(threshold, str) and not threshold.startswith(("top=", "cost="))
