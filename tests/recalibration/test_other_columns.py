"""`recalibrate` gives back every other column unchanged, whatever it reads and writes."""

import csv
import io
import json
import sys
import tempfile
import uuid
from ast import literal_eval
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from subprocess import run as run_program

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import orc

from tests.helpers import CLEAN, draw, run, words, write_csv

ROWS = 4
SCORES = [0.2, 0.4, 0.6, 0.8]
LINE = {"map_version": 1, "method": "platt", "scale": "probability", "intercept": 1, "slope": 1}


def rewritten(path, ending, *more, code=0):
    """The result of the command, and the file that it was to write."""
    folder = Path(path).parent
    (saved := folder / "map.json").write_text(json.dumps(LINE))
    target = folder / f"out.{ending}"
    result = run("recalibrate", path, "--map", saved, "-o", target, *more)
    assert result.exit_code == code, result.stderr
    return result, target


def through_parquet(path, *more):
    return pq.ParquetFile(rewritten(path, "parquet", *more)[1]).read()


def through_csv(path, *more):
    text = rewritten(path, "csv", *more)[1].read_bytes().decode()
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def column_of(cells):
    return st.lists(cells, min_size=ROWS, max_size=ROWS)


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
NUMERALS = st.from_regex(r"-?[0-9]{1,3}(\.[0-9]{1,2})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)
SPELLINGS = [
    TEXT,
    NUMERALS,
    st.from_regex(r"[0-9]\.[01]{1,2}", fullmatch=True),
    st.integers(-(10**20), 10**20).map(str),
    st.integers(-9, 9).map(str),
    st.floats().map(repr),
    st.sampled_from(["-0", "1", "2.5", "true", "NA", " 7", "1,101", "0x10", "2024-01-01"]),
]


@settings(max_examples=60)
@given(st.lists(st.one_of([column_of(one | st.just("")) for one in SPELLINGS]), max_size=5))
@example([["1.1", "1.10", "2", ""], ["250.0", "250.1", "", ""], ["-0", "1", "2", "3"]])
def test_the_cells_of_a_csv_come_back(columns):
    others = {f"c{number}": cells for number, cells in enumerate(columns)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "in.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["score", *others], *zip(SCORES, *columns, strict=True)])
        as_csv, table = through_csv(path), through_parquet(path)
        back = through_csv(Path(folder, "out.parquet").rename(Path(folder, "in.parquet")))
    for name, cells in others.items():
        assert as_csv[name] == back[name] == cells
        for value, cell in zip(table[name].to_pylist(), cells, strict=True):
            if isinstance(value, float):
                assert Decimal(repr(value)) == Decimal(cell) or value == int(cell)
            else:
                assert ("" if value is None else str(value)) == cell


INTEGERS = st.integers(-(2**63), 2**63 - 1)
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1))
# For each type: its values, and what reads one back from a CSV.
TYPES = {
    pa.string(): (TEXT | NUMERALS, str),
    pa.large_string(): (NUMERALS, str),
    pa.dictionary(pa.int32(), pa.string()): (NUMERALS, str),
    pa.bool_(): (st.booleans(), json.loads),
    pa.int8(): (st.integers(-128, 127), int),
    pa.int64(): (INTEGERS, int),
    pa.uint64(): (st.integers(0, 2**64 - 1), int),
    pa.float64(): (st.floats(allow_nan=False), float),
    pa.float32(): (
        st.floats(allow_nan=False, width=32),
        lambda cell: pa.scalar(float(cell), pa.float32()).as_py(),
    ),
    pa.decimal128(20, 2): (st.decimals(-(10**17), 10**17, places=2), Decimal),
    pa.date32(): (st.dates(), date.fromisoformat),
    pa.time64("us"): (st.times(), time.fromisoformat),
    pa.timestamp("us"): (MOMENTS, datetime.fromisoformat),
    pa.timestamp("us", "UTC"): (
        MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC)),
        datetime.fromisoformat,
    ),
    pa.duration("us"): (
        st.timedeltas(timedelta(0), timedelta(9999)),
        lambda cell: timedelta(microseconds=int(cell)),
    ),
    pa.list_(pa.int64()): (st.lists(INTEGERS, max_size=3), literal_eval),
    pa.struct([("a", pa.string()), ("b", pa.list_(pa.bool_()))]): (
        st.fixed_dictionaries({"a": TEXT, "b": st.lists(st.booleans(), max_size=2)}),
        literal_eval,
    ),
    pa.map_(pa.string(), pa.int64()): (
        st.dictionaries(TEXT, INTEGERS, max_size=2).map(lambda pairs: list(pairs.items())),
        literal_eval,
    ),
}
TYPED_COLUMNS = st.one_of(
    [
        column_of(values | st.none()).map(lambda cells, kind=kind: pa.array(cells, kind))
        for kind, (values, _) in TYPES.items()
    ]
)


