"""What `monitor` counts, and its options. The work is in `monitoring/`."""

from calibcli.base.limits import MAX_GROUPS
from calibcli.metrics.family import Metric, family
from calibcli.metrics.thresholds import THRESHOLD
from calibcli.options.option import Option, whole
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Tally

# Those that a screen shows.
RECENT_PERIODS = 5
REFERENCE_UNTIL = Option(
    "reference_until",
    "The periods up to and including this date are what is normal.",
    lambda given: str(given).strip().removesuffix(" 00:00:00"),
    "DATE",
)
LABEL_DELAY = Option(
    "label_delay",
    "A period's labels are in once this many later periods exist.  [default: once it has 95% of "
    "the reference's share of labels]",
    whole(0, MAX_GROUPS),
    "N",
)


@family(
    "monitor",
    Metric("alarms", "Alarms", "Alarms that are on at the newest period", "lower", "count"),
    Metric(
        "unsettled_periods",
        "Unsettled",
        "The newest periods whose labels are not in, for all rows or the worst group",
        "lower",
        "count",
    ),
    options=[REFERENCE_UNTIL, LABEL_DELAY, THRESHOLD],
)
def monitoring(tally: Tally, **options: object) -> Measurement:
    return Measurement()
