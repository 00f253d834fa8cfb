"""One result: the tables of each topic, and the few numbers that a page opens with."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from calibcli.metrics.catalog import CATALOG
from calibcli.metrics.family import Kind
from calibcli.options.settings import Settings
from calibcli.outputs.views.cohort import size_line
from calibcli.outputs.views.columns import summary_metrics
from calibcli.outputs.views.document import Grid
from calibcli.run.job import Job
from calibcli.run.phrasing import (
    at_threshold,
    cell,
    in_brief,
    number,
    own_title,
    percent,
    result_name,
    value_of,
)
from calibcli.run.results import Result, Run
from calibcli.stats.cases import TOP
from calibcli.stats.measurement import Table, table_rows

_AT_THE_THRESHOLD = ("sensitivity", "specificity", "fpr")
_HL_TITLES = {"c": "HL-C: groups by quantile of risk", "h": "HL-H: groups of equal width"}
_MOST_MODELS = 6
# With fewer degrees of freedom than this, an interval is over 4% wider for it, and says so.
FEW_DF = 30
# The words of the confusion table: for events, and for answers.
_CALLS = {
    False: ("Called positive", "Called negative", "Positive means score", "Event", "No event"),
    True: ("Answered", "Withheld", "Answered means confidence", "Right", "Wrong"),
}


def on_weights(*counts: float | None) -> str:
    """A caption for counts, which are whole numbers unless rows are weighted."""
    is_weighted = any(isinstance(count, float) for count in counts)
    return "The counts are weighted, so they are not numbers of rows." if is_weighted else ""


def shows(topic: str, job: Job) -> bool:
    """A summary of several topics has rates only at a threshold that was asked for."""
    is_idle = {"hl": not job.tests_fit, "confusion": not job.is_set("threshold")}.get(topic)
    return topic in job.topics and not (is_idle and job.command.summary)


def summary_grid(result: Result, job: Job) -> Grid:
    names, caption = [name for name in summary_metrics(job) if shows(CATALOG[name].topic, job)], ""
    if result.question.outcome_class is not None:
        names = [name for name in names if CATALOG[name].topic != "classes"]
    names.sort(key=lambda name: job.topics.index(CATALOG[name].topic.replace("hl", "reliability")))
    if job.is_set("threshold"):
        caption = f"The rows from sensitivity on are {at_threshold(job.settings['threshold'])}."
    return metric_grid("", result, names, job.settings)._replace(caption=caption)


def metric_grid(title: str, result: Result, names: Sequence[str], settings: Settings) -> Grid:
    rows = [
        [
            own_title(name, [result]) or CATALOG[name].title,
            value_of(result, name),
            value_of(result, f"{name}_ci"),
            _aside(result, name),
        ]
        for name in names
        if name in result.metrics
    ]
    return Grid(
        title, ["Metric", "Value", f"{percent(1 - settings.alpha)} CI", ""], rows, is_covered=True
    )


def _aside(result: Result, name: str) -> str:
    if name == "ece" and (noise := result.measurement.value("ece_noise")) is not None:
        return f"{number(noise)} by chance"
    threshold = result.measurement.value("threshold")
    if name in _AT_THE_THRESHOLD and threshold is not None:
        return f"at {threshold:.4g}"
    if (se := result.metrics.get(f"{name}_se")) is not None:
        estimate = result.measurement.estimate(name)
        is_few = estimate and estimate.df and estimate.df < FEW_DF
        return f"SE {number(se)}" + (f", {estimate.df:.0f} df" if estimate and is_few else "")
    return ""


def _of_topic(topic: str, *leaving: str) -> list[str]:
    return [
        m.name
        for m in CATALOG.values()
        if m.topic == topic and not m.difference_of and m.name not in leaving
    ]


def _auc(result: Result, settings: Settings) -> list[Grid]:
    grid = metric_grid("Discrimination", result, _of_topic("auc"), settings)
    return [grid._replace(caption=on_weights(result.metrics["pairs_tied"]))]


def _hl(result: Result, settings: Settings) -> list[Grid]:
    def row(title: str, name: str) -> list[str]:
        return [title, *(value_of(result, f"hl_{kind}_{name}") for kind in "ch")]

    level = percent(1 - settings.alpha)
    rows = [
        row("Chi-squared", "stat"),
        row("Groups (G)", "groups"),
        row("Held-out predictions: df (G)", "df_external"),
        row("  p", "p_external"),
        row("  effect size", "effect_external"),
        row(f"  {level} CI", "effect_external_ci"),
        row("  large-sample p", "p_large_external"),
        row("Fitted to these rows: df (G - 2)", "df"),
        row("  p", "p"),
        row(f"  critical value at alpha {settings.alpha:g}", "critical"),
    ]
    tested = any(result.metrics[f"hl_{kind}_stat"] is not None for kind in "ch")
    grids = [
        Grid(
            title,
            ["Scores", "n", "Observed", "Expected", "Contribution"],
            _bin_rows(table, n="count", observed="count", expected="count", contribution="count"),
        )
        for kind, title in _HL_TITLES.items()
        if (table := result.measurement.tables.get(f"hl_{kind}"))
    ]
    return [*grids, Grid("Hosmer-Lemeshow tests", ["", "HL-C", "HL-H"], rows)] if tested else grids


def _bin_rows(table: Table, **kinds: Kind) -> list[list[str]]:
    return [
        [
            f"{_edge(row['lower'])} to {_edge(row['upper'])}",
            *(cell(row, name, kind) for name, kind in kinds.items()),
        ]
        for row in table_rows(table)
    ]


def _edge(score: float | None) -> str:
    """Enough digits that an edge close to 1 is not shown as 1."""
    texts = (f"{score:.{digits}g}" for digits in range(3, 18))
    return next(text for text in texts if text != "1" or score == 1)


def _reliability(result: Result, settings: Settings) -> list[Grid]:
    grids = [metric_grid("Calibration", result, _of_topic("reliability", "ece_noise"), settings)]
    if table := result.measurement.tables.get("reliability"):
        rows = _bin_rows(
            table, n="count", mean_score="number", event_rate="number", event_rate_ci="number"
        )
        rate = "Share right" if result.question.outcome_class == TOP else "Event rate"
        headers = ["Scores", "n", "Mean score", rate, f"{percent(1 - settings.alpha)} CI"]
        title = f"Reliability: {settings['binning']} bins"
        grids.append(Grid(title, headers, rows, caption=on_weights(*table["n"])))
    return grids


def _confusion(result: Result, settings: Settings) -> list[Grid]:
    above, below, meaning, *outcomes = _CALLS[result.question.outcome_class == TOP]
    cells = [
        [above, value_of(result, "tp"), value_of(result, "fp")],
        [below, value_of(result, "fn"), value_of(result, "tn")],
    ]
    threshold = result.metrics["threshold"]
    title = "No threshold" if threshold is None else f"{meaning} >= {threshold:.15g}"
    if threshold == math.inf:
        title = "No score meets the target, so nothing is called positive"
    rates = _of_topic("confusion", "threshold", "tp", "fp", "fn", "tn")
    return [
        Grid(title, ["", *outcomes], cells, caption=on_weights(result.metrics["tp"])),
        metric_grid(f"Rates {at_threshold(settings['threshold'])}", result, rates, settings),
    ]


TOPIC_GRIDS: dict[str, Callable[[Result, Settings], list[Grid]]] = {
    "auc": _auc,
    "reliability": _reliability,
    "hl": _hl,
    "confusion": _confusion,
}


class KeyNumber(NamedTuple):
    title: str
    value: str
    interval: str


class KeyNumbers(NamedTuple):
    name: str
    size: str
    numbers: list[KeyNumber]


def key_numbers(run: Run) -> list[KeyNumbers]:
    """The numbers of each model, unless there are so many that only a table can compare them."""
    models = [result for result in run.overall if not result.question.is_one_class]
    shown = run.results if len(run.results) == 1 else models
    shown = [result for result in shown if result.metrics["n"]]
    return [_of(result, run) for result in shown] if len(shown) <= _MOST_MODELS else []


def _of(result: Result, run: Run) -> KeyNumbers:
    level = percent(1 - run.job.settings.alpha)
    names = run.job.command.key_numbers
    if result.question.outcome_class is not None and "multi_accuracy" in result.metrics:
        names = ("multi_accuracy", "multi_log_loss", "macro_auc", "multi_accuracy_diff", "ece")
    if run.sole_metric:
        names = (run.sole_metric, f"{run.sole_metric}_diff")
    numbers = [_key_number(result, name, level) for name in names if name in result.metrics]
    return KeyNumbers(result_name(result), size_line(result, run.job), numbers)


def _key_number(result: Result, name: str, level: str) -> KeyNumber:
    value, *ends = in_brief(result.metrics[name], result.interval(name))
    if CATALOG[name].kind in ("count", "p"):
        value = value_of(result, name)
    return KeyNumber(CATALOG[name].title, value, f"{level} CI {' to '.join(ends)}" if ends else "")
