"""The Python functions that measure."""

import json
from collections.abc import Collection, Mapping
from functools import partial
from os import PathLike
from typing import Any

from msgspec.structs import replace

from calibcli.api.results import Comparison, Curves, Evaluation, Scan
from calibcli.api.wording import naming_keywords
from calibcli.base.errors import UsageError, demand, read_bytes
from calibcli.base.spelling import arg
from calibcli.base.text import quoted, suggestion
from calibcli.commands import COMMANDS
from calibcli.commands.plan.options import plans_a_comparison
from calibcli.commands.usage import job_for, options_of
from calibcli.inputs.formats.python_values import named_columns
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.in_memory import READING_KEYWORDS, read_models
from calibcli.inputs.sources import Source
from calibcli.options.rules import GATE_OPTIONS, Gate, Rule
from calibcli.run.command import Command
from calibcli.run.job import Job
from calibcli.run.results import Run
from calibcli.run.stored.opening import open_baseline
from calibcli.run.stored.result import StoredModel
from calibcli.stats.cases import Cases

Values = Collection[Any]
Stored = Evaluation | Mapping[str, Any] | PathLike[str]

_OF_ONE_MODEL = ("score", "classes", "scale", "baseline_survival")
_GATE_KEYWORDS = {"require", "require_overall", *(option.name for option in GATE_OPTIONS)}


@naming_keywords()
def evaluate(
    labels: Values | None = None, scores: Values | None = None, **options: Any
) -> Evaluation:
    """Every metric of `calibcli report`. Raises InputError or UsageError, both ValueErrors.

    >>> result = evaluate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], require="auc >= 0.8")
    >>> result.auc, result["n"], result.passed
    (0.75, 4, False)
    >>> evaluate(["ill", "well"], [0.9, 0.2], positive="ill").auc_se is None
    True
    >>> evaluate(correct=[True, True, False, True]).multi_accuracy
    0.75
    """
    return Evaluation(*_of_one_model(COMMANDS["report"], labels, scores, options))


@naming_keywords()
def scan(labels: Values, scores: Values, **options: Any) -> Scan:
    """The segments of the columns in `by` in which the model does worse, as `calibcli scan`."""
    return Scan(*_of_one_model(COMMANDS["scan"], labels, scores, options))


@naming_keywords()
def monitor(labels: Values | None, scores: Values, **options: Any) -> Evaluation:
    """Watches a log as `calibcli monitor` does, given `time={"ts:day": ...}` and `reference_until`.

    A missing label is not known yet. The result has `alarms`, and its `tables` the details.
    """
    return Evaluation(*_of_one_model(COMMANDS["monitor"], labels, scores, options))


@naming_keywords()
def plan(
    labels: Values | None = None,
    scores: Mapping[str, Values] | Values | None = None,
    **options: Any,
) -> Evaluation:
    """Finds the rows that a validation needs, from `prevalence` and `auc` or from a pilot.

    For the width of a difference, `scores` has a baseline and a candidate, as for `compare`.

    >>> plan(prevalence=0.2, auc=0.75, width={"auc": 0.05}).n_for_oe_ratio
    1542
    """
    if isinstance(widths := options.get("width"), Mapping):
        options["width"] = [f"{name}={width}" for name, width in widths.items()]
    models: list[Cases] = []
    if len(named := _by_model(scores, options)) > 1:
        demand(len(named) == 2, "plan takes one model, or a baseline and one candidate")
        models, job = _prepare(COMMANDS["plan"], labels, named, options)
        demand(plans_a_comparison(job.settings), "Two models need the width of a difference")
    elif scores is None and options.get("correct") is None:
        _refuse_unknown(options, _own_keywords(COMMANDS["plan"]))
        job = job_for(COMMANDS["plan"], options, gate=_gate(options))
    else:
        models, job = _prepare(COMMANDS["plan"], labels, {"score": scores}, options)
    return Evaluation(*_measured(models, job, options))


def _of_one_model(
    command: Command, labels: Values | None, scores: Values | None, options: Mapping[str, Any]
) -> tuple[Run, Curves]:
    models, job = _prepare(command, labels, {"score": scores}, options)
    return _measured([replace(cases, model="model") for cases in models], job, options)


@naming_keywords()
def compare(
    labels: Values | Mapping[str, Values] | None = None,
    scores: Mapping[str, Values | Stored] | Values | None = None,
    **options: Any,
) -> Comparison:
    """Every metric of `calibcli compare`. The first model is the baseline.

    With `unpaired=True`, the labels and any column may be a mapping by model. The baseline may
    be a stored result: an Evaluation, its `to_dict()`, or the Path of its JSON. In long format,
    `scores` is one column, and `model` and `id` are two more. `correct` has each model's grades by
    its name, and then the labels, and the scores of any model, are left out.

    >>> models = {"a": [0.1, 0.4, 0.35, 0.8], "b": [0.1, 0.3, 0.35, 0.8]}
    >>> compare([0, 0, 1, 1], models)["b"].auc_diff
    0.25
    """
    if options.get("model") is not None:
        models, job = _prepare(COMMANDS["compare"], labels, {"score": scores}, options)
        demand(len(models) > 1, f"compare needs two or more models, but {arg.model} has one value")
        return Comparison(*_measured(models, job, options))
    named = _by_model(scores, options)
    if len(named) < 2:
        raise UsageError('compare needs two or more models, as in {"a": scores_a, "b": scores_b}.')
    baseline = next(iter(named))
    if (stored := _stored_content(named[baseline])) is not None:
        own_scale, scales = _baselines_scale(options.get("scale"), len(named))
        del named[baseline]
        read = partial(_separately, labels, named, options | {"scale": scales, "unpaired": True})
        models, job = read({})
        opened = open_baseline(stored, Source(baseline, baseline, ()), job, own_scale)
        if edges := opened.quantile_edges():
            models, job = read(dict(edges))
        return Comparison(*_measured(models, job, options, opened))
    if options.get("unpaired"):
        models, job = _separately(labels, named, options, {})
    else:
        demand(not isinstance(labels, Mapping), "Labels for each model need unpaired=True")
        models, job = _prepare(COMMANDS["compare"], labels, named, options)
    return Comparison(*_measured(models, job, options))


