"""Maps from scores to recalibrated probabilities, and their JSON. A map is numbers, never code."""

import json
from dataclasses import KW_ONLY, asdict, dataclass, fields
from itertools import pairwise

import numpy as np

from calibcli import __version__
from calibcli.base.errors import InputError, Place, read_bytes
from calibcli.base.limits import MAX_MAP_BYTES
from calibcli.base.spelling import arg
from calibcli.base.stored_format import MAP
from calibcli.commands.recalibrate.errors import NoMapError
from calibcli.commands.recalibrate.temperature import at_temperature
from calibcli.commands.recalibrate.ties import pool_near_ties
from calibcli.options.settings import Method, Scale
from calibcli.stats.binning import score_bins
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.logistic import LineFitter
from calibcli.stats.scales import expit, interpolate, to_log_odds, to_probability
from calibcli.stats.tally import Tally


@dataclass(frozen=True)
class _AnyMap:
    """What every map stores. `scale` is that of its training scores; older maps lack the rest."""

    method: Method
    scale: Scale
    _: KW_ONLY
    rows: int | None = None
    events: int | None = None
    horizon: float | None = None
    baseline_survival: float | None = None
    # For one score: whether it is the confidence in a predicted class.
    predicted: bool | None = None
    # New scores at or above it are flagged. `target` is what --threshold said.
    threshold: float | None = None
    target: str | None = None

    def flags(self, new: Floats) -> Mask:
        assert self.threshold is not None
        return np.asarray(np.atleast_2d(new).max(axis=0) >= self.threshold)


@dataclass(frozen=True)
class LineMap(_AnyMap):
    """A straight line in the log-odds."""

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
class KnotMap(_AnyMap):
    """Isotonic: linear between the knots, constant outside. Binning: a value up to each knot."""

    knots: list[float]
    values: list[float]
    reverses = False

    def apply(self, scores: Floats, scale: Scale) -> Floats:
        given = to_probability(scores, scale)
        knots, values = np.array(self.knots), np.array(self.values)
        if self.method == "isotonic":
            return interpolate(given, knots, values).clip(0, 1)
        return values.astype(np.float64)[knots.searchsorted(given)]

    @property
    def description(self) -> str:
        if self.method == "isotonic":
            return f"{len(set(self.values))} rising steps"
        return f"{len(self.values)} bins of about equal size"


@dataclass(frozen=True)
class TemperatureMap(_AnyMap):
    """Takes a row of logits for each class, and gives a row of probabilities."""

    classes: list[str]
    temperature: float
    # Whether it was fitted on vectors that differ in length, and so takes those of any length.
    uneven: bool | None = None
    reverses = False

    def apply(self, logits: Floats, scale: Scale) -> Floats:
        return at_temperature(logits, self.temperature)

    @property
    def description(self) -> str:
        return f"logits of {len(self.classes):,} classes divided by {self.temperature:.6g}"


ScoreMap = LineMap | KnotMap | TemperatureMap


def fit_map(tally: Tally, *, method: Method, bins: int = 10) -> ScoreMap:
    """Learn a map from rows whose scores have a scale.

    >>> tally = Tally.from_rows(labels=[0, 1], scores=[0.2, 0.6])
    >>> fit_map(tally, method="isotonic").apply(np.array([0.1, 0.3]), "probability").round(2)
    array([0.  , 0.25])
    """
    assert tally.scale is not None
    if not tally.pairs:
        raise NoMapError("only one class occurs", "Fit on more rows of each class")
    if method == "isotonic":
        pooled, lowest = pool_near_ties(tally.probabilities)
        steps = score_bins(pooled, bins=0, binning="isotonic")
        ends = np.column_stack([lowest[steps.starts], steps.upper]).ravel()
        knots, firsts = np.unique(ends, return_index=True)
        rates = (steps.observed / steps.size).repeat(2)[firsts]
        return KnotMap(method, tally.scale, knots.tolist(), rates.tolist())
    if method == "binning":
        pooled, _ = pool_near_ties(tally.probabilities)
        found = score_bins(pooled, bins=bins, binning="quantile")
        rates = found.observed / found.size
        return KnotMap(method, tally.scale, found.upper[:-1].tolist(), rates.tolist())
    lines = LineFitter(tally)
    fitted = lines.fit(free_slope=method == "platt")
    if fitted is None:
        raise NoMapError(lines.why_no_fit(), f"Try more rows, or {arg.method('isotonic')}")
    return LineMap(method, tally.scale, fitted.intercept, fitted.slope)


def to_json(score_map: ScoreMap) -> bytes:
    held = {key: value for key, value in asdict(score_map).items() if value is not None}
    document = {MAP.version_key: MAP.version, "calibcli": __version__, **held}
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def load(path: str) -> ScoreMap:
    content = read_bytes(path, MAX_MAP_BYTES + 1)
    if len(content) > MAX_MAP_BYTES:
        problem = f"is larger than the limit of {MAX_MAP_BYTES >> 20} MiB for a saved map."
        raise InputError("limit_exceeded", problem, Place(path))
    stored = MAP.parse(content, path)
    MAP.validate(stored, path)
    method, scale = stored["method"], stored["scale"]
    more = {one.name: stored.get(one.name) for one in fields(_AnyMap) if one.kw_only}
    if method == "temperature":
        more["uneven"] = stored.get("uneven")
        return TemperatureMap(method, scale, stored["classes"], stored["temperature"], **more)
    if method in ("platt", "intercept"):
        if max(abs(stored["intercept"]), abs(stored["slope"])) > 1e300:
            raise MAP.damaged("a coefficient is too large", path)
        if method == "intercept" and stored["slope"] != 1:
            raise MAP.damaged(f"an intercept map has slope 1, not {stored['slope']}", path)
        return LineMap(method, scale, float(stored["intercept"]), float(stored["slope"]), **more)
    knots, values = ([float(number) for number in stored[key]] for key in ("knots", "values"))
    if len(values) != len(knots) + (method == "binning"):
        raise MAP.damaged(f"{len(values)} values do not go with {len(knots)} knots", path)
    if any(low >= high for low, high in pairwise(knots)):
        raise MAP.damaged("the knots do not rise", path)
    if method == "isotonic" and any(low > high for low, high in pairwise(values)):
        raise MAP.damaged("the values of an isotonic map fall", path)
    return KnotMap(method, scale, knots, values, **more)
