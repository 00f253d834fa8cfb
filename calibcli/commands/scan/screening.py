"""A score test of every segment at once, from sums by cell, to pick the few worth an exact test."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import UnfitOptionError
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.conditions import Feature, Selector
from calibcli.commands.scan.lines import Side, Sums, is_worse, unit_terms, wald
from calibcli.stats.cases import Floats, Integers, Mask

MAX_SEGMENTS = 2_000_000
MAX_FOUND = 10
# Of events and of non-events, both in a segment and outside it.
LEAST_EXPECTED = 20
# A smaller one is tried if it has that many, and this many times what it expects. Chance brings
# so few of them in that the correction for the number tried still holds.
GROSS_EXCESS = 5
LEAST_CLUSTERS = 5
_KEPT_OF_A_FAMILY = 6
_KEPT_IN_ALL = 30
# The score statistic understates a lack of events, so it need only come this near to significance.
_NEAR_ENOUGH = 0.7


def refuse_many_segments(columns: Sequence[Feature]) -> None:
    sizes = [column.conditions for column in columns]
    segments = sum(sizes) + sum(first * second for first, second in combinations(sizes, 2))
    if segments > MAX_SEGMENTS:
        largest = max(columns, key=lambda column: column.conditions)
        problem = (
            f"the {arg.by} columns make {segments:,} segments, and scan tries at most "
            f"{MAX_SEGMENTS:,}. Leave out {quoted(largest.name)}, which has "
            f"{len(largest.values):,} values, or use longer periods or wider bands."
        )
        raise UnfitOptionError("limit_exceeded", problem)


class Suspect(NamedTuple):
    rules: tuple[Selector, ...]
    statistic: float
    # Bonferroni's factor for its p-value.
    factor: float


class Shortlist(NamedTuple):
    """The suspects, the number of segments tried, and the columns of which none could be."""

    suspects: list[Suspect]
    tried: int
    unsearched: list[str]


class _Screened(NamedTuple):
    """The segments of one column or of one pair."""

    width: int
    tried: int
    best: dict[tuple[Selector, ...], float]


def evidence(statistic: float, factor: float) -> float:
    """-2 log of the corrected p-value of a chi-squared on 2 df, which cannot underflow."""
    return statistic - 2 * math.log(factor)


def shortlist(sample: Binned, columns: Sequence[Feature], line: Floats, alpha: float) -> Shortlist:
    """The segments that are worth a test on their rows. `line` is the fit to all of `sample`."""
    terms, keys = _terms_by_cell(sample, columns, line)
    allowed = [_has_enough_clusters(column, sample.design.sampling.cluster) for column in columns]
    families = []
    for width in (1, 2):
        for chosen in combinations(range(len(columns)), width):
            sums = sums_by_segment(terms, [keys[index] for index in chosen])
            usable = [allowed[index] for index in chosen]
            members = [columns[index] for index in chosen]
            families.append(_screen(members, sums, terms.sum(axis=1), usable, line - sample.ideal))
    # Single columns and pairs share alpha equally, as do the families within each. A plain segment
    # therefore wins over one with a needless second condition.
    widths = [family.width for family in families if family.tried]
    suspects = [
        Suspect(rules, statistic, family.tried * widths.count(family.width) * len(set(widths)))
        for family in families
        for rules, statistic in family.best.items()
    ]
    needed = -2 * math.log(alpha)
    near = [c for c in suspects if evidence(c.statistic / _NEAR_ENOUGH, c.factor) > needed]
    near.sort(key=lambda c: -evidence(c.statistic, c.factor))
    unsearched = [
        one.name for one, alone in zip(columns, families, strict=False) if not alone.tried
    ]
    return Shortlist(near[:_KEPT_IN_ALL], sum(family.tried for family in families), unsearched)


def _terms_by_cell(
    sample: Binned, columns: Sequence[Feature], line: Floats
) -> tuple[Floats, Sequence[Feature]]:
    """The fields of `Sums` and the noise of each cell, and the columns with a code for each cell.

    A cell is a combination of values of all the columns, or a row if there are fewer rows.
    """
    shape = [len(column.values) for column in columns]
    size = math.prod(shape)
    cells = _cell_numbers(columns) if size <= len(sample.cells) else None

    def by_cell(by_row: Floats) -> Floats:
        return by_row if cells is None else np.bincount(cells, by_row, size).astype(np.float64)

    units = unit_terms(sample.x, line)
    sums = Sums(*thread_map(lambda unit: by_cell(sample.weighed(unit)), units))
    noise = sample.noise(line)
    terms = np.array([*sums, sums.variance if noise is None else by_cell(noise)])
    if cells is None:
        return terms, columns
    codes = np.indices(shape, np.uint16).reshape(len(shape), size)
    return terms, [replace(c, codes=own) for c, own in zip(columns, codes, strict=True)]


def _cell_numbers(columns: Sequence[Feature]) -> Integers:
    numbers = columns[0].codes.astype(np.int64)
    for column in columns[1:]:
        numbers *= len(column.values)
        numbers += column.codes
    return numbers


def sums_by_segment(terms: Floats, columns: Sequence[Feature]) -> Floats:
    """An axis for the terms, then one for the conditions of each column."""
    shape, cells = [len(column.values) for column in columns], _cell_numbers(columns)
    sums: Floats = np.array([np.bincount(cells, t, math.prod(shape)).reshape(shape) for t in terms])
    for axis, column in enumerate(columns, start=1):
        sums = column.by_condition(sums, axis)
    return sums


def _has_enough_clusters(column: Feature, clusters: Integers | None) -> Mask:
    """Marks such conditions. A cluster counts for each value it has, so this errs towards yes."""
    if clusters is None:
        return np.ones(column.conditions, dtype=bool)
    size = len(column.values)
    pairs = np.sort(clusters.astype(np.int64) * size + column.codes)
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    by_value = np.bincount(distinct % size, minlength=size).astype(np.float64)
    in_all = np.count_nonzero(np.diff(distinct // size, prepend=-1))
    enough: Mask = np.minimum(column.by_condition(by_value, 0), in_all) >= LEAST_CLUSTERS
    return enough


def _screen(
    columns: Sequence[Feature],
    sums: Floats,
    total: Floats,
    allowed: Sequence[Mask],
    shared_error: Floats,
) -> _Screened:
    usable = allowed[0] if len(allowed) == 1 else np.logical_and.outer(*allowed)
    numbers = np.flatnonzero(usable & _is_large(sums))
    own = sums.reshape(len(sums), -1)[:, numbers]
    leaves_enough = _is_large(total[:, None] - own)
    numbers, own = numbers[leaves_enough], own[:, leaves_enough]
    inside, rest = _side(own), _side(total[:, None] - own)
    statistics = np.where(is_worse(inside, rest, shared_error), wald(inside, rest), 0)
    best = {}
    for index in np.argsort(-statistics, kind="stable")[:_KEPT_OF_A_FAMILY]:
        position = np.unravel_index(numbers[index], usable.shape)
        rules = tuple(column.rule(int(at)) for column, at in zip(columns, position, strict=True))
        best[rules] = float(statistics[index])
    return _Screened(len(columns), len(numbers), best)


def _is_large(terms: Floats) -> Mask:
    """Whether both classes are expected often enough, or seen far oftener; in equal rows."""
    sums, noise = Sums(*terms[:-1]), terms[-1]
    expected = np.array([sums.expected_events, sums.expected_others])
    seen = expected + np.array([sums.residual, -sums.residual])
    rarer = np.where(seen >= GROSS_EXCESS * expected, seen, expected).min(axis=0)
    # The sums of no rows at all, if got by subtraction, are rounding errors of either sign.
    filled = (sums.variance > 1e-9) & (noise > 1e-9 * sums.variance)
    large: Mask = filled & (rarer * sums.variance >= LEAST_EXPECTED * noise)
    return large


def _side(terms: Floats) -> Side:
    sums = Sums(*terms[:-1])
    return Side(sums, terms[-1] / sums.variance, sums.step)
