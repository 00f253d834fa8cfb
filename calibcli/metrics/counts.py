"""What a result counts: rows, events, and those left out."""

from calibcli.metrics.family import Metric, family
from calibcli.stats.measurement import Measurement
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
