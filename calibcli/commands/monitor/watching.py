"""Follows one group, or all rows, through the periods."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibcli.commands.monitor.calendar import FEWEST_PERIODS, Calendar
from calibcli.commands.monitor.cusum import FEWEST_STEPS, Spell, Yardstick, odd_ones, spells
from calibcli.commands.monitor.labels import Labels
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.commands.monitor.readings import (
    BlockEstimates,
    of_calibration,
    of_flags,
    of_ranking,
    of_scores,
)
from calibcli.commands.monitor.reference import Reference
from calibcli.commands.monitor.values import outline, values_of
from calibcli.commands.monitor.volume import volume_of
from calibcli.metrics.thresholds import Threshold
from calibcli.stats.cases import Floats, Key, Mask


class Test(NamedTuple):
    """A one-sided test of a reading, with the shift that is too slight to matter."""

    statistic: str
    direction: int
    slight: float
    claim: str
    # The value that shows it to people.
    shown: str


_VOLUME_FELL = Test("volume", -1, 0.22, "Volume fell", "rows")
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
        Test("spread", 1, 0.02, "Scores spread out", "score_sd"),
    ],
    "volume": [_VOLUME_FELL, Test("volume", 1, 0.6, "Volume rose", "rows")],
}
TESTS = sum(map(len, SIGNALS.values()))
# With a threshold, these belong to `scores` too.
OF_FLAGS = [
    Test("flagged", -1, 0.4, "Fewer rows were flagged", "flagged"),
    Test("flagged", 1, 0.4, "More rows were flagged", "flagged"),
]
# Once in so many weeks is a rhythm.
_OFTEN = 3
# A fault keeps returning if it breaks out often enough for an alarm within so many periods.
_OUTBREAKS_WITHIN = 21
# Of the evidence for an alarm: what one period must hold to be such an outbreak.
_OUTBREAK = 0.5
# Holidays and storms come close together, so it takes more outbreaks of their kind.
_AS_OF_HOLIDAYS = 5


class Alarm(NamedTuple):
    """A spell of one signal. Its test showed `before` in the reference, and `since` after."""

    key: Key
    signal: str
    test: Test
    spell: Spell
    before: float | None
    since: float | None
    # If sound periods lie between those that `since` is of: the number of the latter.
    apart: int | None


class Terms(NamedTuple):
    """What all the groups are watched by."""

    calendar: Calendar
    limit: float
    label_delay: int | None
    threshold: Threshold


class _TestSteps(NamedTuple):
    """A test's step in each period, or NaN; and for each period, the first of its block."""

    test: Test
    steps: Floats
    firsts: dict[int, int]
    # Each period's evidence in full, as a share of what an alarm takes.
    alone: Floats | None = None
    # The periods that an alarm speaks of, if not all.
    only: Mask | None = None


