"""One surprising row must not blow an interval up, though a few clusters may."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import draw, run, run_json, words, write_csv


@pytest.fixture
def surprising(tmp_path):
    """An event at a risk of one in a million carries most of the variance of the log loss."""
    labels, scores = draw(110)
    labels[0], scores[0] = 1, 1e-6
    columns = {"label": labels, "score": scores, "w": np.ones(110), "unit": np.arange(110)}
    losses = -np.log(np.where(labels, scores, 1 - scores))
    return write_csv(tmp_path / "p.csv", **columns), losses


def test_rows_have_at_least_ten(surprising):
    path, losses = surprising
    (result,) = run_json("reliability", path, "--weight", "w")["results"]
    expected = stats.t(10, losses.mean(), stats.sem(losses)).interval(0.95)
    ours = [result["metrics"][f"log_loss_ci_{end}"] for end in ("low", "high")]
    assert ours == pytest.approx(expected, rel=1e-9)
    assert "10 df" in words(run("reliability", path, "--weight", "w").stdout)


def test_clusters_may_have_fewer(surprising):
    path, losses = surprising
    (result,) = run_json("reliability", path, "--cluster", "unit")["results"]
    squares = (losses - losses.mean()) ** 2
    expected = squares.sum() ** 2 / (squares**2).sum()
    assert expected < 2
    assert result["degrees_of_freedom"]["log_loss"] == pytest.approx(expected, rel=1e-9)
