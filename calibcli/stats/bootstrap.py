"""Percentile intervals by redrawing counts, with no sorting per resample."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from calibcli.base import progress
from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.stats.cases import Integers
from calibcli.stats.intervals import Estimate, with_percentiles
from calibcli.stats.measurement import Measurement

# In quotes, so that only a run that resamples imports numpy.random.
Generator: TypeAlias = "np.random.Generator"
Draw = Callable[[Generator], Integers]
# The values on one resample, in the order of the estimates.
Replicate = Callable[[Generator], Sequence[float | None]]

# Each batch has a generator of its own, so the number of threads cannot matter.
_BATCH = 25
# Drawing row by row is the faster way until cells hold more rows than this.
_ROWS_PER_CELL = 8
# On shorter arrays, threads would only queue for the interpreter lock.
_THREADS_FROM = 30_000


def cell_sampler(sizes: Integers, cells: Integers, length: int) -> Draw:
    """Draws rows with replacement; returns `length` counts, those of `sizes` at `cells`."""
    total = int(sizes.sum())
    if total <= _ROWS_PER_CELL * len(sizes):
        cell_of_row = cells.repeat(sizes)
        return lambda rng: np.bincount(
            cell_of_row.take(rng.integers(total, size=total)), minlength=length
        )
    shares = sizes / total

    def draw(rng: Generator) -> Integers:
        counts = np.zeros(length, np.int64)
        counts[cells] = rng.multinomial(total, shares)
        return counts

    return draw


def add_intervals(
    estimates: Mapping[str, Estimate], replicate: Replicate, *, resamples: int, seed: int, size: int
) -> Measurement:
    """The estimates with percentile intervals. `size` is the number of entries redrawn."""

    def batch(first: int) -> list[Sequence[float | None]]:
        rng = np.random.default_rng([seed, first])
        return [replicate(rng) for _ in range(min(_BATCH, resamples - first))]

    firsts = range(0, resamples, _BATCH)
    batches = thread_map(batch, firsts) if size > _THREADS_FROM else map(batch, firsts)
    rows = [row for rows in progress.track(batches, "Resampling", len(firsts)) for row in rows]
    values, lost = {}, []
    for (name, estimate), column in zip(estimates.items(), np.array(rows, float).T, strict=True):
        defined = column[~np.isnan(column)]
        if len(defined) < resamples:
            lost.append(f"{name} in {resamples - len(defined):,}")
        enough = 2 * len(defined) > resamples
        values[name] = with_percentiles(estimate, defined if enough else None)
    message = (
        f"Some of the {resamples:,} resamples gave no value and were left out: "
        f"{', '.join(lost)}. There is no interval where half or more are lost."
    )
    return Measurement(values, [Note("resamples_left_out", message)] if lost else [])
