"""The ways in which text spells a name, a number, a label or "no value"."""

import re
import unicodedata
from decimal import Decimal

# What R, pandas, SAS, Stata, Weka, Excel and databases write for "no value", in lower case.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?", "\\n")
MISSING_PATTERN = "(?i)^(" + "|".join(map(re.escape, (*MISSING, "none"))) + ")$"
# Weka numbers every label, even the one that it does not know.
WEKA_UNKNOWN = re.compile(r"\d+:\?")
NUMERAL = re.compile(r"[+-]?([0-9]{1,20}([.,][0-9]{0,40})?|[.,][0-9]{1,20})(e[+-]?[0-9]{1,2})?")

_SCORE = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?\s?%?|\[\s*[+-]?\.?\d[-+\d.,;e\s]*\]")
YES, NO = ("1", "true", "yes"), ("0", "false", "no")
# Each is a non-event and its event, which need no --positive.
USUAL_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))
USUAL_EVENTS = {event for _, event in USUAL_PAIRS}


def printed(value: str) -> str:
    """A pattern for `value` as Python prints it: bare, or as in tensor(VALUE, device='cuda:0')."""
    call = r"(?:tensor|array|Array|tf\.Tensor|(?:np|numpy)\.(?:float|u?int|bool)\w*)\("
    # A list may hold one such call, but then without keywords, which could hide a second.
    return rf"^(?:\[?{call})?\s*{value}\s*(?:(?:,\s*\w+=.*)?\)|\)\])?$"


# One number in a call or in brackets. With a comma, it would be two.
WRAPPED_NUMBER = printed(r"(?:\[\s*)*([^\s,;()\[\]]+)(?:\s*\])*")


def unwrapped(text: str) -> str:
    """
    >>> [unwrapped(text) for text in ("tensor([0.9], device='mps')", "[1]", "[0,9]", "(0.9)")]
    ['0.9', '1', '[0,9]', '(0.9)']
    """
    found = re.match(WRAPPED_NUMBER, text) if re.search(r"[(\[].*[)\]]$", text) else None
    is_value = found and (NUMERAL.fullmatch(found[1]) or found[1] in ("True", "False", "nan"))
    return found[1] if found and is_value else text


def name_key(name: str) -> str:
    """numpy writes its header after a "#"."""
    return unicodedata.normalize("NFKC", name).strip().removeprefix("#").strip().casefold()


def label_key(text: str) -> str:
    """The same for 1, +1 and 1.0, and for Yes and YES."""
    key = unwrapped(unicodedata.normalize("NFKC", text).strip()).casefold().replace("\u2212", "-")
    if NUMERAL.fullmatch(key):
        return f"{(Decimal(key.replace(',', '.')) + 0).normalize():f}"
    return key


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in (*MISSING, "none")


def is_score(cell: str) -> bool:
    """Whether the cell is a number, a percentage or a vector of numbers."""
    text = unwrapped(cell.strip()).casefold().replace("\u2212", "-")
    return _SCORE.fullmatch(text) is not None
