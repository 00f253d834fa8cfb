"""Splits a table in long format into a source for each value of --model, parsing it only once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_MODELS
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.filters import Filter
from calibcli.inputs.folder_keys import folder_keys
from calibcli.inputs.held import HeldTable
from calibcli.inputs.loader import wanted_columns
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.parts import chosen_files, hold_source
from calibcli.inputs.request import Request
from calibcli.inputs.roles import BY, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.sources import Source


class Model(NamedTuple):
    """One value of --model, and its rows."""

    value: str
    table: HeldTable
    # Whether --where leaves it any.
    has_rows: bool


def model_sources(
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    keep_all: bool = False,
    keep_cells: bool = False,
) -> list[Source]:
    """Splits each source by the values of --model, if given. `keep_cells` is as in `Request`.

    Unless to `keep_all`, files that --where rules out by their folders are left out.
    """
    wanted = sources
    if options.where and len(sources) > 1 and not keep_all:
        wanted = [one for one in sources if chosen_files(one.files, options) or not one.files]
    wanted = wanted or sources
    if options.model is None:
        return list(wanted)
    # A value that --where names is no misspelling if any source has a model of that name.
    of_models = Chooser(_choosing_models(options))
    for file in (file for source in sources for file in source.files):
        of_models.rules_out(folder_keys(file), file)
    models_met = set(of_models.values_met())
    found = []
    for source in wanted:
        chooser, prefix = Chooser(options), f"{source.name}:" if len(wanted) > 1 else ""
        try:
            found += _of_each_model(source, prefix, options, chooser, keep_cells)
        except InputError as error:
            found.append(source._replace(fault=error))
        models_met |= {met for met in chooser.values_met() if _is_on_models(met[0], options)}
    return [one._replace(values_met=one.values_met | models_met) for one in found]


def _of_each_model(
    source: Source, prefix: str, options: ReadOptions, chooser: Chooser, keep_cells: bool
) -> list[Source]:
    columns = wanted_columns(options, labels=options.labels_file is None or options.awaits_labels)
    request = Request(columns, options, keep_cells=keep_cells)
    held = hold_source(source, request, chooser, also=[model_column(options)])
    # With --labels-file, even the files that are ruled out are held, for their ids.
    chosen = chosen_files(source.files, options)
    models = models_in(held, source.path, options, chooser, chosen)
    in_folders = _models_of_folders(source.files, options)
    # Files that are ruled out stay unopened, but their folders still show a model.
    shown = (in_folders.get(file) for file in chosen_files(source.files, _choosing_models(options)))
    values = {model.value for model in models}
    unread = [value for value in dict.fromkeys(shown) if value is not None and value not in values]
    models += [Model(value, HeldTable([]), has_rows=False) for value in unread]
    empty = [file for file in held.files if file.first is None]

    def files_of(model: Model) -> tuple[str, ...]:
        """Less those in the folder of another model, or each would look at all the folders."""
        own, others = {file.path for file in model.table.files}, values - {model.value}
        return tuple(f for f in source.files if f in own or in_folders.get(f) not in others)

    values_met = chooser.values_met()
    return [
        source._replace(
            name=prefix + (model.value or "(empty)"),
            files=files_of(model),
            model=model.value,
            has_rows=model.has_rows,
            held=HeldTable([*model.table.files, *empty]),
            values_met=values_met,
        )
        for model in models
    ]


def model_column(options: ReadOptions) -> Column:
    return Column(BY, str(options.model))


def models_in(
    held: HeldTable, source: str, options: ReadOptions, chooser: Chooser, paths: Sequence[str]
) -> list[Model]:
    """The models in the files at `paths`, as they first appear. `chooser` tests all the rows.

    Only a condition on their own column removes one, or a candidate could vanish from a gate.
    """
    column = model_column(options)
    plain = replace(options, where=())
    request = Request((column,), plain)
    # Refuses a table that lacks the column, before any condition does.
    held.layout(request)
    may_lack = options.labels_file is not None and not options.by_position
    is_chosen = held.meeting(chooser, needs_columns=not may_lack)
    if not is_chosen.any() and (nothing_left := chooser.nothing_left(source)):
        raise nothing_left
    chooser.refuse_near_misses()
    is_model = held.meeting(Chooser(_choosing_models(options)), needs_columns=False)
    held, is_chosen = held.only(is_model), is_chosen[is_model]
    (grouping,) = held.read(source, request, Chooser(plain)).groups.values()
    codes, firsts = np.unique(grouping.codes[held.rows_in(paths)], return_index=True)
    if len(codes) > MAX_MODELS:
        problem = f"has more values than the limit of {MAX_MODELS:,} models. For groups, use --by."
        raise InputError("limit_exceeded", problem, Place(source), column.name)
    number = len(grouping.values)
    tables = held.split(grouping.codes, number)
    sizes = np.bincount(grouping.codes[is_chosen], minlength=number)
    return [
        Model(grouping.values[code], tables[code], has_rows=bool(sizes[code]))
        for code in codes[firsts.argsort()]
    ]


def _models_of_folders(files: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The model of each file whose `key=value` folders show one."""
    return {
        file: value
        for file in files
        for key, value in folder_keys(file).items()
        if name_key(key) == name_key(str(options.model))
    }


def _choosing_models(options: ReadOptions) -> ReadOptions:
    """The options with only the conditions on the column of --model."""
    own = (one for one in options.filters if _is_on_models(one, options))
    return replace(options, where=tuple(one.text for one in own))


def _is_on_models(condition: Filter, options: ReadOptions) -> bool:
    return name_key(condition.column) == name_key(str(options.model))
