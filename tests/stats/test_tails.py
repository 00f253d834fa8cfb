"""Small p-values and small bounds keep their digits."""

import pytest
from scipy import stats

from calibcli.stats.intervals import quantile, two_sided_p, wilson_bounds
from calibcli.stats.tests import p_large


def close_to(expected):
    return pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("statistic", "df", "noncentrality"),
    [
        (0, 8, 7.5),
        (25, 8, 7.5),
        (200, 8, 7.5),
        (1200, 10, 75),
        (300, 1, 1e-4),
        (12_000, 10_000, 50),
        (500_000, 8, 500_000),
        (520_000, 8, 500_000),
    ],
)
def test_the_large_sample_p_is_the_noncentral_tail(statistic, df, noncentrality):
    found = p_large(statistic, df=df, n=10**6, tolerance=noncentrality**0.5 / 1000)
    assert found == close_to(stats.ncx2.sf(statistic, df, noncentrality))


def test_with_no_tolerance_the_large_sample_p_is_the_usual_one():
    assert p_large(200, df=8, n=1000, tolerance=0) == close_to(stats.chi2.sf(200, 8))


@pytest.mark.parametrize("df", [None, 3, 2000, 10**6])
def test_t_and_z_are_scipys(df):
    law = stats.t(df) if df else stats.norm
    assert two_sided_p(-20, df) == close_to(2 * law.sf(20))
    for alpha in (0.05, 1e-6, 1e-30):
        assert quantile(alpha, df) == close_to(law.isf(alpha / 2))


@pytest.mark.parametrize("trials", [10, 10**9, 10**15])
@pytest.mark.parametrize("hits", [0, 3, 10])
def test_wilsons_bounds_are_scipys(hits, trials):
    expected = stats.binomtest(hits, trials, alternative="less")
    low, high = wilson_bounds(hits / trials, trials, None, 0.1)
    # The upper end of a two-sided 90% interval is the one-sided 95% bound.
    assert high == close_to(expected.proportion_ci(0.95, "wilson").high)
    expected = stats.binomtest(hits, trials, alternative="greater")
    assert low == close_to(expected.proportion_ci(0.95, "wilson").low)


def test_wilsons_interval_keeps_its_width_at_huge_counts():
    low, high = wilson_bounds(0.3, 1e15, None, 0.05)
    assert high - low == pytest.approx(2 * stats.norm.isf(0.025) * (0.21 / 1e15) ** 0.5, 1e-7, 0)


@pytest.mark.parametrize(
    ("rate", "trials", "expected"),
    [
        (0.2, 50, (0.110511925283231, 0.377963624585567)),
        (2e-12, 1e12, (5.48472138257747e-13, 1.41563833210474e-11)),
    ],
)
def test_wilsons_bounds_with_heavier_rows(rate, trials, expected):
    """The roots of the defining equation, from mpmath at 60 digits."""
    assert wilson_bounds(rate, trials, None, 0.05, heavier=(2, 3)) == close_to(expected)
