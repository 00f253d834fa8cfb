"""The notes that travel with a result. `doubts.py` declares each code a doubt or a mere remark."""

from typing import NamedTuple


class Note(NamedTuple):
    """Something the reader should know. Programs match on `code`; the message may change."""

    code: str
    message: str
