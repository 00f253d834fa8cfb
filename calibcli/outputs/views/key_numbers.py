"""The few numbers that a page opens with."""

from typing import NamedTuple

from calibcli.metrics.catalog import CATALOG
from calibcli.outputs.views.details import size_line
from calibcli.run.phrasing import interval_of, percent, result_name, value_of
from calibcli.run.results import Result, Run

_MOST_MODELS = 6


class KeyNumber(NamedTuple):
    title: str
    value: str
    interval: str


class KeyNumbers(NamedTuple):
    name: str
    size: str
    numbers: list[KeyNumber]


def key_numbers(run: Run) -> list[KeyNumbers]:
    """For each model, unless they are so many that only a table can compare them."""
    models = [result for result in run.overall if not result.question.is_one_class]
    shown = run.results if len(run.results) == 1 else models
    return [_of(result, run) for result in shown] if len(shown) <= _MOST_MODELS else []


def _of(result: Result, run: Run) -> KeyNumbers:
    level = percent(1 - run.plan.settings.alpha)
    numbers = [
        KeyNumber(
            CATALOG[name].title,
            value_of(result, name),
            f"{level} CI {interval_of(result, name)}" if result.interval(name) else "",
        )
        for name in run.plan.command.key_numbers
        if name in result.metrics
    ]
    return KeyNumbers(result_name(result), size_line(result, run.plan), numbers)
