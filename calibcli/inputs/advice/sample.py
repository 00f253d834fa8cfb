"""The first rows of a table's columns, as evidence of what each holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from msgspec import Struct

from calibcli.cases import Floats
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.nested import member_name, members_of
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.columns.spellings import is_missing, is_score, label_key
from calibcli.inputs.columns.texts import trimmed
from calibcli.inputs.columns.usual_names import is_telling, words_of
from calibcli.inputs.raw_table import TEXT, CellError, Piece

_ROWS, _ROWS_TO_TRIM = 1_000, 20
MOST_COLUMNS = 64
# A piece may be a row group of a million rows.
_COLUMNS_AT_ONCE = 8
_MOST_MEMBERS = 20


class Sampled(Struct, frozen=True, dict=True):
    """A column, or a part of its vectors or objects. A gap is an empty text."""

    name: str
    texts: tuple[str, ...]
    # The column that it is a part of.
    parent: str | None = None

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    @cached_property
    def values(self) -> set[str]:
        """A row of units or totals adds no third class. Reading names it as the fault."""
        inner = {label_key(text) for text in set(self.texts[1:-1]) if text}
        if len(inner) == 2 and len(self.texts) >= _ROWS_TO_TRIM:
            return inner
        return {label_key(text) for text in set(self.texts) if text}

    @cached_property
    def numbers(self) -> Floats:
        """With NaN for a gap, or throughout if the column is mostly text."""
        with suppress(CellError):
            return to_numbers(from_texts(self.texts)).values
        numbers = np.full(len(self.texts), np.nan)
        if is_score_like := [i for i, text in enumerate(self.texts) if is_score(text)]:
            with suppress(CellError):
                found = to_numbers(from_texts([self.texts[i] for i in is_score_like])).values
                numbers[is_score_like] = found if 2 * len(found) > len(numbers) else np.nan
        return numbers

    @cached_property
    def known(self) -> Floats:
        known: Floats = self.numbers[~np.isnan(self.numbers)]
        return known

    @property
    def has_fractions(self) -> bool:
        return bool((self.known != self.known.round()).any())

    @property
    def holds_probabilities(self) -> bool:
        return self.has_fractions and bool((np.abs(self.known - 0.5) <= 0.5001).all())

    @property
    def is_unique(self) -> bool:
        return len(set(self.texts)) == len(self.texts)

    def decides(self, other: "Sampled") -> bool:
        """Whether these probabilities, cut at 0.5, give the other column on every row."""
        if not self.holds_probabilities or len(other.values) != 2:
            return False
        agrees = (self.numbers >= 0.5) == (np.array(other.texts) == other.texts[0])
        return bool(agrees.all() or not agrees.any())


def sampled_columns(
    names: Sequence[str], first: Piece | None, wanted: Sequence[int], missing: Sequence[str]
) -> list[Sampled]:
    """Of a wide table: the `wanted` columns, those with telling names, and those at either end."""
    if first is None:
        return [Sampled(name.strip(), ()) for name in names if name.strip()]

    def interest(at: int) -> tuple[bool, bool, int]:
        return at not in wanted, not is_telling(names[at]), min(at, len(names) - 1 - at)

    times = Counter(names)
    usable = (at for at, name in enumerate(names) if name.strip() and times[name] == 1)
    positions = sorted(sorted(usable, key=interest)[:MOST_COLUMNS])
    gaps = set(map(label_key, missing))
    found: list[Sampled] = []
    for start in range(0, len(positions), _COLUMNS_AT_ONCE):
        some = positions[start : start + _COLUMNS_AT_ONCE]
        batch = first.parse(dict.fromkeys(some, TEXT))
        for at in some:
            # A column that cannot even be read as text is no candidate for anything.
            with suppress(CellError):
                parts = _parts(names[at].strip(), batch.columns[at][:_ROWS], gaps)
                found += islice(parts, _MOST_MEMBERS)
    return found


def _parts(
    name: str, cells: pa.Array, gaps: set[str], parent: str | None = None
) -> Iterator[Sampled]:
    members = {}
    # --score cannot name a part of an element.
    if parent is None or not name.endswith("]"):
        with suppress(CellError):
            members = members_of(cells)
    if not members or list(members) == ["0"]:
        yield Sampled(name, _texts(cells, gaps), parent)
        return
    for key, own in members.items():
        yield from _parts(member_name(name, key), own, gaps, name)


def _texts(cells: pa.Array, gaps: set[str]) -> tuple[str, ...]:
    texts = trimmed(cells).to_pylist()
    return tuple("" if is_missing(t) or (gaps and label_key(t) in gaps) else t for t in texts)