def _by_model(scores: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The scores of each named model. One that has only grades has None."""
    named, graded = (named_columns(one) or {} for one in (scores, options.get("correct")))
    stored = {name: one for name, one in named.items() if name not in graded}
    return {**stored, **dict.fromkeys(graded), **named}


def _measured(
    models: list[Cases], job: Job, options: Mapping[str, Any], stored: StoredModel | None = None
) -> tuple[Run, Curves]:
    carry_out = partial(job.command.in_memory, models=models, stored=stored)
    own_bins = any(options.get(name) is not None for name in ("bins", "binning"))
    return carry_out(job), Curves(carry_out, own_bins)


def _baselines_scale(given: Any, models: int) -> tuple[Any, Any]:
    """The scale of a stored baseline, and the scales that are left for the candidates."""
    if not isinstance(given, list | tuple):
        return given, given
    return (given[0], given[1:]) if len(given) == models else (next(iter(given), None), given)


def _stored_content(baseline: Any) -> bytes | None:
    if isinstance(baseline, Evaluation):
        baseline = baseline.to_dict()
    if isinstance(baseline, Mapping) and "schema_version" in baseline:
        return json.dumps(baseline).encode()
    return read_bytes(str(baseline)) if isinstance(baseline, PathLike) else None


def _separately(
    labels: Any, scores: Mapping[str, Values], options: Mapping[str, Any], edges: dict[str, Edges]
) -> tuple[list[Cases], Job]:
    """Independent samples, each with the columns that are given for it, and all in like bands."""

    def of_model(given: Any, model: str) -> Any:
        per_model = isinstance(given, Mapping) and scores.keys() <= set(map(str, given))
        return (named_columns(given) or {})[model] if per_model else given

    models, jobs = [], []
    for position, (name, values) in enumerate(scores.items()):
        own = {keyword: of_model(given, name) for keyword, given in options.items()}
        for keyword in ("scale", "baseline_survival"):
            if isinstance(each := own.get(keyword), list | tuple) and len(each) == len(scores):
                own[keyword] = each[position]
        read, job = _prepare(
            COMMANDS["compare"], of_model(labels, name), {name: values}, own, edges
        )
        models += read
        jobs.append(job)
        first = jobs[0].read_options
        alike = replace(job.read_options, **{name: getattr(first, name) for name in _OF_ONE_MODEL})
        demand(
            alike == jobs[0].read_options and job.settings == jobs[0].settings,
            f"The model {quoted(name)} needs the same options and names of groups as the first",
        )
    stated = tuple(scale for job in jobs for scale in job.read_options.scale)
    names: dict[str, Any] = {"classes" if jobs[0].read_options.classes else "score": tuple(scores)}
    read_options = replace(jobs[0].read_options, scale=stated, **names)
    return models, replace(jobs[0], read_options=read_options)


def _prepare(
    command: Command,
    labels: Any,
    scores: Mapping[str, Any],
    options: Mapping[str, Any],
    edges: dict[str, Edges] | None = None,
) -> tuple[list[Cases], Job]:
    own = _own_keywords(command)
    _refuse_unknown(options, own | READING_KEYWORDS)
    gate = _gate(options)
    reader_keywords = {name: value for name, value in options.items() if name not in own}
    demand(
        command.compares or reader_keywords.get("model") is None, f"Only compare takes {arg.model}"
    )
    paired = not options.get("unpaired")
    models, read = read_models(labels, scores, paired=paired, edges=edges, **reader_keywords)
    if command.takes_time:
        # A log without labels is given None, so blank ones were meant to be there.
        read = replace(read, label_is_named=labels is not None)
    return models, job_for(command, options, read, gate)


def _own_keywords(command: Command) -> set[str]:
    return {option.name for option in options_of(command)} | _GATE_KEYWORDS


def _refuse_unknown(options: Mapping[str, Any], known: set[str]) -> None:
    if unknown := min(options.keys() - known, default=None):
        raise TypeError(f'Unknown option "{unknown}".{suggestion(unknown, known)}')


def _gate(options: Mapping[str, Any]) -> Gate:
    def texts(keyword: str) -> list[str]:
        given = options.get(keyword)
        # An empty text is a malformed rule, as from a variable that was not set.
        given = [] if given is None else given
        demand(isinstance(given, Collection), f"{keyword} takes rules, such as ['auc >= 0.8']")
        return [given] if isinstance(given, str) else list(map(str, given))

    everywhere = [Rule.parse(text) for text in texts("require")]
    overall = [Rule.parse(text, overall_only=True) for text in texts("require_overall")]
    return Gate.read([*everywhere, *overall], options)
