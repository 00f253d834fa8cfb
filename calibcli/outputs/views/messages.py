"""The verdict, checks and errors as lines of text, the same in every format."""

from collections import Counter
from typing import NamedTuple

from calibcli.base.text import counted
from calibcli.metrics.catalog import OWNER
from calibcli.outputs.views.document import Line, Tone
from calibcli.run.job import Job
from calibcli.run.phrasing import at_threshold, by_time, capitalised, joined, percent, result_name
from calibcli.run.results import STATE, Check, Finding, Run, Standing


class _Kind(NamedTuple):
    """How the checks of one kind are listed. `rest` describes those past the `most`."""

    label: str
    tone: Tone
    most: int
    rest: str = "more"


_KINDS = {
    "fail": _Kind("FAIL", "bad", 200),
    "doubted": _Kind("FAIL", "bad", 3, "more, in doubt"),
    "unsure": _Kind("PASS", "plain", 5, "more, unsure"),
    "skipped": _Kind("SKIP", "quiet", 20),
    "pass": _Kind("PASS", "good", 20),
}


def checked(check: Check, job: Job) -> str:
    """The metric of a check, with its threshold and its horizon."""
    name, question = check.rule.metric, check.result.question
    subject = [name]
    if OWNER[name].topic == "confusion" and name != "threshold":
        subject.append(at_threshold(job.settings["threshold"]))
    return " ".join(subject if question.horizon is None else [*subject, by_time(question)])


def check_detail(check: Check, job: Job) -> str:
    """What was checked, its value and interval, and the limit."""
    rule = check.rule
    value = "undefined" if check.value is None else _apart_from(check.value, rule.limit)
    if check.bounds and check.level:
        low, high = (_apart_from(bound, rule.limit) for bound in check.bounds)
        widened = f" widened for {check.widened_for:,} groups:" if check.widened_for > 1 else ""
        value += f" ({percent(1 - job.settings.alpha)} CI{widened} {low} to {high})"
    remark = f"; {check.remark}" if check.remark else ""
    remark += f"; in doubt: {', '.join(check.doubts)}" if check.doubts else ""
    return f"{checked(check, job)} is {value}, required {rule.op} {rule.limit:.15g}{remark}"


def _apart_from(value: float, limit: float) -> str:
    """The value with enough digits to show on which side of the limit it lies."""
    if isinstance(value, int):
        return str(value)
    texts = (f"{value:.{digits}g}" for digits in range(4, 18))
    side = value > limit, value < limit
    return next(text for text in texts if (float(text) > limit, float(text) < limit) == side)


def check_kind(check: Check) -> str:
    if check.fails_by_doubt_alone:
        return "doubted"
    return "unsure" if check.outcome == "pass" and check.unsure else check.outcome


def check_lines(run: Run, *kinds: str) -> list[Line]:
    lines = []
    for kind in kinds:
        checks = [check for check in run.checks if check_kind(check) == kind]
        label, tone, most, rest = _KINDS[kind]
        lines += [
            Line(f"{label} {result_name(check.result)}: {check_detail(check, run.job)}", tone)
            for check in checks[:most]
        ]
        if len(checks) > most:
            lines.append(Line(f"{label} {len(checks) - most:,} {rest}; --json lists all", tone))
    return lines


def verdict(run: Run) -> Line | None:
    """The first line: what the gate decided, and a monitor's state."""
    decided, state = _decision(run), opening_finding(run)
    if state is None:
        return decided and Line(f"{decided.word}: {decided.reason}", decided.tone)
    if decided is None:
        return Line(state.message, "plain" if state.standing is Standing.FINE else "bad")
    return Line(f"{decided.word}: {state.message} {capitalised(decided.reason)}", decided.tone)


def opening_finding(run: Run) -> Finding | None:
    states = [one for result in run.results for one in result.findings if one.topic == STATE]
    return states[0] if len(states) == 1 and not run.failures else None


class _Decision(NamedTuple):
    word: str
    reason: str
    tone: Tone


def _decision(run: Run) -> _Decision | None:
    kinds = Counter(map(check_kind, run.checks))
    checks = counted(len(run.checks) - kinds["skipped"], "check")
    rest = f", {kinds['skipped']:,} skipped" if kinds["skipped"] else ""
    if accepted := list(dict.fromkeys(code for one in run.checks for code in one.accepted)):
        rest += f"; accepted {joined(accepted)}"
    failed = f"{kinds['fail'] + kinds['doubted']:,} of {checks} failed"
    if run.status == "error":
        broken = f"{counted(len(run.failures), 'input')} could not be evaluated"
        return _Decision("ERROR", f"{broken}; {failed}{rest}" if run.checks else broken, "bad")
    if kinds["fail"]:
        doubted = f", {kinds['doubted']:,} of them only for a doubt" if kinds["doubted"] else ""
        return _Decision("FAILED", f"{failed}{doubted}{rest}", "bad")
    if kinds["doubted"]:
        codes = dict.fromkeys(code for one in run.checks for code in one.doubts)
        options = " ".join(f"--accept {code}" for code in codes)
        reason = (
            f"{failed} for a doubt, not for the numbers{rest}. Remove the cause or, if you know "
            f"that it is harmless, add {options}"
        )
        return _Decision("FAILED, in doubt", reason, "bad")
    if kinds["unsure"]:
        unsure = f"in {kinds['unsure']:,} of {checks} the interval contains the limit"
        return _Decision("PASSED, unsure", f"{unsure}{rest}", "plain")
    return _Decision("PASSED", f"{checks} passed{rest}", "good") if run.status == "pass" else None
