"""Doubts about a log whose scores rank no better than chance, and raise no alarm."""

from collections.abc import Iterator

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.commands.monitor.calendar import FEWEST_PERIODS, Calendar
from calibcli.commands.monitor.cusum import are_few
from calibcli.commands.monitor.log import RECENT
from calibcli.commands.monitor.log_rows import LogRows
from calibcli.commands.monitor.watching import History
from calibcli.run.signs.rankings import is_at_chance
from calibcli.stats.tests import error_of_chance

# Rows of each outcome, with which a period has an AUC to go by.
_TO_RANK = 5
# In standard errors.
_CLEARLY = 4


def on_its_ranking(whole: History, calendar: Calendar) -> Iterator[Note]:
    """A ranking that is no better than chance has nowhere to fall."""
    if whole.reference is None or (rows := whole.reference.settled) is None:
        return
    auc, error = _auc_and_error(rows)
    if is_at_chance(auc, error):
        message = (
            f"In the reference the AUC is {auc:.2f}, so a loss of ranking could not show. The "
            f"scores may be those of the other class or of other rows: check {arg.score} and "
            f"{arg.positive}."
        )
        yield Note("reference_at_chance", message)
    elif not any(alarm.spell.cleared is None for alarm in whole.alarms):
        yield from list(_on_its_last_ranking(whole, auc)) or _on_lapses(whole, calendar)


def _on_its_last_ranking(whole: History, usual: float) -> Iterator[Note]:
    """A reference that has the fault in it makes that fault look like a usual swing."""
    newest = np.flatnonzero(whole.labels.settled)[-RECENT:]
    rows = whole.series.labelled.within(np.isin(np.arange(whole.series.size), newest))
    if rows.events.all() or not rows.events.any():
        return
    auc, error = _auc_and_error(rows)
    if is_at_chance(auc, error) and usual - auc > _CLEARLY * error:
        message = (
            f"In the last periods with labels the AUC is {auc:.2f}, against {usual:.2f} in the "
            "reference, and yet no alarm is on. If the fault began within the reference, give an "
            f"earlier {arg.reference_until}."
        )
        yield Note("fault_in_reference", message)


def _on_lapses(whole: History, calendar: Calendar) -> Iterator[Note]:
    """A lapse is a period that ranks far worse than usual. A run of them widens what is usual."""
    rows = whole.series.labelled.parts(0, calendar.reference)
    events = rows.rows(rows.events)
    others = rows.rows() - events
    periods = np.flatnonzero(np.minimum(events, others) >= _TO_RANK)
    if len(periods) < FEWEST_PERIODS:
        return
    aucs, errors = rows.auc()[periods], error_of_chance(events[periods], others[periods])
    usual = float(np.median(aucs))
    lapses = periods[(aucs - 0.5 < (usual - 0.5) / 2) & (usual - aucs > _CLEARLY * errors)]
    # Fewer are set aside as odd, and those that lie apart, as weekends do, are a rhythm.
    if not are_few(len(lapses), of=calendar.reference) and np.ptp(lapses) < 2 * len(lapses):
        message = (
            f"In {counted(len(lapses), 'period')} of the reference, from "
            f"{calendar.names[lapses[0]]} to {calendar.names[lapses[-1]]}, the AUC is far below "
            f"the usual {usual:.2f}. Mend them, or take the reference from other periods."
        )
        yield Note("fault_in_reference", message)


def _auc_and_error(rows: LogRows) -> tuple[float, float]:
    auc = rows.regrouped(np.zeros(rows.size, np.int64)).concordance(rows.events)[0]
    events = rows.copies @ rows.events
    return auc, float(error_of_chance(events, rows.copies.sum() - events))
