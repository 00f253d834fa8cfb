"""The search finds what was planted, once, and its statistics are those of other tools."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks import scan as simulated
from calibcli.commands.scan.binned import Binned
from calibcli.commands.scan.conditions import Feature
from calibcli.commands.scan.search import find_segments
from calibcli.commands.scan.verifying import fit_apart, hotelling_p
from calibcli.stats.cases import Grouping, Sampling

# At 5%, one search in twenty may add a segment by chance. benchmarks/scan.py measures how many do.
STRICT = 0.001


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def names(rows):
    return [segment.name for segment in simulated.segments_in(rows, STRICT)]


def at(rows, origin):
    return rows.groups["origin"].codes == simulated.ORIGINS.index(origin)


def understated(rows, by_log_odds):
    return replace(rows, scores=expit(logit(rows.scores) - by_log_odds))


def deviance(labels, scores):
    x = logit(scores)[:, None]
    fitted = LogisticRegression(C=1e12, tol=1e-10).fit(x, labels)
    return 2 * log_loss(labels, fitted.predict_proba(x), normalize=False)


@pytest.fixture
def one_bad_origin(rng):
    """The rows, and scikit-learn's likelihood ratio for a line of that origin's own."""
    rows = simulated.sound(rng, 6000)
    inside = at(rows, "JFK")
    rows = replace(understated(rows, 0.5 * inside), groups={"origin": rows.groups["origin"]})
    apart = sum(deviance(rows.labels[side], rows.scores[side]) for side in (inside, ~inside))
    return rows, deviance(rows.labels, rows.scores) - apart


def test_the_statistic_is_the_likelihood_ratio(one_bad_origin):
    rows, ratio = one_bad_origin
    sample = Binned.of(rows)
    line = sample.histogram.fit(sample.ideal)
    fitted = fit_apart(sample, at(rows, "JFK"), line, sample.noise(line))
    # The search rounds the log-odds to 1,024 values.
    assert fitted.statistic == pytest.approx(ratio, rel=2e-3)


def test_the_p_value_is_corrected_for_the_segments_tried(one_bad_origin):
    rows, _ = one_bad_origin
    (alone,) = simulated.segments_in(rows)
    origin = rows.groups["origin"]
    two_values = Grouping(("other", "JFK"), (origin.codes == 1).astype(np.uint16))
    (of_two,) = simulated.segments_in(replace(rows, groups={"origin": two_values}))
    assert alone.p / of_two.p == pytest.approx(3 / 2)


def test_the_p_value_is_no_smaller_than_that_of_the_likelihood_ratio(one_bad_origin):
    rows, ratio = one_bad_origin
    (segment,) = simulated.segments_in(rows)
    assert 3 * stats.chi2.sf(ratio * 1.002, 2) <= segment.p < 0.05


@pytest.mark.parametrize(("statistic", "df"), [(3, 4), (25, 12.5), (60, 900)])
def test_hotellings_tail_is_that_of_fishers_f(statistic, df):
    expected = stats.f.sf(statistic * (df - 1) / (2 * df), 2, df - 1)
    assert hotelling_p(statistic, df) == pytest.approx(expected)


def test_an_ordered_column_offers_both_ends_and_its_empty_value():
    codes = np.arange(4, dtype=np.uint16)
    column = Feature.of("x", Grouping(("a", "b", "c", ""), codes, ordered=True))
    amounts = np.array([1.0, 10, 100, 1000])
    rules = [column.rule(number) for number in range(column.conditions)]
    offered = [(">=", "b"), (">=", "c"), ("<=", "a"), ("<=", "b"), ("=", "")]
    assert [rule.condition[1:] for rule in rules] == offered
    assert column.by_condition(amounts, 0).tolist() == [110, 100, 1, 11, 1000]
    assert [amounts[rule.met()].sum() for rule in rules] == [110, 100, 1, 11, 1000]


@pytest.mark.parametrize("fault", [simulated.doubled_odds, simulated.shuffled])
def test_a_planted_fault_is_found_once(fault, rng):
    rows = simulated.planted(rng, simulated.sound(rng, 100_000), fault, origin=2)
    (segment,) = simulated.segments_in(rows, STRICT)
    assert simulated.is_the_fault(segment, origin=2)


def test_two_faults_come_strongest_first(rng):
    rows = simulated.sound(rng, 40_000)
    carrier = rows.groups["carrier"].codes == 1
    first, second = simulated.segments_in(understated(rows, 1.5 * at(rows, "LGA") + 0.7 * carrier))
    assert (first.name, second.name) == ("origin = LGA", "carrier = B")
    assert np.array_equal(second.rows, np.flatnonzero(carrier))
    assert np.array_equal(second.tested_rows, np.flatnonzero(carrier & ~at(rows, "LGA")))


@pytest.mark.parametrize(("fringe", "reported"), [(0.7, 1), (-0.7, 2)])
def test_a_fringe_is_part_of_the_fault_only_if_it_errs_the_same_way(fringe, reported, rng):
    rows = simulated.sound(rng, 60_000)
    day = rows.groups["day"].codes
    found = names(understated(rows, np.select([day >= 60, day >= 50], [2.5, fringe])))
    assert (found[0], len(found)) == ("from 2024-03-01", reported)


def test_the_broken_side_is_blamed_when_it_is_the_larger(rng):
    rows = simulated.sound(rng, 40_000)
    assert names(understated(rows, 1.5 * (rows.groups["day"].codes >= 10))) == ["from 2024-01-11"]


@pytest.mark.parametrize(
    "draw", [simulated.sound, simulated.too_extreme, simulated.censored, simulated.downsampled]
)
def test_a_model_that_is_equally_good_everywhere_has_no_segment(draw, rng):
    assert names(draw(rng, 30_000)) == []


def test_shared_luck_is_a_fault_only_if_the_clusters_are_not_declared(rng):
    rows = simulated.clustered(rng, 20_000, 200)
    assert names(rows) == []
    assert names(replace(rows, sampling=Sampling())) != []


def test_a_count_is_so_many_rows(one_bad_origin, rng):
    rows, _ = one_bad_origin
    counts = rng.integers(1, 4, len(rows.labels))
    copies = np.arange(len(counts)).repeat(counts)
    repeated = replace(rows.subgroup(copies), groups={"origin": rows.groups["origin"].take(copies)})
    ours, theirs = (
        simulated.segments_in(one)[0]
        for one in (replace(rows, sampling=Sampling(count=counts)), repeated)
    )
    assert ours.name == theirs.name == "origin = JFK"
    assert np.log(ours.p) == pytest.approx(np.log(theirs.p), rel=1e-4)


def test_weights_undo_a_sampling_that_differs_by_segment(rng):
    rows = simulated.sound(rng, 30_000)
    chance = np.where(at(rows, "EWR") & ~rows.labels, 0.25, 1)
    kept = rng.random(len(chance)) < chance
    sampled = replace(rows.subgroup(kept), groups={"origin": rows.groups["origin"].take(kept)})
    assert names(sampled) == ["origin = EWR"]
    assert names(replace(sampled, sampling=Sampling(weight=1 / chance[kept]))) == []


def test_three_clusters_allow_no_test(rng):
    rows = simulated.sound(rng, 5000)
    rows = replace(rows, sampling=Sampling(cluster=rng.integers(3, size=5000)))
    search = find_segments(rows, alpha=0.05)
    assert (search.segments, search.notes[0].code) == (None, "no_segment_tested")


def test_the_search_says_when_it_stops_early(rng):
    rows = simulated.sound(rng, 40_000)
    site = rng.integers(40, size=40_000).astype(np.uint16)
    sites = {"site": Grouping(tuple(map(str, range(40))), site)}
    rows = replace(understated(rows, 2.0 * (site < 12)), groups=sites)
    search = find_segments(rows, alpha=0.05)
    assert len(search.segments) == 10
    assert {int(segment.conditions[0].value) for segment in search.segments} < set(range(12))
    assert [note.code for note in search.notes] == ["more_segments"]
