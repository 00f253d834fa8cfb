"""What a scan found, in words."""

import math
from collections.abc import Sequence
from dataclasses import replace

from calibcli.base.text import counted
from calibcli.commands.scan.ranking import Gap
from calibcli.commands.scan.search import Search
from calibcli.run.findings import placed
from calibcli.run.findings.inquiry import Inquiry, is_slight, odds_ratio, p_equals
from calibcli.run.job import Job
from calibcli.run.phrasing import number, value_of, words_for
from calibcli.run.results import Finding, Result, Standing
from calibcli.run.support import support

_TITLES = {"oe_ratio": "O:E", "cal_slope": "slope", "auc": "AUC"}
CITED = tuple(_TITLES)
_NO_ANSWER = "The search has no answer"


def of_segment(segment: Result, gap: Gap | None, *, tested: Inquiry, elsewhere: Result) -> Finding:
    """Says what is wrong in a segment. `tested` leaves out the rows of stronger ones.

    `elsewhere` is the result of the rows that are in no segment.
    """
    rows, whole = (int(one.metrics["n"] or 0) for one in (tested.result, segment))
    observed, predicted, slope = map(tested.value, ("prevalence", "mean_score", "cal_slope"))
    facts, slight, is_level = [f"in {counted(rows, 'row')}"], False, False
    if rows < whole:
        facts = [f"in the {rows:,} of its {whole:,} rows that no stronger segment holds"]
    if observed is not None and predicted is not None:
        facts[0] += f", {tested.rates(observed, predicted)}"
        sizes = [math.inf if slope is None else slope, odds_ratio(observed, predicted)]
        slight = all(map(is_slight, sizes))
        # Rates that agree would seem to contradict the claim, so then the slope leads.
        is_level = is_slight(sizes[1]) and not slight
    p = p_equals(segment.metrics["segment_p"] or 0.0)
    if gap is not None:
        return placed(_of_ranking(segment, gap, facts[0], p), segment, "scan")
    # The table's metrics are of all the segment's rows, and others here would contradict them.
    if rows == whole and (contrast := _contrast(segment, elsewhere, is_level)):
        facts = [f"in {counted(rows, 'row')}, {contrast}"] if is_level else [*facts, contrast]
    evidence = f"{'; '.join(facts)} ({p})"
    standing, degree = (Standing.SLIGHT, "slightly ") if slight else (Standing.PROBLEM, "")
    claim = f"{tested.words.risks.capitalize()} are {degree}further off {_where(segment)}"
    finding = Finding("weak_segment", standing, "segment_p", claim, evidence, math.inf)
    return placed(finding, segment, "scan")


def _of_ranking(segment: Result, gap: Gap, rates: str, p: str) -> Finding:
    column, op, _ = segment.segment[0]
    own = "" if op == "=" else " within each of its values"
    evidence = (
        f"AUC is {number(gap.inside)}{own}, against {number(gap.others)} within the other values "
        f"of {column} ({p}); {rates}. Its cases may just be harder to tell apart"
    )
    claim = f"The ranking is much weaker {_where(segment)}"
    return Finding("weak_segment", Standing.PROBLEM, "segment_p", claim, evidence, math.inf)


def _where(segment: Result) -> str:
    name, (first, *_) = str(segment.group), segment.segment
    if len(segment.segment) == 1 and first.op != "=" and name.startswith(("from ", "up to ")):
        return f"{name} than {'before' if first.op == '>=' else 'after'} it"
    return f"for {name} than elsewhere"


def _contrast(segment: Result, elsewhere: Result, is_level: bool) -> str:
    pairs = [
        f"{title} {value_of(segment, name)} against {value_of(elsewhere, name)}"
        for name, title in _TITLES.items()
        if segment.metrics[name] is not None and elsewhere.metrics[name] is not None
        if not (is_level and name == "oe_ratio")
    ]
    return ", ".join([f"{pairs[0]} elsewhere", *pairs[1:]]) if pairs else ""


def of_scan(overall: Result, segments: Sequence[Result], search: Search, job: Job) -> list[Finding]:
    """The first finding of each segment, or why there is none."""
    if segments:
        return [replace(one.findings[0], metric="segments_found") for one in segments]
    if search.segments is None:
        claim = _NO_ANSWER if search.tried else "No segment could be tested"
        found = Finding("cannot_tell", Standing.UNCLEAR, "segments_found", claim, "see the notes")
    elif lack := support(overall, "segments_found", job).lack:
        found = Finding("cannot_tell", Standing.UNCLEAR, "segments_found", _NO_ANSWER, lack)
    else:
        claim = (
            f"No segment was found whose {words_for(overall).risks} are further off than "
            "elsewhere, or whose AUC is over 0.1 lower"
        )
        evidence = f"{counted(search.tried, 'segment')} tried"
        if lost := overall.metrics["n_dropped"]:
            evidence += f", without the {counted(int(lost), 'row')} left out"
        clusters = " or few clusters" if "clusters" in overall.metrics else ""
        evidence += (
            f"; a small fault may go unseen, and so may any in a group with few events{clusters}"
        )
        found = Finding("no_weak_segment", Standing.FINE, "segments_found", claim, evidence)
    return [placed(found, overall, "scan")]
