"""What a calibration plot shows: a smooth curve with its band, points, and the spread of risks."""

from functools import partial

import numpy as np

from calibcli.base.notes import Note
from calibcli.metrics.family import family
from calibcli.metrics.reliability import rates_table
from calibcli.options.settings import CURVE
from calibcli.stats.binning import Bins, bins_between, bins_from
from calibcli.stats.cases import Floats
from calibcli.stats.influence import FittedRates, Influence, Statistic
from calibcli.stats.logistic import usable_log_odds
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import expit, logit
from calibcli.stats.spline import SplineFit, fit_spline
from calibcli.stats.tally import Chunk, Tally

_STEPS = 100
_NO_FIT = Note(
    "no_calibration_curve",
    "There is no calibration curve: the scores are constant, or they separate the classes over "
    "some stretch, so the spline cannot be fitted.",
)
_FEW_SCORES = 20
_GROUPS = 10
_LEAST_ROWS = 10
# A top group that expects this share of all events is halved, down to that share or so many events.
_CROWDED_SHARE, _TOP_SHARE, _TOP_EVENTS = 0.4, 0.25, 20
_MOST_HALVINGS = 6
_SLICES = 4000
_FURTHEST_LOG_ODDS = 16


@family("reliability", needs_probabilities=True, only_with=CURVE)
def calibration_curve(tally: Tally) -> Measurement:
    """Logistic regression on a natural cubic spline of the log-odds."""
    log_odds = usable_log_odds(tally)
    found = fit_spline(log_odds)
    if found is None:
        return Measurement(notes=[_NO_FIT], tables={"calibration_curve": {}})
    points = _points(log_odds)
    coefficients = [
        Statistic(value, partial(_influence, found, row / log_odds.unit))
        for value, row in zip(found.coefficients.tolist(), found.covariance, strict=True)
    ]
    rates = FittedRates(found.spline.basis(points).T, coefficients, found.covariance)
    table = {"score": expit(points).tolist(), "event_rate": rates}
    return Measurement(tables={"calibration_curve": table})


@family("reliability", needs_probabilities=True, serves=["calibration"])
def calibration_outline(tally: Tally) -> Measurement:
    return Measurement(curves=calibration_curve(tally).tables)


def _points(log_odds: Tally) -> Floats:
    """The log-odds at which to draw: dense among the rows, with no long gap on either scale."""
    ends = log_odds.scores[[0, -1]]
    lowest, highest = expit(ends)
    even_in_risk = logit(np.linspace(lowest, highest, _STEPS // 2)[1:-1]).clip(*ends)
    even_in_log_odds = np.linspace(ends[0], ends[1], _STEPS)
    points = np.unique([*log_odds.quantiles(_STEPS), *even_in_risk, *even_in_log_odds])
    distinct: Floats = points[np.unique(expit(points), return_index=True)[1]]
    return distinct


def _influence(found: SplineFit, covariance_row: Floats, c: Chunk) -> Influence:
    """A row's residual times its leverage on one coefficient."""
    in_fit = np.isfinite(c.log_odds)
    basis = found.spline.basis(np.where(in_fit, c.log_odds, 0))
    leverage = in_fit * (covariance_row @ basis)
    other = -expit(found.coefficients @ basis) * leverage
    return Influence(other + leverage, other)


@family("reliability", needs_probabilities=True, serves=["calibration_points"])
def calibration_points(tally: Tally) -> Measurement:
    """The event rate at each distinct score if there are few, or else in groups of equal count.

    The curve is named for the way in which its points were chosen.
    """
    risks = tally.probabilities
    if len(risks) <= _FEW_SCORES:
        name, found = "each_score", bins_from(risks, np.arange(len(risks)))
    else:
        groups = min(max(risks.counted.total // _LEAST_ROWS, 2), _GROUPS)
        name, found = "equal_counts", bins_between(risks, risks.quantiles(groups))
        if len((halved := _with_top_halved(risks, found, groups)).starts) > len(found.starts):
            name, found = "equal_counts_top_halved", halved
    return Measurement(curves={name: rates_table(tally, found)})


def _with_top_halved(risks: Tally, found: Bins, groups: int) -> Bins:
    """Halves the top group while it is crowded: at low risks it hides all those acted on."""
    if found.expected[-1] < _CROWDED_SHARE * found.expected.sum():
        return found
    edges = risks.quantiles(groups)
    events_per_mass = risks.counted.total_positives / (risks.total_positives or 1)
    for halving in range(1, _MOST_HALVINGS + 1):
        top = found.expected[-1]
        if top < _TOP_SHARE * found.expected.sum() or top * events_per_mass < _TOP_EVENTS:
            break
        edges = np.insert(edges, -1, risks.quantiles(groups * 2**halving)[-2])
        found = bins_between(risks, edges)
    return found


@family("reliability", needs_probabilities=True, serves=["calibration"])
def risk_spread(tally: Tally) -> Measurement:
    """The mass of each class in slices so thin that they can be regrouped along any axis."""
    risks = tally.probabilities
    lowest, highest = logit(risks.scores[[0, -1]]).clip(-_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
    found = bins_between(risks, np.r_[0, expit(np.linspace(lowest, highest, _SLICES)), 1])
    columns = {
        "score": found.expected / found.size,
        "positives": found.observed,
        "negatives": found.size - found.observed,
    }
    return Measurement(curves={"risk_spread": columns})
