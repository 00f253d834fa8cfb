"""One result under examination."""

import math
from typing import NamedTuple

from calibcli.metrics.thresholds import Threshold
from calibcli.run.job import Job
from calibcli.run.phrasing import Words, in_brief, kind_of, number, percent, words_for
from calibcli.run.results import Result
from calibcli.run.support import Support, support
from calibcli.stats.intervals import NO_WIDTH, Bounds, quantile

# An odds ratio or a slope inside this range is at most a slight error.
SLIGHT = 0.8, 1.25


class Inquiry(NamedTuple):
    """A result under examination. For a group, `alpha` is corrected for the number of groups."""

    result: Result
    job: Job
    alpha: float
    baseline: Result | None = None

    @property
    def is_group(self) -> bool:
        return self.result.by is not None

    def support(self, name: str) -> Support:
        return support(self.result, name, self.job, self.baseline)

    @property
    def words(self) -> Words:
        return words_for(self.result)

    @property
    def ranking_metric(self) -> str:
        """The metric that stands for the ranking."""
        return "harrell_c" if self.result.question.is_open_ended else "auc"

    def at_each_threshold(self) -> list[tuple[Threshold, "Inquiry"]]:
        thresholds = self.job.settings.repeated["threshold"] or [None]
        baselines = self.baseline.at_each_repeat() if self.baseline else [None] * len(thresholds)
        each = zip(thresholds, self.result.at_each_repeat(), baselines, strict=False)
        return [(at, self._replace(result=own, baseline=its)) for at, own, its in each]

    def value(self, name: str) -> float | None:
        return self.result.measurement.value(name)

    def bounds(self, name: str) -> Bounds | None:
        estimate = self.result.measurement.estimate(name)
        return estimate.interval(self.alpha) if estimate and estimate.interval else None

    def has_error(self, name: str) -> bool:
        estimate = self.result.measurement.estimate(name)
        return estimate is not None and (estimate.se or 0) > NO_WIDTH

    def strength(self, name: str, ideal: float) -> float:
        """How many standard errors the metric lies from its ideal."""
        estimate = self.result.measurement.estimate(name)
        assert estimate is not None
        return abs(estimate.value - ideal) / estimate.se if estimate.se else math.inf

    def confirms(self, name: str, z: float) -> bool:
        """Whether a second test agrees.

        On few rows, or far in the tails, an interval is too narrow.
        """
        is_sound = not self.is_group and self.support(name).has_sound_error
        return is_sound or abs(z) > quantile(self.alpha)

    def cited(self, name: str, title: str) -> str:
        """The value in words, with the interval that the tables show."""
        value, bounds = self.result.metrics[name], self.result.interval(name)
        # A bound that just misses 1 must not read as 1.00.
        ideal = 1 if kind_of(name) == "ratio" else None
        shown, *ends = in_brief(value, bounds, apart_from=ideal)
        level = percent(1 - self.job.settings.alpha)
        return f"{title} {shown}" + (f", {level} CI {' to '.join(ends)}" if ends else "")

    def rates(self, observed: float, predicted: float) -> str:
        seen, due = share(observed), share(predicted)
        if seen == due:
            seen, due = f"{observed * 100:#.4g}%", f"{predicted * 100:#.4g}%"
        return f"{seen} {self.words.had_it}, {due} were predicted"


def is_slight(ratio: float) -> bool:
    return SLIGHT[0] <= ratio <= SLIGHT[1]


def odds_ratio(rate: float, predicted: float) -> float:
    against = (1 - rate) * predicted
    return rate * (1 - predicted) / against if against > 0 else math.inf


def share(value: float) -> str:
    """
    >>> share(0.456), share(0.01234), share(0.99996)
    ('46%', '1.23%', '99.996%')
    """
    if 0.1 <= value <= 0.99:
        return f"{value:.0%}"
    texts = (f"{value * 100:.{digits}g}" for digits in range(3, 12))
    return next((text for text in texts if text != "100"), "100") + "%"


def p_equals(p: float) -> str:
    text = number(p, "p")
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"
