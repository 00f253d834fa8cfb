"""Gives a result its doubts: those of its own notes, of its file and of its baseline."""

from collections.abc import Iterable

from msgspec.structs import replace

from calibcli.doubts import DOUBTS
from calibcli.metrics.family import Metric
from calibcli.notes import Note
from calibcli.run.plan import Plan
from calibcli.run.results import Finding, Result, Standing


def with_doubts(result: Result, plan: Plan, inherited: Iterable[str] = ()) -> Result:
    """With the codes of all its doubts, and a finding for each of its own that is not accepted."""
    own = [note for note in result.notes if _is_a_doubt(note.code, result, plan)]
    codes = tuple(dict.fromkeys([*(note.code for note in own), *inherited]))
    if not codes:
        return result
    # Small groups often have a doubt on their intervals, which a gate heeds and a note reports.
    is_part = result.by is not None or result.question.is_one_class
    findings = [
        _finding(note)
        for note in own
        if note.code not in plan.gate.accepted and (not is_part or DOUBTS[note.code].on == "values")
    ]
    others = [one for one in result.findings if one.standing is not Standing.DOUBT]
    return replace(result, doubts=codes, findings=(*findings, *others))


def bears_on(code: str, metric: Metric) -> bool:
    only = DOUBTS[code].only
    return not only or metric.topic in only or metric.family in only


def _is_a_doubt(code: str, result: Result, plan: Plan) -> bool:
    if code not in DOUBTS or not any(bears_on(code, metric) for metric in plan.metrics):
        return False
    bounds = (
        (rule, result.metrics.get(rule.metric))
        for rule in plan.gate.rules
        if rule.metric in DOUBTS[code].unless_bounded and rule.op in ("<", "<=")
    )
    return not any(value is not None and rule.holds(value) for rule, value in bounds)


def _finding(note: Note) -> Finding:
    doubt = DOUBTS[note.code]
    claim = f"{doubt.claim} ({note.code})"
    return Finding(doubt.finding or note.code, Standing.DOUBT, None, claim, note.message)
