import csv
import json
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from jsonschema_rs import Draft202012Validator

from calibcli.base.doubts import DOUBTS, REMARKS
from calibcli.cli.main import cli

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
REFERENCE = ROOT / "tests/data/reference"
CASES = ROOT / "tests/data/input-cases"
DESIGNS = ROOT / "tests/data/designs"
CLEAN = CASES / "clean.csv"
CLEAN_AUC = 0.697916666667
COMMAND = [sys.executable, "-m", "calibcli"]
SCHEMA = Draft202012Validator(json.loads(files("calibcli").joinpath("schema.json").read_text()))


def run(*args, stdin=None):
    result = CliRunner().invoke(cli, list(map(str, args)), input=stdin, env={"COLUMNS": "80"})
    assert result.exit_code != 4, result.stderr
    # Whatever any test is advised to run must get past the refusal.
    for command in suggested(result):
        after = CliRunner().invoke(cli, command, input=stdin)
        assert after.exit_code in (0, 1, 3), after.stderr
        assert not set(_faults(result)) & set(_faults(after)), after.stderr
    return result


def suggested(result):
    """The arguments of each command in the message."""
    lines = [line for line in result.stderr.splitlines() if line.startswith("  calibcli ")]
    return [shlex.split(line)[1:] for line in lines]


def _faults(result):
    return re.findall(r"(?m)^error: (.*?)(?:\. |\.$)", result.stderr)


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def run_process(*args, **options):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, timeout=120, **options)


def _no_constants(name):
    raise AssertionError(f"{name} is not JSON")


def parse(text):
    """All JSON that the tests see is held to the shipped schema, and to the declared notes."""
    document = json.loads(text, parse_constant=_no_constants)
    SCHEMA.validate(document)
    codes = {note["code"] for result in document["results"] for note in result["notes"]}
    assert codes <= {*DOUBTS, *REMARKS}
    return document


def run_json(*args, code=0, stdin=None):
    result = run(*args, "--json", stdin=stdin)
    assert result.exit_code == code, result.stderr
    return parse(result.stdout)


def metrics(*args, index=0, stdin=None):
    return run_json(*args, stdin=stdin)["results"][index]["metrics"]


def note_codes(*args, index=0):
    return [note["code"] for note in run_json(*args)["results"][index]["notes"]]


def refusal(*args, stdin=None):
    (error,) = run_json(*args, code=3, stdin=stdin)["errors"]
    return error


def words(text):
    return " ".join(text.split())


def write_csv(path, **columns):
    columns = {name: np.asarray(values).tolist() for name, values in columns.items()}
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def draw(n, seed=0):
    """Labels, and the calibrated scores that they were drawn from."""
    rng = np.random.default_rng(seed)
    scores = rng.random(n)
    return (rng.random(n) < scores).astype(int), scores


def on_terminal(*args):
    """What a terminal of 80 columns shows, without the colours."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "PYTHONUTF8": "1"}
    with subprocess.Popen(
        [*COMMAND, *map(str, args)], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    # A slow machine first shows a progress bar, which hides the cursor and is then wiped.
    kept = re.sub(r"(?s)\x1b\[\?25l.*\x1b\[\?25h(\r|\x1b\[\d*[AK])*", "", shown.decode())
    return re.sub(r"\x1b\[[0-9;]*m|\r", "", kept)
