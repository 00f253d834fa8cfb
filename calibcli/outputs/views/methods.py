"""How the numbers of a run were made, in words that suit its study design."""

from calibcli.outputs.views.details import shows
from calibcli.run.job import Job
from calibcli.run.phrasing import percent

_DEFINITIONS = {
    "auc": "AUC is the share of event and non-event pairs in the right order, a tie counting "
    "half. It is never turned round.",
    "reliability": "O:E is observed over expected events, with an interval on the log scale. "
    "The intercept comes from logistic regression with the log-odds as an offset, the slope from "
    "one with both free; both leave out scores of exactly 0 or 1. The calibration curve is a "
    "logistic regression on a natural cubic spline of the log-odds, with a pointwise band. ICI and "
    "E90 use lowess with span 2/3.",
    "confusion": "A score at or above the threshold t is called positive. Net benefit is "
    "(TP - FP t / (1 - t)) / n.",
}
_IF_INDEPENDENT = {
    "auc": "Its interval is DeLong's.",
    "reliability": "Intercept and slope have Wald intervals, and event rates Wilson's.",
    "hl": "Hosmer-Lemeshow C groups by quantile of risk and H by equal width. The verdict uses G "
    "degrees of freedom, as suits held-out predictions. Effect size and large-sample p follow "
    "Nattino, Pennell and Lemeshow (2020).",
    "confusion": "Rates at a fixed threshold have Wilson intervals.",
}
_DESIGNS = {
    "weight": "the weights",
    "cluster": "the clusters",
    "follow_up": "the censoring",
    "stratum": "the strata",
    "censoring_by": "its differing by group",
}
_CENSORING = (
    "Rows whose outcome is known at the horizon are weighted by the inverse of the Kaplan-Meier "
    "chance of being uncensored. Censoring is assumed to be unrelated to risk, within any groups "
    "of --censoring-by."
)
_BOOTSTRAP = "Some metrics have percentile intervals from the bootstrap instead."
_SHARED_THRESHOLD = (
    "The threshold is found once on all of a model's rows, and every group is judged at it. The "
    "groups' intervals allow for a target's threshold being estimated."
)
_AGAINST = (
    "A group's difference is its value minus the reference group's, with a Wald interval; the "
    "ratio has one on the log scale. The conclusions use Holm's correction over the groups."
)
_POOLING = (
    "Groups are pooled with random effects, by REML with the Hartung-Knapp interval: AUC on the "
    "logit scale and O:E on the log scale."
)


def method_paragraphs(job: Job) -> list[str]:
    classical = _IF_INDEPENDENT if job.sampling.is_independent else {}
    topics = [topic for topic in job.topics if shows(topic, job)]
    paragraphs = [
        _intervals(job),
        _BOOTSTRAP if job.settings.bootstrap else "",
        _CENSORING if job.is_set("follow_up") else "",
        "Imputations are pooled by Rubin's rules." if job.is_set("imputation") else "",
        *(f"{_DEFINITIONS.get(one, '')} {classical.get(one, '')}".strip() for one in topics),
        _SHARED_THRESHOLD if job.shares_a_threshold and job.read_options.by else "",
        _AGAINST if job.settings.against is not None else "",
        _POOLING if job.settings.meta else "",
    ]
    return list(filter(None, paragraphs))


def _intervals(job: Job) -> str:
    level = f"Intervals are at the {percent(1 - job.settings.alpha)} level"
    if job.sampling.is_independent:
        return f"{level} and assume independent rows."
    allowed = " and ".join(_DESIGNS[name] for name in job.sampling.departures)
    units = "clusters" if job.is_set("cluster") else "rows"
    return (
        f"{level} and allow for {allowed}. They rest on each row's influence on the metric, with "
        f"Student's distribution, and assume that the {units} are independent of each other."
    )
