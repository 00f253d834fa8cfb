"""A scan as results: the overall one, then one for each segment where the model does worse."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.errors import InputError, Place, UnfitOptionError
from calibcli.notes import Note
from calibcli.predictions import OVERALL, Integers, Predictions
from calibcli.run.findings import most_serious_first, with_findings
from calibcli.run.findings.segments import CITED, of_scan, of_segment
from calibcli.run.periods import with_periods
from calibcli.run.pipeline import score_models, score_part
from calibcli.run.plan import Plan
from calibcli.run.refusals import refuse_unusable
from calibcli.run.results import Result
from calibcli.run.segments.search import Segment, find_segments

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
    whole = replace(rows, groups={}, dropped=Counter({OVERALL: rows.dropped[OVERALL]}))
    (overall,) = score_models([whole], plan)
    segments = _results_of(search.segments or [], rows, plan)
    found = None if search.segments is None else len(segments)
    overall = replace(
        overall,
        metrics={**overall.metrics, "segments_found": found},
        notes=(*overall.notes, *search.notes),
        findings=most_serious_first([*of_scan(segments, search), *overall.findings])
        if plan.concludes
        else (),
    )
    return with_periods([overall, *with_findings(segments, plan, groups=search.tried)], rows, plan)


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
        return replace(result, findings=(of_segment(result, tested=tested, elsewhere=elsewhere),))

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
    return score_part(replace(rows.subgroup(chosen), dropped=Counter(), notes=()), plan)
