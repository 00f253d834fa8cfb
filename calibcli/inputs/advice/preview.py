"""The first rows of a table's columns, as evidence of what each holds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.text import quoted
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.nested import member_name, members_of
from calibcli.inputs.columns.numbers import to_numbers
from calibcli.inputs.columns.spellings import (
    USUAL_PAIRS,
    WEKA_UNKNOWN,
    is_missing,
    is_score,
    label_key,
    name_key,
)
from calibcli.inputs.columns.texts import as_bytes, trimmed
from calibcli.inputs.columns.usual_names import (
    IDENTIFIER,
    is_telling,
    may_name_an_outcome,
    words_of,
)
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import TEXT, CellError, Piece
from calibcli.stats.cases import Floats

_ROWS, _ROWS_TO_TRIM = 1_000, 20
MOST_COLUMNS, _RESERVED = 64, 8
# A piece may be a row group of a million rows.
_COLUMNS_AT_ONCE = 8
_MOST_MEMBERS = _MOST_CLASSES = 20


class Preview(Struct, frozen=True, dict=True):
    """A column, or a part of its vectors or objects. A gap is an empty text."""

    name: str
    texts: tuple[str, ...]
    # The column that it is a part of.
    parent: str | None = None
    # Whether another column has its name and other cells. Reading refuses both.
    has_unlike_twin: bool = False

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    @cached_property
    def values(self) -> set[str]:
        """A row of units or totals adds no third class. Reading names it as the fault."""
        inner = {label_key(text) for text in set(self.texts[1:-1]) - self.unknowns if text}
        if len(inner) == 2 and len(self.texts) >= _ROWS_TO_TRIM:
            return inner
        return {label_key(text) for text in set(self.texts) - self.unknowns if text}

    @cached_property
    def unknowns(self) -> set[str]:
        """The cells that stand for an unknown label, but are read so only under --missing."""
        return set(filter(WEKA_UNKNOWN.fullmatch, set(self.texts)))

    @cached_property
    def numbers(self) -> Floats:
        """The cells as numbers: NaN for a gap, or throughout if the column is mostly text."""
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

    @cached_property
    def non_numbers(self) -> set[str]:
        """The cells that reading would refuse as numbers, apart from a row of units or totals."""
        rows = slice(1, -1) if len(self.known) > 1 else slice(None)
        cells = zip(self.texts[rows], np.isnan(self.numbers[rows]), strict=True)
        return {text for text, is_no_number in cells if text and is_no_number}

    @property
    def holds_numbers(self) -> bool:
        return len(self.known) > 0 and not self.non_numbers

    @property
    def holds_percentages(self) -> bool:
        return any(text.endswith("%") for text in self.texts)

    @property
    def has_fractions(self) -> bool:
        return bool((self.known != self.known.round()).any())

    @property
    def holds_probabilities(self) -> bool:
        return self.has_fractions and bool((np.abs(self.known - 0.5) <= 0.5001).all())

    @property
    def is_unique(self) -> bool:
        return len(set(self.texts)) == len(self.texts)

    @property
    def has_many_numbers(self) -> bool:
        return len(set(self.known)) > _MOST_CLASSES

    @property
    def holds_dates(self) -> bool:
        return any(re.match(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b", text) for text in self.texts[:5])

    @property
    def needs_positive(self) -> bool:
        return len(self.values) == 2 and self.values not in map(set, USUAL_PAIRS)

    @property
    def summary(self) -> str:
        """
        >>> Preview("", ("b", "a", "b")).summary, Preview("", ("1", "", "2.5", "7")).summary
        ('a or b', 'numbers from 1 to 7, 1 empty')
        """
        distinct = [quoted(text[:20])[1:-1] for text in sorted(set(self.texts) - {""})]
        if len(distinct) <= 2:
            holds = " or ".join(distinct) if distinct[1:] else f"always {[*distinct, 'empty'][0]}"
        elif len(self.known):
            holds = f"numbers from {self.known.min():.4g} to {self.known.max():.4g}"
            holds += ", and text" if self.non_numbers else ""
        elif len(distinct) == 3 and not self.is_unique:
            holds = f"{distinct[0]}, {distinct[1]} or {distinct[2]}"
        else:
            number = "all different" if self.is_unique else f"{len(distinct)} values"
            holds = f"{'dates' if self.holds_dates else 'text'}, {number}"
        gaps = self.texts.count("")
        return f"{holds}, {gaps} empty" if gaps and distinct else holds if self.texts else ""

    def holds_classes(self, options: ReadOptions) -> bool:
        if self.has_fractions:
            # A draw may be coded 0.5.
            return self.values == {"0", "0.5", "1"}
        most = max(2, min(_MOST_CLASSES, len(self.texts) // 2))
        return bool(self.values) and (len(self.values) <= most or options.takes_any_labels)

    def is_named_for(self, label: str) -> bool:
        """Whether it is named as the probability of that label."""
        ending = words_of(label)
        return bool(ending) and f"_{self.words}".endswith(f"_{ending}") and self.has_fractions

    def decides(self, other: "Preview") -> bool:
        """Whether these probabilities, cut at 0.5, give the other column on every row."""
        if not self.holds_probabilities or len(other.values) != 2:
            return False
        agrees = (self.numbers >= 0.5) == (np.array(other.texts) == other.texts[0])
        return bool(agrees.all() or not agrees.any())


def previews(
    header: Names, first: Piece | None, wanted: Sequence[int], missing: Sequence[str]
) -> list[Preview]:
    """Describes every column, or a wide table's `wanted` ones and the likeliest for each role."""
    names = header.names
    if first is None:
        return [Preview(name.strip(), ()) for name in names if name.strip()]

    def distance_from_end(at: int) -> int:
        return min(at, len(names) - 1 - at)

    firsts = {name_key(name): at for at, name in reversed(list(enumerate(names))) if name.strip()}
    usable = sorted(sorted(firsts.values()), key=distance_from_end)
    by_interest = sorted(usable, key=lambda at: (at not in wanted, not is_telling(names[at])))
    # Scores may be so many that they alone would fill the list.
    outcomes = (at for at in usable if may_name_an_outcome(names[at]))
    ids = (at for at in usable if IDENTIFIER.search(words_of(names[at])))
    others = (at for at in usable if not is_telling(names[at]))
    reserved = (at for kind in (outcomes, ids, others) for at in islice(kind, _RESERVED))
    found = previews_at(header, first, sorted({*by_interest[:MOST_COLUMNS], *reserved}), missing)
    return [part for parts in found.values() for part in parts]


