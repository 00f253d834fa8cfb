"""What `plan` refuses."""

from msgspec.structs import replace

from calibcli.base.errors import demand
from calibcli.base.spelling import arg
from calibcli.commands.compare.command import Compare
from calibcli.commands.measuring import Report
from calibcli.commands.plan.options import USUAL_WIDTHS, plans_a_comparison, widths_of
from calibcli.commands.usage import require
from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import CATALOG, OWNER
from calibcli.run.job import Job
from calibcli.run.selection import in_full


def of_pilot(job: Job) -> Job:
    """The job that measures the pilot."""
    command = Compare() if plans_a_comparison(job.settings) else Report()
    return replace(job, command=command, gate=replace(job.gate, rules=()), printed=())


def check_usage(job: Job) -> None:
    demand(
        plans_a_comparison(job.settings) or not job.is_set("baseline"),
        f"{arg.baseline} needs the width of a difference, such as {arg.width('auc_diff=0.02')}",
    )
    for name in widths_of(job.settings):
        require(in_full(of_pilot(job)), name)
        demand(
            OWNER[name].has_se and name in CATALOG,
            f"{arg.width} needs a metric with an error, not {name}",
        )


def check_pilot(job: Job, *, is_given: bool) -> None:
    stated = [job.is_set(name) for name in ("prevalence", "auc")]
    demand(
        not any(stated) if is_given else all(stated),
        f"plan needs either a pilot's predictions, or both {arg.prevalence} and {arg.auc}",
    )
    demand(
        is_given
        or (
            widths_of(job.settings).keys() == USUAL_WIDTHS.keys()
            and job.read_options == ReadOptions(guess_columns=job.read_options.guess_columns)
        ),
        f"Without a pilot, plan takes no columns or design, and {arg.width} only oe_ratio, "
        "cal_slope and auc",
    )
