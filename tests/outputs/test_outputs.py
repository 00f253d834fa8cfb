"""Formats and files. Text from the input must stay text in each."""

import base64
import csv
import io
import math
import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

import calibcli
from calibcli.base.errors import RunError
from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.files import write_file
from calibcli.outputs.render import json as json_format
from calibcli.outputs.render.terminal import render_sections
from calibcli.outputs.views.document import Grid, Line
from calibcli.run.phrasing import number
from tests.helpers import (
    CASES,
    CLEAN,
    REFERENCE,
    SAMPLES,
    draw,
    metrics,
    on_terminal,
    parse,
    run,
    run_json,
    run_process,
    write_csv,
)

NAMES = ["<b>$x_1$</b>", "xgb[bold]", "=1+1", "a|b *c* _d_ [e](f)", "\x1b[31mred", "&amp; `g`"]
EVALUATING = ["auc", "hl", "reliability", "confusion", "report", "compare"]


@pytest.fixture
def awkward(tmp_path):
    labels, scores = draw(120)
    path = write_csv(tmp_path / "awkward.csv", label=labels, score=scores, g=NAMES * 20)
    return ["auc", path, "--by", "g", "--require", "auc > 0.99"]


def visible(name):
    return name.replace("\x1b", "\\x1b")


def test_terminal_shows_names_as_typed(awkward):
    shown = run(*awkward).stdout
    assert "\x1b" not in shown
    assert all(visible(name) in shown for name in NAMES)


def test_markdown_renders_names_as_typed(awkward):
    tokens = MarkdownIt().enable("table").parse(run(*awkward, "--format", "markdown").stdout)
    parts = [child for token in tokens for child in token.children or []]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    assert {f"g={visible(name)}" for name in NAMES} <= {part.content for part in parts}


def test_csv_has_the_contracted_columns_and_no_formulas(awkward):
    rows = list(csv.DictReader(io.StringIO(run(*awkward, "--format", "csv").stdout)))
    assert list(rows[0])[:7] == ["model", "source", "baseline", "by", "group", "error", "n"]
    assert "'=1+1" in [row["group"] for row in rows]
    assert float(rows[0]["auc"]) == metrics(*awkward[:2])["auc"]


def test_csv_columns_follow_the_catalog_with_each_metric_beside_its_interval():
    header = run("report", CLEAN, "--format", "csv").stdout.splitlines()[0].split(",")[6:]
    assert header == [name for one in CATALOG.values() if one.name in header for name in one.names]


def test_a_junit_parser_reads_the_xml(awkward, tmp_path):
    report = tmp_path / "report.xml"
    run(*awkward, "absent.csv", "--require-overall", "n > 1", "--min-per-class", 9, "-o", report)
    (suite,) = JUnitXml.fromfile(str(report))
    kinds = [type(case.result[0]) if case.result else None for case in suite]
    assert set(kinds) == {Error, Failure, Skipped, None}
    counts = suite.tests, suite.errors, suite.failures, suite.skipped
    assert counts == (9, 1, kinds.count(Failure), kinds.count(Skipped))
    assert "auc > 0.99 [g=<b>$x_1$</b>]" in [case.name for case in suite]


def test_the_page_is_self_contained_and_escaped(awkward):
    page = run("report", *awkward[1:], "--format", "html").stdout
    assert "<b>" not in page
    assert "&lt;b&gt;$x_1$&lt;/b&gt;" in page
    assert not re.search("https?:|<script|<link", page)
    order = [page.index(mark) for mark in ("FAILED", "<table", "<img", "Methods and settings")]
    assert order == sorted(order)
    for image in re.findall('base64,([^"]+)', page)[1:]:
        assert "g=<b>$x_1$</b>" in "".join(
            ElementTree.fromstring(base64.b64decode(image)).itertext()
        )


def test_the_page_holds_no_rows():
    page = run("report", CLEAN, "--format", "html").stdout
    assert "r101" not in page


@pytest.mark.parametrize("command", EVALUATING)
def test_tables_fit_80_columns_with_whole_numbers(command, tmp_path):
    long = tmp_path / ("a_long_model_name_" * 6 + ".csv")
    long.write_bytes((REFERENCE / "wdbc_naive_bayes.csv").read_bytes())
    shown = on_terminal(command, long, REFERENCE / "wdbc_knn.csv")
    assert max(map(len, shown.splitlines())) <= 80
    assert "…" not in shown
    for name in {"hl": ["hl_h_stat"], "confusion": ["ppv"], "auc": ["ks"]}.get(command, ["brier"]):
        value = metrics("report", long)[name]
        assert (f"{value:,.2f}" if command == "hl" else f"{value:.4f}") in shown


