"""How the numbers of a run were made, in words that suit its study design."""

from calibcli.metrics.catalog import CATALOG
from calibcli.metrics.thresholds import target_of
from calibcli.outputs.views.details import shows
from calibcli.run.job import Job
from calibcli.run.phrasing import joined, percent
from calibcli.run.small_groups import LEAST_EXPECTED

_DEFINITIONS = {
    "classes": "Model accuracy is the share of right answers.",
    "auc": "AUC is the share of event and non-event pairs in the right order, a tie counting "
    "half. Average precision is the mean precision at the events' scores, not interpolated.",
    "reliability": "O:E is observed over expected events, with an interval on the log scale. "
    "The calibration intercept comes from logistic regression with the log-odds as an offset, the "
    "slope from one with both free; both leave out scores of exactly 0 or 1. The calibration curve "
    "is a logistic regression on a natural cubic spline of the log-odds with four knots, and has a "
    "pointwise band. The Brier score is the mean squared error, and log loss the mean negative "
    "log-likelihood. The integrated calibration index (ICI) is the mean gap between the score and "
    "a lowess curve of span 2/3, and the expected calibration error (ECE) that between the mean "
    "score and the event rate in {bins}.",
    "confusion": "A score at or above the threshold t is called positive. Net benefit is "
    "(TP - FP t / (1 - t)) / n (Vickers and Elkin, 2006). Rates have Wilson's intervals.",
}
_IF_INDEPENDENT = {
    "classes": "It has Wilson's interval, and its difference a Wald interval.",
    "auc": "The variance of AUC, also that of a difference, is DeLong's.",
    "reliability": "Intercept and slope have Wald intervals, and event rates Wilson's.",
    "hl": "The Hosmer-Lemeshow test (C) groups the rows by quantile of risk. It has as many "
    "degrees of freedom as groups, which suits held-out predictions.",
}
_MORE_TESTS_OF_FIT = (
    "The H test has groups of equal width. Effect size and large-sample p follow Nattino, Pennell "
    "and Lemeshow (2020)."
)
_DESIGNS = {
    "weight": "the weights",
    "cluster": "the clusters",
    "follow_up": "the censoring",
    "stratum": "the strata",
    "censoring_by": "its differing by group",
}
# Each is said if its option is given.
_OF_OPTIONS = {
    "imputation": "Estimates and the calibration curve are pooled over the imputed data sets by "
    "Rubin's rules, and the other curves are averaged.",
    "takes_any_labels": "The model's log loss and Brier score are summed over the classes, and "
    "macro means count each class once. The top class is the most probable one.",
    "max_fpr": "Partial AUC is standardised as by McClish (1989).",
    "cost": "Cost is that of the false alarms and the misses, divided by the number of rows.",
    "against": "A group's difference is its value minus the reference group's, with Newcombe's "
    "interval for independent rates and otherwise Wald's. The ratio has one on the log scale. "
    "The conclusions use Holm's correction over the groups.",
    "meta": "Groups are pooled with random effects, by REML with the Hartung-Knapp interval: AUC "
    "and Harrell's C on the logit scale, and O:E on the log scale. Groups that expect under "
    f"{LEAST_EXPECTED} of either outcome are merged first.",
}
_SHARED_THRESHOLD = (
    "The threshold is found once on all of a model's rows, and every group is judged at it."
)
_OF_A_TARGET = "At a target, the intervals allow for the threshold being estimated."
_BOOTSTRAP = (
    "Average precision, partial AUC, F1, MCC and net benefit have percentile intervals from {:,} "
    "bootstrap resamples."
)
_IDI = (
    "The integrated discrimination improvement (IDI) is the difference in discrimination slope, "
    "which is the mean score of the events less that of the others."
)


def method_paragraphs(job: Job, sole_metric: str | None) -> list[str]:
    classical = _IF_INDEPENDENT if job.sampling.is_independent else {}
    topics = [] if job.is_open_ended else [topic for topic in job.topics if shows(topic, job)]
    topics = [CATALOG[sole_metric].topic] if sole_metric and topics else topics
    binning = job.settings["binning"]
    bins = "isotonic bins" if binning == "isotonic" else f"{job.settings['bins']} {binning} bins"
    definitions = (
        f"{_DEFINITIONS.get(one, '')} {classical.get(one, '')}".strip() for one in topics
    )
    has_a_target = "confusion" in topics and any(map(target_of, job.settings.repeated["threshold"]))
    paragraphs = [
        _intervals(job),
        _on_follow_up(job) if job.is_set("follow_up") else "",
        *(one.format(bins=bins) for one in definitions),
        _MORE_TESTS_OF_FIT if classical and job.command.is_only_about("hl") else "",
        _IDI if job.command.compares and "reliability" in topics else "",
        _SHARED_THRESHOLD if job.shares_a_threshold and job.read_options.by else "",
        _BOOTSTRAP.format(job.settings.bootstrap) if job.settings.bootstrap else "",
        _OF_A_TARGET if has_a_target else "",
        *(text for option, text in _OF_OPTIONS.items() if job.is_set(option)),
    ]
    return list(filter(None, paragraphs))


def _intervals(job: Job) -> str:
    level = f"Intervals are at the {percent(1 - job.settings.alpha)} level"
    if job.sampling.is_independent:
        return (
            f"{level} and assume independent rows. Unless another method is named, they rest on "
            "each row's influence on the metric."
        )
    allowed = joined([_DESIGNS[name] for name in job.sampling.departures])
    units = "clusters" if job.is_set("cluster") else "rows"
    return (
        f"{level} and allow for {allowed}. They rest on each row's influence on the metric (a "
        f"sandwich variance), with Student's distribution, and assume that the {units} are "
        "independent of each other."
    )


def _on_follow_up(job: Job) -> str:
    median = "Median follow-up is the reverse Kaplan-Meier estimate."
    competing = ", and a competing event outlasts all" if job.is_set("competing") else ""
    reach = "over all follow-up" if job.is_open_ended else "up to the horizon"
    harrell = f"Harrell's C compares the pairs whose order is known {reach}{competing}."
    if job.is_open_ended:
        return f"{harrell} {median}"
    estimator = "Aalen-Johansen" if job.is_set("competing") else "Kaplan-Meier"
    within = f" within each group of {by}" if (by := job.read_options.censoring_by) else ""
    has_uno = not (job.is_set("competing") or job.is_set("censoring_by"))
    uno = " Uno's C weights those pairs for censoring." if has_uno else ""
    sentences = [
        f"The observed risk is the {estimator} estimate at the horizon. Rows whose outcome is "
        "known by then are weighted by the inverse of the Kaplan-Meier chance of being uncensored "
        f"(IPCW), which assumes that censoring is unrelated to risk{within}.",
        f"AUC is thus the cumulative/dynamic one. {harrell}{uno}" if "auc" in job.topics else "",
        "A competing event counts as a non-event." if job.is_set("competing") else "",
        median,
    ]
    return " ".join(filter(None, sentences))
