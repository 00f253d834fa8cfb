"""The forms of --by: `ts:day`, `age:50,65`, `age:q4`, and combinations such as `site+sex`."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from calibcli.base.spelling import arg

PERIODS = ("hour", "day", "week", "month", "quarter", "year")


class Period(NamedTuple):
    unit: str


class Bands(NamedTuple):
    edges: tuple[float, ...]


class Quantiles(NamedTuple):
    bands: int


Form = Period | Bands | Quantiles
Edges = tuple[float, ...]


def edges_of(bands: Iterable[str]) -> Edges:
    """Read back from the names of the bands.

    >>> edges_of(["<-1.5", "-1.5 to <65", ">=65", ""])
    (-1.5, 65.0)
    """
    found = (re.fullmatch(r"(?:<|>=)?(-?\d+\.?\d*)(?: to <(-?\d+\.?\d*))?", name) for name in bands)
    return tuple(sorted({float(edge) for one in found if one for edge in one.groups() if edge}))


def split_form(text: str) -> tuple[str, Form | None]:
    """The column and its form; the text itself if it ends in none.

    >>> split_form("age:50,65"), split_form("a:b")
    (('age', Bands(edges=(50.0, 65.0))), ('a:b', None))
    """
    column, _, ending = text.rpartition(":")
    form = _form(ending.strip().casefold()) if column.strip() else None
    return (text, None) if form is None else (column, form)


def _form(ending: str) -> Form | None:
    if ending in PERIODS:
        return Period(ending)
    if re.fullmatch(r"q([2-9]|[1-9][0-9]|100)", ending):
        return Quantiles(int(ending[1:]))
    try:
        edges = tuple(float(edge) + 0.0 for edge in ending.split(","))
    except ValueError:
        return None
    rise = all(map(math.isfinite, edges)) and all(low < high for low, high in pairwise(edges))
    return Bands(edges) if rise else None


def combined_parts(text: str, is_known: Callable[[str], bool]) -> list[str]:
    """What `text` combines. A plus sign within a known name, or in 1e+3, combines nothing.

    >>> combined_parts("CD4+ + sex", {"CD4+"}.__contains__)
    ['CD4+', 'sex']
    """
    if is_known(text):
        return [text]
    pieces, parts = text.split("+"), []
    while pieces:
        sizes = range(len(pieces), 1, -1)
        size = next((n for n in sizes if is_known("+".join(pieces[:n]).strip())), 1)
        parts.append("+".join(pieces[:size]).strip())
        pieces = pieces[size:]
    return parts if len(parts) > 1 and all(parts) else [text]


def forms_advice_message() -> str:
    return (
        f"After a colon, {arg.by} takes a period ({', '.join(PERIODS)}), rising edges as in "
        "age:50,65, or from 2 to 100 quantile bands as in age:q4."
    )
