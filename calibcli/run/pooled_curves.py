"""One curve for a figure, from those of several imputed data sets."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from calibcli.stats.cases import Floats
from calibcli.stats.intervals import quantile, wilson_bounds
from calibcli.stats.measurement import Measurement, Table
from calibcli.stats.scales import expit, logit

_RATES = ("event_rate", "event_rate_ci_low", "event_rate_ci_high")
_POINTS = ("each_score", "equal_counts", "equal_counts_top_halved", "reliability")
# The column along which each curve is averaged.
_ALONG = {"roc": "fpr", "pr": "recall", "decision_curve": "threshold", "by_threshold": "threshold"}
_MOST_POINTS = 800
_NEARLY = 1e-12


def pooled_curves(sets: Sequence[Measurement], alpha: float) -> dict[str, Table]:
    """A curve that some set lacks is left out."""
    curves: dict[str, Table] = {}

    def pool(name: str, method: Callable[[list[Table]], Table]) -> None:
        each = [one.curves.get(name) for one in sets]
        if all(each):
            curves[name] = method(list(filter(None, each)))

    for name, along in _ALONG.items():
        pool(name, lambda each, along=along: _averaged(each, along))  # type: ignore[misc]
    pool("calibration_curve", lambda each: _spline(each, alpha))
    pool("risk_spread", _together)
    if "risk_spread" in curves:
        tables = [{**one.tables, **one.curves} for one in sets]
        points = [next(own[name] for name in _POINTS if name in own) for own in tables]
        curves["imputed_points"] = _points(points, alpha)
    return curves


def _column(each: Sequence[Table], name: str) -> list[Floats]:
    return [np.array(table[name], float) for table in each]


def _averaged(each: Sequence[Table], along: str) -> Table:
    """The mean of the curves at the same places. Where one rises straight up, its top counts."""
    places = _column(each, along)
    shared = np.unique(np.concatenate(places))
    shared = shared[np.unique(np.linspace(0, len(shared) - 1, _MOST_POINTS).round().astype(int))]
    pooled = {along: shared}
    for name in each[0].keys() - {along}:
        heights = []
        for x, y in zip(places, _column(each, name), strict=True):
            order = np.lexsort((y, x))
            heights.append(np.interp(shared, x[order], y[order]))
        pooled[name] = np.mean(heights, axis=0)
    # The ROC curve starts in its corner.
    return {k: np.append(0, v) for k, v in pooled.items()} if along == "fpr" else pooled


def _rubin(values: Floats, margins: Floats, alpha: float) -> tuple[Floats, Floats, list[float]]:
    """The mean, error and degrees of freedom at each point, from a row for each set."""
    sets = len(values)
    between = (1 + 1 / sets) * values.var(axis=0, ddof=1)
    total = ((margins / quantile(alpha)) ** 2).mean(axis=0) + between
    df = (sets - 1) * (total.clip(_NEARLY) / between.clip(_NEARLY**2)) ** 2
    return values.mean(axis=0), np.sqrt(total), df.clip(1, 1e9).tolist()


def _spline(each: Sequence[Table], alpha: float) -> Table:
    """By Rubin's rules on the log-odds, over the risks that every set reaches."""
    scores = _column(each, "score")
    low, high = max(one[0] for one in scores), min(one[-1] for one in scores)
    shared = scores[0][(scores[0] >= low) & (scores[0] <= high)]
    if not len(shared):
        return {}

    def log_odds(name: str) -> Floats:
        pairs = zip(scores, _column(each, name), strict=True)
        return np.array(
            [np.interp(shared, x, logit(y.clip(_NEARLY, 1 - _NEARLY))) for x, y in pairs]
        )

    fitted, lows, highs = map(log_odds, _RATES)
    mean, se, dfs = _rubin(fitted, np.nan_to_num(highs - lows) / 2, alpha)
    margin = se * [quantile(alpha, df) for df in dfs]
    return {
        "score": shared,
        **dict(zip(_RATES, expit(np.array([mean, mean - margin, mean + margin])), strict=True)),
    }


def _points(each: Sequence[Table], alpha: float) -> Table:
    """Group by group, among the sets that have the usual number of groups."""
    ((usual, _),) = Counter(len(table["mean_score"]) for table in each).most_common(1)
    each = [table for table in each if len(table["mean_score"]) == usual]
    scores, rates, lows, highs = (np.array(_column(each, name)) for name in ("mean_score", *_RATES))
    bounds = np.array([lows.mean(axis=0), highs.mean(axis=0)])
    if len(each) > 1:
        for at, (rate, se, df) in enumerate(
            zip(*_rubin(rates, (highs - lows) / 2, alpha), strict=True)
        ):
            if 0 < rate < 1 and se > 0:
                bounds[:, at] = wilson_bounds(rate, rate * (1 - rate) / se**2, df, alpha)
    return {
        "mean_score": scores.mean(axis=0),
        **dict(zip(_RATES, (rates.mean(axis=0), *bounds), strict=True)),
    }


def _together(each: Sequence[Table]) -> Table:
    order = np.concatenate(_column(each, "score")).argsort()
    return {
        name: np.concatenate(_column(each, name))[order] / (1 if name == "score" else len(each))
        for name in each[0]
    }
