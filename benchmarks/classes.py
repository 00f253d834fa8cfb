"""Coverage of the intervals of a model of several classes. Run by `make coverage-study`."""

from functools import partial

import numpy as np
from scipy.special import softmax

from benchmarks.population import candidate, print_table, shares_covered
from calibcli.inputs.options import ReadOptions
from calibcli.stats.cases import TOP, Cases, Sampling

CLASSES = list("abcde")
METRICS = (
    "multi_accuracy",
    "top_k_accuracy",
    "multi_log_loss",
    "multi_brier",
    "macro_auc",
    "macro_recall",
    "macro_f1",
)
NAMES = [name + end for name in METRICS for end in ("", "_diff")]


def result(size, clusters, seed):
    """A cluster has three tenths of the variance of its rows' logits and luck in common."""
    rng = np.random.default_rng(seed)
    units = None if clusters is None else rng.integers(clusters, size=size)

    def normal():
        own = rng.normal(size=(size, 5))
        return (
            own
            if units is None
            else 0.3**0.5 * rng.normal(size=(clusters, 5))[units] + 0.7**0.5 * own
        )

    logits = 1.5 * normal() + np.linspace(-0.7, 0.7, 5)
    labels = (logits + 1.3 * normal()).argmax(axis=1)
    given = {"source": "", "outcomes": labels, "scale": "probability", "classes": CLASSES}
    models = [
        Cases(
            model=name,
            scores=list(softmax(own, axis=1).T.copy()),
            sampling=Sampling(cluster=units),
            **given,
        )
        for name, own in (("rival", logits + normal()), ("model", logits))
    ]
    found = candidate(models, NAMES, {"top_k": 2}, ReadOptions(classes=("p",)))
    assert found.question.outcome_class == TOP
    return found


def main(runs=2000):
    truths = result(2_000_000, None, runs).metrics
    shapes = {"500 rows": (500, None), "1,000 rows in 100 clusters": (1000, 100)}
    rows = {
        title: shares_covered(partial(result, *shape), {name: truths[name] for name in NAMES}, runs)
        for title, shape in shapes.items()
    }
    print_table(
        f"{runs:,} runs",
        {name: {title: rows[title][name] for title in rows} for name in rows["500 rows"]},
    )


if __name__ == "__main__":
    main()
