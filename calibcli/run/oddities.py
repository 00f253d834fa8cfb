"""Doubts that show before anything is measured, in the rows as they were read."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import counted, quoted
from calibcli.options.settings import Scale
from calibcli.run.job import Job
from calibcli.run.odd_rules import on_the_gate
from calibcli.run.phrasing import group_label
from calibcli.stats.cases import EVENT, NON_EVENT, Cases, Floats, Mask
from calibcli.stats.scales import to_probability

# A group has lost a class if it has under this share of the rows expected, and those are so many.
_LEFT, _EXPECTED = 0.1, 30
# Rows at an end of the scale are set against this share of the others.
_NEAREST = 0.2
# A 0 or 1 that was clipped, as for a log loss, lies within this much of it.
_CLIPPED = 0.01
# Enough rows, or cells, to show what is true of a large share of them.
_FIRST_LOOK, _MOST_CELLS = 1000, 2_000_000
# The share of the rows that may lie beyond a filler.
_STRAYS = 0.003
# In standard errors.
_CLEARLY = 3
_RISK_BANDS = 10


def with_oddities(models: Sequence[Cases], job: Job, horizon: float | None) -> list[Cases]:
    of_gate = tuple(on_the_gate(job))
    return [
        replace(cases, notes=(*cases.notes, *of_gate, *_on_the_rows(cases, job, horizon)))
        for cases in models
    ]


def _on_the_rows(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    """A log is left to the monitor, which judges its scores period by period."""
    if job.command.takes_time or not cases.has_rows:
        return
    if job.read_options.model and cases.model.endswith("(empty)"):
        message = f"These rows have no value for {arg.model}, so they may be of several models."
        yield Note("groups_blank", message)
    if cases.predicted is not None:
        return
    if job.gate.rules and cases.scale and not job.is_open_ended:
        yield from _on_absent_outcomes(cases, cases.scale, horizon)
    if cases.classes:
        yield from _on_the_columns(cases) if job.command.compares else ()
    elif not cases.is_graded:
        yield from _on_one_score(cases, job, horizon)


def _on_one_score(cases: Cases, job: Job, horizon: float | None) -> Iterator[Note]:
    (scores,) = cases.scores
    if (times := cases.sampling.follow_up) is not None:
        yield from _on_a_copy_of_the_time(scores, times, cases.outcomes == EVENT)
    codes = [] if cases.scale else list(_on_a_code(scores))
    yield from codes or _on_the_ends(cases, scores)
    if job.gate.min_per_class and job.gate.rules:
        yield from _on_groups_of_one_class(cases, horizon, job.gate.min_per_class)


def _exposure(cases: Cases, horizon: float | None) -> Floats:
    """The rows that each row stands for, less the share of the time that it was not followed."""
    times, counts = cases.sampling.follow_up, cases.sampling.count
    copies = np.ones(len(cases.outcomes)) if counts is None else counts.astype(float)
    if times is None:
        return copies
    followed: Floats = np.minimum(times / (horizon or times.max() or 1), 1)
    return copies * followed


def _events(cases: Cases, horizon: float | None) -> Mask:
    events: Mask = cases.outcomes == EVENT
    times = cases.sampling.follow_up
    return events if times is None or horizon is None else events & (times <= horizon)


def _on_absent_outcomes(cases: Cases, scale: Scale, horizon: float | None) -> Iterator[Note]:
    """A model makes no errors on an outcome whose rows are lost, or whose labels were filled in."""
    rows = np.bincount(cases.outcomes, minlength=max(len(cases.classes), 2))
    if cases.sampling.follow_up is not None and not cases.classes:
        events = np.count_nonzero(_events(cases, horizon))
        rows = np.array([len(cases.outcomes) - events, events])
    nouns = ("wrong answer", "right answer") if cases.is_graded else ("non-event", "event")
    for code in np.flatnonzero(rows == 0).tolist():
        chances = to_probability(cases.scores[code if cases.classes else 0], scale)
        noun = f"row of class {quoted(cases.classes[code])}" if cases.classes else nouns[code]
        if code == NON_EVENT and not cases.classes:
            chances = 1 - chances
        if (expected := chances @ _exposure(cases, horizon)) >= _EXPECTED:
            message = (
                f"There is no {noun}, where the scores lead to expect about {expected:,.0f}. "
                "Check that no rows were lost, and no labels filled in."
            )
            yield Note("outcome_absent", message)
            return


def _on_the_columns(cases: Cases) -> Iterator[Note]:
    """Gaps that were filled with zeros, or columns that were swapped, flatter the other model."""
    step = 1 + len(cases.outcomes) * len(cases.classes) // _MOST_CELLS
    scores, outcomes = np.array([one[::step] for one in cases.scores]), cases.outcomes[::step]
    if is_much(int(np.count_nonzero(~scores.any(axis=0))), of=len(outcomes)):
        message = "Many rows score 0 for every class. If those were gaps, score the rows."
        yield Note("scores_filled", message)
    for code, name in enumerate(cases.classes):
        own, others = scores[code, outcomes == code], scores[code, outcomes != code]
        if min(len(own), len(others)) < _EXPECTED:
            continue
        error = scores[code].std() * np.sqrt(1 / len(own) + 1 / len(others))
        if others.mean() - own.mean() > _CLEARLY * error > 0:
            message = (
                f"Rows of class {quoted(name)} get a lower probability for it than the other rows "
                "do. The columns of the classes may have been swapped."
            )
            yield Note("baseline_reversed", message)
            return


def _on_a_code(scores: Floats) -> Iterator[Note]:
    """Probabilities with a whole number among them, such as -1, which ranks as it happens to."""
    is_outside = (scores < 0) | (scores > 1)
    strays, others = scores[is_outside], scores[~is_outside]
    is_whole = strays == strays.round()
    if not is_much(int(is_whole.sum()), of=len(scores)) or (others == others.round()).all():
        return
    if not is_much(int((~is_whole).sum()), of=len(scores)):
        codes, sizes = np.unique(strays[is_whole], return_counts=True)
        code, rows = f"{codes[sizes.argmax()]:.0f}", counted(int(sizes.max()), "row")
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"The scores look like probabilities, but for {rows} with {code}. If that stands for "
            f"no score, add {remedy}."
        )
        yield Note("score_is_a_code", message)


def _on_a_copy_of_the_time(scores: Floats, times: Floats, events: Mask) -> Iterator[Note]:
    rows = np.flatnonzero(events)[:_FIRST_LOOK]
    by_time = scores[rows][np.lexsort((-scores[rows], times[rows]))]
    if min(len(np.unique(one)) for one in (by_time, times[rows])) < _EXPECTED:
        return
    if (np.diff(by_time) <= 0).all():
        message = (
            "The scores put the events in the exact order of their times, as if they were made "
            f"from the follow-up. Check {arg.score}."
        )
        yield Note("doubtful_label", message)


def _on_the_ends(cases: Cases, scores: Floats) -> Iterator[Note]:
    """A gap is filled with 0 or 1 among probabilities, and with any extreme among other scores."""
    # From a sample, so that a stray score beyond the filler does not hide it.
    sample = np.sort(scores[:: 1 + len(scores) // (2 * _FIRST_LOOK)])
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
            f"Of the {int(is_end.sum()):,} rows {which}, {at_end:.0%} are {noun}, against "
            f"{nearby:.0%} of the rows nearest to them. If gaps were filled in with that score, "
            "score those rows."
        )
        yield Note("scores_filled", message)


def _risks(cases: Cases, events: Mask) -> Floats:
    """The scores as risks, or if they have no scale, the event rate in each tenth of them."""
    (scores,) = cases.scores
    if cases.scale:
        return to_probability(scores, cases.scale)
    bands = np.searchsorted(np.quantile(scores, np.linspace(0, 1, _RISK_BANDS + 1)), scores)
    rates: Floats = np.bincount(bands, events) / np.bincount(bands).clip(1)
    return rates[bands]


def _on_groups_of_one_class(cases: Cases, horizon: float | None, least: int) -> Iterator[Note]:
    """Groups with fewer rows of a class than `least` are skipped, however large they are."""
    events, counts = _events(cases, horizon), cases.sampling.count
    risks, exposure = _risks(cases, events), _exposure(cases, horizon)
    outcomes = [("event", events, risks), ("non-event", ~events, 1 - risks)]
    for by, grouping in cases.groups.items():
        codes, (scores,) = grouping.codes, cases.scores
        # Where the scores were filled with 0 along with the labels, they promise nothing.
        is_scored = (np.bincount(codes, scores != 0) > 0)[codes]
        for noun, is_seen, chances in outcomes[: 1 if cases.sampling.follow_up is not None else 2]:
            usual = chances[is_scored].mean() if is_scored.any() else chances
            promised = np.bincount(codes, exposure * np.where(is_scored, chances, usual))
            found = np.bincount(codes, is_seen if counts is None else is_seen * counts)
            # Scaled to the rate of all rows, so that a model need only rank.
            expected = promised * found.sum() / (promised.sum() or 1)
            expected[(found >= least) | (found >= _LEFT * expected)] = 0
            if expected[worst := expected.argmax()] >= _EXPECTED:
                message = (
                    f"{group_label(by, grouping.values[worst])} has "
                    f"{counted(int(found[worst]), noun)}, where its rows lead to expect about "
                    f"{expected[worst]:,.0f}, and {arg.min_per_class} would skip it. Check its "
                    "labels."
                )
                yield Note("group_of_one_class", message)
