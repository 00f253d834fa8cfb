"""Doubts about the columns of a study design: gaps in them that were filled in."""

from collections.abc import Iterator

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import to_type
from calibcli.base.text import counted
from calibcli.inputs.columns.fillers import may_be_a_filler
from calibcli.metrics.catalog import OWNER
from calibcli.run.job import Job
from calibcli.stats.cases import Cases, Floats, Integers

# A filled-in weight, count or cluster is so many times the largest of the others.
_TIMES_AS_LARGE = 30
# Of the rows. A smaller cluster hardly widens the intervals.
_WEIGHTY = 0.05


def on_the_design(cases: Cases, job: Job) -> Iterator[Note]:
    sampling, clusters = cases.sampling, cases.sampling.cluster
    for noun, sizes in ("weight", sampling.weight), ("count", sampling.count):
        if sizes is not None:
            yield from _on_a_filled_size(sizes.astype(float, copy=False), noun)
    if clusters is not None and _passes_for_want_of_evidence(job):
        yield from _on_a_filled_cluster(clusters)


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


def _on_a_filled_cluster(clusters: Integers) -> Iterator[Note]:
    second, most = np.sort(np.append(np.bincount(clusters), 0))[-2:].tolist()
    if second and most >= max(_TIMES_AS_LARGE * second, _WEIGHTY * len(clusters)):
        message = (
            f"One cluster has {counted(most, 'row')} and no other more than {second:,}, which may "
            "widen the intervals until nothing fails. If it stands for an unknown cluster, give "
            "those rows their own."
        )
        yield Note("design_is_a_code", message)
