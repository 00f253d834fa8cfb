"""Doubts about a log whose scores rank no better than chance, and raise no alarm."""

import math
from collections.abc import Iterator

import numpy as np

from calibcli.base.doubts import HARDLY_RANKS
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.commands.monitor.log import RECENT
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.commands.monitor.watching import History


def on_its_ranking(whole: History) -> Iterator[Note]:
    """A ranking that is no better than chance has nowhere to fall."""
    if whole.reference is None or (rows := whole.reference.settled) is None:
        return
    auc, margin = _auc_and_margin(rows)
    if _is_at_chance(auc, margin):
        message = (
            f"In the reference the AUC is {auc:.2f}, so a loss of ranking could not show. The "
            f"scores may be those of the other class or of other rows: check {arg.score} and "
            f"{arg.positive}."
        )
        yield Note("reference_at_chance", message)
    elif not any(alarm.spell.cleared is None for alarm in whole.alarms):
        yield from _on_its_last_ranking(whole, auc)


def _on_its_last_ranking(whole: History, usual: float) -> Iterator[Note]:
    """A reference that has the fault in it makes that fault look like a usual swing."""
    newest = np.flatnonzero(whole.labels.settled)[-RECENT:]
    rows = whole.series.labelled.within(np.isin(np.arange(whole.series.size), newest))
    if rows.events.all() or not rows.events.any():
        return
    auc, margin = _auc_and_margin(rows)
    if _is_at_chance(auc, margin) and usual - auc > 2 * margin:
        message = (
            f"In the last periods with labels the AUC is {auc:.2f}, against {usual:.2f} in the "
            "reference, and yet no alarm is on. If the fault began within the reference, give an "
            f"earlier {arg.reference_until}."
        )
        yield Note("fault_in_reference", message)


def _auc_and_margin(rows: LogRows) -> tuple[float, float]:
    """The margin is twice the error of an AUC by chance."""
    auc = rows.regrouped(np.zeros(rows.size, np.int64)).concordance(rows.events)[0]
    events = float(rows.copies @ rows.events)
    others = float(rows.copies.sum()) - events
    return auc, 2 * math.sqrt((events + others + 1) / (12 * events * others))


def _is_at_chance(auc: float, margin: float) -> bool:
    return auc - margin <= 0.5 and auc + margin < HARDLY_RANKS
