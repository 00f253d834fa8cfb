"""Archives, binary formats, folders and joins."""

import bz2
import gzip
import io
import json
import lzma
import shlex
import subprocess

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import CASES, CLEAN, CLEAN_AUC, COMMAND, metrics, refusal, run, run_json

FRAME, RAW = pd.read_csv(CLEAN), CLEAN.read_bytes()
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False, quoting=2),
    "csv.GZ": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode(), mtime=0)),
    "csv.bz2": lambda frame, path: frame.to_csv(path),
    "csv.zst": lambda frame, path: path.write_bytes(pa.compress(frame.to_csv().encode(), "zstd")),
    "csv.xz": lambda frame, path: frame.to_csv(path),
    "csv.lz4": lambda frame, path: path.write_bytes(pa.compress(frame.to_csv().encode(), "lz4")),
    "feather": lambda frame, path: frame.to_feather(path),
    "orc": lambda frame, path: frame.to_orc(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "8.xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path), file_format_version=8),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=7),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
    "dta": lambda frame, path: frame.to_stata(path),
    "118.dta": lambda frame, path: frame.to_stata(path, version=118),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path), file_format_version=5),
}


@pytest.fixture(scope="module", params=WRITERS)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / f"model.{request.param}"
    WRITERS[request.param](FRAME, path)
    return path


def test_reads_as_the_csv_does(saved):
    expected = pytest.approx(metrics("report", CLEAN), rel=1e-12)
    assert metrics("report", saved) == expected
    assert metrics("report", "-", stdin=saved.read_bytes()) == expected
    assert metrics("compare", CLEAN, saved, index=1)["auc_diff"] == 0


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3), st.integers(0, 9)), max_size=3))
def test_damaged_bytes_give_a_result_or_exit_3(saved, edits):
    content = saved.read_bytes()
    for place, inserted, removed in edits:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + removed :]
    assert run("report", "-", "--id", "id", stdin=content).exit_code in (0, 3)


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda b: pa.compress(b, "zstd")]
)
def test_archives_may_be_concatenated_but_not_cut(compress):
    first, second = bytes(compress(RAW[:200])), bytes(compress(RAW[200:]))
    assert metrics("auc", "-", stdin=first + second)["n"] == 40
    assert refusal("auc", "-", stdin=(first + second)[:-4])["code"] == "damaged_file"


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "xlsx", "dta", "xpt"])
def test_missing_values_in_typed_formats(ending, tmp_path):
    path = tmp_path / f"gap.{ending}"
    WRITERS[ending](FRAME.assign(score=FRAME["score"].mask(FRAME.index == 9)), path)
    assert refusal("auc", path)["line"] == (13 if ending == "xlsx" else 10)
    assert metrics("auc", path, "--drop-missing")["n_dropped"] == 1


def test_a_sas_data_set():
    # Three of its four pairs are in order.
    assert metrics("auc", CASES.parent / "four.sas7bdat.gz")["auc"] == 0.75


def test_json_lines_of_mixed_types_and_a_bad_line():
    records = FRAME.to_dict("records")
    records[3] |= {"score": str(records[3]["score"]), "extra": [1]}
    text = "\n\n".join(map(json.dumps, records))
    assert metrics("auc", "-", stdin=text)["auc"] == pytest.approx(CLEAN_AUC)
    assert refusal("auc", "-", stdin=text[:-3])["line"] == 79


def test_workbook_with_the_data_on_a_later_sheet():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    for title in ("Data", "Copy"):
        sheet = book.create_sheet(title)
        for row in [list(FRAME), *FRAME.to_numpy().tolist()]:
            sheet.append(row)
    book.save(content)
    (result,) = run_json("auc", "-", stdin=content.getvalue())["results"]
    assert result["metrics"]["auc"] == pytest.approx(CLEAN_AUC)
    assert '"Copy"' in result["notes"][0]["message"]


def test_vector_cells_in_parquet(tmp_path):
    lists = [[1 - score, score] for score in FRAME["score"]]
    spark = [{"type": 1, "size": None, "indices": None, "values": cell} for cell in lists]
    path = tmp_path / "vectors.parquet"
    pq.write_table(pa.table({"label": FRAME["label"] == 1, "list": lists, "ml": spark}), path)
    for column in ("list", "ml"):
        assert metrics("auc", path, "--score", f"{column}[1]")["auc"] == pytest.approx(CLEAN_AUC)
    assert refusal("auc", path, "--score", "list[2]")["code"] == "bad_score"


def test_process_substitution():
    line = f"{shlex.join(COMMAND)} auc <(gzip < {shlex.quote(str(CLEAN))}) --get auc"
    assert float(subprocess.check_output(["bash", "-c", line])) == pytest.approx(CLEAN_AUC)


