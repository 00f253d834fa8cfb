"""The commands that measure. Each checks the usage, then runs its plan and delivers the run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from calibcli.base.errors import UsageError
from calibcli.base.parallel import spawning
from calibcli.base.text import listed
from calibcli.cli import exit_codes
from calibcli.cli import options as flags
from calibcli.cli.console import progress_bars, tell
from calibcli.cli.delivery import Delivery
from calibcli.cli.input_options import INPUT, TIME, TO_MEASURE, input_files, read_options_of
from calibcli.cli.remedies import CommandWithRemedies, commands_to_copy, keep_usable_remedies
from calibcli.inputs.sources import Source, find_sources
from calibcli.options.settings import HORIZONS
from calibcli.outputs.files import check_targets
from calibcli.run import commands


def _params(command: commands.Command) -> list[click.Parameter]:
    from calibcli.run.job import options_of

    metavar = "BASELINE CANDIDATE..." if command.compares else "FILE..."
    metavar = "[PILOT]" if command is commands.PLAN else metavar
    files = click.Argument(
        ["files"], nargs=-1, required=command is not commands.PLAN, type=flags.FILE, metavar=metavar
    )
    own = [
        flags.flag_of(option, "Study design" if option is HORIZONS else "Options")
        for option in options_of(command)
    ]
    if command is commands.MONITOR:
        own.insert(0, TIME)
    return [files, *INPUT, *TO_MEASURE, *own, *flags.OUTPUT, *flags.GATE, flags.CONFIG]


def _evaluate(command: commands.Command, **given: Any) -> None:
    from calibcli.run.job import Job

    gate, delivery = flags.build_gate(given), Delivery.from_flags(command, given)
    read_options = read_options_of(given, is_gated=bool(gate.rules))
    job = Job.of(command, given, read_options, gate)
    for name in delivery.get:
        job.require(name)
    if command is commands.PLAN:
        job.check_pilot(is_given=bool(given["files"]))
    sources = find_sources(
        given["files"],
        pool=read_options.pool or read_options.awaits_labels,
        pool_each=command.compares,
    )
    check_targets(delivery.targets, input_files(sources, read_options, given))

    from calibcli.inputs.long_tables import model_sources
    from calibcli.run.runner import run_on_files, run_without_rows

    if command.compares and gate.rules and not given["baseline"]:
        _refuse_a_baseline_by_chance(given["files"][0], sources)
    sources = model_sources(sources, read_options, keep_all=command.compares)
    models = len(sources) * len(read_options.models)
    if command.compares and models < 2 and sources[0].files and not sources[0].fault:
        ways = "give two files, --score twice, or a --model with two values"
        raise UsageError(f"{command.name} needs two models: {ways}.")
    if command.compares and read_options.labels:
        raise UsageError(f"{command.name} needs the same --label for every model.")
    job = delivery.fitted(job, models)
    with progress_bars(), spawning(allowed=True):
        done = run_on_files(job, sources) if sources else run_without_rows(job)
    ctx, errors = click.get_current_context(), [failure.error for failure in done.failures]
    for error in errors:
        keep_usable_remedies(error, ctx)
    delivery.deliver(done)
    # Other options would not suit the files that could be read.
    if errors and not done.results:
        for line in commands_to_copy(errors, ctx):
            tell(line)
    ctx.exit(exit_codes.OF_STATUS[done.status])


def _refuse_a_baseline_by_chance(first: str, sources: Sequence[Source]) -> None:
    """A folder's files come in the order of their names, which does not say which is in use."""
    names = [source.name for source in sources if Path(source.path).is_relative_to(first)]
    if len(names) > 1 and Path(first).is_dir():
        raise UsageError(
            f"Under a gate, name the baseline among the files of {first}: add --baseline with one "
            f"of {listed(names, most=12)}."
        )


COMMANDS = [
    CommandWithRemedies(
        name,
        make_params=partial(_params, command),
        help=command.help,
        callback=partial(_evaluate, command),
    )
    for name, command in commands.COMMANDS.items()
]
