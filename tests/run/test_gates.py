"""Rules, their outcomes and the config file."""

import numpy as np
import pytest
from scipy.stats import norm

import calibcli
from tests.helpers import (
    CASES,
    CLEAN,
    REFERENCE,
    SAMPLES,
    draw,
    parse,
    run,
    run_json,
    words,
    write_csv,
)

# pROC: AUC 0.7462, SE 0.0378, interval 0.672 to 0.820, with 59 and 130 rows of the classes.
BIRTHWT = REFERENCE / "birthwt_logistic.csv"


@pytest.mark.parametrize(
    ("path", "rule", "codes"),
    [
        (BIRTHWT, "auc >= 0.6", (0, 0, 0)),
        (BIRTHWT, "auc >= 0.7", (0, 0, 1)),
        (BIRTHWT, "auc >= 0.8", (1, 0, 1)),
        (BIRTHWT, "auc >= 0.9", (1, 1, 1)),
        (BIRTHWT, "brier<.9", (0, 0, 0)),
        (BIRTHWT, "auc_ci_low > 0.7", (1, 1, 1)),
        (BIRTHWT, "n >= 189", (0, 0, 0)),
        (BIRTHWT, "n > 189", (1, 1, 1)),
        pytest.param(CLEAN, "auc >= 0.1", (0, 0, 1), id="under-30-events"),
        pytest.param(CASES / "single-positive.csv", "auc >= 0.5", (0, 0, 1), id="no-interval"),
        pytest.param(CASES / "single-positive.csv", "auc >= 0.99", (1, 1, 1), id="no-interval-low"),
        pytest.param(CASES / "one-class.csv", "auc < 2", (1, 1, 1), id="undefined"),
        pytest.param(CASES / "logits.csv", "brier < 0.9", (1, 1, 1), id="not-probabilities"),
        pytest.param(CASES / "percent-bare.csv", "sensitivity > 0.9", (1, 1, 1), id="no-threshold"),
        pytest.param(REFERENCE / "wdbc_knn.csv", "hl_h_stat < 1e300", (1, 1, 1), id="infinite"),
    ],
)
def test_exit_code_under_each_policy(path, rule, codes):
    for policy, code in zip(("estimate", "pass", "fail"), codes, strict=True):
        args = ["report", path, "--require", rule, "--unsure", policy]
        assert run_json(*args, code=code)["status"] == ("fail" if code else "pass")
        assert run(*args, "--get", "n").exit_code == code


@pytest.fixture
def sites(tmp_path):
    labels, scores = draw(403)
    labels[-3:] = 1
    site = [*np.repeat(list("abcd"), 100), *["tiny"] * 3]
    return write_csv(tmp_path / "sites.csv", label=labels, score=scores, site=site)


def test_group_intervals_are_widened_and_small_groups_skipped(sites):
    args = ["auc", sites, "--by", "site", "--require", "auc >= 0.6", "--unsure", "pass"]
    assert run_json(*args, code=1)["checks"][0]["group"] == "tiny"
    document = run_json(*args, "--min-per-class", 5)
    checks = {check["group"]: check for check in document["checks"]}
    assert checks["tiny"]["outcome"] == "skipped"
    assert (checks[None]["level"], checks["a"]["level"]) == (0.95, 1 - 0.05 / 4)
    a = document["results"][1]["metrics"]
    assert checks["a"]["ci_low"] == pytest.approx(a["auc"] + norm.ppf(0.05 / 8) * a["auc_se"])


