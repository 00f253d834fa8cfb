"""Doubts about separate samples whose outcomes are so unlike that their losses must differ."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.text import quoted
from calibcli.run.findings.inquiry import Inquiry, odds_ratio, share
from calibcli.run.results import Result
from calibcli.stats.cases import TOP
from calibcli.stats.tests import equal_rates_p

# Between the odds of an outcome in two samples.
_UNLIKE = 3
# Rows of the rarer class, in the sample that has more of them.
_TELLING = 30
# One of many groups or classes must differ beyond a chance of this.
_BY_CHANCE = 1e-5


def on_the_event_rates(inquiry: Inquiry) -> Iterator[Note]:
    """On separate samples, the one with fewer events has the lower losses whatever the model."""
    if inquiry.baseline is None or not inquiry.job.command.compares:
        return
    sides = inquiry.baseline, inquiry.result
    is_one_of_many = inquiry.is_group or inquiry.result.question.outcome_class is not None
    rows = np.array([one.metrics["n"] or 0 for one in sides], float)
    for noun, (old, new) in _shares(*sides).items():
        if old == new or 1 / _UNLIKE <= odds_ratio(new, old) <= _UNLIKE:
            continue
        if (
            equal_rates_p(np.array([old, new]), rows) < _BY_CHANCE
            if is_one_of_many
            else max(one.worth_of_rarer_class for one in sides) >= _TELLING
        ):
            message = (
                f"{share(old)} of the baseline's rows are {noun}, and {share(new)} of the "
                "candidate's. That alone changes the losses, accuracy and precision. Check the "
                "labels."
            )
            yield Note("event_rates_differ", message)
            return


def _shares(baseline: Result, candidate: Result) -> dict[str, tuple[float, float]]:
    """The share of each outcome in both samples. That of right answers is the model's own doing."""
    if candidate.question.outcome_class == TOP:
        old, new = _class_sizes(baseline), _class_sizes(candidate)
        return {
            f"of class {quoted(name)}": (old[name] / old.total(), new[name] / new.total())
            for name in (sorted(old | new) if old and new else ())
        }
    before, after = (one.metrics["prevalence"] for one in (baseline, candidate))
    return {} if before is None or after is None else {"events": (before, after)}


def _class_sizes(result: Result) -> Counter[str]:
    sizes: Counter[str] = Counter()
    if table := result.measurement.tables.get("class_confusion"):
        for label, rows in zip(table["label"], table["n"], strict=True):
            sizes[label] += rows
    return sizes
