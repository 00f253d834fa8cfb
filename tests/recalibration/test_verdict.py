"""Whether a map helped, and what it does to the ranking."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from tests.helpers import SAMPLES, draw, run, words, write_csv

SVM = SAMPLES / "svm.csv"


def summary(*args):
    result = run("recalibrate", *args)
    assert result.exit_code == 0, result.stderr
    return words(result.stderr)


def too_extreme(path, size=3000, seed=0):
    labels, risks = draw(size, seed)
    return write_csv(path, label=labels, score=expit(3 * logit(risks)))


def test_a_gain_is_said_with_the_paired_interval(tmp_path):
    path = too_extreme(tmp_path / "p.csv")
    shown = summary(path, "-o", tmp_path / "new.csv")
    old, new = (pd.read_csv(one) for one in (path, tmp_path / "new.csv"))
    changes = (new["score"] - new["label"]) ** 2 - (old["score"] - old["label"]) ** 2
    cited = re.search(r"Brier score changed by (\S+) \(95% CI (\S+) to (\S+)\)", shown).groups()
    expected = [changes.mean(), *stats.norm(changes.mean(), changes.sem()).interval(0.95)]
    assert shown.startswith("The map helped:")
    assert list(map(float, cited)) == pytest.approx(expected, abs=5e-4)


def test_a_map_from_other_data_can_do_harm(tmp_path):
    labels, scores = draw(3000, 1)
    sound = write_csv(tmp_path / "sound.csv", label=labels, score=scores)
    assert summary(sound, "--fit", too_extreme(tmp_path / "p.csv")).startswith("The map did harm")


def test_no_gain_is_claimed_for_sound_scores_or_on_the_rows_of_the_fit(tmp_path):
    assert summary(SAMPLES / "logistic.csv").startswith("These data cannot tell whether")
    path = too_extreme(tmp_path / "p.csv")
    assert summary(path, "--fit", path).startswith("There is no clear evidence that the map helped")


def test_a_gain_in_one_loss_names_it():
    assert summary(SVM).startswith("The map helped, going by the Brier score:")


def test_the_coefficients_have_the_intervals_of_r():
    # confint.default(glm(label ~ qlogis(score), binomial)): 0.2667 to 1.6695, and 1.6274 to 2.8617.
    assert "a = 0.97 (95% CI 0.27 to 1.67) and b = 2.24 (95% CI 1.63 to 2.86)" in summary(SVM)


def test_the_ranking_is_the_maps_own_and_unlike_folds_are_named(tmp_path):
    rng = np.random.default_rng(3)
    scores = expit(rng.normal(0, 0.5, 224))
    labels = (rng.random(224) < expit(0.5 * logit(scores))).astype(int)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores)
    shown = summary(path, "-o", tmp_path / "new.csv")
    own = roc_auc_score(labels, scores)
    written = roc_auc_score(labels, pd.read_csv(tmp_path / "new.csv")["score"])
    assert written < own - 0.01
    assert re.search(rf"AUC ({own:.2f} \(.*?\)) \1", shown)
    assert f"and have {written:.4f}" in shown
    assert "Try --method intercept" in shown
    assert "folds disagree" not in summary(path, "--method", "intercept")


def test_dropout_that_follows_the_score_is_said():
    path = SAMPLES.parent / "tests/data/studies/rotterdam_horizons.csv"
    args = path, "--score", "early", "--horizon", 1825, "--follow-up"
    assert "Dropout rises" in summary(*args, "days_lost", "--label", "label_lost")
    assert "Dropout" not in summary(*args, "days")
