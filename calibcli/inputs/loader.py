"""Loads the models of each source: decides which columns a file needs, and what joins what."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from msgspec.structs import replace

from calibcli.cases import Cases
from calibcli.errors import InputError, Place
from calibcli.inputs.folder_keys import folder_keys, open_with_keys
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.reader import Request, read_rows
from calibcli.inputs.roles import BY, CASE_ROLES, CLASSES, ID, LABEL, PREDICTED, SCORE, Column
from calibcli.inputs.rows.choosing import Chooser
from calibcli.inputs.rows.join import join, pair_by_position
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import NamedScores, to_cases
from calibcli.inputs.sources import Source, find_sources, held, regular_size
from calibcli.limits import MAX_MODELS
from calibcli.notes import Note, listed


def wanted_columns(
    options: ReadOptions, *, scores: bool = True, labels: bool = True, to_join: bool = False
) -> tuple[Column, ...]:
    """In a join, the columns that describe a case may come from any of the files."""
    by_id = to_join and not options.by_position
    columns = [Column(ID, options.id or "id", required=by_id or options.id is not None)]
    if labels:
        is_needed = not (options.awaits_labels and scores and options.label == LABEL.name)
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
    filled: list[str] = []
    unread = list(source.passed_over)
    for file in files:
        (unread if len(files) > 1 and regular_size(file) == 0 else filled).append(file)
    chooser = Chooser(options, source.model)
    wanted = [*request.columns, *also, *chooser.columns]
    # A file of outcomes must learn which of its ids are not wanted.
    can_skip = chooser.conditions and options.labels_file is None
    parts = (
        (file, open_with_keys(file, wanted, options))
        for file in filled or files
        if not (can_skip and chooser.rules_out(folder_keys(file), file))
    )
    rows = read_rows(source.path, parts, request, chooser)
    message = f"Subfolders, uncommitted parts and parts of 0 bytes are not read: {listed(unread)}."
    return replace(rows, notes=(*rows.notes, Note("not_read", message))) if unread else rows


def model_sources(sources: Sequence[Source], options: ReadOptions) -> list[Source]:
    """With --model, a source for each of its values. Files that --where rules out are left out."""
    if options.where and len(sources) > 1:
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
        prefix = f"{source.name}:" if len(sources) > 1 else ""
        found += [source._replace(name=prefix + (v or "(empty)"), model=v) for v in values]
    return found


def _chosen_files(source: Source, options: ReadOptions) -> tuple[str, ...]:
    chooser = Chooser(options)
    return tuple(file for file in source.files if not chooser.rules_out(folder_keys(file), file))


def model_values(read: Callable[[Request], Rows], options: ReadOptions) -> list[str]:
    """In order of first appearance before rows are chosen, or --where could swap the baseline."""
    name = str(options.model)

    def appearing(options: ReadOptions) -> tuple[str, list[str]]:
        rows = read(Request((Column(BY, name),), options, to_join=options.labels_file is not None))
        (grouping,) = rows.groups.values()
        codes, firsts = np.unique(grouping.codes, return_index=True)
        return rows.source, [grouping.values[code] for code in codes[firsts.argsort()]]

    source, values = appearing(options)
    if len(values) > MAX_MODELS:
        problem = f"has more values than the limit of {MAX_MODELS:,} models. For groups, use --by."
        raise InputError("limit_exceeded", problem, Place(source), name)
    if options.where:
        values.sort(key=appearing(replace(options, where=()))[1].index)
    return values


class Loader:
    """Holds the outcomes of --labels-file, which are read once for all the sources."""

    def __init__(self, options: ReadOptions, sources: Sequence[Source]) -> None:
        self.options, self._several_sources = options, len(sources) > 1
        names = [source.name for source in sources]
        self._scales = dict(zip(names, options.scales(len(sources)), strict=True))
        self._outcomes: list[Rows] = []
        # Quantile bands are those of the first file that has the column, for all the files.
        self._edges: dict[str, Edges] = {}
        self._unread = dict(zip(names, sources, strict=True))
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
        self._settle_bands(before=source)
        (rows,) = self.read([source])
        for model in self._models(source, rows):
            yield from to_cases([model], self.options)

    def paired(self, sources: Sequence[Source]) -> list[Cases]:
        """The models of all the sources, on the same rows in the same order."""
        files = zip(sources, self.read(sources), strict=True)
        models = [model for source, rows in files for model in self._models(source, rows)]
        return to_cases(models, self.options)

    def read(self, sources: Sequence[Source], *, keep_cells: bool = False) -> list[Rows]:
        options = self.options
        to_join = len(sources) + len(self._outcomes) > 1
        columns = wanted_columns(options, labels=not self._outcomes, to_join=to_join)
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
        columns = self.options.models
        if len(columns) == 1:
            return [(source.name, rows, column) for column in columns]
        prefix = f"{source.name}:" if self._several_sources else ""
        return [(prefix + column, rows, column) for column in columns]