def test_report_of_one_model_fits_one_screen():
    assert len(run("report", REFERENCE / "gbsg_logistic.csv").stdout.splitlines()) <= 24


def test_get_prints_unrounded_values_and_null():
    shown = run("auc", CLEAN, CASES / "one-class.csv", "--get", "auc", "--get", "n").stdout
    assert shown == f"{268 / 384}\t40\nnull\t8\n"


@pytest.mark.parametrize("command", EVALUATING)
@pytest.mark.parametrize("by", [[], ["--by", "label"]], ids=["whole", "one-class-groups"])
def test_every_command_writes_every_format(command, by, tmp_path):
    inputs = [SAMPLES / "logistic.csv", *[SAMPLES / "svm.csv"] * (command == "compare")]
    paths = [tmp_path / f"out.{ending}" for ending in ("json", "csv", "md", "xml")]
    outputs = [flag for path in paths for flag in ("-o", path)]
    assert run(command, *inputs, *by, *outputs, "--plot", tmp_path / "f.svg").exit_code == 0
    assert parse(paths[0].read_text())["command"] == command
    assert all("logistic" in path.read_text() for path in paths)
    assert ElementTree.parse(tmp_path / "f.svg").getroot().tag.endswith("svg")


def test_figures_stay_small(tmp_path):
    labels, scores = draw(200_000)
    path = write_csv(tmp_path / "big.csv", label=labels, score=scores)
    for ending, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
        run("report", path, "--plot", tmp_path / f"f.{ending}")
        content = (tmp_path / f"f.{ending}").read_bytes()
        assert content.startswith(magic)
        assert len(content) < 400_000


def test_an_input_is_never_overwritten(tmp_path):
    path, link = tmp_path / "p.csv", tmp_path / "link.csv"
    path.write_bytes(CLEAN.read_bytes())
    link.symlink_to(path)
    assert run("auc", path, "-o", link).exit_code == 3
    assert run("auc", CLEAN, "--labels-file", path, "-o", path).exit_code == 3
    assert run("recalibrate", CLEAN, "--fit", path, "-o", path).exit_code == 3
    with path.open("rb") as redirected:
        assert run_process("auc", "-", "-o", path, stdin=redirected).returncode == 3
    assert path.read_bytes() == CLEAN.read_bytes()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def chunks():
        yield b"half"
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(RunError, match="No space"):
        write_file(str(tmp_path / "out.csv"), chunks())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("no_colour", "is_bold"), [("", True), ("1", False)])
def test_a_narrow_terminal_folds_wide_names_and_keeps_numbers(monkeypatch, no_colour, is_bold):
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "44", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NO_COLOR", no_colour)
    grid = Grid("", ["Model", "Value"], [["模" * 30, "0.123456"]])
    text = render_sections([[grid]], io.StringIO())
    assert ("\x1b[1m" in text) is is_bold
    assert text.splitlines()[2:] == ["模" * 17 + "  0.123456", "模" * 13]


def rendered(monkeypatch, *blocks, width, on_a_terminal=False):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("FORCE_COLOR", "1" if on_a_terminal else "")
    monkeypatch.setenv("NO_COLOR", "1")
    return render_sections([blocks], io.StringIO())


@pytest.mark.parametrize("on_a_terminal", [False, True])
def test_no_width_cuts_or_folds_a_number(monkeypatch, on_a_terminal):
    numbers = ["-1.234567891e-05", "1,234,567", "-0.1234 to 0.5678", "0.0001", "10.25 to 1,000.75"]
    headers = ["Model", "Threshold", "n", "95% CI", "", "A long heading"]
    grid = Grid("", headers, [["a long name " * 5, *numbers]], keys=2)
    for width in range(1, 150):
        text = rendered(monkeypatch, grid, width=width, on_a_terminal=on_a_terminal)
        assert all(number in text for number in numbers), width
        if on_a_terminal and width >= 53:
            assert max(map(len, text.splitlines())) <= width


