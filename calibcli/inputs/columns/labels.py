"""Reads labels or predicted classes, and decides which label is the event, or refuses to guess."""

import numpy as np

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.notes import Note
from calibcli.base.spelling import Setting, arg
from calibcli.base.text import listed, quoted
from calibcli.inputs.arrays import from_texts
from calibcli.inputs.columns.collectors import CaseColumn, CategoryCollector, Slot
from calibcli.inputs.columns.numbers import as_missing
from calibcli.inputs.columns.spellings import MISSING, NUMERAL, USUAL_PAIRS, WEKA_UNKNOWN, label_key
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import RowPlaces
from calibcli.stats.cases import COMPETING, EVENT, NON_EVENT, UNKNOWN

_YES = {"1", "true", "yes", "t", "y", "pos", "positive"}
_NO = {"0", "-1", "false", "no", "f", "n", "neg", "negative"}
# Of two words, at which one is taken for a misspelling of the other.
_ALIKE = 0.8
_OF_MANY_CLASSES = {
    "If there are scores for each class": ("--classes", "PATTERN"),
    "If the score is the confidence in a predicted class": ("--predicted", "COL"),
}


class OutcomeCollector(CategoryCollector):
    """Any number of classes. Takes all the spellings of one label as the same."""

    dtype: type = np.int32

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        options = slot.options
        self._positive = None if options.positive is None else label_key(options.positive)
        self._competing = set(map(label_key, options.competing_labels))
        self._missing = set(map(label_key, options.missing))
        self._spellings: dict[str, str] = {}

    def _key(self, text: str) -> str | None:
        key = label_key(text)
        self._spellings.setdefault(key, text if text.casefold() == key else key)
        if key in self._missing:
            self.slot.label_gaps.add(key)
            return None
        return None if key in MISSING and key not in (self._positive, *self._competing) else key

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        for code, text in enumerate(categories.values):
            if table[code] != UNKNOWN and WEKA_UNKNOWN.fullmatch(text):
                problem = f"found {quoted(text)}, which is how Weka writes an unknown label."
                place = places.of(categories.first_row(code))
                raise InputError("bad_label", problem, place, self.name, [as_missing(text)])

    def finish(self) -> CaseColumn:
        texts = from_texts(list(self.codes))
        return CaseColumn(self._rows.filled(), texts, spellings=self._spellings)


class LabelCollector(OutcomeCollector):
    dtype = np.int8

    @property
    def classes(self) -> set[str]:
        """The labels seen so far, less the competing ones."""
        return {key for key in self.codes if key not in self._competing}

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        super()._check(categories, table, places)
        if len(self.classes) <= 2:
            return
        codes = sorted(self.codes[key] for key in self.classes)
        sizes = np.bincount(categories.codes, minlength=len(table))
        keys = {code: key for key, code in self.codes.items()}
        suspects = [i for i, at in enumerate(table) if at in codes and keys[at] != self._positive]
        pair = next((set(two) for two in USUAL_PAIRS if set(two) < self.classes), None)
        outside = [i for i in suspects if pair and keys[table[i]] not in pair]
        if outside or set(codes) <= set(table):
            # The rarest value is the likeliest stray, and of those the latest.
            stray = min(reversed(outside or suspects), key=sizes.__getitem__)
        else:
            stray = table.index(codes[2])
        rule, value = "labels must take two values", categories.values[stray]
        if self.options.competing is not None:
            rule += f" besides {arg.competing} {listed(self.options.competing_labels)},"
        problem = (
            f"found {quoted(value)}, but {rule} and these are "
            f"{listed(sorted(self.codes), most=8)}. Correct the rows, or check {arg.label}."
        )
        place = places.of(categories.first_row(stray))
        remedies = self._remedies(value, is_outside_pair=bool(outside))
        raise InputError("bad_label", problem, place, self.name, remedies)

    def _remedies(self, stray: str, *, is_outside_pair: bool) -> list[Remedy]:
        options, is_third, remedies = self.options, len(self.classes) == 3, []
        if options.follow_up is not None and not is_outside_pair:
            # Nothing shows which label stands for censoring.
            named = [("--competing", "LABEL")]
            named += [("--positive", "LABEL")] if options.positive is None else []
            when = "If all labels but those of the event and of censoring are competing events"
            return [Remedy(when, named, is_complete=False)]
        pattern = self.slot.header.pattern_for(self.classes)
        if pattern is not None and options.follow_up is None and not options.labels:
            when = f"If {quoted(pattern)} has a score for each class"
            return [Remedy(when, [("--classes", pattern)], [("--score",), ("--positive",)])]
        if options.follow_up is not None and label_key(stray) != self._positive:
            remedies.append(Remedy("If it is a competing event", [("--competing", stray)]))
        if is_third and label_key(stray) != self._positive:
            remedies.append(as_missing(stray))
        if options.follow_up is None:
            for when, setting in _OF_MANY_CLASSES.items():
                remedies.append(Remedy(when, [setting], is_complete=False))
        return remedies

    def finish(self) -> CaseColumn:
        place = Place(self.slot.locator.source)
        event = event_among(self.classes, self.options, place, self.name)
        meanings = {event: EVENT} | dict.fromkeys(self._competing, COMPETING)
        table = [meanings.get(key, NON_EVENT) for key in self.codes]
        absent = [one for one in self.options.competing_labels if label_key(one) not in self.codes]
        if absent:
            message = (
                f"No label in column {quoted(self.name)} is {arg.competing} {listed(absent)}. "
                "Check its spelling."
            )
            self.notes.append(Note("competing_absent", message))
        if censored := [one for one in self._competing if one.startswith("censor")]:
            message = f"{arg.competing} names {listed(censored)}, but a censored row had no event."
            self.notes.append(Note("doubtful_label", f"{message} Leave that value out."))
        rows = self._rows.filled()
        if table != list(range(len(table))):
            # UNKNOWN indexes the last entry.
            rows = np.array([*table, UNKNOWN], np.int8)[rows]
        return CaseColumn(rows)


def event_among(classes: set[str], options: ReadOptions, place: Place, column: str) -> str:
    """Which of at most two labels is the event. It may be one that does not occur."""
    found = f"the labels are {listed(sorted(classes))}"
    if options.positive is None:
        for pair in USUAL_PAIRS:
            if classes <= set(pair):
                return pair[1]
        problem = f"{found}, and nothing says of which one the score is the chance."
        remedies = _events(classes, options)
        raise InputError("unknown_positive", problem, place, column, remedies)
    positive, given = label_key(options.positive), quoted(options.positive)
    if positive in classes or not classes:
        return positive
    problem = f"{found}, and none is {arg.positive} {given}."
    if len(classes) == 1:
        (only,) = classes
        if _is_other_class(only, positive):
            return positive
        problem = (
            f"the only label is {quoted(only)}, which may be {arg.positive} {given} in another "
            f"spelling. If it is not the event, write the labels as 0, and leave {arg.positive} "
            "out."
        )
    raise InputError("unknown_positive", problem, place, column, _events(classes, options))


def _events(classes: set[str], options: ReadOptions) -> list[Remedy]:
    drop: list[Setting] = [] if options.positive is None else [("--positive",)]
    return [
        Remedy(f"If {quoted(label)} is the event", [("--positive", label)], drop)
        for label in sorted(classes)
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
