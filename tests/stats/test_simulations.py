"""Quick, seeded versions of the studies in benchmarks/."""

import pytest

from benchmarks import decisions, designs, gates, intervals, rates


def test_intervals_cover_the_truth():
    shares = intervals.study(n=1000, top=1.0, repeats=2000)
    for name in intervals.COVERED:
        assert 0.93 <= shares[name] <= 0.97, name
    assert 0.04 <= shares["hl_c_p_external"] <= 0.06
    assert shares["ece_noise"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "scenario", ["50 unequal clusters", "Negatives downsampled 1:20", "40% censored"]
)
def test_intervals_cover_the_truth_under_each_design(scenario):
    shares = designs.study(scenario, repeats=400)
    assert {name: share for name, share in shares.items() if not 0.91 <= share <= 0.99} == {}


@pytest.mark.parametrize("scenario", ["20 unequal clusters", "9 events, unequal weights"])
def test_rates_cover_the_truth_under_a_design(scenario):
    shares = rates.study(scenario, repeats=300)
    assert {name: share for name, share in shares.items() if not 0.91 <= share <= 0.99} == {}


def test_a_gate_does_not_pass_for_want_of_a_sampled_miss():
    assert max(rates.two_phase_gate(repeats=60).values()) <= 0.05


def test_intervals_cover_the_truth_at_operating_points():
    shares = decisions.study(repeats=150)
    assert {name: share for name, share in shares.items() if not 0.89 <= share < 1} == {}


def test_equal_models_rarely_fail_a_gate_on_an_operating_point():
    assert decisions.gate_failures(rows=5000, repeats=40) <= 0.1


def test_equal_models_rarely_fail_a_gate_that_knows_intervals():
    shares = gates.failure_rates(n=2000, drop=0, repeats=200)
    assert shares["pass"] <= 0.05
    assert shares["estimate"] > 0.5


def test_a_real_drop_fails_it():
    assert gates.failure_rates(n=5000, drop=0.05, repeats=60)["pass"] >= 0.95
