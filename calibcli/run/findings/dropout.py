"""Whether follow-up ends sooner for some scores than for others, which biases the estimates."""

from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.phrasing import number
from calibcli.run.results import Finding, Standing

# Of O:E.
_MATTERS = 0.05


def examine(inquiry: Inquiry) -> list[Finding]:
    bounds = inquiry.bounds("dropout_trend")
    if bounds is None or bounds[0] <= 0 <= bounds[1] or not inquiry.has_error("dropout_trend"):
        return []
    ratio, risk, allowing, bands = map(
        inquiry.value, ("oe_ratio", "prevalence", "risk_in_bands", "dropout_bands")
    )
    claim = f"Dropout {'rises' if bounds[0] > 0 else 'falls'} with the score"
    option = f"--censoring-by {_score_column(inquiry)}:q{round(bands or 2)}"
    standing = Standing.SLIGHT
    evidence = "too few rows are followed to the horizon to allow for that with --censoring-by"
    if ratio and risk and allowing is not None:
        moved = (
            f"O:E from {number(ratio, 'ratio')} to about {number(ratio * allowing / risk, 'ratio')}"
        )
        evidence = f"allowing for that moves {moved}; add {option}"
        if abs(allowing / risk - 1) > _MATTERS:
            standing, claim = Standing.PROBLEM, f"{claim}, so calibration cannot yet be judged"
    strength = inquiry.strength("dropout_trend", 0)
    return [Finding("censoring_depends_on_risk", standing, "oe_ratio", claim, evidence, strength)]


def _score_column(inquiry: Inquiry) -> str:
    columns, model = inquiry.plan.reading.score, inquiry.result.model
    if names := inquiry.plan.settings.repeated["name"]:
        # From the end, since a stored baseline has a name and no column.
        return columns[(names.index(model) - len(names)) % len(columns)]
    return max((name for name in columns if model.endswith(name)), key=len, default=columns[0])
