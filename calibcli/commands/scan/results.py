"""A scan as results: the overall one, then one for each segment in which the model does worse."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import blaming
from calibcli.base.notes import Note
from calibcli.base.text import listed
from calibcli.commands.scan.findings import CITED, of_scan, of_segment
from calibcli.commands.scan.periods import with_periods
from calibcli.commands.scan.screening import LEAST_EXPECTED
from calibcli.commands.scan.search import Search, Segment, find_segments
from calibcli.run.doubting import with_doubts
from calibcli.run.findings import most_serious_first, with_findings
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.phrasing import group_label
from calibcli.run.pipeline import by_group, measured_alone
from calibcli.run.results import Result
from calibcli.run.selection import narrowed
from calibcli.run.subjects import MUCH_LOST
from calibcli.stats.cases import OVERALL, BinaryCases

_OVERLAP = Note(
    "segments_overlap",
    "Rows that a stronger segment accounts for count in the metrics, but not in the p-value.",
)


def scan(models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
    (cases,) = models
    with blaming(cases.source):
        search = _allowing_for_losses(find_segments(cases, alpha=job.settings.alpha), cases)
    # What a group lacks may be just what a search would find, so its notes are those of the whole.
    of_groups = [
        note._replace(message=f"For {group_label(str(by), str(group))}, {note.message}")
        for (by, group), notes in cases.notes_by_group.items()
        for note in notes
    ]
    whole = replace(
        cases,
        groups={},
        dropped=Counter({OVERALL: cases.dropped[OVERALL]}),
        notes=(*cases.notes, *of_groups, *search.notes),
    )
    (overall,) = by_group([whole], job, classes)
    segments = _results_of(search.segments or [], cases, job)
    found = None if search.segments is None else len(segments)
    overall = replace(overall, metrics={**overall.metrics, "segments_found": found})
    if "findings" in job.wants:
        findings = [*of_scan(overall, segments, search, job), *overall.findings]
        overall = replace(overall, findings=most_serious_first(findings))
    segments = [with_doubts(one, job, overall.doubts) for one in segments]
    segments = [with_findings(one, job, classes=classes, groups=search.tried) for one in segments]
    return with_periods([overall, *segments], cases, job)


def _allowing_for_losses(search: Search, cases: BinaryCases) -> Search:
    """Finding nothing is no answer if the fault could lie in a group that was left out."""
    lost = [f"{by} = {value}" for by, value in _lost_groups(cases)]
    if not lost:
        return search
    message = f"Most rows of {listed(lost)} were left out, so these could not be searched."
    notes = [*search.notes, Note("groups_not_searched", message)]
    return search._replace(segments=search.segments or None, notes=notes)


def _lost_groups(cases: BinaryCases) -> Iterator[tuple[str, str]]:
    """The groups that lost most of their rows. Unless much is lost in all, two kinds are spared:
    one too small to be tested, and the newest periods, whose labels are commonly late.
    """
    kept_in_all = len(cases.labels) if cases.sampling.count is None else cases.sampling.count.sum()
    much = cases.dropped[OVERALL] > MUCH_LOST * (kept_in_all + cases.dropped[OVERALL])
    for by, grouping in cases.groups.items() if cases.dropped[OVERALL] else ():
        kept = np.bincount(grouping.codes, cases.sampling.count, len(grouping.values))
        losses = np.array([cases.dropped[by, value] for value in grouping.values])
        searched = np.flatnonzero((kept > 0) & (kept >= losses))
        newest = max(
            (code for code in searched if grouping.values[code] in grouping.starts), default=None
        )
        for code in np.flatnonzero(losses > kept):
            is_late = newest is not None and code > newest and grouping.values[code] != ""
            if much or (losses[code] >= 2 * LEAST_EXPECTED and not is_late):
                yield by, grouping.values[code]


def _results_of(segments: Sequence[Segment], cases: BinaryCases, job: Job) -> list[Result]:
    results = [_result_of(segment, cases, job) for segment in segments]
    if not (segments and "findings" in job.wants):
        return results
    brief = narrowed(job, CITED)
    in_none = np.ones(len(cases.labels), dtype=bool)
    for segment in segments:
        in_none[segment.rows] = False
    elsewhere = measured_alone(cases.subgroup(np.flatnonzero(in_none)), brief)

    def with_finding(result: Result, segment: Segment) -> Result:
        tested = (
            measured_alone(cases.subgroup(segment.tested_rows), brief)
            if segment.overlaps
            else result
        )
        inquiry = Inquiry(tested, job, job.settings.alpha)
        finding = of_segment(result, segment.gap, tested=inquiry, elsewhere=elsewhere)
        return replace(result, findings=(finding,))

    return list(map(with_finding, results, segments))


def _result_of(segment: Segment, cases: BinaryCases, job: Job) -> Result:
    result = measured_alone(cases, job, segment.rows)
    return replace(
        result,
        by="segment",
        group=segment.name,
        segment=segment.conditions,
        metrics={**result.metrics, "segment_p": segment.p},
        notes=(_OVERLAP, *result.notes) if segment.overlaps else result.notes,
    )
