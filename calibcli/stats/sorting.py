"""Sorts rows into their distinct scores, with the count of each class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibcli.base.parallel import thread_map
from calibcli.stats.cases import Floats, Integers, Mask

Keys = NDArray[np.uint64]
# Narrow unsigned integers where they fit, which is most of the memory saved; floats if weighted.
Counts = NDArray[Any]
# Entries per step of a pass: temporaries of this size stay in the processor's cache.
CHUNK = 1 << 16
# Chunks from which a second thread pays.
THREADS_FROM = 6
_ONE, _SIGN = np.uint64(1), np.uint64(1 << 63)


def _sort(keys: Keys) -> None:
    """Sorts in place. numpy uses one core, so long arrays are sorted as two halves at once."""
    if len(keys) < THREADS_FROM * CHUNK:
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
    _sort(packed)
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
    """All the positions from each start up to its stop.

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


def count_rows(labels: Mask, scores: Floats) -> tuple[Floats, Counts, Counts]:
    """Distinct scores in ascending order, with the positives and negatives at each."""
    keys, any_negative = _keys(labels, scores)
    if not any_negative:
        return _count_magnitudes(keys)
    below = scores < 0
    low, low_positives, low_negatives = _count_magnitudes(keys[below])
    keys = keys[~below]
    high, high_positives, high_negatives = _count_magnitudes(keys)
    return (
        np.concatenate([np.negative(low, out=low)[::-1], high]),
        np.concatenate([low_positives[::-1], high_positives]),
        np.concatenate([low_negatives[::-1], high_negatives]),
    )


def _keys(labels: Mask, scores: Floats) -> tuple[Keys, bool]:
    """A sort key for each row, holding its score and label; and whether any score is negative."""
    # Without its sign a float sorts like its bits, which frees one bit for the label to ride in.
    # That allows a plain sort, seven times faster than an argsort.
    keys = np.empty(len(scores), np.uint64)

    def fill(start: int) -> float:
        part = slice(start, start + CHUNK)
        np.left_shift(scores[part].view(np.uint64), _ONE, out=keys[part])
        keys[part] |= labels[part]
        return float(scores[part].min())

    return keys, min(thread_map(fill, range(0, len(keys), CHUNK), least=THREADS_FROM)) < 0


def _count_magnitudes(keys: Keys) -> tuple[Floats, Counts, Counts]:
    _sort(keys)
    if len(keys) <= CHUNK:
        bits, positives, negatives = _count_ties(keys)
        return bits.view(np.float64), positives, negatives
    cuts = keys.searchsorted(keys[CHUNK::CHUNK] & ~_ONE)
    stretches = [stretch for stretch in np.split(keys, cuts) if len(stretch)]
    counts: Counts = np.empty((2, len(keys)), np.uint8)
    distinct = 0
    for bits, positives, negatives in thread_map(_count_ties, stretches, least=THREADS_FROM):
        if positives.itemsize > counts.itemsize:
            filled, counts = counts[:, :distinct], np.empty(counts.shape, positives.dtype)
            counts[:, :distinct] = filled
        part = slice(distinct, distinct + len(bits))
        keys[part], counts[0, part], counts[1, part] = bits, positives, negatives
        distinct = part.stop
    return keys[:distinct].view(np.float64), counts[0, :distinct], counts[1, :distinct]


def _count_ties(keys: Keys) -> tuple[Keys, Counts, Counts]:
    """Turns sorted keys back into scores, in place, and returns the distinct ones."""
    events = keys.astype(np.uint8) & np.uint8(1)
    keys >>= _ONE
    firsts = run_starts_mask(keys)
    if firsts.all():
        return keys, events, events ^ np.uint8(1)
    starts = np.flatnonzero(firsts)
    sizes = np.diff(starts, append=len(keys))
    narrow = np.min_scalar_type(sizes.max())
    hits = np.add.reduceat(events, starts, dtype=narrow)
    keys[: len(starts)] = keys[starts]
    return keys[: len(starts)], hits, sizes.astype(narrow) - hits


def rank_rows(scores: Floats) -> tuple[Floats, Integers]:
    """Distinct scores in ascending order, and each row's index into them."""
    # `np.unique` gives the same, but makes a run on 5 million counted rows over 40% slower.
    # Adding zero turns -0.0 into 0.0, as count_rows does.
    keys = (scores + 0.0).view(np.uint64)
    if any_negative := bool(scores.min(initial=0) < 0):
        # A float sorts like its bits once the sign is flipped, and for a negative one all the rest.
        keys ^= (keys.view(np.int64) >> 63).view(np.uint64) | _SIGN
    order, keys = stable_order(keys)
    if any_negative:
        keys ^= (~keys.view(np.int64) >> 63).view(np.uint64) | _SIGN
    firsts, index = run_starts_mask(keys), np.empty_like(order)
    if firsts.all():
        index[order] = np.arange(len(order))
        return keys.view(np.float64), index
    index[order] = firsts.cumsum() - 1
    return keys[firsts].view(np.float64), index


def two_largest(sizes: Integers) -> tuple[int, int]:
    """The largest size, and the next or else 0."""
    second, most = np.sort(np.append(sizes, 0))[-2:].tolist()
    return most, second