def test_summaries_leave_out_undefined_groups(sites):
    document = run_json("auc", sites, "--by", "site")
    aucs = [result["metrics"]["auc"] for result in document["results"][1:5]]
    (summary,) = document["summaries"]
    assert (summary["groups"], summary["defined"]["auc"]) == (5, 4)
    expected = np.mean(aucs), np.std(aucs, ddof=1)
    assert (summary["mean"]["auc"], summary["sd"]["auc"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "flags", [["--require-overall", "auc > 0.6"], ["--require", "auc > 0.6", "--require-overall"]]
)
def test_require_overall_leaves_the_groups_out(sites, flags):
    assert [c["group"] for c in run_json("auc", sites, "--by", "site", *flags)["checks"]] == [None]


def test_compare_judges_candidates_only():
    args = ["compare", CASES / "compare-shuffled.csv", CLEAN, "--require", "auc > 0.68"]
    assert [check["model"] for check in run_json(*args)["checks"]] == ["clean"]


def test_failures_come_first_with_value_interval_and_limit():
    shown = words(run("auc", BIRTHWT, "--require", "n > 1", "--require", "auc >= 0.7462").stdout)
    failure = "FAIL birthwt_logistic: auc is 0.74615 (95% CI 0.6721 to 0.8202), required >= 0.7462"
    assert 0 < shown.index(failure) < shown.index("PASS")


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ("acu >= 0.8", 'Did you mean "auc"'),
        ("brier < 0.2", "`report`"),
        ("pauc_raw > 0.1", "--max-fpr"),
        ("clusters > 9", "--cluster"),
        *((text, "malformed") for text in ("auc", "auc = 0.8", "auc > nan", "auc > 0,8", "")),
    ],
)
def test_bad_rules_stop_before_any_file_is_read(rule, named):
    result = run("auc", "absent.csv", "--require", rule)
    assert result.exit_code == 2
    assert named in result.stderr


def test_a_broken_file_wins_over_a_failed_check():
    assert run_json("auc", CLEAN, "absent.csv", "--require", "auc > 0.9", code=3)["checks"]


@pytest.mark.parametrize(
    ("name", "table"), [("c.toml", "auc"), ("pyproject.toml", "tool.calibcli.auc")]
)
def test_config_gives_defaults_and_rules_add_up(tmp_path, name, table):
    config = tmp_path / name
    config.write_text(
        f'[{table}]\nalpha = 0.2\nmax-fpr = 0.1\nget = "n"\nrequire = ["auc > 0.9"]\n'
    )
    assert run("auc", CLEAN, "--config", config).stdout == "40\n"
    result = run("auc", CLEAN, "--config", config, "--alpha", 0.1, "--require", "n > 1", "--json")
    document = parse(result.stdout)
    assert (document["settings"]["alpha"], document["settings"]["max_fpr"]) == (0.1, 0.1)
    assert (result.exit_code, len(document["checks"])) == (1, 2)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[auc]\nrequires = ["auc > 0.9"]', 'Did you mean "require"'),
        ('[hl]\nrequires = ["n > 9"]', "requires"),
        ('[acu]\nrequire = ["auc > 0.9"]', '"acu"'),
        ('require = ["auc > 0.9"]', "table"),
        ("[auc]\nbootstrap = 2.5", "2.5"),
        ('[auc]\npool = "no"', "true or false"),
        ("[auc", "TOML"),
    ],
)
def test_a_mistake_in_the_config_cannot_disable_a_gate(tmp_path, text, named):
    (tmp_path / "c.toml").write_text(text)
    result = run("auc", CLEAN, "--config", tmp_path / "c.toml")
    assert result.exit_code == 2
    assert named in result.stderr


def test_a_second_config_is_refused_and_a_switch_keeps_to_its_own_rules(sites, tmp_path):
    strict, overall = tmp_path / "strict.toml", tmp_path / "overall.toml"
    strict.write_text('[auc]\nrequire = ["n > 50"]')
    overall.write_text('[auc]\nrequire = ["n > 50"]\nrequire-overall = true')
    for flags, code in [
        (["--config", strict, "--config", overall], 2),
        (["--config", overall], 0),
        (["--config", overall, "--require", "n > 60"], 1),
        (["--config", strict, "--require", "n > 60", "--require-overall"], 1),
        (["--require-overall", "False"], 2),
    ]:
        assert run("auc", sites, "--by", "site", *flags).exit_code == code, flags


