"""Rules and options that a bad model would meet as well as a good one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import calibcli
from tests.helpers import run
from tests.run.gating import FLOOR, NO_WORSE, cases, doubts, of_classes


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        (["brier_diff >= -0.01"], {"rule_reversed"}),
        (["auc_ci_high < 0.99"], {"rule_reversed"}),
        (["auc_diff_p < 2"], {"rule_reversed"}),
        (["auc < 0.99", "auc_ci_low > 0.6"], set()),
        (["auc_se < 0.1", "oe_ratio < 2"], set()),
    ],
)
def test_a_rule_on_the_better_side_alone(rules, found, save):
    gate = [word for rule in rules for word in ("--require", rule)]
    assert doubts("compare", save(cases(), "old.csv"), save(cases()), *gate) == found


def test_a_level_given_as_alpha(save):
    args = "auc", save(cases()), *FLOOR, "--unsure", "fail", "--alpha"
    assert (doubts(*args, 0.95), doubts(*args, 0.2)) == ({"doubtful_alpha"}, set())


@pytest.mark.parametrize("more", [["--threshold", 1], ["--where", "score >= 0.5"]])
def test_a_threshold_that_divides_nothing(more, save):
    args = "compare", save(cases(), "old.csv"), save(cases()), "--threshold", 0.5, *more
    assert doubts(*args, "--require", "sensitivity_diff >= -0.01") - {"margin_too_wide"} == {
        "doubtful_threshold"
    }


def test_a_table_outside_the_tool_section_is_refused(save, tmp_path):
    path = save(cases())
    (tmp_path / "pyproject.toml").write_text('[tool.calibcli.auc]\n[auc]\nrequire = "auc > 0.99"')
    assert "[tool.calibcli.auc]" in run("auc", path, "--config", "pyproject.toml").stderr


@pytest.mark.parametrize(
    ("more", "found"),
    [
        ([], {"rule_met_by_design"}),
        (["--require", "fpr_diff < 0.05"], set()),
        (["--by", "site"], set()),
        (["--by", "site", "--group-thresholds"], {"rule_met_by_design"}),
    ],
)
def test_a_rule_on_the_rate_that_the_target_sets(more, found, save):
    pair = save(cases(), "old.csv"), save(cases()), "--threshold", "sensitivity=0.9"
    assert doubts("compare", *pair, "--require", "sensitivity_diff > -0.02", *more) == found


@pytest.mark.parametrize(("budget", "found"), [("200", {"doubtful_threshold"}), ("10%", set())])
def test_one_number_of_rows_for_samples_of_two_sizes(budget, found, save):
    pair = save(cases(), "old.csv"), save(cases(1000, seed=1)), "--unpaired"
    rule = "--threshold", f"top={budget}", "--require", "sensitivity_diff > -0.1"
    assert doubts("compare", *pair, *rule) == found


@pytest.mark.parametrize("name", ["group_thresholds", "drop_missing"])
def test_text_is_no_switch_in_python(name):
    with pytest.raises(calibcli.UsageError, match="True or False"):
        calibcli.evaluate([0, 1], [0.2, 0.7], **{name: "false"})


def test_a_reference_group_that_is_never_flagged(save):
    rows = cases()
    rows.loc[rows["site"] == "a", "score"] /= 100
    args = "--by", "site", "--against", "a", "--require", "sensitivity_diff > -0.05"
    assert doubts("confusion", save(rows), *args) == {"doubtful_threshold"}


def test_a_ratio_that_cannot_fail_and_groups_that_are_no_column(save):
    args = "--by", "site", "--against", "a", "--require", "flagged_ratio >= -0.2"
    assert run("confusion", save(cases()), *args).exit_code == 2
    with pytest.raises(calibcli.UsageError, match="has no column"):
        calibcli.evaluate([0, 1], [0.2, 0.7], by=cases().filter(like="sex"))


def test_a_threshold_that_all_but_a_few_rows_reach(save):
    rows = cases().assign(score=lambda rows: (0.5 + rows["score"] / 4).mask(rows["id"] < 5, 0))
    args = "--threshold", 0.4, "--require", "sensitivity > 0.9"
    assert doubts("confusion", save(rows), *args) == {"doubtful_threshold"}


def test_a_result_with_a_failed_check_is_false():
    rows = cases()
    rules = [None, "auc > 0.6", "auc > 0.99"]
    results = [calibcli.evaluate(rows["label"], rows["score"], require=rule) for rule in rules]
    assert list(map(bool, results)) == [True, True, False]


def test_an_empty_rule_does_not_switch_the_gate_off_in_python():
    with pytest.raises(calibcli.UsageError):
        calibcli.evaluate([0, 1], [0.2, 0.7], require="")


def test_a_target_that_is_met_on_two_non_events(save):
    rows = cases()
    left = pd.concat([rows[rows["label"] == 1], rows[rows["label"] == 0].head(2)])
    args = "--threshold", "fpr=5%", "--require", "sensitivity > 0.01"
    assert doubts("confusion", save(left), *args) == {"doubtful_threshold"}


@pytest.mark.parametrize(
    "design", [["--stratum", "id"], ["--cluster", "user", "--stratum", "user"]]
)
def test_strata_of_one_unit_each_do_not_widen_an_interval_over_the_limit(design, save):
    path = save(cases().assign(user=lambda rows: rows["id"] // 10))
    result = run("auc", path, *design, "--require", "auc > 0.85", "--unsure", "pass")
    assert result.exit_code == 3
    assert "alone in their stratum" in " ".join(result.stderr.split())


@pytest.mark.parametrize("rule", [["--require=auc > 0.99"], ["--config=gate.toml"], ["--json"]])
def test_an_option_whose_value_is_lost_does_not_swallow_the_next(rule, save):
    result = run("auc", save(cases()), "--name", *rule)
    assert result.exit_code == 2
    assert "--name needs a value" in result.stderr


def test_models_that_share_their_answers(save):
    rows = of_classes()
    chances = rows.filter(like="p_")
    answers, sure = chances.to_numpy().argmax(1), chances.max(axis=1)
    path = save(rows.assign(old=answers, new=answers, a=sure, b=sure**2))
    args = "compare", path, "--score", "a", "--score", "b", "--predicted", "old", "--require"
    assert doubts(*args, "multi_accuracy_diff > -0.02") == {"rule_met_by_design"}
    assert doubts(*args, "multi_accuracy_diff > -0.02", "--predicted", "new") == set()
    assert doubts(*args, "auc_diff > -0.02") == set()


@pytest.mark.parametrize("rule", ["auc >= -0.01", "auc > 0", "sensitivity >= 0", "f1 > -0.02"])
def test_a_rule_that_lost_its_diff(rule, save):
    pair = save(cases(), "old.csv"), save(cases())
    result = run("compare", *pair, "--threshold", 0.4, "--require", rule)
    assert result.exit_code == 2
    assert f"{rule.split()[0]}_diff" in result.stderr


@pytest.mark.parametrize(
    ("target", "found"), [("sensitivity=0.9", {"rule_met_by_design"}), ("fpr=50%", set())]
)
def test_a_count_that_the_target_sets(target, found, save):
    args = "--threshold", target, "--require", "fn <= 200"
    assert doubts("confusion", save(cases()), *args) == found


def test_models_whose_names_differ_only_in_type():
    scores = [0.1, 0.2, 0.8, 0.9]
    with pytest.raises(calibcli.InputError, match="same name"):
        calibcli.compare([0, 0, 1, 1], {0: scores, 1: scores[::-1], "1": scores})


@pytest.mark.parametrize("target", ["top=10%", "top=200", "fpr=5%"])
def test_ties_that_leave_much_of_a_budget_unspent(target, save):
    rows, at = cases(), ["--threshold", target, "--require"]
    assert doubts("confusion", save(rows), *at, "ppv > 0.5") == set()
    rows.loc[::5, "score"] = 0.9
    assert doubts("confusion", save(rows), *at, "ppv > 0.5") == {"ties_at_target"}
    assert doubts("confusion", save(rows), *at, "sensitivity > 0.01") == set()


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        (["accuracy >= 0.8"], {"doubtful_metric"}),
        (["log_loss <= 0.6"], {"doubtful_metric"}),
        (["accuracy >= 0.8", "multi_accuracy >= 0.01"], set()),
    ],
)
def test_an_untrained_model_is_right_about_each_class(rules, found, save):
    rng = np.random.default_rng(0)
    chances = pd.DataFrame(rng.dirichlet(np.full(20, 5), 1000)).add_prefix("p_")
    path = save(chances.assign(label=rng.integers(20, size=1000)))
    required = [f"--require={rule}" for rule in rules]
    assert doubts("report", path, "--classes", "p_*", *required) == found


def test_a_model_that_knows_it_is_wrong_is_not_accurate(save):
    def graded(shift):
        confidence = expit(np.random.default_rng(0).normal(shift, 1, 1000))
        right = np.random.default_rng(1).random(1000) < confidence
        return pd.DataFrame({"id": range(1000), "right": right, "score": confidence})

    good, bad = save(graded(2), "good.csv"), save(graded(-2), "bad.csv")
    args = "--correct", "right", "--threshold", "0.5", "--require"
    assert doubts("report", good, *args, "accuracy >= 0.75") == set()
    assert doubts("report", bad, *args, "accuracy >= 0.75") == {"doubtful_metric"}
    assert doubts("compare", good, bad, *args, "accuracy_diff >= -0.1") == {"doubtful_metric"}


@pytest.mark.parametrize("rule", ["auc_diff > -1", "brier < 1", "brier_diff < 1"])
def test_a_limit_of_1_that_was_meant_as_a_percentage(rule, save):
    done = run("compare", save(cases(), "old.csv"), save(cases()), "--require", rule)
    assert done.exit_code == 2
    assert "could never fail" in done.stderr


def test_a_candidate_that_comes_first(save):
    old, new = save(cases(), "prod.csv"), save(cases(), "candidate.csv")
    assert "--baseline candidate" in run("compare", new, old, *NO_WORSE).stderr
    assert doubts("compare", new, old, *NO_WORSE, "--baseline", "prod") == set()
    assert doubts("compare", old, new, *NO_WORSE) == set()
    assert run("compare", new, old).exit_code == 0
    assert run("compare", new, old, *NO_WORSE, "--name", "v1", "--name", "v2").exit_code == 2
    crossed = "--name", "prod", "--name", "new", "--baseline", "prod"
    assert "another model has" in run("compare", new, old, *NO_WORSE, *crossed).stderr
    scores = dict.fromkeys(["new", "old"], cases()["score"])
    with pytest.raises(calibcli.UsageError, match="names suggest otherwise"):
        calibcli.compare(cases()["label"], scores, require=NO_WORSE[1])


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ("candidate/b.csv", "baseline/a.csv", 2),
        ("exports/b.csv", "prod/a.csv", 0),
        ("candidate.json", "prod.csv", 2),
        ("last.json", "prod.csv", 0),
    ],
)
def test_the_sides_show_in_a_path_or_a_stored_result(first, second, code, save):
    rows = save(cases(), first.replace(".json", ".csv"))
    if first != rows:
        run("auc", rows, "-o", first)
    assert run("compare", first, save(cases(), second), *NO_WORSE).exit_code == code


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        (["pauc_raw_diff >= -0.02"], {"margin_too_wide"}),
        (["sensitivity_diff >= -0.05", "n > 100"], {"margin_too_wide"}),
        (["pauc_raw_diff >= -0.0001"], set()),
        (["sensitivity_diff >= -0.05", "auc_diff >= -0.01"], set()),
    ],
)
def test_a_margin_that_is_wider_than_the_baselines_value(rules, found, save):
    args = save(cases(), "old.csv"), save(cases()), "--max-fpr", "0.01", "--threshold", "0.95"
    assert doubts("compare", *args, *(f"--require={rule}" for rule in rules)) == found


@pytest.mark.parametrize(("shift", "code"), [(0, 0), (3, 1)])
@pytest.mark.parametrize("rule", ["fpr <= 0.3", "flagged <= 0.45"])
def test_a_group_without_events_can_still_flag_too_many(rule, shift, code, save):
    rows = cases(4000)
    rows = rows[(rows["site"] != "d") | (rows["label"] == 0)]
    logits = np.log(rows["score"] / (1 - rows["score"])) + shift * (rows["site"] == "d")
    args = "--by", "site", "--min-per-class", "10", "--threshold", "0", "--require", rule
    path = save(rows.assign(score=logits))
    assert run("confusion", path, *args, "--accept", "group_of_one_class").exit_code == code


@pytest.mark.parametrize(("right", "found"), [(0.3, {"doubtful_metric"}), (0.9, set())])
@pytest.mark.parametrize("rule", ["f1 >= 0.8", "sensitivity >= 0.8"])
def test_a_rate_of_the_confidence_is_not_that_of_the_answers(rule, right, found, save):
    rng = np.random.default_rng(0)
    labels, is_right = rng.integers(5, size=2000), rng.random(2000) < right
    answers = np.where(is_right, labels, (labels + 1) % 5)
    scores = expit(rng.normal(np.where(is_right, 2, -2), 1))
    path = save(pd.DataFrame({"label": labels, "answer": answers, "score": scores}))
    args = "--predicted", "answer", "--threshold", 0.5, "--require", rule
    assert doubts("report", path, *args) == found


def test_a_file_is_not_gated_against_itself(save):
    path = save(cases().assign(other=lambda rows: rows["score"] ** 2))
    done = run("compare", path, f"./{Path(path).name}", *NO_WORSE)
    assert (done.exit_code, "named twice" in done.stderr) == (2, True)
    assert run("compare", path, path).exit_code == 0


@pytest.mark.parametrize(("top", "found"), [(3, {"rule_met_by_design"}), (2, set())])
def test_a_top_that_takes_in_every_class(top, found, save):
    args = "--classes", "p_*", "--top-k", top, "--require", "top_k_accuracy > 0.8"
    assert doubts("report", save(of_classes()), *args) == found


def test_a_failed_check_is_false():
    rows = cases()
    result = calibcli.evaluate(rows["label"], rows["score"], require=["auc > 0.99", "auc > 0.6"])
    assert list(map(bool, result.checks)) == [False, True]
