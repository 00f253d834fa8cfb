"""Numbers and names as people read them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from calibcli.base.text import counted
from calibcli.inputs.group_forms import Bands, Quantiles, split_form
from calibcli.metrics.catalog import OWNER
from calibcli.metrics.family import Kind
from calibcli.metrics.thresholds import DEFAULT_THRESHOLD, Threshold, is_found
from calibcli.run.results import Result, Run
from calibcli.stats.cases import TOP, Question, Wording
from calibcli.stats.intervals import Bounds

UNDEFINED = "n/a"
_DECIMALS: dict[Kind, int] = {"count": 2, "statistic": 2, "ratio": 2, "number": 4, "p": 4}
_MOST_DECIMALS = 6
_TARGETS = {
    "fpr": "false positives",
    "specificity": "specificity",
    "sensitivity": "sensitivity",
    "ppv": "precision",
}


class Words(NamedTuple):
    """What a sentence calls the outcomes, the scores and acting on them."""

    event: str = "event"
    other: str = "non-event"
    events: str = "events"
    others: str = "non-events"
    risk: str = "risk"
    risks: str = "risks"
    had_it: str = "had the event"
    pair: str = "an event outscores a non-event"
    flagged: str = "flagged"
    act_on_model: str = "acting on the model"
    act_on_all: str = "acting on everyone"
    act_on_none: str = "acting on no one"


_OF_EVENTS = Words()
_OF_A_CLASS = Words(
    event="member",
    other="non-member",
    events="members",
    others="non-members",
    risk="probability",
    risks="probabilities",
    had_it="were of the class",
    pair="a member outscores a non-member",
)
_OF_ANSWERS = Words(
    event="right answer",
    other="wrong answer",
    events="right answers",
    others="wrong answers",
    risk="confidence",
    risks="confidences",
    had_it="were right",
    pair="a right answer gets more confidence than a wrong one",
    flagged="answered",
    act_on_model="answering by confidence",
    act_on_all="always answering",
    act_on_none="never answering",
)
# What tables call the metrics of answers, where the usual titles speak of events and calls.
_TITLES_OF_ANSWERS = {
    "positives": "Right",
    "flagged": "Answered",
    "ppv": "Right if answered",
    "npv": "Wrong if withheld",
    "sensitivity": "Answered if right",
    "fpr": "Answered if wrong",
    "specificity": "Withheld if wrong",
    "net_benefit_all": "Net benefit, answer all",
}
_IN_A_SENTENCE = {
    "multi_accuracy": "accuracy",
    "multi_log_loss": "model log loss",
    "auc": "AUC",
    "harrell_c": "Harrell's C",
    "multi_brier": "model Brier score",
    "average_precision": "average precision",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "log_loss": "log loss",
    "fpr": "the false-positive rate",
    "flagged": "the share flagged",
    "net_benefit": "net benefit",
}
_OF_ANSWERS_IN_A_SENTENCE = {
    "auc": "the AUC of the confidence",
    "flagged": "the share answered",
    "sensitivity": "the share of right answers given",
    "fpr": "the share of wrong answers given",
}
_IN_PERCENT = ("multi_accuracy", "sensitivity", "specificity", "fpr", "ppv", "npv", "flagged")


def words_for(result: Result) -> Words:
    if result.question.outcome_class is None:
        if (event := result.question.wording.event) is None:
            return _OF_EVENTS
        return Words(
            events=f"those with {event}",
            others="those without",
            had_it=f"had {event}",
            pair=f"a case with {event} outscores one without",
        )
    return _OF_ANSWERS if result.question.outcome_class == TOP else _OF_A_CLASS


def own_title(name: str, results: Iterable[Result]) -> str | None:
    """The title of a metric, if these results are all of answers and it has one for those."""
    metric = OWNER[name]
    title = _TITLES_OF_ANSWERS.get(metric.difference_of or name)
    if title is None or any(one.question.outcome_class != TOP for one in results):
        return None
    if metric.difference_of:
        return f"{title}, {'ratio' if metric.is_quotient else 'diff'}"
    return title


def in_a_sentence(name: str, result: Result) -> str:
    of_answers = _OF_ANSWERS_IN_A_SENTENCE if result.question.outcome_class == TOP else {}
    return of_answers.get(name) or _IN_A_SENTENCE.get(name, name)


def stated(name: str, *values: float | None) -> list[str]:
    """Values of one metric for a sentence, with the digits that tell the first from the last.

    >>> stated("fpr", 0.4485, 0.00123), stated("auc", 0.4485, 0.7), stated("auc", 0.9951, 0.9952)
    (['44.9%', '0.123%'], ['0.449', '0.700'], ['0.9951', '0.9952'])
    """

    def text(value: float | None, digits: int) -> str:
        if not value or not 1e-3 < abs(value) < 100:
            return "0%" if value == 0 and name in _IN_PERCENT else number(value, kind_of(name))
        if name in _IN_PERCENT:
            return "100%" if value == 1 else f"{value * 100:#.{digits}g}%"
        return f"{value:.{digits - 1}f}" if kind_of(name) == "ratio" else f"{value:#.{digits}g}"

    for digits in range(3, 8):
        texts = [text(value, digits) for value in values]
        is_clear = not any(one.startswith("100.") for one in texts)
        if is_clear and (texts[0] != texts[-1] or values[0] == values[-1]):
            break
    return texts


def decimals_for(value: float | None, bounds: Bounds | None) -> int:
    """Enough to show two digits of the interval's width, but no more than three of its ends."""
    largest = max((abs(one) for one in (value, *(bounds or ())) if one), default=0)
    if not 0 < largest < math.inf:
        return 2
    three_digits = 2 - math.floor(math.log10(largest * (1 - 1e-9)))
    width = bounds[1] - bounds[0] if bounds else 0
    for_width = 1 - math.floor(math.log10(width)) if width > 0 else three_digits
    return min(max(min(for_width, three_digits), min(three_digits, 2), 0), _MOST_DECIMALS)


