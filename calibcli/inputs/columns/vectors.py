"""Turns a column of vectors, which may differ in length, into a column for each element."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.parallel import thread_map
from calibcli.inputs.arrays import from_mask, from_numpy, pc, to_mask, to_numpy
from calibcli.stats.cases import Integers

# So many values fit the processor's cache while they are turned from rows into columns.
_TILE = 1 << 17


class Vectors(NamedTuple):
    """The elements of all the rows, end to end, and how many each row has. A gap has none."""

    elements: pa.Array
    lengths: Integers

    @classmethod
    def of(cls, lists: pa.Array) -> "Vectors":
        lengths = to_numpy(pc.list_value_length(lists).cast(pa.int64()), np.int64)
        return cls(lists.flatten(), np.where(to_mask(lists.is_valid()), lengths, 0))

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def element(self, index: int) -> pa.Array:
        """This element of each row's vector, or null where that is too short.

        >>> Vectors.of(pa.array([[1, 2], [3], None, [4, 5]])).element(1).to_pylist()
        [2, None, None, 5]
        """
        places = from_numpy(self.lengths.cumsum() - self.lengths + index)
        is_there = from_mask(self.lengths > index)
        buffers = [is_there.buffers()[1], places.buffers()[1]]
        return self.elements.take(pa.Array.from_buffers(places.type, len(places), buffers))

    def as_matrix(self) -> NDArray[Any] | None:
        """A row for each element, NaN where there is none. Only for floats that are all finite.

        This is many times faster than taking each `element`. The precision stays as it is.

        >>> Vectors.of(pa.array([[0.1, 0.9], [1.0]])).as_matrix().tolist()
        [[0.1, 1.0], [0.9, nan]]
        """
        dtype = {pa.float32(): np.float32, pa.float64(): np.float64}.get(self.elements.type)
        if dtype is None or self.elements.null_count or not self.longest:
            return None
        values, bounds = to_numpy(self.elements, dtype), np.append(0, self.lengths.cumsum())
        matrix = np.empty((self.longest, len(self.lengths)), dtype)
        step = max(_TILE // len(matrix), 1)

        def fill(start: int) -> bool:
            lengths = self.lengths[start : start + step]
            tile = own = values[bounds[start] : bounds[start + len(lengths)]]
            if lengths.min() < len(matrix):
                tile = np.full((len(lengths), len(matrix)), np.nan, dtype)
                tile[np.arange(len(matrix)) < lengths[:, None]] = own
            matrix[:, start : start + step] = tile.reshape(len(lengths), -1).T
            return not np.isinf(own).any()

        are_finite = list(thread_map(fill, range(0, len(self.lengths), step), least=16))
        return matrix if all(are_finite) else None
