"""The values that --missing names, such as -9."""

from collections.abc import Sequence, Set

import numpy as np
import pyarrow as pa

from calibcli.cases import Floats
from calibcli.errors import Remedy
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.spellings import NUMERAL, label_key
from calibcli.notes import Note, counted, quoted


def as_missing(value: str) -> Remedy:
    return Remedy(
        f"To leave out the rows with {quoted(value)}", [("--missing", value), ("--drop-missing",)]
    )


def blanked(text: pa.Array, codes: Sequence[str]) -> pa.Array:
    """With an empty cell for each that is one of the codes, in any letter case."""
    if not codes:
        return text
    import pyarrow.compute as pc

    spellings = from_texts(["", *(code.strip().lower() for code in codes)]).cast(text.type)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), value_set=spellings), spellings[0], text)


def words_among(codes: Sequence[str]) -> list[str]:
    """Numbers are matched by value instead, so that -9 is also -9.0."""
    return [code for code in codes if not NUMERAL.fullmatch(label_key(code))]


def blank_numbers(
    values: Floats, codes: Sequence[str], of_labels: Set[str], column: str
) -> list[Note]:
    """In place. If 0.5 is the label of a draw, a score of 0.5 is still a score."""
    keys = [key for key in dict.fromkeys(map(label_key, codes)) if NUMERAL.fullmatch(key)]
    notes = []
    for key in keys:
        code = float(key)
        if not (hits := values == code).any():
            continue
        others = values[~np.isin(values, list(map(float, keys)))]
        low, high = np.nanmin(others, initial=0), np.nanmax(others, initial=1)
        found = f"Column {quoted(column)} is {key} on {counted(int(hits.sum()), 'row')}"
        if key in of_labels and low <= code <= high:
            verdict = "kept: it marks missing labels, but is an ordinary value here"
        else:
            values[hits], verdict = np.nan, "read as missing"
        notes.append(Note("missing_code", f"{found}, which is {verdict}."))
    return notes
