"""Doubts that show before anything is measured, in the rows as they were read."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.inputs.columns.unused_cells import FEW_VALUES
from calibcli.inputs.rows.unheeded import on_a_split
from calibcli.metrics.catalog import OWNER
from calibcli.run.job import Job
from calibcli.run.signs.classes import (
    on_answers_of_no_confidence,
    on_opposite_grades,
    on_the_classes,
)
from calibcli.run.signs.design import on_the_design
from calibcli.run.signs.labels import on_leaked_answers, on_leaks
from calibcli.run.signs.lost_outcomes import (
    on_absent_outcomes,
    on_filled_rows,
    on_groups_of_one_class,
    on_lost_censorings,
)
from calibcli.run.signs.rules import on_the_gate, on_the_top_k
from calibcli.run.signs.scores import on_the_scores
from calibcli.run.signs.times import on_the_times
from calibcli.stats.cases import EVENT, NON_EVENT, Cases
from calibcli.stats.scales import complement

# Counted rows are looked at one by one, up to so many scores.
_MOST_CELLS = 1_000_000


def with_signs(models: Sequence[Cases], job: Job, horizon: float | None) -> list[Cases]:
    of_gate = (*on_the_gate(job), *on_the_top_k(job, max(len(one.classes) for one in models)))
    noted = []
    for cases in models:
        found = [*_on_the_rows(cases, job, horizon), *on_opposite_grades(cases, models[0], job)]
        found += on_the_design(cases, job) if cases.has_rows else ()
        noted.append(replace(cases, notes=(*cases.notes, *of_gate, *found)))
    return noted


def _on_the_rows(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    """A log is left to the monitor, which judges its scores period by period."""
    if job.command.takes_time or not cases.has_rows:
        return
    if job.read_options.model and cases.model.endswith("(empty)"):
        message = f"These rows have no value for {arg.model}, so they may be of several models."
        yield Note("groups_blank", message)
    yield from _on_pooled_splits(cases, job)
    yield from on_lost_censorings(cases)
    binary = _with_one_score(cases) if job.gate.rules else None
    if job.gate.rules and cases.has_scores and not (job.is_open_ended or _has_a_leak(cases)):
        forms = [cases, binary] if binary and cases.predicted is not None else [cases]
        yield from islice((note for one in forms for note in on_absent_outcomes(one, horizon)), 1)
    # Counts put all the rows that share a filler on one line.
    rows = cases.one_by_one(_MOST_CELLS // len(cases.scores))
    if cases.classes or cases.predicted is not None:
        yield from on_the_classes(rows, job)
    elif not cases.is_graded:
        yield from _on_one_score(rows, horizon)
    elif cases.has_scores:
        yield from _on_graded_answers(rows, job)
    if binary is not None:
        yield from _on_the_outcomes(binary, job, horizon)
    elif job.gate.rules and cases.classes and cases.groups and not _has_a_leak(cases):
        yield from islice(on_leaked_answers(rows, job.read_options.label), 1)


def _on_pooled_splits(cases: Cases, job: Job) -> Iterator[Note]:
    """Under --by split, a rule on all rows alone does not judge the held-out ones."""
    rules = [rule for rule in job.gate.rules if OWNER[rule.metric].topic != "all"]
    if {one.metric for one in rules} <= {one.metric for one in rules if not one.overall_only}:
        return
    for by, grouping in cases.groups.items():
        if len(grouping.values) <= FEW_VALUES:
            yield from on_a_split(by, grouping)


def _on_graded_answers(cases: Cases, job: Job) -> Iterator[Note]:
    if cases.scale in ("probability", "percent"):
        yield from on_answers_of_no_confidence(cases.scores[0], cases.outcomes == EVENT)
    # Their accuracy does not rest on their confidence.
    if any(OWNER[rule.metric].topic not in ("all", "classes") for rule in job.gate.rules):
        yield from _on_one_score(cases)


def _with_one_score(cases: Cases) -> Cases | None:
    """The cases with the score of the event, however it was given. None unless there is one."""
    if cases.is_graded or len(cases.classes) not in (0, 2):
        return None
    if cases.classes:
        outcomes = np.where(cases.outcomes == 1, EVENT, NON_EVENT)
        return replace(cases, outcomes=outcomes, scores=cases.scores[1:], classes=())
    if cases.predicted is not None:
        risks = np.where(cases.predicted == EVENT, cases.scores[0], complement(cases.scores[0]))
        return replace(cases, scores=[risks], predicted=None)
    return cases


def _has_a_leak(cases: Cases) -> bool:
    """Whether the reader already doubts the label, so that a second doubt would add nothing."""
    return any(note.code == "doubtful_label" for note in cases.notes)


def _on_one_score(cases: Cases, horizon: float | None = None) -> Iterator[Note]:
    (scores,) = cases.scores
    if (times := cases.sampling.follow_up) is not None:
        yield from on_the_times(times, scores, cases.outcomes == EVENT, horizon)
    yield from on_the_scores(cases)


def _on_the_outcomes(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    """What only a gate looks for, since it takes more passes over the rows."""
    yield from on_filled_rows(cases)
    if not _has_a_leak(cases):
        rows = cases.one_by_one(_MOST_CELLS)
        yield from islice(on_leaks(rows, job.read_options.label, horizon), 1)
    if job.gate.min_per_class:
        yield from on_groups_of_one_class(cases, horizon, job.gate.min_per_class)
