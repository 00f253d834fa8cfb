"""Doubts about a search: the columns that it could not try, and weakness that it cannot place."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

import numpy as np
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed
from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.conditions import Feature, name_of
from calibcli.commands.scan.ranking import MARGIN, weakest_ranking
from calibcli.commands.scan.screening import LEAST_CLUSTERS, LEAST_EXPECTED, sums_by_segment
from calibcli.inputs.columns.spellings import is_score
from calibcli.metrics.ranking import concordance
from calibcli.run.phrasing import number
from calibcli.run.signs.rankings import is_at_chance
from calibcli.stats.cases import BinaryCases
from calibcli.stats.scales import to_probability
from calibcli.stats.sorting import two_largest
from calibcli.stats.tests import error_of_chance

# Rows with one value.
_HANDFUL = 10
# A fallback score has this many times the rows of any other. A tree's leaves are more alike.
_TIMES_AS_MANY = 5
# Of a segment's rows. Of all rows, it must be on under half.
_MOST = 0.8
# Sound risks whose SD is this much of an outcome's variance have an AUC of about 0.65.
_WIDE = 0.5
# Enough rows to show the commonest score.
_SAMPLE = 20_000


def needs(cases: BinaryCases) -> str:
    needed = f"expect {LEAST_EXPECTED} events and as many non-events"
    if cases.sampling.cluster is not None:
        needed += f", in at least {LEAST_CLUSTERS} clusters"
    return f"both it and the other rows must {needed}"


def on_columns(
    columns: Sequence[Feature], unsearched: Sequence[str], cases: BinaryCases
) -> Iterator[Note]:
    if unsearched:
        message = f"No segment of {listed(unsearched)} could be tested: {needs(cases)}."
        yield Note("groups_not_searched", message)
    elif scattered := [one.name for one in columns if _is_scattered(one, cases)]:
        message = (
            f"Most rows share their value of {listed(scattered)} with too few others to be "
            f"searched. Cut a number into bands, as {arg.by(f'{scattered[0]}:q5')} does."
        )
        yield Note("groups_not_searched", message)


def _is_scattered(column: Feature, cases: BinaryCases) -> bool:
    """An amount has a pile at 0, which can be tried, and a value of its own on the other rows."""
    sizes = np.bincount(column.codes, cases.sampling.count)
    if column.in_order or sizes[sizes < _HANDFUL].sum() <= sizes.sum() / 2:
        return False
    return all(map(is_score, filter(None, column.values)))


def on_hidden_weakness(sample: Binned, columns: Sequence[Feature], alpha: float) -> Iterator[Note]:
    """Ranking is tested for one value of one column at a time, against the column's others."""
    if (auc := concordance(sample.design.tally).value("auc")) is None:
        return iter(())
    found = chain(
        _weak_everywhere(sample.design.cases, auc),
        _weak_majority(sample, columns, alpha),
        _weak_middle(sample, columns, alpha),
        _fallback_in_a_pair(sample.design.cases, columns, auc),
    )
    return (Note("weak_ranking_unplaced", message) for message in islice(found, 1))


def _weak_everywhere(cases: BinaryCases, auc: float) -> Iterator[str]:
    """Scores that belong to other rows are as wrong in one segment as in any other."""
    others, events = np.bincount(cases.labels, cases.sampling.count, 2)
    # With follow-up every row may be an event in the end.
    if not (events and others) or not is_at_chance(
        auc, error_of_chance(float(events), float(others))
    ):
        return
    # A narrow band of sound risks cannot rank either.
    risks = to_probability(cases.scores, cases.scale or "probability")
    if risks.std() > _WIDE * risks.mean() * (1 - risks.mean()):
        yield (
            f"The risks vary widely, and yet AUC is {number(auc)} on all rows. Check that the "
            "scores are those of these rows, and of the event."
        )


def _weak_majority(sample: Binned, columns: Sequence[Feature], alpha: float) -> Iterator[str]:
    """Where most values have lost their ranking, none of them stands out. A sound one does."""
    weak = weakest_ranking(sample, columns, alpha, of_the_rest=True)
    if weak and weak.gap.is_halved:
        yield (
            f"AUC is {number(weak.gap.others)} for {name_of([weak.rule], sole_period=False)}, and "
            f"only {number(weak.gap.inside)} within the column's other values, so a weak one does "
            f"not stand out. Use report with {arg.by} to see them all."
        )


def _weak_middle(sample: Binned, columns: Sequence[Feature], alpha: float) -> Iterator[str]:
    """Bands and periods are searched from one end, which dilutes a fault in the middle."""
    one_by_one = [replace(one, in_order=0, is_time=False) for one in columns if one.in_order > 2]
    weak = weakest_ranking(sample, one_by_one, alpha)
    if weak and weak.gap.is_halved:
        yield (
            f"AUC is only {number(weak.gap.inside)} for {name_of([weak.rule], sole_period=False)}, "
            f"against {number(weak.gap.others)} within the column's other values."
        )


def _fallback_in_a_pair(
    cases: BinaryCases, columns: Sequence[Feature], auc: float
) -> Iterator[str]:
    """A segment that is given the event rate as its score has risks that are right on average."""
    scores, sizes = np.unique(cases.scores[:: 1 + len(cases.scores) // _SAMPLE], return_counts=True)
    most, second = two_largest(sizes)
    if most < _TIMES_AS_MANY * second or auc < 0.5 + MARGIN:
        return
    fallback = scores[sizes.argmax()]
    rows = np.ones(len(cases.scores)) if cases.sampling.count is None else cases.sampling.count
    terms = rows * np.array([cases.labels, ~cases.labels, cases.scores != fallback])
    if terms[2].sum() < rows.sum() / 2:
        return
    for pair in combinations(columns, 2):
        events, others, scored = sums_by_segment(terms, pair)
        filled = events + others - scored
        is_unranked = (filled >= _MOST * (filled + scored)) & (
            np.minimum(events, others) >= LEAST_EXPECTED
        )
        if is_unranked.any():
            at = np.unravel_index(np.where(is_unranked, filled - scored, 0).argmax(), filled.shape)
            rules = [column.rule(int(own)) for column, own in zip(pair, at, strict=True)]
            yield (
                f"Of the {counted(round(filled[at] + scored[at]), 'row')} of "
                f"{name_of(rules, sole_period=False)}, {filled[at]:,.0f} have the one score "
                f"{fallback:.4g}, which ranks nothing."
            )
