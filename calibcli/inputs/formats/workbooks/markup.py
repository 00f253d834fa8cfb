"""The formulas and merged cells of a sheet, from its XML, where no library gives them.

openpyxl streams no merges, and cannot tell a formula that gave "" from one that R's openxlsx left
uncalculated. calamine gives no formulas, and no merges of an ods file.
"""

import io
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import coordinate_to_tuple, range_boundaries

# What a formula's cell holds. A "placeholder" is a 0 in a workbook that asks to be calculated.
Saved = Literal["nothing", "placeholder", "result"]

_XLSX = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Formula(NamedTuple):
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
    formulas: Sequence[Formula] = ()


def xlsx_markup(content: bytes, title: str) -> Markup:
    archive = ZipFile(io.BytesIO(content))
    book_path = _linked(archive, "", "Type", "officeDocument")
    book = archive.read(book_path)
    sheets = ElementTree.fromstring(book).iter(f"{_XLSX}sheet")
    link = next(sheet.attrib[_LINK_ID] for sheet in sheets if sheet.get("name") == title)
    xml = archive.read(_linked(archive, book_path, "Id", link))
    # Most sheets have neither, and are spared a second parse. UTF-16 cannot be searched so.
    if b"sheetData" in xml and not re.search(rb"[<:](f|mergeCell)[\s/>]", xml):
        return Markup()
    # Libraries that cannot calculate set this. openpyxl reports it as set even when it is absent.
    asks_to_be_calculated = bool(re.search(rb"fullCalcOnLoad=.(1|true)", book))
    return _parsed(xml, asks_to_be_calculated)


def _linked(archive: ZipFile, part: str, key: str, value: str) -> str:
    """The path of the part to which `part` has a link with this Id or Type."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    link = next(one for one in links if one.attrib[key].rpartition("/")[2] == value)
    return posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")


def _parsed(xml: bytes, asks_to_be_calculated: bool) -> Markup:
    merges, formulas, row = [], [], 0
    row_tag, merge_tag, formula_tag = f"{_XLSX}row", f"{_XLSX}mergeCell", f"{_XLSX}f"
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag == merge_tag:
            left, top, _, bottom = range_boundaries(element.attrib["ref"])
            merges.append(Merge(left - 1, top, bottom))
        elif element.tag == row_tag:
            # A row or cell that does not state its place follows the one before it.
            row, column = int(float(element.get("r", row + 1))), 0
            for cell in element:
                column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
                if cell.find(formula_tag) is not None:
                    formulas.append(Formula(row, column - 1, _saved(cell, asks_to_be_calculated)))
            element.clear()
    return Markup(merges, formulas)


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
