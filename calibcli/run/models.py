"""Scores models that are in memory: each alone or compared, and class by class."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from msgspec.structs import replace

from calibcli.errors import InputError, Place
from calibcli.inputs.rows.sanity import refuse_mixed_scales
from calibcli.notes import quoted
from calibcli.predictions import TOP, Predictions
from calibcli.run.pipeline import score_models
from calibcli.run.plan import Plan
from calibcli.run.refusals import refuse_two_units
from calibcli.run.results import Result


def score_in_memory(models: Sequence[Predictions], plan: Plan) -> list[Result]:
    if not plan.command.compares:
        each = with_their_plans(models, repeat(plan))
        return [result for rows, own in each for result in score_alone(rows, own)]
    refuse_mixed_scales(models, plan.reading)
    refuse_two_units(
        {rows.model: rows.scale is not None for rows in models}, models[-1].source, plan
    )
    return _compared(models, plan)


def with_their_plans(
    models: Iterable[Predictions], plans: Iterable[Plan]
) -> Iterator[tuple[Predictions, Plan]]:
    """Each model, or each of its classes, with a plan that knows how many of those there are."""
    for rows, plan in zip(remaining := iter(models), plans, strict=False):
        same = [rows]
        while same[-1].outcome_class not in (None, TOP):
            same.append(next(remaining))
        yield from ((one, _among(len(same) - 1, one, plan)) for one in same)


def _among(classes: int, rows: Predictions, plan: Plan) -> Plan:
    return plan if rows.outcome_class in (None, TOP) else replace(plan, classes=classes)


def score_alone(rows: Predictions, plan: Plan) -> list[Result]:
    if not plan.command.searches:
        return score_models([rows], plan)
    from calibcli.run.scan import scan

    return scan(rows, plan)


def _compared(models: Sequence[Predictions], plan: Plan) -> list[Result]:
    """Class by class, then listed model by model."""
    by_class: dict[str | None, list[Predictions]] = {}
    for rows in models:
        by_class.setdefault(rows.outcome_class, []).append(rows)
    names = list(dict.fromkeys(rows.model for rows in models))
    for outcome_class, same in by_class.items():
        if lacking := [rows for rows in models if rows.model not in {one.model for one in same}]:
            problem = f"it has no scores for the class {quoted(str(outcome_class))}."
            raise InputError("classes_differ", problem, Place(lacking[0].source))
    results = [
        result
        for same in by_class.values()
        for result in score_models(same, _among(len(by_class) - 1, same[0], plan))
    ]
    return sorted(results, key=lambda result: names.index(result.model))
