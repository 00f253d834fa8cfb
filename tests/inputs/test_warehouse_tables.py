"""Dates, zones and types as warehouses, dataframes and statistical packages write them."""

import json
import sys
import zipfile
import zlib
from datetime import UTC, datetime
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import calibcli
from calibcli.inputs.sources import find_sources
from tests.helpers import metrics, note_codes, refusal, run, run_json, run_process, write_csv

ROWS = {"label": [0, 1], "score": [0.2, 0.7]}


def groups(path, by, *options):
    return [one["group"] for one in run_json("auc", path, "--by", by, *options)["results"][1:]]


def parquet(path, writing=None, **columns):
    pq.write_table(pa.table(ROWS | columns), path / "t.parquet", **writing or {})
    return path / "t.parquet"


@pytest.mark.parametrize(
    ("cell", "options", "hour"),
    [
        ("2024-03-31T00:30:00Z", ["--timezone", "Europe/Paris"], "2024-03-31T01"),
        ("2024-03-31 01:30 UTC", ["--timezone", "Europe/Paris"], "2024-03-31T03"),
        ("2024-03-01T23:45:00.5-08:00", ["--timezone", "+05:30"], "2024-03-02T13"),
        ("2024-03-01 23:45", ["--timezone", "Asia/Tokyo"], "2024-03-01T23"),
        ("1709337600000", ["--date-format", "ms"], "2024-03-02T00"),
        ("1709337600.5", ["--date-format", "s", "--timezone", "-01:00"], "2024-03-01T23"),
        ("3/1/24 2:05 PM", ["--date-format", "%m/%d/%y %I:%M %p"], "2024-03-01T14"),
        ("01.03.2024 23 +0900", ["--date-format", "%d.%m.%Y %H %z"], "2024-03-01T23"),
        ("01.03.2024 23 +0900", ["--date-format", "%d.%m.%Y %H %z", "--timezone", "UTC"],
         "2024-03-01T14"),
    ],
)  # fmt: skip
def test_formats_and_zones(cell, options, hour, tmp_path):
    path = write_csv(tmp_path / "t.csv", **ROWS, ts=[cell, "NA"])
    assert groups(path, "ts:hour", *options) == [hour, ""]


@pytest.mark.parametrize(
    ("cell", "stated"), [("30/02/2024", "%d/%m/%Y"), ("2024-03-01", "%d/%m/%Y"), ("1.7e12", "s")]
)
def test_a_date_that_does_not_fit(cell, stated, tmp_path):
    path = write_csv(tmp_path / "t.csv", **ROWS, ts=["", cell])
    error = refusal("auc", path, "--by", "ts:day", "--date-format", stated)
    assert (error["code"], error["line"], stated in error["message"]) == ("bad_date", 3, True)


def test_unsound_options_for_dates(tmp_path):
    path = write_csv(tmp_path / "t.csv", **ROWS, ts=["2024-03-01"] * 2)
    assert "Europe/Paris" in run("auc", path, "--timezone", "paris").stderr
    assert run("auc", path, "--date-format", "dd/mm/yyyy").exit_code == 2
    assert "no_zone" in note_codes("auc", path, "--by", "ts:day", "--timezone", "UTC")


def test_typed_instants(tmp_path):
    moments = [datetime(2024, 3, 1, 20, tzinfo=UTC)] * 2
    fixed = parquet(tmp_path, ts=pa.array(moments, pa.timestamp("ms", "+05:30")))
    assert groups(fixed, "ts:hour") == ["2024-03-02T01"]
    naive = pa.array(moments).cast(pa.timestamp("us"))
    spark = parquet(tmp_path, {"use_deprecated_int96_timestamps": True}, ts=naive)
    assert groups(spark, "ts:day") == ["2024-03-01"]
    assert groups(spark, "ts:day", "--timezone", "Asia/Tokyo") == ["2024-03-02"]


@pytest.mark.parametrize(
    ("unit", "names"), [("quarter", ["2024-Q1", "2024-Q2"]), ("week", ["2024-W10", "2024-W11"])]
)
def test_periods_of_pandas(unit, names, tmp_path):
    frame = pd.DataFrame(
        ROWS | {"p": pd.period_range("2024-03-05", periods=2, freq=unit[0].upper())}
    )
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    assert groups(tmp_path / "t.csv", f"p:{unit}") == names
    assert groups(tmp_path / "t.parquet", f"p:{unit}") == names


