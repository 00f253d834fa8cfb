"""Notes on rows that should have been judged and were not: they may be the hard ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.doubts import MUCH, is_much, is_much_of_an_outcome
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, listed, quoted
from calibcli.inputs.group_forms import Period, split_form
from calibcli.options.rules import Gate
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label, joined
from calibcli.run.stored.result import StoredModel
from calibcli.stats.cases import (
    BY_WEIGHT,
    EVENT,
    NON_EVENT,
    OVERALL,
    Cases,
    Key,
    PassedOver,
    Sampling,
)
from calibcli.stats.intervals import quantile
from calibcli.stats.tests import signed_root

# The chance that scattered gaps put some group in doubt, in a file that has few.
_FALSE_DOUBTS = 0.002
# A group is missing if it has under this much of the rows that the other sample leads to expect,
# and those are at least so many.
_VANISHED, _LARGE = 0.1, 30
# Where no rule judges the groups, it must also be this much of the rows.
_WEIGHTY = 0.05
# Lost rows are heavy if their share of the weight is this many times their share of the rows.
_HEAVY = 2
_GROUPS_NAMED = 5


def with_lost_rows(models: Sequence[Cases], job: Job, *, paired: bool) -> list[Cases]:
    """Adds a note for each part that lost many rows. Paired models lose the same ones."""
    each = [
        [
            *_on_losses(cases, named=paired),
            *_on_outcomes(cases, job.gate),
            *_on_passed_over(cases, job.read_options.by),
        ]
        for cases in models
    ]
    shared = list(dict.fromkeys(one for own in each for one in own))
    return [
        _noted(cases, shared if paired else own) for cases, own in zip(models, each, strict=True)
    ]


def _on_losses(cases: Cases, *, named: bool) -> Iterator[tuple[Key, Note]]:
    if cases.losses is None:
        return
    unscored, incomplete, kept = cases.losses
    whose = f" from {quoted(cases.model)}" if named else ""
    for key, amount in _much_lost(unscored, kept + unscored, cases):
        yield key, on_missing_scores(f"{amount} have no score{whose}")
    for key, amount in _much_lost(incomplete, kept + incomplete, cases):
        yield key, on_incomplete_rows(f"{amount} have an outcome, but")


def _on_outcomes(cases: Cases, gate: Gate) -> Iterator[tuple[Key, Note]]:
    """Half a rare outcome, or half the weight, can be lost within a bound on share_dropped."""
    if cases.losses is None or not gate.rules:
        return
    gaps = cases.losses.unscored + cases.losses.incomplete
    rows, amounts = cases.losses.kept + gaps, []
    if share := _heavy_share(gaps, rows):
        amounts.append((share, f"Rows with {share:.1%} of the weight"))
    del gaps[BY_WEIGHT]
    for by, outcome in with_many_gaps(gaps, rows):
        if by is None and outcome:
            lost, of = gaps[by, outcome], rows[by, outcome]
            amounts.append((lost / of, amount_of(lost, of, outcome)))
    for share, amount in amounts:
        yield from ((OVERALL, one) for one in beyond_bounds(share, amount, rows[OVERALL], gate))


def _on_passed_over(cases: Cases, judged_by: Sequence[str]) -> Iterator[tuple[Key, Note]]:
    if not (total := cases.passed_over.by_column.total()):
        return
    # They are counted as lines of the file, whatever --count says.
    kept = _sizes(replace(cases, sampling=Sampling()))
    # Their labels were not read, so they may all be of the rarer outcome.
    events, others = (int(np.count_nonzero(cases.outcomes == one)) for one in (EVENT, NON_EVENT))
    rarer = (0 if cases.classes else min(events, others)) or kept[OVERALL]
    if is_much(total, of=total + kept[OVERALL]) or is_much_of_an_outcome(total, of=total + rarer):
        yield OVERALL, on_gaps_passed_over(counted(total, "row"), cases.passed_over)
        return
    gaps = Counter({key: n for key, n in cases.passed_over.by_group.items() if key[0] in judged_by})
    gaps[OVERALL] = total
    for by, group in with_many_gaps(gaps, rows := kept + gaps):
        noun = f"rows of {group_label(str(by), str(group))}"
        note = on_gaps_passed_over(
            amount_of(gaps[by, group], rows[by, group], noun), cases.passed_over
        )
        # A group that has no rows left has no result to bear the note.
        yield (by, group) if kept[by, group] else OVERALL, note


def on_gaps_passed_over(amount: str, passed_over: PassedOver) -> Note:
    message = (
        f"{arg.where} passes over {amount} for having no value in "
        f"{listed(sorted(passed_over.by_column))}. They may be the hard ones: fill them in. If the "
        f"column does not apply to a group, leave that out with {arg.where}; if the run reads "
        f"the column, replace the condition with {arg.drop_missing} and a rule on share_dropped."
    )
    return Note("gaps_passed_over", message)


def beyond_bounds(share: float, amount: str, rows: int, gate: Gate) -> Iterator[Note]:
    """Notes a part that lost a larger `share` than the gate allows of all the `rows`."""
    as_if_of_all = {"share_dropped": share, "n_dropped": share * rows}
    bounds = (rule for rule in gate.rules if rule.metric in as_if_of_all and "<" in rule.op)
    if not all(rule.holds(as_if_of_all[rule.metric]) for rule in bounds):
        message = (
            f"{amount} were left out, which is a larger share than your rule allows of all rows. "
            "Fill in the gaps."
        )
        yield Note("outcome_lost", message)


def _much_lost(gaps: Counter[Key], rows: Counter[Key], cases: Cases) -> Iterator[tuple[Key, str]]:
    """Each part that lost much, and how much in words.

    A loss of one outcome is one of the whole.
    """
    counts = Counter({key: n for key, n in gaps.items() if key != BY_WEIGHT})
    found = list(with_many_gaps(counts, rows))
    if wholes := [key for key in (OVERALL, *found) if key in found and key[0] is None]:
        yield OVERALL, amount_of(gaps[wholes[0]], rows[wholes[0]], wholes[0][1] or "rows")
    elif (share := _heavy_share(gaps, rows)) > MUCH:
        yield OVERALL, f"Rows with {share:.1%} of the weight"
    for key in (key for key in found if key[0] in cases.groups):
        yield key, amount_of(gaps[key], rows[key], "rows")


def _heavy_share(gaps: Counter[Key], rows: Counter[Key]) -> float:
    """The lost rows' share of the weight if they are heavy, and otherwise 0."""
    if not gaps[BY_WEIGHT]:
        return 0.0
    share = gaps[BY_WEIGHT] / rows[BY_WEIGHT]
    return share if share > _HEAVY * gaps[OVERALL] / rows[OVERALL] else 0.0


