"""What `plan` refuses."""

from msgspec.structs import replace

from calibcli.base.errors import demand
from calibcli.base.spelling import arg
from calibcli.commands.measuring import Report
from calibcli.commands.plan.options import USUAL_WIDTHS, widths_of
from calibcli.commands.usage import require
from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import CATALOG, OWNER
from calibcli.run.job import Job
from calibcli.run.selection import in_full


def check_usage(job: Job) -> None:
    of_report = in_full(replace(job, command=Report()))
    for name in widths_of(job.settings):
        require(of_report, name)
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
