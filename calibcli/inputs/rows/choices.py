"""Checks the labels of rows whose vectors differ in length."""

import numpy as np

from calibcli.base.errors import InputError
from calibcli.base.text import counted, quoted
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import Integers


def refuse_absent_choice(rows: Rows, model: str, truth: Integers, label: str) -> None:
    """A label past the end of its row's vector shows a cut vector, or labels that count from 1.

    `truth` indexes the classes of `model`.
    """
    if (choices := rows.choices.get(model)) is None:
        return
    # In a comparison the classes stand in the order of the first model's.
    elements = np.array([int(outcome) for outcome in rows.classes[model]])[truth]
    if (is_absent := elements >= choices).any():
        row = is_absent.argmax()
        problem = (
            f"found {elements[row]}, but on this row {quoted(model)} has "
            f"{counted(int(choices[row]), 'score')}, and the first is for class 0. Check that the "
            "vector is whole, and that the labels count from 0."
        )
        raise InputError("bad_label", problem, rows.place_of(row), label)