def with_many_gaps(gaps: Counter[Key], rows: Counter[Key]) -> Iterator[Key]:
    """All rows, if many of them are gaps; and each part in which gaps gather beyond chance."""
    for key, own in gaps.items():
        if is_much(own, of=rows[key]):
            excess = signed_root(own / rows[key], gaps[OVERALL] / rows[OVERALL], rows[key])
            if key == OVERALL or excess > quantile(_FALSE_DOUBTS / len(rows)):
                yield key


def amount_of(gaps: int, rows: int, noun: str) -> str:
    return f"{gaps:,} of {rows:,} {noun} ({gaps / rows:.1%})"


def on_missing_scores(found: str) -> Note:
    message = (
        f"{found} and were left out. They may be the hard ones: score them, or bound their share "
        "with a rule on share_dropped."
    )
    return Note("scores_missing", message)


def on_incomplete_rows(found: str) -> Note:
    message = (
        f"{found} were left out for a gap in another column or file. Fill it in, or bound their "
        "share with a rule on share_dropped."
    )
    return Note("rows_incomplete", message)


def with_missing_groups(
    models: Sequence[Cases], stored: StoredModel | None, gate: Gate
) -> list[Cases]:
    """Adds a note on each separate sample that lacks a group of the baseline's, or the reverse."""
    baseline, candidates = (stored, models) if stored else (models[0], models[1:])
    least = _WEIGHTY if all(rule.overall_only for rule in gate.rules) else 0
    noted = [
        _noted(
            cases,
            [
                *_on_missing_groups(cases, baseline, least),
                *_on_missing_groups(baseline, cases, least),
            ],
        )
        for cases in candidates
    ]
    return noted if stored else [models[0], *noted]


def _on_missing_groups(
    model: Cases | StoredModel, other: Cases | StoredModel, least_share: float
) -> Iterator[tuple[Key, Note]]:
    own, its = _sizes(model), _sizes(other)
    expected = {key: size * own[OVERALL] / (its[OVERALL] or 1) for key, size in its.items()}
    names = [
        group_label(by, str(group))
        for (by, group), size in expected.items()
        if by and not _has_periods(by) and size >= max(_LARGE, least_share * own[OVERALL])
        if own[by, group] < _VANISHED * size
    ]
    if len(names) > _GROUPS_NAMED:
        names[_GROUPS_NAMED:] = [f"{len(names) - _GROUPS_NAMED:,} more groups"]
    if names:
        message = (
            f"{joined(names)} {'is' if len(names) == 1 else 'are'} missing from "
            f"{quoted(model.model)}, or nearly so, but not from {quoted(other.model)}. Compare "
            "the two on the same groups."
        )
        yield OVERALL, Note("group_missing", message)


def _has_periods(by: str) -> bool:
    """Separate samples are often of different times."""
    return any(isinstance(split_form(part)[1], Period) for part in by.split("+"))


def _sizes(model: Cases | StoredModel) -> Counter[Key]:
    """The rows that are judged, in all and by group."""
    if isinstance(model, StoredModel):
        return Counter({key: one.result["metrics"]["n"] for key, one in model.results.items()})
    counts = model.sampling.count
    sizes = Counter({OVERALL: len(model.outcomes) if counts is None else int(counts.sum())})
    for by, grouping in model.groups.items():
        totals = np.bincount(grouping.codes, counts).tolist()
        sizes.update({(by, grouping.values[code]): int(n) for code, n in enumerate(totals) if n})
    return sizes


def _noted(cases: Cases, notes: Sequence[tuple[Key, Note]]) -> Cases:
    by_key = defaultdict(tuple, {**cases.notes_by_group, OVERALL: cases.notes})
    for key, note in notes:
        by_key[key] += (note,)
    return replace(cases, notes=by_key.pop(OVERALL), notes_by_group=dict(by_key))
