"""Whether follow-up ends sooner for some scores than for others, which biases the estimates."""

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.phrasing import number
from calibcli.run.results import Finding, Standing

CODE = "censoring_depends_on_risk"
# Of O:E: the change from which a bias is worth a sentence, and from which it is a doubt.
_WORTH_SAYING, _MATTERS = 0.02, 0.05


def notes(inquiry: Inquiry) -> list[Note]:
    """A bias that matters in all rows is a doubt, so that a gate heeds it too."""
    found = _dropout(inquiry)
    return [Note("censoring_depends_on_risk", found.message)] if found and found.problem else []


def examine(inquiry: Inquiry) -> list[Finding]:
    """What is left to find: a slight bias, or one in a group."""
    found = _dropout(inquiry)
    return [found] if found and (inquiry.is_group or not found.problem) else []


def _dropout(inquiry: Inquiry) -> Finding | None:
    bounds = inquiry.bounds("dropout_trend")
    if bounds is None or bounds[0] <= 0 <= bounds[1] or not inquiry.has_error("dropout_trend"):
        return None
    predicted, risk, allowing, bands = map(
        inquiry.value, ("mean_score", "prevalence", "risk_in_bands", "dropout_bands")
    )
    claim = f"Dropout {'rises' if bounds[0] > 0 else 'falls'} with the score"
    option = arg.censoring_by(f"{_score_column(inquiry)}:q{round(bands or 2)}")
    standing = Standing.SLIGHT
    evidence = f"too few rows are followed to the horizon to allow for that with {arg.censoring_by}"
    if predicted and risk and allowing is not None:
        if abs(allowing / risk - 1) < _WORTH_SAYING:
            return None
        before, after = (number(one / predicted, "ratio") for one in (risk, allowing))
        evidence = f"allowing for that moves O:E from {before} to about {after}; add {option}"
        if abs(allowing / risk - 1) > _MATTERS:
            standing, claim = Standing.PROBLEM, f"{claim}, so calibration cannot yet be judged"
    strength = inquiry.strength("dropout_trend", 0)
    return Finding(CODE, standing, "oe_ratio", claim, evidence, strength)


def _score_column(inquiry: Inquiry) -> str:
    columns, model = inquiry.job.read_options.score, inquiry.result.model
    if names := inquiry.job.settings.repeated["name"]:
        # From the end, since a stored baseline has a name and no column.
        return columns[(names.index(model) - len(names)) % len(columns)]
    return max((name for name in columns if model.endswith(name)), key=len, default=columns[0])
