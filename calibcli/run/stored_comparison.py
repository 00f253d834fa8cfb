"""Compares candidates with a stored baseline, if their classes and groups are its own."""

from collections.abc import Sequence

from msgspec.structs import replace

from calibcli.errors import InputError, Place
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.group_forms import Quantiles, split_form
from calibcli.inputs.roles import LABEL
from calibcli.inputs.rows.sanity import refuse_mixed_scales
from calibcli.notes import Note, listed
from calibcli.predictions import OVERALL, Predictions
from calibcli.run.pipeline import score_models
from calibcli.run.plan import Plan
from calibcli.run.refusals import refuse_two_units
from calibcli.run.results import Result
from calibcli.run.stored_result import StoredModel, only_two_classes


def against(baseline: StoredModel, candidates: Sequence[Predictions], plan: Plan) -> list[Result]:
    if candidates[0].outcome_class is not None:
        raise only_two_classes(baseline.source)
    refuse_mixed_scales(candidates, plan.reading)
    has_scale = {rows.model: rows.scale is not None for rows in candidates}
    refuse_two_units({baseline.model: baseline.has_scale, **has_scale}, candidates[-1].source, plan)
    for rows in candidates:
        _refuse_other_groups(baseline, rows)
    baseline = replace(baseline, notes=_on_the_label(baseline, candidates, plan))
    return score_models([baseline, *candidates], plan)


def _on_the_label(
    baseline: StoredModel, candidates: Sequence[Predictions], plan: Plan
) -> tuple[Note, ...]:
    """Another name may be another outcome. Only the default name says nothing about which."""
    then, now = str(baseline.parts[OVERALL].settings.get("label", LABEL.name)), plan.reading.label
    if name_key(then) == name_key(now):
        return ()
    differ = f"was made with --label {then}, and this comparison with --label {now}"
    is_beside = any(name_key(then) in map(name_key, rows.header) for rows in candidates)
    if is_beside or LABEL.name not in (then, now):
        problem = (
            f"{differ}. Compare on the same outcome; if only the column's name has changed, "
            f'change "label" in the settings of the stored result.'
        )
        raise InputError("other_settings", problem, Place(baseline.source))
    return (Note("stored_other_label", f"The stored result {differ}. They must be one outcome."),)


def _refuse_other_groups(baseline: StoredModel, rows: Predictions) -> None:
    """With no partner for any group, --min-per-class would skip every check."""
    for by, grouping in rows.groups.items():
        new, old = set(grouping.present()) - {""}, set(baseline.present(by)) - {""}
        has_quantiles = any(isinstance(split_form(part)[1], Quantiles) for part in by.split("+"))
        if has_quantiles and new - old:
            problem = (
                f"its bands of {by} are not those of the new rows. Give the edges themselves, as "
                "in age:50,65, both when you store the baseline and here."
            )
        elif new and not new & old:
            problem = (
                f"its groups of {by} ({listed(sorted(old))}) include none of those of the new rows "
                f"({listed(sorted(new))}). Spell them alike, or leave out this --by."
            )
        else:
            continue
        raise InputError("other_settings", problem, Place(baseline.source))
