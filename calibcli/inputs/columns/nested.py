"""Takes apart the cells that hold a vector or an object, whether typed or printed."""

import json
from typing import Any

import pyarrow as pa

from calibcli.base.errors import Remedy
from calibcli.base.limits import MAX_CLASSES
from calibcli.base.spelling import Setting
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import from_texts, is_text, matches, pc, to_mask
from calibcli.inputs.columns.names import Found
from calibcli.inputs.columns.spellings import (
    MISSING_PATTERN,
    is_missing,
    label_key,
    name_key,
    printed,
)
from calibcli.inputs.columns.texts import json_text, trimmed
from calibcli.inputs.columns.usual_names import EVENT_ENDINGS
from calibcli.inputs.columns.vectors import Vectors
from calibcli.inputs.raw_table import TEXT, Batch, CellError
from calibcli.stats.cases import Mask

_VECTOR = printed(r"\[\s*([^\[\]]*?)\s*\]")
_SEPARATOR = r"\s*[,;]\s*|\s+"
_SPARK_FIELDS = {"type", "size", "indices", "values"}


def cells_at(batch: Batch, place: Found) -> pa.Array:
    if place.members:
        columns = [batch.columns[position] for position in place.positions]
        return pa.StructArray.from_arrays(columns, [member.outcome for member in place.members])
    cells = batch.columns[place.position]
    if place.path is not None:
        cells = _field_of(cells, place.path)
    return cells if place.element is None else _element_of(cells, place.element)


def parts_as_scores(name: str, cell: pa.Array) -> list[Remedy]:
    """What to do about a score that is a whole vector or object. `cell` has one row."""
    try:
        keys = list(members_of(cell))
    except CellError:
        return []
    drop: list[Setting] = [("--score", name)]
    if len(keys) > 2:
        return [Remedy("If it has a score for each class", [("--classes", name)], drop)]
    events = [key for key in keys if label_key(key) in EVENT_ENDINGS]
    parts = (member_name(name, key) for key in events or keys)
    return [Remedy(f"If {quoted(one)} is the event's", [("--score", one)], drop) for one in parts]


def _element_of(cells: pa.Array, element: int) -> pa.Array:
    expected = f"a vector with an element [{element}] (the first is [0])"
    nested = _spark_values(_decoded(cells))
    if pa.types.is_struct(nested.type) and str(element) in nested.type.names:
        return _fields(nested)[str(element)]
    lists = _lists(nested, expected)
    vectors = Vectors.of(lists)
    _refuse(~_is_null(lists) & (vectors.lengths <= element), cells, expected)
    return vectors.element(element)


def _field_of(cells: pa.Array, path: str) -> pa.Array:
    """A field of each cell. `path` may lead through several objects, as "output.spam" does."""
    objects = _decoded(cells)
    if not pa.types.is_struct(objects.type):
        _refuse(_is_filled(objects), cells, f"an object with a field {quoted(path)}")
        return pa.nulls(len(cells), TEXT)
    fields = _fields(objects)
    # The longest first, as a name may itself hold a dot.
    for name in sorted(fields, key=len, reverse=True):
        if path == name_key(name):
            return fields[name]
        if path.startswith(f"{name_key(name)}."):
            return _field_of(fields[name], path.removeprefix(f"{name_key(name)}."))
    if objects.null_count < len(objects):
        problem = f"found no field {quoted(path)}. The fields are {listed(list(fields), most=20)}."
        raise CellError(int(_is_null(objects).argmin()), problem, "missing_column")
    return pa.nulls(len(cells), TEXT)


def members_of(cells: pa.Array) -> dict[str, pa.Array]:
    """The fields of objects by name, or the elements of vectors by index. None if all are gaps."""
    return by_key(taken_apart(cells))


