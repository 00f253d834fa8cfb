"""Works through many groups quickly: in batches, and where it pays in other processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from msgspec.structs import replace

from calibcli.base import progress
from calibcli.base.parallel import can_spawn, process_map
from calibcli.run.job import MOST_GROUPS_DRAWN, Job
from calibcli.run.measure import compute_ahead
from calibcli.run.results import Result
from calibcli.run.subjects import Subject
from calibcli.stats.cases import BinaryCases

# Starting workers costs as much as they save on this many computations of a family.
_WORTH_PROCESSES = 5000
_GROUPS_AT_ONCE, _ROWS_AT_ONCE = 32, 100_000

# Every model in one group.
Group = Sequence[Subject]
ResultsOf = Callable[[Group, Job], list[Result]]


def spread(
    results_of: ResultsOf, groups: Iterator[Group], job: Job, size: int
) -> Iterable[list[Result]]:
    """Maps `results_of` over the `size` groups, in other processes where that pays."""
    work = size * len(job.families) * (2 if job.command.compares else 1)
    # Linked groups would each take all the rows along.
    each = process_map if work > _WORTH_PROCESSES and can_spawn() and not job.links_groups else map
    if size > MOST_GROUPS_DRAWN and "curves_of_every_group" not in job.wants:
        job = replace(job, panels=frozenset())
    done = each(partial(_of_batch, results_of, job), _batches(groups))
    return progress.track(chain.from_iterable(done), "Measuring groups", size)


def _batches(groups: Iterator[Group]) -> Iterator[list[Group]]:
    batch, size = [], 0
    for group in groups:
        batch.append(group)
        size += sum(len(one.data.scores) for one in group if isinstance(one.data, BinaryCases))
        if len(batch) == _GROUPS_AT_ONCE or size >= _ROWS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _of_batch(results_of: ResultsOf, job: Job, batch: Sequence[Group]) -> list[list[Result]]:
    compute_ahead(
        [one.design for group in batch for one in group if one.sets == 1 and one.design], job
    )
    return [results_of(group, job) for group in batch]
