"""Names the columns of a file that has no header, or says which names --columns should give."""

from collections.abc import Sequence

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.spelling import Setting
from calibcli.base.text import counted, quoted
from calibcli.inputs.advice.preview import Preview
from calibcli.inputs.columns.spellings import NUMERAL, USUAL_PAIRS, label_key, name_key
from calibcli.inputs.formats.csv.lines import is_data, is_numbering, records, spacing, split_record
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import ID, LABEL, SCORE, Column

_NO_HEADER = "found data but no header."
_MOST_REMEDIES, _MOST_SHOWN = 3, 12


def delimiter_of(lines: Sequence[str], given: str | None, width: int | None = None) -> str:
    """The first that gives `width` cells, or any two. A comma may be a decimal one, so it waits."""
    spaces = spacing(lines[0], lines[1:])
    marks = [spaces if given == " " else given] if given else [*"\t;|,", spaces]
    widths = {mark: len(split_record(lines, mark)[0]) for mark in marks}
    splitting = [mark for mark in marks if widths[mark] > 1]
    if width == 1 and splitting == [spaces]:
        # A printed vector or a padded number is one cell.
        splitting = []
    fitting = [mark for mark in splitting if widths[mark] == width]
    return [*fitting, *splitting, given or ","][0]


def repeats_the_names(rows: Sequence[list[str]], names: Sequence[str], place: Place) -> bool:
    """Whether the first row is a header after all. Refuses one that does not fit --columns."""
    first, *others = rows
    if len(first) != len(names):
        problem = (
            f"found {counted(len(first), 'field')}, but --columns has "
            f"{counted(len(names), 'name')}. Name every column, in order."
        )
        raise InputError("missing_column", problem, place)
    if is_numbering(first) and any(_is_always_a_fraction(at, others) for at in range(len(first))):
        problem = (
            f"found {quoted(','.join(first))}, which looks like the header that pandas gives to "
            "unnamed columns. Delete the line, or if it is data, write its scores with a decimal "
            "point."
        )
        raise InputError("missing_column", problem, place)
    return list(map(name_key, first)) == list(map(name_key, names))


def _is_always_a_fraction(position: int, rows: Sequence[list[str]]) -> bool:
    cells = tuple(row[position] for row in rows if position < len(row))
    return not any(cell.strip().isdecimal() for cell in cells) and Preview("", cells).has_fractions


def names_of_labels(lines: Sequence[str], options: ReadOptions, source: str) -> list[str] | None:
    """Names the columns of a file of outcomes, or gives None if its first line may be a header.

    A single column is the label. Of several, --label picks one by its place, as in column1, and
    of two the other is the id, which the join puts to the test.
    """
    columns = _columns(lines, options)
    first = [column.texts[0] for column in columns]
    if len(columns) == 1:
        key = label_key(first[0].strip('"'))
        is_label = any(key in pair for pair in USUAL_PAIRS) or NUMERAL.fullmatch(key)
        return [options.label] if is_label or _recurs(columns[0]) else None
    labels = [at for at, one in enumerate(columns) if len(one.values) <= 2 and _recurs(one)]
    if is_numbering(first) or not (labels or is_data(first)):
        return None
    names = _numbered(columns)
    has_ids = len(columns) == 2 and any(column.is_unique for column in columns)
    if (label := name_key(options.label)) in names:
        other = options.id or ID.name
        return [other if has_ids and name != label else name for name in names]
    order = "" if has_ids else ", and the files have the same order"
    pairing: list[Setting] = [] if has_ids else [("--by-position",)]
    remedies = [
        Remedy(
            f"If column {at + 1} is the outcome{order}",
            [(LABEL.flag, names[at]), *pairing],
            [(LABEL.flag, options.label)],
        )
        for at in labels[:_MOST_REMEDIES]
    ]
    problem = f"{_NO_HEADER} Its columns go by the names column1, column2 and so on."
    raise InputError("missing_column", problem, Place(source), None, remedies)


def _recurs(column: Preview) -> bool:
    """Whether its first cell is a value like those under it."""
    first, *others = map(label_key, column.texts)
    return bool(first) and first in others


def _columns(lines: Sequence[str], options: ReadOptions) -> list[Preview]:
    rows = list(records(lines, delimiter_of(lines, options.delimiter)))
    full = (row for row in rows if len(row) == len(rows[0]))
    return [Preview("", texts) for texts in zip(*full, strict=True)]


def _numbered(columns: Sequence[Preview]) -> list[str]:
    return [f"column{number}" for number in range(1, len(columns) + 1)]


def no_header(
    lines: Sequence[str], wanted: Sequence[Column], options: ReadOptions, source: str
) -> InputError:
    columns = _columns(lines, options)
    names = _numbered(columns)
    scores = [at for at, one in enumerate(columns) if one.has_fractions]
    labels = [at for at, one in enumerate(columns) if len(one.values) == 2 and at not in scores]
    ids = [at for at, one in enumerate(columns) if one.is_unique and at not in (*scores, *labels)]
    labels = [] if options.labels_file else labels
    guesses = [(options.score[0], scores), (options.label, labels), (options.id or ID.name, ids)]
    for name, found in guesses:
        if len(found) == 1:
            names[found[0]] = name
    when, add = "If these names fit", [("--columns", ",".join(names))]
    lacking = {column.role for column in wanted if column.required and column.name not in names}
    remedy = Remedy(when, add, is_complete=not lacking)
    if lacking == {ID}:
        remedy = Remedy(f"{when} and the files have one order", [*add, ("--by-position",)])
    elif SCORE in lacking or (LABEL in lacking and labels):
        remedy = remedy._replace(when="To name them, with label and score in their places")
    elif LABEL in lacking:
        when += " and FILE has the outcomes"
        remedy = remedy._replace(when=when, add=[*add, ("--labels-file", "FILE")])
    table = [f"column{at}  {one.summary}" for at, one in enumerate(columns[:_MOST_SHOWN], start=1)]
    return InputError("missing_column", _NO_HEADER, Place(source), None, [remedy], table)
