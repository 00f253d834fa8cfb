"""Decides which label is the event, or refuses to guess."""

from collections.abc import Sequence

import numpy as np

from calibcli.cases import COMPETING, EVENT, NON_EVENT
from calibcli.errors import InputError, Place, Remedy, Setting
from calibcli.inputs.columns.case_column import UNKNOWN, CaseColumn
from calibcli.inputs.columns.collectors import CategoryCollector
from calibcli.inputs.columns.missing_codes import as_missing
from calibcli.inputs.columns.spellings import (
    MISSING,
    NUMERAL,
    USUAL_PAIRS,
    by_chance_of_being_the_event,
    label_key,
)
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.columns.usual_names import is_telling, words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.places import Locator, RowPlaces
from calibcli.inputs.roles import SCORE, Column
from calibcli.notes import listed, quoted

_YES = {"1", "true", "yes", "t", "y", "pos", "positive"}
_NO = {"0", "-1", "false", "no", "f", "n", "neg", "negative"}
# Of two words, at which one is taken for a misspelling of the other.
_ALIKE = 0.8


class OutcomeCollector(CategoryCollector):
    """Takes all the spellings of one label as the same."""

    def __init__(self, column: Column, options: ReadOptions, dtype: type) -> None:
        super().__init__(column, options, dtype)
        self._positive = None if options.positive is None else label_key(options.positive)
        self._competing = None if options.competing is None else label_key(options.competing)
        self._missing = set(map(label_key, options.missing))
        # The values of --missing that were met.
        self.gaps: set[str] = set()

    def _key(self, text: str) -> str | None:
        key = label_key(text)
        if key in self._missing:
            self.gaps.add(key)
            return None
        return None if key in MISSING and key not in (self._positive, self._competing) else key


class LabelCollector(OutcomeCollector):
    def __init__(self, column: Column, options: ReadOptions, header: Sequence[str]) -> None:
        super().__init__(column, options, np.int8)
        self._header = header

    @property
    def classes(self) -> set[str]:
        """The labels seen so far, less the competing one."""
        return {key for key in self.codes if key != self._competing}

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        if len(self.classes) <= 2:
            return
        codes = sorted(self.codes[key] for key in self.classes)
        sizes = np.bincount(categories.codes, minlength=len(table))
        suspects = [i for i, code in enumerate(table) if code in codes]
        keys = {code: key for key, code in self.codes.items()}
        pair = next((set(two) for two in USUAL_PAIRS if set(two) < self.classes), None)
        if outside := [i for i in suspects if pair and keys[table[i]] not in pair]:
            stray = min(reversed(outside), key=sizes.__getitem__)
        elif set(codes) <= set(table):
            # The rarest value is the likeliest stray, and of those the latest.
            stray = min(reversed(suspects), key=sizes.__getitem__)
        else:
            stray = table.index(codes[2])
        rule, value = "labels must take two values", categories.values[stray]
        if self.options.competing is not None:
            rule += f" besides --competing {quoted(self.options.competing)},"
        problem = (
            f"found {quoted(value)}, but {rule} and these are "
            f"{listed(sorted(self.codes), most=8)}. Correct the rows, or check --label."
        )
        place = places.of(categories.first_row(stray))
        raise InputError("bad_label", problem, place, self.name, self._remedies(value))

    def _remedies(self, stray: str) -> list[Remedy]:
        from calibcli.inputs.advice.many_labels import class_remedies

        options, is_third = self.options, len(self.classes) == 3
        remedies = list(class_remedies(self.classes, self._header, options))
        has_classes = bool(remedies)
        if is_third and options.follow_up is not None and options.competing is None:
            remedies.append(Remedy("If it is a competing event", [("--competing", stray)]))
        if is_third and label_key(stray) != self._positive:
            remedies.append(as_missing(stray))
        if not has_classes and options.follow_up is None:
            when = "If there is a column of scores for each class"
            remedies.append(Remedy(when, [("--classes", "PATTERN")], is_complete=False))
        return remedies

    def finish(self, locator: Locator) -> CaseColumn:
        place = Place(locator.source)
        event = event_among(self.classes, self.options, place, self.name, self._header)
        meanings = {event: EVENT, self._competing: COMPETING}
        table = [meanings.get(key, NON_EVENT) for key in self.codes]
        rows = self._rows()
        if table != list(range(len(table))):
            # UNKNOWN indexes the last entry.
            rows = np.array([*table, UNKNOWN], np.int8)[rows]
        return CaseColumn(rows)


def event_among(
    classes: set[str], options: ReadOptions, place: Place, column: str, header: Sequence[str] = ()
) -> str:
    """Which of at most two labels is the event. It may be one that does not occur."""
    found = f"the labels are {listed(sorted(classes))}"
    if options.positive is None:
        for pair in USUAL_PAIRS:
            if classes <= set(pair):
                return pair[1]
        problem = f"{found}, and nothing says of which one the score is the chance."
        remedies = _events(classes, options, header)
        raise InputError("unknown_positive", problem, place, column, remedies)
    positive, given = label_key(options.positive), quoted(options.positive)
    if positive in classes or not classes:
        return positive
    problem = f"{found}, and none is --positive {given}."
    if len(classes) == 1:
        (only,) = classes
        if _is_other_class(only, positive):
            return positive
        problem = (
            f"the only label is {quoted(only)}, which may be --positive {given} in another "
            "spelling. If it is not the event, write the labels as 0, and leave --positive out."
        )
    raise InputError("unknown_positive", problem, place, column, _events(classes, options, header))


def _events(classes: set[str], options: ReadOptions, header: Sequence[str]) -> list[Remedy]:
    """A label that the name of the score ends in comes first."""
    names = filter(is_telling, header) if options.score == (SCORE.name,) else options.score
    endings = [f"_{words_of(name)}" for name in names]

    def is_named(label: str) -> bool:
        return any(ending.endswith(f"_{words_of(label)}") for ending in endings)

    drop: list[Setting] = [] if options.positive is None else [("--positive",)]
    return [
        Remedy(f"If {quoted(label)} is the event", [("--positive", label)], drop)
        for label in sorted(by_chance_of_being_the_event(classes), key=is_named, reverse=True)
    ]


def _is_other_class(label: str, positive: str) -> bool:
    """Whether the only label in a file is plainly not the event that `positive` names."""
    from difflib import SequenceMatcher

    are_numbers = [NUMERAL.fullmatch(key) is not None for key in (label, positive)]
    if all(are_numbers):
        return True
    if label in _NO:
        return positive not in _NO
    if label in _YES:
        return positive in _NO
    if any(are_numbers) or positive in _YES | _NO:
        return False
    # "unhealthy" negates "healthy", where "churned" only respells "churn".
    if label.endswith(positive) or positive.endswith(label):
        return True
    is_short_form = label.startswith(positive) or positive.startswith(label)
    return not is_short_form and SequenceMatcher(None, label, positive).ratio() < _ALIKE