@pytest.mark.parametrize(
    ("models", "flag", "dropped"),
    [
        (["whole", "gaps"], "--drop-missing", 100),
        (["whole", "short"], "--common-ids", 100),
        (["short", "whole"], "--common-ids", 100),
        (["whole", "short"], "--unpaired", 0),
        (["short", "whole"], "--unpaired", 0),
    ],
)
def test_a_group_with_no_rows_left_cannot_escape_the_gate(tmp_path, models, flag, dropped):
    labels, scores = draw(200)
    whole = {"id": range(200), "label": labels, "score": scores, "site": np.repeat(["a", "b"], 100)}
    write_csv(tmp_path / "whole", **whole)
    write_csv(tmp_path / "gaps", **whole | {"score": [*scores[:100], *[np.nan] * 100]})
    short = {name: values[:100] for name, values in whole.items()}
    write_csv(tmp_path / "short", **short | ({} if dropped else {"id": range(200, 300)}))
    files = [tmp_path / name for name in models]
    args = ["compare", *files, flag, "--by", "site", "--require", "auc_diff > -0.5"]
    doubt = "scores_missing" if dropped else "group_missing"
    for policy in ("estimate", "pass", "fail"):
        checks = run_json(*args, "--min-per-class", 10, "--unsure", policy, code=1)["checks"]
        assert [check["doubts"] for check in checks if check["group"] != "b"] == [[doubt]] * 2
    args += ["--accept", doubt]
    document = run_json(*args, "-o", tmp_path / "page.html", code=1)
    assert [c["group"] for c in document["checks"] if c["outcome"] == "fail"] == ["b"]
    assert [r["metrics"]["n_dropped"] for r in document["results"][3:]] == [dropped, 0, dropped]
    small = [*args, "--min-per-class", 10]
    assert run_json(*small, code=int(bool(dropped)))["checks"][0]["group"] == "b"


def test_dropped_rows_are_counted_by_their_frequencies():
    text = "label,score,n,site\n0,.1,5,a\n1,.9,5,a\n1,NA,1000,b\n0,.3,0,none\n"
    args = ["auc", "-", "--count", "n", "--drop-missing", "--by", "site", "--require", "auc > 0.5"]
    results = run_json(*args, stdin=text, code=1)["results"]
    sizes = [(r["group"], r["metrics"]["n"], r["metrics"]["n_dropped"]) for r in results]
    assert sizes == [(None, 10, 1000), ("a", 10, 0), ("b", 0, 1000)]


@pytest.mark.parametrize(("resamples", "code"), [(2, 1), (200, 0)])
def test_a_handful_of_resamples_is_no_clear_evidence(resamples, code):
    rule = ["--require", "average_precision > 0.1", "--unsure", "fail"]
    assert run("auc", BIRTHWT, *rule, "--bootstrap", resamples).exit_code == code


def test_one_scale_is_not_applied_to_a_model_that_is_already_probabilities(tmp_path):
    labels, scores = draw(200)
    logits = np.log(scores / (1 - scores))
    path = write_csv(tmp_path / "two.csv", label=labels, a=scores, b=logits)
    args = ["compare", path, "--score", "a", "--score", "b"]
    (error,) = run_json(*args, "--scale", "logit", code=3)["errors"]
    assert "--scale probability --scale logit" in error["message"]
    results = run_json(*args, "--scale", "probability", "--scale", "logit")["results"]
    assert results[1]["metrics"]["brier_diff"] == pytest.approx(0, abs=1e-15)
    assert run(*args, *["--scale", "logit"] * 3).exit_code == 2
    (alone,) = run_json("auc", path, "--score", "a", "--scale", "logit")["results"]
    assert [note["code"] for note in alone["notes"]] == ["doubtful_scale"]


@pytest.mark.parametrize(("op", "code"), [("<=", 0), ("<", 1), (">=", 0), (">", 1)])
def test_a_value_on_the_limit(op, code):
    assert run("auc", CLEAN, "--require", f"n {op} 40").exit_code == code


