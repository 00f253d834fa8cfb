"""Reads cells of any type as text, which is what ids, labels and groups are."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.text import quoted
from calibcli.inputs.arrays import (
    cell_bounds,
    from_bytes,
    from_mask,
    from_texts,
    is_text,
    pc,
    to_mask,
    to_numpy,
    widened,
)
from calibcli.inputs.columns.zones import instant_texts
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE
from calibcli.inputs.raw_table import NUMBER, TEXT, CellError

Codes = NDArray[np.uint8] | NDArray[np.int32]

# Fixed-width exports pad with NUL; spreadsheets leave no-break spaces.
PADDING = " \t\n\r\0\u00a0\u2007\u202f\u3000\u200b\ufeff"


class Categories(NamedTuple):
    """The distinct values of a batch, trimmed and normalised, and each row's index into them."""

    values: list[str]
    codes: Codes

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())


@contextmanager
def rows_of(codes: Codes) -> Iterator[None]:
    """Places a fault in a distinct value at the first row that has it."""
    try:
        yield
    except CellError as error:
        error.row = int((codes == error.row).argmax())
        raise


def as_bytes(cells: pa.Array) -> pa.Array:
    """Any column as it would stand in a CSV, a null as an empty cell."""
    if cells.type == TEXT and not cells.null_count:
        return cells
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_nested(cells.type):
        cells = from_texts(["" if cell is None else str(cell) for cell in cells.to_pylist()])
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = instant_texts(cells)
    elif pa.types.is_floating(cells.type):
        cells = _float_texts(widened(cells))
    elif pa.types.is_decimal(cells.type):
        # Warehouses keep whole numbers with ten decimal places, and Arrow writes 0 as 0E-10.
        cells = pc.replace_substring_regex(
            cells.cast(pa.string()), r"^(-?\d+)\.0+$|^(0)E-\d+$", r"\1\2"
        )
    if not is_text(cells.type):
        try:
            cells = cells.cast(pa.large_string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise CellError(0, f"holds values of type {cells.type}, which are not text.") from None
    cells = cells.cast(TEXT)
    return cells.fill_null(from_texts([""])[0]) if cells.null_count else cells


def _float_texts(cells: pa.Array) -> pa.Array:
    """Stata and SAS keep ids as floats, which would otherwise be written as 1e+10.

    Each value is spelt without regard to the others, so that all batches agree.
    """
    values = to_numpy(cells.cast(NUMBER), np.float64)
    with np.errstate(invalid="ignore"):
        is_whole = (np.floor(values) == values) & (np.abs(values) < 2.0**63)
    if not is_whole.any():
        return cells.cast(pa.large_string())
    integers = cells.cast(pa.int64(), safe=False).cast(pa.large_string())
    if is_whole.all():
        return integers
    return pc.if_else(from_mask(is_whole), integers, cells.cast(pa.large_string()))


def json_text(value: Any) -> str:
    """7.0 is written as Arrow writes it, so that both ways of reading agree."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str).removesuffix(".0")


def trimmed(cells: pa.Array) -> pa.Array:
    raw = as_bytes(cells)
    try:
        return pc.utf8_trim(raw.cast(pa.large_string()), characters=PADDING)
    except pa.ArrowInvalid:
        for row, cell in enumerate(raw.to_pylist()):
            _decode(cell, row)
        raise


def to_ids(cells: pa.Array) -> pa.Array:
    ids = trimmed(cells)
    if pa.types.is_floating(cells.type):
        ids = pc.replace_substring(ids, "nan", "")
    return ids if to_mask(pc.string_is_ascii(ids)).all() else pc.utf8_normalize(ids, form="NFC")


def id_sample(cells: pa.Array) -> pa.Array:
    """Ids to look for repeats in. They are never decoded, as their column is not in use."""
    raw = as_bytes(cells)
    if not len(raw) or b" " not in raw.buffers()[2].to_pybytes():
        return raw
    return from_bytes(list(map(bytes.strip, raw.to_pylist())))


def to_categories(cells: pa.Array) -> Categories:
    raw_values, codes = _two_characters(cells) or _encoded(cells)
    with rows_of(codes):
        texts = [_decode(raw, code) for code, raw in enumerate(raw_values)]
    return Categories([unicodedata.normalize("NFC", text.strip(PADDING)) for text in texts], codes)


def _two_characters(cells: pa.Array) -> tuple[list[bytes], Codes] | None:
    """A column of 0s and 1s is its own code, which spares importing pyarrow.compute."""
    if cells.type != TEXT or cells.null_count or cells.offset or not len(cells):
        return None
    bounds, content = cell_bounds(cells), cells.buffers()[2]
    if bounds[-1] != len(cells) or not (bounds[1:] > bounds[:-1]).all():
        return None
    characters = np.frombuffer(content, np.uint8, len(cells))
    low, high = int(characters.min()), int(characters.max())
    if high - low > 1:
        return None
    return [bytes([character]) for character in range(low, high + 1)], characters - np.uint8(low)


def _encoded(cells: pa.Array) -> tuple[list[bytes], Codes]:
    # Numbers are spelt out after encoding, when only the distinct ones are left.
    if not (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)):
        cells = as_bytes(cells)
    encoded = cells.dictionary_encode(null_encoding="encode")
    return as_bytes(encoded.dictionary).to_pylist(), to_numpy(encoded.indices, np.int32)


def _decode(raw: bytes, row: int) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        found = quoted(raw.decode(errors="replace"))
        problem = f"found {found}, so the file is not valid UTF-8. {ENCODING_ADVICE}"
        raise CellError(row, problem, "bad_encoding") from None
