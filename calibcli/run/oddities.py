"""Doubts that show before anything is measured, in the rows as they were read."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from calibcli.base.doubts import is_much, is_much_of_an_outcome
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.metrics.catalog import OWNER
from calibcli.run.findings.inquiry import share
from calibcli.run.job import Job
from calibcli.run.lost_outcomes import (
    on_absent_outcomes,
    on_filled_rows,
    on_groups_of_one_class,
)
from calibcli.run.odd_classes import on_answers_of_no_confidence, on_opposite_grades, on_the_classes
from calibcli.run.odd_labels import on_leaks
from calibcli.run.odd_rules import on_the_gate
from calibcli.run.odd_times import on_the_times
from calibcli.stats.cases import EVENT, NON_EVENT, Cases, Floats, Mask

# Fewer rows may show a pattern by chance.
_TELLING = 30
# Rows at an end of the scale are set against this share of the others.
_NEAREST = 0.2
# A 0 or 1 that was clipped, as for a log loss, lies within this much of it.
_CLIPPED = 0.01
# Enough rows to show what is true of a large share of them.
_SAMPLE = 2000
# The share of the rows that may lie beyond a filler.
_STRAYS = 0.003
# Counted rows are looked at one by one, up to so many scores.
_MOST_CELLS = 1_000_000
# In standard errors.
_CLEARLY = 3


def with_oddities(models: Sequence[Cases], job: Job, horizon: float | None) -> list[Cases]:
    of_gate = tuple(on_the_gate(job))
    noted = []
    for cases in models:
        found = [*_on_the_rows(cases, job, horizon), *on_opposite_grades(cases, models[0], job)]
        noted.append(replace(cases, notes=(*cases.notes, *of_gate, *found)))
    return noted


def _on_the_rows(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    """A log is left to the monitor, which judges its scores period by period."""
    if job.command.takes_time or not cases.has_rows:
        return
    if job.read_options.model and cases.model.endswith("(empty)"):
        message = f"These rows have no value for {arg.model}, so they may be of several models."
        yield Note("groups_blank", message)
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
        risks = np.where(cases.predicted == EVENT, cases.scores[0], 1 - cases.scores[0])
        return replace(cases, scores=[risks], predicted=None)
    return cases


def _has_a_leak(cases: Cases) -> bool:
    """Whether the reader already doubts the label, so that a second doubt would add nothing."""
    return any(note.code == "doubtful_label" for note in cases.notes)


def _on_one_score(cases: Cases, horizon: float | None = None) -> Iterator[Note]:
    (scores,) = cases.scores
    if (times := cases.sampling.follow_up) is not None:
        yield from on_the_times(times, scores, cases.outcomes == EVENT, horizon)
    if cases.scale in (None, "logit"):
        yield from _on_unlike_scales(scores, cases.outcomes == EVENT)
    codes = [] if cases.scale else list(_on_a_code(scores, cases.outcomes == EVENT))
    yield from codes or _on_the_ends(cases, scores)


def _on_the_outcomes(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    """What only a gate looks for, since it takes more passes over the rows."""
    yield from on_filled_rows(cases)
    if not _has_a_leak(cases):
        rows = cases.one_by_one(_MOST_CELLS)
        yield from islice(on_leaks(rows, job.read_options.label, horizon), 1)
    if job.gate.min_per_class:
        yield from on_groups_of_one_class(cases, horizon, job.gate.min_per_class)


def _on_a_code(scores: Floats, events: Mask) -> Iterator[Note]:
    """Probabilities with a whole number among them, such as -1, which ranks as it happens to."""
    is_outside = (scores < 0) | (scores > 1)
    strays, others = scores[is_outside], scores[~is_outside]
    is_whole = strays == strays.round()
    of_events = int(np.count_nonzero(events[is_outside][is_whole]))
    is_common = is_much(int(is_whole.sum()), of=len(scores))
    is_common |= is_much_of_an_outcome(of_events, of=int(np.count_nonzero(events)))
    if not is_common or (others == others.round()).all():
        return
    if not is_much(int((~is_whole).sum()), of=len(scores)):
        codes, sizes = np.unique(strays[is_whole], return_counts=True)
        code, some = f"{codes[sizes.argmax()]:.0f}", share(sizes.max() / len(scores))
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"The scores look like probabilities, but {some} of them are {code}. If that stands "
            f"for no score, add {remedy}."
        )
        yield Note("score_is_a_code", message)


def _on_unlike_scales(scores: Floats, events: Mask) -> Iterator[Note]:
    """Each outcome may have been scored by a job of its own, and one wrote logits or percent."""
    is_below, is_above = scores < 0, scores > 1
    for noun, own in ("events", events), ("non-events", ~events):
        if np.count_nonzero(own) < _TELLING or (own & (is_below | is_above)).any():
            continue
        others = int(np.count_nonzero(~own))
        below, above = (int(np.count_nonzero(one)) for one in (is_below, is_above))
        are_logits = is_much(below, of=others) and is_much(above, of=others)
        are_percent = not below and above > others / 2 and 0.5 < scores.max() / 100 <= 1
        if are_logits or (are_percent and scores[own].max() > 0.5):
            message = (
                f"The scores of the {noun} all lie within 0 to 1, and the others run from "
                f"{scores[~own].min():.3g} to {scores.max():.3g}. Check that they are on one scale."
            )
            yield Note("scales_differ", message)


def _on_the_ends(cases: Cases, scores: Floats) -> Iterator[Note]:
    """A gap is filled with 0 or 1 among probabilities, and with any extreme among other scores."""
    # From a sample, so that a stray score beyond the filler does not hide it.
    sample = np.sort(scores[:: 1 + len(scores) // _SAMPLE])
    skipped = int(_STRAYS * len(sample))
    events, top = cases.outcomes == EVENT, {"probability": 1, "percent": 100}.get(cases.scale or "")
    for end, limit, is_wrong, noun, side in (
        (sample[skipped], 0, events, "events", "lowest"),
        (sample[-1 - skipped], top, ~events, "non-events", "highest"),
    ):
        if top is None:
            yield from _on_filled_scores(scores, end, is_wrong, noun, f"with the {side} risk")
        elif abs(end - (limit or 0)) <= _CLIPPED * top * (1 + 1e-9):
            yield from _on_filled_scores(scores, end, is_wrong, noun, f"scored {end:.15g}")


def _on_filled_scores(
    scores: Floats, end: float, is_wrong: Mask, noun: str, which: str
) -> Iterator[Note]:
    """A true 0 or 1 is less often wrong than the scores near it, and a filled gap more often."""
    is_end = scores == end
    errors = int(np.count_nonzero(is_wrong & is_end))
    if is_end.all() or not is_much(errors, of=int(np.count_nonzero(is_wrong))):
        return
    distance = np.abs(scores - end)
    is_near = ~is_end & (distance <= np.quantile(distance[~is_end], _NEAREST))
    at_end, nearby = is_wrong[is_end].mean(), is_wrong[is_near].mean()
    error = np.sqrt(at_end * (1 - at_end) / is_end.sum() + nearby / is_near.sum())
    if at_end - nearby > _CLEARLY * error:
        message = (
            f"Of the rows {which}, {at_end:.0%} are {noun}, against "
            f"{nearby:.0%} of the rows nearest to them. If gaps were filled in with that score, "
            "score those rows."
        )
        yield Note("scores_filled", message)