def test_an_interval_of_no_width_is_no_evidence(tmp_path):
    labels = np.arange(200) % 2
    path = write_csv(
        tmp_path / "p.csv",
        label=labels,
        a=labels + np.arange(200) / 500,
        b=2 * labels + np.arange(200) / 500,
    )
    for args in (
        ["auc", path, "--score", "a", "--require", "auc >= 0.9999"],
        ["compare", path, "--score", "a", "--score", "b", "--require", "auc_diff > -1e-9"],
    ):
        assert run(*args).exit_code == 0
        result = run(*args, "--unsure", "fail")
        assert (result.exit_code, "has no width" in words(result.stdout)) == (1, True)


@pytest.mark.parametrize("output", [["--json"], ["--get", "n"]])
def test_shrinking_the_scores_gains_no_net_benefit(output):
    pair = [SAMPLES / "logistic.csv", SAMPLES / "logistic_div10.csv"]
    gate = ["--threshold", "top=40%", "--require", "net_benefit_diff > 0"]
    result = run("compare", *pair, *gate, *output)
    assert result.exit_code == 1
    assert "net_benefit_diff is undefined" in result.stderr


@pytest.mark.parametrize("rule", ["auc_ci_low > 0.3", "auc_ci_high > 0", "auc_se < 1"])
def test_a_rule_on_a_companion_needs_the_evidence_of_its_metric(rule):
    assert run("auc", CLEAN, "--require", rule).exit_code == 0
    assert run("auc", CLEAN, "--require", rule, "--unsure", "fail").exit_code == 1
    assert run("auc", BIRTHWT, "--require", rule, "--unsure", "fail").exit_code == 0


@pytest.mark.parametrize(
    ("design", "code"),
    [
        pytest.param({"weight": np.where(np.arange(600) < 6, 1e4, 1)}, 1, id="six-heavy-rows"),
        pytest.param({"weight": np.linspace(1, 3, 600)}, 0, id="mild-weights"),
        pytest.param({"weight": np.where(np.arange(600) % 2, 1, 50)}, 0, id="case-control"),
        pytest.param({"cluster": np.arange(600) % np.tile([600, 20], 300)}, 1, id="copies"),
    ],
)
def test_evidence_is_counted_in_independent_units(design, code):
    labels = np.arange(600) % 2
    scores = (labels + 3 * draw(600)[1]) / 4
    result = calibcli.evaluate(labels, scores, **design, require="brier < 0.99", unsure="fail")
    assert result.passed == (code == 0)


def test_heavy_rows_that_were_not_drawn_leave_no_clear_evidence():
    scores = np.append(np.linspace(0.001, 0.029, 90), np.linspace(0.03, 0.9, 3000))
    labels = (scores >= 0.03) & (np.random.default_rng(0).random(3090) < scores)
    given = {"weight": np.where(scores < 0.03, 100, 1), "threshold": 0.03, "unsure": "fail"}
    result = calibcli.evaluate(
        labels, scores, **given, require=["sensitivity >= 0.96", "auc > 0.6"]
    )
    events = labels.sum()
    assert result.sensitivity_ci_low == pytest.approx(events / (events + 384), abs=0.001)
    assert [check.outcome for check in result.checks] == ["fail", "fail"]


def test_a_difference_rests_on_the_side_with_fewer_clusters(tmp_path):
    labels, scores = draw(600)
    few, enough, many = (
        write_csv(tmp_path / f"{k}.csv", label=labels, score=scores, c=np.arange(600) % k)
        for k in (29, 200, 300)
    )
    gate = ["--unpaired", "--cluster", "c", "--require", "auc_diff > -0.4", "--unsure", "fail"]
    assert run("compare", enough, many, *gate).exit_code == 0
    for pair in ((few, many), (many, few)):
        assert "only 29 clusters" in words(run("compare", *pair, *gate).stdout)


