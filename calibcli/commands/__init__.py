"""Each command's own work. A command that gives results is listed here, in the order of --help."""

from calibcli.commands.compare.command import Compare
from calibcli.commands.measuring import Auc, Confusion, HosmerLemeshow, Reliability, Report
from calibcli.commands.monitor.command import Monitor
from calibcli.commands.plan.command import Planning
from calibcli.commands.scan.command import Scanning

COMMANDS = {
    command.name: command
    for command in (
        Report(),
        Auc(),
        HosmerLemeshow(),
        Reliability(),
        Confusion(),
        Compare(),
        Scanning(),
        Monitor(),
        Planning(),
    )
}
