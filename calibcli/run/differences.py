"""Candidate minus baseline for any metric, on the same rows or on independent samples."""

import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import Mention
from calibcli.metrics.family import Metric
from calibcli.run.job import Job
from calibcli.run.measure import Comparable
from calibcli.stats.bootstrap import Generator, add_intervals
from calibcli.stats.intervals import Estimate, Spread, tested_difference
from calibcli.stats.measurement import Measurement
from calibcli.stats.tests import holm

# One model on two scales differs from itself by this share, and that must not be tested.
_ROUNDING_NOISE = 1e-10
_NO_BASELINE = Note(
    "baseline_undefined", "Some differences are undefined because the baseline's value is."
)


def holm_corrected(candidates: Sequence[Measurement], job: Job) -> list[Measurement]:
    """Adds each p-value after Holm's correction over all the candidates."""
    corrected = list(candidates)
    for name in (metric.name for metric in job.metrics if metric.has_test):
        estimates = [(i, one.estimate(name)) for i, one in enumerate(corrected)]
        tested = [(i, one, one.p) for i, one in estimates if one and one.p is not None]
        for (i, estimate, _), p in zip(tested, holm([p for *_, p in tested]), strict=True):
            corrected[i] |= Measurement({name: replace(estimate, p_holm=p)})
    return corrected


def differences(baseline: Comparable, candidate: Comparable, job: Job) -> Measurement:
    values: dict[str, Estimate] = {}
    notes = []
    for metric in job.metrics:
        if (name := metric.difference_of) is None:
            continue
        old, new = baseline.estimates.estimate(name), candidate.estimates.estimate(name)
        if new is None:
            continue
        if old is None:
            notes.append(_NO_BASELINE)
            continue
        basis = metric.rests_on
        if basis and baseline.estimates.value(basis) != candidate.estimates.value(basis):
            message = (
                f"{metric.name} is undefined, since the models differ in their {basis}. Give "
                f"{Mention(basis)} as a number."
            )
            notes.append(Note(f"{basis}s_differ", message))
            continue
        if old.se is None or new.se is None:
            spread = None
        elif job.settings.unpaired:
            spread = _unpaired_spread(metric, [(old, baseline), (new, candidate)])
        else:
            spread = _paired_spread(name, baseline, candidate)
        change = _change(old.value, new.value)
        values[metric.name] = Estimate(change)
        if spread is not None:
            noise = _ROUNDING_NOISE * max(abs(old.value), abs(new.value))
            spread = spread if spread.se > noise else Spread(0.0, spread.df)
            within = candidate.statistics[name].within
            values[metric.name] = tested_difference(change, spread, within)
    measured = Measurement(values, list(dict.fromkeys(notes)))
    if job.settings.bootstrap:
        measured |= _bootstrapped(values, baseline, candidate, job)
    return measured


def _change(old: float, new: float) -> float:
    return new - old if abs(new - old) > _ROUNDING_NOISE * max(abs(old), abs(new)) else 0.0


def _paired_spread(name: str, baseline: Comparable, candidate: Comparable) -> Spread | None:
    assert baseline.design is not None
    assert candidate.design is not None
    own, its = candidate.statistics[name], baseline.statistics[name]
    return candidate.design.paired_spread(own, baseline.design, its)


def _unpaired_spread(metric: Metric, sides: Sequence[tuple[Estimate, Comparable]]) -> Spread:
    """The variances add, on Welch's degrees of freedom where the two sides have any."""
    se = math.hypot(*(estimate.se or 0.0 for estimate, _ in sides))
    concentration = 0.0
    for estimate, side in sides:
        df = estimate.df
        if df is None and metric.welch:
            df = (side.estimates.value("n") or 0) - 1
        if df and estimate.se:
            concentration += (estimate.se / se) ** 4 / df
    return Spread(se, 1 / concentration if concentration else None)


def _bootstrapped(
    estimates: Mapping[str, Estimate], baseline: Comparable, candidate: Comparable, job: Job
) -> Measurement:
    metrics = [job.by_name[name] for name in estimates]
    chosen = {m.name: str(m.difference_of) for m in metrics if m.interval == "bootstrap"}
    old, new, settings = baseline.design, candidate.design, job.settings
    if not (chosen and old and new and old.can_resample and new.can_resample):
        return Measurement()
    draws = [old.resampler(), new.resampler()] if settings.unpaired else [old.resampler(new)]

    def replicate(rng: Generator) -> list[float | None]:
        before, after = (tally for draw in draws for tally in draw(rng))
        pairs = (
            (baseline.statistics[n].on_resample(before), candidate.statistics[n].on_resample(after))
            for n in chosen.values()
        )
        return [None if a is None or b is None else _change(a, b) for a, b in pairs]

    return add_intervals(
        {name: estimates[name] for name in chosen},
        replicate,
        resamples=settings.bootstrap,
        seed=settings.seed,
        size=len(old.tally),
    )
