"""Reads whether each answer was right."""

import numpy as np

from calibcli.base.errors import InputError, Remedy
from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.columns.collectors import CaseColumn
from calibcli.inputs.columns.labels import OutcomeCollector
from calibcli.inputs.columns.numbers import as_missing
from calibcli.inputs.columns.spellings import NUMERAL, USUAL_PAIRS
from calibcli.inputs.columns.texts import Categories
from calibcli.inputs.raw_table import RowPlaces
from calibcli.stats.cases import UNKNOWN

# Each is a word for wrong, then one for right. A -1 often stands for "not graded".
_PAIRS = (
    *(pair for pair in USUAL_PAIRS if "-1" not in pair),
    *(("wrong", "right"), ("incorrect", "correct"), ("i", "c"), ("fail", "pass")),
)
_GRADES = {word: grade for pair in _PAIRS for grade, word in enumerate(pair)}


class GradeCollector(OutcomeCollector):
    """Finishes as 1 for right, 0 for wrong and UNKNOWN for a gap."""

    def _check(self, categories: Categories, table: list[int], places: RowPlaces) -> None:
        keys = {code: key for key, code in self.codes.items()}
        for at, text in enumerate(categories.values):
            if table[at] != UNKNOWN and keys[table[at]] not in _GRADES:
                problem = (
                    f"found {quoted(text)}, but {arg.correct} takes 1 or 0, true or false, yes or "
                    "no, right or wrong, correct or incorrect, C or I, or pass or fail."
                )
                remedies: list[Remedy] = [as_missing(text)]
                if NUMERAL.fullmatch(text) and 0 < float(text.replace(",", ".")) < 1:
                    problem, remedies = f"{problem} Decide first whether partial credit counts.", []
                place = places.of(categories.first_row(at))
                raise InputError("bad_label", problem, place, self.name, remedies)

    def finish(self) -> CaseColumn:
        # UNKNOWN indexes the last entry.
        table = np.array([*map(_GRADES.__getitem__, self.codes), UNKNOWN], np.int8)
        return CaseColumn(table[self._rows.filled()])
