"""Unrounded values for scripts and spreadsheets: CSV, and the lines of --get."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from calibcli.base.text import printable
from calibcli.run.results import Failure, Result, Run, under_test
from calibcli.stats.measurement import table_rows

KEY_COLUMNS = ("model", "source", "baseline", "by", "group")
_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"-|[+-]?\d+(\.\d+)?")


def value_columns(run: Run) -> list[str]:
    """The columns after the keys: the metrics in the catalog's order, each with its companions."""
    if table := run.job.command.csv_table:
        held = (name for result in run.results for name in result.measurement.tables[table])
        return [name for name in dict.fromkeys(held) if name not in KEY_COLUMNS]
    question = {"class": run.has_classes, "horizon": run.has_several_horizons}
    return [*(name for name, varies in question.items() if varies), *run.job.names()]


def rows_of(entry: Result | Failure, run: Run) -> list[dict[str, Any]]:
    keys = {column: getattr(entry, column, None) for column in KEY_COLUMNS}
    if isinstance(entry, Failure):
        return [keys | {"error": str(entry.error)}]
    if table := run.job.command.csv_table:
        return [keys | row for row in table_rows(entry.measurement.tables[table])]
    question = {"class": entry.question.outcome_class, "horizon": entry.question.horizon}
    return [{**keys, **entry.metrics, **question}]


def render(run: Run) -> str:
    names, text = [*KEY_COLUMNS, "error", *value_columns(run)], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for row in (row for entry in run.entries for row in rows_of(entry, run)):
        cells = map(row.get, names)
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()


def _inert(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would run it as a formula.

    >>> _inert("=1+1"), _inert("-1")
    ("'=1+1", '-1')
    """
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def render_values(run: Run, names: Sequence[str]) -> str:
    results = under_test(run.results, run.job)
    rows = (
        [result.metrics[name] for name in names]
        for result in results
        if result.metrics.keys() >= set(names)
    )
    return "".join("\t".join("null" if v is None else str(v) for v in row) + "\n" for row in rows)
