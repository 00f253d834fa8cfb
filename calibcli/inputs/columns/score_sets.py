"""Reads a score for each class: from several columns, or from one of vectors or objects."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.limits import MAX_CLASSES
from calibcli.base.notes import Note
from calibcli.base.parallel import thread_map
from calibcli.base.text import counted, listed, quoted
from calibcli.inputs.columns.collectors import Collector, GrowingArray, Slot
from calibcli.inputs.columns.nested import by_key, member_name, taken_apart
from calibcli.inputs.columns.numbers import NumberCollector, Numbers, to_numbers
from calibcli.inputs.columns.scores import Scores, scaled_scores
from calibcli.inputs.columns.spellings import is_score, label_key, name_key
from calibcli.inputs.columns.texts import trimmed
from calibcli.inputs.columns.vectors import Vectors
from calibcli.inputs.raw_table import NUMBER, TEXT, CellError, RowPlaces
from calibcli.options.settings import Scale
from calibcli.stats.cases import TOP, Floats, Integers
from calibcli.stats.scales import to_probability

_THREADS_FROM = 20_000


class _Members(NamedTuple):
    """One batch. If its cells are vectors, `lengths` has that of each, or 0 for a gap."""

    size: int
    numbers: Mapping[str, Numbers]
    lengths: Integers | None = None


class ScoreSet(NamedTuple):
    """The probabilities of each class, and what they do not show."""

    probabilities: dict[str, Scores]
    # For each class, the logarithms of its probabilities plus a constant for each row. Kept only
    # if asked for and the scores were logarithms, since far-apart ones underflow as probabilities.
    logits: list[Floats]
    # The number of classes that each row has, if that differs.
    choices: Integers | None


class ScoreSetCollector(Collector):
    """Gathers the scores of several classes. `members` has a collector for each.

    A vector may be shorter than others, as when a question has fewer choices. The classes past its
    end then have a probability of 0.
    """

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        found = slot.found
        self.cell_type = NUMBER if found.members else TEXT
        self.members: dict[str, NumberCollector] = {}
        self._names = {member.outcome: member.name for member in found.members}
        self._chosen = found.chosen
        self._lengths = GrowingArray(np.int16)

    def convert(self, cells: pa.Array) -> _Members:
        parts, lengths = taken_apart(cells), None
        if isinstance(parts, Vectors):
            lengths = parts.lengths
            if (matrix := parts.as_matrix()) is not None:
                by_index = {str(index): Numbers(own, {}) for index, own in enumerate(matrix)}
                return _Members(len(cells), by_index, lengths)
        numbers = {}
        for outcome, own in by_key(parts).items():
            try:
                numbers[outcome] = to_numbers(own, self.options.missing)
            except CellError as error:
                # A pattern such as * also takes in columns of text, which are no classes.
                if self._names and not any(map(is_score, trimmed(own).to_pylist())):
                    continue
                error.column = self._member_name(outcome)
                raise
        return _Members(len(cells), numbers, lengths)

    def add(self, batch: _Members, places: RowPlaces) -> None:
        outcomes, earlier = list(batch.numbers), self._lengths.filled()
        are_vectors = batch.lengths is not None and (not self.members or earlier.any())
        if outcomes and self.members and not are_vectors and {*outcomes} != {*self.members}:
            problem = (
                f"from here on the classes are {listed(outcomes)}, but above they are "
                f"{listed(list(self.members))}. Every row needs a score for each class."
            )
            raise InputError("bad_classes", problem, places.of(0), self.name)
        if len(outcomes) > len(self.members):
            self._admit(outcomes, places)
        for outcome, member in self.members.items():
            member.add(batch.numbers.get(outcome) or _gaps(batch.size), places)
        self._lengths.append(np.zeros(batch.size) if batch.lengths is None else batch.lengths)

    def _admit(self, outcomes: list[str], places: RowPlaces) -> None:
        """Starts a member for each new class, with gaps on the rows above."""
        if len(outcomes) > MAX_CLASSES:
            problem = f"has more scores than the limit of {MAX_CLASSES:,} classes."
            raise InputError("limit_exceeded", problem, Place(places.source), self.name)
        if len({label_key(one) for one in (*outcomes, TOP)}) <= len(outcomes):
            raise self._too_few(outcomes)
        for outcome in outcomes[len(self.members) :]:
            member = NumberCollector(self.slot._replace(name=self._member_name(outcome)))
            member.add(_gaps(self.slot.locator.size), places)
            self.members[outcome] = member

    def _too_few(self, outcomes: list[str]) -> InputError:
        problem = (
            "needs one score for each of two or more classes that differ in name, but has "
            f"{listed(list(map(self._member_name, outcomes)), most=10)}."
        )
        return self.fault("bad_classes", problem)

    def _member_name(self, outcome: str) -> str:
        name = self.name
        if self._chosen is not None:
            name = re.sub(rf"(?i)[.\[]\s*{re.escape(self._chosen)}\s*\]?$", "", name)
        return self._names.get(outcome, member_name(name.removesuffix(".*"), outcome))

    def score_set(self, scale: Scale | None, *, keep_logits: bool) -> ScoreSet:
        choices = self._choices()
        if scale == "softmax":
            logits = self._logits(choices)
            logits = _difference(logits, logits.max(axis=0))
            shares = np.exp(logits, out=None if keep_logits else logits)
            shares /= shares.sum(axis=0)
            each = zip(self.members, shares, strict=True)
            found = {outcome: Scores(own, "probability") for outcome, own in each}
            return ScoreSet(found, list(logits) if keep_logits else [], choices)
        found = self._classes(scale)
        kept = []
        if keep_logits and scale in ("log", "logit"):
            kept = [_logarithms(own) for own in found.values()]
        for values, own_scale, _ in found.values():
            # In place, as a thousand classes fill the memory.
            if own_scale in (None, "probability"):
                values.clip(0, 1, out=values)
            else:
                values[:] = to_probability(values, own_scale)
        _fill_past_the_end([own.values for own in found.values()], choices, 0)
        _fill_past_the_end(kept, choices, -np.inf)
        found = {outcome: own._replace(scale="probability") for outcome, own in found.items()}
        return ScoreSet(found, kept, choices)

    def _classes(self, scale: Scale | None) -> dict[str, Scores]:
        """The members that are classes, each on its scale."""
        found = dict(zip(self.members, self._scaled(scale), strict=True))
        # A pattern may also take in a fold or a row number.
        if len(classes := {k: one for k, one in found.items() if not _counts_up(one)}) > 1:
            found = classes if self._names else found
        if unread := [name for outcome, name in self._names.items() if outcome not in found]:
            message = f"{quoted(self.name)} also matches {listed(unread)}, which are no classes."
            self.notes.append(Note("not_classes", message))
        if any(scores.scale is None for scores in found.values()):
            raise self._no_probabilities([scores.values for scores in found.values()])
        return found

    def _scaled(self, scale: Scale | None) -> list[Scores]:
        each = thread_map if self.slot.locator.size > _THREADS_FROM else map
        return list(each(lambda member: scaled_scores(member, scale), self.members.values()))

    def log_odds(self) -> Scores:
        """The log-odds of the chosen class against the rest, under softmax."""
        choices = self._choices()
        outcomes = list(map(name_key, self.members))
        if (chosen := name_key(self._chosen or "")) not in outcomes:
            problem = f"there is no such score, only {listed(list(self.members), most=10)}."
            raise self.fault("missing_column", problem)
        logits, index = self._logits(choices), outcomes.index(chosen)
        if choices is not None and (is_short := choices <= max(index, 1)).any():
            problem = (
                f"the vector has {counted(int(choices[is_short.argmax()]), 'score')}, but the "
                f"log-odds of [{index}] need that element and another. Check the row and the name."
            )
            raise self.fault("bad_score", problem, is_short.argmax())
        with np.errstate(invalid="ignore"):
            rest = np.logaddexp.reduce(np.delete(logits, index, axis=0))
        message = f"The softmax is taken over {listed(list(self._names.values()), most=10)}."
        notes = (Note("softmax_columns", message),) if self._names else ()
        return Scores(_difference(logits[index], rest), "softmax", notes)

    def _logits(self, choices: Integers | None) -> Floats:
        """A row for each class."""
        logits = np.array([own.values for own in self._scaled("logit")])
        if np.fmin.reduce(logits, axis=None) >= 0 and np.fmax.reduce(logits, axis=None) <= 1:
            message = (
                f"The scores of {quoted(self.name)} are read as logits but lie within 0 to 1. Are "
                "they already probabilities?"
            )
            self.notes.append(Note("doubtful_scale", message))
        _fill_past_the_end(logits, choices, -np.inf)
        return logits

    def _choices(self) -> Integers | None:
        """The number of classes on each row, or None if all have every one. Refuses under two."""
        if not self.members:
            raise self.fault("missing_value", "holds no scores.")
        if len(self.members) < 2:
            raise self._too_few(list(self.members))
        lengths, most = self._lengths.filled(), len(self.members)
        # A gap is no short vector: all its scores stay missing.
        is_short = (lengths > 0) & (lengths < most)
        if not is_short.any():
            return None
        message = (
            f"The vectors of {quoted(self.name)} have up to {most:,} scores, but fewer on "
            f"{counted(int(is_short.sum()), 'row')}, first at "
            f"{self.slot.locator.of(is_short.argmax())}. The classes past the end of a vector "
            "have a probability of 0."
        )
        self.notes.append(Note("uneven_vectors", message))
        return np.where(is_short, lengths, most).astype(np.int64)

    def _no_probabilities(self, columns: list[Floats]) -> InputError:
        scores = np.array(columns)
        low, high = np.nanmin(scores), np.nanmax(scores)
        outside = ((scores < 0) | (scores > 1)).any(axis=0)
        problem = (
            f"the scores run from {low:.7g} to {high:.7g}, so they are not probabilities "
            f"({counted(int(outside.sum()), 'row')} outside 0 to 1)."
        )
        remedies = []
        if low >= 0 and np.nanmedian(np.abs(np.nansum(scores, axis=0) - 100)) < 2:
            remedies = [Remedy("If they are percentages", [("--scale", "percent")])]
        elif outside.mean() > 0.5:
            when = "If they are the logits, or the logarithms of the probabilities"
            remedies = [Remedy(when, [("--scale", "softmax")])]
        return self.fault("not_probabilities", problem, outside.argmax(), remedies)


def _counts_up(scores: Scores) -> bool:
    return scores.scale is None and not (scores.values % 1 > 0).any()


def _logarithms(scores: Scores) -> Floats:
    """The logarithms of the probabilities, from scores on the log or the logit scale."""
    with np.errstate(invalid="ignore"):
        is_log = scores.scale == "log"
        return np.minimum(scores.values, 0) if is_log else -np.logaddexp(0, -scores.values)


def _fill_past_the_end(columns: Iterable[Floats], choices: Integers | None, value: float) -> None:
    if choices is not None:
        for index, own in enumerate(columns):
            own[choices <= index] = value


def _difference(logits: Floats, others: Floats) -> Floats:
    """Rounded, or 1.1 - 0.9 would outrank 0.3 - 0.1."""
    difference = logits - others
    return difference.round(12, out=difference)


def _gaps(size: int) -> Numbers:
    return Numbers(np.full(size, np.nan), {})
