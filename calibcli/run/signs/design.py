"""Doubts about the columns of a study design: cells that hold something else."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import counted
from calibcli.inputs.columns.fillers import may_be_a_filler
from calibcli.inputs.columns.spellings import name_key
from calibcli.metrics.catalog import OWNER
from calibcli.run.job import Job
from calibcli.stats.cases import EVENT, Cases, Floats, Integers, Mask
from calibcli.stats.sorting import two_largest

# A filled-in weight, count or cluster is so many times the largest of the others.
_TIMES_AS_LARGE = 30
# Of the rows. A smaller cluster hardly widens the intervals.
_WEIGHTY = 0.05
# Among so many rows, none has this share of the weight, or half of the count, by chance.
_TELLING, _NEARLY_ALL = 30, 0.9
_COUNTS = ("n", "count", "counts", "freq", "frequency")
# Enough rows to show that two columns are one.
_SAMPLE = 1000
# In standard errors of one correlation.
_CLEARLY = 6


def on_the_design(cases: Cases, job: Job) -> Iterator[Note]:
    weights, counts, clusters = cases.sampling.weight, cases.sampling.count, cases.sampling.cluster
    if weights is not None:
        found = chain(_on_a_filled_size(weights, "weight"), _on_the_weights(weights, cases.scores))
        yield from islice(found, 1)
    if counts is not None:
        yield from _on_a_filled_size(counts.astype(float), "count")
        yield from _on_a_total(counts)
    if _passes_for_want_of_evidence(job):
        yield from _on_counts_as_weights(job.read_options.weight or "")
        yield from () if clusters is None else _on_a_filled_cluster(clusters)
    if cases.sampling.imputation is not None and cases.has_scores and len(cases.scores) == 1:
        yield from _on_unlike_sets(
            cases.sampling.imputation, cases.scores[0], cases.outcomes == EVENT
        )


def _passes_for_want_of_evidence(job: Job) -> bool:
    topics = {OWNER[rule.metric].topic for rule in job.gate.rules}
    return job.gate.unsure == "pass" or not topics.isdisjoint(("scan", "monitor"))


def _on_a_filled_size(sizes: Floats, noun: str) -> Iterator[Note]:
    largest = sizes.max()
    if not may_be_a_filler(code := f"{largest:.15g}", ()):
        return
    second = sizes.max(initial=0, where=sizes < largest)
    # Downsampling gives one weight, which may be 999, to a large share of the rows.
    if largest > _TIMES_AS_LARGE * second and np.mean(sizes == largest) < _WEIGHTY:
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"The largest {noun} is {code}, and the next only {second:.4g}. If that stands for an "
            f"unknown {noun}, add {remedy}."
        )
        yield Note("design_is_a_code", message)


def _on_the_weights(weights: Floats, scores: Sequence[Floats]) -> Iterator[Note]:
    if len(weights) < _TELLING:
        return
    some = slice(None, None, 1 + len(weights) // _SAMPLE)
    if (share := weights.max() / weights.sum()) > _NEARLY_ALL:
        message = (
            f"One row has {share:.1%} of all the weight, with {weights.max():.15g}, so the others "
            "hardly count. Check that cell."
        )
        yield Note("design_is_a_code", message)
    elif np.ptp(weights[some]) and np.allclose(weights[some], scores[0][some], atol=0):
        message = "The weights are the scores, so the rows that the model misses hardly count."
        yield Note("design_is_a_code", f"{message} Check {arg.weight}.")


def _on_a_total(counts: Integers) -> Iterator[Note]:
    if len(counts) >= _TELLING and 2 * counts.max() == counts.sum():
        message = (
            f"One count, {counts.max():,}, is the sum of all the others. If that is a row of "
            "totals, delete it."
        )
        yield Note("design_is_a_code", message)


def _on_counts_as_weights(name: str) -> Iterator[Note]:
    if name_key(name) in _COUNTS:
        message = (
            f"Under {arg.weight} each line is one case, which may widen the intervals until "
            f"nothing fails. If it stands for several, use {arg.count(name)} instead."
        )
        yield Note("counts_unused", message)


def _on_a_filled_cluster(clusters: Integers) -> Iterator[Note]:
    most, second = two_largest(np.bincount(clusters))
    if second and most >= max(_TIMES_AS_LARGE * second, _WEIGHTY * len(clusters)):
        message = (
            f"One cluster has {counted(most, 'row')} and no other more than {second:,}, which may "
            "widen the intervals until nothing fails. If it stands for an unknown cluster, give "
            "those rows their own."
        )
        yield Note("design_is_a_code", message)


def _on_unlike_sets(sets: Integers, scores: Floats, events: Mask) -> Iterator[Note]:
    """Imputed sets share most of their values. One that is damaged widens the intervals."""
    correlations = []
    for own in (sets == code for code in np.unique(sets)):
        ranks = np.unique(scores[own], return_inverse=True)[1]
        is_varied = ranks.any() and 0 < events[own].mean() < 1
        correlations.append(np.corrcoef(ranks, events[own])[0, 1] if is_varied else 0)
    weakest, strongest = min(correlations), max(correlations)
    error = np.sqrt(len(correlations) / len(sets))
    if weakest < strongest / 2 and strongest - weakest > _CLEARLY * error:
        message = (
            f"The rank correlation of score and outcome is {strongest:.2f} in one imputed set "
            f"and {weakest:.2f} in another. Check that each set has its own rows' scores."
        )
        yield Note("imputations_differ", message)
