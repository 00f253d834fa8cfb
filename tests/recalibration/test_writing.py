"""simulate and recalibrate."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from tests.helpers import (
    CASES,
    CLEAN,
    DESIGNS,
    REFERENCE,
    SAMPLES,
    draw,
    metrics,
    run,
    run_json,
    words,
    write_csv,
)

TEST, TRAIN = REFERENCE / "recal_test.csv", REFERENCE / "recal_train.csv"
REPEATS = 300


def frame(*args, stdin=None):
    result = run(*args, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    ("scenario", "auc", "hl_c"),
    [
        ("perfect", (1, 0), None),
        # The SD of a chance AUC on 100 + 100 rows is sqrt(201 / 120000).
        ("random", (0.50, 0.041), (253, 80)),
        ("calibrated", (0.83, 0.03), (10.02, 4.42)),
        ("underconfident", (0.96, 0.01), (30.4, 5.5)),
    ],
)
def test_figure_4_of_jiang_et_al(scenario, auc, hl_c):
    simulated = run("simulate", scenario, "--repeats", REPEATS).stdout
    (summary,) = run_json("report", "-", "--by", "repeat", stdin=simulated)["summaries"]
    assert summary["groups"] == REPEATS
    if hl_c is None:
        assert summary["mean"]["hl_c_p"] is None
    # Three standard errors, plus the rounding of the published figure.
    for name, published, rounding in (("auc", auc, 0.005), ("hl_c_stat", hl_c or (0, 0), 0.05)):
        mean, sd = published
        assert summary["mean"][name] == pytest.approx(mean, abs=3 * sd / REPEATS**0.5 + rounding)
        assert summary["sd"][name] == pytest.approx(
            sd, abs=4.5 * sd / (2 * REPEATS) ** 0.5 + rounding
        )


def test_shrunk_is_calibrated_divided_by_ten():
    calibrated, shrunk = (frame("simulate", name, "--seed", 4) for name in ("calibrated", "shrunk"))
    assert list(shrunk) == ["id", "label", "score"]
    assert shrunk["label"].equals(calibrated["label"])
    assert shrunk["score"].to_numpy() == pytest.approx(calibrated["score"].to_numpy() / 10)


def test_overconfident_has_slope_one_half():
    found = metrics("report", "-", stdin=run("simulate", "overconfident", "--rows", 100_000).stdout)
    assert found["cal_slope"] == pytest.approx(0.5, abs=0.02)


def test_other_cells_are_kept_and_labels_are_not_needed():
    rows = [["note", " Score", "id"], ['a,"b"\nc', "0,25", "007"], ["=1+1 \xe9", "0,5", " 7"]]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(rows)
    result = run("recalibrate", "-", "--fit", TRAIN, stdin=text.getvalue().encode("latin-1"))
    written = list(csv.reader(io.StringIO(result.stdout_bytes.decode("latin-1"))))
    assert [row[::2] for row in written] == [row[::2] for row in rows]
    # At log-odds 0, Platt's map is its intercept, which R gives as 0.750968.
    assert logit(float(written[2][1])) == pytest.approx(0.750968, abs=1e-5)


@pytest.mark.parametrize("method", ["platt", "isotonic", "binning", "intercept"])
def test_cross_fitting_never_sees_the_row_it_scores(method, tmp_path):
    labels, scores = draw(30)
    flipped = np.append(1 - labels[0], labels[1:])
    first, second = (
        frame("recalibrate", write_csv(tmp_path / "p.csv", label=own, score=scores),
              "--method", method, "--folds", 30, "--bins", 3)["score"]
        for own in (labels, flipped)
    )  # fmt: skip
    assert first[0] == second[0]
    assert not first[1:].equals(second[1:])


def test_fitting_on_scored_rows_is_said():
    assert "same rows" in words(run("recalibrate", TEST, "--fit", TEST).stderr)
    assert "204 of the 408" in words(
        run("recalibrate", REFERENCE / "gbsg_boosting.csv", "--fit", TEST).stderr
    )
    assert "optimistic" not in run("recalibrate", TEST, "--fit", TRAIN).stderr


def test_three_bins_buy_calibration_with_auc():
    result = run("recalibrate", TEST, "--fit", TEST, "--method", "binning", "--bins", 3)
    after = metrics("report", "-", stdin=result.stdout)
    assert after["ece"] == pytest.approx(0, abs=1e-12)
    assert after["auc"] < 0.6583
    assert re.search(rf"AUC 0.66 \(.*?\) {after['auc']:.2f}", words(result.stderr))


def test_the_intercept_method_shifts_log_odds_until_totals_agree():
    new = frame("recalibrate", TEST, "--fit", TEST, "--method", "intercept")
    assert new["score"].sum() == pytest.approx(new["label"].sum())
    assert np.ptp(logit(new["score"]) - logit(pd.read_csv(TEST)["score"])) < 1e-9


def test_pipes_into_compare():
    piped = run("recalibrate", TEST, "--fit", TRAIN).stdout
    found = metrics("compare", TEST, "-", index=1, stdin=piped)
    assert (found["auc_diff"], found["brier_diff"]) == (
        0,
        pytest.approx(0.1975648 - 0.2429578, abs=1e-6),
    )


def test_logits_vectors_and_separate_labels():
    expected = pytest.approx(frame("recalibrate", CLEAN)["score"].to_numpy())
    logits = frame("recalibrate", CASES / "logits.csv", "--scale", "logit")
    assert logits["score"].to_numpy() == expected
    vectors = frame("recalibrate", CASES / "spark-parts", "--pool", "--score", "probability[1]")
    assert vectors["probability[1]"].to_numpy() == expected
    submission = CASES / "separate-labels.csv"
    flags = ["--labels-file", CASES / "answers.csv", "--label", "target", "--score", "target"]
    assert frame("recalibrate", submission, *flags)["id"].equals(pd.read_csv(submission)["id"])


@pytest.mark.parametrize(("name", "named"), [("logits", "--scale"), ("one-class", "one class")])
def test_what_cannot_be_fitted_is_refused(name, named):
    result = run("recalibrate", CASES / f"{name}.csv")
    assert (result.exit_code, result.stdout) == (3, "")
    assert named in result.stderr


def test_a_logistic_map_never_rounds_to_certainty():
    written = run("recalibrate", SAMPLES / "svm.csv").stdout
    assert all(0 < float(row["score"]) < 1 for row in csv.DictReader(io.StringIO(written)))


def test_every_fold_has_its_share_of_events(tmp_path):
    # One bin gives each row the event rate of the other folds.
    labels = np.arange(100) % 10 == 0
    path = write_csv(tmp_path / "p.csv", label=labels, score=draw(100)[1])
    new = frame("recalibrate", path, "--method", "binning", "--bins", 1)["score"]
    assert new.to_numpy() == pytest.approx(0.1)


@pytest.mark.parametrize("fit", [[], ["--fit", CASES / "reversed-scores.csv"]])
def test_a_map_that_reverses_the_ranking_is_said(fit):
    args = ["recalibrate", CASES / "reversed-scores.csv", *fit]
    assert "reverses the ranking" in words(run(*args).stderr)
    assert "reverses" not in words(run(*args, "--method", "intercept").stderr)


def test_the_remedy_for_certain_scores_works(tmp_path):
    labels, scores = draw(400)
    path = write_csv(tmp_path / "p.csv", label=labels, score=(scores * 3 - 1).clip(0, 1))
    assert "--method isotonic or --method binning" in words(run("recalibrate", path).stderr)
    for method in ("isotonic", "binning"):
        assert frame("recalibrate", path, "--method", method)["score"].between(0.01, 0.99).all()


def test_isotonic_interpolates_between_subnormal_scores(tmp_path):
    train = write_csv(tmp_path / "train.csv", label=[0, 1], score=[0, 4e-320])
    args = ["recalibrate", "-", "--fit", train, "--method", "isotonic"]
    assert frame(*args, stdin="score\n1e-320\n")["score"][0] == pytest.approx(0.25, abs=1e-3)


def test_a_cluster_stays_within_one_fold(tmp_path):
    # One bin gives all the rows of a fold one score.
    labels, scores = draw(300)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, c=np.arange(300) % 23)
    new = frame("recalibrate", path, "--method", "binning", "--bins", 1, "--cluster", "c")
    assert (new.groupby("c")["score"].nunique().max(), new["score"].nunique()) == (1, 5)
    assert "23 clusters" in run("recalibrate", path, "--cluster", "c", "--folds", 24).stderr


def test_a_map_is_fitted_under_censoring():
    path = DESIGNS / "gbsg_follow_up.csv"
    new = frame("recalibrate", path, "--fit", path, "--follow-up", "days", "--horizon", 1825)
    slope, _ = np.polyfit(logit(pd.read_csv(path)["score"]), logit(new["score"]), 1)
    # The reference value of cal_slope.
    assert slope == pytest.approx(1.0755452727)


@pytest.mark.parametrize(
    ("name", "code"), [("new.csv", 3), ("day=2/new.csv", 3), ("_new.csv", 0), ("out/new.csv", 0)]
)
def test_it_does_not_write_a_further_part_of_its_own_input(name, code, tmp_path):
    labels, scores = draw(100)
    write_csv(tmp_path / "part.csv", label=labels, score=scores)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    assert run("recalibrate", tmp_path, "--pool", "-o", tmp_path / name).exit_code == code
    assert (tmp_path / name).exists() == (code == 0)
