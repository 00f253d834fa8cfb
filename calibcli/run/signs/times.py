"""Doubts about follow-up times: those that were filled in, or that the scores were made from."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from calibcli.base.doubts import is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.inputs.columns.fillers import may_be_a_filler
from calibcli.stats.cases import Floats, Mask
from calibcli.stats.sorting import two_largest

# Fewer distinct values may be in order by chance. The first so many events are enough to tell.
_TELLING, _FIRST_LOOK = 30, 1000
# Rows pile up at a time that has this many, and so many times those of any other. A study that
# looks only a few times has no piles.
_PILE, _TIMES_AS_MANY, _SEVERAL_TIMES = 10, 5, 5
# The end of a study is not this many times later than all else in it. For a time that looks like
# a code, the first is enough.
_BEYOND, _FAR_BEYOND = 1.1, 10
# Of one outcome: with so many at time 0, there is no tail of later ones.
_NEARLY_ALL = 0.99
# Enough rows to show a pile of 1% of them.
_SAMPLE = 20_000
# Of the horizon. Months that are taken for days lie within it.
_AT_ONCE = 0.05
# A mean or median may be off by this share. Among fewer distinct times than this, such as months,
# a true pile could lie as near to it by chance.
_ROUNDING, _FINE = 0.005, 100
# The numbers that dates have: as days since 1970, 1960 or 1900, and as 20240131.
_DATES = (10_000, 50_000), (19_000_000, 21_000_000)
# Dates are so many times the longest true duration.
_APART = 2


def on_the_times(
    times: Floats, scores: Floats, events: Mask, horizon: float | None
) -> Iterator[Note]:
    yield from _on_a_copy_of_the_time(scores, times, events)
    yield from islice(
        chain(
            _on_a_filled_time(times, events),
            _on_filled_censorings(times, events),
            _on_dates(times),
            _on_unlike_units(times[events], times[~events], horizon),
        ),
        1,
    )


def _on_a_copy_of_the_time(scores: Floats, times: Floats, events: Mask) -> Iterator[Note]:
    rows = np.flatnonzero(events)[:_FIRST_LOOK]
    by_time = scores[rows][np.lexsort((-scores[rows], times[rows]))]
    if min(len(np.unique(one)) for one in (by_time, times[rows])) < _TELLING:
        return
    if (np.diff(by_time) <= 0).all():
        message = (
            "The scores put the events in the exact order of their times, as if they were made "
            f"from the follow-up. Check {arg.score}."
        )
        yield Note("doubtful_label", message)


def _on_a_filled_time(times: Floats, events: Mask) -> Iterator[Note]:
    """The end of a study piles up non-events at one time. Only a filler piles up events there."""
    if (time := _pile_among(times, events)) is None:
        return
    code, others, share = _typed(time), times[times != time], np.mean(times[events] == time)
    # Events at the very start are real, if a tail of later ones follows.
    is_a_code = may_be_a_filler(code, ()) if time else share >= _NEARLY_ALL
    if is_a_code or _is_typical(time, times) or time > 2 * others.max():
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"{share:.0%} of the events have the time {code}, far more than have any other. If it "
            f"stands for an unknown time, add {remedy}."
        )
        yield Note("time_is_a_code", message)


def _on_filled_censorings(times: Floats, events: Mask) -> Iterator[Note]:
    """A time that only events have is filled in for the other rows."""
    if (time := _pile_among(times, ~events)) is None:
        return
    code, latest = _typed(time), times[times != time].max()
    is_beyond = time > (_BEYOND if may_be_a_filler(code, ()) else _FAR_BEYOND) * latest > 0
    share = np.mean(times[~events] == time)
    places = {
        "beyond all the others": is_beyond,
        "the very start": time == 0 and share >= _NEARLY_ALL,
        "about the mean or median of the others": _is_typical(time, times),
    }
    if place := next(filter(places.get, places), None):
        message = (
            f"{share:.0%} of the non-events have the time {code}, which is {place}. If it was "
            "filled in, give the time at which each was last seen."
        )
        yield Note("time_is_a_code", message)


def _on_dates(times: Floats) -> Iterator[Note]:
    """Where the date of entry was not subtracted, a duration is a count of days since an epoch."""
    for low, high in _DATES:
        is_a_date = times >= low
        if (
            times.max() > high
            or is_a_date.all()
            or not is_much(int(is_a_date.sum()), of=len(times))
        ):
            continue
        dates, longest = times[is_a_date], times[~is_a_date].max()
        if dates.min() > _APART * longest and len(np.unique(_sample(dates))) >= _SEVERAL_TIMES:
            message = (
                f"{is_a_date.mean():.0%} of the times lie from {dates.min():.0f} to "
                f"{dates.max():.0f}, as dates do, and the others end by {longest:.0f}. If they "
                "are dates, give durations instead."
            )
            yield Note("scales_differ", message)


def _on_unlike_units(of_events: Floats, of_others: Floats, horizon: float | None) -> Iterator[Note]:
    """The times of the events may come from one table, and the others from a second."""
    if min(len(np.unique(one[:_FIRST_LOOK])) for one in (of_events, of_others)) < _TELLING:
        return
    are_late = np.median(_sample(of_events)) > 2 * of_others.max()
    are_early = of_events.max() < _AT_ONCE * min(horizon or 0, float(np.median(_sample(of_others))))
    if are_late or are_early:
        message = (
            f"The times of the events run to {of_events.max():,.4g}, and those of the other rows "
            f"to {of_others.max():,.4g}. Check that they are in one unit."
        )
        yield Note("scales_differ", message)


def _pile_among(times: Floats, chosen: Mask) -> float | None:
    """The time that far more of the chosen rows have than any other, if there is one."""
    distinct, sizes = np.unique(_sample(times[chosen]), return_counts=True)
    if not len(distinct) or len(np.unique(_sample(times))) < _SEVERAL_TIMES:
        return None
    most, second = two_largest(sizes)
    is_a_pile = most >= max(_PILE, _TIMES_AS_MANY * second) and is_much(most, of=sizes.sum())
    return float(distinct[sizes.argmax()]) if is_a_pile else None


def _sample(times: Floats) -> Floats:
    return times[:: 1 + len(times) // _SAMPLE]


def _is_typical(time: float, times: Floats) -> bool:
    others = times[times != time]
    tolerance = _ROUNDING if len(np.unique(others)) >= _FINE else 1e-9
    is_the_median = abs(np.mean(others < time) - 0.5) < tolerance
    return bool(is_the_median or np.isclose(time, others.mean(), rtol=tolerance))


def _typed(time: float) -> str:
    """With every digit, so that --missing can name it."""
    return np.format_float_positional(time, trim="-")
