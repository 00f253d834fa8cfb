"""Delimited text: what is tolerated, and what is refused with its true line."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibcli.base.limits import MAX_COLUMNS, MAX_GROUPS, MAX_LINE_BYTES
from calibcli.inputs.loader import Loader
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.sources import find_sources
from tests.helpers import CLEAN, CLEAN_AUC, metrics, note_codes, refusal, run, run_json
from tests.inputs.reading import binary

TEXT = CLEAN.read_text()
HEADER, *LINES = TEXT.splitlines()
NOTES = st.text('ab ,;|\t"\n\\é%', max_size=8)
ROWS = st.lists(
    st.tuples(
        st.booleans(), st.floats(0, 1), st.sampled_from(["x", "é,;", 'a"\nb', "NA", ""]), NOTES
    ),
    min_size=1,
    max_size=12,
)
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "mark": st.sampled_from(".,"),
        "labels": st.sampled_from([("0", "1"), ("-1", "+1"), ("FALSE", "True"), ("no", "Yes")]),
        "pad": st.sampled_from(["", " "]),
        "title": st.sampled_from(["", "sep=;\n", 'Export, "final\n\n']),
        "blank": st.sampled_from([None, [], [""] * 5, [" "]]),
        "order": st.permutations(range(5)),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "last_end": st.booleans(),
    }
)


@settings(max_examples=250)
@given(ROWS, DIALECTS)
def test_any_table_in_any_dialect_reads_back(tmp_path_factory, block_size, rows, dialect):
    text = io.StringIO()
    text.write(dialect["title"])
    writer = csv.writer(
        text, delimiter=dialect["delimiter"], quoting=dialect["quoting"], lineterminator="\n"
    )
    table = [["", "Label", "SCORE", "site", "note"]]
    for number, (label, score, site, note) in enumerate(rows):
        written = repr(score).replace(".", dialect["mark"])
        table.append([str(number), dialect["labels"][label], written, site, note])
    for row in table:
        writer.writerow([dialect["pad"] + row[i] + dialect["pad"] for i in dialect["order"]])
        if dialect["blank"] is not None:
            writer.writerow(dialect["blank"])
    content = text.getvalue()[: None if dialect["last_end"] else -1]
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(content.replace("\n", dialect["line_end"]).encode(dialect["encoding"]))
    encoding = None if dialect["encoding"].startswith("utf-8") else dialect["encoding"]
    sources = find_sources([str(path)], pool=False)
    loader = Loader(ReadOptions(by=("site",), encoding=encoding), sources)
    (read,) = binary(loader.separately(sources[0]))
    sites = [read.groups["site"].values[code] for code in read.groups["site"].codes]
    assert list(zip(read.labels, read.scores, sites, strict=True)) == [row[:3] for row in rows]


def with_last_column(name, cell):
    return f"{HEADER},{name}\n" + "".join(f"{line},{cell}\n" for line in LINES)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(with_last_column("note", '5" disk'), id="inch-marks"),
        pytest.param(with_last_column("note", ' "a, b"'), id="space-before-quote"),
        pytest.param(with_last_column("note", '"a\nb, c, d, e"'), id="commas-after-a-line-break"),
        pytest.param(with_last_column("note", "\udce9\0"), id="bad-bytes-in-unused-column"),
        pytest.param(TEXT.replace("r10", "\udce9"), id="bad-bytes-in-unused-ids"),
        pytest.param(TEXT.replace("\n", "\r\r\n"), id="doubled-carriage-returns"),
        pytest.param(HEADER + "\n" + ",\n".join(LINES) + ",\n", id="rows-end-in-separator"),
        pytest.param(TEXT.replace("score", "score,"), id="header-ends-in-separator"),
        pytest.param("# " + TEXT.replace(",0.", ",\u00a00."), id="comment-mark-and-no-break-space"),
        pytest.param(
            '"id" \t"label"\t"score"\n'
            + "".join(f'"{i}"\t{line}\n'.replace(",", "\t") for i, line in enumerate(LINES)),
            id="r-write-table",
        ),
    ],
)
def test_ordinary_oddities(text, block_size):
    found = metrics("auc", "-", stdin=text.encode(errors="surrogateescape"))
    assert (found["n"], found["auc"]) == (40, pytest.approx(CLEAN_AUC))


@pytest.mark.parametrize(
    ("row", "code", "named"),
    [
        ("x,1,abc,n", "bad_score", '"abc"'),
        ("x,1,0x1p-2,n", "bad_score", "0x1p-2"),
        ("x,1,1e999,n", "bad_score", "infinite"),
        ("x,1,-inf,n", "bad_score", "infinite"),
        ('x,1,"[0.2,0.8]",n', "bad_score", "[1]"),
        ("x,1,NAN,n", "missing_value", "--drop-missing"),
        ("x,,0.5,n", "missing_value", '"label"'),
        ("x,maybe,0.5,n", "bad_label", '"maybe"'),
        ("x,1,0.5", "short_row", "3 fields"),
        ("x,1,0,5,n", "long_row", "5 fields"),
        ('x,1,0.5,"open', "unclosed_quote", "quote"),
        ('x,1,0.5,"open\ny,0,0.2,"again', "unclosed_quote", "quote"),
        ('x,1,0.5,"\ny,0,0.2,n\nz,0,0.2,"', "unclosed_quote", "quote"),
        ('x,1,"1,234",n', "ambiguous_number", "thousands"),
        ("x,1,50%,n", "ambiguous_number", "--scale percent"),
        ("x,\udce9,0.5,n", "bad_encoding", "--encoding"),
        ("id,label,score,note", "bad_score", "--pool"),
    ],
)
def test_faults_are_named_with_their_true_line(row, code, named, block_size):
    before = "Title\n\n" + with_last_column("note", '"two\nlines"') + "\n,,,\n"
    text = before + row + "\n" + "".join(f"z{line},n\n" for line in LINES)
    error = refusal("auc", "-", stdin=text.replace("\n", "\r\n").encode(errors="surrogateescape"))
    assert (error["code"], error["line"]) == (code, before.count("\n") + 1)
    assert named in error["message"]


@pytest.mark.parametrize(
    "row", ["Total,1,17.3", "TOTAL:,16,17.3", "Grand Total,,17.3", "Mean,.4,.4"]
)
def test_an_invalid_totals_row_is_refused_even_with_drop_missing(row, block_size):
    error = refusal("auc", "-", "--drop-missing", stdin=f"{TEXT}{row}\n,,\n")
    assert (error["code"], error["line"]) == ("totals_row", 42)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("key,bad,p0,p1\n1,0,.2,.8\n2,1,.3,.7\n", "--label bad --score p1"),
        ("id,label,score,Score\n1,0,.2,.8\n", "more than one column"),
        ("1,0,0.25\n2,1,0.5\n", "no header"),
        ("id:label:score\n1:0:.2\n", "--delimiter"),
        ("", "empty"),
        (TEXT.encode("utf-16"), "--encoding"),
        (bytes(range(256)) * 50, "--encoding"),
        ('[{"label": 1}]', "JSON Lines"),
    ],
    ids=range(8),
)
def test_header_trouble_says_what_to_do(text, named):
    assert named in refusal("auc", "-", stdin=text)["message"]


def test_limits():
    many_groups = "label,score,g\n" + "".join(f"1,0.5,{g}\n" for g in range(MAX_GROUPS + 1))
    for text in (
        b"x" * (MAX_LINE_BYTES + 2),
        b"label,score,g\n1,.5,a\n" + b"x" * (MAX_LINE_BYTES + 2),
        b"label,score,g" + b"," * MAX_COLUMNS,
        many_groups,
    ):
        assert refusal("auc", "-", "--by", "g", stdin=text)["code"] == "limit_exceeded"


@pytest.mark.parametrize(
    ("flag", "cell", "code"),
    [
        ("--count", "1.5", "bad_count"),
        ("--count", "-1", "bad_count"),
        ("--count", "1.000", "ambiguous_number"),
        ("--weight", "-0,5", "bad_weight"),
    ],
)
def test_bad_frequencies(flag, cell, code):
    error = refusal("auc", "-", flag, "w", stdin=f"label;score;w\n0;0,2;1\n1;0,4;{cell}\n")
    assert (error["code"], error["line"]) == (code, 3)


def test_groups_are_trimmed_normalised_text():
    groups = ["07", "7", "NA", "", " é", "e\u0301", "É", "10"]
    text = "label,score,g\n" + "".join(f"1,0.5,{group}\n" for group in groups)
    overall, *results = run_json("auc", "-", "--by", "g", stdin=text)["results"]
    sizes = [(result["group"], result["metrics"]["n"]) for result in results]
    assert sizes == [("07", 1), ("7", 1), ("10", 1), ("NA", 1), ("É", 1), ("é", 2), ("", 1)]
    assert "similar_groups" in [note["code"] for note in overall["notes"]]


def test_late_repeated_ids_are_found_only_when_the_id_is_named(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(
        "id,label,score\n" + "".join(f"{i % 150_000},{i % 2},.3\n" for i in range(150_001))
    )
    assert "repeated_ids" not in note_codes("auc", path)
    assert "repeated_ids" in note_codes("auc", path, "--id", "id")
    assert "constant_scores" in note_codes("hl", path)


def test_a_stated_scale_or_positive_must_fit():
    assert refusal("auc", CLEAN, "--positive", "ill")["code"] == "unknown_positive"
    assert refusal("auc", "-", "--scale", "percent", stdin="label,score\n1,5\n0,101\n")["line"] == 3
    assert "--scale" in run("hl", "-", stdin="label,score\n1,5\n0,3\n").stderr


@pytest.mark.parametrize(
    "text",
    [
        "id,label,score\nTotal,1,0.4\n1,0,0.1\n2,1,0.3\n",
        "id,label,score\n1,0,0.1\n2,1,0.3\nTotal,1,0.4\nSource: registry,,\n",
        "site,label,score\nA,0,0.1\nB,1,0.3\nTotal,1,0.4\n",
    ],
)
def test_a_valid_row_that_may_hold_totals_is_noted(text):
    (result,) = run_json("auc", "-", "--drop-missing", stdin=text)["results"]
    assert result["metrics"]["n"] == 3
    assert "totals_row" in [note["code"] for note in result["notes"]]


def test_a_category_named_like_a_total_is_data():
    text = "surgery,label,score\ntotal,0,0.1\npartial,1,0.3\ntotal,1,0.4\n"
    assert metrics("auc", "-", "--by", "surgery", stdin=text)["n"] == 3
