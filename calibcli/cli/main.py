"""The command group."""

import os
import shlex
from typing import Any

import click

from calibcli import __version__
from calibcli.cli import exit_codes
from calibcli.cli.commands import evaluating, metrics, recalibrate, simulate


def _is_a_file(word: str) -> bool:
    return word == "-" or "." in word or os.path.lexists(word)


class _Group(click.Group):
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with exit_codes.trouble_as_exit_code():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with exit_codes.trouble_as_exit_code():
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in self.commands and not ctx.resilient_parsing and _is_a_file(name):
            ctx.fail(f"A command comes before the file:\n  calibcli report {shlex.join(args)}")
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "calibcli",
    cls=_Group,
    commands=[*evaluating.COMMANDS, recalibrate.recalibrate, simulate.simulate, metrics.metrics],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=exit_codes.HELP,
)
@click.version_option(__version__, prog_name="calibcli", message="%(prog)s %(version)s")
def cli() -> None:
    """Tell whether a probabilistic classifier can be trusted.

    Reads files with the columns id, label and score, measures discrimination
    and calibration, and turns the answer into an exit code.

    \b
    Example: calibcli report preds.csv
    """
