"""Sends a run to stdout, stderr and files."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.errors import UsageError
from calibcli.cli.console import emit, emit_for_terminal, tell, tell_error
from calibcli.outputs.figures.choice import Choice, serving
from calibcli.outputs.files import write_file
from calibcli.outputs.render.registry import FIGURES, REPORTS, by_ending, render
from calibcli.outputs.views.columns import MAIN, shown_metrics
from calibcli.run.command import Command

if TYPE_CHECKING:
    from calibcli.run.job import Job
    from calibcli.run.results import Run

# The other formats have every metric.
_BRIEF_FORMATS = {"table", "markdown", "junit"}


class Delivery(Struct, frozen=True):
    """The outputs that were asked for. `reports` and `figures` map a path to its format."""

    format: str
    get: tuple[str, ...]
    reports: Mapping[str, str]
    figures: Mapping[str, str]
    choice: Choice
    # Whether --bins or --binning was given, even with its default value.
    own_bins: bool

    @classmethod
    def from_flags(cls, command: Command, given: Mapping[str, Any]) -> "Delivery":
        ways = {
            "format": given["format"],
            "json": given["json"] and "json",
            "get": given["get"] and "get",
        }
        chosen = {flag: way for flag, way in ways.items() if way}
        source_of = click.get_current_context().get_parameter_source
        # Any of the three on the command line overrides all three in a config file.
        typed = {f: way for f, way in chosen.items() if source_of(f) is ParameterSource.COMMANDLINE}
        chosen = typed or chosen
        if len(set(chosen.values())) > 1:
            raise UsageError(f"--{' and --'.join(chosen)} both claim stdout. Use -o FILE for one.")
        delivery = cls(
            format=next(iter(chosen.values()), "table"),
            get=tuple(name.strip().lower() for name in given["get"]) if "get" in chosen else (),
            reports={path: by_ending(path, REPORTS, "-o") for path in given["output"]},
            figures={path: by_ending(path, FIGURES, "--plot") for path in given["plot"]},
            choice=Choice.read(
                command, given["panel"], **{name: given[name] for name in Choice._fields[1:]}
            ),
            own_bins=bool({*map(source_of, ("bins", "binning"))} - {None, ParameterSource.DEFAULT}),
        )
        if delivery.figures and not command.panels:
            raise UsageError(f"{command.name} has no figure, so it takes no --plot.")
        # A config file holds defaults, which also serve the runs that draw nothing.
        for name in ("panel", *Choice._fields[1:]):
            if source_of(name) is ParameterSource.COMMANDLINE and not delivery._has_figures:
                flag = name.replace("_", "-")
                raise UsageError(f"--{flag} needs a figure: add --plot FILE or -o FILE.html.")
        return delivery

    @property
    def _has_figures(self) -> bool:
        return bool(self.figures) or "html" in (self.format, *self.reports.values())

    @property
    def targets(self) -> list[str]:
        return [*self.reports, *self.figures]

    def tailored(self, job: "Job", models: int) -> "Job":
        """The job with what every output draws, and without what none shows."""
        from calibcli.run.selection import narrowed

        panels = list(self.choice.of(job.command)) if self._has_figures else []
        if job.command.terminal_panel and models == 1 and self._draws():
            panels.append(job.command.terminal_panel)
        served = serving(job, panels, own_bins=self.own_bins) if panels else frozenset()
        job = replace(job, panels=served)
        if self.get and not self.reports:
            without_tables = replace(job, wants=job.wants - {"long_tables"})
            return without_tables if self.figures else narrowed(job, self.get)
        is_brief = not self.figures and {self.format, *self.reports.values()} <= _BRIEF_FORMATS
        shown = shown_metrics(job) if is_brief else None
        if shown is None:
            return job
        if "markdown" in (self.format, *self.reports.values()):
            compared = (f"{name}_diff" for name in MAIN if job.command.compares)
            shown += [name for name in (*MAIN, *compared) if name in job.by_name]
        return narrowed(job, shown, "findings", "long_tables")

    def _draws(self) -> bool:
        terminal = self.format == "table" and sys.stdout is not None and sys.stdout.isatty()
        return terminal and sys.stdout.encoding.lower().startswith("utf")

    def deliver(self, run: "Run") -> None:
        # Files first, so that they exist even if the reader of stdout leaves early.
        try:
            self._write_files(run)
        finally:
            try:
                self._print(run)
            finally:
                if self.format != "table":
                    _tell_what_a_table_would(run)
                for failure in run.failures:
                    tell_error(failure.error)

    def _write_files(self, run: "Run") -> None:
        for path, name in self.reports.items():
            write_file(path, self._rendered(run, name))
        for path, name in self.figures.items():
            from calibcli.outputs.figures.compose import figure_file

            content, notes = figure_file(run, self.choice, name)
            write_file(path, [content])
            for note in notes:
                tell(f"note: {path}: {note}")

    def _rendered(self, run: "Run", name: str) -> Iterable[bytes]:
        if name != "html":
            return render(run, name)
        from calibcli.outputs.render import html

        return [html.render(run, self.choice).encode()]

    def _print(self, run: "Run") -> None:
        if self.get:
            from calibcli.outputs.render.csv import render_values

            emit([render_values(run, self.get).encode()])
        elif self.format != "table":
            emit(self._rendered(run, self.format))
        elif run.results:
            from calibcli.outputs.render.terminal import render_sections
            from calibcli.outputs.views.compose import document

            drawing = []
            if self._draws():
                from calibcli.outputs.render.terminal_plots import draw

                drawing = draw(run)
            emit_for_terminal(render_sections(document(run).sections(drawing), sys.stdout))


def _tell_what_a_table_would(run: "Run") -> None:
    """The doubts, notes and failures go to stderr where stdout is for a program."""
    from calibcli.outputs.views.findings import doubt_lines
    from calibcli.outputs.views.messages import check_lines, verdict
    from calibcli.outputs.views.notes import note_lines

    for line in doubt_lines(run):
        tell(f"doubt: {line.text}")
    for note in note_lines(run):
        tell(f"note: {note}")
    for line in check_lines(run, "fail", "doubted"):
        tell(line.text)
    if any(check.doubts or check.accepted for check in run.checks) and (last := verdict(run)):
        tell(last.text)
