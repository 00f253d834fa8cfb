"""Doubts about follow-up times: those that were filled in, or that the scores were made from."""

from collections.abc import Iterator

import numpy as np

from calibcli.base.doubts import MUCH, is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.inputs.columns.fillers import may_be_a_filler
from calibcli.stats.cases import Floats, Mask

# Fewer distinct values may be in order by chance. The first so many events are enough to tell.
_TELLING, _FIRST_LOOK = 30, 1000
# Events pile up at a time that has this many, and so many times those of any other. A study that
# looks only a few times has no piles.
_PILE, _TIMES_AS_MANY, _SEVERAL_TIMES = 10, 5, 5
# The end of a study is not this many times later than all else in it. For a time that looks like
# a code, the first is enough.
_BEYOND, _FAR_BEYOND = 1.1, 10
_NEARLY_ALL = 0.9


def on_the_times(times: Floats, scores: Floats, events: Mask) -> Iterator[Note]:
    yield from _on_a_copy_of_the_time(scores, times, events)
    yield from list(_on_a_filled_time(times, events)) or _on_an_open_end(times, events)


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
    distinct, sizes = np.unique(times[events], return_counts=True)
    if (
        not len(distinct)
        or len(np.unique(times[:: 1 + len(times) // _FIRST_LOOK])) < _SEVERAL_TIMES
    ):
        return
    time, (second, most) = distinct[sizes.argmax()], np.sort(np.append(sizes, 0))[-2:]
    if most < max(_PILE, _TIMES_AS_MANY * second) or not is_much(most, of=sizes.sum()):
        return
    code, others = _typed(time), times[times != time]
    is_typical = np.isclose(time, [others.mean(), np.median(others)], rtol=MUCH).any()
    # Events at the very start are real, if a tail of later ones follows.
    is_a_code = may_be_a_filler(code, ()) if time else most >= _NEARLY_ALL * sizes.sum()
    if is_a_code or is_typical or time > 2 * others.max():
        remedy = to_type(("--missing", code), ("--drop-missing",))
        message = (
            f"{most / sizes.sum():.0%} of the events have the time {code}, far more than have any "
            f"other. If it stands for an unknown time, add {remedy}."
        )
        yield Note("time_is_a_code", message)


def _on_an_open_end(times: Floats, events: Mask) -> Iterator[Note]:
    """A time that only events have is filled in for the rest, who then seem followed for ever."""
    last = times.max()
    rows, others = int(np.count_nonzero(~events[times == last])), times[times < last]
    if len(others) < _TELLING or not is_much(rows, of=len(times)):
        return
    if last > (_BEYOND if may_be_a_filler(_typed(last), ()) else _FAR_BEYOND) * others.max() > 0:
        message = (
            f"{rows / len(times):.0%} of the rows have no event and the time {_typed(last)}, and "
            f"no other time is over {_typed(others.max())}. They count as followed for that long: "
            "if they were not, give the time at which each was last seen."
        )
        yield Note("time_is_a_code", message)


def _typed(time: float) -> str:
    """With every digit, so that --missing can name it."""
    return np.format_float_positional(time, trim="-")
