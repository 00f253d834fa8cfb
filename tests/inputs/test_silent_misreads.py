"""Ways in which rows could be lost or misread unseen, and ordinary files that must be read."""

import io
import tracemalloc
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyreadstat
import pytest

import calibcli
from calibcli.inputs.raw_table import reading
from tests.helpers import CLEAN, metrics, note_codes, refusal, run, run_json
from tests.inputs.reading import failure, read, saved

# Three of the four pairs are in order.
FOUR = {"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8]}
FOUR_ROWS = [list(FOUR), *map(list, zip(*FOUR.values(), strict=True))]


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_a_title_with_a_number_is_not_data(tmp_path):
    assert len(read(saved(tmp_path, "Cases,200\nlabel,score\n0,0.1\n1,0.9\n")).scores) == 2


def test_data_above_the_header_of_a_sheet(tmp_path):
    path = workbook(tmp_path / "sorted.xlsx", [FOUR_ROWS[1], FOUR_ROWS[0], *FOUR_ROWS[2:]])
    assert failure(path).code == "rows_above_header"


@pytest.mark.parametrize("swallowed", ["", "0,,n", "0"], ids=["blank", "gap", "short"])
def test_two_stray_quotes_never_swallow_rows(swallowed, tmp_path):
    text = f'label,score,note\n1,0.9,"a\n{swallowed}\n0,0.2,n\n1,0.3,b"\n0,0.1,n\n'
    assert failure(saved(tmp_path, text)).code == "unclosed_quote"


def test_a_block_that_parses_to_fewer_rows_than_it_has_is_refused(monkeypatch):
    parse = pa.csv.read_csv
    monkeypatch.setattr(pa.csv, "read_csv", lambda *args: parse(*args).slice(1))
    assert refusal("auc", CLEAN)["code"] == "damaged_file"


def test_joined_files_must_agree_on_counts(tmp_path):
    first = saved(tmp_path, "id,label,score,n\na,0,.1,2\nb,1,.9,3\n", "a.csv")
    second = saved(tmp_path, "id,label,score,n\na,0,.2,2\nb,1,.8,4\n", "b.csv")
    error = refusal("compare", first, second, "--count", "n")
    assert (error["code"], error["line"], error["column"]) == ("files_disagree", 3, "n")


def test_pooled_parts_must_have_the_same_columns(tmp_path):
    """Or the copy would put the cells of one column under the name of another."""
    saved(tmp_path, "label,score,age\n" + "0,.1,50\n1,.9,60\n" * 10, "a.csv")
    saved(tmp_path, "label,score,site\n" + "0,.2,x\n1,.7,y\n" * 10, "b.csv")
    result = run("recalibrate", tmp_path, "--pool")
    assert (result.exit_code, "columns differ" in result.stderr) == (3, True)


@pytest.mark.parametrize("first", ["a.csv", "c.csv"])
def test_a_group_that_only_some_pooled_parts_have_is_refused(first, tmp_path):
    """In a join any file may hold the groups, so no part has to."""
    labels = saved(tmp_path, "id,label\n1,0\n2,1\n", "labels.csv")
    (parts := tmp_path / "parts").mkdir()
    saved(parts, "id,score,site\n1,.2,x\n", first)
    saved(parts, "id,score\n2,.7\n", "b.csv")
    error = refusal("auc", parts, "--pool", "--labels-file", labels, "--by", "site")
    assert "columns differ" in error["message"]


def test_recalibrate_does_not_lose_an_empty_cell_of_a_single_column():
    result = run("recalibrate", "-", "--fit", CLEAN, stdin='score\n0.2\n""\n0.7\n')
    assert (result.exit_code, "line 3" in result.stderr) == (3, True)


def test_recalibrate_keeps_a_column_of_a_sheet_that_has_no_header(tmp_path):
    path = workbook(tmp_path / "new.xlsx", [["score"], [0.2, "kept"], [0.7]])
    assert "kept" in run("recalibrate", path, "--fit", CLEAN).stdout


@pytest.mark.parametrize(
    ("log", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
)
def test_a_table_with_a_log_is_refused(log, name, tmp_path):
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    pq.write_table(pa.table(FOUR), tmp_path / "part.parquet")
    assert name in failure(tmp_path).problem


def test_a_formula_that_was_never_calculated(tmp_path):
    error = failure(workbook(tmp_path / "formulas.xlsx", [*FOUR_ROWS, [1, "=B2*2"]]))
    assert (error.code, error.place.number) == ("uncalculated_formula", 6)


def test_memory_for_a_sheet_follows_its_values(tmp_path):
    book = openpyxl.Workbook()
    for row in [FOUR_ROWS[0], *FOUR_ROWS[1:] * 500]:
        book.active.append(row)
    for number in range(1, 2002):
        book.active.cell(number, 16_384).number_format = "0.00"
    book.save(tmp_path / "wide.xlsx")
    tracemalloc.start()
    size = len(read(tmp_path / "wide.xlsx").scores)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # The whole rectangle would take 260 MB in pointers alone.
    assert (size, peak < 30e6) == (2000, True)


def test_an_ods_workbook():
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        return (
            f'<table:table-cell office:value-type="{kind}" '
            f'office:{"string-value" if kind == "string" else "value"}="{value}"/>'
        )

    rows = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in FOUR_ROWS)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert metrics("auc", "-", stdin=content.getvalue())["auc"] == 0.75


def test_stata_text_follows_the_named_encoding(tmp_path):
    path = tmp_path / "old.dta"
    pd.DataFrame(FOUR | {"site": ["XXX"] * 4}).to_stata(path, version=114)
    path.write_bytes(path.read_bytes().replace(b"XXX", "Уфа".encode("cp1251")))
    assert read(path, by=("site",), encoding="cp1251").groups["site"].values == ("Уфа",)


def test_long_names_in_a_sas_transport_file(tmp_path):
    frame = pd.DataFrame(FOUR).rename(columns={"score": "predicted_risk"})
    pyreadstat.write_xport(frame, str(tmp_path / "a.xpt"), file_format_version=8)
    assert metrics("auc", tmp_path / "a.xpt", "--score", "predicted_risk")["auc"] == 0.75


def test_unused_extension_types_do_not_matter(tmp_path):
    keys = pa.array([uuid.UUID(int=i).bytes for i in range(4)], pa.uuid())
    pq.write_table(pa.table({"key": keys, **FOUR}), tmp_path / "a.parquet")
    assert metrics("auc", tmp_path / "a.parquet")["auc"] == 0.75


def test_a_float_group_is_one_group_across_row_groups(tmp_path):
    table = pa.table(FOUR | {"g": [1e10, 1e10, 1e10, 0.5]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    assert read(tmp_path / "a.parquet", by=("g",)).groups["g"].values == ("0.5", "10000000000")


@pytest.mark.parametrize(("only", "positive"), [("yes", "1"), ("1", "true"), ("churned", "churn")])
def test_the_only_label_may_be_the_event_in_another_spelling(only, positive, tmp_path):
    path = saved(tmp_path, f"label,score\n{only},.1\n{only},.2\n")
    assert failure(path, positive=positive).code == "unknown_positive"


def test_the_only_label_may_plainly_be_the_other_class(tmp_path):
    assert not read(saved(tmp_path, "label,score\nno,.1\nno,.2\n"), positive="yes").labels.any()


def test_good_and_average_are_labels():
    text = "label,score\ngood,.9\ngood,.8\naverage,.2\n"
    assert metrics("auc", "-", "--positive", "good", stdin=text)["auc"] == 1


def test_totals_are_found_in_typed_formats_too(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"id": ["a", "b", "c", "Total"], **FOUR}), path)
    assert "totals_row" in note_codes("auc", path)
    pq.write_table(pa.table({"id": ["a", "b", "c", "Total"], **FOUR, "label": [0, 1, 1, 2]}), path)
    assert failure(path).code == "totals_row"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"@relation r\n@attribute a numeric\n@data\n1\n", "ARFF"),
        (b"SQLite format 3\0...", "SQLite"),
        (b"\x93NUMPY\x01\0", "NumPy"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, name):
    assert name in refusal("auc", "-", stdin=content)["message"]


