"""Groups of neighbouring scores, and what was observed and expected in each."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from calibcli.stats.cases import Floats, Integers
from calibcli.stats.first_use import remembered
from calibcli.stats.sorting import CHUNK
from calibcli.stats.tally import Chunk, Tally

# These are pooled faster one by one.
_FEW = 64
Binning = Literal["uniform", "quantile", "isotonic"]
BINNINGS = get_args(Binning)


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
    blocks, *more = tally.map(lambda chunk: _merge_falling_runs(_from_each_event(chunk)))
    if more:
        blocks = _merge_falling_runs(Blocks(*map(np.concatenate, zip(blocks, *more, strict=True))))
    stack: list[tuple[int, float, float]] = []
    for start, positives, size in zip(*(column.tolist() for column in blocks), strict=True):
        while stack and stack[-1][1] / stack[-1][2] >= positives / size:
            start, earlier_positives, earlier_size = stack.pop()
            positives, size = positives + earlier_positives, size + earlier_size
        stack.append((start, positives, size))
    return Blocks(*map(np.array, zip(*stack, strict=True)))


def _from_each_event(chunk: Chunk) -> Blocks:
    """Blocks that each begin at an entry with events, since the rate can rise nowhere else."""
    steps = chunk.steps
    starts, positives = np.zeros(len(steps.others), np.int64), np.zeros(len(steps.others))
    starts[1:], positives[1:] = steps.entries, steps.events
    first = int(len(steps.entries) > 0 and steps.entries[0] == 0)
    return Blocks(
        chunk.start + starts[first:], positives[first:], (positives + steps.others)[first:]
    )


def _merge_falling_runs(blocks: Blocks) -> Blocks:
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


class Bins(NamedTuple):
    """The bins that hold rows. Each is (lower, upper]; the first includes its lower edge."""

    # The tally entry at which each begins.
    starts: Integers
    lower: Floats
    upper: Floats
    size: Floats
    observed: Floats
    expected: Floats
    # Summed directly: size - expected loses its digits when scores are near 1.
    expected_negatives: Floats
    variance: Floats


@remembered
def score_bins(tally: Tally, *, bins: int, binning: Binning) -> Bins:
    if binning == "isotonic":
        return bins_from(tally, isotonic_blocks(tally).starts)
    edges = uniform_edges(bins) if binning == "uniform" else tally.quantiles(bins)
    return bins_between(tally, edges)


def uniform_edges(bins: int) -> Floats:
    # k / bins exactly, which linspace does not give: 0.3 must fall in (0.2, 0.3].
    return np.arange(bins + 1) / bins


def bins_between(tally: Tally, edges: Floats) -> Bins:
    """The bins between these edges. A score on an edge goes to the lower bin."""
    cuts = tally.scores.searchsorted(edges, side="right")
    cuts[0] = 0
    (filled,) = (cuts[1:] > cuts[:-1]).nonzero()
    starts = cuts[filled]
    return Bins(starts, edges[filled], edges[1:][filled], *_sums(tally, starts))


def bins_from(tally: Tally, starts: Integers) -> Bins:
    """Bins that begin at these entries, bounded by their own lowest and highest score."""
    lasts = np.append(starts[1:], len(tally)) - 1
    return Bins(starts, tally.scores[starts], tally.scores[lasts], *_sums(tally, starts))


@remembered
def _known_sums(tally: Tally) -> dict[tuple[int, ...], Floats]:
    """A cache of sums by chunk and its cuts. Most chunks lie within one bin of any binning."""
    return {}


def _sums(tally: Tally, starts: Integers) -> Floats:
    if len(tally) <= CHUNK:
        return tally.map(lambda chunk: np.add.reduceat(chunk.bin_terms, starts, axis=1))[0]

    known = _known_sums(tally)

    def within(chunk: Chunk) -> tuple[slice, Floats]:
        first = int(starts.searchsorted(chunk.start, side="right")) - 1
        stop = int(starts.searchsorted(chunk.stop))
        cuts = np.maximum(starts[first:stop] - chunk.start, 0)
        if (key := (chunk.start, *cuts.tolist())) not in known:
            known[key] = np.add.reduceat(chunk.bin_terms, cuts, axis=1)
        return slice(first, stop), known[key]

    sums = np.zeros((5, len(starts)))
    for bins, parts in tally.map(within):
        sums[:, bins] += parts
    return sums