def previews_at(
    header: Names, first: Piece, positions: Sequence[int], missing: Sequence[str]
) -> dict[int, list[Preview]]:
    """Describes the column at each position, or the parts of its vectors or objects."""
    gaps = set(map(label_key, missing))
    found: dict[int, list[Preview]] = {at: [] for at in positions}
    for start in range(0, len(positions), _COLUMNS_AT_ONCE):
        some = positions[start : start + _COLUMNS_AT_ONCE]
        twins = header.twins(map(Found, some))
        batch = first.parse(dict.fromkeys([*some, *twins], TEXT))
        for at in some:
            cells = batch.columns[at][:_ROWS]
            copies = (batch.columns[twin][:_ROWS] for twin, own in twins.items() if own == at)
            # A column that cannot even be read as text is no candidate for anything.
            with suppress(CellError):
                differs = any(not as_bytes(copy).equals(as_bytes(cells)) for copy in copies)
                parts = islice(_parts(header.names[at].strip(), cells, gaps), _MOST_MEMBERS)
                found[at] = [replace(part, has_unlike_twin=differs) for part in parts]
    return found


def _parts(
    name: str, cells: pa.Array, gaps: set[str], parent: str | None = None
) -> Iterator[Preview]:
    members = {}
    # --score cannot name a part of an element.
    if parent is None or not name.endswith("]"):
        with suppress(CellError):
            members = members_of(cells)
    if not members or list(members) == ["0"]:
        yield Preview(name, _texts(cells, gaps), parent)
        return
    for key, own in members.items():
        yield from _parts(member_name(name, key), own, gaps, name)


def _texts(cells: pa.Array, gaps: set[str]) -> tuple[str, ...]:
    texts = trimmed(cells).to_pylist()
    return tuple("" if is_missing(t) or (gaps and label_key(t) in gaps) else t for t in texts)
