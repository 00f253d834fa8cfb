"""Follows one group, or all rows, through the periods."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from calibcli.cases import OVERALL, BinaryCases, Floats, Integers, Key, Mask
from calibcli.metrics.alarms import RECENT_PERIODS
from calibcli.metrics.thresholds import Threshold
from calibcli.monitoring.calendar import FEWEST_PERIODS, Calendar
from calibcli.monitoring.cusum import FEWEST_STEPS, Spell, evidence, spells
from calibcli.monitoring.readings import Reading, Reference, Sample
from calibcli.monitoring.volume import Volume, volume_of

# Of the reference's share of labels, which a period must reach to be settled.
_SETTLED = 0.95
# Keeps a reference with no variation at all from dividing by zero.
_LEAST_VARIANCE = 1e-8
# Under --label-delay, labels have dried up at this much of their usual share. So many must be due.
_DRY, _FEWEST_DUE = 0.5, 20
# In standard deviations. It is this many since the shortfall is picked from every group's.
_BEYOND_CHANCE = 4.5


class Test(NamedTuple):
    """A one-sided test of a reading, with the shift that is too slight to matter."""

    reading: str
    direction: int
    slight: float
    claim: str
    # The value that shows it to people.
    shown: str


SIGNALS = {
    "ranking": [Test("auc", -1, 0.02, "Ranking fell", "auc")],
    "level": [
        Test("level", 1, 0.22, "Events rose against the risks", "oe_ratio"),
        Test("level", -1, 0.22, "Events fell against the risks", "oe_ratio"),
    ],
    "slope": [Test("slope", -1, 0.2, "Risks became more extreme than the outcomes", "cal_slope")],
    "scores": [
        Test("position", 1, 0.03, "Scores rose", "median_score"),
        Test("position", -1, 0.03, "Scores fell", "median_score"),
        Test("spread", -1, 0.02, "Scores narrowed", "score_sd"),
    ],
    "volume": [Test("volume", -1, 0.22, "Volume fell", "rows")],
}
TESTS = sum(map(len, SIGNALS.values()))
VALUES = ("mean_score", "psi", "expected_auc", "auc", "oe_ratio", "cal_slope", "flagged")


class Alarm(NamedTuple):
    """`before` and `since` are what its test shows: in the reference, and until it was raised."""

    key: Key
    signal: str
    spell: Spell
    before: float | None
    since: float | None

    @property
    def test(self) -> Test:
        return SIGNALS[self.signal][self.spell.test]


class Watched(NamedTuple):
    """`periods` has a row for each from the group's first. Only `signals` could raise an alarm."""

    key: Key
    periods: list[dict[str, Any]]
    signals: list[str]
    alarms: list[Alarm]
    # For how many of the newest periods its labels have dried up.
    dry: int = 0
    # Whether the newest scores are no probabilities, although the reference's were.
    is_off_scale: bool = False


class Terms(NamedTuple):
    calendar: Calendar
    limit: float
    label_delay: int | None
    threshold: Threshold
    # Whether any output shows the values of every period, and not just the last few of all rows.
    in_full: bool


