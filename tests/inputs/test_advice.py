"""What a refusal suggests must work when it is followed, on the command line and in Python."""

import os
import shlex

import numpy as np
import pytest

import calibcli
from tests.helpers import CLEAN, CLEAN_AUC, draw, run, run_process, suggested, write_csv
from tests.inputs import test_field_cases as field
from tests.inputs.following import follow
from tests.inputs.reading import saved
from tests.inputs.test_input_cases import BOOK, arguments, reported

Y, P = draw(60)


def attempts_at(case):
    """With no flags, under a gate, and with each of the needed flags left out in turn."""
    yield arguments(case, {})
    yield [*arguments(case, {}), "--require", "n > 0"]
    for one in case["runs"]:
        for left_out in one["needs"].keys() - {"score_column", "pool_files"}:
            yield arguments(case, {k: v for k, v in one["needs"].items() if k != left_out})


def test_every_command_suggested_for_an_input_case_gives_its_value():
    followed = set()
    for case in BOOK["cases"]:
        right = [one["values"] for one in case["runs"] if one["outcome"] != "refuse"]
        if case["name"] == "predicted-class-confidence":
            # Its stated values are those of the misreading that --predicted avoids.
            right = [{"auc": CLEAN_AUC}]
        for args in attempts_at(case):
            commands = suggested(run(*args, "--json"))
            if not right:
                # No value is stated, so a command must be refused too, or own up to lost rows.
                for result in (run(*command) for command in commands):
                    assert result.exit_code == 3 or "Left out" in result.stderr, case["name"]
            elif commands:
                # A second attempt is for a file that has a second, unrelated fault.
                likeliest, *_ = (follow(*command)[1] for command in commands)
                found = reported({"results": likeliest})
                assert any(
                    {name: found[name] for name in values}
                    == pytest.approx(values, abs=BOOK["tolerance"])
                    for values in right
                ), commands[0]
                followed.add(case["name"])
    assert len(followed) >= 6


# The other cases are run with flags that nothing in the file could suggest.
FIELD_CASES = {
    "usual-names": "report usual-names.csv --require 'auc > 0'",
    "two-logits": "report two-logits.jsonl",
    "nested": "report nested.jsonl",
    "spark-vector": "report spark-vector.jsonl --score probability",
    "question-mark": "report question-mark.tsv",
    "space-aligned": "report space-aligned.profile",
    "no-header": "report no-header.csv --labels-file no-header.labels.csv",
    "no-ids": "compare no-ids.csv no-ids.other.csv",
    "bare-scores": "report bare-scores.txt --labels-file bare-labels.txt",
    "drawn-games": "report drawn-games.csv",
    "classes": "report classes.csv --score p_oak",
    "multi-label": "report multi-label.csv",
}
PICKED = {
    "nested": ["--score probs.spam"],
    "space-aligned": ["--positive 2"],
    "no-ids": ["--by-position"],
    "drawn-games": ["--missing 0.5 --drop-missing"],
    "multi-label": ["--label y_a", "--score p_a", "--label y_b", "--score p_b"],
}


@pytest.mark.parametrize("name", FIELD_CASES)
def test_the_command_suggested_for_a_field_case_gives_its_value(name, monkeypatch):
    monkeypatch.chdir(field.FOLDER)
    attempts, results = follow(*shlex.split(FIELD_CASES[name]), picking=PICKED.get(name, ()))
    assert attempts > 1
    field.assert_results(results, next(case for case in field.CASES if case["name"] == name))


def test_a_misspelt_name_is_replaced_where_it_stood(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=Y, forest=100 * P, boosted=P)
    scales = ["--scale", "percent", "--scale", "probability"]
    result = run("auc", "--score=forrest", "--score", "boosted", *scales, "--", path)
    assert suggested(result) == [
        ["auc", "--score", "forest", "--score", "boosted", *scales, "--", str(path)]
    ]


def test_no_command_is_suggested_that_would_drop_a_configured_model(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=Y, forest=P, boosted=P)
    config = saved(tmp_path, '[auc]\nscore = ["forrest", "boosted"]\n', "c.toml")
    result = run("auc", path, "--config", config)
    assert ("--score forest" in result.stderr, suggested(result)) == (True, [])


def test_no_command_is_suggested_that_would_break_another_file(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=Y, logit=P - 1)
    assert len(suggested(run("auc", path))) == 1
    assert suggested(run("auc", path, CLEAN)) == []


def test_advice_names_only_options_that_the_command_has(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=[*Y, 2], score=[*P, 0.5])
    other = write_csv(tmp_path / "b.csv", label=Y, score=P)
    assert "--unpaired" in run("compare", other, other).stderr
    assert "--unpaired" not in run("auc", other, "--labels-file", path).stderr


def test_advice_does_not_repeat_what_was_given(tmp_path):
    path = write_csv(tmp_path / "a.csv", label=[*Y, -9], score=[*P, 0.5])
    assert "add --missing -9." in run("auc", path, "--drop-missing").stderr


def test_a_long_list_of_columns_shows_the_likely_ones(tmp_path):
    features = {f"x{i}": P + i + 1 for i in range(100)}
    message = run("auc", write_csv(tmp_path / "a.csv", **features, bad=Y, risk=P)).stderr
    assert "--label bad" in message
    assert "--score risk" in message
    assert message.count("numbers from") < 12


def test_a_file_in_the_place_of_the_command():
    result = run(CLEAN, "--by", "id")
    assert (result.exit_code, suggested(result)) == (2, [["report", str(CLEAN), "--by", "id"]])
    assert "No such command" in run("reprot", CLEAN).stderr


@pytest.mark.parametrize(
    ("labels", "scores", "options", "advice"),
    [
        (["a", "b c"], [0.1, 0.2], {}, "add positive='b c'."),
        ([0, 1], [0.1, None], {}, "add drop_missing=True."),
        ([0, 1, -9], [0.1, 0.2, 0.3], {}, "add missing='-9', drop_missing=True."),
        ([0, 1, 2], [0.1, 0.2, 0.3], {}, "classes=model.classes_"),
        ([0, 1], [[-2, 3], [4, 1]], {"classes": True}, "add scale='softmax'."),
        ([0, 1], [0.1, 0.2], {"horizon": 5}, "`horizon` needs `follow_up`"),
        ([0, 1], [0.1, 0.2], {"hl_groups": 0}, "`hl_groups` must be"),
        ([0, 1], [0.1, 0.2], {"require": "auc"}, "require='auc >= 0.8'"),
    ],
)
def test_python_errors_name_keywords(labels, scores, options, advice):
    with pytest.raises((calibcli.InputError, calibcli.UsageError)) as caught:
        calibcli.evaluate(labels, scores, **options)
    assert advice in str(caught.value)
    assert "--" not in str(caught.value)


def test_python_errors_quote_the_data_as_they_are():
    with pytest.raises(calibcli.InputError, match='found "--high"'):
        calibcli.evaluate([0, 1], [0.1, "--high"])


@pytest.mark.parametrize("missing", ["-9", -9, [-9, "?"], np.array([-9])])
def test_missing_in_python(missing):
    result = calibcli.evaluate([0, 1, -9], [0.1, 0.2, 0.3], missing=missing, drop_missing=True)
    assert (result.n, result.n_dropped) == (2, 1)


def test_a_clean_file_loads_no_advice():
    result = run_process("auc", CLEAN, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"calibcli.inputs.reader" in result.stderr
    assert b"calibcli.inputs.advice" not in result.stderr
