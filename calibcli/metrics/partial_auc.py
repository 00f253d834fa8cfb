"""The area under the first part of the ROC curve."""

from typing import Any

import numpy as np

from calibcli.metrics.family import ONE_CLASS, Metric, family
from calibcli.options.option import Option, number
from calibcli.stats.cases import Floats
from calibcli.stats.influence import Classical, Influence, Statistic
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Chunk, Tally

_ROUNDING = 1e-11
MAX_FPR = Option(
    "max_fpr",
    "Also give the partial AUC up to this false positive rate.",
    number("above 0 and at most 1", lambda rate: 0 < rate <= 1),
    "X",
)


@family(
    "auc",
    Metric(
        "pauc_raw",
        "Partial AUC",
        "Area under the ROC curve up to --max-fpr",
        "higher",
        interval="bootstrap",
        aliases=["pauc", "partial_auc"],
        is_share=True,
    ),
    Metric(
        "pauc_mcclish",
        "Partial AUC (McClish)",
        "That area rescaled: 0.5 is guessing, 1 is perfect",
        "higher",
        interval="bootstrap",
        is_share=True,
    ),
    options=[MAX_FPR],
    only_with=MAX_FPR,
)
def partial_auc(tally: Tally, *, max_fpr: float) -> Measurement:
    """Area under the ROC curve up to `max_fpr`, raw and rescaled so that guessing gives 0.5.

    Source: McClish (1989), Medical Decision Making 9.

    >>> tally = Tally.from_rows(labels=[0, 1, 0, 1], scores=[0.1, 0.4, 0.6, 0.8])
    >>> partial_auc(tally, max_fpr=0.5).value("pauc_raw")
    0.25
    """
    if not tally.pairs:
        return Measurement.undefined(ONE_CLASS)
    events, others, pairs = tally.total_positives, tally.total_negatives, float(tally.pairs)
    limit = max_fpr * others

    def share_within(c: Chunk) -> Floats:
        """The share of each entry's step that is within the limit: 0 or 1 if straight up."""
        room = limit - (c.fp - c.negatives)
        # Or rounding in the sums of weights would decide about a step at the very limit.
        upright = (room > _ROUNDING * others).astype(np.float64)
        share: Floats = np.divide(room, c.negatives, out=upright, where=c.negatives > 0)
        return share.clip(0, 1)

    def sums(c: Chunk) -> list[Any]:
        share = share_within(c)
        heights = c.tp - c.positives * (1 - share / 2)
        return [(share * c.negatives) @ heights, share @ c.positives]

    area, tp_at_limit = tally.add_up(sums)
    value = area / pairs

    def influence(c: Chunk) -> Influence:
        corner = share_within(c) ** 2 / 2
        lifted = (limit - c.fp).clip(0) + corner * c.negatives
        # A non-event widens the limit, and pushes the rest of the curve towards it.
        widened = max_fpr * tp_at_limit - corner * c.positives - (tp_at_limit - c.tp).clip(0)
        return Influence(lifted / pairs - value / events, widened / pairs - value / others)

    def resampled(drawn: Tally) -> float | None:
        return partial_auc(drawn, max_fpr=max_fpr).value("pauc_raw")

    raw = Statistic(value, influence, (0.0, max_fpr), Classical(by_class=True), resampled=resampled)
    chance = max_fpr**2 / 2
    stretch = 1 / (2 * (max_fpr - chance))
    within = 0.5 - chance * stretch, 1.0
    mcclish = raw.rescaled((1 + (value - chance) / (max_fpr - chance)) / 2, stretch, within)
    return Measurement({"pauc_raw": raw, "pauc_mcclish": mcclish})
