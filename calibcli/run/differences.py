"""Differences in any metric: of models on the same rows, of separate samples, or of groups."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import Mention
from calibcli.metrics.family import Metric
from calibcli.run.job import Job
from calibcli.run.measure import Comparable
from calibcli.stats.bootstrap import Generator, add_intervals
from calibcli.stats.designs.parts import spread_of_sum
from calibcli.stats.intervals import (
    Estimate,
    Spread,
    from_both_intervals,
    on_log_scale,
    tested_difference,
)
from calibcli.stats.measurement import Measurement
from calibcli.stats.tests import equal_rates_p, holm

# One model on two scales differs from itself by this share, and that must not be tested.
_ROUNDING_NOISE = 1e-10
_NO_BASELINE = Note(
    "baseline_undefined", "Some differences are undefined because the value they start from is."
)
_NOTHING_TO_DIVIDE_BY = Note(
    "baseline_undefined", "flagged_ratio is undefined, as no row of the reference group is flagged."
)
_SAME_GRADES = Note(
    "same_grades",
    "The models are right on the same rows, so the interval of their difference in accuracy has no "
    "width. That does not show that they are equal.",
)
# A model or group, and the factor of its value.
_Side = tuple[float, Comparable]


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
    values: dict[str, Estimate | None] = {}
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
        if metric.is_quotient:
            values[metric.name] = _quotient(metric, baseline, candidate, job)
            notes += [] if old.value else [_NOTHING_TO_DIVIDE_BY]
            continue
        change = _change(old.value, new.value)
        values[metric.name] = Estimate(change)
        if (spread := _spread(metric, (1, candidate), (-1, baseline), job)) is not None:
            noise = _ROUNDING_NOISE * max(abs(old.value), abs(new.value))
            spread = spread if spread.se > noise else Spread(0.0, spread.df)
            within = candidate.statistics[name].within
            tested = tested_difference(change, spread, within)
            are_groups = not job.command.compares
            if are_groups and new.trials and _are_independent(name, candidate, baseline, job):
                rates, trials = np.array([(one.value, one.trials) for one in (new, old)]).T
                tested = from_both_intervals(tested, new, old)
                tested = replace(tested, p=equal_rates_p(rates, trials))
            values[metric.name] = tested
            notes += [_SAME_GRADES] if name == "multi_accuracy" and _agree(tested, job) else []
    measured = Measurement(values, list(dict.fromkeys(notes)))
    if job.settings.bootstrap:
        measured |= _bootstrapped(values, baseline, candidate, job)
    return measured


def _agree(difference: Estimate, job: Job) -> bool:
    is_paired = job.command.compares and not job.settings.unpaired
    return is_paired and not (difference.se or difference.value)


def _change(old: float, new: float) -> float:
    return new - old if abs(new - old) > _ROUNDING_NOISE * max(abs(old), abs(new)) else 0.0


def _quotient(
    metric: Metric, baseline: Comparable, candidate: Comparable, job: Job
) -> Estimate | None:
    old, new = (side.statistics[str(metric.difference_of)].value for side in (baseline, candidate))
    if not (old and new):
        return Estimate(0.0) if old else None
    spread = _spread(metric, (1 / old, candidate), (-new / old**2, baseline), job)
    return on_log_scale(new / old, spread) if spread else Estimate(new / old)


def _spread(metric: Metric, new: _Side, old: _Side, job: Job) -> Spread | None:
    """The error of the sum of the two sides' values, each times its factor."""
    name = str(metric.difference_of)
    estimates = [side.estimates.estimate(name) for _, side in (new, old)]
    if any(one is None or one.se is None for one in estimates):
        return None
    if _are_independent(name, new[1], old[1], job):
        return _unpaired_spread(metric, (new, old))
    own, its = ((f, side.design, side.statistics[name]) for f, side in (new, old) if side.design)
    if job.command.compares:
        return own[1].paired_spread(own[2], *its[1:])
    return spread_of_sum([own], [its])


def _are_independent(name: str, new: Comparable, old: Comparable, job: Job) -> bool:
    if job.command.compares:
        return job.settings.unpaired
    is_moved = any(side.statistics[name].moved_by for side in (new, old))
    return not (is_moved or job.is_set("cluster") or job.is_set("stratum"))


def _unpaired_spread(metric: Metric, sides: Sequence[_Side]) -> Spread:
    """The variances add, on Welch's degrees of freedom where the two sides have any."""
    errors = []
    for factor, side in sides:
        estimate = side.estimates.estimate(str(metric.difference_of))
        assert estimate is not None
        df = estimate.df
        if df is None and metric.welch:
            df = (side.estimates.value("n") or 0) - 1
        errors.append((abs(factor) * (estimate.se or 0.0), df))
    se = math.hypot(*(own for own, _ in errors))
    concentration = sum((own / se) ** 4 / df for own, df in errors if own and df)
    return Spread(se, 1 / concentration if concentration else None)


def _bootstrapped(
    values: Mapping[str, Estimate | None], baseline: Comparable, candidate: Comparable, job: Job
) -> Measurement:
    def can_be_drawn(name: str) -> bool:
        """Resampling does not reach rows outside a group."""
        is_moved = any(side.statistics[name].moved_by for side in (candidate, baseline))
        return not is_moved and (is_paired or _are_independent(name, candidate, baseline, job))

    old, new, settings = baseline.design, candidate.design, job.settings
    if not (old and new and old.has_several_units and new.has_several_units):
        return Measurement()
    is_paired = job.command.compares and not settings.unpaired
    estimates = {name: one for name, one in values.items() if one}
    metrics = (m for name in estimates if (m := job.by_name[name]).interval == "bootstrap")
    chosen = {m.name: of for m in metrics if can_be_drawn(of := str(m.difference_of))}
    if not chosen:
        return Measurement()
    draws = [old.resampler(new)] if is_paired else [old.resampler(), new.resampler()]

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
