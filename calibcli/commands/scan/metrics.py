"""What `scan` counts."""

from calibcli.metrics.family import Metric, declare_metrics

declare_metrics(
    "scan",
    Metric(
        "segments_found",
        "Segments",
        "Segments whose risks are further off than elsewhere, even slightly, or that rank worse",
        "lower",
        "count",
    ),
    Metric("segment_p", "p", "Of one segment, corrected for all that were tried", kind="p"),
)
