"""The one loop: for each question, group and model, measure, compare and conclude."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice

from msgspec.structs import replace

from calibcli.base.parallel import thread_map
from calibcli.run.differences import differences, holm_corrected
from calibcli.run.doubting import with_doubts
from calibcli.run.findings import with_findings
from calibcli.run.flat_names import repeat_table
from calibcli.run.imputation import combined
from calibcli.run.job import Job
from calibcli.run.pooled import overlap_notes
from calibcli.run.questions import as_binary, questions_of
from calibcli.run.reclassification import reclassification
from calibcli.run.refusals import (
    naming_other_scores,
    reference_among,
    refuse_unlike_sets,
    refuse_unusable,
)
from calibcli.run.results import Result
from calibcli.run.selection import for_one_class
from calibcli.run.signs.in_results import signs_in
from calibcli.run.signs.in_rows import with_signs
from calibcli.run.small_groups import small_groups
from calibcli.run.spreading import spread
from calibcli.run.stored.result import StoredModel, StoredResult
from calibcli.run.subjects import Subject, group_keys, subject_of_several, subjects_of
from calibcli.stats.cases import OVERALL, TOP, BinaryCases, Cases, Integers, Question
from calibcli.stats.measurement import Measurement

# The results of some models on one question, given how many such questions share alpha.
Answer = Callable[[Sequence[BinaryCases], Job, int], list[Result]]
# Fewer rows sort too quickly for classes to gain by threads, and more use threads within a class.
_ROWS_FOR_THREADS = range(20_000, 300_000)


def evaluate(
    models: Sequence[Cases], job: Job, horizon: float | None, answer: Answer
) -> list[Result]:
    """Asks `answer` each question that the rows pose. The results come model by model."""
    models = with_signs(models, job, horizon)
    filled = [cases for cases in models if cases.has_rows]
    is_graded = bool(job.read_options.correct)
    of_none = Question(TOP if job.read_options.classes or is_graded else None, None, is_graded)
    questions = [
        one._replace(horizon=horizon, is_open_ended=job.is_open_ended, wording=job.wording)
        for one in (questions_of(filled) if filled else [of_none])
    ]
    of_one_class = for_one_class(job, len(questions) - 1)

    def answered(question: Question) -> list[Result]:
        asked = [as_binary(cases, question) for cases in models]
        with_rows = [cases for cases in asked if len(cases.scores)]
        refuse_unlike_sets(with_rows)
        for cases in with_rows:
            refuse_unusable(cases, job)
        if question.is_one_class:
            return answer(asked, of_one_class, len(questions) - 1)
        return answer(asked, job, 1)

    *of_classes, last = questions
    is_plain = not (models[0].groups or job.settings.bootstrap)
    each = thread_map if is_plain and len(models[0].outcomes) in _ROWS_FOR_THREADS else map
    results = [*chain.from_iterable(each(answered, of_classes)), *answered(last)]
    by_name = {cases.model: cases for cases in models}
    results = [naming_other_scores(one, by_name.get(one.model)) for one in results]
    order = list(dict.fromkeys(result.model for result in results))
    return sorted(results, key=lambda result: order.index(result.model))


def by_group(
    models: Sequence[BinaryCases | StoredModel], job: Job, classes: int = 1
) -> list[Result]:
    """Gives each model its overall result, then one for each group.

    Unless unpaired, the models hold the same rows in order.
    """
    keys = group_keys(models)
    groups = zip(*(subjects_of(model, keys, job) for model in models), strict=True)
    results_of = partial(_results_of, classes=classes, groups=len(keys))
    overall = results_of(next(groups), job)
    results_of = partial(results_of, of_files=[result.doubts for result in overall])
    if job.settings.against is None:
        found = [overall, *spread(results_of, groups, job, len(keys))]
    else:
        each = _against_one([subject for (subject,) in groups], job, classes, overall[0])
        found = [overall, *([result] for result in each)]
    results = [result for of_model in zip(*found, strict=True) for result in of_model]
    if not job.settings.meta:
        return results
    overlaps = overlap_notes([one for one in models if isinstance(one, BinaryCases) and one.groups])
    merged = _merged_for_pooling(models, overall, job)
    return [
        replace(
            one,
            notes=(*one.notes, *overlaps.get(one.by, ())),
            pooled_as=merged.get((one.model, one.by, one.group)),
        )
        for one in results
    ]


def _merged_for_pooling(
    models: Sequence[BinaryCases | StoredModel], overall: Sequence[Result], job: Job
) -> dict[tuple[str, str | None, str | None], Result]:
    """For each model's small groups, the result of all their rows together."""
    with_rows = (
        (model, result)
        for model, result in zip(models, overall, strict=True)
        if isinstance(model, BinaryCases) and model.groups
    )
    merged: dict[tuple[str, str | None, str | None], Result] = {}
    for first, its_result in islice(with_rows, 1):
        for by in first.groups:
            if small := small_groups(first, by, its_result):
                subjects = [subject_of_several(model, by, small, job) for model in models]
                for result in _bare_results(subjects, job):
                    merged |= {(result.model, by, group): result for group in small}
    return merged


