"""The words must follow from the intervals."""

import html

import numpy as np
import pytest
from scipy.special import logit

import calibcli
from tests.helpers import (
    CASES,
    CLEAN,
    DESIGNS,
    REFERENCE,
    draw,
    metrics,
    note_codes,
    run,
    run_json,
    words,
    write_csv,
)


def said(*args, stdin=None):
    return words(run(*args, stdin=stdin).stdout)


@pytest.mark.parametrize(
    ("scenario", "rows", "expected"),
    [
        ("overconfident", 2000, "Predictions are too extreme"),
        ("underconfident", 2000, "Predictions are too timid"),
        ("shrunk", 2000, "Risks are too low"),
        ("calibrated", 40, "These data cannot tell whether the risks are right"),
        ("random", 200, "cannot tell the ranking from chance"),
    ],
)
def test_known_faults_are_named(scenario, rows, expected):
    shown = said("report", "-", stdin=run("simulate", scenario, "--rows", rows).stdout)
    assert expected in shown
    assert "well calibrated" not in shown


@pytest.mark.parametrize(
    ("size", "expected"),
    [(2, "These data cannot tell"), (500, "No error in overall level or spread")],
)
def test_exact_calibration_reassures_only_with_enough_rows(size, expected):
    cells = [(1, 0.2, 1), (0, 0.2, 4), (1, 0.8, 4), (0, 0.8, 1)]
    text = "label,score,k\n" + "".join(f"{y},{p},{k * size}\n" for y, p, k in cells)
    assert expected in said("reliability", "-", "--count", "k", stdin=text)


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_every_format_for_people_has_the_diagnosis(form):
    shown = said("report", REFERENCE / "gbsg_logistic.csv", "--format", form)
    assert "Risks are too low: 70% had the event, 53% were predicted (O:E 1.33, 95% CI" in shown


def test_hl_says_when_the_textbook_test_would_differ():
    # hoslem.test gives p = 0.046 on G - 2 degrees of freedom; on G it is 0.26.
    shown = said("hl", REFERENCE / "wdbc_knn.csv")
    assert "HL-C, no misfit detected: p = 0.2617 on 3 df. Had the model been fitted" in shown


def test_compare_begins_with_who_is_better_at_what():
    shown = said("compare", REFERENCE / "gbsg_logistic_div10.csv", REFERENCE / "gbsg_logistic.csv")
    assert shown.startswith(
        "gbsg_logistic is better than gbsg_logistic_div10 on Brier score and log loss"
    )
    assert "cannot tell gbsg_logistic and gbsg_logistic_div10 apart on AUC" in shown
    shown = said("compare", CLEAN, CASES / "compare-shuffled.csv")
    assert "The data cannot tell compare-shuffled and clean apart on AUC" in shown


def test_a_reversed_model_is_worse_than_chance():
    assert "The ranking is worse than chance" in said("auc", CASES / "reversed-scores.csv")


def test_a_misfit_that_level_and_slope_miss_is_still_said():
    # Errors of +10, -20 and +10 points cancel in both O:E and the slope.
    cells = [(0.25, 350), (0.5, 300), (0.75, 850)]
    text = "label,score,k\n" + "".join(f"1,{p},{k}\n0,{p},{1000 - k}\n" for p, k in cells)
    shown = said("report", "-", "--count", "k", stdin=text)
    assert shown.startswith("Some risks are too high: at a risk of 0.5, 30% had the event")


@pytest.mark.parametrize("command", ["report", "hl"])
def test_a_misfit_scattered_over_all_scores_is_said(command):
    # Each of ten scores is off by about two standard errors, up and down in turn.
    cells = [(p / 100, 10 * p + (30 if p % 10 else -30)) for p in range(30, 80, 5)]
    text = "label,score,k\n" + "".join(f"1,{p},{k}\n0,{p},{1000 - k}\n" for p, k in cells)
    (result,) = run_json(command, "-", "--count", "k", stdin=text)["results"]
    assert result["findings"][0]["code"] == "misfit"
    assert "misfit" in result["findings"][0]["message"]


