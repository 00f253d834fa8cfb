"""What a result can support about a metric, given its doubts and its amount of evidence.

The gate and the findings of every command ask here, so they cannot disagree.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from calibcli.base.doubts import DOUBTS
from calibcli.base.text import counted
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.family import Metric
from calibcli.run.doubting import bears_on
from calibcli.run.job import Job
from calibcli.run.phrasing import words_for
from calibcli.run.results import Result
from calibcli.stats.intervals import NO_WIDTH

# Independent rows of each class. With fewer than the first, a test could hardly find a fault; than
# the second, a standard error is itself a guess; than the third, intervals are too narrow.
_TO_TEST, _TO_GO_BY_AN_ERROR, _TO_BE_CLEAR = 5, 10, 30
OF_ONE_CLASS = {"sensitivity": "positives", "specificity": "negatives", "fpr": "negatives"}


def support(result: Result, name: str, job: Job, baseline: Result | None = None) -> "Support":
    """What `result` can support about the metric `name`. A difference rests on `baseline` too."""
    metric = OWNER[name]
    return Support(
        metric, (result, baseline) if baseline and metric.difference_of else (result,), job
    )


class Support(NamedTuple):
    """The basis of a metric. `samples` are the results that it rests on, its own first."""

    metric: Metric
    samples: Sequence[Result]
    job: Job

    def doubts(self, *, on_intervals: bool) -> list[str]:
        """The codes of the doubts on the value, or on its interval too, that are not accepted."""
        return [code for code in self._codes(on_intervals) if code not in self.job.gate.accepted]

    def accepted(self, *, on_intervals: bool) -> list[str]:
        return [code for code in self._codes(on_intervals) if code in self.job.gate.accepted]

    def _codes(self, on_intervals: bool) -> list[str]:
        return [
            code
            for code in self.samples[0].doubts
            if (on_intervals or DOUBTS[code].on == "values") and bears_on(code, self.metric)
        ]

    @property
    def can_show_a_fault(self) -> bool:
        return self._worth >= _TO_TEST

    @property
    def has_sound_error(self) -> bool:
        """Whether there are the rows to take a standard error as known."""
        return self._worth >= _TO_GO_BY_AN_ERROR

    @property
    def _worth(self) -> float:
        if own_class := OF_ONE_CLASS.get(self.metric.difference_of or self.metric.name):
            return min(float(getattr(sample.evidence, own_class)) for sample in self.samples)
        return min(sample.worth_of_rarer_class for sample in self.samples)

    @property
    def lack(self) -> str | None:
        """Why this is no clear evidence, or None if it is. Whatever reassures needs that."""
        if doubts := self.doubts(on_intervals=True):
            return f"it is in doubt ({', '.join(doubts)})"
        return self.weakness

    @property
    def weakness(self) -> str | None:
        """Why this is no clear evidence, doubts apart."""
        return None if self.metric.is_exact else self.shortage or self._fault_of_the_interval()

    @property
    def shortage(self) -> str | None:
        """What there is too little of for clear evidence, or None if there is enough."""
        needed = f", where {_TO_BE_CLEAR} are needed"
        sample = self._least(lambda one: one.evidence.least)
        if sample is not None and not self._has_answers_enough:
            return _scarcity(sample, self.job) + (needed if sample.worth_of_rarer_class else "")
        if (sample := self._least(lambda one: one.metrics.get("clusters"))) is not None:
            return f"only {counted(int(sample.metrics['clusters'] or 0), 'cluster')}{needed}"
        if (rate := self.metric.difference_of or self.metric.name) in ("ppv", "npv"):

            def calls(sample: Result) -> float | None:
                estimate = sample.measurement.estimate(rate)
                return estimate.trials if estimate else None

            if (sample := self._least(calls)) is not None:
                return f"{rate} rests on only {counted(_whole(calls(sample) or 0), 'call')}{needed}"
        return None

    @property
    def _has_answers_enough(self) -> bool:
        """A model that is nearly always right has few wrong answers, and a clear accuracy.

        Wilson's interval allows for that. A difference needs rows on which the models differ.
        """
        estimate = self.samples[0].measurement.estimate(self.metric.name)
        is_accuracy = (self.metric.difference_of or self.metric.name) == "multi_accuracy"
        if not is_accuracy or estimate is None or self.job.is_set("weight"):
            return False
        rows = min(sample.metrics["n"] or 0 for sample in self.samples)
        differing = ((estimate.se or 0) * rows) ** 2 + rows * estimate.value**2
        has_sound_interval = (
            differing >= _TO_GO_BY_AN_ERROR if self.metric.difference_of else estimate.trials
        )
        return rows >= _TO_BE_CLEAR and bool(has_sound_interval)

    def _least(self, amount: Callable[[Result], float | None]) -> Result | None:
        """The sample that has least of this, if that is too little."""
        amounts = ((amount(sample), at) for at, sample in enumerate(self.samples))
        short = [
            (size, at) for size, at in amounts if size is not None and _whole(size) < _TO_BE_CLEAR
        ]
        return self.samples[min(short)[1]] if short else None

    def _fault_of_the_interval(self) -> str | None:
        if self.metric.interval is None:
            return None
        estimate, settings = (
            self.samples[0].measurement.estimate(self.metric.name),
            self.job.settings,
        )
        if estimate is None or estimate.interval is None:
            return "there is no interval"
        low, high = estimate.interval(settings.alpha)
        if high - low < NO_WIDTH:
            return "the interval has no width"
        if self.metric.interval == "bootstrap" and 0 < settings.bootstrap * settings.alpha < 2:
            return "too few resamples to reach the tails"
        return None


def _whole(worth: float) -> int:
    """Rounded down, though not for a rounding error."""
    return int(worth + 1e-6)


def _scarcity(sample: Result, job: Job) -> str:
    """How much there is of the scarcer class, in independent units."""
    evidence, words = sample.evidence, words_for(sample)
    noun = words.event if evidence.positives <= evidence.negatives else words.other
    worth = _whole(evidence.least)
    if not sample.worth_of_rarer_class:
        return f"there are no {noun}s"
    if evidence.least < sample.worth_of_rarer_class:
        return f"with these weights, the effective number of cases with one outcome is only {worth}"
    if job.is_set("weight"):
        return f"with these weights, the effective number of {noun}s is only {worth}"
    if job.is_set("cluster"):
        return f"{noun}s occur in only {counted(worth, 'cluster')}"
    return f"only {counted(worth, noun)}"
