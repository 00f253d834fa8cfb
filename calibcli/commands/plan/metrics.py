"""What `plan` gives."""

from calibcli.commands.plan.options import USUAL_WIDTHS
from calibcli.metrics.family import Metric, declare_metrics, size_for

declare_metrics(
    "plan",
    *map(size_for, USUAL_WIDTHS),
    Metric("n_needed", "Rows needed", "The largest of those sizes", kind="count"),
    Metric("events_needed", "Events needed", "Those expected among so many rows", kind="count"),
)
