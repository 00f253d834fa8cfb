"""Reads cells of any type as numbers, keeping the evidence that tells 1,234 from 1.234."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.base.text import counted, quoted
from calibcli.inputs.arrays import from_texts, matches, pc, to_mask, to_numpy, widened
from calibcli.inputs.columns.collectors import CaseColumn, Collector, GrowingArray, Slot
from calibcli.inputs.columns.single_precision import restore_meant_values
from calibcli.inputs.columns.spellings import MISSING_PATTERN, NUMERAL, WRAPPED_NUMBER, label_key
from calibcli.inputs.columns.texts import trimmed
from calibcli.inputs.raw_table import NUMBER, TEXT, CellError, RowPlaces
from calibcli.stats.cases import Floats, Mask

# A doubtful mark could be a thousands separator as well as a decimal one.
Style = Literal["comma", "point", "doubtful comma", "doubtful point", "no mark", "percent", "bare"]
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)$"


def as_missing(value: str) -> Remedy:
    return Remedy(
        f"To leave out the rows with {quoted(value)}", [("--missing", value), ("--drop-missing",)]
    )


def blanked(text: pa.Array, codes: Sequence[str]) -> pa.Array:
    """Empties each cell that is one of the codes, in any letter case."""
    if not codes:
        return text
    spellings = from_texts(["", *(code.strip().lower() for code in codes)]).cast(text.type)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), value_set=spellings), spellings[0], text)


def numbers_among(codes: Sequence[str]) -> dict[str, float]:
    """The codes that are numbers, by key. They match by value, so that -9 is also -9.0."""
    return {key: float(key) for key in map(label_key, codes) if NUMERAL.fullmatch(key)}


class Numbers(NamedTuple):
    """NaN marks a missing value. `styles` gives a row, and its text, for each style seen."""

    values: Floats
    styles: Mapping[Style, tuple[int, str]]


def to_numbers(cells: pa.Array, missing: Sequence[str] = ()) -> Numbers:
    stored = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if pa.types.is_duration(stored):
        problem = (
            "holds durations, whose unit a number would not share. Give numbers, such as days: in "
            "pandas, column / pd.Timedelta(days=1)."
        )
        raise CellError(0, problem, "bad_number")
    if pa.types.is_decimal(cells.type):
        # By way of text, which rounds correctly; the point is no thousands separator.
        cells = cells.cast(pa.string()).cast(NUMBER)
    cells = widened(cells)
    kind = cells.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        values = to_numpy(cells if kind == NUMBER else cells.cast(NUMBER, safe=False), np.float64)
        if cells.null_count:
            values = np.where(to_mask(cells.is_null()), np.nan, values)
        numbers = Numbers(values, {})
    else:
        words = [code for code in missing if not NUMERAL.fullmatch(label_key(code))]
        numbers = _parse(blanked(trimmed(cells), words))
    if np.isinf(numbers.values).any():
        row = int(np.isinf(numbers.values).argmax())
        raise CellError(row, f"found {numbers.values[row]}, which is infinite. Correct the row.")
    return numbers


def _parse(text: pa.Array) -> Numbers:
    # One look at all the bytes spares a pass for each mark that does not occur.
    content = b"" if not len(text) else text.buffers()[2].to_pybytes()
    if b"(" in content or b"[" in content:
        is_wrapped = pc.match_substring_regex(text, r"[(\[].*[)\]]$")
        text = pc.if_else(is_wrapped, pc.replace_substring_regex(text, WRAPPED_NUMBER, r"\1"), text)
    plain = pc.replace_substring(text, ",", ".") if b"," in content else text
    if b"%" in content:
        plain = pc.replace_substring_regex(plain, r"(\d\.?)[\s\x{a0}\x{202f}]*%$", r"\1")
    if "\u2212".encode() in content:
        plain = pc.replace_substring(plain, "\u2212", "-")
    try:
        values = to_numpy(plain.cast(NUMBER), np.float64)
    except pa.ArrowInvalid:
        plain = pc.replace_substring_regex(plain, MISSING_PATTERN, "nan")
        _demand_numbers(matches(plain, _NUMBER), text)
        values = to_numpy(plain.cast(NUMBER), np.float64)

    seen: dict[Style, Mask] = {}
    marks: list[tuple[str, Style, Style]] = [
        (",", "comma", "doubtful comma"),
        (".", "point", "doubtful point"),
    ]
    for mark, sure, doubtful in marks:
        if mark.encode() in content:
            seen[sure] = to_mask(pc.match_substring(text, mark)) & ~np.isnan(values)
            if (seen[sure] & (np.abs(values) >= 1)).any():
                shape = rf"^[+\-\x{{2212}}]?[1-9]\d{{0,2}}\{mark}\d{{3}}$"
                seen[doubtful] = matches(text, shape)
                seen[sure] &= ~seen[doubtful]
    if not any(mark in seen and seen[mark].all() for mark in ("comma", "point")):
        seen["no mark"] = (np.abs(values) > 0) & ~np.logical_or.reduce(
            [*seen.values(), np.isnan(values)]
        )
    if b"%" in content:
        seen["percent"] = to_mask(pc.ends_with(text, "%"))
        seen["bare"] = ~seen["percent"] & (np.abs(values) > 0)
    firsts = {style: int(rows.argmax()) for style, rows in seen.items() if rows.any()}
    return Numbers(values, {style: (row, text[row].as_py()) for style, row in firsts.items()})


def _demand_numbers(valid: Mask, text: pa.Array) -> None:
    if valid.all():
        return
    row = int(valid.argmin())
    cell = text[row].as_py()
    advice = "Correct or delete the row."
    remedies = [] if re.search(r"\d", cell) and not cell.startswith("#") else [as_missing(cell)]
    if re.match(r"[\w.]*\(?[\[{]", cell):
        advice = "A vector or an object holds several."
    elif re.fullmatch(r"[+-]?\d{1,3}([,. '\u00a0\u202f]\d{3})+([.,]\d+)?", cell):
        advice = "Save the file without thousands separators."
    raise CellError(row, f"found {quoted(cell)}, which is not a number. {advice}", None, remedies)


class NumberCollector(Collector):
    cell_type = NUMBER

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self.styles: dict[Style, tuple[Place, str]] = {}
        self._buffer = GrowingArray(np.float64)

    def convert(self, cells: pa.Array) -> Numbers:
        return to_numbers(cells, self.options.missing)

    def add(self, numbers: Numbers, places: RowPlaces) -> None:
        styles, values = dict(numbers.styles), numbers.values
        if "percent" not in styles and "bare" not in self.styles and (np.abs(values) > 0).any():
            row = int((np.abs(values) > 0).argmax())
            styles["bare"] = row, f"{values[row]:g}"
        for style, (row, text) in styles.items():
            self.styles.setdefault(style, (places.of(row), text))
        self._buffer.append(values)

    def finish(self) -> CaseColumn:
        values = self._buffer.filled()
        if self.role.meets_limits:
            restore_meant_values(values)
        self._blank_codes(values)
        return CaseColumn(values)

    def _blank_codes(self, values: Floats) -> None:
        """Turns codes into NaN in place. If 0.5 is the label of a draw, a score of 0.5 stays."""
        codes = numbers_among(self.options.missing)
        for key, code in codes.items():
            if not (hits := values == code).any():
                continue
            others = values[~np.isin(values, list(codes.values()))]
            low, high = np.nanmin(others, initial=0), np.nanmax(others, initial=1)
            found = f"Column {quoted(self.name)} is {key} on {counted(int(hits.sum()), 'row')}"
            if key in self.slot.label_gaps and low <= code <= high:
                verdict = "kept: it marks missing labels, but is an ordinary value here"
            else:
                values[hits], verdict = np.nan, "read as missing"
            self.notes.append(Note("missing_code", f"{found}, which is {verdict}."))

    def bad_value(self, row: np.intp, why: str, code: str = "bad_score") -> InputError:
        return self.fault(code, f"found {self._buffer.filled()[row]:.15g}, {why}.", row)


def _sure_marks(columns: list[NumberCollector]) -> set[Style]:
    """The decimal marks that these columns use beyond doubt."""
    return {style for column in columns for style in column.styles if style in ("comma", "point")}


def decimal_marks(columns: list[NumberCollector]) -> set[Style]:
    """The file's decimal marks. Refuses 1,234 unless other numbers show decimal commas.

    A column's own numbers are the best evidence, and those of the whole file the next best.
    """
    in_file = _sure_marks(columns)
    for column in columns:
        marks = _sure_marks([column]) or in_file
        has_commas = "comma" in column.styles or "doubtful comma" in column.styles
        ambiguous: dict[Style, bool] = {
            "doubtful comma": marks != {"comma"},
            "doubtful point": has_commas or in_file == {"comma"},
        }
        for style, (place, text) in column.styles.items():
            if ambiguous.get(style):
                problem = (
                    f"found {quoted(text)}, where the mark may be a decimal one or a thousands "
                    "separator. Save the file with decimal points and no thousands separators."
                )
                raise InputError("ambiguous_number", problem, place, column.name)
    return in_file


class AmountCollector(NumberCollector):
    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        # Only the text shows whether a whole number was written 1.000.
        if self.role.allowed is not None and self.role.allowed.whole:
            self.cell_type = TEXT

    def finish(self) -> CaseColumn:
        column, allowed = super().finish(), self.role.allowed
        assert allowed is not None
        values, code = column.values, f"bad_{self.role.name}"
        if "percent" in self.styles:
            place, text = self.styles["percent"]
            raise InputError(code, f"found {quoted(text)}. Remove the % signs.", place, self.name)
        bad = ((values != 0) & (values < allowed.least)) | (values > allowed.most)
        if allowed.whole:
            self._check_thousands()
            bad |= np.floor(values) < values
        if bad.any():
            raise self.bad_value(bad.argmax(), f"but {allowed.rule}", code)
        if allowed.whole and np.nansum(values) > allowed.most:
            problem = f"the {self.role.name}s add up to more than the limit of {allowed.most:.0e}."
            raise self.fault("limit_exceeded", problem)
        return column

    def _check_thousands(self) -> None:
        """A whole number written 1.000 is 1 if all are written so, and otherwise likely 1000."""
        doubtful = self.styles.get("doubtful point") or self.styles.get("doubtful comma")
        if doubtful is None:
            return
        place, text = doubtful
        advice = "Save whole numbers with no decimal mark or thousands separator."
        if "no mark" in self.styles:
            problem = f"found {quoted(text)}, where the mark may be a thousands separator. {advice}"
            raise InputError("ambiguous_number", problem, place, self.name)
        message = (
            f"Column {quoted(self.name)} has {quoted(text)} at {place}, whose mark is read as a "
            f"decimal one, not as a thousands separator. {advice}"
        )
        self.notes.append(Note("ambiguous_number", message))
