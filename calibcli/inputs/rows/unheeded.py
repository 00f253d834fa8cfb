"""Notes the unused columns which say that the rows are not what they are taken for."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from calibcli.base.doubts import MUCH, is_much
from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import counted, quoted
from calibcli.inputs.columns.usual_names import HELD_OUT, TRAINING, words_of
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import BY, COUNT, WEIGHT
from calibcli.inputs.rows.record import Rows
from calibcli.stats.cases import EVENT

# Between the weights of two labels, and between their totals.
_UNEVEN = 2


def on_unused_columns(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    unused = {} if options.weight or options.count else rows.could_be
    events = 0 if rows.labels is None else int(np.count_nonzero(rows.labels == EVENT))
    for name in unused.get(WEIGHT, ()):
        if _undoes_downsampling(rows.unused_values.get(name, Counter()), events):
            message = f"Column {quoted(name)} has one weight for each label, as after downsampling."
            yield Note("weights_unused", f"{message} If so, add {arg.weight(name)}.")
    for name in unused.get(COUNT, ())[:1]:
        message = f"Column {quoted(name)} seems to count the rows that each line stands for."
        yield Note("counts_unused", f"{message} If so, add {arg.count(name)}.")
    # A log's reference may well be made of training rows.
    if options.time is None:
        yield from _on_training_rows(rows, options)


def _undoes_downsampling(weights: Counter[str], events: int) -> bool:
    """Whether as many rows as there are events have one weight, and the others a far larger one.

    Weights that balance the classes for training leave their totals equal.
    """
    with suppress(ValueError):
        (light, few), (heavy, many) = sorted((float(text), n) for text, n in weights.items())
        is_uneven = 0 < _UNEVEN * light <= heavy and heavy * many > _UNEVEN * light * few
        return is_uneven and abs(few - events) <= MUCH * events
    return False


def _on_training_rows(rows: Rows, options: ReadOptions) -> Iterator[Note]:
    chosen = {options.model, *(one.column for one in options.filters if one.op == "=")}
    marks = {
        f"Column {quoted(name)} marks": rows.unused_values.get(name, Counter())
        for name in rows.could_be.get(BY, ())
        if name not in chosen
    }
    for subject, values in (marks | {"The names of the files mark": rows.rows_by_file}).items():
        trained = sum(n for text, n in values.items() if TRAINING.search(words_of(text)))
        others = (words for words in map(words_of, values) if not TRAINING.search(words))
        if is_much(trained, of=rows.size) and any(map(HELD_OUT.search, others)):
            message = (
                f"{subject} {counted(trained, 'row')} as training data, on which a model looks "
                "better than it is. Leave them out."
            )
            yield Note("training_rows", message)
            return
