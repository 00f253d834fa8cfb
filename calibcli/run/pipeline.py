"""The one loop: models x groups x metrics, to results."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from calibcli import progress
from calibcli.notes import Note
from calibcli.parallel import process_map, workers
from calibcli.predictions import OVERALL, Key, Predictions
from calibcli.run.differences import differences
from calibcli.run.findings import with_findings
from calibcli.run.flat_names import flattened, repeat_table
from calibcli.run.measure import Measured, measure
from calibcli.run.plan import Plan
from calibcli.run.pooled import overlap_notes
from calibcli.run.refusals import refuse_unusable
from calibcli.run.results import Result
from calibcli.run.stored_result import StoredModel, StoredPart
from calibcli.stats.designs import Design, design_of
from calibcli.stats.measurement import Measurement

MUCH_LOST = 0.2
# Starting workers costs as much as they save on this many computations of a family.
_WORTH_PROCESSES = 5000
_GROUPS_AT_ONCE, _ROWS_AT_ONCE = 32, 100_000
_NO_ROWS = Measurement(
    {"n": 0, "positives": 0, "negatives": 0},
    [Note("no_rows", "This model has no usable rows in the group, so its metrics are undefined.")],
)


Model = Predictions | StoredModel
# A model's share of one group; None if it has no rows there.
_Part = Design | StoredPart | None


class _Share(NamedTuple):
    """One model in one group: its result so far, and the rows that will fill it, if it has any."""

    blank: Result
    rows: Predictions | StoredPart | None
    dropped: int


# The share of every model in one group.
_Group = Sequence[_Share]


def score_models(models: Sequence[Model], plan: Plan) -> list[Result]:
    """For each model the overall result, then one for each group.

    Several models are compared with the first. Unless unpaired, they hold the same rows in order.
    """
    for model in models:
        if isinstance(model, Predictions):
            refuse_unusable(model, plan)
    keys = _keys(models)
    baselines = [None, *(models[0].model for _ in models[1:])]
    shares = map(partial(_shares, keys=keys), models, baselines)
    scored = _score_each(zip(*shares, strict=True), plan, groups=len(keys) - 1)
    by_model = zip(*progress.track(chain.from_iterable(scored), "Scoring", len(keys)), strict=True)
    results = [result for results in by_model for result in results]
    if not plan.settings.meta:
        return results
    overlaps = overlap_notes([model for model in models if isinstance(model, Predictions)])
    return [replace(one, notes=(*one.notes, *overlaps.get(one.by, ()))) for one in results]


def score_part(rows: Predictions, plan: Plan) -> Result:
    """Some of one model's rows, with no findings yet. Too few give undefined values, not errors."""
    share = _share(rows, OVERALL, rows, baseline=None)
    (measured,) = _with_repeats([_part(share, plan)], plan, models=1)
    return _result(share, measured, plan)


def _score_each(
    by_key: Iterator[_Group], plan: Plan, *, groups: int
) -> Iterator[list[list[Result]]]:
    overall = next(by_key)
    score_overall = partial(_score_batch, [overall], plan=plan, groups=groups)
    if groups > plan.most_groups_drawn:
        plan = replace(plan, serving=frozenset())
    score = partial(_score_batch, plan=plan, groups=groups)
    work = groups * len(overall) * len(plan.families)
    if plan.may_start_processes and work > _WORTH_PROCESSES and workers() > 1:
        return process_map(score, _batches(by_key), first=score_overall)
    return chain([score_overall()], map(score, _batches(by_key)))


def _batches(groups: Iterator[_Group]) -> Iterator[list[_Group]]:
    batch, size = [], 0
    for shares in groups:
        batch.append(shares)
        size += sum(len(one.rows.scores) for one in shares if isinstance(one.rows, Predictions))
        if len(batch) == _GROUPS_AT_ONCE or size >= _ROWS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _score_batch(batch: Sequence[_Group], *, plan: Plan, groups: int) -> list[list[Result]]:
    """For each group, the result of every model."""
    shares, models = list(chain.from_iterable(batch)), len(batch[0])
    measured = _with_repeats([_part(share, plan) for share in shares], plan, models=models)
    results = [_result(*pair, plan) for pair in zip(shares, measured, strict=True)]
    for position, share in enumerate(shares):
        # A stored result has its own findings, which rest on more than it can bring here.
        if not isinstance(share.rows, StoredPart):
            baseline = results[position - position % models] if position % models else None
            results[position] = with_findings(
                results[position], plan, groups=groups, baseline=baseline
            )
    return [results[start : start + models] for start in range(0, len(results), models)]


