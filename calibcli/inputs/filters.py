"""The conditions of --where. They are data: nothing in them is ever run."""

import csv
import re
from typing import NamedTuple

from calibcli.base.errors import UsageError, demand
from calibcli.base.spelling import arg
from calibcli.base.text import quoted

_CONDITION = re.compile(r'\s*("[^"]+"|[^<>=!"]+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*', re.DOTALL)


class Filter(NamedTuple):
    """One condition on rows. If it `is_exact`, a cell must match as written: 1 is not 1.0."""

    text: str
    column: str
    op: str
    values: tuple[str, ...]
    is_exact: bool = False

    @property
    def orders(self) -> bool:
        return self.op not in ("=", "!=")


def parse_filter(text: str) -> Filter:
    """
    >>> parse_filter('city = "Washington, DC", Paris')[1:4]
    ('city', '=', ('Washington, DC', 'Paris'))
    """
    found = _CONDITION.fullmatch(text)
    bare = re.sub(r'"[^"]*"', "x", found[3]) if found else ""
    if not found or re.search(r'[<>=!"\n]|(^|,)\s*(,|$)', bare):
        raise UsageError(f"{arg.where} {quoted(text)} is not a condition. {_form_message()}")
    cells = next(csv.reader([found[3]], skipinitialspace=True))
    values = tuple(re.sub(r"^'(.*)'$", r"\1", cell.strip()) for cell in cells)
    parsed = Filter(text, found[1].strip('"'), found[2].replace("==", "="), values)
    # Whether it is a date depends on --date-format, and is checked where the column is found.
    demand(
        not parsed.orders or (len(values) == 1 and bool(re.search(r"\d", values[0]))),
        f"{arg.where} {quoted(text)} needs one number after {parsed.op}, or a date such as "
        "2024-03-01",
    )
    return parsed


def _form_message() -> str:
    return (
        "Write COL OP VALUE, as in 'age < 60' or 'site=a,b', where OP is =, !=, <, <=, > or >=. "
        f"Give {arg.where} once for each condition, and put double quotes around a name or value "
        "that is empty or holds one of , < > = !"
    )
