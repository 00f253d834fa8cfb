"""A gate's checks as one table, for a pull request."""

from collections.abc import Sequence
from itertools import compress

from calibcli.metrics.catalog import OWNER
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.messages import check_kind, checked
from calibcli.run.phrasing import brief, decimals_for, number, percent, result_name
from calibcli.run.results import Check, Result, Run

_OUTCOMES = {
    "fail": "FAIL",
    "doubted": "FAIL",
    "unsure": "pass",
    "skipped": "skipped",
    "pass": "pass",
}
_LIMITS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}
_MOST_DECIMALS = 17


def in_order(run: Run) -> list[Check]:
    """Failures, then the checks that are unsure, skipped and passed."""
    kinds = list(_OUTCOMES)
    return sorted(run.checks, key=lambda check: kinds.index(check_kind(check)))


def check_table(run: Run, checks: Sequence[Check], title: str = "") -> Grid:
    job, by_key = run.job, {(one.model, one.place): one for one in run.results}
    with_model = len({check.result.model for check in run.checks}) > 1
    places = [result_name(check.result, with_model=with_model) for check in checks]
    keys = {"": any(place != "all" for place in places), "Metric": True}
    sides = ["Baseline", "Candidate"] if job.command.compares else ["Reference", "Value"]
    rows = [
        [
            *compress([place, checked(check, job)], keys.values()),
            *_values(check, by_key.get(check.result.key_of_baseline)),
            f"{_LIMITS[check.rule.op]} {check.rule.limit:.15g}",
            _outcome(check),
        ]
        for place, check in zip(places, checks, strict=True)
    ]
    headers = [*compress(keys, keys.values()), *sides, "Difference", "Required", "Outcome"]
    caption = f"In brackets: the {percent(1 - job.settings.alpha)} interval"
    if any(check.widened_for > 1 for check in checks):
        caption += ", which for a group is widened for their number"
    has_intervals = any(check.bounds for check in checks)
    return Grid(title, headers, rows, sum(keys.values()), f"{caption}." if has_intervals else "")


def _values(check: Check, baseline: Result | None) -> list[str]:
    """The baseline's value, the result's own, and their difference if the rule is on that."""
    name, own = check.rule.metric, _judged(check)
    compared = OWNER[name].difference_of
    if baseline is None or baseline is check.result:
        return ["", own, ""]
    values = [one.metrics.get(compared or name) for one in (baseline, check.result)]
    decimals = max(decimals_for(value, None) for value in values)
    its, plain = (
        number(v) if isinstance(v, int) else brief(v, None, decimals=decimals) for v in values
    )
    return [its, plain, own] if compared else [its, own, ""]


def _judged(check: Check) -> str:
    """With enough digits to show on which side of the limit the value and its interval lie."""
    if check.value is None or isinstance(check.value, int):
        return "undefined" if check.value is None else number(check.value)
    limit, decimals = check.rule.limit, decimals_for(check.value, check.bounds)

    def is_clear(one: float) -> bool:
        return (round(one, decimals) > limit, round(one, decimals) < limit) == (
            one > limit,
            one < limit,
        )

    while decimals < _MOST_DECIMALS and not all(
        map(is_clear, (check.value, *(check.bounds or ())))
    ):
        decimals += 1
    return brief(check.value, check.bounds, decimals=decimals)


def _outcome(check: Check) -> str:
    remarks = ["unsure" if check.remark.startswith("unsure") else check.remark]
    remarks += [f"in doubt: {', '.join(check.doubts)}"] if check.doubts else []
    return "; ".join(filter(None, [_OUTCOMES[check_kind(check)], *remarks]))
