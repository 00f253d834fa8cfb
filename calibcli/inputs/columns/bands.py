"""Cuts a column of numbers into bands, each of which includes its lower edge."""

from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np
import pyarrow as pa

from calibcli.cases import Floats
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.collectors import CaseColumn
from calibcli.inputs.columns.numbers import NumberCollector, Numbers
from calibcli.inputs.group_forms import Bands, Edges, Quantiles
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import CellError
from calibcli.inputs.roles import Column
from calibcli.notes import Note, counted, quoted


class BandCollector(NumberCollector):
    """Finishes as numbers, since quantiles wait for the counts; `cut` then makes the groups."""

    def __init__(self, column: Column, options: ReadOptions, form: Bands | Quantiles) -> None:
        super().__init__(column, options)
        self._form = form

    def convert(self, cells: pa.Array) -> Numbers:
        try:
            return super().convert(cells)
        except CellError as error:
            raise CellError(
                error.row, error.problem, error.code or "bad_number", error.remedies
            ) from None

    def edges(self, values: Floats, counts: Floats | None) -> Edges:
        if isinstance(self._form, Bands):
            return self._form.edges
        edges = quantile_edges(values, counts, self._form.bands)
        if len(edges) + 1 < self._form.bands:
            message = (
                f"{quoted(self.name)} gives only {counted(len(edges) + 1, 'band')}, as equal "
                "values stay together."
            )
            self.notes.append(Note("fewer_bands", message))
        return edges


def cut(values: Floats, edges: Edges) -> CaseColumn:
    texts = [np.format_float_positional(edge, trim="-") for edge in edges]
    inner = [f"{low} to <{high}" for low, high in pairwise(texts)]
    names = [f"<{texts[0]}", *inner, f">={texts[-1]}"] if edges else ["all"]
    codes = np.searchsorted(edges, values, side="right").astype(np.uint16)
    if (gaps := np.isnan(values)).any():
        codes[gaps] = len(names)
        names.append("")
    return CaseColumn(codes, from_texts(names), ordered=True)


def quantile_edges(values: Floats, counts: Floats | None, bands: int) -> Edges:
    """Each edge leaves below it as near to its share of the rows as ties allow.

    >>> quantile_edges(np.array([1.0, 2, 3, 4.17, 4.62, 6, 7, 8]), None, 4)
    (3.0, 4.6, 7.0)
    """
    if counts is None:
        distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    else:
        known = ~np.isnan(values) & (counts > 0)
        distinct, codes = np.unique(values[known], return_inverse=True)
        sizes = np.bincount(codes, counts[known])
    if len(distinct) < 2:
        return ()
    below = sizes.cumsum()[:-1]
    targets = sizes.sum() * np.arange(1, bands) / bands
    lasts = dict.fromkeys(((below[:-1] + below[1:]) / 2).searchsorted(targets).tolist())
    return tuple(_roundest(float(distinct[i]), float(distinct[i + 1])) for i in lasts)


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    exact = Decimal(repr(high))
    for digits in range(17):
        step = Decimal(1).scaleb(exact.adjusted() - digits)
        if (edge := float(exact.quantize(step, ROUND_FLOOR))) > low:
            return edge
    return high