def test_folders_and_names(tmp_path):
    for name in ("a/m.csv", "a/n.csv", "a/_SUCCESS", "a/.hidden", "b/m.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(RAW)
    names = [r["model"] for r in run_json("auc", tmp_path / "a", tmp_path / "b")["results"]]
    assert names == [str(tmp_path / "a/m.csv"), "n", str(tmp_path / "b/m.csv")]
    (tmp_path / "empty").mkdir()
    assert refusal("auc", tmp_path / "empty")["code"] == "empty_folder"
    assert run("auc", tmp_path / "b", tmp_path / "b/m.csv", "--pool").exit_code == 2


def test_in_compare_each_pooled_folder_is_a_model():
    parts = CASES / "spark-parts"
    found = metrics("compare", parts, parts, "--pool", "--score", "probability[1]", index=1)
    assert (found["n"], found["auc_diff"]) == (40, 0)


def test_joins_take_ids_as_text_and_shared_columns_from_any_file(tmp_path):
    base = tmp_path / "base.csv"
    base.write_text("id,label,score\n07,0,.1\n7,1,.9\né,0,.2\nx,1,NA\n", encoding="utf-8")
    other = "id,label,score,g\n x,1,.5,a\ne\u0301,0,.2,a\n7,1,.1,b\n07,0,.9,b\n"
    results = run_json("compare", base, "-", "--by", "g", "--drop-missing", stdin=other)["results"]
    sizes = [(r["group"], r["metrics"]["n"], r["metrics"]["n_dropped"]) for r in results]
    assert sizes == [(None, 3, 1), ("a", 1, 1), ("b", 2, 0)] * 2
    assert results[3]["metrics"]["auc_diff"] == -1


def test_joined_files_must_agree_on_groups(tmp_path):
    FRAME.assign(g="a").to_csv(tmp_path / "a.csv")
    FRAME.assign(g=["a"] * 39 + ["b"]).to_csv(tmp_path / "b.csv")
    error = refusal("compare", tmp_path, "--by", "g")
    assert (error["code"], error["line"]) == ("files_disagree", 41)


def test_groups_from_the_labels_file():
    args = ["--labels-file", CASES / "answers.csv", "--label", "target", "--score", "target"]
    results = run_json("auc", CASES / "separate-labels.csv", *args, "--by", "usage")["results"]
    expected = pd.read_csv(CASES / "answers.csv")["Usage"].value_counts().to_dict()
    assert {result["group"]: result["metrics"]["n"] for result in results[1:]} == expected


def test_ids_that_differ_only_far_from_their_start_stay_apart(tmp_path):
    long = FRAME.assign(id="x" * 200 + FRAME["id"])
    long.to_csv(tmp_path / "a.csv")
    long[::-1].to_csv(tmp_path / "b.csv")
    assert metrics("compare", tmp_path, index=1)["auc_diff_se"] == 0
    assert run_json("auc", tmp_path / "a.csv")["results"][0]["notes"] == []


def test_what_a_folder_leaves_unread_is_named(tmp_path):
    (tmp_path / "late").mkdir()
    FRAME.to_csv(tmp_path / "late/part.csv")
    (tmp_path / "empty.csv.gz").touch()
    FRAME.to_csv(tmp_path / "part.csv")
    notes = run_json("auc", tmp_path, "--pool")["results"][0]["notes"]
    assert [(note["code"], note["message"].count(' "')) for note in notes] == [("not_read", 1)] * 2


def test_each_file_can_have_its_own_scale():
    scales = ["--scale", "percent", "--scale", "probability"]
    found = metrics("compare", CASES / "percent-bare.csv", CLEAN, *scales, index=1)
    assert found["brier_diff"] == pytest.approx(0, abs=1e-12)


def test_an_unusable_score_column_does_not_stop_the_next():
    text = "label,margin,risk\n0,-3,0.1\n1,4,0.9\n"
    document = run_json("hl", "-", "--score", "margin", "--score", "risk", stdin=text, code=3)
    assert [result["model"] for result in document["results"]] == ["risk"]


def _in_two_parts(encode):
    rows = pd.DataFrame({"label": [0, 1, 1, 0], "score": [0.1, 0.9, 0.2, 0.8]})
    return encode(rows[:2], True), encode(rows[2:], False)


def test_every_stream_of_an_appended_arrow_file_is_read(tmp_path):
    def stream(rows, _):
        sink, table = pa.BufferOutputStream(), pa.Table.from_pandas(rows, preserve_index=False)
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue().to_pybytes()

    (path := tmp_path / "log.arrows").write_bytes(b"".join(_in_two_parts(stream)))
    assert run("auc", path, "--get", "auc").stdout.strip() == "0.75"


def test_nothing_after_an_xz_stream_is_passed_over(tmp_path):
    first, second = _in_two_parts(lambda rows, head: rows.to_csv(index=False, header=head).encode())
    path = tmp_path / "log.csv.xz"
    path.write_bytes(lzma.compress(first) + bytes(4) + lzma.compress(second))
    assert run("auc", path, "--get", "auc").stdout.strip() == "0.75"
    for damaged in (lzma.compress(first) + second, lzma.compress(first + second)[:-9]):
        path.write_bytes(damaged)
        assert "truncated or damaged" in " ".join(run("auc", path).stderr.split())
