"""Sorting of 64-bit keys. numpy sorts values several times faster than it sorts positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibcli.cases import Integers, Mask
from calibcli.parallel import thread_map

Keys = NDArray[np.uint64]

_TWO_THREADS_FROM = 400_000


def sort_in_place(keys: Keys) -> None:
    if len(keys) < _TWO_THREADS_FROM:
        keys.sort()
        return
    middle = len(keys) // 2
    keys.partition(middle)
    list(thread_map(np.ndarray.sort, [keys[:middle], keys[middle:]]))


def stable_order(keys: Keys) -> tuple[Integers, Keys]:
    """What a stable argsort gives, and the keys in that order.

    >>> stable_order(np.array([3, 2, 3, 1], np.uint64))[0].tolist()
    [3, 1, 0, 2]
    """
    # Each position rides in its key's lowest bits.
    low_bits = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~low_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    sort_in_place(packed)
    packed &= low_bits
    order = packed.view(np.int64)
    ordered = keys.take(order)
    (falls,) = (ordered[1:] < ordered[:-1]).nonzero()
    if len(falls):
        # Keys that differ only in those bits can be out of order, but only among themselves.
        heads = ordered[falls] & ~low_bits
        heads = heads[run_starts_mask(heads)]
        stops = ordered.searchsorted(heads | low_bits, side="right")
        places = _spans(ordered.searchsorted(heads), stops)
        mended = places[ordered[places].argsort(kind="stable")]
        order[places], ordered[places] = order[mended], ordered[mended]
    return order, ordered


def _spans(starts: Integers, stops: Integers) -> Integers:
    """
    >>> _spans(np.array([1, 7]), np.array([3, 8])).tolist()
    [1, 2, 7]
    """
    sizes = stops - starts
    places: Integers = np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)
    return places


def run_starts_mask(ordered: NDArray[Any]) -> Mask:
    """True where a value differs from the one before it."""
    firsts = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=firsts[1:])
    return firsts
