"""Numbers and names as people read them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from calibcli.inputs.group_forms import Bands, Quantiles, split_form
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.family import Kind
from calibcli.metrics.thresholds import DEFAULT_THRESHOLD, Threshold
from calibcli.run.results import Result, Run
from calibcli.stats.cases import TOP
from calibcli.stats.intervals import Bounds

UNDEFINED = "n/a"
_DECIMALS: dict[Kind, int] = {"count": 2, "statistic": 2, "ratio": 2, "number": 4, "p": 4}
_TARGETS = {
    "fpr": "false positives",
    "specificity": "specificity",
    "sensitivity": "sensitivity",
    "top": "flagged",
    "ppv": "precision",
}


class Words(NamedTuple):
    """What a sentence calls the outcomes and the scores."""

    event: str
    other: str
    risk: str
    risks: str
    had_it: str
    pair: str


_OF_EVENTS = Words(
    "event", "non-event", "risk", "risks", "had the event", "an event outscores a non-event"
)
_OF_A_CLASS = Words(
    event="member",
    other="non-member",
    risk="probability",
    risks="probabilities",
    had_it="were of the class",
    pair="a member outscores a non-member",
)
_OF_ANSWERS = Words(
    event="correct answer",
    other="wrong answer",
    risk="confidence",
    risks="confidences",
    had_it="were correct",
    pair="a correct answer gets more confidence than a wrong one",
)


def words_for(result: Result) -> Words:
    if result.question.outcome_class is None:
        return _OF_EVENTS
    return _OF_ANSWERS if result.question.outcome_class == TOP else _OF_A_CLASS


def number(value: float | None, kind: Kind = "number") -> str:
    """
    >>> number(0.123456), number(3e-7, "p"), number(12000, "count"), number(None)
    ('0.1235', '3.0e-07', '12,000', 'n/a')
    """
    if value is None:
        return UNDEFINED
    if isinstance(value, int):
        return f"{value:,}"
    if kind == "p" and value < 1e-16:
        return "<1e-16"
    decimals = _DECIMALS[kind]
    if math.isinf(value) or abs(value) >= 1e7:
        return f"{value:.3g}"
    # A small value must not pass for zero, unless it is rounding noise around zero.
    if abs(value) < 10**-decimals and (kind == "p" or (kind == "number" and abs(value) > 1e-14)):
        return f"{value:.1e}"
    return f"{value:z,.{decimals}f}"


def kind_of(name: str) -> Kind:
    return "p" if name.endswith(("_p", "_p_holm")) else OWNER[name].kind


def span(bounds: Bounds | None, kind: Kind = "number") -> str:
    return "" if bounds is None else f"{number(bounds[0], kind)} to {number(bounds[1], kind)}"


def cell(flat: Mapping[str, Any], name: str, kind: Kind | None = None) -> str:
    """A value in words, from a result's metrics or a table's row. NAME_ci is NAME's interval."""
    kind = kind or kind_of(name.removesuffix("_ci"))
    if not name.endswith("_ci"):
        return number(flat.get(name), kind)
    low, high = flat.get(f"{name}_low"), flat.get(f"{name}_high")
    return "" if low is None or high is None else span((low, high), kind)


def value_of(result: Result, name: str) -> str:
    return cell(result.metrics, name)


def percent(share: float) -> str:
    """
    >>> percent(0.95), percent(0.99375)
    ('95%', '99.375%')
    """
    return f"{share * 100:.8g}%"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def at_threshold(threshold: Threshold) -> str:
    """
    >>> at_threshold(0.3), at_threshold("fpr=0.01"), at_threshold("cost=1:9")
    ('at threshold 0.3', 'at 1% false positives', 'at costs 1:9')
    """
    if not isinstance(threshold, str):
        return f"at threshold {DEFAULT_THRESHOLD if threshold is None else threshold:.15g}"
    kind, _, level = threshold.partition("=")
    if kind in _TARGETS:
        return f"at {percent(float(level))} {_TARGETS[kind]}"
    return f"at costs {level}" if kind == "cost" else "at Youden's threshold"


def by_time(horizon: float) -> str:
    return f"by time {horizon:.15g}"


def outcome_scope(result: Result) -> str:
    """Ends a sentence about the result, if there is more than one thing that its event could be."""
    outcome_class, horizon = result.question.outcome_class, result.question.horizon
    if outcome_class == TOP:
        return " (top class)"
    if outcome_class is not None:
        return f" for {class_name(outcome_class)}"
    return "" if horizon is None else f" for events {by_time(horizon)}"


def titled(title: str, run: Run, names: Iterable[str] = ()) -> str:
    """Adds what these metrics hold for: the horizon if the models share one, and the threshold."""
    parts = [title] if title else []
    horizon = run.results[0].question.horizon if run.results else None
    if horizon is not None and not run.has_several_horizons:
        parts.append(f"events {by_time(horizon)}")
    metrics = (OWNER[name.removesuffix("_ci")] for name in names)
    if any(metric.topic == "confusion" and metric.name in run.job.by_name for metric in metrics):
        parts.append(f"rates {at_threshold(run.job.settings['threshold'])}")
    return ", ".join(parts) if title else capitalised(", ".join(parts))


def group_name(result: Result) -> str:
    if result.segment:
        return str(result.group)
    return "all" if result.by is None else group_label(result.by, result.group or "")


def group_label(by: str, group: str) -> str:
    """
    >>> group_label("age:65,80", "<65"), group_label("age:q3", "65 to <80"), group_label("s", "a")
    ('age <65', 'age 65 to <80', 's=a')
    """
    column, form = split_form(by)
    if group and "+" not in column and isinstance(form, Bands | Quantiles):
        return f"{column} {group}"
    if re.match(r"[<>]=?-?\d", group):  # "age=<65" would read as "at most 65"
        return f"{by} is {group}"
    return f"{by}={group or '(empty)'}"


def class_name(outcome_class: str) -> str:
    return "top class" if outcome_class == TOP else f"class {outcome_class}"


def result_name(result: Result, *, with_model: bool = True) -> str:
    parts = [result.model] if with_model else []
    if result.question.outcome_class is not None:
        parts.append(class_name(result.question.outcome_class))
    parts += [] if result.by is None else [group_name(result)]
    return ", ".join(parts) or "all"
