"""One form for every column that describes a case, so that rows move without regard to role."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.cases import Integers, Mask
from calibcli.inputs.arrays import to_mask, to_numpy

# The code of a missing value.
UNKNOWN = -1


class CaseColumn(NamedTuple):
    """Numbers, with NaN for a gap, or codes, with UNKNOWN.

    Codes that differ from file to file come with the `texts` that they index.
    """

    values: NDArray[Any]
    texts: pa.Array | None = None
    # As in `Grouping`.
    ordered: bool = False
    starts: Mapping[str, datetime] = {}

    def take(self, rows: Integers) -> "CaseColumn":
        return self._replace(values=self.values[rows])

    def gaps(self) -> Mask | None:
        return gaps_in(self.values)

    def merged_with(self, other: "CaseColumn") -> tuple["CaseColumn", Mask]:
        """One column from those of two files, and the rows on which they disagree.

        A gap in either file is no disagreement, but leaves the row incomplete.
        """
        differs = self.values != other._in_codes_of(self)
        gaps = other.gaps()
        merged = (
            self
            if gaps is None
            else self._replace(values=np.where(gaps, other.values, self.values))
        )
        incomplete = merged.gaps()
        return merged, differs if incomplete is None else differs & ~incomplete

    def _in_codes_of(self, other: "CaseColumn") -> NDArray[Any]:
        if self.texts is None or not len(self.texts):
            return self.values
        import pyarrow.compute as pc

        matches = pc.index_in(self.texts, value_set=other.texts)
        codes = np.where(to_mask(matches.is_valid()), to_numpy(matches, np.int32), UNKNOWN)
        return codes.take(self.values)


def gaps_in(values: NDArray[Any]) -> Mask | None:
    """The rows that have no value, or None, which spares a mask for a complete column."""
    least = values.min(initial=0)
    if values.dtype.kind == "f":
        return np.isnan(values) if np.isnan(least) else None
    return np.equal(values, UNKNOWN) if least < 0 else None
