"""The architecture page holds: its example metric works as it stands, and names are unambiguous."""

import csv
import json
import os
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from calibcli.cli.main import cli
from tests.docs.test_docs import blocks
from tests.helpers import ROOT, draw, run, run_process, write_csv


def test_the_example_metric_works_everywhere(tmp_path):
    labels, scores = draw(200)
    rows = write_csv(tmp_path / "p.csv", label=labels, score=scores, p_0=1 - scores, p_1=scores)
    run("report", rows, "-o", tmp_path / "before.json")
    package = shutil.copytree(ROOT / "calibcli", tmp_path / "calibcli")
    (package / "metrics/power.py").write_text(blocks("architecture", "python")[0])

    def extended(*args):
        done = run_process(*args, cwd=tmp_path, env=os.environ | {"COLUMNS": "100"})
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    expected = np.mean(np.abs(labels - scores) ** 3)
    assert re.search(rf"Power error +{expected:.4f}", extended("report", rows, "--power", 3))
    compared = json.loads(extended("compare", "before.json", rows, "--power", 3, "--json"))
    metrics = compared["results"][1]["metrics"]
    assert metrics["power_error"] == pytest.approx(expected)
    assert (metrics["power_error_diff"], metrics["auc_diff"]) == (None, 0)
    table = extended("report", rows, "--classes", "p_*", "--format", "csv")
    header = next(csv.reader(table.splitlines()))
    assert header.index("class") < header.index("power_error")


def test_the_example_command_needs_its_folder_and_one_list(tmp_path):
    rows = write_csv(tmp_path / "p.csv", label=[0, 1, 1, 0], score=[0, 1, 0.7, 0.2])
    commands = shutil.copytree(ROOT / "calibcli", tmp_path / "calibcli") / "commands"
    (commands / "certainty").mkdir()
    for name, code in zip(
        ("metrics", "command"), blocks("architecture", "python")[1:], strict=True
    ):
        (commands / f"certainty/{name}.py").write_text(code)
    listed = (commands / "__init__.py").read_text().replace("Report(),", "Report(), Certainty(),")
    imported = "from calibcli.commands.certainty.command import Certainty\n"
    (commands / "__init__.py").write_text(imported + listed)
    gate = ("--require", "certain < 2", "-o", "page.html", "-o", "result.json")
    done = run_process("certainty", rows, *gate, cwd=tmp_path, text=True)
    assert done.returncode == 1, done.stderr
    assert re.search(r"p +2", done.stdout)
    assert "exactly 0 or 1." in (tmp_path / "page.html").read_text(encoding="utf-8")
    stored = json.loads((tmp_path / "result.json").read_text())
    assert stored["results"][0]["metrics"]["certain"] == 2
    for refused in (("--by", "label"), ("--margin", 0.5)):
        assert run_process("certainty", rows, *refused, cwd=tmp_path).returncode == 2


def test_a_message_names_only_options_that_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("calibcli/**/*.py"))
    flags = {one.name for command in cli.commands.values() for one in command.params}
    assert set(re.findall(r"\barg\.(\w+)", source)) - flags == set()


def test_no_two_classes_share_a_name():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("calibcli/**/*.py"))
    names = Counter(re.findall(r"(?m)^class _?(\w+)", source))
    # The Python interface's own Check is the flat form of the run's.
    assert [name for name, times in names.items() if times > 1] == ["Check"]
