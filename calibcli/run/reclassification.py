"""Where a candidate moves the rows, among the bands of risk that the thresholds make."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from calibcli.stats.cases import Integers
from calibcli.stats.designs import Design
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import to_probability


def reclassification(
    designs: Sequence[Design | None], measured: Sequence[Measurement]
) -> Measurement:
    """Crosses the calls of a baseline and a candidate on the same rows, weighted by the design."""
    sides = [_bands(design, one) for design, one in zip(designs, measured, strict=True) if design]
    if len(sides) < 2 or not designs[1] or not all(names for _, names in sides):
        return Measurement()
    (old, old_names), (new, new_names), design = *sides, designs[1]
    cells, size = old * len(new_names) + new, len(old_names) * len(new_names)
    events, others = (
        np.bincount(cells, design.mass * one, size) for one in (design.events, ~design.events)
    )
    table = {
        "baseline_band": [name for name in old_names for _ in new_names],
        "candidate_band": new_names * len(old_names),
        "events": design.tally.as_counts(events),
        "non_events": design.tally.as_counts(others),
    }
    return Measurement(tables={"reclassification": table})


def _bands(design: Design, measured: Measurement) -> tuple[Integers, list[str]]:
    """Each row's band between the thresholds, and their names: none if a threshold is undefined."""
    found = [one.value("threshold") for one in (*measured.earlier, measured)]
    cuts = sorted({cut for cut in found if cut is not None})
    cases = design.cases
    risks = to_probability(cases.scores, cases.scale) if cases.scale else cases.scores
    inner = [f"{low:.6g} to <{high:.6g}" for low, high in pairwise(cuts)]
    names = [] if None in found else [f"<{cuts[0]:.6g}", *inner, f">={cuts[-1]:.6g}"]
    return np.searchsorted(cuts, risks, side="right"), names
