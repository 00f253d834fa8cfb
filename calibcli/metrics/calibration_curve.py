"""The event rate as a smooth function of the score, with a pointwise band."""

from functools import partial

import numpy as np

from calibcli.cases import Floats
from calibcli.metrics.family import family
from calibcli.notes import Note
from calibcli.settings import CURVE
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


@family("reliability", needs_scale=True, only_with=CURVE)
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


@family("reliability", needs_scale=True, serves=["calibration"])
def calibration_outline(tally: Tally) -> Measurement:
    return Measurement(curves=calibration_curve(tally).tables)


def _points(log_odds: Tally) -> Floats:
    """Dense where the rows are, and with no long gap on either scale."""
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
