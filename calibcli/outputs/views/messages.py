"""The verdict, checks and errors as lines of text, the same in every format."""

from collections import Counter

from calibcli.metrics.catalog import OWNER
from calibcli.notes import counted
from calibcli.outputs.views.document import Line, Tone
from calibcli.run.phrasing import at_threshold, by_time, group_name, percent, result_name
from calibcli.run.plan import Plan
from calibcli.run.results import Check, Run

_LABELS = {"fail": "FAIL", "unsure": "PASS", "skipped": "SKIP", "pass": "PASS"}
_TONES: dict[str, Tone] = {"fail": "bad", "unsure": "plain", "skipped": "quiet", "pass": "good"}
_LISTED = {"fail": 200, "unsure": 5, "skipped": 20, "pass": 20}
_GROUPS_NAMED = 5


def check_detail(check: Check, plan: Plan) -> str:
    """What was checked, its value and interval, and the limit."""
    rule, horizon = check.rule, check.result.question.horizon
    subject = [rule.metric]
    if OWNER[rule.metric].topic == "confusion" and rule.metric != "threshold":
        subject.append(at_threshold(plan.settings["threshold"]))
    if horizon is not None:
        subject.append(by_time(horizon))
    value = "undefined" if check.value is None else _apart_from(check.value, rule.limit)
    if check.bounds and check.level:
        low, high = (_apart_from(bound, rule.limit) for bound in check.bounds)
        widened = f" widened for {check.widened_for:,} groups:" if check.widened_for > 1 else ""
        value += f" ({percent(1 - plan.settings.alpha)} CI{widened} {low} to {high})"
    remark = f"; {check.remark}" if check.remark else ""
    return f"{' '.join(subject)} is {value}, required {rule.op} {rule.limit:.15g}{remark}"


def _apart_from(value: float, limit: float) -> str:
    """With enough digits to show on which side of the limit it lies."""
    if isinstance(value, int):
        return str(value)
    texts = (f"{value:.{digits}g}" for digits in range(4, 18))
    side = value > limit, value < limit
    return next(text for text in texts if (float(text) > limit, float(text) < limit) == side)


def _kind(check: Check) -> str:
    return "unsure" if check.outcome == "pass" and check.unsure else check.outcome


def check_lines(run: Run, *kinds: str) -> list[Line]:
    lines = []
    for kind in kinds:
        checks = [check for check in run.checks if _kind(check) == kind]
        label, tone, most = _LABELS[kind], _TONES[kind], _LISTED[kind]
        lines += [
            Line(f"{label} {result_name(check.result)}: {check_detail(check, run.plan)}", tone)
            for check in checks[:most]
        ]
        if len(checks) > most:
            more = f"{len(checks) - most:,} more{', unsure' if kind == 'unsure' else ''}"
            lines.append(Line(f"{label} {more}; --json lists all", tone))
    return lines


def verdict(run: Run) -> Line | None:
    kinds = Counter(map(_kind, run.checks))
    checks = counted(len(run.checks) - kinds["skipped"], "check")
    rest = f", {kinds['skipped']:,} skipped" if kinds["skipped"] else ""
    rest += _missing_groups(run)
    failed = f"{kinds['fail']:,} of {checks} failed{rest}"
    if run.status == "error":
        broken = f"ERROR: {counted(len(run.failures), 'input')} could not be evaluated"
        return Line(f"{broken}; {failed}" if run.checks else broken, "bad")
    if run.status == "fail":
        return Line(f"FAILED: {failed}", "bad")
    if kinds["unsure"]:
        doubt = f"in {kinds['unsure']:,} of {checks} the interval contains the limit"
        return Line(f"PASSED, unsure: {doubt}{rest}", "plain")
    return Line(f"PASSED: {checks} passed{rest}", "good") if run.status == "pass" else None


def _missing_groups(run: Run) -> str:
    missing = list(
        dict.fromkeys(
            f"{group_name(check.result)} is missing from {check.missing_from}"
            for check in run.checks
            if check.missing_from is not None
        )
    )
    if len(missing) > _GROUPS_NAMED:
        missing[_GROUPS_NAMED:] = [f"{len(missing) - _GROUPS_NAMED:,} more groups are missing"]
    return "".join(f"; {one}" for one in missing)
