"""The formulas and merged cells of a sheet, from its XML, where no library gives them.

openpyxl streams no merges, and cannot tell a formula that gave "" from one that R's openxlsx left
uncalculated. calamine gives no formulas, and no merges of an ods file.
"""

import io
import posixpath
import re
from collections.abc import Iterator, Sequence
from string import digits
from typing import Literal, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import column_index_from_string, range_boundaries

# What a formula's cell holds. A "placeholder" is a 0 in a workbook that asks to be calculated.
Saved = Literal["nothing", "placeholder", "result"]

_XLSX = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class FormulaCell(NamedTuple):
    """A cell that holds a formula. Rows count from 1, and columns from 0."""

    row: int
    column: int
    saved: Saved


class Merge(NamedTuple):
    """Cells that are merged downwards, from row number `top` to `bottom`."""

    column: int
    top: int
    bottom: int


class Markup(NamedTuple):
    """What a sheet says about its cells besides their values."""

    merges: Sequence[Merge] = ()
    # May be left empty if they all have their results.
    formulas: Sequence[FormulaCell] = ()


def xlsx_markup(content: bytes, title: str) -> Markup:
    archive = ZipFile(io.BytesIO(content))
    book_path = _linked(archive, "", "Type", "officeDocument")
    book = archive.read(book_path)
    sheets = ElementTree.fromstring(book).iter(f"{_XLSX}sheet")
    link = next(sheet.attrib[_LINK_ID] for sheet in sheets if sheet.get("name") == title)
    xml = archive.read(_linked(archive, book_path, "Id", link))
    # Libraries that cannot calculate set this. openpyxl reports it as set even when it is absent.
    asks_to_be_calculated = bool(re.search(rb"fullCalcOnLoad=.(1|true)", book))
    # Without its zero bytes, UTF-16 can be searched too.
    searchable = xml.replace(b"\0", b"")
    refs = re.findall(rb"mergeCell(?<=[<:]mergeCell)\s+ref=.(\w+:\w+)", searchable)
    ranges = (range_boundaries(ref.decode()) for ref in refs)
    merges = [Merge(left - 1, top, bottom) for left, top, _, bottom in ranges]
    if _has_every_result(searchable, asks_to_be_calculated):
        return Markup(merges)
    return Markup(merges, list(_formulas(xml, asks_to_be_calculated)))


def _has_every_result(xml: bytes, asks_to_be_calculated: bool) -> bool:
    """Whether each formula is plainly followed by its result, which spares a second parse."""
    result = rb"<v>[^<]*[1-9]" if asks_to_be_calculated else rb"<v>[^<]"
    return not re.search(rb"<(\w+:)?f\b(?![^>]*(/>|>[^<]*</f>)%b)" % result, xml)


def _linked(archive: ZipFile, part: str, key: str, value: str) -> str:
    """The path of the part to which `part` has a link with this Id or Type."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    link = next(one for one in links if one.attrib[key].rpartition("/")[2] == value)
    return posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")


def _formulas(xml: bytes, asks_to_be_calculated: bool) -> Iterator[FormulaCell]:
    row, row_tag, formula_tag = 0, f"{_XLSX}row", f"{_XLSX}f"
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag != row_tag:
            continue
        # A row or cell that does not state its place follows the one before it.
        row, column = int(float(element.get("r", row + 1))), 0
        for cell in element:
            letters = cell.get("r", "").rstrip(digits)
            column = column_index_from_string(letters) if letters else column + 1
            if cell.find(formula_tag) is not None:
                yield FormulaCell(row, column - 1, _saved(cell, asks_to_be_calculated))
        element.clear()


def _saved(cell: ElementTree.Element, asks_to_be_calculated: bool) -> Saved:
    kind, value = cell.get("t", "n"), cell.findtext(f"{_XLSX}v")
    if kind == "inlineStr":
        return "nothing" if cell.find(f"{_XLSX}is") is None else "result"
    if not value:
        return "result" if (kind, value) == ("str", "") else "nothing"
    is_zero = kind in ("n", "b") and float(value) == 0
    return "placeholder" if asks_to_be_calculated and is_zero else "result"


def ods_merges(content: bytes, title: str) -> Iterator[Merge]:
    xml = ZipFile(io.BytesIO(content)).read("content.xml")
    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table") if b"rows-spanned" in xml else ()
    for table in (one for one in tables if one.get(f"{_ODS}name") == title):
        number = 1
        for row in table.iter(f"{_ODS}table-row"):
            column = 0
            for cell in row:
                height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                yield Merge(column, number, number + height - 1)
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            number += int(row.get(f"{_ODS}number-rows-repeated", 1))