def test_a_drawing_is_cut_before_a_number_and_not_inside_it(monkeypatch):
    line = Line("  n" + " " * 30 + "25   1250", "drawn")
    assert rendered(monkeypatch, line, width=40).split() == ["n", "25"]


def test_rich_reads_nothing_into_a_name(monkeypatch):
    name = "[red]x[/red] :smile: \\[v2] [/]"
    blocks = Line(name), Line(name, "drawn"), Grid(name, [name, name], [[name, name]], 1, name)
    assert rendered(monkeypatch, *blocks, width=80).count(name) == 8


def test_a_long_table_is_cut_but_keeps_its_failures_and_its_mean(tmp_path):
    groups = [f"{number:04}" for number in range(1100) for _ in range(2)]
    labels = [0, 1] * 1099 + [1, 0]
    path = write_csv(tmp_path / "p.csv", label=labels, score=[0.2, 0.8] * 1100, cv=groups)
    lines = run("auc", path, "--by", "cv", "--require", "auc > 0.5").stdout.splitlines()
    assert lines[0].startswith("FAILED")
    assert [line.split()[0] for line in lines if line.startswith("cv=")][-2:] == [
        "cv=0998",
        "cv=1099",
    ]
    assert any(line.startswith("mean of 1,100") for line in lines)
    assert "100 rows left out; --format csv or --json has all." in lines


def test_of_too_many_tables_only_the_first_and_the_urgent_are_printed(monkeypatch):
    monkeypatch.setattr("calibcli.outputs.render.terminal._MOST_ROWS_IN_ALL", 2)
    grids = [Grid("", ["Group", "n"], [[f"g={name}", "1"]]) for name in "abcde"]
    grids[3] = grids[3]._replace(urgent=frozenset({0}))
    text = rendered(monkeypatch, *grids, width=80)
    assert re.findall("g=(.)", text) == ["a", "b", "d"]
    assert text.endswith("2 tables left out; --json has all.\n")


def test_an_ascii_terminal_gets_ascii(tmp_path):
    path = write_csv(tmp_path / "p.csv", label=[0, 1], score=[0.1, 0.9], g=["é", "é"])
    result = run_process("auc", path, "--by", "g", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"g=\\xe9" in result.stdout
    assert b"\\u" not in result.stdout


@pytest.mark.parametrize(("p", "shown"), [(3e-16, "3.0e-16"), (1e-17, "<1e-16"), (0.03, "0.0300")])
def test_a_p_value_never_prints_as_zero(p, shown):
    assert number(p, "p") == shown


def test_a_long_curve_is_written_whole_and_to_the_last_digit(tmp_path):
    labels, scores = draw(5000)
    path = write_csv(tmp_path / "long.csv", label=labels, score=scores**40)
    tables = run_json("auc", path, "--curve")["results"][0]["tables"]
    assert [row["threshold"] for row in tables["roc"]] == ["inf", *sorted(scores**40)[::-1]]
    assert tables["roc"][-1] == {"threshold": min(scores**40), "fpr": 1.0, "tpr": 1.0}


def test_json_is_ascii_and_keeps_any_name():
    labels, scores = draw(40)
    # The last is how Python holds a file name that is not UTF-8.
    names = ["é模", "…", '"},{\n', "\udcff"]
    compared = calibcli.compare(labels, dict.fromkeys(names, scores))
    text = b"".join(json_format.render(compared._run)).decode("ascii")
    assert [result["model"] for result in parse(text)["results"]] == names
    assert parse(text) == compared.to_dict()


def test_a_long_curve_is_encoded_in_small_pieces():
    evaluated = calibcli.evaluate(*draw(20_000), curve=True)
    sizes = list(map(len, json_format.render(evaluated._run)))
    assert max(sizes) < sum(sizes) / 10


@pytest.mark.parametrize("where", ["metric", "array", "list"])
def test_nan_is_never_written_as_null(where):
    evaluated = calibcli.evaluate(*draw(40))._run
    (result,) = evaluated.results
    if where == "metric":
        result.metrics["auc"] = math.nan
    else:
        cells = [0.5, math.nan]
        result.measurement.tables["roc"] = {"x": np.array(cells) if where == "array" else cells}
    with pytest.raises(ValueError, match="holds NaN"):
        list(json_format.render(evaluated))
