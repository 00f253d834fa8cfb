"""The one way from data to a judged run, for the command line and Python alike."""

from collections.abc import Sequence

from calibcli.inputs.sources import Source
from calibcli.predictions import Predictions
from calibcli.run.batch import score_sources
from calibcli.run.gate import judge
from calibcli.run.models import score_in_memory
from calibcli.run.plan import Plan
from calibcli.run.results import Failure, Result, Run
from calibcli.run.stored_comparison import against
from calibcli.run.stored_result import StoredModel
from calibcli.run.summaries import summarise


def run(
    plan: Plan, data: Sequence[Source] | Sequence[Predictions], baseline: StoredModel | None = None
) -> Run:
    """A source that cannot be scored becomes a Failure; models in memory raise InputError.

    `baseline` is for models in memory. Among sources, a stored result is known by its content.
    """
    sources = [one for one in data if isinstance(one, Source)]
    models = [one for one in data if isinstance(one, Predictions)]
    if sources:
        return _concluded(*score_sources(sources, plan))
    plan = plan.for_each(len({rows.model for rows in models}) + (baseline is not None))[0]
    if baseline is not None:
        return _concluded(plan, against(baseline, models, plan))
    return _concluded(plan, score_in_memory(models, plan))


def _concluded(plan: Plan, entries: Sequence[Result | Failure]) -> Run:
    results = [entry for entry in entries if isinstance(entry, Result)]
    summaries, checks = summarise(results, plan), judge(results, plan)
    return Run(plan=plan, entries=entries, summaries=summaries, checks=checks)