def test_rows_of_weight_zero_are_counted_as_left_out():
    text = "label,score,w,g\n0,.1,1,a\n1,.9,1,a\n1,.2,0,b\n0,.3,0,b\n0,.3,0,b\n"
    args = ["auc", "-", "--weight", "w", "--by", "g", "--require", "share_dropped < 0.5"]
    results = run_json(*args, stdin=text, code=1)["results"]
    assert [one["metrics"]["n_dropped"] for one in results] == [3, 0, 3]


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_a_pass_that_is_unsure_says_so_first_and_cites_the_gated_metric(form):
    pair = [SAMPLES / "logistic.csv", SAMPLES / "naive_bayes.csv", "--threshold", "fpr=1%"]
    gate = ["--require", "sensitivity_diff >= -0.1", "--unsure", "pass", "--format", form]
    shown = words(run("compare", *pair, *gate).stdout).replace("\\", "")
    value = "| 0.953 | 0.835 | -0.12" if form == "markdown" else "is -0.1179"
    marks = ["PASSED, unsure", f"sensitivity_diff at 1% false positives {value}", "is better than"]
    assert sorted(marks, key=shown.index) == marks
    assert ": sensitivity at 1% false positives is " in shown


def test_a_widened_interval_says_why(sites):
    args = ["auc", sites, "--by", "site", "--require", "auc > 0.6", "--min-per-class", 5]
    assert "95% CI widened for 4 groups" in words(run(*args, "--unsure", "pass").stdout)


@pytest.mark.parametrize(("rate", "few", "many"), [("ppv", 0.996, 0.9), ("npv", 0.004, 0.1)])
def test_a_predictive_value_needs_thirty_calls(rate, few, many):
    labels, scores = draw(3000)
    for threshold, passed in ((few, False), (many, True)):
        given = {"threshold": threshold, "require": f"{rate} > 0.3", "unsure": "fail"}
        assert calibcli.evaluate(labels, scores, **given).passed == passed


def test_a_group_that_has_all_but_vanished_is_named_and_fails(tmp_path):
    (labels, scores), site = draw(1200), np.arange(1200) // 600
    old = write_csv(tmp_path / "old.csv", label=labels, score=scores, site=site)
    new = write_csv(tmp_path / "new.csv", label=labels[:608], score=scores[:608], site=site[:608])
    args = ["compare", old, new, "--unpaired", "--by", "site", "--min-per-class", 30]
    result = run(*args, "--require", "auc_diff > -0.5", "--unsure", "fail")
    assert (result.exit_code, 'site=1 is missing from "new"' in words(result.stdout)) == (1, True)


def test_a_large_group_with_short_follow_up_is_not_small(tmp_path):
    (labels, scores), site = draw(600), np.arange(600) // 300
    path = write_csv(
        tmp_path / "p.csv",
        label=labels,
        score=scores,
        site=site,
        t=np.where(labels, 1, 9 - 6 * site),
    )
    design = ["--follow-up", "t", "--horizon", 5, "--by", "site", "--min-per-class", 30]
    assert run("auc", path, *design, "--require", "auc > 0.5").exit_code == 1


@pytest.mark.parametrize(("right", "outcome"), [(1, "fail"), (99, "skipped")])
def test_a_group_whose_answers_are_nearly_all_wrong_is_not_small(right, outcome):
    truth = np.arange(100) % 3
    said = np.where(np.arange(100) < right, truth, (truth + 1) % 3)
    result = calibcli.evaluate(
        truth,
        np.linspace(0.4, 0.9, 100),
        predicted=said,
        by=["a"] * 100,
        min_per_class=10,
        require="multi_accuracy >= 0.6",
    )
    assert [one["outcome"] for one in result.to_dict()["checks"] if one["by"]] == [outcome]


def test_groups_of_nearly_all_right_answers_share_alpha_too():
    truth = np.arange(2000) % 3
    said = np.where(np.arange(2000) % 100 < 90, truth, (truth + 1) % 3)
    said[:7] = (truth[:7] + 1) % 3
    options = {"by": np.arange(2000) // 100, "min_per_class": 30, "unsure": "pass"}
    scores, rule = np.linspace(0.4, 0.9, 2000), "multi_accuracy >= 0.9"
    assert calibcli.evaluate(truth, scores, predicted=said, require=rule, **options).passed
