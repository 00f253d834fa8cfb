"""An option is declared once. Its flag, config key and Python keyword all follow from that."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from msgspec import Struct

from calibcli.base.errors import UsageError, demand
from calibcli.base.limits import MAX_REPEATS
from calibcli.base.spelling import Mention

# Takes typed text or a Python value. A ValueError says what the option must be.
Parser = Callable[[Any], Any]


class Option(Struct, frozen=True):
    """A setting that users can give. With no `metavar` it is a switch."""

    name: str
    help: str
    parse: Parser = bool
    metavar: str | None = None
    default: Any = None
    # If it may be repeated: the table with a row for each value. The flat names follow the last.
    table: str | None = None
    # For shell completion.
    choices: Sequence[str] = ()
    # Whether it may be repeated without such a table.
    is_list: bool = False
    # Whether -h shows it, and not only --help.
    is_everyday: bool = False

    @property
    def repeats(self) -> bool:
        return self.table is not None or self.is_list

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def read(self, given: Any) -> Any:
        """The checked value, or the default if none was given. If it repeats, a tuple of them."""
        if not self.repeats:
            return self.default if given is None else self._parsed(given)
        several = hasattr(given, "__iter__") and getattr(given, "ndim", 1) > 0
        values = given if several and not isinstance(given, str) else [given]
        parsed = tuple(self._parsed(value) for value in values if value is not None)
        demand(
            len(parsed) <= MAX_REPEATS,
            f"{Mention(self.name)} may be given at most {MAX_REPEATS} times",
        )
        return parsed

    def _parsed(self, given: Any) -> Any:
        try:
            return self.parse(given)
        except ValueError as rule:
            raise UsageError(f'{Mention(self.name)} must be {rule}, not "{given}".') from None


def switch(name: str, help: str) -> Option:
    return Option(name, help, true_or_false, default=False)


def true_or_false(given: Any) -> bool:
    """Text is refused, since "false" would count as true."""
    if isinstance(given, str):
        raise ValueError("True or False")
    return bool(given)


def choice(name: str, help: str, choices: Sequence[str], **more: Any) -> Option:
    def parse(given: Any) -> str:
        if str(given).lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(given).lower()

    return Option(name, help, parse, f"[{'|'.join(choices)}]", choices=choices, **more)


def to_float(given: Any) -> float:
    """NaN if it is no number. By way of text, so that a single-precision 0.3 stays 0.3."""
    try:
        return float(str(given))
    except ValueError:
        return math.nan


def number(rule: str, holds: Callable[[float], bool]) -> Parser:
    """A parser of numbers. `holds` says what is allowed, so that NaN fails it."""

    def parse(given: Any) -> float:
        if not holds(value := to_float(given)):
            raise ValueError(rule)
        return value

    return parse


def whole(least: int, most: int) -> Parser:
    def parse(given: Any) -> int:
        digits = isinstance(given, str) and given.strip().removeprefix("+").isdecimal()
        if not ((digits or isinstance(given, Integral)) and least <= int(given) <= most):
            raise ValueError(f"a whole number from {least} to {most:,}")
        return int(given)

    return parse
