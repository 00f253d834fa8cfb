"""The Brier score split into miscalibration, discrimination and uncertainty."""

from calibcli.metrics.family import Metric, family
from calibcli.stats.isotonic import isotonic_blocks
from calibcli.stats.measurement import Measurement
from calibcli.stats.tally import Tally


@family(
    "reliability",
    Metric(
        "corp_mcb",
        "Miscalibration (MCB)",
        "Part of the Brier score that isotonic recalibration removes",
        "lower",
    ),
    Metric(
        "corp_dsc",
        "Discrimination (DSC)",
        "Brier score gained over predicting the prevalence",
        "higher",
    ),
    Metric("corp_unc", "Uncertainty (UNC)", "Brier score of predicting the prevalence"),
    needs_scale=True,
)
def corp(tally: Tally) -> Measurement:
    """Brier score = miscalibration (MCB) - discrimination (DSC) + uncertainty (UNC).

    Source: Dimitriadis, Gneiting and Jordan (2021), PNAS 118.
    """
    tally = tally.probabilities
    blocks = isotonic_blocks(tally)
    (brier,) = tally.condensed.add_up(
        lambda c: [c.positives @ (1 - c.score) ** 2 + c.negatives @ c.score**2]
    )
    recalibrated = float(blocks.positives @ (1 - blocks.positives / blocks.size)) / tally.total
    uncertainty = tally.pairs / tally.total**2
    # Neither term can be negative, but for rounding.
    return Measurement(
        {
            "corp_mcb": max(brier / tally.total - recalibrated, 0.0),
            "corp_dsc": max(uncertainty - recalibrated, 0.0),
            "corp_unc": uncertainty,
        }
    )
