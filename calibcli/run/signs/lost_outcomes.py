"""Doubts about outcomes that the scores promise and the labels lack, in all rows or in a group."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from calibcli.base.doubts import MUCH, is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.run.phrasing import group_label
from calibcli.stats.cases import EVENT, NON_EVENT, OVERALL, Cases, Floats, Mask
from calibcli.stats.scales import to_probability
from calibcli.stats.sorting import Counts

# A group has lost a class if it has under this share of the rows expected, and those are so many.
_LEFT, _EXPECTED = 0.1, 30
# So many rows of an outcome may be left where the others were lost.
_STRAY_ROWS = 4
# A group of fewer rows may all be true zeros by chance.
_NO_CHANCE = 30
_MOST_CLASSES = 20
_RISK_BANDS = 10


def _exposure(cases: Cases, horizon: float | None) -> Floats:
    """The rows that each row stands for, less the share of the time that it was not followed."""
    times, counts = cases.sampling.follow_up, cases.sampling.count
    copies = np.ones(len(cases.outcomes)) if counts is None else counts.astype(float)
    if times is None:
        return copies
    followed: Floats = np.minimum(times / (horizon or times.max() or 1), 1)
    return copies * followed


def events_by(cases: Cases, horizon: float | None) -> Mask:
    events: Mask = cases.outcomes == EVENT
    times = cases.sampling.follow_up
    return events if times is None or horizon is None else events & (times <= horizon)


def on_absent_outcomes(cases: Cases, horizon: float | None) -> Iterator[Note]:
    """A model makes no errors on an outcome whose rows are lost, or whose labels were filled in."""
    exposure, counts = _exposure(cases, horizon), cases.sampling.count
    for noun, is_seen, chances in _outcomes(cases, horizon):
        seen, promised = is_seen if counts is None else is_seen * counts, chances * exposure
        if _is_absent(total := seen.sum(), expected := promised.sum()):
            yield _absent("There is", noun, total, expected if cases.scale else None)
        # Scaled to the rate of all rows, so that scores which are too high everywhere do no harm.
        factor = min(total / (expected or 1), 1)
        for by, grouping in cases.groups.items() if cases.scale else ():
            found, due = (np.bincount(grouping.codes, one) for one in (seen, promised * factor))
            for code in np.flatnonzero(_is_absent(found, due)):
                group = group_label(by, grouping.values[code])
                yield _absent(f"{group} has", noun, found[code], due[code])


def on_a_stored_result(metrics: Mapping[str, Any]) -> Iterator[Note]:
    """A result that was stored without a gate was not examined for an absent outcome."""
    if not metrics.get("oe_ratio") or metrics.get("n_censored"):
        return
    risk = metrics["prevalence"] / metrics["oe_ratio"]
    for noun, count, chance in ("event", "positives", risk), ("non-event", "negatives", 1 - risk):
        if _is_absent(np.asarray(found := metrics[count]), expected := chance * metrics["n"]):
            yield _absent("There is", noun, found, expected)


def _outcomes(cases: Cases, horizon: float | None) -> Iterator[tuple[str, Mask, Floats]]:
    """Each outcome's name, its rows and its chances. Scores without a scale promise few of each."""
    if cases.predicted is not None:
        yield "wrong answer", cases.outcomes != cases.predicted, 1 - cases.scores[0]
        return
    if cases.classes:
        # With many classes, a pass over the rows for each would be slow.
        has_groups = bool(cases.groups) and len(cases.classes) <= _MOST_CLASSES
        rows = np.bincount(cases.outcomes, minlength=len(cases.classes))
        for code in np.flatnonzero((rows <= _STRAY_ROWS) | has_groups).tolist():
            chances = to_probability(cases.scores[code], cases.scale or "probability")
            yield f"row of class {quoted(cases.classes[code])}", cases.outcomes == code, chances
        return
    events, (scores,) = events_by(cases, horizon), cases.scores
    few = np.full(len(scores), _LEFT)
    risks = to_probability(scores, cases.scale) if cases.scale else few
    event, other = ("right answer", "wrong answer") if cases.is_graded else ("event", "non-event")
    if cases.scale or events.all() or not events.any():
        yield event, events, risks
        yield other, ~events, 1 - risks if cases.scale else few


