"""Finds the groups that are too small to be pooled one by one, so that they can be merged.

A small group's standard error moves with its estimate, so weighting by it invents differences.
They are chosen by what they expect, since choosing by their outcomes would do the same.
"""

import numpy as np

from calibcli.run.results import Result
from calibcli.stats.cases import BinaryCases
from calibcli.stats.scales import to_probability

LEAST_EXPECTED = 10


def small_groups(cases: BinaryCases, by: str, overall: Result) -> list[str]:
    """Those that expect too few of an outcome, and the next smallest if they still do together."""
    grouping, counts = cases.groups[by], cases.sampling.count
    risks = to_probability(cases.scores, cases.scale) if cases.scale else None
    expected = []
    for total, chances in (
        ("positives", risks),
        ("negatives", None if risks is None else 1 - risks),
    ):
        if chances is None or not chances.any():
            chances = np.ones(len(cases.scores))
        shares = np.bincount(grouping.codes, chances if counts is None else chances * counts)
        # Scaled to the outcomes of all rows, which allows for censoring and for poor calibration.
        expected.append(shares / shares.sum() * (overall.metrics[total] or 0))
    present = np.flatnonzero(np.bincount(grouping.codes))
    sizes = np.array(expected)[:, present]
    order = sizes.min(axis=0).argsort(kind="stable")
    if not (small := int((sizes.min(axis=0) < LEAST_EXPECTED).sum())):
        return []
    too_few_together = int((sizes[:, order].cumsum(axis=1).min(axis=0) < LEAST_EXPECTED).sum())
    merged = np.sort(present[order[: max(small, too_few_together + 1)]])
    return [grouping.values[code] for code in merged]
