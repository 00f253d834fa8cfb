"""How many rows a validation needs: from an expected prevalence and AUC, or from a pilot.

Source: Riley and others (2021), Statistics in Medicine 40.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.text import counted, listed
from calibcli.commands.plan.options import USUAL_WIDTHS, widths_of
from calibcli.commands.plan.usage import of_pilot
from calibcli.metrics.catalog import CATALOG
from calibcli.run.doubting import with_doubts
from calibcli.run.flat_names import flattened
from calibcli.run.job import Job
from calibcli.run.phrasing import by_time, cases_of, events_of, joined, percent
from calibcli.run.pipeline import measured_together
from calibcli.run.results import Finding, Result, Standing
from calibcli.run.selection import in_full, narrowed
from calibcli.run.support import support
from calibcli.stats.cases import BinaryCases, Question
from calibcli.stats.intervals import NO_WIDTH, Estimate, quantile, wilson_bounds
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import expit

_TITLES = {
    "cal_slope": "the calibration slope",
    "cal_intercept": "the calibration intercept",
    "multi_accuracy": "accuracy",
}


def without_pilot(job: Job) -> Result:
    share, auc = job.settings["prevalence"], job.settings["auc"]
    z, widths = quantile(job.settings.alpha), widths_of(job.settings)
    sizes = {
        "oe_ratio": (1 - share) / share / _log_error(widths["oe_ratio"], 1, z) ** 2,
        "cal_slope": _slope_variance(share, auc) / (widths["cal_slope"] / (2 * z)) ** 2,
        "auc": _size_for_auc(share, auc, widths["auc"] / (2 * z)),
    }
    counts = {"n": 0, "positives": 0, "negatives": 0, "n_dropped": 0, "prevalence": share}
    question = Question(wording=job.wording)
    blank = Result(
        model="plan", source="", question=question, metrics={}, measurement=Measurement(counts)
    )
    assumes = (
        f"independent rows, a prevalence of {percent(share)}, an AUC of {auc:g}, and a calibrated "
        "model whose log-odds are normal in each class (Riley and others, 2021)"
    )
    return _with_sizes(blank, sizes, share, assumes, job)


def _log_error(width: float, ratio: float, z: float) -> float:
    """The error of a ratio's logarithm at which the ratio's own interval is so wide."""
    return math.asinh(width / (2 * ratio)) / z


def _slope_variance(share: float, auc: float) -> float:
    """The slope's variance on one row, if the classes' log-odds are normal with one variance."""
    variance = 2 * NormalDist().inv_cdf(auc) ** 2
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)
    means = math.log(share / (1 - share)) + np.array([[-0.5], [0.5]]) * variance
    log_odds = means + math.sqrt(variance) * nodes
    information = (
        np.outer([1 - share, share], weights / weights.sum()) * expit(log_odds) * expit(-log_odds)
    )
    centre = np.average(log_odds, weights=information)
    return float(1 / (information * (log_odds - centre) ** 2).sum())


def _size_for_auc(share: float, auc: float, error: float) -> float:
    """Solves Newcombe's (2006) variance, which is a (1 + (n / 2 - 1) b) / n², for n."""
    a, b = auc * (1 - auc) / (share * (1 - share)), (1 - auc) / (2 - auc) + auc / (1 + auc)
    return (a * b / 2 + math.sqrt((a * b / 2) ** 2 + 4 * error**2 * a * (1 - b))) / (2 * error**2)


def from_pilot(models: Sequence[BinaryCases], job: Job) -> list[Result]:
    """The sizes for one model, or for each candidate after a baseline."""
    measuring = narrowed(in_full(of_pilot(job)), widths_of(job.settings))
    first, *candidates = measured_together(models, measuring)
    return [_scaled(pilot, job) for pilot in candidates or [first]]