def _is_absent(found: Counts, expected: Counts) -> Mask:
    is_absent: Mask = (found <= _STRAY_ROWS) & (expected >= _EXPECTED) & (found < MUCH * expected)
    return is_absent


def _absent(subject: str, noun: str, found: float, expected: float | None) -> Note:
    due = "" if expected is None else f", where the scores lead to expect about {expected:,.0f}"
    message = (
        f"{subject} {'hardly any' if found else 'no'} {noun}{due}. Check that no rows were lost, "
        "and no labels filled in."
    )
    return Note("outcome_absent", message)


def on_lost_censorings(cases: Cases) -> Iterator[Note]:
    """A join with a table of events leaves all other rows blank. Late events then pass for them."""
    if cases.sampling.follow_up is None or (cases.outcomes != EVENT).any():
        return
    with_outcomes = cases.losses.unscored + cases.losses.incomplete if cases.losses else Counter()
    others = cases.dropped[OVERALL] - with_outcomes[None, "events"]
    if is_much(others, of=others + len(cases.outcomes)):
        message = (
            "Only events are left once the incomplete rows are left out. If a blank means that a "
            "case had none, give it the label 0 and the time at which it was last seen."
        )
        yield Note("one_class_left", message)


def on_filled_rows(cases: Cases) -> Iterator[Note]:
    """Filling the gaps of a failed join with 0, or 1, makes rows on which any model is perfect."""
    copies = _exposure(cases, None) if cases.sampling.count is not None else None
    for filler, outcome in ((0, NON_EVENT), (1, EVENT)):
        is_filled = (cases.scores[0] == filler) & (cases.outcomes == outcome)
        if (is_filled.sum() if copies is None else copies @ is_filled) < _EXPECTED:
            continue
        places = ["Every row"] if is_filled.all() else []
        for by, grouping in () if places else cases.groups.items():
            of_the_other = np.mean(cases.outcomes[~is_filled] != outcome)
            sizes = np.bincount(grouping.codes, copies)
            is_whole = (sizes >= _NO_CHANCE) & (np.bincount(grouping.codes, ~is_filled) == 0)
            if sizes[is_whole].sum() * of_the_other >= _EXPECTED:
                first, *more = np.flatnonzero(is_whole)
                others = f" and of {counted(len(more), 'more group')}" if more else ""
                places.append(f"Every row of {group_label(by, grouping.values[first])}{others}")
        if places:
            message = f"{places[0]} has {filler} as its score and label, as if gaps were filled in."
            yield Note("score_is_a_code", message)


def _risks(cases: Cases, events: Mask) -> Floats:
    """The scores as risks, or if they have no scale, the event rate in each tenth of them."""
    (scores,) = cases.scores
    if cases.scale:
        return to_probability(scores, cases.scale)
    bands = np.searchsorted(np.quantile(scores, np.linspace(0, 1, _RISK_BANDS + 1)), scores)
    rates: Floats = np.bincount(bands, events) / np.bincount(bands).clip(1)
    return rates[bands]


def on_groups_of_one_class(cases: Cases, horizon: float | None, least: int) -> Iterator[Note]:
    """Groups with fewer rows of a class than `least` are skipped, however large they are."""
    events, counts = events_by(cases, horizon), cases.sampling.count
    risks, exposure = _risks(cases, events), _exposure(cases, horizon)
    outcomes = [("event", events, risks), ("non-event", ~events, 1 - risks)]
    for by, grouping in cases.groups.items():
        codes = grouping.codes
        for noun, is_seen, chances in outcomes[: 1 if cases.sampling.follow_up is not None else 2]:
            promised = np.bincount(codes, exposure * chances)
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
