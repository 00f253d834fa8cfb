"""Loads the models of each source: decides which columns a file needs, and what joins what."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from calibcli.cases import Cases
from calibcli.errors import InputError
from calibcli.inputs.folder_keys import open_with_keys
from calibcli.inputs.group_forms import Edges, Quantiles, split_form
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.reader import Request, read_rows
from calibcli.inputs.roles import CASE_ROLES, CLASSES, ID, LABEL, PREDICTED, SCORE, Column
from calibcli.inputs.rows.join import join, pair_by_position
from calibcli.inputs.rows.record import Rows
from calibcli.inputs.rows.to_cases import NamedScores, to_cases
from calibcli.inputs.sources import Source, find_sources, regular_size
from calibcli.notes import Note, listed


def wanted_columns(
    options: ReadOptions, *, scores: bool = True, labels: bool = True, to_join: bool = False
) -> tuple[Column, ...]:
    """In a join, the columns that describe a case may come from any of the files."""
    by_id = to_join and not options.by_position
    columns = [Column(ID, options.id or "id", required=by_id or options.id is not None)]
    if labels:
        columns += options.columns_for(LABEL)
    if scores:
        columns += options.columns_for(SCORE, CLASSES, PREDICTED)
    return (*columns, *options.columns_for(*CASE_ROLES, required=not to_join))


def read_source(source: Source, request: Request) -> Rows:
    files = source.require_files()
    # Spark leaves parts of no bytes at all for empty partitions.
    filled: list[str] = []
    unread = list(source.subfolders)
    for file in files:
        (unread if len(files) > 1 and regular_size(file) == 0 else filled).append(file)
    parts = (
        (file, open_with_keys(file, request.columns, request.options)) for file in filled or files
    )
    rows = read_rows(source.path, parts, request)
    message = f"Subfolders and parts of 0 bytes are not read: {listed(unread)}."
    return replace(rows, notes=(*rows.notes, Note("not_read", message))) if unread else rows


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
        files = []
        for source in sources:
            self._unread.pop(source.name, None)
            own = replace(request, scales=self._scales[source.name], edges=self._edges)
            files.append(read_source(source, own))
            self._edges |= files[-1].edges
        if not to_join:
            return files
        pair = pair_by_position if options.by_position else join
        joined = pair([*files, *self._outcomes], options)[: len(files)]
        notes = tuple(note for outcomes in self._outcomes for note in outcomes.notes)
        return [replace(rows, notes=rows.notes + notes) for rows in joined]

    def _settle_bands(self, before: Source) -> None:
        """A worker process may be handed a later file first, and must find the same edges."""
        parts = (part.strip() for text in self.options.by for part in text.split("+"))
        quantiles = {part for part in parts if isinstance(split_form(part)[1], Quantiles)}
        while quantiles - self._edges.keys() and before.name in self._unread:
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
