"""Deals out --name and --horizon, which may be given once for each model."""

from itertools import cycle, zip_longest
from typing import NamedTuple

from calibcli.base.errors import demand
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.run.job import Job


class OfModel(NamedTuple):
    """What is given for one model, with a note if --horizon was not taken as it was given."""

    horizon: float | None
    notes: tuple[Note, ...] = ()
    name: str | None = None


def of_each_model(job: Job, models: int) -> list[OfModel]:
    names = job.settings.repeated["name"]
    demand(
        len(names) in (0, models) and len(set(filter(None, names))) == len(names),
        f"{arg.name} must give each of {counted(models, 'model')} a name of its own",
    )
    return [one._replace(name=name) for one, name in zip_longest(_horizons(job, models), names)]


def _horizons(job: Job, models: int) -> list[OfModel]:
    given, last = job.settings.repeated["horizon"], OfModel(job.settings.horizon)
    if len(set(given)) < 2:
        return [last] * models
    if len(given) != models:
        message = (
            f"{arg.horizon} is given {len(given)} times for {counted(models, 'model')}, so only "
            f"the last, {last.horizon:.15g}, is used."
        )
        return [last._replace(notes=(Note("repeated_option", message),))] * models
    demand(
        not job.command.compares,
        f"Risks by different times cannot be compared, so `compare` takes one {arg.horizon}. "
        "`report` shows them side by side",
    )
    of_cox = {at for at, scale in zip(given, cycle(job.read_options.scale)) if scale == "cox"}
    demand(
        len(of_cox) < 2 or len(job.read_options.baseline_survival) > 1,
        f"The baseline survival depends on the horizon, so give {arg.baseline_survival} once for "
        "each model on the Cox scale",
    )
    return list(map(OfModel, given))
