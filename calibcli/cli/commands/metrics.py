"""`calibcli metrics`."""

from typing import TYPE_CHECKING

import click

from calibcli.cli.console import emit, emit_for_terminal
from calibcli.commands import COMMANDS

if TYPE_CHECKING:
    from calibcli.metrics.family import Metric


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def metrics(as_json: bool) -> None:
    """List the metric names and what they mean.

    The names are those of JSON, CSV, --get, --require and Python.

    \b
    Example:
      calibcli metrics
    """
    from calibcli.metrics.catalog import CATALOG

    if as_json:
        from msgspec import json

        emit([json.format(json.encode(list(map(_record, CATALOG.values())))), b"\n"])
        return
    sections: dict[str, list[tuple[str, str]]] = {}
    for metric in CATALOG.values():
        sections.setdefault(", ".join(_commands(metric)), []).append((metric.name, _text(metric)))
    formatter = click.HelpFormatter(max_width=100)
    for title, entries in sections.items():
        with formatter.section(title):
            formatter.write_dl(entries)
    emit_for_terminal(formatter.getvalue())


def _commands(metric: "Metric") -> list[str]:
    from calibcli.run.selection import could_give

    return [name for name, command in COMMANDS.items() if could_give(command, metric)]


def _text(metric: "Metric") -> str:
    from calibcli.run.selection import spelt_need

    sentences = [metric.meaning]
    if metric.better:
        sentences.append(f"Better: {metric.better}")
    if needed := metric.only_with or ("has_answers" if metric.topic == "classes" else None):
        sentences.append(f"Needs {spelt_need(needed)}")
    if companions := metric.names[1:]:
        sentences.append(f"Also: {', '.join(companions)}")
    return ". ".join(sentences) + "."


def _record(metric: "Metric") -> dict[str, object]:
    return {
        "name": metric.name,
        "meaning": metric.meaning,
        "better": metric.better,
        "interval": "bootstrap"
        if metric.interval == "bootstrap"
        else metric.interval and "formula",
        "companions": metric.names[1:],
        "commands": _commands(metric),
    }
