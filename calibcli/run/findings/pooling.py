"""What --meta found, in a sentence."""

from collections.abc import Sequence

from calibcli.run.findings import placed
from calibcli.run.job import Job
from calibcli.run.phrasing import decimals_for, in_brief, joined, percent
from calibcli.run.results import Finding, Result, Standing, Summary
from calibcli.run.support import support
from calibcli.stats.pooling import Pooled

_TITLES = {"auc": "AUC", "harrell_c": "Harrell's C", "oe_ratio": "O:E", "cal_slope": "the slope"}
# With fewer, the variation between groups is a guess, and the intervals span nearly everything.
_LEAST_GROUPS = 4


def examine(summary: Summary, groups: Sequence[Result], job: Job) -> list[Finding]:
    found = {name: one for name in _TITLES if (one := (summary.pooled or {}).get(name))}
    if "auc" in found:
        found.pop("harrell_c", None)
    is_doubted = any(support(groups[0], name, job).doubts(on_intervals=True) for name in found)
    if "findings" not in job.wants or not found or is_doubted:
        return []
    units, metric = max(one.groups for one in found.values()), next(iter(found))
    claim = f"Pooled over {units} groups of {summary.by}"
    if units >= _LEAST_GROUPS:
        level = percent(1 - job.settings.alpha)
        evidence = joined([_cited(_TITLES[name], one, level) for name, one in found.items()])
        return [
            placed(Finding("pooled", Standing.FINE, metric, claim, evidence), groups[0], "meta")
        ]
    evidence = "these are too few to say what a new group would show, so go by all rows together"
    if summary.merged:
        small = f"{len(summary.merged)} of the {len(groups)} groups are too small to stand alone"
        evidence += f" ({small})"
    unclear = Finding("cannot_tell", Standing.UNCLEAR, metric, claim, evidence)
    return [placed(unclear, groups[0], "meta")]


def _cited(title: str, pooled: Pooled, level: str) -> str:
    interval, reach = (pooled.ci_low, pooled.ci_high), (pooled.pi_low, pooled.pi_high)
    decimals = decimals_for(pooled.estimate, interval)
    estimate, low, high = in_brief(pooled.estimate, interval, decimals)
    _, least, most = in_brief(pooled.estimate, reach, decimals)
    return (
        f"{title} is {estimate} ({level} CI {low} to {high}; {least} to {most} in a new group; "
        f"I² {pooled.i2:.0%})"
    )
