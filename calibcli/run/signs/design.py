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

# A filled-in weight or cluster is so many times the largest of the others.
_TIMES_AS_LARGE = 30
# Of the rows. A smaller cluster hardly widens the intervals.
_WEIGHTY = 0.05


def on_the_design(cases: Cases, job: Job) -> Iterator[Note]:
    weights, clusters = cases.sampling.weight, cases.sampling.cluster
    if weights is not None:
        yield from _on_a_filled_weight(weights)
    if clusters is not None and _passes_for_want_of_evidence(job):
        yield from _on_a_filled_cluster(clusters)


def _passes_for_want_of_evidence(job: Job) -> bool:
    topics = {OWNER[rule.metric].topic for rule in job.gate.rules}
    return job.gate.unsure == "pass" or not topics.isdisjoint(("scan", "monitor"))


def _on_a_filled_weight(weights: Floats) -> Iterator[Note]:
    heaviest = weights.max()
    code, second = f"{heaviest:.15g}", weights.max(initial=0, where=weights < heaviest)
    # Downsampling gives one weight, which may be 999, to a large share of the rows.
    is_rare = np.mean(weights == heaviest) < _WEIGHTY
    if may_be_a_filler(code, ()) and heaviest > _TIMES_AS_LARGE * second and is_rare:
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"Some weights are {code}, and no other is above {second:.4g}. If that stands for an "
            f"unknown weight, add {remedy}."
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