def taken_apart(cells: pa.Array) -> dict[str, pa.Array] | Vectors:
    """The fields of objects by name, or else the vectors that the cells hold."""
    nested = _spark_values(_decoded(cells))
    if pa.types.is_struct(nested.type):
        return _fields(nested)
    vectors = Vectors.of(_lists(nested, "a vector or object with a score for each class"))
    if vectors.longest > MAX_CLASSES:
        problem = f"has more scores than the limit of {MAX_CLASSES:,} classes."
        raise CellError(int((vectors.lengths > MAX_CLASSES).argmax()), problem, "limit_exceeded")
    return vectors


def by_key(parts: dict[str, pa.Array] | Vectors) -> dict[str, pa.Array]:
    """A column for each field or index. It is null where a vector is too short."""
    if isinstance(parts, Vectors):
        return {str(index): parts.element(index) for index in range(parts.longest)}
    return parts


def member_name(column: str, key: str) -> str:
    """The name by which --score takes this part of a column."""
    return f"{column}[{key}]" if key.isdecimal() else f"{column}.{key}"


def _fields(objects: pa.Array) -> dict[str, pa.Array]:
    return dict(zip(objects.type.names, objects.flatten(), strict=True))


def _decoded(cells: pa.Array) -> pa.Array:
    """Maps, and objects in the text of JSON or Python, as a struct. Other cells stay."""
    if pa.types.is_map(cells.type):
        records = [None if pairs is None else dict(pairs) for pairs in cells.to_pylist()]
    elif is_text(cells.type) and to_mask(pc.starts_with(text := trimmed(cells), "{")).any():
        records = [_record(cell, row) for row, cell in enumerate(text.to_pylist())]
    else:
        return cells
    names = list(dict.fromkeys(name for record in records for name in record or ()))
    if not names:
        return pa.nulls(len(cells), TEXT)
    if len(names) > MAX_CLASSES:
        raise CellError(0, f"has more fields than the limit of {MAX_CLASSES:,}.", "limit_exceeded")
    fields = [from_texts([json_text((one or {}).get(name)) for one in records]) for name in names]
    return pa.StructArray.from_arrays(fields, list(map(str, names)))


def _record(cell: str, row: int) -> dict[Any, Any] | None:
    from ast import literal_eval

    if is_missing(cell):
        return None
    for parse in (json.loads, literal_eval):
        try:
            if isinstance(record := parse(cell), dict):
                return record
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    raise CellError(row, f"found {quoted(cell)}, which is not an object. Correct the row.")


def _spark_values(cells: pa.Array) -> pa.Array:
    """Spark's vector is an object, whose `type` is 0 if it is sparse."""
    names = set(cells.type.names) if pa.types.is_struct(cells.type) else set()
    if not {"type", "values"} <= names <= _SPARK_FIELDS:
        return cells
    fields = _fields(cells)
    sparse = matches(trimmed(fields["type"]), "^0$")
    if sparse.any():
        problem = "found a sparse vector. Write it with vector_to_array()."
        raise CellError(int(sparse.argmax()), problem)
    return fields["values"]


def _lists(cells: pa.Array, expected: str) -> pa.Array:
    """The cells as lists, with null for a gap."""
    if "list" in str(cells.type).partition("<")[0]:
        return cells
    text = trimmed(cells)
    is_vector = pc.match_substring_regex(text, _VECTOR)
    _refuse(~to_mask(is_vector) & _is_filled(text), cells, expected)
    inner = pc.replace_substring_regex(text, _VECTOR, r"\1")
    gaps = pa.nulls(len(text), text.type)
    return pc.split_pattern_regex(pc.if_else(is_vector, inner, gaps), _SEPARATOR)


def _is_null(cells: pa.Array) -> Mask:
    return to_mask(cells.is_null())


def _is_filled(cells: pa.Array) -> Mask:
    return ~matches(trimmed(cells), MISSING_PATTERN)


def _refuse(bad: Mask, cells: pa.Array, expected: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        found = quoted(trimmed(cells[row : row + 1])[0].as_py())
        raise CellError(row, f"found {found}, which is not {expected}. Check the row and the name.")
