"""The flags that say how to read. A flag's name is that of its field in `ReadOptions`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from calibcli.base.errors import UsageError
from calibcli.cli.options import FILE, Flag, choice, flag_of
from calibcli.inputs import roles
from calibcli.inputs.options import BASELINE_SURVIVAL, ReadOptions
from calibcli.inputs.sources import STDIN, Source, find_sources
from calibcli.options.settings import Scale

_input, _files = partial(Flag, "Input"), partial(Flag, "Files and formats")
_design = partial(Flag, roles.STUDY_DESIGN)
# Apart from the rest, since recalibrate has no groups.
_MEASURED_ONLY = (roles.CLASSES, roles.PREDICTED, roles.CORRECT, roles.BY)


def _column(role: roles.Role) -> Flag:
    return Flag(role.section, role.flag, role.help, multiple=role.repeats, metavar="COL")


def _delimiter(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else text


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def read_options_of(given: Mapping[str, Any], *, is_gated: bool = False) -> ReadOptions:
    labels = tuple(given["label"])
    # A name that was typed is meant, even if it is the default.
    insists = any(role.name in given[role.name] for role in (roles.LABEL, roles.SCORE))
    own = {
        "label": labels[-1] if labels else None,
        "labels": labels if len(set(labels)) > 1 else (),
        "label_is_named": bool(labels),
        "guess_columns": not (is_gated or insists),
    }
    repeats = ReadOptions.from_repeats(given["competing"], given["baseline_survival"])
    flags, fields = {**given, **own, **repeats}, ReadOptions.__struct_fields__
    # Unset flags keep the defaults of the record.
    return ReadOptions(**{one: flags[one] for one in fields if flags.get(one) not in (None, ())})


TIME = _input(
    "--time", "Column of dates, and the period to go by, as in ts:day.", metavar="COL:UNIT"
)
OF_CLASSES = [_column(roles.CLASSES), _column(roles.PREDICTED)]
TO_MEASURE = [*OF_CLASSES, _column(roles.CORRECT), _column(roles.BY)]
# fmt: off
INPUT = [
    *(_column(role) for role in roles.ROLES if role not in _MEASURED_ONLY),
    _input("--where", "Keep only the rows that meet this, such as 'site=a,b', 'age < 60' or "
           "'ts >= 2024-03-01'. Repeats.", multiple=True, metavar="CONDITION"),
    _input("--model", "Long format: each value of this column is a model.", metavar="COL"),
    _files("--date-format", "Of dates that do not start with the year: as strptime, such as "
           "'%d/%m/%Y', or s, ms, us or ns for time since 1970.", metavar="FORMAT"),
    _files("--timezone", "Group instants by the clock of this zone, such as Europe/Paris.",
           metavar="ZONE"),
    _files("--labels-file", "Take the outcomes from this file, by id.", type=FILE, metavar="FILE"),
    _input("--positive", "The label of the event, unless it is 1, true or yes.", metavar="VALUE"),
    _input("--scale", "What the scores are; never guessed. Give it once, or once for each "
           "model.", type=choice(Scale), multiple=True),
    _files("--pool", "The files are parts of one model; in compare, each folder is.", is_flag=True),
    _input("--drop-missing", "Leave out incomplete rows, and say how many.", is_flag=True),
    _files("--common-ids", "Leave out ids that some file lacks, and say how many.", is_flag=True),
    _files("--missing", "One more spelling of no value, such as -9. Repeats.",
           multiple=True, metavar="VALUE"),
    _files("--by-position", "Pair files by the order of their rows, not by id.", is_flag=True),
    _files("--columns", "Names for a file that has no header.", type=_names, metavar="A,B,..."),
    _files("--delimiter", "Separator, if not comma, semicolon, tab, bar or spaces.",
           type=_delimiter, metavar="CHAR"),
    _files("--encoding", "Text encoding, if not UTF-8.", metavar="NAME"),
    _design("--competing", "A further label, which ends follow-up as a known non-event. Repeats.",
            multiple=True, metavar="VALUE"),
    _design("--censoring-by", "Estimate censoring within each group of this column, in any form "
            "of --by, such as score:q5.", metavar="COL"),
    flag_of(BASELINE_SURVIVAL, roles.STUDY_DESIGN),
]
# fmt: on


def input_files(
    sources: Sequence[Source], options: ReadOptions, given: Mapping[str, Any]
) -> list[str]:
    """Everything that the run reads."""
    outcomes = find_sources([options.labels_file], pool=True) if options.labels_file else []
    files = [file for source in [*sources, *outcomes] for file in source.files]
    if files.count(STDIN) > 1:
        raise UsageError('"-" is given twice, but stdin can be read only once.')
    return files + ([given["config"]] if given["config"] else [])