def test_a_winner_must_survive_holm(tmp_path):
    labels, scores = draw(300)
    noisy = (scores + np.random.default_rng(3).normal(0, 0.1, 300)).clip(0.01, 0.99)
    path = write_csv(tmp_path / "p.csv", label=labels, a=scores, b=noisy, c=noisy)
    pair = ["compare", path, "--score", "a", "--score", "b"]
    alpha = ["--alpha", 1.5 * metrics(*pair, index=1)["auc_diff_p"]]
    winner = "a is better than b on AUC"
    assert winner in said(*pair, *alpha)
    assert winner not in said(*pair, "--score", "c", *alpha)


@pytest.mark.parametrize("seed", range(5))
def test_one_model_on_two_scales_has_no_winner(seed, tmp_path):
    labels, scores = draw(3000, seed)
    path = write_csv(tmp_path / "p.csv", label=labels, p=scores, z=logit(scores))
    args = ["compare", path, "--score", "p", "--score", "z", "--scale", "probability"]
    found = metrics(*args, "--scale", "logit", index=1)
    assert (found["brier_diff_p"], found["log_loss_diff_p"], found["ece_diff"]) == (1, 1, 0)
    assert "better than" not in said(*args, "--scale", "logit")


def test_the_verdict_says_what_it_assumes_when_ids_repeat(tmp_path):
    labels, scores = draw(100)
    path = write_csv(tmp_path / "p.csv", id=np.arange(100) // 2, label=labels, score=scores)
    assert said("auc", path).startswith("Every interval is in doubt (repeated_ids)")
    codes = [one["code"] for one in run_json("auc", path)["results"][0]["findings"]]
    assert codes == ["assumes_independence", "cannot_tell"]
    assert "independent" not in said("auc", path, "--cluster", "id")


def cells(*rows):
    """Of (score, events, non-events), as a file for --count."""
    return "label,score,k\n" + "".join(f"1,{p},{a}\n0,{p},{b}\n" for p, a, b in rows)


def findings(*args, index=0, stdin=None):
    return run_json(*args, stdin=stdin)["results"][index]["findings"]


OVERSURE_AT_SEVEN_TENTHS = cells((0.7, 82, 118), (0.9, 1830, 170), (0.95, 5690, 310))


def test_a_local_misfit_is_a_problem_though_the_level_is_right():
    found = findings("report", "-", "--count", "k", stdin=OVERSURE_AT_SEVEN_TENTHS)
    spread, local = (one for one in found if one["problem"])
    assert (spread["code"], local["code"]) == ("too_timid", "local_misfit")
    assert "at a risk of 0.7, 41% had the event" in local["message"]
    assert "82 observed, 140.0 expected" in local["message"]


def test_a_significant_but_slight_error_is_called_slight():
    text = cells((0.2, 21_000, 79_000), (0.6, 61_500, 38_500))
    found = findings("reliability", "-", "--count", "k", stdin=text)
    assert (found[0]["code"], found[0]["problem"]) == ("risks_too_low", False)
    assert found[0]["message"].startswith("Risks are slightly too low")


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_every_format_has_the_findings_of_the_json(form):
    args, text = ["report", "-", "--count", "k"], OVERSURE_AT_SEVEN_TENTHS
    shown = html.unescape(said(*args, "--format", form, stdin=text)).replace("\\", "")
    places = [shown.find(finding["message"]) for finding in findings(*args, stdin=text)]
    assert -1 not in places
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        # Of those left alone 40% have the event; of those acted on, 10%. The threshold is 20%.
        ([(0.1, 400, 600), (0.5, 600, 400)], "worse_than_treat_all"),
        ([(0.1, 10, 990), (0.5, 100, 900)], "worse_than_treat_none"),
        ([(0.1, 100, 900), (0.5, 500, 500)], None),
    ],
)
def test_acting_on_the_model_is_held_against_no_model(rows, code):
    found = findings("confusion", "-", "--count", "k", "--threshold", 0.2, stdin=cells(*rows))
    assert [one["code"] for one in found if one["problem"]] == [code] * bool(code)


def sites(tmp_path, count, rows, broken=()):
    labels, scores = draw(count * rows, seed=4)
    site = np.arange(count).repeat(rows)
    scores = np.where(np.isin(site, broken), scores / 3, scores)
    return write_csv(tmp_path / "sites.csv", label=labels, score=scores, site=site)


