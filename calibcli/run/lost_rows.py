"""Notes on rows that should have been judged and were not: they may be the hard ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.cases import OVERALL, Cases, Key
from calibcli.doubts import is_much
from calibcli.notes import Note, quoted
from calibcli.run.phrasing import group_label, joined
from calibcli.run.stored.result import StoredModel
from calibcli.stats.intervals import quantile
from calibcli.stats.tests import signed_root

# The chance that scattered gaps put some group in doubt, in a file that has few.
_FALSE_DOUBTS = 0.002
# A group is missing if it has under this much of the rows that the other sample leads to expect,
# and those are at least so many.
_VANISHED, _LARGE = 0.1, 30
_GROUPS_NAMED = 5


def with_missing_scores(models: Sequence[Cases], *, paired: bool) -> list[Cases]:
    """With a note for each part that lacks many scores. Paired models lose the same rows."""
    each = [list(_on_missing_scores(cases, named=paired)) for cases in models]
    shared = [one for own in each for one in own]
    return [
        _noted(cases, shared if paired else own) for cases, own in zip(models, each, strict=True)
    ]


def _on_missing_scores(cases: Cases, *, named: bool) -> Iterator[tuple[Key, Note]]:
    rows = _sizes(cases) + cases.unscored if cases.unscored else Counter()
    for key in with_many_gaps(cases.unscored, rows):
        whose = f" from {quoted(cases.model)}" if named else ""
        yield key, on_missing_scores(cases.unscored[key], rows[key], f"have no score{whose}")


def with_many_gaps(gaps: Counter[Key], rows: Counter[Key]) -> Iterator[Key]:
    """All rows, if many of them are gaps; and each group in which gaps gather beyond chance."""
    for key, own in gaps.items():
        if is_much(own, of=rows[key]):
            excess = signed_root(own / rows[key], gaps[OVERALL] / rows[OVERALL], rows[key])
            if key == OVERALL or excess > quantile(_FALSE_DOUBTS / len(rows)):
                yield key


def on_missing_scores(gaps: int, rows: int, lack: str) -> Note:
    message = (
        f"{gaps:,} of {rows:,} rows ({gaps / rows:.1%}) {lack} and were left out. They may be the "
        "hard ones: score them, or bound their share with a rule on share_dropped."
    )
    return Note("scores_missing", message)


def with_missing_groups(models: Sequence[Cases], stored: StoredModel | None) -> list[Cases]:
    """Of separate samples: with a note on each candidate that differs from the baseline in kind."""
    baseline, candidates = (stored, models) if stored else (models[0], models[1:])
    noted = [
        _noted(cases, [*_on_missing_groups(cases, baseline), *_on_missing_groups(baseline, cases)])
        for cases in candidates
    ]
    return noted if stored else [models[0], *noted]


def _on_missing_groups(
    model: Cases | StoredModel, other: Cases | StoredModel
) -> Iterator[tuple[Key, Note]]:
    # Separate samples are often of different times.
    groupings = (one.groups for one in (model, other) if isinstance(one, Cases))
    periods = {by for groups in groupings for by, grouping in groups.items() if grouping.starts}
    own, its = _sizes(model), _sizes(other)
    expected = {key: size * own[OVERALL] / (its[OVERALL] or 1) for key, size in its.items()}
    names = [
        group_label(by, str(group))
        for (by, group), size in expected.items()
        if by and by not in periods and size >= _LARGE and own[by, group] < _VANISHED * size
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
