"""Matches the columns asked for to the names in a file, and helps when one is not there."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from calibcli.base.errors import InputError, Place
from calibcli.base.limits import MAX_COLUMNS, MAX_TITLE_LINES
from calibcli.base.spelling import Mention, arg
from calibcli.inputs.columns.spellings import label_key, name_key
from calibcli.inputs.columns.usual_names import (
    OUTCOME,
    is_telling,
    names_a_class,
    names_predicted_class,
    words_of,
)
from calibcli.inputs.group_forms import Form, combined_parts, split_form
from calibcli.inputs.roles import BY, CLASSES, ID, LABEL, PREDICTED, SCORE, Column, Role

_VECTOR_ELEMENT = re.compile(r"(.+?)\s*\[\s*([0-9]{1,3})\s*\]\s*")


class Member(NamedTuple):
    """One of the columns that together hold a score for each class."""

    outcome: str
    name: str
    position: int


class Found(NamedTuple):
    position: int
    # Which field of an object, if the name went on with a dot.
    path: str | None = None
    # Which element of a vector, if the name ended in [k].
    element: int | None = None
    # How to make groups of the cells, if the name ended in :day or the like.
    form: Form | None = None
    members: tuple[Member, ...] = ()
    # The class that is meant, if all are read only to take their softmax.
    chosen: str | None = None

    @property
    def positions(self) -> list[int]:
        return [member.position for member in self.members] or [self.position]

    @property
    def is_whole_cell(self) -> bool:
        return self.path is None and self.element is None


class Names:
    """A header row, as the user's names are looked up in it.

    Data in memory come under the very names that were asked for. `placed` says what those mean
    where the name alone would not: the values under "ts:day" are still to be grouped by day.
    """

    def __init__(
        self,
        names: Sequence[str],
        stand_ins: Mapping[str, str] = {},
        placed: Mapping[str, Found] = {},
    ) -> None:
        self.stand_ins, self._placed = stand_ins, placed
        self.names = list(names)
        # The unused columns whose name and first rows fit a role, once they have been looked at.
        self.could_be: Mapping[Role, Sequence[str]] = {}
        self._keys = [name_key(name) for name in names]
        self._positions = {key: at for at, key in reversed(list(enumerate(self._keys)))}

    def name_of(self, column: Column) -> str:
        # mice's name for it. It only serves to notice repeats.
        if column == Column(ID, ID.name, required=False) and ID.name not in self._keys:
            return ".id"
        may_differ = column.name == column.role.name
        return self.stand_ins.get(column.name, column.name) if may_differ else column.name

    def find(self, column: Column) -> Found | None:
        key = name_key(self.name_of(column))
        if key in self._positions:
            return self._placed.get(column.name) or Found(self._positions[key])
        if column.role == CLASSES and "*" in key:
            return self.matching(key) or (self._field(key[:-2]) if key.endswith(".*") else None)
        vector = _VECTOR_ELEMENT.fullmatch(key) if column.role in (SCORE, LABEL) else None
        if vector and (found := self._field(vector[1])):
            return found._replace(element=int(vector[2]))
        name, form = split_form(column.name) if column.role == BY else (key, None)
        found = self._field(name_key(self.stand_ins.get(name, name)))
        return found and found._replace(form=form)

    def _field(self, key: str) -> Found | None:
        """A column, or a field within the longest name that `key` starts with."""
        if key in self._positions:
            return Found(self._positions[key])
        for dot in reversed([i for i, character in enumerate(key) if character == "."]):
            if dot and key[:dot] in self._positions and re.fullmatch(r"[^+:]+", key[dot + 1 :]):
                return Found(self._positions[key[:dot]], key[dot + 1 :])
        return None

    def matching(self, pattern: str, taken: Collection[int] = ()) -> Found | None:
        """The columns that `p_*` names, less one such as tidymodels' `.pred_class`."""
        before, _, after = map(re.escape, pattern.partition("*"))
        members = []
        for position, name in enumerate(self.names):
            spelt = unicodedata.normalize("NFKC", name).strip().removeprefix("#").strip()
            match = re.fullmatch(f"{before}(.+){after}", spelt, re.IGNORECASE)
            is_first = self._positions[self._keys[position]] == position
            if match and is_first and position not in taken and not names_predicted_class(name):
                members.append(Member(match[1].strip(), name.strip(), position))
        return Found(members[0].position, members=(*members,)) if members else None

    def pattern_for(self, labels: Set[str]) -> str | None:
        """One such as p_* that gives a column for every label."""
        ending = re.compile(f"{re.escape(max(sorted(labels), key=len))}$", re.IGNORECASE)
        for name in (name.strip() for name in self.names if ending.search(name.strip())):
            found = self.matching(name_key(pattern := ending.sub("*", name)))
            if found and labels <= {label_key(member.outcome) for member in found.members}:
                return pattern
        return None

    def set_around(self, found: Found) -> Found | None:
        """The vector, object or like-named columns of which `found` is one."""
        if found.element is not None:
            return found._replace(element=None, chosen=str(found.element))
        if found.path is not None:
            parent, _, field = found.path.rpartition(".")
            return found._replace(path=parent or None, chosen=field)
        stem = re.fullmatch(r"(.*\D)(\d+)|(.*[_. ])(.+)", self._keys[found.position])
        siblings = self.matching(f"{stem[1] or stem[3]}*") if stem else None
        if stem is None or siblings is None:
            return None
        members = [one for one in siblings.members if not stem[2] or one.outcome.isdecimal()]
        chosen = stem[2] or stem[4]
        return found._replace(members=(*members,), chosen=chosen) if len(members) > 1 else None

    def may_be_one_logit(self, found: Found) -> bool:
        """Whether the name suggests that there is such a score for each class."""
        around = self.set_around(found)
        if around is None or found.element is not None:
            return around is not None
        words = f"{self._keys[found.position]}.{around.path or ''}"
        is_class = not around.members or names_a_class(around.chosen or "")
        return is_class and re.search("logit|raw|output", words) is not None

    def parts(self, *columns: Column) -> list[Column]:
        """The columns, each combination of groups giving way to its parts."""
        parts = []
        for column in columns:
            names = combined_parts(column.name, self._has_group) if column.role == BY else None
            parts += [column._replace(name=name) for name in names or [column.name]]
        return list(dict.fromkeys(parts))

    def _has_group(self, text: str) -> bool:
        return self.find(Column(BY, text)) is not None

    def present(self, *columns: Column) -> dict[Column, Found]:
        return {part: place for part in self.parts(*columns) if (place := self.find(part))}

    def lacking(self, columns: Iterable[Column]) -> list[Column]:
        return [part for part in self.parts(*columns) if part.required and not self.find(part)]

    def locate(self, columns: Sequence[Column], source: str) -> dict[Column, Found]:
        """Finds the columns, none of which may be lacking."""
        found = self.present(*columns)
        taken = {place.position for place in found.values() if not place.members}
        for column, place in list(found.items()):
            if place.members:
                found[column] = place = self.matching(name_key(column.name), taken) or place
            if column.role == ID and not column.required and self.twins([place]):
                del found[column]
        labels = {place for column, place in found.items() if column.role == LABEL}
        for column, place in found.items():
            if column.role in (SCORE, PREDICTED) and place in labels:
                flag = Mention(column.role.name)
                problem = f"is named by both {flag} and {arg.label}. Check them."
                raise InputError("same_column", problem, Place(source), column.name)
        return found

    def twins(self, places: Iterable[Found]) -> dict[int, int]:
        """The further columns that have the name of one of these, each with that one."""
        if len(self._positions) == len(self._keys):
            return {}
        first = {self._keys[at]: at for place in places for at in place.positions}
        return {at: first[key] for at, key in enumerate(self._keys) if first.get(key, at) != at}

    def likeness(self, columns: Iterable[Column]) -> int:
        """How many of the names are wanted, or sound like an outcome or a score."""
        found = {place.position for column in columns if (place := self.find(column))}
        return len(found.union(i for i, name in enumerate(self.names[:1000]) if is_telling(name)))

    def with_likely(self, columns: Sequence[Column]) -> list[Column]:
        """Adds every column that might stand in for a lacking score or label."""
        roles = {column.role for column in self.lacking(columns)} & {LABEL, SCORE}
        named = [name for name in self.names if is_telling(name)] if roles else []
        likely = (Column(LABEL if OUTCOME.search(words_of(n)) else SCORE, n) for n in named)
        return [*columns, *(column for column in likely if column.role in roles)]


def too_many_titles(place: Place) -> InputError:
    problem = f"the header is below the limit of {MAX_TITLE_LINES} lines of titles. Delete them."
    return InputError("limit_exceeded", problem, place)


def too_many_columns(place: Place) -> InputError:
    problem = f"has more columns than the limit of {MAX_COLUMNS:,}. Keep only those needed."
    return InputError("limit_exceeded", problem, place)
