"""Estimates as flat names such as auc, auc_se and auc_ci_low."""

from collections.abc import Iterable, Sequence

from calibcli.base.notes import Note
from calibcli.base.spelling import Mention
from calibcli.metrics.family import Metric
from calibcli.options.option import Option
from calibcli.run.job import Job
from calibcli.stats.intervals import Estimate
from calibcli.stats.measurement import Measurement


def flattened(measured: Measurement, job: Job, with_differences: bool) -> dict[str, float | None]:
    """Each metric and each of its companions under a name of its own."""
    flat: dict[str, float | None] = {}
    alpha = job.settings.alpha
    for metric in job.metrics:
        if metric.difference_of and not with_differences:
            continue
        if metric.interval:
            flat.update(_with_companions(metric, measured.estimate(metric.name), alpha))
        else:
            flat[metric.name] = measured.value(metric.name)
    return flat


def _with_companions(
    metric: Metric, estimate: Estimate | None, alpha: float
) -> Iterable[tuple[str, float | None]]:
    if estimate is None:
        return dict.fromkeys(metric.names).items()
    bounds = estimate.interval(alpha) if estimate.interval else (None, None)
    errors = [estimate.se] if metric.has_se else []
    tests = [estimate.p, estimate.p_holm] if metric.has_test else []
    # In the order of `Metric.suffixes`.
    return zip(metric.names, [estimate.value, *errors, *bounds, *tests], strict=True)


def degrees_of_freedom(measured: Measurement, job: Job) -> dict[str, float]:
    """The degrees of freedom of each interval that is Student's."""
    estimates = zip(job.by_name, map(measured.values.get, job.by_name), strict=True)
    return {name: one.df for name, one in estimates if isinstance(one, Estimate) and one.df}


def repeat_table(
    option: Option, jobs: Sequence[Job], measured: Sequence[Measurement], with_differences: bool
) -> Measurement:
    """A row for each value of the option: the value as `target`, then the metrics at it."""
    rows: list[dict[str, float | str | None]] = []
    notes = []
    for job, one in zip(jobs, measured, strict=True):
        target = str(job.settings[option.name])
        dfs = {f"{name}_df": df for name, df in degrees_of_freedom(one, job).items()}
        rows.append({"target": target, **flattened(one, job, with_differences), **dfs})
        unsaid = (note for note in one.notes if note not in measured[-1].notes)
        notes += [
            Note(note.code, f"At {Mention(option.name)} {target}: {note.message}")
            for note in unsaid
        ]
    if len(jobs) > 1:
        message = (
            f"The metrics by name, and so any rule, follow the last {Mention(option.name)}, "
            f"{target}. The table of {option.table} has them all."
        )
        notes.append(Note(f"several_{option.table}", message))
    names = dict.fromkeys(name for row in rows for name in row)
    table = {name: [row.get(name) for row in rows] for name in names}
    return Measurement(notes=notes, tables={str(option.table): table}, earlier=measured[:-1])
