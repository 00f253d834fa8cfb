"""Unrounded values for scripts and spreadsheets: CSV, and the lines of --get."""

import csv
import io
import re
from collections.abc import Sequence

from calibcli.notes import printable
from calibcli.outputs.render.column_order import value_columns, values_of
from calibcli.run.results import Failure, Run, under_test

KEY_COLUMNS = ("model", "source", "baseline", "by", "group")
_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"-|[+-]?\d+(\.\d+)?")


def render_csv(run: Run) -> str:
    names, text = value_columns(run), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*KEY_COLUMNS, "error", *names])
    for entry in run.entries:
        keys = [getattr(entry, column, None) for column in KEY_COLUMNS]
        if isinstance(entry, Failure):
            row = [*keys, str(entry.error), *[None] * len(names)]
        else:
            row = [*keys, None, *map(values_of(entry).get, names)]
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula.

    >>> _inert("=1+1"), _inert("-1")
    ("'=1+1", '-1')
    """
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def render_values(run: Run, names: Sequence[str]) -> str:
    results = under_test(run.results, run.plan)
    rows = ([result.metrics[name] for name in names] for result in results)
    return "".join("\t".join("null" if v is None else str(v) for v in row) + "\n" for row in rows)