def _scaled(pilot: Result, job: Job) -> Result:
    """Errors shrink with the root of the size, if the study is designed as the pilot was."""
    widths = widths_of(job.settings)
    rows, sizes = pilot.metrics["n"] or 0, {}
    for name, width in widths.items():
        estimate = pilot.measurement.estimate(name)
        if estimate and estimate.se and estimate.se > NO_WIDTH:
            sizes[name] = _scaled_size(estimate, rows, width, job.settings.alpha)
    notes = list(pilot.notes)
    # Answers without a confidence have a note of their own on the usual widths.
    asked = (name for name in widths if pilot.question.has_scores or name not in USUAL_WIDTHS)
    if lacking := [name for name in asked if name not in sizes]:
        message = f"The pilot gives no error for {listed(lacking)}, so no size allows for that."
        notes.append(Note("no_size", message))
    if shortage := support(pilot, next(reversed(sizes), "auc"), job).shortage:
        message = f"The sizes are rough, as the pilot is small: {shortage}."
        notes.append(Note("small_pilot", message))
    assumes = f"rows that are drawn and followed like the {rows:,} of the pilot"
    share = (pilot.metrics["positives"] or 0) / (rows or 1)
    assumes += f", on which it is set against {pilot.baseline}" if pilot.baseline else ""
    return _with_sizes(replace(pilot, notes=tuple(notes)), sizes, share, assumes, job)


def _scaled_size(estimate: Estimate, rows: float, width: float, alpha: float) -> int:
    """The degrees of freedom follow the size too, so few clusters make an interval wider."""

    def is_enough(size: int) -> bool:
        df = estimate.df and max(estimate.df * size / rows, 1)
        if estimate.trials:
            low, high = wilson_bounds(estimate.value, estimate.trials * size / rows, df, alpha)
            return high - low <= width
        t = quantile(alpha, df)
        allowed = width / (2 * t)
        if estimate.shape == "ratio":
            allowed = estimate.value * _log_error(width, estimate.value, t)
        return (estimate.se or 0) * math.sqrt(rows / size) <= allowed

    return bisect_left(range(2**62), True, lo=2, key=is_enough)


def _with_sizes(
    result: Result, sizes: Mapping[str, float], share: float, assumes: str, job: Job
) -> Result:
    whole = {name: max(math.ceil(size), 2) for name, size in sizes.items()}
    values = {f"n_for_{name}": size for name, size in whole.items()}
    finding = Finding("cannot_tell", Standing.UNCLEAR, None, "No size follows", "see the notes")
    if whole:
        driver = max(whole, key=whole.__getitem__)
        rows, events = whole[driver], math.ceil(whole[driver] * share)
        values |= {"n_needed": rows, "events_needed": events}
        targets = joined(
            [f"{widths_of(job.settings)[name]:g} for {_title(name)}" for name in whole]
        )
        claim = f"A validation needs {cases_of(rows, result.question)}"
        if clusters := result.measurement.value("clusters") if job.is_set("cluster") else None:
            needed = math.ceil(rows * clusters / (result.measurement.value("n") or 1))
            claim += f" in {counted(needed, 'cluster')}"
        claim += f", including about {events_of(events, result)}"
        claim += "" if result.question.horizon is None else f" {by_time(result.question)}"
        evidence = (
            f"the {percent(1 - job.settings.alpha)} intervals are then expected to be no wider "
            f"than {targets}. The target for {_title(driver)} drives the size. This assumes "
            f"{assumes}"
        )
        finding = Finding("sample_size", Standing.FINE, "n_needed", claim, evidence)
    measured = Measurement({**result.measurement.values, **values})
    flat = flattened(measured, job, False)
    return with_doubts(
        replace(result, metrics=flat, measurement=measured, findings=(finding,)), job
    )


def _title(name: str) -> str:
    of = CATALOG[name].difference_of
    title = _TITLES.get(of or name) or CATALOG[of or name].title
    return f"the difference in {title}" if of else title
