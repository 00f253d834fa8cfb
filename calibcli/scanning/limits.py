"""How large a search may be, and how small a segment. docs/scan.md lists these for users."""

from collections.abc import Sequence
from itertools import combinations

from calibcli.errors import UnfitOptionError
from calibcli.notes import quoted
from calibcli.scanning.conditions import Feature

MAX_SEGMENTS = 2_000_000
MAX_FOUND = 10
# Of events and of non-events, both in a segment and outside it.
LEAST_EXPECTED = 20
# A smaller one is tried if it has that many, and this many times what it expects. Chance brings
# so few of them in that the correction for the number tried still holds.
GROSS_EXCESS = 5
LEAST_CLUSTERS = 5


def refuse_many_segments(columns: Sequence[Feature]) -> None:
    sizes = [column.conditions for column in columns]
    segments = sum(sizes) + sum(first * second for first, second in combinations(sizes, 2))
    if segments > MAX_SEGMENTS:
        largest = max(columns, key=lambda column: column.conditions)
        problem = (
            f"the --by columns make {segments:,} segments, and scan tries at most "
            f"{MAX_SEGMENTS:,}. Leave out {quoted(largest.name)}, which has "
            f"{len(largest.values):,} values, or use longer periods or wider bands."
        )
        raise UnfitOptionError("limit_exceeded", problem)
