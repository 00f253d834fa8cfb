"""The manual's examples run as printed, and it leaves nothing out."""

import doctest
import io
import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path
from typing import get_args

import click
import numpy as np
import pandas as pd
import pytest
import yaml

from calibcli.cli.main import cli
from calibcli.metrics.catalog import CATALOG
from calibcli.options.settings import Method
from tests.helpers import CASES, CLEAN, ROOT, SAMPLES, draw, run, words, write_csv

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
FOR_ONE_SCORE = [method for method in get_args(Method) if method != "temperature"]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", TEXTS[page], re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "sample_data").symlink_to(SAMPLES)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "80",
        "PYTHONUTF8": "1",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    return lambda line: subprocess.run(
        line, shell=True, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_console_examples_print_what_is_shown(page, shell):
    for example in "".join(blocks(page, "console")).split("$ ")[1:]:
        line, _, shown = example.partition("\n")
        result = shell(line)
        assert result.returncode == int("FAILED" in shown), result.stderr
        assert doctest.OutputChecker().check_output(shown, result.stdout, LOOSELY), result.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile(str(PAGES[page]), module_relative=False)
    assert tried
    assert not failed


@pytest.mark.parametrize(("candidate", "code"), [("svm", 0), ("reversed", 1)])
def test_the_ci_snippets_gate(candidate, code, shell, tmp_path):
    github, gitlab = map(yaml.safe_load, blocks("gating", "yaml"))
    prod = pd.read_csv(SAMPLES / "subgroups.csv").rename(columns={"texture": "segment"})
    prod.to_csv(tmp_path / "prod.csv")
    candidates = {
        "svm": pd.read_csv(SAMPLES / "svm.csv"),
        "reversed": prod.assign(score=1 - prod["score"]),
    }
    candidates[candidate].to_csv(tmp_path / "candidate.csv")
    (tmp_path / "gate.toml").write_text(blocks("gating", "toml")[0])
    for line in (
        github["jobs"]["model-gate"]["steps"][-1]["run"],
        gitlab["model-gate"]["script"][-1],
    ):
        assert shell(line).returncode == code
    verdict = "FAILED" if code else "PASSED"
    assert verdict in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert verdict in (tmp_path / "gate.html").read_text(encoding="utf-8")
    assert ("<failure" in (tmp_path / "gate.xml").read_text(encoding="utf-8")) == bool(code)


@pytest.mark.parametrize("method", FOR_ONE_SCORE)
@pytest.mark.parametrize(
    ("train", "scale", "ends"),
    [
        (CLEAN, "probability", (0, 1)),
        (CASES / "percent-bare.csv", "percent", (0, 100)),
        (CASES / "logits.csv", "logit", (-60, 60)),
    ],
)
def test_the_formula_of_a_map_gives_the_scores_of_the_command(method, train, scale, ends, tmp_path):
    path, names = tmp_path / "map.json", {}
    run("recalibrate", train, "--method", method, "--scale", scale, "--bins", 4, "--save", path)
    saved = json.loads(path.read_text())
    on_edges = saved.get("knots", []) if scale == "probability" else []
    scores = np.append(np.linspace(*ends, 198), on_edges)
    written = run("recalibrate", "-", "--map", path, stdin="\n".join(map(str, ["score", *scores])))
    exec(blocks("recalibration", "python")[0], names)
    with np.errstate(divide="ignore"):
        ours = names["apply_map"](saved, scores)
    assert ours == pytest.approx(pd.read_csv(io.StringIO(written.stdout))["score"], rel=1e-12)


def test_the_formula_of_a_temperature_map(tmp_path):
    digits, path, names = SAMPLES / "digits.csv", tmp_path / "map.json", {}
    written = run("recalibrate", digits, "--classes", "p_*", "--fit", digits, "--save", path).stdout
    exec(blocks("recalibration", "python")[0], names)
    old, new = (
        pd.read_csv(one).filter(like="p_").to_numpy() for one in (digits, io.StringIO(written))
    )
    assert names["apply_map"](json.loads(path.read_text()), old) == pytest.approx(new)


def test_the_nightly_job_keeps_a_history_with_its_missing_file(shell, tmp_path, monkeypatch):
    (tmp_path / "scores").mkdir()
    for name, sample in (("churn", "logistic"), ("fraud", "svm"), ("upsell", "naive_bayes")):
        shutil.copy(SAMPLES / f"{sample}.csv", tmp_path / f"scores/{name}.csv")
    (job,), names = blocks("batches", "sh"), {}
    assert shell(f"NIGHT=2024-05-01\n{job}").returncode == 0
    (tmp_path / "scores/fraud.csv").unlink()
    assert shell(f"NIGHT=2024-05-02\n{job}").returncode == 3
    monkeypatch.chdir(tmp_path)
    exec(blocks("batches", "python")[0], names)
    assert names["auc"].isna().to_numpy().tolist() == [[False] * 3, [False, True, False]]
    written = (tmp_path / "history/2024-05-02.csv").read_text()
    assert doctest.OutputChecker().check_output(blocks("batches", "text")[0], written, LOOSELY)


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", TEXTS["architecture"])
    folders = [ROOT, ROOT / "calibcli", *(ROOT / "calibcli").glob("*/")]
    assert [name for name in named if not any((f / name).exists() for f in folders)] == []


def test_every_command_option_and_metric_is_documented():
    manual = "".join(TEXTS.values())
    assert [name for name in cli.commands if f"| `{name}` |" not in TEXTS["commands"]] == []
    assert [name for name in CATALOG if f"`{name}`" not in TEXTS["metrics"]] == []
    options = [p for c in cli.commands.values() for p in c.params if isinstance(p, click.Option)]
    flags = {flag for option in options for flag in option.opts}
    assert [flag for flag in flags if not re.search(rf"`{flag}[ `]", manual)] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("method", FOR_ONE_SCORE)
@pytest.mark.parametrize("scale", ["log", "softmax"])
def test_the_formula_serves_logarithms_and_sets_of_logits(method, scale, tmp_path):
    labels, risks = draw(300)
    event, other = np.log(risks), np.log1p(-risks)
    rows = write_csv(tmp_path / "p.csv", label=labels, logit_0=other, logit_1=event)
    path, names = tmp_path / "map.json", {}
    options = ["--score", "logit_1", "--scale", scale, "--method", method]
    written = run("recalibrate", rows, "--fit", rows, "--save", path, *options).stdout
    exec(blocks("recalibration", "python")[0], names)
    assert written.count(",", 0, written.index("\n")) == (3 if scale == "softmax" else 2)
    given = event if scale == "log" else event - other
    ours = names["apply_map"](json.loads(path.read_text()), given)
    assert ours == pytest.approx(pd.read_csv(io.StringIO(written)).iloc[:, -1], rel=1e-9)


@pytest.mark.parametrize(("last_day", "said"), [(-1, ""), (-9, "the log has stopped")])
def test_the_cron_line_speaks_only_if_something_is_wrong(last_day, said, shell, tmp_path):
    """The one test by the real clock: its log is dated from today, whichever day that is."""
    labels, scores = draw(60 * 90)
    days = np.datetime64(date.today()) + last_day - np.arange(len(labels)) // 90
    (tmp_path / "log").mkdir()
    write_csv(
        tmp_path / "log/a.csv",
        label=labels,
        score=scores,
        ts=days.astype(str),
        site=["a"] * len(days),
    )
    line = blocks("monitoring", "cron")[0].split(maxsplit=5)[5]
    result = shell(line.replace("2024-03-31", str(days[-1] + 39)))
    assert (said in words(result.stdout), bool(result.stdout + result.stderr)) == (True, bool(said))