def _keys(models: Sequence[Model]) -> list[Key]:
    """Every group that any model has or had, so that one with no rows left is still checked."""
    keys = [OVERALL]
    for by in _rows_of(models).groups:
        kept = [(by, value) for model in models for value in _present(model, by)]
        lost = [key for model in models for key in model.dropped if key[0] == by]
        keys += dict.fromkeys([*kept, *lost])
    return keys


def _rows_of(models: Sequence[Model]) -> Predictions:
    return next(model for model in models if isinstance(model, Predictions))


def _present(model: Model, by: str) -> list[str]:
    return model.present(by) if isinstance(model, StoredModel) else model.groups[by].present()


def _shares(model: Model, baseline: str | None, *, keys: Sequence[Key]) -> Iterator[_Share]:
    """One at a time, so that only a few groups' copies of the rows are in memory."""
    if isinstance(model, StoredModel):
        yield from (_share(model, key, model.parts.get(key), baseline) for key in keys)
        return
    yield _share(model, OVERALL, model, baseline)
    for by, grouping in model.groups.items():
        members = dict(grouping.members())
        for key in (key for key in keys if key[0] == by):
            rows = model.subgroup(members[str(key[1])]) if key[1] in members else None
            yield _share(model, key, rows, baseline)


def _share(
    model: Model, key: Key, rows: Predictions | StoredPart | None, baseline: str | None
) -> _Share:
    grouping = model.groups.get(key[0] or "") if isinstance(model, Predictions) else None
    blank = Result(
        model=model.model,
        source=model.source,
        outcome_class=model.outcome_class if isinstance(model, Predictions) else None,
        baseline=baseline,
        by=key[0],
        group=key[1],
        metrics={},
        measured=_NO_ROWS,
        notes=tuple(model.notes) if key == OVERALL else (),
        start=grouping.starts.get(key[1] or "") if grouping else None,
    )
    return _Share(blank, rows, model.dropped[key])


def _part(share: _Share, plan: Plan) -> _Part:
    rows = share.rows
    return design_of(rows, plan.settings.horizon) if isinstance(rows, Predictions) else rows


def _with_repeats(parts: Sequence[_Part], plan: Plan, *, models: int) -> list[Measurement]:
    """For each part, with a table that has a row for each value of an option that repeats."""
    measured = _with_differences(parts, plan, models)
    for option, plans in plan.repeats:
        earlier = [_with_differences(parts, one, models) for one in plans[:-1]]
        measured = [
            last | repeat_table(option, plans, [*others, last], with_differences=at % models > 0)
            for at, (last, *others) in enumerate(zip(measured, *earlier, strict=True))
        ]
    return measured


def _with_differences(parts: Sequence[_Part], plan: Plan, models: int) -> list[Measurement]:
    """`parts` holds the models of one group after those of another."""
    of_rows = iter(measure([part for part in parts if isinstance(part, Design)], plan))
    measured = [
        next(of_rows)
        if isinstance(part, Design)
        else Measured(part.measurement(plan) if part else _NO_ROWS)
        for part in parts
    ]
    found = []
    for start in range(0, len(parts), models):
        first, *others = measured[start : start + models]
        gains = differences(first, others, plan) if others else []
        found += [first.estimates, *(o.estimates | g for o, g in zip(others, gains, strict=True))]
    return found


def _result(share: _Share, measured: Measurement, plan: Plan) -> Result:
    blank, _, dropped = share
    read_in_all = dropped + (measured.value("n") or 0)
    lost = dropped / read_in_all if read_in_all else None
    measured |= Measurement({"n_dropped": dropped, "share_dropped": lost}, _loss_notes(lost))
    # The reader's note on a matter names the column, so it replaces the core's.
    said = {note.code for note in blank.notes}
    of_plan = plan.notes if blank.by is None else ()
    return replace(
        blank,
        horizon=plan.settings.horizon,
        metrics=flattened(measured, plan, with_differences=blank.baseline is not None),
        measured=measured,
        notes=(*of_plan, *blank.notes, *(note for note in measured.notes if note.code not in said)),
    )


def _loss_notes(share: float | None) -> list[Note]:
    if share is None or not MUCH_LOST < share < 1:
        return []
    message = (
        f"{share:.0%} of the rows were left out. If their labels are late or lost, the rest are "
        "seldom a fair sample."
    )
    return [Note("many_rows_left_out", message)]