def in_brief(
    value: float | None,
    bounds: Bounds | None,
    decimals: int | None = None,
    apart_from: float | None = None,
) -> list[str]:
    """A value and the ends of its interval, rounded alike. No end is rounded onto `apart_from`.

    >>> in_brief(0.7763, (0.7622, 0.7904)), in_brief(1.2, (1.003, 1.4), apart_from=1)
    (['0.776', '0.762', '0.790'], ['1.200', '1.003', '1.400'])
    """
    decimals = decimals_for(value, bounds) if decimals is None else decimals
    ends = [end for end in bounds or () if end != apart_from]
    while decimals < _MOST_DECIMALS and any(round(end, decimals) == apart_from for end in ends):
        decimals += 1
    return [
        number(one) if one is None or not abs(one) < 1e7 else f"{one:z,.{decimals}f}"
        for one in (value, *(bounds or ()))
    ]


def brief(value: float | None, bounds: Bounds | None, level: str = "", **rounding: Any) -> str:
    """An estimate as a journal prints it.

    >>> brief(2.2445, (1.627, 2.862)), brief(-0.00042, (-0.0021, 0.0012), "95% CI ")
    ('2.24 (1.63 to 2.86)', '-0.0004 (95% CI -0.0021 to 0.0012)')
    """
    shown, *ends = in_brief(value, bounds, **rounding)
    return f"{shown} ({level}{' to '.join(ends)})" if ends else shown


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


def at_threshold(threshold: Threshold, words: Words = _OF_EVENTS) -> str:
    """
    >>> at_threshold(0.3), at_threshold("fpr=0.01"), at_threshold("cost=1:9")
    ('at threshold 0.3', 'at 1% false positives', 'at costs 1:9')
    """
    if not isinstance(threshold, str):
        return f"at threshold {DEFAULT_THRESHOLD if threshold is None else threshold:.15g}"
    kind, _, level = threshold.partition("=")
    if kind == "top":
        amount = f"{int(level):,} rows" if float(level) > 1 else percent(float(level))
        return f"at {amount} {words.flagged}"
    if kind in _TARGETS:
        return f"at {percent(float(level))} {_TARGETS[kind]}"
    return f"at costs {level}" if kind == "cost" else "at Youden's threshold"


def time_in_words(time: float, wording: Wording, digits: int = 15) -> str:
    unit = wording.time_unit or ""
    return f"{time:.{digits}g} {unit.removesuffix('s') if time == 1 else unit}".strip()


def by_time(question: Question) -> str:
    """
    >>> by_time(Question(horizon=5))
    'by time 5'
    >>> by_time(Question(horizon=1, wording=Wording(time_unit="years")))
    'within 1 year'
    """
    time = time_in_words(question.horizon or 0, question.wording)
    return f"within {time}" if question.wording.time_unit else f"by time {time}"


def when(question: Question) -> str:
    """The horizon, as a label."""
    time = time_in_words(question.horizon or 0, question.wording)
    return time if question.wording.time_unit else f"time {time}"


def outcome_in_words(question: Question) -> str:
    """What counts as the event, if the user has named it or it has a horizon."""
    event = question.wording.event
    return event or "" if question.horizon is None else f"{event or 'events'} {by_time(question)}"


def cases_of(rows: int, question: Question) -> str:
    name = question.wording.cases
    return f"{rows:,} {name}" if name and rows != 1 else counted(rows, "row")


def events_of(events: int, result: Result) -> str:
    name = result.question.wording.event if result.question.outcome_class is None else None
    return f"{events:,} with {name}" if name else counted(events, words_for(result).event)


def outcome_scope(result: Result) -> str:
    """Ends a sentence about the result, if there is more than one thing that its event could be."""
    outcome_class = result.question.outcome_class
    if outcome_class == TOP:
        return "" if result.question.is_graded else " (top class)"
    if outcome_class is not None:
        return f" for {class_name(outcome_class)}"
    return "" if result.question.horizon is None else f" for {outcome_in_words(result.question)}"


def titled(title: str, run: Run, names: Iterable[str] = ()) -> str:
    """Adds what these metrics hold for: the horizon if the models share one, and the threshold."""
    parts = [title] if title else []
    if run.results and not run.has_several_horizons:
        parts += filter(None, [outcome_in_words(run.results[0].question)])
    metrics = (OWNER[name.removesuffix("_ci")] for name in names)
    if any(metric.topic == "confusion" and metric.name in run.job.by_name for metric in metrics):
        threshold = run.job.settings["threshold"]
        has_own = is_found(threshold) and run.job.settings.group_thresholds
        parts.append(f"rates {at_threshold(threshold)}{' in each group' if has_own else ''}")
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
    if result.question.outcome_class is not None and not result.question.is_graded:
        parts.append(class_name(result.question.outcome_class))
    parts += [] if result.by is None else [group_name(result)]
    return ", ".join(parts) or "all"
