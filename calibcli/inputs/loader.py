"""Loads the models of each source: decides which columns a file needs, and what joins what."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from calibcli.base.errors import InputError
from calibcli.base.notes import Note
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.parts import read_source
from calibcli.inputs.request import Request
from calibcli.inputs.roles import ANSWER_ROLES, CASE_ROLES, CLASSES, ID, LABEL, SCORE, Column
from calibcli.inputs.rows.join import join, pair_by_position
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.subsets import Sample, on_a_subset
from calibcli.inputs.rows.to_cases import NamedScores, to_cases
from calibcli.inputs.ruled_out import Joined, to_be_joined, without_ruled_out
from calibcli.inputs.sources import Source, find_sources
from calibcli.stats.cases import Cases, PassedOver


def wanted_columns(
    options: ReadOptions, *, scores: bool = True, labels: bool = True, to_join: bool = False
) -> tuple[Column, ...]:
    """The columns to read. In a join, those that describe a case may come from any file."""
    by_id = to_join and not options.by_position
    columns = [Column(ID, options.id or "id", required=by_id or options.id is not None)]
    if labels:
        may_lack = options.label == LABEL.name or options.labels_file is not None
        is_needed = not (options.awaits_labels and scores and may_lack)
        columns += options.columns_for(LABEL, required=is_needed)
    if scores:
        # Graded answers need no confidence, unless one is named.
        may_lack = bool(options.correct) and options.score == (SCORE.name,) and not options.scale
        columns += options.columns_for(SCORE, required=not may_lack)
        columns += options.columns_for(CLASSES, *ANSWER_ROLES)
    # A file of late outcomes lacks the newest cases, so it can describe none.
    if options.awaits_labels and not scores:
        return tuple(columns)
    return (*columns, *options.columns_for(*CASE_ROLES, required=not to_join))


def without_rows(model: str, source: str) -> Cases:
    """A model that --where leaves no rows. It is reported, so that a rule on it fails."""
    note = Note("no_rows", "--where leaves this model no rows, so its metrics are undefined.")
    nothing = np.empty(0)
    return Cases(
        model=model, source=source, scale=None, outcomes=nothing, scores=[nothing], notes=(note,)
    )


class Loader:
    """Holds the outcomes of --labels-file, which are parsed once for all the sources."""

    def __init__(self, options: ReadOptions, sources: Sequence[Source]) -> None:
        self.options, self._several_sources = options, len(sources) > 1
        self._has_held_sources = any(source.held for source in sources)
        names = [source.name for source in sources]
        self._scales = dict(zip(names, options.scales(len(sources)), strict=True))
        self._outcomes: list[Rows] = []
        # Under --where, each source decides which of the outcomes are to be read.
        self._held_outcomes: list[Joined] = []
        # Quantile bands are those of the first file that has the column, for all the files.
        self._edges: dict[str, Edges] = {}
        self._unread = {source.name: source for source in sources if source.has_rows}
        if options.labels_file is not None:
            (source,) = find_sources([options.labels_file], pool=True)
            request = self._for_outcomes()
            if options.where and request.joins_by_id:
                self._held_outcomes = [to_be_joined(source, request)]
            else:
                self._outcomes = [read_source(source, request)]
                self._edges |= self._outcomes[0].edges

    @property
    def holds_cells(self) -> bool:
        """Whether it holds parsed cells, which are too large to send to another process."""
        return self._has_held_sources or bool(self._held_outcomes)

    def cut_bands_at(self, edges: Mapping[str, Edges]) -> None:
        """Fixes the edges of bands for the files that are still to be read."""
        self._edges |= edges

    def separately(self, source: Source) -> Iterator[Cases]:
        """The models of one source, each on all the rows that it can use."""
        return (cases for cases, _ in self._with_rows(source))

    def unpaired(self, sources: Sequence[Source], baseline: str | None) -> list[Cases]:
        """The models of all the sources, each on its own rows. The baseline is named, or first."""
        models = [
            (cases, rows and Sample.of(rows))
            for source in sources
            for cases, rows in self._with_rows(source)
        ]
        first = next((own for cases, own in models if baseline in (None, cases.model)), None)
        return [
            replace(cases, notes=(*cases.notes, *on_a_subset(own, first)))
            if own and first
            else cases
            for cases, own in models
        ]

    def _with_rows(self, source: Source) -> Iterator[tuple[Cases, Rows | None]]:
        if not source.has_rows:
            yield from ((without_rows(name, source.path), None) for name in self._names(source))
            return
        self._settle_bands(before=source)
        (rows,) = self.read([source])
        for model in self._models(source, rows):
            yield from ((cases, rows) for cases in to_cases([model], self.options))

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
        has_outcomes = options.labels_file is not None
        to_join = len(sources) > 1 or has_outcomes
        # In a log, a row that the file of outcomes lacks keeps its own.
        with_labels = options.awaits_labels or not has_outcomes
        columns = wanted_columns(options, labels=with_labels, to_join=to_join)
        request = Request(columns, options, to_join=to_join, keep_cells=keep_cells)
        for source in sources:
            self._unread.pop(source.name, None)
        outcomes = self._outcomes
        if options.where and request.joins_by_id:
            sources, outcomes = self._chosen_together(sources, request)
        files, edges = [], options.shared_edges(self._edges)
        for own in outcomes:
            request, edges = replace(request, label_gaps=own.label_gaps), {**own.edges, **edges}
        for source in sources:
            scales = self._scales[source.name]
            files.append(read_source(source, replace(request, scales=scales, edges=edges)))
            edges = {**edges, **files[-1].edges}
        self._edges |= edges
        if not to_join:
            return files
        pair = pair_by_position if options.by_position else join
        joined = pair([*files, *outcomes], options)[: len(files)]
        notes = tuple(note for own in outcomes for note in own.notes)
        gaps = sum((own.gaps_passed_over for own in outcomes), PassedOver())
        return [
            replace(rows, notes=rows.notes + notes, gaps_passed_over=rows.gaps_passed_over + gaps)
            for rows in joined
        ]

    def _for_outcomes(self) -> Request:
        columns = wanted_columns(self.options, scores=False, to_join=True)
        return Request(columns, self.options, to_join=True)

    def _chosen_together(
        self, sources: Sequence[Source], request: Request
    ) -> tuple[list[Source], list[Rows]]:
        """The sources and the outcomes, each without the ids that another rules out."""
        files = [to_be_joined(source, request) for source in sources]
        chosen = without_ruled_out([*files, *self._held_outcomes], request)
        for_outcomes = replace(self._for_outcomes(), edges=self.options.shared_edges(self._edges))
        outcomes = [read_source(source, for_outcomes) for source in chosen[len(files) :]]
        return chosen[: len(files)], outcomes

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
        """The names of a source's models, one for each column of scores."""
        columns = self.options.models
        if len(columns) == 1:
            return [source.name]
        prefix = f"{source.name}:" if self._several_sources else ""
        return [prefix + column for column in columns]
