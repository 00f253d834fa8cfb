"""Describes the rows of a result: how many, with what outcomes, followed how long, at what risk."""

from collections.abc import Callable, Sequence

from calibcli.base.text import counted
from calibcli.run.job import Job
from calibcli.run.phrasing import (
    by_time,
    capitalised,
    cases_of,
    events_of,
    number,
    time_in_words,
    value_of,
)
from calibcli.run.results import Result, Run
from calibcli.stats.cases import TOP


def size_line(result: Result, job: Job) -> str:
    question, metrics = result.question, result.metrics
    rows, events = (int(metrics[name] or 0) for name in ("n", "positives"))
    clusters = f" in {counted(int(n), 'cluster')}" if (n := metrics.get("clusters")) else ""
    parts = [cases_of(rows, question) + clusters]
    if question.outcome_class == TOP:
        return f"{parts[0]}, {events:,} answered right"
    parts.append(events_of(events, result))
    parts[-1] += "" if question.horizon is None else f" {by_time(question)}"
    if competing := metrics.get("n_competing"):
        parts.append(counted(int(competing), "competing event"))
    if (censored := metrics.get("n_censored")) is not None:
        parts.append(f"{int(censored):,} censored")
    if (share := metrics["prevalence"]) is not None:
        parts.append(f"{_name_of_the_share(job)} {_in_percent(share)}")
    return ", ".join(parts)


def detail_line(result: Result) -> str:
    """The follow-up and the spread of the risks, as far as the result has them."""
    sentences, metrics = [], result.metrics
    if (median := metrics.get("median_follow_up")) is not None:
        sentences.append(
            f"Median follow-up: {time_in_words(median, result.question.wording, _digits(median))}."
        )
    if (at_risk := metrics.get("n_at_risk")) is not None:
        sentences.append(f"At risk at the horizon: {int(at_risk):,}.")
    if quartiles := _quartiles(result):
        sentences.append(f"{_name_of_the_risk(result)}, median (quartiles): {quartiles}.")
    return " ".join(sentences)


def cohort_rows(results: Sequence[Result], run: Run, *, in_full: bool) -> dict[str, list[str]]:
    """By title, a cell for each result. Rows that would be empty are left out."""
    question = results[0].question
    event, unit = question.wording.event, question.wording.time_unit
    events = "Right" if question.outcome_class == TOP else f"With {event}" if event else "Events"

    def count(name: str) -> Callable[[Result], str]:
        return lambda one: value_of(one, name) if one.metrics.get(name) is not None else ""

    rows = {capitalised(question.wording.cases or "rows"): count("n"), events: count("positives")}
    if in_full:
        rows |= {"Clusters": count("clusters")}
        rows |= {"Competing events": count("n_competing")} if run.job.is_set("competing") else {}
        rows |= {"Censored": count("n_censored"), "At risk at the horizon": count("n_at_risk")}
        rows[f"Median follow-up{f', {unit}' if unit else ''}"] = _median_follow_up
        if question.outcome_class != TOP:
            rows[capitalised(_name_of_the_share(run.job))] = _observed
        rows[f"{_name_of_the_risk(results[0])}, median (quartiles)"] = _quartiles
    cells = {title: list(map(cell, results)) for title, cell in rows.items()}
    return {title: own for title, own in cells.items() if any(own)}


def _name_of_the_share(job: Job) -> str:
    name = "observed risk" if job.is_set("follow_up") else "prevalence"
    return f"weighted {name}" if job.is_set("weight") else name


def _name_of_the_risk(result: Result) -> str:
    return "Confidence" if result.question.outcome_class == TOP else "Predicted risk"


def _observed(result: Result) -> str:
    return "" if (share := result.metrics["prevalence"]) is None else _in_percent(share)


def _median_follow_up(result: Result) -> str:
    median = result.metrics.get("median_follow_up")
    return "" if median is None else f"{median:.{_digits(median)}g}"


def _digits(time: float) -> int:
    """Three, or all those of a whole number of days."""
    return max(3, len(number(round(time))))


def _quartiles(result: Result) -> str:
    values = [result.measurement.value(f"risk_{name}") for name in ("median", "q1", "q3")]
    shown = [_in_percent(value) for value in values if value is not None]
    return f"{shown[0]} ({shown[1]} to {shown[2]})" if shown else ""


def _in_percent(share: float) -> str:
    return f"{share:.{1 if share >= 0.01 or not share else 3}%}"
