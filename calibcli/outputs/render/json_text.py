"""Indented JSON, piece by piece. Python's own encoder is too slow for millions of numbers."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from calibcli.stats.measurement import Table

_ROWS_AT_ONCE = 1 << 11
_BYTES_AT_ONCE = 1 << 16
_INDENT = b"  "
_encode_numbers = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode
# It escapes all but ASCII, so that any name survives any terminal, pipe or locale.
_encode_any = json.JSONEncoder(allow_nan=False).encode


class AsRows(NamedTuple):
    """A table, to be written as a list with an object for each row."""

    table: Table


class FlatObject(dict[str, Any]):
    """An object of numbers under names of our own, to be written at once."""


def encoded(document: Any) -> Iterator[bytes]:
    """JSON has no infinity, so that becomes "inf". NaN is a bug, and raises.

    >>> print(b"".join(encoded({"é": AsRows({"x": [0.5, None], "y": [1, math.inf]})})).decode())
    {
      "\\u00e9": [
        {"x": 0.5, "y": 1},
        {"x": null, "y": "inf"}
      ]
    }
    <BLANKLINE>
    """
    waiting = bytearray()
    for piece in _pieces(document, b"\n"):
        waiting += piece
        if len(waiting) >= _BYTES_AT_ONCE:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting + b"\n")


def _pieces(value: Any, new_line: bytes) -> Iterator[bytes]:
    inner = new_line + _INDENT
    if isinstance(value, AsRows):
        yield from _rows(value.table, new_line)
    elif _is_single(value):
        yield _single(value)
    elif isinstance(value, FlatObject):
        members = _template(tuple(value), b"," + inner) % tuple(_cells(list(value.values())))
        yield b"{" + inner + members + new_line + b"}"
    else:
        is_object = isinstance(value, dict)
        waiting, closing = (b"{", b"}") if is_object else (b"[", b"]")
        for name, member in value.items() if is_object else enumerate(value):
            waiting += inner + _key(name) if is_object else inner
            if _is_single(member):
                waiting += _single(member) + b","
                continue
            yield waiting
            yield from _pieces(member, inner)
            waiting = b","
        yield waiting[:-1] + new_line + closing


def _is_single(value: Any) -> bool:
    return not (isinstance(value, (dict, list, AsRows)) and value)


def finite(value: Any) -> Any:
    """Infinity as text, and anything else as it is."""
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _single(value: Any) -> bytes:
    return b"null" if value is None else _encode_any(finite(value)).encode()


@lru_cache(1024)
def _key(name: str) -> bytes:
    return _single(name) + b": "


@lru_cache
def _template(names: tuple[str, ...], separator: bytes) -> bytes:
    return ('"' + f'": %b{separator.decode()}"'.join(names) + '": %b').encode()


def _rows(table: Table, new_line: bytes) -> Iterator[bytes]:
    size = len(next(iter(table.values()), ()))
    row = new_line + _INDENT + b"{" + _template(tuple(table), b", ") + b"}"
    for start in range(0, size, _ROWS_AT_ONCE):
        parts = [column[start : start + _ROWS_AT_ONCE] for column in table.values()]
        lists = [part if isinstance(part, list) else part.tolist() for part in parts]
        cells = _cells(list(chain.from_iterable(zip(*lists, strict=True))))
        yield (b"," if start else b"[") + b",".join([row] * len(lists[0])) % tuple(cells)
    yield new_line + b"]" if size else b"[]"


def _cells(values: Sequence[Any]) -> list[bytes]:
    text = _encode_numbers(values)
    if b'"' in text:
        return list(map(_single, values))
    cells = text[1:-1].split(b",")
    if b"n" not in text:
        return cells
    # That encoder writes null for whatever is not finite.
    pairs = zip(cells, values, strict=True)
    return [_single(value) if cell == b"null" else cell for cell, value in pairs]
