"""Doubts that show only once a model has been measured on all its rows."""

from collections.abc import Iterator

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.run.findings import dropout
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.results import Result


def suspicions(result: Result, job: Job) -> Iterator[Note]:
    inquiry = Inquiry(result, job, job.settings.alpha)
    yield from dropout.notes(inquiry)
    dropped, rows = result.metrics["n_dropped"] or 0, result.metrics["n"] or 0
    has_one_class = (
        rows and not result.rows_of_rarer_class and result.question.outcome_class is None
    )
    if has_one_class and is_much(dropped, of=dropped + rows):
        message = (
            "Only one class is left once the incomplete rows are left out. If a blank or absent "
            "label means the other class, write that in."
        )
        yield Note("one_class_left", message)
    is_baseline = job.command.compares and result.baseline is None
    if is_baseline and not result.question.is_one_class and _ranks_backwards(inquiry):
        message = (
            "The baseline ranks clearly worse than chance, so any model beats it. Its score may "
            "be that of the other class."
        )
        yield Note("baseline_reversed", message)


def _ranks_backwards(inquiry: Inquiry) -> bool:
    bounds = inquiry.bounds("auc")
    return bounds is not None and bounds[1] < 0.5 and inquiry.support("auc").has_sound_error
