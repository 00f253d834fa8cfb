"""Predictions of known quality, after Figure 4 of Jiang et al. (2012), PLoS ONE 7(11): e48823."""

from collections.abc import Iterator

import numpy as np

from calibcli.options.settings import Scenario
from calibcli.stats.cases import Floats, Integers

_BATCH_ROWS = 1 << 16
# The true log-odds are those of the score times this.
_SHARPNESS = {"random": 0.0, "underconfident": 3.0, "overconfident": 0.5}


def simulate(
    scenario: Scenario, *, rows: int = 200, repeats: int | None = None, seed: int = 0
) -> Iterator[dict[str, Floats | Integers]]:
    """Batches of columns. Ids run on through the repeats, so that each stays unique.

    >>> next(simulate("perfect", rows=3))["id"].tolist()
    [1, 2, 3]
    """
    rng, total = np.random.default_rng(seed), rows * (repeats or 1)
    for start in range(0, total, _BATCH_ROWS):
        index = np.arange(start, min(start + _BATCH_ROWS, total))
        scores, luck = rng.random((len(index), 2)).T
        power = _SHARPNESS.get(scenario, 1.0)
        risks = scores**power / (scores**power + (1 - scores) ** power)
        labels = (luck < risks).astype(np.int64)
        shown = {"perfect": labels, "shrunk": scores / 10}.get(scenario, scores)
        columns: dict[str, Floats | Integers] = {"id": index + 1, "label": labels, "score": shown}
        yield columns if repeats is None else columns | {"repeat": index // rows + 1}
