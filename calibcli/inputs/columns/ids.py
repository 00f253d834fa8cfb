"""Ids and clusters: finds equal ones, to pair the rows of files and to notice repeats."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.limits import IDS_CHECKED
from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import (
    cell_bounds,
    from_mask,
    from_numpy,
    from_texts,
    matches,
    pc,
    to_mask,
    to_numpy,
    whole,
)
from calibcli.inputs.columns.collectors import CaseColumn, Collector, Slot
from calibcli.inputs.columns.spellings import MISSING, MISSING_PATTERN, name_key
from calibcli.inputs.columns.texts import id_sample, to_ids
from calibcli.inputs.raw_table import RowPlaces
from calibcli.inputs.roles import IMPUTATION
from calibcli.stats.cases import UNKNOWN, Integers, Mask

Keys = NDArray[np.uint64]
_WORD = 8
_BYTES_LOOKED_AT = 128
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_EXAMPLES = 3
_MANY_IDS = 50_000
# Fewer values than the first, with more rows each than the second, are sites or folds, not cases.
_MANY_VALUES, _FEW_ROWS = 20, 5
# Up to 15 digits, which a float holds exactly. "1e5", with no sign, may be hexadecimal.
_AS_FLOAT = r"^-?((0|[1-9]\d{0,14})\.0+|\d(\.\d+)?[eE]\+(0?\d|1[0-4]))$"


def might_repeat(ids: pa.ChunkedArray) -> bool:
    """Gives False only if all ids differ. This spares a plain run importing pyarrow.compute."""
    prints = np.concatenate([_fingerprints(chunk) for chunk in ids.chunks if len(chunk)])
    prints.sort()
    return bool((prints[1:] == prints[:-1]).any())


def _fingerprints(ids: pa.Array) -> Keys:
    """Equal for equal ids, and almost always different otherwise."""
    bounds, content = cell_bounds(ids), ids.buffers()[2]
    starts, sizes = bounds[:-1] - bounds[0], np.diff(bounds)
    padded = content[bounds[0] : bounds[-1]].to_pybytes() + bytes(_BYTES_LOOKED_AT + _WORD)
    # A word beginning at every byte.
    words: NDArray[np.uint64] = np.ndarray(len(padded) - _WORD, "<u8", padded, strides=(1,))
    prints: Keys = sizes.astype(np.uint64) * _MIXER
    for at in range(0, min(int(sizes.max()), _BYTES_LOOKED_AT), _WORD):
        mixed = (prints ^ (words[starts + at] & _MASKS[(sizes - at).clip(0, _WORD)])) * _MIXER
        prints = np.where(sizes > at, mixed ^ (mixed >> np.uint64(32)), prints)
    return prints


def encoded(ids: pa.ChunkedArray) -> tuple[Integers, pa.Array]:
    """A code for each row, and the distinct ids in order of appearance, which the codes index.

    >>> encoded(pa.chunked_array([["7", "07"], ["7"]]))[0].tolist()
    [0, 1, 0]
    """
    numbers = _row_numbers(ids)
    if numbers is not None:
        first_row = np.full(numbers.max() + 1, len(numbers), numbers.dtype)
        np.minimum.at(first_row, numbers, np.arange(len(numbers), dtype=numbers.dtype))
        is_first = np.zeros(len(numbers) + 1, bool)
        is_first[first_row] = True
        (firsts,) = is_first[:-1].nonzero()
        code_of_number = np.empty(len(first_row), np.int64)
        code_of_number[numbers[firsts]] = np.arange(len(firsts))
        distinct = ids.filter(pa.chunked_array([from_mask(is_first[:-1])]))
        return code_of_number.take(numbers), whole(distinct)
    chunks = ids.dictionary_encode().chunks
    codes = np.concatenate([to_numpy(chunk.indices, np.int32) for chunk in chunks], dtype=np.int64)
    return codes, chunks[-1].dictionary


def _row_numbers(ids: pa.ChunkedArray) -> Integers | None:
    """The ids as numbers from 0, if they are many and count cases. Those need no hashing."""
    if len(ids) < _MANY_IDS or ids.type != pa.large_string():
        return None
    try:
        numbers = np.concatenate(list(thread_map(_as_numbers, ids.chunks)))
    except pa.ArrowInvalid:
        return None
    low, high = int(numbers.min()), int(numbers.max())
    return numbers - low if high - low < 4 * len(numbers) else None


def _as_numbers(texts: pa.Array) -> Integers:
    """Parses ids, and raises unless all are plain digits: 07 and 0x7 are other ids than 7."""
    numbers = to_numpy(texts.cast(pa.int64()), np.int64)
    if len(texts):
        bounds, content = cell_bounds(texts), texts.buffers()[2]
        leading = np.frombuffer(content, np.uint8).take(bounds[:-1])
        if ((leading < ord("1")) & (np.diff(bounds) > 1)).any():
            raise pa.ArrowInvalid("a sign or a leading zero")
    return numbers


def as_whole_numbers(ids: pa.Array) -> pa.Array:
    """Respells whole numbers that are written as floats, as pandas and R may write them.

    >>> as_whole_numbers(pa.array(["7.0", "1e+05", "07", "7.5", "1e5"], "large_string")).to_pylist()
    ['7', '100000', '07', '7.5', '1e5']
    """
    is_float = pc.match_substring_regex(ids, _AS_FLOAT)
    numbers = ids.filter(is_float).cast(pa.float64())
    return pc.replace_with_mask(ids, is_float, to_ids(numbers))


def within_sets(ids: pa.ChunkedArray, sets: CaseColumn) -> pa.ChunkedArray:
    """Each imputed data set has every id, so rows are paired by both."""
    assert sets.texts is not None
    names = sets.texts.take(from_numpy(sets.values.clip(0)))
    return pc.binary_join_element_wise(ids, names, from_texts([" in set "]).cast(ids.type)[0])


def blank_code(ids: pa.Array) -> int:
    """The position of the empty id among distinct ids, or UNKNOWN if there is none."""
    blanks = np.flatnonzero(to_numpy(pc.binary_length(ids), np.int64) == 0)
    return int(blanks[0]) if len(blanks) else UNKNOWN


def examples(ids: pa.Array, chosen: Mask) -> str:
    codes = np.flatnonzero(chosen)
    shown = [ids[int(code)].as_buffer().to_pybytes() for code in codes[:_EXAMPLES]]
    return listed([raw.decode(errors="replace") for raw in shown], total=len(codes))


class IdCollector(Collector):
    """Gathers ids. Unless it `keeps_all`, it reads only the first, to look for repeats."""

    def __init__(self, slot: Slot, keeps_all: bool = True) -> None:
        super().__init__(slot)
        self.keeps_all = keeps_all
        self.batches: list[pa.Array] = []

    def convert(self, cells: pa.Array) -> pa.Array:
        return to_ids(cells) if self.keeps_all else id_sample(cells[:IDS_CHECKED])

    def add(self, ids: pa.Array, places: RowPlaces) -> None:
        self.batches.append(ids)

    def share_repeated(self) -> float:
        """The share of the rows whose id is not theirs alone. Any get a note."""
        if not any(map(len, self.batches)):
            return 0
        ids = pa.chunked_array(self.batches)[: None if self.keeps_all else IDS_CHECKED]
        if not might_repeat(ids):
            return 0
        codes, distinct = encoded(ids)
        repeated = np.bincount(codes) > 1
        if self.options.id is None and name_key(self.name) not in ("id", ".id"):
            # A column such as site_id was taken for the id by its name alone.
            repeated &= ~matches(distinct, MISSING_PATTERN)
            is_category = len(distinct) < _MANY_VALUES and len(codes) > _FEW_ROWS * len(distinct)
            if is_category or len(distinct) == 1:
                return 0
        if repeated.any():
            message = (
                f"Column {quoted(self.name)} repeats ({examples(distinct, repeated)}), so it does "
                "not identify rows. Every row is kept, and intervals assume that rows are "
                f"independent. {self._advice_on_repeats()}"
            )
            self.notes.append(Note("repeated_ids", message))
        return float(repeated[codes].mean())

    def _advice_on_repeats(self) -> str:
        cluster = f"{arg.cluster(self.name)}"
        if sets := self.slot.header.could_be.get(IMPUTATION):
            return (
                f"If {quoted(sets[0])} numbers imputed data sets, add {arg.imputation(sets[0])}. "
                f"Only for other repeats is {cluster} right."
            )
        return (
            f"If rows with one id belong together, as in repeated cross-validation, add {cluster}."
        )


class KeyCollector(IdCollector):
    """Gathers a column that only says which rows belong together, such as --cluster.

    Unlike groups, there may be millions of them, so they never become Python objects.
    """

    def finish(self) -> CaseColumn:
        codes, texts = encoded(pa.chunked_array(self.batches))
        codes[codes == blank_code(texts)] = UNKNOWN
        self._note_spellings_of_missing(texts)
        return CaseColumn(codes, texts)

    def _note_spellings_of_missing(self, texts: pa.Array) -> None:
        """NA may be Namibia, so it is a value like any other, but not in silence."""
        spellings = from_texts([word for word in MISSING if word]).cast(texts.type)
        doubtful = to_mask(pc.is_in(pc.ascii_lower(texts), value_set=spellings))
        if doubtful.any():
            message = (
                f"Column {quoted(self.name)} has {examples(texts, doubtful)}, whose rows count as "
                f"one {self.role.name}. If the value is unknown, leave those cells empty."
            )
            self.notes.append(Note(f"doubtful_{self.role.name}", message))