class History:
    """`rows` are those of the group, in order of their periods."""

    def __init__(self, key: Key, cases: BinaryCases, rows: Integers, terms: Terms) -> None:
        self._key, self._cases, self._rows, self._terms = key, cases, rows, terms
        self._size, self._reference = len(terms.calendar.names), terms.calendar.reference
        periods = terms.calendar.of_rows[rows]
        self._ends = periods.searchsorted(np.arange(self._size + 1)).tolist()
        self._first = int(periods[0])
        counts = None if cases.sampling.count is None else cases.sampling.count[rows]
        self._n = self._labelled = np.bincount(periods, counts, self._size)
        if cases.known is not None:
            known = cases.known[rows]
            self._labelled = np.bincount(
                periods, known if counts is None else known * counts, self._size
            )
        usual = slice(self._reference)
        self._labels_due = self._n * (self._labelled[usual].sum() / max(self._n[usual].sum(), 1))
        self._settled = self._which_settled()
        self._volume = volume_of(self._n, self._first, terms.calendar)

    def _which_settled(self) -> Mask:
        labelled, delay = self._labelled, self._terms.label_delay
        if delay is not None:
            return np.asarray((np.arange(self._size) < self._size - delay) & (labelled > 0))
        return np.asarray((labelled >= _SETTLED * self._labels_due) & (labelled > 0))

    def _dry_periods(self) -> int:
        """All rows can be settled while one group is not, and --label-delay settles by age."""
        least = _SETTLED if self._terms.label_delay is None else _DRY
        is_dry = (self._labelled < least * self._labels_due) | (self._n == 0)
        since = self._size - int(np.append(is_dry[::-1], False).argmin())
        rows, due = self._n[since:].sum(), self._labels_due[since:].sum()
        if due < _FEWEST_DUE:
            return 0
        # Where only a sample is labelled, some periods fall short by chance.
        chance = _BEYOND_CHANCE * np.sqrt(max(due * (1 - due / rows), 0))
        return self._size - since if due - self._labelled[since:].sum() > chance else 0

    def _sample(self, periods: Sequence[int], *, settled: bool) -> Sample | None:
        chosen = [at for at in periods if self._n[at] and (self._settled[at] or not settled)]
        rows = [self._rows[self._ends[at] : self._ends[at + 1]] for at in chosen]
        return Sample(self._cases.subgroup(np.concatenate(rows)), settled=settled) if rows else None

    def watch(self) -> Watched:
        usual, reference = range(self._reference), None
        settled = self._sample(usual, settled=True)
        is_whole = (self._settled == (self._n > 0))[: self._reference].all()
        scored = settled if is_whole else self._sample(usual, settled=False)
        if scored and np.count_nonzero(self._n[: self._reference]) >= FEWEST_PERIODS:
            reference = Reference(scored, settled, self._terms.threshold)
        periods, readings, scales = [], _Readings(self._size, self._reference), []
        for at in range(self._first, self._size):
            values: dict[str, float | None] = {}
            if sample := self._sample([at], settled=bool(self._settled[at])):
                scales.append(sample.scored.tally.scale)
                is_recent = self._key == OVERALL and at >= self._size - RECENT_PERIODS
                if self._terms.in_full or is_recent:
                    values = reference.values(sample) if reference else sample.values()
                readings.add(at, reference.readings(sample) if reference else {})
            periods.append(self._row(at) | {name: values.get(name) for name in VALUES})
        if reference is None:
            return Watched(self._key, periods, [], [])
        readings.add_volume(self._volume)
        steps = {name: list(map(readings.evidence, tests)) for name, tests in SIGNALS.items()}
        alarms = [
            Alarm(self._key, name, spell, *self._before_and_since(SIGNALS[name][spell.test], spell))
            for name, each in steps.items()
            for spell in spells(each, self._terms.limit)
        ]
        judged = {name: (~np.isnan(each)).sum(axis=1).max() for name, each in steps.items()}
        signals = [name for name, periods in judged.items() if periods >= FEWEST_STEPS]
        is_off_scale = bool(scored and scored.scored.tally.scale) and None in scales[-FEWEST_STEPS:]
        if is_off_scale:
            signals = [name for name in signals if name not in ("level", "slope")]
        return Watched(self._key, periods, signals, alarms, self._dry_periods(), is_off_scale)

    def _row(self, at: int) -> dict[str, Any]:
        return {
            "period": self._terms.calendar.names[at],
            "by": self._key[0],
            "group": self._key[1],
            "n": int(self._n[at]),
            "labelled": int(self._labelled[at]),
            "settled": bool(self._settled[at]),
        }

    def _before_and_since(self, test: Test, spell: Spell) -> tuple[float | None, float | None]:
        def shown(periods: range) -> float | None:
            is_of_scores = "score" in test.shown
            sample = self._sample(periods, settled=not is_of_scores)
            if sample is None:
                return None
            return (sample.outline() if is_of_scores else sample.values())[test.shown]

        # An alarm outlasts its fault, so later periods would dilute the value.
        before, since = range(self._first, self._reference), range(spell.began, spell.raised + 1)
        if test.shown == "rows":
            usual = np.nan_to_num(self._volume.usual[since])
            return float(usual.mean()), float(self._n[since].mean())
        return shown(before), shown(since)


class _Readings:
    """Of every period, by name. NaN where there is none."""

    def __init__(self, size: int, reference: int) -> None:
        names = {test.reading for tests in SIGNALS.values() for test in tests}
        self._values = {name: np.full(size, np.nan) for name in names}
        self._variances = {name: np.full(size, np.nan) for name in names}
        # Over the reference: the variances by the design, and as if rows were independent.
        self._by_design = {name: np.zeros(2) for name in names}
        self._reference = reference

    def add(self, period: int, readings: dict[str, Reading]) -> None:
        for name, (statistic, variance, design) in readings.items():
            self._values[name][period], self._variances[name][period] = statistic.value, variance
            if period < self._reference and not design.sampling.is_independent:
                se = design.estimate(statistic).se
                self._by_design[name] += (se**2, variance) if se else 0

    def add_volume(self, volume: Volume) -> None:
        self._values["volume"], self._variances["volume"] = volume.gaps, 1 / volume.usual

    def evidence(self, test: Test) -> Floats:
        values, (found, assumed) = self._values[test.reading], self._by_design[test.reading]
        if np.count_nonzero(~np.isnan(values[: self._reference])) < FEWEST_PERIODS:
            return np.full(len(values), np.nan)
        variances = self._variances[test.reading] * (found / assumed if assumed else 1)
        return evidence(
            test.direction * values, variances + _LEAST_VARIANCE, self._reference, test.slight
        )
