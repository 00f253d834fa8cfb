"""A stored JSON result as the baseline of `compare`."""

import json

import numpy as np
import pytest

import calibcli
from tests.helpers import (
    CASES,
    CLEAN,
    DESIGNS,
    REFERENCE,
    ROOT,
    draw,
    refusal,
    run,
    run_json,
    write_csv,
)

OLD, NEW = REFERENCE / "gbsg_logistic.csv", REFERENCE / "gbsg_boosting.csv"
FIRST_RELEASE = json.loads((ROOT / "tests/data/released/478d933.json").read_text())


def store(folder, path, *args, command="report"):
    stored = folder / f"{path.stem}.json"
    stored.write_text(run(command, path, *args, "--json").stdout)
    return stored


def essentials(document):
    kept = ("model", "baseline", "by", "group", "metrics")
    return [
        {key: result[key] for key in kept} | {"thresholds": result["tables"].get("thresholds")}
        for result in document["results"]
    ]


@pytest.fixture
def later(tmp_path):
    """Another sample with the same columns: every other row."""

    def half_of(path):
        header, *lines = path.read_text().splitlines()
        (tmp_path / "later.csv").write_text("\n".join([header, *lines[::2]]))
        return tmp_path / "later.csv"

    return half_of


@pytest.mark.parametrize(
    ("path", "options"),
    [
        (OLD, ""),
        (OLD, "--by menopause --by grade --max-fpr 0.2 --bins 4"),
        (OLD, "--threshold fpr=10% --threshold 0.4 --by menopause"),
        (DESIGNS / "pbc_visits.csv", "--cluster patient --threshold 0.2 --threshold 0.3"),
        (DESIGNS / "gbsg_follow_up.csv", "--follow-up days --horizon 1825 --by menopause"),
        (CASES / "logits.csv", "--scale logit"),
    ],
)
def test_equals_the_unpaired_comparison_of_the_rows(path, options, later, tmp_path):
    args = [later(path), *options.split()]
    ours = run_json("compare", store(tmp_path, path, *options.split()), *args)
    expected = run_json("compare", path, *args, "--unpaired")
    assert essentials(ours) == essentials(expected)
    assert ours["settings"] == expected["settings"]


def test_it_may_come_through_a_pipe_and_gates(tmp_path):
    stored = store(tmp_path, OLD, "--curve").read_text()
    for rule, code in (("auc_diff >= -0.2", 0), ("auc_diff >= 0.1", 1)):
        assert run("compare", "-", NEW, "--require", rule, stdin=stored).exit_code == code
    assert (
        "(unpaired)" in run("compare", "-", NEW, "--plot", tmp_path / "f.svg", stdin=stored).stdout
    )


def test_a_result_of_the_first_release_opens_whole(later):
    stored = FIRST_RELEASE["report reference/gbsg_logistic.csv --by menopause --json"]["stdout"]
    args = [later(OLD), "--by", "menopause", "--threshold", 0.5]
    ours = run_json("compare", "-", *args, stdin=json.dumps(stored))["results"]
    expected = run_json("compare", OLD, *args, "--unpaired")["results"]
    for one, other in zip(ours[3:], expected[3:], strict=True):
        untested = {k for k, value in one["metrics"].items() if value is None}
        # That release stored these values, but errors only for the first two.
        assert not untested & {"auc_diff_p", "brier_diff_p", "log_loss_diff", "sensitivity_diff"}
        assert untested >= {"log_loss_diff_p", "sensitivity_diff_se", "brier_skill_diff"}
        rest = {name: value for name, value in other["metrics"].items() if name not in untested}
        assert {name: one["metrics"][name] for name in rest} == pytest.approx(rest)
    assert "stored_lacks_metrics" in [note["code"] for note in ours[0]["notes"]]


@pytest.mark.parametrize("unsure", ["estimate", "pass", "fail"])
@pytest.mark.parametrize("rule", ["brier_skill_diff > -0.9", "log_loss_diff_ci_high < 9"])
def test_no_rule_passes_on_what_the_first_release_never_stored(rule, unsure):
    stored = FIRST_RELEASE["report reference/gbsg_logistic.csv --by menopause --json"]["stdout"]
    args = ["compare", "-", NEW, "--require", rule, "--unsure", unsure]
    (check,) = run_json(*args, code=1, stdin=json.dumps(stored))["checks"]
    assert (check["value"], check["outcome"]) == (None, "fail")


def test_what_was_not_stored_fails_a_gate(tmp_path):
    stored = store(tmp_path, OLD, command="auc")
    assert run("compare", stored, NEW, "--require", "auc_diff > -0.3").exit_code == 0
    assert run("compare", stored, NEW, "--require", "brier_diff < 0.9").exit_code == 1


