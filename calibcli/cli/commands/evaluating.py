"""Gives each command that has results its flags, makes a job of them, and delivers the run."""

from functools import partial
from typing import Any

import click

from calibcli import commands
from calibcli.base.parallel import spawning
from calibcli.cli import exit_codes
from calibcli.cli import options as flags
from calibcli.cli.console import progress_bars, tell
from calibcli.cli.delivery import Delivery
from calibcli.cli.input_options import INPUT, TIME, TO_MEASURE, input_files, read_options_of
from calibcli.cli.remedies import CommandWithRemedies, commands_to_copy, keep_usable_remedies
from calibcli.inputs.sources import find_sources
from calibcli.options.settings import HORIZONS
from calibcli.outputs.files import check_targets
from calibcli.run.command import Command


def _params(command: Command) -> list[click.Parameter]:
    from calibcli.commands.usage import options_of

    is_required = not command.files.startswith("[")
    files = click.Argument(
        ["files"], nargs=-1, required=is_required, type=flags.FILE, metavar=command.files
    )
    own = [
        flags.flag_of(option, "Study design" if option is HORIZONS else "Options")
        for option in options_of(command)
    ]
    inputs = [*INPUT, *TO_MEASURE, *([TIME] if command.takes_time else [])]
    outputs = [*flags.OUTPUT, *flags.of_figures(command.all_panels)]
    return [files, *inputs, *own, *outputs, *flags.GATE, flags.CONFIG]


def _evaluate(command: Command, **given: Any) -> None:
    from calibcli.commands.usage import job_for

    gate, delivery = flags.build_gate(given), Delivery.from_flags(command, given)
    read_options = read_options_of(given, is_gated=bool(gate.rules))
    job = job_for(command, given, read_options, gate, delivery.get)
    is_one_source = read_options.pool or command.takes_time
    sources = find_sources(given["files"], pool=is_one_source, pool_each=command.compares)
    check_targets(delivery.targets, input_files(sources, read_options, given))

    from calibcli.inputs.long_tables import model_sources

    sources = model_sources(sources, read_options, keep_all=command.compares)
    command.check_sources(job, given["files"], sources)
    job = delivery.tailored(job, models=len(sources) * len(read_options.models))
    with progress_bars(), spawning(allowed=True):
        done = command.on_files(job, sources)
    ctx, errors = click.get_current_context(), [failure.error for failure in done.failures]
    for error in errors:
        keep_usable_remedies(error, ctx)
    delivery.deliver(done)
    # Other options would not suit the files that could be read.
    if errors and not done.results:
        for line in commands_to_copy(errors, ctx):
            tell(line)
    ctx.exit(exit_codes.OF_STATUS[done.status])


COMMANDS = [
    CommandWithRemedies(
        name,
        make_params=partial(_params, command),
        help=command.help,
        callback=partial(_evaluate, command),
    )
    for name, command in commands.COMMANDS.items()
]
