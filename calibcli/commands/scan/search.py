"""Find the strongest segment, set its rows aside, and search the rest until nothing stands out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.base.spelling import arg
from calibcli.commands.scan import screening
from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.blind_spots import needs, on_columns, on_hidden_weakness
from calibcli.commands.scan.conditions import Feature, Selector, meeting, name_of
from calibcli.commands.scan.ranking import Gap, WeakRanking, gap_of, weakest_ranking
from calibcli.commands.scan.screening import Shortlist, Suspect, evidence, shortlist
from calibcli.commands.scan.verifying import fit_apart, p_value
from calibcli.run.results import Condition
from calibcli.stats.cases import BinaryCases, Floats, Integers, Mask

# Of the strongest suspect's statistic.
_FAR_BEHIND = 0.5


class Segment(NamedTuple):
    """A weak segment: all `rows` that meet its conditions, with `p` corrected for the search."""

    conditions: tuple[Condition, ...]
    name: str
    rows: Integers
    # Those not yet accounted for by stronger segments. The evidence comes from these alone.
    tested_rows: Integers
    p: float
    # From the ideal line to that of the tested rows.
    error: Floats
    # If it was found for its ranking, and not for its risks.
    gap: Gap | None = None

    @property
    def overlaps(self) -> bool:
        return len(self.tested_rows) < len(self.rows)


class Search(NamedTuple):
    """The segments found, strongest first; or None, with a note, if none could be tested."""

    segments: list[Segment] | None
    tried: int
    notes: list[Note]


class _Strongest(NamedTuple):
    rules: list[Selector]
    p: float
    error: Floats
    gap: Gap | None = None
    # What the screening made of a segment that was found for its risks.
    suspect: Suspect | None = None


def find_segments(cases: BinaryCases, *, alpha: float) -> Search:
    """The values of one or two of `cases.groups` where the scores do worse than elsewhere.

    If the model is equally good everywhere, the chance of finding any is at most `alpha`.
    """
    columns = [Feature.of(name, grouping) for name, grouping in cases.groups.items()]
    # Periods go last, so that a name reads "where, since when".
    columns = sorted((c for c in columns if len(c.values) > 1), key=lambda c: c.is_time)
    screening.refuse_many_segments(columns)
    sample = Binned.of(cases)
    if not columns or sample.design.obstacle:
        return _untestable(cases)
    found, (_, tried, unsearched) = _strongest(sample, columns, alpha)
    if not tried:
        return _untestable(cases)
    if not found and (unknown := _cut_short(sample, columns, alpha)):
        message = (
            f"The segment {name_of(unknown, sole_period=False)} stands out but cannot be tested: "
            "in it or outside it, no row is followed to the horizon. Choose an earlier "
            f"{arg.horizon}."
        )
        return Search(None, tried, [Note("no_segment_tested", message)])

    whole = {column.name: column for column in columns}
    sole_period = sum(column.is_time for column in columns) == 1
    unexplained = np.ones(len(cases.labels), dtype=bool)
    segments: list[Segment] = []
    while found and len(segments) < screening.MAX_FOUND:
        rules = [rule._replace(column=whole[rule.column.name]) for rule in found.rules]
        inside = meeting(rules)
        # A fault that creeps in, or whose first day was missed, leaves a fringe that errs its way.
        alike = (one for one in segments if one.error @ found.error > 0)
        if not any(_is_mostly(one, inside, cases.sampling.count) for one in alike):
            segment = Segment(
                conditions=tuple(rule.condition for rule in rules),
                name=name_of(rules, sole_period=sole_period),
                rows=np.flatnonzero(inside),
                tested_rows=np.flatnonzero(inside & unexplained),
                # A later segment rests on the earlier ones, so it is no surer than they are.
                p=max(found.p, segments[-1].p) if segments else found.p,
                error=found.error,
                gap=found.gap,
            )
            segments.append(segment)
        left = ~inside[unexplained]
        unexplained &= ~inside
        sample, columns = sample.take(left), [column.take(left) for column in columns]
        found, _ = _strongest(sample, columns, alpha)
    notes = [_more_segments_note()] if found else []
    notes += on_columns(list(whole.values()), unsearched, cases)
    notes += () if segments else on_hidden_weakness(sample, columns, alpha)
    return Search(segments, tried, notes)


def _is_mostly(earlier: Segment, inside: Mask, counts: Integers | None) -> bool:
    """Whether these rows are the earlier segment and a fringe that is smaller than it."""

    def size(rows: Integers) -> int:
        return len(rows) if counts is None else int(counts[rows].sum())

    holds_it = bool(inside[earlier.rows].all())
    return holds_it and size(np.flatnonzero(inside)) < 2 * size(earlier.rows)


def _strongest(
    sample: Binned, columns: Sequence[Feature], alpha: float
) -> tuple[_Strongest | None, Shortlist]:
    """The best segment that is significant, and what was tried."""
    line = sample.histogram.fit(sample.ideal)
    short = shortlist(sample, columns, line, alpha)
    passing = (_first_to_pass(sample, some, line, alpha) for some in _in_tiers(short.suspects))
    by_risks = next(filter(None, passing), None)
    weak = weakest_ranking(sample, columns, alpha) if short.tried else None
    if weak is None or (by_risks and _comes_first(by_risks, weak, sample, alpha)):
        return by_risks, short
    rule = weak.rule.tightened(weak.rule.met())
    return _Strongest([rule], weak.p, np.zeros(2), weak.gap), short


def _in_tiers(suspects: Sequence[Suspect]) -> list[list[Suspect]]:
    """Those that are far behind the strongest need a fit only if the others fail their test."""
    least = _FAR_BEHIND * max((one.statistic for one in suspects), default=0)
    tiers = (
        [one for one in suspects if (one.statistic >= least) is side] for side in (True, False)
    )
    return list(filter(None, tiers))


def _comes_first(by_risks: _Strongest, weak: WeakRanking, sample: Binned, alpha: float) -> bool:
    """Of two segments, the one is taken that explains the other, or else the surer.

    Where a whole group gets one fallback score, each part of it has risks that are off. Where one
    site's scores are shuffled from some day on, the whole site ranks badly.
    """
    of_risks, of_ranking = meeting(by_risks.rules), weak.rule.met()
    if np.array_equal(of_risks, of_ranking):
        return len(by_risks.rules) == 1
    rest, column = ~of_risks, weak.rule.column
    gap = gap_of(sample.take(rest).design, column.take(rest), of_ranking[rest])
    if gap is not None and gap.excess <= 0:
        return True
    assert by_risks.suspect is not None
    if by_risks.p >= weak.p or not (of_risks & ~of_ranking).any():
        return False
    rules = (one._replace(column=one.column.take(~of_ranking)) for one in by_risks.suspect.rules)
    without, suspect = sample.take(~of_ranking), by_risks.suspect._replace(rules=tuple(rules))
    line = without.histogram.fit(without.ideal)
    return _first_to_pass(without, [suspect], line, alpha) is not None


def _cut_short(sample: Binned, columns: Sequence[Feature], alpha: float) -> list[Selector] | None:
    """A suspect whose risk by the horizon is unknown, so that finding nothing proves nothing."""
    if not sample.is_censored:
        return None
    suspects = shortlist(sample, columns, sample.histogram.fit(sample.ideal), alpha).suspects
    return next((list(c.rules) for c in suspects if not sample.split(meeting(c.rules))), None)


def _first_to_pass(
    sample: Binned, suspects: Sequence[Suspect], line: Floats, alpha: float
) -> _Strongest | None:
    """Candidates are ranked by likelihood, which places a first day better than a p-value does."""
    noise = sample.noise(line)
    fits = thread_map(lambda c: (fit_apart(sample, meeting(c.rules), line, noise), c), suspects)
    ranked = [(evidence(fit.statistic, c.factor), fit, c) for fit, c in fits if fit]
    for strength, fitted, suspect in sorted(ranked, key=lambda entry: -entry[0]):
        # The design can only weaken the evidence.
        if strength <= -2 * np.log(alpha):
            break
        inside = meeting(suspect.rules)
        p = p_value(sample, inside, fitted) * suspect.factor
        if p < alpha:
            rules = [rule.tightened(inside) for rule in suspect.rules]
            error = fitted.shared + fitted.inside.change - sample.ideal
            return _Strongest(rules, p, error, suspect=suspect)
    return None


def _untestable(cases: BinaryCases) -> Search:
    message = f"No segment could be tested: {needs(cases)}."
    return Search(None, 0, [Note("no_segment_tested", message)])


def _more_segments_note() -> Note:
    return Note(
        "more_segments",
        f"The search stopped at {screening.MAX_FOUND} segments, and there are more. The model may "
        f"differ throughout by one of the columns: report it with {arg.by} to see every group.",
    )
