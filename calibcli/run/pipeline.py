"""The one loop: for each question, group and model, measure, compare and conclude."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from calibcli.cases import OVERALL, BinaryCases, Cases
from calibcli.run.differences import differences
from calibcli.run.findings import with_findings
from calibcli.run.flat_names import repeat_table
from calibcli.run.plan import Plan
from calibcli.run.pooled import overlap_notes
from calibcli.run.questions import as_binary, questions_of
from calibcli.run.refusals import naming_other_scores, refuse_unusable
from calibcli.run.results import Result
from calibcli.run.spreading import Spreader, in_this_process
from calibcli.run.stored.result import StoredModel, StoredResult
from calibcli.run.subjects import Subject, group_keys, subjects_of
from calibcli.stats.measurement import Measurement

# The results of some models on one question, given how many such questions share alpha.
Answer = Callable[[Sequence[BinaryCases], Plan, int], list[Result]]


def evaluate(
    models: Sequence[Cases], plan: Plan, horizon: float | None, answer: Answer
) -> list[Result]:
    """Model by model. Several are compared with the first."""
    questions, results = questions_of(models, horizon), []
    for question in questions:
        asked = [as_binary(cases, question) for cases in models]
        for cases in asked:
            refuse_unusable(cases, plan)
        results += answer(asked, plan, len(questions) - 1 if question.is_one_class else 1)
    by_name = {cases.model: cases for cases in models}
    results = [naming_other_scores(one, by_name.get(one.model)) for one in results]
    order = list(dict.fromkeys(result.model for result in results))
    return sorted(results, key=lambda result: order.index(result.model))


def by_group(
    models: Sequence[BinaryCases | StoredModel],
    plan: Plan,
    classes: int = 1,
    spread: Spreader = in_this_process,
) -> list[Result]:
    """For each model the overall result, then one for each group.

    Unless unpaired, the models hold the same rows in order.
    """
    keys = group_keys(models)
    groups = zip(*(subjects_of(model, keys) for model in models), strict=True)
    results_of = partial(_results_of, classes=classes, groups=len(keys))
    found = [results_of(next(groups), plan), *spread(results_of, groups, plan, len(keys))]
    results = [result for of_model in zip(*found, strict=True) for result in of_model]
    if not plan.settings.meta:
        return results
    overlaps = overlap_notes([model for model in models if isinstance(model, BinaryCases)])
    return [replace(one, notes=(*one.notes, *overlaps.get(one.by, ()))) for one in results]


def measured_alone(cases: BinaryCases, plan: Plan) -> Result:
    """With no groups and no findings. Too few rows give undefined values, not errors."""
    subject = Subject.of(cases, OVERALL, cases)
    (measured,) = _at_every_value([subject], plan)
    return subject.result(measured, plan)


def _results_of(group: Sequence[Subject], plan: Plan, *, classes: int, groups: int) -> list[Result]:
    """Of each model in one group."""
    results: list[Result] = []
    for subject, measured in zip(group, _at_every_value(group, plan), strict=True):
        baseline = results[0] if results else None
        result = subject.result(measured, plan, baseline)
        # A stored result has its own findings, which rest on more than it can bring here.
        if not isinstance(subject.data, StoredResult):
            result = with_findings(result, plan, classes=classes, groups=groups, baseline=baseline)
        results.append(result)
    return results


def _at_every_value(group: Sequence[Subject], plan: Plan) -> list[Measurement]:
    """With a table that has a row for each value of an option that repeats."""
    measured = _compared(group, plan)
    for option, plans in plan.repeats:
        earlier = [_compared(group, one) for one in plans[:-1]]
        measured = [
            last | repeat_table(option, plans, [*others, last], with_differences=position > 0)
            for position, (last, *others) in enumerate(zip(measured, *earlier, strict=True))
        ]
    return measured


def _compared(group: Sequence[Subject], plan: Plan) -> list[Measurement]:
    first, *others = (subject.measured(plan) for subject in group)
    gains = differences(first, others, plan) if others else []
    return [
        first.estimates,
        *(one.estimates | gain for one, gain in zip(others, gains, strict=True)),
    ]
