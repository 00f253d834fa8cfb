"""Finds equal ids: to pair the rows of files, and to notice when ids repeat."""

import shlex

import numpy as np
import pyarrow as pa

from calibcli.cases import Integers, Mask
from calibcli.inputs.arrays import cell_bounds, from_mask, to_numpy, whole
from calibcli.inputs.columns.case_column import UNKNOWN
from calibcli.inputs.columns.fingerprints import might_repeat
from calibcli.inputs.columns.texts import to_ids
from calibcli.notes import Note, listed, quoted
from calibcli.parallel import thread_map

_EXAMPLES = 3
_MANY_IDS = 50_000
# Up to 15 digits, which a float holds exactly. "1e5", with no sign, may be hexadecimal.
_AS_FLOAT = r"^-?((0|[1-9]\d{0,14})\.0+|\d(\.\d+)?[eE]\+(0?\d|1[0-4]))$"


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
    """From 0, if there are many ids and they count cases. Those need no hashing."""

    if len(ids) < _MANY_IDS or ids.type != pa.large_string():
        return None
    try:
        numbers = np.concatenate(list(thread_map(_as_numbers, ids.chunks)))
    except pa.ArrowInvalid:
        return None
    low, high = int(numbers.min()), int(numbers.max())
    return numbers - low if high - low < 4 * len(numbers) else None


def _as_numbers(texts: pa.Array) -> Integers:
    """Raises unless all are plain digits: 07 and 0x7 are other ids than 7."""
    numbers = to_numpy(texts.cast(pa.int64()), np.int64)
    if len(texts):
        bounds, content = cell_bounds(texts), texts.buffers()[2]
        leading = np.frombuffer(content, np.uint8).take(bounds[:-1])
        if ((leading < ord("1")) & (np.diff(bounds) > 1)).any():
            raise pa.ArrowInvalid("a sign or a leading zero")
    return numbers


def as_whole_numbers(ids: pa.Array) -> pa.Array:
    """With digits alone where a whole number is written as a float, as pandas and R may.

    >>> as_whole_numbers(pa.array(["7.0", "1e+05", "07", "7.5", "1e5"], "large_string")).to_pylist()
    ['7', '100000', '07', '7.5', '1e5']
    """
    import pyarrow.compute as pc

    is_float = pc.match_substring_regex(ids, _AS_FLOAT)
    numbers = ids.filter(is_float).cast(pa.float64())
    return pc.replace_with_mask(ids, is_float, to_ids(numbers))


def blank_code(ids: pa.Array) -> int:
    """Where the empty id stands among distinct ids, or UNKNOWN if there is none."""
    import pyarrow.compute as pc

    blanks = np.flatnonzero(to_numpy(pc.binary_length(ids), np.int64) == 0)
    return int(blanks[0]) if len(blanks) else UNKNOWN


def examples(ids: pa.Array, chosen: Mask) -> str:
    codes = np.flatnonzero(chosen)
    shown = [ids[int(code)].as_buffer().to_pybytes() for code in codes[:_EXAMPLES]]
    return listed([raw.decode(errors="replace") for raw in shown], total=len(codes))


def repeated_ids(name: str, ids: pa.ChunkedArray) -> tuple[float, list[Note]]:
    """The share of the rows whose id is not theirs alone, with a note if there are any."""
    if not might_repeat(ids):
        return 0, []
    codes, distinct = encoded(ids)
    repeated = np.bincount(codes) > 1
    if not repeated.any():
        return 0, []
    message = (
        f"Column {quoted(name)} repeats ({examples(distinct, repeated)}), so it does not identify "
        "rows. Every row is kept, and intervals assume that rows are independent. If rows with one "
        f"id belong together, as in repeated cross-validation, add --cluster {shlex.quote(name)}."
    )
    return float(repeated[codes].mean()), [Note("repeated_ids", message)]
