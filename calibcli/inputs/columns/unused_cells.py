"""Keeps the cells of unused columns that have few values. No fault in them stops a run."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from calibcli.inputs.columns.texts import Categories, to_categories
from calibcli.inputs.raw_table import CellError

# A column of splits, or of weights by label, has no more values than this.
FEW_VALUES = 12


def if_few(cells: pa.Array) -> Categories | None:
    try:
        values, codes = to_categories(cells)
    except CellError:
        return None
    return Categories(values, codes.astype(np.uint8)) if len(values) <= FEW_VALUES else None


def whole_columns(
    batches: Mapping[str, Sequence[Categories | None]], rows: int
) -> dict[str, Categories]:
    """The columns that have few values, and a cell in every row."""
    columns = {}
    for name, own in batches.items():
        kept = [one for one in own if one is not None]
        values = sorted({value for one in kept for value in one.values})
        if len(values) <= FEW_VALUES and sum(len(one.codes) for one in kept) == rows:
            codes = [
                np.searchsorted(values, one.values).astype(np.uint8)[one.codes] for one in kept
            ]
            columns[name] = Categories(values, np.concatenate(codes))
    return columns
