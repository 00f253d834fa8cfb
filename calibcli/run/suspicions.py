"""Doubts that show only once a model has been measured on all its rows."""

from collections.abc import Iterator

from calibcli.notes import Note
from calibcli.run.findings import dropout
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.plan import Plan
from calibcli.run.results import Result


def suspicions(result: Result, plan: Plan) -> Iterator[Note]:
    inquiry = Inquiry(result, plan, plan.settings.alpha)
    yield from dropout.notes(inquiry)
    is_baseline = plan.command.compares and result.baseline is None
    if is_baseline and not result.question.is_one_class and _ranks_backwards(inquiry):
        message = (
            "The baseline ranks clearly worse than chance, so any model beats it. Its score may "
            "be that of the other class."
        )
        yield Note("baseline_reversed", message)


def _ranks_backwards(inquiry: Inquiry) -> bool:
    bounds = inquiry.bounds("auc")
    return bounds is not None and bounds[1] < 0.5 and inquiry.support("auc").has_sound_error
