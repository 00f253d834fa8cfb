"""What a caller asks the reader for: the columns, and what will be done with the rows."""

from collections.abc import Mapping, Set

from msgspec import Struct

from calibcli.inputs.columns.names import Found
from calibcli.inputs.filters import Filter
from calibcli.inputs.group_forms import Edges
from calibcli.inputs.options import ReadOptions, Stated
from calibcli.inputs.roles import Column


class Request(Struct, frozen=True):
    """What to read. With `keep_cells`, every column is also kept as it was written."""

    columns: tuple[Column, ...]
    options: ReadOptions
    to_join: bool = False
    keep_cells: bool = False
    # As `Rows.logits`, which only a map needs. They are also kept with the cells.
    keep_logits: bool = False
    scales: Mapping[str, Stated] = {}
    # Of the bands that an earlier file has settled.
    edges: Mapping[str, Edges] = {}
    # The values of --missing that the labels of another file have.
    label_gaps: Set[str] = frozenset()
    # As in `Names`.
    placed: Mapping[str, Found] = {}

    @property
    def joins_by_id(self) -> bool:
        return self.to_join and not self.options.by_position

    @property
    def all_ids(self) -> bool:
        """Whether every id is kept. Otherwise only the first are read, to look for repeats."""
        return self.to_join or self.options.id is not None

    def needs_column_of(self, condition: Filter) -> bool:
        """Whether this source must have the column. In a join by id, another file may have it."""
        return condition.is_exact or not self.joins_by_id