@settings(max_examples=60)
@given(st.lists(TYPED_COLUMNS, min_size=1, max_size=6), st.integers(1, ROWS), st.booleans())
def test_the_columns_of_parquet_come_back(columns, group_rows, chooses):
    others = {f"c{number}": cells for number, cells in enumerate(columns)}
    where, rows = (["--where", "score != 0.4"], [0, 2, 3]) if chooses else ([], [0, 1, 2, 3])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "in.parquet"
        pq.write_table(pa.table({"score": SCORES, **others}), path, row_group_size=group_rows)
        before = pq.read_table(path).take(rows)
        as_csv, after = through_csv(path, *where), through_parquet(path, *where)
    assert after.schema == before.schema
    for name, cells in others.items():
        values = before[name].to_pylist()
        assert after[name].to_pylist() == values
        read = TYPES[cells.type][1]
        expected = [None if value == "" else value for value in values]
        assert [read(cell) if cell else None for cell in as_csv[name]] == expected


def test_text_becomes_a_number_only_if_that_loses_nothing(tmp_path):
    path = write_csv(
        tmp_path / "in.csv",
        score=SCORES,
        whole=["1", "-20", "", "9223372036854775807"],
        fraction=["0.25", "3", "", "-1.5"],
        code=["250.0", "250.00", "250.1", "250.10"],
        long=["1", "2", "3", "12345678901234567891"],
        empty=[""] * ROWS,
        w=["1.50", "2.0", "1e-05", "4"],
    )
    result, target = rewritten(path, "parquet", "--weight", "w")
    types = "double int64 double large_string large_string large_string double"
    assert " ".join(map(str, pq.read_schema(target).types)) == types
    assert '"code", "long" are kept as text' in words(result.stderr)


def test_decimal_commas_change_no_column_that_is_not_read(tmp_path):
    (path := tmp_path / "in.csv").write_text("score;w;code\n0,25;1,101;1,101\n0,5;2,202;2,202\n")
    found = through_csv(path, "--weight", "w")
    assert (found["w"], found["code"]) == (["1.101", "2.202"], ["1,101", "2,202"])


def test_a_frame_of_pandas_comes_back_with_its_index_and_types(tmp_path):
    frame = pd.DataFrame(
        {
            "score": pd.array(SCORES, "Float32"),
            "month": pd.period_range("2024-01", periods=ROWS, freq="M"),
            "band": pd.interval_range(0, ROWS),
            "grade": pd.Categorical(list("baba"), ["b", "a"], ordered=True),
            "n": pd.array([1, None, 3, 4], "Int16"),
            "at": pd.date_range("2024-03-30", periods=ROWS, tz="Europe/Paris", unit="ns"),
        },
        pd.RangeIndex(10, 10 + ROWS, name="case"),
    )
    frame.attrs["model"] = "v3"
    frame.to_parquet(path := tmp_path / "in.parquet", row_group_size=3)
    after = pd.read_parquet(rewritten(path, "parquet", "--where", "score > 0.3")[1])
    pd.testing.assert_frame_equal(after.drop(columns="score"), frame.drop(columns="score")[1:])
    assert (after["score"].dtype, after.attrs) == ("float64", {"model": "v3"})
    assert through_csv(path)["month"] == ["2024-01", "2024-02", "2024-03", "2024-04"]


def test_metadata_is_kept_unless_it_would_misdescribe_the_columns(tmp_path):
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    key = pa.field("key", pa.uuid(), nullable=False, metadata={"comment": "unique"})
    keys = [uuid.UUID(int=number).bytes for number in range(ROWS)]
    for kind, kept in ((pa.float64(), {b"run", spark}), (pa.float32(), {b"run"})):
        schema = pa.schema([("score", kind), key], {"run": "7", spark: "{}"})
        pq.write_table(pa.table([SCORES, keys], schema), path := tmp_path / "in.parquet")
        after = through_parquet(path)
        assert after.schema.metadata.keys() == kept
        assert after.schema.field("key").equals(key, check_metadata=True)


@pytest.mark.parametrize("kind", ["feather", "orc"])
def test_other_formats_of_arrow_keep_their_types(kind, tmp_path):
    frame = pl.DataFrame(
        {
            "score": SCORES,
            "code": ["1", "2", "3", "4"],
            "ok": [True, None, False, True],
            "words": [["a"], [], None, ["b", "c"]],
            "pair": [{"day": date(2024, 1, day), "by": "x"} for day in range(1, 5)],
        }
    )
    path = tmp_path / f"in.{kind}"
    if kind == "orc":
        orc.write_table(frame.to_arrow(), path)
    else:
        frame = frame.with_columns(
            site=pl.col("code").cast(pl.Categorical),
            tags=pl.col("words").cast(pl.List(pl.Categorical)),
        )
        frame.write_ipc(path)
    after = pl.read_parquet(rewritten(path, "parquet", "--where", "code != 2")[1]).drop("score")
    before = frame.filter(pl.col("code") != "2").drop("score")
    assert (after.schema, after.rows()) == (before.schema, before.rows())


