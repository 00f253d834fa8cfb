"""Loads the models of each source: decides which columns a file needs, and what joins what."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_MODELS
from calibcli.base.notes import Note
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.folder_keys import folder_keys, open_with_keys
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Piece, RawTable
from calibcli.inputs.reader import Request, read_rows
from calibcli.inputs.roles import BY, CASE_ROLES, CLASSES, ID, LABEL, PREDICTED, SCORE, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.join import join, pair_by_position
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import NamedScores, to_cases
from calibcli.inputs.sources import Source, find_sources, held, regular_size
from calibcli.inputs.unread import on_unread
from calibcli.stats.cases import Cases


def wanted_columns(
    options: ReadOptions, *, scores: bool = True, labels: bool = True, to_join: bool = False
) -> tuple[Column, ...]:
    """In a join, the columns that describe a case may come from any of the files."""
    by_id = to_join and not options.by_position
    columns = [Column(ID, options.id or "id", required=by_id or options.id is not None)]
    if labels:
        may_lack = options.label == LABEL.name or options.labels_file is not None
        is_needed = not (options.awaits_labels and scores and may_lack)
        columns += options.columns_for(LABEL, required=is_needed)
    if scores:
        columns += options.columns_for(SCORE, CLASSES, PREDICTED)
    # A file of late outcomes lacks the newest cases, so it can describe none.
    if options.awaits_labels and not scores:
        return tuple(columns)
    return (*columns, *options.columns_for(*CASE_ROLES, required=not to_join))


def read_source(source: Source, request: Request, also: Sequence[Column] = ()) -> Rows:
    """`also` are columns that are not read, but help to find the header."""
    files, options = source.require_files(), request.options
    # Spark leaves parts of no bytes at all for empty partitions.
    empty = [file for file in files if len(files) > 1 and regular_size(file) == 0]
    filled = [file for file in files if file not in empty]
    chooser = Chooser(options, source.model)
    wanted = [*request.columns, *also, *chooser.columns]
    # A file of outcomes must learn which of its ids are not wanted.
    can_skip = chooser.conditions and options.labels_file is None
    empty = list(_chosen_files(source._replace(files=(*empty, *source.empty_partitions)), options))

    @contextmanager
    def opened(file: str) -> Iterator[RawTable]:
        sizes: list[int] = []
        with open_with_keys(file, wanted, options) as table:
            yield table._replace(pieces=_counting(table.pieces, sizes))
        if not any(sizes):
            empty.append(file)

    parts = (
        (file, opened(file))
        for file in filled or files
        if not (can_skip and chooser.rules_out(folder_keys(file), file))
    )
    rows = read_rows(source.path, parts, request, chooser)
    return replace(rows, notes=(*rows.notes, *on_unread(source, empty, options)))


def _counting(pieces: Iterator[Piece], sizes: list[int]) -> Iterator[Piece]:
    for piece in pieces:
        sizes.append(piece.rows)
        yield piece


def model_sources(
    sources: Sequence[Source], options: ReadOptions, *, keep_all: bool = False
) -> list[Source]:
    """With --model, a source for each of its values.

    Unless to `keep_all`, files that --where rules out by their folders are left out.
    """
    if options.where and len(sources) > 1 and not keep_all:
        sources = [
            one for one in sources if _chosen_files(one, options) or not one.files
        ] or sources
    if options.model is None:
        return list(sources)
    found = []
    for source in map(held, sources):
        try:
            also = wanted_columns(options, labels=options.labels_file is None)
            chosen = source._replace(files=_chosen_files(source, options) or source.files)
            values = model_values(partial(read_source, chosen, also=also), options)
        except InputError as error:
            found.append(source._replace(fault=error))
            continue
        values |= {one: False for one in _named_by_folders(source, options) if one not in values}
        prefix = f"{source.name}:" if len(sources) > 1 else ""
        found += [
            source._replace(name=prefix + (value or "(empty)"), model=value, has_rows=has_rows)
            for value, has_rows in values.items()
        ]
    return found


def _chosen_files(source: Source, options: ReadOptions) -> tuple[str, ...]:
    chooser = Chooser(options)
    return tuple(file for file in source.files if not chooser.rules_out(folder_keys(file), file))


def _named_by_folders(source: Source, options: ReadOptions) -> Iterator[str]:
    """The models that `key=value` folders show, so that files which are ruled out stay unopened."""
    for file in _chosen_files(source, _choosing_models(options)):
        for key, value in folder_keys(file).items():
            if name_key(key) == name_key(str(options.model)):
                yield value


def _choosing_models(options: ReadOptions) -> ReadOptions:
    """With only the conditions on the column of --model."""
    own = (one for one in options.filters if name_key(one.column) == name_key(str(options.model)))
    return replace(options, where=tuple(one.text for one in own))


def model_values(read: Callable[[Request], Rows], options: ReadOptions) -> dict[str, bool]:
    """The models in order of first appearance, each with whether --where leaves it any rows.

    Only a condition on their own column removes one, or a candidate could vanish from a gate.
    """
    name = str(options.model)

    def appearing(options: ReadOptions) -> tuple[str, list[str]]:
        rows = read(Request((Column(BY, name),), options, to_join=options.labels_file is not None))
        (grouping,) = rows.groups.values()
        codes, firsts = np.unique(grouping.codes, return_index=True)
        return rows.source, [grouping.values[code] for code in codes[firsts.argsort()]]

    source, values = appearing(of_models := _choosing_models(options))
    if len(values) > MAX_MODELS:
        problem = f"has more values than the limit of {MAX_MODELS:,} models. For groups, use --by."
        raise InputError("limit_exceeded", problem, Place(source), name)
    with_rows = values if of_models.filters == options.filters else appearing(options)[1]
    return {value: value in with_rows for value in values}


def without_rows(model: str, source: str) -> Cases:
    """A model that --where leaves no rows. It is reported, so that a rule on it fails."""
    note = Note("no_rows", "--where leaves this model no rows, so its metrics are undefined.")
    nothing = np.empty(0)
    return Cases(
        model=model, source=source, scale=None, outcomes=nothing, scores=[nothing], notes=(note,)
    )


class Loader:
    """Holds the outcomes of --labels-file, which are read once for all the sources."""

    def __init__(self, options: ReadOptions, sources: Sequence[Source]) -> None:
        self.options, self._several_sources = options, len(sources) > 1
        names = [source.name for source in sources]
        self._scales = dict(zip(names, options.scales(len(sources)), strict=True))
        self._outcomes: list[Rows] = []
        # Quantile bands are those of the first file that has the column, for all the files.
        self._edges: dict[str, Edges] = {}
        self._unread = {source.name: source for source in sources if source.has_rows}
        if options.labels_file is not None:
            (source,) = find_sources([options.labels_file], pool=True)
            columns = wanted_columns(options, scores=False, to_join=True)
            self._outcomes = [read_source(source, Request(columns, options, to_join=True))]
            self._edges |= self._outcomes[0].edges

    def cut_bands_at(self, edges: Mapping[str, Edges]) -> None:
        """In the files that are still to be read."""
        self._edges |= edges

    def separately(self, source: Source) -> Iterator[Cases]:
        """The models of one source, each on all the rows that it can use."""
        if not source.has_rows:
            yield from (without_rows(name, source.path) for name in self._names(source))
            return
        self._settle_bands(before=source)
        (rows,) = self.read([source])
        for model in self._models(source, rows):
            yield from to_cases([model], self.options)

    def paired(self, sources: Sequence[Source]) -> list[Cases]:
        """The models of all the sources, on the same rows in the same order."""
        filled = [source for source in sources if source.has_rows]
        files = zip(filled, self.read(filled), strict=True)
        models = [model for source, rows in files for model in self._models(source, rows)]
        cases = iter(to_cases(models, self.options))
        return [
            next(cases) if source.has_rows else without_rows(name, source.path)
            for source in sources
            for name in self._names(source)
        ]

    def read(self, sources: Sequence[Source], *, keep_cells: bool = False) -> list[Rows]:
        options = self.options
        to_join = len(sources) + len(self._outcomes) > 1
        # In a log, a row that the file of outcomes lacks keeps its own.
        with_labels = options.awaits_labels or not self._outcomes
        columns = wanted_columns(options, labels=with_labels, to_join=to_join)
        gaps = {gap for outcomes in self._outcomes for gap in outcomes.label_gaps}
        request = Request(columns, options, to_join=to_join, keep_cells=keep_cells, label_gaps=gaps)
        files, edges = [], options.shared_edges(self._edges)
        for outcomes in self._outcomes:
            edges = {**outcomes.edges, **edges}
        for source in sources:
            self._unread.pop(source.name, None)
            own = replace(request, scales=self._scales[source.name], edges=edges)
            files.append(read_source(source, own))
            edges = {**edges, **files[-1].edges}
        self._edges |= edges
        if not to_join:
            return files
        pair = pair_by_position if options.by_position else join
        joined = pair([*files, *self._outcomes], options)[: len(files)]
        notes = tuple(note for outcomes in self._outcomes for note in outcomes.notes)
        return [replace(rows, notes=rows.notes + notes) for rows in joined]

    def _settle_bands(self, before: Source) -> None:
        """A worker process may be handed a later file first, and must find the same edges."""
        while self.options.quantile_groups - self._edges.keys() and before.name in self._unread:
            earliest = next(iter(self._unread.values()))
            if earliest == before:
                return
            # That file's own turn reports its fault.
            with suppress(InputError):
                self.read([earliest])

    def _models(self, source: Source, rows: Rows) -> list[NamedScores]:
        named = zip(self._names(source), self.options.models, strict=True)
        return [(name, rows, column) for name, column in named]

    def _names(self, source: Source) -> list[str]:
        """Of the models of a source, one for each column of scores."""
        columns = self.options.models
        if len(columns) == 1:
            return [source.name]
        prefix = f"{source.name}:" if self._several_sources else ""
        return [prefix + column for column in columns]
