"""Values that programs put in a gap, and that a column of groups or classes may hold as a name."""

import re
from collections.abc import Sequence

from calibcli.inputs.columns.spellings import is_missing

# With a filler on this share of the rows, a column tells no groups apart.
MOST_ROWS = 0.8
_PLACEHOLDERS = (
    "unknown",
    "missing",
    "undefined",
    "unspecified",
    "not set",
    "(not set)",
    "-",
    "nat",
    "#ref!",
    "#value!",
    "#name?",
    "[object object]",
    "__hive_default_partition__",
)
# A number, the year of some epoch, or a token such as <pad> or [unk].
_FILLER = re.compile(
    r"0|-10*|-9+|999+|(0001|1601|1753|1899|1900|1969|1970|9999)(-.*)?|<[a-z_/|]+>|\[[a-z_]+\]"
)


def is_a_placeholder(key: str) -> bool:
    """Whether the `label_key` of a value says in words that there is none."""
    return is_missing(key) or key in _PLACEHOLDERS


def may_be_a_filler(key: str, keys: Sequence[str]) -> bool:
    """Whether gaps get filled with such a value. Among other numbers, 0 and -1 are like any other.

    >>> [may_be_a_filler(key, [key, "1", "2"]) for key in ("0", "-100", "<pad>", "<5")]
    [False, True, True, False]
    >>> may_be_a_filler("0", ["0", "cat", "dog"])
    True
    """
    if not _FILLER.fullmatch(key):
        return False
    is_numeric = len(keys) > 1 and all(re.fullmatch(r"-?[\d.]*", one) for one in keys)
    return not (is_numeric and key in ("0", "-1"))
