"""Calls whose answers are pinned. They run in tests/data, against whichever calibcli is imported.

To pin a release, list its calls in a module like `second.py`, and name that in `RELEASES`. Then run
this with that release installed, and keep what it prints:

    python -m tests.released.calls COMMIT > tests/data/released/COMMIT.json
"""

import contextlib
import json
import shlex
import sys
from pathlib import Path

from click.testing import CliRunner

from calibcli.cli.main import cli
from tests.released import first, second, third

DATA = Path(__file__).parent.parent / "data"
RELEASES = {"478d933": first, "34a097c": second, "3642539": third}


def command_line(line):
    with contextlib.chdir(DATA):
        result = CliRunner().invoke(cli, shlex.split(line))
    stdout = json.loads(result.stdout) if line.endswith("--json") else result.stdout
    return {"exit": result.exit_code, "stdout": stdout}


def python_calls(release):
    with contextlib.chdir(DATA):
        return RELEASES[release].python_calls()


if __name__ == "__main__":
    (release,) = sys.argv[1:]
    answers = {line: command_line(line) for line in RELEASES[release].COMMAND_LINES}
    answers["python"] = python_calls(release)
    lines = (f"{json.dumps(call)}: {json.dumps(answer)}" for call, answer in answers.items())
    print("{\n" + ",\n".join(lines) + "\n}")
