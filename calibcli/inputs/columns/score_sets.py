"""Reads a score for each class: from several columns, or from one of vectors or objects."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.cases import TOP, Floats
from calibcli.errors import InputError, Place, Remedy
from calibcli.inputs.columns.collectors import Collector, Slot
from calibcli.inputs.columns.nested import member_name, members_of
from calibcli.inputs.columns.numbers import NumberCollector, Numbers, to_numbers
from calibcli.inputs.columns.scores import Scores, scaled_scores
from calibcli.inputs.columns.spellings import is_score, label_key, name_key
from calibcli.inputs.columns.texts import trimmed
from calibcli.inputs.raw_table import NUMBER, TEXT, CellError, RowPlaces
from calibcli.limits import MAX_CLASSES
from calibcli.notes import Note, counted, listed, quoted
from calibcli.settings import Scale
from calibcli.stats.scales import to_probability


class _Members(NamedTuple):
    size: int
    numbers: Mapping[str, Numbers]


class ScoreSetCollector(Collector):
    """`members` has a collector for each class."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        found = slot.found
        self.cell_type = NUMBER if found.members else TEXT
        self.members: dict[str, NumberCollector] = {}
        self._names = {member.outcome: member.name for member in found.members}
        self._chosen = found.chosen

    def convert(self, cells: pa.Array) -> _Members:
        numbers = {}
        for outcome, own in members_of(cells).items():
            try:
                numbers[outcome] = to_numbers(own, self.options.missing)
            except CellError as error:
                # A pattern such as * also takes in columns of text, which are no classes.
                if self._names and not any(map(is_score, trimmed(own).to_pylist())):
                    continue
                error.column = self._member_name(outcome)
                raise
        return _Members(len(cells), numbers)

    def add(self, batch: _Members, places: RowPlaces) -> None:
        if batch.numbers and not self.members:
            self._start(list(batch.numbers), places)
        if batch.numbers and batch.numbers.keys() != self.members.keys():
            problem = (
                f"from here on the classes are {listed(list(batch.numbers))}, but above they are "
                f"{listed(list(self.members))}. Every row needs a score for each class."
            )
            raise InputError("bad_classes", problem, places.of(0), self.name)
        for outcome, member in self.members.items():
            member.add(batch.numbers.get(outcome) or _gaps(batch.size), places)

    def _start(self, outcomes: list[str], places: RowPlaces) -> None:
        place, keys = Place(places.source), {label_key(one) for one in (*outcomes, TOP)}
        if len(outcomes) > MAX_CLASSES:
            problem = f"has more scores than the limit of {MAX_CLASSES:,} classes."
            raise InputError("limit_exceeded", problem, place, self.name)
        if len(outcomes) < 2 or len(keys) <= len(outcomes):
            problem = (
                "needs one score for each of two or more classes that differ in name, but has "
                f"{listed(list(map(self._member_name, outcomes)), most=10)}."
            )
            raise InputError("bad_classes", problem, place, self.name)
        for outcome in outcomes:
            member = NumberCollector(self.slot._replace(name=self._member_name(outcome)))
            member.add(_gaps(self.slot.locator.size), places)
            self.members[outcome] = member

    def _member_name(self, outcome: str) -> str:
        name = self.name
        if self._chosen is not None:
            name = re.sub(rf"(?i)[.\[]\s*{re.escape(self._chosen)}\s*\]?$", "", name)
        return self._names.get(outcome, member_name(name.removesuffix(".*"), outcome))

    def probabilities(self, scale: Scale | None) -> dict[str, Scores]:
        """Of each class."""
        self._refuse_empty()
        if scale == "softmax":
            logits = self._logits()
            shares = np.exp(_difference(logits, logits.max(axis=0)))
            shares /= shares.sum(axis=0)
            return {
                one: Scores(p, "probability") for one, p in zip(self.members, shares, strict=True)
            }
        found = {one: scaled_scores(own, scale) for one, own in self.members.items()}
        # Nor is a fold or a row number.
        if len(classes := {k: one for k, one in found.items() if not _counts_up(one)}) > 1:
            found = classes if self._names else found
        if unread := [name for outcome, name in self._names.items() if outcome not in found]:
            message = f"{quoted(self.name)} also matches {listed(unread)}, which are no classes."
            self.notes.append(Note("not_classes", message))
        if any(scores.scale is None for scores in found.values()):
            raise self._no_probabilities([scores.values for scores in found.values()])
        for values, own, _ in found.values():
            # In place, as a thousand classes fill the memory.
            values[:] = to_probability(values, own or "probability")
        return {outcome: own._replace(scale="probability") for outcome, own in found.items()}

    def log_odds(self) -> Scores:
        """Of the chosen class against the rest, under softmax."""
        self._refuse_empty()
        outcomes = list(map(name_key, self.members))
        if (chosen := name_key(self._chosen or "")) not in outcomes:
            problem = f"there is no such score, only {listed(list(self.members), most=10)}."
            raise self.fault("missing_column", problem)
        logits, index = self._logits(), outcomes.index(chosen)
        with np.errstate(invalid="ignore"):
            rest = np.logaddexp.reduce(np.delete(logits, index, axis=0))
        message = f"The softmax is taken over {listed(list(self._names.values()), most=10)}."
        notes = (Note("softmax_columns", message),) if self._names else ()
        return Scores(_difference(logits[index], rest), "softmax", notes)

    def _logits(self) -> Floats:
        """A row for each class."""
        logits = np.array([scaled_scores(m, "logit").values for m in self.members.values()])
        if np.fmin.reduce(logits, axis=None) >= 0 and np.fmax.reduce(logits, axis=None) <= 1:
            message = (
                f"The scores of {quoted(self.name)} are read as logits but lie within 0 to 1. Are "
                "they already probabilities?"
            )
            self.notes.append(Note("doubtful_scale", message))
        return logits

    def _refuse_empty(self) -> None:
        if not self.members:
            raise self.fault("missing_value", "holds no scores.")

    def _no_probabilities(self, columns: list[Floats]) -> InputError:
        scores = np.array(columns)
        low, high = np.nanmin(scores), np.nanmax(scores)
        outside = ((scores < 0) | (scores > 1)).any(axis=0)
        problem = (
            f"the scores run from {low:.7g} to {high:.7g}, so they are not probabilities "
            f"({counted(int(outside.sum()), 'row')} outside 0 to 1)."
        )
        remedies = []
        if low >= 0 and np.nanmedian(np.abs(scores.sum(axis=0) - 100)) < 2:
            remedies = [Remedy("If they are percentages", [("--scale", "percent")])]
        elif outside.mean() > 0.5:
            when = "If they are the logits, or the logarithms of the probabilities"
            remedies = [Remedy(when, [("--scale", "softmax")])]
        return self.fault("not_probabilities", problem, outside.argmax(), remedies)


def _counts_up(scores: Scores) -> bool:
    return scores.scale is None and not (scores.values % 1 > 0).any()


def _difference(logits: Floats, others: Floats) -> Floats:
    """Rounded, or 1.1 - 0.9 would outrank 0.3 - 0.1."""
    return (logits - others).round(12)


def _gaps(size: int) -> Numbers:
    return Numbers(np.full(size, np.nan), {})
