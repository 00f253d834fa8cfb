"""Our ways to sort give what numpy's plain ones do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibcli.stats.sorting import rank_rows, stable_order

# Small keys differ only in the bits that carry the positions.
KEYS = st.lists(st.integers(0, 200) | st.integers(2**64 - 40, 2**64 - 1), max_size=60)
SCORES = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([-1, -0.0, 0.0, 0.5])


@given(KEYS)
def test_stable_order_is_a_stable_argsort(keys):
    keys = np.array(keys, np.uint64)
    order, ordered = stable_order(keys)
    assert order.tolist() == keys.argsort(kind="stable").tolist()
    assert ordered.tolist() == sorted(keys.tolist())


@pytest.mark.parametrize("sign", [abs, float])
@given(scores=st.lists(SCORES, min_size=1))
def test_ranks_are_those_of_unique(sign, scores):
    scores = np.array(list(map(sign, scores)), float)
    for ours, numpys in zip(rank_rows(scores), np.unique(scores, return_inverse=True), strict=True):
        assert ours.tolist() == numpys.tolist()
