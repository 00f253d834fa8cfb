"""The remarks that travel with a result. `doubts.py` declares their codes."""

from typing import NamedTuple


class Note(NamedTuple):
    """Something the reader should know. Programs match on `code`; the message may change."""

    code: str
    message: str
