"""The Hosmer-Lemeshow tests, with their form for large samples."""

import math
from functools import partial
from operator import add
from typing import Any, Literal

import numpy as np

from calibcli.base.limits import MAX_BINS
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.metrics.family import Metric, family
from calibcli.options.option import Option, number, whole
from calibcli.options.settings import ALPHA
from calibcli.stats.binning import Bins, bins_between, score_bins
from calibcli.stats.cases import Floats
from calibcli.stats.intervals import chi_squared_p
from calibcli.stats.measurement import Measurement, Value
from calibcli.stats.tally import Tally
from calibcli.stats.tests import critical_value, effect, p_large

SMALL_EXPECTED = 5
HL_GROUPS = Option(
    "hl_groups", "Groups in each Hosmer-Lemeshow test.", whole(2, MAX_BINS), "N", default=10
)
HL_TOLERANCE = Option(
    "hl_tolerance",
    "Effect size that the large-sample test accepts. By default, that which is just significant "
    "at a million rows.",
    number("from 0 to 100, such as 0.003", lambda size: 0 <= size <= 100),
    "X",
)
_OPTIONS = HL_GROUPS, HL_TOLERANCE, ALPHA


# fmt: off
def _metrics(kind: str, grouping: str) -> list[Metric]:
    hl, title = f"hl_{kind}", f"HL-{kind.upper()}"
    return [
        Metric(f"{hl}_stat", title,
               f"Hosmer-Lemeshow chi-squared over {grouping}", "lower", "statistic"),
        Metric(f"{hl}_groups", "Groups (G)", "Groups that hold rows, G", kind="count"),
        Metric(f"{hl}_df_external", "df, held out",
               "G, the degrees of freedom for held-out predictions", kind="count"),
        Metric(f"{hl}_p_external", f"{title} p",
               "P-value on G degrees of freedom; the verdict follows it", "higher", "p"),
        Metric(f"{hl}_effect_external", "Effect size",
               "Size of the misfit, which does not grow with n", "lower", interval="own"),
        Metric(f"{hl}_p_large_external", "Large-sample p",
               f"P-value for an effect above {arg.hl_tolerance}", "higher", "p"),
        Metric(f"{hl}_df", "df",
               "G - 2, the degrees of freedom for a model fitted to these rows", kind="count"),
        Metric(f"{hl}_p", f"{title} p (G - 2)",
               "P-value on G - 2 degrees of freedom, as R and Stata give", "higher", "p"),
        Metric(f"{hl}_critical", "Critical value",
               "Statistic at which that p-value reaches alpha", kind="statistic"),
        Metric(f"{hl}_effect", "Effect size (G - 2)",
               "Size of the misfit, on G - 2", "lower", interval="own"),
        Metric(f"{hl}_p_large", "Large-sample p (G - 2)",
               f"P-value for an effect above {arg.hl_tolerance}, on G - 2", "higher", "p"),
    ]
# fmt: on


@family("hl", *_metrics("c", "quantiles of risk"), options=_OPTIONS, needs_probabilities=True)
def hl_c(tally: Tally, **options: Any) -> Measurement:
    return hosmer_lemeshow(tally.probabilities, kind="c", **options)


@family("hl", *_metrics("h", "equal parts of 0 to 1"), options=_OPTIONS, needs_probabilities=True)
def hl_h(tally: Tally, **options: Any) -> Measurement:
    return hosmer_lemeshow(tally.probabilities, kind="h", **options)


