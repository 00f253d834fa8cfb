"""Inputs that were once misread or refused. data/field-cases/README.md explains the keys."""

import csv
import io
import json
import re
import shlex
import shutil

import pytest

from tests.helpers import ROOT, parse, run

FOLDER = ROOT / "tests/data/field-cases"
CASES = json.loads((FOLDER / "cases.json").read_text())
STUDIES = ROOT / "tests/data/studies"
STUDY_CASES = json.loads((STUDIES / "cases.json").read_text())
DESCRIPTIONS = {"name", "why", "kind"}
ON_RESULTS = {"values", "each", "classes", "groups", "in_groups", "finds", "never_finds"}
ON_STDOUT = {"shows", "never_shows"}
ON_STDERR = {"says", "says_pattern", "never_says", "refusal_says"}
OTHER_KEYS = {"first", "run", "then", "exit", "tolerance", "scores"}


def call(line, case, stdin=None):
    args = shlex.split(line)
    as_text = args[0] == "recalibrate" or case.keys() & ON_STDOUT
    return run(*args, *([] if as_text else ["--json"]), stdin=stdin)


def assert_text(text, wanted, unwanted):
    text = " ".join(text.split())
    assert [one for one in wanted if one not in text] == [], text
    assert [one for one in unwanted if one in text] == [], text


def assert_metrics(result, expected, case):
    found = {name: result["metrics"][name] for name in expected}
    # Planned sizes are in the thousands, and partly simulated.
    kind = "rel" if case["run"].startswith("plan") else "abs"
    assert found == pytest.approx(expected, **{kind: case.get("tolerance", 1e-6)})


def assert_results(results, case):
    overall = [result for result in results if result["by"] is None]
    if "values" in case:
        assert_metrics(overall[-1], case["values"], case)
    if "each" in case:
        for result, expected in zip(overall, case["each"], strict=True):
            assert_metrics(result, expected, case)
    if "classes" in case:
        by_class = {result["class"]: result for result in overall}
        assert by_class.keys() | {"(top)"} == {*case["classes"], "(top)"}
        for name, expected in case["classes"].items():
            assert_metrics(by_class[name], expected, case)
    if "groups" in case:
        assert [result["group"] for result in results if result["by"]] == case["groups"]
    for group, expected in case.get("in_groups", {}).items():
        assert_metrics([one for one in results if one["group"] == group][-1], expected, case)
    found = {finding["code"] for result in results for finding in result["findings"]}
    assert found >= {*case.get("finds", [])}
    assert not found & {*case.get("never_finds", [])}


@pytest.mark.parametrize("case", CASES + STUDY_CASES, ids=lambda case: case["name"])
def test_outcome(case, monkeypatch, tmp_path):
    assert case.keys() <= DESCRIPTIONS | ON_RESULTS | ON_STDOUT | ON_STDERR | OTHER_KEYS
    monkeypatch.chdir(shutil.copytree(FOLDER if case in CASES else STUDIES, tmp_path / "cases"))
    codes = case["exit"] if isinstance(case["exit"], list) else [case["exit"]]
    if "first" in case:
        assert run(*shlex.split(case["first"])).exit_code == 0
    first = last = call(case["run"], case)
    assert first.exit_code in codes, first.stderr
    said = first.stderr
    if "then" in case:
        last = call(case["then"], case, stdin=first.stdout_bytes)
        assert last.exit_code in codes, last.stderr
        said += last.stderr
    if last.exit_code == 3:
        assert re.search(case.get("refusal_says", ""), said), said
    elif case.keys() & ON_RESULTS:
        assert_results(parse(last.stdout)["results"], case)
    if "scores" in case:
        written = [float(row["score"]) for row in csv.DictReader(io.StringIO(first.stdout))]
        assert written == pytest.approx(case["scores"], rel=1e-3)
    assert_text(last.stdout, case.get("shows", []), case.get("never_shows", []))
    assert_text(said, case.get("says", []), case.get("never_says", []))
    assert re.search(case.get("says_pattern", ""), " ".join(said.split())), said
