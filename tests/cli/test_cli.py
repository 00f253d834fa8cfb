"""The process: exit codes, start-up, batches and the terminal."""

import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import calibcli
from calibcli.cli.main import cli
from calibcli.metrics.catalog import CATALOG
from tests.helpers import CLEAN, COMMAND, SAMPLES, draw, on_terminal, run, run_process, write_csv


def test_version():
    assert run_process("--version").stdout.decode().split() == ["calibcli", calibcli.__version__]


@pytest.mark.parametrize("command", cli.commands)
def test_help_has_an_example(command):
    assert f"  calibcli {command}" in run(command, "--help").stdout


def test_metrics_lists_every_name():
    listed = set(run("metrics").stdout.replace(",", " ").replace(".", " ").split())
    assert {name for metric in CATALOG.values() for name in metric.names} <= listed


@pytest.mark.parametrize(
    "args",
    [
        ["auc", "--nope"],
        ["auc", "--alpha", "nan"],
        ["auc", "--max-fpr", "0"],
        ["auc", "--bootstrap", "1000000"],
        ["auc", "--encoding", "klingon"],
        ["auc", "--delimiter", "ab"],
        ["auc", "--json", "--get", "auc"],
        ["auc", "-o", "out.txt"],
        ["auc", "--require-overall"],
        ["auc", "-", "-"],
        ["reliability", "--bins", "0"],
        ["confusion", "--threshold", "best"],
        ["compare"],
    ],
    ids=" ".join,
)
def test_wrong_usage_is_exit_2(args):
    assert run(args[0], CLEAN, *args[1:]).exit_code == 2


def test_bad_input_is_one_line_and_exit_3():
    result = run_process("auc", "absent.csv")
    assert (result.returncode, result.stdout) == (3, b"")
    assert result.stderr == b"error: absent.csv: no such file. Check the path.\n"


@pytest.mark.parametrize("command", ["report", "compare", "monitor", "plan", "recalibrate"])
def test_short_help_fits_a_screen_and_points_to_the_rest(command):
    short, full = (run(command, flag).stdout for flag in ("-h", "--help"))
    assert len(short.splitlines()) <= 40
    assert f"{command} --help" in short
    assert "--label" in short
    assert "--encoding" in full
    assert "--encoding" not in short


def test_a_bug_is_exit_4(monkeypatch):
    monkeypatch.setattr("calibcli.run.runner.evaluate", lambda *_: 1 / 0)
    assert CliRunner().invoke(cli, ["auc", str(CLEAN)]).exit_code == 4


@pytest.mark.parametrize("args", [["auc", CLEAN], ["simulate", "random"], ["--help"]])
def test_a_closed_pipe_is_exit_141(args):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, *args], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_exit_3():
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "auc", CLEAN], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 3


def test_ctrl_c_is_exit_130():
    with subprocess.Popen(
        [*COMMAND, "auc", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test runner in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the write returns only once the reading has begun.
        process.stdin.write(b"label,score\n" + b"1,0.5\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["--help"], {"numpy", "pyarrow", "rich"}),
        (["auc", CLEAN], {"pandas", "scipy", "matplotlib", "jinja2", "pyarrow.compute"}),
        (["report", CLEAN, "--get", "auc"], {"pandas", "scipy", "rich"}),
        (["compare", CLEAN, CLEAN], {"pandas", "scipy", "matplotlib"}),
        (["report", CLEAN], {"pandas", "scipy", "matplotlib"}),
        (["recalibrate", CLEAN], {"pandas"}),
    ],
)
def test_only_what_is_needed_is_imported(args, unwanted):
    traced = [sys.executable, "-X", "importtime", *COMMAND[1:], *args]
    log = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & unwanted


def test_200_files_some_broken_give_one_table(tmp_path):
    paths, events = [tmp_path / f"m{199 - i}.csv" for i in range(200)], {}
    for number, path in enumerate(paths):
        labels, scores = draw(1000, seed=number)
        write_csv(path, id=range(1000), label=labels, score=scores)
        events[path.stem] = str(labels.sum())
    for path in paths[7::50]:
        path.write_text(path.read_text() + "1000,1")
        events[path.stem] = ""
    result = run_process("report", *paths, "--format", "csv", text=True)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert result.returncode == 3
    assert [(row["model"], row["positives"]) for row in rows] == list(events.items())
    assert all(("line 1002" in row["error"]) == (not row["auc"]) for row in rows)
    table = run("report", *paths[:10]).stdout.partition("\nModel ")[2].splitlines()
    assert [line.split()[0] for line in table[2:12]] == [path.stem for path in paths[:10]]


def test_drawings_appear_on_a_terminal_for_one_model():
    assert "False positive rate" in on_terminal("auc", CLEAN)
    assert "False positive rate" not in on_terminal("auc", CLEAN, SAMPLES / "svm.csv")
    assert "False positive rate" not in run("auc", CLEAN).stdout


def test_the_drawn_diagram_keeps_points_at_one(tmp_path):
    path = write_csv(tmp_path / "sure.csv", label=[0, 1, 1], score=[0, 1, 1])
    assert on_terminal("reliability", path).count("●") == 2


def test_shell_completion():
    request = {"_CALIBCLI_COMPLETE": "bash_complete", "COMP_WORDS": "calibcli auc --uns"}
    result = run_process(env=os.environ | request | {"COMP_CWORD": "2"})
    assert result.stdout.strip() == b"plain,--unsure"


@pytest.mark.parametrize("command", [["report"], ["compare", SAMPLES / "svm.csv"]])
def test_a_summary_shows_the_same_values_when_it_computes_no_others(command, tmp_path):
    args = [*command, SAMPLES / "subgroups.csv", "--by", "texture", "--max-fpr", "0.2"]
    spare, full = run(*args).stdout, run(*args, "-o", tmp_path / "all.json").stdout
    assert "HL-H" not in spare + full
    assert spare.partition("Note:")[0] == full.partition("Note:")[0]
