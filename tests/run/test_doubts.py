"""Doubts: what raises each, which checks it fails, and what lets it pass."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

import calibcli
from calibcli.base.doubts import DIFFERENCES, DOUBTS, REMARKS
from calibcli.metrics.catalog import CATALOG, FAMILIES, OWNER
from calibcli.run.doubting import bears_on
from tests.helpers import ROOT, run, run_json, words
from tests.run.gating import FLOOR, NO_WORSE, blanked, cases, doubts, of_classes

POLICIES = ("estimate", "pass", "fail")


def codes_in_the_source():
    """The first argument of every Note, as a pattern. One that is passed on has none."""

    def patterns(node):
        if isinstance(node, ast.IfExp):
            return [*patterns(node.body), *patterns(node.orelse)]
        if isinstance(node, ast.JoinedStr):
            return [
                "".join(p.value if isinstance(p, ast.Constant) else r"\w+" for p in node.values)
            ]
        if isinstance(node, ast.Constant):
            return [node.value]
        assert ast.unparse(node) in ("note.code", "note['code']"), "write the code out"
        return []

    nodes = (
        n for path in ROOT.glob("calibcli/**/*.py") for n in ast.walk(ast.parse(path.read_bytes()))
    )
    calls = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "Note")
    return {pattern for call in calls for pattern in patterns(call.args[0])}


def test_every_code_is_declared_once_and_used():
    used, declared = codes_in_the_source(), [*DOUBTS, *REMARKS]
    assert len(set(declared)) == len(declared)
    assert [one for one in used if not any(re.fullmatch(one, code) for code in declared)] == []
    assert [code for code in declared if not any(re.fullmatch(one, code) for one in used)] == []


def test_a_doubt_names_only_topics_and_families_that_exist():
    known = {*CATALOG, DIFFERENCES, *FAMILIES, *(family.topic for family in FAMILIES.values())}
    assert {name for doubt in DOUBTS.values() for name in doubt.only} <= known


def test_the_manual_gives_every_doubt_its_remedy():
    manual = (ROOT / "docs/gating.md").read_text(encoding="utf-8").partition("## Doubts")[2]
    rows = re.findall(r"(?m)^\| `(\w+)` \| [^|]+ \| ([^|]+) \| [^|]+ \|$", manual)
    assert sorted(code for code, _ in rows) == sorted(DOUBTS)
    for code, on in rows:
        assert ("intervals" in on.lower()) == (DOUBTS[code].on == "intervals"), code


@pytest.mark.parametrize(
    ("size", "gaps", "is_doubted"),
    [(2000, 20, False), (2000, 21, True), (100, 2, False), (100, 3, True)],
)
def test_scores_are_missing_from_over_one_percent_and_three_rows(size, gaps, is_doubted, save):
    rows = cases(size)
    expected = {"scores_missing"} if is_doubted else set()
    for policy in POLICIES[:2]:
        blank = save(blanked(rows, rows["id"] < gaps))
        assert doubts("auc", blank, "--drop-missing", *FLOOR, "--unsure", policy) == expected
    whole, short = save(rows, "old.csv"), save(rows[gaps:], "short.csv")
    assert doubts("compare", whole, short, "--common-ids", *NO_WORSE) == expected
    assert doubts("compare", short, whole, "--common-ids", *NO_WORSE) == expected
    assert doubts("auc", short, "--labels-file", whole, "--common-ids", *FLOOR) == expected
    assert doubts("auc", whole, "--labels-file", short, "--common-ids", *FLOOR) == set()


def test_missing_labels_are_no_doubt_even_if_the_score_is_missing_too(save):
    rows = cases()
    gaps = rows["id"] % 3 == 0
    path = save(blanked(blanked(rows, gaps, "label"), gaps & (rows["id"] < 600)))
    assert doubts("auc", path, "--drop-missing", *FLOOR) == set()


def test_a_missing_answer_or_class_score_is_a_missing_score(save):
    rows = of_classes()
    gaps, rule = rows.index % 10 == 0, ["--drop-missing", "--require", "multi_accuracy > 0.5"]
    path = save(blanked(rows, gaps, "p_1"))
    assert doubts("auc", path, "--classes", "p_*", *rule) == {"scores_missing"}
    chances = rows.filter(like="p_").to_numpy()
    rows = rows.assign(said=chances.argmax(axis=1).astype(str), score=chances.max(axis=1))
    path = save(blanked(rows, gaps, "said"))
    assert doubts("auc", path, "--predicted", "said", *rule) == {"scores_missing"}


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        (["--require", "share_dropped < 0.2"], True),
        (["--require-overall", "share_dropped <= 0.2"], True),
        (["--require", "n_dropped < 500"], True),
        (["--require", "share_dropped < 0.05"], False),
        (["--require", "share_dropped > 0"], False),
        (["--accept", "scores_missing"], True),
        (["--accept", "repeated_ids", "--accept", "weighted"], False),
    ],
)
def test_a_bound_that_holds_answers_the_doubt(rule, passes, save):
    rows = cases()
    path = save(blanked(rows, rows["id"] % 10 == 0))
    assert run("auc", path, "--drop-missing", "--by", "site", *FLOOR, *rule).exit_code == int(
        not passes
    )


def test_a_group_has_its_own_doubt_only_if_the_gaps_gather_there(save):
    rows = cases(20_000).assign(site=lambda rows: rows["id"] % 100)
    args = "--drop-missing", "--by", "site", "--require", "auc > 0.5"
    scattered = np.random.default_rng(1).random(len(rows)) < 0.008
    assert rows["site"][scattered].value_counts().max() >= 3
    assert doubts("auc", save(blanked(rows, scattered)), *args) == set()
    path = save(blanked(rows, (rows["site"] == 7) & (rows["id"] < 3000)))
    assert [c["group"] for c in run_json("auc", path, *args, code=1)["checks"] if c["doubts"]] == [
        "7"
    ]
    assert doubts("scan", path, *args[:3], "--require", "segments_found < 1") == {"scores_missing"}


def test_paired_models_all_lose_the_rows_that_one_lacks(save):
    rows = cases()
    gaps = blanked(rows, rows["id"] % 10 == 0)["score"]
    scores = {"old": rows["score"], "whole": rows["score"], "gaps": gaps}
    both = calibcli.compare(rows["label"], scores, drop_missing=True, require="auc > 0.6")
    assert (both["whole"].passed, both["whole"].doubts) == (False, ["scores_missing"])
    assert 'no score from "gaps"' in both.findings[0].message
    accepted = calibcli.compare(
        rows["label"], scores, drop_missing=True, require="auc > 0.6", accept="scores_missing"
    )
    assert (accepted.passed, accepted.checks[0].doubts) == (True, [])


def test_a_candidate_inherits_the_doubts_of_a_stored_baseline(save):
    rows = cases()
    run("report", save(blanked(rows, rows["id"] % 10 == 0)), "--drop-missing", "-o", "last.json")
    assert doubts("compare", "last.json", save(rows), *NO_WORSE) == {"scores_missing"}


def test_a_stored_baseline_must_be_of_the_same_rows_however_they_are_named(save):
    path = save(cases().assign(model="prod"))
    chosen = "--where", "site = a,b", "--model", "model", "--where", "model=prod"
    run("report", path, *chosen, "-o", "last.json")
    args = "compare", "last.json", path, *NO_WORSE
    assert doubts(*args, "--where", "Site=b,a") == set()
    assert doubts(*args, "--where", "site=a") == doubts(*args) == {"stored_other_rows"}


@pytest.mark.parametrize(
    ("rule", "policy", "is_doubted"),
    [
        ("auc > 0.6", "estimate", False),
        ("auc > 0.6", "pass", False),
        ("auc > 0.6", "fail", True),
        ("ece < 0.2", "fail", True),
        ("n > 100", "fail", False),
        ("auc_ci_low > 0.6", "estimate", True),
        ("auc_se < 0.1", "pass", True),
        ("hl_c_p_external > -1", "estimate", True),
    ],
)
def test_repeated_ids_fail_only_what_rests_on_an_interval(rule, policy, is_doubted, save):
    path = save(pd.concat([cases(500)] * 2))
    found = doubts("report", path, "--require", rule, "--unsure", policy)
    assert found == ({"repeated_ids"} if is_doubted else set())


def test_a_doubtful_scale_leaves_the_ranking_alone(save):
    args = "report", save(cases()), "--scale", "logit"
    assert doubts(*args, *FLOOR) == set()
    assert doubts(*args, "--require", "brier < 0.9") == {"doubtful_scale"}


@pytest.mark.parametrize(
    ("change", "is_doubted"),
    [
        pytest.param(lambda r: r.assign(label=1 * (r["score"] >= 0.5)), True, id="own-call"),
        pytest.param(
            lambda r: r.assign(label=1 * (r["score"] >= 0.2), score=r["score"].round(2)),
            True,
            id="rounded",
        ),
        pytest.param(lambda r: r.assign(score=r["label"]), True, id="a-copy"),
        pytest.param(
            lambda r: r.assign(score=r["label"] * (r["score"] > 0.4)), False, id="no-false-calls"
        ),
        pytest.param(
            lambda r: r.assign(score=r["label"] * 0.6 + r["score"] * 0.4),
            False,
            id="merely-perfect",
        ),
        pytest.param(
            lambda r: r.assign(score=r["label"] * 0.6 + r["score"] * 0.4, outcome=0),
            True,
            id="perfect-with-a-rival",
        ),
        pytest.param(
            lambda r: r.assign(outcome=r["label"]), False, id="a-sound-label-beside-another"
        ),
    ],
)
def test_a_label_that_was_made_from_the_score(change, is_doubted, save):
    assert doubts("auc", save(change(cases())), *FLOOR) == (
        {"doubtful_label"} if is_doubted else set()
    )


def test_a_label_that_is_the_models_own_answer(save):
    rows, rule = of_classes(), ["--require", "multi_accuracy > 0.5"]
    chances = rows.filter(like="p_").to_numpy()
    said = chances.argmax(axis=1)
    path = save(rows.assign(label=said, said=said, score=chances.max(axis=1)))
    assert doubts("auc", path, "--classes", "p_*", *rule) == {"doubtful_label"}
    assert doubts("auc", path, "--predicted", "said", *rule) == {"doubtful_label"}


@pytest.mark.parametrize("content", ["", "id,label,score,site\n"], ids=["no-bytes", "a-header"])
def test_an_empty_part_is_a_doubt_unless_its_job_finished(content, save, tmp_path):
    save(cases(), "parts/day=1/a.csv")
    (tmp_path / "parts/day=1/b.csv").write_text(content)
    args = "auc", "parts", "--pool", *FLOOR
    assert doubts(*args) == {"not_read"}
    (tmp_path / "parts/_SUCCESS").touch()
    assert doubts(*args) == set()
    save(cases(), "parts/late/a.csv")
    assert doubts(*args) == {"not_read"}


def test_parts_that_a_later_job_replaced_are_no_doubt(save, tmp_path):
    for job in (1, 2):
        save(cases(), f"parts/part-tid-{job}-x.csv")
    (tmp_path / "parts/_committed_2").write_text('{"removed": ["part-tid-1-x.csv"]}')
    assert doubts("auc", "parts", "--pool", *FLOOR) == set()
    save(cases(), "parts/part-tid-3-x.csv")
    (tmp_path / "parts/_started_3").touch()
    assert doubts("auc", "parts", "--pool", *FLOOR) == {"not_read"}


def test_a_slope_that_leaves_out_certain_errors(save):
    rows, rule = cases(), ["--require", "cal_slope > 0.7"]
    chosen = rows["id"] % 20 == 0
    right, wrong = (
        rows.assign(score=rows["score"].mask(chosen, one))
        for one in (rows["label"], 1 - rows["label"])
    )
    assert doubts("report", save(right), *rule) == set()
    assert doubts("report", save(wrong), *rule) == {"certain_errors_left_out"}
    assert doubts("report", save(wrong), *FLOOR) == set()


def test_an_interval_of_no_width_or_at_a_chosen_threshold_is_no_bound(save):
    four = save(pd.DataFrame({"label": [0, 0, 1, 1], "score": [0.1, 0.2, 0.7, 0.8]}))
    assert doubts("auc", four, "--require", "auc_ci_low > 0.9") == {"zero_width_interval"}
    args = "confusion", save(cases()), "--threshold", "youden", "--require"
    assert doubts(*args, "sensitivity > 0.5") == set()
    assert doubts(*args, "sensitivity_ci_low > 0.5") == {"threshold_from_data"}


@pytest.mark.parametrize("output", [[], ["--json"], ["--get", "n"]])
def test_dropout_that_biases_calibration_fails_its_checks_in_every_output(output, save):
    rng = np.random.default_rng(0)
    rate = np.exp(rng.normal(-1, 1, 4000))
    event, leaving = rng.exponential(1 / rate), rng.exponential(0.5 / rate)
    rows = {
        "label": 1 * (event < leaving),
        "t": np.minimum(event, leaving),
        "score": 1 - np.exp(-rate),
    }
    args = "report", save(pd.DataFrame(rows)), "--follow-up", "t", "--horizon", 1, *output
    rule = "--require", "brier < 0.9"
    result = run(*args, *rule)
    assert (result.exit_code, "--accept censoring_depends_on_risk" in words(result.output)) == (
        1,
        True,
    )
    assert run(*args, *rule, "--censoring-by", "score:q3").exit_code == 0
    assert run(*args, *FLOOR).exit_code == 0


def long_table():
    rows = cases(500)
    worse = rows.assign(model="cand", score=rows["score"].to_numpy()[::-1])
    return pd.concat([worse, rows.assign(model="prod"), rows.assign(model="twin")]).assign(
        split="test"
    )


def test_under_a_gate_a_long_table_needs_its_baseline_named(save):
    args = "compare", save(long_table()), "--model", "model"
    assert run(*args).exit_code == 0
    refused = run(*args, *NO_WORSE)
    assert (refused.exit_code, '"cand", "prod", "twin"' in refused.stderr) == (2, True)
    names = [word for name in "ABC" for word in ("--name", name)]
    results = run_json(*args, *NO_WORSE, "--baseline", "prod", *names, code=1)["results"]
    assert [(one["model"], one["metrics"]["auc"] > 0.7) for one in results] == [
        ("A", True),
        ("B", False),
        ("C", True),
    ]


def test_under_a_gate_a_folder_needs_its_baseline_named(save):
    for name, rows in long_table().groupby("model"):
        save(rows, f"models/{name}.csv")
    assert run("compare", "models", *NO_WORSE).exit_code == 2
    assert run("compare", "models", *NO_WORSE, "--baseline", "prod").exit_code == 1
    assert run("compare", "models/prod.csv", "models", "--require", "n > 1").exit_code == 0


@pytest.mark.parametrize("in_folders", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        ["report"],
        ["compare", "--baseline", "prod"],
        ["compare", "--baseline", "prod", "--unpaired"],
    ],
)
def test_a_model_that_a_filter_leaves_no_rows_is_reported(command, in_folders, save):
    rows = long_table()
    rows.loc[rows["model"] == "cand", "split"] = "Test"
    path = save(rows)
    for (model, split), part in rows.groupby(["model", "split"]) if in_folders else ():
        path = save(
            part.drop(columns=["model", "split"]), f"lake/model={model}/split={split}/p.csv"
        )[:4]
    args = (
        *command,
        path,
        "--pool",
        "--model",
        "model",
        "--where",
        "split=test",
        "--by",
        "site",
        *FLOOR,
    )
    files = [word for end in ("csv", "md", "xml", "html") for word in ("-o", f"out.{end}")]
    results = run_json(*args, *files, code=1)["results"]
    assert {one["model"]: one["metrics"]["n"] for one in results if not one["by"]} == {
        "cand": 0,
        "prod": 500,
        "twin": 500,
    }
    assert "--where leaves this model no rows" in words(run(*args).stdout)
    assert run(*args, "--where", "model != cand").exit_code == 0


def test_in_python_too_a_model_without_rows_fails():
    rows = long_table().reset_index()
    rows.loc[rows["model"] == "cand", "split"] = "Test"
    given = {name: rows[name] for name in ("model", "id")} | {
        "by": rows["split"],
        "where": "split=test",
    }
    found = calibcli.compare(
        rows["label"], rows["score"], **given, baseline="prod", require="auc > 0.6"
    )
    assert (found.passed, found["cand"].n, found["twin"].passed) == (False, 0, True)


def test_a_comparison_keeps_a_model_whose_folders_are_all_ruled_out(save):
    for name, rows in long_table().groupby("model"):
        save(
            rows.drop(columns="split"), f"{name}/split={'Test' if name == 'cand' else 'test'}/p.csv"
        )
    args = "compare", "prod", "cand", "twin", "--pool", "--where", "split=test", *NO_WORSE
    assert run(*args).exit_code == 3


@pytest.mark.parametrize(
    ("change", "is_defined"),
    [
        pytest.param(lambda p: p * 0 + 1, False, id="all-ones"),
        pytest.param(lambda p: (p * 1.012).clip(0, 1), False, id="inflated"),
        pytest.param(lambda p: p.round(1), True, id="one-decimal"),
        pytest.param(lambda p: p.round(2), True, id="two-decimals"),
        pytest.param(lambda p: p.astype(np.float16).astype(float), True, id="half-precision"),
    ],
)
def test_losses_need_classes_that_add_up(change, is_defined):
    rows = of_classes()
    found = calibcli.evaluate(
        rows["label"], change(rows.filter(like="p_").to_numpy()), classes=[0, 1, 2]
    )
    assert (found.multi_log_loss is not None, found.multi_brier is not None) == (is_defined,) * 2
    assert found.multi_accuracy is not None


@pytest.mark.parametrize(
    ("rule", "code"),
    [("hl_c_p_external > 0.001", 1), ("ece < 0.9", 1), ("n > 5", 0), ("share_dropped < 0.1", 0)],
)
def test_a_metric_without_an_interval_needs_the_rows_too(rule, code, save):
    args = "report", save(cases(40)), "--require", rule
    assert (run(*args).exit_code, run(*args, "--unsure", "fail").exit_code) == (0, code)


def test_fifteen_events_make_no_winner(save):
    rows = cases(600, seed=1)
    rows = pd.concat([rows[rows["label"] == 0], rows[rows["label"] == 1][:15]])
    path = save(rows.assign(a=(rows["id"] % 10 / 10 + rows["score"] / 3) / 2, b=rows["score"]))
    args = "compare", path, "--score", "a", "--score", "b", "--require", "auc_diff > 0"
    shown = words(run(*args, "--unsure", "fail").stdout)
    assert shown.count("only 15 events, where 30 are needed") > 1
    assert "better than" not in shown


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_the_verdict_tells_a_doubt_from_a_worse_model(form, save):
    rows = cases()
    args = "report", save(blanked(rows, rows["id"] % 10 == 0)), "--drop-missing", "--format", form

    def shown(*more):
        return words(run(*args, *more).stdout).replace("\\", "")

    marks = [
        "FAILED, in doubt",
        "add --accept scores_missing",
        "200 of 2,000 rows (10.0%) have no score",
        "in doubt: scores_missing",
    ]
    assert sorted(marks, key=shown(*FLOOR).index) == marks
    worse = shown("--require", "auc > 0.95")
    assert ("FAILED: 1 of 1 check failed" in worse, "--accept" in worse) == (True, False)
    assert "1 check passed; accepted scores_missing" in shown(*FLOOR, "--accept", "scores_missing")
    assert "outscores" in shown("--accept", "scores_missing")
    assert ("outscores" in shown(), shown().count("have no score")) == (False, 1)
    assert run(*args).exit_code == 0


def test_accept_is_checked_and_may_stand_in_a_config(save, tmp_path):
    rows = cases()
    args = "auc", save(blanked(rows, rows["id"] % 10 == 0)), "--drop-missing"
    refused = run(*args, "--accept", "score_missing")
    assert (refused.exit_code, "scores_missing" in refused.stderr) == (2, True)
    (tmp_path / "c.toml").write_text('[auc]\naccept = ["scores_missing"]\nrequire = "auc > 0.6"')
    assert run_json(*args, "--config", "c.toml")["settings"]["accept"] == ["scores_missing"]
    assert run(*args, "--config", "c.toml", "--require", "auc > 0.95").exit_code == 1


def test_missing_scores_count_by_outcome_and_by_weight(save):
    rows = cases(6000)
    rare = rows.drop(rows[rows["label"] == 1].index[100:])
    hardest = rare[rare["label"] == 1].nsmallest(20, "score").index
    assert doubts(
        "auc", save(blanked(rare, rare.index.isin(hardest))), "--drop-missing", *FLOOR
    ) == {"scores_missing"}
    pair = save(rare, "old.csv"), save(rare.drop(hardest))
    assert doubts("compare", *pair, "--common-ids", *NO_WORSE) == {"scores_missing"}
    gaps = rows["id"] < 25
    for weight, expected in ((1.5, set()), (60, {"scores_missing"})):
        path = save(blanked(rows, gaps).assign(w=np.where(gaps, weight, 1)))
        assert doubts("auc", path, "--drop-missing", "--weight", "w", *FLOOR) == expected


@pytest.mark.parametrize("flag", ["--cluster", "--weight", "--stratum"])
def test_rows_that_are_lost_for_another_gap(flag, save):
    rows = cases().assign(k=lambda rows: 1 + rows["id"] % 50)
    args = (
        "auc",
        save(blanked(rows, rows["id"] % 10 == 0, "k")),
        flag,
        "k",
        "--drop-missing",
        *FLOOR,
    )
    assert doubts(*args) == {"rows_incomplete"}
    assert doubts(*args, "--require", "share_dropped < 0.2") == set()


def test_a_candidate_that_blanks_labels_which_the_baseline_has(save):
    rows = cases()
    gaps = rows["id"] % 10 == 0
    pair = save(rows, "old.csv"), save(blanked(blanked(rows, gaps), gaps, "label"))
    assert doubts("compare", *pair, "--drop-missing", *NO_WORSE) == {
        "rows_incomplete",
        "scores_missing",
    }


def test_files_that_disagree_on_which_rows_to_choose(save):
    rows = cases().assign(split="test")
    pair = save(rows, "old.csv"), save(blanked(rows, rows["id"] % 10 == 0, "split"))
    args = "compare", *pair, "--where", "split=test", *NO_WORSE
    assert run(*args).exit_code == 3
    assert doubts(*args, "--common-ids") == {"scores_missing"}
    save(rows.drop(columns="split"), "old.csv")
    assert doubts(*args) == set()


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("split=test,Test", set()),
        ("split=test", {"value_respelt"}),
        ("split=test,Test,tset", {"value_not_found"}),
        ("split!=trian", {"value_not_found"}),
        ("split!=Train", {"value_respelt"}),
        ("split!=error", set()),
        ("score>=0", {"gaps_passed_over"}),
        ('score!=""', {"gaps_passed_over"}),
    ],
)
def test_a_condition_that_misses_rows_which_were_meant(condition, expected, save):
    rows = cases().assign(split=lambda rows: np.array(["test", "Test", "train"])[rows["id"] % 3])
    rows = blanked(rows, (rows["id"] % 10 == 0) & condition.startswith("score"))
    assert doubts("auc", save(rows), "--where", condition, *FLOOR) - {"training_rows"} == expected


@pytest.mark.parametrize(
    ("extra", "is_doubted"),
    [
        ("_temporary/0/p.csv", True),
        (".p.csv.inprogress", True),
        ("p-1-of-3.csv", True),
        ("site=b/", True),
        ("plots/", False),
        (".hidden", False),
    ],
)
def test_a_folder_that_shows_itself_to_be_incomplete(extra, is_doubted, save, tmp_path):
    rows = cases()
    save(rows[:1000], "parts/a.csv")
    if extra.endswith("/"):
        (tmp_path / "parts" / extra).mkdir()
    else:
        save(rows[1000:], f"parts/{extra}")
    assert doubts("auc", "parts", "--pool", *FLOOR) == ({"not_read"} if is_doubted else set())


@pytest.mark.parametrize("output", [["--json"], ["--get", "n"]])
def test_a_baseline_that_ranks_backwards(output, save):
    rows = cases()
    pair = save(rows.assign(score=1 - rows["score"]), "old.csv"), save(rows)
    result = run("compare", *pair, "--require", "brier_diff < 0", *output)
    assert (result.exit_code, "--accept baseline_reversed" in result.stderr) == (1, True)
    assert doubts("compare", *pair, *FLOOR) == set()
    save(rows.assign(score=0.4), "old.csv")
    assert doubts("compare", *pair, *NO_WORSE) == set()


def test_a_threshold_on_another_scale_than_the_scores(save):
    rows = cases()
    args = (
        "confusion",
        save(rows.assign(score=100 * rows["score"])),
        "--require",
        "sensitivity > 0.4",
    )
    assert doubts(*args, "--threshold", 0.5) == {"doubtful_threshold"}
    assert (
        doubts(*args, "--threshold", 50)
        == doubts(*args, "--threshold", 0.5, "--scale", "percent")
        == set()
    )


def test_a_rule_on_groups_must_be_tested_in_some(save):
    assert doubts("auc", save(cases().assign(site="")), "--by", "site", *FLOOR) == {"groups_blank"}
    args = "auc", save(cases()), "--by", "site", *FLOOR, "--min-per-class"
    assert (run(*args, 100).exit_code, run(*args, 1000).exit_code) == (0, 1)


def test_a_scan_must_have_searched_every_column(save):
    path = save(cases().assign(user=lambda rows: rows["id"] % 500))
    args = "scan", path, "--by", "site", "--require", "segments_found < 1"
    assert (doubts(*args), doubts(*args, "--by", "user")) == (set(), {"groups_not_searched"})


@pytest.mark.parametrize("output", [["--json"], ["--get", "n"]])
def test_a_group_whose_promised_events_never_came_is_not_small(output, save):
    rows = cases()
    path = save(rows.assign(label=rows["label"] * (rows["site"] != "c")))
    args = "report", path, "--by", "site", "--min-per-class", 10, *output, "--require"
    assert (run(*args, "ece < 0.2").exit_code, run(*args, "auc > 0.6").exit_code) == (1, 1)


def test_a_label_that_was_made_from_the_score_and_then_mended(save):
    rows = cases().assign(label=lambda rows: 1 * ((rows["score"] >= 0.5) ^ (rows["id"] < 3)))
    assert doubts("auc", save(rows), *FLOOR) == {"doubtful_label"}


def test_a_label_that_is_named_or_agrees_with_its_rival_is_meant(save):
    rows = cases()
    assert doubts("auc", save(rows.assign(y_true=rows["label"])), *FLOOR) == set()
    path = save(rows.assign(y_true=1 - rows["label"]))
    assert doubts("auc", path, *FLOOR) == {"doubtful_label"}
    assert doubts("auc", path, *FLOOR, "--label", "label") == set()


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("ece < 5", 2),
        ("ece <= 1", 2),
        ("auc_diff >= -1", 2),
        ("share_dropped < 5", 2),
        ("auc_diff >= -2", 2),
        ("brier_diff < 2", 2),
        ("auc > 0", 2),
        ("auc > 0.1", 0),
        ("log_loss < 2", 0),
    ],
)
def test_a_rule_that_could_never_fail_is_refused(rule, code, save):
    assert (
        run("compare", save(cases(), "old.csv"), save(cases()), "--require", rule).exit_code == code
    )


def test_a_config_whose_rules_are_all_for_another_command_is_refused(save, tmp_path):
    (tmp_path / "c.toml").write_text('[report]\nrequire = "auc > 0.9"')
    args = "auc", save(cases()), "--config", "c.toml"
    assert (run(*args).exit_code, run(*args, *FLOOR).exit_code) == (2, 0)


def test_samples_of_other_times_or_with_a_small_new_site_are_alike(save):
    rows = cases().assign(ts="2024-01-01")
    later = rows.assign(ts="2024-02-01", site=rows["site"].mask(rows["id"] < 60, "new"))
    args = "compare", save(rows, "old.csv"), save(later), "--unpaired"
    overall = "--require-overall", NO_WORSE[1]
    assert doubts(*args, "--by", "site+ts:month", "--by", "site", *overall) == set()
    assert doubts(*args, "--by", "site", "--min-per-class", 5, *NO_WORSE) == {"group_missing"}


def test_a_file_of_labels_that_lists_only_the_events(save):
    rows = cases()
    files = (
        save(rows.drop(columns="label")),
        "--labels-file",
        save(rows[rows["label"] == 1], "y.csv"),
    )
    assert doubts("confusion", *files, "--common-ids", "--require", "ppv > 0.8") == {
        "one_class_left",
        "outcome_absent",
    }


@pytest.mark.parametrize(
    ("target", "code"), [("fpr=1", 2), ("top=1", 2), ("fpr=100%", 0), ("sensitivity=1", 0)]
)
def test_a_target_of_one_may_mean_one_percent(target, code, save):
    assert run("confusion", save(cases()), "--threshold", target).exit_code == code


def test_doubts_on_the_event_rate_bear_on_every_score_that_moves_with_it():
    rows, at = cases(), {"threshold": 0.4, "cost": "1:5"}
    usual = calibcli.evaluate(rows["label"], rows["score"], **at).metrics
    for outcome in (0, 1):
        counts = np.where(rows["label"] == outcome, 5, 1)
        other = calibcli.evaluate(rows["label"], rows["score"], count=counts, **at).metrics
        for name, value in usual.items():
            metric = OWNER[name]
            if name == metric.name and metric.better and value != pytest.approx(other[name]):
                assert bears_on("outcome_absent", metric), name
                if difference := OWNER.get(f"{name}_diff"):
                    assert bears_on("event_rates_differ", difference), name