def test_a_stata_file_keeps_its_types(tmp_path):
    days = [date(2024, 1, day) for day in range(1, 5)]
    frame = pd.DataFrame({"score": SCORES, "code": ["1", "2", "3", "4"], "age": 50.0, "day": days})
    pyreadstat.write_dta(frame, path := tmp_path / "in.dta")
    after = through_parquet(path).drop_columns("score")
    assert after.to_pydict() == frame.drop(columns="score").to_dict("list")
    assert after["age"].type == pa.float64()


def json_lines(path, records):
    path.write_text("\n\n".join(map(json.dumps, records)))
    return path


def test_json_lines_keep_their_types_and_every_key(tmp_path, block_size):
    records = [
        {"score": 0.5, "code": "7", "day": "2024-01-01", "ok": True, "tokens": [n, 2**60 + 1]}
        | {"meta": {"a": "1.10"}, "size": n if n < 100 else n + 0.5, "site": "ab"[n % 2]}
        for n in range(150)
    ]
    records[-1]["late"] = "only here"
    after = through_parquet(json_lines(tmp_path / "in.jsonl", records), "--where", "site=b")
    expected = [{"late": None} | one | {"score": None} for one in records[1::2]]
    assert [one | {"score": None} for one in after.to_pylist()] == expected


def test_json_values_that_no_type_holds_are_kept_as_text(tmp_path):
    odd = {"id": [0.5, 2**60 + 1], "top": [{"a": 1}, {"b": 2}], "any": [True, 1], "no": [{}, {}]}
    records = [{"score": 0.5} | {key: odd[key][row] for key in odd} for row in range(2)]
    after = through_parquet(json_lines(tmp_path / "in.jsonl", records))
    assert {key: after[key].to_pylist() for key in odd} == {
        key: list(map(json.dumps, values)) for key, values in odd.items()
    }


def test_a_json_key_in_another_encoding_is_refused(tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(b'{"score": 0.5, "\xe2ge": 3}')
    assert "--encoding" in rewritten(path, "csv", code=3)[0].stderr


def test_pooled_parts_take_a_type_that_holds_them_all_and_keep_their_folders(tmp_path):
    first = {"n": pa.array([1], pa.int8()), "x": [2**60 + 1], "gap": [None], "code": ["1"]}
    second = {"n": [2**40], "x": [0.5], "gap": [True], "code": [2]}
    for day, part in enumerate((first, second), start=1):
        (folder := tmp_path / f"parts/day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"score": [0.5], **part}), folder / "part.parquet")
    result, target = rewritten(tmp_path / "parts", "parquet", "--pool")
    assert pq.read_table(target).drop_columns("score").to_pydict() == {
        "n": [1, 2**40],
        "x": [str(2**60 + 1), "0.5"],
        "gap": [None, True],
        "code": ["1", "2"],
        "day": [1, 2],
    }
    assert 'all the values of "x", "code"' in words(result.stderr)


def test_joined_labels_leave_each_row_its_own_cells(tmp_path):
    labels, scores = draw(40)
    table = pa.table({"id": range(40), "score": scores, "pair": [[n, -n] for n in range(40)]})
    pq.write_table(table, path := tmp_path / "in.parquet", row_group_size=7)
    outcomes = write_csv(tmp_path / "labels.csv", id=range(39, -1, -1), label=labels[::-1])
    run("recalibrate", path, "--labels-file", outcomes, "-o", target := tmp_path / "out.parquet")
    assert pq.read_table(target).drop_columns("score") == table.drop_columns("score")


def test_a_type_that_parquet_lacks_is_refused_and_nothing_is_written(tmp_path):
    spans = pa.array([(1, 2, 3)] * ROWS, pa.month_day_nano_interval())
    table = pa.table({"score": SCORES, "span": spans})
    with pa.ipc.new_file(path := tmp_path / "in.arrow", table.schema) as file:
        file.write(table)
    for ending in ("parquet", "csv"):
        result, target = rewritten(path, ending, code=3)
        assert ('"span"' in result.stderr, target.exists()) == (True, False)


def test_a_column_of_new_scores_never_takes_a_name_twice(tmp_path):
    labels, scores = draw(60)
    path = write_csv(tmp_path / "in.csv", label=labels, score=scores, recalibrated_score=scores)
    result = run("recalibrate", path, "--scale", "survival")
    assert (result.exit_code, '"recalibrated_score"' in result.stderr) == (3, True)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_writing_parquet_does_not_import_pandas(kind, tmp_path):
    frame = pl.read_csv(CLEAN).with_columns(pair=pl.lit("1.10"))
    getattr(frame, f"write_{kind.replace('jsonl', 'ndjson')}")(path := tmp_path / f"in.{kind}")
    command = [
        "-X",
        "importtime",
        "-m",
        "calibcli",
        "recalibrate",
        path,
        "-o",
        tmp_path / "o.parquet",
    ]
    done = run_program([sys.executable, *command], capture_output=True, text=True, check=True)
    assert " pandas\n" not in done.stderr
