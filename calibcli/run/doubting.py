"""Gives a result its doubts: those of its own notes, of its file and of its baseline."""

from collections.abc import Sequence

from msgspec.structs import replace

from calibcli.base.doubts import DIFFERENCES, DOUBTS
from calibcli.base.notes import Note
from calibcli.metrics.family import Metric
from calibcli.run.job import Job
from calibcli.run.results import Finding, Result, Standing


def with_doubts(result: Result, job: Job, inherited: Sequence[str] = ()) -> Result:
    """Adds the codes of all the result's doubts, and findings that report those of its own."""
    own = [note for note in result.notes if _is_a_doubt(note.code, result, job)]
    codes = tuple(dict.fromkeys([*(note.code for note in own), *inherited]))
    if not codes:
        return result
    reported = [note for note in own if note.code not in job.gate.accepted]
    if result.by is not None or result.question.is_one_class:
        # Small groups often have a doubt on their intervals. A gate heeds it, and a note suffices.
        reported = [
            n for n in reported if DOUBTS[n.code].on == "values" and n.code not in inherited
        ]
    others = [one for one in result.findings if one.standing is not Standing.DOUBT]
    return replace(result, doubts=codes, findings=(*map(_finding, reported), *others))


def bears_on(code: str, metric: Metric) -> bool:
    doubt = DOUBTS[code]
    if doubt.on == "intervals" and metric.is_exact:
        return False
    kinds = {metric.name, metric.family, metric.topic}
    kinds |= {metric.difference_of, DIFFERENCES} if metric.difference_of else set()
    return not doubt.only or not kinds.isdisjoint(doubt.only)


def _is_a_doubt(code: str, result: Result, job: Job) -> bool:
    if code not in DOUBTS:
        return False
    # The sizes of the sample come with every command, and matter only if they are asked for.
    wanted = (one for one in job.metrics if one.topic != "all" or one.name in job.asked)
    if not any(bears_on(code, metric) for metric in wanted):
        return False
    bounds = (
        (rule, result.metrics.get(rule.metric))
        for rule in job.gate.rules
        if rule.metric in DOUBTS[code].unless_bounded and rule.op in ("<", "<=")
        # A share under 1 may be meant as 1%, and bounds nothing.
        if rule.metric != "share_dropped" or rule.limit < 1
        # A number that is few of all rows may be most of a group.
        if not (rule.metric == "n_dropped" and rule.overall_only and result.by is not None)
    )
    return not any(value is not None and rule.holds(value) for rule, value in bounds)


def _finding(note: Note) -> Finding:
    doubt = DOUBTS[note.code]
    claim = f"{doubt.claim} ({note.code})"
    return Finding(doubt.finding or note.code, Standing.DOUBT, None, claim, note.message)
