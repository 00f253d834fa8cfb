"""Sound rows and rules, for the tests that damage them."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.helpers import run

FLOOR = ["--require", "auc >= 0.6"]
NO_WORSE = ["--require", "auc_diff >= -0.2"]
BOUND = ["--require", "share_dropped < 0.05"]
KEYS = ["id", "label"]


def cases(size=2000, seed=0):
    """A calibrated model of AUC near 0.8."""
    rng = np.random.default_rng(seed)
    scores = expit(rng.normal(-0.5, 1.4, size))
    labels = (rng.random(size) < scores).astype(int)
    site = rng.choice(list("abcd"), size)
    return pd.DataFrame({"id": range(size), "label": labels, "score": scores, "site": site})


def of_classes(size=600):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=size)
    chances = softmax(rng.normal(1.5 * np.eye(3)[labels]), axis=1)
    return pd.DataFrame(chances).add_prefix("p_").assign(label=labels)


def blanked(rows, which, column="score"):
    return rows.assign(**{column: rows[column].mask(which)})


def followed():
    rows, rng = cases(), np.random.default_rng(1)
    return rows.assign(t=np.where(rows["label"], rng.uniform(0, 5, 2000), rng.uniform(2, 9, 2000)))


def doubts(*args):
    """Those that fail a check. A run without any must pass."""
    result = run(*args, "--json")
    found = {code for check in json.loads(result.stdout)["checks"] for code in check["doubts"]}
    assert result.exit_code == int(bool(found)), result.stderr
    return found
