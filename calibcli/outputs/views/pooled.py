"""What --meta gives for each column of groups."""

from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.views.document import Grid
from calibcli.run.phrasing import UNDEFINED, class_name, kind_of, number, percent, span, titled
from calibcli.run.results import Run
from calibcli.stats.pooling import Pooled

_NONE = "Pooling needs two or more independent groups that have a standard error."


def pooled_grids(run: Run) -> list[Grid]:
    level = percent(1 - run.plan.settings.alpha)
    headers = ["Metric", "Pooled", f"{level} CI", "In a new group", "tau", "I2", "p", "Groups"]
    caption = (
        f"Random effects. {level} of new groups are expected in that range; p tests whether the "
        "groups differ."
    )
    grids = []
    for summary in (summary for summary in run.summaries if summary.pooled is not None):
        shown = run.plan.command.shown_metrics() or run.plan.by_name
        pooled = {k: v for k, v in (summary.pooled or {}).items() if k in shown}
        rows = [[CATALOG[name].title, *_pooled_cells(one, name)] for name, one in pooled.items()]
        names = [
            summary.model,
            *(
                [class_name(summary.question.outcome_class)]
                if summary.question.outcome_class
                else []
            ),
        ]
        title = titled(f"{', '.join(names)}, pooled across {summary.by}", run, pooled)
        grids.append(Grid(title, headers, rows, 1, caption if any(pooled.values()) else _NONE))
    return grids


def _pooled_cells(pooled: Pooled | None, name: str) -> list[str]:
    if pooled is None:
        return [UNDEFINED, *[""] * 6]
    kind = kind_of(name)
    return [
        number(pooled.estimate, kind),
        span((pooled.ci_low, pooled.ci_high), kind),
        span((pooled.pi_low, pooled.pi_high), kind),
        f"{pooled.tau:.3f}",
        f"{pooled.i2:.0%}",
        number(pooled.heterogeneity_p, "p"),
        number(pooled.groups),
    ]
