"""A model of several classes as a whole."""

from calibcli.run.findings.inquiry import Inquiry, share
from calibcli.run.results import Finding, Standing
from calibcli.stats.cases import TOP

_CITED = {"multi_accuracy": "model accuracy", "multi_log_loss": "model log loss"}


def examine(inquiry: Inquiry) -> list[Finding]:
    accuracy = inquiry.value("multi_accuracy")
    if accuracy is None or inquiry.result.question.outcome_class != TOP:
        return []
    sound = [
        name
        for name in _CITED
        if inquiry.value(name) is not None and not inquiry.support(name).doubts(on_intervals=False)
    ]
    if "multi_accuracy" not in sound:
        return []
    titles = {"multi_accuracy": "accuracy"} if inquiry.result.question.is_graded else _CITED
    evidence = "; ".join(inquiry.cited(name, titles[name]) for name in sound)
    cases = inquiry.result.question.wording.cases or "rows"
    claim = f"The answer is right on {share(accuracy)} of the {cases}"
    claim += ", by weight" if inquiry.job.is_set("weight") else ""
    return [Finding("whole_model", Standing.FINE, "multi_accuracy", claim, evidence)]
