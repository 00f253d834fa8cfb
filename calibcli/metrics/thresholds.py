"""What --threshold can say, and where among the scores that falls."""

import math
from typing import Any, NamedTuple

import numpy as np

from calibcli.base.errors import UnfitOptionError
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.family import ONE_CLASS
from calibcli.options.option import Option, to_float
from calibcli.stats.intervals import wilson_bounds
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Chunk, Tally

# A number, "youden", or a target or cost as `_parse` spells it. None is the default.
Threshold = float | str | None

DEFAULT_THRESHOLD = 0.5
# The metric that each kind of target holds.
_TARGETS = {
    "fpr": "specificity",
    "specificity": "specificity",
    "sensitivity": "sensitivity",
    "top": "flagged",
    "ppv": "ppv",
}
_FORMS = "a number, youden, fpr=X, specificity=X, sensitivity=X, ppv=X, top=X or cost=A:B"
_OTHER_NAMES = {
    "precision": "ppv",
    "recall": "sensitivity",
    "tpr": "sensitivity",
    "tnr": "specificity",
}
# 1 - 0.9 is a hair under 0.1, and must still allow one row in ten.
_SLACK = 1e-12


def _parse(given: Any) -> Threshold:
    """Reads a value of --threshold into its standard form.

    >>> _parse("5%"), _parse("FPR = 0.7%"), _parse("cost=1:9.0")
    (0.05, 'fpr=0.007', 'cost=1:9')
    """
    kind, is_named, text = str(given).lower().replace(" ", "").partition("=")
    if kind == "youden" and not is_named:
        return kind
    if not is_named and math.isfinite(value := _share(kind)):
        return value
    if kind in ("fpr", "top") and text == "1":
        raise ValueError(f"{kind}=1% for one in a hundred, or {kind}=100% to flag every row")
    if kind in _TARGETS:
        if not 0 <= (level := _share(text)) <= 1:
            raise ValueError(f"a share from 0 to 1, as in {kind}=0.05 or {kind}=5%")
        return f"{kind}={level:.15g}"
    if kind == "cost":
        costs = [to_float(cost) for cost in text.split(":")]
        if len(costs) != 2 or not all(0 < cost < 1e300 for cost in costs):
            raise ValueError("cost=A:B, the costs above 0 of a false alarm and of a miss")
        return f"cost={costs[0]:.15g}:{costs[1]:.15g}"
    ours = f" (our name for {kind} is {_OTHER_NAMES[kind]})" if kind in _OTHER_NAMES else ""
    raise ValueError(_FORMS + ours)


def _share(text: str) -> float:
    # By its exponent, since 0.7 / 100 is not the float 0.007.
    return to_float(f"{text[:-1]}e-2" if text.endswith("%") else text)


THRESHOLD = Option(
    "threshold",
    f"Call scores at or above this positive: {_FORMS}, where X may be written 1%. Repeats.  "
    "[default: 0.5]",
    _parse,
    "X",
    table="thresholds",
)


class Cut(NamedTuple):
    """Scores from `lowest` on are called positive. `threshold` is a probability if they can be."""

    lowest: float
    threshold: float


