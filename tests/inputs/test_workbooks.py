"""Formulas and merged cells, in the XML that each kind of writer leaves."""

import io
import re
import zipfile

import openpyxl
import pytest

from tests.helpers import refusal, run_json

ROWS = [["label", "score", "site"], [0, 0.1, "a"], [1, 0.9, "a"], [0, 0.2, "b"], [1, 0.8, "b"]]


def workbook(cells=(), edits=(), merge=None):
    """ROWS on a second sheet, with the XML of some `cells` replaced, and then other `edits`."""
    book, plain, content = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["Read me", "=1+1"])
    sheet = book.create_sheet("Data")
    for row in ROWS:
        sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(plain)
    changes = [(f'<c r="{at}".*?</c>', f'<c r="{at}" {xml}</c>') for at, xml in dict(cells).items()]
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(content, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            if name.endswith(("sheet2.xml", "workbook.xml")):
                for pattern, new in [*changes, *edits]:
                    text = re.sub(pattern, new, text)
            target.writestr(name, text)
    return content.getvalue()


def sizes(content):
    results = run_json("auc", "-", "--by", "site", stdin=content)["results"]
    return {one["group"]: one["metrics"]["n"] for one in results}


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param([], id="plain"),
        pytest.param([(r' r="\w+"', "")], id="unplaced"),
        pytest.param([(r"<(/?)(\w)", r"<\1x:\2"), ("xmlns=", "xmlns:x=")], id="prefixed"),
    ],
)
@pytest.mark.parametrize(
    "xml",
    [
        pytest.param("><f>A1</f><v/>", id="openpyxl"),
        pytest.param("><f>A1</f><v>0</v>", id="xlsxwriter"),
        pytest.param('t="str"><f>A1</f>', id="text-with-no-value"),
        pytest.param('><f t="shared" si="0"/>', id="shared"),
        pytest.param('><f t="shared" si="0"/><v>0.0</v>', id="shared-zero"),
    ],
)
def test_an_uncalculated_formula_is_refused(xml, edits):
    content = workbook({"C4": xml}, edits)
    error = refusal("auc", "-", "--by", "site", "--drop-missing", stdin=content)
    assert (error["code"], error["column"]) == ("uncalculated_formula", "site")
    assert "row 4" in error["message"]


def test_a_formula_with_no_value_is_refused_among_calculated_ones():
    cells = {"B2": "><f>0.1</f><v>0.1</v>", "B3": "><f>0.9</f><v></v>"}
    content = workbook(cells, [('fullCalcOnLoad="1"', "")])
    assert refusal("auc", "-", "--drop-missing", stdin=content)["code"] == "uncalculated_formula"


@pytest.mark.parametrize(
    ("cells", "edits"),
    [
        pytest.param({"A2": "><f>0</f><v>0</v>"}, [('fullCalcOnLoad="1"', "")], id="calculated"),
        pytest.param({"A2": "><f>0</f><v>0</v>", "A3": "><f>1</f><v>1</v>"}, [], id="with-results"),
        pytest.param({}, [('ref="A1:C5"', 'ref="A1:B2"')], id="size-understated"),
    ],
)
def test_saved_values_are_read(cells, edits):
    assert sizes(workbook(cells, edits)) == {None: 4, "a": 2, "b": 2}


def test_a_formula_above_the_header_does_not_matter():
    lower = (r'( r="[A-C]?)(\d)"', r'\g<1>1\2"')
    title = ("<sheetData>", '<sheetData><row r="1"><c r="B1"><f>TODAY()</f></c></row>')
    assert sizes(workbook(edits=[lower, title]))[None] == 4


def test_a_formula_may_give_empty_text():
    assert sizes(workbook({"C5": 't="str"><f>""</f><v></v>'}))["b"] == 1


def test_an_error_is_not_a_missing_value():
    content = workbook({"B3": 't="e"><f>1/0</f><v>#DIV/0!</v>'})
    assert "#DIV/0!" in refusal("auc", "-", "--drop-missing", stdin=content)["message"]


def test_a_merged_cell_counts_on_each_of_its_rows():
    assert sizes(workbook(merge="C2:C4")) == {None: 4, "a": 3, "b": 1}
