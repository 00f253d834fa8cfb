"""Deals out --name and --horizon, which may be given once for each model."""

import math
from collections.abc import Iterator
from itertools import cycle, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import demand
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted
from calibcli.run.job import Job
from calibcli.stats.cases import Cases
from calibcli.stats.scales import hazard_to_log_odds


class OfModel(NamedTuple):
    """What is given for one model, with a note if --horizon was not taken as it was given."""

    horizon: float | None
    notes: tuple[Note, ...] = ()
    name: str | None = None
    # Of a lone Cox model: its further horizons, each with its hazard over that by the first.
    further: tuple[tuple[float, float], ...] = ()

    def at_each_horizon(self, cases: Cases) -> Iterator[tuple[Cases, float | None]]:
        yield cases, self.horizon
        for horizon, ratio in self.further:
            hazard = ratio * np.logaddexp(0, cases.scores[0])
            yield replace(cases, scores=[hazard_to_log_odds(hazard)]), horizon


def of_each_model(job: Job, models: int) -> list[OfModel]:
    names = job.settings.repeated["name"]
    demand(
        len(names) in (0, models) and len(set(filter(None, names))) == len(names),
        f"{arg.name} must give each of {counted(models, 'model')} a name of its own",
    )
    return [one._replace(name=name) for one, name in zip_longest(_horizons(job, models), names)]


def _horizons(job: Job, models: int) -> list[OfModel]:
    given, last = job.settings.repeated["horizon"], OfModel(job.settings.horizon)
    if models == 1 and len(survivals := job.read_options.baseline_survival) > 1:
        demand(
            len(set(given)) == len(given) == len(survivals),
            f"Give one {arg.baseline_survival} for each {arg.horizon}, in the same order",
        )
        hazards = [-math.log(one) for one in survivals]
        demand(
            all(a[1] <= b[1] for a, b in pairwise(sorted(zip(given, hazards, strict=True)))),
            f"Survival cannot rise with time. Give {arg.baseline_survival} in the order of "
            f"{arg.horizon}",
        )
        further = zip(given[1:], (one / hazards[0] for one in hazards[1:]), strict=True)
        return [OfModel(given[0], further=tuple(further))]
    if len(set(given)) < 2:
        return [last] * models
    if len(given) != models:
        demand(
            not (models == 1 and job.read_options.baseline_survival),
            f"The baseline survival depends on the horizon, so give {arg.baseline_survival} once "
            f"for each {arg.horizon}",
        )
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
