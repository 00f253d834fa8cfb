"""Doubts that show only once a model has been measured on all its rows."""

from collections.abc import Iterator

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.run.findings import dropout
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.results import Result
from calibcli.stats.intervals import NO_WIDTH

# An AUC that is surely below this is of no use.
_HARDLY_RANKS = 0.6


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
    if any(note.code == "class_absent" for note in result.notes):
        message = "They leave out a class that has scores but no rows. Check that none were lost."
        yield Note("class_unjudged", message)
    if job.command.compares and result.baseline is None and not result.question.is_one_class:
        yield from _on_the_baseline(inquiry)


def _on_the_baseline(inquiry: Inquiry) -> Iterator[Note]:
    bounds = inquiry.bounds("auc")
    if bounds is None or not inquiry.support("auc").has_sound_error:
        return
    low, high = bounds
    if high < 0.5:
        message = (
            "The baseline ranks clearly worse than chance, so any model beats it. Its score may "
            "be that of the other class."
        )
        yield Note("baseline_reversed", message)
    # A constant has an interval of no width, and is a baseline that people choose.
    elif low + NO_WIDTH < high < _HARDLY_RANKS and low <= 0.5:
        message = (
            "The baseline ranks no better than chance, so nearly any model beats it. Its scores "
            "may be those of other rows, or from another column."
        )
        yield Note("baseline_at_chance", message)
