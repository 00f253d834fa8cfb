"""The rows of a forest plot. Results too many to name share a row, so that none is left out."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from calibcli.notes import counted
from calibcli.outputs.figures.series import namer
from calibcli.run.results import Result, Run, Summary

_MOST_LINES = 36
_CROWD_LINES = 14


class Row(NamedTuple):
    """One result, a crowd of them, or with a `summary` what is pooled from the rows above."""

    label: str
    results: Sequence[Result] = ()
    summary: Summary | None = None

    @property
    def lines(self) -> int:
        return _CROWD_LINES if len(self.results) > 1 else 1


def forest_rows(run: Run, results: Sequence[Result]) -> list[Row]:
    blocks = [list(same) for _, same in groupby(results, key=lambda r: (r.subject, r.by))]
    # The largest columns of groups give up their names first.
    for most_named in sorted({_CROWD_LINES, *(max(len(b), _CROWD_LINES) for b in blocks)})[::-1]:
        rows = [row for block in blocks for row in _rows_of(block, run, most_named)]
        if sum(row.lines for row in rows) <= _MOST_LINES:
            return rows
    wholes, groups = ([r for r in results if (r.by is None) is whole] for whole in (True, False))
    rows = [Row(namer(run)(result), [result]) for result in wholes]
    if len(wholes) > _MOST_LINES - _CROWD_LINES:
        rows = [Row(f"{counted(len(wholes), 'result')} on all rows,\nsorted", wholes)]
    rows += [Row(f"{counted(len(groups), 'group')},\nsorted", groups)] if groups else []
    pooled = [summary for summary in run.summaries if summary.pooled]
    if len(pooled) > _CROWD_LINES:
        return [*rows, Row("Pooled: see the tables")]
    return rows + [Row(f"Pooled: {_owner(one, run)}{one.by}", summary=one) for one in pooled]


def _rows_of(block: Sequence[Result], run: Run, most_named: int) -> list[Row]:
    first = block[0]
    same = (s for s in run.summaries if (s.model, s.question, s.by) == (*first.subject, first.by))
    summary = next(same, None)
    rows = [Row(namer(run)(result), [result]) for result in block]
    if len(block) > most_named:
        owner = _owner(summary, run) if summary else ""
        rows = [Row(f"{owner}{first.by}:\n{counted(len(block), 'group')}, sorted", block)]
    return [*rows, Row("Pooled", summary=summary)] if summary and summary.pooled else rows


def _owner(summary: Summary, run: Run) -> str:
    whole = next(r for r in run.overall if r.subject == (summary.model, summary.question))
    return f"{namer(run)(whole)}, " if len(run.overall) > 1 else ""