class History:
    """One group, whose `series` has a part for each period.

    `usable` are the signals that have a reference, and `signals` those of them that have also had
    the periods to raise an alarm.
    """

    def __init__(self, key: Key, series: LogRows, terms: Terms) -> None:
        self.key, self.series, self._terms = key, series, terms
        self._periods, self._usual = np.arange(series.size), terms.calendar.reference
        self.volume = volume_of(rows := series.rows(), terms.calendar)
        is_usual = (self._periods < self._usual) & ~self.volume.is_flood
        self.labels = Labels.of(rows, series.labelled.rows(), is_usual, terms.label_delay)
        self._settled = series.labelled.within(self.labels.settled)
        self.reference = None
        # The periods of the reference that some signal sets aside.
        self.is_odd = self.volume.is_lull | self.volume.is_flood
        self.usable: list[str] = []
        self.signals: list[str] = []
        self.alarms: list[Alarm] = []
        if np.count_nonzero(rows[is_usual]) >= FEWEST_PERIODS:
            scored, settled = series.within(is_usual), self._settled.within(is_usual)
            self.reference = Reference(scored, settled, terms.threshold)
            self._watch(self.reference)

    def _watch(self, reference: Reference) -> None:
        scored, settled = (
            one.within(~self.volume.is_flood) for one in (self.series, self._settled)
        )
        readings = {
            "volume": self.volume.readings(self._usual),
            **of_scores(scored, reference, self._usual),
            **of_flags(scored, reference, self._usual),
            **of_ranking(settled, reference, self._usual),
            **of_calibration(settled, reference, self._usual),
        }
        for signal, tests in SIGNALS.items():
            each = self._of_tests(tests, readings)
            if len(each) < len(tests):
                continue
            self.usable.append(signal)
            if np.count_nonzero(~np.isnan(each[0].steps)) >= FEWEST_STEPS:
                self.signals.append(signal)
            each += self._of_tests(OF_FLAGS, readings) if signal == "scores" else []
            if signal == "volume":
                each += self._weekly(_VOLUME_FELL, self.volume.is_absent, self.volume.usual > 0)
                each.append(self._returning(_VOLUME_FELL, self.volume.is_absent))
            else:
                each += [returning for one in each for returning in self._far_out_again(one)]
            for spell in spells([one.steps for one in each], self._terms.limit):
                self.alarms.append(self._alarm(signal, each[spell.test], spell))

    def _of_tests(
        self, tests: Sequence[Test], readings: Mapping[str, BlockEstimates]
    ) -> list[_TestSteps]:
        each = (self._evidence(test, readings.get(test.statistic)) for test in tests)
        return [one for one in each if one]

    def _evidence(self, test: Test, readings: BlockEstimates | None) -> _TestSteps | None:
        """The test's steps, or None if the reference is too short or varies too much."""
        if readings is None:
            return None
        blocks, values, variances = (
            readings.blocks,
            test.direction * readings.values,
            readings.variances,
        )
        (usual,) = np.nonzero(~np.isnan(values[: blocks.reference]))
        if len(usual) < FEWEST_PERIODS:
            return None
        if test.statistic != "volume":
            is_odd = odd_ones(values[usual], variances[usual])
            self.is_odd |= np.isin(blocks.of_periods, usual[is_odd])
            usual = usual[~is_odd]
        yardstick = Yardstick.of(values[usual], variances[usual], test.slight)
        if test is _VOLUME_FELL and not _would_miss_its_rows(yardstick, variances[usual]):
            return None
        most, steps = self._terms.limit / FEWEST_STEPS, np.full(len(self._periods), np.nan)
        steps[blocks.lasts] = yardstick.evidence(values, variances)
        # A day of the week that stands out in the reference too has a rhythm, and no fault.
        slots, is_later = self.volume.slots, self._periods >= self._usual
        stands_out = np.bincount(slots, ~is_later & (steps >= most))
        has_rhythm = (_OFTEN * stands_out >= np.bincount(slots, ~is_later))[slots]
        return _TestSteps(
            test,
            np.where(is_later, steps.clip(-most, most), np.nan),
            dict(zip(blocks.lasts.tolist(), blocks.firsts.tolist(), strict=True)),
            alone=np.where(has_rhythm, 0, steps / self._terms.limit),
        )

    def _far_out_again(self, evidence: _TestSteps) -> list[_TestSteps]:
        assert evidence.alone is not None
        return [
            *self._weekly(evidence.test, evidence.alone >= 1, ~np.isnan(evidence.steps)),
            self._returning(evidence.test, evidence.alone >= _OUTBREAK),
        ]

    def _returning(self, test: Test, is_far: Mask) -> _TestSteps:
        """A fault without a rhythm."""
        needed = _AS_OF_HOLIDAYS if test.statistic in ("volume", "level") else FEWEST_STEPS
        is_later = self._periods >= self._usual
        breaks_out = np.diff(is_far.astype(int), prepend=0) > 0
        is_wrong = breaks_out & is_later & (np.count_nonzero(breaks_out[~is_later]) <= 1)
        recent = np.convolve(is_wrong, np.ones(_OUTBREAKS_WITHIN))[: len(is_wrong)]
        steps = np.where(recent >= needed, self._terms.limit, -self._terms.limit)
        starts = np.flatnonzero(is_wrong).tolist()
        firsts = dict(zip(starts[needed - 1 :], starts, strict=False))
        return _TestSteps(test, steps, firsts, only=is_far)

    def _weekly(self, test: Test, is_wrong: Mask, is_judged: Mask) -> list[_TestSteps]:
        """A day or hour of the week alarms once it is wrong three times in a row, until it is not.

        Its other periods are NaN, so that sound weekdays cannot excuse a weekend that is broken.
        """
        limit, slots = self._terms.limit, self.volume.slots
        is_judged = is_judged & (self._periods >= self._usual)
        steps = np.where(is_wrong, limit / FEWEST_STEPS, -limit)
        wrong = np.unique(slots[is_wrong & is_judged]) if slots.any() else ()
        of_each = (is_judged & (slots == slot) for slot in wrong)
        return [_TestSteps(test, np.where(own, steps, np.nan), {}, only=own) for own in of_each]

    def _alarm(self, signal: str, evidence: _TestSteps, spell: Spell) -> Alarm:
        spell = spell._replace(began=evidence.firsts.get(spell.began, spell.began))
        # An alarm outlasts its fault, so later periods would dilute the value.
        since = (self._periods >= spell.began) & (self._periods <= spell.raised)
        apart = None
        if evidence.only is not None:
            since &= evidence.only
            apart = int(np.count_nonzero(since))
        if (name := evidence.test.shown) == "rows":
            since &= self.volume.usual > 0
            shown = [float(one[since].mean()) for one in (self.volume.usual, self.volume.rows)]
        else:
            before = (self._periods < self._usual) & ~self.volume.is_flood
            shown = [self._together(name, periods) for periods in (before, since)]
        before_it, since_it = (None if math.isnan(value) else value for value in shown)
        return Alarm(self.key, signal, evidence.test, spell, before_it, since_it, apart)

    def _together(self, name: str, periods: Mask) -> float:
        scored, settled = (one.regrouped(periods - 1) for one in (self.series, self._settled))
        return (
            outline(scored)[name]
            if "score" in name
            else float(values_of(scored, settled, self.reference)[name][0])
        )

    def values(self, periods: Mask) -> dict[str, Floats]:
        """The values of every period, with NaN outside those chosen."""
        return values_of(self.series.within(periods), self._settled.within(periods), self.reference)


def _would_miss_its_rows(yardstick: Yardstick, variances: Floats) -> bool:
    """Whether a usual block without any rows would be evidence of a fall."""
    variance = np.median(variances, keepdims=True)
    return bool(yardstick.evidence(np.log(2 / variance + 1), variance)[0] > 0)
