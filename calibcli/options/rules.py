"""The rules of a gate, as people write them."""

import math
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct

from calibcli.base.doubts import DOUBTS, REMARKS
from calibcli.base.errors import UsageError
from calibcli.base.spelling import arg
from calibcli.options.option import Option, choice, whole

Unsure = Literal["estimate", "pass", "fail"]

UNSURE = choice(
    "unsure",
    "When the interval contains the limit: go by the estimate, pass, or fail.",
    get_args(Unsure),
    default="estimate",
)
MIN_PER_CLASS = Option(
    "min_per_class",
    "Skip the checks of groups with fewer rows of either class.",
    whole(0, 10**18),
    "N",
    default=0,
)


def _note_code(given: Any) -> str:
    """A remark may be accepted too, to no effect, so that a job outlives a change of its class."""
    if (code := str(given).strip().lower()) not in {*DOUBTS, *REMARKS}:
        raise ValueError(f"the code of a doubt ({', '.join(sorted(DOUBTS))})")
    return code


ACCEPT = Option(
    "accept",
    "You know of this doubt, such as scores_missing, so it fails no check. Repeats.",
    _note_code,
    "CODE",
    is_list=True,
)
GATE_OPTIONS = (UNSURE, MIN_PER_CLASS, ACCEPT)

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RULE = re.compile(r"\s*(\w+)\s*([<>]=?)\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*")


class Rule(NamedTuple):
    text: str
    metric: str
    op: str
    limit: float
    overall_only: bool = False

    @classmethod
    def parse(cls, text: str, *, overall_only: bool = False) -> "Rule":
        """
        >>> Rule.parse("AUC>=.8")[:4]
        ('auc >= .8', 'auc', '>=', 0.8)
        """
        match = _RULE.fullmatch(text)
        if match is None or not math.isfinite(float(match[3])):
            raise UsageError(
                f'The rule "{text}" is malformed. Write NAME OP NUMBER in quotes, with OP one of '
                f"<, <=, >, >=, as in {arg.require('auc >= 0.8')}."
            )
        metric, op, limit = match[1].lower(), match[2], match[3]
        return cls(f"{metric} {op} {limit}", metric, op, float(limit), overall_only)

    def holds(self, value: float) -> bool:
        return bool(_OPERATORS[self.op](value, self.limit))


class Gate(Struct, frozen=True, kw_only=True):
    """How to judge."""

    rules: tuple[Rule, ...] = ()
    unsure: Unsure = "estimate"
    min_per_class: int = 0
    # The codes of the doubts that the user knows of.
    accepted: tuple[str, ...] = ()

    @classmethod
    def read(cls, rules: Iterable[Rule], given: Mapping[str, Any]) -> "Gate":
        unsure, least, accepted = (option.read(given.get(option.name)) for option in GATE_OPTIONS)
        rules = tuple(dict.fromkeys(rules))
        return cls(rules=rules, unsure=unsure, min_per_class=least, accepted=accepted)
