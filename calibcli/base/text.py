"""The phrasing that all messages share."""

import re
from collections.abc import Iterable, Sequence

# Controls, line separators, direction overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    r"""Spell out what a terminal or parser would act on.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(text: str) -> str:
    """Quote text from the input, cut short so that a message stays one line."""
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(texts: Sequence[str], *, most: int = 5, total: int | None = None) -> str:
    """
    >>> listed(["a", "b", "c"], most=2)
    '"a", "b" and 1 more'
    """
    shown = texts[:most]
    hidden = (len(texts) if total is None else total) - len(shown)
    return ", ".join(map(quoted, shown)) + (f" and {hidden:,} more" if hidden else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """
    >>> suggestion("breir", ["auc", "brier"])
    ' Did you mean "brier"?'
    """
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.55)
    return f' Did you mean "{close[0]}"?' if close else ""
