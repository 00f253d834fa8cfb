"""Makes Python's errors and notes name keywords where the command line names flags."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import get_args

from calibcli.base.errors import InputError, UsageError
from calibcli.base.notes import Note
from calibcli.inputs.roles import ROLES
from calibcli.options.settings import Method, Scale

_ARGUMENTS = {"label": "labels", "score": "scores"}
# What a message shows after these flags, such as a column's name, is not what the keywords take.
_TAKE_DATA = {"horizon", "model", "time", "censoring_by", *(role.name for role in ROLES)}
_SWITCHES = {"drop_missing", "unpaired", "meta"}

_FLAG = r"--[a-z][a-z-]*[a-z]"
# One word of the shell, less the punctuation after it.
_VALUE = r"""(?:'[^']*'|"'")+|(?!--)\S*[^\s.,;:]"""
_CHOICE = "|".join((*get_args(Scale), *get_args(Method)))
_MENTION = re.compile(
    r'(?P<data>"[^"]*")'
    rf"|(?P<settings>(?:(?<=add )|(?<=use )|(?<=as in ))(?: ?{_FLAG}(?: (?:{_VALUE}))?)+"
    rf"|--(?:scale|method) (?:{_CHOICE})\b)"
    rf"|(?<![\w-]){_FLAG}"
)


@contextmanager
def naming_keywords() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.reword(with_keywords(" ".join([error.problem, *map(str, error.remedies)])))
        raise
    except UsageError as error:
        error.args = (with_keywords(str(error)),)
        raise


def notes_with_keywords(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(Note(note.code, with_keywords(note.message)) for note in notes)


def with_keywords(message: str) -> str:
    """
    >>> print(with_keywords("Check --follow-up, or add --missing 'not sure' --drop-missing."))
    Check `follow_up`, or add missing='not sure', drop_missing=True.
    """

    def reworded(match: re.Match[str]) -> str:
        if match["settings"]:
            return ", ".join(map(_assignment, re.split(f" (?={_FLAG})", match["settings"])))
        return match["data"] or f"`{_keyword(match[0])}`"

    return _MENTION.sub(reworded, message)


def _keyword(flag: str) -> str:
    name = flag.removeprefix("--").replace("-", "_")
    return _ARGUMENTS.get(name, name)


def _assignment(setting: str) -> str:
    flag, _, value = setting.partition(" ")
    keyword = _keyword(flag)
    if keyword in _SWITCHES:
        # What follows a switch is the rest of the sentence.
        return f"{keyword}=True {value}".strip()
    if keyword == "classes":
        return "classes=model.classes_"
    if not value or keyword in _TAKE_DATA:
        return f"{keyword}=..."
    text = shlex.split(value)[0] if value.startswith("'") else value
    return f"{keyword}={text!r}"
