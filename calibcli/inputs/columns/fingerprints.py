"""A quick look for repeated ids, which every run takes.

Sorting a number made from each id needs less time and memory than Arrow's hash table, and spares a
plain run the import of pyarrow.compute.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.inputs.arrays import cell_bounds

Keys = NDArray[np.uint64]

_WORD = 8
_BYTES_LOOKED_AT = 128
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def might_repeat(ids: pa.ChunkedArray) -> bool:
    """False only if all the ids differ."""
    prints = np.concatenate([_fingerprints(chunk) for chunk in ids.chunks if len(chunk)])
    prints.sort()
    return bool((prints[1:] == prints[:-1]).any())


def _fingerprints(ids: pa.Array) -> Keys:
    """Equal for equal ids, and almost always different otherwise."""
    bounds, content = cell_bounds(ids), ids.buffers()[2]
    starts, sizes = bounds[:-1] - bounds[0], np.diff(bounds)
    padded = content[bounds[0] : bounds[-1]].to_pybytes() + bytes(_BYTES_LOOKED_AT + _WORD)
    # A word beginning at every byte.
    words: NDArray[np.uint64] = np.ndarray(len(padded) - _WORD, "<u8", padded, strides=(1,))
    prints: Keys = sizes.astype(np.uint64) * _MIXER
    for at in range(0, min(int(sizes.max()), _BYTES_LOOKED_AT), _WORD):
        mixed = (prints ^ (words[starts + at] & _MASKS[(sizes - at).clip(0, _WORD)])) * _MIXER
        prints = np.where(sizes > at, mixed ^ (mixed >> np.uint64(32)), prints)
    return prints
