"""Average precision, the area under the precision-recall curve."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from calibcli.metrics.family import ONE_CLASS, Metric, family
from calibcli.stats.cases import Floats
from calibcli.stats.chunk import Steps
from calibcli.stats.influence import Classical, Influence, Moments, Statistic, influence_se
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Chunk, Tally


def _precision_and_shifts(steps: Steps) -> tuple[Floats, Floats, Floats]:
    """Each step's precision, its gain from one more event above, and its loss to a non-event."""
    called = steps.tp + steps.fp
    precision, share = steps.tp / called, steps.events / called
    lost = share * precision
    return precision, share - lost, lost


class _ChunkSums(NamedTuple):
    """The sums of a chunk. With the moments of the influence, one pass gives the error too."""

    start: int
    precision: float
    gained: float
    lost: float
    # Short of the shifts from lower chunks, and times the number of events.
    of_events: Moments
    of_others: Moments

    @classmethod
    def of(cls, chunk: Chunk) -> "_ChunkSums":
        steps = chunk.steps
        precision, gained, lost = _precision_and_shifts(steps)
        # All the non-events of a run have the same influence.
        losses = np.zeros(len(steps.others))
        lost.cumsum(out=losses[1:])
        return cls(
            chunk.start,
            float(steps.events @ precision),
            float(gained.sum()),
            float(losses[-1]),
            Moments.of(precision + gained.cumsum(), steps.events),
            Moments.of(losses, steps.others),
        )


@family(
    "auc",
    Metric(
        "average_precision",
        "Average precision",
        "Mean precision at the scores of the positives",
        "higher",
        interval="bootstrap",
        aliases=["ap", "pr_auc", "auprc", "auc_pr", "aucpr"],
        is_share=True,
    ),
)
def average_precision(tally: Tally) -> Measurement:
    """The mean over positives of the precision at their score, without interpolation.

    >>> tally = Tally.from_rows(labels=[1, 0, 0, 1], scores=[0.1, 0.4, 0.6, 0.8])
    >>> average_precision(tally).value("average_precision")
    0.75
    """
    if not tally.pairs:
        return Measurement.undefined(ONE_CLASS)
    events = tally.total_positives

    parts = tally.map(_ChunkSums.of)
    value = sum(part.precision for part in parts) / events
    gained_below = list(accumulate((part.gained for part in parts), initial=0.0))
    lost_below = list(accumulate((part.lost for part in parts), initial=0.0))
    position = {part.start: index for index, part in enumerate(parts)}
    squares = sum(
        part.of_events.squares_about(value - gained) + part.of_others.squares_about(-lost)
        for part, gained, lost in zip(parts, gained_below, lost_below, strict=False)
    )

    def influence(chunk: Chunk) -> Influence:
        # A row changes the precision of every event at or below its score.
        entries, size = chunk.steps.entries, len(chunk.score)
        precision, gained, lost = _precision_and_shifts(chunk.steps)
        event = np.zeros(size)
        gains = gained.cumsum() + (gained_below[position[chunk.start]] - value)
        event[entries] = (precision + gains) / events
        losses = np.append(lost_below[position[chunk.start]], lost).cumsum() / -events
        return Influence(event, losses.repeat(np.diff(entries, prepend=0, append=size)))

    se = influence_se(squares / events**2, tally.total)
    statistic = Statistic(value, influence, (0.0, 1.0), Classical(se), resampled=_value)
    return Measurement({"average_precision": statistic})


def _value(tally: Tally) -> float | None:
    if not tally.pairs:
        return None

    def precisions(chunk: Chunk) -> list[float]:
        # A resample can leave the highest scores empty.
        return [float(chunk.tp / np.maximum(chunk.called, 1e-300) @ chunk.positives)]

    return float(tally.add_up(precisions)[0] / tally.total_positives)