def hosmer_lemeshow(
    tally: Tally,
    *,
    kind: Literal["c", "h"],
    hl_groups: int = 10,
    hl_tolerance: float | None = None,
    alpha: float = 0.05,
) -> Measurement:
    """Pearson's chi-squared over quantiles of risk (C) or equal parts of [0, 1] (H).

    Tied scores stay in one group, so there can be fewer groups than asked for.
    Source: Hosmer and Lemeshow (1980), Communications in Statistics A9.

    >>> tally = Tally.from_rows(labels=[0, 1, 1, 1], scores=[0.5] * 4)
    >>> hosmer_lemeshow(tally, kind="h").if_independent().value("hl_h_stat")
    1.0
    """
    if kind == "h":
        bins = score_bins(tally, bins=hl_groups, binning="uniform")
    else:
        bins = bins_between(tally, _quantile_edges(tally, hl_groups))
    formed, hl, title = len(bins.size), f"hl_{kind}", f"HL-{kind.upper()}"
    table: dict[str, list[Any]] = {
        "lower": bins.lower.tolist(),
        "upper": bins.upper.tolist(),
        "n": tally.as_counts(bins.size),
        "observed": tally.as_counts(bins.observed),
        "expected": bins.expected.tolist(),
        "contribution": [None] * formed,
    }

    def tested() -> Measurement:
        of_events = map(_pearson, table["observed"], table["expected"])
        others = (bins.size - bins.observed).tolist()
        of_others = map(_pearson, others, bins.expected_negatives.tolist())
        contributions = list(map(add, of_events, of_others))
        statistic = sum(contributions)
        values = _test(statistic, formed, tally.total, alpha, hl_tolerance)
        return Measurement(
            {f"{hl}_{name}": value for name, value in values.items()},
            _test_notes(title, bins, statistic),
            {hl: table | {"contribution": contributions}},
        )

    notes = _grouping_notes(title, formed, hl_groups, tied=kind == "c")
    return Measurement({f"{hl}_groups": formed}, notes, {hl: table}, if_independent=tested)


def _quantile_edges(tally: Tally, groups: int) -> Floats:
    # Not np.unique, which imports numpy.ma.
    edges = np.array(sorted(set(tally.quantiles(groups).tolist())))
    if len(tally) == 1:
        return edges.repeat(2)
    if len(edges) > 2:
        return edges
    # R's rule would leave a single group, in which errors of opposite sign cancel.
    # So the larger of the two blocks of ties at the ends stands alone.
    lowest, highest = (tally.positives[end].item() + tally.negatives[end].item() for end in (0, -1))
    return np.insert(edges, 1, tally.scores[0 if lowest >= highest else -2])


def _pearson(observed: float, expected: float) -> float:
    """(O - E)^2 / E; where nothing is expected, 0 if nothing came and infinite otherwise."""
    if not expected:
        return math.inf if observed else 0.0
    return (observed - expected) * (observed - expected) / expected


def _test(
    statistic: float, groups: int, n: int, alpha: float, tolerance: float | None
) -> dict[str, Value]:
    values: dict[str, Value] = {
        "stat": statistic,
        "df_external": groups,
        "p_external": chi_squared_p(statistic, groups),
        "effect_external": effect(statistic, df=groups, n=n),
        "p_large_external": partial(p_large, statistic, df=groups, n=n, tolerance=tolerance),
    }
    if groups >= 3:
        df = groups - 2
        values |= {
            "df": df,
            "p": chi_squared_p(statistic, df),
            "critical": partial(critical_value, df, alpha),
            "effect": effect(statistic, df=df, n=n),
            "p_large": partial(p_large, statistic, df=df, n=n, tolerance=tolerance),
        }
    return values


def _grouping_notes(name: str, formed: int, asked: int, *, tied: bool) -> list[Note]:
    if formed == asked:
        message = f"{name} has no G - 2 test, which needs 3 groups."
        return [Note("too_few_groups", message)] if formed < 3 else []
    cause = "tied or too few scores merge the rest" if tied else "the rest are empty"
    untested = " With under 3 groups there is no G - 2 test." if formed < 3 else ""
    message = (
        f"{name} has {counted(formed, 'group')}, not {asked}: {cause}. "
        f"The degrees of freedom follow the {formed}.{untested}"
    )
    return [Note("merged_groups" if tied else "empty_groups", message)]


def _test_notes(name: str, bins: Bins, statistic: float) -> list[Note]:
    notes = []
    small = int((np.minimum(bins.expected, bins.expected_negatives) < SMALL_EXPECTED).sum())
    if small:
        message = (
            f"{name} expects under {SMALL_EXPECTED} events or non-events in {small} of its "
            f"{counted(len(bins.size), 'group')}, so its p-values are rough."
        )
        notes.append(Note("small_expected", message))
    if math.isinf(statistic):
        message = f"{name} is infinite: an outcome occurred in a group that gave it no chance."
        notes.append(Note("infinite_statistic", message))
    return notes
