"""One model on one set of rows: the families give statistics, and the design their intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from calibcli.base.errors import blaming
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.metrics.catalog import CATALOG, FAMILIES
from calibcli.run.job import FamilyOptions, Job
from calibcli.stats.bootstrap import Generator, add_intervals
from calibcli.stats.designs import Design
from calibcli.stats.first_use import remembered
from calibcli.stats.influence import FittedRates, Statistic
from calibcli.stats.measurement import Measurement, Table

_NEEDS_INDEPENDENCE = Note(
    "needs_independent_rows",
    "The Hosmer-Lemeshow and Spiegelhalter tests and the ECE by chance assume independent, equal "
    "rows, so they are undefined here. O:E and the slope have intervals that fit the design.",
)


class Comparable(NamedTuple):
    """A model's `estimates`, with what lets a comparison get back to its rows."""

    estimates: Measurement
    design: Design | None = None
    statistics: Mapping[str, Statistic] = {}


def compute_ahead(designs: Sequence[Design], job: Job) -> None:
    """Family by family: small groups go faster while the same code stays in the cache."""
    for name, options in job.families.items():
        for design in (one for one in designs if not one.obstacle):
            _computed(design, name, options)


def measure(design: Design, job: Job) -> Comparable:
    """Every single-model metric of the job."""
    if design.obstacle:
        return Comparable(design.facts() | Measurement.undefined(design.obstacle))
    parts, made_by, remarks = [design.facts()], defaultdict(list), []
    with blaming(design.cases.source):
        for name, options in job.families.items():
            for part in _computed(design, name, options):
                parts.append(part)
                remarks += part.remarks(design.estimate) if part.remarks else []
                for note in part.notes:
                    made_by[note].append(name)
    raw = Measurement.merged(parts)
    statistics, values, notes = raw.statistics(), dict(raw.values), [*raw.notes, *remarks]
    for name, statistic in statistics.items():
        is_wanted = name in job.by_name or name not in CATALOG
        values[name] = design.estimate(statistic) if is_wanted else statistic.value
    shown = {name: table for name, table in raw.tables.items() if not _is_unseen(table, job)}
    tables, curves = (
        {name: _with_intervals(table, design, job) for name, table in each.items()}
        for each in (shown, raw.curves)
    )
    estimates = Measurement(values, notes, tables, curves, made_by=made_by, evidence=raw.evidence)
    if job.settings.bootstrap:
        estimates |= _bootstrapped(estimates, statistics, design, job)
    return Comparable(estimates, design, statistics)


@remembered
def _computed(design: Design, name: str, options: FamilyOptions) -> list[Measurement]:
    family = FAMILIES[name]
    if not design.cases.has_scores and family.topic != "classes" and name != "counts":
        return [Measurement.undefined(_no_confidence_note())]
    if design.cases.question.is_open_ended and name not in ("harrell", "follow_up"):
        return [Measurement.undefined(_no_horizon_note())]
    if family.needs_probabilities and design.tally.scale is None:
        return [Measurement.undefined(_not_probabilities_note())]
    keywords = dict(options)
    if family.takes_whole and design.part:
        if design.part.whole.obstacle:
            return [Measurement.undefined(design.part.whole.obstacle)]
        keywords["whole"] = design.part.whole.tally
    found = family.compute(design if family.of_rows else design.tally, **keywords)
    if found.if_independent is None:
        return [found]
    if design.sampling.is_independent:
        return [found, found.if_independent()]
    return [found, Measurement.undefined(_NEEDS_INDEPENDENCE)]


def _is_unseen(table: Table, job: Job) -> bool:
    """Whether no output shows the table. Under a design, each of its intervals costs a pass."""
    firsts = (cells[0] for cells in table.values() if isinstance(cells, list))
    return "every_table" not in job.wants and any(isinstance(one, Statistic) for one in firsts)


def _with_intervals(table: Table, design: Design, job: Job) -> Table:
    """Each column of statistics as its values and their bounds."""
    columns: dict[str, Any] = {}
    for name, cells in table.items():
        if isinstance(cells, FittedRates):
            estimates = design.band(cells)
        elif isinstance(cells[0], Statistic):
            estimates = [design.estimate(cell) for cell in cells]
        else:
            columns[name] = cells
            continue
        bounds = [e.interval(job.settings.alpha) if e.interval else (None, None) for e in estimates]
        columns[name] = [estimate.value for estimate in estimates]
        columns[f"{name}_ci_low"], columns[f"{name}_ci_high"] = map(list, zip(*bounds, strict=True))
    return columns


def _bootstrapped(
    estimates: Measurement, statistics: Mapping[str, Statistic], design: Design, job: Job
) -> Measurement:
    chosen = {
        metric.name: estimate
        for metric in job.metrics
        if metric.interval == "bootstrap" and (estimate := estimates.estimate(metric.name))
        if not statistics[metric.name].moved_by
    }
    if not chosen or not design.has_several_units:
        return Measurement()
    draw = design.resampler()

    def replicate(rng: Generator) -> list[float | None]:
        (tally,) = draw(rng)
        return [statistics[name].on_resample(tally) for name in chosen]

    settings, size = job.settings, len(design.tally)
    return add_intervals(
        chosen, replicate, resamples=settings.bootstrap, seed=settings.seed, size=size
    )


def _not_probabilities_note() -> Note:
    return Note(
        "not_probabilities",
        f"Calibration is undefined: the scores are not probabilities. See {arg.scale}.",
    )


def _no_confidence_note() -> Note:
    return Note(
        "no_confidence",
        f"The answers have no confidence, so only their accuracy is defined. See {arg.score}.",
    )


def _no_horizon_note() -> Note:
    return Note(
        "no_horizon",
        f"Harrell's C is over all follow-up. The other metrics need {arg.horizon}.",
    )
