"""Checks that a stored result was made in the same way as the new one, and on like groups."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.notes import Note
from calibcli.base.spelling import arg, to_type
from calibcli.base.text import listed, quoted
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.filters import parse_filter
from calibcli.inputs.group_forms import Quantiles, split_form
from calibcli.inputs.roles import LABEL
from calibcli.metrics.catalog import FAMILIES
from calibcli.metrics.thresholds import THRESHOLD, is_found
from calibcli.options.settings import GENERAL, GROUP_THRESHOLDS, Scale
from calibcli.run.job import Job
from calibcli.run.questions import questions_of
from calibcli.run.selection import in_full
from calibcli.run.stored.result import StoredModel, stored_values
from calibcli.stats.cases import OVERALL, TOP, Cases, Sampling

_USUAL_POSITIVES = {"none", "1", "1.0", "true", "yes"}
# Rows of a class, and an AUC that one of many classes would hardly fall below by chance.
_TELLING, _BACKWARDS = 30, 0.47


def refuse_other_settings(
    stored: Mapping[str, Any], job: Job, scale: Scale | None, place: Place
) -> None:
    for then, now, remedy in _disagreements(stored, job, scale):
        problem = (
            f"was made {then}, and this comparison {now}, so their metrics do not mean the same. "
            f"{remedy or 'Give the same options, or store the baseline again with these.'}"
        )
        raise InputError("other_settings", problem, place)


def _disagreements(
    stored: Mapping[str, Any], job: Job, scale: Scale | None
) -> Iterator[tuple[str, str, str]]:
    """Each setting that differs: as it was stored, as it is now, and any particular remedy."""
    read_options = job.read_options
    # Their columns may be named differently in the two files.
    then = Sampling(*map(stored.get, Sampling.__struct_fields__))
    for name in sorted(set(then.departures) ^ set(job.sampling.departures)):
        yield _with(name, stored.get(name)), _with(name, getattr(read_options, name)), ""
    if stored.get("horizon") != job.settings.horizon:
        yield _with("horizon", stored.get("horizon")), _with("horizon", job.settings.horizon), ""
    causes = (
        stored.get("competings") or [stored.get("competing")],
        read_options.competing_labels or [None],
    )
    if set(causes[0]) != set(causes[1]):
        before, now = (" and ".join(_with("competing", cause) for cause in one) for one in causes)
        yield before, now, ""
    positives = {
        str(one).strip().casefold() for one in (stored.get("positive"), read_options.positive)
    }
    if len(positives) > 1 and not positives <= _USUAL_POSITIVES:
        yield (
            _with("positive", stored.get("positive")),
            _with("positive", read_options.positive),
            "",
        )
    stored_scale = next(iter(stored.get("scale", [])), None)
    if (stored_scale or "probability") != (scale or "probability"):
        each = to_type(*(("--scale", one or "probability") for one in (stored_scale, scale)))
        remedy = f"If the scales do differ, give one for each model: {each}."
        yield _with("scale", stored_scale), _with("scale", scale), remedy
    stored_by = {by.strip().casefold() for by in stored.get("by", [])}
    for by in read_options.by:
        if by.strip().casefold() not in stored_by:
            yield f"without {arg.by} {by}", "with it", ""
    yield from _on_group_thresholds(stored, job)
    # All that the command could compare, so that the output format cannot matter.
    compared = [m for m in in_full(job).metrics if m.difference_of]
    for option in dict.fromkeys(o for m in compared for o in FAMILIES[m.family].options):
        # If it is newer than the stored result, what rests on it is merely not stored.
        if option not in GENERAL and option.name in stored:
            values = stored_values(option, stored)
            for value in job.settings.repeated.get(option.name, [job.settings[option.name]]):
                if value not in values:
                    stated = " and ".join(_with(option.name, one) for one in values[:5])
                    yield stated, _with(option.name, value), ""


def _on_group_thresholds(stored: Mapping[str, Any], job: Job) -> Iterator[tuple[str, str, str]]:
    """A result that lacks the setting is from when each group always had its own threshold."""
    then, now = stored.get(GROUP_THRESHOLDS.name, True), job.settings.group_thresholds
    found = set(filter(is_found, job.settings.repeated["threshold"]))
    if then != now and job.read_options.by and found & {*stored_values(THRESHOLD, stored)}:
        ways = {True: "with a threshold for each group", False: "with one for all groups"}
        step = "Add" if then else "Leave out"
        yield ways[then], ways[now], f"{step} {arg.group_thresholds}, or store the baseline again."


def _with(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return f"without {flag}" if value is None else f"with {flag} {value}"


def fit_to_compare(baseline: StoredModel, candidates: Sequence[Cases], job: Job) -> StoredModel:
    classes = [one.outcome_class for one in questions_of(candidates) if one.outcome_class]
    if set(classes) != baseline.classes.keys():
        then, now = (listed(sorted(one)) or "none" for one in (baseline.classes, classes))
        problem = f"has results for the classes {then}, and this comparison for {now}."
        raise InputError("stored_classes", problem, Place(baseline.source))
    for cases in candidates:
        _refuse_other_groups(baseline, cases)
    notes = _on_the_label(baseline, candidates, job) + _on_the_grades(baseline, candidates, job)
    notes += _on_the_classes(baseline)
    stored = baseline.results[OVERALL].settings
    conditions = (
        _on_the_rows(stored.get("where", []), stored.get("model")),
        _on_the_rows(job.read_options.where, job.read_options.model),
    )
    if conditions[0].keys() != conditions[1].keys():
        chosen = [
            f"{arg.where} {listed([*one.values()])}" if one else "all rows" for one in conditions
        ]
        message = (
            f"The stored result is of {chosen[0]}, and this comparison of {chosen[1]}. Choose the "
            "same rows, or store the baseline again."
        )
        notes += (Note("stored_other_rows", message),)
    had_predicted = bool(stored.get("predicted"))
    if had_predicted != bool(job.read_options.predicted) and not classes:
        side = "stored result" if job.read_options.predicted else "new rows"
        message = (
            f"Only one side has {arg.predicted}. The scores of the {side} are taken for the "
            "probability of the event; if they are a confidence, this comparison is wrong."
        )
        notes += (Note("stored_other_scores", message),)
    return replace(baseline, notes=notes)


def _on_the_rows(conditions: Sequence[str], model: str | None) -> dict[object, str]:
    """The conditions that do more than choose a model, by what they mean however they are typed."""
    return {
        (name_key(one.column), one.op, frozenset(one.values)): one.text
        for one in map(parse_filter, conditions)
        if name_key(one.column) != name_key(model or "")
    }


def _on_the_label(baseline: StoredModel, candidates: Sequence[Cases], job: Job) -> tuple[Note, ...]:
    """Refuse another --label, as it may be another outcome. If one is the default, only note it."""
    then, now = (
        str(baseline.results[OVERALL].settings.get("label", LABEL.name)),
        job.read_options.label,
    )
    if name_key(then) == name_key(now):
        return ()
    differ = f"was made with {arg.label} {then}, and this comparison with {arg.label} {now}"
    is_beside = any(name_key(then) in map(name_key, one.other_columns) for one in candidates)
    if is_beside or LABEL.name not in (then, now):
        problem = (
            f"{differ}. Compare on the same outcome; if only the column's name has changed, "
            f'change "label" in the settings of the stored result.'
        )
        raise InputError("other_settings", problem, Place(baseline.source))
    return (Note("stored_other_label", f"The stored result {differ}. They must be one outcome."),)


def _on_the_classes(baseline: StoredModel) -> tuple[Note, ...]:
    """A class that ranks backwards puts the model as a whole in doubt."""
    for name, results in baseline.classes.items():
        metrics = results[OVERALL].result["metrics"]
        is_telling = min(metrics["positives"], metrics["negatives"]) >= _TELLING
        if name != TOP and is_telling and (metrics.get("auc_ci_high") or 1) < _BACKWARDS:
            message = (
                f"In the stored result, class {quoted(name)} ranks clearly worse than chance. The "
                "columns of its classes may have been swapped."
            )
            return (Note("baseline_reversed", message),)
    return ()


def _on_the_grades(
    baseline: StoredModel, candidates: Sequence[Cases], job: Job
) -> tuple[Note, ...]:
    """Each model has grades of its own, so only a stored name that lies unused is suspect."""
    used = {name_key(name) for name in job.read_options.correct}
    unused = {name_key(name) for one in candidates for name in one.other_columns} - used
    stored = baseline.results[OVERALL].settings.get("correct", [])
    if not (used and (names := [name for name in stored if name_key(name) in unused])):
        return ()
    message = (
        f"The stored result was made with {arg.correct} {names[0]}. The new rows have that column "
        "too, but are graded by another. Grade both in the same way."
    )
    return (Note("stored_other_label", message),)


def _refuse_other_groups(baseline: StoredModel, cases: Cases) -> None:
    """Refuse groups that do not match the stored ones, lest --min-per-class skip every check."""
    for by, grouping in cases.groups.items():
        new, old = set(grouping.present()) - {""}, set(baseline.present(by)) - {""}
        has_quantiles = any(isinstance(split_form(part)[1], Quantiles) for part in by.split("+"))
        if has_quantiles and new - old:
            problem = (
                f"its bands of {by} are not those of the new rows. Give the edges themselves, as "
                "in age:50,65, both when you store the baseline and here."
            )
        elif new and not new & old:
            problem = (
                f"its groups of {by} ({listed(sorted(old))}) include none of those of the new "
                f"rows ({listed(sorted(new))}). Spell them alike, or leave out this {arg.by}."
            )
        else:
            continue
        raise InputError("other_settings", problem, Place(baseline.source))
