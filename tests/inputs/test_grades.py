"""Answers that are graded right or wrong, with a confidence or without."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import calibcli
from tests.helpers import metrics, refusal, run, run_json, words
from tests.run.gating import doubts

NO_WORSE = ["--correct", "ok", "--require", "multi_accuracy_diff >= -0.02"]


def answers(accuracy, seed=0, size=200):
    rng = np.random.default_rng(seed)
    is_right = rng.permutation(size) < accuracy * size
    confidence = (0.6 + 0.2 * is_right + rng.uniform(-0.2, 0.2, size)).round(3)
    return pd.DataFrame({"id": range(size), "ok": 1.0 * is_right, "confidence": confidence})


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda rows, name="new.csv": rows.to_csv(name, index=False) or name


@pytest.mark.parametrize(
    "pair", [(0, 1), ("False", "TRUE"), ("I", "C"), ("wrong", "Right"), ("0.0", "1.0")]
)
def test_spellings_of_a_grade(pair, save):
    rows = answers(0.7)
    found = metrics(
        "report", save(rows.assign(ok=np.array(pair)[rows["ok"].astype(int)])), "--correct", "ok"
    )
    wilson = binomtest(140, 200).proportion_ci(method="wilson")
    assert (found["multi_accuracy"], found["multi_accuracy_ci_low"]) == pytest.approx(
        (0.7, wilson.low)
    )
    assert (found["auc"], found["brier"], "macro_f1" in found) == (None, None, False)


@pytest.mark.parametrize(
    ("stray", "said"), [(0.5, "partial credit"), (-1, "--missing"), ("error", "--missing")]
)
def test_what_is_no_grade(stray, said, save):
    rows = answers(0.7).astype({"ok": object})
    rows.loc[5, "ok"] = stray
    error = refusal("report", save(rows), "--correct", "ok")
    assert (error["line"], said in error["message"]) == (7, True)


def test_a_score_that_is_the_grade_is_no_confidence(save):
    rows = answers(0.7)
    for path, column in (
        (save(rows.assign(score=rows["ok"])), "ok"),
        (save(rows.rename(columns={"ok": "score"}), "b.csv"), "score"),
    ):
        assert metrics("report", path, "--correct", column)["auc"] is None
        assert run("auc", path, "--correct", column, "--require", "auc > 0.9").exit_code == 1


def test_a_confidence_is_judged_as_a_score_of_being_right(save):
    path = save(answers(0.4))
    graded = metrics("report", path, "--correct", "ok", "--score", "confidence")
    plain = metrics("report", path, "--label", "ok", "--score", "confidence")
    assert {name: graded[name] for name in plain} == plain
    shown = words(
        run(
            "confusion", path, "--correct", "ok", "--score", "confidence", "--threshold", 0.7
        ).stdout
    )
    assert "are answered" in shown
    assert not [
        word for word in ("event", "Event", "lagged", "top class", "(top)") if word in shown
    ]
    assert "overconfident" in run("report", path, "--correct", "ok", "--score", "confidence").stdout


@pytest.mark.parametrize("more", [[], ["--unpaired"]])
def test_a_model_that_is_nearly_always_right_is_clearly_so(more, save):
    paths = save(answers(0.3), "old.csv"), save(answers(0.95, seed=1))
    result = run("compare", *paths, *NO_WORSE, "--unsure", "fail", *more)
    assert result.exit_code == 0
    assert "accuracy: 95.0% for new and 30.0% for old" in words(result.stdout)


def test_two_answers_that_differ_are_no_clear_evidence(save):
    old = answers(0.95)
    new = old.assign(ok=old["ok"].mask(old.index.isin(old.query("ok == 0").index[:2]), 1))
    assert (
        run("compare", save(old, "old.csv"), save(new), *NO_WORSE, "--unsure", "fail").exit_code
        == 1
    )


def test_wide_long_and_python_agree(save):
    old, new = answers(0.6), answers(0.7, seed=1)
    changes = new["ok"] - old["ok"]
    wide = save(pd.DataFrame({"a": old["ok"], "b": new["ok"]}), "wide.csv")
    long = pd.concat([old.assign(llm="a"), new.assign(llm="b")[::-1]], ignore_index=True)
    each = [
        metrics("compare", wide, "--correct", "a", "--correct", "b", index=1),
        metrics("compare", save(long), "--correct", "ok", "--model", "llm", index=1),
        calibcli.compare(correct={"a": old["ok"], "b": new["ok"]})["b"].metrics,
        calibcli.compare(correct=long["ok"], model=long["llm"], id=long["id"])["b"].metrics,
        calibcli.compare(scores={"b": new["confidence"]}, correct={"a": old["ok"], "b": new["ok"]})[
            "b"
        ].metrics,
    ]
    for found in each:
        ours = found["multi_accuracy_diff"], found["multi_accuracy_diff_se"]
        assert ours == pytest.approx((changes.mean(), changes.sem()))


def test_a_stored_baseline(save):
    run("report", save(answers(0.8), "old.csv"), "--correct", "ok", "-o", "old.json")
    document = run_json("compare", "old.json", save(answers(0.6)), *NO_WORSE, code=1)
    assert document["checks"][0]["value"] == pytest.approx(-0.2)


@pytest.mark.parametrize(
    ("accident", "more", "code"),
    [
        (
            lambda rows: rows.assign(ok=rows["ok"].mask(rows["ok"] == 0)),
            ["--drop-missing"],
            "scores_missing",
        ),
        (lambda rows: rows.query("ok == 1"), ["--common-ids"], "scores_missing"),
        (
            lambda rows: rows.assign(ok=rows["ok"].mask(rows["ok"] == 0)),
            ["--where", "ok >= 0", "--common-ids"],
            "gaps_passed_over",
        ),
        (
            lambda rows: rows.assign(confidence=rows["confidence"].mask(rows["ok"] == 0)),
            ["--score", "confidence", "--drop-missing"],
            "scores_missing",
        ),
    ],
)
def test_a_model_that_loses_its_wrong_answers_does_not_pass(accident, more, code, save):
    paths = save(answers(0.8), "old.csv"), save(accident(answers(0.5, seed=1)))
    assert code in doubts("compare", *paths, *NO_WORSE, *more)


@pytest.mark.parametrize(
    "more", [["--label", "ok"], ["--positive", "1"], ["--score", "a", "--score", "b"]]
)
def test_what_does_not_go_with_grades(more, save):
    assert run("report", save(answers(0.5)), "--correct", "ok", *more).exit_code == 2


def test_sample_logs_with_a_line_for_each_filter(tmp_path):
    """The keys are those of lm-evaluation-harness, whose `doc` has keys of the task's own."""
    for name, right in (("old", 20), ("new", 30)):
        lines = (
            {
                "doc_id": at,
                "doc": {"score": "x", "id": 1},
                "target": "4",
                "resps": [["a\nb"]],
                "filter": kind,
            }
            | {
                "metrics": ["exact_match"],
                "exact_match": float(at < right or kind != "strict-match"),
            }
            for kind in ("strict-match", "flexible-extract")
            for at in range(40)
        )
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in lines))
    args = [
        "compare",
        tmp_path / "old.jsonl",
        tmp_path / "new.jsonl",
        "--id",
        "doc_id",
        "--correct",
        "exact_match",
    ]
    assert refusal(*args)["code"] == "repeated_ids"
    assert metrics(*args, "--where", "filter=strict-match", index=1)["multi_accuracy_diff"] == 0.25


def test_high_confidences_are_no_oddity_and_equal_grades_no_certainty():
    text = "id,a,b,c\n" + "".join(f"{i},{i % 2},{i % 2},0.{50 + i}\n" for i in range(40))
    alone = run("report", "-", "--correct", "a", "--score", "c", stdin=text).stdout
    assert ("AUC" in alone, "never below" in alone) == (True, False)
    both = run("compare", "-", "--correct", "a", "--correct", "b", stdin=text).stdout
    assert "does not show that they are equal" in words(both)
