"""The collectors of one source: one for each column, of the kind that its role needs."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import pyarrow as pa

from calibcli.base.notes import Note
from calibcli.inputs.columns.collectors import CaseColumn, Collector, Slot
from calibcli.inputs.columns.grades import GradeCollector
from calibcli.inputs.columns.groups import BandCollector, GroupCollector, PeriodCollector, cut
from calibcli.inputs.columns.ids import IdCollector, KeyCollector
from calibcli.inputs.columns.imputations import ImputationCollector
from calibcli.inputs.columns.labels import LabelCollector, OutcomeCollector
from calibcli.inputs.columns.numbers import AmountCollector, NumberCollector
from calibcli.inputs.columns.score_sets import ScoreSetCollector
from calibcli.inputs.columns.scores import Scores, of_one_event
from calibcli.inputs.group_forms import Edges, Period
from calibcli.inputs.options import Stated
from calibcli.inputs.roles import CLASSES, COUNT, ID, IMPUTATION, LABEL, Column, Kind
from calibcli.stats.cases import Floats, Integers

C = TypeVar("C", bound=Collector)

_COLLECTORS: dict[Kind, type[Collector]] = {
    "label": OutcomeCollector,
    "class": OutcomeCollector,
    "grade": GradeCollector,
    "score": NumberCollector,
    "group": GroupCollector,
    "key": KeyCollector,
    "amount": AmountCollector,
}


def collector_for(slot: Slot, all_ids: bool) -> Collector:
    role, form = slot.role, slot.found.form
    if role == ID:
        return IdCollector(slot, all_ids)
    if role == IMPUTATION:
        return ImputationCollector(slot)
    if role == CLASSES or slot.found.chosen is not None:
        return ScoreSetCollector(slot)
    if role == LABEL and not slot.options.takes_any_labels:
        return LabelCollector(slot)
    if isinstance(form, Period):
        return PeriodCollector(slot, form.unit)
    return _COLLECTORS[role.kind](slot) if form is None else BandCollector(slot)


class AllScores(NamedTuple):
    """The fields of `Rows` that have these names."""

    scores: dict[str, Scores]
    classes: dict[str, dict[str, str]]
    logits: dict[str, Floats]
    choices: dict[str, Integers]


class Gathered(dict[Column, Collector]):
    """The collectors of a source, each under its column as that was asked for."""

    def every(self, kind: type[C]) -> list[C]:
        """The collectors of this kind, also among the members of sets of scores."""
        sets = (one for one in self.values() if isinstance(one, ScoreSetCollector))
        members = [member for one in sets for member in one.members.values()]
        return [one for one in (*self.values(), *members) if isinstance(one, kind)]

    @property
    def notes(self) -> list[Note]:
        every = dict.fromkeys([*self.values(), *self.every(NumberCollector)])
        return [note for one in every for note in one.notes]

    def ids(self, *, look_for_repeats: bool) -> tuple[pa.ChunkedArray | None, float]:
        """All of them if they were kept, and the share of rows on which they repeat."""
        one = next((one for one in self.every(IdCollector) if one.role == ID), None)
        if one is None:
            return None, 0
        ids = pa.chunked_array(one.batches) if one.keeps_all and one.batches else None
        return ids, one.share_repeated() if look_for_repeats else 0

    def first_ids(self) -> pa.Array | None:
        """Those of the first rows, which are read in any case."""
        firsts = (
            one.batches[0] for one in self.every(IdCollector) if one.role == ID and one.batches
        )
        return next(firsts, None)

    def scores(self, scales: Mapping[str, Stated], *, keep_logits: bool) -> AllScores:
        found = AllScores({}, {}, {}, {})
        for (role, name, _), one in self.items():
            stated = scales.get(name, Stated())
            if isinstance(one, ScoreSetCollector) and role == CLASSES:
                each, logits, choices = one.score_set(stated.scale, keep_logits=keep_logits)
                keys = found.classes[name] = {key: one.members[key].name for key in each}
                found.scores.update(zip(keys.values(), each.values(), strict=True))
                found.logits.update(zip(keys.values(), logits, strict=False))
                if choices is not None:
                    found.choices[name] = choices
            elif isinstance(one, ScoreSetCollector):
                found.scores[name] = one.log_odds()
            elif isinstance(one, NumberCollector) and role.kind == "score":
                found.scores[name] = of_one_event(one, stated)
        return found

    def others(
        self, settled: Mapping[str, Edges]
    ) -> tuple[dict[Column, CaseColumn], dict[str, Edges]]:
        """The columns that are not scores, and the edges of those that were cut into bands."""
        finished = ((c, one.finish()) for c, one in self.items() if c.role.kind != "score")
        columns = {Column(c.role, c.name): own for c, own in finished if own}
        counts = next((own.values for column, own in columns.items() if column.role == COUNT), None)
        edges = dict(settled)
        for (role, name, _), one in self.items():
            if isinstance(one, BandCollector):
                values = columns[Column(role, name)].values
                if one.name not in edges:
                    edges[one.name] = one.edges(values, counts)
                columns[Column(role, name)] = cut(values, edges[one.name])
        return columns, edges
