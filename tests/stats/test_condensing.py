"""Many close scores are condensed to a few. Each result must still be that of the rows."""

import json
import math

import numpy as np
import pytest
from scipy.special import expit, logit

import calibcli
from calibcli.stats.tally import Tally

ROWS = 400_000
# The mean and the spread of the log-odds that are given, and the slope of the true ones.
MODELS = {
    "calibrated": (-0.5, 1.5, 1),
    "rare": (-7, 1, 0.8),
    "reversed": (0, 1, -4.5),
    "steep": (0, 0.002, 2000),
    "close to certain": (27, 2, 0.01),
    "around the bound of log loss": (-36.044, 0.001, 0.01),
}


def rows_of(model):
    rng = np.random.default_rng(1)
    mean, spread, slope = MODELS[model]
    log_odds = rng.normal(mean, spread, ROWS)
    return rng.random(ROWS) < expit(slope * log_odds), expit(log_odds)


def newtons_step(labels, columns, log_odds):
    """From the rows; and the standard errors at `log_odds`."""
    fitted = expit(log_odds)
    covariance = np.linalg.inv((columns * fitted * (1 - fitted)) @ columns.T)
    return covariance @ columns @ (labels - fitted), np.sqrt(np.diag(covariance))


@pytest.mark.parametrize("weighted", [False, True], ids=["equal", "weighted"])
@pytest.mark.parametrize("model", MODELS)
def test_means_are_those_of_the_rows(model, weighted):
    labels, scores = rows_of(model)
    weights = np.random.default_rng(2).lognormal(0, 3 * weighted, ROWS)
    result = calibcli.evaluate(labels, scores, weight=weights if weighted else None)
    chance = np.where(labels, scores, 1 - scores).clip(2.0**-52, 1 - 2.0**-52)
    expected = {
        "brier": math.fsum(weights * (labels - scores) ** 2) / weights.sum(),
        "log_loss": -math.fsum(weights * np.log(chance)) / weights.sum(),
        "oe_ratio": math.fsum(weights * labels) / math.fsum(weights * scores),
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("model", ["calibrated", "rare"])
def test_errors_and_tests_are_those_of_the_rows(model):
    labels, scores = rows_of(model)
    result, lean = calibcli.evaluate(labels, scores), 1 - 2 * scores
    by_row = labels / labels.sum() - scores / scores.sum()
    expected = {
        "brier_se": np.std((labels - scores) ** 2, ddof=1) / ROWS**0.5,
        "oe_ratio_se": labels.sum() / scores.sum() * np.linalg.norm(by_row),
        "spiegelhalter_z": (labels - scores) @ lean / (scores * (1 - scores) @ lean**2) ** 0.5,
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("scale", ["probability", "logit"])
@pytest.mark.parametrize("model", ["calibrated", "rare", "reversed", "steep"])
def test_the_line_has_the_greatest_likelihood_on_the_rows(model, scale, tmp_path):
    labels, scores = rows_of(model)
    x = logit(scores)
    given = x if scale == "logit" else scores
    calibcli.fit_map(labels, given, scale=scale).save(tmp_path / "map.json")
    line = json.loads((tmp_path / "map.json").read_text())
    columns = np.array([np.ones(ROWS), x])
    step, errors = newtons_step(labels, columns, line["intercept"] + line["slope"] * x)
    assert np.abs(step / errors).max() < 1e-8
    result = calibcli.evaluate(labels, given, scale=scale)
    assert result.cal_slope == line["slope"]
    assert result.cal_slope_se == pytest.approx(errors[1], rel=1e-6)


def test_one_row_on_the_wrong_side_still_gives_a_slope():
    scores = np.linspace(0.4, 0.6, ROWS)
    labels = scores > 0.5005
    assert calibcli.evaluate(labels, scores).cal_slope is None
    labels[labels.argmax() - 2] = True
    assert calibcli.evaluate(labels, scores).cal_slope > 1e4


def test_certain_rows_are_left_out_of_the_fit():
    labels, scores = rows_of("calibrated")
    without = calibcli.evaluate(labels, scores)
    among = calibcli.evaluate([*labels, 1, 1, 0], [*scores, 0, 1, 1])
    assert among.cal_n_used == ROWS
    assert among.cal_slope == pytest.approx(without.cal_slope, rel=1e-11)


def test_these_rows_are_indeed_condensed():
    labels, scores = rows_of("calibrated")
    assert len(Tally.from_rows(labels=labels, scores=scores).condensed) < ROWS / 10


def test_a_cell_keeps_the_sums_of_cubics_in_each_class():
    rng = np.random.default_rng(3)
    log_odds, labels = rng.random(70_000) ** 4 / 1000, rng.random(70_000) < 0.3
    few = Tally.from_rows(labels=labels, scores=log_odds, scale="logit").condensed
    assert len(few) == 8
    for masses, of_class in ((few.positives, labels), (few.negatives, ~labels)):
        for power in range(4):
            expected = np.sum(log_odds[of_class] ** power)
            assert masses @ few.scores**power == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(("spread", "lowest"), [(1e-8, 0.4998), (1e-11, 0.5)])
def test_a_tight_cluster_keeps_its_spread(spread, lowest):
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(0.5, spread, 70_000), rng.random(70_000) < 0.5
    scores[0], labels[0] = lowest, True
    lean = 1 - 2 * scores
    expected = (labels - scores) @ lean / (scores * (1 - scores) @ lean**2) ** 0.5
    assert calibcli.evaluate(labels, scores).spiegelhalter_z == pytest.approx(expected, rel=1e-8)
