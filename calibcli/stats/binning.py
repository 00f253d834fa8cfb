"""Groups of neighbouring scores, and what was observed and expected in each."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from calibcli.cases import Floats, Integers
from calibcli.stats.first_use import remembered
from calibcli.stats.isotonic import isotonic_blocks
from calibcli.stats.sorting import CHUNK
from calibcli.stats.tally import Chunk, Tally

Binning = Literal["uniform", "quantile", "isotonic"]
BINNINGS = get_args(Binning)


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
    """A score goes to the first bin whose upper edge is not below it."""
    cuts = tally.scores.searchsorted(edges, side="right")
    cuts[0] = 0
    (filled,) = (cuts[1:] > cuts[:-1]).nonzero()
    starts = cuts[filled]
    return Bins(starts, edges[filled], edges[1:][filled], *_sums(tally, starts))


def bins_from(tally: Tally, starts: Integers) -> Bins:
    """Bins that begin at these entries, bounded by their own lowest and highest score."""
    lasts = np.append(starts[1:], len(tally)) - 1
    return Bins(starts, tally.scores[starts], tally.scores[lasts], *_sums(tally, starts))


def _sums(tally: Tally, starts: Integers) -> Floats:
    if len(tally) <= CHUNK:
        return tally.map(lambda chunk: np.add.reduceat(chunk.bin_terms, starts, axis=1))[0]
    # Most chunks of a long tally lie within one bin, however the bins are cut.
    known = _sums_of_whole_chunks(tally)

    def within(chunk: Chunk) -> tuple[slice, Floats]:
        first = int(starts.searchsorted(chunk.start, side="right")) - 1
        stop = int(starts.searchsorted(chunk.stop))
        if stop - first > 1:
            cuts = np.maximum(starts[first:stop] - chunk.start, 0)
            return slice(first, stop), np.add.reduceat(chunk.bin_terms, cuts, axis=1)
        if chunk.start not in known:
            known[chunk.start] = chunk.bin_terms.sum(axis=1, keepdims=True)
        return slice(first, stop), known[chunk.start]

    sums = np.zeros((5, len(starts)))
    for bins, parts in tally.map(within):
        sums[:, bins] += parts
    return sums


@remembered
def _sums_of_whole_chunks(_: Tally) -> dict[int, Floats]:
    """By their start, as far as they are known."""
    return {}
