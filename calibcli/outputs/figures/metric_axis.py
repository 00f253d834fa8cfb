"""The axis of one metric, in a forest plot or a trend."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.figures.series import sets_scale
from calibcli.outputs.figures.style import REFERENCE, Limits
from calibcli.outputs.views.columns import RATES_BY_GROUP, gap_columns
from calibcli.run.results import Result, Run
from calibcli.stats.cases import Floats

_IDEAL = {"oe_ratio": 1, "cal_slope": 1} | {
    name: 0 for name, metric in CATALOG.items() if metric.has_test
}
_TITLES = {
    "hl_c_effect_external": "HL-C effect size",
    "hl_h_effect_external": "HL-H effect size",
    "fpr_diff": "False-positive rate diff.",
}
_RATIO_TICKS = (
    (0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.15, 1.2, 1.25),
    (0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5),
    (0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 4),
    tuple(2.0**power for power in range(-5, 6)),
    tuple(10.0**power for power in range(-12, 13)),
)


def metric_sets(run: Run) -> list[Sequence[str]]:
    """The metrics of each forest plot. Those of the first also make the trend."""
    job, compares = run.job, run.job.command.compares
    sets = [] if run.sole_metric else [job.command.forests]
    if first := "multi_accuracy" if job.read_options.correct else run.sole_metric:
        sets.insert(0, [f"{first}_diff" if compares else first])
    if job.is_set("threshold") and job.read_options.by and "confusion" in job.topics:
        sets.append([f"{name}_diff" if compares else name for name in RATES_BY_GROUP])
    sets += gap_columns(job)[:1] if job.settings.against is not None else []
    known = (tuple(name for name in names if name in job.by_name) for names in sets)
    return [names for names in dict.fromkeys(known) if names]


def defined_metrics(names: Sequence[str], results: Sequence[Result]) -> list[str]:
    """The metrics that any of the results has a value of."""
    return [name for name in names if any(one.metrics[name] is not None for one in results)]


def title_of(metric: str) -> str:
    return _TITLES.get(metric, CATALOG[metric].title)


def set_metric_axis(
    axes: Axes, which: str, metric: str, estimates: Floats, rows_of_rarer_classes: Sequence[int]
) -> Limits:
    """Fit the "x" or "y" axis to rows of value, low and high, and return its limits.

    A ratio gets a log scale, on which half and double are equally far from 1.
    """
    is_ratio = metric == "oe_ratio"
    fitted = estimates[sets_scale(rows_of_rarer_classes)]
    fitted = fitted if np.isfinite(fitted).any() else estimates
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(fitted) if is_ratio else fitted
    ideal = [0 if is_ratio else _IDEAL[metric]] if metric in _IDEAL else []
    low, high = _span(scaled, ideal, least=0.1 if is_ratio else 1e-6)
    if is_ratio:
        low, high = np.exp(np.clip([low, high], -25, 25)).tolist()
        set_ratio_axis(axes, which, (low, high))
    else:
        axis = getattr(axes, f"{which}axis")
        axis.set_minor_locator(NullLocator())
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set(**{f"{which}lim": (low, high)})
    if ideal:
        (axes.axvline if which == "x" else axes.axhline)(_IDEAL[metric], **REFERENCE)
    return low, high


def set_ratio_axis(axes: Axes, which: str, limits: Limits, most_ticks: int = 8) -> None:
    """Give the "x" or "y" axis a log scale, with round ticks."""
    (low, high), axis = limits, getattr(axes, f"{which}axis")
    getattr(axes, f"set_{which}scale")("log")
    axis.set_minor_locator(NullLocator())
    reaching = (one for one in _RATIO_TICKS if one[0] < 1.1 * low and high < 1.1 * one[-1])
    ticks = [tick for tick in next(reaching, _RATIO_TICKS[-1]) if low <= tick <= high]
    step = 1 + len(ticks) // most_ticks
    ticks = ticks[(ticks.index(1) if 1 in ticks else 0) % step :: step]
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])


def _span(estimates: Floats, ideal: Sequence[float], *, least: float) -> Limits:
    """Every value and the ideal, and the intervals as far as they are not exceptionally wide."""
    values = np.r_[estimates[:, 0], ideal]
    values = values[np.isfinite(values)]
    if not len(values):
        return 0, 1
    widths = estimates[:, 2] - estimates[:, 1]
    reach = np.median(widths[np.isfinite(widths)]) if np.isfinite(widths).any() else 0
    everything = np.r_[values, estimates[np.isfinite(estimates)]]
    low = max(everything.min(), values.min() - reach)
    high = min(everything.max(), values.max() + reach)
    margin = max(0.05 * (high - low), (least - (high - low)) / 2) if high > low else 0.05
    return low - margin, high + margin
