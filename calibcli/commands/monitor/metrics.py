"""What `monitor` counts."""

from calibcli.metrics.family import Metric, declare_metrics

declare_metrics(
    "monitor",
    Metric("alarms", "Alarms", "Alarms that are on at the newest period", "lower", "count"),
    Metric(
        "unsettled_periods",
        "Unsettled",
        "The newest periods whose labels are not in, for all rows or the worst group",
        "lower",
        "count",
    ),
)
