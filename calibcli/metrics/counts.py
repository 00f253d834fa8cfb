"""What a result counts: rows, events, and those left out."""

from calibcli.metrics.family import Metric, family
from calibcli.stats.measurement import Measurement
from calibcli.stats.scales import to_probability
from calibcli.stats.tally import Tally


@family(
    "all",
    Metric("n", "n", "Rows used; --count frequencies are added up", kind="count"),
    Metric("positives", "Events", "Rows with the event", kind="count"),
    Metric("negatives", "Non-events", "Rows known to be without the event", kind="count"),
    Metric("prevalence", "Prevalence", "Share of rows with the event", aliases=["base_rate"]),
    Metric(
        "n_dropped",
        "Dropped",
        "Rows left out by --drop-missing, --common-ids or a weight of 0",
        kind="count",
    ),
    Metric(
        "share_dropped",
        "Share dropped",
        "Those rows as a share of all that were read",
        is_share=True,
    ),
    Metric("clusters", "Clusters", "Values of --cluster", kind="count", only_with="cluster"),
    Metric(
        "n_censored",
        "Censored",
        "Rows whose follow-up ended before the horizon with the outcome unknown",
        kind="count",
        only_with="follow_up",
    ),
)
def counts(tally: Tally) -> Measurement:
    return Measurement({"prevalence": tally.total_positives / tally.total})


@family("reliability", needs_probabilities=True, serves=["calibration_findings"])
def quartiles_of_risk(tally: Tally) -> Measurement:
    """For the line that describes the rows."""
    assert tally.scale is not None
    quartiles = to_probability(tally.population.quantiles(4)[1:4], tally.scale).tolist()
    return Measurement(dict(zip(("risk_q1", "risk_median", "risk_q3"), quartiles, strict=True)))
