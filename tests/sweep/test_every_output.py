"""Commands, options, designs and outputs together. Set CALIBCLI_SWEEP for more seeds."""

import csv
import os
import re
from xml.etree import ElementTree

import pytest

from tests.helpers import parse, run
from tests.sweep.draws import draw

SEEDS = range(int(os.environ.get("CALIBCLI_SWEEP", 91)))
# Drawing is slow, so only some seeds have figures.
FIGURES = {0: "out.html", 3: "out.svg", 6: "out.html", 9: "out.png", 12: "out.pdf"}
NOT_FOR_PEOPLE = re.compile(r"\b(nan|None)\b|\{\w+\}")


def with_meta(drawn, seed):
    pools = drawn.command in ("report", "auc", "reliability", "compare")
    return ["--meta"] if pools and "by" in drawn.options and seed % 2 else []


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_crashes_and_the_outputs_agree(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = draw(seed)
    drawn.rows.to_csv("rows.csv", index=False)
    args = [drawn.command, "rows.csv", *drawn.flags(), *with_meta(drawn, seed)]
    files = [word for end in ("json", "csv", "md", "xml") for word in ("-o", f"out.{end}")]
    if figure := FIGURES.get(seed % 15):
        files += ["-o" if figure.endswith("html") else "--plot", figure]
    full, brief = run(*args, *files), run(*args)
    document = parse((tmp_path / "out.json").read_text())
    code = {"ok": 0, "pass": 0, "fail": 1, "error": 3}[document["status"]]
    assert full.exit_code == brief.exit_code == run(*args, "--get", "n").exit_code == code
    # The table alone computes less, and must still open with the same conclusions.
    assert full.stdout.partition("\n\n")[0] == brief.stdout.partition("\n\n")[0]
    assert not NOT_FOR_PEOPLE.search(full.stdout + (tmp_path / "out.md").read_text())
    lines = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [int(line["n"]) for line in lines if not line["error"]] == [
        result["metrics"]["n"] for result in document["results"]
    ]
    assert bool(ElementTree.parse("out.xml").findall(".//failure")) == any(
        check["outcome"] == "fail" for check in document["checks"]
    )
    assert figure is None or (tmp_path / figure).stat().st_size > 500
    for result in document["results"]:
        for name, low in result["metrics"].items():
            if name.endswith("_ci_low") and low is not None:
                assert float(low) <= float(result["metrics"][name.replace("_low", "_high")]), name


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 7 == 0])
def test_every_stored_result_serves_as_a_baseline(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = draw(seed)
    drawn.rows.to_csv("rows.csv", index=False)
    if "classes" in drawn.options:
        del drawn.options["classes"], drawn.options["label"]
    for name in (
        "score",
        "require",
        "against",
        "correct",
        *(["follow-up", "horizon"] if seed % 2 else []),
    ):
        drawn.options.pop(name, None)
    if isinstance(drawn.options.get("horizon"), list):
        drawn.options["horizon"] = 3
    stored = run("report", "rows.csv", *drawn.flags(), "-o", "last.json")
    compared = run("compare", "last.json", "rows.csv", *drawn.flags(), "--get", "brier_diff")
    assert compared.exit_code == stored.exit_code, compared.stderr
    assert {*compared.stdout.split()} <= {"0.0", "null"}


@pytest.mark.parametrize("seed", SEEDS[::5])
def test_recalibration_keeps_the_rows_or_refuses(seed, tmp_path):
    drawn = draw(seed)
    drawn.rows.to_csv(path := tmp_path / "rows.csv", index=False)
    kept = {k: v for k, v in drawn.options.items() if k in ("weight", "cluster", "drop-missing")}
    method = ("platt", "isotonic", "binning", "intercept")[seed % 4]
    result = run("recalibrate", path, "--method", method, *drawn._replace(options=kept).flags())
    assert result.exit_code in (0, 3)
    if result.exit_code == 0:
        scores = [float(row["score"]) for row in csv.DictReader(result.stdout.splitlines())]
        assert len(scores) == drawn.rows["score"].notna().sum()
        assert 0 <= min(scores) <= max(scores) <= 1
