"""Reads the column of --imputation, each of whose values is measured as a data set of its own."""

import pyarrow as pa

from calibcli.base.limits import MAX_IMPUTATIONS
from calibcli.base.spelling import arg
from calibcli.inputs.arrays import pc
from calibcli.inputs.columns.collectors import Slot
from calibcli.inputs.columns.ids import KeyCollector
from calibcli.inputs.raw_table import RowPlaces


class ImputationCollector(KeyCollector):
    """Refuses too many values as soon as a batch shows them."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._seen: set[str] = set()

    def add(self, ids: pa.Array, places: RowPlaces) -> None:
        # One more than the limit is enough to know, besides the empty value.
        self._seen.update(filter(None, pc.unique(ids)[: MAX_IMPUTATIONS + 2].to_pylist()))
        if len(self._seen) > MAX_IMPUTATIONS:
            problem = (
                f"has more values than the limit of {MAX_IMPUTATIONS:,} imputations. "
                f"{arg.imputation} takes the column that numbers the completed data sets, not the "
                "cases."
            )
            raise self.fault("limit_exceeded", problem)
        super().add(ids, places)
