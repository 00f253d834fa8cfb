"""What people see first, and what is left out."""

import numpy as np
import pytest

from tests.helpers import REFERENCE, SAMPLES, draw, run, run_process, words, write_csv

PAIR = [SAMPLES / "logistic.csv", SAMPLES / "svm.csv"]


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_the_verdict_and_failed_checks_come_before_the_numbers(form):
    rules = ["--require", "brier_diff < 0", "--require", "auc > 0.5"]
    shown = run("compare", *PAIR, *rules, "--format", form).stdout
    marks = [
        "FAILED",
        "FAIL svm",
        "is better than",
        "svm minus logistic",
        "too timid",
        "PASS",
        "Note",
    ]
    if form == "markdown":
        above = ["FAILED", "| FAIL |", "| pass |", "<details>"]
        marks = [*above, "is better than", "| Difference | p |", "too timid", "Note", "</details>"]
    places = [shown.index(mark) for mark in marks]
    assert places == sorted(places)


def test_notes_on_what_is_not_shown_are_left_out(tmp_path):
    args = ["report", SAMPLES / "logistic.csv", "-o", tmp_path / "all.json"]
    shown = run(*args).stdout
    assert "HL-H" in (tmp_path / "all.json").read_text()
    assert "HL-H" not in shown
    assert "not shown" not in shown
    assert "HL-H expects under 5" in run("hl", args[1]).stdout


def test_rates_are_shown_only_at_a_threshold_that_was_asked_for(tmp_path):
    scores = np.random.default_rng(0).beta(0.3, 30, 5000)
    labels = np.random.default_rng(1).random(5000) < scores
    path = write_csv(tmp_path / "rare.csv", label=labels, score=scores)
    assert "Sensitivity" not in run("report", path).stdout
    assert "threshold" not in run("report", path).stdout
    assert "Sensitivity" in run("report", path, "--threshold", "top=1%").stdout


@pytest.mark.parametrize("command", [["report"], ["confusion"], ["compare", PAIR[1]]])
def test_each_threshold_has_a_row_with_the_benefit_of_acting_on_everyone(command):
    shown = words(run(*command, PAIR[0], "--threshold", 0.1, "--threshold", 0.2).stdout)
    for threshold in (0.1, 0.2):
        assert f"{(212 - 357 * threshold / (1 - threshold)) / 569:.4f}" in shown


def test_a_pipe_gets_whole_names_and_whole_rows(tmp_path, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    long = tmp_path / ("a_long_model_name_" * 6 + ".csv")
    long.write_bytes(PAIR[0].read_bytes())
    lines = run_process("report", long, PAIR[1], text=True).stdout.splitlines()
    (row,) = [line for line in lines if line.startswith(f"{long.stem} ")]
    assert row.split()[1:3] == ["569", "212"]
    assert row.endswith("0.0197")


def test_a_mean_says_how_many_groups_it_rests_on_and_skips_p_values(tmp_path):
    labels, scores = draw(301)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, fold=[1, 2, 3] * 100 + [4])
    assert "AUC on 3 of 4" in words(run("auc", path, "--by", "fold").stdout)
    lines = run("hl", REFERENCE / "gbsg_logistic.csv", "--by", "label").stdout.splitlines()
    assert not any("e-" in line or "<" in line for line in lines if line.startswith(("mean", "SD")))


def test_markdown_fits_a_github_comment_with_failures_first(tmp_path):
    names = [f"{number:04}{'é' * 150}" for number in range(4000)]
    labels = [0, 1] * 3999 + [1, 0]
    columns = {"label": labels, "score": [0.2, 0.8] * 4000, "g": np.repeat(names, 2)}
    path = write_csv(tmp_path / "p.csv", **columns)
    shown = run("auc", path, "--by", "g", "--require", "auc > 0.5", "--format", "markdown").stdout
    assert 60_000 < len(shown.encode()) < 65_536
    assert shown.index("| g=3999") < shown.index("| g=0000")
    assert "Left out to fit GitHub's limit" in shown


def test_a_broken_site_comes_before_a_slight_error_of_the_whole(tmp_path):
    labels, scores = draw(40_000)
    site = np.arange(40_000) % 10
    told = np.where(site == 3, scores * 0.6, scores)
    path = write_csv(tmp_path / "sites.csv", label=labels, score=told, site=site)
    shown = run("report", path, "--by", "site").stdout
    assert shown.startswith("site=3: ")
    assert "Risks are slightly too low" in shown


def test_net_benefits_at_different_odds_are_not_set_side_by_side():
    pair = ["compare", SAMPLES / "logistic.csv", SAMPLES / "naive_bayes.csv", "--threshold"]
    assert "Net benefit" in run(*pair, 0.2).stdout
    assert "Net benefit" not in run(*pair, "fpr=1%").stdout
