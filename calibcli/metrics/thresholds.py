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

# Of a false alarm, and of a miss.
Costs = tuple[float, float]

DEFAULT_THRESHOLD = 0.5
# The metric that each kind of target holds.
_TARGETS = {
    "fpr": "specificity",
    "specificity": "specificity",
    "sensitivity": "sensitivity",
    "top": "flagged",
    "ppv": "ppv",
}
_FORMS = (
    "a number, youden, fpr=X, specificity=X, sensitivity=X, ppv=X, top=X, top=N (rows) or cost=A:B"
)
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
        is_of_rows = kind == "top" and text.isdecimal() and len(text) < 16
        if not (0 <= (level := _share(text)) <= 1 or is_of_rows):
            rows = ", or a whole number of rows" if kind == "top" else ""
            raise ValueError(f"a share from 0 to 1, as in {kind}=0.05 or {kind}=5%{rows}")
        return f"{kind}={level:.15g}"
    if kind == "cost":
        return f"cost={_parse_costs(text, 'cost=')}"
    ours = f" (our name for {kind} is {_OTHER_NAMES[kind]})" if kind in _OTHER_NAMES else ""
    raise ValueError(_FORMS + ours)


def _parse_costs(given: Any, prefix: str = "") -> str:
    parts = given if isinstance(given, tuple | list) else str(given).split(":")
    costs = list(map(to_float, parts))
    if len(costs) != 2 or not all(0 < cost < 1e100 for cost in costs):
        raise ValueError(f"{prefix}A:B, the costs above 0 of a false alarm and of a miss")
    return f"{costs[0]:.15g}:{costs[1]:.15g}"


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
COST = Option(
    "cost",
    "What a false alarm and a miss cost, such as 1:9. Adds the metric cost.",
    _parse_costs,
    "A:B",
)


class Cut(NamedTuple):
    """Scores from `lowest` on are called positive. `threshold` is a probability if they can be."""

    lowest: float
    threshold: float

    def moved_to(self, other: "Cut") -> "Cut":
        """Calls the rows that the other cut does, but keeps the odds that weigh net benefit."""
        return self._replace(lowest=other.lowest)


class Target(NamedTuple):
    """A share of events or of calls that must be reached, or one of rows that may be called.

    A `share` above 1 is a number of rows.
    """

    metric: str
    share: float

    @property
    def holds(self) -> tuple[str, ...]:
        """The metrics that it fixes."""
        return (self.metric, "fpr") if self.metric == "specificity" else (self.metric,)

    def share_of(self, tally: Tally) -> float:
        return self.share if self.share <= 1 else min(self.share / tally.population.total, 1.0)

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
            allowed = (self.share_of(tally) + _SLACK) * everyone.total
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
        bounds = wilson_bounds(self.share_of(tally), self.denominator(tally), None, 0.05)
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


def is_found(threshold: Threshold) -> bool:
    """Whether it is found in the data. Any other says how a false alarm weighs against a miss."""
    return threshold == "youden" or target_of(threshold) is not None


def costs_in(threshold: Threshold) -> Costs | None:
    kind, _, costs = str(threshold).partition("=")
    false_alarm, _, miss = costs.partition(":")
    return (float(false_alarm), float(miss)) if kind == "cost" else None


def find_cut(tally: Tally, threshold: Threshold) -> Cut | Note:
    """Where `threshold` falls, or why it falls nowhere. Positive means score >= threshold."""
    if target := target_of(threshold):
        return target.cut(tally) if target.denominator(tally) else ONE_CLASS
    if threshold == "youden":
        return _youden(tally) if tally.pairs else ONE_CLASS
    if threshold is None:
        return _fixed(tally, DEFAULT_THRESHOLD) if tally.scale else _no_default_note()
    if (costs := costs_in(threshold)) is None:
        return _fixed(tally, float(threshold))
    if tally.scale is None:
        problem = (
            f"{arg.threshold} {threshold} needs scores that are probabilities. See {arg.scale}."
        )
        raise UnfitOptionError("bad_threshold", problem)
    return _fixed(tally, costs[0] / sum(costs))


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
