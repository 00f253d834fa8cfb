"""The findings of a run as lines: each of one model, and the problems among many."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from calibcli.outputs.views.classes import has_many_classes
from calibcli.outputs.views.document import Line, Tone
from calibcli.outputs.views.messages import opening_finding
from calibcli.run.findings import VAGUE
from calibcli.run.phrasing import group_name, result_name, titled
from calibcli.run.results import Finding, Result, Run, Standing
from calibcli.run.support import support

_MODELS_IN_FULL = 4
_NAMES_LISTED = 12
# Of one kind among groups or files, how many are spelled out: on a screen, and on a page.
_SPELLED_OUT = {False: 3, True: 50}
_LOOKED_FOR = {
    "calibration": ("Calibration", "off"),
    "hosmer_lemeshow": ("The fit", "off"),
    "ranking": ("Ranking", "worse than chance"),
}
_TOPICS = ("comparison", "decision", "ranking", "calibration")
_TONES: dict[Standing, Tone] = {
    Standing.DOUBT: "bad",
    Standing.PROBLEM: "bad",
    Standing.GAIN: "good",
}


class _Placed(NamedTuple):
    place: str
    finding: Finding
    # In full, for a list of places.
    name: str = ""
    # Whether it rests on so few rows that it should not lead.
    is_thin: bool = False
    is_of_baseline: bool = False

    def line(self) -> Line:
        text = f"{self.place}: {self.finding.message}" if self.place else self.finding.message
        return Line(text, _TONES.get(self.finding.standing, "plain"), self.is_of_baseline)


def doubt_lines(run: Run, *, full: bool = False) -> list[Line]:
    """Each doubt once, with its place unless every model has it."""
    models = {entry.model for entry in run.entries}
    places: dict[Finding, list[Result]] = {}
    for result in run.results:
        for finding in result.doubt_findings:
            places.setdefault(finding, []).append(result)
    placed = []
    for finding, results in places.items():
        wholes = [one for one in results if one.by is None and not one.question.is_one_class]
        with_model = {one.model for one in results} != models
        for name in dict.fromkeys(
            result_name(one, with_model=with_model) for one in wholes or results
        ):
            is_everywhere = bool(wholes) and not with_model
            placed.append(_Placed("" if is_everywhere else name, finding))
    return _folded(placed, _SPELLED_OUT[full])


def finding_lines(run: Run, *, full: bool) -> tuple[list[Line], list[Line]]:
    """The findings that answer the command, and in a comparison those about each model alone."""
    if not run.job.command.compares:
        lines, in_parts = _lines(run, lambda _: True, full)
        return [*lines, *_looked_at(run, in_parts)], []
    between, _ = _lines(run, lambda finding: finding.compares, full)
    alone, _ = _lines(run, lambda finding: not finding.compares, full)
    return between, alone


def _looked_at(run: Run, found: Sequence[Finding]) -> list[Line]:
    """Says what was tested, to no end, in the results that are shown only if at fault."""
    leading = _leading(run)
    parts = [one for one in run.results if id(one) not in leading and not one.segment]
    if has_many_classes(run) and "every_table" not in run.job.wants:
        parts = [one for one in parts if not one.question.is_one_class]
    of_groups = [one for one in parts if one.by is not None]
    noun = "results"
    if not of_groups:
        noun = "classes" if run.names_classes else "models"
    elif len(run.overall) == 1:
        noun = "groups"
    sentences, troubled = [], {finding.topic for finding in found}
    for topic, (subject, fault) in _LOOKED_FOR.items():
        if (
            len(parts) > 1
            and run.sole_metric != "multi_accuracy"
            and topic in run.job.command.findings
            and topic not in troubled
        ):
            tested = sum(topic in one.tested for one in parts)
            among = f"{len(parts):,} {noun}"
            sentences.append(
                f"{subject} was tested in {tested:,} of {among}, and none is clearly {fault}."
                if tested
                else f"{subject} could be tested in none of the {among}."
            )
    if any(one.tested for one in parts) and sentences:
        sentences.append("The tests allow for their number; the intervals in the tables do not.")
    if sentences and (scope := titled("", run)):
        sentences.insert(0, f"{scope}:")
    return [Line(" ".join(sentences), "quiet")] if sentences else []


def _leading(run: Run) -> set[int]:
    """The ids of the results whose every finding is shown."""
    few = len({one.model for one in run.overall}) <= _MODELS_IN_FULL
    return {id(one) for one in run.overall if few and not one.question.is_one_class}


def _lines(
    run: Run, wanted: Callable[[Finding], bool], full: bool
) -> tuple[list[Line], list[Finding]]:
    """The lines, and the findings about parts that are among them."""
    several = len({entry.model for entry in run.entries}) > 1
    leading = _leading(run)
    wholes, parts, opening = [], [], opening_finding(run)
    baseline = run.results[0].model if run.job.command.compares and run.results else None
    for result in run.results:
        for finding in filter(wanted, result.findings):
            if finding.standing is Standing.DOUBT or finding is opening:
                continue
            # A comparison names its models itself.
            place = _place(result, with_model=several and not finding.compares)
            own = _Placed(place, finding, is_of_baseline=result.model == baseline)
            if id(result) in leading:
                wholes.append(own)
            elif finding.standing <= Standing.GAIN and not result.segment:
                is_thin = bool(support(result, finding.metric or "auc", run.job).shortage)
                name = result_name(result, with_model=several)
                parts.append(own._replace(name=name, is_thin=is_thin))
    for summary in run.summaries:
        place, is_of_baseline = summary.model if several else "", summary.model == baseline
        for finding in filter(wanted, summary.findings):
            own = _Placed(place, finding, is_of_baseline=is_of_baseline)
            if finding.standing <= Standing.GAIN:
                parts.append(own)
            elif len(run.overall) <= _MODELS_IN_FULL:
                wholes.append(own)
    return _in_order(wholes, parts, full), [one.finding for one in parts]


def _in_order(wholes: Sequence[_Placed], parts: Sequence[_Placed], full: bool) -> list[Line]:
    """What matters most to a decision comes first.

    That is a part that does not rank, a clear fault of the whole, any other of a part, and what is
    slight or vague. The rest follows by topic: the threshold, the ranking, and calibration.
    """
    has_faulty_part = any(one.finding.problem and not one.is_thin for one in parts)

    def leads(finding: Finding) -> bool:
        if finding.standing is Standing.SLIGHT or finding.code in VAGUE:
            return not has_faulty_part
        return finding.standing in (Standing.PROBLEM, Standing.GAIN) or finding.topic == "classes"

    def precedence(one: _Placed) -> tuple[bool, int, int]:
        finding = one.finding
        topic = _TOPICS.index(finding.topic) if finding.topic in _TOPICS else 0
        is_news = finding.standing <= Standing.GAIN
        return (
            finding.topic != "classes",
            min(finding.standing, Standing.UNCLEAR),
            0 if is_news else topic,
        )

    ordered = sorted(wholes, key=precedence)
    first, last = (
        [one.line() for one in ordered if leads(one.finding) is side] for side in (True, False)
    )
    grave, ample, thin = (
        _folded([one for one in parts if _weight_of(one) == weight], _SPELLED_OUT[full])
        for weight in ("grave", "ample", "thin")
    )
    # Such a part can be the whole cause of a fault of all rows, unless those do not rank either.
    if any(_weight_of(one) == "grave" for one in wholes):
        grave, ample = [], grave + ample
    return list(dict.fromkeys([*grave, *first, *ample, *last, *thin]))


def _weight_of(one: _Placed) -> str:
    """Whether the finding is of scores that do not rank, or else rests on many rows or on few."""
    finding = one.finding
    does_not_rank = finding.topic in ("ranking", "calibration") and finding.strength == math.inf
    return "thin" if one.is_thin else "grave" if finding.problem and does_not_rank else "ample"


def _place(result: Result, *, with_model: bool) -> str:
    """The finding names its class itself."""
    names = [result.model] if with_model else []
    return ", ".join(names if result.by is None else [*names, group_name(result)])


def _folded(found: Sequence[_Placed], spelled_out: int) -> list[Line]:
    """The strongest few findings of each kind, then the places of the others."""
    kinds: dict[str, list[_Placed]] = {}
    for one in sorted(
        found,
        key=lambda one: (one.finding.standing, one.finding.code in VAGUE, -one.finding.strength),
    ):
        kinds.setdefault(one.finding.claim, []).append(one)
    lines = []
    for claim, same in kinds.items():
        lines += [one.line() for one in same[:spelled_out]]
        if places := [
            one.name or (one.place + one.finding.scope).strip() for one in same[spelled_out:]
        ]:
            hidden = len(places) - _NAMES_LISTED
            more = f" and {hidden:,} more; --json lists all" if hidden > 0 else ""
            text = f"{claim} also in: {'; '.join(places[:_NAMES_LISTED])}{more}."
            lines.append(lines[-1]._replace(text=text))
    return lines
