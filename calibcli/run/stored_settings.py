"""A stored result can be compared only with one that was made in the same way."""

from collections.abc import Iterator, Mapping
from typing import Any

from calibcli.errors import InputError, Place
from calibcli.metrics.catalog import FAMILIES
from calibcli.metrics.family import Metric
from calibcli.metrics.thresholds import DEFAULT_THRESHOLD
from calibcli.options import Option
from calibcli.run.plan import Plan
from calibcli.settings import GENERAL, Scale

# Their columns may be named differently in the two files.
_DESIGN_COLUMNS = ("weight", "cluster", "follow_up")
_USUAL_POSITIVES = {"none", "1", "1.0", "true", "yes"}


def refuse_other_settings(
    stored: Mapping[str, Any], plan: Plan, scale: Scale | None, place: Place
) -> None:
    for then, now, remedy in _disagreements(stored, plan, scale):
        problem = (
            f"was made {then}, and this comparison {now}, so their metrics do not mean the same. "
            f"{remedy or 'Give the same options, or store the baseline again with these.'}"
        )
        raise InputError("other_settings", problem, place)


def agrees_on(metric: Metric, stored: Mapping[str, Any], plan: Plan) -> bool:
    """Whether the stored value was made with the plan's options for its family."""
    options = [one for one in FAMILIES[metric.family].options if one not in GENERAL]
    return all(plan.settings[one.name] in _stored_values(one, stored) for one in options)


def _stored_values(option: Option, stored: Mapping[str, Any]) -> list[Any]:
    if option.table is None:
        return [stored.get(option.name, option.default)]
    last = stored.get(option.name)
    return stored.get(option.table) or [DEFAULT_THRESHOLD if last is None else last]


def _disagreements(
    stored: Mapping[str, Any], plan: Plan, scale: Scale | None
) -> Iterator[tuple[str, str, str]]:
    """How it was made, how it would be now, and any particular remedy."""
    reading = plan.reading
    for name in _DESIGN_COLUMNS:
        if (stored.get(name) is None) != (getattr(reading, name) is None):
            yield _with(name, stored.get(name)), _with(name, getattr(reading, name)), ""
    for name, now in (("horizon", plan.settings.horizon), ("competing", reading.competing)):
        if stored.get(name) != now:
            yield _with(name, stored.get(name)), _with(name, now), ""
    positives = {str(one).strip().casefold() for one in (stored.get("positive"), reading.positive)}
    if len(positives) > 1 and not positives <= _USUAL_POSITIVES:
        yield _with("positive", stored.get("positive")), _with("positive", reading.positive), ""
    stored_scale = next(iter(stored.get("scale", [])), None)
    if (stored_scale or "probability") != (scale or "probability"):
        remedy = (
            f"If the scales do differ, give one for each model: --scale "
            f"{stored_scale or 'probability'} --scale {scale or 'probability'}."
        )
        yield _with("scale", stored_scale), _with("scale", scale), remedy
    stored_by = {by.strip().casefold() for by in stored.get("by", [])}
    for by in reading.by:
        if by.strip().casefold() not in stored_by:
            yield f"without --by {by}", "with it", ""
    # All that the command could compare, so that the output format cannot matter.
    compared = [m for m in plan.in_full().metrics if m.difference_of]
    for option in dict.fromkeys(o for m in compared for o in FAMILIES[m.family].options):
        # If it is newer than the stored result, what rests on it is merely not stored.
        if option not in GENERAL and option.name in stored:
            then = _stored_values(option, stored)
            for now in plan.settings.repeated.get(option.name, [plan.settings[option.name]]):
                if now not in then:
                    stated = " and ".join(_with(option.name, one) for one in then[:5])
                    yield stated, _with(option.name, now), ""


def _with(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return f"without {flag}" if value is None else f"with {flag} {value}"
