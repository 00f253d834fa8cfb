"""A scan as results: the overall one, then one for each segment whose risks are further off."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.errors import InputError, Place, UnfitOptionError
from calibcli.notes import Note, listed
from calibcli.predictions import OVERALL, Integers, Predictions
from calibcli.run.findings import most_serious_first, with_findings
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.findings.segments import CITED, of_scan, of_segment
from calibcli.run.periods import with_periods
from calibcli.run.pipeline import MUCH_LOST, score_models, score_part
from calibcli.run.plan import Plan
from calibcli.run.refusals import refuse_unusable
from calibcli.run.results import Result
from calibcli.run.segments.limits import LEAST_EXPECTED
from calibcli.run.segments.search import Search, Segment, find_segments

_OVERLAP = Note(
    "segments_overlap",
    "Rows that a stronger segment accounts for count in the metrics, but not in the p-value.",
)


def scan(rows: Predictions, plan: Plan) -> list[Result]:
    refuse_unusable(rows, plan)
    try:
        search = find_segments(rows, horizon=plan.settings.horizon, alpha=plan.settings.alpha)
    except UnfitOptionError as error:
        raise InputError(error.code, error.problem, Place(rows.source)) from None
    search = _allowing_for_losses(search, rows)
    whole = replace(rows, groups={}, dropped=Counter({OVERALL: rows.dropped[OVERALL]}))
    (overall,) = score_models([whole], plan)
    segments = _results_of(search.segments or [], rows, plan)
    found = None if search.segments is None else len(segments)
    overall = replace(
        overall,
        metrics={**overall.metrics, "segments_found": found},
        notes=(*overall.notes, *search.notes),
        findings=most_serious_first([*of_scan(overall, segments, search), *overall.findings])
        if plan.concludes
        else (),
    )
    segments = [with_findings(one, plan, groups=search.tried) for one in segments]
    return with_periods([overall, *segments], rows, plan)


def _allowing_for_losses(search: Search, rows: Predictions) -> Search:
    """Finding nothing is no answer if the fault could lie in a group that was left out."""
    lost = [f"{by} = {value}" for by, value in _lost_groups(rows)]
    if not lost:
        return search
    message = f"Most rows of {listed(lost)} were left out, so these could not be searched."
    notes = [*search.notes, Note("groups_not_searched", message)]
    return search._replace(segments=search.segments or None, notes=notes)


def _lost_groups(rows: Predictions) -> Iterator[tuple[str, str]]:
    """Those that lost most of their rows. Unless much is lost in all, two kinds are let off:
    one too small to be tested, and the newest periods, whose labels are commonly late.
    """
    kept_in_all = len(rows.labels) if rows.counts is None else rows.counts.sum()
    much = rows.dropped[OVERALL] > MUCH_LOST * (kept_in_all + rows.dropped[OVERALL])
    for by, grouping in rows.groups.items() if rows.dropped[OVERALL] else ():
        kept = np.bincount(grouping.codes, rows.counts, len(grouping.values))
        losses = np.array([rows.dropped[by, value] for value in grouping.values])
        searched = np.flatnonzero((kept > 0) & (kept >= losses))
        newest = max(
            (code for code in searched if grouping.values[code] in grouping.starts), default=None
        )
        for code in np.flatnonzero(losses > kept):
            is_late = newest is not None and code > newest and grouping.values[code] != ""
            if much or (losses[code] >= 2 * LEAST_EXPECTED and not is_late):
                yield by, grouping.values[code]


def _results_of(segments: Sequence[Segment], rows: Predictions, plan: Plan) -> list[Result]:
    results = [_result_of(segment, rows, plan) for segment in segments]
    if not (segments and plan.concludes):
        return results
    brief = plan.only(CITED)
    in_none = np.ones(len(rows.labels), dtype=bool)
    for segment in segments:
        in_none[segment.rows] = False
    elsewhere = _score(rows, np.flatnonzero(in_none), brief)

    def with_finding(result: Result, segment: Segment) -> Result:
        tested = _score(rows, segment.tested_rows, brief) if segment.overlaps else result
        inquiry = Inquiry(tested, plan, plan.settings.alpha)
        return replace(result, findings=(of_segment(result, tested=inquiry, elsewhere=elsewhere),))

    return list(map(with_finding, results, segments))


def _result_of(segment: Segment, rows: Predictions, plan: Plan) -> Result:
    result = _score(rows, segment.rows, plan)
    return replace(
        result,
        by="segment",
        group=segment.name,
        segment=segment.conditions,
        metrics={**result.metrics, "segment_p": segment.p},
        notes=(_OVERLAP, *result.notes) if segment.overlaps else result.notes,
    )


def _score(rows: Predictions, chosen: Integers, plan: Plan) -> Result:
    return score_part(
        replace(rows.subgroup(chosen), dropped=Counter(), notes=()), replace(plan, notes=())
    )
