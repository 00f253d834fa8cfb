"""What the groups of one --by column have in common."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

import numpy as np

from calibcli.run.findings import pooling
from calibcli.run.findings.across_groups import examine_groups
from calibcli.run.job import Job
from calibcli.run.pooled import pooled
from calibcli.run.results import ACROSS_CLASSES, Result, Summary
from calibcli.stats.cases import Question
from calibcli.stats.measurement import Table


def summarise(results: Sequence[Result], job: Job) -> list[Summary]:
    """Mean and sample SD across groups, each counting once, as for cross-validation folds."""
    summaries = []
    for _, members in groupby(results, key=lambda result: result.model):
        of_model = list(members)
        classes = [one for one in of_model if one.by is None and one.question.is_one_class]
        for (_, by), same in groupby(of_model, key=lambda result: (result.subject, result.by)):
            groups = list(same)
            if by is not None and len(groups) > 1 and not groups[0].segment:
                among = len(classes) if groups[0].question.is_one_class else 1
                summaries.append(_of_groups(groups, by, job, among))
        if classes:
            summaries.append(_averaged(classes, Question(), ACROSS_CLASSES, job))
    return summaries


def _of_groups(groups: Sequence[Result], by: str, job: Job, classes: int) -> Summary:
    summary = _averaged(groups, groups[0].question, by, job)
    meta = pooled(groups, job) if job.settings.meta else None
    merged = tuple(str(one.group) for one in groups if one.pooled_as)
    summary = summary._replace(pooled=meta, merged=merged)
    found = *examine_groups(groups, job, classes), *pooling.examine(summary, groups, job)
    return summary._replace(findings=found)


def _averaged(results: Sequence[Result], question: Question, by: str, job: Job) -> Summary:
    columns = {
        metric.name: [value for one in results if (value := one.metrics[metric.name]) is not None]
        for metric in job.metrics
        if metric.name in results[0].metrics and (job.command.compares or not metric.difference_of)
    }
    mean = {name: sum(v) / len(v) if v else None for name, v in columns.items()}
    sd = {name: _sample_sd(values) for name, values in columns.items()}
    defined = {name: len(values) for name, values in columns.items()}
    return Summary(results[0].model, question, by, len(results), mean, sd, defined)


def _sample_sd(values: list[float]) -> float | None:
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return None
    deviations = np.array(values, dtype=float) - sum(values) / len(values)
    return math.hypot(*deviations.tolist()) / math.sqrt(len(values) - 1)


def period_table(periods: Sequence[tuple[datetime, Result]], metrics: Sequence[str]) -> Table:
    """A row for each period, the earliest first."""
    periods = sorted(periods, key=lambda period: period[0])
    names = [metric + end for metric in metrics for end in ("", "_ci_low", "_ci_high")]
    return {
        "start": [start for start, _ in periods],
        "rows_of_rarer_class": [result.rows_of_rarer_class for _, result in periods],
        **{name: [result.metrics.get(name) for _, result in periods] for name in names},
    }
