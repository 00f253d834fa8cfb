"""Reads the lists, arrays and Series of the Python interface, by the same path as a file."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place, UsageError, demand
from calibcli.base.spelling import Mention, arg
from calibcli.base.text import listed, quoted, suggestion
from calibcli.inputs.columns.names import Found
from calibcli.inputs.formats.arrow import array_table
from calibcli.inputs.formats.python_values import (
    SOURCE,
    class_scores,
    logit_pairs,
    named_columns,
    to_arrow,
)
from calibcli.inputs.group_forms import Edges, split_form
from calibcli.inputs.held import hold
from calibcli.inputs.loader import wanted_columns, without_rows
from calibcli.inputs.long_tables import model_column, models_in
from calibcli.inputs.options import FOR_FILES_ONLY, ReadOptions
from calibcli.inputs.reader import TableFile, read_rows
from calibcli.inputs.request import Request
from calibcli.inputs.roles import ANSWER_ROLES, BY, CASE_ROLES, CLASSES, ID, LABEL, SCORE
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.join import join
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import to_cases
from calibcli.options.option import switch
from calibcli.stats.cases import Cases

Values = Collection[Any]

# The keyword of a role holds the values of its column; any other means what its flag does.
READING_KEYWORDS = frozenset(
    set(ReadOptions.__struct_fields__) - {LABEL.name, SCORE.name, *FOR_FILES_ONLY}
)
_GROUP_KEYWORDS = (BY.name, "time", "censoring_by")
_COLUMN_KEYWORDS = {"model", *_GROUP_KEYWORDS, *(r.name for r in (ID, *ANSWER_ROLES, *CASE_ROLES))}
_OF_ANSWERS = [role.name for role in ANSWER_ROLES]


def read_models(
    labels: Values | None,
    scores: Mapping[str, Values],
    *,
    paired: bool = True,
    edges: dict[str, Edges] | None = None,
    keep_logits: bool = False,
    **reading: Any,
) -> tuple[list[Cases], ReadOptions]:
    """The models on the rows that all of them can use, and the options that `reading` amounts to.

    `classes` names the columns of each model's matrix of scores. `predicted` is one column, or
    one for each model by its name. With `model`, rows are `paired` by `id`. `edges` are those
    of an earlier sample's bands, and gain those of this one.

    >>> (model,), _ = read_models([0, 1, 1], {"m": [0.1, 0.7, 0.4]}, cluster=["a", "b", "a"])
    >>> model.sampling.cluster.tolist()
    [0, 1, 0]
    """
    is_graded = reading.get("correct") is not None
    demand(labels is None or not is_graded, f"{arg.correct} takes the place of the labels")
    needs_none = labels is None and (is_graded or reading.get("time") is not None)
    arrays, options = _arrays({} if needs_none else {LABEL.name: labels}, scores, reading)
    # The names of a DataFrame or Series are those of columns, which win over the forms.
    mappings = (one for one in map(reading.get, _GROUP_KEYWORDS) if isinstance(one, Mapping))
    keys = [str(key) for one in mappings for key in one]
    formed = {part.strip() for key in keys for part in (key, *key.split("+"))}
    request = replace(_request(arrays, options, formed), keep_logits=keep_logits)
    if options.model is not None:
        return _in_long_format(arrays, request, paired), options
    edges = {} if edges is None else edges
    rows = _read(arrays, replace(request, edges=options.shared_edges(edges)))
    edges |= rows.edges
    return to_cases([(name, rows, name) for name in scores], options), options


def _arrays(
    labels: Mapping[str, Any], scores: Mapping[str, Values], reading: Mapping[str, Any]
) -> tuple[dict[str, pa.Array], ReadOptions]:
    """The columns by name, and the options that name them."""
    for unknown in sorted(reading.keys() - READING_KEYWORDS):
        raise TypeError(f'Unknown option "{unknown}".{suggestion(unknown, READING_KEYWORDS)}')
    given = {keyword: value for keyword, value in reading.items() if value is not None}
    # Graded answers need no confidence.
    scored = {
        name: one for name, one in scores.items() if one is not None or "correct" not in given
    }
    columns = [*labels.items(), *scored.items()]
    for keyword in sorted(_COLUMN_KEYWORDS & given.keys()):
        named = _named(keyword, given[keyword], list(scores))
        demand(
            bool(named) or isinstance(given[keyword], Mapping), f"{Mention(keyword)} has no column"
        )
        columns += _parts_apart(named).items() if keyword in _GROUP_KEYWORDS else named.items()
        given[keyword] = tuple(named) if keyword in (BY.name, *_OF_ANSWERS) else next(iter(named))
    if isinstance(where := given.get("where", ()), str):
        where = [where]
    demand(
        all(isinstance(one, str) for one in where), f"{arg.where} takes text, such as 'age < 60'"
    )
    given["where"] = tuple(where)
    if len(dict(columns)) < len(columns):
        taken = [LABEL.name, *(r.name for r in CASE_ROLES if r.name in given and not r.repeats)]
        raise UsageError(f"Models and groups need names that differ, also from {listed(taken)}.")
    if "positive" in given:
        given["positive"] = str(given["positive"])
    for key in {"missing", "competing", "baseline_survival"} & given.keys():
        given[key] = tuple(map(str, np.atleast_1d(np.asarray(given[key], object))))
    given |= ReadOptions.from_repeats(
        given.get("competing", ()), given.get("baseline_survival", ())
    )
    scale = given.pop("scale", ())
    given["scale"] = (scale,) if isinstance(scale, str) else tuple(scale)
    classes = given.pop(CLASSES.name, False)
    given[SCORE.name if classes is False else CLASSES.name] = tuple(scores)
    for name in given.keys() & {"drop_missing", "common_ids", "by_position"}:
        given[name] = switch(name, "").read(given[name])
    options = ReadOptions(**given)
    _refuse_misaligned(dict(columns))
    paired, arrays = _in_pairs(options), {}
    for name, own in columns:
        if name in options.classes:
            arrays[name] = class_scores(name, own, classes)
        else:
            arrays[name] = logit_pairs(name, own) if name in paired else to_arrow(name, own)
    return arrays, options


def _in_pairs(options: ReadOptions) -> set[str]:
    """The scores that come as two columns of logits."""
    if options.model is not None:
        return set(options.names(SCORE)) if set(options.scale) == {"softmax"} else set()
    stated = options.scales(1)[0]
    return {name for name in stated if stated[name].scale == "softmax" and not options.classes}


def _in_long_format(arrays: Mapping[str, pa.Array], request: Request, paired: bool) -> list[Cases]:
    options = request.options
    demand(
        not paired or options.id is not None,
        f"{arg.model} needs {arg.id} to pair by, or {arg.unpaired}",
    )
    whole = Chooser(options)
    held = hold([_table(arrays)], request, [model_column(options), *whole.columns])
    found = models_in(held, SOURCE, options, whole, [SOURCE])
    names, files = [model.value for model in found if model.has_rows], []
    for model, scales in zip(found, options.scales(len(found)), strict=True):
        if not model.has_rows:
            continue
        own = replace(request, scales=scales, to_join=paired)
        chooser = Chooser(options, model.value, whole.values_met())
        files.append(model.table.read(SOURCE, own, chooser))
        # The first model's bands serve all, as they do in files.
        edges = files[0].edges
        request = replace(request, edges=edges if paired else options.shared_edges(edges))
    files = join(files, options) if paired else files
    models = [(name, rows, options.models[0]) for name, rows in zip(names, files, strict=True)]
    read = to_cases(models, options) if paired else [to_cases([m], options)[0] for m in models]
    by_name = {cases.model: cases for cases in read}
    return [by_name.get(model.value) or without_rows(model.value, SOURCE) for model in found]


def read_scores(scores: Values, **reading: Any) -> tuple[Rows, ReadOptions]:
    """Reads cases that have no outcome yet.

    >>> read_scores(["5%", "80%"])[0].scores["score"].scale
    'percent'
    """
    arrays, options = _arrays({}, {SCORE.name: scores}, reading)
    try:
        request = replace(_request(arrays, options, labels=False), keep_logits=True)
        return _read(arrays, request), options
    except InputError as error:
        # They all leave rows out, which would shift the scores against their cases.
        error.remedies = ()
        raise


def _named(keyword: str, values: Any, models: list[str]) -> dict[str, Values]:
    """The columns that a keyword brings."""
    if keyword == BY.name:
        if (named := named_columns(values)) is not None:
            return named
        name = str(getattr(values, "name", None) or "group")
        # A Series cut from the scores still bears their name.
        return {"group" if name.casefold() in (LABEL.name, SCORE.name) else name: values}
    if keyword in _GROUP_KEYWORDS and isinstance(values, Mapping):
        demand(len(values) == 1, f'{Mention(keyword)} takes one column, as in {{"ts:day": times}}')
        return dict(values)
    named = named_columns(values) if keyword in _OF_ANSWERS else None
    if named is None or (len(named) == 1 and not isinstance(values, Mapping)):
        return {keyword: values}
    if named.keys() != set(models):
        raise UsageError(f"{keyword} needs one column, or one for each of {listed(models)}.")
    return {f"{keyword} by {model}": named[model] for model in models}


def _parts_apart(groups: Mapping[str, Any]) -> dict[str, Values]:
    """A combination, such as "site+sex", comes with a tuple of its parts."""
    columns: dict[str, Values] = {}
    for text, values in groups.items():
        names, parts = [text], [values]
        if "+" in text and isinstance(values, tuple) and values and np.ndim(values[0]):
            names, parts = text.split("+"), list(values)
        if len(names) != len(parts):
            raise UsageError(f"{quoted(text)} needs a tuple of {len(names)} columns.")
        for name, part in zip(map(str.strip, names) if names[1:] else names, parts, strict=True):
            earlier = columns.setdefault(name, part)
            if earlier is not part and not to_arrow(name, part).equals(to_arrow(name, earlier)):
                raise UsageError(f"{quoted(name)} is given twice, with different values.")
    return columns


def _request(
    names: Collection[str], options: ReadOptions, formed: Collection[str] = (), labels: bool = True
) -> Request:
    wanted = tuple(c for c in wanted_columns(options, labels=labels) if c.required or c.role != ID)
    wanted = tuple(c for c in wanted if c.role != SCORE or c.name in names)
    scales = options.scales(1)[0] if options.model is None else {}
    paired, placed = _in_pairs(options), {}
    for position, name in enumerate(names):
        if name in paired:
            placed[name] = Found(position, element=1)
        elif name in formed:
            placed[name] = Found(position, form=split_form(name)[1])
    return Request(wanted, options, scales=scales, placed=placed)


def _read(arrays: Mapping[str, pa.Array], request: Request) -> Rows:
    return read_rows(SOURCE, [_table(arrays)], request, Chooser(request.options))


def _table(arrays: Mapping[str, pa.Array]) -> TableFile:
    """A table of arrays under the names that the options use. Rows are numbered from 0."""
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise InputError("unequal_lengths", f"the lengths differ: {lengths}.", Place(SOURCE))
    if not any(map(len, arrays.values())):
        raise InputError("no_rows", "there are no rows.", Place(SOURCE))
    table = array_table(list(arrays), list(arrays.values()), SOURCE, first_row=0)
    return SOURCE, nullcontext(table)


def _refuse_misaligned(columns: Mapping[str, Any]) -> None:
    """Series are paired by position, which is only right if their indexes agree."""
    indexes = {k: v.index for k, v in columns.items() if hasattr(getattr(v, "index", 0), "equals")}
    names = list(indexes)
    for name in names[1:]:
        if not indexes[name].equals(indexes[names[0]]):
            problem = (
                f"its index differs from that of {names[0]}, so rows might be paired wrongly. "
                "Align the Series, or pass .to_numpy() to pair by position."
            )
            raise InputError("unmatched_ids", problem, Place(SOURCE), name)
