"""The JSON document, as schema.json describes it. Later versions may only add keys."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import asdict

from calibcli import __version__
from calibcli.base.stored_format import RESULT
from calibcli.outputs.render.json_text import AsRows, FlatObject, encoded, finite
from calibcli.run.flat_names import degrees_of_freedom
from calibcli.run.job import Job
from calibcli.run.results import Check, Failure, Finding, Result, Run, Summary
from calibcli.stats.measurement import Table, table_rows


class _Forms(NamedTuple):
    """What becomes of the bulk of a result, in text or in Python."""

    metrics: Callable[[Mapping[str, Any]], Any]
    table: Callable[[Table], Any]


def render(run: Run) -> Iterator[bytes]:
    return encoded(_document(run, _Forms(FlatObject, AsRows)))


def as_dict(run: Run) -> dict[str, Any]:
    return _document(run, _Forms(_strict, lambda table: list(map(_strict, table_rows(table)))))


def _document(run: Run, forms: _Forms) -> dict[str, Any]:
    return {
        RESULT.version_key: RESULT.version,
        "calibcli": __version__,
        "command": run.job.command.name,
        "status": run.status,
        "settings": settings(run),
        "results": [_result(result, run.job, forms) for result in run.results],
        "summaries": [summary_fields(summary) for summary in run.summaries],
        "checks": [_check(check) for check in run.checks],
        "errors": [_error(failure) for failure in run.failures],
    }


def settings(run: Run) -> dict[str, Any]:
    gate = run.job.gate
    judging = {"unsure": gate.unsure, "min_per_class": gate.min_per_class, "accept": gate.accepted}
    chosen = run.job.settings.as_dict() | judging | asdict(run.job.read_options)
    return {name: list(one) if isinstance(one, tuple) else one for name, one in chosen.items()}


def _strict(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: finite(value) for name, value in values.items()}


def _result(result: Result, job: Job, forms: _Forms) -> dict[str, Any]:
    return {
        "model": result.model,
        "source": result.source,
        **_class(result.question.outcome_class),
        **({} if result.question.horizon is None else {"horizon": result.question.horizon}),
        "baseline": result.baseline,
        "by": result.by,
        "group": result.group,
        **({"segment": [one._asdict() for one in result.segment]} if result.segment else {}),
        "metrics": forms.metrics(result.metrics),
        "degrees_of_freedom": degrees_of_freedom(result.measurement, job),
        **({"effective_size": result.evidence._asdict()} if result.measurement.evidence else {}),
        "tables": {name: forms.table(table) for name, table in result.measurement.tables.items()},
        "notes": [note._asdict() for note in result.notes],
        "doubts": [code for code in result.doubts if code not in job.gate.accepted],
        "findings": list(map(_finding, result.findings)),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {key: getattr(finding, key) for key in ("code", "problem", "metric", "message")}


def _class(outcome_class: str | None) -> dict[str, str]:
    return {} if outcome_class is None else {"class": outcome_class}


def summary_fields(summary: Summary) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": summary.model,
        **_class(summary.question.outcome_class),
        "by": summary.by,
        "groups": summary.groups,
        "mean": _strict(summary.mean),
        "sd": _strict(summary.sd),
        "defined": summary.defined,
        "findings": list(map(_finding, summary.findings)),
    }
    if summary.pooled is not None:
        fields["pooled"] = {k: one and _strict(one._asdict()) for k, one in summary.pooled.items()}
    return fields


def _check(check: Check) -> dict[str, Any]:
    return _strict(check_fields(check) | _class(check.result.question.outcome_class))


def check_fields(check: Check) -> dict[str, Any]:
    rule, result, (low, high) = check.rule, check.result, check.bounds or (None, None)
    return {
        "rule": rule.text,
        "metric": rule.metric,
        "op": rule.op,
        "limit": rule.limit,
        "model": result.model,
        "source": result.source,
        "by": result.by,
        "group": result.group,
        "value": check.value,
        "ci_low": low,
        "ci_high": high,
        "level": check.level,
        "unsure": check.unsure,
        "outcome": check.outcome,
        "doubts": list(check.doubts),
    }


def _error(failure: Failure) -> dict[str, Any]:
    error = failure.error
    return {
        "source": error.place.source,
        "code": error.code,
        "line": error.place.number,
        "column": error.column,
        "message": str(error),
    }
