"""What a scan counts. The pipeline searches, and fills these in."""

from calibcli.metrics.family import Metric, family
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Tally


@family(
    "scan",
    Metric(
        "segments_found",
        "Segments",
        "Segments whose risks are further off than elsewhere, slight ones included",
        "lower",
        "count",
    ),
    Metric("segment_p", "p", "Of one segment, corrected for all that were tried", kind="p"),
)
def segments(tally: Tally) -> Measurement:
    return Measurement()
