"""Maps from a model's scores to recalibrated probabilities. A map is plain numbers, never code."""

from dataclasses import dataclass

import numpy as np

from calibcli.cases import Floats
from calibcli.settings import Method, Scale
from calibcli.stats.binning import score_bins
from calibcli.stats.interpolation import interpolate
from calibcli.stats.logistic import LineFitter
from calibcli.stats.scales import expit, to_log_odds, to_probability
from calibcli.stats.tally import Tally


@dataclass(frozen=True)
class LineMap:
    """A straight line in the log-odds. `scale` is that of the scores it was fitted on."""

    method: Method
    scale: Scale
    intercept: float
    slope: float

    def apply(self, scores: Floats, scale: Scale) -> Floats:
        given = to_log_odds(scores, scale)
        with np.errstate(over="ignore"):
            # A flat line must not multiply the infinite log-odds of 0 and 1.
            fitted = self.intercept + (self.slope * given if self.slope else np.zeros_like(given))
        # Finite log-odds round inward, as a score of 0 or 1 would claim certainty.
        inside = expit(fitted).clip(np.finfo(float).tiny, np.nextafter(1, 0))
        return np.where(np.isfinite(fitted), inside, fitted > 0)

    @property
    def description(self) -> str:
        return f"log-odds times {self.slope:.6g}, plus {self.intercept:.6g}"

    @property
    def reverses(self) -> bool:
        return self.slope < 0


@dataclass(frozen=True)
class KnotMap:
    """Isotonic: linear between the knots, constant outside. Binning: a value up to each knot."""

    method: Method
    scale: Scale
    knots: list[float]
    values: list[float]
    reverses = False

    def apply(self, scores: Floats, scale: Scale) -> Floats:
        given, knots, values = (
            to_probability(scores, scale),
            *map(np.array, (self.knots, self.values)),
        )
        if self.method == "isotonic":
            return interpolate(given, knots, values).clip(0, 1)
        return values.astype(np.float64)[knots.searchsorted(given)]

    @property
    def description(self) -> str:
        if self.method == "isotonic":
            return f"{len(set(self.values))} rising steps"
        return f"{len(self.values)} bins of about equal size"


ScoreMap = LineMap | KnotMap


class NoMapError(Exception):
    """These rows determine no map; the message says why."""


def fit_map(tally: Tally, *, method: Method, bins: int = 10) -> ScoreMap:
    """Learn a map from rows whose scores have a scale.

    >>> tally = Tally.from_rows(labels=[0, 1], scores=[0.2, 0.6])
    >>> fit_map(tally, method="isotonic").apply(np.array([0.1, 0.3]), "probability").round(2)
    array([0.  , 0.25])
    """
    assert tally.scale is not None
    if not tally.pairs:
        raise NoMapError("only one class occurs")
    if method == "isotonic":
        steps = score_bins(tally.probabilities, bins=0, binning="isotonic")
        ends = np.column_stack([steps.lower, steps.upper]).ravel()
        knots, firsts = np.unique(ends, return_index=True)
        rates = (steps.observed / steps.size).repeat(2)[firsts]
        return KnotMap(method, tally.scale, knots.tolist(), rates.tolist())
    if method == "binning":
        found = score_bins(tally.probabilities, bins=bins, binning="quantile")
        rates = found.observed / found.size
        return KnotMap(method, tally.scale, found.upper[:-1].tolist(), rates.tolist())
    lines = LineFitter(tally)
    fitted = lines.fit(free_slope=method == "platt")
    if fitted is None:
        raise NoMapError(lines.why_no_fit())
    return LineMap(method, tally.scale, fitted.intercept, fitted.slope)