@pytest.mark.parametrize("delimiter", ["\udce9", "é", ""])
def test_a_delimiter_that_is_no_ascii_character_is_wrong_usage(delimiter):
    assert run("auc", CLEAN, "--delimiter", delimiter).exit_code == 2


@pytest.mark.parametrize("error", [MemoryError, pa.ArrowMemoryError])
def test_lack_of_memory_is_not_blamed_on_the_file(error):
    with pytest.raises(MemoryError), reading("Parquet", "a.parquet"):
        raise error


def test_lack_of_memory_in_the_json_parser_is_not_hidden(monkeypatch):
    def fail(*_):
        raise pa.ArrowMemoryError

    monkeypatch.setattr("pyarrow.json.read_json", fail)
    result = run("auc", "-", stdin='{"label": 1, "score": 0.5}\n')
    assert (result.exit_code, "out of memory" in result.stderr) == (3, True)


def test_single_precision_meets_a_threshold_however_it_arrives():
    scores = np.array([0.1, 0.7, 0.7, 0.9], np.float32)
    assert calibcli.evaluate([0, 1, 1, 1], scores, threshold=0.7).tp == 3
    text = "label,score\n" + "".join(f"1,{score!r}\n" for score in scores.tolist())
    assert metrics("confusion", "-", "--threshold", "0.7", stdin=text)["tp"] == 3


def test_a_double_just_under_a_threshold_stays_under_it():
    assert calibcli.evaluate([0, 1], [0.123456789012, 0.69999999], threshold=0.7).tp == 0


def test_json_lines_with_a_key_like_a_stored_result():
    text = '{"schema_version": 1, "label": 1, "score": 0.5}\n'
    assert run_json("auc", "-", stdin=text)["results"][0]["metrics"]["n"] == 1
