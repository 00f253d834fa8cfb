"""Axes of risk that spread the data out, for figures and the terminal alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.outputs.figures.series import calibration_points, columns, risk_spread, scale_setters
from calibcli.run.results import Result
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.scales import expit, logit

RiskRange = tuple[float, float] | None
# Below this mean risk, or this far from 1, the rows may crowd at one end of a linear axis.
RARE = 0.05
_EXTREME = 1e-6
_MOST_TICKS = 7


class RiskAxis(NamedTuple):
    low: float
    high: float
    log_odds: bool = False

    def within(self, risk_range: RiskRange) -> "RiskAxis":
        """A range that the user chose. Log-odds reach neither 0 nor 1, and suit only a wide one."""
        if risk_range is None:
            return self
        low, high = risk_range
        is_wide = low > 0 and high < 1 and high * (1 - low) >= 10 * low * (1 - high)
        return RiskAxis(low, high, self.log_odds and is_wide)

    def position(self, risks: Floats) -> Floats:
        """0 at the low end and 1 at the high end."""
        values = np.r_[self.low, self.high, risks].astype(float)
        values = logit(values) if self.log_odds else values
        positions: Floats = (values[2:] - values[0]) / (values[1] - values[0])
        return positions

    def holds(self, risks: Floats) -> Mask:
        return (self.low <= risks) & (risks <= self.high)

    def at(self, positions: Floats) -> Floats:
        ends = np.array([self.low, self.high], dtype=float)
        low, high = logit(ends) if self.log_odds else ends
        values: Floats = low + positions * (high - low)
        return expit(values) if self.log_odds else values

    def ticks(self) -> dict[float, str]:
        """Round risks, with their labels.

        >>> list(RiskAxis(0.0005, 0.2, log_odds=True).ticks().values())
        ['0.1%', '0.3%', '1%', '3%', '10%']
        >>> list(RiskAxis(0, 0.7).ticks().values())
        ['0', '0.2', '0.4', '0.6']
        """
        if not self.log_odds:
            return {risk: f"{risk:g}" for risk in self._even_ticks()}
        for digits, stride in (((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2), ((1,), 3)):
            low_half = [digit / 10**power for power in range(1, 10, stride) for digit in digits]
            middle = [] if 3 in digits else [0.5]
            both = {*low_half, *middle, *(1 - risk for risk in low_half)}
            risks = sorted(risk for risk in both if self.low <= risk <= self.high)
            if len(risks) <= _MOST_TICKS:
                break
        return {risk: f"{100 * risk:.7f}".rstrip("0").rstrip(".") + "%" for risk in risks}

    def _even_ticks(self) -> list[float]:
        least = (self.high - self.low) / 5.5
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * digit for digit in (1, 2, 5, 10) if unit * digit >= least)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [number * step for number in range(first, last + 1)]


def risk_label(words: str, risks: RiskAxis) -> str:
    return f"{words} (log-odds scale)" if risks.log_odds else words


def calibration_axis(results: Sequence[Result]) -> RiskAxis:
    """The range of both axes of a calibration plot. It holds every point and nearly every row."""
    results = scale_setters(results)
    means, medians, tops = np.array([_spread(result) for result in results]).T
    tables = [calibration_points(result)[0] for result in results]
    points = np.concatenate([c for t in tables for c in columns(t, "mean_score", "event_rate")])
    top = max(tops.max(), points.max(), _EXTREME)
    crowded = (means.max() < RARE and medians.min() < top / 8) or means.min() > 1 - RARE
    inner = np.r_[points, tops]
    inner = inner[(inner > 0) & (inner < 1)]
    if crowded and len(inner) and len(points) > 2:
        ends = logit(np.array([inner.min(), inner.max()]).clip(_EXTREME, 1 - _EXTREME))
        low, high = expit(ends + np.array([-0.9, 0.6])).tolist()
        return RiskAxis(low, high, log_odds=True)
    return RiskAxis(0, 1 if top > 0.6 else 1.2 * top)


def _spread(result: Result) -> tuple[float, float, float]:
    """The mean risk, the median, and the risk that one row in a thousand exceeds."""
    score, rows = risk_spread(result)
    below = np.cumsum(rows)
    median, top = score[below.searchsorted(below[-1] * np.array([0.5, 0.999]))]
    return float(score @ rows / below[-1]), median, top


def decision_axis(results: Sequence[Result]) -> RiskAxis:
    """The thresholds as far as any model has some benefit, and past where treating all has none."""
    prevalences, reaches = [], [10 * _EXTREME]
    for result in scale_setters(results):
        table = result.measurement.curves["decision_curve"]
        threshold, benefit = columns(table, "threshold", "net_benefit")
        prevalences.append(prevalence := result.measurement.value("prevalence") or 0)
        # Where the benefit first runs out. Whatever returns after that is a few rows' luck.
        is_spent = (threshold > prevalence) & (benefit <= 0.02 * prevalence)
        reaches += [1.5 * prevalence, threshold[is_spent].min(initial=1)]
    lowest, reach = min(prevalences), max(reaches)
    if 0 < lowest < min(RARE, reach / 12):
        return RiskAxis(max(lowest / 12, _EXTREME), min(1.8 * reach, 0.95), log_odds=True)
    return RiskAxis(0, min(1.15 * reach, 1))


def precision_axis(results: Sequence[Result]) -> RiskAxis:
    """The range of precision.

    For rare events it leaves out the first hits, which are mostly luck.
    """
    curves = [columns(result.measurement.curves["pr"], "recall", "precision") for result in results]
    if any(precision[-1] >= RARE for _, precision in curves):
        return RiskAxis(0, 1)
    top = max(precision[recall >= 0.02].max() for recall, precision in curves)
    return RiskAxis(0, 1 if top > 0.5 else 1.5 * top)