def test_many_sound_small_sites_get_no_finding(tmp_path):
    document = run_json("report", sites(tmp_path, 200, 30), "--by", "site")
    groups = document["results"][1:]
    assert sum(group["metrics"]["hl_c_p_external"] < 0.05 for group in groups) > 5
    assert [group["findings"] for group in groups if group["findings"]] == []
    assert document["summaries"][0]["findings"] == []


def test_an_end_of_the_range_that_rests_on_few_cases_is_marked(tmp_path):
    labels, scores = draw(2040)
    site = np.minimum(np.arange(2040) // 1000, 2)
    scores = np.where(site == 2, scores / 10, scores)
    path = write_csv(tmp_path / "a.csv", label=labels, score=scores, site=site)
    message = run_json("report", path, "--by", "site")["summaries"][0]["findings"][0]["message"]
    assert message.endswith("(2), more than chance explains; in 2, only 19 events.")


def test_a_broken_site_is_named_and_the_sites_are_said_to_differ(tmp_path):
    args = ["report", sites(tmp_path, 20, 300, broken=[7]), "--by", "site"]
    document = run_json(*args)
    assert [r["group"] for r in document["results"][1:] if r["findings"]] == ["7"]
    assert document["summaries"][0]["findings"][0]["code"] == "groups_differ"
    assert "site=7: Risks are too low" in said(*args)
    assert "The groups of site differ in how far off the risks are" in said(*args)


@pytest.mark.parametrize(("lost", "noted"), [(20, False), (21, True)])
def test_losing_over_a_fifth_of_the_rows_is_noted(lost, noted, tmp_path):
    labels, scores = draw(100)
    path = write_csv(
        tmp_path / "p.csv", label=[""] * lost + [*map(str, labels[lost:])], score=scores
    )
    assert ("many_rows_left_out" in note_codes("auc", path, "--drop-missing")) == noted


def test_groups_with_unlike_sensitivity_are_said_to_differ_and_shown(tmp_path):
    rng, group = np.random.default_rng(0), np.arange(3000) % 3
    scores = np.array([0.05, 0.11, 0.4])[group] * rng.uniform(0.5, 2.3, 3000)
    path = write_csv(tmp_path / "p.csv", label=rng.random(3000) < scores, score=scores, age=group)
    args = ["report", path, "--by", "age", "--threshold", 0.1]
    lowest = metrics(*args, index=1)["sensitivity"]
    shown = said(*args)
    assert f"in sensitivity at threshold 0.1: it runs from {lowest:.1%} (0) to 100% (2)" in shown
    assert f"{lowest:.4f}" in shown
    assert "Calibration was tested in 3 of 3 groups, and none is clearly off" in shown


@pytest.mark.parametrize("threshold", [0.2, 0.5, "fpr=10%"])
def test_sound_small_sites_do_not_differ_in_their_rates(threshold):
    labels, scores = draw(1500 * 14)
    found = calibcli.evaluate(labels, scores, by=np.arange(len(labels)) // 14, threshold=threshold)
    assert found.summaries[0]["findings"] == []


def test_only_the_groups_that_were_tested_are_spoken_for(tmp_path):
    labels, scores = draw(1206, seed=2)
    site = np.minimum(np.arange(1206) // 400, 3) + (np.arange(1206) >= 1203)
    labels[1200:], scores = [0, 0, 0, 1, 1, 1], np.where(site == 0, scores * 0.6, scores)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, site=site)
    ratios = [metrics("report", path, "--by", "site", index=k)["oe_ratio"] for k in (1, 2, 3)]
    shown = said("report", path, "--by", "site", "--meta")
    assert f"3 of 5 groups with enough cases to test, O:E runs from {min(ratios):.2f}" in shown
    assert "Ranking was tested in 3 of 5 groups" in shown
    assert "Calibration was tested" not in shown


def test_a_gain_is_claimed_only_at_the_thresholds_where_it_holds(tmp_path):
    labels, scores = draw(4000)
    path = write_csv(tmp_path / "p.csv", label=labels, a=np.minimum(scores, 0.6), b=scores)
    args = ["compare", path, "--score", "a", "--score", "b", "--threshold", 0.2, "--threshold", 0.7]
    by_code = {one["code"]: one["message"] for one in findings(*args, index=1)[::-1]}
    assert "net benefit (at threshold 0.7)" in by_code["better_than_baseline"]
    assert "0.2" not in by_code["better_than_baseline"].partition(":")[0]


def test_evidence_is_not_counted_in_copies():
    labels, scores = (np.tile(values, 10) for values in draw(16, seed=1))
    found = calibcli.evaluate(labels, scores, cluster=np.tile(np.arange(16), 10)).findings
    fewer = min(labels.sum(), (1 - labels).sum()) // 10
    assert any(f"occur in only {fewer} clusters" in one.message for one in found)


def test_the_top_class_is_spoken_of_as_answers(tmp_path):
    correct, confidence = draw(600)
    columns = {"label": np.arange(600) % 3, "score": confidence**0.3}
    path = write_csv(tmp_path / "p.csv", **columns, said=(columns["label"] + 1 - correct) % 3)
    first = findings("report", path, "--predicted", "said")[0]["message"]
    assert first.startswith(
        f"The model is overconfident (top class): {correct.mean():.0%} were right"
    )


@pytest.mark.parametrize("ending", ["md", "html", "svg"])
@pytest.mark.parametrize("command", ["compare", "confusion"])
def test_the_horizon_and_the_target_stand_with_the_numbers(command, ending, tmp_path):
    models = [DESIGNS / "gbsg_follow_up.csv", "--score", "old", "--score", "score"]
    design = ["--follow-up", "days", "--horizon", 1825, "--threshold", "fpr=10%"]
    path = tmp_path / f"out.{ending}"
    shown = run(command, *models, *design, "--plot" if ending == "svg" else "-o", path).stdout
    assert "Decisions, events by time 1825, rates at 10% false positives" in shown
    assert "by time 1825" in path.read_text()
    assert "at 10% false positives" in path.read_text()


@pytest.mark.parametrize("swapped", [False, True])
def test_reassurance_needs_the_rarer_outcome_to_fit_too(swapped):
    labels, scores = np.arange(80) % 5 > 0, np.linspace(0.8, 0.9, 80)
    if swapped:
        labels, scores = ~labels, 1 - scores
    shown = " ".join(one.message for one in calibcli.evaluate(labels, scores).findings)
    assert "These data cannot tell whether the risks are right" in shown


def test_a_weighted_share_of_right_answers_says_so():
    risks, labels = np.tile([0.6, 0.3, 0.1], (40, 1)), [0, 0, 1, 2] * 10
    result = calibcli.evaluate(labels, risks, classes=True, weight=[9, 9, 1, 1] * 10)
    assert "right on 90% of the rows, by weight" in str(result.findings)


def test_a_class_is_at_fault_only_beyond_what_their_number_explains():
    """Each of 20 classes is given 1 / 20, and one occurs 2.5 or 4 standard errors too often."""

    def found(excess):
        sizes = np.append(1000 + excess, np.full(19, 1000 - excess // 19))
        labels = np.arange(20).repeat(sizes)
        first = calibcli.evaluate(labels, np.full((len(labels), 20), 0.05), classes=range(20))
        own = first.classes["0"]
        assert own.oe_ratio_ci_low > 1
        return "risks_too_low" in [finding.code for finding in own.findings]

    assert (found(76), found(133)) == (False, True)


def test_stated_costs_decide_whether_acting_on_the_model_pays():
    # At 1:5 the model costs (100 + 5 * 160) / 1000, and flagging everyone 700 / 1000.
    text = cells((0.2, 160, 600), (0.7, 140, 100))
    args = "confusion", "-", "--count", "k", "--threshold", 0.5
    assert findings(*args, stdin=text)[-1]["code"] == "beats_no_model"
    first = findings(*args, "--cost", "1:5", stdin=text)[0]
    assert first["code"] == "worse_than_treat_all"
    assert "cost a row 0.9000 against 0.7000" in first["message"]


def test_a_group_that_does_not_rank_leads_and_is_not_called_too_extreme(tmp_path):
    labels, scores = draw(6000)
    scores[:1000] = scores[:1000][::-1].copy()
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, g=np.arange(6000) // 1000)
    shown = said("report", path, "--by", "g")
    assert shown.startswith("g=0: The scores say little about the outcome: AUC 0.")
    assert "g=0: Predictions are too extreme" not in shown
