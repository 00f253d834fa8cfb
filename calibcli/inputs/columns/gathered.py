"""The collectors of one source: one for each column, of the kind that its role needs."""

from collections.abc import Mapping, Sequence, Set

import pyarrow as pa

from calibcli.inputs.columns.bands import BandCollector, cut
from calibcli.inputs.columns.collectors import CaseColumn, Collector
from calibcli.inputs.columns.groups import GroupCollector, PeriodCollector
from calibcli.inputs.columns.ids import IdCollector, KeyCollector
from calibcli.inputs.columns.labels import LabelCollector, OutcomeCollector
from calibcli.inputs.columns.names import Found, Names
from calibcli.inputs.columns.numbers import AmountCollector, NumberCollector, refuse_doubtful_marks
from calibcli.inputs.columns.score_sets import ScoreSetCollector
from calibcli.inputs.columns.scores import Scores, of_one_event
from calibcli.inputs.group_forms import Edges, Period
from calibcli.inputs.options import ReadOptions, Stated
from calibcli.inputs.raw_table import Locator
from calibcli.inputs.roles import CLASSES, COUNT, ID, LABEL, Column, Kind
from calibcli.notes import Note

_COLLECTORS: dict[Kind, type[Collector]] = {
    "label": OutcomeCollector,
    "class": OutcomeCollector,
    "score": NumberCollector,
    "group": GroupCollector,
    "key": KeyCollector,
    "amount": AmountCollector,
}


def _collector_for(
    column: Column, found: Found, options: ReadOptions, header: Sequence[str]
) -> Collector:
    if column.role == CLASSES or found.chosen is not None:
        return ScoreSetCollector(column, options, found)
    if column.role == LABEL and not options.takes_any_labels:
        return LabelCollector(column, options, header)
    if isinstance(found.form, Period):
        return PeriodCollector(column, options, found.form.unit)
    if found.form is not None:
        return BandCollector(column, options, found.form)
    return _COLLECTORS[column.role.kind](column, options)


class Gathered(dict[Column, Collector]):
    """By the column as it was asked for."""

    @classmethod
    def of(
        cls, found: Mapping[Column, Found], header: Names, options: ReadOptions, all_ids: bool
    ) -> "Gathered":
        gathered = cls()
        for column, place in found.items():
            own = column._replace(name=header.name_of(column))
            if column.role == ID:
                gathered[column] = IdCollector(own, options, all_ids)
            else:
                gathered[column] = _collector_for(own, place, options, header.names)
        return gathered

    def ids(self, *, look_for_repeats: bool) -> tuple[pa.ChunkedArray | None, float]:
        """All of them if they were kept, and the share of rows on which they repeat."""
        one = next((one for column, one in self.items() if column.role == ID), None)
        if not isinstance(one, IdCollector):
            return None, 0
        ids = pa.chunked_array(one.batches) if one.keeps_all and one.batches else None
        return ids, one.share_repeated() if look_for_repeats else 0

    @property
    def numbers(self) -> list[NumberCollector]:
        sets = [one for one in self.values() if isinstance(one, ScoreSetCollector)]
        members = [member for one in sets for member in one.members.values()]
        return [one for one in (*self.values(), *members) if isinstance(one, NumberCollector)]

    @property
    def labels_seen(self) -> set[str]:
        return {key for one in self._outcomes for key in one.codes}

    @property
    def label_gaps(self) -> set[str]:
        return {key for one in self._outcomes for key in one.gaps}

    @property
    def _outcomes(self) -> list[OutcomeCollector]:
        return [one for one in self.values() if isinstance(one, OutcomeCollector)]

    def settle_numbers(self, elsewhere: Set[str]) -> None:
        """`elsewhere` are the values of --missing that the labels of another file have."""
        refuse_doubtful_marks(self.numbers)
        for one in self.numbers:
            one.label_gaps = self.label_gaps | elsewhere

    @property
    def notes(self) -> list[Note]:
        return [
            note for one in dict.fromkeys([*self.values(), *self.numbers]) for note in one.notes
        ]

    def scores(
        self, scales: Mapping[str, Stated], header: Names, locator: Locator
    ) -> tuple[dict[str, Scores], dict[str, dict[str, str]]]:
        """As `Rows.scores` and `Rows.classes`."""
        scores: dict[str, Scores] = {}
        classes = {}
        for (role, name, _), one in self.items():
            stated = scales.get(name, Stated())
            if isinstance(one, ScoreSetCollector) and role == CLASSES:
                found = one.probabilities(stated.scale, locator)
                classes[name] = {outcome: one.members[outcome].name for outcome in found}
                scores |= {classes[name][outcome]: own for outcome, own in found.items()}
            elif isinstance(one, ScoreSetCollector):
                scores[name] = one.log_odds(locator)
            elif isinstance(one, NumberCollector) and role.kind == "score":
                found_at = header.find(Column(role, name))
                of_set = found_at is not None and header.may_be_one_logit(found_at)
                scores[name] = of_one_event(one, stated, locator, is_one_of_set=of_set)
        return scores, classes

    def others(
        self, settled: Mapping[str, Edges], locator: Locator
    ) -> tuple[dict[Column, CaseColumn], dict[str, Edges]]:
        """The columns that are not scores, and the edges of those that were cut into bands."""
        collectors = {
            Column(c.role, c.name): one for c, one in self.items() if c.role.kind != "score"
        }
        columns = {c: own for c, one in collectors.items() if (own := one.finish(locator))}
        counts = next((own.values for column, own in columns.items() if column.role == COUNT), None)
        edges = dict(settled)
        for column, one in collectors.items():
            if isinstance(one, BandCollector):
                if one.name not in edges:
                    edges[one.name] = one.edges(columns[column].values, counts)
                columns[column] = cut(columns[column].values, edges[one.name])
        return columns, edges
