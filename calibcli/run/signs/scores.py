"""Doubts about one column of scores: gaps that were filled in, and scales that were mixed."""

from collections.abc import Iterator

import numpy as np

from calibcli.base.doubts import is_much, is_much_of_an_outcome
from calibcli.base.notes import Note
from calibcli.base.spelling import to_type
from calibcli.run.findings.inquiry import share
from calibcli.stats.cases import EVENT, Cases, Floats, Mask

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
# In standard errors.
_CLEARLY = 3
# A filler is the score of this share of an outcome, and may be off its mean by that share.
_PILE, _ROUNDING = 0.1, 0.005


def on_the_scores(cases: Cases) -> Iterator[Note]:
    (scores,), events = cases.scores, cases.outcomes == EVENT
    if cases.scale in (None, "logit"):
        yield from _on_unlike_scales(scores, events)
    yield from _on_the_means_of_the_outcomes(scores, events)
    codes = [] if cases.scale else list(on_a_code(scores, events))
    yield from codes or _on_the_ends(cases, scores)


def on_a_code(scores: Floats, events: Mask) -> Iterator[Note]:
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


def _on_the_means_of_the_outcomes(scores: Floats, events: Mask) -> Iterator[Note]:
    """Gaps that are filled with the mean or median of their own outcome give that outcome away."""
    step, fillers = 1 + len(scores) // _SAMPLE, []
    for own in events, ~events:
        values, sizes = np.unique(scores[::step][own[::step]], return_counts=True)
        if sizes.max(initial=0) < max(_TELLING, _PILE * sizes.sum()):
            return
        is_piled = scores == (pile := values[sizes.argmax()])
        if (is_piled & ~own).any() or not len(others := scores[own & ~is_piled]):
            return
        if not np.isclose(pile, [others.mean(), np.median(others)], rtol=_ROUNDING, atol=0).any():
            return
        fillers.append(pile)
    message = (
        f"Many events score {fillers[0]:.4g} and many non-events {fillers[1]:.4g}, each the mean "
        "or median of the others of that outcome. If gaps were filled in so, score those rows."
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
        # A cosine may be negative for one outcome alone, but never below -1.
        beyond = above + int(np.count_nonzero(scores < -1))
        are_logits = is_much(below, of=others) and is_much(beyond, of=others)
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