def test_another_alpha_changes_no_difference(tmp_path):
    ours = run_json("compare", store(tmp_path, OLD), NEW, "--alpha", 0.2)["results"]
    expected = run_json("compare", OLD, NEW, "--alpha", 0.2, "--unpaired")["results"]
    assert (ours[0]["metrics"]["auc_ci_low"], ours[1]["metrics"]) == (None, expected[1]["metrics"])


@pytest.mark.parametrize(
    ("then", "now", "named"),
    [
        ("--bins 5", "--get auc_diff", "with --bins 5"),
        ("", "--max-fpr 0.1", "without --max-fpr"),
        ("--threshold 0.3", "--threshold 0.4", "with --threshold 0.3"),
        ("", "--threshold fpr=1%", "with --threshold 0.5"),
        ("", "--by grade", "without --by grade"),
        ("--weight grade", "", "with --weight grade"),
        ("", "--cluster id", "without --cluster"),
        ("--positive 0", "", "with --positive 0"),
        ("--scale logit", "", "--scale logit --scale probability"),
        ("--follow-up grade --horizon 2", "--follow-up grade --horizon 3", "with --horizon 2"),
        (
            "--follow-up grade --horizon 2 --competing 2",
            "--follow-up grade --horizon 2 --competing 3",
            "with --competing 2",
        ),
        (f"{NEW}", "", "one model"),
    ],
)
def test_other_settings_are_refused(then, now, named, tmp_path):
    result = run("compare", store(tmp_path, OLD, *then.split()), OLD, *now.split())
    assert (result.exit_code, named in result.stderr) == (3, True), result.stderr


def test_scales_may_differ_if_each_is_stated(tmp_path):
    stored = store(tmp_path, CASES / "logits.csv", "--scale", "logit")
    results = run_json("compare", stored, CLEAN, "--scale", "logit", "--scale", "probability")
    assert results["results"][1]["metrics"]["brier_diff"] == 0


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"schema_version": 1', '"schema_version": 2', "later_version"),
        ('"errors": []\n}', "", "damaged_file"),
        ('"auc_se": ', '"auc_se": -', "damaged_file"),
        ('"auc": 0', '"auc": 7', "damaged_file"),
        ('"auc_se": 0', '"auc_se": 50', "damaged_file"),
        ('"sensitivity_se": 0', '"sensitivity_se": 1', "damaged_file"),
        ('"brier_skill": ', f'"brier_skill": {"9" * 400}, "x": ', "damaged_file"),
        ('"n": 408', '"n": "many"', "damaged_file"),
        ('"by": null', '"by": "site"', "damaged_file"),
    ],
)
def test_a_damaged_or_later_result_is_refused(old, new, code, tmp_path):
    stored = store(tmp_path, OLD)
    stored.write_text(stored.read_text().replace(old, new))
    assert refusal("compare", stored, NEW)["code"] == code


@pytest.mark.parametrize("args", [["auc"], ["compare", NEW]])
def test_anywhere_else_it_is_named_for_what_it_is(args, tmp_path):
    assert "stored result" in refusal(*args, store(tmp_path, OLD))["message"]


@pytest.fixture
def two_samples(tmp_path):
    def sample(name, seed):
        labels, scores = draw(800, seed)
        age = np.random.default_rng(seed).normal(40 + 9 * seed, 30, 800).round(2)
        return write_csv(tmp_path / name, label=labels, score=scores, age=age, site=age > 45)

    return sample("old.csv", 0), sample("new.csv", 1)


def test_new_rows_are_cut_at_the_stored_quantiles(two_samples, tmp_path):
    (old, new), by = two_samples, ["--by", "age:q4"]
    stored = run_json("compare", store(tmp_path, old, *by), new, *by)
    from_rows = run_json("compare", old, new, "--unpaired", *by)
    differences = [
        [(result["group"], result["metrics"].get("auc_diff")) for result in one["results"]]
        for one in (stored, from_rows)
    ]
    assert differences[0] == differences[1]
    assert len(stored["results"]) == 10


@pytest.mark.parametrize(("command", "by"), [("report", "site+age:q4"), ("scan", "site")])
def test_groups_that_the_baseline_cannot_have_are_refused(command, by, two_samples, tmp_path):
    stored = store(tmp_path, two_samples[0], "--by", by, command=command)
    assert refusal("compare", stored, two_samples[1], "--by", by)["code"] == "other_settings"


