"""Isotonic regression of the outcome on the score."""

from typing import NamedTuple

import numpy as np

from calibcli.cases import Floats, Integers
from calibcli.stats.tally import Chunk, Tally

# These are pooled faster one by one.
_FEW = 64


class Blocks(NamedTuple):
    """Runs of tally entries, each beginning at one of `starts`."""

    starts: Integers
    positives: Floats
    size: Floats


def isotonic_blocks(tally: Tally) -> Blocks:
    """Pool adjacent violators until the event rate rises strictly from block to block.

    Pooling may go in any order, so whole chunks are pooled at once. That is faster on large
    files than scipy's routine, and spares every small run the import of scipy.optimize.

    >>> isotonic_blocks(Tally.from_rows(labels=[0, 1, 0, 1], scores=[1, 2, 3, 4])).starts.tolist()
    [0, 1, 3]
    """
    blocks, *more = tally.map(lambda chunk: _pool_falling_runs(_from_each_event(chunk)))
    if more:
        blocks = _pool_falling_runs(Blocks(*map(np.concatenate, zip(blocks, *more, strict=True))))
    stack: list[tuple[int, float, float]] = []
    for start, positives, size in zip(*(column.tolist() for column in blocks), strict=True):
        while stack and stack[-1][1] / stack[-1][2] >= positives / size:
            start, earlier_positives, earlier_size = stack.pop()
            positives, size = positives + earlier_positives, size + earlier_size
        stack.append((start, positives, size))
    return Blocks(*map(np.array, zip(*stack, strict=True)))


def _from_each_event(chunk: Chunk) -> Blocks:
    """The rate cannot rise at an entry without events, so that joins the block before it."""
    steps = chunk.steps
    starts, positives = np.zeros(len(steps.others), np.int64), np.zeros(len(steps.others))
    starts[1:], positives[1:] = steps.entries, steps.events
    first = int(len(steps.entries) > 0 and steps.entries[0] == 0)
    return Blocks(
        chunk.start + starts[first:], positives[first:], (positives + steps.others)[first:]
    )


def _pool_falling_runs(blocks: Blocks) -> Blocks:
    """Merge every run of non-rising rates, for as long as that shrinks the list quickly."""
    while len(blocks.starts) > _FEW:
        rates = blocks.positives / blocks.size
        (rises,) = np.concatenate([[True], rates[1:] > rates[:-1]]).nonzero()
        if len(rises) > 0.9 * len(rates):
            break
        blocks = Blocks(
            blocks.starts[rises],
            np.add.reduceat(blocks.positives, rises),
            np.add.reduceat(blocks.size, rises),
        )
    return blocks
