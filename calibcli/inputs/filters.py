"""The conditions of --where. They are data: nothing in them is ever run."""

import csv
import math
import re
from typing import NamedTuple

from calibcli.errors import UsageError, demand
from calibcli.inputs.group_forms import Period, split_form
from calibcli.notes import quoted
from calibcli.options import to_float

_CONDITION = re.compile(r'\s*("[^"]+"|[^<>=!"]+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*', re.DOTALL)
_FORM = (
    "Write COL OP VALUE, as in 'age < 60' or 'site=a,b', where OP is =, !=, <, <=, > or >=. Give "
    "--where once for each condition, and put double quotes around a name or value that is empty "
    "or holds one of , < > = !"
)
# The period that a date names, by its shape.
_UNITS = {
    "hour": r"\d{4}-\d\d-\d\d[T ]\d\d(:00){0,2}",
    "day": r"\d{4}-\d\d-\d\d",
    "week": r"\d{4}-W\d\d",
    "month": r"\d{4}-\d\d",
    "quarter": r"\d{4}-?Q[1-4]",
}


class Filter(NamedTuple):
    """With `is_exact`, the value is one that the column holds, and 1 is not also 1.0."""

    text: str
    column: str
    op: str
    values: tuple[str, ...]
    is_exact: bool = False

    @property
    def orders(self) -> bool:
        return self.op not in ("=", "!=")

    @property
    def implied_unit(self) -> str | None:
        """`ts < 2024-03` compares months."""
        return unit_of(self.values[0]) if self.orders else None


def unit_of(date: str) -> str | None:
    return next((unit for unit, shape in _UNITS.items() if re.fullmatch(shape, date)), None)


def parse_filter(text: str) -> Filter:
    """
    >>> parse_filter('city = "Washington, DC", Paris')[1:4]
    ('city', '=', ('Washington, DC', 'Paris'))
    """
    found = _CONDITION.fullmatch(text)
    bare = re.sub(r'"[^"]*"', "x", found[3]) if found else ""
    if not found or re.search(r'[<>=!"\n]|(^|,)\s*(,|$)', bare):
        raise UsageError(f"--where {quoted(text)} is not a condition. {_FORM}")
    cells = next(csv.reader([found[3]], skipinitialspace=True))
    values = tuple(re.sub(r"^'(.*)'$", r"\1", cell.strip()) for cell in cells)
    parsed = Filter(text, found[1].strip('"'), found[2].replace("==", "="), values)
    is_dated = isinstance(split_form(parsed.column)[1], Period) or parsed.implied_unit
    demand(
        not parsed.orders or (len(values) == 1 and bool(is_dated or _is_number(values[0]))),
        f"--where {quoted(text)} needs one number after {parsed.op}, or a date such as "
        "2024-03-01 or, at the finest, 2024-03-01T14",
    )
    return parsed


def _is_number(text: str) -> bool:
    return math.isfinite(to_float(text))