@pytest.mark.parametrize("scale", ["percent", ["percent", "percent"]])
def test_python_takes_a_baseline_with_a_scale(scale):
    labels, scores = draw(200)
    old = calibcli.evaluate(labels, scores * 100, scale="percent")
    both = calibcli.compare(labels, {"old": old, "new": scores * 100}, scale=scale)
    assert both["new"].brier_diff == 0


def test_groups_that_are_all_spelt_otherwise_are_refused(tmp_path):
    labels, scores = draw(200)
    old, new = (
        write_csv(tmp_path / f"{one}.csv", label=labels, score=scores, k=np.arange(200) % 2 * one)
        for one in (1, 1.0)
    )
    error = refusal("compare", store(tmp_path, old, "--by", "k"), new, "--by", "k")
    assert "include none of those of the new rows" in error["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("sort_keys", [False, True])
def test_it_opens_as_other_programs_save_it(encoding, sort_keys, tmp_path):
    stored = store(tmp_path, OLD)
    expected = run_json("compare", stored, NEW)["results"]
    text = json.dumps(json.loads(stored.read_text()), sort_keys=sort_keys, indent=4)
    stored.write_text(text, encoding=encoding, newline="\r\n")
    assert [r["metrics"] for r in run_json("compare", stored, NEW)["results"]] == [
        r["metrics"] for r in expected
    ]


@pytest.mark.parametrize(
    ("then", "now", "columns", "code"),
    [
        ("died", "readmitted", ["readmitted"], 3),
        ("label", "readmitted", ["label", "readmitted"], 3),
        ("label", "y", ["y"], 0),
    ],
)
def test_another_label_is_refused_or_named(then, now, columns, code, tmp_path):
    labels, scores = draw(100)
    old = write_csv(tmp_path / "old.csv", score=scores, **{then: labels})
    new = write_csv(tmp_path / "new.csv", score=scores, **dict.fromkeys(columns, labels))
    result = run("compare", store(tmp_path, old, "--label", then), new, "--label", now, "--json")
    assert (result.exit_code, f"with --label {then}" in result.stderr) == (code, True)


@pytest.mark.parametrize("stored_is_raw", [False, True])
def test_one_threshold_is_not_a_probability_and_raw_units_at_once(stored_is_raw, tmp_path):
    labels, scores = draw(100)
    paths = [write_csv(tmp_path / f"{k}.csv", label=labels, score=scores * k) for k in (1, 100)]
    old, new = paths[::-1] if stored_is_raw else paths
    stored = store(tmp_path, old, "--threshold", "fpr=10%", "--threshold", 0.5)
    assert refusal("compare", stored, new, "--threshold", 0.5)["code"] == "mixed_scales"
    found = run_json("compare", stored, new, "--threshold", "fpr=10%")["results"][1]
    assert found["metrics"]["sensitivity_diff"] == 0


def test_an_option_that_is_newer_than_the_result_is_no_refusal(tmp_path):
    stored = json.loads(store(tmp_path, OLD).read_text())
    del stored["settings"]["binning"]
    for binning, is_defined in (("uniform", True), ("quantile", False)):
        document = run_json("compare", "-", NEW, "--binning", binning, stdin=json.dumps(stored))
        found = document["results"][1]["metrics"]
        assert (found["auc_diff"] is not None, found["ece_diff"] is not None) == (True, is_defined)


def test_the_evidence_of_a_stored_baseline_still_counts(tmp_path):
    labels, scores = draw(600)
    heavy = np.where(np.arange(600) < 6, 1e4, 1)
    old = write_csv(tmp_path / "old.csv", label=labels, score=scores, w=heavy)
    new = write_csv(tmp_path / "new.csv", label=labels, score=scores, w=np.ones(600))
    gate = ["--weight", "w", "--require", "brier_diff < 0.9", "--unsure", "fail"]
    assert run("compare", store(tmp_path, new, "--weight", "w"), new, *gate).exit_code == 0
    assert run("compare", store(tmp_path, old, "--weight", "w"), new, *gate).exit_code == 1


def test_a_confidence_that_was_stored_as_a_probability_is_doubted(tmp_path):
    labels, scores = draw(200)
    path = write_csv(
        tmp_path / "a.csv",
        label=labels,
        said=1 * (scores > 0.5),
        score=np.maximum(scores, 1 - scores),
    )
    for options, is_doubted in (([], True), (["--predicted", "said"], False)):
        run("report", path, *options, "-o", tmp_path / "old.json")
        shown = run("compare", tmp_path / "old.json", path, "--predicted", "said").stdout
        assert ("(stored_other_scores)" in shown) == is_doubted