def _against_one(
    groups: Sequence[Subject], job: Job, classes: int, overall: Result
) -> list[Result]:
    """The groups are measured as the models of a comparison are, with one as the baseline."""
    first = reference_among([subject.blank for subject in groups], overall, job)
    ordered = [groups[first], *groups[:first], *groups[first + 1 :]]
    doubts = [overall.doubts] * len(groups)
    own, *others = _results_of(ordered, job, classes=classes, groups=len(groups), of_files=doubts)
    return [*others[:first], own, *others[first:]]


def measured_alone(cases: BinaryCases, job: Job, rows: Integers | None = None) -> Result:
    """The bare numbers of these cases, or of some `rows` of them: no groups, doubts or findings."""
    subject = Subject.of(cases, OVERALL, cases)
    if rows is not None:
        subject = subject.part(("", ""), rows, job)
    (measured,) = _at_every_value([subject], job)
    return replace(subject.result(measured, job), by=None, group=None)


def measured_together(models: Sequence[BinaryCases], job: Job) -> list[Result]:
    """The bare numbers of each model, and the differences of the others from the first."""
    return _bare_results([next(subjects_of(cases, [], job)) for cases in models], job)


def _bare_results(subjects: Sequence[Subject], job: Job) -> list[Result]:
    measurements = _at_every_value(subjects, job)
    first = subjects[0].result(measurements[0], job)
    others = zip(subjects[1:], measurements[1:], strict=True)
    return [first, *(subject.result(measured, job, first) for subject, measured in others)]


def own_result(cases: BinaryCases, job: Job, own: Measurement) -> Result:
    """A result on all rows, with its counts and doubts, from what a command worked out itself."""
    subject = Subject.of(cases, OVERALL, cases)
    (measured,) = _at_every_value([subject], job)
    return _doubted(subject.result(measured | own, job), subject, job)


def _doubted(
    result: Result,
    subject: Subject,
    job: Job,
    baseline: Result | None = None,
    of_file: Sequence[str] = (),
) -> Result:
    distinct_scores = len(subject.design.tally.scores) if subject.design else None
    found = signs_in(result, job, baseline=baseline, distinct_scores=distinct_scores)
    inherited = [*of_file, *(baseline.doubts if baseline else ())]
    return with_doubts(replace(result, notes=(*result.notes, *found)), job, inherited)


def _results_of(
    group: Sequence[Subject],
    job: Job,
    *,
    classes: int,
    groups: int,
    of_files: Sequence[Sequence[str]] = (),
) -> list[Result]:
    """Each model's result in one group. `of_files` has the doubts of each on all its rows."""
    results: list[Result] = []
    measurements, inherited = _at_every_value(group, job), of_files or [()] * len(group)
    for subject, measured, of_file in zip(group, measurements, inherited, strict=True):
        baseline = results[0] if results else None
        result = subject.result(measured, job, baseline)
        result = _doubted(result, subject, job, baseline, of_file)
        # A stored result has its own findings, which rest on more than it can bring here.
        if not isinstance(subject.data, StoredResult):
            result = with_findings(result, job, classes=classes, groups=groups, baseline=baseline)
        results.append(result)
    return results


def _at_every_value(group: Sequence[Subject], job: Job) -> list[Measurement]:
    """Measures each model, adding a table with a row for each value of an option that repeats."""
    measured = _compared(group, job)
    for option, jobs in job.repeats:
        earlier = [_compared(group, one) for one in jobs[:-1]]
        measured = [
            last | repeat_table(option, jobs, [*others, last], with_differences=position > 0)
            for position, (last, *others) in enumerate(zip(measured, *earlier, strict=True))
        ]
    is_paired = job.command.compares and not (job.settings.unpaired or job.read_options.imputation)
    if is_paired and job.is_set("threshold") and "long_tables" in job.wants:
        measured[1:] = [
            one | reclassification([group[0].design, subject.design], [measured[0], one])
            for subject, one in zip(group[1:], measured[1:], strict=True)
        ]
    return measured


def _compared(group: Sequence[Subject], job: Job) -> list[Measurement]:
    """Measures each model. Those after the first also get their differences from it."""
    number = max((subject.sets for subject in group), default=1)
    sets = zip(*(subject.in_each_set(number) for subject in group), strict=True)
    in_each = [_in_one_set(subjects, job) for subjects in sets]
    pooled = (combined(own, job.settings.alpha) for own in zip(*in_each, strict=True))
    first, *others = in_each[0] if len(in_each) == 1 else pooled
    return [first, *holm_corrected(others, job)] if others else [first]


def _in_one_set(group: Sequence[Subject], job: Job) -> list[Measurement]:
    first, *others = (subject.comparable(job) for subject in group)
    return [first.estimates, *(one.estimates | differences(first, one, job) for one in others)]