class Target(NamedTuple):
    """A share of events or of calls that must be reached, or one of rows that may be called."""

    metric: str
    share: float

    def cut(self, tally: Tally) -> Cut:
        """The cut that just meets the target. Ties are never split."""
        everyone = tally.population
        if self.metric == "sensitivity":
            needed = (self.share - _SLACK) * tally.total_positives
            meeting = sum(tally.map(lambda c: np.count_nonzero(c.tp >= needed)))
            return _at_score(tally, tally.scores[meeting - 1])
        if self.metric == "ppv":
            firsts = tally.map(
                lambda c: c.score[(c.tp >= (self.share - _SLACK) * c.called) & (c.size > 0)][:1]
            )
            lowest = np.concatenate(firsts)
            return _at_score(tally, lowest[0]) if len(lowest) else Cut(math.inf, math.inf)
        if self.metric == "flagged":
            allowed = (self.share + _SLACK) * everyone.total
            entry = int(sum(everyone.map(lambda c: np.count_nonzero(c.called > allowed))))
        else:
            allowed = (self.share + _SLACK) * tally.total_negatives
            failing = sum(tally.map(lambda c: np.count_nonzero(c.fp > allowed)))
            highest_failing = tally.scores[failing - 1] if failing else -math.inf
            entry = int(everyone.scores.searchsorted(highest_failing, side="right"))
        if entry == len(everyone):
            return Cut(math.inf, math.inf)
        return _at_score(tally, everyone.scores[entry])

    def neighbours(self, tally: Tally) -> list[Cut]:
        """The cuts at both ends of the share's own 95% interval."""
        bounds = wilson_bounds(self.share, self.denominator(tally), None, 0.05)
        return [self._replace(share=bound).cut(tally) for bound in bounds]

    def denominator(self, tally: Tally) -> int:
        """The number of rows that the share is taken of."""
        counted = tally.counted
        if self.metric == "ppv":
            called = sum(counted.above(int(counted.scores.searchsorted(self.cut(tally).lowest))))
            return max(math.ceil(called), 1)
        of_class = {"sensitivity": counted.total_positives, "specificity": counted.total_negatives}
        rows: int = math.ceil(of_class.get(self.metric, counted.total))
        return rows


def target_of(threshold: Threshold) -> Target | None:
    kind, _, level = str(threshold).partition("=")
    if kind not in _TARGETS:
        return None
    return Target(_TARGETS[kind], 1 - float(level) if kind == "specificity" else float(level))


def states_costs(threshold: Threshold) -> bool:
    """Whether it says how a false alarm weighs against a miss. One found in the data does not."""
    return threshold != "youden" and target_of(threshold) is None


def find_cut(tally: Tally, threshold: Threshold) -> Cut | Note:
    """Where `threshold` falls, or why it falls nowhere. Positive means score >= threshold."""
    if target := target_of(threshold):
        return target.cut(tally) if target.denominator(tally) else ONE_CLASS
    if threshold == "youden":
        return _youden(tally) if tally.pairs else ONE_CLASS
    if threshold is None:
        return _fixed(tally, DEFAULT_THRESHOLD) if tally.scale else _no_default_note()
    if not isinstance(threshold, str):
        return _fixed(tally, threshold)
    if tally.scale is None:
        problem = (
            f"{arg.threshold} {threshold} needs scores that are probabilities. See {arg.scale}."
        )
        raise UnfitOptionError("bad_threshold", problem)
    false_alarm, miss = map(float, threshold.removeprefix("cost=").split(":"))
    return _fixed(tally, false_alarm / (false_alarm + miss))


def _fixed(tally: Tally, threshold: float) -> Cut:
    if tally.scale and not 0 <= threshold <= 1:
        problem = (
            f"{arg.threshold} {threshold:g} is outside 0 to 1. It is a probability whenever the "
            "scores have a scale, also with percentages and log-odds."
        )
        raise UnfitOptionError("bad_threshold", problem)
    everyone = tally.population
    entry = everyone.first_at(threshold)
    return Cut(float(everyone.scores[entry]) if entry < len(everyone) else math.inf, threshold)


def _at_score(tally: Tally, score: float) -> Cut:
    shown = to_probability(np.array([score]), tally.scale)[0] if tally.scale else score
    return Cut(float(score), float(shown))


def _youden(tally: Tally) -> Cut:
    """The highest observed score that maximises TPR - FPR, compared in whole numbers."""

    def best(c: Chunk) -> tuple[Any, float]:
        gain = tally.exact(c.tp) * tally.total_negatives - tally.exact(c.fp) * tally.total_positives
        if not tally.whole:
            # Or rounding in the sums of weights would decide ties.
            gain = (gain / tally.pairs).round(12)
        return gain.max(), c.score[::-1][gain[::-1].argmax()]

    return _at_score(tally, max(tally.map(best))[1])


def _no_default_note() -> Note:
    return Note(
        "no_threshold",
        f"There is no confusion table: scores that are not probabilities need {arg.threshold} or "
        f"{arg.scale}.",
    )