@pytest.mark.parametrize(
    ("write", "shown_as", "number"),
    [
        (pyreadstat.write_dta, "%tcDDmonCCYY_HH:MM", 23436 * 86_400_000),
        (pyreadstat.write_dta, "%tm", 64 * 12 + 2),
        (pyreadstat.write_xport, "MONYY7.", 23436),
        (pyreadstat.write_xport, "DTDATE9.", 23436 * 86_400),
        (pyreadstat.write_sav, "MOYR8", 161_211 * 86_400),
    ],
)
def test_dates_go_by_the_family_of_their_format(write, shown_as, number, tmp_path):
    path = str(tmp_path / "t.data")
    write(pd.DataFrame(ROWS | {"d": float(number)}), path, variable_format={"d": shown_as})
    assert groups(path, "d:month") == ["2024-03"]


def test_whole_decimals(tmp_path):
    def decimals(*values):
        return pa.array(map(Decimal, values), pa.decimal128(38, 10))

    path = parquet(tmp_path, tier=decimals(0, 1), day=decimals(20240301, 20240302))
    assert groups(path, "tier") == ["0", "1"]
    assert groups(path, "day:day") == ["2024-03-01", "2024-03-02"]


def test_list_views(tmp_path):
    vectors = pa.array([[0.8, 0.2], [0.3, 0.7]], pa.list_view(pa.float64()))
    table = pa.table({"label": [0, 1], "p": vectors})
    with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as file:
        file.write(table)
    assert metrics("report", tmp_path / "t.arrow", "--score", "p[1]")["brier"] == pytest.approx(
        0.065
    )


def test_bands_of_pandas_have_their_names(tmp_path):
    pd.DataFrame(ROWS | {"age": pd.cut([1, 7], [0, 5, 10])}).to_feather(tmp_path / "t.feather")
    done = run_process("auc", tmp_path / "t.feather", "--by", "age", "--json")
    assert [one["group"] for one in json.loads(done.stdout)["results"][1:]] == ["(0, 5]", "(5, 10]"]


def test_half_precision_in_python():
    assert calibcli.evaluate([0, 1], np.array([0.1, 0.4], np.float16), threshold=0.4).tp == 1


def test_a_repeated_column_must_agree(tmp_path):
    for other, code in (([0.2, 0.7], 0), ([0.2, 0.8], 3)):
        table = pa.Table.from_arrays([[0, 1], [0.2, 0.7], other], ["label", "score", "score"])
        pq.write_table(table, tmp_path / "t.parquet")
        assert run("auc", tmp_path / "t.parquet").exit_code == code


def test_counting_columns_are_no_classes(tmp_path):
    path = write_csv(tmp_path / "t.csv", label=["a", "b"], a=[0.8, 0.3], b=[0.2, 0.7], row=[1, 2])
    results = run_json("auc", path, "--classes", "*")["results"]
    assert [one["class"] for one in results] == ["a", "b", "(top)"]
    report = run("auc", path, "--classes", "*", "--format", "junit").stdout
    cases = ElementTree.fromstring(report).iter("testcase")
    assert len({(one.get("classname"), one.get("name")) for one in cases}) == 3


def test_merged_cells_in_ods(tmp_path):
    def cell(text, more=""):
        content = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="string" {more}>{content}</table:table-cell>'

    rows = [
        cell("site") + cell("label") + cell("score"),
        cell("a", 'table:number-rows-spanned="2"') + cell(0) + cell(0.2),
        "<table:covered-table-cell/>" + cell(1) + cell(0.7),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet><table:table "
            f'table:name="s">{body}</table:table></office:spreadsheet></office:body>'
            "</office:document-content>",
        )
    assert groups(tmp_path / "t.ods", "site") == ["a"]


def test_parts_that_databricks_replaced(tmp_path):
    for job in (1, 2):
        write_csv(tmp_path / f"part-tid-{job}-a.csv", **ROWS)
    (tmp_path / "_committed_2").write_text('{"added": [], "removed": ["part-tid-1-a.csv"]}')
    assert metrics("auc", tmp_path, "--pool")["n"] == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [("p.deflate", zlib.compress(b"label,score\n")), ("p.snappy", b"\0\0\0\x0c..")],
)
def test_hadoop_framings_are_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert "Hadoop" in refusal("auc", tmp_path / name)["message"]


@pytest.mark.parametrize("titles", [201, 900])
def test_too_many_titles(titles):
    error = refusal("auc", "-", stdin="A title\n" * titles + "label,score\n0,.2\n")
    assert (error["code"], error["line"]) == ("limit_exceeded", titles + 1)


def test_on_windows_files_are_expanded_by_us(monkeypatch, tmp_path):
    paths = [str(write_csv(tmp_path / name, **ROWS)) for name in ("a.csv", "b.csv")]
    monkeypatch.setattr(sys, "platform", "win32")
    assert [one.path for one in find_sources([str(tmp_path / "*.csv")], pool=False)] == paths
