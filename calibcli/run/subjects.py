"""Splits models into their groups. A subject is one model in one group, ready to be measured."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.text import counted
from calibcli.run.flat_names import flattened
from calibcli.run.job import Job
from calibcli.run.measure import Comparable, measure
from calibcli.run.results import Result
from calibcli.run.stored.result import StoredModel, StoredResult
from calibcli.stats.cases import OVERALL, BinaryCases, Integers, Key
from calibcli.stats.designs import Design, design_of
from calibcli.stats.designs.parts import InWhole
from calibcli.stats.first_use import remembered
from calibcli.stats.measurement import Measurement

MUCH_LOST = 0.2
_BELOW_HALF = Note("auc_below_half", "The ranking is below 0.5, and is reported as it is.")
_NO_ROWS = Measurement(
    {"n": 0, "positives": 0, "negatives": 0},
    [Note("no_rows", "This model has no usable rows in the group, so its metrics are undefined.")],
)


class Subject(Struct, frozen=True, dict=True):
    """One model in one group. `blank` is its result so far; `data` is None if it has no rows."""

    blank: Result
    data: BinaryCases | StoredResult | None
    dropped: int = 0
    # If the group's results rest on all of its model's rows: those, and where its own lie in them.
    within: "tuple[Subject, Integers] | None" = None

    @classmethod
    def of(
        cls, model: BinaryCases | StoredModel, key: Key, data: BinaryCases | StoredResult | None
    ) -> "Subject":
        by, group = key
        grouping = model.groups.get(by or "") if isinstance(model, BinaryCases) else None
        blank = Result(
            model=model.model,
            source=model.source,
            question=model.question,
            by=by,
            group=group,
            metrics={},
            measurement=_NO_ROWS,
            notes=model.notes if key == OVERALL else model.notes_by_group.get(key, ()),
            start=grouping.starts.get(group or "") if grouping else None,
        )
        return cls(blank, data, model.dropped[key])

    @cached_property
    def design(self) -> Design | None:
        if not isinstance(self.data, BinaryCases):
            return None
        design = design_of(self.data)
        if self.within and (whole := self.within[0].design):
            design.part = InWhole(whole, self.within[1])
        return design

    @property
    def sets(self) -> int:
        return self.data.sets if isinstance(self.data, BinaryCases) else 1

    def in_each_set(self, sets: int) -> list["Subject"]:
        """One for each imputation. A stored result is the same in all."""
        if not isinstance(self.data, BinaryCases) or sets == 1:
            return [self] * sets
        return [self._in_set(code) for code in range(sets)]

    @remembered
    def _in_set(self, code: int) -> "Subject":
        assert isinstance(self.data, BinaryCases)
        members = np.asarray(self.data.sampling.imputation == code)
        own = replace(self, data=self.data.subgroup(members) if members.any() else None)
        if self.within is None:
            return own
        whole, rows = self.within
        places = whole._rows_of_set(code).searchsorted(rows[members])
        return replace(own, within=(whole._in_set(code), places))

    @remembered
    def _rows_of_set(self, code: int) -> Integers:
        assert isinstance(self.data, BinaryCases)
        return np.flatnonzero(self.data.sampling.imputation == code)

    def part(self, key: Key, rows: Integers | None, job: Job) -> "Subject":
        """A group of these rows, which must be all of a model's."""
        assert isinstance(self.data, BinaryCases)
        if rows is None:
            return Subject.of(self.data, key, None)
        group = Subject.of(self.data, key, self.data.subgroup(rows))
        return replace(group, within=(self, rows)) if job.links_groups else group

    def comparable(self, job: Job) -> Comparable:
        if isinstance(self.data, StoredResult):
            return Comparable(self.data.measurement(job))
        return measure(self.design, job) if self.design else Comparable(_NO_ROWS)

    def result(self, measured: Measurement, job: Job, baseline: Result | None = None) -> Result:
        dropped = -(-self.dropped // self.sets)
        read_in_all = dropped + (measured.value("n") or 0)
        lost = dropped / read_in_all if read_in_all else None
        measured |= Measurement({"n_dropped": dropped, "share_dropped": lost}, _on_loss(lost))
        # The reader's note on a matter names the column, so it replaces the core's.
        said = {note.code for note in self.blank.notes}
        notes = [note for note in measured.notes if note.code not in said]
        return replace(
            self.blank,
            baseline=baseline.model if baseline and job.command.compares else None,
            against=baseline.group if baseline and not job.command.compares else None,
            metrics=flattened(measured, job, with_differences=baseline is not None),
            measurement=measured,
            notes=(*self.blank.notes, *(map(_of_a_group, notes) if self.blank.by else notes)),
        )


def _of_a_group(note: Note) -> Note:
    """How the scores are to be read is a matter of all rows, so one group gives no advice on it."""
    return _BELOW_HALF if note.code == _BELOW_HALF.code else note


def _on_loss(share: float | None) -> list[Note]:
    if share is None or not MUCH_LOST < share < 1:
        return []
    message = (
        f"{share:.0%} of the rows were left out. If their labels are late or lost, the rest are "
        "seldom a fair sample."
    )
    return [Note("many_rows_left_out", message)]


def group_keys(models: Sequence[BinaryCases | StoredModel]) -> list[Key]:
    """Every group that any model has or had, so that one with no rows left is still checked."""
    keys: list[Key] = []
    for by in dict.fromkeys(
        by for one in models if isinstance(one, BinaryCases) for by in one.groups
    ):
        kept = [(by, value) for model in models for value in model.present(by)]
        lost = [key for model in models for key in model.dropped if key[0] == by]
        keys += dict.fromkeys([*kept, *lost])
    return keys


def subjects_of(
    model: BinaryCases | StoredModel, keys: Sequence[Key], job: Job
) -> Iterator[Subject]:
    """All its rows, then each group. One at a time, so that few copies of rows are in memory."""
    if isinstance(model, StoredModel):
        yield from (Subject.of(model, key, model.results.get(key)) for key in (OVERALL, *keys))
        return
    if not len(model.scores):
        yield from (Subject.of(model, key, None) for key in (OVERALL, *keys))
        return
    whole = Subject.of(model, OVERALL, model)
    # A copy, unless groups need it, or what is measured of it would be kept until the last.
    yield whole if job.links_groups else replace(whole)
    for by, grouping in model.groups.items():
        members = dict(grouping.members())
        for key in (key for key in keys if key[0] == by):
            yield whole.part(key, members.get(str(key[1])), job)


def subject_of_several(
    model: BinaryCases | StoredModel, by: str, groups: Sequence[str], job: Job
) -> Subject:
    """These groups as one. A stored result has no rows that could be merged."""
    key = by, f"({counted(len(groups), 'small group')})"
    if isinstance(model, StoredModel) or by not in model.groups:
        return Subject.of(model, key, None)
    grouping = model.groups[by]
    rows = np.flatnonzero(np.isin(grouping.values, groups)[grouping.codes])
    return Subject.of(model, OVERALL, model).part(key, rows if len(rows) else None, job)
