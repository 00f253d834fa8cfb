"""The JSON document, as schema.json describes it. Later versions may only add keys."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict

from calibcli import __version__
from calibcli.base.stored_format import RESULT
from calibcli.run.flat_names import degrees_of_freedom
from calibcli.run.job import Job
from calibcli.run.results import Check, Failure, Finding, Result, Run, Summary
from calibcli.stats.measurement import Table, table_rows

_ROWS_AT_ONCE = 2048
# Marks the place of what is encoded later. No name can look like it, as names are escaped to ASCII.
_LATER = '"…"'.encode()
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())


def render(run: Run) -> Iterator[bytes]:
    """The document in pieces: a result at a time, and its tables in batches of rows."""
    later = msgspec.Raw(_LATER)
    outline = _indented(_document(run, [later] if run.results else []))
    opening, _, closing = outline.partition(_LATER)
    yield opening
    for number, result in enumerate(run.results):
        text = _indented(_result(result, run.job, lambda _: later)).replace(b"\n", b"\n    ")
        first, *after_tables = text.split(_LATER)
        yield b",\n    " + first if number else first
        for table, after in zip(result.measurement.tables.values(), after_tables, strict=True):
            yield from _encoded_rows(table)
            yield after
    yield closing + b"\n"


def as_dict(run: Run) -> dict[str, Any]:
    def rows(table: Table) -> list[dict[str, Any]]:
        return list(map(_strict, table_rows(table)))

    return _document(run, [_result(result, run.job, rows) for result in run.results])


def _indented(value: Any) -> bytes:
    text = _ENCODER.encode(_encodable(value))
    try:
        return msgspec.json.format(text, indent=2)
    except msgspec.DecodeError:
        # It cannot indent the lone surrogates of a file name that is not UTF-8.
        return text


def _encoded_rows(table: Table) -> Iterator[bytes]:
    """A table as a list of objects, one on each line."""
    size, new_line = len(next(iter(table.values()), ())), b"\n" + b" " * 10
    for start in range(0, size, _ROWS_AT_ONCE):
        batch = {name: cells[start : start + _ROWS_AT_ONCE] for name, cells in table.items()}
        lines = _ENCODER.encode_lines(table_rows(_encodable(batch))).splitlines()
        yield (b"," if start else b"[") + new_line + (b"," + new_line).join(lines)
    yield new_line[:-2] + b"]" if size else b"[]"


def _encodable(value: Any) -> Any:
    """The value made ready for msgspec, which would write infinity and NaN as null."""
    if isinstance(value, float):
        if math.isnan(value):
            raise ValueError("A result holds NaN, where what is undefined must be None.")
        return _finite(value)
    if isinstance(value, str) and not value.isascii():
        # Escaped, a name survives any terminal, pipe or locale.
        return msgspec.Raw(json.dumps(value))
    if isinstance(value, dict):
        return {name: _encodable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encodable, value))
    if isinstance(value, np.ndarray):
        is_plain = value.dtype.kind in "iuf" and np.isfinite(value).all()
        return value if is_plain else _encodable(value.tolist())
    return value


def _finite(value: Any) -> Any:
    """Infinity as the text "inf", since JSON has no such number, and anything else as it is."""
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _document(run: Run, results: list[Any]) -> dict[str, Any]:
    return {
        RESULT.version_key: RESULT.version,
        "calibcli": __version__,
        "command": run.job.command.name,
        "status": run.status,
        "settings": settings(run),
        "results": results,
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
    return {name: _finite(value) for name, value in values.items()}


def _result(result: Result, job: Job, rows: Callable[[Table], Any]) -> dict[str, Any]:
    return {
        "model": result.model,
        "source": result.source,
        **_class(result.question.outcome_class),
        **({} if result.question.horizon is None else {"horizon": result.question.horizon}),
        "baseline": result.baseline,
        **({} if result.against is None else {"against": result.against}),
        "by": result.by,
        "group": result.group,
        **({"segment": [one._asdict() for one in result.segment]} if result.segment else {}),
        "metrics": _strict(result.metrics),
        "degrees_of_freedom": degrees_of_freedom(result.measurement, job),
        **({"effective_size": result.evidence._asdict()} if result.measurement.evidence else {}),
        "tables": {name: rows(table) for name, table in result.measurement.tables.items()},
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
        fields["merged"] = list(summary.merged)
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
